//! Pi's arguments, and the files of its extension.

use std::collections::BTreeMap;
use std::path::Path;

use hostler_protocol::{ErrorCategory, Failure, OptionInfo};
use hostler_provider::{Environment, Launch, McpServer, McpTransport, SessionSetup};
use serde_json::{Value, json};
use url::Url;

use super::{extension, home};

/// Pi's name for the model provider that a `base_url` becomes. None of the user's credentials belongs to it.
pub(super) const ENDPOINT: &str = "hostler";

// What Pi assumes of a model in `models.json`.
const CONTEXT_WINDOW: u64 = 128_000;
const MAX_OUTPUT_TOKENS: u64 = 16_384;

pub(super) fn prepare(setup: &SessionSetup) -> Result<Launch, Box<Failure>> {
    let servers = setup.mcp_servers.iter().filter(|_| !setup.without_tools);
    let settings = json!({
        "providers": BTreeMap::from_iter(provider(setup)?),
        "mcpServers": servers.filter_map(mcp_server).collect::<BTreeMap<_, _>>(),
        "instructions": setup.instructions,
        // A deny rule may cover the file, and a preview goes into the log.
        "previews": !setup.ask_always,
    });
    let gate = setup.private_dir.join("pi-extension.mjs");
    write(&gate, extension::SOURCE)?;
    write(&setup.private_dir.join(extension::SETTINGS_FILE), &settings.to_string())?;

    let mut args = Vec::new();
    let mut add = |words: &[&str]| args.extend(words.iter().map(ToString::to_string));
    add(&["--mode", "rpc", "--extension", &gate.to_string_lossy()]);
    add(&[if setup.trusted { "--approve" } else { "--no-approve" }]);
    // Otherwise a folder's `sessionDir` counts, trusted or not.
    add(&["--session-dir", &setup.state_dir.join("sessions").to_string_lossy()]);
    match &setup.resume {
        _ if setup.query.is_some() => add(&["--no-session", "--no-mcp"]),
        Some(from) if setup.fork => add(&["--fork", &from.native_id]),
        Some(resume) => add(&["--session-id", &resume.native_id]),
        None => {}
    }
    if setup.without_tools {
        add(&["--no-tools", "--no-mcp"]);
    }
    if setup.base_url.is_some() {
        add(&["--offline", "--provider", ENDPOINT]);
    }
    if let Some(model) = setup.model.as_ref().filter(|_| setup.query.is_none()) {
        add(&["--model", model]);
    }
    if let Some(level) = setup.options.get(OptionInfo::THINKING) {
        add(&["--thinking", level]);
    }
    for folder in &setup.skill_folders {
        add(&["--skill", &folder.to_string_lossy()]);
    }
    Ok(Launch::new(args, setup.env.clone()))
}

/// The model provider that gets the key, and its settings.
fn provider(setup: &SessionSetup) -> Result<Option<(&str, Value)>, Box<Failure>> {
    let Some(key) = setup.key.as_ref().map(|key| literal(key.expose())) else { return Ok(None) };
    if let Some(base_url) = &setup.base_url {
        let endpoint = json!({
            "baseUrl": with_version(base_url)?,
            "apiKey": key,
            "api": "openai-completions",
            "models": [endpoint_model(setup)?],
        });
        return Ok(Some((ENDPOINT, endpoint)));
    }
    let usual = home::KEYS.iter().find(|(name, _)| setup.key_variable.as_deref() == Some(name));
    let named = || Some(setup.model.as_deref()?.split_once('/')?.0);
    let Some(provider) = usual.map(|(_, provider)| *provider).or_else(named) else {
        let hint = "set `model` as PROVIDER/MODEL, or set `base_url`";
        return Err(mistake("Pi has many model providers, and the key names none", hint));
    };
    if home::stored_credentials(&setup.env).contains_key(provider) {
        let message = format!("Pi would use its own sign-in to `{provider}` in place of the key");
        return Err(mistake(message, "give the provider its own `home`, or take `key` out"));
    }
    Ok(Some((provider, json!({"apiKey": key}))))
}

fn endpoint_model(setup: &SessionSetup) -> Result<Value, Box<Failure>> {
    if setup.query.is_some() {
        return Err(mistake("Pi cannot list an endpoint's models", "set `models` or `models_url`"));
    }
    let Some(model) = &setup.model else {
        return Err(mistake("Pi needs a model for a `base_url`", "set `model`, or pass --model"));
    };
    Ok(json!({
        "id": model,
        "name": model,
        // Pi sends a level to every model that reasons, and an endpoint may refuse that.
        "reasoning": setup.options.contains_key(OptionInfo::THINKING),
        "thinkingLevelMap": {"xhigh": "xhigh", "max": "max"},
        "input": ["text", "image"],
        "cost": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
        "contextWindow": setup.context_window.unwrap_or(CONTEXT_WINDOW),
        "maxTokens": MAX_OUTPUT_TOKENS,
    }))
}

fn with_version(base_url: &str) -> Result<String, Box<Failure>> {
    let Some(url) = Url::parse(base_url).ok().filter(|url| url.query().is_none()) else {
        return Err(mistake("Pi needs a `base_url` that is a URL with no query", "correct it"));
    };
    let base = base_url.trim_end_matches('/');
    Ok(if crate::base_url::has_version(&url) { base.to_owned() } else { format!("{base}/v1") })
}

fn mcp_server(server: &McpServer) -> Option<(&str, Value)> {
    let literals = |values: &Environment| -> Environment {
        values.iter().map(|(name, value)| (name, literal(value))).collect()
    };
    // By default a server's tools can be called only from scripts.
    let config = match &server.transport {
        McpTransport::Stdio { command, env, .. } => {
            let (program, args) = command.split_first()?;
            json!({"command": program, "args": args, "env": literals(env), "exposure": "direct"})
        }
        McpTransport::Http { url, headers, .. } => {
            json!({"url": url, "headers": literals(headers), "exposure": "direct"})
        }
        _ => return None,
    };
    Some((&server.name, config))
}

/// In a key, variable or header, Pi expands `$NAME` and runs `!command`.
fn literal(value: &str) -> String {
    value.replace('$', "$$").replace('!', "$!")
}

fn write(path: &Path, text: &str) -> Result<(), Box<Failure>> {
    fs_err::write(path, text).map_err(|error| {
        Failure::new(ErrorCategory::Unknown, format!("could not set Pi up: {error}")).into()
    })
}

fn mistake(message: impl Into<String>, hint: &str) -> Box<Failure> {
    Failure::new(ErrorCategory::Config, message).with_hint(hint.to_owned()).into()
}
