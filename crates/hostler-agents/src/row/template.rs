//! The entries of a row's `launch`, and the `{names}` in them and in its other templates.

use std::collections::BTreeMap;

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pick::as_text;

/// A value that a session may have. The last five are only for conditions.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Name {
    BaseUrl,
    BaseRoot,
    Key,
    Model,
    Thinking,
    ContextWindow,
    Instructions,
    Skills,
    McpConfig,
    McpServers,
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

    fn word(self) -> String {
        as_text(&json!(self)).into_owned()
    }

    pub(crate) fn is_endpoint(self) -> bool {
        matches!(self, Self::BaseUrl | Self::BaseRoot)
    }
}

/// Part of how an agent is started. It applies if its conditions hold and all that it names has a value.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) when: Option<Name>,
    pub(crate) unless: Option<Name>,
    pub(crate) args: Vec<String>,
    /// A text, or a table that is written as JSON.
    pub(crate) env: BTreeMap<String, Value>,
    /// By path in the private folder.
    pub(crate) files: BTreeMap<String, Value>,
    pub(crate) links: BTreeMap<String, String>,
    /// The workspace's instruction files that the agent would not load.
    pub(crate) read: Vec<String>,
    /// What the agent goes without, in words for a notice.
    pub(crate) withheld: Option<String>,
}

impl Entry {
    pub(crate) fn names(&self) -> Vec<Name> {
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

    pub(crate) fn check(&self) -> Result<(), String> {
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
        if self.args.iter().chain(self.links.values()).any(|it| it.contains("{mcp_servers}"))
            || self.env.values().any(|it| mentions(it, "mcp_servers"))
        {
            return Err("`{mcp_servers}` holds secrets, so it may only be in `files`".to_owned());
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

fn words(template: &Value) -> impl Iterator<Item = &str> {
    let mut texts = Vec::new();
    collect_texts(template, &mut texts);
    texts.into_iter().flat_map(placeholders).map(|(_, word)| word)
}

pub(crate) fn mentions(template: &Value, name: &str) -> bool {
    words(template).any(|word| word == name)
}

pub(crate) fn check_names(template: &Value, names: &[&str]) -> Result<(), String> {
    let Some(odd) = words(template).find(|word| !names.contains(word)) else { return Ok(()) };
    let known: Vec<_> = names.iter().map(|name| format!("`{{{name}}}`")).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    Err(format!("`{{{odd}}}` has no value here, where there is {known}"))
}

/// `values` is an object. What is filled in is not searched again.
pub(crate) fn fill(text: &str, values: &Value) -> String {
    let (mut filled, mut done) = (String::new(), 0);
    for (at, word) in placeholders(text) {
        if let Some(value) = values.get(word) {
            filled.extend([&text[done..at], &as_text(value)]);
            done = at + word.len() + 2;
        }
    }
    filled + &text[done..]
}

/// A text that is one `{name}` and no more becomes that value, whatever its type.
pub(crate) fn fill_json(template: &Value, values: &Value) -> Value {
    match template {
        Value::String(text) => {
            let name = text.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let whole = name.and_then(|name| values.get(name)).cloned();
            whole.unwrap_or_else(|| fill(text, values).into())
        }
        Value::Array(items) => items.iter().map(|item| fill_json(item, values)).collect(),
        Value::Object(table) => {
            table.iter().map(|(key, item)| (fill(key, values), fill_json(item, values))).collect()
        }
        other => other.clone(),
    }
}

/// What a session has.
#[derive(Default)]
pub(crate) struct Values(Value);

impl Values {
    pub(crate) fn set(&mut self, name: Name, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.0[name.word()] = value.into();
        }
    }

    pub(crate) fn has(&self, name: Name) -> bool {
        self.0.get(name.word()).is_some()
    }

    pub(crate) fn admit(&self, entry: &Entry) -> bool {
        entry.when.into_iter().chain(entry.names()).all(|name| self.has(name))
            && !entry.unless.is_some_and(|name| self.has(name))
    }

    pub(crate) fn fill(&self, text: &str) -> String {
        fill(text, &self.0)
    }

    pub(crate) fn fill_json(&self, template: &Value) -> Value {
        fill_json(template, &self.0)
    }
}
