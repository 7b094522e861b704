//! Changes to a plugin that is installed.

use hostler_protocol::{PluginSetting, SettingType};
use hostler_provider::Secret;

use super::review::loaded;
use super::shelf::tidy;
use super::{Shelf, check_value};
use crate::config::read_manifest;
use crate::config::values::{read_text, suggest};
use crate::error::{Doing, Result, mistake};
use crate::plan::Context;
use crate::secrets::Secrets;

impl Context {
    pub(crate) fn set_plugin_enabled(&self, id: &str, enabled: bool) -> Result<()> {
        Shelf::change(&self.home, |shelf| shelf.find(id).map(|plugin| plugin.enabled = enabled))
    }

    pub(crate) fn set_plugin_setting(
        &self,
        id: &str,
        name: &str,
        value: Option<&str>,
    ) -> Result<()> {
        Shelf::change(&self.home, |shelf| {
            let setting = self.setting(shelf, id, name)?;
            if setting.kind == SettingType::Secret {
                let place = Secrets::of(&self.home).of_plugin(id, name);
                return value.map_or_else(
                    || place.remove(&self.env).map(drop),
                    |it| self.set_secret(&place, &Secret::new(it)),
                );
            }
            let refuse = |problem: &str| {
                mistake("bad_setting", format!("the value of `{name}` {problem}"), "give another")
            };
            let before = self.config_of(shelf)?;
            let settings = &mut shelf.find(id)?.settings;
            match value {
                Some(value) => {
                    check_value(&setting, value).map_err(|problem| refuse(&problem))?;
                    settings.insert(name.to_owned(), value.to_owned())
                }
                None => settings.remove(name),
            };
            let (known, after) = (&loaded(&before, id)?.problems, self.config_of(shelf)?);
            let new =
                loaded(&after, id)?.problems.iter().find(|(entry, _)| !known.contains_key(*entry));
            new.map_or(Ok(()), |(_, why)| Err(refuse(&format!("does not fit: {why}"))))
        })
    }

    fn setting(&self, shelf: &mut Shelf, id: &str, name: &str) -> Result<PluginSetting> {
        let plugin = read_manifest(self, shelf.find(id)?)?;
        plugin.setting(name).cloned().ok_or_else(|| {
            let hint = suggest(name, plugin.settings.iter().map(|it| it.name.as_str()));
            mistake("unknown_setting", format!("the plugin `{id}` has no such setting"), hint)
        })
    }

    pub(crate) fn remove_plugin(&self, id: &str) -> Result<()> {
        Shelf::change(&self.home, |shelf| {
            shelf.find(id)?;
            let was_sound = self.config_of(shelf).is_ok();
            shelf.plugins.retain(|plugin| plugin.id != id);
            if let Some(failure) = self.config_of(shelf).err().filter(|_| was_sound) {
                let message = format!("the config needs the plugin `{id}`: {}", failure.message);
                let hint = format!(
                    "take its providers out of the config, or run `hostler plugin disable {id}`"
                );
                return Err(mistake("plugin_in_use", message, hint));
            }
            Secrets::of(&self.home).forget_plugin(id, &self.env)
        })?;
        tidy(&self.home);
        Ok(())
    }

    pub(crate) fn plugin_icon(&self, id: &str, name: &str) -> Result<String> {
        let plugin = read_manifest(self, Shelf::load(&self.home)?.find(id)?)?;
        let path = plugin.icons.get(name).ok_or_else(|| {
            let message = format!("the plugin `{id}` has no icon `{name}`");
            mistake("unknown_icon", message, "`hostler plugin list --json` names its icons")
        })?;
        let svg = read_text(path).doing("read the icon")?;
        crate::extensions::check_icon(&svg).doing("read the icon")?;
        Ok(svg)
    }
}
