//! What the config gives to every agent that can take it: MCP servers, skills and instructions.

use std::path::PathBuf;

use hostler_protocol::{Control, Lack, Notice, NoticeCode, ThreadSettings};
use hostler_provider::{Environment, McpServer, McpTransport, Secret};

use super::environment::search_path;
use super::lacks::pasted_skills;
use crate::config::{Config, Profile};
use crate::controls;
use crate::error::Result;

#[derive(Default)]
pub(super) struct Extras {
    pub mcp_servers: Vec<McpServer>,
    pub skill_folders: Vec<PathBuf>,
    pub instructions: Option<String>,
    /// What all this needs of the provider.
    pub controls: Vec<Control>,
    /// About what is withheld.
    pub notices: Vec<Notice>,
}

impl Extras {
    /// What the thread itself asks for is refused if the provider cannot take it. `env` is the client's.
    pub(super) fn gather(
        config: &Config,
        profile: &Profile,
        settings: &ThreadSettings,
        env: &Environment,
    ) -> Result<Self> {
        let can = &profile.declaration.capabilities;
        let mut used = Vec::new();
        if settings.instructions.is_some() {
            used.push(Control::Instructions);
            controls::require(&profile.name, can, &Control::Instructions)?;
        }
        if !settings.tools.is_empty() {
            used.push(Control::McpStdio);
            controls::require(&profile.name, can, &Control::McpStdio)?;
        }
        let mut notices = Vec::new();
        let mut takes = |control: Control, what: &str| {
            let message = format!(
                "`{}` does not support `{control}`, so it does not get {what}",
                profile.name
            );
            notices
                .extend((!can.has(&control)).then(|| Notice::new(NoticeCode::Withheld, message)));
            used.extend(can.has(&control).then(|| control.clone()));
            can.has(&control)
        };
        let mut extras = Self::default();
        for server in &config.mcp_servers {
            if takes(server.control(), &format!("the MCP server `{}`", server.name)) {
                extras.mcp_servers.push(server.resolve(env, &search_path(env))?);
            }
        }
        let has_preamble = !can.lacks(&Lack::Preamble);
        let has_skills = has_preamble && !config.skill_folders.is_empty();
        let is_pasting = can.lacks(&Lack::Mcp) && !can.has(&Control::Skills);
        let way = if is_pasting { Control::Instructions } else { Control::Skills };
        let gets_skills = has_skills && takes(way, "`skill_folders`");
        let general = config.instructions.clone().filter(|_| {
            has_preamble && takes(Control::Instructions, "the config's `instructions`")
        });
        let mut pasted = None;
        match (gets_skills, is_pasting) {
            (true, true) => pasted = pasted_skills(&config.skill_folders, &mut notices),
            (true, false) => extras.skill_folders.clone_from(&config.skill_folders),
            (false, _) => {}
        }
        extras.instructions = general
            .into_iter()
            .chain(pasted)
            .chain(settings.instructions.clone())
            .reduce(|all, own| format!("{all}\n\n{own}"));
        Ok(Self { controls: used, notices, ..extras })
    }

    /// A header's last word counts too, as the token after `Bearer` does.
    pub(super) fn secrets(&self) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for server in &self.mcp_servers {
            match &server.transport {
                McpTransport::Stdio { env, .. } => {
                    secrets.extend(env.iter().map(|(_, value)| value))
                }
                McpTransport::Http { headers, .. } => {
                    secrets.extend(
                        headers
                            .iter()
                            .flat_map(|(_, value)| value.rsplit(' ').take(1).chain([value])),
                    );
                }
                _ => {}
            }
        }
        secrets.into_iter().map(Secret::new).collect()
    }
}
