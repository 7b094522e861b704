//! One `[providers.NAME]` table, as written.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, Gate, ModelInfo};
use hostler_provider::{Environment, Secret};

use super::continuity::{self, RotationTable};
use super::field::{Author, Field, Origin};
use super::models::{self, ThinkingSetting};
use super::row::Row;
use super::values::{check_base_url, check_variable, check_variable_glob, mention, suggest};
use crate::consent::Consent;
use crate::error::Result;
use crate::kinds::{Kinds, NAME_HINT, is_provider_name};
use crate::plugin::Plugin;
use crate::secrets::{SecretPlace, Secrets};

const KEYS: &[&str] = &[
    "kind",
    "extends",
    "command",
    "enabled",
    "base_url",
    "key",
    "headers",
    "model",
    "models",
    "models_url",
    "thinking",
    "env",
    "pass_env",
    "home",
    "context_window",
    "stall_timeout",
    "fallback",
    "outage_after",
    "rotation",
    "subscription",
    "unenforced",
    "unverified",
    "gates",
    "row",
];

/// A value, with where it was given.
#[derive(Clone)]
pub(crate) struct Given<T> {
    pub value: T,
    pub origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Text {
    Literal(String),
    /// `{ env = "NAME" }`
    Variable(String),
    Secret(SecretPlace),
}

impl Given<Text> {
    pub(crate) fn read(&self, env: &Environment) -> Result<String> {
        match &self.value {
            Text::Literal(text) => Ok(text.clone()),
            Text::Variable(name) => env.get(name).map(str::to_owned).ok_or_else(|| {
                let problem = format!("the variable {} is not set", mention(name));
                self.origin.error(problem, "export it in the shell that runs hostler")
            }),
            Text::Secret(place) => Ok(self.origin.secret(place, env)?.expose().to_owned()),
        }
    }
}

impl Origin {
    pub(crate) fn missing_key(&self, problem: String, hint: &str) -> Box<Failure> {
        let mut failure = self.error(problem, hint);
        failure.category = ErrorCategory::Auth;
        failure.code = Some("missing_key".to_owned());
        failure
    }

    /// The secret that is named here. A long name is not shown, since it may be the secret itself.
    pub(crate) fn secret(&self, place: &SecretPlace, env: &Environment) -> Result<Secret> {
        place.read(env)?.ok_or_else(|| {
            let name = mention(&place.name);
            let hint = place.how_to_set(if name.starts_with('`') { &place.name } else { "NAME" });
            self.missing_key(format!("the secret {name} is not set"), &hint)
        })
    }
}

#[derive(Clone)]
pub(crate) enum KeySource {
    Variable(String),
    File(PathBuf),
    Command(Vec<String>),
    Secret(SecretPlace),
}

pub(super) type Tables = Vec<(String, Given<Table>)>;

#[derive(Default)]
pub(super) struct Table {
    /// The user has changed nothing in it.
    pub is_shipped: bool,
    /// The plugin whose manifest has it.
    pub plugin: Option<Arc<Plugin>>,
    /// The user has a table that changes this one.
    pub is_overridden: bool,
    pub kind: Option<Given<String>>,
    pub extends: Option<Given<String>>,
    pub command: Option<Given<Vec<String>>>,
    /// For a `command` that is not the user's own.
    pub consent: Option<Arc<Consent>>,
    pub enabled: Option<bool>,
    pub base_url: Option<Given<Text>>,
    pub key: Option<Given<KeySource>>,
    pub headers: BTreeMap<String, Given<Text>>,
    pub model: Option<String>,
    /// The shipped table's key and model, if the user has given it another `base_url`.
    pub displaced: (Option<Given<KeySource>>, Option<String>),
    pub models: Option<Vec<ModelInfo>>,
    pub models_url: Option<Given<String>>,
    pub thinking: Option<ThinkingSetting>,
    pub env: BTreeMap<String, Given<Text>>,
    pub pass_env: Vec<String>,
    pub home: Option<Given<PathBuf>>,
    pub context_window: Option<u64>,
    pub stall_timeout: Option<Duration>,
    pub fallback: Option<Vec<Given<String>>>,
    pub outage_after: Option<Duration>,
    pub rotation: RotationTable,
    pub subscription: Option<bool>,
    pub unenforced: Option<bool>,
    pub unverified: Option<Vec<String>>,
    pub gates: Option<Given<Vec<Gate>>>,
    /// A shipped one, then the user's.
    pub rows: Vec<Row>,
}

impl Table {
    /// It changes only its own keys of `shipped`, unless it has a `kind` or `extends`, and so starts afresh.
    pub(super) fn read(
        provider: &Field,
        shipped: Option<Self>,
        kinds: &Kinds,
    ) -> Result<(String, Given<Self>)> {
        if !is_provider_name(provider.name) {
            return Err(provider.error("not a valid name", NAME_HINT));
        }
        let fields = provider.table()?;
        let has = |names: [&str; 2]| fields.iter().any(|field| names.contains(&field.name));
        let mut table = shipped.filter(|_| !has(["kind", "extends"])).unwrap_or_default();
        table.is_overridden = table.plugin.is_some();
        table.is_shipped = provider.source.author == Author::Hostler;
        if has(["models", "models_url"]) {
            (table.models, table.models_url) = (None, None);
        }
        if fields.iter().any(|field| field.name == "base_url") {
            table.displaced = (table.key.take(), table.model.take());
        }
        let of_kinds = kinds.iter().flat_map(|kind| &kind.declaration.config_keys);
        let of_kinds: Vec<_> = of_kinds.map(String::as_str).collect();
        for field in &fields {
            match field.name {
                "kind" => table.kind = given(field, field.text()?),
                "extends" => table.extends = given(field, field.text()?),
                "command" => (table.command, table.consent) = (given(field, command(field)?), None),
                "enabled" => table.enabled = Some(field.boolean()?),
                "base_url" => table.base_url = given(field, base_url(field)?),
                "key" => table.key = given(field, key(field)?),
                "headers" => {
                    table.headers = field.table()?.iter().map(header).collect::<Result<_>>()?;
                }
                "model" => table.model = Some(field.text()?),
                "models" => table.models = Some(field.list(models::model)?),
                "models_url" => table.models_url = given(field, models::url(field)?),
                "thinking" => table.thinking = Some(ThinkingSetting::read(field)?),
                "env" => {
                    table
                        .env
                        .extend(field.table()?.iter().map(variable).collect::<Result<Vec<_>>>()?);
                }
                "pass_env" => table.pass_env.extend(field.list(variable_glob)?),
                "home" => table.home = given(field, field.path()?),
                "context_window" => table.context_window = Some(field.count()?),
                "stall_timeout" => table.stall_timeout = Some(field.positive_duration()?),
                "fallback" => table.fallback = Some(continuity::chain(field)?),
                "outage_after" => table.outage_after = Some(field.positive_duration()?),
                "rotation" => table.rotation = RotationTable::read(field)?,
                "subscription" => table.subscription = Some(field.boolean()?),
                "unenforced" => table.unenforced = Some(field.boolean()?),
                "unverified" => table.unverified = Some(field.list(Field::text)?),
                "gates" => table.gates = given(field, field.list(gate)?),
                "row" => table.rows.push(Row::read(field)?),
                name if of_kinds.contains(&name) => table.rows.push(Row::of_key(field)?),
                _ => return Err(field.unknown(&[KEYS, &of_kinds].concat())),
            }
        }
        Ok((provider.name.to_owned(), Given { value: table, origin: provider.origin() }))
    }
}

fn given<T>(field: &Field, value: T) -> Option<Given<T>> {
    Some(Given { value, origin: field.origin() })
}

pub(super) fn variable_glob(field: &Field) -> Result<String> {
    check_variable_glob(&field.text()?, &field.origin())
}

fn gate(field: &Field) -> Result<Gate> {
    match Gate::from(field.text()?) {
        Gate::Other(name) => {
            let hint = suggest(&name, Gate::NAMES.iter().copied());
            Err(field.error(format!("unknown gate {}", mention(&name)), hint))
        }
        gate => Ok(gate),
    }
}

pub(super) fn command(field: &Field) -> Result<Vec<String>> {
    let mut words = field.list(Field::text_or_empty)?;
    if words.first().is_none_or(String::is_empty) {
        return Err(field.error("no program is named", r#"write it like ["program", "--flag"]"#));
    }
    for (index, word) in words.iter_mut().enumerate() {
        let is_program_path = index == 0 && word.contains('/');
        // The agent starts in the workspace, where `./agent.js` would be somebody else's file.
        let is_beside_config = word.contains('/') && field.source.folder().join(&word).is_file();
        if is_program_path || is_beside_config || word.starts_with("~/") {
            *word = field.locate(word)?.to_string_lossy().into_owned();
        }
    }
    Ok(words)
}

pub(super) fn text(field: &Field) -> Result<Text> {
    if field.value.as_table().is_none() {
        return field.text_or_empty().map(Text::Literal);
    }
    let source = |inner: &Field| match inner.name {
        "env" => check_variable(&inner.text()?, &inner.origin()).map(Text::Variable),
        _ if inner.source.plugin.is_some() => setting(inner),
        "secret" => secret(inner).map(Text::Secret),
        _ => Err(inner.unknown(&["env", "secret"])),
    };
    const HINT: &str = r#"write it like { env = "NAME" }"#;
    match field.table()?.iter().map(source).collect::<Result<Vec<_>>>()?.as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(field.error("the table is empty", HINT)),
        _ => Err(field.error("a value has exactly one source", HINT)),
    }
}

fn secret(field: &Field) -> Result<SecretPlace> {
    let place = Secrets::of(field.source.home).named(&field.text()?);
    place.map_err(|bad| field.error(bad.message, bad.hint.unwrap_or_default()))
}

/// All that a plugin has in place of the user's secrets, files and commands.
fn setting(field: &Field) -> Result<Text> {
    let plugin = field.source.plugin.filter(|_| field.name == "setting").ok_or_else(|| {
        field.error(
            "a plugin cannot read this",
            r#"declare a setting, and write { setting = "NAME" }"#,
        )
    })?;
    let name = field.text()?;
    let unknown = || field.error("the plugin has no such setting", "declare it under [settings]");
    Ok(match &plugin.setting(&name).ok_or_else(unknown)?.value {
        Some(value) => Text::Literal(value.clone()),
        None => Text::Secret(Secrets::of(field.source.home).of_plugin(&plugin.id, &name)),
    })
}

fn base_url(field: &Field) -> Result<Text> {
    match text(field)? {
        Text::Literal(url) => check_base_url(&url, &field.origin()).map(Text::Literal),
        Text::Secret(_) => {
            Err(field.error("a URL is shown and logged, so it cannot be a secret", "use `key`"))
        }
        variable => Ok(variable),
    }
}

pub(super) fn variable(field: &Field) -> Result<(String, Given<Text>)> {
    let origin = field.origin();
    let value = match text(field)? {
        Text::Literal(path) if path.starts_with("~/") => {
            Text::Literal(field.locate(&path)?.to_string_lossy().into_owned())
        }
        other => other,
    };
    Ok((check_variable(field.name, &origin)?, Given { value, origin }))
}

pub(super) fn header(field: &Field) -> Result<(String, Given<Text>)> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if field.name.is_empty() || !field.name.chars().all(is_token) {
        return Err(field.error("not a header's name", "write it like Authorization"));
    }
    Ok((field.name.to_owned(), Given { value: text(field)?, origin: field.origin() }))
}

fn key(field: &Field) -> Result<KeySource> {
    const HINT: &str = r#"write { env = "NAME" }, { secret = "NAME" }, { file = "PATH" } or { command = ["PROGRAM"] }"#;
    if field.value.as_table().is_none() {
        return Err(field.error("this says where the key is kept, and is never the key", HINT));
    }
    let source = |inner: &Field| match inner.name {
        "env" => check_variable(&inner.text()?, &inner.origin()).map(KeySource::Variable),
        _ if inner.source.plugin.is_some() => match setting(inner)? {
            Text::Secret(place) => Ok(KeySource::Secret(place)),
            _ => Err(inner.error("a key must be a secret", r#"give the setting type = "secret""#)),
        },
        "file" => inner.path().map(KeySource::File),
        "command" if inner.value.as_str().is_some() => {
            Ok(KeySource::Command(vec!["/bin/sh".into(), "-c".into(), inner.text()?]))
        }
        "command" => command(inner).map(KeySource::Command),
        "secret" => secret(inner).map(KeySource::Secret),
        _ => Err(inner.unknown(&["env", "secret", "file", "command"])),
    };
    match field.table()?.iter().map(source).collect::<Result<Vec<_>>>()?.as_slice() {
        [only] => Ok(only.clone()),
        _ => Err(field.error("a key has exactly one source", HINT)),
    }
}
