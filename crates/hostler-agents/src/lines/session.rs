//! The dialect: applies a row's rules to each line.

use std::sync::Arc;

use hostler_protocol::{ErrorCategory, Failure, ItemKind, Notice, NoticeCode};
use hostler_provider::{
    Command, Dialect, Exit, NotUnderstood, Output, Report, Resume, SessionInfo, SessionSetup,
    TurnEnd,
};
use serde_json::{Value, json};

use super::row::{Compact, Row};
use super::rule::Meaning;
use super::turn::Turn;
use super::usage::Meter;
use super::{Kept, input};
use crate::host_text::checksum;
use crate::row::fill_json;
use crate::row::pick::text;

const MAX_ID_BYTES: usize = 4096;

pub(super) struct Session {
    row: Arc<Row>,
    setup: SessionSetup,
    /// The agent's own.
    id: Option<String>,
    /// The id that the host knows it by, which is a prompt's if the agent's came too late.
    opened_as: Option<String>,
    kept: Kept,
    turn: Option<Turn>,
}

impl Session {
    pub(super) fn new(row: &Arc<Row>, setup: &SessionSetup) -> Self {
        let id = setup.resume.as_ref().map(|resume| resume.native_id.clone());
        let (row, kept) = (Arc::clone(row), Kept::of(setup));
        Self { row, setup: setup.clone(), id, opened_as: None, kept, turn: None }
    }

    fn begin(&mut self, id: &str, command: &Command, out: &mut Output) {
        let untold = input::untold(&self.row, &self.setup, &self.kept);
        let tells = untold.map(checksum).or(self.kept.told);
        let is_compaction = matches!(command, Command::Compact(_));
        match (&self.row.send, &self.row.compact) {
            (None, _) => {}
            (_, Some(Compact::Line(line))) if is_compaction => out.send(line),
            (Some(send), _) => match input::text(&self.row, command, untold) {
                Ok(text) => out.send(&fill_json(&send.prompt, &json!({"prompt": text}))),
                Err(failure) => return out.report(TurnEnd::Failed(failure)),
            },
        }
        let turn = self.turn.insert(Turn::new(id, Meter::new(self.kept.totals), tells));
        if is_compaction {
            turn.begin_compaction(out);
        }
        if !self.row.tells_session() {
            self.open(None, out);
        }
    }

    fn open(&mut self, model: Option<String>, out: &mut Output) {
        if self.opened_as.is_none() {
            self.opened_as = self.id.clone().or_else(|| Some(self.turn.as_ref()?.id.clone()));
            if let Some(id) = &self.opened_as {
                out.report(SessionInfo::new(id).with_model(model));
            }
        }
    }

    fn identify(&mut self, id: String, model: Option<String>, out: &mut Output) {
        let before = self.id.replace(id.clone());
        let is_another = before.is_some_and(|before| before != id);
        if is_another && self.opened_as.is_none() {
            return self.lose(format!("the agent began the session `{id}` in its place"), out);
        }
        self.open(model, out);
        if self.turn.as_ref().is_some_and(|turn| turn.has_work) {
            self.hold(out);
        }
    }

    fn lose(&mut self, reason: String, out: &mut Output) {
        self.turn = None;
        out.report(Report::Lost(reason));
    }

    /// Before its first work, a killed or failed agent may not have stored the prompt.
    fn note_work(&mut self, out: &mut Output) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.has_work) {
            (turn.has_work, self.kept.told) = (true, turn.tells);
            // A cancel that came before the agent had begun may have found nothing to stop.
            if turn.is_cancelled {
                self.send_cancel(out);
            }
            self.open(None, out);
            self.hold(out);
        }
    }

    fn send_cancel(&self, out: &mut Output) {
        self.row.send.iter().flat_map(|send| &send.cancel).for_each(|line| out.send(line));
    }

    fn hold(&self, out: &mut Output) {
        // A stand-in must never reach the resume line.
        let stand_in = self.opened_as.as_ref().filter(|_| self.row.resume.is_empty());
        if let Some(id) = self.id.as_ref().or(stand_in) {
            out.report(Report::Holds(Resume::new(id).with_state(json!(self.kept))));
        }
    }

    fn end(&mut self, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        let end = turn.finish(out);
        if let Some(update) = turn.meter.update(true).filter(|_| end != TurnEnd::Completed) {
            out.report(update);
        }
        if end == TurnEnd::Completed {
            self.note_work(out);
        }
        self.turn = None;
        out.report(end);
    }

    fn fail(&mut self, failure: Failure, out: &mut Output) {
        self.turn.iter_mut().for_each(|turn| turn.error = Some(failure.clone()));
        self.end(out);
    }

    fn apply(
        &mut self,
        means: &Meaning,
        line: &Value,
        out: &mut Output,
    ) -> Result<(), NotUnderstood> {
        if matches!(means, Meaning::Message(_) | Meaning::Reasoning(_)) || means.call().is_some() {
            self.note_work(out);
        }
        match (means, &mut self.turn) {
            (Meaning::Nothing {}, _) => {}
            (Meaning::Session { id, model }, _) => {
                let id = id.text(line).filter(|id| is_fit_for_argument(id)).ok_or(NotUnderstood)?;
                self.identify(id, text(model, line), out);
            }
            (Meaning::Notice { message }, _) => {
                let message = message.text(line).ok_or(NotUnderstood)?;
                out.report(Notice::new(NoticeCode::Provider, message));
            }
            // It must not count toward the next turn.
            (_, None) => return Err(NotUnderstood),
            (Meaning::Usage(picks), Some(turn)) => {
                let totals = self.kept.totals;
                let is_news = turn.meter.count(picks, line, &mut self.kept.totals);
                if let Some(update) = turn.meter.update(false).filter(|_| is_news) {
                    out.report(update);
                }
                if turn.has_work && totals != self.kept.totals {
                    self.hold(out);
                }
            }
            (Meaning::Message(it), Some(turn)) => turn.write(ItemKind::Message, it, line, out)?,
            (Meaning::Reasoning(it), Some(turn)) => {
                turn.write(ItemKind::Reasoning, it, line, out)?
            }
            (Meaning::Retry(trouble), Some(turn)) => {
                turn.retry(out);
                let failure = trouble.failure(line);
                out.report(Notice::new(NoticeCode::Retry, &failure.message).with_error(failure));
            }
            (Meaning::Error(trouble), Some(turn)) => turn.error = Some(trouble.failure(line)),
            (Meaning::Failure(trouble), _) => self.fail(trouble.failure(line), out),
            // To run the prompt again would repeat the work.
            (Meaning::Lost(trouble), Some(turn)) if turn.has_work => {
                self.fail(Failure::new(ErrorCategory::Protocol, trouble.message(line)), out);
            }
            (Meaning::Lost(trouble), _) => self.lose(trouble.message(line), out),
            (Meaning::End {}, _) => self.end(out),
            (means, Some(turn)) => {
                turn.call(means.call().ok_or(NotUnderstood)?, line, &self.setup.cwd, out)?;
            }
        }
        Ok(())
    }
}

impl Dialect for Session {
    fn start(&mut self, out: &mut Output) {
        self.row.send.iter().flat_map(|send| &send.start).for_each(|line| out.send(line));
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match (&command, &mut self.turn) {
            (Command::Prompt(prompt), _) => self.begin(&prompt.id, &command, out),
            (Command::Compact(id), _) => self.begin(id, &command, out),
            (Command::Cancel, Some(turn)) if !turn.is_cancelled => {
                turn.is_cancelled = true;
                self.send_cancel(out);
            }
            _ => {}
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let line: Value = serde_json::from_str(frame.trim_start_matches('\u{feff}'))?;
        let row = Arc::clone(&self.row);
        let (mut understood, mut deciding) = (Err(NotUnderstood), None);
        for rule in row.rules.iter().filter(|rule| rule.fits(&line)) {
            // A line may tell these beside what it means.
            if matches!(rule.means, Meaning::Session { .. } | Meaning::Usage(_)) {
                understood = self.apply(&rule.means, &line, out).or(understood);
            } else {
                deciding.get_or_insert(&rule.means);
            }
        }
        deciding.map_or(understood, |means| self.apply(means, &line, out))
    }

    fn handle_exit(&mut self, exit: &Exit, out: &mut Output) {
        let Some(turn) = &self.turn else { return };
        let row = Arc::clone(&self.row);
        let mut rules = row.rules.iter();
        let told = rules.find_map(|rule| Some((&rule.means, rule.find_in_stderr(&exit.stderr)?)));
        // If the agent has a last line, an exit without it means that the answer was cut short.
        let is_done = exit.code == Some(0) && !row.tells_end();
        match told {
            _ if turn.is_cancelled => self.end(out),
            Some((means, words)) if !(is_done && turn.has_work) => {
                self.apply(means, &words.into(), out).ok();
            }
            _ if is_done || turn.error.is_some() => self.end(out),
            _ => {}
        }
    }
}

fn is_fit_for_argument(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && !id.starts_with('-') && !id.contains(char::is_control)
}
