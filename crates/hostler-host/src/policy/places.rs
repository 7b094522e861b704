//! Where a path really leads, and what lies there.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 1024 };

#[derive(Clone)]
pub(crate) struct Places {
    /// The thread's folder, with links resolved.
    pub folder: PathBuf,
    /// The top folders of its worktree and of the checkout that this was made from.
    pub checkouts: Option<[PathBuf; 2]>,
    pub user_home: Option<PathBuf>,
    /// The config's skill folders, which may be read as the thread's folder may.
    pub skills: Vec<PathBuf>,
    /// Credentials and hostler's own files.
    pub protected: Vec<PathBuf>,
    /// Every provider's workspace settings, as relative paths.
    pub agent_settings: Vec<PathBuf>,
}

/// A path that an action names.
#[derive(Clone, PartialEq)]
pub(super) struct Target {
    /// Absolute and without `..`, but with its links as written.
    pub written: PathBuf,
    /// None if its links cannot be followed.
    pub real: Option<PathBuf>,
}

impl Target {
    pub(super) fn new(absolute: &Path) -> Self {
        Self { written: normalize(absolute), real: resolve(absolute) }
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &Path> + Clone {
        self.real.iter().chain([&self.written]).map(PathBuf::as_path)
    }

    pub(super) fn is_under(&self, folder: &Path) -> bool {
        self.real.as_ref().is_some_and(|real| real.starts_with(folder))
    }
}

impl Places {
    pub(super) fn target(&self, path: &str) -> Target {
        self.target_from(&self.folder, path)
    }

    /// Agents take `~` for the user's home.
    pub(super) fn target_from(&self, folder: &Path, path: &str) -> Target {
        match (Path::new(path).strip_prefix("~"), &self.user_home) {
            (Ok(rest), Some(home)) => Target::new(&home.join(rest)),
            (Ok(_), None) => Target { written: folder.join(path), real: None },
            (Err(_), _) => Target::new(&folder.join(path)),
        }
    }

    /// The same place in the other checkout.
    pub(super) fn twin(&self, path: &Path) -> Option<PathBuf> {
        let [own, original] = self.checkouts.as_ref()?;
        let moved = |from: &Path, to: &Path| Some(to.join(path.strip_prefix(from).ok()?));
        moved(own, original).or_else(|| moved(original, own))
    }

    pub(super) fn is_readable(&self, target: &Target) -> bool {
        target.is_under(&self.folder)
            || self.skills.iter().filter_map(|it| resolve(it)).any(|it| target.is_under(&it))
    }

    /// Whether a change to `path` could make git or an agent run something.
    pub(super) fn is_settings(&self, path: &Path) -> bool {
        // Some file systems ignore case.
        let fold =
            |path: &Path| format!("/{}/", path.to_string_lossy().trim_matches('/').to_lowercase());
        let inner = fold(path.strip_prefix(&self.folder).unwrap_or(path));
        self.agent_settings.iter().map(PathBuf::as_path).chain([Path::new(".git")]).any(|name| {
            let is_parent =
                |above: &Path| above.file_name().is_some() && inner.ends_with(&fold(above));
            let is_linked = resolve(&self.folder.join(name)).is_some_and(|it| path.starts_with(it));
            inner.contains(&fold(name)) || name.ancestors().any(is_parent) || is_linked
        })
    }
}

fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// Like `canonicalize`, but also for a file that does not exist yet, and for a link to one.
pub(super) fn resolve(path: &Path) -> Option<PathBuf> {
    let (mut real, mut links_left) = (PathBuf::new(), MAX_LINKS);
    follow(&mut real, path, &mut links_left)?;
    Some(real)
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            other => {
                real.push(other);
                // Past this length a link could not be read, and would pass for a file.
                if real.as_os_str().len() >= MAX_PATH_BYTES {
                    return None;
                }
                let Ok(link) = real.read_link() else { continue };
                // These lead elsewhere for the agent than for this process.
                if real.starts_with("/proc") {
                    return None;
                }
                *links_left = links_left.checked_sub(1)?;
                real.pop();
                follow(real, &link, links_left)?;
            }
        }
    }
    Some(())
}
