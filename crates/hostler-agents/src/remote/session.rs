//! Opens the far thread, and starts or rejoins its turns.

use std::collections::VecDeque;
use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, ModelInfo, ModelList, Thread, ThreadId};
use hostler_provider::{
    Command, Link, Prompt, Query, Report, Resume, SessionInfo, SessionSetup, TurnEnd,
};
use serde_json::json;
use tokio::sync::mpsc;

use super::api::Api;
use super::follow::FarTurn;
use super::orders::input;
use super::wire::{Accepted, Fixed, List, NewThread, NewTurn, Place};
use super::{Remote, Result};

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
                Command::Prompt(prompt) => self.begin(prompt, &mut commands, &mut early).await,
                Command::Rejoin(state) => self.rejoin(state).await.map(Some),
                _ => continue,
            };
            match place {
                Ok(Some(place)) => {
                    FarTurn::new(&self.api, &self.reports, &place)
                        .run(place.clone(), early, &mut commands)
                        .await?
                }
                Ok(None) => {}
                Err(failure) => self.report([TurnEnd::Failed(failure).into()]).await,
            }
        }
        Ok(())
    }

    async fn rejoin(&self, state: serde_json::Value) -> Result<Place> {
        let place: Place = serde_json::from_value(state).map_err(|_| {
            Failure::new(ErrorCategory::Protocol, "could not rejoin the turn: its state is unknown")
        })?;
        self.report([SessionInfo::new(place.thread.as_str()).into()]).await;
        Ok(place)
    }

    /// `None` if the prompt was not sent, and the host has been told why. Commands that came meanwhile go to `early`.
    async fn begin(
        &mut self,
        prompt: Prompt,
        commands: &mut mpsc::Receiver<Command>,
        early: &mut VecDeque<Command>,
    ) -> Result<Option<Place>> {
        let Some(thread) = self.open().await? else { return Ok(None) };
        let input = input(&self.api.with_patience(OPENING_PATIENCE), &thread.id, &prompt).await?;
        early.extend(std::iter::from_fn(|| commands.try_recv().ok()));
        if early.contains(&Command::Cancel) {
            self.report([TurnEnd::Cancelled.into()]).await;
            return Ok(None);
        }
        let (provider, model) = change_of_model(&thread, self.setup.model.as_deref());
        let turn = NewTurn {
            input,
            provider,
            model,
            model_options: &self.setup.options,
            mode: &self.setup.mode,
            instructions: self.setup.instructions.as_deref().unwrap_or_default(),
        };
        let path = ["threads", thread.id.as_str(), "turns"];
        let Accepted { turn, seq, .. } = self.api.post(&path, &turn, Some(&prompt.id)).await?;
        let place = Place { thread: thread.id.clone(), turn, after: seq, has_started: false };
        let resume = Resume::new(thread.id.as_str()).with_state(json!(self.fixed));
        self.report([Report::Holds(resume), Report::Underway(json!(place))]).await;
        Ok(Some(place))
    }

    /// The far thread as it now stands, which also shows that the far hostler is there. `None` if it is lost.
    async fn open(&mut self) -> Result<Option<Thread>> {
        let api = self.api.with_patience(OPENING_PATIENCE);
        let thread: Thread = match (&self.thread, &self.setup.resume) {
            (None, Some(resume)) if resume.state != Some(json!(self.fixed)) => {
                return self.lose("its far thread has other deny rules or another folder").await;
            }
            (None, None) => {
                let provider = self.setup.model.as_deref();
                let new = NewThread { provider, mode: &self.setup.mode, fixed: &self.fixed };
                api.post(&["threads"], &new, Some(&uuid::Uuid::new_v4().to_string())).await?
            }
            (Some(id), _) => api.get(&["threads", id.as_str()]).await?,
            (None, Some(resume)) => match api.get(&["threads", &resume.native_id]).await {
                Err(failure) if failure.code.as_deref() == Some("thread_not_found") => {
                    return self.lose("the remote hostler no longer has its thread").await;
                }
                found => found?,
            },
        };
        self.thread = Some(thread.id.clone());
        self.report([SessionInfo::new(thread.id.as_str()).into()]).await;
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
