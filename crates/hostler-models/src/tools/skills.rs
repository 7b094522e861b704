//! Skills: the system prompt has their descriptions, and a tool loads the rest.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Refusal, Use, files, text_file};
use crate::api::ToolSpec;

pub(super) const NAME: &str = "skill";

const MAIN_FILE: &str = "SKILL.md";
const MAX_SKILLS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// By the name of their folder.
pub(crate) struct Skills(BTreeMap<String, Skill>);

struct Skill {
    folder: PathBuf,
    description: String,
}

impl Skills {
    /// Of two with one name, the first counts. Blocks.
    pub(crate) fn find(folders: &[PathBuf]) -> Self {
        let mut skills = BTreeMap::new();
        for entry in folders.iter().flat_map(std::fs::read_dir).flatten().flatten() {
            let Ok(folder) = entry.path().canonicalize() else { continue };
            let Ok(file) = text_file::read(&folder.join(MAIN_FILE)) else { continue };
            let skill = Skill { folder, description: description(&file.text) };
            skills.entry(entry.file_name().to_string_lossy().into_owned()).or_insert(skill);
        }
        Self(skills)
    }

    pub(crate) fn in_words(&self) -> Option<String> {
        let lines = self.0.iter().take(MAX_SKILLS);
        let lines: String =
            lines.map(|(name, it)| format!("\n- {name}: {}", it.description)).collect();
        (!lines.is_empty()).then(|| {
            format!("When one of these skills fits, load it with the `{NAME}` tool:{lines}")
        })
    }

    pub(super) fn spec(&self) -> Option<ToolSpec> {
        let description = "Loads a skill's instructions, or with `file` another of its files.";
        let text = json!({"type": "string"});
        let properties = json!({"name": text, "file": text, "offset": {"type": "integer"}});
        (!self.0.is_empty()).then(|| super::spec(NAME, description, properties, &["name"]))
    }
}

/// The value in the YAML front matter, on one line or folded over several.
fn description(text: &str) -> String {
    let front = text.lines().skip(1).take_while(|line| line.trim_end() != "---");
    let mut lines = front.skip_while(|line| !line.starts_with("description:"));
    let first = lines.next().and_then(|line| line.split_once(':')).map_or("", |(_, it)| it.trim());
    let first = Some(first).filter(|first| !first.starts_with(['>', '|']));
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with(char::is_whitespace));
    let words: Vec<_> = first.into_iter().chain(rest).flat_map(str::split_whitespace).collect();
    words.join(" ").trim_matches(['"', '\'']).chars().take(MAX_DESCRIPTION_CHARS).collect()
}

#[derive(Deserialize)]
struct Arguments {
    name: String,
    file: Option<String>,
    offset: Option<usize>,
}

/// Asks nobody, since the user's own config named these folders.
pub(super) async fn load(call: Use<'_>) -> Outcome {
    let Arguments { name, file, offset } = call.arguments()?;
    call.show_as(NAME).await;
    let skill = call.tools.skills.0.get(&name).ok_or(Refusal("There is no such skill.".into()))?;
    let folder = skill.folder.clone();
    let read = move || {
        let path = match file.filter(|file| !file.is_empty()) {
            None => folder.join(MAIN_FILE),
            Some(file) => Some(fs_err::canonicalize(folder.join(file))?)
                .filter(|path| path.starts_with(&folder))
                .ok_or(io::Error::other("That file is not part of the skill."))?,
        };
        let page = files::page(&text_file::read(&path)?.text, offset, None)?;
        Ok(format!("[{}]\n{page}", path.display()))
    };
    Ok(call.on_disk(read).await?.into())
}
