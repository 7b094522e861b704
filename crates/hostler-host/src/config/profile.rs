//! Providers, with all that they inherit.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::ModelInfo;
use hostler_provider::{Declaration, Program};
use serde_json::Value;

use super::plugins::{self, LoadedPlugin};
use super::table::{Given, KeySource, Table, Tables, Text};
use super::values::{mention, suggest};
use super::{Origin, ThinkingSetting};
use crate::consent::Consent;
use crate::error::Result;
use crate::kinds::{Kind, Kinds};
use crate::plugin::Plugin;
use crate::rotation::Rotation;

const MAX_PARENTS: usize = 32;

#[derive(Clone)]
pub(crate) struct Profile {
    pub name: String,
    pub kind: Arc<Kind>,
    /// The kind's, with the config's `gates` and `unverified`.
    pub declaration: Arc<Declaration>,
    /// Empty if it runs no program.
    pub command: Vec<String>,
    /// For a `command` that is not the user's own.
    pub consent: Option<Arc<Consent>>,
    /// The plugin that it or a parent came from.
    pub plugin: Option<Arc<Plugin>>,
    /// Itself or a parent, if that has `enabled = false`.
    pub disabled_by: Option<String>,
    pub base_url: Option<Given<Text>>,
    pub key: Option<Given<KeySource>>,
    pub headers: BTreeMap<String, Given<Text>>,
    pub model: Option<String>,
    pub models: Option<Vec<ModelInfo>>,
    pub models_url: Option<Given<String>>,
    pub thinking: Option<ThinkingSetting>,
    pub env: BTreeMap<String, Given<Text>>,
    pub pass_env: Vec<String>,
    pub home: Option<PathBuf>,
    pub context_window: Option<u64>,
    pub stall_timeout: Option<Duration>,
    /// Not inherited.
    pub fallback: Option<Vec<String>>,
    pub outage_after: Option<Duration>,
    pub rotation: Rotation,
    pub subscription: Option<bool>,
    pub unenforced: bool,
    /// What the config adds to the kind's.
    pub unverified: Vec<String>,
    /// Its own and its parents', the latest last.
    pub rows: Vec<Value>,
    /// It came with hostler, and the user has no table for it.
    pub is_shipped: bool,
}

impl Profile {
    pub(super) fn of(kind: &Arc<Kind>) -> Self {
        Self {
            name: kind.name.clone(),
            kind: kind.clone(),
            declaration: kind.declaration.clone(),
            command: match &kind.declaration.program {
                Program::Named(program) => vec![program.clone()],
                _ => Vec::new(),
            },
            consent: None,
            plugin: None,
            disabled_by: None,
            base_url: None,
            key: None,
            headers: BTreeMap::new(),
            model: None,
            models: None,
            models_url: None,
            thinking: None,
            env: BTreeMap::new(),
            pass_env: Vec::new(),
            home: None,
            context_window: None,
            stall_timeout: None,
            fallback: None,
            outage_after: None,
            rotation: Rotation::default(),
            subscription: None,
            unenforced: false,
            unverified: Vec::new(),
            rows: Vec::new(),
            is_shipped: false,
        }
    }

    /// Keeps a `command` and `gates` that the config gave.
    fn set_kind(&mut self, kind: Kind) {
        let (old, mut new) = (Self::of(&self.kind), Self::of(&Arc::new(kind)));
        if self.declaration.capabilities.gates != old.declaration.capabilities.gates {
            Arc::make_mut(&mut new.declaration)
                .capabilities
                .gates
                .clone_from(&self.declaration.capabilities.gates);
        }
        if self.command == old.command {
            self.command = new.command;
        }
        (self.kind, self.declaration) = (new.kind, new.declaration);
    }

    /// Drops what belonged to the earlier endpoint.
    pub(crate) fn set_base_url(&mut self, base_url: Given<Text>) -> Result<()> {
        self.need_endpoint(&base_url.origin)?;
        self.base_url = Some(base_url);
        (self.key, self.model, self.context_window) = (None, None, None);
        (self.models, self.models_url, self.thinking, self.subscription) = (None, None, None, None);
        self.headers.clear();
        self.env.retain(|name, _| !self.declaration.key_variables.contains(name));
        Ok(())
    }

    pub(crate) fn set_key(&mut self, key: Given<KeySource>) -> Result<()> {
        self.need_endpoint(&key.origin)?;
        self.key = Some(key);
        Ok(())
    }

    fn need_endpoint(&self, origin: &Origin) -> Result<()> {
        if self.declaration.capabilities.endpoint {
            return Ok(());
        }
        let problem = format!("hostler cannot give `{}` an endpoint or a key", self.name);
        Err(origin.error(problem, "set the agent's own variables in the provider's `env`"))
    }

    fn apply(&mut self, name: &str, table: &Table) -> Result<()> {
        name.clone_into(&mut self.name);
        self.is_shipped = table.is_shipped;
        if let Some(enabled) = table.enabled {
            self.disabled_by = (!enabled).then(|| name.to_owned());
        }
        for row in &table.rows {
            self.set_kind(row.apply_to(&self.kind)?);
            self.rows.push(row.json.clone());
        }
        if let Some(base_url) = &table.base_url {
            self.set_base_url(base_url.clone())?;
        }
        // An agent's profile is for one service, wherever that is reached. A preset's key is for its maker alone.
        let is_bare = self.declaration.is_bare_endpoint;
        let (shipped_key, shipped_model) =
            if is_bare { (None, None) } else { table.displaced.clone() };
        if let Some(key) = table.key.clone().or(shipped_key) {
            self.set_key(key)?;
        }
        if let Some(Given { origin, .. }) = table.headers.values().next().filter(|_| !is_bare) {
            let hint = "set the agent's own variable in the provider's `env`";
            return Err(origin.error("hostler cannot give this kind headers", hint));
        }
        self.headers.extend(table.headers.clone());
        if let Some(Given { value, origin }) = &table.command {
            if self.declaration.program == Program::None {
                return Err(origin.error("this kind runs no program", "remove the key"));
            }
            self.command.clone_from(value);
            self.consent.clone_from(&table.consent);
        }
        if let Some(Given { value, origin }) = &table.home {
            if self.declaration.home_variable.is_none() {
                let hint = "set the agent's own variable in the provider's `env`";
                return Err(origin.error("hostler cannot move this kind's state folder", hint));
            }
            self.home = Some(value.clone());
        }
        if let Some(Given { value, origin }) = &table.gates {
            if self.declaration.never_asks {
                return Err(origin.error("this kind never asks", "remove the key"));
            }
            if !self.kind.declaration.capabilities.gates.is_empty() {
                return Err(origin.error("this kind declares its own gates", "remove the key"));
            }
            Arc::make_mut(&mut self.declaration).capabilities.gates.clone_from(value);
        }
        self.model = table.model.clone().or(shipped_model).or(self.model.take());
        if let Some(Given { value, origin }) = &table.models_url
            && value.starts_with('/')
            && self.base_url.is_none()
        {
            return Err(origin.error("a path needs a `base_url`", "give the whole URL"));
        }
        if table.models.is_some() || table.models_url.is_some() {
            (self.models, self.models_url) = (table.models.clone(), table.models_url.clone());
        }
        self.thinking = table.thinking.clone().or(self.thinking.take());
        self.env.extend(table.env.clone());
        self.pass_env.extend(table.pass_env.clone());
        self.context_window = table.context_window.or(self.context_window);
        self.stall_timeout = table.stall_timeout.or(self.stall_timeout);
        self.fallback =
            table.fallback.as_ref().map(|chain| chain.iter().map(|it| it.value.clone()).collect());
        self.outage_after = table.outage_after.or(self.outage_after);
        table.rotation.apply_to(&mut self.rotation);
        self.subscription = table.subscription.or(self.subscription);
        self.unenforced = table.unenforced.unwrap_or(self.unenforced);
        self.unverified = table.unverified.clone().unwrap_or(self.unverified.clone());
        let declared = &self.kind.declaration.capabilities.unverified;
        let added = self.unverified.iter().filter(|subject| !declared.contains(subject));
        let unverified: Vec<_> = declared.iter().chain(added).cloned().collect();
        if unverified != self.declaration.capabilities.unverified {
            Arc::make_mut(&mut self.declaration).capabilities.unverified = unverified;
        }
        Ok(())
    }
}

/// The built-in providers, then those of the tables.
pub(super) fn resolve_all(
    kinds: &Kinds,
    tables: &Tables,
    plugins: &mut [LoadedPlugin],
) -> Result<Vec<Profile>> {
    let built_in = kinds.iter().filter(|kind| kind.is_built_in());
    let mut profiles: Vec<_> = built_in.map(Profile::of).collect();
    for (name, table) in tables {
        let profile = match resolve(kinds, tables, name, table, &mut Vec::new()) {
            // The user has made something else of its parent, and must not be blamed for a table of ours.
            Err(_) if table.value.is_shipped && has_users_parent(tables, &table.value) => continue,
            Err(failure) => {
                plugins::blame(plugins, name, &table.value, failure)?;
                continue;
            }
            Ok(profile) => profile,
        };
        match profiles.iter_mut().find(|built_in| built_in.name == *name) {
            Some(built_in) => *built_in = profile,
            None => profiles.push(profile),
        }
    }
    Ok(profiles)
}

fn has_users_parent(tables: &Tables, table: &Table) -> bool {
    let is_parent = |name: &str| table.extends.as_ref().is_some_and(|parent| parent.value == name);
    tables.iter().any(|(name, other)| is_parent(name) && !other.value.is_shipped)
}

fn resolve<'a>(
    kinds: &Kinds,
    tables: &'a Tables,
    name: &'a str,
    Given { value: table, origin }: &'a Given<Table>,
    chain: &mut Vec<&'a str>,
) -> Result<Profile> {
    chain.push(name);
    let names = || kinds.iter().map(|kind| kind.name.as_str());
    let mut profile = match (&table.kind, &table.extends) {
        (Some(_), Some(parent)) => {
            return Err(parent.origin.error("the table also has a `kind`", "keep one of the two"));
        }
        (None, Some(parent)) => inherit(kinds, tables, parent, chain)?,
        (Some(Given { value, origin }), None) => {
            Profile::of(kinds.get(value).ok_or_else(|| {
                origin.error(format!("unknown kind {}", mention(value)), suggest(value, names()))
            })?)
        }
        (None, None) => Profile::of(kinds.get(name).ok_or_else(|| {
            let problem = "this is no built-in provider, so it needs `kind` or `extends`";
            origin.error(problem, suggest(name, names()))
        })?),
    };
    profile.join_plugin(table);
    profile.apply(name, table)?;
    profile.follow_plugin();
    if profile.command.is_empty() && profile.declaration.program == Program::Configured {
        let problem = format!("the kind `{}` needs a `command`", profile.kind.name);
        return Err(origin.error(problem, r#"add one, like command = ["my-agent", "--flag"]"#));
    }
    Ok(profile)
}

fn inherit<'a>(
    kinds: &Kinds,
    tables: &'a Tables,
    Given { value: parent, origin }: &'a Given<String>,
    chain: &mut Vec<&'a str>,
) -> Result<Profile> {
    if chain.contains(&parent.as_str()) {
        let problem = format!("a cycle: {} extends {parent}", chain.join(" extends "));
        return Err(origin.error(problem, "give one of them a `kind` in place of `extends`"));
    }
    if chain.len() > MAX_PARENTS {
        return Err(origin.error(format!("more than {MAX_PARENTS} parents"), "shorten the chain"));
    }
    if let Some((_, table)) = tables.iter().find(|(name, _)| name == parent) {
        return resolve(kinds, tables, parent, table, chain);
    }
    match kinds.get(parent) {
        Some(kind) if kind.is_built_in() => Ok(Profile::of(kind)),
        Some(_) => {
            let problem = format!("`{parent}` is a kind, not a provider");
            Err(origin.error(problem, format!("write kind = \"{parent}\"")))
        }
        None => {
            let built_in = kinds.iter().filter(|kind| kind.is_built_in());
            let names = built_in.map(|kind| &kind.name).chain(tables.iter().map(|(name, _)| name));
            let others = names.map(String::as_str).filter(|name| !chain.contains(name));
            let hint = suggest(parent, others);
            Err(origin.error(format!("unknown provider {}", mention(parent)), hint))
        }
    }
}
