//! The tables of the agents that `hostler registry` has installed.

use std::sync::Arc;

use super::field::{Author, Field, Source};
use super::table::{Table, Tables};
use super::{Config, profile};
use crate::acp_registry::{Release, Shelf};
use crate::consent::Consent;
use crate::error::{Result, mistake};
use crate::kinds::Kinds;
use crate::plan::Context;

/// One that is damaged is left out, so that the others load. `hostler registry list` tells why.
pub(super) fn tables(file: &Source, kinds: &Kinds) -> Tables {
    let read = |shelf: &Shelf| table(file, kinds, shelf, &shelf.read().ok()?.current).ok();
    let all = Shelf::all(file.home);
    all.iter().filter(|it| file.without_agent != Some(&it.id)).filter_map(read).flatten().collect()
}

/// Fails unless this version would make a provider.
pub(crate) fn check_installed(context: &Context, shelf: &Shelf, release: &Release) -> Result<()> {
    table(&Source::of_user(context, &shelf.folder, ""), &context.kinds, shelf, release).map(drop)
}

/// Fails if the config loads now, and would not without this agent.
pub(crate) fn check_unneeded(context: &Context, Shelf { id, .. }: &Shelf) -> Result<()> {
    let Ok(Config { path, .. }) = context.config() else { return Ok(()) };
    let text = Config::read(&path, false)?;
    let source = Source { without_agent: Some(id), ..Source::of_user(context, &path, &text) };
    Config::parse(&source, &context.kinds).map(drop).map_err(|failure| {
        let message = format!("the config needs the agent `{id}`: {}", failure.message);
        mistake("agent_in_use", message, "take its provider out of the config first")
    })
}

fn table(file: &Source, kinds: &Kinds, shelf: &Shelf, release: &Release) -> Result<Tables> {
    // An argument that names a file beside the "config" is then one of the agent's own.
    let (path, text) = (shelf.files(release).join(shelf.provider()), shelf.config_line(release));
    let source = Source { path: &path, text: &text, author: Author::Hostler, ..*file };
    let (root, mut tables) = (source.parse()?, Vec::new());
    for provider in &Field::root(&source, &root).table()? {
        let (name, mut table) = Table::read(provider, None, kinds)?;
        let hint = format!("run `hostler registry install {}` to download it again", shelf.id);
        table.value.consent = Some(Arc::new(Consent::listed(file.home, shelf.pins(release), hint)));
        tables.push((name, table));
    }
    profile::resolve_all(kinds, &tables, &mut [])?;
    Ok(tables)
}
