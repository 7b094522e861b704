//! The regular expressions of a row.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

/// The text of each named group that took part in a match.
pub(crate) type Found = BTreeMap<String, String>;

/// A regular expression, compiled when it is first needed.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Pattern {
    source: String,
    #[serde(skip)]
    regex: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    fn regex(&self) -> &Result<Regex, regex::Error> {
        self.regex.get_or_init(|| Regex::new(&self.source))
    }

    /// `groups` are the names that its groups may have.
    pub(crate) fn check(&self, groups: Option<&[&str]>) -> Result<(), String> {
        let regex = self.regex().as_ref().map_err(|error| {
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            format!("`{}` is no regular expression: {cause}", self.source)
        })?;
        let Some(groups) = groups else { return Ok(()) };
        match regex.capture_names().flatten().find(|name| !groups.contains(name)) {
            Some(odd) => Err(format!("a group is named `{odd}`; use {}", groups.join(", "))),
            None => Ok(()),
        }
    }

    pub(crate) fn find(&self, text: &str) -> Option<Found> {
        let regex = self.regex().as_ref().ok().filter(|regex| regex.is_match(text))?;
        let captures = regex.captures(text)?;
        let group = |name: &str| Some((name.to_owned(), captures.name(name)?.as_str().to_owned()));
        Some(regex.capture_names().flatten().filter_map(group).collect())
    }
}
