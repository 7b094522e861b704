//! The dialect: its state, and where each command and frame goes.

use std::collections::HashMap;

use hostler_protocol::{ErrorCategory, Failure, ItemKind, Notice, NoticeCode, Timestamp};
use hostler_provider::rpc::{self, Id, Message, Payload, Peer};
use hostler_provider::{
    Command, Dialect, Exit, NotUnderstood, Output, Report, SessionSetup, TurnEnd,
};
use serde_json::{Value, json};

use super::asks::Waiting;
use super::prompt::Task;
use super::threads::{Keys, Threads};
use super::turn::{PLAN_KEY, Turn};
use super::wire::{LimitsEvent, McpStartup, Opened, Rerouted, Words};
use super::{Row, failure, mcp, open};

pub(super) type Handled = Result<(), NotUnderstood>;

/// Notifications that tell hostler nothing, by how their names begin.
const CHATTER: &[&str] = &[
    "account/",
    "app/",
    "deprecationNotice",
    "hook/",
    "item/commandExecution/terminalInteraction",
    "item/fileChange/",
    "item/mcpToolCall/progress",
    "item/reasoning/summaryPartAdded",
    "model/safetyBuffering/",
    "model/verification",
    "modelProvider/",
    "project/",
    "remoteControl/",
    "skills/",
    "thread/",
    "turn/diff/",
    "turn/moderationMetadata",
];

/// Warnings that come with every session or turn, and that hostler's own notices cover or nobody need act on.
const ROUTINE_WARNINGS: &[&str] = &[
    "Model metadata for",
    "Codex could not find bubblewrap",
    "Project-local config",
    "Under-development features",
];

/// What a request to Codex was for.
#[derive(Debug)]
pub(super) enum Call {
    Initialize,
    AddSkills,
    SignIn,
    ReadAccount,
    Start,
    /// Or fork.
    Resume,
    Brief,
    BriefSteer,
    StartTurn,
    NoteThenAnswer(Id, Value),
    ListCommands(String),
    /// Its effect shows in notifications, and it may fail or go unanswered if that came first.
    Unwatched,
}

pub(super) struct Session {
    pub(super) setup: SessionSetup,
    pub(super) row: Row,
    pub(super) peer: Peer<Call>,
    /// The session's own thread, once it is open.
    pub(super) root: Option<Opened>,
    pub(super) failed_to_open: bool,
    pub(super) new_instructions: Option<String>,
    pub(super) turn: Option<Turn>,
    pub(super) threads: Threads,
    pub(super) keys: Keys,
    /// By the key of their ask.
    pub(super) waiting: HashMap<String, Waiting>,
    pub(super) resets_at: Option<Timestamp>,
    pub(super) warned_of_rules: bool,
}

impl Dialect for Session {
    fn start(&mut self, out: &mut Output) {
        self.peer.call(Call::Initialize, "initialize", open::greeting(), out);
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match command {
            Command::Prompt(prompt) => self.on_task(Task::Prompt(prompt), out),
            Command::Compact(_) => self.on_task(Task::Compact, out),
            Command::Steer(steer) => {
                if let Some(turn) = &mut self.turn {
                    turn.steers.add(steer, true);
                }
            }
            Command::Reply(key, reply) if key == PLAN_KEY => self.on_plan_reply(reply, out),
            Command::Reply(key, reply) => self.on_reply(&key, reply, out),
            Command::Cancel => self.stop(TurnEnd::Cancelled, out),
            _ => {}
        }
        self.go_on(out);
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Handled {
        let handled = match self.peer.receive(frame)? {
            Message::Notification(method, params) => self.on_notification(&method, params, out),
            Message::Request(id, method, params) => self.on_request(&id, &method, params, out),
            Message::Response(call, result) => self.on_response(call, result, out),
        };
        self.go_on(out);
        handled
    }

    fn handle_timer(&mut self, out: &mut Output) {
        self.on_timer(out);
        self.go_on(out);
    }

    fn handle_exit(&mut self, _exit: &Exit, out: &mut Output) {
        self.on_exit(out);
    }
}

impl Session {
    pub(super) fn new(setup: &SessionSetup, row: Row) -> Self {
        Self {
            setup: setup.clone(),
            row,
            peer: Peer::default(),
            root: None,
            failed_to_open: false,
            new_instructions: open::new_instructions(setup),
            turn: None,
            threads: Threads::default(),
            keys: Keys::default(),
            waiting: HashMap::new(),
            resets_at: None,
            warned_of_rules: false,
        }
    }

    /// Takes whatever step has become possible.
    fn go_on(&mut self, out: &mut Output) {
        self.go_on_steering(out);
        self.go_on_stopping(out);
    }

    pub(super) fn is_root(&self, thread_id: &str) -> bool {
        self.root.as_ref().is_some_and(|root| root.thread.id == thread_id)
    }

    /// Adds messages, each a role and a text, to a thread's history. They make no items.
    pub(super) fn inject(
        &mut self,
        call: Call,
        thread_id: &str,
        messages: &[(&str, &str)],
        out: &mut Output,
    ) {
        let item = |(role, text): &(&str, &str)| json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]});
        let items: Vec<_> = messages.iter().map(item).collect();
        self.peer.call(
            call,
            "thread/inject_items",
            json!({"threadId": thread_id, "items": items}),
            out,
        );
    }

    fn on_response(
        &mut self,
        call: Call,
        result: Result<Payload<'_>, rpc::Error>,
        out: &mut Output,
    ) -> Handled {
        match (call, result) {
            (Call::Initialize, Ok(_)) => self.on_initialized(out),
            (Call::AddSkills, Ok(_)) => self.sign_in(out),
            (Call::SignIn, Ok(_)) => self.open_thread(out),
            (Call::SignIn, Err(error)) => {
                self.fail_to_open(Failure::new(ErrorCategory::Auth, error.message), out);
            }
            (Call::ReadAccount, result) => {
                self.on_account(result.ok().and_then(|account| account.parse().ok()), out);
            }
            (Call::Start | Call::Resume, Ok(opened)) => {
                let unreadable =
                    Failure::new(ErrorCategory::Protocol, "Codex named no thread and model");
                let opened = opened.parse().inspect_err(|_| self.fail_to_open(unreadable, out))?;
                self.on_opened(opened, out);
            }
            (Call::Resume, Err(error)) if failure::is_lost(&error) => {
                out.report(Report::Lost(error.message));
            }
            (Call::Initialize | Call::AddSkills | Call::Start | Call::Resume, Err(error)) => {
                self.fail_to_open(failure::of_refusal(&error), out);
            }
            (Call::Brief, Ok(_)) => self.on_briefed(out),
            (Call::Brief | Call::StartTurn, Err(error)) => {
                self.on_turn_refused(failure::of_refusal(&error), out);
            }
            (Call::BriefSteer, result) => {
                self.turn.iter_mut().for_each(|turn| turn.steers.on_briefed());
                if let Err(error) = result {
                    warn(format!("a steer goes without its files: {}", error.message), out);
                }
            }
            (Call::NoteThenAnswer(id, answer), _) => rpc::respond(&id, answer, out),
            (Call::ListCommands(thread), Ok(list)) => {
                self.on_commands_listed(&thread, list.parse()?, out)?
            }
            // The commands may be running, so a cancel stays open until the host closes the session.
            (Call::ListCommands(_), Err(_)) => return Err(NotUnderstood),
            (Call::StartTurn, Ok(_)) | (Call::Unwatched, _) => {}
        }
        Ok(())
    }

    fn on_notification(&mut self, method: &str, params: Payload<'_>, out: &mut Output) -> Handled {
        match method {
            "item/agentMessage/delta" => self.on_delta(params.parse()?, ItemKind::Message, out)?,
            "item/commandExecution/outputDelta" => {
                self.on_delta(params.parse()?, ItemKind::Command, out)?
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.on_delta(params.parse()?, ItemKind::Reasoning, out)?;
            }
            "item/plan/delta" => self.on_delta(params.parse()?, ItemKind::Plan, out)?,
            "item/started" => self.on_item(params.parse()?, false, out)?,
            "item/completed" => self.on_item(params.parse()?, true, out)?,
            "turn/plan/updated" => self.on_todos(&params.parse()?, out)?,
            "turn/started" => self.on_turn_started(&params.parse()?, out)?,
            "turn/completed" => self.on_turn_completed(params.parse()?, out)?,
            "error" => self.on_error(&params.parse()?, out)?,
            "thread/tokenUsage/updated" => self.on_usage(&params.parse()?, out)?,
            "serverRequest/resolved" => self.on_resolved(&params.parse()?, out),
            "account/rateLimits/updated" => {
                self.resets_at = failure::resets_at(params.parse::<LimitsEvent>()?.rate_limits);
            }
            "warning" | "configWarning" | "guardianWarning" => {
                let Words { message, details } = params.parse()?;
                if !ROUTINE_WARNINGS.iter().any(|routine| message.starts_with(routine)) {
                    warn(details.into_iter().fold(message, |message, it| message + " " + &it), out);
                }
            }
            "mcpServer/startupStatus/updated" => {
                if let McpStartup { name, error: Some(error) } = params.parse()? {
                    // What comes before these repeats the name, and lists Rust types.
                    let lead_ins = ["] error: ", "MCP startup failed: "];
                    let cause = lead_ins.iter().find_map(|it| Some(error.rsplit_once(it)?.1));
                    let cause = cause.unwrap_or(&error);
                    let name = mcp::shown_name(&name, &self.setup);
                    warn(format!("the MCP server `{name}` did not start: {cause}"), out);
                }
            }
            "model/rerouted" => {
                let Rerouted { from_model, to_model } = params.parse()?;
                warn(format!("{to_model} answers in place of {from_model}"), out);
            }
            _ if CHATTER.iter().any(|start| method.starts_with(start)) => {}
            _ => return Err(NotUnderstood),
        }
        Ok(())
    }
}

fn warn(message: String, out: &mut Output) {
    out.report(Notice::new(NoticeCode::Provider, message));
}
