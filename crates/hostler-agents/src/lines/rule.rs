//! A rule: which lines it is for, what they mean, and where in them the facts are.

use std::path::Path;

use hostler_protocol::{
    ChangeKind, ErrorCategory, Failure, ItemFields, ItemKind, ItemStatus, Timestamp,
};
use hostler_provider::{ItemReport, diff};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::matcher::{Matcher, pattern};
use super::usage::UsagePicks;
use crate::row::Pattern;
use crate::row::failure::sort;
use crate::row::pick::{Pointer, as_text, first, text};
use crate::shell::unwrap_shell;

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) struct Rule {
    when: When,
    pub(super) means: Meaning,
}

enum When {
    Line(Matcher),
    /// The program has exited in a turn, and a line of its stderr has this.
    Stderr(Pattern),
}

#[derive(Deserialize)]
#[serde(tag = "means", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Meaning {
    Session {
        id: Pointer,
        model: Option<Pointer>,
    },
    Usage(UsagePicks),
    Message(Prose),
    Reasoning(Prose),
    Command(Call),
    FileChange(Call),
    FileRead(Call),
    Search(Call),
    Web(Call),
    Tool(Call),
    Notice {
        message: Pointer,
    },
    Retry(Trouble),
    /// The turn fails with this when it ends, unless a retry or more work comes first.
    Error(Trouble),
    Failure(Trouble),
    Lost(Trouble),
    End {},
    Nothing {},
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Prose {
    pub(super) delta: Option<Pointer>,
    /// All of it, which ends it.
    pub(super) text: Option<Pointer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    /// Without one, each line is a whole call.
    pub(super) id: Option<Pointer>,
    command: Option<Pointer>,
    path: Option<Pointer>,
    /// For each path: `add`, `update` or `delete`.
    change: Option<Pointer>,
    tool: Option<Pointer>,
    server: Option<Pointer>,
    input: Option<Pointer>,
    output: Option<Pointer>,
    exit_code: Option<Pointer>,
    done: Option<Matcher>,
    failed: Option<Matcher>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trouble {
    message: Option<Pointer>,
    status: Option<Pointer>,
    resets_at: Option<Pointer>,
    category: Option<ErrorCategory>,
}

impl TryFrom<Map<String, Value>> for Rule {
    type Error = String;

    fn try_from(mut table: Map<String, Value>) -> Result<Self, String> {
        let when = match (table.remove("match"), table.remove("stderr")) {
            (Some(_), Some(_)) => return Err("a rule has `match` or `stderr`, not both".to_owned()),
            (None, Some(source)) => When::Stderr(pattern(&source)?),
            (places, None) => {
                let matcher = places.map(Matcher::deserialize).transpose();
                When::Line(matcher.map_err(|error| error.to_string())?.unwrap_or_default())
            }
        };
        let means = Meaning::deserialize(Value::Object(table)).map_err(|it| it.to_string())?;
        let rule = Self { when, means };
        rule.problem().map_or(Ok(rule), Err)
    }
}

impl Rule {
    fn problem(&self) -> Option<String> {
        let ends_turn = matches!(self.means, Meaning::Failure(_) | Meaning::Lost(_));
        if matches!(self.when, When::Stderr(_)) && !ends_turn {
            return Some("a `stderr` rule means `failure` or `lost`".to_owned());
        }
        match &self.means {
            Meaning::Message(prose) | Meaning::Reasoning(prose) => (prose.delta.is_some()
                == prose.text.is_some())
            .then(|| "this rule needs one of `delta` and `text`".to_owned()),
            Meaning::Retry(it) | Meaning::Error(it) | Meaning::Failure(it) => match &it.category {
                Some(ErrorCategory::Other(name)) => {
                    let known = ErrorCategory::NAMES.join(", ");
                    Some(format!("`{name}` is no category; there are {known}"))
                }
                _ => None,
            },
            means => means
                .call()
                .filter(|(_, call)| call.id.is_some() != call.done.is_some())
                .map(|_| "`id` and `done` go together".to_owned()),
        }
    }

    pub(super) fn fits(&self, line: &Value) -> bool {
        matches!(&self.when, When::Line(matcher) if matcher.fits(line))
    }

    /// The last line that fits.
    pub(super) fn find_in_stderr<'a>(&self, stderr: &'a str) -> Option<&'a str> {
        let When::Stderr(pattern) = &self.when else { return None };
        stderr.lines().rfind(|line| pattern.find(line).is_some())
    }
}

impl Meaning {
    pub(super) fn call(&self) -> Option<(ItemKind, &Call)> {
        Some(match self {
            Self::Command(call) => (ItemKind::Command, call),
            Self::FileChange(call) => (ItemKind::FileChange, call),
            Self::FileRead(call) => (ItemKind::FileRead, call),
            Self::Search(call) => (ItemKind::Search, call),
            Self::Web(call) => (ItemKind::Web, call),
            Self::Tool(call) => (ItemKind::Tool, call),
            _ => return None,
        })
    }
}

impl Call {
    pub(super) fn report(
        &self,
        key: String,
        kind: ItemKind,
        line: &Value,
        cwd: &Path,
    ) -> ItemReport {
        let server = text(&self.server, line).map(|server| server + ".").unwrap_or_default();
        let exit_code = first(&self.exit_code, line).and_then(|it| it.as_i64()?.try_into().ok());
        let mut fields = ItemFields::default()
            .with_command(text(&self.command, line).map(unwrap_shell))
            .with_tool(text(&self.tool, line).map(|tool| server + &tool))
            .with_input(first(&self.input, line).cloned())
            .with_output(text(&self.output, line));
        fields.exit_code = exit_code;
        let all =
            |place: &Option<Pointer>| place.as_ref().map(|it| it.all(line)).unwrap_or_default();
        let absolute = |path| cwd.join(&*as_text(path)).to_string_lossy().into_owned();
        let mut paths = all(&self.path).into_iter().map(absolute);
        if kind == ItemKind::FileChange {
            let mut kinds = all(&self.change).into_iter().map(Value::as_str);
            let change = |path: String| {
                let kind = match kinds.next().flatten() {
                    Some("add") => ChangeKind::Add,
                    Some("delete") => ChangeKind::Delete,
                    _ => ChangeKind::Update,
                };
                diff::from_hunks(cwd, &path, kind, "")
            };
            fields.changes =
                Some(paths.map(change).collect::<Vec<_>>()).filter(|it| !it.is_empty());
        } else {
            fields.path = paths.next();
        }
        let status = match (&self.done, &self.failed) {
            (Some(done), _) if !done.fits(line) => ItemStatus::Running,
            (_, Some(failed)) if failed.fits(line) => ItemStatus::Failed,
            _ => ItemStatus::Completed,
        };
        ItemReport::new(key, kind).with_status(status).with_fields(fields)
    }
}

impl Trouble {
    /// The whole line, if the rule points at no words.
    pub(super) fn message(&self, line: &Value) -> String {
        text(&self.message, line).unwrap_or_else(|| as_text(line).into_owned())
    }

    pub(super) fn failure(&self, line: &Value) -> Failure {
        let status = text(&self.status, line).and_then(|status| status.parse().ok());
        let mut failure = sort(self.message(line), status, None);
        if let Some(category) = &self.category {
            failure = Failure::new(category.clone(), failure.message)
                .with_status(failure.status)
                .with_code(failure.code);
        }
        failure.with_resets_at(first(&self.resets_at, line).and_then(time))
    }
}

/// From Unix seconds or RFC 3339.
fn time(value: &Value) -> Option<Timestamp> {
    match value.as_f64() {
        Some(seconds) => Timestamp::from_unix_millis((seconds * 1000.0) as i64),
        None => Timestamp::deserialize(value).ok(),
    }
}
