//! A thread's provider, model, model options and mode, as ACP's config options.

use std::path::PathBuf;
use std::sync::Arc;

use hostler_host::gateway::Gateway;
use hostler_host::{Lookup, TurnOptions};
use hostler_protocol::api::ThreadChange;
use hostler_protocol::{
    Mode, ModelInfo, ModelList, OptionInfo, OptionKind, ProviderInfo, ProviderStatus, ThreadId,
    ThreadSettings, ThreadStatus,
};

use super::outgoing::{ConfigOption, ConfigValue, Error, ModeInfo, Modes, Update};

const PROVIDER: &str = "provider";
const MODEL: &str = "model";
pub(super) const MODE: &str = "mode";
/// The value that leaves the choice to the provider.
const DEFAULT: &str = "default";

pub(super) struct Choices {
    gateway: Arc<Gateway>,
    thread: ThreadId,
    /// What was chosen while a turn ran. It reaches the thread with the next prompt.
    pending: TurnOptions,
    /// Of the provider that was shown last.
    models: Option<ModelList>,
    options: Vec<ConfigOption>,
}

impl Choices {
    pub(super) fn new(gateway: Arc<Gateway>, thread: ThreadId) -> Self {
        Self { gateway, thread, pending: TurnOptions::default(), models: None, options: Vec::new() }
    }

    pub(super) fn pending(&self) -> TurnOptions {
        self.pending.clone()
    }

    pub(super) fn forget_pending(&mut self) {
        self.pending = TurnOptions::default();
    }

    pub(super) fn options(&self) -> &[ConfigOption] {
        &self.options
    }

    /// The same as the option `mode`, for editors that have no config options.
    pub(super) fn modes(&self) -> Modes {
        let option = self.options.iter().find(|option| option.id == MODE);
        let values = option.iter().flat_map(|option| option.options.clone());
        Modes {
            current_mode_id: option.map_or(Mode::Supervised, |it| it.current_value.as_str().into()),
            available_modes: values
                .map(|ConfigValue { value, name, description }| ModeInfo {
                    id: value,
                    name,
                    description,
                })
                .collect(),
        }
    }

    /// False if the choice has to wait for the next prompt.
    pub(super) async fn choose(&mut self, id: &str, value: &str) -> Result<bool, Error> {
        let Some(option) = self.options.iter().find(|option| option.id == id) else {
            let ids: Vec<_> = self.options.iter().map(|option| option.id.as_str()).collect();
            return Err(Error::invalid(format!(
                "there is no option `{id}`; the options are: {}",
                ids.join(", ")
            )));
        };
        // A model that is not listed may be tried, and the host has better words for a provider that cannot be used.
        let values: Vec<_> = option.options.iter().map(|it| it.value.as_str()).collect();
        let is_free = [PROVIDER, MODEL].contains(&id) && !value.is_empty();
        if !is_free && !values.contains(&value) {
            return Err(Error::invalid(format!(
                "`{id}` cannot be `{value}`; it takes: {}",
                values.join(", ")
            )));
        }
        let is_default =
            value == DEFAULT && option.options.first().is_some_and(|it| *it == default_value());
        let (mut next, given) = (self.pending(), value.to_owned());
        match id {
            PROVIDER => next = TurnOptions::default().with_mode(next.mode).with_provider(given),
            MODEL => next.model = Some(given),
            MODE => next.mode = Some(given.into()),
            _ if is_default => drop(next.model_options.insert(id.to_owned(), String::new())),
            _ => drop(next.model_options.insert(id.to_owned(), given)),
        }
        let thread = self.gateway.client().thread(&self.thread).await?;
        self.gateway.client().settings(thread.settings.cwd.as_ref(), Some(&thread), &next)?;
        if thread.status != ThreadStatus::Idle {
            self.pending = next;
            return Ok(false);
        }
        let mut change = ThreadChange::default();
        (change.provider, change.model, change.mode) = (next.provider, next.model, next.mode);
        change.model_options = Some(next.model_options);
        self.gateway.client().change_thread(&self.thread, change).await?;
        self.forget_pending();
        Ok(true)
    }

    /// Reads the thread again, and gives the updates that tell what has changed.
    pub(super) async fn refresh(&mut self) -> hostler_host::Result<Vec<Update>> {
        let thread = self.gateway.client().thread(&self.thread).await?;
        // A thread whose provider cannot run now is still shown, so that another can be chosen.
        let next = self.gateway.client().settings(
            thread.settings.cwd.as_ref(),
            Some(&thread),
            &self.pending,
        );
        let settings = next.unwrap_or(thread.settings);
        if self.models.as_ref().is_none_or(|list| list.provider != settings.provider) {
            let lookup = Lookup::default().with_provider(settings.provider.clone());
            let lists =
                self.gateway.client().models(&lookup.with_cwd(PathBuf::from(&settings.cwd))).await;
            self.models = lists.ok().and_then(|mut lists| lists.pop());
        }
        let (providers, max_mode) =
            (self.gateway.client().providers()?, self.gateway.terms()?.max_mode);
        let models = self.models.as_ref().map_or(&[][..], |list| &list.models);
        let mut options = vec![provider_option(&settings, &providers)];
        options.extend(model_options(&settings, models));
        options.push(mode_option(&settings, &providers, &max_mode));

        let mut updates = Vec::new();
        if self.modes().current_mode_id != settings.mode {
            updates.push(Update::Mode { current_mode_id: settings.mode });
        }
        if self.options != options {
            self.options.clone_from(&options);
            updates.push(Update::ConfigOptions { config_options: options });
        }
        Ok(updates)
    }
}

fn provider_option(settings: &ThreadSettings, providers: &[ProviderInfo]) -> ConfigOption {
    let usable = providers.iter().filter(|it| match it.status {
        ProviderStatus::Unknown => it.program.is_some(),
        _ => it.status == ProviderStatus::Ready,
    });
    let values = usable.map(|it| value(&it.name, &it.name, Some(&it.label)));
    select(PROVIDER, "Provider", None, &settings.provider, values.collect())
}

/// The model, and then those of its own options that have a list of values.
fn model_options(settings: &ThreadSettings, models: &[ModelInfo]) -> Vec<ConfigOption> {
    let model = models.iter().find(|model| match &settings.model {
        Some(name) => model.id == *name || model.aliases.contains(name),
        None => model.default,
    });
    let current = model.map(|it| it.id.as_str()).or(settings.model.as_deref()).unwrap_or(DEFAULT);
    let has_default = models.iter().any(|model| model.default || model.id == DEFAULT);
    let listed = models.iter().map(|it| value(&it.id, it.label.as_ref().unwrap_or(&it.id), None));
    let values = (!has_default).then(default_value).into_iter().chain(listed);
    let own = model.iter().flat_map(|model| &model.options);
    let own = own.filter(|option| ![PROVIDER, MODEL, MODE].contains(&option.id.as_str()));
    let own = own.filter_map(|option| own_option(settings, option));
    [select(MODEL, "Model", Some("model"), current, values.collect())]
        .into_iter()
        .chain(own)
        .collect()
}

fn own_option(settings: &ThreadSettings, option: &OptionInfo) -> Option<ConfigOption> {
    let mut values = match option.kind {
        OptionKind::Select => {
            option.choices.iter().map(|it| value(&it.value, &it.label, None)).collect()
        }
        OptionKind::Toggle => vec![value("true", "On", None), value("false", "Off", None)],
        _ => return None,
    };
    if option.default.is_none() && values.iter().all(|it| it.value != DEFAULT) {
        values.insert(0, default_value());
    }
    let current = settings.options.model_options.get(&option.id).or(option.default.as_ref());
    let category = if option.id == OptionInfo::THINKING { "thought_level" } else { "model_config" };
    Some(select(
        &option.id,
        &option.label,
        Some(category),
        current.map_or(DEFAULT, String::as_str),
        values,
    ))
}

fn mode_option(
    settings: &ThreadSettings,
    providers: &[ProviderInfo],
    max_mode: &Mode,
) -> ConfigOption {
    let provider = providers.iter().find(|it| it.name == settings.provider);
    let is_offered = |mode: &Mode| {
        !mode.is_wider_than(max_mode)
            && provider.is_some_and(|it| it.capabilities.modes.contains(mode))
    };
    let modes = Mode::NAMES.iter().map(|name| Mode::from(*name));
    let values = modes.filter(|mode| is_offered(mode) || *mode == settings.mode).map(|mode| {
        let (name, description) = match mode {
            Mode::ReadOnly => ("Read only", "Reads, and is refused the rest"),
            Mode::Plan => ("Plan", "Reads, and ends with a plan to approve"),
            Mode::Supervised => ("Supervised", "Asks for all but reading"),
            Mode::AcceptEdits => ("Accept edits", "Changes files in the folder without asking"),
            Mode::Auto => ("Auto", "Does what the agent's own sandbox or judge allows"),
            _ => ("Full", "Does all that no deny rule forbids"),
        };
        value(mode.as_str(), name, Some(description))
    });
    select(MODE, "Mode", Some("mode"), settings.mode.as_str(), values.collect())
}

/// The current value is always among the others.
fn select(
    id: &str,
    name: &str,
    category: Option<&'static str>,
    current: &str,
    mut options: Vec<ConfigValue>,
) -> ConfigOption {
    if options.iter().all(|it| it.value != current) {
        options.push(value(current, current, None));
    }
    ConfigOption {
        id: id.to_owned(),
        name: name.to_owned(),
        category,
        current_value: current.to_owned(),
        options,
    }
}

fn value(value: &str, name: &str, description: Option<&str>) -> ConfigValue {
    ConfigValue {
        value: value.to_owned(),
        name: name.to_owned(),
        description: description.map(str::to_owned),
    }
}

fn default_value() -> ConfigValue {
    value(DEFAULT, "Default", Some("The provider's own choice"))
}
