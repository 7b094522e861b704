//! The shell that an agent wraps its commands in.

use std::path::Path;

/// The script of `<shell> -lc SCRIPT`. Anything else stays whole, so that policy sees all that will run.
pub(crate) fn unwrap_shell(command: String) -> String {
    match shlex::split(&command).as_deref() {
        Some([shell, flag, script])
            if is_posix_shell(Path::new(shell))
                && matches!(flag.as_str(), "-lc" | "-c")
                // The split takes a trailing `#` for a comment.
                && shlex::split(&format!("{command} end")).is_some_and(|words| words.len() == 4) =>
        {
            script.clone()
        }
        _ => command,
    }
}

/// The model may ask for a kind of shell, but the agent picks the program.
fn is_posix_shell(program: &Path) -> bool {
    program.is_absolute() && ["bash", "zsh", "sh"].iter().any(|name| program.ends_with(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_shell_wrapper_is_taken_off() {
        for (wrapped, script) in [
            ("/bin/bash -lc ls", "ls"),
            ("/usr/bin/sh -c 'echo a\nrm b # c'", "echo a\nrm b # c"),
            (r#"/bin/zsh -lc "echo \"a\"; echo 'q' "'$HOME'"#, r#"echo "a"; echo 'q' $HOME"#),
        ] {
            assert_eq!(unwrap_shell(wrapped.to_owned()), script);
        }
        for whole in [
            "./bash -lc ls",
            "/bin/python3 -c ls",
            "/bin/bash -lc ls extra",
            "/bin/bash -lc ls #extra",
            "/bin/bash -i ls",
            "/bin/bash -lc 'ls",
        ] {
            assert_eq!(unwrap_shell(whole.to_owned()), whole);
        }
    }
}
