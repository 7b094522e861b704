//! The kinds of provider that this hostler knows.

use std::sync::Arc;

use hostler_protocol::{Control, Gate, Lack, Mode};
use hostler_provider::{Declaration, Program, Provider};

use crate::controls::with_emulated_controls;
use crate::error::{Result, mistake};

/// Kinds of provider. One that needs no `command` is also a built-in provider of that name.
#[derive(Clone, Default)]
pub struct Kinds {
    all: Vec<Arc<Kind>>,
    profiles: Vec<Arc<str>>,
}

pub(crate) struct Kind {
    pub name: String,
    pub provider: Arc<dyn Provider>,
    pub declaration: Arc<Declaration>,
}

impl Kind {
    /// Fails with what its declaration contradicts.
    pub(crate) fn new(name: &str, provider: Arc<dyn Provider>) -> Result<Self, String> {
        let declaration = Arc::new(with_emulated_controls(provider.declaration()));
        contradiction(&declaration)
            .map_or(Ok(Self { name: name.to_owned(), provider, declaration }), Err)
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.declaration.program != Program::Configured
    }
}

impl Kinds {
    /// The default provider is the first ready one, in the order of registration.
    pub fn register(&mut self, kind: &str, provider: impl Provider) -> Result<()> {
        let refuse = |problem: &str, hint: &str| {
            Err(mistake("bad_provider", format!("cannot register `{kind}`: {problem}"), hint))
        };
        if !is_provider_name(kind) {
            return refuse("that is no valid name", NAME_HINT);
        }
        if self.get(kind).is_some() {
            return refuse("the name is taken", "choose another name");
        }
        match Kind::new(kind, Arc::new(provider)) {
            Ok(kind) => self.all.push(Arc::new(kind)),
            Err(problem) => return refuse(&problem, "correct the provider's declaration"),
        }
        Ok(())
    }

    /// Adds providers that need no config file, written as `[providers.NAME]` tables. A user's table of the same
    /// name changes only the keys that it gives. A mistake in the text shows when the config is first read.
    #[doc(hidden)]
    pub fn add_profiles(&mut self, config: &str) {
        self.profiles.push(config.into());
    }

    pub(crate) fn profiles(&self) -> impl Iterator<Item = &str> {
        self.profiles.iter().map(|text| &**text)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Kind>> {
        self.iter().find(|kind| kind.name == name)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Kind>> + Clone {
        self.all.iter()
    }
}

pub(crate) const NAME_HINT: &str = "a provider's name is made of letters, digits, `-`, `_` and `.`";

/// It has no colon, which would start a model.
pub(crate) fn is_provider_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

fn contradiction(declaration: &Declaration) -> Option<String> {
    let Declaration { capabilities, program, key_variables, variables, .. } = declaration;
    if capabilities.modes.is_empty() {
        return Some("`modes` is empty, so no turn could run".into());
    }
    if let Some(mode) = capabilities.modes.iter().find(|mode| matches!(mode, Mode::Other(_))) {
        return Some(format!("`modes` has `{mode}`, which is not a mode"));
    }
    if let Some(gate) = capabilities.gates.iter().find(|gate| matches!(gate, Gate::Other(_))) {
        return Some(format!("`gates` has `{gate}`, which is not a gate"));
    }
    if let Some(lack) = capabilities.lacks.iter().find(|lack| matches!(lack, Lack::Other(_))) {
        return Some(format!("`lacks` has `{lack}`, which is none of {}", Lack::NAMES.join(", ")));
    }
    let needs = [
        (Control::Images, Lack::Attachments),
        (Control::McpStdio, Lack::Mcp),
        (Control::McpHttp, Lack::Mcp),
        (Control::Skills, Lack::Folder),
    ];
    if let Some((control, lack)) =
        needs.iter().find(|(control, lack)| capabilities.has(control) && capabilities.lacks(lack))
    {
        return Some(format!("`controls` has `{control}`, but `lacks` has `{lack}`"));
    }
    if capabilities.rejoin && !capabilities.resume {
        return Some("it has `rejoin`, but no `resume`".into());
    }
    if let Some(name) = key_variables.iter().find(|name| variables.contains(name)) {
        return Some(format!("`variables` passes {name}, but `key_variables` never pass"));
    }
    for (at, action) in declaration.actions.iter().enumerate() {
        let is_taken = declaration.actions[..at].iter().any(|earlier| earlier.id == action.id);
        if is_taken || !is_provider_name(&action.id) {
            let rule = "each needs an id of its own, made of letters, digits, `-`, `_` and `.`";
            return Some(format!("`actions` has {:?}, but {rule}", action.id));
        }
    }
    if *program == Program::None && declaration.install_command.is_some() {
        return Some("it has an `install_command`, but `program` says that it runs none".into());
    }
    if *program == Program::None && declaration.home_variable.is_some() {
        return Some("it has a `home_variable`, but `program` says that it runs none".into());
    }
    None
}
