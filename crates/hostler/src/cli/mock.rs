//! `hostler mock`.

use hostler_mock::{Model, ModelOptions};

use super::args::{MockArgs, MockRole};
use super::exit::{Exit, Result, Stop};
use crate::view::{Line, Screen, Stream};

pub(super) fn mock(args: MockArgs, json: bool) -> Result<Exit> {
    match args.role {
        Some(MockRole::Agent) => {
            hostler_mock::run_agent()
                .map_err(|error| Stop::could_not("go on as an agent", &error))?;
        }
        Some(MockRole::Mcp) => {
            hostler_mock::run_mcp_server()
                .map_err(|error| Stop::could_not("go on as an MCP server", &error))?;
        }
        None => super::runtime()?.block_on(serve_model(args, json))?,
    }
    Ok(Exit::Success)
}

async fn serve_model(args: MockArgs, json: bool) -> Result<()> {
    let failed = |error| Stop::could_not("serve the mock", &error);
    let options =
        ModelOptions { port: args.port.unwrap_or(0), log: args.log, retry_after: args.retry_after };
    let model = Model::bind(options).await.map_err(failed)?;
    let mut screen = Screen::new();
    if json {
        screen.json(&serde_json::json!({"url": model.url()}).to_string());
    } else {
        screen.line(Stream::Out, &Line::plain(&model.url()));
    }
    screen.flush().map_err(Stop::writing_stdout)?;
    model.serve().await.map_err(failed)
}
