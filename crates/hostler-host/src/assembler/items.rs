use std::collections::HashSet;

use hostler_protocol::{
    EventBody, Item, ItemDelta, ItemEvent, ItemFields, ItemId, ItemKind, ItemStatus, Outcome,
    TextField, TodoStatus, TurnId,
};
use hostler_provider::{ItemReport, MAX_FRAME_BYTES, Text};

use super::Assembler;
use crate::store::OpenItem;

const MAX_OPEN_ITEMS: usize = 1000;
const MAX_ITEM_KEYS: usize = 100_000;
const MAX_STREAMED_BYTES: usize = MAX_FRAME_BYTES;

impl Assembler {
    /// Whether the running turn waits for a tool, which may rightly be silent for long.
    pub(crate) fn is_tool_running(&self) -> bool {
        let turn = self.work.running().map(|turn| &turn.id);
        let is_tool = |item: &Item| {
            let only_waits = matches!(item.kind, ItemKind::Delegation | ItemKind::Prompt);
            !is_prose(&item.kind) && !only_waits && !item.background
        };
        self.work.items.iter().any(|open| Some(&open.turn) == turn && is_tool(&open.item))
    }

    pub(crate) fn is_open(&self, key: &str) -> bool {
        self.open_item(key).is_some()
    }

    pub(crate) fn open_item(&self, key: &str) -> Option<&Item> {
        Some(&self.work.item(self.item_keys.get(key)?)?.item)
    }

    pub(crate) fn has_ended(&self, key: &str) -> bool {
        self.item_keys.contains_key(key) && !self.is_open(key)
    }

    pub(super) fn report_text(&mut self, Text { key, kind, field, text, .. }: Text) {
        if text.is_empty() {
            return;
        }
        let id = self
            .item_keys
            .get(&key)
            .cloned()
            .or_else(|| self.start_item(&ItemReport::new(key, kind)));
        if let Some(id) = id {
            self.append(&id, field, text);
        }
    }

    pub(super) fn report_item(&mut self, mut report: ItemReport) {
        let (text, output) = (report.fields.text.take(), report.fields.output.take());
        let is_ending = report.status != ItemStatus::Running;
        let id = match self.item_keys.get(&report.key).cloned() {
            Some(id) => {
                self.update_item(&id, &report, is_ending);
                id
            }
            None => match self.start_item(&report) {
                Some(id) => id,
                None => return,
            },
        };
        if let Some(text) = text {
            self.replace(&id, TextField::Text, text, true);
        }
        if let Some(output) = output {
            // `item.ended` is about to carry it anyway.
            self.replace(&id, TextField::Output, output, !is_ending);
        }
        if is_ending && let Some(open) = self.work.item(&id) {
            self.end_item(&id, self.final_status(open, report.status));
        }
    }

    pub(crate) fn end_item(&mut self, id: &ItemId, status: ItemStatus) {
        let Some(OpenItem { turn, mut item, .. }) = self.work.item(id).cloned() else { return };
        self.diverged.remove(id);
        item.status = status;
        self.emit(Some(turn), EventBody::ItemEnded(ItemEvent::new(item)));
    }

    /// Ends items that the agent left open, children first.
    pub(super) fn close_items(&mut self, outcome: &Outcome, is_chosen: impl Fn(&OpenItem) -> bool) {
        let chosen = self.work.items.iter().rev().filter(|open| is_chosen(open));
        for (id, kind) in
            chosen.map(|open| (open.item.id.clone(), open.item.kind.clone())).collect::<Vec<_>>()
        {
            let status = match outcome {
                Outcome::Completed if is_prose(&kind) => ItemStatus::Completed,
                Outcome::Cancelled => ItemStatus::Cancelled,
                _ => ItemStatus::Interrupted,
            };
            self.end_item(&id, status);
        }
    }

    /// The turn's background items. Children that started before their parent became one are marked now.
    pub(super) fn background_items(&mut self, turn: &TurnId) -> HashSet<ItemId> {
        let (mut found, mut unmarked) = (HashSet::new(), Vec::new());
        for OpenItem { item, .. } in self.work.items.iter().filter(|open| open.turn == *turn) {
            if item.background || item.parent.as_ref().is_some_and(|parent| found.contains(parent))
            {
                found.insert(item.id.clone());
                unmarked.extend((!item.background).then(|| (item.id.clone(), item.kind.clone())));
            }
        }
        for (id, kind) in unmarked {
            self.update_item(&id, &ItemReport::new("", kind).with_background(true), false);
        }
        found
    }

    pub(super) fn forget_ended_items(&mut self) {
        let open: HashSet<_> = self.work.items.iter().map(|open| &open.item.id).collect();
        self.item_keys.retain(|_, id| open.contains(id));
        self.new_item_keys.retain(|(_, id)| open.contains(id));
    }

    pub(super) fn start_own_item(
        &mut self,
        kind: ItemKind,
        fill: impl FnOnce(&mut Item),
    ) -> ItemId {
        let mut item = Item::new(ItemId::new(self.mint('i')), kind);
        (item.title, item.icon) = (default_title(&item.kind, &item.fields), item.kind.to_string());
        fill(&mut item);
        let id = item.id.clone();
        self.emit_in_turn(EventBody::ItemStarted(ItemEvent::new(item)));
        id
    }

    fn start_item(&mut self, report: &ItemReport) -> Option<ItemId> {
        let parent = report.parent.as_ref().and_then(|key| self.item_keys.get(key)).cloned();
        let open_parent = parent.as_ref().and_then(|id| self.work.item(id));
        let turn = open_parent
            .map(|open| &open.turn)
            .or(self.work.running().map(|turn| &turn.id))?
            .clone();
        let background = report.background || open_parent.is_some_and(|open| open.item.background);
        // Without its parent, a sub-agent's message would pass for the turn's answer.
        if report.parent.is_some() && parent.is_none() && is_prose(&report.kind) {
            return None;
        }
        if self.work.items.len() >= MAX_OPEN_ITEMS {
            self.tell_limit("further items, while a thousand are open");
            return None;
        }
        if self.item_keys.len() >= MAX_ITEM_KEYS {
            self.forget_ended_items();
        }
        let mut item = Item::new(ItemId::new(self.mint('i')), report.kind.clone());
        (item.parent, item.background) = (parent, background);
        merge(&mut item, report);
        let id = item.id.clone();
        self.item_keys.insert(report.key.clone(), id.clone());
        self.new_item_keys.push((report.key.clone(), id.clone()));
        self.emit(Some(turn), EventBody::ItemStarted(ItemEvent::new(item)));
        Some(id)
    }

    fn update_item(&mut self, id: &ItemId, report: &ItemReport, is_ending: bool) {
        let Some(open) = self.work.item_mut(id) else { return };
        let streamed = (open.item.fields.text.take(), open.item.fields.output.take());
        let before = open.item.clone();
        merge(&mut open.item, report);
        let update =
            (!is_ending && open.item != before).then(|| (open.turn.clone(), open.item.clone()));
        (open.item.fields.text, open.item.fields.output) = streamed;
        if let Some((turn, item)) = update {
            self.emit(Some(turn), EventBody::ItemUpdated(ItemEvent::new(item)));
        }
    }

    fn append(&mut self, id: &ItemId, field: TextField, text: String) {
        let Some(open) = self.work.item_mut(id).filter(|_| !text.is_empty()) else { return };
        if open.field(&field).as_ref().map_or(0, String::len) + text.len() > MAX_STREAMED_BYTES {
            self.tell_limit("the text of an item beyond 64 MiB");
        } else if self.diverged.contains(id) {
            open.field(&field).get_or_insert_default().push_str(&text);
        } else {
            let (turn, kind) = (open.turn.clone(), open.item.kind.clone());
            self.emit(
                Some(turn),
                EventBody::ItemDelta(ItemDelta::new(id.clone(), kind, field, text)),
            );
        }
    }

    /// Takes a field's whole value. If that extends the last one, the rest may go out as a delta.
    fn replace(&mut self, id: &ItemId, field: TextField, mut whole: String, may_stream: bool) {
        let Some(open) = self.work.item_mut(id) else { return };
        let known = open.field(&field).get_or_insert_default();
        if may_stream && whole.starts_with(known.as_str()) {
            let rest = whole.split_off(known.len());
            self.append(id, field, rest);
        } else {
            *known = whole;
            self.diverged.insert(id.clone());
        }
    }

    fn final_status(&self, open: &OpenItem, reported: ItemStatus) -> ItemStatus {
        let item = &open.item;
        let is_stopping =
            self.turn.is_cancelling && self.work.running().is_some_and(|turn| turn.id == open.turn);
        // Agents call a killed command or a cut message "completed" too.
        let may_be_cut = is_prose(&item.kind)
            || (item.kind == ItemKind::Command && item.fields.exit_code != Some(0));
        match reported {
            ItemStatus::Completed if is_stopping && may_be_cut => ItemStatus::Cancelled,
            ItemStatus::Failed if is_stopping => ItemStatus::Cancelled,
            ItemStatus::Completed if item.fields.exit_code.is_some_and(|code| code != 0) => {
                ItemStatus::Failed
            }
            status => status,
        }
    }
}

fn is_prose(kind: &ItemKind) -> bool {
    matches!(kind, ItemKind::Message | ItemKind::Reasoning | ItemKind::Plan)
}

/// Takes all but `text` and `output`, which stream.
fn merge(item: &mut Item, report: &ItemReport) {
    fn take<T: Clone>(field: &mut Option<T>, given: &Option<T>) {
        if given.is_some() {
            field.clone_from(given);
        }
    }
    let has_own_title =
        !item.title.is_empty() && item.title != default_title(&item.kind, &item.fields);
    let has_own_icon = !item.icon.is_empty() && item.icon != item.kind.as_str();
    if item.kind == ItemKind::Tool {
        item.kind = report.kind.clone();
    }
    match &report.icon {
        Some(icon) => item.icon.clone_from(icon),
        None if !has_own_icon => item.icon = item.kind.to_string(),
        None => {}
    }
    item.background |= report.background;
    let (fields, given) = (&mut item.fields, &report.fields);
    take(&mut fields.command, &given.command);
    take(&mut fields.cwd, &given.cwd);
    take(&mut fields.exit_code, &given.exit_code);
    take(&mut fields.changes, &given.changes);
    take(&mut fields.path, &given.path);
    take(&mut fields.tool, &given.tool);
    take(&mut fields.input, &given.input);
    take(&mut fields.todos, &given.todos);
    take(&mut fields.thread, &given.thread);
    take(&mut fields.extension, &given.extension);
    take(&mut fields.detail, &given.detail);
    take(&mut fields.data, &given.data);
    match report.title.as_ref().filter(|title| !title.trim().is_empty()) {
        Some(title) => item.title.clone_from(title),
        None if !has_own_title => item.title = default_title(&item.kind, &item.fields),
        None => {}
    }
}

fn default_title(kind: &ItemKind, fields: &ItemFields) -> String {
    if let Some(todos) = &fields.todos {
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        return format!("{done} of {} done", todos.len());
    }
    let paths = fields
        .changes
        .iter()
        .flatten()
        .map(|change| change.path.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    let specific = [
        fields.command.as_deref(),
        Some(paths.as_str()),
        fields.path.as_deref(),
        fields.tool.as_deref(),
    ];
    specific.into_iter().flatten().find(|title| !title.trim().is_empty()).map_or_else(
        || {
            let mut name = kind.as_str().replace('_', " ");
            name.get_mut(..1).map(str::make_ascii_uppercase);
            name
        },
        str::to_owned,
    )
}
