//! A process that gets no prompt, and only tells its models or its subscription's limits.

use hostler_protocol::{ErrorCategory, Failure, LimitWindow, Timestamp};
use hostler_provider::{Command, Dialect, NotUnderstood, Output, Query, Report};
use serde::Deserialize;
use serde_json::from_str;

use super::control::Response;
use super::failure::{Failures, SIGNED_OUT};
use super::models::{self, Listed};
use super::outgoing::{self, Request};
use super::wire::TurnResult;

const HANDSHAKE: u64 = 1;
const USAGE: u64 = 2;

pub(super) struct Inquiry(pub Query);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line {
    ControlResponse {
        response: Response,
    },
    /// It refuses to start.
    Result(Box<TurnResult>),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Handshake {
    models: Vec<Listed>,
    #[serde(default)]
    account: Account,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Account {
    token_source: Option<String>,
    api_key_source: Option<String>,
}

#[derive(Deserialize)]
struct Usage {
    /// False where there is no subscription.
    rate_limits_available: bool,
    rate_limits: Option<Limits>,
}

#[derive(Deserialize)]
struct Limits {
    five_hour: Option<Window>,
    seven_day: Option<Window>,
    seven_day_opus: Option<Window>,
    seven_day_sonnet: Option<Window>,
    seven_day_oauth_apps: Option<Window>,
    #[serde(default)]
    model_scoped: Vec<Window>,
}

#[derive(Deserialize)]
struct Window {
    /// The model's, if it is for one.
    display_name: Option<String>,
    utilization: Option<f64>,
    resets_at: Option<Timestamp>,
}

impl Dialect for Inquiry {
    fn start(&mut self, out: &mut Output) {
        let request = Request::Initialize { ask_when_unchecked: true, output_schema: None };
        outgoing::send_request(HANDSHAKE, request, out);
    }

    fn handle_command(&mut self, _command: Command, _out: &mut Output) {}

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let failure = match from_str(frame)? {
            Line::ControlResponse { response } => self.advance(response, out).err(),
            Line::Result(result) => Some(Failures::default().explain(&result).into()),
            Line::Other => None,
        };
        failure.into_iter().for_each(|failure| out.report(Report::QueryFailed(failure)));
        Ok(())
    }
}

impl Inquiry {
    fn advance(&self, response: Response, out: &mut Output) -> Result<(), Box<Failure>> {
        let unusable = |why: String| {
            Failure::new(
                ErrorCategory::Protocol,
                format!("Claude Code gave no usable answer: {why}"),
            )
        };
        if let Some(error) = response.error {
            return Err(unusable(error).into());
        }
        if response.request_id.parse() == Ok(USAGE) {
            let usage = Usage::deserialize(response.body).map_err(|it| unusable(it.to_string()))?;
            out.report(Report::Limits(usage.windows()?));
            return Ok(());
        }
        let Handshake { models, account } =
            Handshake::deserialize(response.body).map_err(|it| unusable(it.to_string()))?;
        if self.0 == Query::Models {
            out.report(Report::Models(models::from_listed(models)));
        } else if account.token_source.as_deref() == Some("none")
            && account.api_key_source.is_none()
        {
            return Err(Failure::new(ErrorCategory::Auth, SIGNED_OUT).into());
        } else {
            outgoing::send_request(USAGE, Request::GetUsage { skip_behaviors: true }, out);
        }
        Ok(())
    }
}

impl Usage {
    fn windows(self) -> Result<Vec<LimitWindow>, Box<Failure>> {
        let limits = match self.rate_limits {
            Some(limits) => limits,
            None if self.rate_limits_available => {
                let message = "Claude Code could not fetch the subscription's limits";
                return Err(Failure::new(ErrorCategory::Network, message).into());
            }
            None => return Ok(Vec::new()),
        };
        let fixed = [
            ("five_hour", "5 hours", limits.five_hour),
            ("seven_day", "7 days", limits.seven_day),
            ("seven_day_opus", "7 days, Opus", limits.seven_day_opus),
            ("seven_day_sonnet", "7 days, Sonnet", limits.seven_day_sonnet),
            ("seven_day_oauth_apps", "7 days, other apps", limits.seven_day_oauth_apps),
        ];
        let mut windows: Vec<_> =
            fixed.into_iter().filter_map(|(id, label, it)| Some(it?.named(id, label))).collect();
        for window in limits.model_scoped {
            let Some(model) = &window.display_name else { continue };
            let id = format!("seven_day_{}", model.to_lowercase().replace(' ', "_"));
            if windows.iter().all(|known| known.id != id) {
                windows.push(window.named(&id, &format!("7 days, {model}")));
            }
        }
        Ok(windows)
    }
}

impl Window {
    fn named(&self, id: &str, label: &str) -> LimitWindow {
        let percent = self.utilization.map(|percent| percent.clamp(0.0, 100.0));
        LimitWindow::new(id, label).with_used_percent(percent).with_resets_at(self.resets_at)
    }
}
