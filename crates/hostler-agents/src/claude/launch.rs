//! Claude Code's arguments, environment and settings for one session.

use std::collections::BTreeMap;

use hostler_protocol::{ErrorCategory, Failure, Mode};
use hostler_provider::{Environment, Launch, SessionSetup};
use serde_json::{Value, json};

use super::handle::Handle;
use super::models::{self, FAMILIES};
use super::{home, instructions, schema, skills};

const ARGUMENTS: &[&str] = &[
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    // Without it, a sub-agent's words are left out, and so is all that its own sub-agents do.
    "--forward-subagent-text",
    "--permission-prompt-tool=stdio",
    "--thinking-display=summarized",
    // Otherwise a resumed session keeps the instructions of its first request.
    "--system-prompt-snapshot=off",
    // This only puts them on offer: the `ask` rules outrank it.
    "--allowedTools=Glob,Grep",
];

/// A query starts none of the user's hooks and servers, and leaves no session.
const QUERY_ARGUMENTS: &[&str] = &[
    "--no-session-persistence",
    "--setting-sources=user",
    "--strict-mcp-config",
    r#"--settings={"disableAllHooks":true}"#,
];

/// The mode and the folder are the host's to change.
const UNWANTED_TOOLS: &str = "EnterPlanMode,EnterWorktree,ExitWorktree";
/// They report in a later turn, and stay on offer when background tasks are off.
const LATER_TOOLS: &str = "Monitor,ScheduleWakeup,Workflow";

const SWITCHES: &[&str] = &[
    // Every command starts in the thread's folder, which is where the host judges it.
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    // `@path` in a prompt would read any file with no approval.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK",
    // The newest models get no to-do tool otherwise.
    "CLAUDE_CODE_ENABLE_TODO_TOOLS",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
    "DISABLE_AUTOUPDATER",
];
/// With this off, to-dos come as a whole list, and not as changes to one that an earlier process began.
const TASK_TOOLS: &str = "CLAUDE_CODE_ENABLE_TASKS";
const NO_BACKGROUND: &[&str] =
    &["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "CLAUDE_CODE_DISABLE_CRON"];
const MAX_RETRIES: &str = "CLAUDE_CODE_MAX_RETRIES";
const NESTING_MARKERS: &[&str] = &["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"];

/// The host decides on these even beside Claude Code's judge, which would let the model read any file.
const FILE_TOOLS: &[&str] = &["Edit", "Glob", "Grep", "NotebookEdit", "Read", "Write"];
const ANTHROPIC_URL: &str = "https://api.anthropic.com";

pub(super) fn prepare(setup: &SessionSetup) -> Result<Launch, Box<Failure>> {
    let no_background = if setup.background { &[] } else { NO_BACKGROUND };
    let on = SWITCHES.iter().chain(no_background).map(|name| (*name, "1"));
    let switches: BTreeMap<_, _> = on.chain([(TASK_TOOLS, "0")]).collect();
    let mut env = setup.env.clone();
    NESTING_MARKERS.iter().for_each(|name| env.remove(name));
    switches.iter().for_each(|(name, value)| env.set(*name, *value));
    set_endpoint(setup, &mut env);
    if setup.has_fallback && env.get(MAX_RETRIES).is_none() {
        env.set(MAX_RETRIES, "2");
    }

    let mut args: Vec<String> = ARGUMENTS.iter().map(ToString::to_string).collect();
    if setup.query.is_some() {
        args.extend(QUERY_ARGUMENTS.iter().map(ToString::to_string));
        return Ok(Launch::new(args, env));
    }
    let mode = match setup.mode {
        Mode::Plan => "plan",
        _ if uses_judge(setup) => "auto",
        _ => "default",
    };
    args.push(format!("--permission-mode={mode}"));
    args.push(format!("--disallowedTools={UNWANTED_TOOLS}"));
    args.extend((!setup.background).then(|| format!("--disallowedTools={LATER_TOOLS}")));
    if setup.without_tools {
        args.extend(["--tools=", "--strict-mcp-config"].map(str::to_owned));
    }
    args.extend(setup.model.iter().map(|model| format!("--model={model}")));
    args.extend(setup.resume.iter().map(|resume| format!("--resume={}", resume.native_id)));
    if setup.fork {
        args.push("--fork-session".to_owned());
        args.extend(Handle::of(setup).last_entry.map(|at| format!("--resume-session-at={at}")));
    }
    args.extend(models::set_thinking(setup, &mut env));
    let skills = skills::find(&setup.skill_folders).map_err(|error| {
        Failure::new(ErrorCategory::Config, format!("could not use `skill_folders`: {error}"))
    })?;
    args.extend(skills.iter().map(|skill| format!("--plugin-dir={}", skill.display())));

    let mut instructions = Vec::new();
    if !setup.trusted {
        args.push("--setting-sources=user".to_owned());
        instructions.extend(instructions::gather(&setup.cwd, home::folder(&setup.env).as_deref())?);
    }
    instructions.extend(setup.instructions.clone());
    instructions.extend(setup.output_schema.as_ref().map(schema::instructions));
    if !instructions.is_empty() {
        let path = write(setup, "claude-instructions.md", &instructions.join("\n"))?;
        args.push(format!("--append-system-prompt-file={path}"));
    }

    let path = write(setup, "claude-settings.json", &settings(setup, &switches).to_string())?;
    args.push(format!("--settings={path}"));
    Ok(Launch::new(args, env))
}

/// The judge runs on Anthropic's servers, and knows nothing of the host's deny rules.
fn uses_judge(setup: &SessionSetup) -> bool {
    setup.mode == Mode::Auto && setup.base_url.is_none() && !setup.ask_always
}

/// These outrank the user's and the folder's settings, and an `ask` rule outranks every `allow` rule.
fn settings(setup: &SessionSetup, switches: &BTreeMap<&str, &str>) -> Value {
    json!({
        "permissions": {"ask": if uses_judge(setup) { FILE_TOOLS } else { &["*"] }},
        "sandbox": {"autoAllowBashIfSandboxed": uses_judge(setup)},
        "useAutoModeDuringPlan": false,
        "fastMode": models::is_fast(setup),
        // The usual place, which is where the dialect expects the plan file.
        "plansDirectory": "",
        "env": switches,
        // By default AGENTS.md loads only where there is no CLAUDE.md.
        "pluginConfigs": {
            "cc-plugin-agents-md@builtin": {"options": {"instructionFiles": "claude-md-and-agents-md"}},
        },
    })
}

fn set_endpoint(setup: &SessionSetup, env: &mut Environment) {
    let Some(key) = &setup.key else { return };
    home::SIGN_IN_VARIABLES.iter().for_each(|name| env.remove(name));
    // Claude Code then takes no endpoint or credential from any file, and keeps the key from its commands.
    env.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1");
    let url = setup.base_url.as_deref().map(without_version);
    if let Some(url) = url {
        env.set("ANTHROPIC_BASE_URL", url);
    }
    if url.is_none_or(|url| url == ANTHROPIC_URL) {
        return env.set("ANTHROPIC_API_KEY", key.expose());
    }
    env.set("ANTHROPIC_AUTH_TOKEN", key.expose());
    env.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let Some(model) = models::foreign(setup) else { return };
    // Sub-agents and summaries name a family, which an endpoint with other models does not have.
    let family = |family: &&str| format!("ANTHROPIC_DEFAULT_{}_MODEL", family.to_uppercase());
    let mut defaults: Vec<_> = FAMILIES.iter().map(|it| (family(it), model.to_owned())).collect();
    // Tools that load on demand need Anthropic's API.
    defaults.push(("ENABLE_TOOL_SEARCH".to_owned(), "false".to_owned()));
    // Claude Code would assume a million tokens, and compact too late.
    let window = |tokens: u64| ("CLAUDE_CODE_MAX_CONTEXT_TOKENS".to_owned(), tokens.to_string());
    defaults.extend(setup.context_window.map(window));
    for (name, value) in defaults {
        if env.get(&name).is_none() {
            env.set(name, value);
        }
    }
}

/// Claude Code adds `/v1` itself.
fn without_version(url: &str) -> &str {
    let url = url.trim_end_matches('/');
    url.strip_suffix("/v1").unwrap_or(url)
}

fn write(setup: &SessionSetup, name: &str, text: &str) -> Result<String, Box<Failure>> {
    let path = setup.private_dir.join(name);
    fs_err::write(&path, text).map_err(|error| {
        Failure::new(ErrorCategory::Unknown, format!("could not set Claude Code up: {error}"))
    })?;
    Ok(path.display().to_string())
}
