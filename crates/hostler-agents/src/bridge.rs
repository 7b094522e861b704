//! A program that speaks the SDK's own commands and reports. Its row declares it; docs/bridge.md is the reference.

use std::sync::Arc;

use hostler_protocol::{
    Capabilities, Control, ErrorCategory, Failure, Gate, Lack, Mode, OptionInfo, ProviderAction,
    Support, Thinking,
};
use hostler_provider::{
    Agent, BadRow, Declaration, Dialect, Launch, Program, SessionSetup, bridge,
};
use serde::Deserialize;
use serde_json::Value;

use crate::row;

/// A bridge. The config must give its `command`.
#[derive(Clone, Default)]
pub struct Bridge {
    row: Arc<Row>,
    /// The row as it was written, for a config to change.
    table: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    label: Option<String>,
    icon: Option<String>,
    /// Which of the program's providers this is.
    provider: Option<String>,
    modes: Option<Vec<Mode>>,
    gates: Vec<Gate>,
    controls: Vec<Control>,
    resume: bool,
    rejoin: bool,
    lacks: Vec<Lack>,
    hosts: Vec<String>,
    endpoint: bool,
    folder_trust: bool,
    workspace_settings: Vec<String>,
    thinking: Vec<Thinking>,
    options: Vec<OptionInfo>,
    health: bool,
    actions: Vec<ActionRow>,
    reports_cost: bool,
    sign_in_hint: Option<String>,
    variables: Vec<String>,
    key_variables: Vec<String>,
    unverified: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ActionRow {
    id: String,
    label: String,
    description: Option<String>,
    icon: Option<String>,
    schema: Option<Value>,
}

impl Row {
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
            .with_modes(self.modes.clone().unwrap_or(vec![Mode::Supervised, Mode::Full]))
            .with_gates(self.gates.clone())
            .with_resume(self.resume)
            .with_rejoin(self.rejoin)
            .with_lacks(self.lacks.clone())
            .with_endpoint(self.endpoint)
            .with_folder_trust(self.folder_trust)
            .with_thinking(self.thinking.clone())
            .with_unverified(self.unverified.clone())
            .supporting(&Support::Native, self.controls.clone())
    }

    /// What the types cannot refuse.
    fn check(&self) -> Result<(), BadRow> {
        let refuse = |key: &str, problem: String| Err(BadRow::new(vec![key.to_owned()], problem));
        let is_odd = |it: &&Control| matches!(it, Control::Import | Control::Other(_));
        if let Some(odd) = self.controls.iter().find(is_odd) {
            let names = Control::NAMES.iter().filter(|it| **it != Control::Import.as_str());
            let names = names.copied().collect::<Vec<_>>().join(", ");
            return refuse("controls", format!("a bridge has no `{odd}`; it can have: {names}"));
        }
        if let Some(odd) = self.lacks.iter().find(|it| matches!(it, Lack::Other(_))) {
            return refuse("lacks", format!("`{odd}` is none of: {}", Lack::NAMES.join(", ")));
        }
        if let Some(odd) = self.hosts.iter().find(|it| url::Host::parse(it).is_err()) {
            return refuse(
                "hosts",
                format!("`{odd}` is no host: leave out any scheme, port or path"),
            );
        }
        Ok(())
    }

    /// The key goes with the `base_url`, so that must be somewhere the user was told of.
    fn check_host(&self, base_url: &str) -> Result<(), Box<Failure>> {
        let host = url::Url::parse(base_url).ok().and_then(|url| Some(url.host()?.to_owned()));
        if self.hosts.is_empty() || self.hosts.iter().any(|it| url::Host::parse(it).ok() == host) {
            return Ok(());
        }
        let message =
            format!("the `base_url` is at none of the bridge's hosts: {}", self.hosts.join(", "));
        Err(Failure::new(ErrorCategory::Config, message)
            .with_code("undeclared_host".to_owned())
            .with_hint("correct it, or add its host to `hosts` in the provider's row".to_owned())
            .into())
    }
}

impl Agent for Bridge {
    fn declaration(&self) -> Declaration {
        let row = &*self.row;
        let actions = row.actions.iter().map(|it| {
            ProviderAction::new(&it.id, &it.label)
                .with_description(it.description.clone())
                .with_icon(it.icon.clone())
                .with_schema(it.schema.clone())
        });
        Declaration::new(
            row.label.as_deref().unwrap_or("Bridge"),
            row.capabilities(),
            Program::Configured,
        )
        .with_icon(row.icon.clone())
        .with_hosts(row.hosts.clone())
        .with_actions(actions.collect::<Vec<_>>())
        .with_tells_health(row.health)
        .with_speaks_for_endpoint(true)
        .with_options(row.options.clone())
        .with_reports_cost(row.reports_cost)
        .with_sign_in_hint(row.sign_in_hint.clone())
        .with_variables(row.variables.clone())
        .with_key_variables(row.key_variables.clone())
        .with_workspace_settings(row.workspace_settings.clone())
    }

    fn with_row(&self, changes: &Value) -> Result<Self, BadRow> {
        let mut table = self.table.clone();
        row::merge(&mut table, changes.clone());
        let row: Row = row::parse(table.as_object().cloned().unwrap_or_default())?;
        row.check()?;
        Ok(Self { row: Arc::new(row), table })
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        setup.base_url.iter().try_for_each(|url| self.row.check_host(url))?;
        Ok(Launch::new(Vec::new(), setup.env.clone()))
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        bridge::dialect(self.row.provider.clone(), self.row.capabilities(), setup)
    }
}
