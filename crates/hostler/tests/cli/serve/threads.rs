use std::path::Path;

use serde_json::{Value, json};

use super::each;
use crate::lab::Lab;
use crate::support::server::Served;
use crate::support::{HOSTLER, eventually};
use crate::{fake, fake_with};

#[test]
fn lists_are_filtered_and_paged() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let make = |title: &str, owner: &str, metadata: Value| {
        api.thread(&json!({"title": title, "owner": owner, "metadata": metadata}))
    };
    let first = make("Ünï 100%", "u1", json!({"board": "a=b", "card": 7}));
    make("two", "u2", json!({"board": "a=b", "card": "8"}));
    let third = make("three", "u1", json!({}));
    api.settled(&api.begin(&first, &json!({"input": "[[ask make]]"})));
    let titles = |query: &str| each(&api.get(&format!("/v1/threads?{query}"))["data"], "title");

    assert_eq!(titles("owner=u1"), json!(["Ünï 100%", "three"]));
    assert_eq!(titles("metadata=board=a%3Db"), json!(["Ünï 100%", "two"]));
    assert_eq!(titles("metadata=board=a%3Db&metadata=card=8"), json!(["two"]));
    for query in ["metadata=card=7", "q=%C3%BCN%C3%8F", "q=%25", "q=+%25+", "status=needs_input"] {
        assert_eq!(titles(query), json!(["Ünï 100%"]), "{query}");
    }
    assert_eq!(titles("provider=other"), json!([]));

    let (mut seen, mut query) = (Vec::new(), String::new());
    for _ in 0..3 {
        let page = api.get(&format!("/v1/threads?limit=1{query}"));
        seen.push(page["data"][0]["title"].clone());
        query = page["next_cursor"].as_str().map_or(String::new(), |it| format!("&cursor={it}"));
    }
    assert_eq!((json!(seen), query.as_str()), (json!(["Ünï 100%", "three", "two"]), ""));

    api.send(&format!("PATCH {third}"), &json!({"archived": true})).json(200);
    assert_eq!(titles("archived=true"), json!(["three"]));
    assert_eq!(titles("owner=u1"), json!(["Ünï 100%"]));
    api.post(&format!("{third}/turns"), &json!({"input": "hi"})).refused(409, "thread_archived");
    api.call("GET /v1/threads?cursor=x").refused(400, "bad_cursor");
    api.call("GET /v1/threads?cwd=relative").refused(400, "bad_query");
    api.call("GET /v1/threads?status=runing").refused(400, "bad_query");
    api.call("GET /v1/threads?ownr=u1").refused(400, "bad_query");
}

#[test]
fn threads_at_rest_are_filtered_like_live_ones() {
    let world = fake_with("idle_timeout = '100ms'", "");
    let api = Served::start(&world, &[]);
    api.thread(&json!({"title": "one", "owner": "u1", "metadata": {"card": 7, "board": "a"}}));
    api.thread(&json!({"title": "two", "provider": "scripted", "metadata": {"card": "8"}}));
    let is_at_rest = || std::fs::read_dir(world.path("state/live")).unwrap().count() == 0;
    eventually("the runners have left", is_at_rest);

    for (query, titles) in [
        ("status=idle", json!(["two", "one"])),
        ("status=running", json!([])),
        ("owner=u1", json!(["one"])),
        ("owner=u2", json!([])),
        ("provider=scripted", json!(["two"])),
        ("metadata=card=7&metadata=board=a&limit=1", json!(["one"])),
        ("metadata=card=8", json!(["two"])),
        ("metadata=card=8&metadata=board=a", json!([])),
    ] {
        let page = api.get(&format!("/v1/threads?{query}"));
        assert_eq!(each(&page["data"], "title"), titles, "{query}");
    }
}

#[test]
fn a_change_is_made_whole_or_not_at_all() {
    let lab = Lab::new("", &[("a", "", ""), ("b", "", "")]);
    let api = Served::start(&lab, &[]);
    let thread = api.thread(&json!({"metadata": {"kept": 1, "gone": 2}, "owner": "u1"}));
    let patch = |change: Value| api.send(&format!("PATCH {thread}"), &change);
    let changed = patch(json!({
        "provider": "b:large", "mode": "plan", "model_options": {"thinking": "high"}, "owner": "",
        "metadata": {"gone": null, "new": [3]},
    }))
    .json(200);
    assert_eq!([&changed["provider"], &changed["model"], &changed["mode"]], ["b", "large", "plan"]);
    assert_eq!(changed["options"]["model_options"], json!({"thinking": "high"}));
    assert_eq!(
        (&changed["metadata"], &changed["owner"]),
        (&json!({"kept": 1, "new": [3]}), &Value::Null)
    );

    patch(json!({"title": "No", "mode": "wide"})).refused(400, "bad_mode");
    patch(json!({"title": "No", "provider": "c"})).refused(400, "unknown_provider");
    patch(json!({"title": "No", "metadata": {"a": "x".repeat(17_000)}}))
        .refused(413, "field_too_large");
    assert_eq!(api.get(&thread), changed);

    let reset = patch(json!({"model": "", "model_options": {"thinking": ""}})).json(200);
    assert_eq!(
        (&reset["provider"], &reset["model"], &reset["options"]),
        (&json!("b"), &Value::Null, &json!({}))
    );
    assert_eq!(patch(json!({"provider": ""})).json(200)["provider"], "a");
}

#[test]
fn a_threads_rules_budget_and_servers_hold_in_every_turn() {
    let servers = ["on", "off"]
        .map(|name| format!("[mcp_servers.{name}]\ncommand = [{HOSTLER:?}, 'mock', 'mcp']\n"));
    let lab = Lab::new(&servers.concat(), &[("a", "", "")]);
    let api = Served::start(&lab, &[]);
    api.post("/v1/threads", &json!({"mcp_servers": ["other"]})).refused(400, "unknown_mcp_server");
    api.post("/v1/threads", &json!({"deny": ["nonsense"]})).refused(400, "bad_rule");
    assert_eq!(std::fs::read_dir(lab.path("state/workspaces")).unwrap().count(), 0);

    let thread = api.thread(&json!({
        "cwd": lab.path("work"), "mcp_servers": ["on"], "budget": {"tokens": 400},
        "allow": ["command(touch *)"], "deny": ["command(touch no)"],
    }));
    api.settled(&api.begin(&thread, &json!({"input": "[[shell touch yes]]"})));
    lab.run(&["--thread", "last", "--mode", "full", "[[shell touch no]]"]);
    assert!(lab.path("work/yes").exists() && !lab.path("work/no").exists());
    assert_eq!(lab.log("last").last("request.closed")["by"]["rule"], "command(touch no)");
    let offered = lab.calls("a")[0]["tools"].to_string();
    assert!(offered.contains("on__ping") && !offered.contains("off__ping"), "{offered}");
    assert_eq!(
        api.settled(&api.begin(&thread, &json!({"input": "hi"})))["error"]["category"],
        "budget"
    );
}

#[test]
fn fork_rewind_compact_and_title() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({"owner": "u1"}));
    let say = |thread: &str, input: &str| api.settled(&api.begin(thread, &json!({"input": input})));
    let (first, second) = (say(&thread, "MARK-one"), say(&thread, "MARK-two"));

    let fork = api.post(&format!("{thread}/fork"), &json!({"turn": first["id"]})).json(201);
    assert_eq!(fork["owner"], "u1");
    let fork = format!("/v1/threads/{}", fork["id"].as_str().unwrap());
    assert_eq!(say(&fork, "[[recall]]")["text"], "MARK-one");

    api.post(&format!("{thread}/rewind"), &json!({})).refused(400, "bad_body");
    let rewound = api.post(&format!("{thread}/rewind"), &json!({"to_turn": first["id"]})).json(200);
    assert_eq!(rewound["dropped"], json!([second["id"]]));
    assert_eq!(
        each(&api.get(&format!("{thread}/timeline"))["turns"], "rewound"),
        json!([false, true])
    );
    assert_eq!(api.call(&format!("POST {thread}/title")).json(200)["title"], "ok");
    let compaction = api.call(&format!("POST {thread}/compact")).json(202);
    let compaction = format!("{thread}/turns/{}", compaction["turn"].as_str().unwrap());
    assert_eq!(api.settled(&compaction)["outcome"], "completed");

    // The folder that hostler made goes with the last thread in it.
    let folder = api.get(&thread)["cwd"].as_str().unwrap().to_owned();
    for (thread, stays) in [(thread, true), (fork, false)] {
        api.call(&format!("DELETE {thread}")).bytes(204);
        api.call(&format!("GET {thread}")).refused(404, "thread_not_found");
        assert_eq!(Path::new(&folder).exists(), stays);
    }
}

#[test]
fn a_worktree_is_made_shown_and_kept_until_forced() {
    let world = fake_with("default_mode = 'full'\nworkspace_roots = ['../work']", "");
    world.make_repository();
    let api = Served::start(&world, &[]);
    api.post("/v1/threads", &json!({"worktree": true})).refused(400, "bad_folder");
    let thread = api.thread(&json!({"cwd": world.path("work"), "worktree": true}));
    api.settled(&api.begin(&thread, &json!({"input": "[[shell echo 2 > old]]"})));
    let diff = api.call(&format!("GET {thread}/diff")).bytes(200);
    assert!(diff.ends_with(b"-1\n+2\n") && world.read("work/old") == "1\n");
    api.call(&format!("DELETE {thread}")).refused(409, "unsaved_work");
    api.call(&format!("DELETE {thread}?force=true")).bytes(204);
    assert!(world.path("work/old").exists());
}
