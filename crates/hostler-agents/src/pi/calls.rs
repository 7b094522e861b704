//! Tool calls as items. One is shown when it reaches the gate, where Pi has checked and completed its arguments.

use std::collections::HashMap;
use std::path::PathBuf;

use hostler_protocol::{Action, FileChange, ItemFields, ItemKind, ItemStatus};
use hostler_provider::{Image, ItemReport, Output, Report, diff};
use serde::Deserialize;
use serde_json::Value;

use super::edits::{self, Replacement};
use super::extension::ToolCall;
use super::wire::{self, Block, ToolResult};

const MAX_OPEN: usize = 1024;

pub(super) struct Calls {
    cwd: PathBuf,
    /// Keys are counted, since some endpoints give every call the same id.
    count: u64,
    /// By Pi's id.
    open: HashMap<String, Call>,
}

enum Call {
    /// With what the model wrote. Pi ends a call that is unknown or malformed before the gate.
    Unasked {
        tool: String,
        input: Value,
    },
    Shown {
        key: String,
        tool: Tool,
    },
}

enum Tool {
    Shell { command: String },
    Read { path: String },
    Search { path: String },
    Edit { path: String, edits: Vec<Replacement> },
    Write { path: String, content: String },
    Other,
}

/// The arguments of Pi's own tools.
#[derive(Default, Deserialize)]
struct Arguments {
    command: Option<String>,
    edits: Option<Vec<Replacement>>,
    content: Option<String>,
}

impl Tool {
    fn of(call: &ToolCall) -> Self {
        let arguments = Arguments::deserialize(&call.input).unwrap_or_default();
        match (call.tool.as_str(), call.path.clone(), arguments) {
            ("bash", _, Arguments { command: Some(command), .. }) => Self::Shell { command },
            ("read", Some(path), _) => Self::Read { path },
            ("find" | "grep" | "ls", Some(path), _) => Self::Search { path },
            ("edit", Some(path), Arguments { edits: Some(edits), .. }) => {
                Self::Edit { path, edits }
            }
            ("write", Some(path), Arguments { content: Some(content), .. }) => {
                Self::Write { path, content }
            }
            _ => Self::Other,
        }
    }

    fn item(&self, key: &str, fields: ItemFields) -> ItemReport {
        let kind = match self {
            Self::Shell { .. } => ItemKind::Command,
            Self::Read { .. } => ItemKind::FileRead,
            Self::Search { .. } => ItemKind::Search,
            Self::Edit { .. } | Self::Write { .. } => ItemKind::FileChange,
            Self::Other => ItemKind::Tool,
        };
        ItemReport::new(key, kind).with_fields(fields)
    }
}

impl Calls {
    pub(super) fn new(cwd: PathBuf) -> Self {
        Self { cwd, count: 0, open: HashMap::new() }
    }

    pub(super) fn start(&mut self, id: String, tool: String, input: Value) {
        if self.open.len() < MAX_OPEN {
            self.open.insert(id, Call::Unasked { tool, input });
        }
    }

    /// Gives the item's key and what the call would do, unless too many are open.
    pub(super) fn show(&mut self, call: ToolCall, out: &mut Output) -> Option<(String, Action)> {
        if self.open.len() >= MAX_OPEN {
            return None;
        }
        let (tool, fields) = (Tool::of(&call), ItemFields::default());
        let named = ItemFields::default().with_tool(call.tool.clone()).with_input(call.input);
        let (fields, action) = match &tool {
            Tool::Shell { command } => {
                (fields.with_command(command.clone()), Action::command(command, None))
            }
            Tool::Read { path } => {
                (fields.with_path(path.clone()), Action::read(vec![path.clone()]))
            }
            Tool::Search { path } => {
                (named.with_path(path.clone()), Action::search(vec![path.clone()]))
            }
            Tool::Edit { path, edits } => {
                let change = edits::preview(&self.cwd, path, call.old.as_deref(), edits);
                (changed(change), Action::edit(vec![path.clone()]))
            }
            Tool::Write { path, content } => {
                let old = call.exists.then(|| call.old.as_deref().unwrap_or_default());
                let change = diff::between(&self.cwd, path, old, Some(content));
                (changed(change), Action::edit(vec![path.clone()]))
            }
            Tool::Other => (named, Action::tool(call.tool)),
        };
        self.count += 1;
        let key = format!("call-{}", self.count);
        out.report(tool.item(&key, fields));
        self.open.insert(call.call, Call::Shown { key: key.clone(), tool });
        Some((key, action))
    }

    pub(super) fn overwrites(&self, id: &str, old: Option<&str>, out: &mut Output) {
        if let Some(Call::Shown { key, tool: tool @ Tool::Write { path, content } }) =
            self.open.get(id)
        {
            let change = diff::between(&self.cwd, path, old.or(Some("")), Some(content));
            out.report(tool.item(key, changed(change)));
        }
    }

    /// Each update has all the output so far. Once it has only the end, the rest waits for the result.
    pub(super) fn update(&self, id: &str, partial: &ToolResult, out: &mut Output) {
        let output = wire::text_of(&partial.content);
        if let Some(Call::Shown { key, tool: tool @ Tool::Shell { .. } }) = self.open.get(id)
            && !output.is_empty()
            && partial.details.truncation.is_none()
        {
            out.report(tool.item(key, ItemFields::default().with_output(output)));
        }
    }

    pub(super) fn end(
        &mut self,
        id: &str,
        result: ToolResult,
        status: ItemStatus,
        out: &mut Output,
    ) {
        let (key, tool) = match self.open.remove(id) {
            Some(Call::Shown { key, tool }) => (key, tool),
            Some(Call::Unasked { tool, input }) => {
                self.show(
                    ToolCall { call: id.to_owned(), tool, input, ..ToolCall::default() },
                    out,
                );
                return self.end(id, result, status, out);
            }
            None => return,
        };
        let (fields, text) = (ItemFields::default(), wire::text_of(&result.content));
        let fields = match (&tool, result.structured_content) {
            (Tool::Shell { .. }, Some(shell)) => {
                fields.with_output(shell.output).with_exit_code(shell.exit_code)
            }
            _ if status != ItemStatus::Completed => fields.with_output(text),
            (Tool::Edit { path, .. }, _) => {
                let patch = result.details.patch.unwrap_or_default();
                edits::from_patch(&self.cwd, path, &patch).map_or(fields, changed)
            }
            (Tool::Read { .. } | Tool::Write { .. }, _) => fields,
            _ => fields.with_output(text),
        };
        out.report(tool.item(&key, fields).with_status(status));
        for block in result.content {
            if let (Tool::Other, Block::Image { data, mime_type }) = (&tool, block) {
                out.report(Report::Image(Image::new(mime_type, data)));
            }
        }
    }

    /// The host closes what is open.
    pub(super) fn end_turn(&mut self) {
        self.open.clear();
    }
}

fn changed(change: FileChange) -> ItemFields {
    ItemFields::default().with_changes(vec![change])
}
