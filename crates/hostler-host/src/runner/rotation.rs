//! Makes room in a conversation: by the agent's own compaction, else by a summary for a new session, else by the
//! plain handoff.

use hostler_protocol::{
    Control, ErrorCategory, EventBody, ItemKind, ItemStatus, Notice, NoticeCode, Outcome, Purpose,
    TextField,
};
use hostler_provider::{Command, Prompt, Reply, Report};

use super::Runner;
use super::attempt::{stored_session, whole_handoff};
use super::turns::{Task, Turn};
use crate::assembler::Ending;
use crate::error::Result;
use crate::handoff::Handoff;
use crate::plan::Plan;
use crate::store::Record;

const SUMMARY_REQUEST: &str = "Sum up the conversation above for an agent that will go on with it and has seen none \
    of it: what the user wants, what was decided and why, what was done, and what is left. Keep names, paths and \
    figures exact. Answer only with the summary, and use no tool.";
const MAX_SUMMARY_BYTES: usize = 64 << 10;

/// What the running attempt does.
pub(super) enum Step {
    Work,
    Compaction { is_confirmed: bool },
    Summary(Summary),
}

pub(super) struct Summary {
    pub(super) request: Prompt,
    /// The key and the text of its latest message.
    answer: (String, String),
}

impl Step {
    pub(super) fn purpose(&self) -> Purpose {
        match self {
            Self::Work => Purpose::Work,
            Self::Compaction { .. } => Purpose::Compaction,
            Self::Summary(_) => Purpose::Summary,
        }
    }
}

impl Runner {
    /// Gives the turn to this provider, after making room if its session is too full.
    pub(super) fn begin_with(&mut self, plan: Plan) -> Result<()> {
        let (gauges, name) = (&self.journal.state().gauges, &plan.settings.provider);
        let gauge = gauges.by_provider.get(name);
        let reading = gauge.and_then(|gauge| plan.rotation.read(gauge, plan.setup.context_window));
        let is_news =
            reading.as_ref().is_some_and(|it| it.is_stand_in) && !gauges.told.contains(name);
        let missing = is_news.then(|| {
            let metric = plan.rotation.metric.name();
            format!("`{name}` does not report `{metric}`, so its context rotates by input tokens")
        });
        match reading.filter(|reading| reading.is_too_full) {
            _ if self.turn.as_ref().is_some_and(|turn| matches!(turn.task, Task::Compact)) => {
                self.make_room()?
            }
            Some(full) => {
                self.rotate(&format!("the context has {} of {} tokens", full.tokens, full.window))?
            }
            None => {
                self.warn_if_unpriced(&plan);
                self.prepare_attempt(plan, Step::Work);
            }
        }
        missing.into_iter().for_each(|message| self.notify(NoticeCode::MetricMissing, message));
        Ok(())
    }

    /// Not if the agent has just compacted, or the prompt is too long by itself. A token has about four bytes.
    pub(super) fn may_rotate_after_overflow(&self) -> bool {
        let (Some(turn @ Turn { task: Task::Prompt(input), .. }), Some(plan)) =
            (&self.turn, self.own_plan())
        else {
            return false;
        };
        let has_past = turn.previous_seq > 0 || turn.attempt.has_item || turn.routing.was_cut_short;
        let gauge = self.journal.state().gauges.by_provider.get(&plan.settings.provider);
        let held = gauge.and_then(|gauge| gauge.context_tokens);
        let is_mostly_prompt =
            held.is_some_and(|held| input.text.len() as u64 / 4 > held.saturating_mul(4));
        plan.rotation.enabled
            && has_past
            && !turn.has_overflowed
            && !turn.attempt.has_compacted
            && !is_mostly_prompt
    }

    pub(super) fn rotate(&mut self, why: &str) -> Result<()> {
        self.notify(NoticeCode::Rotation, format!("{why}, so it is made shorter"));
        self.make_room()
    }

    fn make_room(&mut self) -> Result<()> {
        let (Some(turn), Some(plan)) = (&self.turn, self.own_plan()) else { return Ok(()) };
        let held = stored_session(&self.journal, plan);
        let is_current =
            |through| through >= turn.previous_seq || matches!(turn.task, Task::Prompt(_));
        // After a rotation that did not help, the agent's own means are not tried again.
        if plan.declaration.capabilities.is_native(&Control::Compact)
            && held.is_some_and(|held| is_current(held.holds_through))
            && !turn.has_compacted
            && plan.rotation.summarizer.is_none()
        {
            self.prepare_attempt(plan.clone(), Step::Compaction { is_confirmed: false });
            return Ok(());
        }
        self.begin_summary()
    }

    pub(super) fn conclude_compaction(&mut self, ending: Ending) -> Result<()> {
        let Some(turn) = &mut self.turn else { return Ok(()) };
        turn.has_compacted = true;
        let is_done =
            matches!(turn.step, Step::Compaction { is_confirmed: true }) && ending.error.is_none();
        let is_refused = ending.error.as_ref().is_some_and(|it| it.category == ErrorCategory::Auth);
        // A summary would be refused too, and the session dropped for nothing.
        if is_refused || (is_done && matches!(turn.task, Task::Compact)) {
            self.end_turn(ending);
            return Ok(());
        }
        self.end_attempt(&ending)?;
        if !is_done {
            self.notify(
                NoticeCode::Rotation,
                "the agent did not compact its conversation, so it is summed up".into(),
            );
            return self.begin_summary();
        }
        self.resume_work();
        self.turn.iter_mut().for_each(|turn| turn.attempt.follows_compaction = true);
        Ok(())
    }

    fn begin_summary(&mut self) -> Result<()> {
        self.log()?;
        self.journal.flush()?;
        let (Some(terms), Some(own)) = (&self.terms, self.own_plan()) else { return Ok(()) };
        let plan = match terms.planner.summarizer(own) {
            Ok(plan) => plan,
            Err(failure) => return self.replace_session(Err(failure.message)),
        };
        // It has the window to itself, so it can read twice as much as a session that must still work.
        let whole = whole_handoff(self.journal.state(), &plan);
        let context_window = whole.context_window.map(|window| window.saturating_mul(2));
        let Some(record) = Handoff { context_window, ..whole }.write(self.journal.files())? else {
            return self.replace_session(Err("there is nothing to sum up".to_owned()));
        };
        self.journal.add_secrets(&plan.secrets)?;
        let request =
            Prompt::new(uuid::Uuid::new_v4().to_string(), SUMMARY_REQUEST).with_preface(record);
        self.close_session();
        self.prepare_attempt(plan, Step::Summary(Summary { request, answer: Default::default() }));
        Ok(())
    }

    /// Takes what concerns making room. Gives back a report that is still to be handled.
    pub(super) fn intercept(&mut self, report: Report) -> Option<Report> {
        let (Some(turn), Some(session)) = (&mut self.turn, &mut self.session) else {
            return Some(report);
        };
        let summary = match (&mut turn.step, &report) {
            (Step::Summary(summary), _) => summary,
            (Step::Compaction { is_confirmed }, Report::Item(item)) => {
                *is_confirmed |=
                    item.kind == ItemKind::Compaction && item.status == ItemStatus::Completed;
                return Some(report);
            }
            (Step::Work, Report::Item(item)) => {
                turn.attempt.has_compacted |=
                    item.kind == ItemKind::Compaction && item.status == ItemStatus::Completed;
                return Some(report);
            }
            _ => return Some(report),
        };
        // Nothing of the summarizer's session is part of the thread.
        match report {
            Report::Text(it) if it.kind == ItemKind::Message && it.field == TextField::Text => {
                summary.take(it.key, &it.text, false)
            }
            Report::Item(it)
                if it.kind == ItemKind::Message && it.status == ItemStatus::Withdrawn =>
            {
                summary.answer.1.clear()
            }
            Report::Item(it) if it.kind == ItemKind::Message => {
                it.fields
                    .text
                    .into_iter()
                    .for_each(|text| summary.take(it.key.clone(), &text, true));
            }
            Report::Ask(ask) => {
                session.tell(Command::Reply(ask.key, Reply::Deny(super::requests::NO_TOOLS.into())))
            }
            Report::Opened(info) => {
                info.model.iter().for_each(|model| self.assembler.set_model(&turn.id, model));
                session.info = Some(info);
            }
            Report::Spawned(_) | Report::Usage(_) | Report::Notice(_) | Report::TurnEnded(_) => {
                return Some(report);
            }
            _ => {}
        }
        None
    }

    pub(super) fn conclude_summary(&mut self, ending: &Ending) -> Result<()> {
        let Some(Turn { step: Step::Summary(summary), .. }) = &self.turn else { return Ok(()) };
        let summary = match (&ending.error, summary.answer.1.trim()) {
            (Some(error), _) => Err(error.message.clone()),
            (None, "") => Err("the model gave none".to_owned()),
            (None, text) => Ok(text.to_owned()),
        };
        self.end_attempt(ending)?;
        self.replace_session(summary)
    }

    /// Drops the provider's session, so that its next one starts from a handoff.
    fn replace_session(&mut self, summary: Result<String, String>) -> Result<()> {
        if let Err(why) = &summary {
            self.notify(
                NoticeCode::Rotation,
                format!("there is no summary, so the plain record serves: {why}"),
            );
        }
        self.assembler.add_item(ItemKind::Compaction, |item| {
            let source = if summary.is_ok() { "a summary" } else { "a short record" };
            (item.title, item.fields.text) =
                (format!("A new session starts from {source}"), summary.ok());
        });
        self.log()?;
        let mut sessions = self.journal.state().sessions.clone();
        self.own_plan().map(|plan| sessions.remove(&plan.settings.provider));
        let reason = "the conversation was compacted".to_owned();
        self.journal.record(Record::Sessions { sessions, reason })?;
        self.close_session();
        match &mut self.turn {
            Some(Turn { task: Task::Compact, .. }) => self.end_turn(Outcome::Completed.into()),
            _ => self.resume_work(),
        }
        Ok(())
    }

    fn resume_work(&mut self) {
        if let Some(plan) = self.own_plan().cloned() {
            self.warn_if_unpriced(&plan);
            self.prepare_attempt(plan, Step::Work);
        }
    }

    /// That of the provider that has the turn, also while another sums up for it.
    pub(super) fn own_plan(&self) -> Option<&Plan> {
        self.terms.as_ref()?.links.get(self.turn.as_ref()?.routing.link)
    }

    pub(super) fn notify(&mut self, code: NoticeCode, message: String) {
        self.assembler.emit_in_turn(EventBody::Notice(Notice::new(code, message)));
    }
}

impl Summary {
    fn take(&mut self, key: String, text: &str, is_whole: bool) {
        if is_whole || self.answer.0 != key {
            self.answer = (key, String::new());
        }
        let room = MAX_SUMMARY_BYTES.saturating_sub(self.answer.1.len());
        self.answer.1.push_str(&text[..text.floor_char_boundary(room)]);
    }
}
