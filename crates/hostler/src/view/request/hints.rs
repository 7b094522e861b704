//! What to do about a request that is not asked on this terminal.

use hostler_protocol::{Request, RequestKind, ThreadId};
use serde_json::{Map, Value};

use super::Field;
use crate::view::Line;
use crate::view::error::{hint, hint_to_copy, warning};
use crate::view::line::is_unsafe;

/// For a request that waits for someone elsewhere.
pub(crate) fn how_to_answer(thread: &ThreadId, request: &Request) -> Vec<Line> {
    let thread = quote(thread.as_str());
    let command = format!("hostler answer {thread} {}", quote(request.id.as_str()));
    let submit = |words: String| {
        format!(
            "answer with `{command} submit {words}`, or on a terminal with \
             `hostler attach {thread}`; `{command} dismiss` declines"
        )
    };
    hint(&match (&request.kind, request.questions.as_slice()) {
        (RequestKind::Question, all) if all.iter().any(|question| question.secret) => format!(
            "an answer is secret, so give it on a terminal, with `hostler attach {thread}`; \
             `{command} dismiss` declines"
        ),
        (RequestKind::Question, [_]) => submit("ANSWER".to_owned()),
        (RequestKind::Question, several) => {
            let words: Vec<_> = several.iter().map(|it| quote(&it.id) + "=ANSWER").collect();
            submit(words.join(" "))
        }
        (RequestKind::Form, _) => {
            let fields = Field::all(request).into_iter();
            let values: Map<_, _> = fields.map(|it| (it.key.clone(), it.example())).collect();
            submit(format!("--values {}", quote(&Value::Object(values).to_string())))
        }
        (RequestKind::ToolCall, _) => {
            format!("answer with `{command} submit --result JSON` or `{command} deny ERROR`")
        }
        (RequestKind::Plan, _) => {
            format!("approve it with `{command} allow`, or reject it with `{command} deny REMARK`")
        }
        _ => format!("answer with `{command} allow` or `{command} deny`"),
    })
}

/// For a request that closed unanswered, which `--on-request deny` has `chosen`, or not.
pub(crate) fn how_to_allow(request: &Request, chosen: bool) -> Vec<Line> {
    let flags: Vec<_> =
        request.rules.iter().map(|rule| format!("--allow {}", quote(rule))).collect();
    let here = if chosen { "leave that flag out" } else { "run on a terminal" };
    let to = |verb| format!("to {verb}, {here}, or pass `--on-request wait`");
    let (fate, advice) = match &request.kind {
        RequestKind::Question => {
            ("skipped", hint(&(to("answer it") + "; or put the answer in the prompt")))
        }
        RequestKind::Form => ("skipped", hint(&to("fill it in"))),
        RequestKind::ToolCall => {
            ("not run", hint("pass `--on-request wait` to let its owner answer"))
        }
        RequestKind::Plan => {
            let later = "; to carry it out, go on with the thread in another `--mode`";
            ("not approved", hint(&(to("review it") + later)))
        }
        _ if flags.is_empty() => (
            "denied",
            hint(
                "no rule covers just this; pass `--on-request wait` to answer it, or `--mode full`",
            ),
        ),
        _ => ("denied", vec![hint_to_copy(&format!("to allow it, pass {}", flags.join(" ")))]),
    };
    let why = if chosen { "`--on-request deny` says" } else { "nobody answered" };
    [warning(&format!("{fate}, as {why}: {}", request.title)), advice].concat()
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
