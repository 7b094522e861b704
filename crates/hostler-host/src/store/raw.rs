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
    /// One line.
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

    /// As [`Self::of`], but looks no further than `type`, so damage past that goes unseen.
    pub(super) fn unchecked(line: &'a [u8]) -> Option<Self> {
        std::str::from_utf8(line).ok().and_then(Self::cut_head).or_else(|| Self::of(line))
    }

    /// Takes the fields in the order and form in which the journal writes them.
    fn cut_head(json: &'a str) -> Option<Self> {
        let rest = json.strip_prefix(r#"{"seq":"#)?;
        let (seq, mut rest) = rest.split_at(rest.bytes().position(|byte| byte == b',')?);
        let mut field = |start: &str| {
            let value = rest.strip_prefix(start)?;
            let (text, after) = value.split_at(memchr::memchr2(b'"', b'\\', value.as_bytes())?);
            rest = after.strip_prefix('"')?;
            Some(text)
        };
        field(r#","time":""#)?;
        field(r#","thread":""#)?;
        let turn = field(r#","turn":""#);
        Some(Self { seq: seq.parse().ok()?, turn, kind: field(r#","type":""#)?, json })
    }

    pub(crate) fn decode(&self) -> Option<Event> {
        serde_json::from_str(self.json).ok()
    }
}

#[cfg(test)]
mod tests {
    use hostler_protocol::{EventBody, Notice, NoticeCode, ThreadId, TurnId};

    use super::*;

    #[test]
    fn the_head_of_a_written_event_is_cut_as_it_would_be_parsed() {
        let head = |raw: RawEvent| (raw.seq, raw.turn.map(str::to_owned), raw.kind.to_owned());
        for turn in [None, Some(TurnId::new("t1"))] {
            let body = EventBody::Notice(Notice::new(NoticeCode::Retry, r#","type":"other""#));
            let event =
                Event::new(70, jiff::Timestamp::now().into(), ThreadId::new("a"), turn, body);
            let json = serde_json::to_string(&event).unwrap();
            let parsed = RawEvent::of(json.as_bytes()).unwrap();
            assert_eq!(head(RawEvent::cut_head(&json).unwrap()), head(parsed));
        }
        let reordered = RawEvent::unchecked(br#"{"type":"notice","seq":3}"#).unwrap();
        assert_eq!(head(reordered), (3, None, "notice".to_owned()));
        assert!(RawEvent::unchecked(br#"{"private":"closed"}"#).is_none());
    }
}
