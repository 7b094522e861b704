//! The models that Pi has credentials for.

use hostler_protocol::{ErrorCategory, Failure, ModelInfo, Thinking};
use hostler_provider::{Command, Dialect, Exit, NotUnderstood, Output, Report};

use super::outgoing::Request;
use super::wire::{Line, Model};
use super::{failure, launch};

pub(super) const LEVELS: &[&str] = &["off", "minimal", "low", "medium", "high", "xhigh", "max"];
/// A model has these only if it says so.
const RARE_LEVELS: &[&str] = &["xhigh", "max"];

/// As a user names it.
pub(super) fn name(model: &Model) -> String {
    match model.provider.as_str() {
        launch::ENDPOINT => model.id.clone(),
        provider => format!("{provider}/{}", model.id),
    }
}

/// The dialect of a process that is started only to list them.
#[derive(Default)]
pub(super) struct Listing {
    default: Option<String>,
}

impl Dialect for Listing {
    fn start(&mut self, out: &mut Output) {
        Request::GetState.send("state", out);
    }

    fn handle_command(&mut self, _command: Command, _out: &mut Output) {}

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let Line::Response(response) = serde_json::from_str(frame)? else { return Ok(()) };
        match (response.error, response.data.models) {
            (Some(error), _) => {
                out.report(Report::QueryFailed(failure::explain(&error, None).into()))
            }
            (None, None) => {
                self.default = response.data.model.as_ref().map(name);
                Request::GetAvailableModels.send("models", out);
            }
            (None, Some(models)) if models.is_empty() => {
                let failure = Failure::new(ErrorCategory::Auth, "Pi is not signed in");
                out.report(Report::QueryFailed(failure.into()));
            }
            (None, Some(models)) => {
                out.report(Report::Models(
                    models.iter().map(|model| self.describe(model)).collect(),
                ));
            }
        }
        Ok(())
    }

    fn handle_exit(&mut self, exit: &Exit, out: &mut Output) {
        if let Some(failure) = failure::at_start(exit) {
            out.report(Report::QueryFailed(failure.into()));
        }
    }
}

impl Listing {
    fn describe(&self, model: &Model) -> ModelInfo {
        let has = |level: &&str| match model.thinking_level_map.get(*level) {
            Some(mapped) => mapped.is_some(),
            None => !RARE_LEVELS.contains(level),
        };
        let levels: Vec<_> = LEVELS.iter().copied().filter(has).collect();
        let thinking = if model.reasoning { Thinking::Levels } else { Thinking::None };
        ModelInfo::new(name(model))
            .with_label(model.name.clone())
            .with_default(self.default == Some(name(model)))
            .with_context_window(model.context_window)
            .thinking_by(thinking, &levels, None)
    }
}
