//! Programs that run another command.

use super::word::{Expansion, Word};

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"];

/// They run some tail of their arguments.
const WRAPPERS: &str = "builtin busybox caffeinate chroot chrt command coproc doas env exec flock \
    ionice nice noglob nohup nsenter parallel runuser setsid stdbuf strace sudo taskset time \
    timeout unshare watch xargs";

/// They take an argument as a script.
const INTERPRETERS: &[&str] = &["alias", "flock", "parallel", "runuser", "su", "trap", "watch"];

/// What a command runs that is not among its own words.
#[derive(Default)]
pub(super) struct Inner {
    pub scripts: Vec<String>,
    /// The command is nothing but `sh -c SCRIPT`.
    pub is_all: bool,
    /// It passes on arguments that it reads or finds.
    pub adds_arguments: bool,
    pub is_opaque: bool,
}

/// The commands that `words` may run, itself first. A wrapper's options are not known, so every tail counts.
pub(super) fn commands(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let program = words.first().map_or("", Word::program);
    let only_looks_up = program == "command" && words.get(1).is_some_and(|it| it.text == "-v");
    let wraps = WRAPPERS.split(' ').any(|name| name == program) && !only_looks_up;
    let first_action = words.iter().position(is_find_action).filter(|_| program == "find");
    let starts = (0..words.len())
        .filter(move |at| *at == 0 || wraps || first_action.is_some_and(|it| *at > it));
    starts.filter_map(|at| words.get(at..))
}

fn is_find_action(word: &Word) -> bool {
    matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir")
}

pub(super) fn inner(words: &[Word]) -> Inner {
    let mut inner = Inner::default();
    for (index, command) in commands(words).enumerate() {
        let Some((first, args)) = command.split_first() else { continue };
        inner.is_opaque |=
            first.expansion == Expansion::Unknown || index == 0 && !first.is_literal();
        match first.program() {
            "eval" => {
                let texts: Vec<_> = args.iter().map(|word| word.text.as_str()).collect();
                inner.scripts.push(texts.join(" "));
                inner.is_opaque |= !args.iter().all(Word::is_literal);
            }
            "xargs" => inner.adds_arguments = true,
            "find" => inner.adds_arguments |= args.iter().any(is_find_action),
            "source" | "." if index == 0 => {
                inner.is_opaque |= !args.first().is_some_and(is_script_file)
            }
            "env" => {
                // It can split a string into a command, and change the folder.
                let is_simple = |word: &Word| ["-", "--", "-i", "-u"].contains(&word.text.as_str());
                let mut options = args.iter().take_while(|word| word.text.starts_with('-'));
                inner.is_opaque |= !options.all(is_simple);
            }
            name if SHELLS.contains(&name) => inner.add_shell(args),
            name if INTERPRETERS.contains(&name) => {
                inner.adds_arguments |= name == "parallel";
                inner.is_opaque |=
                    matches!(name, "alias" | "su") || !args.iter().all(Word::is_literal);
                let scripts = args.iter().filter(|word| !word.text.starts_with('-'));
                inner.scripts.extend(scripts.map(|word| word.text.clone()));
            }
            _ => {}
        }
        if inner.scripts.len() > 64 {
            inner.is_opaque = true;
            break;
        }
    }
    inner.is_all = matches!(words, [shell, flag, _] if is_system_shell(shell) && matches!(flag.text.as_str(), "-c" | "-lc"));
    inner
}

impl Inner {
    fn add_shell(&mut self, args: &[Word]) {
        let is_option = |word: &&Word| word.text.starts_with(['-', '+']);
        let has_letter = |word: &Word, letter| {
            is_option(&word) && !word.text.starts_with("--") && word.text.contains(letter)
        };
        let Some(flag) = args.iter().position(|word| has_letter(word, 'c')) else {
            // With no script to run, it runs what it reads.
            self.is_opaque |= !args.first().is_some_and(is_script_file);
            return;
        };
        let script = args.get(flag + 1).filter(|word| !is_option(word));
        self.is_opaque |= !script.is_some_and(Word::is_literal) || has_letter(&args[flag], 'o');
        self.scripts.extend(script.map(|word| word.text.clone()));
    }
}

fn is_script_file(word: &Word) -> bool {
    let is_special = ["-", "+", "/dev/", "/proc/"].iter().any(|start| word.text.starts_with(start));
    word.is_literal() && !is_special
}

fn is_system_shell(word: &Word) -> bool {
    let name = word.text.strip_prefix("/usr/bin/").or(word.text.strip_prefix("/bin/"));
    matches!(name.unwrap_or(&word.text), "sh" | "bash" | "zsh" | "dash")
}
