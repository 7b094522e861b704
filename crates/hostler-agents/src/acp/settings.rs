//! An open session's model, thinking and mode: what it has, and the requests that change them.

use hostler_protocol::{ErrorCategory, Failure, ModelInfo};
use serde_json::{Value, json};

use super::row::Row;
use super::wire::{ConfigChoice, ConfigOption, SessionOpened};

const MAX_MODELS_IN_HINT: usize = 12;

/// One setting, as the agent tells it.
#[derive(Default)]
pub(super) struct Setting {
    /// The id of its config option, if it is one.
    pub(super) option: Option<String>,
    pub(super) current: Option<String>,
    /// Each value with its label.
    offered: Vec<(String, Option<String>)>,
}

impl Setting {
    fn of(option: ConfigOption) -> Self {
        fn flatten(choice: ConfigChoice) -> Vec<(String, Option<String>)> {
            let own = choice.value.map(|value| (value, choice.name));
            own.into_iter().chain(choice.options.into_iter().flat_map(flatten)).collect()
        }
        let offered = option.options.into_iter().flat_map(flatten).collect();
        Self { option: Some(option.id), current: option.current_value, offered }
    }

    pub(super) fn offers(&self, value: &str) -> bool {
        self.offered.iter().any(|(offered, _)| offered == value)
    }

    /// The params of `session/set_config_option`, but for the session's id.
    pub(super) fn change(&self, value: Option<&str>) -> Value {
        json!({"configId": self.option, "value": value})
    }
}

#[derive(Default)]
pub(super) struct Settings {
    pub(super) model: Setting,
    pub(super) thinking: Setting,
    pub(super) mode: Option<String>,
}

impl Settings {
    /// Takes the answer to a request that opens a session or changes its model.
    pub(super) fn absorb(&mut self, told: SessionOpened) {
        if let Some(models) = told.models {
            self.model.current = models.current_model_id;
            let offered = models.available_models.into_iter();
            self.model.offered = offered.map(|model| (model.model_id, model.name)).collect();
        }
        self.mode = told.modes.and_then(|modes| modes.current_mode_id).or(self.mode.take());
        if !told.config_options.is_empty() {
            self.thinking = Setting::default();
        }
        for option in told.config_options.into_iter().rev() {
            match (option.category.as_deref(), option.id.as_str()) {
                (Some("model"), _) | (_, "model") => self.model = Setting::of(option),
                (Some("thought_level"), _) => self.thinking = Setting::of(option),
                _ => {}
            }
        }
    }

    /// With a `prefix`, only those that have it.
    pub(super) fn models(&self, row: &Row, prefix: &str) -> Vec<ModelInfo> {
        let describe = |(id, label): &(String, Option<String>)| {
            let model = row.base.model(id.strip_prefix(prefix)?).with_label(label.clone());
            Some(model.with_default(Some(id) == self.model.current.as_ref()))
        };
        self.model.offered.iter().filter_map(describe).collect()
    }

    /// With no `cause`, the agent knows no method for it.
    pub(super) fn model_refused(&self, model: &str, cause: Option<&str>) -> Failure {
        let ids: Vec<_> = self.model.offered.iter().map(|(id, _)| id.as_str()).collect();
        let hint = if cause.is_none() || ids.is_empty() {
            "leave `model` out, and choose it in the agent's own settings".to_owned()
        } else {
            let (shown, rest) = ids.split_at(ids.len().min(MAX_MODELS_IN_HINT));
            let more = if rest.is_empty() { "" } else { " and more" };
            format!("it offers {}{more}", shown.join(", "))
        };
        let cause = cause.unwrap_or("it has no way to choose one");
        let message = format!("the agent refused the model `{model}`: {cause}");
        Failure::new(ErrorCategory::Config, message).with_hint(hint)
    }
}
