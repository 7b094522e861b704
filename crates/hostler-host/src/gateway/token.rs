//! The secret that callers of the HTTP API show.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hostler_provider::Secret;
use uuid::Uuid;

use crate::client::Client;
use crate::config::values::read_text;
use crate::error::{Doing, Result, mistake};
use crate::home::create_private_dir;

const VARIABLE: &str = "HOSTLER_TOKEN";

pub struct Token {
    pub secret: Secret,
    /// `None` if it is from the environment.
    pub file: Option<PathBuf>,
}

impl Token {
    /// `HOSTLER_TOKEN`, or else that of the token file, which is made if it is missing.
    pub fn of(client: &Client) -> Result<Self> {
        if let Some(text) = client.context.env.get(VARIABLE) {
            return Self::checked(text, None);
        }
        let (home, file) = (&client.context.home, client.context.home.token_file());
        if !file.exists() {
            create(&home.state, &file).doing("create the token file")?;
        }
        if fs_err::metadata(&file).doing("read the token")?.mode() & 0o077 != 0 {
            let message = format!("others can get at the token in {}", file.display());
            return Err(mistake("bad_token", message, "delete the file to get a new token"));
        }
        Self::checked(&read_text(&file).doing("read the token")?, Some(file))
    }

    /// An empty HTML file that may hold the token, since neither other users nor agents may read it.
    pub fn private_page(client: &Client) -> io::Result<tempfile::NamedTempFile> {
        let folder = client.context.home.cache();
        create_private_dir(&folder)?;
        // With one name, a killed server's page is replaced by the next.
        fs_err::remove_file(folder.join("console.html")).ok();
        tempfile::Builder::new().prefix("console").rand_bytes(0).suffix(".html").tempfile_in(folder)
    }

    fn checked(text: &str, file: Option<PathBuf>) -> Result<Self> {
        let text = text.trim();
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(Self { secret: Secret::new(text), file });
        }
        let place = file.map_or(VARIABLE.to_owned(), |file| file.display().to_string());
        let message = format!("the token in {place} is not one word of ASCII");
        Err(mistake("bad_token", message, "change it, or remove it to get a new token"))
    }
}

/// The file is whole when it appears, and of servers that start together the first one's stands.
fn create(folder: &Path, file: &Path) -> io::Result<()> {
    create_private_dir(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}
