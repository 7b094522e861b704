//! One of Codex's items as one of hostler's.

use std::path::Path;

use hostler_protocol::{
    self as protocol, FileChange, ItemFields, ItemKind, ItemStatus, TodoStatus,
};
use hostler_provider::{Image, SessionSetup, diff};
use serde_json::json;

use super::mcp;
use super::wire::{Change, ChangeKind, ItemBody, McpResult, Status, Todo};
use crate::shell::unwrap_shell;

pub(super) const PARAGRAPH: &str = "\n\n";

/// `None` for what is not shown.
pub(super) fn item(body: ItemBody, setup: &SessionSetup) -> Option<(ItemKind, ItemFields)> {
    let fields = ItemFields::default();
    let text = |text: String| ItemFields::default().with_text((!text.is_empty()).then_some(text));
    let tool = |name: &str| ItemFields::default().with_tool(name.to_owned());
    Some(match body {
        ItemBody::UserMessage { .. }
        | ItemBody::HookPrompt {}
        | ItemBody::FunctionCallOutput {}
        | ItemBody::SubAgentActivity { .. } => return None,
        ItemBody::AgentMessage { text: message, .. } => (ItemKind::Message, text(message)),
        ItemBody::Plan { text: plan } => (ItemKind::Plan, text(plan)),
        ItemBody::Reasoning { summary, content } => {
            let parts = if summary.is_empty() { content } else { summary };
            (ItemKind::Reasoning, text(parts.join(PARAGRAPH)))
        }
        ItemBody::CommandExecution { command, cwd, aggregated_output, exit_code, .. } => {
            let fields = fields.with_command(unwrap_shell(command)).with_cwd(cwd);
            // -1 stands for a signal.
            let exit_code = exit_code.filter(|&code| code >= 0);
            (ItemKind::Command, fields.with_output(aggregated_output).with_exit_code(exit_code))
        }
        ItemBody::FileChange { changes } => {
            let changes: Vec<_> =
                changes.into_iter().map(|it| file_change(it, &setup.cwd)).collect();
            (ItemKind::FileChange, fields.with_changes(changes))
        }
        ItemBody::McpToolCall { server, tool: name, arguments, result, error } => {
            let output = error.map(|error| error.message).or(result.map(mcp_output));
            let fields = tool(&format!("{}.{name}", mcp::shown_name(&server, setup)));
            (ItemKind::Tool, fields.with_input(arguments).with_output(output))
        }
        ItemBody::CollabAgentToolCall { tool: name, prompt, .. } => {
            (ItemKind::Tool, tool(&name).with_input(prompt.map(|it| json!({"prompt": it}))))
        }
        ItemBody::WebSearch { query, action } => {
            let input = action.unwrap_or_else(|| json!({"query": query}));
            (ItemKind::Web, tool("web_search").with_input(input))
        }
        ItemBody::ImageView { path } => (ItemKind::FileRead, tool("view_image").with_path(path)),
        ItemBody::ImageGeneration { saved_path, .. } => {
            (ItemKind::Tool, tool("image_generation").with_output(saved_path))
        }
        ItemBody::Sleep {} => (ItemKind::Tool, tool("sleep")),
        ItemBody::ContextCompaction {} => (ItemKind::Compaction, fields),
    })
}

pub(super) fn final_status(status: Status) -> ItemStatus {
    match status {
        Status::Failed => ItemStatus::Failed,
        Status::Declined => ItemStatus::Denied,
        Status::Interrupted => ItemStatus::Interrupted,
        Status::Completed | Status::InProgress | Status::Unknown => ItemStatus::Completed,
    }
}

/// Takes the images out of an item.
pub(super) fn take_images(body: &mut ItemBody) -> Vec<Image> {
    match body {
        ItemBody::ImageGeneration { result, .. } => {
            let png = result.take().filter(|png| !png.is_empty());
            png.into_iter().map(|png| Image::new("image/png", png)).collect()
        }
        ItemBody::McpToolCall { result: Some(result), .. } => {
            let images = result.content.iter_mut().filter(|part| part.kind == "image");
            images
                .filter_map(|it| Some(Image::new(it.media_type.take()?, it.data.take()?)))
                .collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn todo(todo: &Todo) -> protocol::Todo {
    let status = match todo.status.as_str() {
        "inProgress" => TodoStatus::InProgress,
        other => other.into(),
    };
    protocol::Todo::new(&todo.step, status)
}

fn file_change(change: Change, cwd: &Path) -> FileChange {
    let Change { path, kind, diff } = change;
    match kind {
        ChangeKind::Add => diff::between(cwd, &path, None, Some(&diff)),
        ChangeKind::Delete => diff::between(cwd, &path, Some(&diff), None),
        ChangeKind::Update { move_path } => {
            let note = move_path.as_ref().map(|to| format!("\n\nMoved to: {to}"));
            let hunks = note.and_then(|note| diff.strip_suffix(&note)).unwrap_or(&diff);
            diff::from_hunks(cwd, &path, protocol::ChangeKind::Update, hunks)
                .with_moved_to(move_path)
        }
    }
}

fn mcp_output(result: McpResult) -> String {
    let parts = result.content.into_iter();
    let parts: Vec<_> =
        parts.map(|it| it.text.unwrap_or_else(|| format!("[{}]", it.kind))).collect();
    match result.structured_content {
        Some(value) if parts.is_empty() => value.to_string(),
        _ => parts.join("\n"),
    }
}
