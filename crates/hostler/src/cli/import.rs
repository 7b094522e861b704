//! `hostler import`.

use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Result, Stop};
use super::{Context, resolve_folder};
use crate::view::{Line, figures, sessions};

#[derive(Args)]
pub(super) struct ImportArgs {
    /// The provider whose session it is
    provider: String,
    /// The agent's id for the session; with none, the folder's sessions are listed
    session: Option<String>,
    /// Take the folder's latest session that hostler did not start
    #[arg(long, conflicts_with = "session")]
    last: bool,
    /// Look in this folder
    #[arg(short = 'C', value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub(super) async fn import(context: &mut Context, args: ImportArgs) -> Result<Exit> {
    let ImportArgs { provider, session, last, folder } = args;
    let folder = resolve_folder(folder.as_deref())?;
    let none = format!("`{provider}` has no session of its own in {}", folder.display());
    let session = match session {
        Some(session) => session,
        None if last => {
            let latest = context.client.past_sessions(&provider, &folder).await?.into_iter().next();
            latest.ok_or_else(|| Stop::usage(none, "name the session's folder with -C"))?.id
        }
        None => {
            let all = context.client.past_sessions(&provider, &folder).await?;
            let lines = sessions::list(&all, figures::now(), context.screen.width());
            context.print(&all, &lines)?;
            let next = format!("`hostler import {provider} SESSION` makes a thread of one.");
            remark(context, &if all.is_empty() { none + "." } else { next });
            return Ok(Exit::Success);
        }
    };
    let thread = context.client.import(&provider, &folder, &session).await?;
    context.print(&thread, &[Line::plain(thread.id.as_str())])?;
    let (turns, id) = (figures::count(thread.turns as usize, "turn"), &thread.id);
    remark(
        context,
        &format!("Imported {turns}. Go on with `hostler chat --thread {id} -p PROVIDER`."),
    );
    Ok(Exit::Success)
}

fn remark(context: &mut Context, text: &str) {
    if !context.json {
        context.screen.say(&Line::remark(text));
    }
}
