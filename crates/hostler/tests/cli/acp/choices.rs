use super::*;

/// Each as `ID=CURRENT:VALUE,…`.
fn options(result: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let option = |it: &Value| {
        let values: Vec<_> =
            it["options"].as_array().unwrap().iter().map(|it| text(&it["value"])).collect();
        format!("{}={}:{}", text(&it["id"]), text(&it["currentValue"]), values.join(","))
    };
    result["configOptions"].as_array().unwrap().iter().map(option).collect()
}

#[test]
fn provider_model_and_mode_are_options_that_stay_with_the_thread() {
    let more = "models = ['b-1', 'b-2']\nthinking = ['low', 'high']";
    let lab =
        Lab::new("max_mode = 'accept-edits'", &[("a", "", "models = ['a-1']"), ("b", "", more)]);
    let mut editor = Editor::start(&lab);
    let opened = editor.call("session/new", json!({"cwd": editor.cwd, "mcpServers": []}));
    let (session, shown) = (opened["sessionId"].as_str().unwrap(), options(&opened));
    assert!(
        shown[0].starts_with("provider=a:")
            && shown[0].contains("a,b")
            && !shown[0].contains("claude"),
        "{shown:?}"
    );
    assert_eq!(
        shown[1..],
        ["model=a-1:a-1", "mode=supervised:read-only,plan,supervised,accept-edits"]
    );
    assert_eq!(opened["modes"]["availableModes"][3]["id"], "accept-edits");
    editor.turn(session, "MARK-a");

    let shown = options(&editor.set(session, "provider", "b"));
    assert_eq!(shown[1..3], ["model=b-1:b-1,b-2", "thinking=default:default,low,high"]);
    editor.set(session, "model", "b-2");
    editor.set(session, "thinking", "high");
    editor.call("session/set_mode", json!({"sessionId": session, "modeId": "read-only"}));
    for (id, value) in [
        ("mode", "full"),
        ("thinking", "max"),
        ("provider", "nobody"),
        ("provider", ""),
        ("colour", "red"),
    ] {
        let params = json!({"sessionId": session, "configId": id, "value": value});
        assert_eq!(editor.refusal("session/set_config_option", params)["code"], -32602, "{id}");
    }
    editor.quit();

    let mut editor = Editor::start(&lab);
    let resumed = editor.call("session/resume", json!({"sessionId": session, "cwd": editor.cwd}));
    assert_eq!(
        (resumed["modes"]["currentModeId"].as_str(), editor.heard.len()),
        (Some("read-only"), 2)
    );
    assert_eq!(editor.turn(session, "[[recall]]"), "MARK-a");
    let last_call = || {
        serde_json::from_str::<Value>(lab.read("requests").lines().last().unwrap()).unwrap()["body"]
            .take()
    };
    assert_eq!([&last_call()["model"], &last_call()["reasoning_effort"]], ["b-2", "high"]);
    editor.set(session, "thinking", "default");
    editor.turn(session, "[[say ok]]");
    assert!(last_call()["reasoning_effort"].is_null());
}

#[test]
fn a_choice_during_a_turn_holds_from_the_next_prompt() {
    let world = fake();
    let mut editor = Editor::with(&world, &[], json!({"session": {"notices": {}}}));
    let session = editor.new_session();
    let (prompt, request) = (editor.begin(&session, "[[shell touch no]]"), editor.asked());
    assert!(
        options(&editor.set(&session, "mode", "full")).last().unwrap().starts_with("mode=full")
    );
    assert_eq!(
        editor.updates("notice").last().unwrap()["title"],
        "the new mode holds from the next prompt on"
    );
    editor.pick(&request, "reject_once");
    editor.ends(prompt, "end_turn");
    editor.turn(&session, "[[shell touch ran]]");
    assert!(world.path("work/ran").exists());
}

#[test]
fn a_fallback_answers_and_says_so_outside_the_answer() {
    let lab = Lab::new("", &[("a", "", ""), ("spent", "/fail/429", "")]);
    let mut editor = Editor::with(&lab, &["-p", "spent", "--fallback", "a"], json!({}));
    let session = editor.new_session();
    assert_eq!(editor.turn(&session, "[[say Here]]"), "Here");
    let notice = lab
        .log(&session)
        .of("notice")
        .into_iter()
        .find(|it| it["code"] == "fallback")
        .unwrap()
        .clone();
    assert!(editor.said("agent_thought_chunk").contains(notice["message"].as_str().unwrap()));
}

#[test]
fn a_long_list_comes_in_pages() {
    let world = fake();
    let first = world.run(&["hi"]).exits(0).events().thread().to_owned();
    let mut editor = Editor::start(&world);
    let unused: Vec<_> = (0..51).map(|_| editor.new_session()).collect();
    let page = editor.call("session/list", json!({}));
    assert_eq!(page["sessions"], json!([]));
    let page = editor.call("session/list", json!({"cursor": page["nextCursor"]}));
    assert_eq!(
        (&page["sessions"][0]["sessionId"], &page["nextCursor"]),
        (&json!(first), &Value::Null)
    );
    editor.quit();
    world.hostler(&[vec!["rm"], unused.iter().map(String::as_str).collect()].concat()).exits(0);
}
