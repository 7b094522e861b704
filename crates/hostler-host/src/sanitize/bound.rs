//! Keeps events small. What is cut from an item is stored as a blob.

use std::io;
use std::path::Path;

use hostler_protocol::{Blob, EventBody, Failure, Item};

use crate::home::create_private_dir;

pub(super) const MAX_FIELD_BYTES: usize = 256 << 10;
const MAX_NOTE_BYTES: usize = 4 << 10;
const MAX_TITLE_BYTES: usize = 200;

pub(super) fn event(body: &mut EventBody, blobs: &Path) -> io::Result<()> {
    match body {
        EventBody::ItemStarted(event)
        | EventBody::ItemUpdated(event)
        | EventBody::ItemEnded(event) => {
            return item(&mut event.item, blobs);
        }
        EventBody::ThreadCreated(settings) | EventBody::ThreadUpdated(settings) => {
            settings.title.iter_mut().for_each(title);
        }
        EventBody::RequestOpened(opened) => title(&mut opened.request.title),
        EventBody::Notice(notice) => {
            keep_head(&mut notice.message, MAX_NOTE_BYTES);
            notice.error.as_deref_mut().map(failure);
        }
        EventBody::AttemptEnded(attempt) => attempt.error.iter_mut().for_each(failure),
        EventBody::ProviderUnhandled(frame) => {
            frame.truncated |= keep_head(&mut frame.raw, MAX_NOTE_BYTES)
        }
        EventBody::TurnEnded(ended) => {
            let attempts = ended.attempts.iter_mut().filter_map(|attempt| attempt.error.as_mut());
            attempts.chain(&mut ended.error).for_each(failure);
        }
        _ => {}
    }
    Ok(())
}

fn item(item: &mut Item, blobs: &Path) -> io::Result<()> {
    title(&mut item.title);
    let spill = |text: &mut String, name: &str, media_type: &str| -> io::Result<Option<Blob>> {
        if text.len() <= MAX_FIELD_BYTES {
            return Ok(None);
        }
        let blob = Blob::new(format!("{}-{name}", item.id), text.len() as u64, media_type);
        create_private_dir(blobs)?;
        fs_err::write(blobs.join(&blob.id), &text)?;
        keep_head(text, MAX_FIELD_BYTES);
        Ok(Some(blob))
    };
    if let Some(output) = &mut item.fields.output {
        item.blob = spill(output, "output", "text/plain")?.or(item.blob.take());
    }
    for (number, change) in item.fields.changes.iter_mut().flatten().enumerate() {
        change.blob = spill(&mut change.diff, &format!("diff-{number}"), "text/x-diff")?
            .or(change.blob.take());
    }
    if let Some(input) = item.fields.input.as_mut().filter(|_| item.input_blob.is_none()) {
        let mut json = input.to_string();
        item.input_blob = spill(&mut json, "input", "application/json")?;
        if item.input_blob.is_some() {
            *input = json.into();
        }
    }
    Ok(())
}

fn failure(failure: &mut Failure) {
    keep_head(&mut failure.message, MAX_NOTE_BYTES);
    if let Some(details) = &mut failure.details {
        details.drain(..details.ceil_char_boundary(details.len().saturating_sub(MAX_NOTE_BYTES)));
    }
}

fn title(title: &mut String) {
    let whole = title.trim();
    let line = whole.split(['\n', '\r']).next().unwrap_or_default();
    let head = line[..line.floor_char_boundary(MAX_TITLE_BYTES)].trim_end();
    let is_cut = head.len() < whole.len() && &whole[head.len()..] != "…";
    *title = if is_cut { format!("{head}…") } else { whole.to_owned() };
}

/// True if anything was cut.
fn keep_head(text: &mut String, bytes: usize) -> bool {
    let is_cut = text.len() > bytes;
    text.truncate(text.floor_char_boundary(bytes));
    is_cut
}
