//! The secrets that hostler keeps for the user. They are read for a launch, and to be redacted.

mod keyring;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use hostler_provider::{Environment, Secret};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::consent::hex;
use crate::error::{Doing, Result, mistake};
use crate::home::Home;
use crate::kinds::is_provider_name;
use crate::plan::Context;
use crate::store::state_file;

const MAX_VALUE_BYTES: usize = 64 << 10;
const MAX_NAME_BYTES: usize = 128;
const MAX_SECRETS: usize = 1000;

#[derive(Clone)]
pub(crate) struct Secrets {
    path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Content {
    /// One with no value here is in the keyring.
    secrets: BTreeMap<String, Option<String>>,
}

/// Where a secret's value is put.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Store {
    File,
    Keyring,
}

/// Where a secret is kept, whether or not it has been set.
#[derive(Clone)]
pub(crate) struct SecretPlace {
    store: Secrets,
    /// The plugin whose setting it is.
    pub plugin: Option<String>,
    pub name: String,
}

impl Secrets {
    pub(crate) fn of(home: &Home) -> Self {
        Self { path: home.secrets_file() }
    }

    /// One of the user's own.
    pub(crate) fn named(&self, name: &str) -> Result<SecretPlace> {
        if !is_provider_name(name) || name.len() > MAX_NAME_BYTES {
            let hint = "a secret's name is up to 128 letters, digits, `-`, `_` and `.`";
            return Err(mistake("bad_secret", "that is no valid name for a secret", hint));
        }
        Ok(SecretPlace { store: self.clone(), plugin: None, name: name.to_owned() })
    }

    pub(crate) fn of_plugin(&self, id: &str, setting: &str) -> SecretPlace {
        SecretPlace { store: self.clone(), plugin: Some(id.to_owned()), name: setting.to_owned() }
    }

    pub(crate) fn forget_plugin(&self, id: &str, env: &Environment) -> Result<()> {
        let all = self.load()?.secrets;
        let mut own = all.keys().filter_map(|name| name.strip_prefix(id)?.strip_prefix('/'));
        own.try_for_each(|setting| self.of_plugin(id, setting).remove(env).map(drop))
    }

    /// Of the user's own.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        Ok(self.load()?.secrets.into_keys().filter(|name| !name.contains('/')).collect())
    }

    /// To redact: a command can read this file, whichever provider runs it.
    pub(crate) fn values_in_file(&self) -> Vec<String> {
        self.load().unwrap_or_default().secrets.into_values().flatten().collect()
    }

    fn load(&self) -> Result<Content> {
        if self.path.metadata().is_ok_and(|file| file.mode() & 0o077 != 0) {
            let path = self.path.display();
            let hint = format!("run `chmod 600 {path}`, and think of replacing its secrets");
            return Err(mistake("bad_state_file", format!("other users can open {path}"), hint));
        }
        state_file::load(&self.path, "mend it, or delete it and set your secrets again")
    }

    fn change<R>(&self, change: impl FnOnce(&mut Content) -> Result<R>) -> Result<R> {
        let _lock = state_file::lock(&self.path).doing("save the secrets")?;
        let mut content = self.load()?;
        let result = change(&mut content)?;
        state_file::save(&self.path, &content).doing("save the secrets")?;
        Ok(result)
    }
}

impl Context {
    /// In the store that the config names.
    pub(crate) fn set_secret(&self, place: &SecretPlace, value: &Secret) -> Result<()> {
        place.set(value, self.config()?.secret_store, &self.env)
    }
}

impl SecretPlace {
    /// No name of the user's has a slash, so neither can reach the other's.
    pub(crate) fn id(&self) -> String {
        self.plugin.as_ref().map_or(self.name.clone(), |id| format!("{id}/{}", self.name))
    }

    /// Each of hostler's homes has entries of its own.
    fn entry<'a>(&self, env: &'a Environment) -> keyring::Entry<'a> {
        let file = self.store.path.parent().and_then(|folder| folder.canonicalize().ok());
        let mut home =
            hex(digest(&SHA256, file.unwrap_or_default().as_os_str().as_encoded_bytes()));
        home.truncate(12);
        keyring::Entry { account: format!("{}@{home}", self.id()), env }
    }

    /// `env` is the client's.
    pub(crate) fn read(&self, env: &Environment) -> Result<Option<Secret>> {
        let Some(kept) = self.store.load()?.secrets.remove(&self.id()) else { return Ok(None) };
        Ok(Some(Secret::new(kept.map_or_else(|| self.entry(env).read(), Ok)?)))
    }

    pub(crate) fn is_set(&self) -> Result<bool> {
        Ok(self.store.load()?.secrets.contains_key(&self.id()))
    }

    fn set(&self, value: &Secret, store: Store, env: &Environment) -> Result<()> {
        let value = one_line(value.expose()).map_err(|problem| {
            mistake("bad_secret", format!("the secret {problem}"), "give it and nothing else")
        })?;
        self.store.change(|Content { secrets }| {
            if secrets.len() >= MAX_SECRETS && !secrets.contains_key(&self.id()) {
                let message = format!("hostler keeps {MAX_SECRETS} secrets at most");
                return Err(mistake("too_many_secrets", message, "remove some"));
            }
            if store == Store::Keyring {
                self.entry(env).write(value)?;
            }
            let in_file = (store == Store::File).then(|| value.to_owned());
            if secrets.insert(self.id(), in_file) == Some(None) && store == Store::File {
                // This is also the way out for one whose keyring is gone.
                self.entry(env).remove().ok();
            }
            Ok(())
        })
    }

    /// False if it was not set.
    pub(crate) fn remove(&self, env: &Environment) -> Result<bool> {
        self.store.change(|content| match content.secrets.remove(&self.id()) {
            Some(None) => self.entry(env).remove().map(|()| true),
            other => Ok(other.is_some()),
        })
    }

    pub(crate) fn how_to_set(&self, name_as_shown: &str) -> String {
        match &self.plugin {
            Some(id) => format!("run `hostler plugin set {id} {}`", self.name),
            None => format!("run `hostler secret set {name_as_shown}`"),
        }
    }
}

/// A key without the space around it. The error completes "the key …".
pub(crate) fn one_line(text: &str) -> Result<&str, &'static str> {
    match text.trim() {
        "" => Err("is empty"),
        key if key.len() > MAX_VALUE_BYTES => Err("is too long for a key"),
        key if key.contains(char::is_control) => Err("is not one line of text"),
        key => Ok(key),
    }
}
