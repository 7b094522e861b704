//! The lines that Pi is sent.

use hostler_provider::{Image, Output};
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Request<'a> {
    GetState,
    GetAvailableModels,
    Prompt {
        #[serde(flatten)]
        input: Input<'a>,
        streaming_behavior: &'static str,
    },
    Steer(Input<'a>),
    Compact,
    ClearQueue,
    Abort,
    ExtensionUiResponse(DialogAnswer),
}

#[derive(Serialize)]
pub(super) struct Input<'a> {
    message: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<Picture<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "image", rename_all = "camelCase")]
struct Picture<'a> {
    data: &'a str,
    mime_type: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum DialogAnswer {
    Value(String),
    Confirmed(bool),
    Cancelled(bool),
}

impl<'a> Input<'a> {
    pub(super) fn new(message: &'a str, images: &'a [Image]) -> Self {
        let picture = |it: &'a Image| Picture { data: &it.base64, mime_type: &it.media_type };
        Self { message, images: images.iter().map(picture).collect() }
    }
}

impl<'a> Request<'a> {
    /// An extension may have just begun a run, and Pi would then refuse a plain prompt.
    pub(super) fn prompt(message: &'a str, images: &'a [Image]) -> Self {
        Self::Prompt { input: Input::new(message, images), streaming_behavior: "followUp" }
    }

    /// Its response repeats the id.
    pub(super) fn send(&self, id: &str, out: &mut Output) {
        #[derive(Serialize)]
        struct Line<'a> {
            id: &'a str,
            #[serde(flatten)]
            request: &'a Request<'a>,
        }
        out.send(&Line { id, request: self });
    }

    /// For a request whose response says nothing.
    pub(super) fn tell(&self, out: &mut Output) {
        self.send("untracked", out);
    }
}
