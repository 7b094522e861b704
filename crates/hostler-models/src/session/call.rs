//! One call of the model, with its retries.

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure, NoticeCode};
use tokio::time::Instant;

use super::host::Host;
use super::meter::Meter;
use super::preview::Preview;
use crate::api::address::is_local;
use crate::api::{Body, Reader, Reply, Request, ToolSpec};
use crate::client::{self, Client, UNREACHABLE};
use crate::conversation::{Message, transcript};
use crate::features::{Features, Purpose};
use crate::settings::{Settings, merge};
use crate::{Result, http};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// A longer pause is not worth it when another provider can take over.
const MAX_PAUSE_BEFORE_FALLBACK: Duration = Duration::from_millis(1200);

pub(super) struct Model {
    pub name: String,
    /// Who may be sent this model's opaque fields.
    pub issuer: String,
    /// What the endpoint lists, in words, if it does not list this model.
    pub other_models: Option<String>,
    pub context_window: Option<u64>,
    pub output_limit: Option<u64>,
    pub has_answered: bool,
    pub has_fallback: bool,
    pub client: Client,
    pub features: Features,
    pub settings: Settings,
    pub host: Host,
}

pub(super) struct Question<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub purpose: Purpose,
}

impl Model {
    pub(super) async fn call(
        &mut self,
        question: &Question<'_>,
        meter: &mut Meter,
    ) -> Result<Reply> {
        let body = self.body(question);
        let mut retries = 0;
        loop {
            let mut preview = Preview::new(&self.host, question.purpose.is_for_user);
            let began = Instant::now();
            let failure = match self.attempt(&body, &mut preview, meter).await {
                Ok(mut reply) => {
                    self.has_answered = true;
                    self.features.read(&mut reply.usage);
                    let sent = question.system.len() + transcript(question.messages).len();
                    let mut reports = preview.finish(&reply);
                    reports.extend(meter.count(reply.usage.clone(), began.elapsed(), sent));
                    self.host.report_all(reports).await;
                    return Ok(reply);
                }
                Err(failure) => self.explain(failure),
            };
            self.host.report_all(preview.withdraw()).await;
            // A local server that is not running will not be in a moment.
            let is_absent = failure.code.as_deref() == Some(UNREACHABLE)
                && is_local(&self.client.address.call)
                && !self.has_answered;
            let pause = pause(&failure, retries);
            let is_too_long = self.has_fallback && pause > MAX_PAUSE_BEFORE_FALLBACK;
            if !failure.retryable || is_absent || is_too_long || retries == self.settings.retries {
                return Err(failure);
            }
            retries += 1;
            let (most, seconds) = (self.settings.retries, pause.as_secs_f32());
            let message = format!("{failure}; retry {retries} of {most} in {seconds:.1} s");
            self.host.notice(NoticeCode::Retry, message).await;
            tokio::time::sleep(pause).await;
        }
    }

    fn body(&self, question: &Question) -> Body {
        let mut body = self.client.api.write(&Request {
            model: &self.name,
            system: question.system,
            messages: question.messages,
            tools: question.tools,
            stream: self.settings.stream,
            output_limit: self.output_limit,
        });
        self.features.shape(&mut body, question.purpose);
        merge(&mut body, &self.settings.body);
        body
    }

    async fn attempt(
        &self,
        body: &Body,
        preview: &mut Preview,
        meter: &mut Meter,
    ) -> Result<Reply> {
        // Until it ends, a call may cost tokens that nobody will report.
        meter.open_calls += 1;
        let posted = self.client.post(body).await;
        let mut response = posted.inspect_err(|_| meter.open_calls -= 1)?;
        self.host.report_all(Vec::new()).await;
        let mut reader = Reader::new(self.client.api);
        let mut broke = None;
        while !reader.is_over() {
            let chunk = response.chunk().await.unwrap_or_else(|error| {
                broke = Some(http::cause(&error));
                None
            });
            let Some(chunk) = chunk else { break };
            let mut deltas = Vec::new();
            let fed = reader.feed(&chunk, &mut deltas);
            self.host.report_all(preview.show(deltas)).await;
            fed?;
            // A flood must not keep the host, on the same thread, from logging it.
            tokio::task::yield_now().await;
        }
        let reply = reader.finish().map_err(|mut failure| {
            failure.details = failure.details.take().or(broke);
            failure
        })?;
        meter.open_calls -= 1;
        Ok(reply)
    }

    fn explain(&self, mut failure: Box<Failure>) -> Box<Failure> {
        let blames_model = failure.category == ErrorCategory::InvalidRequest
            && failure.message.to_lowercase().contains("model");
        if let Some(others) = self.other_models.as_ref().filter(|_| blames_model) {
            failure.hint = Some(format!("{others}, but not `{}`", self.name));
        }
        client::at(&self.client.address.call, failure)
    }
}

/// As long as the endpoint asked for, or else doubling, with jitter.
fn pause(failure: &Failure, retries: u8) -> Duration {
    match failure.resets_at {
        Some(at) => jiff::Timestamp::now().duration_until(at.into()).try_into().unwrap_or_default(),
        None => {
            let doubled = FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(MAX_PAUSE);
            doubled.mul_f32(0.75 + fastrand::f32() / 4.0)
        }
    }
}
