//! The tool calls that are open, the sub-agents that they belong to, and the list of things to do.

use std::collections::VecDeque;
use std::path::PathBuf;

use hostler_protocol::{Gate, ItemFields, ItemKind, ItemStatus, Todo, TodoStatus};
use hostler_provider::{ItemReport, Output, Report, SessionSetup};

use super::row::{Role, Row};
use super::tool::{News, Source, Tool};
use super::wire::{Plan, PlanEntry, ToolStatus};

/// Some agents never close a call. Past this many the oldest is forgotten, and the host closes it with the turn.
const MAX_OPEN: usize = 256;
const MAX_ENDED: usize = 1024;
const MAX_TODOS: usize = 1024;

pub(super) struct Tools {
    cwd: PathBuf,
    servers: Vec<String>,
    /// A row that gates reads vouches that a search names any folder other than the thread's.
    searches_name_folders: bool,
    open: VecDeque<Tool>,
    /// The ids of calls that are over, in this turn or an earlier one.
    ended: VecDeque<String>,
    /// Each delegation's key, and its sub-agent once that has shown itself.
    delegations: VecDeque<(String, Option<String>)>,
    todos: Vec<PlanEntry>,
    count: u64,
}

/// What became of a call.
pub(super) enum Progress<'a> {
    Open(&'a Tool),
    /// With its key.
    Ended(String),
    Unknown,
}

impl Tools {
    pub(super) fn new(row: &Row, setup: &SessionSetup) -> Self {
        Self {
            cwd: setup.cwd.clone(),
            servers: setup.mcp_servers.iter().map(|server| server.name.clone()).collect(),
            searches_name_folders: row.gates.contains(&Gate::Reads),
            open: VecDeque::new(),
            ended: VecDeque::new(),
            delegations: VecDeque::new(),
            todos: Vec::new(),
            count: 0,
        }
    }

    pub(super) fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn has_delegated(&self) -> bool {
        !self.delegations.is_empty()
    }

    /// The agent waits for a sub-agent, so any text is the sub-agent's.
    pub(super) fn is_delegating(&self) -> bool {
        self.open.iter().any(|tool| tool.role == Some(Role::Delegation))
    }

    /// Whether this news is of a call that has not been heard of.
    pub(super) fn is_new(&self, news: &News) -> bool {
        let is_over = || news.call.tool_call_id.as_ref().is_some_and(|id| self.ended.contains(id));
        self.position(news).is_none() && !(news.source == Source::Update && is_over())
    }

    fn position(&self, news: &News) -> Option<usize> {
        let by_id = |tool: &Tool| tool.id.is_some() && tool.id == news.call.tool_call_id;
        let by_subject =
            |tool: &Tool| news.source == Source::Request && tool.is_subject_of(&news.call);
        self.open.iter().position(by_id).or_else(|| self.open.iter().position(by_subject))
    }

    /// Reports the call's item.
    pub(super) fn update(
        &mut self,
        news: News,
        cancelling: bool,
        out: &mut Output,
    ) -> Progress<'_> {
        let index = if self.is_new(&news) { Some(self.begin(&news)) } else { self.position(&news) };
        let Some(index) = index else { return Progress::Unknown };
        let (status, tool) = (news.call.status, &mut self.open[index]);
        tool.was_asked |= news.source == Source::Request;
        let had_role = tool.role.is_some();
        let mut item = tool.absorb(news, &self.cwd, &self.servers);
        if !had_role && tool.role == Some(Role::Delegation) {
            if self.delegations.len() == MAX_OPEN {
                self.delegations.pop_front();
            }
            self.delegations.push_back((tool.key.clone(), None));
        }
        let Some(status) = status else {
            out.report(item);
            return Progress::Open(&self.open[index]);
        };
        tool.end(&mut item, status, cancelling, &self.cwd);
        let key = item.key.clone();
        out.report(item);
        tool.images.drain(..).for_each(|image| out.report(Report::Image(image)));
        if status == ToolStatus::Failed {
            self.delegations.retain(|(known, agent)| *known != key || agent.is_some());
        }
        self.end(index);
        Progress::Ended(key)
    }

    fn begin(&mut self, news: &News) -> usize {
        if self.open.len() == MAX_OPEN {
            self.end(0);
        }
        let mut tool = Tool::default();
        (tool.id, tool.key) = (news.call.tool_call_id.clone(), self.next_key());
        tool.parent = news.agent.as_deref().and_then(|agent| self.parent(agent));
        tool.usual_folder = self.searches_name_folders.then(|| self.cwd.display().to_string());
        self.open.push_back(tool);
        self.open.len() - 1
    }

    /// No agent says which call began a sub-agent, so they are paired in order, open calls first.
    fn parent(&mut self, agent: &str) -> Option<String> {
        let find = |test: &dyn Fn(&String, Option<&str>) -> bool| {
            self.delegations.iter().position(|(key, known)| test(key, known.as_deref()))
        };
        let is_open = |key: &String| self.open.iter().any(|tool| tool.key == *key);
        let index = find(&|_, known| known == Some(agent))
            .or_else(|| find(&|key, known| known.is_none() && is_open(key)))
            .or_else(|| find(&|_, known| known.is_none()))?;
        let (key, known) = self.delegations.get_mut(index)?;
        *known = Some(agent.to_owned());
        Some(key.clone())
    }

    pub(super) fn allow(&mut self, key: &str) {
        self.open.iter_mut().filter(|tool| tool.key == key).for_each(|tool| tool.is_allowed = true);
    }

    /// Ends the reads and edits of an agent that has gone on without closing them. An edit that was not allowed
    /// did not happen.
    pub(super) fn settle(&mut self, out: &mut Output) {
        let is_left =
            |it: &Tool| matches!(it.item_kind(), ItemKind::FileRead | ItemKind::FileChange);
        while let Some(index) = self.open.iter().position(is_left) {
            let tool = &self.open[index];
            let mut item = ItemReport::new(&tool.key, tool.item_kind());
            let has_run = tool.is_allowed || item.kind == ItemKind::FileRead;
            let how = if has_run { ToolStatus::Completed } else { ToolStatus::Failed };
            tool.end(&mut item, how, false, &self.cwd);
            out.report(item);
            self.end(index);
        }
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

    pub(super) fn report_todos(&mut self, plan: Plan, out: &mut Output) {
        if self.todos.is_empty() && plan.entries.is_empty() {
            return;
        }
        if plan.merge != Some(true) {
            self.todos.clear();
        }
        for entry in plan.entries {
            match self.todos.iter().position(|known| known.id.is_some() && known.id == entry.id) {
                Some(index) => self.todos[index] = entry,
                None if self.todos.len() < MAX_TODOS => self.todos.push(entry),
                None => break,
            }
        }
        let todos = todos(&self.todos);
        let item = ItemReport::new(self.next_key(), ItemKind::Todos).with_title(progress(&todos));
        let item = item.with_fields(ItemFields::default().with_todos(todos));
        out.report(item.with_status(ItemStatus::Completed));
    }
}

pub(super) fn todos(entries: &[PlanEntry]) -> Vec<Todo> {
    entries.iter().map(|entry| Todo::new(&entry.content, entry.status.as_str().into())).collect()
}

pub(super) fn progress(todos: &[Todo]) -> String {
    let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
    format!("{done} of {} done", todos.len())
}
