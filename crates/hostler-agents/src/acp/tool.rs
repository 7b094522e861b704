//! One tool call, pieced together from its updates and permission requests.

use std::path::Path;

use hostler_protocol::{Action, ChangeKind, FileChange, ItemFields, ItemKind, ItemStatus};
use hostler_provider::{Ask, Image, ItemReport, diff};
use serde::Deserialize;
use serde_json::{Value, json};

use super::row::{Role, ToolRule};
use super::wire::{Block, Diff, Plan, ToolCall, ToolContent, ToolKind, ToolStatus};
use super::{mcp, raw, tools};
use crate::row::Found;

/// A call with more paths than this is asked about as if it named none.
const MAX_PATHS: usize = 1024;

/// Where news of a call came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Announcement,
    Update,
    Request,
}

/// What one frame says of a call, with what the row's rules find in it.
pub(super) struct News {
    pub(super) call: ToolCall,
    pub(super) source: Source,
    pub(super) is_running: bool,
    /// The sub-agent whose call it is.
    pub(super) agent: Option<String>,
    found: Found,
    role: Option<Role>,
}

impl News {
    pub(super) fn read(
        json: &Value,
        source: Source,
        rules: &[ToolRule],
    ) -> serde_json::Result<Self> {
        let (mut call, mut found, mut role) = (ToolCall::deserialize(json)?, Found::new(), None);
        for (rule, more) in rules.iter().filter_map(|rule| Some((rule, rule.find(json)?))) {
            found.extend(more);
            role = rule.kind.or(role);
        }
        call.status = call.status.filter(|_| source != Source::Request);
        let is_running = json.get("status").is_some_and(|status| status == "in_progress");
        Ok(Self { call, source, is_running, agent: found.remove("agent"), found, role })
    }
}

#[derive(Default)]
pub(super) struct Tool {
    pub(super) id: Option<String>,
    /// Our own, since agents use an id again.
    pub(super) key: String,
    pub(super) parent: Option<String>,
    pub(super) role: Option<Role>,
    pub(super) was_asked: bool,
    pub(super) is_allowed: bool,
    /// Where a search that names no folder looks, if that is known.
    pub(super) usual_folder: Option<String>,
    /// What it gave back, until that is reported.
    pub(super) images: Vec<Image>,
    kind: Option<ToolKind>,
    name: Option<String>,
    /// As `server.tool`.
    mcp_name: Option<String>,
    title: Option<String>,
    command: Option<String>,
    cwd: Option<String>,
    paths: Vec<String>,
    has_input: bool,
    /// Each with the size of the texts that it was made from.
    changes: Vec<(usize, FileChange)>,
    exit_code: Option<i32>,
}

impl Tool {
    /// Whether a request that has an id of its own is about this call.
    pub(super) fn is_subject_of(&self, request: &ToolCall) -> bool {
        let command = request.raw_input.as_ref().and_then(raw::command);
        let changes_it = |content: &ToolContent| matches!(content, ToolContent::Diff(diff) if self.paths.contains(&diff.path));
        let is_alike = command.is_some() && command == self.command;
        !self.was_asked
            && self.kind == request.kind
            && (is_alike || request.content.iter().any(changes_it))
    }

    /// Gives what has changed. `servers` are the names of the MCP servers.
    pub(super) fn absorb(&mut self, news: News, cwd: &Path, servers: &[String]) -> ItemReport {
        let News { call: news, source, is_running, mut found, role, .. } = news;
        let is_over = news.status.is_some();
        self.role = role.or(self.role);
        let mut fields = ItemFields::default();
        let input = news.raw_input.filter(|input| !input.is_null() && *input != json!({}));
        self.kind = news.kind.or(self.kind);
        // Later titles describe the call; the first is most often the tool's name.
        self.name = news.name.or(self.name.take()).or_else(|| news.title.clone());
        if news.title.as_ref().is_some_and(|title| !title.is_empty())
            && (self.title.is_none() || news.title != self.name)
        {
            self.title = news.title;
        }
        let stated = found.get("server").zip(found.get("tool"));
        self.mcp_name = (stated.map(|(server, tool)| format!("{server}.{tool}")))
            .or(self.mcp_name.take())
            .or_else(|| mcp::tool_name(self.name.as_deref()?, servers));
        news.locations.iter().for_each(|location| self.add_path(&location.path));
        if let Some(input) = &input {
            raw::paths(input).for_each(|path| self.add_path(path));
            self.command = raw::command(input).or(self.command.take());
            self.cwd = raw::cwd(input).map(str::to_owned).or(self.cwd.take());
            self.has_input = true;
        }
        self.command = found.remove("command").or(self.command.take());
        self.cwd = found.remove("cwd").or(self.cwd.take());

        let (mut texts, mut diffs, mut images) = (Vec::new(), Vec::new(), Vec::new());
        for content in news.content {
            match content {
                ToolContent::Content { content: Block::Text { text } } => texts.push(text),
                ToolContent::Content { content } => images.push(content),
                ToolContent::Diff(diff) => diffs.push(diff),
            }
        }
        self.add_diffs(&diffs, cwd);
        let hunks = found.remove("hunks").or_else(|| {
            let (line, diff) = found.get("line").zip(diffs.first())?;
            Some(hunk_at(line.parse().unwrap_or(1), diff))
        });
        if let (Some(hunks), [(size, change)]) = (&hunks, self.changes.as_mut_slice())
            && change.kind == ChangeKind::Update
        {
            // No later fragment is fuller.
            *size = usize::MAX;
            *change = diff::from_hunks(cwd, &change.path, ChangeKind::Update, hunks);
        }
        if !diffs.is_empty() || hunks.is_some() {
            fields.changes = Some(self.changes.iter().map(|(_, change)| change.clone()).collect());
        }
        let raw_output = news.raw_output.as_ref();
        if images.is_empty() {
            images.extend(raw_output.into_iter().flat_map(raw::blocks));
        }
        self.images.extend(images.into_iter().filter(|_| is_over).filter_map(
            |block| match block {
                Block::Image { media_type, data } => Some(Image::new(media_type, data)),
                Block::Text { .. } => None,
            },
        ));
        // Until a call runs, its content describes it.
        let has_run = is_over || (source == Source::Update && (is_running || input.is_none()));
        fields.output = (found.remove("output"))
            .or_else(|| (!texts.is_empty()).then(|| texts.join("\n")))
            .or_else(|| raw_output.and_then(raw::output))
            .filter(|_| has_run);

        let kind = self.item_kind();
        match kind {
            ItemKind::Command => {
                let stated = found.get("exit_code").and_then(|code| code.parse().ok());
                let told = stated.or_else(|| raw_output.and_then(raw::exit_code));
                // A running command's is a placeholder.
                self.exit_code = told.filter(|_| !is_running).or(self.exit_code);
                (fields.command, fields.cwd) = (self.command.clone(), self.cwd.clone());
                fields.exit_code = self.exit_code;
            }
            ItemKind::FileChange => fields.output = fields.output.filter(|_| is_over),
            ItemKind::Todos => {
                let plan = input.and_then(|input| Plan::deserialize(input).ok());
                let todos = plan.map(|plan| tools::todos(&plan.entries));
                let title = todos.as_deref().map(tools::progress);
                let fields = ItemFields::default().with_todos(todos);
                return ItemReport::new(&self.key, kind).with_title(title).with_fields(fields);
            }
            ItemKind::FileRead => fields.path = self.paths.first().cloned(),
            ItemKind::Search => (fields.path, fields.input) = (self.paths.first().cloned(), input),
            _ => (fields.tool, fields.input) = (self.tool_name().map(str::to_owned), input),
        }
        let item = ItemReport::new(&self.key, kind).with_title(self.item_title(is_over));
        item.with_parent(self.parent.clone()).with_fields(fields)
    }

    /// Completes the last report of a call that has ended.
    pub(super) fn end(&self, item: &mut ItemReport, how: ToolStatus, cancelling: bool, cwd: &Path) {
        item.status = match (how, self.exit_code) {
            // A command that the cancel killed may be called `completed`.
            (_, None) if cancelling && item.kind == ItemKind::Command => ItemStatus::Cancelled,
            (ToolStatus::Completed, None | Some(0)) => ItemStatus::Completed,
            _ if cancelling => ItemStatus::Cancelled,
            _ => ItemStatus::Failed,
        };
        if item.kind == ItemKind::FileChange && self.changes.is_empty() {
            item.fields.changes = Some(self.changes_without_diffs(cwd));
        }
    }

    fn tool_name(&self) -> Option<&str> {
        self.mcp_name.as_deref().or(self.name.as_deref())
    }

    /// `None` where the host makes a better one from the paths. They may come late, and a title once given stays.
    fn item_title(&self, is_over: bool) -> Option<String> {
        match (self.item_kind(), &self.name, &self.title) {
            (ItemKind::Tool, ..) if self.mcp_name.is_some() => self.mcp_name.clone(),
            (ItemKind::Delegation, _, title) => title.clone(),
            (ItemKind::Command, _, title) => self.command.clone().or(title.clone()),
            (ItemKind::FileChange | ItemKind::FileRead, _, title) => {
                title.clone().filter(|_| is_over && self.paths.is_empty())
            }
            (_, Some(name), Some(title)) if !name.contains(' ') && !title.contains(name) => {
                Some(format!("{name} {title}"))
            }
            (_, _, title) => title.clone(),
        }
    }

    pub(super) fn item_kind(&self) -> ItemKind {
        match self.kind {
            _ if self.role == Some(Role::Delegation) => ItemKind::Delegation,
            _ if self.role == Some(Role::Todos) => ItemKind::Todos,
            Some(ToolKind::Execute) => ItemKind::Command,
            Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move) => ItemKind::FileChange,
            Some(ToolKind::Read) => ItemKind::FileRead,
            Some(ToolKind::Search) => ItemKind::Search,
            Some(ToolKind::Fetch) => ItemKind::Web,
            None if self.changes.is_empty() => ItemKind::Tool,
            None => ItemKind::FileChange,
        }
    }

    fn add_path(&mut self, path: &str) {
        if self.paths.len() <= MAX_PATHS && !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
    }

    /// An agent may show the whole file at one time and only the replaced words at another. The fuller one stays.
    fn add_diffs(&mut self, diffs: &[Diff], cwd: &Path) {
        for of_file in diffs.chunk_by(|a, b| a.path == b.path) {
            let size = of_file
                .iter()
                .map(|d| d.old_text.as_ref().map_or(0, String::len) + d.new_text.len())
                .sum();
            let changes = of_file.iter().map(|diff| self.change(diff, cwd));
            let Some(change) = changes.reduce(|mut all, next| {
                all.diff.extend(next.diff.split_inclusive('\n').skip(2));
                all
            }) else {
                continue;
            };
            self.add_path(&change.path);
            let has_room = self.changes.len() < MAX_PATHS;
            match self.changes.iter_mut().find(|(_, known)| known.path == change.path) {
                Some(known) if known.0 <= size => *known = (size, change),
                None if has_room => self.changes.push((size, change)),
                _ => {}
            }
        }
    }

    fn change(&self, Diff { path, old_text, new_text }: &Diff, cwd: &Path) -> FileChange {
        if self.kind == Some(ToolKind::Delete) && new_text.is_empty() {
            return diff::between(cwd, path, Some(old_text.as_deref().unwrap_or_default()), None);
        }
        // The schema has null for a new file, and agents send an empty text.
        diff::between(cwd, path, old_text.as_deref().filter(|old| !old.is_empty()), Some(new_text))
    }

    /// So that the turn still lists the files.
    fn changes_without_diffs(&self, cwd: &Path) -> Vec<FileChange> {
        let kind = if self.kind == Some(ToolKind::Delete) {
            ChangeKind::Delete
        } else {
            ChangeKind::Update
        };
        self.paths.iter().map(|path| diff::from_hunks(cwd, path, kind.clone(), "")).collect()
    }

    pub(super) fn ask(&self, key: String) -> Ask {
        let all_named = self.paths.len() <= MAX_PATHS
            && (self.kind != Some(ToolKind::Move) || self.paths.len() > 1);
        let paths = if all_named { self.paths.clone() } else { Vec::new() };
        let action = match self.kind {
            Some(ToolKind::Execute) => {
                // A title may be the command, a part of it, or the model's words about it: no rule may allow by it.
                let mut action = Action::command("", self.cwd.clone());
                action.command.clone_from(&self.command);
                action
            }
            Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move) => Action::edit(paths),
            Some(ToolKind::Read) => Action::read(paths),
            Some(ToolKind::Search) if self.paths.is_empty() && self.has_input => {
                Action::search(Vec::from_iter(self.usual_folder.clone()))
            }
            Some(ToolKind::Search) => Action::search(paths),
            Some(ToolKind::Fetch) | None => Action::tool(self.tool_name().unwrap_or("unnamed")),
        };
        let is_named = self.mcp_name.is_some() || action.tool == self.title;
        let is_vague = action.command.is_none() && action.paths.is_empty() && !is_named;
        let reason = self.title.clone().filter(|_| is_vague);
        Ask::approval(key, action).with_item(self.key.clone()).with_reason(reason)
    }

    /// Words by which the model will know the call.
    pub(super) fn subject(&self) -> String {
        let path = self.paths.first().filter(|_| self.command.is_none());
        let name = self.command.as_deref().or(self.tool_name()).unwrap_or("a tool call");
        match path {
            Some(path) if !name.contains(path.as_str()) => format!("{name} {path}"),
            _ => name.to_owned(),
        }
    }
}

/// For a diff that has only the replaced words, whose ends are not the file's.
fn hunk_at(line: u64, Diff { old_text, new_text, .. }: &Diff) -> String {
    let sides = [('-', old_text.as_deref().unwrap_or_default()), ('+', new_text.as_str())];
    let [old, new] = sides.map(|(_, text)| text.lines().count());
    let lines =
        sides.iter().flat_map(|(sign, text)| text.lines().map(move |it| format!("{sign}{it}\n")));
    format!("@@ -{line},{old} +{line},{new} @@\n{}", lines.collect::<String>())
}
