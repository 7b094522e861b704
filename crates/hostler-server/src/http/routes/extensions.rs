//! What a provider adds of its own: actions and icons.

use hostler_protocol::ActionResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::http::State;
use crate::http::extract::{Body, Path};
use crate::http::problem::{Refusal, Result};
use crate::http::reply::Json;
use crate::http::spec::Routes;

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .post("/v1/providers/{provider}/actions/{action}", "runAction", "Run a provider's action", run_action)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ActionInput {
    /// They must fit the action's `schema`.
    values: Map<String, Value>,
}

async fn run_action(
    app: State,
    Path((provider, action)): Path<(String, String)>,
    Body(input): Body<ActionInput>,
) -> Result<Json<ActionResult>> {
    let result = app.client().run_action(&provider, &action, input.values).await;
    Ok(Json(result.map_err(Refusal::about_provider)?))
}
