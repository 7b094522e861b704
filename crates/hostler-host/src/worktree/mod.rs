//! A thread's own git worktree and branch.

mod git;

use std::io;
use std::path::{Path, PathBuf};

use hostler_protocol::{ThreadSettings, Worktree};
use hostler_provider::Environment;

pub(crate) use self::git::Git;
use crate::error::{Doing, Result, blocking, mistake};
use crate::home::{Home, create_private_dir};
use crate::store::{Claim, ThreadFiles};
use crate::trust;

/// The folder of refs that holds every thread's branch.
const BRANCHES: &str = "hostler";
/// A patch that `git apply` takes, whatever the user's config says.
const DIFF: &[&str] = &[
    "diff",
    "--binary",
    "--unified=3",
    "--submodule=short",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=dirty",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

/// Held while a worktree is added or removed, since git fails on meeting another that is half made.
pub(crate) async fn claim(home: &Home) -> Result<Claim> {
    Claim::take(&home.worktrees().with_extension("lock")).await.doing("lock the worktrees")
}

/// The settings of a new thread, moved to where its worktree will be. [`add`] then makes that.
pub(crate) async fn assign(
    settings: ThreadSettings,
    files: &ThreadFiles,
    env: &Environment,
) -> Result<ThreadSettings> {
    const WHAT: &str = "read the repository";
    let (git, folder) = (Git::in_folder(&settings.cwd, env)?, &settings.cwd);
    let inside = git.run(&["rev-parse", "--show-toplevel"]).await?;
    if inside.code != Some(0) {
        let message = format!(
            "a worktree needs a git repository, and in {folder} git says: {}",
            inside.stderr
        );
        return Err(mistake("no_repository", message, "run it in one, or leave out --worktree"));
    }
    let base = git.commit("HEAD").await?.ok_or_else(|| {
        let message = format!("the repository of {folder} has no commit to make a worktree from");
        mistake("no_commit", message, "commit something first, or leave out --worktree")
    })?;
    let git_dir = git.text(WHAT, &["rev-parse", "--git-common-dir"]).await?;
    let git_dir = trust::existing_folder(&Path::new(folder).join(git_dir))?;
    let below_top = git.text(WHAT, &["rev-parse", "--show-prefix"]).await?;
    create_private_dir(&files.home.worktrees()).doing("create the worktree")?;
    let path = trust::existing_folder(&files.home.worktrees())?.join(files.id.as_str());
    let text = |path: &Path| path.components().as_path().to_string_lossy().into_owned();
    let (branch, origin) = (format!("{BRANCHES}/{}", files.id), settings.origin().to_owned());
    let worktree = Worktree::new(text(&path), branch, base, text(&git_dir), origin);
    Ok(settings.with_cwd(text(&path.join(below_top))).with_worktree(Box::new(worktree)))
}

/// `cwd` is made too, since git may track nothing in it.
pub(crate) async fn add(
    worktree: &Worktree,
    cwd: &str,
    env: &Environment,
    _: &Claim,
) -> Result<()> {
    let Worktree { path, branch, base, .. } = worktree;
    let add = ["worktree", "add", "--quiet", "--no-track", "-b", branch, path, base];
    in_repository(worktree, env)?.bytes("create the worktree", &add).await?;
    fs_err::create_dir_all(cwd).doing("create the worktree")
}

/// What a commit writes to. The shared git folder is not among them, since it has the hooks and the config.
pub(crate) fn writable_folders(worktree: &Worktree) -> Vec<PathBuf> {
    let shared = Path::new(&worktree.git_dir);
    let refs = ["refs/heads", "logs/refs/heads"].map(|heads| shared.join(heads).join(BRANCHES));
    // `git gc` deletes a folder whose refs it has packed.
    refs.iter().for_each(|folder| drop(std::fs::create_dir(folder)));
    let stores = ["objects", "reftable", "lfs"].map(|name| shared.join(name));
    let all = [own_git_dir(worktree)].into_iter().chain(refs).chain(stores);
    all.filter(|folder| folder.is_dir()).collect()
}

/// From the base to the files as they are, new ones included. The worktree's index is left alone.
pub(crate) async fn diff(worktree: &Worktree, env: &Environment) -> Result<Vec<u8>> {
    const WHAT: &str = "compare the worktree";
    if !Path::new(&worktree.path).exists() {
        let args = [DIFF, &[&worktree.base, &worktree.branch, "--"]].concat();
        return in_repository(worktree, env)?.bytes(WHAT, &args).await;
    }
    let scratch = tempfile::tempdir().doing(WHAT)?;
    let index = scratch.path().join("index");
    copy_index(&own_git_dir(worktree).join("index"), &index).doing(WHAT)?;
    let git = in_worktree(worktree, env)?.with("GIT_INDEX_FILE", &index);
    // It exits with 1 after skipping what git cannot track, such as an empty repository.
    let added = git.run(&["add", "--all", "--intent-to-add", "--ignore-errors"]).await?;
    if !matches!(added.code, Some(0 | 1)) {
        return Err(added.stderr).doing(WHAT);
    }
    git.bytes(WHAT, &[DIFF, &[&worktree.base, "--"]].concat()).await
}

/// What [`remove`] would lose, in words.
pub(crate) async fn unsaved(worktree: &Worktree, env: &Environment) -> Result<Option<String>> {
    const WHAT: &str = "look for unsaved work";
    let Worktree { path, branch, base, git_dir, .. } = worktree;
    let has_files = Path::new(path).exists();
    if !own_git_dir(worktree).exists() && has_files {
        return Ok(Some(format!(
            "files in {path} that the repository at {git_dir} no longer knows"
        )));
    }
    if !Path::new(git_dir).exists() {
        return Ok(None);
    }
    let git = in_repository(worktree, env)?;
    let mut tips = Vec::from_iter(git.commit(&format!("refs/heads/{branch}")).await?);
    if has_files {
        let git = in_worktree(worktree, env)?;
        if !git
            .bytes(WHAT, &["status", "--porcelain", "--untracked-files=normal"])
            .await?
            .is_empty()
        {
            return Ok(Some(format!("uncommitted changes in {path}")));
        }
    }
    if own_git_dir(worktree).exists() {
        tips.extend(
            in_repository(worktree, env)?
                .with("GIT_DIR", own_git_dir(worktree))
                .commit("HEAD")
                .await?,
        );
    }
    // A submodule's commits are stored with the worktree, also once its branch is merged.
    for module in repositories_in(&own_git_dir(worktree).join("modules")) {
        let git =
            in_repository(worktree, env)?.with("GIT_DIR", &module).with("GIT_WORK_TREE", &module);
        let own = [
            "rev-list",
            "--max-count=1",
            "HEAD",
            "--branches",
            "--not",
            "--remotes",
            "--tags",
            "--",
        ];
        if !git.bytes(WHAT, &own).await?.is_empty() {
            return Ok(Some(format!(
                "commits of a submodule that are only in {}",
                module.display()
            )));
        }
    }
    // Another thread's branch is no safe place, since it may be removed next.
    let others = format!("--exclude={BRANCHES}/*");
    let mut args = vec!["rev-list", "--max-count=1"];
    args.extend(tips.iter().map(String::as_str));
    args.extend(["--not", base, &others, "--branches", "--tags", "--remotes", "--"]);
    let is_merged = git.bytes(WHAT, &args).await?.is_empty();
    Ok((!is_merged).then(|| format!("unmerged commits on {branch}")))
}

/// Deletes the worktree and its branch, or what is left of them.
pub(crate) async fn remove(worktree: &Worktree, env: &Environment, _: &Claim) -> Result<()> {
    const WHAT: &str = "remove the worktree";
    let Worktree { path, branch, git_dir, .. } = worktree;
    let git = Path::new(git_dir).exists().then(|| in_repository(worktree, env)).transpose()?;
    // git would refuse one whose `.git` was changed, or that has submodules.
    let folder = PathBuf::from(path);
    if folder.exists() {
        blocking(move || fs_err::remove_dir_all(folder).doing(WHAT)).await?;
    }
    let Some(git) = git else { return Ok(()) };
    if own_git_dir(worktree).exists() {
        git.bytes(WHAT, &["worktree", "remove", "--force", "--force", path]).await?;
    }
    if git.commit(&format!("refs/heads/{branch}")).await?.is_some() {
        git.bytes("delete the thread's branch", &["branch", "--delete", "--force", branch]).await?;
    }
    Ok(())
}

/// Git names a submodule's folder by its path, and keeps that one's own submodules inside it.
fn repositories_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let folders =
        entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path());
    let below = |folder: PathBuf| match folder.join("HEAD").is_file() {
        true => [repositories_in(&folder.join("modules")), vec![folder]].concat(),
        false => repositories_in(&folder),
    };
    folders.flat_map(below).collect()
}

/// Has its index and `HEAD`.
fn own_git_dir(worktree: &Worktree) -> PathBuf {
    let name = Path::new(&worktree.path).file_name().unwrap_or_default();
    Path::new(&worktree.git_dir).join("worktrees").join(name)
}

fn in_repository(worktree: &Worktree, env: &Environment) -> Result<Git> {
    Ok(Git::in_folder(&worktree.git_dir, env)?.with("GIT_DIR", &worktree.git_dir))
}

/// Every place is named, since the agent can change the files that point to them.
fn in_worktree(worktree: &Worktree, env: &Environment) -> Result<Git> {
    Ok(Git::in_folder(&worktree.path, env)?
        .with("GIT_WORK_TREE", &worktree.path)
        .with("GIT_DIR", own_git_dir(worktree))
        .with("GIT_COMMON_DIR", &worktree.git_dir))
}

/// By the index's time, git knows which files may have changed unnoticed.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let time = fs_err::metadata(from)?.modified()?;
    fs_err::copy(from, to)?;
    std::fs::File::options().write(true).open(to)?.set_modified(time)
}
