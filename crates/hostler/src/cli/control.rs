//! The commands that steer, copy, shorten, name and put away a thread.

use std::path::PathBuf;

use clap::Subcommand;
use hostler::{Client, TurnOptions};
use hostler_protocol::{Thread, ThreadId, TurnId};
use serde_json::json;

use super::Context;
use super::args::{RequestPolicy, ThreadArg};
use super::exit::{Exit, Result, Stop};
use super::follow::{Follow, Role};
use super::signals::Interrupt;
use crate::view::{Line, figures};

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Give a running turn more input
    Steer {
        #[command(flatten)]
        thread: ThreadArg,
        /// What the agent is told
        text: String,
        /// Attach an image or another file
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<PathBuf>,
    },
    /// Copy a thread's conversation into a new thread, and print its id
    Fork {
        #[command(flatten)]
        thread: ThreadArg,
        /// The last turn to copy, by its number or id [default: the latest]
        turn: Option<String>,
    },
    /// Take back the turns after one; files stay as they are
    Rewind {
        #[command(flatten)]
        thread: ThreadArg,
        /// The last turn to keep, by its number or id; 0 keeps none
        turn: String,
    },
    /// Shrink what the agent holds of a thread
    Compact(ThreadArg),
    /// Give a thread a title
    Rename {
        #[command(flatten)]
        thread: ThreadArg,
        /// The new title
        #[arg(required_unless_present = "generate")]
        title: Option<String>,
        /// Have the thread's model write the title, in one more call
        #[arg(long, conflicts_with = "title")]
        generate: bool,
    },
    /// Take a thread out of the lists, and keep it
    Archive(ThreadArg),
    /// Bring an archived thread back
    Unarchive(ThreadArg),
}

pub(super) async fn execute(context: &mut Context, command: Command) -> Result<Exit> {
    let client = context.client.clone();
    let (json, text) = match command {
        Command::Steer { thread, text, files } => {
            let thread = client.find_thread(&thread.id).await?;
            let turn = client.steer(&thread, &text, &files).await?;
            (
                json!({"thread": thread, "turn": turn}),
                format!("Steered turn {turn} of thread {thread}."),
            )
        }
        Command::Fork { thread, turn } => {
            let thread = client.find_thread(&thread.id).await?;
            let fork = fork(&client, &thread, turn.as_deref()).await?;
            (json!(fork), fork.id.to_string())
        }
        Command::Rewind { thread, turn } => {
            let thread = client.find_thread(&thread.id).await?;
            let to = find_turn(&client, &thread, &turn).await?;
            let dropped = client.rewind(&thread, to.as_ref()).await?;
            let count = figures::count(dropped.len(), "turn");
            let text = format!("Took back {count} of the conversation. Files are as they were.");
            (json!({"thread": thread, "to_turn": to, "dropped": dropped}), text)
        }
        Command::Compact(thread) => return compact(context, &thread.id).await,
        Command::Rename { thread, title, .. } => {
            let thread = client.find_thread(&thread.id).await?;
            let title = match title {
                Some(title) => title,
                None => client.suggest_title(&thread).await?,
            };
            client.rename(&thread, &title).await?;
            let thread = client.thread(&thread).await?;
            (json!(thread), thread.settings.title.unwrap_or_default())
        }
        Command::Archive(thread) => set_archived(&client, &thread.id, true).await?,
        Command::Unarchive(thread) => set_archived(&client, &thread.id, false).await?,
    };
    context.print(&json, &[Line::plain(&text).hanging(0)])?;
    Ok(Exit::Success)
}

pub(super) async fn fork(client: &Client, thread: &ThreadId, turn: Option<&str>) -> Result<Thread> {
    let through = match turn {
        Some(turn) => Some(find_turn(client, thread, turn).await?.ok_or_else(|| {
            Stop::usage("a fork needs a turn to copy", "turns are numbered from 1")
        })?),
        None => None,
    };
    Ok(client.fork(thread, through.as_ref()).await?)
}

/// `text` is a turn's id, or its number from 1. `0` stands for the start of the thread.
async fn find_turn(client: &Client, thread: &ThreadId, text: &str) -> Result<Option<TurnId>> {
    let Ok(number) = text.parse::<usize>() else { return Ok(Some(TurnId::new(text))) };
    let Some(index) = number.checked_sub(1) else { return Ok(None) };
    let turns = client.past_turns(thread).await?;
    turns.get(index).cloned().map(Some).ok_or_else(|| {
        let message = format!("thread {thread} has {}", figures::count(turns.len(), "past turn"));
        Stop::usage(message, "`hostler show` numbers them")
    })
}

async fn compact(context: &mut Context, id: &str) -> Result<Exit> {
    let interrupt = Interrupt::listen()?;
    let thread = context.client.thread(&context.client.find_thread(id).await?).await?;
    let options = TurnOptions::default().with_on_request(hostler::OnRequest::Deny);
    let accepted = interrupt.or(context.client.compact(&thread.id, &options)).await;
    let accepted = accepted.ok_or(Stop::Interrupted)??;
    let follow = Follow {
        role: Role::Owner,
        thread: thread.id,
        turn: accepted.turn.clone(),
        after: accepted.after,
        folder: thread.settings.cwd,
        policy: RequestPolicy::Ask,
        terminal: None,
        interrupt,
    };
    follow.until_end(context).await
}

async fn set_archived(
    client: &Client,
    id: &str,
    archived: bool,
) -> Result<(serde_json::Value, String)> {
    let thread = client.find_thread(id).await?;
    client.set_archived(&thread, archived).await?;
    let text =
        format!("Thread {thread} is {}.", if archived { "archived" } else { "back in the lists" });
    Ok((json!(client.thread(&thread).await?), text))
}
