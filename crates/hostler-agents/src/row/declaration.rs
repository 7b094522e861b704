//! What the shared keys tell the host. A capability follows from the keys that provide it, so the two cannot differ.

use std::time::Duration;

use hostler_protocol::{Capabilities, Control, ModelInfo, OptionInfo, Support, Thinking};
use hostler_provider::{Catalog, Declaration, Identity, Program};

use super::{Base, Entry, Name};

impl Base {
    pub(crate) fn declaration(&self, usual_label: &str, can: Capabilities) -> Declaration {
        let label = self.label.as_deref().unwrap_or(usual_label);
        let program = self.program.clone().map_or(Program::Configured, Program::Named);
        let identity = self.version.as_ref().map(|version| {
            Identity::new(version.args.clone(), version.pattern.source())
                .with_minimum(version.minimum.clone())
        });
        let catalog = self.catalog.as_ref().map(|catalog| {
            Catalog::new(catalog.as_of, catalog.models.iter().map(|id| self.model(id)).collect())
        });
        let options: Vec<OptionInfo> = self.model("").options;
        Declaration::new(label, can, program)
            .with_identity(identity)
            .with_install_command(self.install.clone())
            .with_update_command(self.update.clone())
            .with_sign_in_hint(self.sign_in.hint.clone())
            .with_login_args(self.sign_in.login.clone())
            .with_logout_args(self.sign_in.logout.clone())
            .with_catalog(catalog)
            .with_subscription(self.subscription)
            .with_outage_after(
                self.outage_after_seconds.map(|it| Duration::from_secs(it.get().into())),
            )
            .with_options(options)
            .with_variables([self.variables.as_slice(), &self.sign_in.variables].concat())
            .with_key_variables(self.key_variables.clone())
            .with_home_variable(self.home_variable.clone())
            .with_credential_paths(self.credential_paths.clone())
            .with_workspace_settings(self.workspace_settings.clone())
    }

    pub(crate) fn model(&self, id: &str) -> ModelInfo {
        let levels: Vec<_> = self.thinking.iter().map(String::as_str).collect();
        let kind = if levels.is_empty() { Thinking::None } else { Thinking::Levels };
        ModelInfo::new(id).thinking_by(kind, &levels, None)
    }

    /// Instructions that `launch` does not take go before a prompt.
    pub(crate) fn capabilities(&self) -> Capabilities {
        let names: Vec<_> = self.launch.values().flat_map(Entry::names).collect();
        let implied =
            [(Control::Instructions, Name::Instructions), (Control::Skills, Name::Skills)];
        let native = implied.into_iter().filter(|(_, name)| names.contains(name));
        let mut conditions = self.launch.values().flat_map(|entry| [entry.when, entry.unless]);
        Capabilities::default()
            .with_endpoint(names.iter().any(|name| name.is_endpoint()))
            .with_folder_trust(conditions.any(|it| matches!(it, Some(Name::Trusted | Name::Safe))))
            .with_thinking(Vec::from_iter((!self.thinking.is_empty()).then_some(Thinking::Levels)))
            .with_unverified(self.unverified.clone())
            .supporting(&Support::Emulated, [Control::Instructions])
            .supporting(&Support::Native, native.map(|(control, _)| control))
    }
}
