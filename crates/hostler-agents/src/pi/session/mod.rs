//! The conversation with one process: opening it, giving it a turn's work, and telling where that ends.

mod events;

use hostler_protocol::Failure;
use hostler_provider::{
    Command, Dialect, Exit, NotUnderstood, Output, Prompt, Report, Resume, SessionInfo,
    SessionSetup, TurnEnd,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::calls::Calls;
use super::dialogs::Dialogs;
use super::extension::{Order, Refusal};
use super::messages::Messages;
use super::outgoing::Request;
use super::steers::{self, Steers};
use super::usage::Meter;
use super::wire::{Data, Disposition, Response};
use super::{failure, launch, models};

/// What `compact` fails with when there is no need for it.
const NOTHING_TO_COMPACT: &[&str] = &["Nothing to compact", "Already compacted"];

pub(super) struct Session {
    resume: Option<Resume>,
    is_fork: bool,
    has_fallback: bool,
    /// Why the session in `resume` cannot go on.
    lost: Option<String>,
    /// As the extension last told it. None while the extension is not loaded.
    place: Option<Place>,
    /// The id that the host was last told.
    id: Option<String>,
    model: Option<String>,
    context_window: Option<u64>,
    requests_sent: u64,
    /// The one request whose response moves things on.
    awaited: Option<(String, Step)>,
    turn: Option<Turn>,
    messages: Messages,
    calls: Calls,
    dialogs: Dialogs,
    steers: Steers,
    compactions: u64,
}

struct Place {
    session: String,
    leaf: Option<String>,
}

/// What is kept for a later process.
#[derive(Serialize, Deserialize)]
struct State {
    /// The last entry of the turn.
    leaf: String,
}

enum Step {
    Greeting,
    Rewind(String),
    Preface,
    Prompt,
    /// Whether a prompt that an extension handled has begun a run.
    Check,
    Compact,
}

#[derive(Default)]
struct Turn {
    /// What Pi has not been given yet.
    unsent: Option<Work>,
    /// The next `agent_settled` is this turn's.
    is_running: bool,
    is_held: bool,
    /// Why it is being stopped.
    stopping: Option<TurnEnd>,
    /// Of the last model call. Nothing else shows that a run has failed.
    failure: Option<Failure>,
    /// The response to the model call in hand.
    refusal: Option<Refusal>,
    /// The response behind `failure`.
    last_refusal: Option<Refusal>,
    meter: Meter,
}

enum Work {
    Prompt(Prompt),
    Compact,
}

impl Dialect for Session {
    fn start(&mut self, out: &mut Output) {
        self.request(&Request::GetState, Step::Greeting, out);
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        match command {
            Command::Prompt(prompt) => self.begin(Work::Prompt(prompt), out),
            Command::Compact(_) => self.begin(Work::Compact, out),
            Command::Steer(steer) => {
                let Some(Turn { stopping: None, is_running, .. }) = self.turn else { return };
                self.steers.hold(steer);
                if is_running {
                    self.steers.send(out);
                }
            }
            Command::Reply(key, reply) => self.dialogs.reply(&key, reply, out),
            Command::Cancel => self.stop(TurnEnd::Cancelled, out),
            _ => {}
        }
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        self.line(serde_json::from_str(frame)?, out)
    }

    fn handle_timer(&mut self, out: &mut Output) {
        self.dialogs.expire(out);
    }

    fn handle_exit(&mut self, exit: &Exit, out: &mut Output) {
        if self.id.is_some() {
            return;
        }
        if let Some(reason) = exit.stderr.lines().find(|it| it.starts_with("No session found")) {
            self.lose(reason, out);
        } else if let Some(failure) = failure::at_start(exit) {
            self.end_turn(failure.into(), out);
        }
    }
}

impl Session {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            resume: setup.resume.clone(),
            is_fork: setup.fork,
            has_fallback: setup.has_fallback,
            lost: None,
            place: None,
            id: None,
            model: None,
            context_window: setup.context_window,
            requests_sent: 0,
            awaited: None,
            turn: None,
            messages: Messages::default(),
            calls: Calls::new(setup.cwd.clone()),
            dialogs: Dialogs::default(),
            steers: Steers::default(),
            compactions: 0,
        }
    }

    fn request(&mut self, request: &Request<'_>, step: Step, out: &mut Output) {
        self.requests_sent += 1;
        let id = self.requests_sent.to_string();
        request.send(&id, out);
        self.awaited = Some((id, step));
    }

    fn begin(&mut self, work: Work, out: &mut Output) {
        self.turn = Some(Turn { unsent: Some(work), ..Turn::default() });
        self.advance(out);
    }

    /// Gives Pi the next part of the turn's work, and never without the gate.
    fn advance(&mut self, out: &mut Output) {
        let Some(turn) = self.turn.as_mut().filter(|_| self.awaited.is_none()) else { return };
        if let Some(reason) = self.lost.clone() {
            self.turn = None;
            return out.report(Report::Lost(reason));
        }
        if self.id.is_none() || self.place.is_none() {
            return self.end_turn(failure::ungated().into(), out);
        }
        match turn.unsent.take() {
            Some(Work::Prompt(mut prompt)) => match prompt.preface.take() {
                Some(preface) => {
                    turn.unsent = Some(Work::Prompt(prompt));
                    let order = Order::Preface(&preface).to_prompt();
                    self.request(&Request::prompt(&order, &[]), Step::Preface, out);
                }
                None => {
                    self.request(&Request::prompt(&prompt.text, &prompt.images), Step::Prompt, out)
                }
            },
            Some(Work::Compact) => self.request(&Request::Compact, Step::Compact, out),
            None => {}
        }
    }

    fn response(&mut self, response: Response, out: &mut Output) -> Result<(), NotUnderstood> {
        let id = response.id.as_deref().ok_or(NotUnderstood)?;
        if let Some(steer) = id.strip_prefix(steers::ID_PREFIX) {
            self.steers.response(steer, &response, out);
        }
        let Some((_, step)) = self.awaited.take_if(|(awaited, _)| awaited == id) else {
            return Ok(());
        };
        match (step, response.error.filter(|error| !is_nothing_to_compact(error))) {
            (_, Some(error)) => {
                let refusal = self.turn.as_ref().and_then(|turn| turn.refusal.as_ref());
                self.end_turn(failure::explain(&error, refusal).into(), out);
            }
            (Step::Greeting, _) => self.greeted(response.data, out),
            (Step::Rewind(leaf), _) => {
                if self.place.as_ref().is_some_and(|place| place.leaf == Some(leaf)) {
                    self.open(out);
                    self.advance(out);
                } else {
                    self.lose("Pi could not go back to the end of that turn", out);
                }
            }
            (Step::Preface, _) => self.advance(out),
            (Step::Prompt, _) if response.data.disposition == Some(Disposition::Handled) => {
                self.request(&Request::GetState, Step::Check, out);
            }
            (Step::Check, _) if !response.data.is_streaming => self.settle(false, out),
            (Step::Prompt | Step::Check, _) => self.run_began(out),
            (Step::Compact, _) => {
                self.turn.iter_mut().for_each(|turn| turn.is_held = true);
                self.settle(false, out);
            }
        }
        Ok(())
    }

    fn greeted(&mut self, state: Data, out: &mut Output) {
        // Extensions start before Pi reads its input.
        if self.place.is_none() {
            return self.advance(out);
        }
        // With no credentials, Pi has a stand-in for a model.
        if let Some(model) = state.model.filter(|model| model.provider != "unknown") {
            let known = model.context_window.filter(|_| model.provider != launch::ENDPOINT);
            self.context_window = known.or(self.context_window);
            self.model = Some(models::name(&model));
        }
        match &self.resume {
            // Pi makes an empty session for an id that it does not know.
            Some(_) if state.message_count == 0 => self.lose("Pi no longer has it", out),
            Some(from) if self.is_fork => {
                match from.state.as_ref().and_then(|state| State::deserialize(state).ok()) {
                    Some(State { leaf }) => {
                        let order = Order::Rewind(&leaf).to_prompt();
                        self.request(&Request::prompt(&order, &[]), Step::Rewind(leaf), out);
                    }
                    None => self.lose("Pi did not finish that turn", out),
                }
            }
            _ => {
                self.open(out);
                self.advance(out);
            }
        }
    }

    fn open(&mut self, out: &mut Output) {
        if let Some(place) = self.place.as_ref().filter(|it| self.id.as_ref() != Some(&it.session))
        {
            out.report(SessionInfo::new(&place.session).with_model(self.model.clone()));
            self.id = Some(place.session.clone());
        }
    }

    fn lose(&mut self, reason: &str, out: &mut Output) {
        self.lost = Some(reason.to_owned());
        self.awaited = None;
        self.advance(out);
    }

    fn hold(&self, leaf: Option<String>, out: &mut Output) {
        if let Some(id) = &self.id {
            let state = leaf.map(|leaf| json!(State { leaf }));
            out.report(Report::Holds(Resume::new(id).with_state(state)));
        }
    }

    fn run_began(&mut self, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        turn.is_running = true;
        match turn.stopping {
            // The first abort came too early to count.
            Some(_) => Request::Abort.tell(out),
            None => self.steers.send(out),
        }
    }

    /// Once Pi has the work, the turn stays open until Pi ends it, or that end would be taken for the next one's.
    fn stop(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        if turn.unsent.is_some() {
            return self.end_turn(end, out);
        }
        turn.stopping = Some(end);
        self.steers.forget();
        Request::ClearQueue.tell(out);
        Request::Abort.tell(out);
    }

    fn settle(&mut self, aborted: bool, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        let end = match turn.failure.take() {
            _ if aborted => TurnEnd::Cancelled,
            Some(failure) => failure.into(),
            None => TurnEnd::Completed,
        };
        if turn.is_held {
            self.hold(self.place.as_ref().and_then(|place| place.leaf.clone()), out);
        }
        self.end_turn(end, out);
    }

    fn end_turn(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = self.turn.take() else { return };
        self.steers.clear(out);
        self.messages.end_turn();
        self.calls.end_turn();
        out.report(turn.stopping.unwrap_or(end));
    }
}

fn is_nothing_to_compact(error: &str) -> bool {
    NOTHING_TO_COMPACT.iter().any(|words| error.contains(words))
}
