//! More input for a turn. What Codex's own turn ends too soon for gets another, inside the same turn of hostler's.

use hostler_provider::{Output, Prompt, Report, TurnEnd};
use serde::Serialize;

use super::prompt::Input;
use super::session::{Call, Session};
use super::turn::Stage;

#[derive(Debug, Default)]
pub(super) struct Steers {
    /// In order, until Codex shows that it has them.
    waiting: Vec<Steer>,
    /// Codex has taken one, and the model has not spoken since. One that comes in a turn's last moment is stored,
    /// but not answered.
    pub(super) needs_answer: bool,
}

#[derive(Debug)]
struct Steer {
    input: Input,
    preface: Option<String>,
    /// It is not the answer to a question.
    is_from_host: bool,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Unsent,
    /// Its preface is on the way.
    Briefing,
    Sent,
    /// Codex's running turn was started with it.
    Leading,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SteerParams<'a> {
    thread_id: &'a str,
    expected_turn_id: &'a str,
    #[serde(flatten)]
    input: &'a Input,
}

impl Steers {
    pub(super) fn add(&mut self, prompt: Prompt, is_from_host: bool) {
        let mut input = Input::new(prompt.text, &prompt.images);
        input.client_user_message_id = Some(prompt.id);
        let preface = prompt.preface;
        self.waiting.push(Steer { input, preface, is_from_host, state: State::Unsent });
    }

    pub(super) fn on_briefed(&mut self) {
        self.change(State::Briefing, State::Unsent);
    }

    pub(super) fn on_taken(&mut self, id: &str, out: &mut Output) {
        let is_it = |it: &mut Steer| it.input.client_user_message_id.as_deref() == Some(id);
        for steer in self.waiting.extract_if(.., is_it) {
            self.needs_answer = steer.state == State::Sent;
            if steer.is_from_host {
                out.report(Report::Steered(id.to_owned()));
            }
        }
    }

    /// Codex drops what it has not taken by then. One that a turn of its own did not get through is given up.
    pub(super) fn on_turn_over(&mut self) {
        self.waiting.retain(|steer| steer.state != State::Leading);
        self.change(State::Sent, State::Unsent);
    }

    fn change(&mut self, from: State, to: State) {
        self.waiting.iter_mut().filter(|it| it.state == from).for_each(|it| it.state = to);
    }
}

impl Session {
    /// Sends the steers that can go now. Between two turns of Codex's, it starts the next or ends hostler's.
    pub(super) fn go_on_steering(&mut self, out: &mut Output) {
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        let thread_id = &root.thread.id;
        let running = match (&turn.stage, self.threads.0.get(thread_id).map(|it| &it.turn)) {
            _ if turn.is_stopping() => return,
            (Stage::Running, Some(Some(running))) => Some(running),
            (Stage::Between, _) => None,
            _ => return,
        };
        for steer in &mut turn.steers.waiting {
            if let Some(preface) = steer.preface.take() {
                steer.state = State::Briefing;
                return self.inject(
                    Call::BriefSteer,
                    &thread_id.clone(),
                    &[("user", &preface)],
                    out,
                );
            }
            match (steer.state, running) {
                (State::Briefing, _) => return,
                (State::Unsent, Some(expected_turn_id)) => {
                    steer.state = State::Sent;
                    let params = SteerParams { thread_id, expected_turn_id, input: &steer.input };
                    self.peer.call(Call::Unwatched, "turn/steer", params, out);
                }
                (State::Unsent, None) => {
                    steer.state = State::Leading;
                    let input = steer.input.clone();
                    return self.start_turn(input, out);
                }
                (State::Sent | State::Leading, _) => {}
            }
        }
        if running.is_some() {
            return;
        }
        if std::mem::take(&mut turn.steers.needs_answer) {
            self.start_turn(Input::default(), out);
        } else if turn.open_questions.is_empty() {
            self.end_turn(TurnEnd::Completed, out);
        }
    }
}
