//! Claude Code's models and their options: as shipped here, as it lists them, and as it is told of them.

use hostler_protocol::{ModelInfo, OptionInfo, OptionKind, Placement, Thinking, Timestamp, Tone};
use hostler_provider::{Catalog, Environment, SessionSetup};
use serde::Deserialize;

pub(super) const FAMILIES: &[&str] = &["fable", "haiku", "opus", "sonnet"];
const LEVELS: &[&str] = &["low", "medium", "high", "xhigh", "max"];
const FAST: &str = "fast";
/// What follows a model's name to ask for its long context window.
const LONG: &str = "[1m]";
/// 2026-12-25, when version 2.1.358 gave these.
const CATALOG_UNIX_MILLIS: i64 = 1_798_156_800_000;

pub(super) fn catalog() -> Option<Catalog> {
    Some(Catalog::new(Timestamp::from_unix_millis(CATALOG_UNIX_MILLIS)?, shipped()))
}

fn shipped() -> Vec<ModelInfo> {
    let model = |id: &str, label: &str| ModelInfo::new(id).with_label(label.to_owned());
    let current = |id, label, alias: &str| {
        let model = model(id, label).with_aliases([alias.to_owned()]);
        model.with_context_window(1_000_000).thinking_by(Thinking::Levels, LEVELS, None)
    };
    let older = |id, label| {
        model(id, label).with_context_window(200_000).thinking_by(Thinking::Budget, &[], None)
    };
    vec![
        current("claude-opus-5-6", "Opus 5.6", "opus").with_default(true),
        with_fast_mode(current("claude-fable-5-2", "Fable 5.2", "fable")),
        current("claude-sonnet-5-6", "Sonnet 5.6", "sonnet"),
        current("claude-haiku-5-5", "Haiku 5.5", "haiku"),
        older("claude-sonnet-4-5", "Sonnet 4.5"),
        older("claude-haiku-4-5", "Haiku 4.5"),
    ]
}

/// Claude Code takes a model that it does not know for one of the newest.
pub(super) fn options_of_unknown() -> Vec<OptionInfo> {
    OptionInfo::thinking(&Thinking::Levels, LEVELS, None).into_iter().collect()
}

fn with_fast_mode(mut model: ModelInfo) -> ModelInfo {
    let fast = OptionInfo::new(FAST, "Fast mode", OptionKind::Toggle).with_tone(Tone::Warning);
    model.options.push(fast.with_default("false".to_owned()).with_placement(Placement::Composer));
    model
}

/// A row of Claude Code's model picker.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listed {
    value: String,
    resolved_model: Option<String>,
    display_name: Option<String>,
    #[serde(default)]
    supported_effort_levels: Vec<String>,
    #[serde(default)]
    supports_fast_mode: bool,
}

/// One model for all the rows that mean it, with their names as its aliases.
pub(super) fn from_listed(mut rows: Vec<Listed>) -> Vec<ModelInfo> {
    // That row is not named after its model.
    rows.sort_by_key(|row| row.value == "default");
    let (shipped, mut models) = (shipped(), Vec::<ModelInfo>::new());
    for row in rows {
        let id = row.id();
        let is_default = row.value == "default";
        let is_it = |model: &ModelInfo| {
            model.id == id || is_default && id.strip_suffix(LONG) == Some(&model.id)
        };
        let at = models.iter().position(is_it).unwrap_or_else(|| {
            models.push(row.describe(shipped.iter().find(|model| model.id == id)));
            models.len() - 1
        });
        let Some(model) = models.get_mut(at) else { continue };
        model.default |= is_default;
        model.aliases.extend((!is_default && row.value != id).then_some(row.value));
    }
    models
}

impl Listed {
    fn id(&self) -> String {
        // Another name, such as `opusplan`, means more than the model that it resolves to.
        let name = self.value.trim_end_matches(LONG);
        let is_alias = name == "default" || FAMILIES.contains(&name);
        let id = self.resolved_model.as_ref().filter(|_| is_alias).unwrap_or(&self.value);
        let suffix = if self.value.ends_with(LONG) && !id.ends_with(LONG) { LONG } else { "" };
        format!("{id}{suffix}")
    }

    fn describe(&self, shipped: Option<&ModelInfo>) -> ModelInfo {
        let label = shipped.and_then(|model| model.label.clone()).or(self.display_name.clone());
        let window = shipped.and_then(|model| model.context_window);
        let levels: Vec<_> = self.supported_effort_levels.iter().map(String::as_str).collect();
        let thinking = if levels.is_empty() { Thinking::Budget } else { Thinking::Levels };
        let model = ModelInfo::new(self.id()).with_label(label).with_context_window(window);
        let model = model.thinking_by(thinking, &levels, None);
        if self.supports_fast_mode { with_fast_mode(model) } else { model }
    }
}

/// The session's model, if it is another maker's.
pub(super) fn foreign(setup: &SessionSetup) -> Option<&str> {
    let is_own = |model: &str| {
        matches!(model, "best" | "default") || FAMILIES.iter().any(|it| model.contains(it))
    };
    setup.model.as_deref().filter(|model| !is_own(model))
}

pub(super) fn is_fast(setup: &SessionSetup) -> bool {
    setup.options.get(FAST).is_some_and(|value| value == "true")
}

/// Gives the argument for the `thinking` option. Its value tells which kind it is.
pub(super) fn set_thinking(setup: &SessionSetup, env: &mut Environment) -> Option<String> {
    let argument = match setup.options.get(OptionInfo::THINKING)?.as_str() {
        "true" => "--thinking=enabled".to_owned(),
        "false" => "--thinking=disabled".to_owned(),
        tokens if tokens.parse::<u32>().is_ok() => format!("--max-thinking-tokens={tokens}"),
        level => return Some(format!("--effort={level}")),
    };
    // Claude Code would send such a model a level instead.
    if let Some(model) = foreign(setup) {
        let lacks = "-adaptive_thinking,-effort,-rejects_disabled_thinking";
        env.set("CLAUDE_CODE_MODEL_CAPABILITIES", format!("{model}={lacks}"));
    }
    Some(argument)
}
