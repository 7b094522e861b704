//! Long outputs: the model gets their two ends, and can fetch the rest.

use std::io;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Refusal, Use};
use crate::api::ToolSpec;

pub(super) const FETCH: &str = "fetch_tool_output";

const MAX_FETCH_CHARS: usize = 8000;

pub(super) struct Outputs {
    folder: PathBuf,
    /// In characters; 0 is none.
    cap: usize,
}

impl Outputs {
    pub(super) fn new(folder: PathBuf, cap: usize) -> Self {
        Self { folder, cap }
    }

    pub(super) fn spec(&self) -> Option<ToolSpec> {
        let description =
            format!("Gives up to {MAX_FETCH_CHARS} characters of an output that was shortened.");
        let number = json!({"type": "integer"});
        let properties = json!({"id": {"type": "string"}, "offset": number, "length": number});
        (self.cap > 0).then(|| super::spec(FETCH, &description, properties, &["id"]))
    }

    fn path(&self, number: u32) -> PathBuf {
        self.folder.join(format!("output-{number}.txt"))
    }
}

/// The first and last characters of a text that has more than `most`.
pub(crate) fn ends(text: &str, most: usize) -> Option<(&str, &str)> {
    text.chars().nth(most)?;
    let mut starts = text.char_indices().map(|(at, _)| at);
    let head = starts.nth(most / 2)?;
    let tail = starts.rev().take(most - most / 2).last().unwrap_or(text.len());
    Some((&text[..head], &text[tail..]))
}

impl Use<'_> {
    pub(super) fn is_long(&self, text: &str) -> bool {
        let cap = self.tools.outputs.cap;
        cap > 0 && text.chars().nth(cap).is_some()
    }

    /// `text` is one of `shares` parts of an output.
    pub(super) async fn shorten(&self, text: &str, shares: usize) -> Result<String, Refusal> {
        let Outputs { folder, cap } = &self.tools.outputs;
        // First, so that no cut goes through a secret.
        let text = self.tools.redact(text);
        let Some((head, tail)) = ends(&text, cap.div_ceil(shares)).filter(|_| *cap > 0) else {
            return Ok(text);
        };
        let (outputs, whole) = (Outputs::new(folder.clone(), *cap), text.clone());
        let store = move || {
            let free = (1..u32::MAX).find(|number| !outputs.path(*number).exists()).unwrap_or(0);
            fs_err::create_dir_all(&outputs.folder)?;
            fs_err::write(outputs.path(free), whole).map(|()| free)
        };
        let number = self.on_disk(store).await?;
        let (all, offset) = (text.chars().count(), head.chars().count());
        let left_out = all - offset - tail.chars().count();
        Ok(format!(
            "{head}\n[{left_out} of {all} characters left out; {FETCH} has them, with id \"out{number}\" and offset {offset}]\n{tail}"
        ))
    }
}

#[derive(Deserialize)]
struct Range {
    id: String,
    offset: Option<usize>,
    length: Option<usize>,
}

pub(super) async fn fetch(call: Use<'_>) -> Outcome {
    let Range { id, offset, length } = call.arguments()?;
    call.show_as(FETCH).await;
    let number = id.strip_prefix("out").and_then(|number| number.parse().ok());
    let path = number.map(|number| call.tools.outputs.path(number));
    let (offset, length) = (offset.unwrap_or(0), length.filter(|length| *length > 0));
    let read = move || {
        let path = path.filter(|path| path.exists());
        let text = fs_err::read_to_string(path.ok_or(io::Error::other("No output has that id."))?)?;
        let all = text.chars().count();
        if offset >= all {
            return Err(io::Error::other(format!("The output has only {all} characters.")));
        }
        let length = length.unwrap_or(MAX_FETCH_CHARS).min(MAX_FETCH_CHARS);
        Ok(text.chars().skip(offset).take(length).collect::<String>())
    };
    Ok(call.on_disk(read).await?.into())
}
