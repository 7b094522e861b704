use serde_json::{Value, from_value, json};

use super::*;
use crate::view::plain;

fn at(millis: i64) -> Timestamp {
    Timestamp::from_unix_millis(millis).unwrap()
}

fn item(phase: &str, id: &str, kind: &str, more: Value) -> Value {
    let status = if phase == "ended" { "completed" } else { "running" };
    let mut item = json!({"id": id, "kind": kind, "title": "", "icon": "", "status": status});
    item.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    json!({"type": format!("item.{phase}"), "item": item})
}

fn delta(id: &str, kind: &str, text: &str) -> Value {
    let field = if kind == "command" { "output" } else { "text" };
    json!({"type": "item.delta", "item_id": id, "kind": kind, "field": field, "text": text})
}

fn view_after(detail: Detail, bodies: &[Value]) -> TurnView {
    let mut view = TurnView::new(detail, "/w", |blob| PathBuf::from("/blobs").join(&blob.id), 60);
    view.show_prompts();
    for body in bodies {
        let body = from_value(body.clone()).unwrap();
        assert!(!matches!(body, EventBody::Other(_)), "malformed: {body:?}");
        view.handle(&Event::new(1, at(0), ThreadId::new("abc"), None, body));
    }
    view
}

/// Each row after the stream that it is for.
fn shown(detail: Detail, bodies: &[Value]) -> String {
    let rows = view_after(detail, bodies).take_rows().into_iter();
    plain(&rows.map(|(to, row)| Line::plain(&format!("{to:?}| ")).then(&row)).collect::<Vec<_>>())
}

fn busy_turn() -> Vec<Value> {
    let change = json!({"path": "/w/a.rs", "kind": "update", "diff": "--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-old\n+new\n"});
    let output = "1\n2\n3\n4\n\x1b[31mred\x1b[0m\n10%\r100%\r\nlast\n";
    vec![
        item("ended", "p", "prompt", json!({"text": "Fix it"})),
        item("started", "r", "reasoning", Value::Null),
        delta("r", "reasoning", "First, the tests."),
        item("ended", "r", "reasoning", json!({"text": "First, the tests."})),
        item(
            "ended",
            "c",
            "command",
            json!({"command": "make", "status": "failed", "exit_code": 2, "output": output}),
        ),
        item("ended", "e", "file_change", json!({"title": "/w/a.rs", "changes": [change]})),
        item("started", "d", "delegation", json!({"title": "Explore"})),
        item(
            "ended",
            "f",
            "file_read",
            json!({"title": "/w/b.rs", "path": "/w/b.rs", "parent": "d"}),
        ),
        item("ended", "m", "message", json!({"text": "Found it.", "parent": "d"})),
        item("ended", "d", "delegation", json!({"title": "Explore"})),
        item("started", "x", "command", json!({"command": "rm -r a\nls"})),
        json!({"type": "request.opened", "request": {"id": "r1", "kind": "approval", "title": "", "item_id": "x"}}),
        json!({"type": "request.closed", "request_id": "r1", "outcome": "answered",
            "answer": {"decision": "deny"}, "by": {"kind": "rule", "rule": "command(rm *)"}}),
        item("ended", "x", "command", json!({"command": "rm -r a\nls", "status": "denied"})),
        item("started", "w", "message", Value::Null),
        delta("w", "message", "Half a"),
        item("ended", "w", "message", json!({"text": "Half a", "status": "withdrawn"})),
        json!({"type": "notice", "code": "retry", "message": "the connection dropped"}),
        item("started", "a", "message", Value::Null),
        delta("a", "message", "It is "),
        item("ended", "a", "message", json!({"text": "It is **fixed**."})),
        json!({"type": "turn.ended", "outcome": "completed", "text": "", "provider": "p", "files": [],
            "duration_ms": 1500, "usage": {"input_tokens": 100, "output_tokens": 10}, "attempts": []}),
    ]
}

#[test]
fn a_terminal_gets_the_whole_turn() {
    insta::assert_snapshot!(shown(Detail::Full, &busy_turn()), @r"
    Err| > Fix it
    Err|
    Err| ┊ First, the tests.
    Err|
    Err| ✗ $ make (exit 2)
    Err|   … 2 earlier lines
    Err|   3
    Err|   4
    Err|   red
    Err|   100%
    Err|   last
    Err| ✓ Edit a.rs (+1 -1)
    Err|   @@ -1 +1 @@
    Err|   -old
    Err|   +new
    Err| • Explore
    Err|   ✓ Read b.rs
    Err|   Found it.
    Err| ✓ Explore
    Err| ⊘ $ rm -r a … (denied by rule command(rm *))
    Out|
    Out| Half a
    Out| [the text above was withdrawn]
    Err|
    Err| retrying: the connection dropped
    Out|
    Out| It is fixed.
    Err|
    Err| completed in 1.5s · thread abc · tokens: 100 in, 10 out
    ");
}

#[test]
fn a_pipe_gets_progress_on_stderr_and_json_gets_none() {
    insta::assert_snapshot!(shown(Detail::Progress, &busy_turn()), @r"
    Err| ✗ $ make (exit 2)
    Err| ✓ Edit a.rs (+1 -1)
    Err| • Explore
    Err|   ✓ Read b.rs
    Err| ✓ Explore
    Err| ⊘ $ rm -r a … (denied by rule command(rm *))
    Err| retrying: the connection dropped
    Err| completed in 1.5s · thread abc · tokens: 100 in, 10 out
    ");
    assert_eq!(shown(Detail::Nothing, &busy_turn()), "");
}

#[test]
fn text_that_ends_unlike_its_preview_is_shown_again() {
    let turn = [
        item("started", "a", "message", Value::Null),
        delta("a", "message", "Yes"),
        item("ended", "a", "message", json!({"text": "No"})),
    ];
    assert_eq!(
        shown(Detail::Full, &turn),
        "Out| Yes\nOut| [the text above was replaced]\nOut| No\n"
    );
}

#[test]
fn unfinished_text_and_running_tools_show_above_the_spinner() {
    let view = view_after(
        Detail::Full,
        &[
            json!({"type": "turn.started", "origin": "user"}),
            item("started", "c", "command", json!({"command": "make"})),
            delta("c", "command", &"語".repeat(5000)),
            delta("c", "command", "\nb\nc\nd"),
            item("started", "a", "message", Value::Null),
            delta("a", "message", "While it *builds*"),
        ],
    );
    insta::assert_snapshot!(plain(&[view.live_text(), view.live_status(at(61_200))].concat()), @r"
    While it builds

    • $ make
      b
      c
      d
    ⠹ Working · 1m 01s
    ");
}

#[test]
fn a_plan_is_there_to_review_whether_or_not_its_item_has_ended() {
    let request = json!({"id": "r1", "kind": "plan", "title": "", "item_id": "p"});
    let request: Request = from_value(request).unwrap();
    let open = vec![item("started", "p", "plan", Value::Null), delta("p", "plan", "Do it")];
    for turn in [open, vec![item("ended", "p", "plan", json!({"text": "Do it"}))]] {
        let rows = view_after(Detail::Nothing, &turn).describe(&request, 60);
        assert!(plain(&rows).ends_with("┃ Do it\n"));
    }
}

fn rich_turn() -> Vec<Value> {
    let blob = json!({"id": "b1.png", "bytes": 1234, "media_type": "image/png"});
    let todos = |first, second| json!({"todos": [{"text": "Read", "status": first}, {"text": "Mend", "status": second}]});
    let settings =
        |kind, provider| json!({"type": kind, "cwd": "/w", "provider": provider, "mode": "full"});
    let child = |id, parent| item("ended", id, "command", json!({"command": id, "parent": parent}));
    let server = json!({"command": "serve", "background": true});
    let mut unfinished = todos("completed", "in_progress");
    unfinished["status"] = json!("interrupted");
    vec![
        settings("thread.created", "one"),
        settings("thread.updated", "two"),
        json!({"type": "turn.started", "origin": "user"}),
        item(
            "ended",
            "p",
            "prompt",
            json!({"text": "Look", "attachments": [{"path": "/w/a.png", "blob": blob}]}),
        ),
        json!({"type": "session.started", "provider": "two", "native_id": "n", "origin": "handoff",
            "context_lost": true, "reason": "it is new here", "capabilities": {}}),
        item("started", "t", "todos", todos("in_progress", "pending")),
        item("started", "a", "delegation", json!({"title": "Left"})),
        item("started", "b", "delegation", json!({"title": "Right"})),
        child("a1", "a"),
        child("b1", "b"),
        child("b2", "b"),
        child("a2", "a"),
        item("ended", "a", "delegation", json!({"title": "Left"})),
        item("ended", "b", "delegation", json!({"title": "Right"})),
        item("ended", "s", "prompt", json!({"text": "Faster"})),
        item("ended", "lost", "prompt", json!({"text": "Too late", "status": "cancelled"})),
        item("updated", "t", "todos", todos("completed", "in_progress")),
        item("ended", "i", "image", json!({"title": "Image", "blob": blob})),
        item("ended", "c", "compaction", json!({"title": "Compaction"})),
        item("started", "g", "command", server.clone()),
        item("ended", "t", "todos", unfinished),
        json!({"type": "turn.ended", "outcome": "completed", "text": "", "output": {"ok": true},
            "provider": "two", "files": [], "duration_ms": 0, "usage": {}, "attempts": []}),
        item("ended", "g", "command", server),
        json!({"type": "turn.started", "origin": "agent"}),
    ]
}

#[test]
fn lists_images_sub_agents_steers_background_work_and_changes_are_shown() {
    insta::assert_snapshot!(shown(Detail::Full, &rich_turn()), @r#"
    Err| note: the thread goes on with two
    Err|
    Err| > Look
    Err|   + a.png (image/png, 1.2 kB)
    Err|
    Err| note: a new session was told of the earlier turns: it is new here
    Err| • To do: 0 of 2 done
    Err|   [>] Read
    Err|   [ ] Mend
    Err| • Left
    Err|   ✓ $ a1
    Err| • Right
    Err|   ✓ $ b1
    Err|   ✓ $ b2
    Err| • Left
    Err|   ✓ $ a2
    Err| ✓ Left
    Err| ✓ Right
    Err|
    Err| steer> Faster
    Err|
    Err| • To do: 1 of 2 done
    Err|   [x] Read
    Err|   [>] Mend
    Err| ✓ Image (image/png, 1.2 kB)
    Err|   /blobs/b1.png
    Err| ✓ Compact the conversation
    Err| • $ serve (in the background)
    Out|
    Out| {
    Out|   "ok": true
    Out| }
    Err|
    Err| completed in 0.0s · thread abc · 1 task in the background
    Err|
    Err| ✓ $ serve (in the background)
    Err| note: the agent began a turn by itself
    "#);
    insta::assert_snapshot!(shown(Detail::Progress, &rich_turn()), @r"
    Err| note: the thread goes on with two
    Err| note: a new session was told of the earlier turns: it is new here
    Err| • To do: 0 of 2 done (now: Read)
    Err| • Left
    Err|   ✓ $ a1
    Err| • Right
    Err|   ✓ $ b1
    Err|   ✓ $ b2
    Err| • Left
    Err|   ✓ $ a2
    Err| ✓ Left
    Err| ✓ Right
    Err| steer> Faster
    Err| • To do: 1 of 2 done (now: Mend)
    Err| ✓ Image (image/png, 1.2 kB)
    Err|   /blobs/b1.png
    Err| ✓ Compact the conversation
    Err| • $ serve (in the background)
    Err| completed in 0.0s · thread abc · 1 task in the background
    Err| ✓ $ serve (in the background)
    Err| note: the agent began a turn by itself
    ");
}
