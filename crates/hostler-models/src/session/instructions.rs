//! The system prompt.

use std::io;
use std::path::{Path, PathBuf};

use hostler_protocol::{Mode, Notice, NoticeCode};
use hostler_provider::SessionSetup;

use crate::features::structured;
use crate::tools::{Skills, text_file};

const MAX_AGENTS_MD_BYTES: usize = 64 << 10;

const ROLE: &str = "\
You are a coding agent. Do what the user asks, with your tools. Read a file before you change it, keep changes small, \
and check your work. If an action is refused, do not try it another way. Answer briefly.";

/// Blocks.
pub(super) fn gather(setup: &SessionSetup, skills: &Skills) -> (String, Vec<Notice>) {
    let place = format!("You work in {}, on {}.", setup.cwd.display(), std::env::consts::OS);
    let mut parts = vec![ROLE.to_owned(), place];
    parts.extend(mode_in_words(&setup.mode).map(str::to_owned));
    let mut notices = Vec::new();
    let (root, files) = agents_files(&setup.cwd);
    for path in files {
        let mut tell = |problem| {
            notices.push(Notice::new(NoticeCode::Limit, format!("{}: {problem}", path.display())));
        };
        match read_inside(root, &path) {
            Ok(mut text) => {
                if text.len() > MAX_AGENTS_MD_BYTES {
                    text.truncate(text.floor_char_boundary(MAX_AGENTS_MD_BYTES));
                    tell("the model gets only its first 64 KiB".to_owned());
                }
                parts.push(format!("Instructions from {}:\n{}", path.display(), text.trim()));
            }
            Err(error) => tell(format!("left out: {error}")),
        }
    }
    parts.extend(skills.in_words());
    parts.extend(setup.instructions.clone());
    parts.extend(setup.output_schema.as_ref().map(structured::in_words));
    (parts.join("\n\n"), notices)
}

fn mode_in_words(mode: &Mode) -> Option<&'static str> {
    match mode {
        Mode::ReadOnly => Some("You may only read. Changes are refused."),
        Mode::Plan => Some(
            "Change nothing until the user has approved a plan: study the task, then call propose_plan.",
        ),
        _ => None,
    }
}

/// From the root of the repository, or with none the folder itself, down to the folder.
fn agents_files(cwd: &Path) -> (&Path, Vec<PathBuf>) {
    let root = cwd.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(cwd);
    let folders = cwd.ancestors().take_while(|folder| folder.starts_with(root));
    let mut files: Vec<_> =
        folders.map(|folder| folder.join("AGENTS.md")).filter(|path| path.exists()).collect();
    files.reverse();
    (root, files)
}

/// It is read without asking, so a checked-out link must not lead to the user's own files.
fn read_inside(root: &Path, path: &Path) -> io::Result<String> {
    let real = fs_err::canonicalize(path)?;
    if !real.starts_with(root) {
        return Err(io::Error::other("it is a link that leads out of the project"));
    }
    text_file::read(&real).map(|file| file.text)
}
