use hostler_protocol::{Answer, Decision, Scope, ThreadId};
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
    let command =
        "rm -rf data\r\x1b[2Kls \u{202e}txt.a and a tail that needs another row\r\nAllow? [y/t/n]";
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
    let advice = plain(&how_to_allow(&request, false));
    let script = format!("printf '%s\\0' {}", advice.split_once("pass ").unwrap().1);
    let words = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
    let expected: String = request.rules.iter().map(|rule| format!("--allow\0{rule}\0")).collect();
    assert_eq!(String::from_utf8(words.stdout).unwrap(), expected);
}

fn asking(kind: &str, more: Value) -> Request {
    let mut request = json!({"id": "r1", "kind": kind, "title": "The title"});
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    from_value(request).unwrap()
}

fn question(id: &str, labels: &[&str], multiple: bool, free_text: bool) -> Value {
    let options: Vec<_> = labels.iter().map(|label| json!({"label": label})).collect();
    json!({"id": id, "text": "Which?", "options": options, "multiple": multiple,
        "free_text": free_text, "secret": false})
}

fn form() -> Request {
    let schema = json!({"type": "object", "required": ["name", "count"], "properties": {
        "name": {"type": "string", "title": "Your name", "description": "In full", "minLength": 2},
        "count": {"type": "integer", "maximum": 9},
        "sure": {"type": "boolean", "default": true},
        "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}]},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}},
        "rest": {"type": ["object", "null"]},
    }});
    asking("form", json!({"reason": "Tell us", "schema": schema}))
}

#[test]
fn a_question_takes_numbers_labels_and_the_users_own_words() {
    let colours = ["Red", "Sky blue", "Black, matt"];
    for (labels, multiple, free_text, typed, expected) in [
        (&colours[..], false, false, "2", Some(json!("Sky blue"))),
        (&colours, false, false, " red ", Some(json!("Red"))),
        (&colours, false, false, "0", None),
        (&colours, false, false, "1,2", None),
        (&colours, false, true, "", None),
        (&colours, false, true, "8080", Some(json!("8080"))),
        (&colours, true, false, "1 2, 1", Some(json!(["Red", "Sky blue"]))),
        (&colours, true, false, "sky blue, black, matt", Some(json!(["Sky blue", "Black, matt"]))),
        (&colours, true, false, "1, green", None),
        (&colours, true, true, "1, green, or 2", Some(json!(["Red", "green, or 2"]))),
        (&colours, true, true, "2 of each", Some(json!(["2 of each"]))),
        (&["2", "4"], false, false, "2", Some(json!("2"))),
        (&["2", "4"], false, false, "1", None),
    ] {
        let questions = [question("q", labels, multiple, free_text)];
        let field = Field::all(&asking("question", json!({"questions": questions}))).remove(0);
        assert_eq!(field.parse(typed).ok(), expected.map(Some), "{typed}");
    }
}

#[test]
fn a_form_takes_what_its_schema_does() {
    let fields = Field::all(&form());
    for (key, typed, expected) in [
        ("name", "42", Some(Some(json!("42")))),
        ("name", "x", None),
        ("name", "", None),
        ("count", "3", Some(Some(json!(3)))),
        ("count", "3.5", None),
        ("count", "10", None),
        ("count", "three", None),
        ("sure", "", Some(Some(json!(true)))),
        ("sure", "No", Some(Some(json!(false)))),
        ("size", "small", Some(Some(json!("s")))),
        ("size", "", Some(None)),
        ("tags", "2", Some(Some(json!(["b"])))),
        ("rest", r#"{"a": 1}"#, Some(Some(json!({"a": 1})))),
    ] {
        let field = fields.iter().find(|field| field.key == key).unwrap();
        assert_eq!(field.parse(typed).ok(), expected, "{key} {typed}");
    }
}

#[test]
fn each_kind_of_request_has_its_own_description_and_hints() {
    let several = [question("a", &["Red"], true, true), question("b c", &[], false, true)];
    let mut secret = question("key", &[], false, true);
    secret["secret"] = json!(true);
    let requests = [
        asking("question", json!({"questions": several})),
        asking("question", json!({"questions": [secret]})),
        form(),
        asking("plan", Value::Null),
    ];
    let shown = requests.map(|request| {
        let hints = [how_to_answer(&ThreadId::new("t"), &request), how_to_allow(&request, false)];
        described(&request, Value::Null) + &plain(&hints.concat())
    });
    insta::assert_snapshot!(shown.join("\n"), @r#"
    ┃ The title
    ┃ Which? (id: a; several; or other text)
    ┃   •  Red
    ┃ Which? (id: b c)
    hint: answer with `hostler answer t r1 submit a=ANSWER 'b c'=ANSWER`, or on a terminal with `hostler attach t`; `hostler answer t r1 dismiss` declines
    warning: skipped, as nobody answered: The title
    hint: to answer it, run on a terminal, or pass `--on-request wait`; or put the answer in the prompt

    ┃ Which? (id: key)
    hint: an answer is secret, so give it on a terminal, with `hostler attach t`; `hostler answer t r1 dismiss` declines
    warning: skipped, as nobody answered: The title
    hint: to answer it, run on a terminal, or pass `--on-request wait`; or put the answer in the prompt

    ┃ Tell us
    ┃ Your name (id: name)
    ┃ In full
    ┃ count
    ┃ sure (optional)
    ┃ size (optional)
    ┃   •  s (Small)
    ┃ tags (several; optional)
    ┃   •  a
    ┃   •  b
    ┃ rest (optional)
    hint: answer with `hostler answer t r1 submit --values '{"name":"…","count":0,"sure":true,"size":"s","tags":["a"],"rest":"…"}'`, or on a terminal with `hostler attach t`; `hostler answer t r1 dismiss` declines
    warning: skipped, as nobody answered: The title
    hint: to fill it in, run on a terminal, or pass `--on-request wait`

    ┃ The title
    hint: approve it with `hostler answer t r1 allow`, or reject it with `hostler answer t r1 deny REMARK`
    warning: not approved, as nobody answered: The title
    hint: to review it, run on a terminal, or pass `--on-request wait`; to carry it out, go on with the thread in another `--mode`
    "#);
}
