//! Prompt caching.

use hostler_protocol::Usage;
use serde_json::{Value, json};

use super::count;
use crate::api::{Api, Body};

pub(super) fn shape(api: Api, key: &str, body: &mut Body) {
    if api != Api::Messages {
        body.insert("prompt_cache_key".to_owned(), key.into());
        return;
    }
    // One mark serves other sessions, and the other this one's next call.
    let mark = json!({"type": "ephemeral"});
    if let Some(system) = body.get_mut("system") {
        *system = json!([{"type": "text", "text": system, "cache_control": mark}]);
    }
    let messages = body.get_mut("messages").and_then(Value::as_array_mut);
    let last_block = messages.and_then(|messages| {
        messages.last_mut()?.get_mut("content")?.as_array_mut()?.last_mut()?.as_object_mut()
    });
    if let Some(block) = last_block {
        block.insert("cache_control".to_owned(), mark);
    }
}

pub(super) fn read(api: Api, raw: &Value, usage: &mut Usage) {
    let [read, written] = match api {
        Api::Messages => ["/cache_read_input_tokens", "/cache_creation_input_tokens"],
        Api::Responses => {
            ["/input_tokens_details/cached_tokens", "/input_tokens_details/cache_write_tokens"]
        }
        Api::Chat => {
            ["/prompt_tokens_details/cached_tokens", "/prompt_tokens_details/cache_write_tokens"]
        }
    }
    .map(|place| count(raw, place));
    (usage.cache_read_tokens, usage.cache_write_tokens) = (read, written);
    // The other two count them as input already.
    if api == Api::Messages {
        let with_cached = |input| read.into_iter().chain(written).fold(input, u64::saturating_add);
        usage.input_tokens = usage.input_tokens.map(with_cached);
    }
}
