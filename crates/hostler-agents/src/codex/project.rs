//! The folders that Codex takes a project's files from, and the instructions in them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::settings::Settings;

const DEFAULT_INSTRUCTION_BYTES: u64 = 32 << 10;

/// From the project's root down to `cwd`; only `cwd` outside a project.
pub(super) fn folders<'a>(cwd: &'a Path, user: &Settings) -> Vec<&'a Path> {
    let usual = [".git".to_owned()];
    let markers = user.project_root_markers.as_deref().unwrap_or(&usual);
    let is_root = |folder: &Path| markers.iter().any(|marker| folder.join(marker).exists());
    let depth = cwd.ancestors().position(is_root).unwrap_or(0);
    let mut folders: Vec<_> = cwd.ancestors().take(depth + 1).collect();
    folders.reverse();
    folders
}

/// The AGENTS.md files as Codex would find them, had it not skipped them with an untrusted project's config.
pub(super) fn instructions(folders: &[&Path], user: &Settings) -> Option<String> {
    let (root, cwd) = (folders.first()?, folders.last()?);
    let fallbacks = user.project_doc_fallback_filenames.iter().map(String::as_str);
    let names: Vec<_> = ["AGENTS.override.md", "AGENTS.md"].into_iter().chain(fallbacks).collect();
    let mut room = user.project_doc_max_bytes.unwrap_or(DEFAULT_INSTRUCTION_BYTES);
    let mut texts = Vec::new();
    for folder in folders {
        let file = names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
        let bytes = file.and_then(|path| read_inside(root, &path, room)).unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if !text.trim().is_empty() {
            room = room.saturating_sub(bytes.len() as u64);
            texts.push(text.into_owned());
        }
    }
    let heading = format!("# AGENTS.md instructions for {}", cwd.display());
    (!texts.is_empty())
        .then(|| format!("{heading}\n\n<INSTRUCTIONS>\n{}\n</INSTRUCTIONS>", texts.join("\n\n")))
}

/// A link that leads out of the project could hand the model any file of the user's.
fn read_inside(root: &Path, path: &Path, limit: u64) -> Option<Vec<u8>> {
    let path = path.canonicalize().ok().filter(|path| path.starts_with(root))?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
