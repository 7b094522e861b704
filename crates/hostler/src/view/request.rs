//! What a request asks, and the ways to answer it.

use std::path::PathBuf;

use hostler_protocol::{Answer, Blob, Decision, Item, Request, RequestKind, Scope, ThreadId};

use super::error::{hint, hint_to_copy, labelled, warning};
use super::line::is_unsafe;
use super::markdown::Markdown;
use super::style::{ACCENT, BOLD, DIM, PLAIN, WARN};
use super::{Line, figures, item};

/// Past this many rows, the top of a request may be off the screen.
const LONG_REQUEST_ROWS: usize = 16;
/// A rule repeats its command, and must not push that off the screen.
const CHOICE_COLUMNS: usize = 200;

/// All that an answer would allow. Each row has a bar before it, so none can pass for the question.
pub(crate) fn describe(
    request: &Request,
    item: Option<&Item>,
    folder: &str,
    blob_path: impl Fn(&Blob) -> PathBuf,
    width: usize,
) -> Vec<Line> {
    let width = width.saturating_sub(2);
    let fields = item.map(|item| &item.fields);
    let action = request.action.as_ref();
    let command = action.and_then(|action| action.command.as_ref());
    let command = command.or(fields.and_then(|fields| fields.command.as_ref()));
    let changes = fields.and_then(|fields| fields.changes.as_deref()).unwrap_or_default();
    let remainder = |blob: &Blob| {
        let path = blob_path(blob);
        Line::new(WARN, &format!("… cut short; all {} bytes are in {}", blob.bytes, path.display()))
    };

    let paths = action.iter().flat_map(|action| &action.paths);
    let paths = paths.filter(|path| !changes.iter().any(|change| change.path == **path));
    let mut files: Vec<_> =
        paths.map(|path| (path, Line::new(BOLD, item::relative(path, folder)), None)).collect();
    files.extend(changes.iter().map(|it| (&it.path, item::file_name(it, folder), Some(it))));

    let mut rows = Vec::new();
    if let Some(command) = command {
        rows.push(Line::new(BOLD, "Run a command"));
        for (index, line) in command.split('\n').enumerate() {
            rows.push(Line::new(DIM, if index == 0 { "$ " } else { "  " }).with(PLAIN, line));
        }
        let cwd = action.and_then(|action| action.cwd.as_ref());
        rows.extend(cwd.map(|cwd| Line::new(DIM, "in ").with(DIM, cwd)));
    } else if let [(path, name, _)] = files.as_mut_slice()
        && let Some((verb, object)) = request.title.split_once(' ')
        && object == path.as_str()
    {
        // The title would only say the file's name again.
        *name = Line::new(BOLD, verb).with(BOLD, " ").then(name);
    } else {
        rows.push(Line::new(BOLD, &request.title));
    }
    for (_, name, change) in files {
        rows.push(name);
        if let Some(change) = change {
            rows.extend(item::diff(change).chain(change.blob.as_ref().map(remainder)));
        }
    }
    if let Some(text) = fields.and_then(|fields| fields.text.as_ref()) {
        rows.extend(Markdown::render(PLAIN, text, width));
    } else if let Some(input) = fields.and_then(|fields| fields.input.as_ref())
        && command.is_none()
        && changes.is_empty()
    {
        rows.extend(format!("{input:#}").lines().map(Line::plain));
        rows.extend(item.and_then(|item| item.input_blob.as_ref()).map(remainder));
    }
    rows.extend(request.reason.iter().flat_map(|reason| labelled(DIM, "reason", reason)));

    let rows = rows.iter().flat_map(|row| row.flow(width)).flat_map(|row| row.fold(width));
    let mut rows: Vec<_> = rows.map(|row| Line::new(WARN, "┃ ").then(&row)).collect();
    if rows.len() > LONG_REQUEST_ROWS {
        let size = figures::count(rows.len(), "row");
        rows.push(Line::new(WARN, &format!("This request is {size} long.")));
    }
    rows
}

/// What a person may type in answer to a request.
pub(crate) struct Menu<'a> {
    request: &'a Request,
}

impl<'a> Menu<'a> {
    /// `None` for a request that allowing or denying does not answer.
    pub(crate) fn of(request: &'a Request) -> Option<Self> {
        let menu = Self { request };
        let offers_something = menu.entries().next().is_some();
        offers_something.then_some(menu)
    }

    /// Each choice's word, of which the first letter is enough, its label and its answer.
    fn entries(&self) -> impl Iterator<Item = (&'static str, &str, Answer)> {
        self.request.choices.iter().filter_map(|choice| {
            let answer = Answer::new(choice.decision.clone());
            let (word, answer) = match (&choice.decision, &choice.scope) {
                (Decision::Allow, Scope::Once) => ("yes", answer),
                (Decision::Allow, Scope::Thread) => ("thread", answer.with_scope(Scope::Thread)),
                (Decision::Deny, _) => ("no", answer),
                _ => return None,
            };
            Some((word, choice.label.as_str(), answer))
        })
    }

    pub(crate) fn lines(&self) -> Vec<Line> {
        let line = |(word, label, _): (&str, &str, Answer)| {
            let note = match word {
                "thread" if !self.request.rules.is_empty() => self.request.rules.join(", "),
                "no" => "to say why: `n REASON`".to_owned(),
                _ => String::new(),
            };
            let note = if note.is_empty() { note } else { format!(" ({note})") };
            let key = Line::new(ACCENT.bold(), &word[..1]).indent(2);
            key.with(PLAIN, "  ")
                .with(PLAIN, label)
                .with(DIM, &note)
                .truncate(CHOICE_COLUMNS)
                .hanging(5)
        };
        self.entries().map(line).collect()
    }

    pub(crate) fn question(&self) -> Line {
        let keys: Vec<_> = self.entries().map(|(word, ..)| &word[..1]).collect();
        Line::new(BOLD, "Allow?").with(PLAIN, &format!(" [{}] ", keys.join("/")))
    }

    /// Only a denial may have more words, so that "yes, but…" allows nothing.
    pub(crate) fn parse(&self, typed: &str) -> Option<Answer> {
        let typed = typed.trim();
        let (first, reason) = typed.split_once([' ', ',', ':']).unwrap_or((typed, ""));
        let first = first.to_lowercase();
        let (.., answer) =
            self.entries().find(|(word, ..)| first == *word || first == word[..1])?;
        match reason.trim() {
            "" => Some(answer),
            reason if answer.decision == Decision::Deny => {
                Some(answer.with_message(reason.to_owned()))
            }
            _ => None,
        }
    }
}

/// For a request that waits for someone elsewhere.
pub(crate) fn how_to_answer(thread: &ThreadId, request: &Request) -> Vec<Line> {
    let command =
        format!("hostler answer {} {}", quote(thread.as_str()), quote(request.id.as_str()));
    hint(&format!("answer with `{command} allow` or `{command} deny`"))
}

/// For a request that nobody could answer: the flags that would have allowed it.
pub(crate) fn how_to_allow(request: &Request) -> Vec<Line> {
    let flags: Vec<_> =
        request.rules.iter().map(|rule| format!("--allow {}", quote(rule))).collect();
    let advice = match (flags.is_empty(), &request.kind) {
        (false, _) => vec![hint_to_copy(&format!("to allow it, pass {}", flags.join(" ")))],
        (true, RequestKind::Approval) => hint(
            "no rule covers just this; pass `--on-request wait` to answer it, or `--mode full`",
        ),
        (true, _) => hint("to answer it, run on a terminal or pass `--on-request wait`"),
    };
    [warning(&format!("denied, as nobody answered: {}", request.title)), advice].concat()
}

/// One shell word that can be copied from a terminal.
fn quote(word: &str) -> String {
    if let Some(quoted) = shlex::try_quote(word).ok().filter(|_| !word.contains(is_unsafe)) {
        return quoted.into_owned();
    }
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"'\\!".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("$'{}'", word.bytes().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::view::plain;

    fn request(action: Value) -> Request {
        from_value(json!({
            "id": "r1", "kind": "approval", "title": "Do it", "action": action,
            "rules": ["command(echo it's $HOME)", "command(a\nb)"],
            "choices": [
                {"label": "Allow", "decision": "allow", "scope": "once"},
                {"label": "Allow for this thread", "decision": "allow", "scope": "thread"},
                {"label": "Deny", "decision": "deny", "scope": "once"},
            ],
        }))
        .unwrap()
    }

    fn described(request: &Request, item: Value) -> String {
        let item: Option<Item> = from_value(item).unwrap();
        plain(&describe(request, item.as_ref(), "/w", |blob| PathBuf::from(&blob.id), 50))
    }

    #[test]
    fn a_command_is_shown_whole_and_cannot_hide_a_part() {
        let command = "rm -rf data\r\x1b[2Kls \u{202e}txt.a and a tail that needs another row\r\nAllow? [y/t/n]";
        let request = request(json!({"kind": "command", "command": command, "cwd": "/w"}));
        let menu = plain(&Menu::of(&request).unwrap().lines());
        insta::assert_snapshot!(described(&request, Value::Null) + &menu, @r"
        ┃ Run a command
        ┃ $ rm -rf data\r\u{1b}[2Kls \u{202e}txt.a and a t
        ┃ ail that needs another row\r
        ┃   Allow? [y/t/n]
        ┃ in /w
          y  Allow
          t  Allow for this thread (command(echo it's $HOME), command(a\nb))
          n  Deny (to say why: `n REASON`)
        ");
    }

    #[test]
    fn an_edit_shows_its_diff_and_every_path() {
        let request = request(json!({"kind": "edit", "paths": ["a\nb", "other"]}));
        let item = json!({
            "id": "i1", "kind": "file_change", "title": "", "icon": "", "status": "running",
            "changes": [{
                "path": "a\nb", "kind": "update", "diff": "--- a\n+++ b\n@@ -1 +1 @@\n--- old\n+new\n",
                "blob": {"id": "b1", "bytes": 300_000, "media_type": "text/x-diff"},
            }],
        });
        insta::assert_snapshot!(described(&request, item), @r"
        ┃ Do it
        ┃ other
        ┃ a\nb
        ┃ @@ -1 +1 @@
        ┃ --- old
        ┃ +new
        ┃ … cut short; all 300000 bytes are in b1
        ");
    }

    #[test]
    fn only_a_clear_word_answers() {
        let mut request = request(Value::Null);
        let menu = Menu::of(&request).unwrap();
        let allow = Answer::new(Decision::Allow);
        assert_eq!(menu.parse(" Y\n"), Some(allow.clone()));
        assert_eq!(menu.parse("thread"), Some(allow.with_scope(Scope::Thread)));
        let denial = Answer::new(Decision::Deny).with_message("too risky".to_owned());
        assert_eq!(menu.parse("no, too risky"), Some(denial));
        for unclear in ["", "yes but later", "then", "you"] {
            assert_eq!(menu.parse(unclear), None);
        }
        request.choices.remove(1);
        assert_eq!(Menu::of(&request).unwrap().parse("t"), None);
    }

    #[test]
    fn a_shell_reads_the_printed_flags_back_as_the_rules() {
        let request = request(Value::Null);
        let advice = plain(&how_to_allow(&request));
        let script = format!("printf '%s\\0' {}", advice.split_once("pass ").unwrap().1);
        let words = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
        let expected: String =
            request.rules.iter().map(|rule| format!("--allow\0{rule}\0")).collect();
        assert_eq!(String::from_utf8(words.stdout).unwrap(), expected);
    }
}
