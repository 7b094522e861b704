//! `hostler wait`.

use std::collections::HashSet;

use hostler::{Client, ThreadFilter};
use hostler_protocol::{EventBody, Thread, ThreadId, ThreadStatus, TurnEnded, TurnId};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::exit::{Exit, Result, Stop};
use super::{Context, find_threads};
use crate::view::{Line, Stream, error, request, waited};

/// How a thread stands when the wait is over.
struct Standing {
    thread: Thread,
    /// Its last turn, unless one is still open.
    last: Option<(TurnId, TurnEnded)>,
    exit: Exit,
}

pub(super) async fn wait(context: &mut Context, ids: &[String]) -> Result<Exit> {
    let ids = find_threads(&context.client, ids).await?;
    tell_of_held_slots(context, &ids).await?;
    let mut waits = JoinSet::new();
    for id in &ids {
        waits.spawn(until_settled(context.client.clone(), id.clone()));
    }
    let (mut settled, mut needs_person) = (Vec::new(), false);
    while !needs_person && let Some(joined) = waits.join_next().await {
        let thread = joined.map_err(|error| Stop::could_not("wait", &error))??;
        needs_person = thread.status == ThreadStatus::NeedsInput;
        settled.push(thread);
    }
    drop(waits);

    let mut all = Vec::new();
    for id in &ids {
        let thread = match settled.iter().position(|thread| thread.id == *id) {
            Some(at) => settled.swap_remove(at),
            None => context.client.thread(id).await?,
        };
        all.push(Standing::of(&context.client, thread).await?);
    }
    let rows = waited::rows(all.iter().map(|it| (&it.thread, it.ended())));
    context.print(&all.iter().map(Standing::to_json).collect::<Vec<_>>(), &rows)?;
    if !context.json {
        all.iter().for_each(|it| context.screen.lines(Stream::Err, &it.remarks()));
    }
    let first = all.iter().map(|it| it.exit).find(|exit| *exit != Exit::Success);
    Ok(if needs_person { Exit::NeededPerson } else { first.unwrap_or(Exit::Success) })
}

/// A thread that waits for a slot could otherwise wait, without a word, behind one that waits for a person.
async fn tell_of_held_slots(context: &mut Context, ids: &[ThreadId]) -> Result<()> {
    for id in ids {
        if context.client.thread(id).await?.status == ThreadStatus::Queued {
            let others =
                context.client.threads(&ThreadFilter::default().with_limit(1000_usize)).await?;
            let asking = others.iter().filter(|it| it.status == ThreadStatus::NeedsInput);
            let asking: String =
                asking.map(|it| format!("; {} waits for an answer", it.id)).collect();
            context
                .screen
                .lines(Stream::Err, &error::note(&format!("{id} waits for a slot{asking}")));
            return context.flush();
        }
    }
    Ok(())
}

/// Until it has no turn left, or waits for an answer.
async fn until_settled(client: Client, id: ThreadId) -> hostler::Result<Thread> {
    loop {
        let thread = client.thread(&id).await?;
        if matches!(thread.status, ThreadStatus::Idle | ThreadStatus::NeedsInput) {
            return Ok(thread);
        }
        let mut events = client.events(&id, thread.last_seq).await?;
        while !matches!(
            events.next().await?.event.body,
            EventBody::TurnEnded(_) | EventBody::RequestOpened(_)
        ) {}
    }
}

impl Standing {
    async fn of(client: &Client, thread: Thread) -> Result<Self> {
        if thread.status != ThreadStatus::Idle {
            let exit = if thread.requests.is_empty() { Exit::Success } else { Exit::NeededPerson };
            return Ok(Self { thread, last: None, exit });
        }
        // The latest prompt may have left the queue, and so ended, before an earlier one began.
        let mut events = client.events(&thread.id, 0).await?;
        let (mut latest, mut queued, mut last, mut needed_person) =
            (None, HashSet::new(), None, None);
        while let Some(logged) = events.next_logged()?.filter(|it| it.event.seq <= thread.last_seq)
        {
            match logged.event.body {
                EventBody::RequestClosed(closed) if closed.needed_person() => {
                    needed_person = logged.event.turn
                }
                EventBody::TurnQueued(_) => {
                    latest = logged.event.turn;
                    queued.insert(latest.clone());
                }
                EventBody::TurnStarted(_) if !queued.remove(&logged.event.turn) => {
                    latest = logged.event.turn
                }
                EventBody::TurnEnded(ended) if logged.event.turn == latest => {
                    last = logged.event.turn.map(|turn| (turn, ended))
                }
                _ => {}
            }
        }
        let exit =
            last.as_ref().map_or(Exit::Success, |(turn, ended)| match Exit::of_turn(ended) {
                Exit::Success if needed_person.as_ref() == Some(turn) => Exit::NeededPerson,
                exit => exit,
            });
        Ok(Self { thread, last, exit })
    }

    fn ended(&self) -> Option<&TurnEnded> {
        self.last.as_ref().map(|(_, ended)| ended)
    }

    fn to_json(&self) -> Value {
        let (Thread { id, settings, status, requests, .. }, ended) = (&self.thread, self.ended());
        let provider = ended.map_or(&settings.provider, |it| &it.provider);
        json!({
            "thread": id,
            "turn": self.last.as_ref().map(|(turn, _)| turn),
            "status": status,
            "provider": Some(provider).filter(|name| !name.is_empty()),
            "model": ended.map_or(&settings.model, |it| &it.model),
            "outcome": ended.map(|it| &it.outcome),
            "text": ended.map(|it| &it.text),
            "duration_ms": ended.map(|it| it.duration_ms),
            "usage": ended.map(|it| &it.usage),
            "error": ended.map(|it| &it.error),
            "branch": settings.worktree.as_ref().map(|it| &it.branch),
            "requests": requests,
            "exit_code": (*status == ThreadStatus::Idle || !requests.is_empty()).then_some(self.exit as u8),
        })
    }

    /// What the row leaves unexplained.
    fn remarks(&self) -> Vec<Line> {
        let id = &self.thread.id;
        let mut lines = Vec::new();
        for open in &self.thread.requests {
            lines.extend(error::note(&format!("{id} asks: {}", open.title)));
            lines.extend(
                match self.thread.settings.delegated_by.as_ref().and_then(|it| it.thread.as_ref()) {
                    Some(parent) => error::note(&format!(
                        "answer it in its parent, with `hostler attach {parent}`"
                    )),
                    None => request::how_to_answer(id, open),
                },
            );
        }
        if let Some(failure) = self.ended().and_then(|it| it.error.as_ref()) {
            lines.extend(error::error(&format!("{id}: {}", failure.message)));
        } else if self.exit == Exit::NeededPerson && lines.is_empty() {
            lines.extend(error::warning(&format!("{id}: a request went unanswered")));
        }
        lines
    }
}
