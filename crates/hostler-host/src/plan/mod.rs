//! Turns the config, a thread's settings and a turn's options into what a session is started with.

mod caller_tools;
mod choice;
mod delegation;
mod enforcement;
mod environment;
mod extras;
mod key;
mod key_command;
mod lacks;
mod providers;
mod relay;
mod route;
mod selection;
#[cfg(test)]
mod tests;
mod thread_terms;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{
    Control, Failure, Lack, Mode, Notice, NoticeCode, ThreadId, ThreadSettings,
};
use hostler_provider::{Declaration, Environment, Provider, Secret, SessionSetup, SignIn};

pub(crate) use self::choice::set_provider;
pub(crate) use self::delegation::Mandate;
pub(crate) use self::environment::search_path;
use self::extras::Extras;
pub(crate) use self::key::{Access, Credential};
use self::providers::with_options;
pub(crate) use self::providers::{Start, locate_program, require_plugin_on};
pub(crate) use self::route::{Keys, MAX_FALLBACKS, Planner, Route};
use self::selection::Selection;
pub(crate) use crate::config::Timeouts;
use crate::config::values::check_variable_glob;
use crate::config::{Budgets, Config, Delegation, KeySource, Origin, Profile, Text};
use crate::consent::Consent;
use crate::controls;
use crate::error::{Doing, Result, mistake};
use crate::home::{Home, create_private_dir};
use crate::kinds::Kinds;
use crate::options::TurnOptions;
use crate::plugin::{Plugin, Shelf};
use crate::policy::{Places, Policy};
use crate::prices::Pricing;
use crate::rotation::Rotation;
use crate::{trust, worktree};

/// Each call reads the config again.
#[derive(Clone)]
pub(crate) struct Context {
    pub home: Home,
    pub kinds: Kinds,
    /// `--config`, which must exist.
    pub config_file: Option<PathBuf>,
    /// The client's.
    pub env: Environment,
}

/// All that one provider runs a turn with.
#[derive(Clone)]
pub(crate) struct Plan {
    /// What the user chose, to be stored with the thread.
    pub settings: ThreadSettings,
    pub provider: Arc<dyn Provider>,
    pub declaration: Arc<Declaration>,
    pub setup: SessionSetup,
    pub policy: Policy,
    pub secrets: Vec<Secret>,
    pub turn_notices: Vec<Notice>,
    /// For when a session starts.
    pub session_notices: Vec<Notice>,
    pub timeouts: Timeouts,
    pub max_mode: Mode,
    /// Each is `PROVIDER` or `PROVIDER:MODEL`.
    pub chain: Vec<String>,
    pub outage_after: Option<Duration>,
    pub rotation: Rotation,
    pub pricing: Pricing,
    pub budgets: Budgets,
    /// As it holds for this thread.
    pub delegation: Delegation,
    /// Set if the turn must wait for a slot.
    pub max_concurrent: Option<usize>,
    pub is_signed_out: bool,
    pub has_key_command: bool,
    pub plugin: Option<Arc<Plugin>>,
    pub recipe: Recipe,
    /// To be checked again just before the launch.
    pub consent: Option<Arc<Consent>>,
}

/// What a provider is made of. A session of another recipe takes no further turn.
#[derive(Clone, PartialEq)]
pub(crate) struct Recipe {
    kind: String,
    rows: Vec<serde_json::Value>,
    plugin_folder: Option<PathBuf>,
    /// A stored session of another is not resumed.
    pub session_store: Option<String>,
}

/// A turn that has passed every check that needs no process.
struct Checked {
    profile: Profile,
    start: Start,
    extras: Extras,
    mode: Mode,
    trusted: bool,
    turn_notices: Vec<Notice>,
    session_notices: Vec<Notice>,
}

impl Context {
    /// The settings that a turn would run with. An existing thread keeps its own folder.
    pub(crate) fn settings(
        &self,
        cwd: &Path,
        current: Option<&ThreadSettings>,
        options: &TurnOptions,
    ) -> Result<ThreadSettings> {
        let (config, settings) = self.resolve(cwd, current, options)?;
        self.check(&config, &settings, options).map_err(blame(&settings))?;
        Ok(settings)
    }

    /// Refuses a control that the thread's provider lacks, or has only in a newer version.
    pub(crate) async fn require(&self, settings: &ThreadSettings, control: Control) -> Result<()> {
        // The thread was reset, and whichever provider it gets is checked by the runner.
        if settings.provider.is_empty() {
            return Ok(());
        }
        let config = self.config()?;
        let profile = profile(&config, &settings.provider)?;
        controls::require(&profile.name, &profile.declaration.capabilities, &control)
            .map_err(blame(settings))?;
        self.require_version(&config, profile, &[control]).await.map_err(blame(settings))
    }

    /// The provider's settings in the thread's folder, if the user has not yet said yes or no to it.
    pub(crate) fn undecided_settings(&self, settings: &ThreadSettings) -> Result<Vec<String>> {
        let (config, folder) = (self.config()?, Path::new(&settings.cwd));
        let names = &profile(&config, &settings.provider)?.declaration.workspace_settings;
        Ok(match self.trust_decision(settings)? {
            Some(_) => Vec::new(),
            None => trust::settings_in(folder, names, self.user_home()),
        })
    }

    /// Runs the key command of the provider that a turn would get, unless the turn needs a newer version of that
    /// provider. Gives what it printed, by the provider's name. With no `thread`, this is a probe.
    pub(crate) async fn fetch_keys(
        &self,
        thread: Option<&ThreadId>,
        current: &ThreadSettings,
        options: &TurnOptions,
    ) -> Result<Environment> {
        let (config, settings) = self.resolve(current.cwd.as_ref(), Some(current), options)?;
        self.fetch_resolved_keys(thread, &config, &settings, options).await
    }

    async fn fetch_resolved_keys(
        &self,
        thread: Option<&ThreadId>,
        config: &Config,
        settings: &ThreadSettings,
        options: &TurnOptions,
    ) -> Result<Environment> {
        let Checked { profile, start, extras, .. } =
            self.check(config, settings, options).map_err(blame(settings))?;
        let mut used = extras.controls;
        used.extend(options.output_schema.as_ref().map(|_| Control::OutputSchema));
        self.require_version(config, &profile, &used).await.map_err(blame(settings))?;
        let mut keys = Environment::default();
        if let Credential::Command(command) = &start.credential {
            let thread = thread.map(|id| (id, settings));
            let printed = self.run_key_command(config, &profile.name, command, thread).await;
            let printed = printed.map_err(blame(settings))?;
            start.access(&profile, Some(&printed)).map_err(blame(settings))?;
            keys.set(settings.provider.clone(), printed);
        }
        Ok(keys)
    }

    /// `keys` are from [`Self::fetch_keys`].
    pub(crate) fn plan(
        &self,
        current: &ThreadSettings,
        options: &TurnOptions,
        private_dir: &Path,
        keys: &Environment,
    ) -> Result<Plan> {
        let (config, settings) = self.resolve(current.cwd.as_ref(), Some(current), options)?;
        let Checked {
            profile,
            start,
            extras,
            mode,
            trusted,
            mut turn_notices,
            mut session_notices,
        } = self.check(&config, &settings, options).map_err(blame(&settings))?;
        let Access { key, base_url } =
            start.access(&profile, keys.get(&settings.provider)).map_err(blame(&settings))?;
        if let Some(home) = &profile.home {
            create_private_dir(home).doing("create the provider's `home`")?;
        }
        let real_key =
            key.as_ref().filter(|_| !matches!(start.credential, Credential::Placeholder));
        let mut secrets = self.secrets(&config, &profile, &start.env, real_key);
        secrets.extend(extras.secrets());
        let models =
            self.known_models(&profile, &start, trusted.then_some(settings.origin().as_ref()));
        let selection = Selection::complete(&models, &settings);
        for (option, notice) in selection.changes {
            let is_new = options.model_options.contains_key(&option);
            if is_new { &mut turn_notices } else { &mut session_notices }.push(notice);
        }
        let state_dir = self.home.provider_state(&profile.name);
        let takes_schema = profile.declaration.capabilities.is_native(&Control::OutputSchema);
        let writable = settings.worktree.as_deref().map(worktree::writable_folders);
        let is_elsewhere = profile.declaration.capabilities.lacks(&Lack::Folder);
        let far_rules = config.deny.iter().filter(|_| is_elsewhere).map(|it| it.text().to_owned());
        let mut setup = SessionSetup::new(&settings.cwd, mode.clone(), private_dir, state_dir)
            .with_options(selection.options)
            .with_context_window(selection.context_window)
            .with_instructions(extras.instructions)
            .with_mcp_servers(extras.mcp_servers)
            .with_skill_folders(extras.skill_folders)
            .with_output_schema(options.output_schema.clone().filter(|_| takes_schema))
            .with_secrets(self.hidden_from_model(&config, &profile, &start.env))
            .with_command(start.command)
            .with_env(start.env)
            .with_model(selection.model)
            .with_base_url(base_url)
            .with_key(key)
            .with_key_variable(start.credential.usual_variable())
            .with_headers(start.headers)
            .with_ask_always(!config.deny.is_empty())
            .with_deny(far_rules.collect::<Vec<_>>())
            .with_unenforced(profile.unenforced)
            .with_trusted(trusted)
            .with_plugin(profile.plugin.as_ref().map(|plugin| plugin.id.clone()))
            .with_writable_folders(writable.unwrap_or_default())
            .with_background(options.detach);
        profile.add_plugin_settings(&mut setup)?;
        let places = self.places(&config, &settings);
        let stall = profile.stall_timeout.unwrap_or(config.timeouts.stall);
        let has_own_sign_in = matches!(start.credential, Credential::Own(_))
            && profile.declaration.key_variables.iter().all(|name| setup.env.get(name).is_none());
        let chain = route::chain(&config, &settings)?;
        let enabled = settings.delegation.unwrap_or(config.delegation.enabled);
        let recipe = Recipe {
            session_store: profile.session_store(),
            kind: profile.kind.name.clone(),
            rows: profile.rows,
            plugin_folder: profile.plugin.as_ref().map(|plugin| plugin.folder.clone()),
        };
        Ok(Plan {
            recipe,
            plugin: profile.plugin,
            settings,
            delegation: Delegation { enabled, ..config.delegation },
            chain,
            outage_after: profile.outage_after.or(profile.declaration.outage_after),
            rotation: profile.rotation,
            pricing: Pricing {
                provider: profile.name,
                base_url: setup.base_url.clone(),
                overrides: config.prices,
                is_subscription: profile
                    .subscription
                    .unwrap_or(has_own_sign_in && profile.declaration.subscription),
            },
            budgets: config.budgets,
            max_concurrent: config.max_concurrent.filter(|_| options.is_background()),
            is_signed_out: matches!(
                start.credential,
                Credential::Own(SignIn::SignedOut | SignIn::Expired)
            ),
            has_key_command: matches!(start.credential, Credential::Command(_)),
            consent: profile.consent,
            provider: profile.kind.provider.clone(),
            declaration: profile.declaration,
            setup,
            policy: Policy::new(mode, config.allow, config.deny, places).elsewhere(is_elsewhere),
            secrets,
            turn_notices,
            session_notices,
            timeouts: Timeouts { stall, ..config.timeouts },
            max_mode: config.max_mode,
        })
    }

    pub(crate) fn user_home(&self) -> Option<&Path> {
        self.env.get("HOME").map(Path::new).filter(|home| home.is_absolute())
    }

    pub(crate) fn config_path(&self) -> Result<PathBuf> {
        let path = self.config_file.clone().unwrap_or_else(|| self.home.config_file());
        std::path::absolute(path).map_err(|error| {
            Origin::flag("--config").error(error, "give the path of a config file")
        })
    }

    pub(crate) fn config(&self) -> Result<Config> {
        self.config_of(&Shelf::load(&self.home)?)
    }

    /// The config as it would be with these plugins.
    pub(crate) fn config_of(&self, shelf: &Shelf) -> Result<Config> {
        Config::load(self, shelf)
    }

    /// The config, with the rules and variables that a turn adds.
    fn config_with(&self, options: &TurnOptions) -> Result<Config> {
        let mut config = self.config()?;
        thread_terms::add_rules(&mut config, &options.allow, &options.deny)?;
        if options.budget.usd.is_some_and(|usd| !usd.is_finite() || usd < 0.0) {
            return Err(Origin::flag("--budget-usd").error("not an amount", "give 0 or more"));
        }
        for server in &options.added_mcp_servers {
            config.add_mcp_server(server)?;
        }
        if let Some(names) = &options.parents_mcp_servers {
            config.mcp_servers.retain(|server| names.contains(&server.name));
        }
        let budget = &mut config.budgets.turn;
        (budget.usd, budget.tokens) =
            (options.budget.usd.or(budget.usd), options.budget.tokens.or(budget.tokens));
        for glob in &options.pass_env {
            config.pass_env.push(check_variable_glob(glob, &Origin::flag("--pass-env"))?);
        }
        Ok(config)
    }

    /// The turn's settings, and the config as their persona changes it.
    fn resolve(
        &self,
        cwd: &Path,
        current: Option<&ThreadSettings>,
        options: &TurnOptions,
    ) -> Result<(Config, ThreadSettings)> {
        let mut config = self.config_with(options)?;
        let settings = self.choose(&config, cwd, current, options)?;
        config.apply_persona(&settings)?;
        thread_terms::apply(&mut config, &settings)?;
        Ok((config, settings))
    }

    fn check(
        &self,
        config: &Config,
        settings: &ThreadSettings,
        options: &TurnOptions,
    ) -> Result<Checked> {
        if settings.archived {
            let hint = "`hostler unarchive` brings it back";
            return Err(mistake("thread_archived", "the thread is archived", hint));
        }
        let profile = with_options(profile(config, &settings.provider)?, &settings.options)?;
        lacks::check_worktree(&profile, settings, options)?;
        let (mode, narrowed) = enforcement::narrow(&settings.mode, &config.max_mode, &profile)?;
        let mut session_notices =
            Vec::from_iter(enforcement::check_gates(&profile, &mode, &config.deny)?);
        let start = self.start(config, &profile)?;
        if let Credential::Usual { variable, .. } = &start.credential {
            let message = format!("`{}` is not signed in, so it uses {variable}", profile.name);
            session_notices.push(Notice::new(NoticeCode::KeyFromEnvironment, message));
        }
        let folder = Path::new(&settings.cwd);
        let decision = self.trust_decision(settings)?;
        let trusted = options.trust || decision == Some(true);
        if !trusted && !profile.declaration.capabilities.lacks(&Lack::Folder) {
            let names = enforcement::settings_names(&profile);
            let found = trust::settings_in(folder, &names, self.user_home());
            let has_declined = decision == Some(false);
            session_notices.extend(enforcement::check_untrusted(&profile, &found, has_declined)?);
        }
        let extras = Extras::gather(config, &profile, settings, &self.env)?;
        session_notices.extend(extras.notices.iter().cloned());
        let turn_notices = Vec::from_iter(narrowed);
        Ok(Checked { profile, start, extras, mode, trusted, turn_notices, session_notices })
    }

    /// A worktree has the trust of the folder that it was made from, unless it has its own.
    fn trust_decision(&self, settings: &ThreadSettings) -> Result<Option<bool>> {
        match (trust::decision(&self.home, settings.cwd.as_ref())?, &settings.worktree) {
            (None, Some(worktree)) => trust::decision(&self.home, worktree.origin.as_ref()),
            (own, _) => Ok(own),
        }
    }

    fn places(&self, config: &Config, settings: &ThreadSettings) -> Places {
        let folder = Path::new(&settings.cwd);
        let checkouts = settings.worktree.as_ref().and_then(|worktree| {
            let depth = folder.strip_prefix(&worktree.path).ok()?.components().count();
            Some(
                [Path::new(&worktree.path), Path::new(&worktree.origin).ancestors().nth(depth)?]
                    .map(Path::to_owned),
            )
        });
        let mut protected = self.home.own_paths();
        protected.push(config.path.clone());
        for declaration in config.declarations() {
            let paths = declaration.credential_paths.iter();
            protected.extend(paths.filter_map(|path| Some(self.user_home()?.join(path))));
        }
        for profile in &config.profiles {
            if let Some(KeySource::File(path)) = profile.key.as_ref().map(|key| &key.value) {
                protected.push(path.clone());
            }
            protected.extend(self.moved_credentials(profile));
        }
        let settings = config.declarations().flat_map(|it| &it.workspace_settings);
        Places {
            folder: folder.to_owned(),
            checkouts,
            user_home: self.user_home().map(Path::to_owned),
            skills: config.skill_folders.clone(),
            protected,
            agent_settings: settings.map(PathBuf::from).collect(),
        }
    }

    /// A moved state folder stands for some leading part of each credential path.
    fn moved_credentials(&self, profile: &Profile) -> Vec<PathBuf> {
        let Some(variable) = &profile.declaration.home_variable else { return Vec::new() };
        let configured = profile.env.get(variable).and_then(|text| match &text.value {
            Text::Literal(path) => Some(path.as_str()),
            Text::Variable(name) => self.env.get(name),
            Text::Secret(_) => None,
        });
        let homes = configured.into_iter().chain(self.env.get(variable)).map(Path::new);
        let mut moved = Vec::new();
        for home in homes.chain(profile.home.as_deref()) {
            for path in profile.declaration.credential_paths.iter().map(Path::new) {
                let tails =
                    path.ancestors().skip(1).filter_map(|head| path.strip_prefix(head).ok());
                moved.extend(tails.map(|tail| home.join(tail)));
            }
        }
        moved
    }
}

pub(crate) fn profile<'a>(config: &'a Config, name: &str) -> Result<&'a Profile> {
    config.profile(name).ok_or_else(|| {
        let message = format!("there is no provider named `{name}`");
        mistake("unknown_provider", message, config.suggest_provider(name))
    })
}

fn blame(settings: &ThreadSettings) -> impl Fn(Box<Failure>) -> Box<Failure> {
    |failure| failure.with_provider(settings.provider.clone()).into()
}
