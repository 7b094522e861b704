//! Plugins: providers that come from a folder or a git URL. docs/plugins.md is the manual.
//!
//! Their manifests are read with the config, in `config::manifest` and `config::plugins`.

mod claims;
mod destinations;
mod fetch;
mod info;
mod manage;
mod programs;
mod review;
mod shelf;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hostler_protocol::{PluginSetting, SettingType};
use hostler_provider::Identity;
use serde_json::Value;

pub use self::review::PluginReview;
pub(crate) use self::shelf::{Installed, Shelf};
use crate::config::values::read_text;
use crate::consent::PinnedFile;
use crate::error::{Doing, Result};

pub(crate) const MANIFEST: &str = "hostler-plugin.toml";

/// Why entries of a manifest do not load, by their keys.
pub(crate) type Problems = BTreeMap<String, String>;

/// One version of a plugin, with the entries that load. Its files stay for as long as this lives.
#[derive(Default)]
pub(crate) struct Plugin {
    pub id: String,
    pub folder: PathBuf,
    pub enabled: bool,
    pub version: Option<String>,
    pub description: Option<String>,
    pub credential_folders: Vec<String>,
    /// A secret's `is_set` is not filled in.
    pub settings: Vec<PluginSetting>,
    pub programs: BTreeMap<String, PluginProgram>,
    pub icons: BTreeMap<String, PathBuf>,
    pub item_kinds: BTreeMap<String, ItemKind>,
    pub state_kinds: BTreeMap<String, ItemKind>,
    pub _hold: Option<Arc<fs_err::File>>,
}

pub(crate) struct PluginProgram {
    pub place: ProgramPlace,
    pub identity: Option<Identity>,
    /// What the user allowed.
    pub pin: Option<PinnedFile>,
}

pub(crate) enum ProgramPlace {
    /// A name on `PATH`, or an absolute path.
    Named(String),
    /// One of the plugin's files.
    Own(PathBuf),
}

pub(crate) struct ItemKind {
    pub icon: Option<String>,
    pub schema: Schema,
}

pub(crate) enum Schema {
    Inline(Value),
    File(PathBuf),
}

impl ItemKind {
    pub(crate) fn schema(&self) -> Result<Value> {
        match &self.schema {
            Schema::Inline(schema) => Ok(schema.clone()),
            Schema::File(path) => serde_json::from_str(&read_text(path).doing("read its schema")?)
                .doing("read its schema"),
        }
    }
}

impl Plugin {
    pub(crate) fn setting(&self, name: &str) -> Option<&PluginSetting> {
        self.settings.iter().find(|setting| setting.name == name)
    }

    /// The one that a `command` starts.
    pub(crate) fn program_of(&self, command: &[String]) -> Option<(&String, &PluginProgram)> {
        let path = command.first()?;
        let is_started = |pin: &PinnedFile| pin.path.as_os_str() == path.as_str();
        self.programs.iter().find(|(_, program)| program.pin.as_ref().is_some_and(is_started))
    }
}

/// The error completes "the value …".
pub(crate) fn check_value(setting: &PluginSetting, value: &str) -> Result<(), String> {
    const MAX_BYTES: usize = 4096;
    let wanted = match setting.kind {
        _ if value.len() > MAX_BYTES || value.contains(char::is_control) => {
            "one line of 4 KiB at most".to_owned()
        }
        SettingType::Number if !value.parse().is_ok_and(f64::is_finite) => "a number".to_owned(),
        SettingType::Boolean if value.parse::<bool>().is_err() => "true or false".to_owned(),
        SettingType::Choice if !setting.choices.iter().any(|choice| choice == value) => {
            format!("one of {}", setting.choices.join(", "))
        }
        _ => return Ok(()),
    };
    Err(format!("must be {wanted}"))
}

pub const PLUGIN_ID_HINT: &str =
    "a plugin's id is up to 40 small letters, digits and `-`, and starts with a letter";

pub fn is_plugin_id(id: &str) -> bool {
    id.len() <= 40
        && id.starts_with(|c: char| c.is_ascii_lowercase())
        && id.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}
