//! Opens the far thread, and starts or rejoins its turns.

use std::collections::VecDeque;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ModelInfo, ModelList, Thread, ThreadId, TurnId};
use hostler_provider::{
    Command, Link, Prompt, Query, Report, Resume, SessionInfo, SessionSetup, TurnEnd,
};
use serde_json::json;
use tokio::sync::mpsc;

use super::api::{Api, data_lines, given_up, is_outage};
use super::follow::FarTurn;
use super::orders::input;
use super::wire::{
    Accepted, Fixed, List, Mark, Marked, NewThread, NewTurn, Part, Place, Sent, State,
};
use super::{Remote, Result, reports};

/// Before any work is underway, a far hostler that is down should soon let a fallback have the turn.
const OPENING_PATIENCE: Duration = Duration::from_secs(1);
const MAX_WAITING_COMMANDS: usize = 1024;

struct Session {
    api: Api,
    setup: SessionSetup,
    fixed: Fixed,
    reports: mpsc::Sender<Vec<Report>>,
    /// Set once it has opened.
    thread: Option<ThreadId>,
}

pub(super) async fn run(remote: Remote, setup: SessionSetup, link: Link) -> Result<()> {
    let api = Api::new(&setup, remote.reconnect_for).await?;
    if setup.query == Some(Query::Models) {
        let listed = models(&api.with_patience(OPENING_PATIENCE)).await;
        link.reports.send(vec![listed.map_or_else(Report::QueryFailed, Report::Models)]).await.ok();
        return Ok(());
    }
    let fixed = Fixed { cwd: remote.cwd, deny: setup.deny.clone() };
    let session = Session { api, setup, fixed, reports: link.reports, thread: None };
    let (sender, commands) = mpsc::channel(MAX_WAITING_COMMANDS);
    tokio::select! {
        served = session.serve(commands) => served,
        () = relay_until_close(link.commands, sender) => Ok(()),
    }
}

/// A close drops whatever the session is doing, unless that may be to deliver a cancel.
async fn relay_until_close(mut from: mpsc::Receiver<Command>, to: mpsc::Sender<Command>) {
    let mut is_cancelling = false;
    while let Some(command) = from.recv().await {
        if let Command::Close(within) = command {
            drop(to);
            if is_cancelling {
                tokio::time::sleep(within).await;
            }
            return;
        }
        is_cancelling = command == Command::Cancel;
        to.send(command).await.ok();
    }
}

impl Session {
    async fn serve(mut self, mut commands: mpsc::Receiver<Command>) -> Result<()> {
        while let Some(command) = commands.recv().await {
            let mut early = VecDeque::new();
            let place = match command {
                Command::Prompt(prompt) => match self.prepare(&prompt).await {
                    Ok(Some((thread, input))) => {
                        early.extend(std::iter::from_fn(|| commands.try_recv().ok()));
                        match early.contains(&Command::Cancel) {
                            true => self.end(TurnEnd::Cancelled).await,
                            false => self.send(&thread, &prompt.id, input).await?,
                        }
                    }
                    Ok(None) => None,
                    Err(failure) => self.end(TurnEnd::Failed(failure)).await,
                },
                Command::Rejoin(state) => self.rejoin(state).await?,
                _ => None,
            };
            if let Some(place) = place {
                self.report([Report::Underway(json!(place))]).await;
                let turn = FarTurn::new(&self.api, &self.reports, &place);
                turn.run(place.clone(), early, &mut commands).await?;
            }
        }
        Ok(())
    }

    /// All that comes before the prompt, and starts no work. `None` if the far thread is lost.
    async fn prepare(&mut self, prompt: &Prompt) -> Result<Option<(Thread, Vec<Part>)>> {
        let Some(thread) = self.open().await? else { return Ok(None) };
        let input = input(&self.api.with_patience(OPENING_PATIENCE), &thread.id, prompt).await?;
        Ok(Some((thread, input)))
    }

    /// `None` if it was refused. It fails if nobody knows whether the prompt arrived.
    async fn send(&self, thread: &Thread, id: &str, input: Vec<Part>) -> Result<Option<Place>> {
        let (provider, model) = change_of_model(thread, self.setup.model.as_deref());
        let turn = NewTurn {
            input,
            provider,
            model,
            model_options: &self.setup.options,
            mode: &self.setup.mode,
            instructions: self.setup.instructions.as_deref().unwrap_or_default(),
            metadata: Mark { remote_prompt: id.to_owned() },
        };
        let sent =
            Sent { thread: thread.id.clone(), prompt: id.to_owned(), after: thread.last_seq };
        self.report([Report::Underway(json!(sent))]).await;
        let path = ["threads", thread.id.as_str(), "turns"];
        let mut accepted =
            self.api.with_patience(OPENING_PATIENCE).post(&path, &turn, Some(id)).await;
        match &accepted {
            // The server itself says that it is full.
            Err(refusal) if refusal.status == Some(429) => {}
            Err(failure) if is_outage(failure) => {
                self.report([reports::reconnecting(failure).into()]).await;
                accepted = match self.api.post(&path, &turn, Some(id)).await {
                    Err(failure) if is_outage(&failure) => {
                        return Err(given_up(&thread.id, failure));
                    }
                    heard => heard,
                };
            }
            _ => {}
        }
        Ok(match accepted {
            Ok(Accepted { turn, seq, .. }) => Some(self.hold(sent.thread, turn, seq).await),
            Err(refusal) => self.end(TurnEnd::Failed(refusal)).await,
        })
    }

    /// `None` if there is no such turn.
    async fn rejoin(&mut self, state: serde_json::Value) -> Result<Option<Place>> {
        let failed = |why| {
            Failure::new(ErrorCategory::Protocol, format!("could not rejoin the turn: {why}"))
                .into()
        };
        let Sent { thread, prompt, after } = match serde_json::from_value(state) {
            Ok(State::Sent(sent)) => sent,
            Ok(State::Accepted(place)) => {
                self.opened(&place.thread).await;
                return Ok(Some(place));
            }
            Err(_) => return Ok(self.end(failed("its state is unknown")).await),
        };
        self.opened(&thread).await;
        let begun =
            self.api.beginnings(&thread, after).await.map_err(|it| given_up(&thread, it))?;
        let mut marked = data_lines(&begun).into_iter().flat_map(serde_json::from_slice::<Marked>);
        Ok(match marked.find(|it| it.metadata.remote_prompt == prompt) {
            Some(Marked { turn, seq, .. }) => {
                Some(self.hold(thread, turn, seq.saturating_sub(1)).await)
            }
            None => self.end(failed("its prompt has not reached the remote hostler")).await,
        })
    }

    async fn hold(&self, thread: ThreadId, turn: TurnId, after: u64) -> Place {
        let resume = Resume::new(thread.as_str()).with_state(json!(self.fixed));
        self.report([Report::Holds(resume)]).await;
        Place { thread, turn, after, has_started: false }
    }

    async fn end(&self, end: TurnEnd) -> Option<Place> {
        self.report([end.into()]).await;
        None
    }

    async fn opened(&mut self, thread: &ThreadId) {
        self.thread = Some(thread.clone());
        self.report([SessionInfo::new(thread.as_str()).into()]).await;
    }

    /// The far thread as it now stands, which also shows that the far hostler is there. `None` if it is lost.
    async fn open(&mut self) -> Result<Option<Thread>> {
        let api = self.api.with_patience(OPENING_PATIENCE);
        let known = match (&self.thread, &self.setup.resume) {
            (Some(id), _) => Some(id.as_str()),
            (None, Some(resume)) if resume.state != Some(json!(self.fixed)) => {
                return self.lose("its far thread has other deny rules or another folder").await;
            }
            (None, resume) => resume.as_ref().map(|resume| resume.native_id.as_str()),
        };
        let thread = match known {
            Some(id) => match api.get::<Thread>(&["threads", id]).await {
                Err(failure) if failure.code.as_deref() == Some("thread_not_found") => {
                    return self.lose("the remote hostler no longer has its thread").await;
                }
                Ok(thread) if thread.settings.archived => {
                    return self.lose("the remote hostler has archived its thread").await;
                }
                found => found?,
            },
            None => {
                let provider = self.setup.model.as_deref();
                let new = NewThread { provider, mode: &self.setup.mode, fixed: &self.fixed };
                api.post(&["threads"], &new, Some(&uuid::Uuid::new_v4().to_string())).await?
            }
        };
        self.opened(&thread.id).await;
        Ok(Some(thread))
    }

    async fn lose(&self, why: &str) -> Result<Option<Thread>> {
        self.report([Report::Lost(why.to_owned())]).await;
        Ok(None)
    }

    async fn report<const N: usize>(&self, reports: [Report; N]) {
        self.reports.send(reports.into()).await.ok();
    }
}

/// The provider and the model that a turn must name. To name them needlessly would make a resting provider try.
fn change_of_model<'a>(
    thread: &Thread,
    choice: Option<&'a str>,
) -> (Option<&'a str>, Option<&'a str>) {
    let Some(choice) = choice else { return (None, None) };
    let (provider, model) = choice.split_once(':').map_or((choice, None), |it| (it.0, Some(it.1)));
    if provider != thread.settings.provider {
        return (Some(provider), model);
    }
    (None, (model != thread.settings.model.as_deref()).then(|| model.unwrap_or("default")))
}

/// Each far provider, and each of its models as `PROVIDER:MODEL`.
async fn models(api: &Api) -> Result<Vec<ModelInfo>> {
    let mut all = Vec::new();
    for ModelList { provider, models, .. } in api.get::<List<ModelList>>(&["models"]).await?.data {
        let usual = models.iter().find(|model| model.default).cloned();
        let named = models.into_iter().map(|model| (format!("{provider}:{}", model.id), model));
        let own = (provider.clone(), usual.unwrap_or_else(|| ModelInfo::new("")));
        // With no window, nothing here rotates a conversation that the far hostler rotates already.
        all.extend(std::iter::once(own).chain(named).map(|(id, model)| {
            let known = ModelInfo::new(id).with_label(model.label);
            known.with_thinking(model.thinking).with_options(model.options)
        }));
    }
    Ok(all)
}
