//! From a new process to a session that is ready for prompts.

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::rpc::{self, Payload};
use hostler_provider::{Output, SessionInfo, SessionSetup};
use serde_json::json;

use super::wire::{AuthMethod, ConfigChoice, Initialized, SessionOpened};
use super::{Call, Peer, failure};

const VERSION: u64 = 1;
const METHOD_NOT_FOUND: i64 = -32601;
const MAX_MODELS_IN_HINT: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Initialize,
    New,
    Resume,
    Load,
    SetModelOption,
    SetModel,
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

#[derive(Default)]
pub(super) struct Handshake {
    cwd: String,
    wanted_id: Option<String>,
    wanted_model: Option<String>,
    waiting_for: Option<Step>,
    initialized: bool,
    can_resume: bool,
    can_load: bool,
    auth_methods: Vec<AuthMethod>,
    session_id: Option<String>,
    model: Option<String>,
    model_option: Option<String>,
    offered_models: Vec<String>,
    ready: bool,
}

impl Handshake {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            cwd: setup.cwd.to_string_lossy().into_owned(),
            wanted_id: setup.resume.as_ref().map(|resume| resume.native_id.clone()),
            wanted_model: setup.model.clone(),
            ..Self::default()
        }
    }

    /// `None` until the session is ready.
    pub(super) fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|_| self.ready)
    }

    pub(super) fn is_resuming(&self) -> bool {
        matches!(self.waiting_for, Some(Step::Resume | Step::Load))
    }

    pub(super) fn classify(&self, error: &rpc::Error) -> Failure {
        failure::classify(error, &self.auth_methods)
    }

    /// Takes the next step, if there is one and none is under way.
    pub(super) fn advance(&mut self, peer: &mut Peer, out: &mut Output) -> Result<(), Setback> {
        if self.ready || self.waiting_for.is_some() {
            return Ok(());
        }
        let step = match (&self.session_id, &self.wanted_id) {
            _ if !self.initialized => Step::Initialize,
            (None, None) => Step::New,
            (None, Some(_)) if self.can_resume => Step::Resume,
            (None, Some(_)) if self.can_load => Step::Load,
            (None, Some(_)) => {
                return Err(Setback::Lost("the agent cannot resume a session".to_owned()));
            }
            (Some(id), _) if self.wanted_model.is_none() || self.wanted_model == self.model => {
                let resumes = self.can_resume || self.can_load;
                let narrowed = (!resumes).then(|| super::capabilities().with_resume(false));
                let info = SessionInfo::new(id).with_model(self.model.clone());
                out.report(info.with_capabilities(narrowed));
                self.ready = true;
                return Ok(());
            }
            (Some(_), _) if self.model_option.is_some() => Step::SetModelOption,
            (Some(_), _) => Step::SetModel,
        };
        self.send(step, peer, out);
        Ok(())
    }

    fn send(&mut self, step: Step, peer: &mut Peer, out: &mut Output) {
        let (id, model) = (&self.session_id, &self.wanted_model);
        let reopen = || json!({"sessionId": self.wanted_id, "cwd": self.cwd, "mcpServers": []});
        let (method, params) = match step {
            // With no `fs` and no `terminal` on offer, an agent uses its own.
            Step::Initialize => (
                "initialize",
                json!({
                    "protocolVersion": VERSION,
                    "clientCapabilities": {},
                    "clientInfo": {"name": "hostler", "version": env!("CARGO_PKG_VERSION")},
                }),
            ),
            Step::New => ("session/new", json!({"cwd": self.cwd, "mcpServers": []})),
            Step::Resume => ("session/resume", reopen()),
            Step::Load => ("session/load", reopen()),
            Step::SetModelOption => (
                "session/set_config_option",
                json!({"sessionId": id, "configId": self.model_option, "value": model}),
            ),
            Step::SetModel => ("session/set_model", json!({"sessionId": id, "modelId": model})),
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
        match (step, response) {
            (_, Err(error)) => self.refused(step, &error),
            (Step::Initialize, Ok(result)) => self.initialize(result.parse().ok()),
            (Step::New | Step::Resume | Step::Load, Ok(result)) => {
                self.open(result.parse().unwrap_or_default())
            }
            (Step::SetModelOption | Step::SetModel, Ok(_)) => {
                self.model.clone_from(&self.wanted_model);
                Ok(())
            }
        }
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
        self.can_load = offered.load_session == Some(true);
        self.can_resume = offered.session_capabilities.is_some_and(|can| can.resume.is_some());
        self.auth_methods = result.auth_methods;
        self.initialized = true;
        Ok(())
    }

    fn open(&mut self, opened: SessionOpened) -> Result<(), Setback> {
        let Some(id) = self.wanted_id.clone().or(opened.session_id) else {
            let message = "the agent's answer to `session/new` has no session id";
            return Err(Failure::new(ErrorCategory::Protocol, message).into());
        };
        self.session_id = Some(id);
        let mut options = opened.config_options.into_iter();
        if let Some(option) = options
            .find(|option| option.category.as_deref() == Some("model") || option.id == "model")
        {
            self.model = option.current_value;
            self.model_option = Some(option.id);
            self.offered_models = option.options.into_iter().flat_map(values).collect();
        } else if let Some(models) = opened.models {
            self.model = models.current_model_id;
            self.offered_models = models.available_models.into_iter().map(|m| m.model_id).collect();
        }
        Ok(())
    }

    /// `Ok` if there is another way to try.
    fn refused(&mut self, step: Step, error: &rpc::Error) -> Result<(), Setback> {
        let failure = self.classify(error);
        let unknown_method = error.code == METHOD_NOT_FOUND;
        match step {
            Step::Resume if unknown_method => self.can_resume = false,
            Step::SetModelOption if unknown_method => self.model_option = None,
            // Signing in cures this, so it must not cost the session.
            _ if failure.category == ErrorCategory::Auth => return Err(failure.into()),
            Step::Initialize | Step::New => return Err(failure.into()),
            Step::Resume | Step::Load => return Err(Setback::Lost(failure.message)),
            Step::SetModelOption | Step::SetModel => {
                return Err(self.model_refused(&failure, unknown_method).into());
            }
        }
        Ok(())
    }

    fn model_refused(&self, cause: &Failure, unknown_method: bool) -> Failure {
        let model = self.wanted_model.as_deref().unwrap_or_default();
        let cause = if unknown_method { "it has no way to choose one" } else { &cause.message };
        let hint = if unknown_method || self.offered_models.is_empty() {
            "leave `model` out, and choose it in the agent's own settings".to_owned()
        } else {
            let (shown, rest) =
                self.offered_models.split_at(self.offered_models.len().min(MAX_MODELS_IN_HINT));
            let more = if rest.is_empty() { "" } else { " and more" };
            format!("it offers {}{more}", shown.join(", "))
        };
        let message = format!("the agent refused the model `{model}`: {cause}");
        Failure::new(ErrorCategory::Config, message).with_hint(hint)
    }
}

fn values(choice: ConfigChoice) -> impl Iterator<Item = String> {
    choice.value.into_iter().chain(choice.options.into_iter().filter_map(|choice| choice.value))
}
