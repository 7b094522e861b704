//! A folder's instruction files, gathered for an untrusted one.
//!
//! The switch that keeps a folder's hooks from Claude Code also drops its CLAUDE.md. `--add-dir` would bring that
//! back, but it follows a link to any file of the user's, and leaves out AGENTS.md and the folders above.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use hostler_protocol::{ErrorCategory, Failure};

const NAMES: &[&str] =
    &["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules", "CLAUDE.local.md"];
/// Of imports and of folders of rules.
const MAX_DEPTH: usize = 5;
const MAX_BYTES: usize = 4 << 20;
const PREFACE: &str = "# Project instructions\n\n\
    Follow the instructions in these files. A subfolder may have a CLAUDE.md or AGENTS.md of its own: \
    read it before you work there.\n";

/// The instructions of `cwd` and the folders above it, outermost first. Claude Code loads `own_folder` itself.
pub(super) fn gather(
    cwd: &Path,
    own_folder: Option<&Path>,
) -> Result<Option<String>, Box<Failure>> {
    let mut found = Found::default();
    for folder in cwd.ancestors().collect::<Vec<_>>().into_iter().rev() {
        let paths = NAMES.iter().map(|name| folder.join(name));
        for path in paths.filter(|path| own_folder.is_none_or(|own| path.parent() != Some(own))) {
            found.add(folder, &path, 0)?;
        }
    }
    Ok((!found.text.is_empty()).then(|| format!("{PREFACE}{}", found.text)))
}

#[derive(Default)]
struct Found {
    seen: HashSet<PathBuf>,
    text: String,
}

impl Found {
    /// Takes only Markdown inside `root`, so that no link or import hands the model a file that needs approval.
    fn add(&mut self, root: &Path, path: &Path, depth: usize) -> Result<(), Box<Failure>> {
        let Ok(real) = path.canonicalize() else { return Ok(()) };
        if depth > MAX_DEPTH || !real.starts_with(root) || !self.seen.insert(real.clone()) {
            return Ok(());
        }
        if real.is_dir() && real.starts_with(root.join(".claude/rules")) {
            let entries = fs_err::read_dir(&real).into_iter().flatten().flatten();
            let mut rules: Vec<_> = entries.map(|entry| entry.path()).collect();
            rules.sort();
            return rules.iter().try_for_each(|rule| self.add(root, rule, depth + 1));
        }
        if !real.is_file() || real.extension().is_none_or(|end| !end.eq_ignore_ascii_case("md")) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let read = |file: fs_err::File| file.take(MAX_BYTES as u64).read_to_end(&mut bytes);
        // Claude Code also passes over a file that it may not read.
        if fs_err::File::open(&real).and_then(read).is_err() {
            return Ok(());
        }
        if self.text.len() + bytes.len() >= MAX_BYTES {
            let (limit, path) = (MAX_BYTES >> 20, path.display());
            let message = format!("the folder's instructions pass {limit} MiB at {path}");
            return Err(Failure::new(ErrorCategory::Config, message).into());
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        self.text += &format!("\n## {}\n\n{}\n", path.display(), text.trim());
        let mut imports = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
        imports.try_for_each(|import| {
            let import = import.trim_end_matches(['.', ',', ';', ':', ')']);
            self.add(root, &real.parent().unwrap_or(root).join(import), depth + 1)
        })
    }
}
