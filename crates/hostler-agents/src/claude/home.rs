//! Claude Code's own folder, and the sign-in that it holds.

use std::path::{Path, PathBuf};

use hostler_provider::Environment;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

pub(super) const VARIABLE: &str = "CLAUDE_CONFIG_DIR";

/// Each gives Claude Code credentials, or sends it to a cloud that has its own.
pub(super) const SIGN_IN_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
];

/// What matters of `.credentials.json`, `.claude.json` and `settings.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stored {
    claude_ai_oauth: Option<IgnoredAny>,
    /// On macOS the tokens are in the keychain, and only this shows them.
    oauth_account: Option<IgnoredAny>,
    primary_api_key: Option<IgnoredAny>,
    api_key_helper: Option<IgnoredAny>,
    env: Map<String, Value>,
}

pub(super) fn folder(env: &Environment) -> Option<PathBuf> {
    let usual = || Some(Path::new(env.get("HOME")?).join(".claude"));
    env.get(VARIABLE).map(PathBuf::from).or_else(usual)
}

pub(super) fn is_signed_in(env: &Environment) -> bool {
    let is_on = |value: &str| !matches!(value, "" | "0" | "false");
    if SIGN_IN_VARIABLES.iter().filter_map(|name| env.get(name)).any(is_on) {
        return true;
    }
    let (Some(folder), Some(base)) = (folder(env), env.get(VARIABLE).or(env.get("HOME"))) else {
        return false;
    };
    let credentials: Stored = read(&folder.join(".credentials.json"));
    let settings: Stored = read(&folder.join("settings.json"));
    let mut in_settings = SIGN_IN_VARIABLES.iter().filter_map(|name| settings.env.get(*name));
    credentials.claude_ai_oauth.is_some()
        || settings.api_key_helper.is_some()
        || in_settings.any(|value| value.as_str().map_or_else(|| is_on(&value.to_string()), is_on))
        || {
            let state: Stored = read(&Path::new(base).join(".claude.json"));
            state.oauth_account.is_some() || state.primary_api_key.is_some()
        }
}

/// A file that is missing or broken holds no sign-in for Claude Code either.
fn read<T: DeserializeOwned + Default>(path: &Path) -> T {
    let bytes = fs_err::read(path).unwrap_or_default();
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default()
}
