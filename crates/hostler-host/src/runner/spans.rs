//! Turns and tool calls as `tracing` spans, in OpenTelemetry's GenAI conventions (1.41).
//!
//! They hold ids, names and figures, and never what a user, an agent or a tool wrote.

use std::collections::HashMap;

use hostler_protocol::{
    EventBody, Item, ItemId, ItemKind, ItemStatus, Outcome, ThreadId, ThreadSettings, TurnEnded,
    TurnId,
};
use tracing::field::Empty;
use tracing::{Level, Span, info, info_span};

use crate::store::Draft;

pub(super) struct Spans {
    thread: ThreadId,
    provider: String,
    model: Option<String>,
    turn: Option<(TurnId, Span)>,
    tools: HashMap<ItemId, Span>,
}

impl Spans {
    pub(super) fn new(thread: ThreadId, settings: ThreadSettings) -> Self {
        let ThreadSettings { provider, model, .. } = settings;
        Self { thread, provider, model, turn: None, tools: HashMap::new() }
    }

    pub(super) fn observe(&mut self, drafts: &[Draft]) {
        if tracing::span_enabled!(Level::INFO) {
            drafts.iter().for_each(|draft| self.observe_one(draft));
        }
    }

    fn observe_one(&mut self, Draft { turn, body, .. }: &Draft) {
        let parent = self.turn.as_ref().and_then(|(_, span)| span.id());
        match (body, turn) {
            (EventBody::ThreadUpdated(settings), _) => {
                (self.provider, self.model) = (settings.provider.clone(), settings.model.clone());
            }
            (EventBody::TurnStarted(_), Some(id)) => {
                self.turn = Some((id.clone(), self.begin_turn(id)));
            }
            (EventBody::TurnEnded(ended), Some(id)) => {
                if let Some((_, span)) = self.turn.take_if(|(running, _)| running == id) {
                    end_turn(&span, ended);
                }
            }
            (EventBody::ItemStarted(it), _) if is_tool(&it.item.kind) => {
                let outer = it.item.parent.as_ref().and_then(|id| self.tools.get(id)?.id());
                self.tools.insert(it.item.id.clone(), begin_tool(&it.item, outer.or(parent)));
            }
            (EventBody::ItemEnded(it), _) => {
                let span = self.tools.remove(&it.item.id);
                if let Some(span) = span.filter(|_| it.item.status != ItemStatus::Completed) {
                    fail(&span, it.item.status.as_str());
                }
            }
            (EventBody::SessionStarted(it), _) => {
                info!(parent: parent, provider = it.provider, origin = %it.origin, "session started");
            }
            (EventBody::AttemptStarted(it), _) => {
                info!(parent: parent, provider = it.provider, purpose = %it.purpose, "attempt started");
            }
            (EventBody::RequestOpened(it), _) => {
                info!(parent: parent, id = %it.request.id, kind = %it.request.kind, "request opened");
            }
            (EventBody::RequestClosed(it), _) => {
                info!(parent: parent, id = %it.request_id, outcome = %it.outcome, by = %it.by.kind, "request closed");
            }
            (EventBody::Notice(it), _) => info!(parent: parent, code = it.code.as_str(), "notice"),
            _ => {}
        }
    }

    fn begin_turn(&self, turn: &TurnId) -> Span {
        info_span!(
            parent: None,
            "turn",
            otel.name = format!("invoke_agent {}", self.provider),
            otel.status_code = Empty,
            gen_ai.operation.name = "invoke_agent",
            gen_ai.agent.name = self.provider,
            gen_ai.provider.name = self.provider,
            gen_ai.conversation.id = self.thread.as_str(),
            gen_ai.request.model = self.model,
            gen_ai.response.model = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.usage.cache_read.input_tokens = Empty,
            gen_ai.usage.cache_creation.input_tokens = Empty,
            gen_ai.usage.reasoning.output_tokens = Empty,
            "error.type" = Empty,
            hostler.turn.id = turn.as_str(),
            hostler.turn.outcome = Empty,
            hostler.turn.provider = Empty,
        )
    }
}

fn end_turn(span: &Span, TurnEnded { outcome, provider, model, usage, error, .. }: &TurnEnded) {
    for (name, tokens) in [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
        ("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens),
        ("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens),
    ] {
        // OpenTelemetry has no unsigned numbers, and would get a string.
        span.record(name, tokens.and_then(|tokens| i64::try_from(tokens).ok()));
    }
    span.record("gen_ai.response.model", model);
    span.record("hostler.turn.outcome", outcome.as_str());
    span.record("hostler.turn.provider", provider);
    if matches!(outcome, Outcome::Failed | Outcome::Interrupted) {
        fail(span, error.as_ref().map_or(outcome.as_str(), |error| error.category.as_str()));
    }
    info!(parent: span, "turn ended");
}

fn begin_tool(item: &Item, parent: Option<tracing::Id>) -> Span {
    let name = item.fields.tool.as_deref().unwrap_or(item.kind.as_str());
    info_span!(
        parent: parent,
        "tool",
        otel.name = format!("execute_tool {name}"),
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        gen_ai.tool.call.id = item.id.as_str(),
        "error.type" = Empty,
    )
}

fn fail(span: &Span, kind: &str) {
    span.record("error.type", kind).record("otel.status_code", "ERROR");
}

fn is_tool(kind: &ItemKind) -> bool {
    use ItemKind::*;
    matches!(kind, Command | FileChange | FileRead | Search | Web | Tool | Delegation)
}
