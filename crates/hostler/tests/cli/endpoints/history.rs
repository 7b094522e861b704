//! What the next request holds.

use super::*;

fn signed(text: &str) -> String {
    let thinking = json!({"type": "thinking", "thinking": "", "signature": "SIGNED"});
    ok(&json!({"content": [thinking, {"type": "text", "text": text}], "stop_reason": "end_turn"}))
}

#[test]
fn opaque_fields_go_only_to_their_issuer() {
    let (server, other) = (Server::new(&[signed("first")]), Server::new(&[signed("elsewhere")]));
    let world = world_of("anthropic", &server.url, "");
    world.run(&["one"]).exits(0);
    let sent = |server: &Server, args: &[&str]| {
        world.run(&[&["-c", "again"], args].concat()).exits(0);
        let first_answer = server.last_body()["messages"][1]["content"].take();
        assert_has(&first_answer, &["first"]);
        first_answer.to_string().contains("SIGNED")
    };
    assert!(sent(&server, &[]));
    assert!(!sent(&server, &["--model", "m2"]));
    assert!(sent(&server, &["--model", "m1"]));
    assert!(!sent(&other, &["--base-url", &other.url, "--model", "m1"]));
    assert!(!other.requests("post")[0].head.contains(KEY));
}

#[test]
fn a_refused_signature_is_stripped_once_and_for_all() {
    let refusal = error(400, "messages.1.content.0: Invalid `signature` in `thinking` block");
    let server = Server::new(&[signed("first"), refusal, signed("second")]);
    let world = world_of("anthropic", &server.url, "");
    world.run(&["one"]).exits(0);
    assert!(world.run(&["-c", "two"]).exits(0).events().has_notice("retry"));
    world.run(&["-c", "three"]).exits(0);
    let signatures = |request: &Request| request.body.to_string().matches("SIGNED").count();
    assert_eq!(server.requests("post").iter().map(signatures).collect::<Vec<_>>(), [0, 1, 0, 1]);
}

#[test]
fn a_call_that_a_crash_left_open_gets_a_result() {
    let both = calls(&[
        ("shell", r#"{"command": "sleep 300"}"#),
        ("shell", r#"{"command": "echo quick"}"#),
    ]);
    let (world, server) = canned(&[both, says("fine")], "");
    let thread = world.detach(&["--mode", "full", "hi"]);
    let folder = world.path(&format!("state/threads/{thread}/native"));
    let file = || Some(std::fs::read_dir(&folder).ok()?.next()?.ok()?.path());
    let history = || file().map(|file| std::fs::read_to_string(file).unwrap()).unwrap_or_default();
    eventually("the quick one's result is saved", || history().contains("quick\\n"));
    let runner = world.runner(&thread).unwrap();
    crate::support::signal(runner, rustix::process::Signal::KILL);
    eventually("the runner is dead", || !crate::support::is_alive(runner));
    std::fs::write(file().unwrap(), history() + r#"{"tool": {"call_"#).unwrap();

    for _ in 0..2 {
        let events = world.run(&["--thread", &thread, "go on"]).exits(0).events();
        assert_ne!(
            events.of("session.started").first().map(|it| &it["origin"]),
            Some(&json!("handoff"))
        );
        let results = results(&server);
        assert!(results[0].contains("interrupted") && results[1] == "quick\n", "{results:?}");
    }
}

#[test]
fn a_fork_has_its_own_history_and_each_goes_with_its_thread() {
    let world = World::with_config("default_provider = 'scripted'");
    let source = world.run(&["A title\nMARK-one"]).exits(0).events().thread().to_owned();
    let fork = world.hostler(&["fork", &source]).exits(0).stdout.trim().to_owned();
    world.hostler(&["rm", "--force", &source]).exits(0);
    let events = world.run(&["--thread", &fork, "[[recall]]"]).exits(0).events();
    assert_eq!(
        (events.text(), &events.last("session.started")["origin"]),
        ("MARK-one", &json!("forked"))
    );
    world.hostler(&["rm", "--force", &fork]).exits(0);
    world.assert_nowhere("MARK-one");
}

#[test]
fn a_full_context_is_compacted() {
    let full = error(400, "This model's maximum context length is 9000 tokens");
    let replies =
        [says("OLD"), full, says("SUMMARY"), chat(&json!({"content": "NEWER"}), "stop", 8000)];
    let (world, server) = canned(&replies, "context_window = 9000");
    world.run(&["one"]).exits(0);
    let events = world.run(&["-c", "two"]).exits(0).events();
    assert_eq!(
        (events.text(), &events.item("compaction")["status"]),
        ("NEWER", &json!("completed"))
    );
    let posts = server.requests("post");
    assert_has(&posts[2].body, &["USER: one", "ASSISTANT: OLD"]);
    assert_has(&posts[3].body, &["began with:\\n\\none", "SUMMARY", "two"]);
    assert!(!posts[3].body.to_string().contains("OLD"));

    // This time it is known to be nearly full.
    server.reply_with(&[says("LATER SUMMARY"), says("last")]);
    assert_eq!(world.run(&["-c", "three"]).exits(0).events().text(), "last");
    assert!(!server.last_body().to_string().contains("NEWER"));
}

#[test]
fn a_prompt_that_cannot_fit_does_not_spoil_the_thread() {
    let (world, server) = canned(&[error(413, "too large"), says("fine")], "context_window = 4000");
    assert_eq!(failure(world.run(&[&"long ".repeat(20_000)]), 1)["category"], "context_overflow");
    world.run(&["-c", "short"]).exits(0);
    assert!(server.last_body().to_string().len() < 20_000);
}

#[test]
fn a_refused_prompt_does_not_come_back_for_ever() {
    let refusal = error(400, "not that word");
    let (world, server) = canned(&[refusal.clone(), refusal, says("fine")], "");
    world.run(&["WORD"]).exits(1);
    world.run(&["-c", "two"]).exits(1);
    world.run(&["-c", "three"]).exits(0);
    assert!(!server.last_body().to_string().contains("WORD"));
}

#[test]
fn a_prompt_that_overflows_by_itself_compacts_nothing() {
    let (world, server) =
        canned(&[chat(&json!({"content": "OLD"}), "stop", 100), error(413, "too large")], "");
    world.run(&["one"]).exits(0);
    assert_eq!(
        failure(world.run(&["-c", &"long ".repeat(20_000)]), 1)["category"],
        "context_overflow"
    );
    assert_eq!(server.requests("post").len(), 2);
}
