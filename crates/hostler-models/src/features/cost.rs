//! The price of a call, from an endpoint that tells it, as OpenRouter does.

use hostler_protocol::{Cost, CostSource};
use serde_json::Value;

pub(super) fn read(raw: &Value) -> Option<Cost> {
    let usd = raw.get("cost")?.as_f64().filter(|usd| *usd >= 0.0)?;
    Some(Cost::new(usd, CostSource::Reported))
}
