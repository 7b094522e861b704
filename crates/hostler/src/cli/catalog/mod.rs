//! The commands that tell what is there.

use clap::Subcommand;

use super::Context;
use super::exit::{Exit, Result};
use crate::view::reports;

#[derive(Subcommand)]
pub(super) enum Command {
    /// List providers, and whether each is ready
    Providers {
        /// Only this one
        name: Option<String>,
    },
}

pub(super) async fn execute(context: &mut Context, command: Command) -> Result<Exit> {
    let Command::Providers { name } = command;
    let mut providers = context.client.providers()?;
    providers.retain(|provider| name.as_ref().is_none_or(|name| provider.name == *name));
    context.print(&providers, &reports::providers(&providers, context.screen.width()))?;
    Ok(Exit::Success)
}
