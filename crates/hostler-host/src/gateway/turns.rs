//! Prompts and answers that may be sent twice.

use std::path::PathBuf;
use std::time::Duration;

use hostler_protocol::api::{
    IfBusy, Input, InputPart, NewTurn, Turn, TurnAccepted, TurnStatus, Unanswered,
};
use hostler_protocol::{
    Answer, Control, RequestClosed, RequestId, Scope, Thread, ThreadId, ThreadStatus, TurnId,
};

use super::Gateway;
use crate::client::link::Call;
use crate::error::{Doing, Result, blocking, mistake};
use crate::labels;
use crate::options::{OnRequest, TurnOptions};
use crate::store::{Memo, Receipt, timeline};
use crate::wire::Order;

const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

pub enum Answered {
    /// By this answer, or by the same one before.
    Stands(RequestClosed),
    /// The request had ended in another way.
    TooLate(RequestClosed),
}

impl Gateway {
    /// The turn outlives the caller.
    pub async fn send_turn(
        &self,
        id: &ThreadId,
        new: NewTurn,
        idempotency_key: Option<&str>,
    ) -> Result<TurnAccepted> {
        let home = self.client.files(id)?.home;
        let Some(memo) = Memo::take(&home, id.as_str(), idempotency_key, &new).await? else {
            return self.prompt(id, new, None).await;
        };
        if let Some(first) = memo.recall()? {
            return Ok(first);
        }
        // Until the result is kept, the runner knows a repeat by its command id.
        match self.prompt(id, new, Some(memo.command_id.clone())).await {
            Ok(accepted) => memo.keep(&accepted).map(|()| accepted),
            Err(refusal) => {
                memo.forget();
                Err(refusal)
            }
        }
    }

    pub async fn compact(&self, id: &ThreadId) -> Result<TurnAccepted> {
        self.check_reach(id).await?;
        let _seat = self.admission.admit(&self.client.files(id)?).await?;
        let options = TurnOptions::default().with_detach(true).with_attended(true);
        let accepted = self.client.compact(id, &options).await?;
        Ok(TurnAccepted::new(accepted.thread, accepted.turn, accepted.after))
    }

    /// Has the thread's model name it.
    pub async fn give_title(&self, id: &ThreadId) -> Result<Thread> {
        self.check_reach(id).await?;
        // The seat of the thread in which the model is asked.
        let seat = self.admission.admit(&self.client.new_files()).await?;
        let title = self.client.suggest_title(id).await?;
        drop(seat);
        self.client.rename(id, &title).await?;
        self.client.thread(id).await
    }

    /// Gives the turn once it has ended, or with `or_needs_input` once it waits for an answer.
    pub async fn await_turn(
        &self,
        id: &ThreadId,
        turn: &TurnId,
        or_needs_input: bool,
    ) -> Result<Turn> {
        let mut relay = self.relay(id, self.client.state(id).await?.last_seq()).await?;
        loop {
            let found = self.client.turn(id, turn).await?;
            if found.ended.is_some() || (or_needs_input && found.status == TurnStatus::NeedsInput) {
                return Ok(found);
            }
            let mut has_news = false;
            while !has_news {
                relay
                    .next(|raw| {
                        has_news |= raw.turn == Some(turn.as_str())
                            && (raw.kind == "turn.ended"
                                || (or_needs_input && raw.kind == "request.opened"));
                    })
                    .await?;
            }
        }
    }

    pub async fn answer(
        &self,
        id: &ThreadId,
        request: &RequestId,
        answer: Answer,
    ) -> Result<Answered> {
        self.check_reach(id).await?;
        labels::check("actor", &answer.actor)?;
        labels::check("message", &answer.message)?;
        let is_taken = match self.client.answer(id, Some(request), answer.clone()).await {
            Err(refusal) if refusal.code.as_deref() != Some("request_not_open") => {
                return Err(refusal);
            }
            sent => sent.is_ok(),
        };
        let (files, state) = (self.client.files(id)?, self.client.state(id).await?);
        let wanted = request.clone();
        let closed = blocking(move || timeline::closed_request(&files, &state, &wanted)).await?;
        let closed = closed.ok_or_else(|| {
            let message = format!("the thread has no request `{request}`");
            mistake("request_not_found", message, "its `requests` lists those that wait")
        })?;
        let stands = is_taken || closed.answer.as_ref().is_some_and(|first| is_same(first, answer));
        Ok(if stands { Answered::Stands(closed) } else { Answered::TooLate(closed) })
    }

    async fn prompt(
        &self,
        id: &ThreadId,
        new: NewTurn,
        command_id: Option<String>,
    ) -> Result<TurnAccepted> {
        let (files, thread) = (self.client.files(id)?, self.thread_in_reach(id).await?);
        labels::check("model", &(&new.provider, &new.model, &new.model_options))?;
        labels::check("allow", &new.allow)?;
        labels::check("deny", &new.deny)?;
        let (text, attached) = self.read_input(&thread, new.input)?;
        let options = TurnOptions {
            persona: new.persona,
            provider: new.provider,
            model: new.model,
            model_options: new.model_options.unwrap_or_default(),
            mode: new.mode,
            instructions: new.instructions,
            tools: new.tools,
            fallback: new.fallback,
            delegation: new.delegation,
            allow: new.allow.unwrap_or_default(),
            deny: new.deny.unwrap_or_default(),
            files: attached,
            output_schema: new.output_schema,
            budget: new.budget.unwrap_or_default(),
            timeout: new.timeout.map(|text| duration("timeout", &text)).transpose()?,
            on_request: match new.on_request {
                Some(Unanswered::Deny) => OnRequest::Deny,
                _ => OnRequest::Wait,
            },
            wait_for_quota: new.wait_for_quota.unwrap_or_default(),
            detach: true,
            attended: new.background != Some(true),
            actor: new.actor,
            metadata: new.metadata,
            if_busy: new.if_busy.unwrap_or_default(),
            ..TurnOptions::default()
        };
        if options.if_busy == IfBusy::Steer && thread.status != ThreadStatus::Idle {
            self.client.context.require(&thread.settings, Control::Steer).await?;
        }
        let submission =
            self.client.submission(id, &thread.settings, Some(&text), &options).await?;
        let _seat = self.admission.admit(&files).await?;
        let call = Call::new(files, Order::Prompt(submission.into())).with_id(command_id);
        match self.client.deliver(id, &call).await? {
            Some(Receipt::Accepted { turn, after }) => {
                Ok(TurnAccepted::new(thread.id, turn, after))
            }
            Some(Receipt::Steered(turn)) => {
                let mut accepted = TurnAccepted::new(thread.id, turn, thread.last_seq);
                accepted.steered = true;
                Ok(accepted)
            }
            _ => Err("the runner gave no turn").doing("send the prompt"),
        }
    }

    fn read_input(&self, thread: &Thread, input: Input) -> Result<(String, Vec<PathBuf>)> {
        let (mut paragraphs, mut files) = (Vec::new(), Vec::new());
        let parts = match input {
            Input::Text(text) => vec![InputPart::text(text)],
            Input::Parts(parts) => parts,
            _ => Vec::new(),
        };
        for part in parts {
            match part {
                InputPart::Text { text, .. } => paragraphs.push(text),
                InputPart::Upload { id, .. } => {
                    files.push(self.client.upload_path(&thread.id, &id)?)
                }
                InputPart::File { path, .. } => {
                    files.push(self.locate_file(&thread.settings, &path)?)
                }
                _ => {}
            }
            // Looking each one up costs time, so this cannot wait until they are read.
            crate::input::check_count(files.len())?;
        }
        let text = paragraphs.join("\n\n");
        if text.trim().is_empty() {
            return Err(mistake("empty_prompt", "the input has no text", "say what is to be done"));
        }
        Ok((text, files))
    }
}

/// Reads a length of time, such as `90s`, or a bare number of seconds.
pub fn duration(field: &str, text: &str) -> Result<Duration> {
    let read = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    read.ok().filter(|length| *length <= MAX_DURATION).ok_or_else(|| {
        let message = format!("`{field}` is no length of time up to a year");
        mistake("bad_duration", message, "write it as in `90s` or `10m`")
    })
}

/// Who gives an answer makes no difference. Secret answers are not logged, so they cannot be compared.
fn is_same(logged: &Answer, mut given: Answer) -> bool {
    if let (Some(answers), Some(kept)) = (&mut given.answers, &logged.answers) {
        answers.retain(|question, _| kept.contains_key(question));
    }
    let plain = |answer: Answer| {
        let scope = answer.scope.clone().unwrap_or(Scope::Once);
        answer.with_scope(scope).with_actor(None)
    };
    plain(logged.clone()) == plain(given)
}
