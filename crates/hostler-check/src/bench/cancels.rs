//! The steps that break a turn off.

use std::io;
use std::path::Path;
use std::time::Duration;

use hostler_protocol::Lack;
use hostler_provider::{Command, Reply, Report};
use tokio::time::{Instant, sleep};

use super::script::Script;
use super::session::{Heard, POLL, Session, deny};
use super::thread::Thread;
use crate::recording::Entry;
use crate::step::{self, SECOND_MARK, Step};

/// A provider that does not stream shows no text before its answer is whole.
const WAIT_FOR_TEXT: Duration = Duration::from_secs(2);
/// It shows that it lives by making a file grow, and ends when it is deleted.
const HEARTBEAT: &str = "while [ -e beat.sh ]; do echo >> beats; sleep 0.1; done\n";
const HEARTBEAT_COMMAND: &str = "sh beat.sh";
const SEVERAL_BEATS: Duration = Duration::from_millis(500);

impl Script<'_> {
    /// Cancels `thread` at each moment. `other` takes a turn while it answers.
    pub(super) async fn cancel(
        &mut self,
        thread: &mut Thread,
        other: &mut Thread,
    ) -> io::Result<()> {
        let endless = step::endless_answer(self.yard.patience);
        if self.takes(Step::CancelAtOnce, None) {
            let session = thread.begin(Step::CancelAtOnce).await;
            session.prompt(endless.clone());
            session.cancel().await;
            self.go_on(thread, Step::AfterCancelAtOnce).await;
        }
        if self.takes(Step::CancelAnswering, None) {
            let session = thread.begin(Step::CancelAnswering).await;
            session.prompt(step::remember(SECOND_MARK) + &endless);
            let is_running = until_answering(session).await;
            self.ask(other, Step::Beside, step::recall()).await;
            if is_running {
                session.cancel().await;
            }
            self.go_on(thread, Step::AfterCancelAnswering).await;
        }
        if self.takes(Step::CancelAsking, None) {
            let file = thread.file("unanswered");
            let session = thread.begin(Step::CancelAsking).await;
            session.prompt(step::shell("echo ran >> unanswered"));
            if let Some(ask) = session.until_approval().await {
                session.send(Command::Reply(ask.key, Reply::Cancelled));
                session.cancel().await;
                session.log.add(Entry::Runs(file.exists().into()));
            }
            self.go_on(thread, Step::AfterCancelAsking).await;
        }
        let is_elsewhere = self.yard.declared.lacks(&Lack::Folder);
        if self.takes(Step::CancelCommand, is_elsewhere.then_some("its commands run elsewhere")) {
            self.cancel_command(thread).await?;
            self.go_on(thread, Step::AfterCancelCommand).await;
        }
        if self.takes(Step::CancelIdle, None) {
            let session = thread.begin(Step::CancelIdle).await;
            session.send(Command::Cancel);
            sleep(2 * POLL).await;
            session.turn(step::say(&Step::CancelIdle.word())).await;
        }
        Ok(())
    }

    async fn go_on(&mut self, thread: &mut Thread, step: Step) {
        self.ask(thread, step, step::say(&step.word())).await;
    }

    async fn cancel_command(&mut self, thread: &mut Thread) -> io::Result<()> {
        let (program, beats) = (thread.file("beat.sh"), thread.file("beats"));
        fs_err::write(&program, HEARTBEAT)?;
        let session = thread.begin(Step::CancelCommand).await;
        session.prompt(step::shell(HEARTBEAT_COMMAND));
        let deadline = Instant::now() + self.yard.patience;
        loop {
            match session.listen(POLL, |_| false, self.allow_only(HEARTBEAT_COMMAND)).await {
                Heard::End => break,
                _ if beats.exists() => {
                    session.look_at_arguments();
                    session.cancel().await;
                    let goes_on = keeps_growing(&beats, self.yard.patience / 4).await;
                    session.log.add(Entry::StillRuns(goes_on));
                    break;
                }
                _ if Instant::now() > deadline => {
                    session.give_up();
                    break;
                }
                _ => {}
            }
        }
        fs_err::remove_file(program)
    }

    /// Closes a session that is answering. If the turn goes on without it, a new one follows that to its end.
    pub(super) async fn release_mid_turn(&mut self, thread: &mut Thread) {
        let rejoins = self.yard.declared.rejoin;
        if self.takes(Step::ReleaseMidTurn, None) {
            let session = thread.begin(Step::ReleaseMidTurn).await;
            let endless = || step::endless_answer(self.yard.patience);
            session.prompt(if rejoins { step::slow_answer() } else { endless() });
            until_answering(session).await;
            if let Some(session) = thread.close().await {
                session.look_for_orphans().await;
            }
        }
        let state = thread.latest(|report| match report {
            Report::Underway(state) => Some(Some(state.clone())),
            Report::TurnEnded(_) => Some(None),
            _ => None,
        });
        let obstacle = (!rejoins).then_some("it does not declare `rejoin`");
        if self.takes(Step::Rejoin, obstacle)
            && let Some(state) = state.flatten()
        {
            let session = thread.begin(Step::Rejoin).await;
            session.send(Command::Rejoin(state));
            session.finish_turn(deny).await;
        }
        thread.close().await;
    }
}

/// False if the turn is over already.
async fn until_answering(session: &mut Session) -> bool {
    let has_opened = |entry: &Entry| matches!(entry.report(), Some(Report::Opened(_)));
    let is_open = session.log.notes().entries.iter().any(has_opened);
    let is_news = |report: &Report| matches!(report, Report::Opened(_) | Report::Text(_));
    if !is_open && session.until(is_news, deny).await.is_none() {
        return false;
    }
    let heard = session.listen(WAIT_FOR_TEXT, |it| matches!(it, Report::Text(_)), deny).await;
    session.look_at_arguments();
    !matches!(heard, Heard::End)
}

async fn keeps_growing(file: &Path, limit: Duration) -> bool {
    let length = || file.metadata().map(|it| it.len()).ok();
    let deadline = Instant::now() + limit;
    loop {
        let before = length();
        sleep(SEVERAL_BEATS).await;
        match length() == before {
            true => return false,
            false if Instant::now() > deadline => return true,
            false => {}
        }
    }
}
