//! Pi's own folder, and the sign-ins that it holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hostler_provider::Environment;
use serde::de::IgnoredAny;

pub(super) const VARIABLE: &str = "PI_CODING_AGENT_DIR";

/// The usual key variables, each with Pi's name for its model provider.
pub(super) const KEYS: [(&str, &str); 8] = [
    ("ANTHROPIC_API_KEY", "anthropic"),
    ("OPENAI_API_KEY", "openai"),
    ("GEMINI_API_KEY", "google"),
    ("OPENROUTER_API_KEY", "openrouter"),
    ("XAI_API_KEY", "xai"),
    ("DEEPSEEK_API_KEY", "deepseek"),
    ("MISTRAL_API_KEY", "mistral"),
    ("GROQ_API_KEY", "groq"),
];

/// With any `*_API_KEY`, these give Pi credentials.
const CLOUD_VARIABLES: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_PROFILE",
    "COPILOT_GITHUB_TOKEN",
    "GOOGLE_CLOUD_PROJECT",
    "HF_TOKEN",
];

pub(super) fn is_signed_in(env: &Environment) -> bool {
    let is_credential = |name: &str| name.ends_with("_API_KEY") || CLOUD_VARIABLES.contains(&name);
    env.iter().any(|(name, value)| is_credential(name) && !value.is_empty())
        || !stored_credentials(env).is_empty()
        // Not parsed, since it may have comments.
        || read(env, "models.json").contains("\"apiKey\"")
}

/// By model provider. A broken file holds none for Pi either.
pub(super) fn stored_credentials(env: &Environment) -> BTreeMap<String, IgnoredAny> {
    serde_json::from_str(&read(env, "auth.json")).unwrap_or_default()
}

fn read(env: &Environment, name: &str) -> String {
    let usual = || Some(Path::new(env.get("HOME")?).join(".pi/agent"));
    let folder = env.get(VARIABLE).map(PathBuf::from).or_else(usual);
    let bytes = folder.and_then(|it| fs_err::read(it.join(name)).ok()).unwrap_or_default();
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}
