//! How each agent is set up, and where it differs from the others.

mod claude;
mod codex;
mod copilot;
mod endpoints;
mod gemini;
mod grok;
mod hermes;
mod opencode;
mod pi;

pub(crate) use claude::claude;
pub(crate) use codex::codex;
pub(crate) use copilot::copilot;
pub(crate) use endpoints::*;
pub(crate) use gemini::gemini;
pub(crate) use grok::grok;
pub(crate) use hermes::hermes;
pub(crate) use opencode::opencode;
pub(crate) use pi::pi;

pub(crate) struct Agent {
    pub(crate) name: &'static str,
    /// Its provider's table, in which `@URL` is the scripted model's and `TEST_KEY` holds the key.
    pub(crate) config: &'static str,
    /// A table without `base_url` or `key`, whose `env` gives it a key of its own for the scripted model, and a
    /// model that it then lists. It is there if, and only if, the agent declares `models` as verified.
    pub(crate) own_account: Option<(&'static str, &'static str)>,
    /// The user's own settings for it, by their paths under the world's root.
    pub(crate) files: &'static [(&'static str, &'static str)],
    /// Where it keeps its sessions, under the world's root. `@THREAD` is the thread's id.
    pub(crate) sessions: &'static str,
    /// A settings file of a workspace, with content that makes the agent run `touch hooked`.
    pub(crate) workspace_hook: Option<(&'static str, &'static str)>,
    /// A bare endpoint has none, and so no version.
    pub(crate) has_program: bool,
    /// Text is shown while the model writes it.
    pub(crate) streams: bool,
    /// It tells the tokens of all of a turn's model calls.
    pub(crate) counts_whole_turns: bool,
    pub(crate) hides_key_from_shell: bool,
    pub(crate) tells_exit_codes: bool,
    /// The model gets a denial's reason in the same turn, and not only with the next prompt.
    pub(crate) hears_denials_at_once: bool,
    /// It says why a turn failed even when some of the answer had come.
    pub(crate) explains_late_failures: bool,
    /// The directive that calls the tool `@TOOL` of the MCP server `lab`.
    pub(crate) mcp_call: &'static str,
    /// After a cut stream it asks again without streaming, which the scripted model does not cut.
    pub(crate) retries_unstreamed: bool,
    /// The end of background work makes it start a turn by itself.
    pub(crate) wakes_after_background: bool,
    /// It passes on an image that an MCP tool gives back.
    pub(crate) shows_tool_images: bool,
    /// A second model, and a value for `--thinking` with what the model's request then holds.
    pub(crate) other_model: &'static str,
    pub(crate) thinking: Option<(&'static str, &'static str)>,
    pub(crate) scripts: Scripts,
}

/// Directives for the agent's own tools. Each is there if, and only if, the agent declares its control.
#[derive(Default)]
pub(crate) struct Scripts {
    /// Asks one question, whose options are `Red` and `Blue`.
    pub(crate) question: Option<&'static str>,
    /// Proposes a plan that has the words `the plan`.
    pub(crate) plan: Option<&'static str>,
    /// Makes a list with the one to-do `first`.
    pub(crate) todos: Option<&'static str>,
    /// Has a sub-agent run `touch delegated`, and waits for it.
    pub(crate) subagent: Option<&'static str>,
    /// Starts `sh later.sh` in the background.
    pub(crate) background: Option<&'static str>,
}

impl Agent {
    /// One that does all that can be hoped for, but has no tools of its own.
    fn usual(name: &'static str, sessions: &'static str) -> Self {
        Self {
            name,
            config: "base_url = \"@URL\"\nkey = { env = \"TEST_KEY\" }\nmodel = \"scripted-1\"",
            own_account: None,
            files: &[],
            sessions,
            workspace_hook: None,
            has_program: true,
            streams: true,
            counts_whole_turns: true,
            hides_key_from_shell: true,
            tells_exit_codes: true,
            hears_denials_at_once: true,
            explains_late_failures: true,
            mcp_call: "[[tool @TOOL]]",
            retries_unstreamed: false,
            wakes_after_background: false,
            shows_tool_images: true,
            other_model: "scripted-2",
            thinking: None,
            scripts: Scripts::default(),
        }
    }
}
