//! The last step before the log: secrets are redacted, and only then are large values cut, so no cut splits one.

mod bound;
mod redact;

use std::collections::HashMap;
use std::path::PathBuf;

use hostler_protocol::{EventBody, ItemDelta, ItemId, TextField};
use hostler_provider::Secret;

use self::bound::MAX_FIELD_BYTES;
use self::redact::Redactor;
use crate::error::{Doing, Result};
use crate::store::Draft;

pub(crate) struct Sanitizer {
    redactor: Redactor,
    blobs: PathBuf,
    streams: HashMap<ItemId, HashMap<TextField, Stream>>,
}

/// The deltas of one field of an open item.
#[derive(Default)]
struct Stream {
    /// An end of the text so far that could begin a secret.
    held: String,
    bytes: usize,
}

impl Sanitizer {
    pub(crate) fn new(blobs: PathBuf) -> Self {
        Self { redactor: Redactor::default(), blobs, streams: HashMap::new() }
    }

    pub(crate) fn add_secrets(&mut self, secrets: &[Secret]) -> Result<()> {
        self.redactor.add(secrets).doing("prepare to redact secrets")
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.redactor.text(text)
    }

    /// For a provider's own JSON.
    pub(crate) fn redact(&self, json: &mut serde_json::Value) {
        self.redactor.json(json, true);
    }

    pub(crate) fn clean(&mut self, drafts: Vec<Draft>) -> Result<Vec<Draft>> {
        let mut clean = Vec::with_capacity(drafts.len());
        for mut draft in drafts {
            if let EventBody::ItemDelta(delta) = &mut draft.body {
                let stream = self
                    .streams
                    .entry(delta.item_id.clone())
                    .or_default()
                    .entry(delta.field.clone());
                let stream = stream.or_default();
                let text = self.redactor.stream(&mut stream.held, &delta.text);
                delta.text = stream.admit(&delta.field, text);
                if !delta.text.is_empty() {
                    clean.push(draft);
                }
                continue;
            }
            if let EventBody::ItemEnded(ended) = &draft.body {
                for (field, mut stream) in self.streams.remove(&ended.item.id).unwrap_or_default() {
                    let text = stream.admit(&field, self.redactor.text(&stream.held));
                    if !text.is_empty() {
                        let delta = ItemDelta::new(
                            ended.item.id.clone(),
                            ended.item.kind.clone(),
                            field,
                            text,
                        );
                        clean.push(Draft {
                            time: draft.time,
                            turn: draft.turn.clone(),
                            body: EventBody::ItemDelta(delta),
                        });
                    }
                }
            }
            self.redactor.event(&mut draft.body).doing("redact an event")?;
            bound::event(&mut draft.body, &self.blobs).doing("store a large value")?;
            clean.push(draft);
        }
        Ok(clean)
    }
}

impl Stream {
    /// The preview of an output stops where the item's own field will.
    fn admit(&mut self, field: &TextField, mut text: String) -> String {
        let room = MAX_FIELD_BYTES.saturating_sub(self.bytes);
        self.bytes += text.len();
        if *field != TextField::Text {
            text.truncate(text.floor_char_boundary(room));
        }
        text
    }
}
