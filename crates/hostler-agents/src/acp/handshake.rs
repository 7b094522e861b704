//! From a new process to a session that is ready for prompts.

use std::sync::Arc;

use hostler_protocol::{Control, ErrorCategory, Failure, Mode, Notice, NoticeCode, OptionInfo};
use hostler_provider::rpc::{self, Payload};
use hostler_provider::{Output, Query, Report, SessionInfo, SessionSetup};
use serde_json::{Value, json};

use super::failure::Advice;
use super::row::{Quirk, Row, Shape};
use super::settings::Settings;
use super::stamp::{Comparison, Stamp};
use super::wire::{Initialized, Modes, SessionOpened};
use super::{Call, Peer, mcp};
use crate::row::{Name, merge};

const VERSION: u64 = 1;
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Initialize,
    Authenticate,
    New,
    Resume,
    Load,
    /// Whether an imported session is as it was.
    Compare,
    Fork,
    SetModelOption,
    SetModel,
    SetThinking,
    SetMode,
    SetAskingOption,
    Prepare,
}

/// Why there is no session for now. The next prompt tries the same step again.
pub(super) enum Setback {
    Failed(Box<Failure>),
    Lost(String),
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

/// `authenticate` can open a browser, so it waits until the agent asks, and is tried once.
#[derive(Clone, Copy, PartialEq)]
enum Authentication {
    Unasked,
    Due,
    Spent,
}

pub(super) struct Handshake {
    row: Arc<Row>,
    setup: SessionSetup,
    pub(super) advice: Advice,
    /// The stored session would go on with another endpoint, and send it the key.
    has_moved: bool,
    /// Until it has been compared.
    stamp: Option<Stamp>,
    /// Each is `None` once the session has it.
    model: Option<String>,
    thinking: Option<String>,
    mode: Option<String>,
    prepare: Option<String>,
    /// The ids of those of `modes.options` that have another value.
    loosened: Vec<String>,
    waiting_for: Option<Step>,
    initialized: bool,
    authentication: Authentication,
    can_resume: bool,
    can_load: bool,
    can_fork: bool,
    session_id: Option<String>,
    settings: Settings,
    ready: bool,
    was_ready: bool,
}

impl Handshake {
    /// `earlier_endpoint` is that of the session to resume.
    pub(super) fn new(
        row: &Arc<Row>,
        setup: &SessionSetup,
        earlier_endpoint: Option<&str>,
    ) -> Self {
        let plan = row.modes.plan.clone().filter(|_| setup.mode == Mode::Plan);
        let mut handshake = Self {
            row: Arc::clone(row),
            setup: setup.clone(),
            advice: Advice::new(row, setup),
            has_moved: row.has(Quirk::SessionKeepsEndpoint)
                && earlier_endpoint != setup.base_url.as_deref(),
            stamp: Stamp::of(setup),
            model: None,
            thinking: setup.options.get(OptionInfo::THINKING).cloned(),
            mode: plan.or_else(|| row.modes.asking.clone()),
            prepare: row.prepare.clone(),
            loosened: Vec::new(),
            waiting_for: None,
            initialized: false,
            authentication: Authentication::Unasked,
            can_resume: false,
            can_load: false,
            can_fork: false,
            session_id: None,
            settings: Settings::default(),
            ready: false,
            was_ready: false,
        };
        handshake.model = setup.model.as_ref().map(|it| format!("{}{it}", handshake.prefix()));
        handshake
    }

    /// `None` until the session is ready.
    pub(super) fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|_| self.ready)
    }

    pub(super) fn is_resuming(&self) -> bool {
        matches!(self.waiting_for, Some(Step::Resume | Step::Load | Step::Fork))
    }

    pub(super) fn is_query(&self) -> bool {
        self.setup.query.is_some()
    }

    /// The endpoint that a later process must compare with its own.
    pub(super) fn kept_endpoint(&self) -> Option<String> {
        self.setup.base_url.clone().filter(|_| self.row.has(Quirk::SessionKeepsEndpoint))
    }

    /// The agent has changed its mode by itself.
    pub(super) fn note_mode(&mut self, told: Modes) {
        let (modes, now) = (&self.row.modes, told.current_mode_id);
        if now.is_some() && modes.asking.is_some() {
            self.mode = modes.asking.clone().filter(|_| now != modes.plan);
            self.settings.mode = now;
        }
    }

    /// Whether its options now keep it from asking.
    pub(super) fn note_options(&mut self, told: &SessionOpened) -> bool {
        let loose = told.config_options.iter().filter(|option| {
            let wanted = self.row.modes.options.get(&option.id);
            wanted.is_some() && wanted != option.current_value.as_ref()
        });
        self.loosened = loose.map(|option| option.id.clone()).collect();
        !self.loosened.is_empty()
    }

    /// Makes the session unready if it must first be set to ask again.
    pub(super) fn restore_asking(&mut self) {
        self.ready &= self.loosened.is_empty() && !self.lacks_mode();
    }

    fn lacks_mode(&self) -> bool {
        self.mode.is_some() && self.mode != self.settings.mode
    }

    fn prefix(&self) -> &str {
        if self.setup.base_url.is_some() { &self.row.endpoint_model_prefix } else { "" }
    }

    /// Takes the next step, if there is one and none is under way.
    pub(super) fn advance(&mut self, peer: &mut Peer, out: &mut Output) -> Result<(), Setback> {
        if self.ready || self.waiting_for.is_some() {
            return Ok(());
        }
        let step = match self.session_id {
            _ if !self.initialized => Some(Step::Initialize),
            _ if self.authentication == Authentication::Due => Some(Step::Authenticate),
            None => Some(self.opening_step()?),
            Some(_) if self.is_query() => None,
            Some(_) => self.setting_step(out),
        };
        match step {
            Some(step) => self.send(step, peer, out),
            None => self.finish(out),
        }
        Ok(())
    }

    fn opening_step(&self) -> Result<Step, Setback> {
        let lost = |reason: &str| Err(Setback::Lost(reason.to_owned()));
        match self.setup.resume {
            None => Ok(Step::New),
            Some(_) if self.has_moved => {
                lost("the agent cannot move a session to another endpoint")
            }
            Some(_) if self.stamp.is_some() => Ok(Step::Compare),
            Some(_) if self.setup.fork && self.can_fork => Ok(Step::Fork),
            Some(_) if self.setup.fork => lost("the agent cannot fork a session"),
            Some(_) if self.can_resume => Ok(Step::Resume),
            Some(_) if self.can_load => Ok(Step::Load),
            Some(_) => lost("the agent cannot resume a session"),
        }
    }

    /// The model comes first, since it decides which levels of thinking there are.
    fn setting_step(&mut self, out: &mut Output) -> Option<Step> {
        let Settings { model, thinking, .. } = &self.settings;
        if self.model.is_some() && self.model != model.current {
            return Some(if model.option.is_some() {
                Step::SetModelOption
            } else {
                Step::SetModel
            });
        }
        match self.thinking.take().filter(|level| Some(level) != thinking.current.as_ref()) {
            Some(level) if thinking.offers(&level) => {
                self.thinking = Some(level);
                return Some(Step::SetThinking);
            }
            Some(level) if thinking.option.is_some() || !self.is_launched_with_thinking() => {
                let message = format!("this model has no thinking level `{level}`");
                out.report(Notice::new(NoticeCode::OptionChanged, message));
            }
            _ => {}
        }
        if self.lacks_mode() {
            return Some(Step::SetMode);
        }
        if !self.loosened.is_empty() {
            return Some(Step::SetAskingOption);
        }
        self.prepare.is_some().then_some(Step::Prepare)
    }

    fn is_launched_with_thinking(&self) -> bool {
        let applies = |when: Option<Name>| {
            !when.is_some_and(Name::is_endpoint) || self.setup.base_url.is_some()
        };
        self.row
            .base
            .launch
            .values()
            .any(|it| applies(it.when) && it.names().contains(&Name::Thinking))
    }

    fn finish(&mut self, out: &mut Output) {
        self.ready = true;
        if std::mem::replace(&mut self.was_ready, true) {
            return;
        }
        if let Some(query) = self.setup.query {
            let models = self.settings.models(&self.row, self.prefix());
            return out.report(match query {
                Query::Models if !models.is_empty() => Report::Models(models),
                Query::Limits => Report::Limits(Vec::new()),
                _ => {
                    let failure = Failure::new(ErrorCategory::Unknown, "the agent lists no models");
                    Report::QueryFailed(failure.into())
                }
            });
        }
        let declared = self.row.capabilities();
        let mut narrowed = declared.clone().with_resume(self.can_resume || self.can_load);
        if !self.can_fork {
            narrowed.controls.remove(&Control::Fork);
        }
        let model = self.settings.model.current.as_deref();
        let model = model.map(|id| id.strip_prefix(self.prefix()).unwrap_or(id).to_owned());
        let info = SessionInfo::new(self.session_id.clone().unwrap_or_default()).with_model(model);
        out.report(info.with_capabilities((narrowed != declared).then_some(narrowed)));
    }

    fn send(&mut self, step: Step, peer: &mut Peer, out: &mut Output) {
        let open = |id: Option<&String>| {
            let is_in_file = self.row.base.takes_servers();
            let servers = mcp::params(if is_in_file { &[] } else { &self.setup.mcp_servers });
            let params = json!({"cwd": self.setup.cwd.to_string_lossy(), "mcpServers": servers});
            in_session(id, params)
        };
        let stored = self.setup.resume.as_ref().map(|resume| &resume.native_id);
        let own = |params| in_session(self.session_id.as_ref(), params);
        let Settings { model, thinking, .. } = &self.settings;
        let (method, params) = match step {
            Step::Initialize => ("initialize", greeting(&self.row)),
            Step::Authenticate => {
                ("authenticate", json!({"methodId": self.row.base.sign_in.method}))
            }
            Step::New => ("session/new", open(None)),
            Step::Resume => ("session/resume", open(stored)),
            Step::Load => ("session/load", open(stored)),
            Step::Compare => {
                ("session/list", json!(self.stamp.as_ref().map(|it| it.request(&self.setup))))
            }
            Step::Fork => ("session/fork", open(stored)),
            Step::SetModelOption => {
                ("session/set_config_option", own(model.change(self.model.as_deref())))
            }
            Step::SetModel => ("session/set_model", own(json!({"modelId": self.model}))),
            Step::SetThinking => {
                ("session/set_config_option", own(thinking.change(self.thinking.as_deref())))
            }
            Step::SetMode => ("session/set_mode", own(json!({"modeId": self.mode}))),
            Step::SetAskingOption => {
                let id = self.loosened.last();
                let value = id.and_then(|id| self.row.modes.options.get(id));
                ("session/set_config_option", own(json!({"configId": id, "value": value})))
            }
            Step::Prepare => {
                ("session/prompt", own(json!({"prompt": [{"type": "text", "text": self.prepare}]})))
            }
        };
        peer.call(Call::Handshake(step), method, params, out);
        self.waiting_for = Some(step);
    }

    pub(super) fn handle_response(
        &mut self,
        step: Step,
        response: Result<Payload<'_>, rpc::Error>,
    ) -> Result<(), Setback> {
        self.waiting_for = None;
        if step == Step::Authenticate {
            self.authentication = Authentication::Spent;
        }
        let result = match response {
            Ok(result) => result,
            Err(error) => return self.refused(step, &error),
        };
        match step {
            Step::Initialize => self.initialize(result.parse().ok())?,
            Step::New | Step::Resume | Step::Load | Step::Fork => {
                self.open(step, result.parse().unwrap_or_default())?;
            }
            Step::SetModelOption | Step::SetModel => {
                self.settings.absorb(result.parse().unwrap_or_default());
                self.settings.model.current = self.model.take();
            }
            Step::Compare => match self.stamp.as_mut().map(|it| it.compare(&self.setup, result)) {
                Some(Comparison::Open) => {}
                Some(Comparison::Same) => self.stamp = None,
                _ => return Err(Setback::Lost("it has changed since its import".to_owned())),
            },
            Step::SetThinking => self.thinking = None,
            Step::SetMode => self.mode = None,
            Step::SetAskingOption => drop(self.loosened.pop()),
            Step::Prepare => self.prepare = None,
            Step::Authenticate => {}
        }
        Ok(())
    }

    fn initialize(&mut self, result: Option<Initialized>) -> Result<(), Setback> {
        let version = result.as_ref().and_then(|result| result.protocol_version);
        let (Some(result), Some(VERSION)) = (result, version) else {
            let message = match version {
                Some(other) => format!("the agent speaks ACP version {other}, not {VERSION}"),
                None => "the program's answer to `initialize` names no ACP version".to_owned(),
            };
            let hint = "check that the provider's `command` starts the agent in its ACP mode";
            let failure = Failure::new(ErrorCategory::Protocol, message);
            return Err(failure.with_hint(hint.to_owned()).into());
        };
        let offered = result.agent_capabilities.unwrap_or_default();
        let sessions = offered.session_capabilities.unwrap_or_default();
        self.can_load = offered.load_session == Some(true);
        self.can_resume = sessions.resume.is_some() && !self.row.has(Quirk::ResumesAnySession);
        self.can_fork = sessions.fork.is_some();
        let method = &self.row.base.sign_in.method;
        let is_agreed = method.is_some() && result.auth_methods.iter().any(|it| it.id == *method);
        if !is_agreed || self.setup.base_url.is_some() || self.is_query() {
            self.authentication = Authentication::Spent;
        }
        self.advice.methods = result.auth_methods;
        self.initialized = true;
        Ok(())
    }

    fn open(&mut self, step: Step, mut opened: SessionOpened) -> Result<(), Setback> {
        let unknown = || Setback::Lost("the agent does not know it".to_owned());
        let given = opened.session_id.take().filter(|id| !id.is_empty());
        let is_empty =
            opened.models.is_none() && opened.modes.is_none() && opened.config_options.is_empty();
        self.session_id = Some(match (step, &self.setup.resume) {
            (Step::Fork, _) => given.ok_or_else(unknown)?,
            (Step::Load, _) if is_empty && self.row.has(Quirk::ResumesAnySession) => {
                return Err(unknown());
            }
            (_, Some(resume)) => resume.native_id.clone(),
            (_, None) => given.ok_or_else(|| {
                let message = "the agent's answer to `session/new` has no session id";
                Failure::new(ErrorCategory::Protocol, message)
            })?,
        });
        self.note_options(&opened);
        self.settings.absorb(opened);
        Ok(())
    }

    /// `Ok` if there is another way to try.
    fn refused(&mut self, step: Step, error: &rpc::Error) -> Result<(), Setback> {
        let failure = self.advice.classify(error);
        let unknown_method = error.code == METHOD_NOT_FOUND;
        let may_sign_in = self.initialized && self.authentication == Authentication::Unasked;
        match step {
            _ if error.code == AUTH_REQUIRED && may_sign_in => {
                self.authentication = Authentication::Due;
            }
            Step::Resume if unknown_method => self.can_resume = false,
            Step::SetModelOption if unknown_method => self.settings.model.option = None,
            // Signing in cures this, so it must not cost the session.
            _ if failure.category == ErrorCategory::Auth => return Err(failure.into()),
            Step::Resume | Step::Load | Step::Compare | Step::Fork => {
                return Err(Setback::Lost(failure.message));
            }
            Step::SetModelOption | Step::SetModel => {
                let model = self.setup.model.as_deref().unwrap_or_default();
                let cause = (!unknown_method).then_some(failure.message.as_str());
                return Err(self.settings.model_refused(model, cause).into());
            }
            Step::Authenticate => return Err(self.advice.refused_sign_in(failure.message).into()),
            _ => return Err(failure.into()),
        }
        Ok(())
    }
}

fn in_session(id: Option<&String>, params: Value) -> Value {
    let mut all = id.map_or_else(|| json!({}), |id| json!({"sessionId": id}));
    merge(&mut all, params);
    all
}

/// With no `fs` and no `terminal` on offer, an agent uses its own.
pub(super) fn greeting(row: &Row) -> Value {
    let takes_forms = row.requests.values().any(|shape| *shape == Shape::Form);
    let offered = if takes_forms { json!({"elicitation": {"form": {}}}) } else { json!({}) };
    json!({
        "protocolVersion": VERSION,
        "clientCapabilities": offered,
        "clientInfo": {"name": "hostler", "version": env!("CARGO_PKG_VERSION")},
    })
}
