//! Tool calls, pieced together from their updates and permission requests.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use hostler_protocol::{Action, ChangeKind, FileChange, ItemFields, ItemKind, ItemStatus};
use hostler_provider::{Ask, ItemReport, Output, diff};
use serde_json::json;

use super::raw;
use super::wire::{Block, Diff, Plan, ToolCall, ToolContent, ToolKind, ToolStatus};

/// Some agents never close a call. Past this many the oldest is forgotten, and the host closes it with the turn.
const MAX_OPEN: usize = 256;
const MAX_ENDED: usize = 1024;
/// A call with more paths than this is asked about as if it named none.
const MAX_PATHS: usize = 1024;

/// Where news of a call came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Announcement,
    Update,
    Request,
}

pub(super) struct Tools {
    cwd: PathBuf,
    open: VecDeque<Tool>,
    /// The ids of calls that are over, in this turn or an earlier one.
    ended: VecDeque<String>,
    count: u64,
}

#[derive(Default)]
pub(super) struct Tool {
    id: Option<String>,
    /// Our own, since agents use an id again.
    key: String,
    kind: Option<ToolKind>,
    name: Option<String>,
    title: Option<String>,
    command: Option<String>,
    cwd: Option<String>,
    paths: Vec<String>,
    /// Each with the size of the texts that it was made from.
    changes: Vec<(usize, FileChange)>,
    exit_code: Option<i32>,
}

impl Tools {
    pub(super) fn new(cwd: PathBuf) -> Self {
        Self { cwd, open: VecDeque::new(), ended: VecDeque::new(), count: 0 }
    }

    /// Whether this news is of a call that has not been heard of.
    pub(super) fn is_new(&self, news: &ToolCall, source: Source) -> bool {
        let is_over = || news.tool_call_id.as_ref().is_some_and(|id| self.ended.contains(id));
        self.position(news).is_none() && !(source == Source::Update && is_over())
    }

    fn position(&self, news: &ToolCall) -> Option<usize> {
        self.open.iter().position(|tool| tool.id.is_some() && tool.id == news.tool_call_id)
    }

    /// Reports the call's item, and gives the call if it is still open.
    pub(super) fn update(
        &mut self,
        mut news: ToolCall,
        source: Source,
        cancelling: bool,
        out: &mut Output,
    ) -> Option<&Tool> {
        let index =
            if self.is_new(&news, source) { self.begin(&news) } else { self.position(&news)? };
        let status = news.status.take().filter(|_| source != Source::Request);
        let tool = self.open.get_mut(index)?;
        let mut item = tool.absorb(news, status.is_some(), &self.cwd);
        let Some(status) = status else {
            out.report(item);
            return self.open.get(index);
        };
        item.status = match (status, tool.exit_code) {
            // A command that the cancel killed may be called `completed`.
            (_, None) if cancelling && item.kind == ItemKind::Command => ItemStatus::Cancelled,
            (ToolStatus::Completed, None | Some(0)) => ItemStatus::Completed,
            _ if cancelling => ItemStatus::Cancelled,
            _ => ItemStatus::Failed,
        };
        if item.kind == ItemKind::FileChange && tool.changes.is_empty() {
            item.fields.changes = Some(tool.changes_without_diffs(&self.cwd));
        }
        out.report(item);
        self.end(index);
        None
    }

    fn begin(&mut self, news: &ToolCall) -> usize {
        if self.open.len() == MAX_OPEN {
            self.end(0);
        }
        let (id, key) = (news.tool_call_id.clone(), self.next_key());
        self.open.push_back(Tool { id, key, ..Tool::default() });
        self.open.len() - 1
    }

    fn next_key(&mut self) -> String {
        self.count += 1;
        format!("tool-{}", self.count)
    }

    fn end(&mut self, index: usize) {
        if self.ended.len() == MAX_ENDED {
            self.ended.pop_front();
        }
        self.ended.extend(self.open.remove(index).and_then(|tool| tool.id));
    }

    pub(super) fn end_turn(&mut self) {
        while !self.open.is_empty() {
            self.end(0);
        }
    }

    /// ACP's plan is a list of things to do, sent whole each time.
    pub(super) fn report_plan(&mut self, plan: &Plan, out: &mut Output) {
        let done = plan.entries.iter().filter(|entry| entry.status == "completed").count();
        let item = ItemReport::new(self.next_key(), ItemKind::Todos)
            .with_title(format!("{done} of {} done", plan.entries.len()))
            .with_fields(ItemFields::default().with_input(json!({"todos": plan.entries})));
        out.report(item.with_status(ItemStatus::Completed));
    }
}

impl Tool {
    /// Gives what has changed.
    fn absorb(&mut self, news: ToolCall, is_over: bool, cwd: &Path) -> ItemReport {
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
        news.locations.iter().for_each(|location| self.add_path(&location.path));
        if let Some(input) = &input {
            raw::paths(input).for_each(|path| self.add_path(path));
            self.command = raw::command(input).or(self.command.take());
            self.cwd = raw::cwd(input).map(str::to_owned).or(self.cwd.take());
        }

        let (mut texts, mut diffs) = (Vec::new(), Vec::new());
        for content in news.content {
            match content {
                ToolContent::Content { content: Block::Text { text } } => texts.push(text),
                ToolContent::Diff(diff) => diffs.push(diff),
            }
        }
        if !diffs.is_empty() {
            self.add_diffs(&diffs, cwd);
            fields.changes = Some(self.changes.iter().map(|(_, change)| change.clone()).collect());
        }
        let raw_output = news.raw_output.as_ref();
        fields.output = if texts.is_empty() {
            raw_output.and_then(raw::output)
        } else {
            Some(texts.join("\n"))
        };

        let kind = self.item_kind();
        match kind {
            ItemKind::Command => {
                self.exit_code = raw_output.and_then(raw::exit_code).or(self.exit_code);
                (fields.command, fields.cwd) = (self.command.clone(), self.cwd.clone());
                fields.exit_code = self.exit_code;
            }
            ItemKind::FileChange => {}
            ItemKind::FileRead => fields.path = self.paths.first().cloned(),
            ItemKind::Search => (fields.path, fields.input) = (self.paths.first().cloned(), input),
            _ => (fields.tool, fields.input) = (self.name.clone(), input),
        }
        ItemReport::new(&self.key, kind).with_title(self.item_title(is_over)).with_fields(fields)
    }

    /// `None` where the host makes a better one from the paths. They may come late, and a title once given stays.
    fn item_title(&self, is_over: bool) -> Option<String> {
        match (self.item_kind(), &self.name, &self.title) {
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

    fn item_kind(&self) -> ItemKind {
        match self.kind {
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
            Some(ToolKind::Search) => Action::search(paths),
            Some(ToolKind::Fetch) | None => Action::tool(self.name.as_deref().unwrap_or("unnamed")),
        };
        let is_vague =
            action.command.is_none() && action.paths.is_empty() && action.tool != self.title;
        let reason = self.title.clone().filter(|_| is_vague);
        Ask::approval(key, action).with_item(self.key.clone()).with_reason(reason)
    }

    /// Words by which the model will know the call.
    pub(super) fn subject(&self) -> String {
        let path = self.paths.first().filter(|_| self.command.is_none());
        let name = self.command.as_deref().or(self.name.as_deref()).unwrap_or("a tool call");
        match path {
            Some(path) if !name.contains(path.as_str()) => format!("{name} {path}"),
            _ => name.to_owned(),
        }
    }
}
