//! The tool loop: calls the model, runs what it asks for, and goes on until it asks for nothing.

use futures_util::StreamExt;
use hostler_protocol::{ErrorCategory, Failure, NoticeCode};
use hostler_provider::{Prompt, Report, TurnEnd};

use super::call::{Model, Question};
use super::host::Host;
use super::meter::Meter;
use crate::Result;
use crate::api::{Reply, Stop, failure};
use crate::conversation::{self, Call, Entry, Message, Part, text_of};
use crate::features::{Purpose, images};
use crate::history::History;
use crate::tools::{self, Tools};

const MAX_PARALLEL_CALLS: usize = 8;

pub(super) struct Agent {
    pub model: Model,
    pub history: History,
    pub tools: Tools,
    pub meter: Meter,
    pub host: Host,
    system: String,
    /// The turn's prompt, until the model has answered it. One that the endpoint refuses stays out of the history,
    /// where it would fail every later turn.
    unanswered: Option<Vec<Part>>,
}

impl Agent {
    pub(super) fn new(
        model: Model,
        system: String,
        history: History,
        tools: Tools,
        host: &Host,
    ) -> Self {
        let meter = Meter::new(model.context_window, history.context_tokens());
        Self { model, history, tools, meter, host: host.clone(), system, unanswered: None }
    }

    pub(super) async fn answer(&mut self, prompt: Prompt) -> Result<()> {
        let has_images = !prompt.images.is_empty();
        let parts = self.parts(prompt);
        let mut request = text_of(&parts[parts.len() - 1..]);
        self.unanswered = Some(parts);
        if has_images && !self.model.features.has_images {
            return Err(images::refusal(&self.model.name).into());
        }
        self.tools.connect().await;
        let max_steps = self.model.settings.max_steps;
        for _ in 0..max_steps.get() {
            if self.unanswered.is_none() {
                self.take_steers(&mut request).await;
            }
            let reply = self.next_reply(&request).await?;
            self.accept_prompt();
            let (issuer, answer) = (self.model.issuer.clone(), reply.answer.clone());
            let context_tokens = self.meter.context_tokens;
            self.history.push(Entry::Model { issuer, answer, context_tokens });
            self.hold().await?;
            self.tell_of_early_stop(&reply).await;
            let goes_on = self.run_calls(&reply).await?;
            if !goes_on && !self.host.has_steers() {
                return Ok(());
            }
        }
        let message = format!("the turn reached its limit of {max_steps} model calls");
        let hint = "send another prompt to go on, or raise the provider's `max_steps`".to_owned();
        let failure = Failure::new(ErrorCategory::Budget, message).with_hint(hint);
        Err(failure.with_code("max_steps".to_owned()).into())
    }

    /// Also after a cancel.
    pub(super) async fn end_turn(&mut self, mut end: TurnEnd) {
        let is_refused = self.unanswered.is_some()
            && matches!(&end, TurnEnd::Failed(failure) if matches!(
                failure.category,
                ErrorCategory::InvalidRequest | ErrorCategory::ContextOverflow
            ));
        if is_refused {
            self.unanswered = None;
        } else {
            self.accept_prompt();
            if let Err(failure) = self.hold().await {
                end = TurnEnd::Failed(failure);
            }
        }
        let usage = self.meter.end_turn().map(Report::from);
        self.host.report_all(usage.into_iter().chain([end.into()]).collect()).await;
    }

    /// The user's own words come last.
    fn parts(&self, prompt: Prompt) -> Vec<Part> {
        let text = |text: &str| Part::Text(self.tools.redact(text));
        // The APIs refuse a blank text.
        let words = Some(prompt.text.as_str()).filter(|it| !it.trim().is_empty());
        let preface = prompt.preface.as_deref().map(text);
        let images = prompt.images.into_iter().map(Part::Image);
        preface.into_iter().chain(images).chain([text(words.unwrap_or("(no text)"))]).collect()
    }

    fn accept_prompt(&mut self) {
        if let Some(parts) = self.unanswered.take() {
            self.history.push(Entry::User(parts));
        }
    }

    async fn take_steers(&mut self, request: &mut String) {
        let mut taken = Vec::new();
        for steer in self.host.take_steers() {
            taken.push(Report::Steered(steer.id.clone()));
            request.extend(["\n\n", &self.tools.redact(&steer.text)]);
            self.history.push(Entry::User(self.parts(steer)));
        }
        self.host.report_all(taken).await;
    }

    async fn hold(&mut self) -> Result<()> {
        let resume = self.history.save().await.map_err(|error| {
            Failure::new(ErrorCategory::Unknown, format!("cannot save the conversation: {error}"))
        })?;
        self.host.report(Report::Holds(resume)).await;
        Ok(())
    }

    /// Compacts when the context is nearly full, or turns out to be.
    async fn next_reply(&mut self, request: &str) -> Result<Reply> {
        let unfinished = self.unanswered.is_none().then_some(request);
        if self.meter.is_nearly_full() {
            return match self.compact(unfinished).await {
                Err(failure) if failure.category != ErrorCategory::ContextOverflow => Err(failure),
                _ => self.call().await,
            };
        }
        match self.call().await {
            Err(full)
                if full.category == ErrorCategory::ContextOverflow
                    && self.can_compact()
                    && !self.is_mostly_prompt() =>
            {
                self.compact(unfinished).await.map_err(|_| full)?;
                self.call().await
            }
            other => other,
        }
    }

    /// A shorter history would then make little room. A token has about four bytes.
    fn is_mostly_prompt(&self) -> bool {
        let bytes = self.unanswered.as_deref().map_or(0, |parts| text_of(parts).len());
        self.meter.context_tokens.is_some_and(|held| bytes as u64 / 4 > held.saturating_mul(4))
    }

    /// An endpoint may come to refuse its own signed reasoning, as after a change of key. It gets one try without.
    async fn call(&mut self) -> Result<Reply> {
        let keeps_reasoning = self.model.settings.replay_reasoning;
        let has_native = |it: &Message| matches!(it, Message::Model(it) if !it.native.is_empty());
        match self.call_with(keeps_reasoning).await {
            Err(refusal)
                if failure::blames_native_fields(&refusal)
                    && self.messages(keeps_reasoning).iter().any(has_native) =>
            {
                let message = format!("{refusal}; trying again without the earlier reasoning");
                self.host.notice(NoticeCode::Retry, message).await;
                let reply = self.call_with(false).await?;
                self.history.push(Entry::NativeRefused);
                Ok(reply)
            }
            other => other,
        }
    }

    async fn call_with(&mut self, keeps_reasoning: bool) -> Result<Reply> {
        let messages = self.messages(keeps_reasoning);
        let tools = if self.model.features.has_tools { self.tools.specs() } else { Vec::new() };
        let purpose = Purpose { is_for_user: true, keeps_reasoning };
        let question =
            Question { system: &self.system, messages: &messages, tools: &tools, purpose };
        self.model.call(&question, &mut self.meter).await
    }

    fn messages(&self, keeps_reasoning: bool) -> Vec<Message> {
        let issuer = keeps_reasoning.then_some(self.model.issuer.as_str());
        let mut messages = conversation::messages(self.history.entries(), issuer);
        if let Some(parts) = &self.unanswered {
            conversation::add_parts(&mut messages, parts);
        }
        if !self.model.features.has_images {
            images::leave_out(&mut messages);
        }
        messages
    }

    async fn tell_of_early_stop(&self, reply: &Reply) {
        let is_empty = reply.answer.text.trim().is_empty() && reply.answer.calls.is_empty();
        let (code, what) = match reply.stop {
            Stop::Limit => (NoticeCode::Limit, "the model's reply was cut short by a token limit"),
            Stop::Refused => (NoticeCode::Provider, "the endpoint's filter stopped the reply"),
            Stop::Done if is_empty => (NoticeCode::Provider, "the model's reply was empty"),
            Stop::Done => return,
        };
        self.host.notice(code, what.to_owned()).await;
    }

    /// Calls run side by side, but each change of a file runs alone and in its place. Gives whether the model is
    /// to hear of the results.
    async fn run_calls(&mut self, reply: &Reply) -> Result<bool> {
        let mut calls = reply.answer.calls.as_slice();
        let mut goes_on = !calls.is_empty();
        let mut cut = None;
        if let (Stop::Limit | Stop::Refused, [whole @ .., last]) = (reply.stop, calls) {
            (calls, cut) = (whole, Some(last));
        }
        let can_overlap = |a: &Call, b: &Call| !tools::runs_alone(a) && !tools::runs_alone(b);
        for group in calls.chunk_by(can_overlap) {
            let runs: Vec<_> = group.iter().map(|call| self.tools.run(call)).collect();
            let mut runs = futures_util::stream::iter(runs).buffer_unordered(MAX_PARALLEL_CALLS);
            while let Some(ran) = runs.next().await {
                goes_on &= !ran.ends_turn;
                self.history.push(Entry::Tool(ran.result));
                // A crash must not lose what was done. If this fails, so does the `hold` below.
                self.history.save().await.ok();
            }
        }
        if let Some(call) = cut {
            self.history.push(Entry::Tool(self.tools.refuse_cut(call).await));
        }
        if !reply.answer.calls.is_empty() {
            self.hold().await?;
        }
        Ok(goes_on)
    }
}
