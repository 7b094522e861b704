//! `hostler prune`.

use clap::Args;
use hostler_protocol::Timestamp;

use super::Context;
use super::exit::Result;
use super::usage::past_time;
use crate::view::Line;
use crate::view::figures::{bytes, count};

#[derive(Args)]
pub(super) struct PruneArgs {
    /// Also delete the threads that have been idle for this long, as in 30d, or since this date
    #[arg(long, value_name = "WHEN", value_parser = past_time)]
    older_than: Option<Timestamp>,
    /// Only tell what would be done
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn prune(context: &mut Context, args: PruneArgs) -> Result<()> {
    let pruned = context.client.prune(args.older_than, args.dry_run).await?;
    let skipped = pruned.skipped.iter();
    let mut lines: Vec<_> =
        skipped.map(|it| format!("Skipped {}: {}.", it.thread, it.error.message)).collect();
    lines.push(format!(
        "{} {}: {} deleted, {} without deltas.",
        if args.dry_run { "Would free" } else { "Freed" },
        bytes(pruned.freed_bytes),
        count(pruned.removed.len(), "thread"),
        count(pruned.slimmed.len(), "log"),
    ));
    context.print(&pruned, &Vec::from_iter(lines.iter().map(|it| Line::plain(it).hanging(0))))
}
