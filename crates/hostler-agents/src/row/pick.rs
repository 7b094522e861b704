//! Takes values out of JSON whose shape only a row knows.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

/// A JSON pointer, in which a part `*` stands for each element of an array.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pointer(String);

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.is_empty() || text.starts_with('/') {
            true => Ok(Self(text)),
            false => Err(format!("`{text}` is no JSON pointer, which starts with `/`")),
        }
    }
}

impl Pointer {
    /// What is null counts as absent.
    pub(crate) fn all<'a>(&self, json: &'a Value) -> Vec<&'a Value> {
        let mut found = Vec::new();
        walk(json, &self.0, &mut found);
        found
    }

    pub(crate) fn first<'a>(&self, json: &'a Value) -> Option<&'a Value> {
        self.all(json).into_iter().next()
    }

    /// The texts of all, joined.
    pub(crate) fn text(&self, json: &Value) -> Option<String> {
        let all = self.all(json);
        (!all.is_empty()).then(|| all.into_iter().map(as_text).collect())
    }
}

/// For a pointer that a row may leave out.
pub(crate) fn first<'a>(pointer: &Option<Pointer>, json: &'a Value) -> Option<&'a Value> {
    pointer.as_ref()?.first(json)
}

pub(crate) fn text(pointer: &Option<Pointer>, json: &Value) -> Option<String> {
    pointer.as_ref()?.text(json)
}

fn walk<'a>(json: &'a Value, pointer: &str, found: &mut Vec<&'a Value>) {
    let is_star = |at: &usize| matches!(pointer.as_bytes().get(at + 2), None | Some(b'/'));
    match pointer.match_indices("/*").map(|(at, _)| at).find(is_star) {
        Some(at) => {
            let elements = json.pointer(&pointer[..at]).and_then(Value::as_array);
            elements.into_iter().flatten().for_each(|it| walk(it, &pointer[at + 2..], found));
        }
        None => found.extend(json.pointer(pointer).filter(|it| !it.is_null())),
    }
}

/// A string as it is, null as nothing, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

pub(crate) fn values<'a>(value: &'a Value, pointers: &[&str]) -> impl Iterator<Item = &'a Value> {
    pointers.iter().filter_map(|pointer| value.pointer(pointer))
}

pub(crate) fn texts<'a>(value: &'a Value, pointers: &[&str]) -> impl Iterator<Item = &'a str> {
    values(value, pointers).filter_map(Value::as_str).filter(|text| !text.is_empty())
}
