//! Stopping a turn's work, after a cancel or a failure.

use std::time::Duration;

use hostler_provider::{Output, TurnEnd};
use serde_json::json;

use super::session::{Call, Handled, Session};
use super::turn::{Stage, Turn};
use super::wire::Terminals;

/// How long a failed turn waits for its work to stop. The host bounds a cancel itself.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// Stopping is an interrupt for each thread, then an end to each command, which an interrupt leaves running.
#[derive(Debug)]
pub(super) struct Stop {
    pub(super) end: TurnEnd,
    pub(super) deadline: Option<Duration>,
    /// How many lists of running commands are awaited; `None` until they are asked for.
    lists: Option<usize>,
}

impl Session {
    /// Begins to stop the turn's work. [`Self::go_on_stopping`] does the rest.
    pub(super) fn stop(&mut self, end: TurnEnd, out: &mut Output) {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_stopping()) else { return };
        let deadline = (end != TurnEnd::Cancelled).then(|| out.now().saturating_add(STOP_PATIENCE));
        turn.stop = Some(Stop { end, deadline, lists: None });
        out.set_timer(turn.model_answered());
    }

    /// Takes whatever step has become possible. Work that earlier turns left in the background goes on.
    pub(super) fn go_on_stopping(&mut self, out: &mut Output) {
        let Some(Turn { stage, stop: Some(stop), .. }) = &mut self.turn else { return };
        let mut threads: Vec<_> =
            self.threads.0.iter_mut().filter(|it| !it.1.is_background()).collect();
        let mut busy = matches!(stage, Stage::Briefing(_) | Stage::Running);
        for (id, thread) in &mut threads {
            busy |= thread.turn.is_some() || thread.delegation.is_some();
            if let Some(turn) = &thread.turn
                && !std::mem::replace(&mut thread.interrupted, true)
            {
                let params = json!({"threadId": id, "turnId": turn});
                self.peer.call(Call::Unwatched, "turn/interrupt", params, out);
            }
        }
        if busy {
            return;
        }
        threads.retain(|(_, thread)| thread.open.values().any(|it| it.is_command_of_this_turn()));
        let lists = *stop.lists.get_or_insert_with(|| {
            for (id, _) in &threads {
                let call = Call::ListCommands((*id).clone());
                self.peer.call(
                    call,
                    "thread/backgroundTerminals/list",
                    json!({"threadId": id}),
                    out,
                );
            }
            threads.len()
        });
        if lists == 0 && !threads.iter().any(|(_, it)| it.open.values().any(|item| item.dying)) {
            let end = stop.end.clone();
            self.end_turn(end, out);
        }
    }

    /// Each command's item ends once its processes have.
    pub(super) fn on_commands_listed(
        &mut self,
        thread_id: &str,
        list: Terminals,
        out: &mut Output,
    ) -> Handled {
        let stop = self.turn.as_mut().and_then(|turn| turn.stop.as_mut());
        let Some(lists) = stop.and_then(|stop| stop.lists.as_mut()) else { return Ok(()) };
        *lists = lists.saturating_sub(1);
        let thread = self.threads.get(thread_id)?;
        for terminal in list.data {
            let item = thread.open.get_mut(&terminal.item_id);
            if let Some(item) = item.filter(|item| item.is_command_of_this_turn()) {
                item.dying = true;
                let params = json!({"threadId": thread_id, "processId": terminal.process_id});
                self.peer.call(
                    Call::Unwatched,
                    "thread/backgroundTerminals/terminate",
                    params,
                    out,
                );
            }
        }
        Ok(())
    }

    /// A turn that Codex has ended must not count as crashed because its work was still being stopped.
    pub(super) fn on_exit(&mut self, out: &mut Output) {
        let failed = |stop: &mut Stop| stop.end != TurnEnd::Cancelled;
        if let Some(stop) = self.turn.as_mut().and_then(|turn| turn.stop.take_if(failed)) {
            self.end_turn(stop.end, out);
        }
    }
}
