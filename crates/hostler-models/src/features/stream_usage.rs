//! Usage in streams. Only Chat Completions must be asked for it, and some of its servers refuse the field.

use serde_json::json;

use crate::api::{self, Api, Body};

pub(super) fn fields(api: Api) -> Body {
    match api {
        Api::Chat => api::fields(json!({"stream_options": {"include_usage": true}})),
        Api::Messages | Api::Responses => Body::new(),
    }
}
