//! Steering, compacting, naming and archiving.

use std::path::PathBuf;

use hostler_protocol::api::ThreadChange;
use hostler_protocol::{Control, Thread, ThreadId, ThreadSettings, TurnId};

use super::link::Call;
use super::{Accepted, Client, check_length, read_files};
use crate::error::{Result, mistake, nothing_to_steer};
use crate::labels;
use crate::options::TurnOptions;
use crate::plan::set_provider;
use crate::store::Receipt;
use crate::wire::Order;

impl Client {
    /// Gives the running turn more input, and says which turn that is. It is never queued for a later one.
    ///
    /// The steer is a `prompt` item, which is `completed` once the agent has taken it.
    pub async fn steer(&self, id: &ThreadId, text: &str, files: &[PathBuf]) -> Result<TurnId> {
        check_length(text)?;
        self.require(&self.thread(id).await?.settings, Control::Steer).await?;
        let steer = Order::Steer { text: text.to_owned(), files: read_files(files).await? };
        let call = Call::new(self.files(id)?, steer);
        match self.send_rejoining(id, &call, None).await? {
            Some((Some(Receipt::Steered(turn)), _)) => Ok(turn),
            _ => Err(nothing_to_steer()),
        }
    }

    /// Starts or queues a turn that shrinks the conversation: by the agent's own means, or else by a summary for
    /// a new session.
    pub async fn compact(&self, id: &ThreadId, options: &TurnOptions) -> Result<Accepted> {
        let current = self.thread(id).await?.settings;
        self.require(&current, Control::Compact).await?;
        self.submit(id, self.submission(id, &current, None, options).await?).await
    }

    /// A title is one line of at most 200 bytes; a longer one is cut.
    pub async fn rename(&self, id: &ThreadId, title: &str) -> Result<()> {
        check_title(title)?;
        self.order(id, Order::Rename(title.to_owned())).await
    }

    /// Makes the whole change, or none of it.
    pub async fn change_thread(&self, id: &ThreadId, change: ThreadChange) -> Result<Thread> {
        change.title.as_deref().map_or(Ok(()), check_title)?;
        labels::check("owner", &change.owner)?;
        labels::check("model", &(&change.model, &change.model_options))?;
        let mut current = self.thread(id).await?.settings;
        current.archived &= change.archived != Some(false);
        if change.provider.as_deref() == Some("") {
            set_provider(&mut current, "");
        }
        current.model.take_if(|_| change.model.as_deref() == Some(""));
        let options = TurnOptions::default()
            .with_provider(change.provider.clone().filter(|name| !name.is_empty()))
            .with_model(change.model.clone())
            .with_model_options(change.model_options.clone().unwrap_or_default())
            .with_mode(change.mode.clone());
        let chooses = change.provider.is_some() || options != TurnOptions::default();
        let choose =
            || self.context.settings(current.cwd.as_ref(), Some(&current), &options).map(Box::new);
        let chosen = chooses.then(choose).transpose()?;
        self.order(id, Order::Change { change: change.into(), chosen }).await?;
        self.thread(id).await
    }

    /// Doing it twice is harmless. A thread with an open turn cannot be archived.
    pub async fn set_archived(&self, id: &ThreadId, archived: bool) -> Result<()> {
        self.order(id, Order::SetArchived(archived)).await
    }

    /// Clears the thread's provider, model and options, so that its next turn takes the default then in force.
    pub async fn reset_provider(&self, id: &ThreadId) -> Result<()> {
        if self.thread(id).await?.settings.provider.is_empty() {
            return Ok(());
        }
        self.order(id, Order::ResetProvider).await
    }

    pub(super) async fn require(&self, settings: &ThreadSettings, control: Control) -> Result<()> {
        self.context.require(settings, control).await
    }
}

pub(super) fn check_title(title: &str) -> Result<()> {
    if title.trim().is_empty() {
        return Err(mistake("empty_title", "the title is empty", "give a few words"));
    }
    check_length(title)
}
