//! An endpoint's list of models, with what it says of each.

use hostler_protocol::{ModelInfo, Thinking};
use serde::Deserialize;
use serde_json::Value;

use crate::features::{Abilities, reasoning};

#[derive(Clone, Debug, Default)]
pub(crate) struct Listed {
    pub id: String,
    pub label: Option<String>,
    pub context_window: Option<u64>,
    pub output_limit: Option<u64>,
    pub abilities: Abilities,
}

#[derive(Deserialize)]
pub(crate) struct Page {
    /// Ollama gives null for none.
    #[serde(deserialize_with = "Option::deserialize")]
    data: Option<Vec<Value>>,
    has_more: Option<bool>,
    last_id: Option<String>,
}

impl Page {
    /// Its models, and the id after which the next page starts.
    pub(crate) fn read(self) -> (Vec<Listed>, Option<String>) {
        let models: Vec<_> = self.data.iter().flatten().filter_map(Listed::read).collect();
        let last = self.last_id.or_else(|| Some(models.last()?.id.clone()));
        (models, last.filter(|_| self.has_more == Some(true)))
    }
}

impl Listed {
    /// Each server has fields of its own, and one of another type must not cost the whole list.
    fn read(model: &Value) -> Option<Self> {
        let text = |at: &str| Some(model.pointer(at)?.as_str()?.to_owned());
        let count = |places: &[&str]| {
            places.iter().find_map(|at| model.pointer(at)?.as_u64().filter(|count| *count > 0))
        };
        // Anthropic's.
        let supports =
            |what: &str| model.pointer(&format!("/capabilities/{what}/supported"))?.as_bool();
        // OpenRouter's.
        let lists =
            |at: &str, name: &str| Some(model.pointer(at)?.as_array()?.contains(&name.into()));
        let takes = |parameter| lists("/supported_parameters", parameter);
        let thinking = match (supports("thinking/types/adaptive"), supports("thinking")) {
            (Some(true), _) => Some(Thinking::Levels),
            (_, Some(true)) => Some(Thinking::Budget),
            (_, Some(false)) => Some(Thinking::None),
            _ => takes("reasoning").map(|it| if it { Thinking::Levels } else { Thinking::None }),
        };
        let efforts = reasoning::LEVELS.iter().copied();
        Some(Self {
            id: text("/id")?,
            label: text("/display_name").or_else(|| text("/name")),
            // Anthropic, OpenRouter, vLLM, llama.cpp, Groq.
            context_window: count(&[
                "/max_input_tokens",
                "/context_length",
                "/max_model_len",
                "/meta/n_ctx",
                "/context_window",
            ]),
            output_limit: count(&["/max_tokens", "/top_provider/max_completion_tokens"]),
            abilities: Abilities {
                thinking,
                levels: efforts
                    .filter(|it| supports(&format!("effort/{it}")) == Some(true))
                    .collect(),
                images: supports("image_input")
                    .or_else(|| lists("/architecture/input_modalities", "image")),
                structured_output: supports("structured_outputs")
                    .or_else(|| takes("structured_outputs")),
                tools: takes("tools"),
                ..Abilities::default()
            },
        })
    }

    /// `configured` fills in what the endpoint does not say.
    pub(crate) fn info(self, configured: &Abilities) -> ModelInfo {
        let info =
            ModelInfo::new(self.id).with_label(self.label).with_context_window(self.context_window);
        let abilities = self.abilities.or(configured);
        match abilities.thinking.clone() {
            Some(kind) => info.thinking_by(kind, reasoning::levels(&abilities), None),
            None => info,
        }
    }
}
