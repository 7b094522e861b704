use hostler_protocol::Event;
use serde::Deserialize;

use super::record::RECORD_PREFIX;

/// An event's line, of which only the head is decoded. That costs a small part of what an [`Event`] does.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct RawEvent<'a> {
    pub seq: u64,
    pub turn: Option<&'a str>,
    #[serde(rename = "type")]
    pub kind: &'a str,
    /// Valid JSON, on one line.
    #[serde(skip)]
    pub json: &'a str,
}

impl<'a> RawEvent<'a> {
    /// `None` for a private record or a damaged line.
    pub(super) fn of(line: &'a [u8]) -> Option<Self> {
        if line.starts_with(RECORD_PREFIX) {
            return None;
        }
        let json = std::str::from_utf8(line).ok()?.trim_end();
        serde_json::from_str(json).ok().map(|head| Self { json, ..head })
    }

    pub(crate) fn decode(&self) -> Option<Event> {
        serde_json::from_str(self.json).ok()
    }
}
