//! The rules from answers with scope `always`. Each holds for the threads of one folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Result, mistake};
use crate::home::Home;
use crate::store::FolderMap;

const MAX_IN_FOLDER: usize = 1000;

type Grants = FolderMap<BTreeSet<String>>;

/// An allow rule that holds for every thread in a folder.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Grant {
    pub folder: PathBuf,
    pub rule: String,
}

pub(crate) fn of_folder(home: &Home, folder: &Path) -> Result<BTreeSet<String>> {
    Ok(Grants::load(&home.grants_file())?.folders.remove(folder).unwrap_or_default())
}

pub(crate) fn all(home: &Home) -> Result<Vec<Grant>> {
    let folders = Grants::load(&home.grants_file())?.folders.into_iter();
    let grants = folders.flat_map(|(folder, rules)| {
        rules.into_iter().map(move |rule| Grant { folder: folder.clone(), rule })
    });
    Ok(grants.collect())
}

pub(crate) fn add(home: &Home, folder: &Path, rules: &[String]) -> Result<()> {
    Grants::update(&home.grants_file(), |folders| {
        let known = folders.entry(folder.to_owned()).or_default();
        if known.len() + rules.len() > MAX_IN_FOLDER {
            let message = format!("a folder can have {MAX_IN_FOLDER} grants at most");
            return Err(mistake("too_many_grants", message, "remove some with `hostler grants`"));
        }
        known.extend(rules.iter().cloned());
        Ok(())
    })?
}

/// False if there was no such grant.
pub(crate) fn remove(home: &Home, grant: &Grant) -> Result<bool> {
    Grants::update(&home.grants_file(), |folders| {
        let was_there = folders.get_mut(&grant.folder).is_some_and(|it| it.remove(&grant.rule));
        folders.retain(|_, rules| !rules.is_empty());
        was_there
    })
}
