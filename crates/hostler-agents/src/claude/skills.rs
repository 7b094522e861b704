//! Skill folders. Claude Code takes each skill as a plugin of its own.
//!
//! One plugin of links would not do: the model is given the link's path for a skill's other files, and may not read
//! hostler's folders.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

/// Each is an argument.
const MAX_SKILLS: usize = 1000;

/// Of two skills with one name, the first is kept.
pub(super) fn find(folders: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut skills = BTreeMap::new();
    for folder in folders {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            if entry.path().join("SKILL.md").is_file() {
                skills.entry(entry.file_name()).or_insert(entry.path());
            }
            if skills.len() > MAX_SKILLS {
                return Err(io::Error::other(format!("they hold over {MAX_SKILLS} skills")));
            }
        }
    }
    Ok(skills.into_values().collect())
}
