//! The ids of the sessions that hostler began in agents' own stores. They outlast their threads, as those sessions do.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use fs_err::OpenOptions;
use fs_err::os::unix::fs::OpenOptionsExt;

use crate::home::Home;

pub(crate) fn add(home: &Home, id: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(file(home))?;
    // One write, so that those of several runners do not mingle.
    file.write_all(format!("{id}\n").as_bytes())
}

pub(crate) fn all(home: &Home) -> HashSet<String> {
    let bytes = fs_err::read(file(home)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
}

fn file(home: &Home) -> PathBuf {
    home.state.join("own-sessions")
}
