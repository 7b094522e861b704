//! Prompts of hostler's own, each in a thread that is then removed.

use std::time::Duration;

use hostler_protocol::{EventBody, Mode, ThreadId, ThreadSettings};

use super::{Accepted, Client};
use crate::error::{Doing, Result, blocking, mistake};
use crate::handoff::Handoff;
use crate::options::{OnRequest, TurnOptions};

const TITLE_REQUEST: &str =
    "Answer only with a title of at most eight words for the conversation above. Use no tool.";
/// Makes a handoff of about 4 kB.
const TITLE_CONTEXT_TOKENS: u64 = 4000;
const TITLE_LIMIT: Duration = Duration::from_secs(120);

impl Client {
    /// Asks the thread's model for a title, with tools off, in a thread that is then removed.
    pub async fn suggest_title(&self, id: &ThreadId) -> Result<String> {
        let (files, state) = (self.files(id)?, self.state(id).await?);
        let mut settings = state.thread().ok_or_else(|| files.not_found())?.settings;
        (settings.mode, settings.archived, settings.parent) = (Mode::ReadOnly, false, None);
        self.context.move_to_summarizer(&mut settings)?;
        let context_window = Some(TITLE_CONTEXT_TOKENS);
        let write = move || {
            Handoff { rewound: &state.dropped, context_window, ..Handoff::default() }.write(&files)
        };
        let record = blocking(write).await?;
        let record = record.ok_or_else(|| {
            mistake("no_turn", "the thread has no turn to make a title of", "wait for one to end")
        })?;
        let options = TurnOptions::default()
            .with_without_tools(true)
            .with_on_request(OnRequest::Deny)
            .with_timeout(TITLE_LIMIT);
        let answer =
            self.ask_once(settings, &format!("{record}\n{TITLE_REQUEST}"), &options).await?;
        let title = answer
            .lines()
            .map(|line| line.trim_matches([' ', '"', '*', '#']))
            .find(|it| !it.is_empty());
        title.map(str::to_owned).ok_or("the model gave none").doing("get a title")
    }

    pub(super) async fn ask_once(
        &self,
        settings: ThreadSettings,
        prompt: &str,
        options: &TurnOptions,
    ) -> Result<String> {
        let accepted = self.start(settings, prompt, options).await?;
        let answer = self.answer_of(&accepted).await;
        self.remove(&accepted.thread, true).await?;
        answer
    }

    async fn answer_of(&self, accepted: &Accepted) -> Result<String> {
        let mut events = self.events(&accepted.thread, accepted.after).await?;
        loop {
            if let EventBody::TurnEnded(ended) = events.next().await?.event.body {
                return ended.error.map_or(Ok(ended.text), |failure| Err(failure.into()));
            }
        }
    }
}
