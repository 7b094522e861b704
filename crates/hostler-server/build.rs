//! Puts the console's files into the binary, as the table that `src/console.rs` includes.
//!
//! They are the first of: the folder that `HOSTLER_CONSOLE_DIST` names; `console/` in this crate,
//! which a package has; and, in a release build, what npm makes of `web/`. A build goes on without them.
#![allow(clippy::print_stdout, reason = "that is how a build script talks to cargo")]

use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What the console is built from, seen from the repository's top.
const SOURCES: [&str; 7] = [
    "clients/typescript/src",
    "web/index.html",
    "web/package-lock.json",
    "web/package.json",
    "web/src",
    "web/tsconfig.json",
    "web/vite.config.ts",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=HOSTLER_CONSOLE_DIST");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(Error::other("cargo set no OUT_DIR"))?);
    let mut table = String::from("&[\n");
    if let Some(bundle) = bundle(&out)? {
        for file in files_in(&bundle)? {
            let name = file.strip_prefix(&bundle).map_err(Error::other)?;
            table += &format!("({name:?}, include_bytes!({file:?})),\n");
        }
    }
    fs::write(out.join("console.rs"), table + "]")
}

fn bundle(out: &Path) -> Result<Option<PathBuf>> {
    let named = env::var_os("HOSTLER_CONSOLE_DIST").map(PathBuf::from);
    let packaged = Some(PathBuf::from("console")).filter(|folder| folder.is_dir());
    if let Some(ready) = named.or(packaged) {
        if !ready.join("index.html").is_file() {
            return Err(Error::other(format!("{} has no index.html", ready.display())));
        }
        println!("cargo::rerun-if-changed={}", ready.display());
        return ready.canonicalize().map(Some);
    }
    if env::var("PROFILE").is_ok_and(|profile| profile != "release") {
        return Ok(None);
    }
    let built = build(&out.join("source")).inspect_err(|error| {
        println!("cargo::warning=this hostler will have no console: {error}");
        println!("cargo::warning=to get it, install Node 20.19 or newer with npm, and build again");
        // A file that does not exist makes cargo run this again next time.
        println!("cargo::rerun-if-changed={}", out.join("missing").display());
    });
    Ok(built.ok())
}

/// Works on a copy, since a build script must leave its source as it is.
fn build(copy: &Path) -> Result<PathBuf> {
    let top = Path::new("../..");
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    for source in SOURCES.map(|source| top.join(source)) {
        println!("cargo::rerun-if-changed={}", source.display());
        for file in files_in(&source)? {
            let target = copy.join(file.strip_prefix(top).map_err(Error::other)?);
            fs::create_dir_all(target.parent().unwrap_or(copy))?;
            fs::copy(&file, target)
                .map_err(|error| Error::other(format!("{}: {error}", file.display())))?;
        }
    }
    let web = copy.join("web");
    npm(&web, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
    npm(&web, &["run", "build"])?;
    Ok(web.join("dist"))
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new("npm").args(arguments).current_dir(folder).output();
    let output = output.map_err(|error| Error::other(format!("cannot run npm: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let errors: Vec<_> = errors.lines().filter(|line| !line.trim().is_empty()).take(8).collect();
    Err(Error::other(format!("`npm {}` failed: {}", arguments.join(" "), errors.join(" / "))))
}

/// In order, so that the same files give the same binary.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_in(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}
