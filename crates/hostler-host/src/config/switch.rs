//! Switches a provider on or off in the config file, and leaves the rest of the file as it is.

use std::io;
use std::path::Path;

use encoding_rs::Encoding;
use toml_edit::{DocumentMut, Item, Table};

use super::Config;
use super::add::{encoded_like, lock_folder};
use super::field::Source;
use crate::error::{Doing, Result};
use crate::plan::{Context, profile, require_plugin_on};
use crate::store::state_file;

const WHAT: &str = "change the config file";

pub(crate) fn set_enabled(context: &Context, name: &str, enabled: bool) -> Result<()> {
    let path = &context.config_path()?;
    let _lock = lock_folder(path).doing(WHAT)?;
    let old = Config::read(path, false)?;
    let holds = |text: &str| -> Result<bool> {
        let config = Config::parse(&Source::of_user(context, path, text), &context.kinds)?;
        let profile = profile(&config, name)?;
        require_plugin_on(profile)?;
        Ok(profile.disabled_by.is_none() == enabled)
    };
    if holds(&old)? {
        return Ok(());
    }
    // The key is written only if the provider would not be so without it.
    let mut new = with_key(&old, name, None)?;
    if !holds(&new)? {
        new = with_key(&old, name, Some(enabled))?;
    }
    if old.contains("\r\n") {
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    rewrite(path, &new).doing(WHAT)
}

fn with_key(text: &str, name: &str, enabled: Option<bool>) -> Result<String> {
    let mut document: DocumentMut = text.parse::<DocumentMut>().doing(WHAT)?;
    let implicit = || {
        let mut table = Table::new();
        table.set_implicit(true);
        Item::Table(table)
    };
    let providers = document.entry("providers").or_insert_with(implicit);
    let fresh = match providers.is_inline_table() {
        true => toml_edit::value(toml_edit::InlineTable::new()),
        false => toml_edit::table(),
    };
    let providers = providers.as_table_like_mut().ok_or("`providers` is no table").doing(WHAT)?;
    let own = providers.entry(name).or_insert(fresh);
    let has_comment = own
        .as_table()
        .and_then(|it| it.decor().prefix()?.as_str())
        .is_some_and(|it| it.contains('#'));
    let own = own.as_table_like_mut().ok_or("the provider is no table").doing(WHAT)?;
    match enabled {
        Some(enabled) => own.insert("enabled", toml_edit::value(enabled)),
        None => own.remove("enabled"),
    };
    if own.is_empty() && !has_comment {
        providers.remove(name);
    }
    Ok(document.to_string())
}

/// Through any link, and with the file's encoding and mode.
fn rewrite(path: &Path, text: &str) -> io::Result<()> {
    let Ok(path) = path.canonicalize() else { return state_file::replace(path, text.as_bytes()) };
    let (old, mode) = (fs_err::read(&path)?, fs_err::metadata(&path)?.permissions());
    let mark = &old[..Encoding::for_bom(&old).map_or(0, |(_, length)| length)];
    state_file::replace(&path, &[mark, &encoded_like(&old, text)].concat())?;
    fs_err::set_permissions(&path, mode)
}
