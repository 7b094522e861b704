//! The config file. docs/config.md is its reference.

mod add;
mod continuity;
mod delegation;
mod field;
mod installed;
mod manifest;
mod mcp;
mod models;
mod persona;
mod plugins;
mod profile;
mod restrictions;
mod row;
mod show;
mod spending;
mod switch;
mod table;
pub(crate) mod values;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler_protocol::Mode;
use hostler_provider::Declaration;

pub use self::add::NewProvider;
pub(crate) use self::delegation::Delegation;
pub(crate) use self::field::Origin;
use self::field::{Author, Field, Source};
pub(crate) use self::installed::{check_installed, check_unneeded};
pub(crate) use self::manifest::{read_manifest, reason_of, written_provider};
use self::mcp::McpTable;
pub(crate) use self::models::ThinkingSetting;
pub(crate) use self::persona::Persona;
pub(crate) use self::plugins::LoadedPlugin;
pub(crate) use self::profile::Profile;
pub(crate) use self::show::table as provider_table;
pub(crate) use self::spending::Budgets;
pub(crate) use self::switch::set_enabled;
pub(crate) use self::table::{Given, KeySource, Text};
use self::table::{Table, Tables, variable_glob};
use self::values::{check_mode, read_text, suggest};
use crate::error::{Result, mistake};
use crate::kinds::Kinds;
use crate::plan::Context;
use crate::plugin::Shelf;
use crate::policy::{RULE_HINT, Rule};
use crate::prices::Rates;
use crate::secrets::Store;

const KEYS: &[&str] = &[
    "default_provider",
    "default_mode",
    "max_mode",
    "workspace_roots",
    "fallback",
    "background",
    "budget",
    "delegation",
    "prices",
    "pass_env",
    "allow",
    "deny",
    "idle_timeout",
    "request_timeout",
    "stall_timeout",
    "instructions",
    "skill_folders",
    "mcp_servers",
    "personas",
    "secret_store",
    "providers",
];

/// None is longer than a year, so each can be added to an `Instant`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timeouts {
    pub idle: Duration,
    pub request: Duration,
    pub stall: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let minutes = |count: u64| Duration::from_secs(count * 60);
        Self { idle: minutes(5), request: minutes(60), stall: minutes(5) }
    }
}

pub(crate) struct Config {
    /// Where the file is, or would be.
    pub path: PathBuf,
    /// `PROVIDER` or `PROVIDER:MODEL`.
    pub default_provider: Option<String>,
    pub default_mode: Mode,
    pub max_mode: Mode,
    /// Where the HTTP API may have agents work. `None` is anywhere.
    pub workspace_roots: Option<Vec<PathBuf>>,
    /// For providers that have no chain of their own.
    pub fallback: Vec<String>,
    /// The default of detached turns, in the same form.
    pub background_provider: Option<String>,
    /// Of detached turns.
    pub max_concurrent: Option<usize>,
    pub budgets: Budgets,
    pub delegation: Delegation,
    /// By `MODEL` or `PROVIDER:MODEL`.
    pub prices: BTreeMap<String, Rates>,
    pub pass_env: Vec<String>,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub timeouts: Timeouts,
    pub instructions: Option<String>,
    pub skill_folders: Vec<PathBuf>,
    pub mcp_servers: Vec<McpTable>,
    pub personas: Vec<Persona>,
    pub plugins: Vec<LoadedPlugin>,
    pub secret_store: Store,
    /// In the order in which the default is chosen.
    pub profiles: Vec<Profile>,
}

impl Config {
    pub(crate) fn load(context: &Context, shelf: &Shelf) -> Result<Self> {
        let path = context.config_path()?;
        let text = Self::read(&path, context.config_file.is_some())?;
        Self::parse_with(&Source::of_user(context, &path, &text), &context.kinds, shelf)
    }

    fn read(path: &Path, must_exist: bool) -> Result<String> {
        match read_text(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !must_exist => {
                Ok(String::new())
            }
            read => read.map_err(|error| {
                let message = format!("cannot read the config file {}: {error}", path.display());
                mistake("bad_config", message, "check its path and permissions")
            }),
        }
    }

    fn parse(source: &Source, kinds: &Kinds) -> Result<Self> {
        Self::parse_with(source, kinds, &Shelf::load(source.home)?)
    }

    fn parse_with(source: &Source, kinds: &Kinds, shelf: &Shelf) -> Result<Self> {
        let mut config = Self {
            path: source.path.to_owned(),
            default_provider: None,
            default_mode: Mode::Supervised,
            max_mode: Mode::Full,
            workspace_roots: None,
            fallback: Vec::new(),
            background_provider: None,
            max_concurrent: None,
            budgets: Budgets::default(),
            delegation: Delegation::default(),
            prices: BTreeMap::new(),
            pass_env: Vec::new(),
            allow: Vec::new(),
            deny: Vec::new(),
            timeouts: Timeouts::default(),
            instructions: None,
            skill_folders: Vec::new(),
            mcp_servers: Vec::new(),
            personas: Vec::new(),
            plugins: Vec::new(),
            secret_store: Store::File,
            profiles: Vec::new(),
        };
        let root = source.parse()?;
        let fields = Field::root(source, &root).table()?;
        let mut shipped = shipped_tables(source, kinds)?;
        shipped.extend(installed::tables(source, kinds));
        config.plugins =
            plugins::load_all(&Field::root(source, &root), kinds, shelf, &mut shipped)?;
        let (mut tables, mut default_provider, mut fallback) = (Vec::new(), None, Vec::new());
        let mut servers = Vec::new();
        for field in &fields {
            match field.name {
                "default_provider" => default_provider = Some(continuity::choice(field)?),
                "fallback" => fallback = continuity::chain(field)?,
                // These name providers and servers, so they are read last.
                "background" | "personas" => {}
                "budget" => config.budgets = spending::budgets(field)?,
                "delegation" => config.delegation = Delegation::read(field)?,
                "prices" => config.prices = spending::prices(field)?,
                "default_mode" => config.default_mode = mode(field)?,
                "max_mode" => config.max_mode = mode(field)?,
                "workspace_roots" => config.workspace_roots = Some(field.list(|it| it.path())?),
                "pass_env" => config.pass_env = field.list(variable_glob)?,
                "allow" => config.allow = field.list(rule)?,
                "deny" => config.deny = field.list(rule)?,
                "idle_timeout" => config.timeouts.idle = field.duration()?,
                "request_timeout" => config.timeouts.request = field.positive_duration()?,
                "stall_timeout" => config.timeouts.stall = field.positive_duration()?,
                "secret_store" => config.secret_store = secret_store(field)?,
                "instructions" => config.instructions = Some(field.text()?),
                "skill_folders" => config.skill_folders = field.list(folder)?,
                "mcp_servers" => {
                    for server in &field.table()? {
                        config.mcp_servers.extend(McpTable::read(server)?);
                        servers.push(server.name);
                    }
                }
                "providers" => {
                    for provider in &field.table()? {
                        let base = shipped.extract_if(.., |(name, _)| name == provider.name).last();
                        tables.push(Table::read(provider, base.map(|(_, it)| it.value), kinds)?);
                    }
                }
                _ => return Err(field.unknown(KEYS)),
            }
        }
        tables.append(&mut shipped);
        config.profiles = profile::resolve_all(kinds, &tables, &mut config.plugins)?;
        config.default_provider =
            default_provider.map(|it| config.check_choice(&it)).transpose()?;
        config.fallback =
            fallback.iter().map(|it| config.check_choice(it)).collect::<Result<_>>()?;
        for (_, Given { value: table, .. }) in &tables {
            let summarizer = &table.rotation.summarizer;
            for choice in table.fallback.iter().flatten().chain(summarizer) {
                config.check_choice(choice)?;
            }
        }
        let named = |name| fields.iter().find(|field| field.name == name);
        named("background").map_or(Ok(()), |table| config.read_background(table))?;
        for table in &named("personas").map(Field::table).transpose()?.unwrap_or_default() {
            config.personas.push(Persona::read(table, &config, &servers)?);
        }
        Ok(config)
    }

    fn read_background(&mut self, table: &Field) -> Result<()> {
        for field in &table.table()? {
            match field.name {
                "max_concurrent" => self.max_concurrent = field.count()?.try_into().ok(),
                "default_provider" => {
                    self.background_provider = Some(self.check_choice(&continuity::choice(field)?)?)
                }
                _ => return Err(field.unknown(&["default_provider", "max_concurrent"])),
            }
        }
        Ok(())
    }

    pub(crate) fn profile(&self, name: &str) -> Option<&Profile> {
        self.profiles.iter().find(|profile| profile.name == name)
    }

    /// Where key commands run.
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    pub(crate) fn declarations(&self) -> impl Iterator<Item = &Declaration> {
        self.profiles.iter().map(|profile| &*profile.declaration)
    }

    pub(crate) fn suggest_provider(&self, name: &str) -> String {
        suggest(name, self.profiles.iter().map(|profile| profile.name.as_str()))
    }
}

fn shipped_tables(file: &Source, kinds: &Kinds) -> Result<Tables> {
    let mut tables = Vec::new();
    for text in kinds.profiles() {
        let source = Source { text, author: Author::Hostler, ..*file };
        let root = source.parse()?;
        for field in &Field::root(&source, &root).table()? {
            if field.name != "providers" {
                return Err(field.unknown(&["providers"]));
            }
            for provider in &field.table()? {
                tables.push(Table::read(provider, None, kinds)?);
            }
        }
    }
    Ok(tables)
}

fn mode(field: &Field) -> Result<Mode> {
    check_mode(field.text()?.into(), &field.origin())
}

fn secret_store(field: &Field) -> Result<Store> {
    match field.text()?.as_str() {
        "file" => Ok(Store::File),
        "keyring" if cfg!(feature = "keyring") => Ok(Store::Keyring),
        "keyring" => {
            Err(field.error("this hostler has no keyring", "build it with `--features keyring`"))
        }
        _ => Err(field.error("unknown store", r#"write "file" or "keyring""#)),
    }
}

fn rule(field: &Field) -> Result<Rule> {
    Rule::parse(&field.text()?).map_err(|why| field.error(format!("bad rule: {why}"), RULE_HINT))
}

fn folder(field: &Field) -> Result<PathBuf> {
    let missing =
        || field.error("there is no such folder", "a relative path starts at the config file");
    Some(field.path()?).filter(|path| path.is_dir()).ok_or_else(missing)
}
