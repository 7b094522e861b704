//! Claude Code's arguments, environment and settings for one session.

use std::collections::BTreeMap;

use hostler_protocol::{ErrorCategory, Failure, Mode};
use hostler_provider::{Environment, Launch, SessionSetup};
use serde_json::{Value, json};

use super::{home, instructions};

const ARGUMENTS: &[&str] = &[
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    "--thinking-display=summarized",
    // Otherwise a resumed session keeps the instructions of its first request.
    "--system-prompt-snapshot=off",
    // This only puts them on offer: the `ask` rules outrank it.
    "--allowedTools=Glob,Grep",
];

/// hostler takes no questions, and the mode and the folder are the host's to change.
const UNWANTED_TOOLS: &str = "AskUserQuestion,EnterPlanMode,EnterWorktree,ExitWorktree";
/// They report in a later turn, and stay on offer when background tasks are off.
const LATER_TOOLS: &str = "Monitor,ScheduleWakeup,Workflow";

const SWITCHES: &[&str] = &[
    // Every command starts in the thread's folder, which is where the host judges it.
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    // `@path` in a prompt would read any file with no approval.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
    "DISABLE_AUTOUPDATER",
];
const NO_BACKGROUND: &[&str] =
    &["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "CLAUDE_CODE_DISABLE_CRON"];
const NESTING_MARKERS: &[&str] = &["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"];

/// The host decides on these even beside Claude Code's judge, which would let the model read any file.
const FILE_TOOLS: &[&str] = &["Edit", "Glob", "Grep", "NotebookEdit", "Read", "Write"];
const FAMILIES: &[&str] = &["fable", "haiku", "opus", "sonnet"];
const ANTHROPIC_URL: &str = "https://api.anthropic.com";

pub(super) fn prepare(setup: &SessionSetup) -> Result<Launch, Box<Failure>> {
    let mut args: Vec<String> = ARGUMENTS.iter().map(ToString::to_string).collect();
    let mode = match setup.mode {
        Mode::Plan => "plan",
        _ if uses_judge(setup) => "auto",
        _ => "default",
    };
    args.push(format!("--permission-mode={mode}"));
    args.push(format!("--disallowedTools={UNWANTED_TOOLS}"));
    args.extend((!setup.background).then(|| format!("--disallowedTools={LATER_TOOLS}")));
    args.extend(setup.model.iter().map(|model| format!("--model={model}")));
    args.extend(setup.resume.iter().map(|resume| format!("--resume={}", resume.native_id)));

    let mut instructions = Vec::new();
    if !setup.trusted {
        args.push("--setting-sources=user".to_owned());
        instructions.extend(instructions::gather(&setup.cwd, home::folder(&setup.env).as_deref())?);
    }
    instructions.extend(setup.instructions.clone());
    if !instructions.is_empty() {
        let path = write(setup, "claude-instructions.md", &instructions.join("\n"))?;
        args.push(format!("--append-system-prompt-file={path}"));
    }

    let no_background = if setup.background { &[] } else { NO_BACKGROUND };
    let switches: BTreeMap<_, _> =
        SWITCHES.iter().chain(no_background).map(|name| (*name, "1")).collect();
    let path = write(setup, "claude-settings.json", &settings(setup, &switches).to_string())?;
    args.push(format!("--settings={path}"));

    let mut env = setup.env.clone();
    NESTING_MARKERS.iter().for_each(|name| env.remove(name));
    switches.into_iter().for_each(|(name, value)| env.set(name, value));
    set_endpoint(setup, &mut env);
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
    // Sub-agents and summaries name a family, which an endpoint with other models does not have.
    let is_foreign = |model: &&str| !FAMILIES.iter().any(|family| model.contains(family));
    if let Some(model) =
        setup.model.as_deref().filter(|model| *model != "default").filter(is_foreign)
    {
        for family in FAMILIES {
            let name = format!("ANTHROPIC_DEFAULT_{}_MODEL", family.to_uppercase());
            if env.get(&name).is_none() {
                env.set(name, model);
            }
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
