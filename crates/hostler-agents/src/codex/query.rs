//! The dialect of a process that only lists models or limits. It opens no thread.

use std::collections::BTreeMap;

use hostler_protocol::{ErrorCategory, Failure, LimitWindow, ModelInfo};
use hostler_provider::rpc::{self, Message, Payload, Peer};
use hostler_provider::{Command, Dialect, NotUnderstood, Output, Query, Report, SessionSetup};
use serde::Deserialize;
use serde_json::json;

use super::session::Handled;
use super::wire::{Account, AccountKind, Limits};
use super::{catalog, failure, open};

const MAX_MODELS: usize = 1000;
/// The id of the limits that every model counts against.
const MAIN_LIMITS: &str = "codex";

pub(super) struct Inquiry {
    query: Query,
    setup: SessionSetup,
    peer: Peer<Call>,
}

enum Call {
    Initialize,
    SignIn,
    ReadConfig,
    ListModels(Configured),
    ReadAccount,
    ReadLimits,
}

#[derive(Deserialize)]
struct ConfigReply {
    config: Configured,
}

/// The user's own defaults, which Codex's list leaves out of account.
#[derive(Deserialize)]
struct Configured {
    model: Option<String>,
    model_reasoning_effort: Option<String>,
}

#[derive(Deserialize)]
struct ModelList {
    data: Vec<Model>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    model: String,
    display_name: String,
    is_default: bool,
    supported_reasoning_efforts: Vec<Effort>,
    default_reasoning_effort: Option<String>,
    #[serde(default)]
    service_tiers: Vec<Tier>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Effort {
    reasoning_effort: String,
}

#[derive(Deserialize)]
struct Tier {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LimitsReply {
    rate_limits: Limits,
    rate_limits_by_limit_id: Option<BTreeMap<String, Limits>>,
}

impl Dialect for Inquiry {
    fn start(&mut self, out: &mut Output) {
        match self.query {
            Query::Limits if self.setup.key.is_some() => out.report(Report::Limits(Vec::new())),
            Query::Models if self.setup.base_url.is_some() => {
                let message = "Codex cannot list the models of a `base_url`";
                fail(Failure::new(ErrorCategory::Config, message), out);
            }
            _ => self.peer.call(Call::Initialize, "initialize", open::greeting(), out),
        }
    }

    fn handle_command(&mut self, _command: Command, _out: &mut Output) {}

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Handled {
        match self.peer.receive(frame)? {
            Message::Notification(..) => {}
            Message::Request(id, method, _) => rpc::refuse_method(&id, &method, out),
            Message::Response(Call::ReadAccount, result) => {
                self.on_account(result.ok().and_then(|account| account.parse().ok()), out);
            }
            Message::Response(_, Err(error)) => fail(failure::of_query(&error), out),
            Message::Response(call, Ok(result)) => {
                let unreadable = "Codex's answer could not be read";
                self.on_result(call, result, out).inspect_err(|_| {
                    fail(Failure::new(ErrorCategory::Protocol, unreadable), out)
                })?;
            }
        }
        Ok(())
    }
}

impl Inquiry {
    pub(super) fn new(query: Query, setup: &SessionSetup) -> Self {
        Self { query, setup: setup.clone(), peer: Peer::default() }
    }

    fn on_result(&mut self, call: Call, result: Payload<'_>, out: &mut Output) -> Handled {
        if matches!(call, Call::Initialize) {
            rpc::notify("initialized", json!({}), out);
        }
        match (call, self.query, &self.setup.key) {
            (Call::Initialize, _, Some(key)) => {
                self.peer.call(Call::SignIn, "account/login/start", open::key_login(key), out);
            }
            (Call::Initialize, Query::Limits, _) => {
                self.peer.call(Call::ReadAccount, "account/read", json!({}), out);
            }
            (Call::Initialize | Call::SignIn, Query::Models, _) => {
                self.peer.call(Call::ReadConfig, "config/read", json!({}), out);
            }
            (Call::ReadConfig, ..) => {
                let call = Call::ListModels(result.parse::<ConfigReply>()?.config);
                self.peer.call(call, "model/list", json!({"limit": MAX_MODELS}), out);
            }
            (Call::ListModels(configured), ..) => {
                let models = result.parse::<ModelList>()?.data;
                let models = models.iter().map(|model| model.describe(&configured));
                out.report(Report::Models(models.collect()));
            }
            (Call::ReadLimits, ..) => out.report(Report::Limits(windows(result.parse()?))),
            _ => return Err(NotUnderstood),
        }
        Ok(())
    }

    /// Reading the account takes a call of its own to OpenAI. If that fails, the limits may still be had.
    fn on_account(&mut self, account: Option<Account>, out: &mut Output) {
        match account {
            Some(account) if account.is_signed_out() => fail(failure::signed_out(), out),
            None | Some(Account { account: Some(AccountKind::Chatgpt {}), .. }) => {
                self.peer.call(Call::ReadLimits, "account/rateLimits/read", (), out);
            }
            Some(_) => out.report(Report::Limits(Vec::new())),
        }
    }
}

fn fail(failure: Failure, out: &mut Output) {
    out.report(Report::QueryFailed(failure.into()));
}

impl Model {
    fn describe(&self, configured: &Configured) -> ModelInfo {
        let efforts = self.supported_reasoning_efforts.iter();
        let levels: Vec<_> = efforts.map(|it| it.reasoning_effort.as_str()).collect();
        let defaults = [&configured.model_reasoning_effort, &self.default_reasoning_effort];
        let level =
            defaults.into_iter().flatten().map(String::as_str).find(|it| levels.contains(it));
        let can_be_fast = self.service_tiers.iter().any(|tier| tier.id == catalog::FAST_TIER);
        catalog::describe(&self.model, &self.display_name, &levels, level, can_be_fast)
            .with_default(configured.model.as_ref().map_or(self.is_default, |it| *it == self.model))
    }
}

/// The main limits first, then those of single models.
fn windows(reply: LimitsReply) -> Vec<LimitWindow> {
    let LimitsReply { rate_limits: main, rate_limits_by_limit_id: others } = reply;
    let main_id = main.limit_id.clone().unwrap_or_else(|| MAIN_LIMITS.to_owned());
    let mut others = others.unwrap_or_default();
    others.remove(&main_id);
    let mut windows = Vec::new();
    for (id, limits) in [(main_id, main)].into_iter().chain(others) {
        let name = (id != MAIN_LIMITS).then(|| limits.limit_name.as_ref().unwrap_or(&id));
        for (rank, window) in [("primary", &limits.primary), ("secondary", &limits.secondary)] {
            let Some(window) = window else { continue };
            let period = window.window_duration_mins.map_or_else(|| rank.to_owned(), period);
            let label = name.into_iter().fold(period, |period, name| format!("{period} ({name})"));
            windows.push(
                LimitWindow::new(format!("{id}.{rank}"), label)
                    .with_used_percent(window.used_percent.clamp(0.0, 100.0))
                    .with_resets_at(window.reset_time()),
            );
        }
    }
    windows
}

fn period(minutes: u64) -> String {
    let units = [(24 * 60, "day"), (60, "hour")];
    let whole = units.into_iter().find(|&(length, _)| minutes.is_multiple_of(length));
    let (length, unit) = whole.unwrap_or((1, "minute"));
    format!("{} {unit}{}", minutes / length, if minutes == length { "" } else { "s" })
}
