use hostler_protocol::{
    Action, ActionKind, Choice, Decider, DeciderKind, Decision, EventBody, ItemId, ItemStatus,
    Request, RequestClosed, RequestId, RequestKind, RequestOpened, RequestOutcome, Scope, ThreadId,
    TurnId,
};
use hostler_provider::{Ask, Reply};
use serde_json::Value;

use super::Assembler;

const MAX_OPEN_REQUESTS: usize = 256;

impl Assembler {
    /// `rules` are the allow rules that cover the action. `None` if the ask was turned away.
    pub(crate) fn open_request(&mut self, ask: Ask, rules: Vec<String>) -> Option<RequestId> {
        if let Some(refusal) = self.refusal() {
            self.replies.push((ask.key, refusal));
            return None;
        }
        let key = ask.key.clone();
        let id = self.emit_request(ask, rules, None);
        self.ask_keys.insert(id.clone(), key);
        Some(id)
    }

    /// For a request that the session is owed no reply for. `child` is the thread that asks.
    pub(crate) fn open_hosts_request(
        &mut self,
        ask: Ask,
        rules: Vec<String>,
        child: Option<ThreadId>,
    ) -> Option<RequestId> {
        self.refusal().is_none().then(|| self.emit_request(ask, rules, child))
    }

    pub(crate) fn open_tool_call(&mut self, tool: String, input: Value) -> Option<RequestId> {
        if self.refusal().is_some() {
            return None;
        }
        let id = RequestId::new(self.mint('r'));
        let mut request = Request::new(id.clone(), RequestKind::ToolCall, format!("Call {tool}"));
        request.choices = choices(&request.kind, false);
        (request.tool, request.input) = (Some(tool), Some(input));
        self.emit_in_turn(EventBody::RequestOpened(RequestOpened::new(request)));
        Some(id)
    }

    fn refusal(&mut self) -> Option<Reply> {
        if self.turn.is_cancelling {
            return Some(Reply::Cancelled);
        }
        (self.work.requests.len() >= MAX_OPEN_REQUESTS).then(|| {
            self.tell_limit("further requests, while 256 are open");
            Reply::Unanswered("Too many requests are waiting already.".to_owned())
        })
    }

    fn emit_request(&mut self, ask: Ask, rules: Vec<String>, child: Option<ThreadId>) -> RequestId {
        let id = RequestId::new(self.mint('r'));
        let mut request = Request::new(id.clone(), ask.kind.clone(), title(&ask));
        (request.questions, request.schema, request.thread) = (ask.questions, ask.schema, child);
        request.item_id = ask.item.and_then(|key| self.item_keys.get(&key)).cloned();
        request.choices = choices(&request.kind, !rules.is_empty());
        (request.action, request.reason, request.rules) = (ask.action, ask.reason, rules);
        let item = request.item_id.as_ref().and_then(|item| self.work.item(item));
        let turn =
            item.map(|open| &open.turn).or(self.work.running().map(|turn| &turn.id)).cloned();
        self.emit(turn, EventBody::RequestOpened(RequestOpened::new(request)));
        id
    }

    /// Does nothing if the request has closed.
    pub(crate) fn close_request(&mut self, closed: RequestClosed, reply: Reply) {
        let Some(open) = self.work.request(&closed.request_id).cloned() else { return };
        let is_refusal = match reply {
            Reply::Deny(_) => true,
            Reply::Unanswered(_) => open.request.kind == RequestKind::Approval,
            _ => false,
        };
        self.replies.extend(self.ask_keys.remove(&closed.request_id).map(|key| (key, reply)));
        self.emit(open.turn, EventBody::RequestClosed(closed));
        if let Some(item) = open.request.item_id.filter(|_| is_refusal) {
            self.end_item(&item, ItemStatus::Denied);
        }
    }

    pub(super) fn withdraw_ask(&mut self, key: &str) {
        let is_it = |id: &&RequestId| self.ask_keys.get(id).is_some_and(|known| known == key);
        if let Some(id) =
            self.work.requests.iter().map(|open| &open.request.id).find(is_it).cloned()
        {
            self.ask_keys.remove(&id);
            self.cancel_request(id);
        }
    }

    pub(super) fn cancel_requests(
        &mut self,
        is_chosen: impl Fn(Option<&TurnId>, Option<&ItemId>) -> bool,
    ) {
        let requests = self.work.requests.iter();
        let chosen =
            requests.filter(|open| is_chosen(open.turn.as_ref(), open.request.item_id.as_ref()));
        for id in chosen.map(|open| open.request.id.clone()).collect::<Vec<_>>() {
            self.cancel_request(id);
        }
    }

    pub(crate) fn cancel_request(&mut self, id: RequestId) {
        let closed =
            RequestClosed::new(id, RequestOutcome::Cancelled, Decider::new(DeciderKind::Host));
        self.close_request(closed, Reply::Cancelled);
    }
}

fn title(ask: &Ask) -> String {
    match (&ask.action, ask.questions.as_slice()) {
        (Some(action), _) => action_title(action),
        (_, [only]) => only.text.clone(),
        (_, several @ [_, ..]) => format!("Answer {} questions", several.len()),
        _ if ask.kind == RequestKind::Form => {
            ask.reason.clone().filter(|it| !it.trim().is_empty()).unwrap_or("Fill in a form".into())
        }
        _ => "Review the plan".to_owned(),
    }
}

fn action_title(action: &Action) -> String {
    let paths = if action.paths.is_empty() { "files".to_owned() } else { action.paths.join(", ") };
    match action.kind {
        ActionKind::Command => format!(
            "Run {}",
            action.command.as_deref().unwrap_or("a command that the agent does not show")
        ),
        ActionKind::Edit => format!("Edit {paths}"),
        ActionKind::Read => format!("Read {paths}"),
        ActionKind::Search => format!("Search {paths}"),
        _ => format!("Use {}", action.tool.as_deref().unwrap_or("a tool")),
    }
}

fn choices(kind: &RequestKind, can_be_granted: bool) -> Vec<Choice> {
    let once = |label, decision| Choice::new(label, decision, Scope::Once);
    match kind {
        RequestKind::Plan => vec![once("Approve", Decision::Allow), once("Reject", Decision::Deny)],
        RequestKind::Question | RequestKind::Form => {
            vec![once("Submit", Decision::Submit), once("Dismiss", Decision::Dismiss)]
        }
        RequestKind::ToolCall => {
            vec![once("Submit", Decision::Submit), once("Fail", Decision::Deny)]
        }
        _ if can_be_granted => vec![
            once("Allow", Decision::Allow),
            Choice::new("Allow for this thread", Decision::Allow, Scope::Thread),
            Choice::new("Always allow in this folder", Decision::Allow, Scope::Always),
            once("Deny", Decision::Deny),
        ],
        _ => vec![once("Allow", Decision::Allow), once("Deny", Decision::Deny)],
    }
}
