//! `hostler mcp`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostler::Client;
use hostler_host::delegation::Desk;
use hostler_protocol::Mode;

use super::exit::{Exit, Result, Stop};
use super::{resolve_folder, runtime};

#[derive(Args)]
pub(super) struct McpArgs {
    /// Have delegates work in this folder
    #[arg(short = 'C', value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The widest mode that a delegate can have [default: the config's default_mode]
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::NAMES).map(Mode::from))]
    mode: Option<Mode>,
    /// Pass each call on to the thread that has this socket
    #[arg(long, hide = true, value_name = "SOCKET", conflicts_with_all = ["folder", "mode"])]
    relay: Option<PathBuf>,
}

/// A relay asks for no `client`: an agent may start it with no home.
pub(super) fn mcp(args: McpArgs, client: impl FnOnce() -> Result<Client>) -> Result<Exit> {
    let desk = match args.relay {
        Some(socket) => Desk::relay(socket),
        None => Desk::own(&client()?, &resolve_folder(args.folder.as_deref())?, args.mode)?,
    };
    let runtime = runtime()?;
    let served =
        runtime.block_on(hostler_server::mcp::serve(desk, tokio::io::stdin(), tokio::io::stdout()));
    runtime.shutdown_background();
    served.map(|()| Exit::Success).map_err(|error| Stop::could_not("serve MCP", &error))
}
