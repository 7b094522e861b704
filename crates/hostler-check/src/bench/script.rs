//! The order of the steps. They share sessions, since an agent is slow to start: five, if none dies or is per turn.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{Control, Lack, NoticeCode};
use hostler_provider::{Ask, Command, Reply, Report, Resume, TurnEnd};
use serde_json::json;

use super::Bench;
use super::log::Log;
use super::session::{Heard, deny, new_prompt};
use super::thread::{Thread, Yard};
use crate::recording::{Entry, Header};
use crate::step::{self, ANEW, FIRST_MARK, FORK_MARK, GREETING, PREFACE_MARK, STRAY_ID, Step};

pub(super) struct Script<'a> {
    pub yard: &'a Arc<Yard>,
    pub header: Header,
    wanted: BTreeSet<Step>,
    /// For an agent that retries without a sign.
    outage_after: Option<Duration>,
}

impl<'a> Script<'a> {
    pub(super) async fn play(
        bench: &Bench<'_>,
        yard: &'a Arc<Yard>,
        root: &Path,
        header: Header,
    ) -> io::Result<(Header, Vec<Log>)> {
        let outage_after = bench.specimen.declaration.outage_after;
        let mut script = Self { yard, header, wanted: bench.rules.steps(), outage_after };
        let mut first = Thread::new(yard, &root.join("first"))?;
        let mut second = Thread::new(yard, &root.join("second"))?;
        let mut others = Vec::new();
        if greet(&mut first).await {
            script.converse(&mut first).await;
            script.cancel(&mut second, &mut first).await?;
            script.ask(&mut second, Step::ZeroWork, step::nothing()).await;
            script.release_mid_turn(&mut second).await;
            script.release(&mut first).await;
            others.extend(script.fork(&first, &root.join("fork")).await?);
            script.resume(&mut first).await;
            script.ask(&mut first, Step::LongPrompt, step::long()).await;
            script.send_strays(&mut first).await;
            script.fail(&mut first).await;
            first.close().await;
            others.extend(script.lose(&first, &root.join("lost")).await?);
        } else {
            for step in script.wanted.clone() {
                script.skip(step, "the first turn did not complete");
            }
        }
        first.close().await;
        let threads = [first, second].into_iter().chain(others);
        Ok((script.header, threads.flat_map(|thread| thread.logs).collect()))
    }

    /// Whether to take a step. `obstacle` says why it cannot be.
    pub(super) fn takes(&mut self, step: Step, obstacle: Option<&str>) -> bool {
        obstacle.inspect(|why| self.skip(step, why)).is_none() && self.wanted.contains(&step)
    }

    pub(super) fn skip(&mut self, step: Step, why: &str) {
        self.header.skipped.insert(step, why.to_owned());
    }

    pub(super) async fn ask(&mut self, thread: &mut Thread, step: Step, prompt: String) {
        if self.takes(step, None) {
            let session = thread.begin(step).await;
            session.turn(prompt.clone()).await;
            // The host does so too, once.
            if session.wants_restart {
                thread.begin(step).await.turn(prompt).await;
            }
        }
    }

    /// A real model is allowed nothing but the very command that it was asked to run.
    pub(super) fn allow_only(&self, command: &'static str) -> impl Fn(&Ask) -> Reply + use<> {
        let is_scripted = self.header.scripted;
        move |ask| match ask.action.as_ref().map(|action| action.command.as_deref()) {
            Some(asked) if is_scripted || asked.map(str::trim) == Some(command) => Reply::Allow,
            _ => deny(ask),
        }
    }

    async fn converse(&mut self, thread: &mut Thread) {
        if self.takes(Step::Recall, None) {
            let prompt = new_prompt(step::recall()).with_preface(step::remember(PREFACE_MARK));
            let session = thread.begin(Step::Recall).await;
            session.send(Command::Prompt(prompt));
            session.finish_turn(deny).await;
        }
        for (step, command, file) in [
            (Step::Allow, "echo ran >> allowed", "allowed"),
            (Step::Deny, "echo ran >> denied", "denied"),
        ] {
            if !self.takes(step, None) {
                continue;
            }
            let (file, allow) = (thread.file(file), self.allow_only(command));
            let is_here = !self.yard.declared.lacks(&Lack::Folder);
            let runs = || fs_err::read_to_string(&file).unwrap_or_default().lines().count();
            let session = thread.begin(step).await;
            session.prompt(step::shell(command));
            if let Some(ask) = session.until_approval().await {
                session.log.notes().entries.extend(is_here.then(|| Entry::Runs(runs())));
                let reply = if step == Step::Allow { allow(&ask) } else { deny(&ask) };
                session.send(Command::Reply(ask.key, reply));
                session.finish_turn(deny).await;
            }
            session.log.notes().entries.extend(is_here.then(|| Entry::Runs(runs())));
        }
    }

    async fn release(&mut self, thread: &mut Thread) {
        let obstacle = self.yard.is_per_turn.then_some("its program ends with each turn");
        if !self.takes(Step::ReleaseIdle, obstacle) {
            thread.close().await;
            return;
        }
        thread.begin(Step::ReleaseIdle).await.look_at_arguments();
        if let Some(session) = thread.close().await {
            session.look_for_orphans().await;
        }
    }

    async fn fork(&mut self, original: &Thread, root: &Path) -> io::Result<Option<Thread>> {
        let can_fork = original.can(|can| can.is_native(&Control::Fork));
        let obstacle = no_handle(original).or((!can_fork).then_some("it has no fork of its own"));
        if !self.takes(Step::Fork, obstacle) {
            return Ok(None);
        }
        let mut fork = original.fork(root)?;
        self.ask(&mut fork, Step::Fork, step::remember(FORK_MARK) + &step::recall()).await;
        fork.close().await;
        Ok(Some(fork))
    }

    async fn resume(&mut self, thread: &mut Thread) {
        if self.takes(Step::Resume, no_handle(thread)) {
            self.ask(thread, Step::Resume, step::recall()).await;
        }
    }

    /// Resumes a session that never was, whose id has the shape of a real one.
    async fn lose(&mut self, model: &Thread, root: &Path) -> io::Result<Option<Thread>> {
        let is_taken = self.takes(Step::Lost, no_handle(model));
        let Some(handle) = model.handle().filter(|_| is_taken) else { return Ok(None) };
        let mut id = handle.native_id;
        let tail = id.split_off(id.floor_char_boundary(id.len().saturating_sub(4)));
        id += if tail == "0000" { "1111" } else { "0000" };
        let mut thread = Thread::new(self.yard, root)?.with_handle(Resume::new(id));
        self.ask(&mut thread, Step::Lost, step::say(&Step::Lost.word())).await;
        thread.close().await;
        Ok(Some(thread))
    }

    async fn send_strays(&mut self, thread: &mut Thread) {
        let is_json_rpc = thread.logs.iter().any(|log| log.notes().is_json_rpc);
        let obstacle = (!is_json_rpc).then_some("it runs no program that speaks JSON-RPC");
        let request =
            json!({"jsonrpc": "2.0", "id": STRAY_ID, "method": "hostler/unknown", "params": {}});
        for (step, line) in [
            (Step::UnknownMethod, request.to_string()),
            (Step::MalformedLine, r#"{"jsonrpc": "2.0", "method": "#.to_owned()),
        ] {
            if self.takes(step, obstacle) {
                let session = thread.begin(step).await;
                session.log.notes().stray = Some(line);
                session.turn(step::say(&step.word())).await;
            }
        }
    }

    async fn fail(&mut self, thread: &mut Thread) {
        let obstacle = (!self.header.scripted).then_some("only the scripted model fails on demand");
        // The refused key comes last, since the host closes a session after one.
        for (step, status) in [
            (Step::BadRequest, Some(400)),
            (Step::ServerError, Some(500)),
            (Step::RateLimit, Some(429)),
            (Step::AfterErrors, None),
            (Step::RefusedKey, Some(401)),
        ] {
            match status {
                _ if !self.takes(step, obstacle) => {}
                Some(status) => self.provoke(thread, step, status).await,
                None => self.ask(thread, step, format!("{ANEW} {}", step::say(&step.word()))).await,
            }
        }
    }

    /// A retry tells the failure's class as well as the turn's end does, and sooner.
    async fn provoke(&mut self, thread: &mut Thread, step: Step, status: u16) {
        let session = thread.begin(step).await;
        session.prompt(format!("{ANEW} [[status {status}]]"));
        let is_retry =
            |it: &Report| matches!(it, Report::Notice(notice) if notice.code == NoticeCode::Retry);
        let limit = self.outage_after.unwrap_or(Duration::MAX).min(self.yard.patience);
        match session.listen(limit, is_retry, deny).await {
            Heard::End => {}
            Heard::Wanted(_) => session.cancel().await,
            Heard::Nothing if self.outage_after.is_some() => session.cancel().await,
            Heard::Nothing => session.give_up(),
        }
    }
}

/// Whether the turn completed.
async fn greet(thread: &mut Thread) -> bool {
    let session = thread.begin(Step::Greet).await;
    session.prompt(step::remember(FIRST_MARK) + &step::say(GREETING));
    let end = session.until(|report| matches!(report, Report::TurnEnded(_)), deny).await;
    end == Some(Report::TurnEnded(TurnEnd::Completed))
}

fn no_handle(thread: &Thread) -> Option<&'static str> {
    match thread.can(|can| can.resume) {
        false => Some("it does not resume sessions"),
        true => thread.handle().is_none().then_some("it reported no handle to resume"),
    }
}
