//! Claude Code's own folder, and the sign-in that it holds.

use std::path::{Path, PathBuf};

use hostler_provider::{Environment, SignIn};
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
    claude_ai_oauth: Option<Tokens>,
    /// On macOS the tokens are in the keychain, and only this shows them.
    oauth_account: Option<IgnoredAny>,
    primary_api_key: Option<IgnoredAny>,
    api_key_helper: Option<IgnoredAny>,
    env: Map<String, Value>,
}

/// The times are in Unix milliseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    expires_at: Option<f64>,
    refresh_token: Option<String>,
    refresh_token_expires_at: Option<f64>,
}

impl Tokens {
    fn have_run_out(&self) -> bool {
        let now = jiff::Timestamp::now().as_millisecond() as f64;
        let is_past = |time: Option<f64>| time.is_some_and(|time| time < now);
        let has_refresh = self.refresh_token.as_ref().is_some_and(|token| !token.is_empty());
        is_past(self.expires_at) && (!has_refresh || is_past(self.refresh_token_expires_at))
    }
}

pub(super) fn folder(env: &Environment) -> Option<PathBuf> {
    let usual = || Some(Path::new(env.get("HOME")?).join(".claude"));
    env.get(VARIABLE).map(PathBuf::from).or_else(usual)
}

pub(super) fn sign_in(env: &Environment) -> SignIn {
    let is_on = |value: &str| !matches!(value, "" | "0" | "false");
    if SIGN_IN_VARIABLES.iter().filter_map(|name| env.get(name)).any(is_on) {
        return SignIn::SignedIn;
    }
    let (Some(folder), Some(base)) = (folder(env), env.get(VARIABLE).or(env.get("HOME"))) else {
        return SignIn::SignedOut;
    };
    let settings: Stored = read(&folder.join("settings.json"));
    let mut in_settings = SIGN_IN_VARIABLES.iter().filter_map(|name| settings.env.get(*name));
    let tokens = read::<Stored>(&folder.join(".credentials.json")).claude_ai_oauth;
    if tokens.as_ref().is_some_and(|tokens| !tokens.have_run_out())
        || settings.api_key_helper.is_some()
        || in_settings.any(|value| value.as_str().map_or_else(|| is_on(&value.to_string()), is_on))
    {
        return SignIn::SignedIn;
    }
    match read(&Path::new(base).join(".claude.json")) {
        Stored { primary_api_key: Some(_), .. } => SignIn::SignedIn,
        _ if tokens.is_some() => SignIn::Expired,
        Stored { oauth_account: Some(_), .. } => SignIn::Unknown,
        _ => SignIn::SignedOut,
    }
}

/// A file that is missing or broken holds no sign-in for Claude Code either.
fn read<T: DeserializeOwned + Default>(path: &Path) -> T {
    let bytes = fs_err::read(path).unwrap_or_default();
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default()
}
