//! The system's keyring, through the system's own program for it.
//!
//! A library would look for the user's session in the variables of this process, and a runner has none: each prompt
//! brings its client's.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::Environment;

use crate::error::Result;
use crate::plan::search_path;

/// Enough to type the password that unlocks it.
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// In base64, it fits the 4 KiB line that `security` reads.
const MAX_VALUE_BYTES: usize = 2560;
const IS_MACOS: bool = cfg!(target_os = "macos");
const PROGRAM: &str = if IS_MACOS { "security" } else { "secret-tool" };

/// One secret's entry. Its value is base64, which neither program quotes or rewrites.
pub(super) struct Entry<'a> {
    /// It has no space or quote.
    pub account: String,
    pub env: &'a Environment,
}

impl Entry<'_> {
    pub(super) fn read(&self) -> Result<String> {
        let verb = if IS_MACOS { "find-generic-password -w" } else { "lookup" };
        let decode = |text: String| {
            let bytes = BASE64_STANDARD.decode(text.trim()).ok();
            bytes
                .and_then(|it| String::from_utf8(it).ok())
                .ok_or("hostler did not write that entry".into())
        };
        self.run(&self.line(verb), "").and_then(decode).map_err(|why| failure("read", &why))
    }

    /// The value goes on stdin, since other users can see arguments.
    pub(super) fn write(&self, value: &str) -> Result<()> {
        let text = BASE64_STANDARD.encode(value);
        let written = match IS_MACOS {
            _ if value.len() > MAX_VALUE_BYTES => {
                Err(format!("it takes {MAX_VALUE_BYTES} bytes at most"))
            }
            true => {
                self.run("-i", &format!("{} -w {text}\n", self.line("add-generic-password -U")))
            }
            false => {
                self.run(&self.line(&format!("store --label=hostler:{}", self.account)), &text)
            }
        };
        written.map_err(|why| failure("write to", &why))?;
        // `security -i` may succeed though its command did not.
        if self.read()? == value {
            Ok(())
        } else {
            Err(failure("write to", "it kept another value"))
        }
    }

    pub(super) fn remove(&self) -> Result<()> {
        let verb = if IS_MACOS { "delete-generic-password" } else { "clear" };
        let remove = || self.run(&self.line(verb), "").map(drop);
        // `secret-tool` fails alike when the keyring is away and when the entry is gone. Only the second can be written.
        remove()
            .or_else(|why| self.write("gone").map_or(Err(why), |()| remove()))
            .map_err(|why| failure("remove from", &why))
    }

    fn line(&self, verb: &str) -> String {
        let (service, account) = if IS_MACOS { ("-s", "-a") } else { ("service", "account") };
        format!("{verb} {service} hostler {account} {}", self.account)
    }

    fn run(&self, arguments: &str, input: &str) -> Result<String, String> {
        let program = which::which_in(PROGRAM, Some(search_path(self.env)), "/");
        let mut command = Command::new(program.map_err(|_| format!("`{PROGRAM}` is not on PATH"))?);
        command.args(arguments.split(' ')).env_clear().envs(self.env.iter()).current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        converse(&mut command, input).map_err(|error| format!("`{PROGRAM}` {error}"))
    }
}

fn converse(command: &mut Command, input: &str) -> io::Result<String> {
    let mut child = command.spawn()?;
    // It fits a pipe, and if the program has gone, its status says so.
    child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let (stdout, (sender, printed)) = (child.stdout.take(), mpsc::channel());
    std::thread::spawn(move || {
        let read = |stdout: std::process::ChildStdout| io::read_to_string(stdout.take(1 << 16));
        sender.send(stdout.map_or(Ok(String::new()), read))
    });
    let output = printed.recv_timeout(TIME_LIMIT).inspect_err(|_| drop(child.kill()));
    match (output, child.wait()?) {
        (Err(_), _) => Err(io::Error::other(format!("did not end in {} s", TIME_LIMIT.as_secs()))),
        (Ok(output), status) if status.success() => output,
        (_, status) => Err(io::Error::other(format!("failed ({status})"))),
    }
}

fn failure(verb: &str, why: &str) -> Box<Failure> {
    let hint =
        "the keyring must be running and unlocked; if the entry is lost, set the secret again";
    Failure::new(ErrorCategory::Auth, format!("could not {verb} the system's keyring: {why}"))
        .with_code("keyring_unavailable".to_owned())
        .with_hint(hint.to_owned())
        .into()
}

#[cfg(all(test, not(target_os = "macos")))]
#[test]
fn a_secret_moves_between_the_file_and_the_keyring() {
    use std::os::unix::fs::PermissionsExt;

    use hostler_provider::Secret;

    use super::{Secrets, Store};

    let folder = tempfile::tempdir().unwrap();
    let (root, tool) = (folder.path(), folder.path().join(PROGRAM));
    let script = "#!/bin/sh\ncd \"${0%/*}\"; echo \"$*\" >> arguments\n\
        case $1 in store) cat > entry ;; lookup) cat entry ;; clear) rm entry ;; esac";
    // Written by a child, since a program cannot start while a sibling test's fork has it open for writing.
    Command::new("sh").args(["-c", "echo \"$0\" > \"$1\"", script]).arg(&tool).status().unwrap();
    fs_err::set_permissions(&tool, PermissionsExt::from_mode(0o700)).unwrap();
    let env = Environment::from_iter([("PATH", format!("{}:/usr/bin:/bin", root.display()))]);
    let place = Secrets::of(&crate::home::Home::at(root)).named("a").unwrap();
    let value = Secret::new("made-up 'key'");
    let has = |file: &str| {
        fs_err::read_to_string(root.join(file))
            .is_ok_and(|it| it.contains("made-up") || it.contains("bWFkZS11"))
    };

    for (store, in_file) in
        [(Store::File, true), (Store::Keyring, false), (Store::File, true), (Store::Keyring, false)]
    {
        place.set(&value, store, &env).unwrap();
        assert_eq!(place.read(&env).unwrap(), Some(value.clone()));
        assert_eq!(
            [has("secrets.json"), has("entry"), has("arguments")],
            [in_file, !in_file, false]
        );
    }
    let without = Environment::from_iter([("PATH", "/nowhere")]);
    assert_eq!(place.read(&without).unwrap_err().code.unwrap(), "keyring_unavailable");
    place.remove(&without).unwrap_err();
    assert!(place.remove(&env).unwrap() && !has("entry") && !place.is_set().unwrap());

    place.set(&value, Store::Keyring, &env).unwrap();
    fs_err::remove_file(root.join("entry")).unwrap();
    assert!(place.remove(&env).unwrap() && !root.join("entry").exists());
}
