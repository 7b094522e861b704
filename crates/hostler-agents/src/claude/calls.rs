//! Tool calls as items, from the model's request to the result or the end of the background task.

use std::collections::{BTreeMap, VecDeque};

use hostler_protocol::{ItemFields, ItemKind, ItemStatus, Notice, NoticeCode};
use hostler_provider::{ItemReport, Output, Report, SessionSetup};
use serde::Deserialize;
use serde_json::Value;

use super::edits::{FileResult, KnownFiles};
use super::tool::{Places, Tool, public_name};
use super::wire::{Content, MessageLine, TaskEnded, TaskStarted, ToolResult, ToolUse};

const MAX_OPEN_CALLS: usize = 1024;
const MAX_OUTPUT_FILES: usize = 256;

pub(super) struct Calls {
    places: Places,
    pub mcp_servers: Vec<String>,
    /// A model that wrote no plan file gives its plan as a message.
    pub last_answer: Option<String>,
    known_files: KnownFiles,
    /// Where Claude Code has put output that was long, or is still coming.
    output_files: VecDeque<String>,
    open: BTreeMap<String, Call>,
}

pub(super) struct Call {
    pub name: String,
    pub tool: Tool,
    input: Value,
    kind: ItemKind,
    parent: Option<String>,
    task_id: Option<String>,
    background: bool,
    of_earlier_turn: bool,
}

/// What commands and sub-agents put in `tool_use_result`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RunResult {
    stdout: Option<String>,
    stderr: String,
    interrupted: bool,
    /// Set when exit code 1 is no error to Claude Code, as with `grep`.
    return_code_interpretation: Option<String>,
    #[serde(alias = "taskId")]
    background_task_id: Option<String>,
    is_async: bool,
    #[serde(alias = "backgroundOutputPath")]
    persisted_output_path: Option<String>,
    /// A sub-agent's report, without the wording around it.
    content: Content,
}

impl Calls {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            places: Places::new(setup),
            mcp_servers: Vec::new(),
            last_answer: None,
            known_files: KnownFiles::default(),
            output_files: VecDeque::new(),
            open: BTreeMap::new(),
        }
    }

    /// Reports the call's item, or updates it: a hook may change the input before the approval.
    ///
    /// While `planning`, a write to a plan file is no change to the user's files.
    pub(super) fn begin(
        &mut self,
        call: ToolUse,
        parent: Option<String>,
        planning: bool,
        out: &mut Output,
    ) {
        let earlier = self.open.remove(&call.id);
        if self.open.len() >= MAX_OPEN_CALLS {
            let message = format!("left out a tool call: {MAX_OPEN_CALLS} are open already");
            return out.report(Notice::new(NoticeCode::Limit, message));
        }
        let ToolUse { id, name, input } = call;
        let tool = Tool::new(&name, &input, &self.places);
        let name = public_name(&name, &self.mcp_servers);
        let is_draft = matches!(tool, Tool::Edit(_)) && self.is_housekeeping(&tool, planning);
        let kind = if is_draft { ItemKind::Tool } else { tool.kind() };
        let is_news = earlier.as_ref().is_none_or(|old| old.kind != kind || old.input != input);
        // A sub-agent's approval can come before the line with its call, and so can the start of its task.
        let (parent, task_id, background) = match earlier {
            Some(old) => (parent.or(old.parent), old.task_id, old.background),
            None => (parent, None, false),
        };
        let call =
            Call { name, tool, input, kind, parent, task_id, background, of_earlier_turn: false };
        if is_news {
            out.report(self.describe(&id, &call));
        }
        self.open.insert(id, call);
    }

    fn describe(&self, id: &str, call: &Call) -> ItemReport {
        let Call { name, tool, input, kind, parent, .. } = call;
        let (item, fields) =
            (ItemReport::new(id, kind.clone()).with_parent(parent.clone()), ItemFields::default());
        let with_input =
            || ItemFields::default().with_tool(name.to_owned()).with_input(input.clone());
        match tool {
            Tool::Command(command) => item.with_fields(fields.with_command(command.clone())),
            Tool::Edit(_) if *kind == ItemKind::Tool => {
                item.with_title("Draft the plan".to_owned())
            }
            Tool::Edit(edit) => {
                let change = self.known_files.preview(&self.places.cwd, edit);
                item.with_fields(fields.with_changes(vec![change]))
            }
            Tool::Read(path) => item.with_fields(fields.with_path(path.clone())),
            Tool::Search { pattern, folder } => {
                item.with_title(pattern.clone()).with_fields(with_input().with_path(folder.clone()))
            }
            Tool::Web { title } => item.with_title(title.clone()).with_fields(with_input()),
            Tool::Delegation { title, .. } => {
                item.with_title(title.clone()).with_fields(with_input())
            }
            Tool::Plan(plan) => item
                .with_fields(fields.with_text(plan.clone().or_else(|| self.last_answer.clone()))),
            Tool::Todos(todos) => item.with_fields(fields.with_todos(todos.clone())),
            Tool::Questions(_) => {
                item.with_title("Ask the user".to_owned()).with_fields(with_input())
            }
            Tool::Other => item.with_fields(with_input()),
        }
    }

    pub(super) fn get(&self, id: &str) -> Option<&Call> {
        self.open.get(id)
    }

    /// The key of the call that started this task.
    pub(super) fn of_task(&self, task_id: &str) -> Option<String> {
        let mut calls = self.open.iter();
        calls.find(|(_, call)| call.task_id.as_deref() == Some(task_id)).map(|(key, _)| key.clone())
    }

    /// Whether it only drafts or reads a plan, or reads back what a command printed.
    pub(super) fn is_housekeeping(&self, tool: &Tool, planning: bool) -> bool {
        match tool {
            Tool::Edit(edit) => planning && self.places.is_plan_file(&edit.file_path),
            Tool::Read(path) | Tool::Search { folder: path, .. } => {
                self.output_files.contains(path) || planning && self.places.is_plan_file(path)
            }
            _ => false,
        }
    }

    pub(super) fn finish(&mut self, mut result: ToolResult, line: &MessageLine, out: &mut Output) {
        let id = result.tool_use_id;
        let Some(mut call) = self.open.remove(&id) else { return };
        result.content.take_images().into_iter().for_each(|image| out.report(Report::Image(image)));
        let (item, text) = (ItemReport::new(&id, call.kind.clone()), result.content.into_text());
        let meta = line.tool_result_meta.iter().find(|meta| meta.id == id);
        if let Some(why) = meta.and_then(|meta| meta.non_execution_kind.as_deref()) {
            // A command that an interrupt killed reads as rejected by the user.
            let stopped = matches!(why, "user-rejected" | "interrupted" | "cancelled");
            return out.report(if stopped {
                item.with_status(ItemStatus::Cancelled)
            } else {
                item.with_status(ItemStatus::Denied)
                    .with_fields(ItemFields::default().with_output(text))
            });
        }
        if result.is_error == Some(true) {
            return out.report(
                item.with_status(ItemStatus::Failed).with_fields(error_fields(&call.tool, &text)),
            );
        }
        let mut run = match call.tool {
            Tool::Command(_) | Tool::Delegation { .. } => {
                RunResult::deserialize(&line.tool_use_result).unwrap_or_default()
            }
            _ => RunResult::default(),
        };
        if let Some(path) = run.persisted_output_path.take() {
            self.output_files.truncate(MAX_OUTPUT_FILES - 1);
            self.output_files.push_front(path);
        }
        if call.background || run.is_async || run.background_task_id.is_some() {
            call.background = true;
            call.task_id = call.task_id.or(run.background_task_id);
            self.open.insert(id, call);
            return out.report(item.with_background(true));
        }
        let failed = run.interrupted || run.return_code_interpretation.is_some();
        let status = if failed { ItemStatus::Failed } else { ItemStatus::Completed };
        let fields = self.success_fields(&call, run, &line.tool_use_result, text);
        out.report(item.with_status(status).with_fields(fields));
    }

    fn success_fields(
        &mut self,
        call: &Call,
        run: RunResult,
        details: &Value,
        text: String,
    ) -> ItemFields {
        let fields = ItemFields::default();
        let file_result = || FileResult::deserialize(details).unwrap_or_default();
        match (&call.tool, run.stdout) {
            (Tool::Command(_), Some(stdout)) => {
                let code = i32::from(run.return_code_interpretation.is_some());
                let between = if stdout.is_empty() || run.stderr.is_empty() { "" } else { "\n" };
                fields
                    .with_output(format!("{stdout}{between}{}", run.stderr))
                    .with_exit_code((!run.interrupted).then_some(code))
            }
            (Tool::Edit(edit), _) if call.kind == ItemKind::FileChange => {
                let change = self.known_files.finish(&self.places.cwd, edit, file_result());
                fields.with_changes(change.map(|change| vec![change]))
            }
            (Tool::Edit(_) | Tool::Plan(_) | Tool::Todos(_), _) => fields,
            (Tool::Read(path), _) => {
                self.known_files.note_read(path, file_result());
                fields.with_output(text)
            }
            (Tool::Delegation { .. }, _) => {
                let report = run.content.into_text();
                fields.with_output(if report.is_empty() { text } else { report })
            }
            _ => fields.with_output((!text.is_empty()).then_some(text)),
        }
    }

    /// A foreground command also becomes a task after 3 s.
    pub(super) fn task_started(&mut self, task: TaskStarted) {
        if let Some(call) = task.tool_use_id.and_then(|id| self.open.get_mut(&id)) {
            call.task_id = Some(task.task_id);
            call.background |= task.is_backgrounded;
        }
    }

    pub(super) fn task_ended(&mut self, task: TaskEnded, out: &mut Output) {
        let is_it = |_: &String, call: &mut Call| {
            call.background && call.task_id.as_ref() == Some(&task.task_id)
        };
        let Some((id, call)) = self.open.extract_if(.., is_it).next() else { return };
        let status = match task.status.as_str() {
            "completed" => ItemStatus::Completed,
            "failed" => ItemStatus::Failed,
            _ => {
                return out
                    .report(ItemReport::new(id, call.kind).with_status(ItemStatus::Cancelled));
            }
        };
        // Such as `Background command "make" failed with exit code 2`.
        let summary = task.summary.as_deref().filter(|_| call.kind == ItemKind::Command);
        let code = summary.and_then(|summary| summary.rsplit_once("exit code "));
        let code = code.and_then(|(_, code)| code.trim_end_matches(')').parse::<i32>().ok());
        let fields = ItemFields::default().with_exit_code(code).with_output(task.summary);
        out.report(ItemReport::new(id, call.kind).with_status(status).with_fields(fields));
    }

    /// The background commands of the running turn, which an interrupt leaves running.
    pub(super) fn background_commands(&self) -> Vec<String> {
        let of_turn = |call: &&Call| call.background && !call.of_earlier_turn;
        let commands =
            self.open.values().filter(of_turn).filter(|call| call.kind == ItemKind::Command);
        commands.filter_map(|call| call.task_id.clone()).collect()
    }

    /// For a stored session, in which no background work is seen to end.
    pub(super) fn forget_open(&mut self) {
        self.open.clear();
    }

    /// Keeps only background work, and the calls of sub-agents while there is any.
    pub(super) fn end_turn(&mut self) {
        self.last_answer = None;
        let any_background = self.open.values().any(|call| call.background);
        self.open.retain(|_, call| {
            call.of_earlier_turn = true;
            call.background || any_background && call.parent.is_some()
        });
    }
}

/// A failed command's exit code is only in the text: `Exit code 3`, then its output.
fn error_fields(tool: &Tool, text: &str) -> ItemFields {
    let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
    match (tool, first_line.strip_prefix("Exit code ").map(str::parse::<i32>)) {
        (Tool::Command(_), Some(Ok(code))) => {
            ItemFields::default().with_exit_code(code).with_output(rest.to_owned())
        }
        _ => {
            let bare =
                text.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
            ItemFields::default().with_output(bare.to_owned())
        }
    }
}
