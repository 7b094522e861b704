//! Copies a plugin's files from a folder or a git URL. Nothing of the plugin runs.

use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use fs_err::os::unix::fs::OpenOptionsExt;
use hostler_provider::Environment;
use ring::digest::{Context, SHA256};

use super::MANIFEST;
use crate::config::values::looks_secret;
use crate::consent::hex;
use crate::error::{Doing, Result, blocking, mistake};
use crate::home::create_private_dir;
use crate::trust::existing_folder;
use crate::worktree::Git;

const MAX_ENTRIES: usize = 5000;
const MAX_BYTES: u64 = 64 << 20;

/// The source as it is stored: a URL, or a folder's absolute path.
pub(super) fn locate(source: &str) -> Result<String> {
    let is_url = source.split('/').next().is_some_and(|start| start.contains(':'));
    if !is_url || Path::new(source).exists() {
        return Ok(existing_folder(source.as_ref())?.to_string_lossy().into_owned());
    }
    let has_credentials = |url: url::Url| {
        url.password().is_some()
            || url.query_pairs().any(|(name, _)| looks_secret(&name))
            || (url.scheme().starts_with("http") && !url.username().is_empty())
    };
    if url::Url::parse(source).is_ok_and(has_credentials) {
        let hint = "it would be stored and shown; use a credential helper of git's, or SSH";
        return Err(mistake("bad_plugin", "the URL has credentials in it", hint));
    }
    Ok(source.to_owned())
}

/// Gives a digest of all the files.
pub(super) async fn fetch(source: &str, into: &Path, env: &Environment) -> Result<String> {
    let scratch = tempfile::tempdir().doing("make a folder for the plugin")?;
    let mut from = Path::new(source).to_owned();
    if !from.is_absolute() {
        from = scratch.path().join("clone");
        let (url, branch) = source.split_once('#').unwrap_or((source, ""));
        let branch = (!branch.is_empty()).then(|| format!("--branch={branch}"));
        // A script's shebang must keep its line end.
        let mut args = vec!["-c", "core.autocrlf=false", "clone", "--quiet", "--depth=1"];
        args.extend(branch.as_deref().into_iter().chain(["--", url, "clone"]));
        let git = Git::in_folder(scratch.path(), env)?;
        let git = git.with("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        git.bytes(&format!("clone {source}"), &args).await?;
    }
    if !from.join(MANIFEST).exists() {
        let message = format!("{source} has no {MANIFEST}");
        return Err(mistake("bad_plugin", message, "`hostler plugin new` writes one"));
    }
    let (source, into) = (source.to_owned(), into.to_owned());
    blocking(move || {
        copy_all(&from, &into).map_err(|error| {
            let hint = "a plugin's folder holds its own plain files, and little else";
            mistake("bad_plugin", format!("cannot copy {source}: {error}"), hint)
        })
    })
    .await
}

fn copy_all(from: &Path, into: &Path) -> io::Result<String> {
    let root = fs_err::canonicalize(from)?;
    if fs_err::canonicalize(into)?.starts_with(&root) {
        return Err(io::Error::other("hostler's own home is inside it"));
    }
    // The second is the mark of a build's output, such as Cargo's.
    let is_left_out = |entry: &walkdir::DirEntry| {
        entry.file_name() == ".git" || entry.path().join("CACHEDIR.TAG").exists()
    };
    let entries = walkdir::WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter();
    let (mut digest, mut room) = (Context::new(&SHA256), MAX_BYTES);
    for (count, entry) in entries.filter_entry(|entry| !is_left_out(entry)).enumerate() {
        if count == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has over {MAX_ENTRIES} files")));
        }
        let entry = entry?;
        let name = entry.path().strip_prefix(&root).map_err(io::Error::other)?;
        if entry.file_type().is_dir() {
            create_private_dir(&into.join(name))?;
            continue;
        }
        let real = entry.path().canonicalize().ok();
        let real =
            real.filter(|real| real.starts_with(&root) && real.is_file()).ok_or_else(|| {
                io::Error::other(format!("{} is no file, or a link that leads out", name.display()))
            })?;
        let (file, mut bytes) = (fs_err::File::open(real)?, Vec::new());
        let mode = if file.metadata()?.mode() & 0o100 == 0 { 0o600 } else { 0o700 };
        let length = file.take(room + 1).read_to_end(&mut bytes)? as u64;
        room = room.checked_sub(length).ok_or_else(|| io::Error::other("it is over 64 MiB"))?;
        let sizes = format!("\0{mode} {length}\0");
        [name.as_os_str().as_bytes(), sizes.as_bytes(), &bytes]
            .iter()
            .for_each(|it| digest.update(it));
        let mut copy = fs_err::OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(into.join(name))?;
        copy.write_all(&bytes)?;
        copy.sync_data()?;
    }
    Ok(hex(digest.finish()))
}
