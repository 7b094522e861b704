//! One word of a shell command.

use std::path::{Path, PathBuf};

use super::rule::{GLOB_CHARS, compile, unescape};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word {
    /// Without its quotes. A leading `$HOME` is given as `~`.
    pub text: String,
    pub expansion: Expansion,
}

/// What the shell will make of a word.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expansion {
    None,
    /// The names of files, by this pattern.
    Glob(String),
    Unknown,
}

impl Word {
    pub(super) fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), expansion: Expansion::None }
    }

    pub(super) fn unknown() -> Self {
        Self { text: String::new(), expansion: Expansion::Unknown }
    }

    /// Reads a word as it is written in a script.
    pub(super) fn read(source: &str) -> Self {
        let source = with_tilde(source);
        let (mut text, mut pattern) = (String::new(), String::new());
        let (mut quote, mut is_glob) = (None, false);
        let other_home = source.starts_with('~') && source != "~" && !source.starts_with("~/");
        // In zsh, `=ls` is the path of ls.
        let mut is_unknown = other_home || source.starts_with('=') && source.len() > 2;
        let mut chars = source.chars().peekable();
        while let Some(c) = chars.next() {
            let literal = match (quote, c) {
                (Some(open), _) if open == c => {
                    quote = None;
                    continue;
                }
                (Some('\''), _) => c,
                (None, '\'' | '"') => {
                    quote = Some(c);
                    continue;
                }
                (_, '\\') => {
                    match chars.next_if(|next| quote.is_none() || "$`\"\\\n".contains(*next)) {
                        Some('\n') => continue,
                        next => next.unwrap_or(c),
                    }
                }
                (Some(_), '$') if chars.peek().is_some_and(|next| "\" |)".contains(*next)) => c,
                (None, '{') if !source.contains(',') && !source.contains("..") => c,
                (_, '$' | '`')
                | (None, '{' | '(' | ')' | '<' | '>' | '|' | '&' | ';' | ' ' | '\t' | '\n') => {
                    is_unknown = true;
                    c
                }
                (None, '*' | '?' | '[' | ']') => {
                    is_glob = true;
                    text.push(c);
                    pattern.push(c);
                    continue;
                }
                _ => c,
            };
            text.push(literal);
            pattern.extend(GLOB_CHARS.contains(&literal).then_some('\\'));
            pattern.push(literal);
        }
        let expansion = match is_glob {
            _ if is_unknown || quote.is_some() => Expansion::Unknown,
            true if pattern.contains("[:") => Expansion::Unknown,
            true => Expansion::Glob(pattern),
            false => Expansion::None,
        };
        Self { text, expansion }
    }

    pub(super) fn is_literal(&self) -> bool {
        self.expansion == Expansion::None
    }

    /// The name of the program that the word would run.
    pub(super) fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// The words that it stands for in `cwd`. None if that cannot be told, or takes a look at more than
    /// `budget` files.
    pub(super) fn expand(
        &self,
        cwd: &Path,
        home: Option<&Path>,
        budget: &mut usize,
    ) -> Option<Vec<String>> {
        let pattern = match &self.expansion {
            Expansion::None => return Some(vec![self.text.clone()]),
            Expansion::Unknown => return None,
            Expansion::Glob(pattern) => pattern,
        };
        let (start, pattern) = match (pattern.strip_prefix("~/"), pattern.starts_with('/')) {
            (Some(rest), _) => (home?, rest),
            (None, absolute) => (Path::new(if absolute { "/" } else { "" }), pattern.as_str()),
        };
        let mut found = vec![start.to_owned()];
        for name in pattern.split('/') {
            found = match unescape(name) {
                Some(name) => found.iter().map(|folder| folder.join(&name)).collect(),
                None => matching(&found, name, cwd, budget)?,
            };
        }
        let words = found.iter().map(|path| path.to_str().map(str::to_owned));
        // A pattern that matches nothing stays as it is.
        [Some(self.text.clone())].into_iter().chain(words).collect()
    }
}

fn matching(
    folders: &[PathBuf],
    name: &str,
    cwd: &Path,
    budget: &mut usize,
) -> Option<Vec<PathBuf>> {
    let glob = compile(name).ok()?;
    let mut found = Vec::new();
    for folder in folders {
        let entries = cwd.join(folder).read_dir().into_iter().flatten().flatten();
        // Some shells match `..` too.
        for entry in entries.map(|entry| entry.file_name()).chain(["..".into()]) {
            *budget = budget.checked_sub(1)?;
            let is_hidden = entry.as_encoded_bytes().starts_with(b".") && !name.starts_with('.');
            // `?` and `[…]` take one byte here, but one character in the shell.
            let is_wide = !entry.is_ascii() && name.contains(['?', '[']);
            if !is_hidden && (is_wide || glob.is_match(&entry)) {
                found.push(folder.join(entry));
            }
        }
    }
    Some(found)
}

fn with_tilde(source: &str) -> String {
    let (quote, inner) = source.strip_prefix('"').map_or(("", source), |inner| ("\"", inner));
    let rest = inner.strip_prefix("$HOME").or_else(|| inner.strip_prefix("${HOME}"));
    let after_quote =
        |rest: &str| rest.strip_prefix(quote).filter(|_| !quote.is_empty()).map(str::to_owned);
    match rest.map(|rest| (rest, after_quote(rest))) {
        Some((_, Some(rest))) if rest.is_empty() || rest.starts_with('/') => format!("~{rest}"),
        Some(("", _)) => "~".to_owned(),
        Some((rest, _)) => match rest.strip_prefix('/') {
            Some(rest) => format!("~/{quote}{rest}"),
            None => source.to_owned(),
        },
        None => source.to_owned(),
    }
}
