//! What Codex keeps in a thread's files, and leaves out when it lists the thread's turns.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use hostler_protocol::Todo;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{translate, wire};

const MAX_FILE_BYTES: u64 = 512 << 20;

/// By turn.
pub(super) type Asides = BTreeMap<String, Aside>;

/// The last of each in its turn.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Aside {
    pub(super) todos: Option<Vec<Todo>>,
    pub(super) summary: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    #[serde(rename = "type")]
    kind: Option<String>,
    turn_id: Option<String>,
    name: Option<String>,
    arguments: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct PlanArguments {
    plan: Vec<wire::Todo>,
}

/// Whatever cannot be read is left out, since the turns come from Codex itself.
pub(super) fn asides(home: &Path, thread: &str) -> Asides {
    let folders = ["sessions", "archived_sessions"].map(|name| WalkDir::new(home.join(name)));
    let is_of_thread = |name: &str| uuid::Uuid::try_parse(thread).is_ok() && name.contains(thread);
    let entries = folders.into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_of_thread));
    let mut asides = Asides::new();
    for file in entries.filter_map(|entry| File::open(entry.path()).ok()) {
        let mut turn = String::new();
        for line in BufReader::new(file.take(MAX_FILE_BYTES)).split(b'\n').map_while(Result::ok) {
            let Ok(Line { kind, payload }) = serde_json::from_slice(&line) else { continue };
            if payload.kind.as_deref() == Some("task_started") {
                turn = payload.turn_id.unwrap_or_default();
            } else if kind == "compacted" {
                // It is empty where OpenAI's servers made it.
                let summary = payload.message.filter(|summary| !summary.is_empty());
                asides.entry(turn.clone()).or_default().summary = summary;
            } else if let (Some("update_plan"), Some(json)) =
                (payload.name.as_deref(), &payload.arguments)
                && let Ok(PlanArguments { plan }) = serde_json::from_str(json)
            {
                let todos = plan.iter().map(translate::todo).collect();
                asides.entry(turn.clone()).or_default().todos = Some(todos);
            }
        }
    }
    asides
}
