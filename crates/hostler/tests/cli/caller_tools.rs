//! A thread's `tools`, which its caller carries out.

use hostler::protocol::{Answer, Decision, Request, RequestKind, ToolSpec};
use hostler::{Client, RunningTurn, Step, TurnOptions};
use serde_json::{Value, json};

use crate::lab::Lab;

fn with_tools(tools: Value) -> TurnOptions {
    TurnOptions::default().with_tools(serde_json::from_value::<Vec<ToolSpec>>(tools).unwrap())
}

fn weather() -> TurnOptions {
    let schema = json!({"properties": {"city": {"type": "string"}}, "required": ["city"]});
    with_tools(json!([{"name": "weather", "description": "Looks outside", "input_schema": schema}]))
}

async fn begin(lab: &Lab, client: &Client, prompt: &str, options: &TurnOptions) -> RunningTurn {
    let settings = client.settings(&lab.path("work"), None, options).unwrap();
    client.follow(client.start(settings, prompt, options).await.unwrap()).await.unwrap()
}

async fn next_call(turn: &mut RunningTurn) -> Request {
    loop {
        if let Step::Asks(request) = turn.next().await.unwrap().unwrap() {
            return *request;
        }
    }
}

#[tokio::test]
async fn a_call_is_answered_with_a_result_or_an_error() {
    let lab = Lab::new("default_mode = 'read-only'", &[("a", "", "")]);
    let prompt = r#"[[tool weather {"city": 1}]] [[tool weather {"city": "Oslo"}]] [[tool weather {"city": "Oslo"}]]"#;
    let mut turn = begin(&lab, &lab.client(), prompt, &weather()).await;

    let call = next_call(&mut turn).await;
    assert_eq!((&call.kind, call.tool.as_deref()), (&RequestKind::ToolCall, Some("weather")));
    assert_eq!(call.input, Some(json!({"city": "Oslo"})));
    assert!(turn.answer(&call.id, Answer::new(Decision::Allow)).await.is_err());
    let error = Answer::new(Decision::Deny).with_message("the window is shut".to_owned());
    assert!(turn.answer(&call.id, error).await.unwrap());
    assert!(!turn.answer(&call.id, Answer::new(Decision::Submit)).await.unwrap());

    next_call(&mut turn).await;
    lab.hostler(&["answer", "last", "submit", "--result", r#"{"degrees":3}"#]).exits(0);
    assert_eq!(turn.end().await.unwrap().text, r#"RESULT {"degrees":3}"#);
    let log = lab.log("last");
    let calls = log.of("item.ended").into_iter().map(|it| &it["item"]);
    let calls: Vec<_> = calls.filter(|item| item["tool"] == "hostler.weather").collect();
    assert_eq!(
        Vec::from_iter(calls.iter().map(|it| &it["status"])),
        ["failed", "failed", "completed"]
    );
    assert!(calls[0]["output"].as_str().unwrap().contains("at /city"), "{calls:?}");
    assert!(calls[1]["output"].as_str().unwrap().contains("the window is shut"), "{calls:?}");
    let offered = lab.calls("a")[0]["tools"].to_string();
    assert!(offered.contains("Looks outside") && !offered.contains("start_delegate"));
}

#[tokio::test]
async fn tools_stay_with_the_thread_until_others_replace_them() {
    let lab = Lab::new("", &[("a", "", "")]);
    let client = lab.client();
    begin(&lab, &client, "hi", &weather().with_detach(true)).await.end().await.unwrap();
    let thread = client.find_thread("last").await.unwrap();
    for (options, name, gone) in [
        (TurnOptions::default(), "hostler__weather", "hostler__clock"),
        (with_tools(json!([{"name": "clock"}])), "hostler__clock", "hostler__weather"),
    ] {
        let accepted = client.prompt(&thread, "hi", &options.with_detach(true)).await.unwrap();
        client.follow(accepted).await.unwrap().end().await.unwrap();
        let offered = lab.calls("a").pop().unwrap()["tools"].to_string();
        assert!(offered.contains(name) && !offered.contains(gone), "{offered}");
    }
}

#[test]
fn tools_that_a_model_could_not_take_are_refused() {
    let lab = Lab::new("", &[("a", "", "")]);
    for (tools, cause) in [
        (json!([{"name": "a b"}]), "letters"),
        (json!([{"name": "a"}, {"name": "a"}]), "already"),
        (json!([{"name": "start_delegate"}]), "already"),
        (json!([{"name": "a", "input_schema": {"type": "string"}}]), "not `object`"),
        (json!([{"name": "a", "input_schema": {"required": 1}}]), "bad `input_schema`"),
        (json!([{"name": "a", "description": "x".repeat(200_000)}]), "128 KiB"),
    ] {
        let refusal =
            lab.client().settings(&lab.path("work"), None, &with_tools(tools)).unwrap_err();
        assert!(refusal.message.contains(cause), "{refusal:?}");
    }
}
