//! The entries of a row's `launch`, and the `{names}` in them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use serde_json::Value;

/// A value that a session may have. The last four are only for conditions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::acp) enum Name {
    BaseUrl,
    BaseRoot,
    Key,
    Model,
    Thinking,
    ContextWindow,
    Instructions,
    Skills,
    McpConfig,
    Home,
    Private,
    State,
    Random,
    Plan,
    DenyRules,
    Fallback,
    Trusted,
    Safe,
}

impl Name {
    fn parse(word: &str) -> Result<Self, Error> {
        Self::deserialize(StrDeserializer::new(word))
    }

    pub(in crate::acp) fn is_endpoint(self) -> bool {
        matches!(self, Self::BaseUrl | Self::BaseRoot)
    }
}

/// Part of how an agent is started. It applies if its conditions hold and all that it names has a value.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::acp) struct Entry {
    pub(in crate::acp) when: Option<Name>,
    pub(in crate::acp) unless: Option<Name>,
    pub(in crate::acp) args: Vec<String>,
    /// A text, or a table that is written as JSON.
    pub(in crate::acp) env: BTreeMap<String, Value>,
    /// By path in the private folder.
    pub(in crate::acp) files: BTreeMap<String, Value>,
    pub(in crate::acp) links: BTreeMap<String, String>,
    /// The workspace's instruction files that the agent would not load.
    pub(in crate::acp) read: Vec<String>,
    /// What the agent goes without, in words for a notice.
    pub(in crate::acp) withheld: Option<String>,
}

impl Entry {
    pub(in crate::acp) fn names(&self) -> Vec<Name> {
        self.words(true).into_iter().filter_map(|word| Name::parse(word).ok()).collect()
    }

    fn words(&self, with_env: bool) -> Vec<&str> {
        let mut texts: Vec<&str> =
            self.args.iter().chain(self.links.values()).map(String::as_str).collect();
        for value in self.files.values().chain(self.env.values().filter(|_| with_env)) {
            collect_texts(value, &mut texts);
        }
        texts.into_iter().flat_map(placeholders).map(|(_, word)| word).collect()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        for word in self.words(true) {
            match Name::parse(word) {
                Ok(Name::Plan | Name::DenyRules | Name::Fallback | Name::Trusted | Name::Safe) => {
                    return Err(format!("`{word}` has no text; use it in `when` or `unless`"));
                }
                Ok(_) => {}
                Err(_) => return Err(format!("`{{{word}}}` is no value that a session has")),
            }
        }
        if self.words(false).contains(&"key") {
            return Err("`{key}` may only be in `env`".to_owned());
        }
        let is_odd = |path: &&String| path.split('/').any(|part| matches!(part, "" | ".."));
        match self.files.keys().chain(self.links.keys()).chain(&self.read).find(is_odd) {
            Some(path) => Err(format!("`{path}` must be a relative path without `..`")),
            None => Ok(()),
        }
    }
}

fn collect_texts<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(table) => {
            texts.extend(table.keys().map(String::as_str));
            table.values().for_each(|item| collect_texts(item, texts));
        }
        _ => {}
    }
}

/// Each `{word}`, with its place. Other braces, and a shell's `${word}`, are plain text.
fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let (word, after) = rest.split_at(rest.find(|c: char| !matches!(c, 'a'..='z' | '_'))?);
        let is_name = !word.is_empty() && after.starts_with('}') && !text[..at].ends_with('$');
        is_name.then_some((at, word))
    })
}

#[derive(Default)]
pub(in crate::acp) struct Values(BTreeMap<Name, String>);

impl Values {
    pub(in crate::acp) fn set(&mut self, name: Name, value: Option<impl Into<String>>) {
        self.0.extend(value.map(|value| (name, value.into())));
    }

    pub(in crate::acp) fn has(&self, name: Name) -> bool {
        self.0.contains_key(&name)
    }

    pub(in crate::acp) fn admit(&self, entry: &Entry) -> bool {
        entry.when.into_iter().chain(entry.names()).all(|name| self.has(name))
            && !entry.unless.is_some_and(|name| self.has(name))
    }

    /// What is filled in is not searched again.
    pub(in crate::acp) fn fill(&self, text: &str) -> String {
        let (mut filled, mut done) = (String::new(), 0);
        for (at, word) in placeholders(text) {
            if let Some(value) = Name::parse(word).ok().and_then(|name| self.0.get(&name)) {
                filled.extend([&text[done..at], value]);
                done = at + word.len() + 2;
            }
        }
        filled + &text[done..]
    }

    pub(in crate::acp) fn fill_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if text == "{context_window}" => {
                self.fill(text).parse::<u64>().ok().into()
            }
            Value::String(text) => self.fill(text).into(),
            Value::Array(items) => items.iter().map(|item| self.fill_json(item)).collect(),
            Value::Object(table) => {
                table.iter().map(|(key, item)| (self.fill(key), self.fill_json(item))).collect()
            }
            other => other.clone(),
        }
    }
}
