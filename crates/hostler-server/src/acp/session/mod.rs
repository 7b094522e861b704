//! One open session: a task that takes the editor's commands in order, and follows the thread's log.

mod following;
mod requests;

use std::collections::HashMap;
use std::sync::Arc;

use hostler_host::gateway::Gateway;
use hostler_host::{Client, Events, Logged};
use hostler_protocol::api::EntryBody;
use hostler_protocol::{ItemId, Request, Thread, ThreadId, ThreadStatus, TurnId};
use hostler_provider::McpServer;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::requests::Asked;
use super::choices::{Choices, MODE};
use super::editor::Editor;
use super::incoming::{Block, SetConfigOption, Shows};
use super::input::Input;
use super::narrator::Narrator;
use super::outgoing::{Error, Opened, Severity, Update};

const MAX_REPLAYED_ENTRIES: usize = 5000;

pub(super) enum Command {
    Request {
        id: Value,
        task: Task,
    },
    /// `result` is null if the call failed.
    Response {
        call: String,
        result: Value,
    },
    Cancel,
}

pub(super) enum Task {
    Open { how: Opening, mcp_servers: Vec<McpServer> },
    Prompt(Vec<Block>),
    SetMode(String),
    SetOption(SetConfigOption),
    Close,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opening {
    New,
    /// With its history.
    Load,
    Resume,
}

pub(super) struct Session {
    id: ThreadId,
    client: Client,
    editor: Editor,
    shows: Shows,
    narrator: Narrator,
    choices: Choices,
    title: Option<String>,
    mcp_servers: Vec<McpServer>,
    events: Option<Events>,
    /// The editor has been told of all up to this `seq`.
    told: u64,
    own_turns: HashMap<TurnId, OwnTurn>,
    /// Open requests that have not been put to the editor, each with its turn.
    unasked: Vec<(Request, Option<TurnId>)>,
    asked: Vec<Asked>,
}

/// A turn whose `session/prompt` waits for its end.
struct OwnTurn {
    request: Value,
    /// The editor shows this item already.
    prompt: Option<ItemId>,
    is_cancelled: bool,
}

impl Session {
    pub(super) fn new(
        gateway: Arc<Gateway>,
        editor: Editor,
        shows: Shows,
        thread: &Thread,
    ) -> Self {
        let client = gateway.client().clone();
        Self {
            id: thread.id.clone(),
            narrator: narrator(&client, thread, shows),
            choices: Choices::new(gateway, thread.id.clone()),
            title: thread.settings.title.clone(),
            told: thread.last_seq,
            client,
            editor,
            shows,
            mcp_servers: Vec::new(),
            events: None,
            own_turns: HashMap::new(),
            unasked: Vec::new(),
            asked: Vec::new(),
        }
    }

    pub(super) async fn run(mut self, mut commands: mpsc::Receiver<Command>) {
        loop {
            let is_behind = !self.catch_up().await;
            tokio::select! {
                biased;
                command = commands.recv() => match command {
                    Some(command) => self.handle(command).await,
                    None => return self.leave().await,
                },
                () = tokio::task::yield_now(), if is_behind => {}
                logged = next(&mut self.events), if !is_behind => self.take(logged).await,
            }
        }
    }

    async fn handle(&mut self, command: Command) {
        match command {
            Command::Request { id, task } => match self.perform(&id, task).await {
                Ok(Some(result)) => self.editor.respond(&id, Ok(result)).await,
                Ok(None) => {}
                Err(error) => self.editor.refuse(&id, error).await,
            },
            Command::Response { call, result } => self.take_response(&call, result).await,
            Command::Cancel => {
                self.own_turns.values_mut().for_each(|turn| turn.is_cancelled = true);
                if let Err(failure) = self.client.cancel(&self.id, None).await {
                    self.complain(&failure);
                }
            }
        }
    }

    /// Gives the result, unless that comes with the end of a turn.
    async fn perform(&mut self, id: &Value, task: Task) -> Result<Option<Value>, Error> {
        Ok(Some(match task {
            Task::Open { how, mcp_servers } => {
                self.mcp_servers = mcp_servers;
                json!(self.open(how).await?)
            }
            Task::Prompt(blocks) => return self.prompt(id, blocks).await.map(|()| None),
            Task::SetMode(mode) => {
                self.choose(MODE, &mode).await?;
                json!({})
            }
            Task::SetOption(SetConfigOption { config_id, value }) => {
                self.choose(&config_id, &value).await?;
                json!({"configOptions": self.choices.options()})
            }
            Task::Close => {
                self.leave().await;
                json!({})
            }
        }))
    }

    async fn open(&mut self, how: Opening) -> Result<Opened, Error> {
        if how == Opening::Load {
            self.replay().await?;
        } else if self.events.is_none() {
            self.rejoin().await?;
        }
        self.follow().await?;
        self.choices.refresh().await?;
        Ok(Opened {
            session_id: (how == Opening::New).then(|| self.id.clone()),
            modes: self.choices.modes(),
            config_options: self.choices.options().to_vec(),
        })
    }

    async fn replay(&mut self) -> Result<(), Error> {
        // A prompt's response must not be passed over, here or below.
        while !self.own_turns.is_empty() && !self.catch_up().await {}
        let thread = self.client.thread(&self.id).await?;
        let timeline = self.client.timeline(&self.id, None, MAX_REPLAYED_ENTRIES).await?;
        self.withdraw_all().await;
        (self.narrator, self.events) = (narrator(&self.client, &thread, self.shows), None);
        self.told = timeline.last_seq;
        if timeline.next_cursor.is_some() {
            let words = format!("earlier history is left out; `hostler show {}` has it", self.id);
            self.narrator.notice(Severity::Warning, words);
        }
        for turn in timeline.turns.into_iter().filter(|it| !it.turn.rewound) {
            for entry in turn.entries {
                match entry.body {
                    EntryBody::Item { item, .. } => self.narrator.item(item),
                    EntryBody::Request { request, closed: None, .. } => {
                        self.unasked.push((request, Some(turn.turn.id.clone())))
                    }
                    _ => {}
                }
                self.send_updates().await;
            }
            if let Some(ended) = &turn.turn.ended
                && self.own_turns.contains_key(&turn.turn.id)
            {
                self.end_turn(&turn.turn.id, ended).await;
            }
        }
        self.send_updates().await;
        Ok(())
    }

    /// Goes on from the log's end, with what waits for an answer there.
    async fn rejoin(&mut self) -> Result<(), Error> {
        let thread = self.client.thread(&self.id).await?;
        self.withdraw_all().await;
        self.told = thread.last_seq;
        self.unasked = thread.requests.into_iter().map(|request| (request, None)).collect();
        Ok(())
    }

    async fn follow(&mut self) -> Result<(), Error> {
        if self.events.is_none() {
            self.events = Some(self.client.events(&self.id, self.told).await?);
        }
        Ok(())
    }

    async fn prompt(&mut self, id: &Value, blocks: Vec<Block>) -> Result<(), Error> {
        let input = Input::of(blocks, &self.client, &self.id).await?;
        // Detached, so that the agent stays up between prompts, and the turn outlives a crash of this process.
        let options = self.choices.pending().with_detach(true).with_attended(true);
        let options = options.with_added_mcp_servers(self.mcp_servers.clone());
        let mut options = options.with_files(input.files);
        options.contents = input.contents;
        self.follow().await?;
        let accepted = self.client.prompt(&self.id, &input.text, &options).await?;
        self.choices.forget_pending();
        let turn = OwnTurn { request: id.clone(), prompt: None, is_cancelled: false };
        self.own_turns.insert(accepted.turn.clone(), turn);
        Ok(())
    }

    async fn choose(&mut self, option: &str, value: &str) -> Result<(), Error> {
        if !self.choices.choose(option, value).await? {
            let words = format!("the new {option} holds from the next prompt on");
            self.narrator.notice(Severity::Warning, words);
        }
        self.show_choices().await;
        Ok(())
    }

    async fn show_choices(&mut self) {
        match self.choices.refresh().await {
            Ok(updates) => {
                for update in updates {
                    self.send(update).await;
                }
            }
            Err(failure) => self.complain(&failure),
        }
    }

    /// Turns that others began go on.
    async fn leave(&mut self) {
        // The queued ones first, or they would start.
        let running = self.client.current_turn(&self.id).await.ok().flatten().map(|turn| turn.id);
        let mut turns: Vec<_> = self.own_turns.iter_mut().collect();
        turns.sort_by_key(|(id, _)| running.as_ref() == Some(*id));
        for (id, turn) in turns {
            turn.is_cancelled = true;
            self.client.cancel(&self.id, Some(id)).await.ok();
        }
        while !self.own_turns.is_empty() && !self.catch_up().await {}
        self.withdraw_all().await;
        self.events = None;
    }

    async fn send(&mut self, update: Update) {
        self.send_updates().await;
        self.editor.update(&self.id, update).await;
    }

    async fn send_updates(&mut self) {
        for update in self.narrator.take_updates() {
            self.editor.update(&self.id, update).await;
        }
    }
}

fn narrator(client: &Client, thread: &Thread, shows: Shows) -> Narrator {
    let (client, id) = (client.clone(), thread.id.clone());
    Narrator::new(thread.settings.cwd.clone().into(), shows.notices, move |blob| {
        client.blob_path(&id, blob)
    })
}

async fn next(events: &mut Option<Events>) -> hostler_host::Result<Logged> {
    match events {
        Some(events) => events.next().await,
        None => std::future::pending().await,
    }
}

pub(super) fn is_unused(thread: &Thread) -> bool {
    thread.turns == 0 && thread.status == ThreadStatus::Idle
}
