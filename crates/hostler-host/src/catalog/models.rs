//! What is known of a provider's models, from the config, the last discovery and the shipped catalog.

use hostler_protocol::{
    ModelInfo, ModelList, ModelSource, OptionInfo, OptionKind, Thinking, Timestamp,
};
use hostler_provider::Catalog;

use super::cache::Entry;
use crate::config::Profile;

/// The name that leaves the choice of model to the provider.
pub(crate) const DEFAULT_MODEL: &str = "default";

pub(crate) struct KnownModels<'a> {
    profile: &'a Profile,
    discovered: Option<Entry<Vec<ModelInfo>>>,
    shipped: Option<&'a Catalog>,
}

impl<'a> KnownModels<'a> {
    /// The shipped catalog is of the maker's own endpoint, and replaces any discovery that is older.
    pub(super) fn new(profile: &'a Profile, discovered: Option<Entry<Vec<ModelInfo>>>) -> Self {
        let applies = profile.base_url.is_none() && profile.models_url.is_none();
        let shipped = profile.declaration.catalog.as_ref().filter(|_| applies);
        let discovered = discovered.filter(|entry| shipped.is_none_or(|it| it.as_of <= entry.at));
        Self { profile, discovered, shipped }
    }

    pub(super) fn discovered(&self) -> Option<&Entry<Vec<ModelInfo>>> {
        self.discovered.as_ref()
    }

    /// The model for a thread that names none. An agent's own default would not exist at another endpoint.
    pub(crate) fn configured(&self) -> Option<&'a str> {
        let Profile { model, models, base_url, .. } = self.profile;
        let first = base_url.as_ref().and(models.as_ref()).and_then(|models| models.first());
        model
            .as_ref()
            .or(first.map(|it| &it.id))
            .map(String::as_str)
            .filter(|it| *it != DEFAULT_MODEL)
    }

    pub(super) fn list(&self) -> ModelList {
        let (source, as_of, listed) = self.listed();
        let mut models: Vec<_> = listed.iter().map(|model| self.completed(model.clone())).collect();
        if let Some(configured) = self.configured().map(|name| self.describe(Some(name))) {
            if models.iter().all(|model| model.id != configured.id) {
                models.insert(0, configured.clone());
            }
            models.iter_mut().for_each(|model| model.default = model.id == configured.id);
        }
        ModelList::new(&self.profile.name, source, models).with_as_of(as_of)
    }

    /// The model with this id or alias, or else a custom one. `None` is the provider's own default.
    pub(crate) fn describe(&self, name: Option<&str>) -> ModelInfo {
        let in_force = self.declared().iter().chain(self.listed().2);
        let found = match name {
            // An alias that only an outdated list knows is left to the agent.
            Some(name) => find(in_force, name),
            None => {
                self.discovered_models().iter().chain(self.listed().2).find(|model| model.default)
            }
        };
        self.completed(
            found.cloned().unwrap_or_else(|| ModelInfo::new(name.unwrap_or(DEFAULT_MODEL))),
        )
    }

    fn listed(&self) -> (ModelSource, Option<Timestamp>, &[ModelInfo]) {
        let is_declared = self.profile.models.is_some() && self.profile.models_url.is_none();
        match (&self.discovered, self.shipped) {
            (Some(entry), _) if !is_declared => {
                (ModelSource::Discovered, Some(entry.at), &entry.value)
            }
            (_, Some(catalog)) if !is_declared => {
                (ModelSource::Catalog, Some(catalog.as_of), &catalog.models)
            }
            _ => (ModelSource::Config, None, self.declared()),
        }
    }

    fn declared(&self) -> &[ModelInfo] {
        self.profile.models.as_deref().unwrap_or_default()
    }

    fn discovered_models(&self) -> &[ModelInfo] {
        self.discovered.as_ref().map_or(&[], |entry| &entry.value)
    }

    /// Each fact is the config's, else the provider's, else the catalog's.
    fn completed(&self, mut model: ModelInfo) -> ModelInfo {
        let Profile { declaration, context_window, thinking, .. } = self.profile;
        let shipped = self.shipped.map_or(&[][..], |catalog| &catalog.models);
        let [own, told, ours] = [self.declared(), self.discovered_models(), shipped]
            .map(|models| find(models.iter(), &model.id));
        let for_all = ModelInfo::new("").with_context_window(*context_window);
        let for_all = thinking.iter().fold(for_all, |model, setting| setting.apply_to(model));
        let unknown = ModelInfo::new("").with_options(declaration.options.clone());
        let sources = || [own, Some(&for_all), told, ours].into_iter().flatten();

        model.label = sources().find_map(|it| it.label.clone());
        model.context_window = sources().find_map(|it| it.context_window);
        model.aliases =
            own.filter(|it| !it.aliases.is_empty()).map_or(model.aliases, |it| it.aliases.clone());
        let (kind, option) = sources()
            .chain([&unknown])
            .find_map(thinking_of)
            .filter(|(kind, _)| declaration.capabilities.thinking.contains(kind))
            .unwrap_or((Thinking::None, None));
        let describes = |it: &&ModelInfo| it.thinking.is_some() || !it.options.is_empty();
        let others =
            [told, ours].into_iter().flatten().find(describes).unwrap_or(&unknown).options.iter();
        let others = others.filter(|option| option.id != OptionInfo::THINKING);
        model.options = option.into_iter().chain(others).cloned().collect();
        model.with_thinking(kind)
    }
}

/// An id outranks another model's alias.
fn find<'a>(
    models: impl Iterator<Item = &'a ModelInfo> + Clone,
    name: &str,
) -> Option<&'a ModelInfo> {
    let has_alias =
        |model: &&ModelInfo| model.aliases.iter().any(|it| it.eq_ignore_ascii_case(name));
    models.clone().find(|model| model.id == name).or_else(|| models.clone().find(has_alias))
}

/// `None` if this source does not know.
fn thinking_of(model: &ModelInfo) -> Option<(Thinking, Option<&OptionInfo>)> {
    let option = model.options.iter().find(|option| option.id == OptionInfo::THINKING);
    let implied = option.map(|option| match option.kind {
        OptionKind::Select => Thinking::Levels,
        OptionKind::Toggle => Thinking::Switch,
        _ => Thinking::Budget,
    });
    Some((model.thinking.clone().or(implied)?, option))
}
