//! Adds a provider to the config file.

use std::io::{self, Write};
use std::path::Path;

use derive_setters::Setters;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use fs_err::os::unix::fs::OpenOptionsExt;
use hostler_provider::Secret;
use serde_json::json;

use super::field::{Author, Field, Source};
use super::{Config, show};
use crate::error::{Doing, Result, mistake};
use crate::home::create_private_dir;
use crate::plan::Context;
use crate::secrets::Secrets;
use crate::store::state_file::lock_in_time;

/// The keys of a new `[providers.NAME]` table, as the config takes them.
#[derive(Clone, Debug, Default, PartialEq, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct NewProvider {
    pub kind: Option<String>,
    pub extends: Option<String>,
    pub command: Vec<String>,
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    /// The name of the stored secret that is the key.
    pub key_secret: Option<String>,
    /// The key itself. It is stored as a new secret, named `key_secret` or else like the provider.
    pub key: Option<Secret>,
    pub model: Option<String>,
    pub home: Option<String>,
}

impl NewProvider {
    /// Appends the table, so no byte of the file changes, and gives its text. An invalid one is not written.
    pub(crate) fn append_to(&self, context: &Context, name: &str) -> Result<String> {
        let Self { kind, extends, command, base_url, key_env, key_secret, key, model, home } = self;
        let (path, kinds) = (&context.config_path()?, &context.kinds);
        let secret = key_secret.as_deref().or(key.as_ref().map(|_| name));
        let keys = json!({
            "kind": kind,
            "extends": extends,
            "command": command,
            "base_url": base_url,
            "key": {"env": key_env, "secret": secret},
            "model": model,
            "home": home,
        });
        let table = show::table(name, &keys);
        let _lock = lock_folder(path).doing("change the config file")?;
        let old = Config::read(path, false)?;
        let source = Source::of_user(context, path, &old);
        Config::parse(&source, kinds)?;
        refuse_second_table(&source, name)?;
        let gap = match old.as_str() {
            "" => "",
            text if text.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let added = format!("{gap}{table}").replace('\n', newline);
        let text = &format!("{old}{added}");
        Config::parse(&Source { text, author: Author::Command, ..source }, kinds)?;
        if let (Some(key), Some(secret)) = (key, secret) {
            let place = Secrets::of(&context.home).named(secret)?;
            // Another provider may be using it.
            if place.is_set()? {
                let message = format!("there is a secret named `{secret}` already");
                let hint = format!("choose another name, or run `hostler secret rm {secret}`");
                return Err(mistake("secret_exists", message, hint));
            }
            context.set_secret(&place, key)?;
        }
        append(path, &added).doing("change the config file")?;
        Ok(table)
    }
}

fn refuse_second_table(source: &Source, name: &str) -> Result<()> {
    let root = source.parse()?;
    let fields = Field::root(source, &root).table()?;
    let Some(providers) = fields.iter().find(|field| field.name == "providers") else {
        return Ok(());
    };
    if providers.table()?.iter().all(|provider| provider.name != name) {
        return Ok(());
    }
    let message = format!("{} has [providers.{name}] already", source.path.display());
    Err(mistake("provider_exists", message, "edit it there, or choose another name"))
}

/// The folder, since the file may not exist yet.
pub(super) fn lock_folder(path: &Path) -> io::Result<fs_err::File> {
    let folder = path.parent().unwrap_or(Path::new("/"));
    create_private_dir(folder)?;
    let lock = fs_err::File::open(folder)?;
    lock_in_time(&lock)?;
    Ok(lock)
}

/// In the file's own encoding.
fn append(path: &Path, text: &str) -> io::Result<()> {
    let mut file = fs_err::OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    file.write_all(&encoded_like(&fs_err::read(path)?, text))?;
    file.sync_all()
}

pub(super) fn encoded_like(file: &[u8], text: &str) -> Vec<u8> {
    let units = text.encode_utf16();
    match Encoding::for_bom(file) {
        Some((encoding, _)) if encoding == UTF_16LE => units.flat_map(u16::to_le_bytes).collect(),
        Some((encoding, _)) if encoding == UTF_16BE => units.flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    }
}
