//! Reading, writing and editing files.

use std::io;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hostler_protocol::{Action, ItemFields, ItemKind};
use hostler_provider::{Image, diff};
use serde::Deserialize;
use serde_json::json;

use super::text_file::{self, TextFile};
use super::{Outcome, Output, Refusal, Use, spec};
use crate::api::ToolSpec;
use crate::conversation::Part;
use crate::features::images;

pub(super) const READ: &str = "read";
pub(super) const WRITE: &str = "write";
pub(super) const EDIT: &str = "edit";

const PAGE_LINES: usize = 2000;
const PAGE_BYTES: usize = 50_000;
const MAX_LINKS: usize = 40;

pub(super) fn specs() -> Vec<ToolSpec> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    vec![
        spec(
            READ,
            "Reads a text file or an image. `offset` is the first line, from 1, and `limit` the number of lines.",
            json!({"path": text, "offset": number, "limit": number}),
            &["path"],
        ),
        spec(
            WRITE,
            "Creates a file, or replaces all of one.",
            json!({"path": text, "content": text}),
            &["path", "content"],
        ),
        spec(
            EDIT,
            "Replaces exact text in a file. `old_string` must occur once, unless `replace_all` is true.",
            json!({"path": text, "old_string": text, "new_string": text, "replace_all": {"type": "boolean"}}),
            &["path", "old_string", "new_string"],
        ),
    ]
}

/// A path as the model wrote it, made absolute, and where it leads.
pub(super) struct Place {
    written: PathBuf,
    pub real: PathBuf,
}

impl Place {
    pub(super) async fn find(call: &Use<'_>, path: &str) -> Result<Self, Refusal> {
        let setup = &call.tools.setup;
        let written = match (Path::new(path).strip_prefix("~"), setup.env.get("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => setup.cwd.join(path),
        };
        let written: PathBuf = written.components().collect();
        call.on_disk(move || Ok(Self { real: resolve(&written, &mut 0)?, written })).await
    }

    pub(super) fn shown(&self) -> String {
        self.real.to_string_lossy().into_owned()
    }

    /// A rule may name a link rather than its target.
    pub(super) fn for_policy(&self) -> Vec<String> {
        let climbs = self.written.components().any(|part| part == Component::ParentDir);
        let link = (self.written != self.real && !climbs).then(|| self.written.to_string_lossy());
        [self.shown()].into_iter().chain(link.map(Into::into)).collect()
    }

    /// An approval may come much later than its question. Blocks.
    fn confirm(real: &Path) -> io::Result<()> {
        match resolve(real, &mut 0)? == real {
            true => Ok(()),
            false => Err(io::Error::other("the path has come to lead elsewhere")),
        }
    }
}

/// Follows every link, also one to what does not exist yet. Blocks.
fn resolve(path: &Path, links: &mut usize) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
        if let Ok(target) = std::fs::read_link(&real) {
            *links += 1;
            if *links > MAX_LINKS {
                return Err(io::Error::other("the path has too many links"));
            }
            real.pop();
            real = resolve(&real.join(target), links)?;
        }
    }
    Ok(real)
}

#[derive(Deserialize)]
struct Read {
    #[serde(alias = "file_path")]
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(super) async fn read(call: Use<'_>) -> Outcome {
    let Read { path, offset, limit } = call.arguments()?;
    let place = Place::find(&call, &path).await?;
    call.show(ItemKind::FileRead, ItemFields::default().with_path(place.shown())).await;
    call.permit(Action::read(place.for_policy())).await?;
    let read = move || {
        Place::confirm(&place.real)?;
        let bytes = text_file::bytes(&place.real)?;
        match infer::get(&bytes).map(|it| it.mime_type()).filter(|it| images::TYPES.contains(it)) {
            Some(media_type) => image(media_type, BASE64_STANDARD.encode(bytes)),
            None => page(&text_file::decode(&bytes)?.text, offset, limit).map(Part::Text),
        }
    };
    Ok(vec![call.on_disk(read).await?].into())
}

pub(super) fn image(media_type: &str, base64: String) -> io::Result<Part> {
    if !images::TYPES.contains(&media_type) || base64.len() > images::MAX_BASE64_BYTES {
        return Err(io::Error::other("the image is too large, or of a type that models refuse"));
    }
    Ok(Part::Image(Image::new(media_type, base64)))
}

pub(super) fn page(text: &str, offset: Option<usize>, limit: Option<usize>) -> io::Result<String> {
    let (first, all) = (offset.unwrap_or(1).max(1), text.lines().count());
    if first > all.max(1) {
        return Err(io::Error::other(format!("the file has only {all} lines")));
    }
    let limit = limit.filter(|limit| *limit > 0).unwrap_or(PAGE_LINES).min(PAGE_LINES);
    let (mut page, mut last) = (String::new(), first - 1);
    for line in text.lines().skip(first - 1).take(limit) {
        if page.len() + line.len() > PAGE_BYTES && !page.is_empty() {
            break;
        }
        page.push_str(&line[..line.floor_char_boundary(PAGE_BYTES)]);
        page.push_str(if line.len() > PAGE_BYTES { " [the line goes on]\n" } else { "\n" });
        last += 1;
    }
    if last < all {
        page += &format!("[lines {first} to {last} of {all}; go on with offset {}]", last + 1);
    }
    Ok(page)
}

#[derive(Deserialize)]
struct Write {
    #[serde(alias = "file_path")]
    path: String,
    content: String,
}

pub(super) async fn write(call: Use<'_>) -> Outcome {
    let Write { path, content } = call.arguments()?;
    change(&call, &path, move |_| Ok(content)).await
}

#[derive(Deserialize)]
struct Edit {
    #[serde(alias = "file_path")]
    path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

pub(super) async fn edit(call: Use<'_>) -> Outcome {
    let edit: Edit = call.arguments()?;
    change(&call, &edit.path.clone(), move |file| edit.apply(file)).await
}

impl Edit {
    fn apply(&self, file: Option<&TextFile>) -> Result<String, String> {
        let file = file.ok_or("There is no such file. Use `write` to create one.")?;
        if !file.is_utf8 {
            return Err("The file is not UTF-8, so an edit would damage it.".to_owned());
        }
        // `read` shows no carriage returns.
        let has_crlf = file.text.contains("\r\n")
            && !(self.old_string.contains('\n') && file.text.contains(&self.old_string));
        let as_saved = |text: &str| match has_crlf {
            true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => text.to_owned(),
        };
        let (old, new) = (as_saved(&self.old_string), as_saved(&self.new_string));
        match file.text.matches(&old).count() {
            _ if old.is_empty() => Err("`old_string` is empty.".to_owned()),
            0 => Err("`old_string` is not in the file. Read it, and copy the text exactly.".into()),
            count @ 2.. if self.replace_all != Some(true) => {
                Err(format!("`old_string` occurs {count} times. Give more of the text around it."))
            }
            _ => Ok(file.text.replace(&old, &new)),
        }
    }
}

/// Shows the diff, asks, and writes.
async fn change(
    call: &Use<'_>,
    path: &str,
    make: impl FnOnce(Option<&TextFile>) -> Result<String, String> + Send + 'static,
) -> Outcome {
    let place = Place::find(call, path).await?;
    call.show(ItemKind::FileChange, ItemFields::default().with_path(place.shown())).await;
    // The diff and the errors of an edit tell what a file holds.
    let real = place.real.clone();
    let exists = call.on_disk(move || Ok(real.exists())).await?;
    if exists {
        call.permit(Action::read(place.for_policy())).await?;
    }
    let (real, cwd, shown) = (place.real.clone(), call.tools.setup.cwd.clone(), place.shown());
    let draft = move || {
        Place::confirm(&real)?;
        let before = if exists { existing(&real)? } else { None };
        let old = before.as_deref().map(text_file::decode).transpose()?;
        let new = make(old.as_ref()).map_err(io::Error::other)?;
        let change = diff::between(&cwd, &shown, old.as_ref().map(|it| &*it.text), Some(&new));
        let keeps_mark = old.is_some_and(|old| old.has_mark && old.is_utf8);
        let mark = if keeps_mark && !new.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        Ok((before, format!("{mark}{new}"), change))
    };
    let (before, content, change) = call.on_disk(draft).await?;
    call.show(ItemKind::FileChange, ItemFields::default().with_changes(vec![change])).await;
    call.permit(Action::edit(place.for_policy())).await?;
    let save = move || {
        Place::confirm(&place.real)?;
        if existing(&place.real)? != before {
            return Err(io::Error::other("the file has changed in the meantime; read it again"));
        }
        place.real.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        fs_err::write(&place.real, content)
    };
    call.on_disk(save).await?;
    Ok(Output::only_for_model("Saved."))
}

fn existing(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match text_file::bytes(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some),
    }
}
