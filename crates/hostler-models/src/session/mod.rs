//! A session: hears the host's commands while a turn runs.

mod call;
mod compaction;
pub(crate) mod host;
mod instructions;
mod meter;
mod open;
mod preview;
mod turn;

use std::time::Duration;

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{Command, Link, Prompt, Query, Report, SessionSetup, TurnEnd};
use tokio::sync::mpsc::Receiver;

use self::host::Host;
use self::open::Opening;
use self::turn::Agent;
use crate::client::Client;
use crate::{Endpoint, Result};

enum Task {
    Prompt(Prompt),
    Compact,
}

/// Why a turn was dropped.
enum Interruption {
    Cancel,
    Close(Duration),
}

pub(crate) async fn run(endpoint: Endpoint, setup: SessionSetup, link: Link) -> Result<()> {
    let Link { mut commands, reports, children, .. } = link;
    let host = Host::new(&reports, children);
    if let Some(query) = setup.query {
        let answer = answer(&endpoint, &setup, query);
        tokio::select! {
            answer = answer => host.report(answer.unwrap_or_else(Report::QueryFailed)).await,
            _ = listen(&mut commands, &host) => return Ok(()),
        }
    }
    let mut agent = None;
    let within = loop {
        let task = match commands.recv().await {
            Some(Command::Prompt(prompt)) => Task::Prompt(prompt),
            Some(Command::Compact(_)) => Task::Compact,
            Some(Command::Close(within)) => break within,
            Some(_) => continue,
            None => break Duration::ZERO,
        };
        // Dropping the turn closes its connection, ends its retries and kills its commands.
        let end = tokio::select! {
            end = take_turn(&mut agent, &endpoint, &setup, &host, task) => end,
            interruption = listen(&mut commands, &host) => match interruption {
                Interruption::Cancel => Some(TurnEnd::Cancelled),
                Interruption::Close(within) => break within,
            },
        };
        host.forget_turn();
        match (&mut agent, end) {
            (Some(agent), Some(end)) => agent.end_turn(end).await,
            (None, Some(end)) => host.report(end).await,
            (_, None) => {}
        }
    };
    if let Some(agent) = agent {
        agent.tools.close(within / 2).await;
    }
    Ok(())
}

/// `None` if the session is lost, which leaves the turn to another.
async fn take_turn(
    slot: &mut Option<Agent>,
    endpoint: &Endpoint,
    setup: &SessionSetup,
    host: &Host,
    task: Task,
) -> Option<TurnEnd> {
    let agent = match slot {
        Some(agent) => agent,
        None => match open::open(endpoint, setup, host).await {
            Ok(Opening::Ready(agent)) => slot.insert(*agent),
            Ok(Opening::Lost(why)) => {
                host.report(Report::Lost(why)).await;
                return None;
            }
            Err(failure) => return Some(TurnEnd::Failed(failure)),
        },
    };
    let result = match task {
        Task::Prompt(prompt) => agent.answer(prompt).await,
        Task::Compact => agent.compact(None).await,
    };
    Some(result.map_or_else(TurnEnd::Failed, |()| TurnEnd::Completed))
}

async fn listen(commands: &mut Receiver<Command>, host: &Host) -> Interruption {
    loop {
        match commands.recv().await {
            Some(Command::Steer(steer)) => host.add_steer(steer),
            Some(Command::Reply(key, reply)) => host.deliver(&key, reply),
            Some(Command::Cancel) => return Interruption::Cancel,
            Some(Command::Close(within)) => return Interruption::Close(within),
            Some(_) => {}
            None => return Interruption::Close(Duration::ZERO),
        }
    }
}

async fn answer(endpoint: &Endpoint, setup: &SessionSetup, query: Query) -> Result<Report> {
    if query != Query::Models {
        let message = "an endpoint can only be asked for its models";
        return Err(Failure::new(ErrorCategory::InvalidRequest, message).into());
    }
    let client = Client::new(endpoint.api, setup).await?;
    let listed = client.models().await?;
    let default = setup.model.clone().or_else(|| open::obvious_model(&client, &listed));
    let infos = listed.into_iter().map(|model| {
        let is_default = default.as_ref() == Some(&model.id);
        model.info(&endpoint.settings.capabilities).with_default(is_default)
    });
    Ok(Report::Models(infos.collect()))
}
