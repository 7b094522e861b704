//! Ordinary turns.

use serde_json::json;

use crate::stage::Stage;

pub(crate) fn text_and_reasoning_stream(stage: Stage) {
    let events = stage.run(&["[[think Let me see]] [[say Hello, wörld 你好]]"]).exits(0).events();
    assert_eq!([events.text(), &events.streamed("message")], ["Hello, wörld 你好"; 2]);
    assert!(events.item("reasoning")["text"].as_str().unwrap().contains("Let me see"));
    assert!(events.of("provider.unhandled").is_empty(), "{events:?}");
}

pub(crate) fn a_command_has_output_and_exit_code(stage: Stage) {
    let prompt = "[[shell echo out$((1+1)); exit 3]] [[say done]]";
    let events = stage.run(&["--mode", "full", prompt]).exits(0).events();
    let command = events.item("command");
    let (code, status) = if stage.agent.tells_exit_codes {
        (json!(3), "failed")
    } else {
        (json!(null), "completed")
    };
    assert_eq!(
        [&command["command"], &command["exit_code"], &command["status"]],
        [&json!("echo out$((1+1)); exit 3"), &code, &json!(status)]
    );
    assert_eq!((command["output"].as_str().unwrap().trim(), events.text()), ("out2", "done"));

    let usage = &events.end()["usage"];
    if stage.agent.counts_whole_turns {
        let tokens = ["input_tokens", "cache_read_tokens", "output_tokens"].map(|it| &usage[it]);
        assert_eq!(tokens, [200, 80, 20]);
    }
    assert_eq!(usage["partial"], !stage.agent.counts_whole_turns);
}

pub(crate) fn file_changes_are_diffs(stage: Stage) {
    stage.write("work/old.txt", "one\ntwo\nthree\n");
    let (old, new) = (stage.file("old.txt"), stage.file("new.txt"));
    let prompt = format!("[[read {old}]] [[edit {old} two 2]] [[write {new} fresh]] [[say done]]");
    let events = stage.run(&["--mode", "accept-edits", &prompt]).exits(0).events();
    assert_eq!(stage.read("work/old.txt"), "one\n2\nthree\n");
    assert_eq!(stage.read("work/new.txt").trim(), "fresh");
    assert_eq!(events.end()["files"], json!([old, new]));
    let ended = events.of("item.ended");
    let changes: Vec<_> = ended.iter().filter_map(|it| it["item"]["changes"].get(0)).collect();
    let diff = |at: usize| changes[at]["diff"].as_str().unwrap();
    assert_eq!([&changes[0]["kind"], &changes[1]["kind"]], ["update", "add"]);
    assert!(diff(0).starts_with("--- a/old.txt\n+++ b/old.txt\n@@"), "{}", diff(0));
    assert!(diff(0).contains("\n-two\n+2\n") && diff(1).contains("\n+fresh"), "{changes:?}");
}

pub(crate) fn a_new_process_resumes(stage: Stage) {
    let first = stage.run(&["MARK-one [[say old]]"]).exits(0).events();
    stage.await_no_runner(first.thread());
    let later = stage.run(&["--thread", first.thread(), "[[recall]]"]).exits(0).events();
    let session = later.last("session.started");
    assert_eq!(
        (later.streamed("message").as_str(), &session["origin"]),
        ("MARK-one", &json!("resumed"))
    );
    assert_eq!(session["native_id"], first.last("session.started")["native_id"]);
    assert_eq!(later.end()["usage"]["input_tokens"], 100);
}

pub(crate) fn a_lost_session_gets_a_handoff(stage: Stage) {
    let prompt = "MARK-one [[shell echo MARK-$((1+1)); echo ran >> count]] [[say done]]";
    let first = stage.run(&["--mode", "full", prompt]).exits(0).events();
    stage.await_no_runner(first.thread());
    std::fs::remove_dir_all(stage.path(&stage.agent.sessions.replace("@THREAD", first.thread())))
        .unwrap();
    let later = stage.run(&["-c", "[[recall]]"]).exits(0).events();
    let session = later.last("session.started");
    assert_eq!((&session["origin"], &session["context_lost"]), (&json!("handoff"), &json!(true)));
    assert_eq!((later.text(), stage.read("work/count").as_str()), ("MARK-2 MARK-one", "ran\n"));
}

pub(crate) fn model_and_thinking_change_between_turns(stage: Stage) {
    let first = stage.warm_turn(&["MARK-one"]);
    let (model, thinking) = (stage.agent.other_model, stage.agent.thinking);
    assert_eq!(thinking.is_some(), stage.capabilities()["thinking"] != json!([]));
    let mut args = vec!["--thread", first.thread(), "--model", model, "[[recall]]"];
    args.extend(thinking.iter().flat_map(|(value, _)| ["--thinking", value]));
    let before = stage.requests();
    assert_eq!(stage.warm_turn(&args).text(), "MARK-one");
    let after = stage.requests().split_off(before.len());
    for words in thinking.map(|(_, words)| words).into_iter().chain([model]) {
        assert!(after.contains(words) && !before.contains(words), "{words}");
    }
}
