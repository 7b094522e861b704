//! Carries answers, steers and cancels to a far turn, in the order in which they came.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hostler_protocol::{Answer, Decision, NoticeCode, RequestKind, Thread, ThreadId, TurnId};
use hostler_provider::{Command, Prompt, Reply};
use serde::de::IgnoredAny;
use serde_json::Map;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Result;
use super::api::{Api, is_outage};
use super::follow::FarTurn;
use super::wire::{Accepted, Part, Steer};

/// The host stops listening 2.5 s after a cancel.
const CANCEL_WARNING: Duration = Duration::from_secs(2);
/// A hostler pastes a text file of up to this size into the prompt.
const MAX_UPLOAD_BYTES: usize = 256 << 10;

/// The host's own text goes as files, which the far hostler keeps its agent from taking for commands.
pub(super) async fn input(api: &Api, thread: &ThreadId, prompt: &Prompt) -> Result<Vec<Part>> {
    let (mut parts, mut rest) = (Vec::new(), prompt.preface.as_deref().unwrap_or_default());
    while !rest.is_empty() {
        let (head, tail) = rest.split_at(rest.floor_char_boundary(MAX_UPLOAD_BYTES));
        let name = format!("context-{}.txt", parts.len() + 1);
        // With a NUL it would be no text file.
        let id = api.upload(thread, &name, &head.replace('\0', " ")).await?;
        parts.push(Part::Upload { id });
        rest = tail;
    }
    parts.push(Part::Text { text: prompt.text.clone() });
    Ok(parts)
}

impl FarTurn<'_> {
    /// Until `commands` are closed.
    pub(super) async fn obey(
        &self,
        mut early: VecDeque<Command>,
        commands: &mut mpsc::Receiver<Command>,
    ) -> Result<()> {
        // Until the turn has started, a steer would join the one before it.
        let (mut held, mut started) = (VecDeque::new(), self.has_started.subscribe());
        loop {
            let command = match early.pop_front() {
                Some(command) => Some(command),
                None if held.is_empty() => commands.recv().await,
                None => tokio::select! {
                    command = commands.recv() => command,
                    _ = started.changed() => {
                        early.append(&mut held);
                        continue;
                    }
                },
            };
            let has_started = *self.has_started.borrow();
            match command {
                None => return Ok(()),
                Some(Command::Reply(request, reply)) => self.reply(&request, reply).await?,
                Some(Command::Steer(steer)) if has_started && held.is_empty() => {
                    self.steer(steer).await?
                }
                Some(steer @ Command::Steer(_)) => held.push_back(steer),
                Some(Command::Cancel) => self.cancel().await?,
                Some(_) => {}
            }
        }
    }

    async fn reply(&self, request: &str, reply: Reply) -> Result<()> {
        let answer = match reply {
            Reply::Allow => Answer::new(Decision::Allow),
            Reply::Answers(answers) => Answer::new(Decision::Submit).with_answers(answers),
            Reply::Values(values) => Answer::new(Decision::Submit).with_values(values),
            Reply::Deny(why) | Reply::Unanswered(why) => return self.refuse(request, why).await,
            _ => return Ok(()),
        };
        match self.answer(request, &answer).await {
            // The agent must not be left waiting.
            Err(refusal) if !is_outage(&refusal) => {
                self.notify(NoticeCode::Provider, refusal.message.clone()).await;
                self.refuse(request, refusal.message).await
            }
            answered => answered,
        }
    }

    async fn refuse(&self, request: &str, why: String) -> Result<()> {
        let thread: Thread = self.api.get(&["threads", self.thread.as_str()]).await?;
        let decision = match thread.requests.iter().find(|open| open.id.as_str() == request) {
            Some(it) if matches!(it.kind, RequestKind::Question | RequestKind::Form) => {
                Decision::Dismiss
            }
            Some(_) => Decision::Deny,
            None => return Ok(()),
        };
        self.answer(request, &Answer::new(decision).with_message(why)).await
    }

    async fn answer(&self, request: &str, answer: &Answer) -> Result<()> {
        let path = ["threads", self.thread.as_str(), "requests", request];
        match self.api.post::<IgnoredAny>(&path, answer, None).await {
            // Somebody there was first.
            Err(refusal) if refusal.code.as_deref() == Some("request_closed") => Ok(()),
            answered => answered.map(drop),
        }
    }

    async fn steer(&self, steer: Prompt) -> Result<()> {
        self.steers().push_back((steer.id.clone(), steer.text.clone()));
        let sent = async {
            let input = input(self.api, self.thread, &steer).await?;
            let (path, body) =
                (["threads", self.thread.as_str(), "turns"], Steer { input, if_busy: "steer" });
            self.api.post::<Accepted>(&path, &body, Some(&steer.id)).await
        };
        match sent.await {
            Ok(Accepted { steered: true, .. }) => Ok(()),
            // The turn had just ended, and a steer must never run later.
            Ok(Accepted { turn, .. }) => self.cancel_turn(&turn).await,
            Err(failure) if is_outage(&failure) => Err(failure),
            Err(refusal) => {
                self.notify(NoticeCode::Provider, refusal.message).await;
                Ok(())
            }
        }
    }

    async fn cancel(&self) -> Result<()> {
        self.is_cancelled.store(true, Ordering::Relaxed);
        if let Ok(Ok(())) = timeout(CANCEL_WARNING, self.cancel_turn(self.turn)).await {
            return Ok(());
        }
        let message = format!(
            "the remote hostler has not confirmed the cancel; to be sure, run `hostler cancel {}` there",
            self.thread
        );
        self.notify(NoticeCode::Provider, message).await;
        self.cancel_turn(self.turn).await
    }

    async fn cancel_turn(&self, turn: &TurnId) -> Result<()> {
        let path = ["threads", self.thread.as_str(), "turns", turn.as_str(), "cancel"];
        self.api.post::<IgnoredAny>(&path, &Map::new(), None).await.map(drop)
    }
}
