//! Allow and deny rules.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use hostler_protocol::Gate;

use super::places::{Places, Target, resolve};
use crate::wildcard::Wildcard;

pub(crate) const RULE_HINT: &str =
    "a rule is like command(cargo test *), edit(src/**), read(.env) or tool(server.*)";

pub(super) const GLOB_CHARS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];
const MAX_GLOB_BYTES: usize = 1024;

#[derive(Clone)]
pub(crate) struct Rule {
    text: String,
    pattern: Pattern,
}

#[derive(Clone)]
enum Pattern {
    Command(Wildcard),
    Tool(Wildcard),
    Read(PathPattern),
    Edit(PathPattern),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Edit,
}

impl Rule {
    /// The error does not quote the rule.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim();
        let parts = text.strip_suffix(')').and_then(|text| text.split_once('('));
        let (kind, inner) = parts.ok_or("it must have the form kind(pattern)")?;
        let pattern = match kind {
            _ if inner.trim().is_empty() => return Err("its pattern is empty"),
            "command" => Pattern::Command(Wildcard::new(inner.trim())),
            "tool" => Pattern::Tool(Wildcard::new(inner.trim())),
            "read" => Pattern::Read(PathPattern::parse(inner.trim())?),
            "edit" => Pattern::Edit(PathPattern::parse(inner.trim())?),
            _ => return Err("its kind must be command, edit, read or tool"),
        };
        Ok(Self { text: text.to_owned(), pattern })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// What the agent must ask about for the rule to be heard.
    pub(crate) fn gate(&self) -> Gate {
        match self.pattern {
            Pattern::Command(_) => Gate::Commands,
            Pattern::Tool(_) => Gate::Tools,
            Pattern::Read(_) => Gate::Reads,
            Pattern::Edit(_) => Gate::Edits,
        }
    }

    pub(super) fn command(&self) -> Option<&Wildcard> {
        if let Pattern::Command(pattern) = &self.pattern { Some(pattern) } else { None }
    }

    pub(super) fn matches_tool(&self, name: &str) -> bool {
        matches!(&self.pattern, Pattern::Tool(pattern) if pattern.matches(name))
    }

    pub(super) fn path(&self, access: Access) -> Option<&PathPattern> {
        match (&self.pattern, access) {
            (Pattern::Read(pattern), Access::Read) | (Pattern::Edit(pattern), Access::Edit) => {
                Some(pattern)
            }
            _ => None,
        }
    }
}

/// As in gitignore, a pattern that matches a folder matches all that is below it.
#[derive(Clone)]
pub(super) struct PathPattern {
    /// The leading names that have no wildcard. None for a pattern that matches at any depth.
    base: Option<PathBuf>,
    rest: Option<GlobMatcher>,
}

impl PathPattern {
    fn parse(pattern: &str) -> Result<Self, &'static str> {
        let is_name = !pattern.trim_end_matches('/').contains('/')
            && !matches!(pattern.trim_end_matches('/'), "" | "." | ".." | "~");
        if is_name || pattern.starts_with("**/") {
            let glob = format!("**/{}", without_below(pattern));
            return Ok(Self { base: None, rest: Some(compile(&glob)?) });
        }
        let mut base = PathBuf::from(if pattern.starts_with('/') { "/" } else { "" });
        let mut names = without_below(pattern).split('/').peekable();
        while let Some(name) = names.peek().copied().and_then(unescape) {
            base.push(name);
            names.next();
        }
        let rest = names.collect::<Vec<_>>().join("/");
        let rest = (!rest.is_empty()).then(|| compile(&rest)).transpose()?;
        Ok(Self { base: Some(base), rest })
    }

    /// The pattern for `real` alone.
    pub(super) fn exactly(real: &Path, places: &Places) -> Option<String> {
        let path = match real.strip_prefix(&places.folder) {
            Ok(inner) => format!("./{}", inner.to_str()?),
            Err(_) => real.to_str()?.to_owned(),
        };
        let mut pattern = String::new();
        for c in path.chars() {
            pattern.extend(GLOB_CHARS.contains(&c).then_some('\\'));
            pattern.push(c);
        }
        // Parsing trims a rule.
        pattern.extend(path.ends_with(char::is_whitespace).then_some('/'));
        Some(pattern)
    }

    /// Goes by where the path leads. Git's and agents' settings must be named to be edited.
    pub(super) fn allows(&self, target: &Target, access: Access, places: &Places) -> bool {
        let Some(real) = &target.real else { return false };
        let base = match &self.base {
            None => Some(places.folder.clone()),
            // A link in the workspace must not carry the rule elsewhere.
            Some(base) => match places.target(&base.to_string_lossy()) {
                base if base.written.starts_with(&places.folder) => Some(base.written),
                base => base.real,
            },
        };
        base.is_some_and(|base| {
            let is_guarded = access == Access::Edit
                && target.spellings().any(|path| places.is_settings(path))
                && !(places.is_settings(&base) || self.rest.is_none() && base == *real);
            !is_guarded && self.matches_below(&base, real)
        })
    }

    /// Goes by the path as written too.
    pub(super) fn denies(&self, target: &Target, places: &Places) -> bool {
        let Some(base) = &self.base else {
            return target.spellings().any(|path| {
                let inside = path.starts_with(&places.folder);
                self.matches_below(if inside { &places.folder } else { Path::new("/") }, path)
            });
        };
        let written = places.target(&base.to_string_lossy()).written;
        let twins: Vec<_> = target.spellings().filter_map(|path| places.twin(path)).collect();
        let paths = target.spellings().chain(twins.iter().map(PathBuf::as_path));
        let mut bases = resolve(&written).into_iter().chain([written]);
        bases.any(|base| paths.clone().any(|path| self.matches_below(&base, path)))
    }

    fn matches_below(&self, base: &Path, path: &Path) -> bool {
        path.strip_prefix(base).is_ok_and(|inner| {
            self.rest.as_ref().is_none_or(|glob| inner.ancestors().any(|it| glob.is_match(it)))
        })
    }
}

/// `src/**` and `src/` mean the same as `src`.
fn without_below(pattern: &str) -> &str {
    pattern.strip_suffix("/**").unwrap_or(pattern).trim_end_matches('/')
}

/// None if `name` has a wildcard.
pub(super) fn unescape(name: &str) -> Option<String> {
    let (mut chars, mut plain) = (name.chars(), String::new());
    while let Some(c) = chars.next() {
        plain.push(match c {
            '\\' => chars.next()?,
            _ if GLOB_CHARS.contains(&c) => return None,
            _ => c,
        });
    }
    Some(plain)
}

pub(super) fn compile(glob: &str) -> Result<GlobMatcher, &'static str> {
    // A matcher cannot be built from a pattern that the regex engine finds too big or too deep.
    if glob.len() > MAX_GLOB_BYTES || glob.matches('{').count() > 16 {
        return Err("its pattern is too long");
    }
    let built = GlobBuilder::new(glob).literal_separator(true).backslash_escape(true).build();
    Ok(built.map_err(|_| "its pattern is not a valid glob")?.compile_matcher())
}
