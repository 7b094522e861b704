//! The commands that do one thing and say so.

use hostler_protocol::{Answer, Decision, RequestId, ThreadId};
use serde_json::json;

use super::args::{AnswerArgs, RmArgs, TrustArgs};
use super::exit::{Result, Stop};
use super::{Context, resolve_folder};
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

pub(super) async fn answer(context: &mut Context, args: AnswerArgs) -> Result<()> {
    let usage =
        "write `hostler answer ID [REQUEST] allow` or `hostler answer ID [REQUEST] deny [REASON]`";
    let (request, decision, reason) = args.parts().map_err(|wrong| Stop::usage(wrong, usage))?;
    let verb = if decision == Decision::Allow { "Allowed" } else { "Denied" };
    let answer = Answer::new(decision).with_scope(args.scope.clone()).with_message(reason);
    let thread = context.client.find_thread(&args.id).await?;
    let request = request.map(RequestId::new);
    let request = context.client.answer(&thread, request.as_ref(), answer.clone()).await?;
    let line = Line::plain(&format!("{verb} request {request} of thread {thread}.")).hanging(0);
    context.print(&json!({"thread": thread, "request": request, "answer": answer}), &[line])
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

pub(super) fn providers(context: &mut Context) -> Result<()> {
    let providers = context.client.providers()?;
    context.print(&providers, &reports::providers(&providers, context.screen.width()))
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
