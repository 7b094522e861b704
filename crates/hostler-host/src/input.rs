//! The files of a prompt: read by the client, stored by the runner, and put in a form that any agent takes.

use std::io::Read;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hostler_protocol::{Attachment, Blob, Failure};
use hostler_provider::{Image, Prompt};
use serde::{Deserialize, Serialize};

use crate::error::{Doing, Result, mistake};
use crate::store::Journal;

const MAX_FILES: usize = 20;
/// For all the files of one prompt.
const MAX_BYTES: u64 = 20 << 20;
/// The agent reads a longer text with its own tools.
const MAX_PASTED_BYTES: usize = 256 << 10;
const IMAGE_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
const TEXT_TYPE: &str = "text/plain";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Upload {
    /// Absolute.
    path: String,
    media_type: String,
    base64: String,
}

/// What a user says to an agent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Input {
    pub(crate) text: String,
    pub(crate) attachments: Vec<Attachment>,
    /// The host's own paragraphs, which go before the text.
    preface: Vec<String>,
    images: Vec<Image>,
}

impl Upload {
    /// Blocks.
    pub(crate) fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        check_count(paths.len())?;
        let mut room = MAX_BYTES;
        let read = |path: &PathBuf| {
            let mut bytes = Vec::new();
            let read =
                std::fs::File::open(path).and_then(|it| it.take(room + 1).read_to_end(&mut bytes));
            let path = read
                .and_then(|_| std::path::absolute(path))
                .map_err(|error| refuse(format!("cannot read {}: {error}", path.display())))?;
            room = room.checked_sub(bytes.len() as u64).ok_or_else(|| {
                refuse(format!("with {}, the prompt's files are over 20 MiB", path.display()))
            })?;
            Ok(Self::new(path.to_string_lossy().into_owned(), &bytes))
        };
        paths.iter().map(read).collect()
    }

    /// Adds files that are given by their content, within the same limits.
    pub(crate) fn add_all(uploads: &mut Vec<Self>, contents: &[(String, Vec<u8>)]) -> Result<()> {
        check_count(uploads.len() + contents.len())?;
        let read: usize =
            uploads.iter().map(|it| (it.base64.len() / 4 * 3).saturating_sub(2)).sum();
        let given: usize = contents.iter().map(|(_, bytes)| bytes.len()).sum();
        if !contents.is_empty() && (read + given) as u64 > MAX_BYTES {
            return Err(refuse("the prompt's files are over 20 MiB".to_owned()));
        }
        uploads.extend(contents.iter().map(|(path, bytes)| Self::new(path.clone(), bytes)));
        Ok(())
    }

    fn new(path: String, bytes: &[u8]) -> Self {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let is_text = !is_malformed && !text.contains('\0');
        let (media_type, bytes) = match infer::get(bytes).map(|kind| kind.mime_type()) {
            Some(pdf @ "application/pdf") => (pdf, bytes),
            _ if is_text => (TEXT_TYPE, text.as_bytes()),
            known => (known.unwrap_or("application/octet-stream"), bytes),
        };
        Self { path, media_type: media_type.to_owned(), base64: BASE64_STANDARD.encode(bytes) }
    }

    /// Its path, if a prompt only names it.
    pub(crate) fn left_on_disk(&self) -> Option<&str> {
        let bytes = self.base64.trim_end_matches('=').len() * 3 / 4;
        let is_pasted = self.media_type == TEXT_TYPE && bytes <= MAX_PASTED_BYTES;
        (!is_pasted && !self.is_image()).then_some(self.path.as_str())
    }

    pub(crate) fn is_image(&self) -> bool {
        IMAGE_TYPES.contains(&self.media_type.as_str())
    }
}

impl Input {
    /// Stores the files with the thread.
    pub(crate) fn store(text: String, uploads: Vec<Upload>, journal: &Journal) -> Result<Self> {
        let mut input = Self { text, ..Self::default() };
        for upload in uploads {
            let bytes = BASE64_STANDARD.decode(&upload.base64).doing("read an attached file")?;
            let name = serde_json::Value::from(upload.path.as_str());
            let content = (upload.media_type == TEXT_TYPE).then(|| String::from_utf8_lossy(&bytes));
            let blob = match &content {
                Some(text) => journal.store_blob(journal.redact(text).as_bytes(), TEXT_TYPE)?,
                None => journal.store_blob(&bytes, &upload.media_type)?,
            };
            match content.filter(|text| text.len() <= MAX_PASTED_BYTES) {
                Some(text) => input.preface.push(format!(
                    "The user attached this file:\n<file path={name}>\n{text}\n</file>"
                )),
                None if upload.is_image() => {
                    input.images.push(Image::new(upload.media_type, upload.base64));
                }
                None => input.preface.push(format!(
                    "The user attached the file {name} ({}). Read it with your tools.",
                    upload.media_type
                )),
            }
            input.attachments.push(Attachment::new(upload.path, blob));
        }
        Ok(input)
    }

    pub(crate) fn prompt(&self, handoff: Option<String>, answer_form: Option<String>) -> Prompt {
        let preface: Vec<_> =
            handoff.into_iter().chain(self.preface.iter().cloned()).chain(answer_form).collect();
        Prompt::new(uuid::Uuid::new_v4().to_string(), &self.text)
            .with_preface((!preface.is_empty()).then(|| preface.join("\n\n")))
            .with_images(self.images.clone())
    }
}

pub(crate) fn check_count(files: usize) -> Result<()> {
    if files > MAX_FILES {
        return Err(refuse(format!("a prompt can have {MAX_FILES} files at most")));
    }
    Ok(())
}

fn refuse(message: String) -> Box<Failure> {
    mistake("bad_file", message, "check the files that are attached")
}

/// Stores an image from the agent. `None` if it is not base64.
pub(crate) fn store_image(image: &Image, journal: &Journal) -> Result<Option<Blob>> {
    let bytes = BASE64_STANDARD.decode(&image.base64).ok();
    bytes.map(|bytes| journal.store_blob(&bytes, &image.media_type)).transpose()
}
