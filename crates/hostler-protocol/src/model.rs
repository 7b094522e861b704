use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Failure, Timestamp};

open_enum! {
    /// What a model's `thinking` option takes.
    Thinking {
        /// One of some named levels.
        Levels = "levels",
        /// A number of tokens.
        Budget = "budget",
        /// `true` or `false`.
        Switch = "switch",
        /// It has no such option.
        None = "none",
    }
}

open_enum! {
    /// Where a list of models comes from.
    ModelSource {
        /// The provider's `models`, or its `model` alone.
        Config = "config",
        /// The provider itself, or its `models_url`.
        Discovered = "discovered",
        /// The list that came with hostler.
        Catalog = "catalog",
    }
}

/// One provider's models. Any other id may be tried too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ModelList {
    #[new(into)]
    pub provider: String,
    pub source: ModelSource,
    /// When the list was true; null for the config's.
    #[new(default)]
    pub as_of: Option<Timestamp>,
    pub models: Vec<ModelInfo>,
    /// Why there is no fresh list.
    #[new(default)]
    pub discovery_error: Option<Failure>,
}

/// A row of `hostler models`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ModelInfo {
    /// What the provider is given.
    #[new(into)]
    pub id: String,
    #[new(default)]
    pub label: Option<String>,
    #[new(default)]
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The provider uses it when no model is named.
    #[new(default)]
    #[serde(default)]
    pub default: bool,
    #[new(default)]
    pub context_window: Option<u64>,
    /// Null if this source does not know. Any kind but `none` comes with an option whose id is `thinking`.
    #[new(default)]
    pub thinking: Option<Thinking>,
    #[new(default)]
    #[serde(default)]
    pub options: Vec<OptionInfo>,
}

impl ModelInfo {
    /// Sets `thinking` and its option. `levels` are for [`Thinking::Levels`].
    #[must_use]
    pub fn thinking_by(mut self, kind: Thinking, levels: &[&str], default: Option<&str>) -> Self {
        self.options.retain(|option| option.id != OptionInfo::THINKING);
        self.options.extend(OptionInfo::thinking(&kind, levels, default));
        self.with_thinking(kind)
    }
}

open_enum! {
    /// How a front end draws an option. Values are always text.
    OptionKind {
        /// One of its `choices`.
        Select = "select",
        /// `true` or `false`.
        Toggle = "toggle",
        /// Any text that matches its `pattern`. Its `choices` are suggestions to search.
        Text = "text",
    }
}

open_enum! {
    /// Where a front end puts an option.
    Placement {
        Composer = "composer",
        Header = "header",
        Settings = "settings",
    }
}

open_enum! {
    /// How a front end colours an option or a choice.
    Tone {
        Neutral = "neutral",
        Accent = "accent",
        /// It costs more, or allows more.
        Warning = "warning",
    }
}

/// A setting of a model, with all that is needed to draw it.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct OptionInfo {
    #[new(into)]
    pub id: String,
    #[new(into)]
    pub label: String,
    pub kind: OptionKind,
    #[new(default)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<OptionChoice>,
    /// A regular expression for the whole of a text value.
    #[new(default)]
    pub pattern: Option<String>,
    /// Absent leaves the value to the agent.
    #[new(default)]
    pub default: Option<String>,
    /// The name of an icon.
    #[new(default)]
    pub icon: Option<String>,
    #[new(value = "Tone::Neutral")]
    pub tone: Tone,
    #[new(value = "Placement::Settings")]
    pub placement: Placement,
    /// It is shown even while it has its default.
    #[new(default)]
    #[serde(default)]
    pub pinned: bool,
}

impl OptionInfo {
    /// The id of the option that sets how hard a model thinks.
    pub const THINKING: &str = "thinking";

    /// `None` for a kind that takes no value.
    pub fn thinking(kind: &Thinking, levels: &[&str], default: Option<&str>) -> Option<Self> {
        let option = |kind| Self::new(Self::THINKING, "Thinking", kind);
        let option = match kind {
            Thinking::Levels => {
                let choices = levels.iter().map(|level| OptionChoice::new(*level, *level));
                option(OptionKind::Select).with_choices(choices.collect::<Vec<_>>())
            }
            Thinking::Budget => option(OptionKind::Text).with_pattern("[0-9]{1,7}".to_owned()),
            Thinking::Switch => option(OptionKind::Toggle),
            _ => return None,
        };
        let option = option.with_icon("reasoning".to_owned()).with_default(default.map(Into::into));
        Some(option.with_placement(Placement::Composer).with_pinned(true))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct OptionChoice {
    #[new(into)]
    pub value: String,
    #[new(into)]
    pub label: String,
    #[new(value = "Tone::Neutral")]
    pub tone: Tone,
}
