//! One `[personas.NAME]` table.

use std::collections::BTreeMap;

use hostler_protocol::{PersonaInfo, ThreadSettings};
use toml::de::DeValue;

use super::field::Field;
use super::values::{mention, split_provider, suggest};
use super::{Config, continuity, mode, rule};
use crate::error::{Result, mistake};
use crate::policy::Rule;

const KEYS: &[&str] = &[
    "description",
    "provider",
    "model",
    "options",
    "mode",
    "instructions",
    "mcp_servers",
    "allow",
    "deny",
    "fallback",
    "delegation",
];

#[derive(Clone)]
pub(crate) struct Persona {
    pub info: PersonaInfo,
    /// Of its model.
    pub options: BTreeMap<String, String>,
    pub fallback: Option<Vec<String>>,
    pub delegation: Option<bool>,
    instructions: Option<String>,
    /// `None` is all of the config's.
    mcp_servers: Option<Vec<String>>,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
}

impl Persona {
    /// `servers` are the names of the config's MCP servers, also of those that are switched off.
    pub(super) fn read(table: &Field, config: &Config, servers: &[&str]) -> Result<Self> {
        let is_word = |c: char| c.is_alphanumeric() || "-_".contains(c);
        if table.name.is_empty() || !table.name.chars().all(is_word) {
            return Err(table.error("not a valid name", "use letters, digits, `-` and `_`"));
        }
        let mut persona = Self {
            info: PersonaInfo::new(table.name),
            options: BTreeMap::new(),
            fallback: None,
            delegation: None,
            instructions: None,
            mcp_servers: None,
            allow: Vec::new(),
            deny: Vec::new(),
        };
        for field in &table.table()? {
            match field.name {
                "description" => persona.info.description = Some(field.text()?),
                "provider" => {
                    let choice = config.check_choice(&continuity::choice(field)?)?;
                    let (provider, model) = split_provider(&choice);
                    persona.info.provider = Some(provider.to_owned());
                    model.map_or(Ok(()), |model| persona.set_model(model, field))?;
                }
                "model" => persona.set_model(&field.text()?, field)?,
                "options" => {
                    persona.options = field.table()?.iter().map(option).collect::<Result<_>>()?
                }
                "mode" => persona.info.mode = Some(mode(field)?),
                "instructions" => persona.instructions = Some(field.text()?),
                "mcp_servers" => persona.mcp_servers = Some(field.list(|it| server(it, servers))?),
                "allow" => persona.allow = field.list(rule)?,
                "deny" => persona.deny = field.list(rule)?,
                "delegation" => persona.delegation = Some(field.boolean()?),
                "fallback" => {
                    let chain = continuity::chain(field)?;
                    let checked = chain.iter().map(|choice| config.check_choice(choice));
                    persona.fallback = Some(checked.collect::<Result<_>>()?);
                }
                _ => return Err(field.unknown(KEYS)),
            }
        }
        Ok(persona)
    }

    fn set_model(&mut self, model: &str, field: &Field) -> Result<()> {
        match self.info.model.replace(model.to_owned()) {
            Some(other) if other != model => {
                Err(field.error("two models are named", "give PROVIDER:MODEL or `model`, not both"))
            }
            _ => Ok(()),
        }
    }
}

impl Config {
    pub(crate) fn persona(&self, name: &str) -> Result<&Persona> {
        self.personas.iter().find(|persona| persona.info.name == name).ok_or_else(|| {
            let hint = match self.personas.is_empty() {
                true => format!("add a table `[personas.{name}]` to {}", self.path.display()),
                false => suggest(name, self.personas.iter().map(|it| it.info.name.as_str())),
            };
            mistake("unknown_persona", format!("there is no persona named `{name}`"), hint)
        })
    }

    /// A thread whose persona is gone takes no turn, since it would run without that one's deny rules.
    pub(crate) fn persona_of(&self, settings: &ThreadSettings) -> Result<Option<&Persona>> {
        let hint = r#"it is this thread's: put it back in the config, or pass `--as` with another, or with """#;
        let persona = settings.persona.as_deref().map(|name| self.persona(name)).transpose();
        persona.map_err(|failure| failure.with_hint(hint.to_owned()).into())
    }

    /// Takes on the rules, instructions and servers of the thread's persona.
    pub(crate) fn apply_persona(&mut self, settings: &ThreadSettings) -> Result<()> {
        let Some(persona) = self.persona_of(settings)?.cloned() else { return Ok(()) };
        // An agent that chooses a persona must not gain by it.
        self.allow.extend(persona.allow.into_iter().filter(|_| settings.delegated_by.is_none()));
        self.delegation.enabled = persona.delegation.unwrap_or(self.delegation.enabled);
        self.deny.extend(persona.deny);
        let texts = self.instructions.take().into_iter().chain(persona.instructions);
        self.instructions = texts.reduce(|all, own| format!("{all}\n\n{own}"));
        if let Some(names) = persona.mcp_servers {
            self.mcp_servers.retain(|server| names.contains(&server.name));
        }
        Ok(())
    }
}

fn option(field: &Field) -> Result<(String, String)> {
    let value = match field.value {
        DeValue::Boolean(value) => value.to_string(),
        DeValue::Integer(_) | DeValue::Float(_) => field.amount()?.to_string(),
        _ => field.text()?,
    };
    Ok((field.name.to_owned(), value))
}

fn server(field: &Field, known: &[&str]) -> Result<String> {
    let name = field.text()?;
    let hint = match known {
        _ if known.contains(&name.as_str()) => return Ok(name),
        [] => "define it in a table under `[mcp_servers]`".to_owned(),
        _ => suggest(&name, known.iter().copied()),
    };
    Err(field.error(format!("unknown MCP server {}", mention(&name)), hint))
}
