//! One thing to fill in: a question, or a property of a form.

use hostler_protocol::{Question, Request};
use serde::Deserialize;
use serde_json::Value;

use super::{barred, sentences};
use crate::view::Line;
use crate::view::style::{ACCENT, BOLD, DIM, PLAIN};

#[derive(Default)]
pub(crate) struct Field {
    /// Its name in the answer.
    pub(crate) key: String,
    pub(crate) secret: bool,
    title: String,
    description: String,
    picks: Vec<Pick>,
    multiple: bool,
    /// What may be typed besides the picks.
    free: Option<Free>,
    optional: bool,
    default: Option<Value>,
    /// What a form's value must fit.
    schema: Option<Value>,
}

struct Pick {
    label: String,
    description: Option<String>,
    value: Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Free {
    Text,
    Number,
    YesOrNo,
    Json,
}

/// The part of JSON Schema that MCP allows in a form. Any other property is typed as JSON.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    r#type: String,
    title: Option<String>,
    description: String,
    default: Option<Value>,
    r#const: Option<Value>,
    r#enum: Vec<Value>,
    enum_names: Vec<String>,
    #[serde(alias = "anyOf")]
    one_of: Vec<Schema>,
    items: Option<Box<Schema>>,
    required: Vec<String>,
    properties: serde_json::Map<String, Value>,
}

impl Schema {
    fn of(value: &Value) -> Self {
        Self::deserialize(value).unwrap_or_default()
    }

    fn picks(&self) -> Vec<Pick> {
        let listed = self.r#enum.iter().enumerate().map(|(at, it)| (it, self.enum_names.get(at)));
        let titled =
            self.one_of.iter().filter_map(|it| Some((it.r#const.as_ref()?, it.title.as_ref())));
        let pick = |(value, label): (&Value, Option<&String>)| Pick {
            label: label.cloned().unwrap_or_else(|| in_words(value)),
            description: None,
            value: value.clone(),
        };
        listed.chain(titled).map(pick).collect()
    }
}

impl Field {
    pub(crate) fn all(request: &Request) -> Vec<Self> {
        let form = request.schema.as_ref().map(Schema::of).unwrap_or_default();
        let properties = form.properties.iter();
        let properties = properties.map(|(key, it)| Self::property(key, it, &form.required));
        request.questions.iter().map(Self::question).chain(properties).collect()
    }

    fn question(question: &Question) -> Self {
        let picks = question.options.iter().map(|option| Pick {
            label: option.label.clone(),
            description: option.description.clone(),
            value: option.label.as_str().into(),
        });
        Self {
            key: question.id.clone(),
            secret: question.secret,
            title: question.text.clone(),
            picks: picks.collect(),
            multiple: question.multiple,
            free: (question.free_text || question.options.is_empty()).then_some(Free::Text),
            ..Self::default()
        }
    }

    fn property(key: &str, value: &Value, required: &[String]) -> Self {
        let schema = Schema::of(value);
        let picks = schema.items.as_deref().unwrap_or(&schema).picks();
        let free = match schema.r#type.as_str() {
            _ if !picks.is_empty() => None,
            "string" => Some(Free::Text),
            "number" | "integer" => Some(Free::Number),
            "boolean" => Some(Free::YesOrNo),
            _ => Some(Free::Json),
        };
        Self {
            key: key.to_owned(),
            secret: false,
            title: schema.title.unwrap_or_else(|| key.to_owned()),
            description: schema.description,
            multiple: schema.items.is_some() && free.is_none(),
            picks,
            free,
            optional: !required.iter().any(|name| name == key),
            default: schema.default,
            schema: Some(value.clone()),
        }
    }

    /// For a person who is about to type the answer.
    pub(crate) fn lines(&self, width: usize) -> Vec<Line> {
        let mut rows = [sentences(BOLD, &self.title), sentences(DIM, &self.description)].concat();
        for (index, pick) in self.picks.iter().enumerate() {
            let key = if self.is_numbered() { (index + 1).to_string() } else { "•".to_owned() };
            rows.push(pick.line(&key, &pick.label));
        }
        barred(&rows, width.saturating_sub(2))
    }

    /// For one who answers with a command, and so needs keys and values.
    pub(super) fn summary(&self) -> Vec<Line> {
        let mut rows = sentences(BOLD, &self.title);
        let notes = [
            (self.key != self.title).then(|| format!("id: {}", self.key)),
            self.multiple.then(|| "several".to_owned()),
            (self.free.is_some() && !self.picks.is_empty()).then(|| "or other text".to_owned()),
            self.optional.then(|| "optional".to_owned()),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        if !notes.is_empty() {
            let last = rows.pop().unwrap_or_default();
            rows.push(last.with(DIM, &format!(" ({})", notes.join("; "))));
        }
        rows.extend(sentences(DIM, &self.description));
        rows.extend(self.picks.iter().map(|pick| pick.line("•", &in_words(&pick.value))));
        rows
    }

    /// A value of the right shape, for the user to replace.
    pub(super) fn example(&self) -> Value {
        let first = self.picks.first().map(|pick| pick.value.clone());
        self.default.clone().unwrap_or(match (first, self.free) {
            (Some(first), _) if self.multiple => vec![first].into(),
            (Some(first), _) => first,
            (None, Some(Free::Number)) => 0.into(),
            (None, Some(Free::YesOrNo)) => false.into(),
            (None, _) => "…".into(),
        })
    }

    pub(crate) fn question_line(&self) -> Line {
        let picks = match self.picks.len() {
            0 => None,
            count if self.is_numbered() && count > 1 => Some(format!("1-{count}")),
            _ if self.is_numbered() => Some("1".to_owned()),
            _ => Some("a choice".to_owned()),
        };
        let free = self.free.map(|free| match free {
            Free::Text if picks.is_some() => "or your own words",
            Free::Text => "text",
            Free::Number => "a number",
            Free::YesOrNo => "y/n",
            Free::Json => "JSON",
        });
        let enter = match &self.default {
            Some(default) => Some(format!("Enter for {}", in_words(default))),
            None => self.optional.then(|| "Enter skips".to_owned()),
        };
        let several = self.multiple.then_some("several with commas");
        let hidden = self.secret.then_some("not shown");
        let notes = [picks.as_deref(), several, free, hidden, enter.as_deref()];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        Line::new(BOLD, "Answer").with(PLAIN, &format!(" [{}]: ", notes.join(", ")))
    }

    /// `None` leaves the field out. An error says what is wrong, and never quotes what was typed.
    pub(crate) fn parse(&self, typed: &str) -> Result<Option<Value>, String> {
        let value = match typed.trim() {
            "" if self.optional || self.default.is_some() => return Ok(self.default.clone()),
            "" => return Err("This needs an answer. Ctrl-D declines to give one.".to_owned()),
            _ if self.secret && self.picks.is_empty() => typed.into(),
            typed if self.multiple => self.several(typed)?.into(),
            typed => self.pick(typed).map_or_else(|| self.free_value(typed), Ok)?,
        };
        // A schema that cannot be used alone, as one with a `$ref`, is checked with the whole form.
        let validator = self.schema.as_ref().and_then(|it| jsonschema::validator_for(it).ok());
        if let Some(Err(error)) = validator.map(|it| it.validate(&value)) {
            return Err(format!("That does not fit: {}.", error.masked()));
        }
        Ok(Some(value))
    }

    /// Numbers would be ambiguous beside a label that is one.
    fn is_numbered(&self) -> bool {
        self.picks.iter().all(|pick| pick.label.parse::<usize>().is_err())
    }

    fn pick(&self, typed: &str) -> Option<Value> {
        let number = typed.parse::<usize>().ok().filter(|_| self.is_numbered());
        let by_number = number.and_then(|number| self.picks.get(number.checked_sub(1)?));
        let by_label =
            || self.picks.iter().find(|it| it.label.to_lowercase() == typed.to_lowercase());
        by_number.or_else(by_label).map(|pick| pick.value.clone())
    }

    /// Picks come first. From the first part that is none, the rest is one answer in the user's words.
    fn several(&self, typed: &str) -> Result<Vec<Value>, String> {
        let (mut values, mut rest) = (Vec::new(), typed);
        let only_picks = typed.split([' ', ',']).all(|it| it.is_empty() || self.pick(it).is_some());
        while !rest.is_empty() {
            let (part, after) =
                rest.split_once(|it| it == ',' || only_picks && it == ' ').unwrap_or((rest, ""));
            let (value, after) = match (self.pick(rest), self.pick(part.trim())) {
                (Some(value), _) => (value, ""),
                (None, Some(value)) => (value, after),
                (None, None) => (self.free_value(rest)?, ""),
            };
            if !values.contains(&value) {
                values.push(value);
            }
            rest = after.trim_start_matches([' ', ',']);
        }
        Ok(values)
    }

    fn free_value(&self, typed: &str) -> Result<Value, String> {
        let json = serde_json::from_str::<Value>(typed).ok();
        let (value, wanted) = match self.free {
            None => (None, "one of the choices"),
            Some(Free::Text) => (Some(typed.into()), "text"),
            Some(Free::Number) => (json.filter(Value::is_number), "a number"),
            Some(Free::YesOrNo) => (super::yes_or_no(typed).map(Value::from), "y or n"),
            Some(Free::Json) => (json, "JSON"),
        };
        value.ok_or_else(|| format!("Type {wanted}, then Enter."))
    }
}

impl Pick {
    fn line(&self, key: &str, text: &str) -> Line {
        let line = Line::new(ACCENT.bold(), &format!("{key:>3}  ")).with(PLAIN, text);
        let note = self.description.as_deref().filter(|note| !note.is_empty());
        let note = note.or((text != self.label).then_some(self.label.as_str()));
        line.with(DIM, &note.map(|note| format!(" ({note})")).unwrap_or_default()).hanging(5)
    }
}

fn in_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        other => other.to_string(),
    }
}
