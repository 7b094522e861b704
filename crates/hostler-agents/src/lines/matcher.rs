//! A rule's `match`: what a line must have.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::row::Pattern;
use crate::row::pick::{Pointer, as_text};

/// All of its places must fit. An empty one fits any line.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Matcher(BTreeMap<Pointer, Expected>);

impl Matcher {
    pub(super) fn fits(&self, line: &Value) -> bool {
        let has = |(place, expected): (&Pointer, &Expected)| {
            place.all(line).into_iter().any(|found| expected.fits(found))
        };
        self.0.iter().all(has)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
enum Expected {
    OneOf(Vec<Value>),
    Pattern(Pattern),
}

impl TryFrom<Value> for Expected {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Array(values) => Ok(Self::OneOf(values)),
            Value::Object(table) => {
                let source = table.get("pattern").filter(|_| table.len() == 1);
                let source = source.ok_or("a table here is like { pattern = '^error' }")?;
                pattern(source).map(Self::Pattern)
            }
            value => Ok(Self::OneOf(vec![value])),
        }
    }
}

impl Expected {
    fn fits(&self, found: &Value) -> bool {
        match self {
            Self::OneOf(values) => values.contains(found),
            Self::Pattern(pattern) => pattern.find(&as_text(found)).is_some(),
        }
    }
}

pub(super) fn pattern(source: &Value) -> Result<Pattern, String> {
    let pattern = Pattern::deserialize(source).map_err(|error| error.to_string())?;
    pattern.check(None).map(|()| pattern)
}
