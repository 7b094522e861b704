//! Following one turn to its end.

use hostler::Logged;
use hostler_protocol::{EventBody, ThreadId, TurnId};

use super::Context;
use super::args::RequestPolicy;
use super::exit::{Exit, Result, Stop};
use super::modes::{self, Input};
use super::present::{CANCELLING, EVENTS_PER_FLUSH, Presenter, REDRAW_INTERVAL, new_view};
use super::signals::Interrupt;
use super::terminal::Terminal;
use crate::view::Detail;

#[derive(PartialEq)]
pub(super) enum Role {
    /// Began the turn, and cancels it on leaving.
    Owner,
    Guest,
}

pub(super) struct Follow {
    pub(super) role: Role,
    pub(super) thread: ThreadId,
    pub(super) turn: TurnId,
    pub(super) after: u64,
    pub(super) folder: String,
    pub(super) policy: RequestPolicy,
    pub(super) terminal: Option<Terminal>,
    pub(super) interrupt: Interrupt,
}

struct Follower<'a> {
    presenter: Presenter<'a>,
    role: Role,
    thread: ThreadId,
    turn: TurnId,
    /// Whether rows are being redrawn.
    is_live: bool,
    /// The runner closes each request by itself.
    nobody_is_there: bool,
    is_cancelled: bool,
}

impl Follow {
    pub(super) async fn until_end(self, context: &mut Context) -> Result<Exit> {
        let Self { role, thread, turn, after, folder, policy, terminal, interrupt } = self;
        let detail = match (context.json, context.screen.is_terminal()) {
            (true, _) => Detail::Nothing,
            (false, false) => Detail::Progress,
            (false, true) => Detail::Full,
        };
        let mut view = new_view(context, detail, &thread, &folder);
        if role == Role::Guest {
            view.show_prompts();
        }
        let is_live = detail == Detail::Full && context.screen.can_redraw();
        let _mode = is_live.then(|| modes::set(Input::Hidden));
        let mut follower = Follower {
            nobody_is_there: role == Role::Owner
                && policy == RequestPolicy::Ask
                && terminal.is_none(),
            presenter: Presenter::new(context, view, policy, terminal, interrupt),
            role,
            thread,
            turn,
            is_live,
            is_cancelled: false,
        };
        match follower.run(after).await {
            Err(Stop::OutputClosed) if follower.role == Role::Owner => Ok(Exit::Cancelled),
            result => result,
        }
    }
}

impl Follower<'_> {
    async fn run(&mut self, after: u64) -> Result<Exit> {
        let client = self.presenter.context.client.clone();
        let mut events = client.events(&self.thread, after).await?;
        let mut next = None;
        loop {
            for _ in 0..EVENTS_PER_FLUSH {
                if let Some(exit) = next.take().and_then(|logged| self.handle(&logged)) {
                    return Ok(exit);
                }
                next = events.next_logged()?;
                if next.is_none() {
                    break;
                }
            }
            if self.presenter.interrupt.has_come() && !self.is_cancelled {
                if self.role == Role::Guest {
                    self.presenter.note(&format!("Left thread {}; its turn goes on.", self.thread));
                    return Ok(Exit::Cancelled);
                }
                self.is_cancelled = true;
                self.presenter.note(CANCELLING);
                client.cancel(&self.thread, Some(&self.turn)).await?;
                continue;
            }
            if next.is_none()
                && !(self.is_cancelled || self.nobody_is_there)
                && let Some(request) = self.presenter.request_to_present()
            {
                self.presenter.present(&self.thread, &request).await?;
                continue;
            }
            if self.is_live {
                let rows = self.presenter.live_rows();
                self.presenter.context.screen.draw(&rows);
            }
            self.presenter.context.flush()?;
            if next.is_none() {
                tokio::select! {
                    logged = events.next() => next = Some(logged?),
                    () = tokio::time::sleep(REDRAW_INTERVAL), if self.is_live => {}
                    () = self.presenter.interrupt.wait(), if !self.is_cancelled => {}
                }
            }
        }
    }

    /// Gives the exit code once the turn has ended.
    fn handle(&mut self, Logged { event, json, .. }: &Logged) -> Option<Exit> {
        if event.turn.as_ref().is_some_and(|turn| *turn != self.turn) {
            return None;
        }
        let context = &mut *self.presenter.context;
        match &event.body {
            _ if context.json => context.screen.json(json),
            EventBody::TurnEnded(ended) => match &ended.output {
                Some(output) => context.screen.piped_text(&output.to_string()),
                None => context.screen.piped_text(&ended.text),
            },
            _ => {}
        }
        // A spinner says so itself.
        if matches!(event.body, EventBody::TurnQueued(_)) && !self.is_live {
            self.presenter.note("Waiting for the thread's earlier turn.");
        }
        self.presenter.handle(event);
        let EventBody::TurnEnded(ended) = &event.body else { return None };
        Some(match Exit::of_turn(ended) {
            _ if self.is_cancelled => Exit::Cancelled,
            Exit::Success if self.presenter.needed_person => Exit::NeededPerson,
            exit => exit,
        })
    }
}
