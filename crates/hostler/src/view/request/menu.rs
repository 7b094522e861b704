//! The choices of an approval or a plan.

use hostler_protocol::{Answer, Decision, Request, RequestKind, Scope};

use crate::view::Line;
use crate::view::style::{ACCENT, BOLD, DIM, PLAIN};

/// A rule repeats its command, and must not push that off the screen.
const CHOICE_COLUMNS: usize = 200;

/// What a person may type in answer to a request.
pub(crate) struct Menu<'a> {
    request: &'a Request,
}

impl<'a> Menu<'a> {
    /// `None` for a request that allowing or denying does not answer.
    pub(crate) fn of(request: &'a Request) -> Option<Self> {
        let menu = Self { request };
        let offers_something = menu.entries().next().is_some();
        offers_something.then_some(menu)
    }

    /// Each choice's word, of which the first letter is enough, its label and its answer.
    fn entries(&self) -> impl Iterator<Item = (&'static str, &str, Answer)> {
        self.request.choices.iter().filter_map(|choice| {
            let answer = Answer::new(choice.decision.clone());
            let (word, answer) = match (&choice.decision, &choice.scope) {
                (Decision::Allow, Scope::Once) => ("yes", answer),
                (Decision::Allow, Scope::Thread) => ("thread", answer.with_scope(Scope::Thread)),
                (Decision::Allow, Scope::Always) => ("always", answer.with_scope(Scope::Always)),
                (Decision::Deny, _) => ("no", answer),
                _ => return None,
            };
            Some((word, choice.label.as_str(), answer))
        })
    }

    pub(crate) fn lines(&self) -> Vec<Line> {
        let line = |(word, label, _): (&str, &str, Answer)| {
            let note = match word {
                "thread" if !self.request.rules.is_empty() => self.request.rules.join(", "),
                "always" => "`hostler grants` takes it back".to_owned(),
                "no" if self.is_plan() => "to say what to change: `n REMARK`".to_owned(),
                "no" => "to say why: `n REASON`".to_owned(),
                _ => String::new(),
            };
            let note = if note.is_empty() { note } else { format!(" ({note})") };
            let key = Line::new(ACCENT.bold(), &word[..1]).indent(2);
            key.with(PLAIN, "  ")
                .with(PLAIN, label)
                .with(DIM, &note)
                .truncate(CHOICE_COLUMNS)
                .hanging(5)
        };
        self.entries().map(line).collect()
    }

    pub(crate) fn question(&self) -> Line {
        let keys: Vec<_> = self.entries().map(|(word, ..)| &word[..1]).collect();
        let verb = if self.is_plan() { "Approve?" } else { "Allow?" };
        Line::new(BOLD, verb).with(PLAIN, &format!(" [{}] ", keys.join("/")))
    }

    fn is_plan(&self) -> bool {
        self.request.kind == RequestKind::Plan
    }

    /// Only a denial may have more words, so that "yes, but…" allows nothing.
    pub(crate) fn parse(&self, typed: &str) -> Option<Answer> {
        let typed = typed.trim();
        let (first, reason) = typed.split_once([' ', ',', ':']).unwrap_or((typed, ""));
        let first = first.to_lowercase();
        let (.., answer) =
            self.entries().find(|(word, ..)| first == *word || first == word[..1])?;
        match reason.trim() {
            "" => Some(answer),
            reason if answer.decision == Decision::Deny => {
                Some(answer.with_message(reason.to_owned()))
            }
            _ => None,
        }
    }
}
