//! Completes a thread's model and options against what is known of the provider's models.

use std::collections::BTreeMap;

use hostler_protocol::{Notice, NoticeCode, OptionInfo, OptionKind, ThreadSettings};

use crate::catalog::{DEFAULT_MODEL, KnownModels};

pub(super) struct Selection {
    /// `None` leaves the choice to the agent.
    pub model: Option<String>,
    pub options: BTreeMap<String, String>,
    pub context_window: Option<u64>,
    /// By the id of each option that is not as it was chosen.
    pub changes: Vec<(String, Notice)>,
}

impl Selection {
    pub(super) fn complete(models: &KnownModels, settings: &ThreadSettings) -> Self {
        let named = settings.model.as_deref().filter(|name| *name != DEFAULT_MODEL);
        let named = named.or(models.configured());
        let model = models.describe(named);
        let chosen = &settings.options.model_options;
        // An agent that chooses its model may have the user's own values for it, which a default would override.
        let mut options: BTreeMap<_, _> = model
            .options
            .iter()
            .filter(|option| named.is_some() || chosen.contains_key(&option.id))
            .filter_map(|option| Some((option.id.clone(), option.default.clone()?)))
            .collect();
        let owner = named.map_or(&settings.provider, |_| &model.id);
        let mut changes = Vec::new();
        for (id, value) in chosen {
            let message = match model.options.iter().find(|option| option.id == *id) {
                Some(option) if fits(option, value) => {
                    options.insert(id.clone(), value.clone());
                    continue;
                }
                Some(option) => {
                    let instead =
                        option.default.as_ref().map_or("left out".into(), |it| format!("`{it}`"));
                    format!(
                        "`{id}` of `{owner}` takes {}, not `{value}`, so it is {instead}",
                        takes(option)
                    )
                }
                None => format!("`{owner}` has no option `{id}`, so it is left out"),
            };
            changes.push((id.clone(), Notice::new(NoticeCode::OptionChanged, message)));
        }
        let id = named.map(|_| model.id).filter(|id| id != DEFAULT_MODEL);
        Self { model: id, options, context_window: model.context_window, changes }
    }
}

fn fits(option: &OptionInfo, value: &str) -> bool {
    match (&option.kind, &option.pattern) {
        (OptionKind::Select, _) => option.choices.iter().any(|choice| choice.value == value),
        (OptionKind::Toggle, _) => matches!(value, "true" | "false"),
        (_, Some(pattern)) => {
            regex::Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|whole| whole.is_match(value))
        }
        (_, None) => true,
    }
}

fn takes(option: &OptionInfo) -> String {
    match &option.kind {
        OptionKind::Select => {
            let values: Vec<_> =
                option.choices.iter().map(|choice| choice.value.as_str()).collect();
            format!("one of {}", values.join(", "))
        }
        OptionKind::Toggle => "true or false".to_owned(),
        _ => format!("text like `{}`", option.pattern.as_deref().unwrap_or_default()),
    }
}
