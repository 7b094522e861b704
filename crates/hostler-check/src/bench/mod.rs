//! Sets the stage for a check, and gathers its recording.

mod cancels;
mod log;
mod script;
mod session;
mod thread;

use std::fs::Permissions;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::sync::Arc;
use std::time::Duration;

use hostler_host::specimen::{Specimen, StandIn};
use hostler_mock::{Model, ModelOptions};
use hostler_protocol::{Lack, Mode};
use hostler_provider::{Declaration, Secret};
use tokio::task::JoinSet;

use self::script::Script;
use self::thread::Yard;
use crate::recording::{Entry, Header, Recording};
use crate::{Result, Selection, could_not};

/// Roomy enough that the long prompt makes no agent compact.
const SCRIPTED_WINDOW: u64 = 200_000;

pub struct Bench<'a> {
    pub specimen: &'a Specimen,
    /// Only the steps that these rules need are taken.
    pub rules: &'a Selection,
    /// How long to wait for any one thing.
    pub patience: Duration,
    /// Keep the provider's own endpoint, even if it takes another.
    pub own_model: bool,
}

impl Bench<'_> {
    /// For a provider that works elsewhere, `base_url` is that place and no model. One that names its hosts refuses
    /// any other.
    pub fn is_scripted(&self) -> bool {
        let Declaration { capabilities: can, hosts, .. } = &self.specimen.declaration;
        let takes_loopback = hosts.is_empty() || hosts.iter().any(|host| host == "127.0.0.1");
        can.endpoint && takes_loopback && !can.lacks(&Lack::Folder) && !self.own_model
    }

    /// Fails only if the provider could take no turn at all. Dropping the future ends all that it started.
    pub async fn run(&self) -> Result<Recording> {
        let no_folder = |error| could_not("make a folder for the check", error);
        let private = Permissions::from_mode(0o700);
        let temporary =
            tempfile::Builder::new().prefix("hostler-check-").permissions(private).tempdir();
        let temporary = temporary.map_err(no_folder)?;
        let root = fs_err::canonicalize(temporary.path()).map_err(no_folder)?;
        let mut server = JoinSet::new();
        let stand_in =
            if self.is_scripted() { Some(serve_model(&mut server).await?) } else { None };
        let (launcher, mut setup, secrets) =
            self.specimen.prepare(&root, self.mode(), stand_in).await?;
        // The provider is on trial, and not the user's servers, skills and instructions.
        (setup.mcp_servers, setup.skill_folders, setup.instructions) = Default::default();
        // So that a failure comes without long retries.
        setup.has_fallback = true;
        if self.is_scripted() {
            (setup.context_window, setup.state_dir) = (Some(SCRIPTED_WINDOW), root.join("state"));
        }
        create_private(&setup.state_dir).map_err(no_folder)?;
        let has_key = setup.key.iter().any(|key| secrets.are_in(key.expose()))
            || setup.env.iter().any(|(_, value)| secrets.are_in(value));
        let header =
            Header::new(&self.specimen.name, self.is_scripted(), setup.mode.clone(), has_key);
        let yard = Arc::new(Yard {
            launcher,
            setup,
            secrets: Arc::new(secrets),
            patience: self.patience,
            is_per_turn: self.specimen.declaration.is_per_turn,
            declared: self.specimen.declaration.capabilities.clone(),
        });
        let (header, logs) = Script::play(self, &yard, &root, header).await.map_err(no_folder)?;
        let clean = |log: &log::Log| -> serde_json::Result<Vec<Entry>> {
            log.notes().entries.iter().map(|entry| entry.without(&yard.secrets)).collect()
        };
        let sessions = logs.iter().map(clean).collect::<Result<_, _>>();
        let sessions = sessions.map_err(|error| could_not("remove the secrets", error))?;
        Ok(Recording { header, sessions })
    }

    /// The narrowest in which a command may run.
    fn mode(&self) -> Mode {
        let modes = &self.specimen.declaration.capabilities.modes;
        let declared = Mode::NAMES.iter().map(|name| Mode::from(*name));
        let mut declared = declared.filter(|mode| modes.contains(mode));
        let asking = declared.clone().find(|mode| !Mode::Supervised.is_wider_than(mode));
        asking.or(declared.next()).unwrap_or(Mode::Supervised)
    }
}

fn create_private(folder: &std::path::Path) -> std::io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

async fn serve_model(tasks: &mut JoinSet<std::io::Result<()>>) -> Result<StandIn> {
    let model = Model::bind(ModelOptions::default()).await;
    let model = model.map_err(|error| could_not("start the scripted model", error))?;
    let key = Secret::new(format!("made-up-{}", uuid::Uuid::new_v4().simple()));
    let stand_in = StandIn { base_url: model.url(), model: "scripted-1".to_owned(), key };
    tasks.spawn(model.serve());
    Ok(stand_in)
}
