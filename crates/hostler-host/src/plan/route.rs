//! Plans a turn for its own provider and for those that may take it over.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use hostler_protocol::{
    Control, Failure, Gate, Mode, Notice, NoticeCode, ThreadId, ThreadSettings,
};
use hostler_provider::Environment;
use serde::{Deserialize, Serialize};

use super::{Context, Plan, profile};
use crate::config::values::split_provider;
use crate::config::{Config, KeySource};
use crate::controls;
use crate::error::{Result, mistake};
use crate::options::TurnOptions;
use crate::store::ThreadFiles;
use crate::store::rests::Account;

pub(crate) const MAX_FALLBACKS: usize = 16;

/// What key commands gave, by provider.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Keys {
    printed: Environment,
    failed: BTreeMap<String, Failure>,
}

/// All that it takes to plan one turn, for any provider.
pub(crate) struct Planner {
    pub context: Context,
    pub options: TurnOptions,
    pub keys: Keys,
    pub has_images: bool,
    /// The client's runner program.
    pub program: Option<PathBuf>,
}

pub(crate) struct Route {
    /// The thread's own provider.
    pub first: Plan,
    /// Those of the chain that can take the turn.
    pub fallbacks: Vec<Plan>,
    /// About those that cannot.
    pub notices: Vec<Notice>,
}

impl Context {
    /// Runs the key commands of all providers that the turn may need. Only its own provider's must succeed.
    pub(crate) async fn fetch_all_keys(
        &self,
        thread: &ThreadId,
        current: &ThreadSettings,
        options: &TurnOptions,
    ) -> Result<Keys> {
        let (config, settings) = self.resolve(Path::new(&current.cwd), Some(current), options)?;
        let printed = self.fetch_resolved_keys(Some(thread), &config, &settings, options).await?;
        let mut keys = Keys { printed, ..Keys::default() };
        let mut others = chain(&config, &settings)?;
        let names =
            others.iter().map(|it| split_provider(it).0).chain([settings.provider.as_str()]);
        let summarizers =
            names.filter_map(|name| config.profile(name)?.rotation.summarizer.clone());
        others.extend(summarizers.collect::<Vec<_>>());
        for name in others.iter().map(|choice| split_provider(choice).0) {
            let key = config.profile(name).and_then(|profile| profile.key.as_ref());
            let has_command = key.is_some_and(|key| matches!(key.value, KeySource::Command(_)));
            if has_command && keys.printed.get(name).is_none() && !keys.failed.contains_key(name) {
                match self.fetch_keys(Some(thread), &settings, &for_provider(options, name)).await {
                    Ok(found) => found.iter().for_each(|(name, key)| keys.printed.set(name, key)),
                    Err(failure) => drop(keys.failed.insert(name.to_owned(), *failure)),
                }
            }
        }
        Ok(keys)
    }
}

impl Planner {
    pub(crate) fn route(&self, current: &ThreadSettings, files: &ThreadFiles) -> Result<Route> {
        let mut first =
            self.context.plan(current, &self.options, &files.private_dir(), &self.keys.printed)?;
        let (mut fallbacks, mut notices) = (Vec::<Plan>::new(), Vec::new());
        for choice in &first.chain {
            match self.other(&first, choice).and_then(|link| self.check_link(&first, link)) {
                Ok(link)
                    if fallbacks
                        .iter()
                        .chain([&first])
                        .any(|it| it.account() == link.account()) => {}
                Ok(link) => fallbacks.push(link),
                Err(failure) => {
                    let message = format!("`{choice}` cannot take this turn over: {failure}");
                    notices.push(
                        Notice::new(NoticeCode::FallbackUnusable, message).with_error(*failure),
                    );
                }
            }
        }
        let last = fallbacks.len();
        for (at, plan) in std::iter::once(&mut first).chain(&mut fallbacks).enumerate() {
            plan.setup.has_fallback = at < last || self.options.wait_for_quota;
            plan.setup.thread_dir = Some(files.native());
            if self.options.without_tools {
                plan.take_tools_away();
            } else {
                self.give_relay(plan, files)?;
            }
        }
        Ok(Route { first, fallbacks, notices })
    }

    /// For the one-shot prompt that sums up the conversation of `own`.
    pub(crate) fn summarizer(&self, own: &Plan) -> Result<Plan> {
        let mut reading = own.clone();
        reading.settings = reading.settings.with_mode(Mode::ReadOnly).with_instructions(None);
        let choice = match &own.rotation.summarizer {
            Some(named) => named.clone(),
            None => self.context.summarizer_for(&self.context.config()?, &own.settings.provider)?,
        };
        let mut plan = self.other(&reading, &choice)?;
        plan.take_tools_away();
        // The plain handoff is its fallback.
        (plan.setup.has_fallback, plan.setup.output_schema) = (true, None);
        // Its conversation is not kept.
        plan.setup.thread_dir = Some(plan.setup.private_dir.clone());
        Ok(plan)
    }

    fn other(&self, first: &Plan, choice: &str) -> Result<Plan> {
        if let Some(failure) = self.keys.failed.get(split_provider(choice).0) {
            return Err(failure.clone().into());
        }
        let options = for_provider(&self.options, choice);
        self.context.plan(&first.settings, &options, &first.setup.private_dir, &self.keys.printed)
    }

    /// The user chose the first provider's gaps, and nobody chose those of a fallback.
    fn check_link(&self, first: &Plan, link: Plan) -> Result<Plan> {
        let (name, can) = (&link.settings.provider, &link.declaration.capabilities);
        if link.is_signed_out {
            let hint = format!("`hostler providers {name}` tells how to sign in");
            return Err(mistake("signed_out", "it is not signed in", hint));
        }
        if self.has_images {
            controls::require(name, can, &Control::Images)?;
        }
        let (wanted, given) = (&first.settings.mode, &link.setup.mode);
        let is_as_good = given == wanted
            || *given == first.setup.mode
            || (wanted, given) == (&Mode::Auto, &Mode::AcceptEdits);
        let is_lost = |gate: &&Gate| {
            !can.gates.contains(gate) && first.declaration.capabilities.gates.contains(gate)
        };
        let gap = [Gate::Edits, Gate::Commands]
            .iter()
            .find(is_lost)
            .filter(|_| *given != Mode::Full && !link.setup.unenforced);
        let problem = match gap {
            Some(gate) => format!("it might not ask about {gate}"),
            None if !is_as_good => format!("it would run in `{given}`"),
            None => return Ok(link),
        };
        Err(mistake(
            "mode_not_kept",
            format!("it cannot keep `{wanted}` mode: {problem}"),
            "take it out of the chain",
        ))
    }
}

impl Plan {
    pub(crate) fn account(&self) -> Account {
        let mut endpoint = DefaultHasher::new();
        // A key command may give each owner a key, and so a quota, of their own.
        let owner = self.settings.owner.as_ref().filter(|_| self.has_key_command);
        (&self.setup.base_url, &self.settings.options.key_env, owner).hash(&mut endpoint);
        let (provider, model) = (self.settings.provider.clone(), self.setup.model.clone());
        Account { provider, endpoint: format!("{:x}", endpoint.finish()), model }
    }

    fn take_tools_away(&mut self) {
        let setup = &mut self.setup;
        (setup.without_tools, setup.ask_always, setup.background) = (true, true, false);
        (setup.mcp_servers, setup.skill_folders) = (Vec::new(), Vec::new());
    }
}

/// The thread's, else its persona's, else its provider's, else the config's.
pub(super) fn chain(config: &Config, settings: &ThreadSettings) -> Result<Vec<String>> {
    let own = profile(config, &settings.provider)?.fallback.as_ref();
    let personas = config.persona_of(settings)?.and_then(|persona| persona.fallback.as_ref());
    Ok(settings.fallback.as_ref().or(personas).or(own).unwrap_or(&config.fallback).clone())
}

/// A chain as the user gives it for a thread.
pub(super) fn checked_chain(config: &Config, choices: &[String]) -> Result<Vec<String>> {
    let choices: Vec<_> =
        choices.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect();
    if choices.len() > MAX_FALLBACKS {
        let message = format!("a chain can have {MAX_FALLBACKS} providers at most");
        return Err(mistake("bad_fallback", message, "name fewer"));
    }
    choices.iter().try_for_each(|choice| profile(config, split_provider(choice).0).map(drop))?;
    Ok(choices)
}

/// What was meant for one provider never reaches another. All that stays with the thread is in its settings by now.
fn for_provider(options: &TurnOptions, choice: &str) -> TurnOptions {
    TurnOptions {
        provider: Some(choice.to_owned()),
        model: None,
        model_options: BTreeMap::new(),
        mode: None,
        instructions: None,
        base_url: None,
        key_env: None,
        ..options.clone()
    }
}
