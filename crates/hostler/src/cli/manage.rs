//! The commands that do one thing and say so.

use hostler::ThreadFilter;
use serde_json::json;

use super::args::{ResetArgs, RmArgs, TrustArgs};
use super::exit::{Result, Stop};
use super::{Context, find_threads, resolve_folder};
use crate::view::{Line, figures, reports};

pub(super) async fn cancel(context: &mut Context, id: &str) -> Result<()> {
    let thread = context.client.find_thread(id).await?;
    let turns = context.client.cancel(&thread, None).await?;
    let text = match turns.len() {
        0 => format!("Thread {thread} has no turn to cancel."),
        count => format!("Cancelled {} of thread {thread}.", figures::count(count, "turn")),
    };
    context.print(&json!({"thread": thread, "cancelled": turns}), &[Line::plain(&text).hanging(0)])
}

pub(super) async fn reset(context: &mut Context, args: ResetArgs) -> Result<()> {
    let mut threads = find_threads(&context.client, &args.ids).await?;
    if args.all {
        let all = ThreadFilter::default().with_archived(None).with_limit(usize::MAX);
        threads.extend(context.client.threads(&all).await?.into_iter().map(|thread| thread.id));
    }
    for thread in &threads {
        context.client.reset_provider(thread).await?;
    }
    let count = figures::count(threads.len(), "thread");
    let text = format!("Cleared the provider of {count}; the next turn takes the default.");
    context.print(&json!({"reset": threads}), &[Line::plain(&text).hanging(0)])
}

pub(super) fn personas(context: &mut Context) -> Result<()> {
    let personas = context.client.personas()?;
    if personas.is_empty() && !context.json {
        let text = "No personas yet; a table `[personas.NAME]` in the config makes one.";
        context.screen.say(&Line::remark(text));
        return Ok(());
    }
    context.print(&personas, &reports::personas(&personas))
}

pub(super) async fn remove(context: &mut Context, args: RmArgs) -> Result<()> {
    for thread in find_threads(&context.client, &args.ids).await? {
        context.client.remove(&thread, args.force).await?;
        let line = Line::plain(&format!("Removed thread {thread}."));
        match context.print(&json!({"removed": thread}), &[line]) {
            // The rest are still to be deleted.
            Err(Stop::OutputClosed) => {}
            printed => printed?,
        }
    }
    Ok(())
}

pub(super) fn trust(context: &mut Context, args: TrustArgs) -> Result<()> {
    if args.list {
        let folders = context.client.trusted_folders()?;
        let lines: Vec<_> =
            folders.iter().map(|path| Line::plain(&path.to_string_lossy())).collect();
        if folders.is_empty() && !context.json {
            context.screen.say(&Line::remark("No folder is trusted; `hostler trust` adds one."));
        }
        return context.print(&folders, &lines);
    }
    let folder = resolve_folder(args.folder.as_deref())?;
    let folder = context.client.set_trust(&folder, !args.remove)?;
    let folder = folder.to_string_lossy();
    let text = format!("{folder} is {}trusted.", if args.remove { "not " } else { "" });
    context.print(
        &json!({"folder": folder, "trusted": !args.remove}),
        &[Line::plain(&text).hanging(0)],
    )
}
