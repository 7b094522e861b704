//! Which agents get `hostler mcp`, as a relay to their thread's runner.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use hostler_protocol::{Control, Notice, NoticeCode, ToolSpec};
use hostler_provider::{Environment, McpServer, McpTransport};

use super::{Plan, Planner};
use crate::delegation::{SERVER_NAME, ToolCall};
use crate::error::{Doing, Result, mistake};
use crate::store::ThreadFiles;

impl Planner {
    /// It carries the tools of delegation and the caller's own.
    pub(super) fn give_relay(&self, plan: &mut Plan, files: &ThreadFiles) -> Result<()> {
        let is_useful = plan.child_depth() <= plan.delegation.max_depth || plan.lacks_questions();
        let tools = &plan.settings.tools;
        if tools.is_empty() && !(plan.delegation.enabled && is_useful) {
            return Ok(());
        }
        let has_mcp = plan.declaration.capabilities.has(&Control::McpStdio);
        let Some(program) = self.program.as_ref().filter(|_| has_mcp) else {
            let why = match has_mcp {
                true => "the thread's runner is not a hostler program",
                false => "it does not support `mcp_stdio`",
            };
            let provider = &plan.settings.provider;
            if !tools.is_empty() {
                let message = format!("`{provider}` cannot be given the thread's tools: {why}");
                return Err(mistake("no_runner_program", message, "use `with_runner_program`"));
            }
            let message = format!("`{provider}` cannot delegate: {why}");
            plan.session_notices.push(Notice::new(NoticeCode::Withheld, message));
            plan.delegation.enabled = false;
            return Ok(());
        };
        let socket = files.home.socket(&files.id).doing("find the thread's socket")?;
        let words = [program.as_path(), Path::new("mcp"), Path::new("--relay"), socket.as_path()];
        let command = words.map(|word| word.to_string_lossy().into_owned()).into();
        let mut env = Environment::default();
        if !tools.is_empty() {
            env.set("HOSTLER_TOOLS", fingerprint(tools, plan.delegation.enabled));
        }
        let transport = McpTransport::stdio(command, env);
        plan.setup.mcp_servers.retain(|server| server.name != SERVER_NAME);
        plan.setup.mcp_servers.push(McpServer::new(SERVER_NAME, transport));
        let names = ToolCall::NAMES.into_iter().chain(tools.iter().map(|it| it.name.as_str()));
        plan.policy.admit_tools(names.map(|tool| format!("{SERVER_NAME}.{tool}")).collect());
        Ok(())
    }
}

/// Agents list tools once. With this in the launch, other tools mean another session.
fn fingerprint(tools: &[ToolSpec], has_delegation: bool) -> String {
    let mut hasher = DefaultHasher::new();
    (serde_json::to_string(tools).ok(), has_delegation).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
