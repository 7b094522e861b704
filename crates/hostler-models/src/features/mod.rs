//! What only some endpoints can do. Each piece owns its option, its fields of a request and its reading of the
//! reply. A request works with all of them off.

mod caching;
mod cost;
pub(crate) mod images;
pub(crate) mod reasoning;
mod stream_usage;
pub(crate) mod structured;

use hostler_protocol::{Notice, Thinking, Usage};
use hostler_provider::SessionSetup;
use serde::Deserialize;
use serde_json::Value;

use crate::api::{Api, Body};
use crate::settings::{Settings, merge};

/// What a model can do: the config's `capabilities`, or the endpoint's word. `None` is unknown.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Abilities {
    #[serde(deserialize_with = "reasoning::kind")]
    pub thinking: Option<Thinking>,
    /// Empty if the endpoint does not list them.
    #[serde(skip)]
    pub levels: Vec<&'static str>,
    pub images: Option<bool>,
    pub prompt_caching: Option<bool>,
    pub structured_output: Option<bool>,
    pub stream_usage: Option<bool>,
    pub tools: Option<bool>,
}

impl Abilities {
    pub(crate) fn or(self, other: &Self) -> Self {
        Self {
            thinking: self.thinking.or_else(|| other.thinking.clone()),
            levels: self.levels,
            images: self.images.or(other.images),
            prompt_caching: self.prompt_caching.or(other.prompt_caching),
            structured_output: self.structured_output.or(other.structured_output),
            stream_usage: self.stream_usage.or(other.stream_usage),
            tools: self.tools.or(other.tools),
        }
    }
}

/// The pieces that are on for one session.
pub(crate) struct Features {
    api: Api,
    pub has_images: bool,
    pub has_tools: bool,
    reasoning: reasoning::Reasoning,
    /// The key of the session's cache.
    caching: Option<String>,
    schema: Option<Value>,
    stream_usage: bool,
}

/// What sets a call apart from the session's usual one.
#[derive(Clone, Copy)]
pub(crate) struct Purpose {
    /// The reply may be the turn's answer.
    pub is_for_user: bool,
    /// Opaque reasoning goes to and fro.
    pub keeps_reasoning: bool,
}

impl Features {
    /// The notice is about an option that cannot be used.
    pub(crate) fn new(
        api: Api,
        listed: &Abilities,
        settings: &Settings,
        setup: &SessionSetup,
        session: &str,
    ) -> (Self, Option<Notice>) {
        let is_on = |ability: Option<bool>| ability == Some(true);
        let can = listed.clone().or(&settings.capabilities);
        let (reasoning, notice) = reasoning::Reasoning::new(listed, &can, &setup.options);
        let features = Self {
            api,
            has_images: is_on(can.images),
            has_tools: can.tools != Some(false) && !setup.without_tools,
            reasoning,
            caching: is_on(can.prompt_caching).then(|| session.to_owned()),
            schema: setup.output_schema.clone().filter(|_| is_on(can.structured_output)),
            stream_usage: settings.stream && is_on(can.stream_usage),
        };
        (features, notice)
    }

    pub(crate) fn shape(&self, body: &mut Body, purpose: Purpose) {
        let schema = self.schema.as_ref().filter(|_| purpose.is_for_user);
        let additions = [
            purpose.keeps_reasoning.then(|| self.reasoning.continuity_fields(self.api)),
            Some(self.reasoning.fields(self.api, body)),
            schema.map(|schema| structured::fields(self.api, schema)),
            self.stream_usage.then(|| stream_usage::fields(self.api)),
        ];
        additions.iter().flatten().for_each(|fields| merge(body, fields));
        if let Some(key) = self.caching.as_ref().filter(|_| purpose.is_for_user) {
            caching::shape(self.api, key, body);
        }
    }

    /// Also with a piece off, since endpoints cache and reason unasked.
    pub(crate) fn read(&self, usage: &mut Usage) {
        let Some(raw) = usage.raw.take() else { return };
        caching::read(self.api, &raw, usage);
        usage.reasoning_tokens = reasoning::tokens(self.api, &raw);
        usage.cost = cost::read(&raw);
        usage.raw = Some(raw);
    }
}

fn count(raw: &Value, place: &str) -> Option<u64> {
    raw.pointer(place)?.as_u64()
}
