//! Bytes into a thread and out of it.

use hostler_host::gateway::FolderEntry;
use hostler_protocol::ThreadId;
use hostler_protocol::api::{Page, Uploaded};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::State;
use crate::http::extract::{Octets, Path, Query};
use crate::http::problem::Result;
use crate::http::reply::{Download, Json, List, Text};
use crate::http::spec::Routes;

pub(super) fn add(routes: Routes) -> Routes {
    routes
        .post("/v1/threads/{id}/uploads", "uploadFile", "Store a file for a prompt", upload)
        .get("/v1/threads/{id}/blobs/{blob}", "getBlob", "Get an image or a large value", blob)
        .get("/v1/threads/{id}/files", "listFiles", "List a part of the thread's folder", list)
        .get("/v1/threads/{id}/file", "getFile", "Get a file of the thread's folder", file)
        .get("/v1/threads/{id}/diff", "getDiff", "Get what the thread has changed", diff)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Naming {
    /// The file's name, with no folder.
    name: String,
}

async fn upload(
    app: State,
    Path(id): Path<ThreadId>,
    Query(query): Query<Naming>,
    Octets(bytes): Octets,
) -> Result<Json<Uploaded, 201>> {
    app.gateway.check_reach(&id).await?;
    Ok(Json(app.client().upload(&id, &query.name, bytes).await?))
}

async fn blob(app: State, Path((id, blob)): Path<(ThreadId, String)>) -> Result<Download> {
    Download::of(app.gateway.open_blob(&id, &blob)?, &blob)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichFolder {
    /// By default the thread's folder itself.
    #[serde(default)]
    path: String,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct FileInfo {
    name: String,
    kind: FileKind,
    bytes: u64,
}

/// A link is `other`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FileKind {
    File,
    Folder,
    Other,
}

async fn list(
    app: State,
    Path(id): Path<ThreadId>,
    Query(query): Query<WhichFolder>,
) -> Result<List<FileInfo>> {
    let found = app.gateway.list_folder(&id, &query.path, query.cursor).await?;
    let describe = |FolderEntry { name, kind, bytes }| match kind {
        _ if kind.is_file() => FileInfo { name, kind: FileKind::File, bytes },
        _ if kind.is_dir() => FileInfo { name, kind: FileKind::Folder, bytes: 0 },
        _ => FileInfo { name, kind: FileKind::Other, bytes: 0 },
    };
    let mut page = Page::new(found.data.into_iter().map(describe).collect());
    page.next_cursor = found.next_cursor;
    Ok(Json(page))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichFile {
    /// From the thread's folder, or absolute.
    path: String,
}

async fn file(
    app: State,
    Path(id): Path<ThreadId>,
    Query(query): Query<WhichFile>,
) -> Result<Download> {
    Download::of(app.gateway.open_file(&id, &query.path).await?, &query.path)
}

async fn diff(app: State, Path(id): Path<ThreadId>) -> Result<Text> {
    app.gateway.check_reach(&id).await?;
    Ok(Text(app.client().diff(&id).await?))
}
