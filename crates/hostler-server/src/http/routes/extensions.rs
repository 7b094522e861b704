//! What a provider adds of its own: actions and icons.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hostler_protocol::ActionResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::http::State;
use crate::http::extract::{Body, Path};
use crate::http::problem::{Refusal, Result};
use crate::http::reply::Json;
use crate::http::spec::{Describe, Operation, Routes};

const SVG: &str = "image/svg+xml";

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .post(
            "/v1/providers/{provider}/actions/{action}",
            "runAction",
            "Run a provider's action",
            run_action,
        )
        .get("/v1/icons/{plugin}/{name}", "getIcon", "Get a plugin's icon", icon)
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
    let result = app.lookups.run(app.client().run_action(&provider, &action, input.values)).await?;
    Ok(Json(result.map_err(Refusal::about_provider)?))
}

struct Icon(String);

impl IntoResponse for Icon {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, SVG)], self.0).into_response()
    }
}

impl Describe for Icon {
    fn describe(operation: &mut Operation) {
        operation.reply(200, json!({SVG: {"schema": {"type": "string"}}}));
    }
}

/// Items outlive their plugins, so whatever keeps an icon from being shown is a 404, and a page draws a usual one.
async fn icon(app: State, Path((plugin, name)): Path<(String, String)>) -> Result<Icon> {
    let svg = app.client().plugin_icon(&plugin, &name);
    svg.map(Icon).map_err(|why| Refusal::new(StatusCode::NOT_FOUND, "icon_not_found", why.message))
}
