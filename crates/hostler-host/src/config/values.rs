//! Checks that the config file and the flags share.

use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use hostler_protocol::Mode;

use super::Origin;
use crate::error::Result;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads a small file that a person saved.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    if path.metadata()?.file_type().is_fifo() {
        return Err(io::Error::other("it is a pipe, which cannot be read again for each turn"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, ..) => {
            let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
            Err(io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8")))
        }
    }
}

/// A hint that names the closest of `known`, or else all of them.
pub(crate) fn suggest<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> String {
    let (given, known) = (given.to_lowercase(), known.collect::<Vec<_>>());
    let scored = known.iter().map(|name| (strsim::jaro_winkler(&given, name), name));
    let closest = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    match closest.map(|(_, name)| name).or_else(|| known.iter().find(|name| given.ends_with(*name)))
    {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there is none to choose from".to_owned(),
        None => format!("the choices are: {}", known.join(", ")),
    }
}

/// Quotes a name for a message, unless it could be a secret that was pasted in its place.
pub(crate) fn mention(name: &str) -> String {
    let is_shouted = name.contains('_') && !name.contains(char::is_lowercase);
    if name.len() < 16 || is_shouted { format!("`{name}`") } else { "(not shown)".to_owned() }
}

/// Splits `PROVIDER:MODEL` at the first colon.
pub(crate) fn split_provider(name: &str) -> (&str, Option<&str>) {
    let (provider, model) = name.split_once(':').unwrap_or((name, ""));
    (provider, Some(model).filter(|model| !model.is_empty()))
}

pub(crate) fn check_mode(mode: Mode, origin: &Origin) -> Result<Mode> {
    let Mode::Other(name) = &mode else { return Ok(mode) };
    let hint = suggest(name, Mode::NAMES.iter().copied());
    Err(origin.error(format!("unknown mode {}", mention(name)), hint))
}

pub(crate) fn check_variable(name: &str, origin: &Origin) -> Result<String> {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !name.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(name.to_owned());
    }
    Err(origin
        .error("not a variable's name", "give the name alone, with no `$`, and not its value"))
}

pub(crate) fn check_variable_glob(glob: &str, origin: &Origin) -> Result<String> {
    check_variable(&glob.replace('*', "_"), origin).map(|_| glob.to_owned())
}

/// The URL is logged and shown, so it may hold no credentials.
pub(crate) fn check_base_url(text: &str, origin: &Origin) -> Result<String> {
    const HINT: &str = "write it like https://example.com/v1";
    let text = text.trim();
    let url = url::Url::parse(text).map_err(|why| origin.error(format!("bad URL: {why}"), HINT))?;
    let is_http = matches!(url.scheme(), "http" | "https") && text.contains("://");
    if !is_http || text.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(origin.error("bad URL: it must be http:// or https://, with no spaces", HINT));
    }
    let in_query = url.query_pairs().any(|(name, _)| looks_secret(&name));
    if in_query || !url.username().is_empty() || url.password().is_some() {
        return Err(origin.error("the URL has credentials in it", "give them as the `key`"));
    }
    Ok(text.to_owned())
}

/// Whether a variable or parameter of this name is likely to hold a secret.
pub(crate) fn looks_secret(name: &str) -> bool {
    const ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"];
    const WORDS: &[&str] = &["AUTH", "AUTHORIZATION", "COOKIE", "CREDENTIALS", "PASS", "PAT"];
    const PLACES: &[&str] = &["DIR", "FILE", "HOME", "PATH", "SOCK", "URL"];
    let name = name.to_uppercase();
    let mut words = name.split(['_', '-']);
    !words.clone().next_back().is_some_and(|last| PLACES.contains(&last))
        && words.any(|word| WORDS.contains(&word) || ENDINGS.iter().any(|end| word.ends_with(end)))
}

/// The password in a URL, as written. A proxy is often given with no scheme, which a URL parser would refuse.
pub(crate) fn url_password(value: &str) -> Option<&str> {
    let after_scheme = value.split_once("://").map_or(value, |(_, rest)| rest);
    let authority = after_scheme.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}
