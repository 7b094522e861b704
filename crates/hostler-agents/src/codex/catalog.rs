//! Codex's models, their options, and those options as Codex's settings.

use hostler_protocol::{
    ModelInfo, OptionChoice, OptionInfo, OptionKind, Placement, Thinking, Timestamp, Tone,
};
use hostler_provider::{Catalog, SessionSetup};
use serde::Serialize;
use serde_with::skip_serializing_none;

/// 2026-12-25, when `MODELS` was taken from `codex debug models --bundled`.
const AS_OF_UNIX_MILLIS: i64 = 1_798_156_800_000;
const LEVELS: [&str; 7] = ["low", "medium", "high", "xhigh", "max", "ultra", "persistent"];
/// Id, label, context window, and how many of `LEVELS` it takes. The first is the default.
const MODELS: [(&str, &str, u64, usize); 12] = [
    ("gpt-6.3-astra", "GPT-6.3-Astra", 272_000, 7),
    ("gpt-6.2-sol", "GPT-6.2-Sol", 500_000, 6),
    ("gpt-6.2-astra", "GPT-6.2-Astra", 272_000, 6),
    ("gpt-6.1-terra", "GPT-6.1 Terra", 500_000, 6),
    ("gpt-6.1-sol", "GPT-6.1-Sol", 500_000, 6),
    ("gpt-6-astra", "GPT-6-Astra", 272_000, 6),
    ("gpt-6-sol", "GPT-6-Sol", 272_000, 6),
    ("gpt-6-luna", "GPT-6-Luna", 272_000, 5),
    ("gpt-5.6-sol", "GPT-5.6-Sol", 272_000, 6),
    ("gpt-5.6-terra", "GPT-5.6-Terra", 272_000, 6),
    ("gpt-5.6-luna", "GPT-5.6-Luna", 272_000, 5),
    ("gpt-5.5", "GPT-5.5", 272_000, 4),
];
/// Codex passes any level on. Ollama refuses OpenAI's `minimal` and `xhigh`.
const LEVELS_OF_ANY_MODEL: [&str; 4] = ["none", "low", "medium", "high"];

const SUMMARY: &str = "summary";
const VERBOSITY: &str = "verbosity";
const FAST: &str = "fast";
pub(super) const FAST_TIER: &str = "priority";

/// Its options have no defaults, which would override those in the user's `config.toml`.
pub(super) fn shipped() -> Option<Catalog> {
    let model = |(at, &(id, label, _, levels)): (usize, &(&str, &str, u64, usize))| {
        let levels: Vec<_> = LEVELS.into_iter().take(levels).collect();
        describe(id, label, &levels, None, true).with_default(at == 0)
    };
    let models = MODELS.iter().enumerate().map(model).collect();
    Some(Catalog::new(Timestamp::from_unix_millis(AS_OF_UNIX_MILLIS)?, models))
}

/// One of Codex's own models.
pub(super) fn describe(
    id: &str,
    label: &str,
    levels: &[&str],
    level: Option<&str>,
    can_be_fast: bool,
) -> ModelInfo {
    let thinking = if levels.is_empty() { Thinking::None } else { Thinking::Levels };
    let mut model = ModelInfo::new(id)
        .with_label(label.to_owned())
        .with_context_window(context_window(id))
        .thinking_by(thinking, levels, level);
    let fast = OptionInfo::new(FAST, "Fast", OptionKind::Toggle)
        .with_tone(Tone::Warning)
        .with_placement(Placement::Composer);
    model.options.extend(can_be_fast.then_some(fast));
    model.options.push(summary());
    // Codex's list does not say which models take this.
    let verbosity = || select(VERBOSITY, "Verbosity", &["low", "medium", "high"]);
    model.options.extend(context_window(id).map(|_| verbosity()));
    model
}

/// Codex sends no verbosity and no speed for a model that it does not know.
pub(super) fn options_of_any_model() -> Vec<OptionInfo> {
    let thinking = OptionInfo::thinking(&Thinking::Levels, &LEVELS_OF_ANY_MODEL, None);
    thinking.into_iter().chain([summary()]).collect()
}

fn summary() -> OptionInfo {
    select(SUMMARY, "Summary of thinking", &["none", "auto", "concise", "detailed"])
}

fn select(id: &str, label: &str, values: &[&str]) -> OptionInfo {
    let choices: Vec<_> = values.iter().map(|&value| OptionChoice::new(value, value)).collect();
    OptionInfo::new(id, label, OptionKind::Select).with_choices(choices)
}

fn context_window(id: &str) -> Option<u64> {
    MODELS.iter().find(|model| model.0 == id).map(|model| model.2)
}

/// The model's part of a thread's `config`.
#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct ModelSettings<'a> {
    model_reasoning_effort: Option<&'a str>,
    model_reasoning_summary: Option<&'a str>,
    model_verbosity: Option<&'a str>,
    service_tier: Option<&'a str>,
    model_context_window: Option<u64>,
}

impl<'a> ModelSettings<'a> {
    pub(super) fn of(setup: &'a SessionSetup) -> Self {
        let option = |id: &str| setup.options.get(id).map(String::as_str);
        let shipped = context_window(setup.model.as_deref().unwrap_or(MODELS[0].0));
        Self {
            model_reasoning_effort: option(OptionInfo::THINKING),
            model_reasoning_summary: option(SUMMARY),
            model_verbosity: option(VERBOSITY),
            service_tier: option(FAST)
                .map(|fast| if fast == "true" { FAST_TIER } else { "default" }),
            // Where hostler has only its own catalog's figure, Codex and its config know better.
            model_context_window: setup.context_window.filter(|&it| Some(it) != shipped),
        }
    }
}
