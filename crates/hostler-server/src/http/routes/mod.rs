//! The routes. A handler only translates: what is done, the host does.

mod catalog;
mod events;
mod extensions;
mod files;
mod folders;
mod server;
mod threads;
mod turns;

use super::problem::{Refusal, Result};
use super::spec::Routes;

pub(super) fn all() -> Routes {
    let groups = [
        server::add,
        threads::add,
        turns::add,
        events::add,
        files::add,
        catalog::add,
        extensions::add,
        folders::add,
    ];
    groups.iter().fold(Routes::default(), |routes, add| add(routes))
}

fn page_size(limit: Option<usize>, usual: usize, most: usize) -> Result<usize> {
    let bad = || Refusal::bad("bad_query", format!("`limit` is 1 to {most}"));
    Some(limit.unwrap_or(usual)).filter(|limit| (1..=most).contains(limit)).ok_or_else(bad)
}
