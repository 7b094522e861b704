//! The commands that count as reading. docs/permissions.md lists them, and a test keeps it true.

pub(super) struct Reader {
    pub name: &'static str,
    /// Its harmless one-letter options.
    short: &'static str,
    /// Its harmless longer options.
    long: &'static str,
}

const fn reader(name: &'static str, short: &'static str, long: &'static str) -> Reader {
    Reader { name, short, long }
}

const GIT_HISTORY: &str = "--abbrev-commit --after --all --author --before --cached --check --color \
    --date --decorate --diff-filter --first-parent --follow --format --graph --grep --max-count \
    --merges --name-only --name-status --no-color --no-ext-diff --no-merges --no-patch --numstat \
    --oneline --patch --pretty --reverse --shortstat --since --staged --stat --summary --unified \
    --until --word-diff";

pub(super) const READERS: &[Reader] = &[
    reader("basename", "", ""),
    reader("cat", "AbeEnstTv", "--number"),
    reader("cd", "", ""),
    reader("cut", "bcdfs", ""),
    reader("dirname", "", ""),
    reader("du", "acdhkms", "--max-depth"),
    reader("echo", "", ""),
    reader("false", "", ""),
    reader(
        "find",
        "",
        "-a -and -empty -iname -ipath -maxdepth -mindepth -mmin -mtime -name -newer -not -o -or \
         -path -print -print0 -prune -regex -size -type",
    ),
    reader("git blame", "Lelsw", ""),
    reader("git branch", "arv", "--all --list --remotes --show-current"),
    reader("git diff", "MUbpw", GIT_HISTORY),
    reader("git log", "np", GIT_HISTORY),
    reader("git ls-files", "cdmosz", "--cached --exclude-standard --modified --others"),
    reader(
        "git rev-parse",
        "",
        "--abbrev-ref --is-inside-work-tree --short --show-toplevel --verify",
    ),
    reader("git show", "Ups", GIT_HISTORY),
    reader("git status", "bsz", "--branch --porcelain --short --untracked-files -uall -uno"),
    reader(
        "grep",
        "ABCEFHILPacehilmnoqrsvwx",
        "--color --count --exclude --exclude-dir --ignore-case --include --line-number --recursive",
    ),
    reader("head", "cnq", "--bytes --lines"),
    reader("ls", "AFRSadhilnprst", "--all --color"),
    reader("nl", "abw", ""),
    reader("pwd", "LP", ""),
    reader("realpath", "", ""),
    reader(
        "rg",
        "ABCFHNPSTUceghilmnoqstuvwx",
        "--color --context --count --files --files-with-matches --fixed-strings --glob --hidden \
         --ignore-case --line-number --max-count --max-depth --no-heading --no-ignore --smart-case \
         --type",
    ),
    reader("sed", "n", ""),
    reader("sort", "Vbfhknrtu", ""),
    reader("stat", "c", "--format"),
    reader("tail", "cnq", "--bytes --lines"),
    reader("tr", "cds", ""),
    reader("true", "", ""),
    reader("uniq", "cdiu", ""),
    reader("wc", "Lclmw", "--bytes --lines --words"),
    reader("which", "a", ""),
];

/// What a command of the list looks at.
#[derive(Default)]
pub(super) struct Reading<'a> {
    /// The arguments that could name a file.
    pub paths: Vec<&'a str>,
    /// It shows what is in files that it does not name: those under `paths`, or under its folder.
    pub searches: bool,
    pub is_git: bool,
}

/// None unless the command is on the list, with harmless options.
pub(super) fn reading(words: &[String]) -> Option<Reading<'_>> {
    let mut args: Vec<_> = words.iter().map(String::as_str).collect();
    if args.starts_with(&["git", "--no-pager"]) {
        args.remove(1);
    }
    let (reader, args) = READERS.iter().find_map(|reader| {
        let name: Vec<_> = reader.name.split(' ').collect();
        Some((reader, args.strip_prefix(name.as_slice())?))
    })?;
    if reader.name == "echo" {
        return Some(Reading::default());
    }
    // `--` ends nothing here, since it may be the value of the option before it.
    let (options, operands): (Vec<&str>, Vec<&str>) =
        args.iter().partition(|arg| arg.starts_with('-'));
    if !options.iter().all(|option| reader.takes(option)) {
        return None;
    }
    let has = |letter: char| options.iter().any(|it| !it.starts_with("--") && it.contains(letter));
    let (skipped, searches) = match reader.name {
        "basename" | "dirname" | "tr" | "which" => return Some(Reading::default()),
        "cd" if operands.len() != 1 || !options.is_empty() => return None,
        "git branch" if !operands.is_empty() => return None,
        // A second operand is where it writes.
        "uniq"
            if args.iter().skip_while(|arg| arg.starts_with('-') && **arg != "--").count() > 1 =>
        {
            return None;
        }
        "sed" if !operands.first().is_some_and(|script| prints_lines(script)) => return None,
        "sed" => (1, false),
        "grep" => (usize::from(!has('e')), has('r') || options.contains(&"--recursive")),
        "rg" if options.contains(&"--files") => (0, false),
        "rg" => (usize::from(!has('e')), true),
        "git diff" | "git show" => (0, true),
        "git log" => (0, has('p') || options.iter().any(|it| shows_changes(it))),
        _ => (0, false),
    };
    let skipped = if options.contains(&"--") { 0 } else { skipped };
    let paths = operands.into_iter().skip(skipped).chain(options).collect();
    Some(Reading { paths, searches, is_git: reader.name.starts_with("git ") })
}

impl Reader {
    fn takes(&self, option: &str) -> bool {
        let name = option.split_once('=').map_or(option, |(name, _)| name);
        let is_letter = |c: char| c.is_ascii_digit() || c == ',' || self.short.contains(c);
        option == "--"
            || self.long.split(' ').any(|long| long == name)
            || option
                .strip_prefix('-')
                .is_some_and(|it| !it.is_empty() && it.chars().all(is_letter))
    }
}

fn shows_changes(option: &str) -> bool {
    ["--patch", "--unified", "--word-diff", "--check"].iter().any(|it| option.starts_with(it))
}

/// Such as `10,20p`.
fn prints_lines(script: &str) -> bool {
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || ",$".contains(c));
    script.split(';').all(|command| command.strip_suffix('p').is_some_and(is_range))
}
