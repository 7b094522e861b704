//! A provider's settings, written as config.

use std::collections::BTreeMap;

use hostler_protocol::{ModelInfo, OptionInfo, Thinking};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table};

use super::values::{looks_secret, url_password};
use super::{KeySource, Profile, Text};
use crate::secrets::SecretPlace;

const MASK: &str = "[redacted]";

impl Profile {
    /// One table that stands alone, with all that was inherited. What could be a secret is masked.
    pub(crate) fn to_config(&self) -> String {
        // Every field is named, so that a new key cannot be forgotten.
        let Self {
            name,
            kind,
            declaration,
            command,
            consent: _,
            plugin: _,
            disabled_by,
            base_url,
            key,
            headers,
            model,
            models,
            models_url,
            thinking,
            env,
            pass_env,
            home,
            context_window,
            stall_timeout,
            fallback,
            outage_after,
            rotation,
            subscription,
            unenforced,
            unverified,
            rows,
            is_shipped: _,
        } = self;
        let bare = Self::of(kind);
        let gates = &declaration.capabilities.gates;
        let env: BTreeMap<_, _> =
            env.iter().map(|(name, given)| (name, variable(name, &given.value))).collect();
        let header = |text: &Text| match text {
            Text::Variable(name) => json!({"env": name}),
            Text::Secret(place) => secret_place(place),
            Text::Literal(_) => MASK.into(),
        };
        let headers: BTreeMap<_, _> =
            headers.iter().map(|(name, given)| (name, header(&given.value))).collect();
        let keys = json!({
            "kind": kind.name,
            "enabled": disabled_by.as_ref().map(|_| false),
            "command": (*command != bare.command).then(|| masked(&json!(command), false)),
            "base_url": base_url.as_ref().map(|url| variable("", &url.value)),
            "key": key.as_ref().map(|key| key_source(&key.value)),
            "headers": headers,
            "model": model,
            "models": models.iter().flatten().map(model_entry).collect::<Vec<_>>(),
            "models_url": models_url.as_ref().map(|url| &url.value),
            "thinking": thinking.as_ref().map(|it| thinking_value(&it.apply_to(ModelInfo::new("")))),
            "context_window": context_window,
            "home": home.as_ref().map(|path| path.to_string_lossy()),
            "env": env,
            "pass_env": pass_env,
            "stall_timeout": stall_timeout.map(|it| humantime::format_duration(it).to_string()),
            "fallback": fallback,
            "outage_after": outage_after.map(|it| humantime::format_duration(it).to_string()),
            "rotation": (*rotation != bare.rotation).then(|| json!({
                "enabled": rotation.enabled,
                "metric": rotation.metric.name(),
                "threshold": rotation.threshold,
                "keep": rotation.keep,
                "summarizer": rotation.summarizer,
            })),
            "subscription": subscription,
            "gates": (*gates != bare.declaration.capabilities.gates).then_some(gates),
            "unenforced": unenforced.then_some(true),
            "unverified": unverified,
        });
        let mut text = table(name, &keys);
        let row = masked(&rows.iter().fold(json!({}), merged), false);
        // A kind's own keys stand straight in the table.
        let own = if declaration.config_keys.is_empty() { json!({"row": row}) } else { row };
        for (key, value) in own.as_object().into_iter().flatten() {
            let value = to_toml(value).filter(|value| !is_empty(value));
            text.extend(value.map(|value| format!("{key} = {value}\n")));
        }
        text
    }
}

/// `[providers.NAME]`, with those of `keys` that hold something.
pub(crate) fn table(name: &str, keys: &Value) -> String {
    let entries = keys.as_object().into_iter().flatten();
    let entries = entries.filter_map(|(key, value)| Some((key, to_toml(value)?)));
    let provider: Table = entries.filter(|(_, value)| !is_empty(value)).collect();
    let mut providers = Table::new();
    providers.set_implicit(true);
    providers.insert(name, Item::Table(provider));
    let mut document = DocumentMut::new();
    document.insert("providers", Item::Table(providers));
    document.to_string()
}

/// Tables add up at every depth, and any other value replaces the earlier one.
fn merged(earlier: Value, later: &Value) -> Value {
    let (Value::Object(mut table), Value::Object(changes)) = (earlier, later) else {
        return later.clone();
    };
    for (key, change) in changes {
        let value = table.entry(key).or_insert(Value::Null);
        *value = merged(value.take(), change);
    }
    table.into()
}

fn is_empty(value: &toml_edit::Value) -> bool {
    value.as_array().is_some_and(toml_edit::Array::is_empty)
        || value.as_inline_table().is_some_and(toml_edit::InlineTable::is_empty)
}

/// TOML has no null, so those are left out.
fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?
        }
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(to_toml).collect(),
        Value::Object(entries) => {
            entries.iter().filter_map(|(key, value)| Some((key, to_toml(value)?))).collect()
        }
    })
}

fn variable(name: &str, text: &Text) -> Value {
    match text {
        Text::Variable(name) => json!({"env": name}),
        Text::Secret(place) => secret_place(place),
        Text::Literal(url) if name.is_empty() => json!(url),
        Text::Literal(text) => masked(&json!(text), looks_secret(name)),
    }
}

fn secret_place(place: &SecretPlace) -> Value {
    json!({if place.plugin.is_some() { "setting" } else { "secret" }: place.name})
}

/// A command's arguments may be the key itself, as in `echo KEY`.
fn key_source(source: &KeySource) -> Value {
    match source {
        KeySource::Variable(name) => json!({"env": name}),
        KeySource::Secret(place) => secret_place(place),
        KeySource::File(path) => json!({"file": path.to_string_lossy()}),
        KeySource::Command(words) => {
            let program = words.iter().take(1).map(String::as_str);
            json!({"command": program.chain(words.get(1).map(|_| MASK)).collect::<Vec<_>>()})
        }
    }
}

fn model_entry(model: &ModelInfo) -> Value {
    if *model == ModelInfo::new(&model.id) {
        return json!(model.id);
    }
    json!({
        "id": model.id,
        "label": model.label,
        "aliases": (!model.aliases.is_empty()).then_some(&model.aliases),
        "context_window": model.context_window,
        "thinking": thinking_value(model),
    })
}

fn thinking_value(model: &ModelInfo) -> Value {
    let option = model.options.iter().find(|option| option.id == OptionInfo::THINKING);
    match (&model.thinking, option) {
        (Some(Thinking::Levels), Some(option)) => {
            option.choices.iter().map(|choice| choice.value.as_str()).collect()
        }
        (kind, _) => json!(kind),
    }
}

/// Masks text that is under a secret's name, follows a flag like `--token`, or holds such a name and more.
fn masked(value: &Value, is_secret: bool) -> Value {
    match value {
        Value::String(text) if is_secret || holds_secret(text) => MASK.into(),
        Value::Array(items) => {
            let is_flag =
                |word: &str| word.starts_with('-') && !word.contains('=') && looks_secret(word);
            let follows_flag = items.iter().map(|item| item.as_str().is_some_and(is_flag));
            let items = items.iter().zip(std::iter::once(false).chain(follows_flag));
            items.map(|(item, follows_flag)| masked(item, is_secret || follows_flag)).collect()
        }
        Value::Object(entries) if is_secret => {
            entries.iter().map(|(key, value)| (key.clone(), masked(value, true))).collect()
        }
        Value::Object(entries) => entries.iter().map(masked_entry).collect(),
        other => other.clone(),
    }
}

fn masked_entry((key, value): (&String, &Value)) -> (String, Value) {
    (key.clone(), masked(value, looks_secret(key) || key == "headers"))
}

fn holds_secret(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
    url_password(text).is_some() || (text.contains([' ', '=', ':']) && words.any(looks_secret))
}

#[cfg(test)]
#[test]
fn rows_add_up_and_keep_no_secret() {
    let rows = [
        json!({"a": {"b": 1, "c": [1]}, "headers": {"x": "value"}}),
        json!({"a": {"c": [2], "api_key": "value"}}),
    ];
    let row = masked(&rows.iter().fold(json!({}), merged), false);
    assert_eq!(row, json!({"a": {"b": 1, "c": [2], "api_key": MASK}, "headers": {"x": MASK}}));
}
