//! Codex's arguments and environment.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{Launch, Query, Secret, SessionSetup, SignIn};
use toml::{Table, Value};

use super::policy::{Policy, READING_PROFILE, Sandbox};
use super::settings::{self, Settings};
use super::{
    ACCESS_TOKEN_VARIABLE, HOME_VARIABLE, KEY_VARIABLES, mcp, project, rollout, sign_in, skills,
};

const SYSTEM_FOLDER: &str = "/etc/codex";
/// Each gives the model tools. Codex's own models keep one that runs scripts, which is left with nothing to call.
const TOOL_SWITCHES: [&str; 14] = [
    "agents.enabled",
    "features.apps",
    "features.code_mode",
    "features.code_mode_only",
    "features.default_mode_request_user_input",
    "features.goals",
    "features.image_generation",
    "features.multi_agent",
    "features.multi_agent_v2",
    "features.plugins",
    "features.shell_tool",
    "features.sleep_tool",
    "tools.experimental_request_user_input.enabled",
    "tools.update_plan.enabled",
];

pub(super) fn prepare(setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
    if let Some(home) = setup.env.get(HOME_VARIABLE) {
        create_home(&setup.cwd.join(home))?;
    }
    let home = settings::home(&setup.env).map(|home| setup.cwd.join(home));
    if let (Some(Query::Transcript), Some(home), Some(resume)) =
        (setup.query, &home, &mut setup.resume)
    {
        resume.state = serde_json::to_value(rollout::asides(home, &resume.native_id)).ok();
    }
    let user = home.as_deref().map(Settings::read).unwrap_or_default();
    let folders = project::folders(&setup.cwd, &user);
    let skipped = if setup.trusted { None } else { project::instructions(&folders, &user) };
    let mut layers = vec![Settings::read(Path::new(SYSTEM_FOLDER)), user];
    let mut skills_off = None;
    if setup.trusted {
        layers.extend(folders.iter().map(|folder| Settings::read(&folder.join(".codex"))));
    } else {
        skills_off = skills::disabled(&folders, home.as_deref())?;
    }

    let has_deny_rules = setup.ask_always && !setup.without_tools;
    if has_deny_rules && !setup.unenforced && layers.iter().any(|layer| layer.has_allow_rule) {
        let message =
            "Codex cannot be held to deny rules: its own `rules` folder lets commands run unasked";
        let hint = "remove those `allow` rules, or give the provider its own `home`, or set `unenforced = true` for it";
        let failure =
            Failure::new(ErrorCategory::Config, message).with_code("unenforced".to_owned());
        return Err(failure.with_hint(hint.to_owned()).into());
    }

    // What hostler sends takes the place of the configured text, so it has to include that.
    if setup.instructions.is_some() || skipped.is_some() {
        let configured = layers.iter().rev().find_map(|it| it.developer_instructions.clone());
        let parts = [configured, setup.instructions.take(), skipped];
        setup.instructions = Some(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"));
    }

    mcp::rename_namesakes(setup, &layers);

    // Only the provider's `env` can have set one of these, and the app server does not read them.
    if setup.key.is_none() && sign_in::judge(&setup.env) == SignIn::SignedOut {
        setup.key = KEY_VARIABLES.iter().find_map(|name| setup.env.get(name)).map(Secret::new);
    }
    let mut env = setup.env.clone();
    if setup.key.is_some() {
        KEY_VARIABLES.into_iter().chain([ACCESS_TOKEN_VARIABLE]).for_each(|name| env.remove(name));
    }
    let overrides = overrides(setup, &layers).into_iter();
    let overrides = overrides.chain(skills_off.map(|config| ("skills.config", config)));
    let overrides = overrides.flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]);
    Ok(Launch::new(["app-server".to_owned()].into_iter().chain(overrides).collect(), env))
}

/// Codex exits if the folder is missing.
fn create_home(home: &Path) -> Result<(), Box<Failure>> {
    DirBuilder::new().recursive(true).mode(0o700).create(home).map_err(|error| {
        let message = format!("could not create Codex's home `{}`: {error}", home.display());
        Failure::new(ErrorCategory::Config, message).into()
    })
}

fn overrides(setup: &SessionSetup, layers: &[Settings]) -> Vec<(&'static str, Value)> {
    let mut overrides = vec![
        ("projects", trust(setup).into()),
        // Or it waits for a dead endpoint for ever.
        ("features.unbounded_connection_retries", false.into()),
        // Or a skill may add MCP servers to the user's config.toml.
        ("features.skill_mcp_dependency_install", false.into()),
        // Or a steer cuts the model's answer off, and that never completes.
        ("features.instant_interrupt", false.into()),
        // Or only plan mode has questions, and nothing has to-dos.
        ("features.default_mode_request_user_input", true.into()),
        ("tools.update_plan.enabled", true.into()),
        ("mcp_servers", mcp::changes_to_configured(setup, layers).into()),
    ];
    if !setup.mcp_servers.is_empty() {
        // Or the first turn goes without the tools of a server that takes over a second to start.
        overrides.push(("mcp_optional_startup_grace_ms", 0.into()));
    }
    if !setup.skill_folders.is_empty() {
        // Or the model sees only the skills' names.
        overrides.push(("features.omit_skill_descriptions", false.into()));
    }
    if setup.key.is_some() {
        // The user's sign-in is not read, and the key is not stored.
        overrides.push(("cli_auth_credentials_store", "ephemeral".into()));
    }
    let policy = Policy::of(&setup.mode, setup.ask_always);
    if policy.sandbox == Sandbox::Reading {
        let profiles = one(READING_PROFILE, reading_profile(setup, layers));
        overrides.push(("permissions", profiles.into()));
        overrides.push(("default_permissions", READING_PROFILE.into()));
    }
    if policy.asks_always() {
        // What the model types into a terminal runs unasked.
        overrides.push(("features.unified_exec_tty", false.into()));
    }
    if setup.without_tools {
        overrides.retain(|(key, _)| !TOOL_SWITCHES.contains(key));
        overrides.extend(TOOL_SWITCHES.map(|key| (key, false.into())));
    }
    if setup.ask_always || setup.without_tools {
        // Codex cannot ask about these two, so no deny rule could stop them.
        overrides.push(("features.view_image", false.into()));
        overrides.push(("web_search", "disabled".into()));
    }
    overrides
}

/// The host refuses every change that it is asked about, so this needs no sandbox, which fails in many containers.
/// But a command that Codex's own rules allow runs unasked, and outside a plain read-only sandbox. Only a profile
/// that hides some path is never left.
fn reading_profile(setup: &SessionSetup, layers: &[Settings]) -> Table {
    let confined = layers.iter().any(|layer| layer.has_rules);
    let mut filesystem = one(":root", if confined { "read" } else { "write" });
    if confined {
        filesystem.extend(one(&setup.private_dir.display().to_string(), "deny"));
    }
    let mut profile = one("filesystem", filesystem);
    profile.extend(one("network", one("enabled", !confined)));
    profile
}

/// Left to decide, Codex trusts the folder and writes that into the user's config.toml. It judges each `.codex`
/// by its own folder, and the user's config may trust any above `cwd`, so all of them are named.
fn trust(setup: &SessionSetup) -> Table {
    let level = if setup.trusted { "trusted" } else { "untrusted" };
    let entry = |folder: &Path| (folder.display().to_string(), one("trust_level", level).into());
    setup.cwd.ancestors().map(entry).collect()
}

pub(super) fn one(key: &str, value: impl Into<Value>) -> Table {
    Table::from_iter([(key.to_owned(), value.into())])
}
