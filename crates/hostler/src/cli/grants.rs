//! `hostler grants`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::exit::{Result, Stop};
use super::{Context, resolve_folder};
use crate::view::Line;

#[derive(Args)]
pub(super) struct GrantsArgs {
    /// Only those of this folder [default with --remove: the current one]
    #[arg(short = 'C', value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Remove this rule
    #[arg(long, value_name = "RULE")]
    remove: Option<String>,
}

pub(super) fn grants(context: &mut Context, args: GrantsArgs) -> Result<()> {
    let Some(rule) = args.remove else { return list(context, args.folder) };
    let (folder, grants) = (resolve_folder(args.folder.as_deref())?, context.client.grants()?);
    let grant =
        grants.iter().find(|it| it.folder == folder && it.rule == rule).ok_or_else(|| {
            let message = format!("{} has no grant `{rule}`", folder.display());
            Stop::usage(message, "`hostler grants` lists them")
        })?;
    context.client.remove_grant(grant)?;
    let line = Line::plain(&format!("Removed {rule}.")).hanging(0);
    context.print(&json!({"removed": grant}), &[line])
}

fn list(context: &mut Context, folder: Option<PathBuf>) -> Result<()> {
    let folder = folder.map(|folder| resolve_folder(Some(&folder))).transpose()?;
    let mut grants = context.client.grants()?;
    grants.retain(|grant| folder.as_ref().is_none_or(|folder| grant.folder == *folder));
    let mut lines = Vec::new();
    for same in grants.chunk_by(|a, b| a.folder == b.folder) {
        lines.extend(same.first().map(|grant| Line::plain(&grant.folder.to_string_lossy())));
        lines.extend(same.iter().map(|grant| Line::plain(&grant.rule).indent(2)));
    }
    if grants.is_empty() && !context.json {
        context.screen.say(&Line::remark("Nothing is allowed for always."));
    }
    context.print(&grants, &lines)
}
