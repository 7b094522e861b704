//! What hostler reads of Codex's own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hostler_provider::Environment;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::HOME_VARIABLE;

/// A folder of settings: mostly its `config.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub(super) developer_instructions: Option<String>,
    pub(super) mcp_servers: BTreeMap<String, McpServer>,
    pub(super) project_doc_fallback_filenames: Vec<String>,
    pub(super) project_doc_max_bytes: Option<u64>,
    pub(super) project_root_markers: Option<Vec<String>>,
    /// It has rules, which may let commands run unasked.
    #[serde(skip)]
    pub(super) has_rules: bool,
    /// One of them does.
    #[serde(skip)]
    pub(super) has_allow_rule: bool,
    pub(super) cli_auth_credentials_store: Option<String>,
    model_provider: Option<String>,
    model_providers: BTreeMap<String, ModelProvider>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct McpServer {
    /// The tools that have settings of their own.
    pub(super) tools: BTreeMap<String, IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ModelProvider {
    requires_openai_auth: bool,
}

impl Settings {
    /// A broken file reads as empty: Codex itself refuses to open a thread with it, and says why.
    pub(super) fn read(folder: &Path) -> Self {
        let bytes = std::fs::read(folder.join("config.toml")).unwrap_or_default();
        let config = toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
        let files = std::fs::read_dir(folder.join("rules")).into_iter().flatten().flatten();
        let paths = files
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|it| it == "rules"));
        let rules: Vec<_> =
            paths.map(|path| std::fs::read_to_string(path).unwrap_or_default()).collect();
        // A rule with no `decision` allows.
        let allows = |rule: &str| {
            !["forbidden", "prompt"].iter().any(|it| rule.contains(&format!("decision=\"{it}\"")))
        };
        let has_allow_rule = rules.iter().any(|text| {
            text.replace(' ', "").replace('\'', "\"").split("prefix_rule(").skip(1).any(allows)
        });
        Self { has_rules: !rules.is_empty(), has_allow_rule, ..config }
    }

    pub(super) fn needs_openai_sign_in(&self) -> bool {
        match self.model_provider.as_deref() {
            None | Some("openai") => true,
            Some(name) => self.model_providers.get(name).is_some_and(|it| it.requires_openai_auth),
        }
    }
}

pub(super) fn home(env: &Environment) -> Option<PathBuf> {
    let usual = || Some(Path::new(env.get("HOME")?).join(".codex"));
    env.get(HOME_VARIABLE).map(PathBuf::from).or_else(usual)
}
