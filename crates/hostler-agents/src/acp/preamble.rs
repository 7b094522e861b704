//! What ACP has no field for, and so goes into a prompt: instructions, a handoff, and the reasons for denials.

use hostler_provider::Prompt;
use serde::{Deserialize, Serialize};

use super::wire::Block;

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
    denials: Vec<Denial>,
    /// Whether the prompt under way has all of the above.
    sent: bool,
}

impl Preamble {
    pub(super) fn new(instructions: Option<String>, denials: Vec<Denial>) -> Self {
        Self { instructions, denials, sent: false }
    }

    pub(super) fn add(&mut self, denial: Denial) {
        if self.denials.len() >= MAX_DENIALS {
            self.denials.remove(0);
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
        let first_word = prompt.text.split_whitespace().next().unwrap_or_default();
        self.sent = prompt.preface.is_some() || first_word.rfind('/') != Some(0);
        let instructions = self.instructions.as_ref().filter(|_| self.sent);
        let parts = [
            instructions.map(|text| inert("instructions", text)),
            prompt.preface.map(|text| inert("handoff", &text)),
            self.denials_text().filter(|_| self.sent),
            Some(prompt.text),
        ];
        parts.into_iter().flatten().map(|text| Block::Text { text }).collect()
    }

    /// The prompt for an agent that ended its turn at a denial.
    pub(super) fn follow_up(&mut self) -> Vec<Block> {
        self.sent = true;
        let denials = self.denials_text().unwrap_or_default();
        let text =
            format!("{denials}Do not try that again. Go on without it, or say what you need.");
        vec![Block::Text { text }]
    }

    pub(super) fn held(&mut self) {
        if std::mem::take(&mut self.sent) {
            self.instructions = None;
            self.denials.clear();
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

/// The tag keeps a leading `/` from being a command, and a word joiner keeps `@path` from being a mention. The
/// blank line is for agents that join blocks with nothing between them.
fn inert(tag: &str, text: &str) -> String {
    let guard = |word| if is_mention(word) { ["\u{2060}", word] } else { ["", word] };
    let text: String = text.split_inclusive(char::is_whitespace).flat_map(guard).collect();
    format!("<{tag}>\n{text}\n</{tag}>\n\n")
}

fn is_mention(word: &str) -> bool {
    word.strip_prefix('@')
        .is_some_and(|rest| rest.starts_with(|c: char| c != '@' && !c.is_whitespace()))
}
