use super::*;

#[test]
fn only_what_policy_leaves_open_is_asked_and_each_choice_has_its_effect() {
    let world = fake_with("allow = ['command(touch free)']", "");
    let mut editor = Editor::start(&world);
    let session = editor.new_session();
    editor.turn(&session, "[[shell touch free]]");
    assert!(
        world.path("work/free").exists() && editor.heard.iter().all(|it| !it["id"].is_string())
    );

    let responses = [
        json!({"outcome": {"outcome": "selected", "optionId": "deny-once"}}),
        json!({"outcome": {"outcome": "selected", "optionId": "allow"}}),
        json!({"outcome": {"outcome": "cancelled"}}),
        Value::Null,
    ];
    for response in responses {
        let (prompt, request) = (editor.begin(&session, "[[shell touch ran]]"), editor.asked());
        assert_eq!(request["params"]["toolCall"]["rawInput"]["command"], "touch ran");
        editor.reply(&request, response);
        editor.ends(prompt, "end_turn");
        assert!(!world.path("work/ran").exists());
    }

    world.write("work/f", "old\n");
    let write = format!("[[write {} new]]", world.path("work/f").display());
    let (prompt, request) = (editor.begin(&session, &write), editor.asked());
    let diff =
        json!({"type": "diff", "path": world.path("work/f"), "oldText": "old\n", "newText": "new"});
    assert_eq!(request["params"]["toolCall"]["content"][0], diff);
    editor.pick(&request, "allow_always");
    editor.ends(prompt, "end_turn");
    assert_eq!(world.read("work/f"), "new");
    let answer = world.log(&session).last("request.closed")["answer"].clone();
    assert_eq!(answer, json!({"decision": "allow", "scope": "thread", "actor": "acp"}));
    editor.turn(&session, &write);
}

#[test]
fn an_answer_from_a_terminal_takes_the_request_back() {
    let world = fake();
    let mut editor = Editor::start(&world);
    let session = editor.new_session();
    let (prompt, request) = (editor.begin(&session, "[[shell touch ran]]"), editor.asked());
    world.hostler(&["answer", &session, "deny"]).exits(0);
    assert_eq!(
        editor.until(|it| it["method"] == "$/cancel_request")["params"]["requestId"],
        request["id"]
    );
    editor.pick(&request, "allow_once");
    editor.ends(prompt, "end_turn");
    assert!(!world.path("work/ran").exists());
}

#[test]
fn after_a_crash_a_load_rejoins_the_turn_and_asks_again() {
    let world = fake();
    let mut first = Editor::start(&world);
    let session = first.new_session();
    first.begin(&session, "[[say Before]] [[shell echo once >> ran]] [[say After]]");
    let old = first.asked();
    drop(first.hostler);

    let mut editor = Editor::start(&world);
    editor.load(&session);
    // The turn is no longer this editor's own, so its failure to ask denies nothing.
    let request = editor.asked();
    editor.reply(&request, json!({"outcome": {"outcome": "cancelled"}}));
    editor.heard.clear();
    editor.load(&session);
    let request = editor.asked();
    assert_eq!(request["params"], old["params"]);
    editor.pick(&request, "allow_once");
    editor.until(is_chunk);
    assert_eq!(
        [editor.said("agent_message_chunk"), world.read("work/ran")],
        ["BeforeAfter", "once\n"]
    );
}

#[test]
fn a_question_is_a_form_or_else_is_dismissed() {
    let lab = Lab::new("", &[("a", "", "")]);
    let ask = r#"[[tool ask_user {"question": "Colour?", "options": ["red", "blue"] }]]"#;
    let mut editor = Editor::with(&lab, &[], json!({"elicitation": {"form": {}}}));
    let session = editor.new_session();
    let cases = [
        (json!({"action": "accept", "content": {"q1": "blue"}}), "blue"),
        (json!({"action": "accept", "content": {"q1": "blue", "q1_other": "teal"}}), "teal"),
        (json!({"action": "accept", "content": {}}), "gave no answer"),
        (json!({"action": "decline"}), "chose not to answer"),
    ];
    for (response, words) in cases {
        editor.heard.clear();
        let (prompt, request) = (editor.begin(&session, ask), editor.asked());
        assert_eq!(
            request["params"]["requestedSchema"]["properties"]["q1"]["oneOf"][1]["const"],
            "blue"
        );
        editor.reply(&request, response);
        editor.ends(prompt, "end_turn");
        assert!(editor.said("agent_message_chunk").contains(words), "{words}: {:?}", editor.heard);
    }
    let mut plain = Editor::start(&lab);
    let session = plain.new_session();
    assert!(plain.turn(&session, ask).contains("Ask in your reply"));
}

#[test]
fn an_approved_plan_changes_the_mode_and_to_dos_are_a_plan() {
    let lab = Lab::new("", &[("a", "", "")]);
    let mut editor = Editor::with(&lab, &["--mode", "plan"], json!({}));
    let session = editor.new_session();
    let script = r#"[[tool propose_plan {"plan": "Do it"}]] [[tool set_todos {"todos": [{"text": "It", "status": "in_progress"}] }]]"#;
    let (prompt, request) = (editor.begin(&session, script), editor.asked());
    assert_eq!(editor.said("agent_message_chunk"), "Do it");
    assert_eq!(editor.updates("tool_call")[0]["kind"], "switch_mode");
    editor.pick(&request, "allow_once");
    editor.ends(prompt, "end_turn");
    assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "supervised");
    assert_eq!(editor.updates("tool_call_update")[0]["status"], "completed");
    let entries = json!([{"content": "It", "priority": "medium", "status": "in_progress"}]);
    assert_eq!(editor.updates("plan").last().unwrap()["entries"], entries);
}
