//! A provider's `models`, `models_url` and `thinking`.

use hostler_protocol::{ModelInfo, Thinking};

use super::field::Field;
use super::values::{check_base_url, mention};
use crate::error::Result;

const KEYS: &[&str] = &["id", "label", "aliases", "context_window", "thinking"];

/// What a model's thinking takes.
#[derive(Clone)]
pub(crate) struct ThinkingSetting {
    pub kind: Thinking,
    pub levels: Vec<String>,
}

impl ThinkingSetting {
    pub(super) fn read(field: &Field) -> Result<Self> {
        const HINT: &str = r#"write levels like ["low", "high"], or "budget", "switch" or "none""#;
        if field.value.as_array().is_some() {
            let levels = field.list(Field::text)?;
            if levels.is_empty() {
                return Err(field.error("there is no level", HINT));
            }
            return Ok(Self { kind: Thinking::Levels, levels });
        }
        match Thinking::from(field.text()?) {
            Thinking::Levels => Err(field.error("the levels are not named", HINT)),
            Thinking::Other(name) => {
                Err(field.error(format!("unknown kind of thinking {}", mention(&name)), HINT))
            }
            kind => Ok(Self { kind, levels: Vec::new() }),
        }
    }

    pub(crate) fn apply_to(&self, model: ModelInfo) -> ModelInfo {
        let levels: Vec<_> = self.levels.iter().map(String::as_str).collect();
        model.thinking_by(self.kind.clone(), &levels, None)
    }
}

/// An id, or a table with one.
pub(super) fn model(entry: &Field) -> Result<ModelInfo> {
    if entry.value.as_table().is_none() {
        return entry.text().map(ModelInfo::new);
    }
    let mut model = ModelInfo::new("");
    for field in &entry.table()? {
        match field.name {
            "id" => model.id = field.text()?,
            "label" => model.label = Some(field.text()?),
            "aliases" => model.aliases = field.list(Field::text)?,
            "context_window" => model.context_window = Some(field.count()?),
            "thinking" => model = ThinkingSetting::read(field)?.apply_to(model),
            _ => return Err(field.unknown(KEYS)),
        }
    }
    if model.id.is_empty() {
        return Err(entry.error("the model has no `id`", r#"write it like { id = "NAME" }"#));
    }
    Ok(model)
}

/// A URL, or a path on the host of `base_url`.
pub(super) fn url(field: &Field) -> Result<String> {
    let text = field.text()?;
    let host = if text.starts_with('/') { "http://host" } else { "" };
    check_base_url(&format!("{host}{text}"), &field.origin()).map(|_| text.trim().to_owned())
}
