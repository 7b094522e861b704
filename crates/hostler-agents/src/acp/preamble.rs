//! What ACP has no field for, and so goes into a prompt: instructions, a handoff, and the reasons for denials.

use hostler_provider::Prompt;
use serde::{Deserialize, Serialize};

use super::wire::Block;
use crate::host_text::{checksum, inert};

const MAX_DENIALS: usize = 8;
const MAX_SUBJECT_BYTES: usize = 200;
const MAX_REASON_BYTES: usize = 4000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Denial {
    subject: String,
    reason: String,
    /// That nobody could answer is of no use to a later turn.
    #[serde(skip)]
    ends_with_turn: bool,
}

impl Denial {
    pub(super) fn new(subject: &str, reason: &str, decided: bool) -> Self {
        let head = |text: &str, bytes| match text.split_at(text.floor_char_boundary(bytes)) {
            (head, "") => head.to_owned(),
            (head, _) => format!("{head}…"),
        };
        let (subject, reason) = (head(subject, MAX_SUBJECT_BYTES), head(reason, MAX_REASON_BYTES));
        Self { subject, reason, ends_with_turn: !decided }
    }
}

/// Each part stays until the agent is known to hold a prompt that had it.
pub(super) struct Preamble {
    instructions: Option<String>,
    /// The checksum of the instructions that the agent holds.
    told: Option<u64>,
    denials: Vec<Denial>,
    /// If the prompt under way has the above, how many of the denials.
    sent: Option<usize>,
}

impl Preamble {
    pub(super) fn new(
        instructions: Option<String>,
        told: Option<u64>,
        denials: Vec<Denial>,
    ) -> Self {
        Self { instructions, told, denials, sent: None }
    }

    pub(super) fn told(&self) -> Option<u64> {
        self.told
    }

    /// A summary may leave the instructions out.
    pub(super) fn compacted(&mut self) {
        self.told = None;
    }

    fn checksum(&self) -> Option<u64> {
        self.instructions.as_deref().map(checksum)
    }

    pub(super) fn add(&mut self, denial: Denial) {
        if self.denials.len() >= MAX_DENIALS {
            self.denials.remove(0);
            self.sent = self.sent.map(|count| count.saturating_sub(1));
        }
        self.denials.push(denial);
    }

    /// Those that a later turn should hear of.
    pub(super) fn lasting_denials(&self) -> Vec<Denial> {
        self.denials.iter().filter(|denial| !denial.ends_with_turn).cloned().collect()
    }

    pub(super) fn before(&mut self, prompt: Prompt) -> Vec<Block> {
        self.denials = self.lasting_denials();
        // A slash command works only at the start, and may never reach the model.
        let has_room = prompt.preface.is_some() || slash_command(&prompt.text).is_none();
        self.sent = has_room.then_some(self.denials.len());
        let is_due = has_room && self.told != self.checksum();
        let instructions = self.instructions.as_ref().filter(|_| is_due);
        let parts = [
            instructions.map(|text| inert("instructions", text)),
            self.denials_text().filter(|_| has_room),
        ];
        let own = parts.into_iter().flatten().map(|text| Block::Text { text });
        own.chain(blocks(prompt)).collect()
    }

    /// The prompt for an agent that ended its turn at a denial.
    pub(super) fn follow_up(&mut self) -> Vec<Block> {
        self.sent = Some(self.denials.len());
        let denials = self.denials_text().unwrap_or_default();
        let text =
            format!("{denials}Do not try that again. Go on without it, or say what you need.");
        vec![Block::Text { text }]
    }

    pub(super) fn held(&mut self) {
        if let Some(count) = self.sent.take() {
            self.told = self.checksum();
            self.denials.drain(..count);
        }
    }

    fn denials_text(&self) -> Option<String> {
        let line = |Denial { subject, reason, .. }: &Denial| {
            format!("`{subject}` was not allowed: {reason}")
        };
        let lines: Vec<_> = self.denials.iter().map(line).collect();
        (!lines.is_empty()).then(|| inert("denied", &lines.join("\n")))
    }
}

/// A prompt's own blocks.
pub(super) fn blocks(prompt: Prompt) -> impl Iterator<Item = Block> {
    let texts = prompt.preface.map(|text| inert("context", &text)).into_iter().chain([prompt.text]);
    let images = prompt.images.into_iter();
    let images = images.map(|it| Block::Image { media_type: it.media_type, data: it.base64 });
    texts.map(|text| Block::Text { text }).chain(images)
}

/// A prompt without its images, as one text.
pub(super) fn text(prompt: &Prompt) -> String {
    prompt.preface.as_ref().map(|text| inert("context", text)).unwrap_or_default() + &prompt.text
}

/// The name of what an agent may take for a command.
pub(super) fn slash_command(text: &str) -> Option<&str> {
    text.split_whitespace().next()?.strip_prefix('/').filter(|name| !name.contains('/'))
}

/// The same words, which no agent takes for a command.
pub(super) fn as_plain_text(text: &str) -> String {
    format!("\u{2060}{text}")
}

/// The same words, in which no `@` is followed by a file's name. Grok 1.0.41 takes any `@` that is not inside a
/// word for a mention, and skips spaces after it.
pub(super) fn without_mentions(text: &str) -> String {
    let guard = |part: &'_ str| match part.strip_suffix('@') {
        Some(head) if !head.ends_with(|c: char| c.is_ascii_alphanumeric()) => "\u{2060}",
        _ => "",
    };
    text.split_inclusive('@').flat_map(|part| [part, guard(part)]).collect()
}
