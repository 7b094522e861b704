//! A plugin as the user sees it: what it is, and what it receives.

use std::collections::{BTreeMap, BTreeSet};

use hostler_protocol::{PluginInfo, PluginProblem, PluginProgram, PluginProvider, SettingType};
use serde_json::Value;

use super::ProgramPlace;
use super::claims::claims;
use super::programs::shebang;
use crate::config::{
    Config, KeySource, LoadedPlugin, Profile, Text, provider_table, written_provider,
};
use crate::error::Result;
use crate::plan::Context;
use crate::secrets::Secrets;

impl Context {
    pub(crate) fn plugins(&self) -> Result<Vec<PluginInfo>> {
        let config = self.config()?;
        let mut all: Vec<_> =
            config.plugins.iter().map(|it| self.describe(&config, it)).collect::<Result<_>>()?;
        all.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(all)
    }

    pub(super) fn describe(&self, config: &Config, loaded: &LoadedPlugin) -> Result<PluginInfo> {
        let LoadedPlugin { plugin, source, providers, problems } = loaded;
        let mut settings = plugin.settings.clone();
        for setting in settings.iter_mut().filter(|it| it.kind == SettingType::Secret) {
            setting.is_set =
                Secrets::of(&self.home).of_plugin(&plugin.id, &setting.name).is_set()?;
        }
        let programs = plugin.programs.iter().filter_map(|(name, program)| {
            let (pin, is_own) =
                (program.pin.as_ref()?, matches!(program.place, ProgramPlace::Own(_)));
            let shown = PluginProgram::new(name, pin.target.to_string_lossy(), &pin.sha256, is_own);
            Some(shown.with_shebang(shebang(&pin.target)))
        });
        let profiles = providers.iter().filter_map(|name| config.profile(name));
        let providers = profiles
            .map(|it| Ok(provider(it, &written_provider(self, plugin, &it.name)?)))
            .collect::<Result<Vec<_>>>()?;
        let problems = problems.iter().map(|(entry, reason)| PluginProblem::new(entry, reason));
        Ok(PluginInfo::new(&plugin.id, source, plugin.enabled)
            .with_version(plugin.version.clone())
            .with_description(plugin.description.clone())
            .with_providers(providers)
            .with_settings(settings)
            .with_programs(Vec::from_iter(programs))
            .with_credential_folders(Vec::from_iter(claims(config, &plugin.id)))
            .with_icons(names(&plugin.icons))
            .with_item_kinds(names(&plugin.item_kinds))
            .with_state_kinds(names(&plugin.state_kinds))
            .with_problems(Vec::from_iter(problems)))
    }
}

fn names<T>(entries: &BTreeMap<String, T>) -> Vec<String> {
    entries.keys().cloned().collect()
}

fn provider(profile: &Profile, written: &Value) -> PluginProvider {
    let declaration = &profile.declaration;
    let texts = profile.env.values().chain(profile.headers.values()).chain(&profile.base_url);
    let mut variables: BTreeSet<_> = texts
        .filter_map(|text| if let Text::Variable(name) = &text.value { Some(name) } else { None })
        .chain(&profile.pass_env)
        .collect();
    if let Some(KeySource::Variable(name)) = profile.key.as_ref().map(|key| &key.value) {
        variables.insert(name);
    }
    // A built-in agent's are no news.
    if profile.consent.is_some() {
        variables.extend(declaration.variables.iter().chain(&declaration.key_variables));
        variables.extend(&declaration.home_variable);
    }
    let base_url = profile.base_url.as_ref().and_then(|url| match &url.value {
        Text::Literal(url) => Some(url.clone()),
        _ => None,
    });
    PluginProvider::new(&profile.name, &profile.kind.name, provider_table(&profile.name, written))
        .with_hosts(declaration.hosts.clone())
        .with_base_url(base_url)
        .with_variables(Vec::from_iter(variables.into_iter().cloned()))
}
