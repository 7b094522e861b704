//! Adding and updating: first a copy is made and checked, with nothing of it run, and after a yes it is installed.

use hostler_protocol::PluginInfo;

use super::destinations::destinations;
use super::shelf::tidy;
use super::{Installed, Plugin, Shelf, fetch};
use crate::config::values::read_text;
use crate::config::{Config, LoadedPlugin, read_manifest, reason_of};
use crate::consent::Consent;
use crate::error::{Doing, Result, mistake};
use crate::home::Home;
use crate::plan::Context;
use crate::schema;
use crate::secrets::Secrets;

const MAX_PLUGINS: usize = 64;

/// A plugin that is ready to be installed, and of which nothing has run.
#[non_exhaustive]
pub struct PluginReview {
    /// What to show before asking for consent, which is needed if it has `programs`.
    pub plugin: PluginInfo,
    /// The installed version is the same, programs included.
    pub is_unchanged: bool,
    /// What each identity check runs: an entry of `programs` by its name, then its arguments.
    pub identity_checks: Vec<Vec<String>>,
    /// A secret of the user's would go where the installed version does not send it.
    pub moves_secrets: bool,
    is_update: bool,
    draft: Draft,
}

/// Dropping it removes its files, or else those of the version that it replaced.
struct Draft {
    installed: Installed,
    home: Home,
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.installed.hold = None;
        tidy(&self.home);
    }
}

impl Context {
    pub(crate) async fn review_plugin(&self, source: &str) -> Result<PluginReview> {
        self.review(fetch::locate(source)?, None).await
    }

    pub(crate) async fn review_plugin_update(&self, id: &str) -> Result<PluginReview> {
        let old = Shelf::load(&self.home)?.find(id)?.clone();
        self.review(old.source.clone(), Some(old)).await
    }

    async fn review(&self, source: String, old: Option<Installed>) -> Result<PluginReview> {
        let mut draft =
            Draft { installed: Installed::draft(&self.home, source)?, home: self.home.clone() };
        let new = &mut draft.installed;
        new.digest = fetch::fetch(&new.source, &new.folder(&self.home), &self.env).await?;
        let plugin = read_manifest(self, new)?;
        new.id.clone_from(&plugin.id);
        if let Some(old) = old.as_ref().filter(|old| old.id != new.id) {
            let message =
                format!("{} now has the plugin `{}`, not `{}`", new.source, new.id, old.id);
            return Err(mistake("bad_plugin", message, "remove the one, and add the other"));
        }
        self.examine(&plugin, new);

        let mut shelf = Shelf::load(&self.home)?;
        self.place(&mut shelf, new.clone(), old.is_some())?;
        let config = self.config_of(&shelf)?;
        let loaded = loaded(&config, &new.id)?;
        if loaded.providers.is_empty() {
            let reasons: Vec<_> =
                loaded.problems.iter().map(|(entry, why)| format!("{entry}: {why}")).collect();
            let mut failure = mistake(
                "bad_plugin",
                format!("`{}` has no provider that loads", new.id),
                "docs/plugins.md describes the manifest",
            );
            failure.details = (!reasons.is_empty()).then(|| reasons.join("\n"));
            return Err(failure);
        }
        self.check_claims(&config, &new.id)?;
        new.refused.clone_from(&loaded.problems);
        let plugin = self.describe(&config, loaded)?;
        Ok(PluginReview {
            is_unchanged: old.as_ref().is_some_and(|old| self.is_same(old, new)),
            identity_checks: identity_checks(&loaded.plugin),
            moves_secrets: old.is_some() && self.moves_secrets(&config, &new.id),
            is_update: old.is_some(),
            plugin,
            draft,
        })
    }

    /// The checks that are too slow for every reading of the config.
    fn examine(&self, plugin: &Plugin, new: &mut Installed) {
        let mut outcomes = Vec::new();
        for (name, program) in &plugin.programs {
            let pattern = program.identity.as_ref().map(|it| regex::Regex::new(&it.pattern));
            let outcome = match pattern {
                Some(Err(_)) => Err("its identity's `pattern` is no regular expression".to_owned()),
                _ => {
                    self.pin(&program.place).map(|pin| drop(new.programs.insert(name.clone(), pin)))
                }
            };
            outcomes.push((format!("programs.{name}"), outcome));
        }
        for (name, path) in &plugin.icons {
            let text = read_text(path).map_err(|error| error.to_string());
            outcomes.push((
                format!("icons.{name}"),
                text.and_then(|svg| crate::extensions::check_icon(&svg)),
            ));
        }
        for (table, kinds) in
            [("item_kinds", &plugin.item_kinds), ("state_kinds", &plugin.state_kinds)]
        {
            for (name, kind) in kinds {
                let problem =
                    kind.schema().map_or_else(|it| Some(it.message), |it| schema::problem_in(&it));
                let outcome = problem.map_or(Ok(()), |why| Err(format!("bad schema: {why}")));
                outcomes.push((format!("{table}.{name}"), outcome));
            }
        }
        let refusals =
            outcomes.into_iter().filter_map(|(entry, outcome)| Some((entry, outcome.err()?)));
        new.refused.extend(refusals.map(|(entry, why)| (entry, reason_of(&why, &plugin.folder))));
    }

    /// An update keeps what the user has set.
    fn place(&self, shelf: &mut Shelf, mut new: Installed, is_update: bool) -> Result<()> {
        let (id, count) = (&new.id, shelf.plugins.len());
        let taken = |owner: &str, hint: &str| {
            let message =
                format!("the id `{id}` of the plugin from {} is taken by {owner}", new.source);
            Err(mistake("plugin_exists", message, hint))
        };
        match shelf.find(id) {
            Ok(old) if is_update => {
                (new.enabled, new.settings) = (old.enabled, old.settings.clone())
            }
            Err(gone) if is_update => return Err(gone),
            Ok(old) => {
                let hint = format!("run `hostler plugin update {id}`, or remove that one first");
                return taken(&format!("the plugin from {}", old.source), &hint);
            }
            Err(_) if self.kinds.get(id).is_some() || id == "hostler" => {
                return taken(&format!("the built-in `{id}`"), "give it another id");
            }
            Err(_) if count >= MAX_PLUGINS => {
                let message = format!("there can be {MAX_PLUGINS} plugins at most");
                return Err(mistake("too_many_plugins", message, "remove one"));
            }
            Err(_) => {}
        }
        shelf.put(new);
        Ok(())
    }

    fn is_same(&self, old: &Installed, new: &Installed) -> bool {
        let found = |it: &Installed| {
            let folder = it.folder(&self.home);
            let outside = it.programs.values().filter(|pin| !pin.path.starts_with(&folder));
            outside.cloned().collect::<Vec<_>>()
        };
        let is_intact =
            Consent::new(&self.home, old.programs.values().cloned().collect(), "").check().is_ok();
        is_intact
            && old.hold.is_some()
            && old.digest == new.digest
            && old.refused.keys().eq(new.refused.keys())
            && found(old) == found(new)
    }

    fn moves_secrets(&self, new: &Config, id: &str) -> bool {
        let old = self.config().map(|old| destinations(&old, id)).unwrap_or_default();
        !destinations(new, id).is_subset(&old)
    }

    pub(crate) async fn install_plugin(&self, review: PluginReview) -> Result<PluginInfo> {
        let new = &review.draft.installed;
        let mut shelf = Shelf::load(&self.home)?;
        self.place(&mut shelf, new.clone(), review.is_update)?;
        let config = self.config_of(&shelf)?;
        let mut profiles: Vec<_> = config
            .profiles
            .iter()
            .filter(|it| it.is_of_plugin(&new.id) && it.consent.is_some())
            .collect();
        profiles.dedup_by_key(|it| (it.command.first(), &it.declaration.identity));
        for profile in profiles {
            self.require_identity(&config, profile).await?;
        }
        Shelf::change(&self.home, |shelf| {
            self.place(shelf, new.clone(), review.is_update)?;
            // A removal that was cut short may have left those of another plugin of this id.
            if review.is_update {
                Ok(())
            } else {
                Secrets::of(&self.home).forget_plugin(&new.id, &self.env)
            }
        })?;
        self.describe(&config, loaded(&config, &new.id)?)
    }
}

fn identity_checks(plugin: &Plugin) -> Vec<Vec<String>> {
    let checks = plugin.programs.iter().filter_map(|(name, program)| {
        Some([std::slice::from_ref(name), &program.identity.as_ref()?.args].concat())
    });
    checks.collect()
}

pub(super) fn loaded<'a>(config: &'a Config, id: &str) -> Result<&'a LoadedPlugin> {
    config.plugins.iter().find(|it| it.plugin.id == id).ok_or("it is gone").doing("read the plugin")
}
