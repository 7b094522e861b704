//! About the server itself.

use hostler_protocol::Mode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::http::extract::MAX_BODY_BYTES;
use crate::http::problem::Result;
use crate::http::reply::Json;
use crate::http::spec::Routes;
use crate::http::{State, guard};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .get(guard::OPEN_PATH, "getHealth", "See that the server is up", health)
        .get("/v1/server", "getServer", "Get the server's defaults and limits", info)
        .get("/v1/openapi.json", "getOpenApi", "Get this document", spec)
}

#[derive(Serialize, JsonSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
    version: &'static str,
}

async fn health() -> Result<Json<Health>> {
    Ok(Json(Health { status: "ok", version: VERSION }))
}

#[derive(Serialize, JsonSchema)]
struct ServerInfo {
    version: &'static str,
    default_mode: Mode,
    /// A turn in a wider mode runs in this one.
    max_mode: Mode,
    /// Null allows any folder.
    workspace_roots: Option<Vec<String>>,
    max_body_bytes: usize,
    max_streams: usize,
    max_live_threads: usize,
}

async fn info(app: State) -> Result<Json<ServerInfo>> {
    let terms = app.gateway.terms()?;
    let roots =
        terms.workspace_roots.map(|all| all.iter().map(|it| it.display().to_string()).collect());
    Ok(Json(ServerInfo {
        version: VERSION,
        default_mode: terms.default_mode,
        max_mode: terms.max_mode,
        workspace_roots: roots,
        max_body_bytes: MAX_BODY_BYTES,
        max_streams: app.options.max_streams,
        max_live_threads: app.options.max_live_threads,
    }))
}

async fn spec() -> Result<Json<Value>> {
    Ok(Json(super::all().document()))
}
