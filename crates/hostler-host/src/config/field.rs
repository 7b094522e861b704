//! Typed access to TOML values. Errors name file, line and key, and never quote the file's text.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler_protocol::Failure;
use toml::de::{DeTable, DeValue};

use super::values::suggest;
use crate::error::{Result, mistake};
use crate::home::Home;
use crate::plan::Context;
use crate::plugin::Plugin;

const MAX_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// Where a setting was given: file, line and key, or a flag.
#[derive(Clone, Debug)]
pub(crate) struct Origin(String);

impl Origin {
    pub(crate) fn flag(name: &str) -> Self {
        Self(format!("`{name}`"))
    }

    pub(crate) fn is_in(&self, folder: &Path) -> bool {
        Path::new(&self.0).starts_with(folder)
    }

    pub(crate) fn error(&self, problem: impl Display, hint: impl Into<String>) -> Box<Failure> {
        mistake("bad_config", format!("{}: {problem}", self.0), hint)
    }
}

pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub user_home: Option<&'a Path>,
    pub home: &'a Home,
    pub author: Author,
    /// Set for the providers in a plugin's manifest.
    pub plugin: Option<&'a Plugin>,
    /// The id of an agent from the registry that counts as removed.
    pub without_agent: Option<&'a str>,
}

/// Who wrote a config's text. Only the user's has lines that can be looked up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    User,
    Hostler,
    /// `providers add`, which has not saved it yet.
    Command,
}

impl<'a> Source<'a> {
    pub(super) fn of_user(context: &'a Context, path: &'a Path, text: &'a str) -> Self {
        Self {
            path,
            text,
            user_home: context.user_home(),
            home: &context.home,
            author: Author::User,
            plugin: None,
            without_agent: None,
        }
    }

    pub(super) fn parse(&self) -> Result<DeValue<'a>> {
        let table = DeTable::parse(self.text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let origin = self.origin(offset, &self.key_at(offset));
            origin.error(error.message(), self.syntax_hint(offset))
        })?;
        Ok(DeValue::Table(table.into_inner()))
    }

    pub(super) fn folder(&self) -> &'a Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    fn line(&self, offset: usize) -> usize {
        let before = self.text.as_bytes().get(..offset).unwrap_or_default();
        memchr::memchr_iter(b'\n', before).count() + 1
    }

    fn origin(&self, offset: usize, key: &str) -> Origin {
        let place = || format!("{}:{}", self.path.display(), self.line(offset));
        Origin(match self.author {
            _ if key.is_empty() => place(),
            Author::User => format!("{}: `{key}`", place()),
            Author::Hostler | Author::Command => format!("`{key}`"),
        })
    }

    fn line_at(&self, offset: usize) -> &'a str {
        self.text.lines().nth(self.line(offset) - 1).unwrap_or_default()
    }

    /// What was copied from a page may look right, and not be.
    fn syntax_hint(&self, offset: usize) -> String {
        let line = self.line_at(offset);
        let is_lookalike =
            |c: &char| (c.is_whitespace() && !c.is_ascii()) || "“”‘’\u{200b}\u{feff}".contains(*c);
        match line.chars().find(is_lookalike) {
            _ if line.starts_with("```") => {
                "remove the lines with ```, which are Markdown".to_owned()
            }
            _ if line.contains('\r') => "save the file with LF or CRLF line ends".to_owned(),
            Some(odd) => {
                format!("the line has U+{:04X}; type its spaces and quotes anew", u32::from(odd))
            }
            None => "the file is TOML, where text goes in quotes".to_owned(),
        }
    }

    /// The key on a line that does not parse. A pasted secret may end in `=`, but has no value after it.
    fn key_at(&self, offset: usize) -> String {
        let (key, value) = self.line_at(offset).split_once('=').unwrap_or_default();
        let is_bare = key.trim().chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let is_assignment = key.ends_with(' ') || !value.trim().trim_matches('=').is_empty();
        if is_bare && is_assignment { key.trim().to_owned() } else { String::new() }
    }
}

pub(super) struct Field<'a> {
    pub source: &'a Source<'a>,
    /// The last part of the key.
    pub name: &'a str,
    pub value: &'a DeValue<'a>,
    key: String,
    offset: usize,
}

impl<'a> Field<'a> {
    pub(super) fn root(source: &'a Source<'a>, value: &'a DeValue<'a>) -> Self {
        Self { source, name: "", value, key: String::new(), offset: 0 }
    }

    pub(super) fn origin(&self) -> Origin {
        self.source.origin(self.offset, &self.key)
    }

    pub(super) fn error(&self, problem: impl Display, hint: impl Into<String>) -> Box<Failure> {
        self.origin().error(problem, hint)
    }

    pub(super) fn unknown(&self, known: &[&str]) -> Box<Failure> {
        self.error("unknown key", suggest(self.name, known.iter().copied()))
    }

    pub(super) fn expected(&self, what: &str, example: &str) -> Box<Failure> {
        let problem = format!("expected {what}, found {}", self.value.type_str());
        self.error(problem, format!("write it like {example}"))
    }

    /// In the order of the file.
    pub(super) fn table(&self) -> Result<Vec<Self>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table", "{ a = … }"))?;
        let dot = if self.key.is_empty() { "" } else { "." };
        let fields = table.iter().map(|(name, value)| Self {
            source: self.source,
            name: name.get_ref(),
            value: value.get_ref(),
            key: format!("{}{dot}{}", self.key, name.get_ref()),
            offset: name.span().start,
        });
        let mut fields: Vec<_> = fields.collect();
        fields.sort_by_key(|field| field.offset);
        Ok(fields)
    }

    pub(super) fn list<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Vec<T>> {
        self.items()?.iter().map(read).collect()
    }

    pub(super) fn items(&self) -> Result<Vec<Self>> {
        let items =
            self.value.as_array().ok_or_else(|| self.expected("a list", r#"["a", "b"]"#))?;
        let fields = items.iter().map(|item| Self {
            value: item.get_ref(),
            key: self.key.clone(),
            offset: item.span().start,
            ..*self
        });
        Ok(fields.collect())
    }

    pub(super) fn text_or_empty(&self) -> Result<String> {
        let text = self.value.as_str().ok_or_else(|| self.expected("a string", r#""this""#))?;
        if text.contains('\0') {
            return Err(self.error("the text has a NUL character", "remove it"));
        }
        Ok(text.to_owned())
    }

    pub(super) fn text(&self) -> Result<String> {
        let text = self.text_or_empty()?;
        if text.trim().is_empty() {
            return Err(self.error("the text is empty", "give a value, or remove the key"));
        }
        Ok(text)
    }

    pub(super) fn boolean(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false", "true, with no quotes"))
    }

    pub(super) fn count(&self) -> Result<u64> {
        let number = self.value.as_integer().ok_or_else(|| self.expected("a number", "200000"))?;
        let count = u64::from_str_radix(number.as_str(), number.radix()).ok();
        let out_of_range = || self.error("the number is out of range", "give one above 0");
        count.filter(|count| *count > 0).ok_or_else(out_of_range)
    }

    /// Zero or more, whole or not.
    pub(super) fn amount(&self) -> Result<f64> {
        let amount = match self.value {
            DeValue::Integer(number) if number.radix() == 10 => number.as_str().parse::<f64>(),
            DeValue::Float(number) => number.as_str().parse(),
            _ => return Err(self.expected("a number", "2.5")),
        };
        let out_of_range = || self.error("the number is out of range", "give 0 or more");
        amount.ok().filter(|it| it.is_finite() && *it >= 0.0).ok_or_else(out_of_range)
    }

    pub(super) fn duration(&self) -> Result<Duration> {
        const EXAMPLE: &str = r#""90s", "5m" or "1h 30m""#;
        let text = self.value.as_str().ok_or_else(|| self.expected("a duration", EXAMPLE))?;
        match humantime::parse_duration(text) {
            Ok(duration) if duration <= MAX_TIMEOUT => Ok(duration),
            Ok(_) => Err(self.error("the duration is too long", "the most is \"1year\"")),
            Err(_) => Err(self.error("not a duration", format!("write it like {EXAMPLE}"))),
        }
    }

    pub(super) fn positive_duration(&self) -> Result<Duration> {
        let zero = || self.error("the duration is zero", "for no practical limit, write \"1year\"");
        Some(self.duration()?).filter(|duration| !duration.is_zero()).ok_or_else(zero)
    }

    pub(super) fn path(&self) -> Result<PathBuf> {
        self.locate(&self.text()?)
    }

    /// `~` is the user's home, and a relative path starts at the config file.
    pub(super) fn locate(&self, path: &str) -> Result<PathBuf> {
        let located = match Path::new(path).strip_prefix("~") {
            Ok(rest) => {
                let no_home = || self.error("`~` needs HOME, which is not set", "give a full path");
                self.source.user_home.ok_or_else(no_home)?.join(rest)
            }
            Err(_) => self.source.folder().join(path),
        };
        Ok(located.components().collect())
    }
}
