//! The live lines of a session's file as turns. Messages and calls are stored much as they are streamed.

use hostler_protocol::{Failure, ItemFields, ItemKind, ItemStatus};
use hostler_provider::{
    Command, Dialect, Exit, ItemReport, NotUnderstood, Output, Report, SessionSetup, TurnEnd,
};
use serde_json::from_str;

use super::entry::{Entry, Said};
use super::tasks::Tasks;
use crate::claude::calls::Calls;
use crate::claude::failure;
use crate::claude::handle::Handle;
use crate::claude::wire::{Block, MessageLine, ResultMeta};
use crate::import::{wanted, words};

pub(super) struct Replay {
    session: String,
    /// How the open turn ends, unless more of it follows.
    end: Option<TurnEnd>,
    /// It is a prompt only if the model answers it.
    command: Option<String>,
    last_entry: Option<String>,
    texts: u64,
    calls: Calls,
    tasks: Tasks,
}

impl Dialect for Replay {
    fn start(&mut self, _out: &mut Output) {}

    fn handle_command(&mut self, _command: Command, _out: &mut Output) {}

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let mut entry: Entry = from_str(frame)?;
        let has_message = matches!(entry.kind.as_str(), "assistant" | "user");
        let line = has_message.then(|| from_str::<MessageLine>(frame)).transpose()?;
        let uuid = line.as_ref().and_then(|line| line.uuid.clone());
        match line {
            Some(line) if entry.kind == "assistant" => {
                self.assistant(line, entry.api_error_status, out);
            }
            Some(line) => self.results(line, entry.tool_denial_kind.take(), out),
            None => {}
        }
        match entry.said() {
            Some(Said::Prompt(text)) => self.begin_turn(text, out),
            Some(Said::Steer(text)) => self.say(ItemKind::Prompt, text, out),
            Some(Said::Command(text)) => self.command = Some(text),
            Some(Said::Summary(text)) => self.say(ItemKind::Compaction, text, out),
            Some(Said::Interruption) if self.end.is_some() => self.end = Some(TurnEnd::Cancelled),
            Some(Said::Interruption) | None => {}
        }
        // A command that begins the next turn is no part of this one.
        if self.command.is_none() {
            self.last_entry = uuid.or(self.last_entry.take());
        }
        Ok(())
    }

    fn handle_exit(&mut self, _exit: &Exit, out: &mut Output) {
        self.end_turn(out);
    }
}

impl Replay {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            session: wanted(setup).to_owned(),
            end: None,
            command: None,
            last_entry: None,
            texts: 0,
            calls: Calls::new(setup),
            tasks: Tasks::default(),
        }
    }

    fn begin_turn(&mut self, prompt: String, out: &mut Output) {
        self.end_turn(out);
        self.command = None;
        self.say(ItemKind::Prompt, prompt, out);
    }

    fn end_turn(&mut self, out: &mut Output) {
        if let Some(end) = self.end.take() {
            let handle = Handle { last_entry: self.last_entry.clone(), ..Handle::default() };
            out.report(Report::Holds(handle.for_session(&self.session)));
            out.report(end);
            self.calls.forget_open();
        }
    }

    fn say(&mut self, kind: ItemKind, text: String, out: &mut Output) {
        self.end.get_or_insert(TurnEnd::Completed);
        if !text.is_empty() {
            self.texts += 1;
            out.report(words(format!("text-{}", self.texts), kind, text));
        }
    }

    fn assistant(&mut self, line: MessageLine, status: Option<u16>, out: &mut Output) {
        // Claude Code makes one up for a prompt that had no answer.
        if line.error.is_none() && line.message.model.as_deref() == Some("<synthetic>") {
            return;
        }
        if let Some(command) = self.command.take() {
            self.begin_turn(command, out);
        }
        if let Some(error) = &line.error {
            let category = failure::category(status, Some(error));
            let failure = Failure::new(category, line.message.content.into_text());
            self.end = Some(failure.with_status(status).into());
            return;
        }
        self.end = Some(TurnEnd::Completed);
        for block in line.message.content.into_blocks() {
            match block {
                Block::Text { text } => self.say(ItemKind::Message, text, out),
                Block::Thinking { thinking } => self.say(ItemKind::Reasoning, thinking, out),
                Block::ToolUse(call) if !self.tasks.take_call(&call) => {
                    self.calls.begin(call, None, true, out);
                }
                _ => {}
            }
        }
    }

    fn results(&mut self, mut line: MessageLine, denial: Option<String>, out: &mut Output) {
        for block in std::mem::take(&mut line.message.content).into_blocks() {
            let Block::ToolResult(result) = block else { continue };
            let id = result.tool_use_id.clone();
            if let Some(todos) = self.tasks.take_result(&id, &line.tool_use_result) {
                let item = ItemReport::new(&id, ItemKind::Todos).with_status(ItemStatus::Completed);
                out.report(item.with_fields(ItemFields::default().with_todos(todos)));
            }
            line.tool_result_meta = vec![ResultMeta { id, non_execution_kind: denial.clone() }];
            self.calls.finish(result, &line, out);
        }
    }
}
