use hostler_protocol::{ChangeKind, FileChange, ItemKind, ItemStatus};

use super::*;

/// The last report of a call that is announced with `first` and completed with `last`.
fn completed(mut first: Value, mut last: Value) -> ItemReport {
    (first["toolCallId"], last["toolCallId"], last["status"]) =
        ("t".into(), "t".into(), "completed".into());
    running().update("tool_call", first).update("tool_call_update", last).items().pop().unwrap()
}

fn diff(path: &str, old: Option<&str>, new: &str) -> Value {
    json!({"type": "diff", "path": path, "oldText": old, "newText": new})
}

fn changes(kind: &str, first: &[Value], last: &[Value]) -> Vec<FileChange> {
    completed(json!({"kind": kind, "content": first}), json!({"content": last}))
        .fields
        .changes
        .unwrap()
}

#[test]
fn an_exit_code_is_found_in_its_usual_places_and_decides_the_status() {
    for (raw, code, status) in [
        (json!({"exitCode": 0}), Some(0), ItemStatus::Completed),
        (json!({"exit_code": 2, "output": [104, 105]}), Some(2), ItemStatus::Failed),
        (json!({"metadata": {"exit": 3}}), Some(3), ItemStatus::Failed),
        (json!({"contents": [{"exitCode": -1}]}), Some(-1), ItemStatus::Failed),
        (json!({"metadata": {"exit": null}}), None, ItemStatus::Completed),
    ] {
        let item = completed(json!({"kind": "execute"}), json!({"rawOutput": raw}));
        assert_eq!((item.fields.exit_code, item.status), (code, status), "{raw}");
    }
}

#[test]
fn output_is_the_content_else_the_raw_output() {
    let output = |last| completed(json!({"kind": "execute"}), last).fields.output;
    let content = json!([{"type": "terminal"}, {"type": "content", "content": {"type": "text", "text": "a"}}]);
    assert_eq!(output(json!({"content": content, "rawOutput": "b"})).unwrap(), "a");
    assert_eq!(output(json!({"rawOutput": "b"})).unwrap(), "b");
    assert_eq!(output(json!({"rawOutput": {"stdout": "c\n", "stderr": "d"}})).unwrap(), "c\nd");
    assert_eq!(output(json!({"content": "odd"})), None);
}

#[test]
fn a_command_is_whole_or_absent() {
    for (input, line) in [
        (json!({"command": "ls | wc"}), Some("ls | wc")),
        (json!({"command": ["/bin/bash", "-lc", "ls | wc"]}), Some("ls | wc")),
        (json!({"command": ["./bash", "-c", "ls"]}), Some("./bash -c ls")),
        (json!({"cmd": ["rm", "a b"]}), Some("rm 'a b'")),
        (json!({"command": "git", "args": ["push"]}), Some("git push")),
        (json!({"command": "git", "args": "push"}), None),
    ] {
        let item = completed(json!({"kind": "execute", "rawInput": input}), json!({}));
        assert_eq!(item.fields.command.as_deref(), line, "{input}");
    }
}

#[test]
fn the_fuller_diff_of_each_file_stays() {
    let whole = [diff("/workspace/a", Some("1\n2\n"), "1\nb\n")];
    let fragment = [diff("/workspace/a", Some("2"), "b"), diff("/workspace/new", Some(""), "n\n")];
    for found in [changes("edit", &whole, &fragment), changes("other", &fragment, &whole)] {
        let diffs: Vec<_> = found.iter().map(|change| change.diff.as_str()).collect();
        let expected = [
            "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n 1\n-2\n+b\n",
            "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+n\n",
        ];
        assert_eq!(diffs, expected);
    }
}

#[test]
fn the_pieces_of_one_file_make_one_change() {
    let found =
        changes("edit", &[], &[diff("a", Some("1\n"), "2\n"), diff("a", Some("8\n"), "9\n")]);
    assert_eq!(found[0].diff, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n@@ -1 +1 @@\n-8\n+9\n");
    assert_eq!(changes("delete", &[], &[diff("a", Some("1\n"), "")])[0].kind, ChangeKind::Delete);
}

#[test]
fn an_edit_without_a_diff_still_names_its_file() {
    let item =
        completed(json!({"kind": "edit", "locations": [{"path": "/workspace/a"}]}), json!({}));
    assert_eq!(item.fields.changes.unwrap()[0].path, "/workspace/a");
}

#[test]
fn a_kind_may_come_late_or_be_unknown() {
    let late = completed(
        json!({"title": "run", "rawInput": {"command": "ls"}}),
        json!({"kind": "execute"}),
    );
    assert_eq!((late.kind, late.title.as_deref()), (ItemKind::Command, Some("ls")));
    let novel = completed(json!({"kind": "novel", "title": "Ping", "name": "lab.ping"}), json!({}));
    assert_eq!((novel.kind, novel.fields.tool.as_deref()), (ItemKind::Tool, Some("lab.ping")));
}

#[test]
fn an_update_may_be_the_first_news_of_a_call_but_cannot_revive_one() {
    let mut session = running();
    let failed = |id| json!({"toolCallId": id, "status": "failed"});
    session.update("tool_call_update", failed("bare")).update("tool_call_update", failed("bare"));
    session.update("tool_call", json!({"toolCallId": "bare"})).cancel().stop("cancelled");
    session
        .update("tool_call_update", failed("bare"))
        .prompt("next")
        .update("tool_call_update", failed("bare"));
    let items: Vec<_> = session.items().into_iter().map(|item| (item.key, item.status)).collect();
    assert_eq!(
        items,
        [("tool-1".into(), ItemStatus::Failed), ("tool-2".into(), ItemStatus::Running)]
    );
    assert_eq!(session.unhandled(), 0);
}

#[test]
fn calls_that_are_never_closed_do_not_crowd_out_new_ones() {
    let mut session = running();
    for id in 0..300 {
        session.update("tool_call", json!({"toolCallId": id.to_string(), "kind": "read"}));
    }
    let last = session
        .update("tool_call_update", json!({"toolCallId": "299", "status": "completed"}))
        .items()
        .pop()
        .unwrap();
    assert_eq!((last.key.as_str(), last.kind), ("tool-300", ItemKind::FileRead));
}

#[test]
fn a_plan_is_a_list_of_todos() {
    let entries =
        json!([{"content": "a", "status": "completed"}, {"content": "b", "status": "pending"}]);
    let item = running().update("plan", json!({"entries": entries})).items().remove(0);
    assert_eq!((item.kind, item.title.as_deref()), (ItemKind::Todos, Some("1 of 2 done")));
    let todos = json!([{"text": "a", "status": "completed"}, {"text": "b", "status": "pending"}]);
    assert_eq!(json!(item.fields.todos), todos);
}
