//! The commands that do one thing and say so.

use hostler_protocol::ThreadId;
use serde_json::json;

use super::args::{RmArgs, TrustArgs};
use super::exit::{Result, Stop};
use super::{Context, resolve_folder};
use crate::view::{Line, figures};

pub(super) async fn cancel(context: &mut Context, id: &str) -> Result<()> {
    let thread = context.client.find_thread(id).await?;
    let turns = context.client.cancel(&thread, None).await?;
    let text = match turns.len() {
        0 => format!("Thread {thread} has no turn to cancel."),
        count => format!("Cancelled {} of thread {thread}.", figures::count(count, "turn")),
    };
    context.print(&json!({"thread": thread, "cancelled": turns}), &[Line::plain(&text).hanging(0)])
}

/// Every id is looked up first, so a mistyped one deletes nothing, and `last` means one thread.
pub(super) async fn remove(context: &mut Context, args: RmArgs) -> Result<()> {
    let mut threads: Vec<ThreadId> = Vec::new();
    for id in &args.ids {
        let thread = context.client.find_thread(id).await?;
        if !threads.contains(&thread) {
            threads.push(thread);
        }
    }
    for thread in threads {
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
