use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use hostler_protocol::EventBody;
use hostler_provider::Secret;
use serde_json::Value;

const MASK: &str = "[redacted]";
/// A shorter value would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;
/// Fields that hold hostler's own names. A key that happens to be spelt like one must not break the grammar.
const OWN_FIELDS: &[&str] = &[
    "type", "kind", "status", "outcome", "origin", "decision", "scope", "category", "source",
    "modes", "gates",
];

/// Fields that hold JSON of the agent's or the user's making.
const FOREIGN_FIELDS: &[&str] = &["input", "output", "schema", "answers", "values", "data"];

#[derive(Default)]
pub(super) struct Redactor {
    patterns: Vec<String>,
    matcher: Option<AhoCorasick>,
}

impl Redactor {
    pub(super) fn add(&mut self, secrets: &[Secret]) -> Result<(), BuildError> {
        let known = self.patterns.len();
        for secret in secrets.iter().map(|secret| secret.expose().trim()) {
            let quoted = Value::from(secret).to_string();
            // A value of several lines is also shown a line at a time, as in a diff.
            let forms = [secret, &quoted[1..quoted.len() - 1]].into_iter().chain(secret.lines());
            for form in forms.filter(|form| secret.len().min(form.trim().len()) >= MIN_SECRET_BYTES)
            {
                if !self.patterns.iter().any(|pattern| pattern == form) {
                    self.patterns.push(form.to_owned());
                }
            }
        }
        if self.patterns.len() > known {
            self.matcher = Some(
                AhoCorasick::builder()
                    .match_kind(MatchKind::LeftmostLongest)
                    .build(&self.patterns)?,
            );
        }
        Ok(())
    }

    pub(super) fn text(&self, text: &str) -> String {
        match &self.matcher {
            Some(matcher) => matcher.replace_all(text, &vec![MASK; self.patterns.len()]),
            None => text.to_owned(),
        }
    }

    /// Gives what is safe to show of `held` and `delta`, and leaves in `held` an end that could begin a secret.
    pub(super) fn stream(&self, held: &mut String, delta: &str) -> String {
        let Some(matcher) = &self.matcher else { return delta.to_owned() };
        let text = std::mem::take(held) + delta;
        let (mut safe, mut rest) = (String::new(), text.as_str());
        loop {
            let undecided = self.undecided_from(rest);
            let Some(found) = matcher.find(rest).filter(|found| found.start() < undecided) else {
                held.push_str(&rest[undecided..]);
                return safe + &rest[..undecided];
            };
            safe.extend([&rest[..found.start()], MASK]);
            rest = &rest[found.end()..];
        }
    }

    fn undecided_from(&self, text: &str) -> usize {
        let begins = |pattern: &String| {
            let earliest = (text.len() + 1).saturating_sub(pattern.len());
            (earliest..text.len())
                .find(|at| pattern.as_bytes().starts_with(&text.as_bytes()[*at..]))
        };
        self.patterns.iter().filter_map(begins).min().unwrap_or(text.len())
    }

    /// Goes through JSON, so that no field added later can be forgotten.
    pub(super) fn event(&self, body: &mut EventBody) -> serde_json::Result<()> {
        match body {
            // Later turns run with these settings, and only these two are free text.
            EventBody::ThreadCreated(settings) | EventBody::ThreadUpdated(settings) => {
                for text in settings.title.iter_mut().chain(&mut settings.instructions) {
                    self.in_place(text);
                }
            }
            _ if self.matcher.is_some() => {
                let mut json = serde_json::to_value(&*body)?;
                if self.json(&mut json, false) {
                    *body = serde_json::from_value(json)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// True if anything changed. In `foreign` JSON, such as a tool's input, the keys are the agent's text too.
    pub(super) fn json(&self, value: &mut Value, foreign: bool) -> bool {
        let mut changed = false;
        match value {
            Value::String(text) => changed = self.in_place(text),
            Value::Array(values) => {
                values.iter_mut().for_each(|value| changed |= self.json(value, foreign))
            }
            Value::Object(fields) => {
                for (mut key, mut value) in std::mem::take(fields) {
                    if foreign || !OWN_FIELDS.contains(&key.as_str()) {
                        changed |= self
                            .json(&mut value, foreign || FOREIGN_FIELDS.contains(&key.as_str()));
                    }
                    changed |= foreign && self.in_place(&mut key);
                    fields.insert(key, value);
                }
            }
            _ => {}
        }
        changed
    }

    fn in_place(&self, text: &mut String) -> bool {
        let found = self.matcher.as_ref().is_some_and(|matcher| matcher.is_match(text.as_str()));
        if found {
            *text = self.text(text);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use hostler_protocol::{Item, ItemEvent, ItemId, ItemKind, ItemStatus};
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn redactor(secrets: &[&str]) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.add(&secrets.iter().copied().map(Secret::new).collect::<Vec<_>>()).unwrap();
        redactor
    }

    #[test]
    fn escaped_forms_are_redacted_and_short_values_are_not() {
        let redactor = redactor(&["pass\"word", "short"]);
        assert_eq!(redactor.text(r#"pass"word pass\"word short"#), "[redacted] [redacted] short");
    }

    #[test]
    fn only_what_could_begin_a_secret_is_held_back() {
        let (redactor, mut held) = (redactor(&["sk-12345678"]), String::new());
        assert_eq!(redactor.stream(&mut held, "a sk-12"), "a ");
        assert_eq!(redactor.stream(&mut held, "x"), "sk-12x");
    }

    #[test]
    fn a_tool_input_is_redacted_and_own_names_are_kept() {
        let mut item = Item::new(ItemId::new("i1"), ItemKind::Tool);
        item.status = ItemStatus::Completed;
        item.fields.input = Some(json!({"status": "completed", "completed": 1}));
        let mut body = EventBody::ItemEnded(ItemEvent::new(item.clone()));
        redactor(&["completed"]).event(&mut body).unwrap();
        item.fields.input = Some(json!({"status": "[redacted]", "[redacted]": 1}));
        assert_eq!(body, EventBody::ItemEnded(ItemEvent::new(item)));
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]
        #[test]
        fn any_split_gives_what_the_whole_text_gives(deltas in prop::collection::vec("(abab|aé|b|x){0,4}", 0..12)) {
            let (redactor, mut held) = (redactor(&["abababab", "ababababaéb", "aéaéabab"]), String::new());
            let streamed: String = deltas.iter().map(|delta| redactor.stream(&mut held, delta)).collect();
            prop_assert_eq!(streamed + &redactor.text(&held), redactor.text(&deltas.concat()));
        }
    }
}
