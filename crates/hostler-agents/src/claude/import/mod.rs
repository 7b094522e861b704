//! Sessions in Claude Code's own store, read from their files: it has no request for them.

mod branch;
mod entry;
mod replay;
mod tasks;

use std::cmp::Reverse;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err::File;
use hostler_protocol::{ErrorCategory, Failure, Notice, NoticeCode, PastSession};
use hostler_provider::{Driver, Exit, MAX_FRAME_BYTES, Query, Report, SessionSetup, json_text};

use self::entry::{Entry, Said};
use self::replay::Replay;
use super::home;
use crate::import::{MAX_SESSIONS, unknown_session, wanted};

const MAX_FILE_BYTES: u64 = 512 << 20;
/// Claude Code writes a session's name again and again, so that it is near the file's end.
const TAIL_BYTES: u64 = 256 << 10;
/// A folder's longer name is cut here, and gets a checksum.
const MAX_FOLDER_NAME: usize = 200;

pub(super) fn answer(setup: &SessionSetup) -> Option<Vec<Report>> {
    match setup.query? {
        Query::Sessions => Some(vec![Report::Sessions(list(setup))]),
        Query::Transcript => Some(read(setup).unwrap_or_else(|it| vec![Report::QueryFailed(it)])),
        _ => None,
    }
}

fn list(setup: &SessionSetup) -> Vec<PastSession> {
    let letter = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).unwrap_or(b'-');
    let cwd = setup.cwd.to_string_lossy();
    let name: Vec<_> = cwd.encode_utf16().take(MAX_FOLDER_NAME).map(letter).collect();
    let is_of_folder = |folder: &PathBuf| {
        let own = folder.file_name().unwrap_or_default().as_encoded_bytes();
        own.iter().take(MAX_FOLDER_NAME).eq(&name)
    };
    let files = projects(setup).filter(is_of_folder).flat_map(|folder| entries(&folder));
    let mut files: Vec<_> = files.filter(|file| id_of(file).is_some()).collect();
    files.sort_by_cached_key(|file| Reverse(modified(file)));
    let sessions = files.iter().take(MAX_SESSIONS).filter_map(|file| outline(file).ok()?);
    // Several folders can come to one name.
    sessions.filter(|session| session.cwd == cwd).collect()
}

fn read(setup: &SessionSetup) -> Result<Vec<Report>, Box<Failure>> {
    let files = projects(setup).map(|folder| folder.join(format!("{}.jsonl", wanted(setup))));
    let files = files.filter(|file| id_of(file) == Some(wanted(setup)) && file.is_file());
    let file = files.max_by_key(|file| modified(file));
    let file = file.ok_or_else(|| unknown_session(setup, "in Claude Code's folder"))?;
    let unusable = |cause: &dyn std::fmt::Display| {
        Failure::new(ErrorCategory::Protocol, format!("cannot import {}: {cause}", file.display()))
    };
    if file.metadata().is_ok_and(|it| it.len() > MAX_FILE_BYTES) {
        return Err(unusable(&format!("it is over {} MiB", MAX_FILE_BYTES >> 20)).into());
    }
    let session = outline(&file).map_err(|error| unusable(&error))?;
    let session = session.ok_or_else(|| unusable(&"it holds no prompt that can be read"))?;
    let bytes = fs_err::read(&file).map_err(|error| unusable(&error))?;
    let (lines, damaged) = branch::live(&bytes);

    let setup = setup.clone().with_cwd(&session.cwd);
    let mut driver = Driver::start(Box::new(Replay::new(&setup)));
    for bytes in lines.into_iter().flat_map(|line| [line, b"\n"]) {
        driver.handle_bytes(Duration::ZERO, bytes);
    }
    driver.handle_exit(Duration::ZERO, &Exit::new(None, ""));
    let mut reports = driver.take_reports();
    if damaged > 0 {
        let message = format!("left out the damaged lines of {}: {damaged}", file.display());
        reports.push(Notice::new(NoticeCode::Limit, message).into());
    }
    reports.push(Report::Transcript(session));
    Ok(reports)
}

/// `None` if it has no prompt.
fn outline(path: &Path) -> io::Result<Option<PastSession>> {
    let mut file = File::open(path)?;
    let first = parse_lines((&file).take(MAX_FRAME_BYTES as u64)).find_map(|mut entry| {
        match (entry.cwd.take(), entry.said()) {
            (Some(cwd), Some(Said::Prompt(text) | Said::Command(text))) => Some((cwd, text)),
            _ => None,
        }
    });
    let (Some(id), Some((cwd, beginning))) = (id_of(path), first) else { return Ok(None) };
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let (mut given, mut generated) = (None, None);
    for entry in parse_lines(file.take(TAIL_BYTES)) {
        (given, generated) = (entry.custom_title.or(given), entry.ai_title.or(generated));
    }
    let updated_at = modified(path).and_then(|time| jiff::Timestamp::try_from(time).ok());
    let session = PastSession::new(id, cwd).with_updated_at(updated_at.map(Into::into));
    Ok(Some(session.with_title(given.or(generated).unwrap_or(beginning))))
}

fn parse_lines(source: impl Read) -> impl Iterator<Item = Entry> {
    BufReader::new(source).split(b'\n').map_while(Result::ok).filter_map(|line| parse(&line))
}

fn parse<T: serde::de::DeserializeOwned>(line: &[u8]) -> Option<T> {
    serde_json::from_str(json_text(line).trim_start_matches('\u{feff}')).ok()
}

fn projects(setup: &SessionSetup) -> impl Iterator<Item = PathBuf> {
    home::folder(&setup.env).into_iter().flat_map(|home| entries(&home.join("projects")))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn id_of(file: &Path) -> Option<&str> {
    let id = file.file_name()?.to_str()?.strip_suffix(".jsonl")?;
    uuid::Uuid::try_parse(id).is_ok().then_some(id)
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}
