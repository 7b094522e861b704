//! What belongs to a folder: grants, and the sessions that an agent had there without hostler.

use std::path::PathBuf;

use hostler_protocol::{PastSession, Thread};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::State;
use crate::http::extract::{Body, Path, Query};
use crate::http::problem::{Refusal, Result};
use crate::http::reply::{Json, List, NoContent};
use crate::http::spec::Routes;

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .get("/v1/grants", "listGrants", "List what was allowed for always", grants)
        .delete("/v1/grants", "deleteGrant", "Take a grant back", remove_grant)
        .get(
            "/v1/providers/{provider}/sessions",
            "listSessions",
            "List what can be imported",
            sessions,
        )
        .post(
            "/v1/providers/{provider}/import",
            "importSession",
            "Make a thread of a session",
            import,
        )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichGrant {
    folder: PathBuf,
    rule: String,
}

/// An allow rule that holds for every thread in a folder.
#[derive(Serialize, JsonSchema)]
struct Grant {
    folder: PathBuf,
    rule: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OfFolder {
    /// By default all.
    folder: Option<PathBuf>,
}

async fn grants(app: State, Query(query): Query<OfFolder>) -> Result<List<Grant>> {
    let all = app.gateway.grants(query.folder.as_deref())?.into_iter();
    Ok(List::of(all.map(|it| Grant { folder: it.folder, rule: it.rule }).collect()))
}

async fn remove_grant(app: State, Query(grant): Query<WhichGrant>) -> Result<NoContent> {
    app.gateway.remove_grant(&grant.folder, &grant.rule)?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Where {
    /// The folder in which the agent ran.
    cwd: PathBuf,
}

async fn sessions(
    app: State,
    Path(provider): Path<String>,
    Query(query): Query<Where>,
) -> Result<List<PastSession>> {
    let found = app.lookups.run(app.gateway.past_sessions(&provider, &query.cwd)).await?;
    Ok(List::of(found.map_err(Refusal::about_provider)?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Import {
    /// The folder in which the agent ran.
    cwd: PathBuf,
    /// The `id` of one of that folder's sessions.
    session: String,
}

async fn import(
    app: State,
    Path(provider): Path<String>,
    Body(body): Body<Import>,
) -> Result<Json<Thread, 201>> {
    let made = app.lookups.run(app.gateway.import(&provider, &body.cwd, &body.session)).await?;
    Ok(Json(made.map_err(Refusal::about_provider)?))
}
