//! Finding files, and lines in them.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use hostler_protocol::{Action, ItemFields, ItemKind};
use hostler_provider::ItemReport;
use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::files::Place;
use super::{Outcome, Output, Refusal, Use, text_file};
use crate::api::ToolSpec;

pub(super) const NAME: &str = "search";

const MAX_HITS: usize = 500;
const MAX_LINE_BYTES: usize = 300;
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub(super) fn spec() -> ToolSpec {
    let text = json!({"type": "string"});
    super::spec(
        NAME,
        "Finds the lines that match the regular expression `pattern`, or with no pattern lists files. `path` is a \
         folder or file, and `glob` picks files, like *.rs. Hidden and ignored files are skipped.",
        json!({"pattern": text, "path": text, "glob": text}),
        &[],
    )
}

#[derive(Deserialize)]
struct Arguments {
    pattern: Option<String>,
    path: Option<String>,
    glob: Option<String>,
}

struct Search {
    root: PathBuf,
    cwd: PathBuf,
    regex: Option<Regex>,
    glob: Option<String>,
    /// Dead once the call is cancelled.
    caller: Weak<()>,
}

#[derive(Default)]
struct Found {
    lines: Vec<String>,
    /// Those whose content `lines` shows.
    files: Vec<String>,
}

pub(super) async fn search(call: Use<'_>) -> Outcome {
    let Arguments { pattern, path, glob } = call.arguments()?;
    let [pattern, path, glob] = [pattern, path, glob].map(|it| it.filter(|it| !it.is_empty()));
    let regex = pattern.as_deref().map(Regex::new).transpose();
    let regex = regex.map_err(|error| Refusal(format!("Bad `pattern`: {error}")))?;
    let place = Place::find(&call, path.as_deref().unwrap_or(".")).await?;
    let item = ItemReport::new(&call.key, ItemKind::Search)
        .with_title(pattern.or_else(|| glob.clone()))
        .with_fields(ItemFields::default().with_path(place.shown()));
    call.tools.host.report(item).await;
    call.permit(Action::search(place.for_policy())).await?;

    let (waiting, cwd) = (Arc::new(()), call.tools.setup.cwd.clone());
    let search = Search { root: place.real, cwd, regex, glob, caller: Arc::downgrade(&waiting) };
    let Found { lines, files } = call.on_disk(move || search.run()).await?;
    // One of them may be protected, or named by a deny rule.
    if !files.is_empty() {
        call.permit(Action::read(files)).await?;
    }
    let text = if lines.is_empty() { "Nothing was found.".to_owned() } else { lines.join("\n") };
    Ok(Output::from(call.shorten(&text, 1).await?).shown_as(text))
}

impl Search {
    fn run(self) -> io::Result<Found> {
        fs_err::metadata(&self.root)?;
        let mut picked = OverrideBuilder::new(&self.root);
        if let Some(glob) = &self.glob {
            picked.add(glob).map_err(io::Error::other)?;
        }
        // Given to the walk itself, a glob would bring back ignored files.
        let picked = picked.build().map_err(io::Error::other)?;
        let walk =
            WalkBuilder::new(&self.root).require_git(false).sort_by_file_name(Ord::cmp).build();
        let (mut found, began) = (Found::default(), Instant::now());
        for entry in walk.flatten() {
            let is_late = began.elapsed() > TIME_LIMIT || self.caller.strong_count() == 0;
            if is_late || found.lines.len() > MAX_HITS {
                break;
            }
            let path = entry.path();
            if !entry.file_type().is_some_and(|it| it.is_file())
                || picked.matched(path, false).is_ignore()
            {
                continue;
            }
            let name = path.strip_prefix(&self.cwd).unwrap_or(path).display();
            let Some(regex) = &self.regex else {
                found.lines.push(name.to_string());
                continue;
            };
            let Ok(file) = text_file::read(path) else { continue };
            let hits = file.text.lines().zip(1..).filter(|(line, _)| regex.is_match(line));
            let before = found.lines.len();
            found.lines.extend(hits.take(MAX_HITS + 1).map(|(line, number): (_, usize)| {
                format!("{name}:{number}:{}", &line[..line.floor_char_boundary(MAX_LINE_BYTES)])
            }));
            found.files.extend((found.lines.len() > before).then(|| path.display().to_string()));
        }
        if found.lines.len() > MAX_HITS || began.elapsed() > TIME_LIMIT {
            found.lines.truncate(MAX_HITS);
            found.lines.push("[The search stopped here. Narrow it to see the rest.]".to_owned());
        }
        Ok(found)
    }
}
