//! The skills in an untrusted project's `.codex`. Codex skips the rest of that folder, but loads these.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hostler_protocol::{ErrorCategory, Failure};
use toml::{Table, Value};
use walkdir::WalkDir;

/// Deeper than Codex looks.
const MAX_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 50_000;
/// They travel in one argument, which Linux caps at 128 KiB.
const MAX_BYTES: usize = 100_000;

/// The value of `skills.config` that turns them off, if there are any. Those in Codex's `home` are the user's own.
pub(super) fn disabled(
    folders: &[&Path],
    home: Option<&Path>,
) -> Result<Option<Value>, Box<Failure>> {
    let home = home.and_then(|home| home.canonicalize().ok());
    let walk = |folder: &&Path| {
        WalkDir::new(folder.join(".codex/skills")).follow_links(true).max_depth(MAX_DEPTH)
    };
    let mut entries = folders.iter().flat_map(walk);
    let files = entries.by_ref().take(MAX_ENTRIES).flatten();
    let skills: BTreeSet<PathBuf> = files
        .filter(|file| file.file_name() == "SKILL.md")
        .filter_map(|file| file.path().canonicalize().ok())
        .filter(|path| !home.as_ref().is_some_and(|home| path.starts_with(home)))
        .collect();
    let off = |path: &PathBuf| {
        let path = path.display().to_string();
        Table::from_iter([("path".to_owned(), path.into()), ("enabled".to_owned(), false.into())])
    };
    let config = Value::from(skills.iter().map(off).collect::<Vec<_>>());
    if entries.next().is_some() || config.to_string().len() > MAX_BYTES {
        let message = "the folder is not trusted, and its .codex/skills holds too much to turn off";
        let hint = "run `hostler trust` there, or pass --trust".to_owned();
        return Err(Failure::new(ErrorCategory::NotAuthorized, message).with_hint(hint).into());
    }
    Ok((!skills.is_empty()).then_some(config))
}
