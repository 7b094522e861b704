//! Skill folders, which Claude Code takes only as a plugin.

use std::io;
use std::path::{Path, PathBuf};

/// Claude Code names the skills after it: `hostler:greet`.
const PLUGIN: &str = "hostler";

/// Makes a plugin of links under `private_dir`. Of two skills with one name, the first is kept.
pub(super) fn plugin(folders: &[PathBuf], private_dir: &Path) -> io::Result<PathBuf> {
    let plugin = private_dir.join(PLUGIN);
    let skills = plugin.join("skills");
    if skills.exists() {
        fs_err::remove_dir_all(&skills)?;
    }
    fs_err::create_dir_all(&skills)?;
    for folder in folders {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let link = skills.join(entry.file_name());
            if entry.path().join("SKILL.md").is_file() && !link.exists() {
                fs_err::os::unix::fs::symlink(entry.path(), link)?;
            }
        }
    }
    Ok(plugin)
}
