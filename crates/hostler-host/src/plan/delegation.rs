//! The terms on which a child runs.

use std::path::{Path, PathBuf};

use hostler_protocol::{
    Control, Delegator, Gate, Mode, ProviderStatus, ThreadId, ThreadSettings, Worktree,
};

use super::{Context, Plan, Planner, profile};
use crate::client::Client;
use crate::config::values::check_mode;
use crate::config::{Delegation, Origin};
use crate::delegation::{Assignment, Offer};
use crate::error::{Result, mistake};
use crate::options::TurnOptions;
use crate::process;

/// What a delegator may hand on, and what each of its children keeps.
#[derive(Clone)]
pub(crate) struct Mandate {
    context: Context,
    program: Option<PathBuf>,
    cwd: PathBuf,
    worktree: Option<Box<Worktree>>,
    owner: Option<String>,
    widest_mode: Mode,
    /// What the delegator's own agent asks about.
    gates: Vec<Gate>,
    delegator: Delegator,
    pub limits: Delegation,
    pub options: TurnOptions,
}

impl Planner {
    /// For the children of `thread`, while `plan` is in force. `grants` are the thread's.
    pub(crate) fn mandate(&self, plan: &Plan, thread: &ThreadId, grants: Vec<String>) -> Mandate {
        let options = TurnOptions {
            allow: plan.policy.allow_rules().chain(grants).collect(),
            deny: plan.policy.deny_rules().collect(),
            pass_env: self.options.pass_env.clone(),
            added_mcp_servers: self.options.added_mcp_servers.clone(),
            trust: self.options.trust,
            on_request: self.options.on_request,
            has_parent: true,
            parents_mcp_servers: Some(
                plan.setup.mcp_servers.iter().map(|it| it.name.clone()).collect(),
            ),
            ..TurnOptions::default()
        };
        Mandate {
            context: self.context.clone(),
            program: self.program.clone(),
            cwd: PathBuf::from(&plan.settings.cwd),
            worktree: plan.settings.worktree.clone(),
            owner: plan.settings.owner.clone(),
            widest_mode: without_plan(plan.policy.mode().clone()),
            gates: plan.declaration.capabilities.gates.clone(),
            delegator: Delegator::new(Some(thread.clone()), plan.child_depth()),
            limits: plan.delegation,
            options,
        }
    }
}

impl Plan {
    pub(crate) fn lacks_questions(&self) -> bool {
        !self.declaration.capabilities.has(&Control::Questions)
    }

    pub(super) fn child_depth(&self) -> u64 {
        self.settings.delegated_by.as_ref().map_or(0, |it| it.depth).saturating_add(1)
    }
}

impl Mandate {
    /// For an agent outside any thread. One inside a thread would escape its mode, rules and limits so, and is offered
    /// nothing.
    pub(crate) fn outside(
        context: Context,
        program: Option<PathBuf>,
        cwd: &Path,
        mode: Option<Mode>,
    ) -> Result<Self> {
        let config = context.config()?;
        let wanted = mode.unwrap_or(config.default_mode);
        let mode = if wanted.is_wider_than(&config.max_mode) { config.max_mode } else { wanted };
        Ok(Self {
            context,
            program,
            cwd: cwd.to_owned(),
            worktree: None,
            owner: None,
            widest_mode: without_plan(mode),
            gates: vec![Gate::Edits, Gate::Commands],
            delegator: Delegator::new(
                None,
                if process::is_under_a_runner() { u64::MAX } else { 1 },
            ),
            limits: config.delegation,
            options: TurnOptions::default(),
        })
    }

    pub(crate) fn client(&self) -> Client {
        Client::in_context(self.context.clone(), self.program.clone())
    }

    pub(crate) fn offer(&self) -> Result<Offer> {
        if self.is_too_deep() {
            return Ok(Offer::default());
        }
        let usable = self.context.providers()?.into_iter().filter(|provider| {
            matches!(provider.status, ProviderStatus::Ready | ProviderStatus::Unknown)
        });
        Ok(Offer {
            widest_mode: Some(self.widest_mode.clone()),
            providers: usable.map(|provider| provider.name).collect(),
            personas: self.context.config()?.personas.into_iter().map(|it| it.info).collect(),
            ..Offer::default()
        })
    }

    /// What the child's thread and turn begin with, unless it would get more than its delegator has.
    pub(crate) fn admit(&self, assignment: &Assignment) -> Result<(ThreadSettings, TurnOptions)> {
        if self.is_too_deep() {
            let message = format!("delegates nest only {} deep", self.limits.max_depth);
            return Err(mistake("delegation_too_deep", message, "do the work yourself"));
        }
        if assignment.task.trim().is_empty() {
            return Err(mistake("empty_task", "the task is empty", "say what is to be done"));
        }
        let config = self.context.config()?;
        let given = |name: &Option<String>| name.clone().filter(|name| !name.is_empty());
        let persona = given(&assignment.persona).map(|name| config.persona(&name)).transpose()?;
        let modes = assignment.mode.iter().chain(persona.and_then(|it| it.info.mode.as_ref()));
        let mode =
            modes.reduce(|asked, own| if asked.is_wider_than(own) { own } else { asked }).cloned();
        let options = TurnOptions {
            persona: given(&assignment.persona),
            provider: given(&assignment.provider),
            mode: Some(self.mode_for(mode)?),
            ..self.options.clone()
        };
        let mut settings = self.context.settings(&self.cwd, None, &options)?;
        let provider = profile(&config, &settings.provider)?;
        let is_lost = |gate: &&Gate| {
            self.gates.contains(gate) && !provider.declaration.capabilities.gates.contains(gate)
        };
        if let Some(gate) = [Gate::Edits, Gate::Commands].iter().find(is_lost)
            && self.widest_mode != Mode::Full
            && !provider.unenforced
        {
            let (name, mode) = (&provider.name, &self.widest_mode);
            let message =
                format!("`{name}` cannot keep `{mode}` mode: it might not ask about {gate}");
            return Err(mistake("mode_not_kept", message, "choose another provider"));
        }
        let inherits = self.options.has_parent && persona.is_none_or(|it| it.delegation.is_none());
        settings.delegation = inherits.then_some(true);
        settings.worktree.clone_from(&self.worktree);
        settings.owner.clone_from(&self.owner);
        Ok((settings.with_delegated_by(self.delegator.clone()), options))
    }

    fn mode_for(&self, wanted: Option<Mode>) -> Result<Mode> {
        let widest = &self.widest_mode;
        match check_mode(wanted.unwrap_or(widest.clone()), &Origin::flag("mode"))? {
            Mode::Plan if *widest == Mode::ReadOnly => Ok(Mode::ReadOnly),
            mode if mode.is_wider_than(widest) => {
                let message =
                    format!("a delegate cannot have `{mode}` mode, which is wider than `{widest}`");
                Err(mistake("wider_mode", message, format!("set `mode` to `{widest}`")))
            }
            mode => Ok(mode),
        }
    }

    fn is_too_deep(&self) -> bool {
        self.delegator.depth > self.limits.max_depth
    }
}

/// Approving a child's plan would let it do what its parent may not.
fn without_plan(mode: Mode) -> Mode {
    if mode == Mode::Plan { Mode::ReadOnly } else { mode }
}
