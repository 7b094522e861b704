//! The turns of a session that was begun elsewhere, and the log that is made of them.

use std::collections::VecDeque;

use hostler_protocol::{
    ErrorCategory, EventBody, Failure, ItemKind, Notice, NoticeCode, Outcome, PastSession,
    TurnOrigin, TurnStarted,
};
use hostler_provider::{Report, Resume, TurnEnd};

use crate::assembler::{Assembler, Ending};
use crate::error::Result;
use crate::extensions::Names;
use crate::plan::Plan;
use crate::store::{Branch, HeldSession, Journal, Record};

const MAX_BYTES: usize = 32 << 20;
/// About what a report's events take beside its own words. It bounds their number too.
const BYTES_A_REPORT: usize = 256;

/// The first prompt, and as much of the end as fits.
#[derive(Default)]
pub(crate) struct Transcript {
    first_prompt: Option<Report>,
    /// Each with its size.
    rest: VecDeque<(usize, Report)>,
    bytes: usize,
    is_cut: bool,
}

impl Transcript {
    /// Gives the session once it is whole.
    pub(crate) fn take(&mut self, report: Report) -> Option<Result<PastSession>> {
        match report {
            Report::Transcript(session) => return Some(Ok(session)),
            // It may have been an answer, which would be waited for in vain.
            Report::Notice(notice) if notice.code == NoticeCode::FrameTooLarge => {
                let message = format!("the session is too large to import: {}", notice.message);
                return Some(Err(Failure::new(ErrorCategory::Protocol, message).into()));
            }
            Report::Image(_) | Report::Usage(_) | Report::Spawned(_) => {}
            _ if is_prompt(&report) && self.is_empty() => self.first_prompt = Some(report),
            _ => {
                let size = serde_json::to_vec(&report).map_or(0, |it| it.len()) + BYTES_A_REPORT;
                self.rest.push_back((size, report));
                self.bytes += size;
                while self.bytes > MAX_BYTES
                    && let Some((size, _)) = self.rest.pop_front()
                {
                    (self.bytes, self.is_cut) = (self.bytes - size, true);
                }
            }
        }
        None
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.first_prompt.is_none() && !self.rest.iter().any(|(_, report)| is_content(report))
    }

    /// Nothing reaches the disk before the last turn is in, so a log has all of them or none. Blocks.
    pub(crate) fn write(self, journal: Journal, plan: &Plan) -> Result<()> {
        let limit = MAX_BYTES >> 20;
        let message = format!("left out what followed, up to the session's last {limit} MiB");
        let gap = [Notice::new(NoticeCode::Limit, message).into(), TurnEnd::Completed.into()];
        let gap = gap.into_iter().filter(|_| self.is_cut);
        let rest = self.rest.into_iter().map(|(_, report)| report);
        let state = journal.state();
        let assembler = Assembler::new(state.work.clone(), state.next_seq);
        let mut writer = Writer { journal, assembler, plan };
        self.first_prompt.into_iter().chain(gap).chain(rest).try_for_each(|it| writer.add(it))?;
        writer.end_turn(Outcome::Interrupted.into());
        writer.log()?;
        writer.journal.end()?;
        writer.journal.close()
    }
}

struct Writer<'a> {
    journal: Journal,
    assembler: Assembler,
    plan: &'a Plan,
}

impl Writer<'_> {
    fn add(&mut self, report: Report) -> Result<()> {
        if is_content(&report) && self.assembler.work().running().is_none() {
            let origin = if is_prompt(&report) { TurnOrigin::User } else { TurnOrigin::Agent };
            self.assembler.start_turn(None, TurnStarted::new(origin), None);
        }
        let names = Names(self.plan.plugin.as_deref());
        let Some(report) = self.assembler.admit(report, names, &[]) else { return self.log() };
        match report {
            Report::Holds(resume) => self.hold(resume)?,
            Report::TurnEnded(TurnEnd::Failed(failure)) => self.end_turn((*failure).into()),
            Report::TurnEnded(TurnEnd::Cancelled) => self.end_turn(Outcome::Cancelled.into()),
            Report::TurnEnded(_) => self.end_turn(Outcome::Completed.into()),
            other => self.assembler.report(other),
        }
        self.log()
    }

    fn hold(&mut self, resume: Resume) -> Result<()> {
        let Some(&(_, holds_through)) = self.journal.state().latest_turn.as_ref() else {
            return Ok(());
        };
        let (branch, store) = (Some(Branch::Imported), self.plan.recipe.session_store.clone());
        let session = HeldSession { resume, holds_through, left_at: None, branch, store };
        let provider = self.plan.settings.provider.clone();
        self.journal.record(Record::Session { provider, session })
    }

    /// With no attempt, it counts toward no usage. Its background work is not ours to follow.
    fn end_turn(&mut self, ending: Ending) {
        if let Some(turn) = self.assembler.work().running().map(|turn| turn.id.clone()) {
            self.assembler.end_session(&ending.outcome);
            self.assembler.skip_attempt();
            self.assembler.end_turn(&turn, ending);
        }
    }

    /// Deltas are left out, since each item's end has all of it.
    fn log(&mut self) -> Result<()> {
        let mut drafts = self.assembler.take_drafts();
        drafts.retain(|draft| !matches!(draft.body, EventBody::ItemDelta(_)));
        self.journal.append(drafts)
    }
}

fn is_prompt(report: &Report) -> bool {
    matches!(report, Report::Item(item) if item.kind == ItemKind::Prompt)
}

fn is_content(report: &Report) -> bool {
    matches!(report, Report::Item(_) | Report::Text(_))
}

#[cfg(test)]
mod tests {
    use hostler_protocol::ItemFields;
    use hostler_provider::ItemReport;

    use super::*;

    #[test]
    fn a_huge_session_keeps_its_first_prompt_and_its_end() {
        let prompt = |number: usize| {
            let fields = ItemFields::default().with_text("x".repeat(1 << 20));
            Report::from(ItemReport::new(number.to_string(), ItemKind::Prompt).with_fields(fields))
        };
        let mut transcript = Transcript::default();
        (0..40).for_each(|number| assert!(transcript.take(prompt(number)).is_none()));
        assert!(transcript.is_cut && transcript.rest.len() == 31);
        assert!(transcript.first_prompt == Some(prompt(0)) && transcript.rest[30].1 == prompt(39));
    }
}
