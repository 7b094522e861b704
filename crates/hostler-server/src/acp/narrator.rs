//! Turns a thread's events into session updates. It does no IO.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hostler_protocol::{Blob, Item, ItemDelta, ItemId, ItemKind, ItemStatus, Todo, TodoStatus};
use url::Url;

use super::outgoing::{Chunk, Content, PlanEntry, Severity, ToolCall, Update};
use super::tool_call;

/// An update replaces a call's content, so a running one shows only the end of its output.
const LIVE_OUTPUT_BYTES: usize = 8 << 10;

pub(super) struct Narrator {
    cwd: PathBuf,
    locate_blob: Box<dyn Fn(&Blob) -> PathBuf + Send + Sync>,
    shows_notices: bool,
    open: HashMap<ItemId, Open>,
    /// Who spoke last, and in which message, unless a tool call has come since.
    last_chunk: Option<(Voice, Option<String>)>,
    updates: Vec<Update>,
}

struct Open {
    item: Item,
    /// The text that the editor has, or the end of a tool's output.
    streamed: String,
    has_unsent_output: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Voice {
    User,
    Agent,
    Thought,
}

impl Narrator {
    pub(super) fn new(
        cwd: PathBuf,
        shows_notices: bool,
        locate_blob: impl Fn(&Blob) -> PathBuf + Send + Sync + 'static,
    ) -> Self {
        let (locate_blob, open) = (Box::new(locate_blob), HashMap::new());
        Self { cwd, locate_blob, shows_notices, open, last_chunk: None, updates: Vec::new() }
    }

    pub(super) fn cwd(&self) -> &Path {
        &self.cwd
    }

    pub(super) fn open_item(&self, id: &ItemId) -> Option<&Item> {
        self.open.get(id).map(|open| &open.item)
    }

    pub(super) fn take_updates(&mut self) -> Vec<Update> {
        std::mem::take(&mut self.updates)
    }

    /// For an item that starts, changes or ends, or that is told whole.
    pub(super) fn item(&mut self, item: Item) {
        let known = self.open.remove(&item.id);
        let is_known = known.is_some();
        let mut streamed = known.map(|open| open.streamed).unwrap_or_default();
        match (voice(&item), &item.fields.todos) {
            (Some(voice), _) => self.prose(voice, &item, &mut streamed),
            (_, Some(todos)) => self
                .updates
                .push(Update::Plan { entries: todos.iter().filter_map(entry).collect() }),
            _ if item.kind == ItemKind::Todos => {}
            _ => {
                let call = tool_call::of_item(&item, &self.cwd);
                self.last_chunk.take_if(|_| !is_known);
                self.updates.push(if is_known {
                    Update::ToolCallChanged(call)
                } else {
                    Update::ToolCall(call)
                });
            }
        }
        if item.status == ItemStatus::Running {
            let has_unsent_output = voice(&item).is_none() && !streamed.is_empty();
            self.open.insert(item.id.clone(), Open { item, streamed, has_unsent_output });
        }
    }

    pub(super) fn delta(&mut self, ItemDelta { item_id, text, .. }: ItemDelta) {
        let Some(open) = self.open.get_mut(&item_id) else { return };
        open.streamed.push_str(&text);
        match voice(&open.item) {
            Some(voice) => self.say(voice, Some(item_id.to_string()), &text),
            None => {
                let excess = open.streamed.len().saturating_sub(LIVE_OUTPUT_BYTES);
                open.streamed.drain(..open.streamed.ceil_char_boundary(excess));
                open.has_unsent_output = open.item.kind != ItemKind::Todos;
            }
        }
    }

    /// For when the log has no more, so that one update stands for many deltas.
    pub(super) fn show_output(&mut self) {
        for open in self.open.values_mut() {
            if std::mem::take(&mut open.has_unsent_output) {
                self.updates.push(Update::ToolCallChanged(ToolCall {
                    tool_call_id: open.item.id.to_string(),
                    content: Some(vec![tool_call::verbatim(&open.streamed)]),
                    ..ToolCall::default()
                }));
            }
        }
    }

    /// hostler's own words. They are never part of the agent's answer.
    pub(super) fn notice(&mut self, severity: Severity, title: String) {
        if self.shows_notices {
            self.updates.push(Update::Notice { severity, title });
        } else {
            self.say(Voice::Thought, None, &format!("hostler: {title}"));
        }
    }

    /// The editor has put its own prompt after what was said last.
    pub(super) fn pass_over_prompt(&mut self) {
        self.last_chunk = None;
    }

    fn prose(&mut self, voice: Voice, item: &Item, streamed: &mut String) {
        let id = item.id.to_string();
        if let Some(text) = &item.fields.text
            && item.status != ItemStatus::Withdrawn
        {
            match text.strip_prefix(streamed.as_str()) {
                Some(rest) => self.say(voice, Some(id.clone()), rest),
                // A chunk cannot be taken back, so text that came out otherwise follows it whole.
                None if streamed.trim() != text.trim() => {
                    self.say(voice, Some(format!("{id}-final")), text)
                }
                None => {}
            }
            streamed.clone_from(text);
        }
        if item.status == ItemStatus::Running {
            return;
        }
        let attached = item.fields.attachments.iter().flatten().map(|it| (&it.path, &it.blob));
        let image = item.blob.iter().filter(|_| item.kind == ItemKind::Image);
        for (name, blob) in attached.chain(image.map(|blob| (&item.title, blob))) {
            let Ok(uri) = Url::from_file_path((self.locate_blob)(blob)) else { continue };
            let (name, mime_type) = (name.clone(), blob.media_type.clone());
            let link = Content::ResourceLink { name, uri: uri.into(), mime_type };
            self.chunk(voice, Some(id.clone()), link);
        }
    }

    fn say(&mut self, voice: Voice, id: Option<String>, text: &str) {
        if text.is_empty() {
            return;
        }
        // Editors that do not know `messageId` join all the chunks of one voice.
        let would_join =
            |(last, last_id): &(Voice, _)| *last == voice && (*last_id != id || id.is_none());
        let gap = if self.last_chunk.as_ref().is_some_and(would_join) { "\n\n" } else { "" };
        self.chunk(voice, id, Content::Text { text: format!("{gap}{text}") });
    }

    fn chunk(&mut self, voice: Voice, message_id: Option<String>, content: Content) {
        self.last_chunk = Some((voice, message_id.clone()));
        let chunk = Chunk { content, message_id };
        self.updates.push(match voice {
            Voice::User => Update::UserMessageChunk(chunk),
            Voice::Agent => Update::AgentMessageChunk(chunk),
            Voice::Thought => Update::AgentThoughtChunk(chunk),
        });
    }
}

/// `None` for what is shown as a tool call or a to-do list.
fn voice(item: &Item) -> Option<Voice> {
    match item.kind {
        ItemKind::Reasoning => Some(Voice::Thought),
        // A sub-agent's words are not the answer.
        ItemKind::Prompt | ItemKind::Message | ItemKind::Plan if item.parent.is_some() => {
            Some(Voice::Thought)
        }
        ItemKind::Prompt => Some(Voice::User),
        ItemKind::Message | ItemKind::Plan | ItemKind::Image => Some(Voice::Agent),
        _ => None,
    }
}

pub(super) fn is_tool_call(item: &Item) -> bool {
    voice(item).is_none() && item.kind != ItemKind::Todos
}

fn entry(todo: &Todo) -> Option<PlanEntry> {
    let status = match todo.status {
        TodoStatus::Cancelled => return None,
        TodoStatus::InProgress => "in_progress",
        TodoStatus::Completed => "completed",
        _ => "pending",
    };
    Some(PlanEntry { content: todo.text.clone(), priority: "medium", status })
}

#[cfg(test)]
mod tests {
    use hostler_protocol::TextField;
    use serde_json::{Value, json};

    use super::*;

    fn narrator() -> Narrator {
        Narrator::new("/w".into(), false, |blob| Path::new("/blobs").join(&blob.id))
    }

    fn item(id: &str, kind: ItemKind, status: ItemStatus, text: Option<&str>) -> Item {
        let mut item = Item::new(ItemId::new(id), kind);
        (item.status, item.fields.text) = (status, text.map(str::to_owned));
        item
    }

    fn delta(id: &str, text: &str) -> ItemDelta {
        ItemDelta::new(ItemId::new(id), ItemKind::Message, TextField::Text, text)
    }

    fn texts(narrator: &mut Narrator) -> Vec<Value> {
        narrator.take_updates().iter().map(|it| json!(it)["content"]["text"].take()).collect()
    }

    #[test]
    fn an_ended_message_adds_only_what_its_deltas_lacked() {
        let cases = [
            (ItemStatus::Completed, "Hel", vec!["Hel"]),
            (ItemStatus::Completed, "Hello", vec!["Hel", "lo"]),
            (ItemStatus::Completed, "Bye", vec!["Hel", "\n\nBye"]),
            (ItemStatus::Withdrawn, "Hello", vec!["Hel"]),
        ];
        for (status, whole, expected) in cases {
            let mut narrator = narrator();
            narrator.item(item("i1", ItemKind::Message, ItemStatus::Running, None));
            narrator.delta(delta("i1", "Hel"));
            narrator.item(item("i1", ItemKind::Message, status, Some(whole)));
            assert_eq!(texts(&mut narrator), expected);
        }
    }

    #[test]
    fn a_sub_agents_message_is_not_the_answer() {
        let mut narrator = narrator();
        let mut message = item("i2", ItemKind::Message, ItemStatus::Completed, Some("found it"));
        message.parent = Some(ItemId::new("i1"));
        narrator.item(message);
        assert_eq!(json!(narrator.take_updates())[0]["sessionUpdate"], "agent_thought_chunk");
    }

    #[test]
    fn live_output_is_one_update_with_its_end() {
        let mut narrator = narrator();
        narrator.item(item("i1", ItemKind::Command, ItemStatus::Running, None));
        narrator.take_updates();
        (0..10_000).for_each(|line| narrator.delta(delta("i1", &format!("語 {line}\n"))));
        narrator.show_output();
        narrator.show_output();
        let [update] = &narrator.take_updates()[..] else { panic!("not one update") };
        let text = json!(update)["content"][0]["content"]["text"].as_str().unwrap().to_owned();
        assert!(text.ends_with("語 9999\n```") && text.len() < LIVE_OUTPUT_BYTES + 9);
    }
}
