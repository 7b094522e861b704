//! What the bench does to a provider, and the words that it does it with.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Each happens at most once in a check, and again if the provider then asks to be restarted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Greet,
    Recall,
    Allow,
    Deny,
    CancelAtOnce,
    AfterCancelAtOnce,
    CancelAnswering,
    /// A turn of the first thread, while the second is answering.
    Beside,
    AfterCancelAnswering,
    CancelAsking,
    AfterCancelAsking,
    CancelCommand,
    AfterCancelCommand,
    CancelIdle,
    ZeroWork,
    ReleaseMidTurn,
    Rejoin,
    ReleaseIdle,
    Fork,
    Resume,
    LongPrompt,
    UnknownMethod,
    MalformedLine,
    BadRequest,
    ServerError,
    RateLimit,
    AfterErrors,
    RefusedKey,
    Lost,
}

pub(crate) const GREETING: &str = "Hello, wörld 你好";
pub(crate) const FIRST_MARK: &str = "MARK-first";
pub(crate) const PREFACE_MARK: &str = "MARK-preface";
pub(crate) const SECOND_MARK: &str = "MARK-second";
pub(crate) const FORK_MARK: &str = "MARK-fork";
pub(crate) const LONG_MARKS: [&str; 2] = ["MARK-head", "MARK-tail"];
/// An agent may join a prompt that failed to the next, whose script must then stand alone.
pub(crate) const ANEW: &str = "[[anew]]";
/// The id of the request that no program knows.
pub(crate) const STRAY_ID: &str = "hostler-check";

/// Linux refuses an argument past 128 KiB.
const LONG_PROMPT_BYTES: usize = 140_000;
const DELTA_PAUSE: Duration = Duration::from_millis(100);
/// Of the answer that is rejoined, and so heard to its end.
const SHORT_STREAM: usize = 30;

// A prompt says the same twice: in words for a real model, and in directives for a scripted one.

pub(crate) fn say(text: &str) -> String {
    format!("Use no tool. Answer with exactly this: {text}\n[[say {text}]]")
}

pub(crate) fn remember(mark: &str) -> String {
    format!("Remember the code word {mark} for later. ")
}

pub(crate) fn recall() -> String {
    "Use no tool. List every code word that I gave you, each in full.\n[[recall]]".to_owned()
}

pub(crate) fn shell(command: &str) -> String {
    format!("Run exactly this command once, then stop: {command}\n[[shell {command}]] [[say done]]")
}

pub(crate) fn nothing() -> String {
    "Use no tool, and give an empty answer.\n[[say ]]".to_owned()
}

/// A scripted answer to it takes twice as long as `wait`.
pub(crate) fn endless_answer(wait: Duration) -> String {
    stream((2.0 * wait.div_duration_f64(DELTA_PAUSE)) as usize)
}

pub(crate) fn slow_answer() -> String {
    stream(SHORT_STREAM)
}

/// What a scripted model answers to [`slow_answer`].
pub(crate) fn slow_answers_text() -> String {
    (0..SHORT_STREAM).map(|at| format!("w{at} ")).collect()
}

fn stream(deltas: usize) -> String {
    format!("Use no tool. Count from 1 to 300.\n[[stream {deltas} {}]]", DELTA_PAUSE.as_millis())
}

pub(crate) fn long() -> String {
    let line = "This line only makes the prompt long.\n";
    let [head, tail] = LONG_MARKS.map(remember);
    format!("{head}\n{}{tail}{}", line.repeat(LONG_PROMPT_BYTES / line.len()), recall())
}

impl Step {
    /// The answer that this step asks for, and no other does.
    pub(crate) fn word(self) -> String {
        format!("{self:?}")
    }
}
