//! Who decides a thread's settings: the turn, else the thread, else its persona, else the config.

use std::path::Path;

use hostler_protocol::{ThreadOptions, ThreadSettings};

use super::{Context, caller_tools, route};
use crate::config::values::{check_mode, split_provider};
use crate::config::{Config, Origin, Persona};
use crate::error::{Result, mistake};
use crate::options::TurnOptions;
use crate::{labels, trust};

/// They are repeated in every `thread.updated` and checkpoint.
const MAX_INSTRUCTION_BYTES: usize = 64 << 10;

impl Context {
    pub(super) fn choose(
        &self,
        config: &Config,
        cwd: &Path,
        current: Option<&ThreadSettings>,
        options: &TurnOptions,
    ) -> Result<ThreadSettings> {
        let mut settings = starting_point(config, cwd, current)?;
        let mut is_persona_new = false;
        if let Some(name) = &options.persona {
            let named = (!name.is_empty()).then(|| config.persona(name)).transpose()?;
            let name = named.map(|persona| persona.info.name.clone());
            is_persona_new = std::mem::replace(&mut settings.persona, name) != settings.persona;
        }
        let persona = config.persona_of(&settings)?;
        self.choose_model(config, &mut settings, persona, is_persona_new, options)?;
        if let Some(text) = &options.instructions {
            settings.instructions = checked_instructions(text)?;
        }
        if let Some(chain) = &options.fallback {
            settings.fallback = Some(route::checked_chain(config, chain)?);
        }
        if let Some(tools) = &options.tools {
            settings.tools = caller_tools::checked(tools)?;
        }
        settings.delegation = options.delegation.or(settings.delegation);
        let personas = persona.filter(|_| is_persona_new).and_then(|it| it.info.mode.clone());
        let mode = options.mode.clone().or(personas).unwrap_or(settings.mode);
        settings.mode = check_mode(mode, &Origin::flag("--mode"))
            .map_err(|refusal| refusal.with_code("bad_mode".to_owned()))?;
        Ok(settings)
    }

    /// The provider, and all that is meant for it alone.
    fn choose_model(
        &self,
        config: &Config,
        settings: &mut ThreadSettings,
        persona: Option<&Persona>,
        is_persona_new: bool,
        options: &TurnOptions,
    ) -> Result<()> {
        let given = ThreadOptions::default()
            .with_base_url(options.base_url.as_deref().map(|url| url.trim().to_owned()))
            .with_key_env(options.key_env.clone());
        let default = || match &config.default_provider {
            Some(choice) => Ok(choice.clone()),
            None => self.first_ready(config, &given),
        };
        let named = options.provider.as_deref().map(|choice| split_provider(choice).0);
        let held = Some(settings.provider.as_str()).filter(|name| !name.is_empty());
        let personas = persona.and_then(|persona| persona.info.provider.as_deref());
        let decided = named.or(held).or(personas);
        let background = config.background_provider.as_deref();
        let background = background.filter(|_| decided.is_none() && options.is_background());
        let choice = decided.or(background).map_or_else(default, |it| Ok(it.to_owned()))?;

        let (provider, model) = split_provider(&choice);
        let is_provider_new = provider != settings.provider;
        if is_provider_new {
            set_provider(settings, provider);
            settings.model = model.map(str::to_owned);
        }
        // A persona that names no provider was written for the default one.
        let is_personas_provider = || match personas {
            Some(name) => name == provider,
            None => {
                background.is_none() && default().is_ok_and(|it| split_provider(&it).0 == provider)
            }
        };
        if let Some(persona) = persona.filter(|_| is_provider_new || is_persona_new)
            && settings.options.base_url.is_none()
            && is_personas_provider()
        {
            settings.model = persona.info.model.clone().or(settings.model.take());
            settings.options.model_options.extend(persona.options.clone());
        }
        if given.base_url.is_some() && given.base_url != settings.options.base_url {
            set_provider(settings, provider);
            settings.options.base_url = given.base_url;
        }
        settings.options.key_env = given.key_env.or(settings.options.key_env.take());
        settings.model = chosen_model(options)?.or(settings.model.take());
        settings.model.as_deref().map_or(Ok(()), |model| labels::check_plain("model", model))?;
        settings.options.model_options.extend(options.model_options.clone());
        settings.options.model_options.retain(|_, value| !value.is_empty());
        Ok(())
    }
}

/// Drops all that was meant for the earlier provider. An empty name leaves the thread with none.
pub(crate) fn set_provider(settings: &mut ThreadSettings, name: &str) {
    settings.provider = name.to_owned();
    (settings.model, settings.options) = (None, ThreadOptions::default());
}

/// A new thread has no provider yet.
fn starting_point(
    config: &Config,
    cwd: &Path,
    current: Option<&ThreadSettings>,
) -> Result<ThreadSettings> {
    let Some(current) = current else {
        let folder = trust::existing_folder(cwd)?;
        return Ok(ThreadSettings::new(folder.to_string_lossy(), "", config.default_mode.clone()));
    };
    let hint = "a thread stays in its folder: bring that back, or start a new thread";
    trust::existing_folder(current.cwd.as_ref()).map_err(|it| it.with_hint(hint.to_owned()))?;
    Ok(current.clone())
}

fn chosen_model(options: &TurnOptions) -> Result<Option<String>> {
    let with_provider = options.provider.as_deref().and_then(|name| split_provider(name).1);
    match (with_provider, options.model.as_deref().filter(|model| !model.is_empty())) {
        (Some(first), Some(second)) if first != second => {
            let message = format!("two models are named: `{first}` and `{second}`");
            Err(mistake("two_models", message, "give PROVIDER:MODEL or --model, not both"))
        }
        (first, second) => Ok(first.or(second).map(str::to_owned)),
    }
}

/// Blank text takes the thread's instructions away.
fn checked_instructions(text: &str) -> Result<Option<String>> {
    if text.len() > MAX_INSTRUCTION_BYTES {
        let message =
            format!("the instructions have {} bytes, and the limit is 64 KiB", text.len());
        return Err(mistake("instructions_too_large", message, "put them in AGENTS.md"));
    }
    Ok((!text.trim().is_empty()).then(|| text.to_owned()))
}
