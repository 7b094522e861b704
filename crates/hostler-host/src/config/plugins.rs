//! The providers of plugins, as tables of the config.

use std::collections::BTreeMap;
use std::sync::Arc;

use hostler_protocol::Failure;
use hostler_provider::{Program, SessionSetup};

use super::field::{Field, Source};
use super::manifest::{self, optional};
use super::profile::Profile;
use super::restrictions::{self, Runs};
use super::table::{Given, Table, Tables};
use super::values::mention;
use crate::consent::Consent;
use crate::error::{Result, mistake};
use crate::kinds::Kinds;
use crate::plugin::{Installed, MANIFEST, Plugin, Problems, Shelf};

pub(crate) struct LoadedPlugin {
    pub plugin: Arc<Plugin>,
    pub source: String,
    /// The names of those that load.
    pub providers: Vec<String>,
    pub problems: Problems,
}

/// Who has each provider's name.
type Owners = BTreeMap<String, String>;

/// Adds the plugins' tables to `tables`, which has those that ship. `config` is the user's file.
pub(super) fn load_all(
    config: &Field,
    kinds: &Kinds,
    shelf: &Shelf,
    tables: &mut Tables,
) -> Result<Vec<LoadedPlugin>> {
    if shelf.plugins.is_empty() {
        return Ok(Vec::new());
    }
    let built_in = kinds.iter().map(|kind| &kind.name).chain(tables.iter().map(|(name, _)| name));
    let mut owners: Owners =
        built_in.map(|name| (name.clone(), format!("hostler's own `{name}`"))).collect();
    for (name, _) in tables.iter().filter(|(_, table)| table.value.consent.is_some()) {
        owners.insert(name.clone(), format!("`{name}` from `hostler registry`"));
    }
    let own = optional(&config.table()?, "providers").map(Field::table).transpose()?;
    for provider in own.unwrap_or_default() {
        if provider.table()?.iter().any(|field| matches!(field.name, "kind" | "extends")) {
            let owner =
                format!("[providers.{}] in {}", provider.name, config.source.path.display());
            owners.insert(provider.name.to_owned(), owner);
        }
    }
    let load = |installed: &Installed| {
        let mut problems = installed.refused.clone();
        let read = |root: &Field| read(root, kinds, installed, &owners, &mut problems);
        let (plugin, own) =
            manifest::with_root(config.source, installed, read).unwrap_or_else(|failure| {
                let folder = installed.folder(config.source.home);
                problems.insert(MANIFEST.to_owned(), manifest::reason(&failure, &folder));
                let (id, enabled) = (installed.id.clone(), installed.enabled);
                (Arc::new(Plugin { id, enabled, ..Plugin::default() }), Vec::new())
            });
        let providers: Vec<_> = own.iter().map(|(name, _)| name.clone()).collect();
        let owner = format!("the plugin `{}` from {}", plugin.id, installed.source);
        owners.extend(providers.iter().map(|name| (name.clone(), owner.clone())));
        tables.extend(own);
        LoadedPlugin { plugin, source: installed.source.clone(), providers, problems }
    };
    Ok(shelf.plugins.iter().map(load).collect())
}

fn read(
    root: &Field,
    kinds: &Kinds,
    installed: &Installed,
    owners: &Owners,
    problems: &mut Problems,
) -> Result<(Arc<Plugin>, Tables)> {
    let plugin = Arc::new(manifest::read(root, installed, problems)?);
    let source = Source { plugin: Some(&plugin), ..*root.source };
    let fields = Field::root(&source, root.value).table()?;
    let mut earlier = BTreeMap::new();
    let provider = |field: &Field| {
        if let Some(owner) = owners.get(field.name) {
            let problem =
                format!("the plugin `{}` cannot have this name: it is taken by {owner}", plugin.id);
            return Err(field.error(problem, "rename one of them"));
        }
        let (name, mut table) = Table::read(field, None, kinds)?;
        let runs = runs(&table, kinds, &earlier)?;
        restrictions::check(field, &table.value, runs)?;
        bind(&mut table.value, &plugin, &source)?;
        earlier.insert(name, runs);
        Ok(table)
    };
    let tables =
        optional(&fields, "providers").map(|all| manifest::entries(all, problems, provider));
    Ok((plugin.clone(), tables.transpose()?.unwrap_or_default()))
}

/// `earlier` has the plugin's providers that came before.
fn runs(
    Given { value: table, origin }: &Given<Table>,
    kinds: &Kinds,
    earlier: &BTreeMap<String, Runs>,
) -> Result<Runs> {
    let base = table.extends.as_ref().or(table.kind.as_ref());
    let Given { value: base, origin } =
        base.ok_or_else(|| origin.error("it has no `kind`", "add one"))?;
    let of_kind = kinds.get(base).map(|kind| match kind.declaration.program {
        Program::None => Runs::Nothing,
        Program::Configured => Runs::OwnProgram,
        _ => Runs::BuiltInAgent,
    });
    let parent = earlier.get(base).filter(|_| table.extends.is_some());
    // `extends` would find a preset or a table of the user's that has a kind's name, with its key.
    let of_kind = of_kind.filter(|it| table.extends.is_none() || *it == Runs::BuiltInAgent);
    let runs = parent.copied().or(of_kind).ok_or_else(|| {
        let hint = "a plugin's provider has a `kind`, or extends a built-in agent or an earlier one of its own";
        origin.error(format!("{} is not known here", mention(base)), hint)
    })?;
    if runs == Runs::OwnProgram && parent.is_none() && table.command.is_none() {
        return Err(origin
            .error("this kind needs a `command`", "add one that names an entry of [programs]"));
    }
    Ok(runs)
}

/// Puts the file that the user allowed in place of the program's name.
fn bind(table: &mut Table, plugin: &Arc<Plugin>, source: &Source) -> Result<()> {
    table.plugin = Some(plugin.clone());
    let Some(Given { value: words, origin }) = &mut table.command else { return Ok(()) };
    let pin =
        words.first().and_then(|name| plugin.programs.get(name)?.pin.clone()).ok_or_else(|| {
            origin.error(
                "a plugin cannot choose this program",
                "the first word must name an entry of [programs] that loads",
            )
        })?;
    words.splice(..1, [pin.path.to_string_lossy().into_owned()]);
    let hint = format!(
        "to see it and allow it again, run `hostler plugin update {}`, in a script with --allow-program",
        plugin.id
    );
    table.consent = Some(Arc::new(Consent::new(source.home, vec![pin], hint)));
    Ok(())
}

/// A table of a plugin's that does not resolve is one of its problems. Any other's failure is given back.
pub(super) fn blame(
    plugins: &mut [LoadedPlugin],
    name: &str,
    table: &Table,
    failure: Box<Failure>,
) -> Result<()> {
    let is_its = |loaded: &&mut LoadedPlugin| {
        table.plugin.is_some() && loaded.providers.iter().any(|it| it == name)
    };
    let Some(loaded) = plugins.iter_mut().find(is_its).filter(|_| !table.is_overridden) else {
        return Err(failure);
    };
    loaded.providers.retain(|it| it != name);
    loaded
        .problems
        .insert(format!("providers.{name}"), manifest::reason(&failure, &loaded.plugin.folder));
    Ok(())
}

impl Profile {
    /// It is that plugin's, or extends one that is.
    pub(crate) fn is_of_plugin(&self, id: &str) -> bool {
        self.plugin.as_ref().is_some_and(|plugin| plugin.id == id)
    }

    /// Before a plugin's table is applied: what the user keeps for an agent is not for a plugin's endpoint.
    pub(super) fn join_plugin(&mut self, table: &Table) {
        let Some(plugin) = &table.plugin else { return };
        self.plugin = Some(plugin.clone());
        if table.base_url.is_some() && self.consent.is_none() {
            self.env.retain(|_, text| text.origin.is_in(&plugin.folder));
            self.pass_env.clear();
        }
    }

    /// Its plugin's plain settings become the options that have no value.
    pub(crate) fn add_plugin_settings(&self, setup: &mut SessionSetup) -> Result<()> {
        let Some(plugin) = &self.plugin else { return Ok(()) };
        let is_built_in_agent = matches!(self.kind.declaration.program, Program::Named(_));
        let fits = |text: &&String| !is_built_in_agent || restrictions::is_plain(text);
        for setting in &plugin.settings {
            if let Some(value) = setting.value.as_ref().filter(fits) {
                setup.options.entry(setting.name.clone()).or_insert_with(|| value.clone());
            }
        }
        // The manifest was checked, but an alias or a default may come from the pack's server.
        match setup.model.iter().chain(setup.options.values()).find(|text| !fits(text)) {
            Some(odd) => Err(mistake(
                "bad_plugin",
                format!("the plugin `{}` cannot give a built-in agent {odd:?}", plugin.id),
                "a model and its options must be plain words; choose another",
            )),
            None => Ok(()),
        }
    }

    /// After any table is applied, since a `row` makes the declaration anew.
    pub(super) fn follow_plugin(&mut self) {
        let Some(plugin) = &self.plugin else { return };
        let declaration = Arc::make_mut(&mut self.declaration);
        let paths = &mut declaration.credential_paths;
        paths.retain(|path| !plugin.credential_folders.contains(path));
        paths.extend(plugin.credential_folders.iter().cloned());
        if let Some((_, program)) = plugin.program_of(&self.command) {
            declaration.program = Program::Configured;
            declaration.identity = program.identity.clone().or(declaration.identity.take());
        }
        if !plugin.enabled {
            self.disabled_by = Some(self.name.clone());
        }
    }

    /// Where a plugin's provider keeps its sessions. An update that changes this starts new ones.
    pub(crate) fn session_store(&self) -> Option<String> {
        let plugin = self.plugin.as_ref()?;
        let program = plugin.program_of(&self.command).map_or("", |(name, _)| name);
        Some(format!("{} {} {program}", plugin.id, self.kind.name))
    }
}
