//! Finds a plugin's programs, and refuses those for which a yes would be a yes to anything.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hostler_provider::Program;

use super::ProgramPlace;
use crate::consent::{PinnedFile, sha256};
use crate::plan::{Context, search_path};

/// What each does lies in its arguments, not in its file.
const RUNS_ANYTHING: [(&str, &str); 4] = [
    (
        "a shell",
        "sh ash bash busybox csh dash elvish fish ksh mksh nu powershell pwsh rbash tcsh toybox xonsh zsh",
    ),
    (
        "an interpreter",
        "awk bun deno dotnet elixir erl escript expect gawk ghc groovy guile ipython java jshell julia lua luajit mawk \
         mono node nodejs osascript perl php pypy python pythonw qjs racket rscript ruby runghc sed sqlite swift tclsh \
         ts-node tsx wasmer wasmtime wish",
    ),
    (
        "a package runner",
        "brew bundle bunx cargo composer conda corepack docker flatpak gem go gradle hatch mamba micromamba mise mvn \
         nix nix-shell npm npx pdm pip pipenv pipx pixi pkgx pnpm pnpx podman poetry rustup snap uv uvx yarn",
    ),
    (
        "a program that starts others",
        "chroot chrt cmake doas env find flock gdb git ionice just ld-linux ld-musl make nc ncat nice nohup nsenter \
         open parallel rsync runuser screen script setsid socat ssh stdbuf strace su sudo systemd-run tar taskset time \
         timeout tmux unshare vi vim watch xargs xdg-open",
    ),
];

const MAX_SHEBANG_BYTES: u64 = 512;

impl Context {
    /// The error is the reason for a list of bad entries.
    pub(super) fn pin(&self, place: &ProgramPlace) -> Result<PinnedFile, String> {
        let path = match place {
            ProgramPlace::Named(name) => {
                self.refuse_by_name(name.as_ref())?;
                self.find(name).ok_or_else(|| {
                    format!(
                        "`{name}` was not found; install it, and add or update the plugin again"
                    )
                })?
            }
            ProgramPlace::Own(path) => make_runnable(path).map(|()| path.clone())?,
        };
        let pin = PinnedFile::of(&path).map_err(|error| error.to_string())?;
        if matches!(place, ProgramPlace::Named(_)) {
            self.refuse_by_name(&pin.target)?;
        }
        self.refuse_copy(&pin)?;
        Ok(pin)
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, Some(search_path(&self.env)), "/").ok()
    }

    /// Each name, with what it is.
    fn never_allowed(&self) -> impl Iterator<Item = (&str, &str)> {
        let general = RUNS_ANYTHING
            .iter()
            .flat_map(|(what, names)| names.split(' ').map(move |name| (name, *what)));
        let agents = self.kinds.iter().filter_map(|kind| match &kind.declaration.program {
            Program::Named(name) => Some((name.as_str(), "a built-in agent")),
            _ => None,
        });
        general.chain(agents).chain([("hostler", "hostler itself")])
    }

    fn refuse_by_name(&self, path: &Path) -> Result<(), String> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let found = self.never_allowed().find(|(known, _)| is_version_of(&name, known));
        found.map_or(Ok(()), |(_, what)| Err(refusal(path, what)))
    }

    /// For a link or copy under another name.
    fn refuse_copy(&self, pin: &PinnedFile) -> Result<(), String> {
        let length = |path: &Path| path.metadata().ok().map(|file| file.len());
        let spellings = self
            .never_allowed()
            .flat_map(|(name, what)| [(name.to_owned(), what), (format!("{name}3"), what)]);
        let known = spellings.filter_map(|(name, what)| Some((self.find(&name)?, what)));
        let own = std::env::current_exe().ok().map(|path| (path, "hostler itself"));
        let mut alike = known.chain(own).filter(|(path, _)| length(path) == length(&pin.target));
        let found = alike.find(|(path, _)| sha256(path).is_ok_and(|digest| digest == pin.sha256));
        found.map_or(Ok(()), |(_, what)| Err(refusal(&pin.path, what)))
    }
}

fn refusal(path: &Path, what: &str) -> String {
    let path = path.display();
    format!(
        "`{path}` is {what}, which no plugin may run; give the plugin a `script` of its own, with a shebang"
    )
}

/// As `python3.12`, `node-22` and `ld-linux-x86-64.so.2` are.
fn is_version_of(name: &str, known: &str) -> bool {
    name.strip_prefix(known).is_some_and(|rest| {
        matches!(rest, "" | ".exe")
            || rest.contains(".so")
            || rest.trim_start_matches(['-', '.']).starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Without its line feed.
fn first_line(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    fs_err::File::open(path)?.take(MAX_SHEBANG_BYTES).read_to_end(&mut start)?;
    start.truncate(memchr::memchr(b'\n', &start).unwrap_or(start.len()));
    Ok(start)
}

pub(super) fn shebang(path: &Path) -> Option<String> {
    let line = first_line(path).ok().filter(|line| line.starts_with(b"#!"))?;
    Some(String::from_utf8_lossy(&line).into_owned())
}

/// Archives and some editors lose the mode, so it is set on the copy.
fn make_runnable(path: &Path) -> Result<(), String> {
    const NATIVE: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    let line = first_line(path).map_err(|error| error.to_string())?;
    let problem = match line.as_slice() {
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "starts with a byte order mark, which hides its shebang; save it as UTF-8 without one"
        }
        [b'#', b'!', .., b'\r'] => "has CRLF line ends, which break its shebang; save it with LF",
        _ if line.starts_with(b"#!") || NATIVE.iter().any(|magic| line.starts_with(magic)) => {
            let mode = PermissionsExt::from_mode(0o700);
            return fs_err::set_permissions(path, mode).map_err(|error| error.to_string());
        }
        _ => "has no shebang; begin it with a line like #!/usr/bin/env python3",
    };
    Err(format!("{} {problem}", path.display()))
}

#[cfg(test)]
#[test]
fn a_version_is_told_from_another_name() {
    for (name, known) in
        [("python3.13t", "python"), ("node-22", "node"), ("ld-linux-x86-64.so.2", "ld-linux")]
    {
        assert!(is_version_of(name, known), "{name}");
    }
    for (name, known) in [("goose", "go"), ("node-agent", "node"), ("shai", "sh")] {
        assert!(!is_version_of(name, known), "{name}");
    }
}
