use hostler_protocol::Mode;
use hostler_provider::{Agent, Command, Image, Prompt, Query, Reply, TurnEnd};

use super::*;

fn steer(id: &str) -> Command {
    Command::Steer(Prompt::new(id, "more"))
}

fn echo(id: &str) -> Value {
    item("completed", json!({"type": "userMessage", "id": "u", "clientId": id}))
}

/// The same, of Codex's next turn.
fn later(frame: Value) -> String {
    frame.to_string().replace(r#""t""#, r#""t2""#)
}

fn params<'a>(session: &'a Session, method: &str) -> Vec<&'a Value> {
    calls(session, method).into_iter().map(|call| &call["params"]).collect()
}

#[test]
fn steers_that_miss_codexs_turn_get_another() {
    let mut session = in_turn();
    session.command(steer("a")).command(steer("b"));
    assert_eq!(calls(&session, "turn/steer").len(), 2);
    session.clear().frame(ended(ROOT, "completed"));
    assert_eq!(params(&session, "turn/start")[0]["clientUserMessageId"], "a");
    session.frame(later(started(ROOT)));
    let [second] = params(&session, "turn/steer")[..] else { panic!("{}", session.transcript()) };
    assert_eq!([&second["clientUserMessageId"], &second["expectedTurnId"]], ["b", "t2"]);

    session.frame(later(echo("a"))).frame(later(echo("b")));
    for id in ["a", "b"] {
        assert!(session.reports().contains(&&Report::Steered(id.to_owned())));
    }
    session.frame(later(item("completed", json!({"type": "agentMessage", "id": "m", "text": ""}))));
    assert_eq!(session.frame(later(ended(ROOT, "completed"))).ends(), [TurnEnd::Completed]);
}

#[test]
fn a_steer_that_is_stored_but_not_answered_is_answered_once() {
    let mut session = in_turn();
    session.command(steer("a")).frame(echo("a")).frame(ended(ROOT, "completed"));
    assert_eq!((&params(&session, "turn/start")[0]["input"], session.ends()), (&json!([]), vec![]));
    assert_eq!(session.frame(later(ended(ROOT, "completed"))).ends(), [TurnEnd::Completed]);
}

#[test]
fn a_steer_that_codex_never_takes_is_given_up() {
    let mut session = in_turn();
    session.command(steer("a")).frame(ended(ROOT, "completed"));
    assert_eq!(session.frame(later(ended(ROOT, "completed"))).ends(), [TurnEnd::Completed]);
    assert_eq!(calls(&session, "turn/start").len(), 1);
}

#[test]
fn a_steer_never_runs_after_its_turn() {
    for status in ["failed", "interrupted"] {
        let mut session = in_turn();
        session.command(steer("a")).frame(ended(ROOT, status)).command(steer("b"));
        assert_eq!((session.ends().len(), calls(&session, "turn/start").len()), (1, 0));
        session.clear().prompt("again").frame(later(started(ROOT)));
        assert_eq!(session.sent().len(), 1, "{}", session.transcript());
    }
}

#[test]
fn a_steers_files_go_first_and_later_steers_wait_for_them() {
    let mut session = in_turn();
    session.command(Command::Steer(Prompt::new("a", "see").with_preface("$file".to_owned())));
    assert!(calls(session.command(steer("b")), "turn/steer").is_empty());
    answer(&mut session, "thread/inject_items", "result", json!({}));
    let ids = params(&session, "turn/steer").into_iter().map(|it| &it["clientUserMessageId"]);
    assert_eq!(ids.collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn a_steer_waits_for_a_plans_review() {
    let mut session = opened(&setup().with_mode(Mode::Plan));
    session.frame(item("completed", json!({"type": "plan", "id": "p", "text": "1. Go"})));
    session.frame(ended(ROOT, "completed")).clear().command(steer("a"));
    assert!(session.sent().is_empty());
    session.reply("plan", Reply::Allow).frame(later(started(ROOT)));
    assert_eq!(calls(&session, "turn/steer").len(), 1);
}

#[test]
fn a_question_in_passing_keeps_the_turn_open() {
    let asked = || {
        let questions = json!([{"title": "Which?"}]);
        let message =
            json!({"type": "agentMessage", "id": "m", "text": "", "questions": questions});
        let mut session = in_turn();
        session.frame(item("completed", message)).frame(ended(ROOT, "completed"));
        assert_eq!(session.ends(), []);
        session
    };
    let answers = Reply::Answers([("1".to_owned(), vec!["That".to_owned()])].into());
    let text =
        params(asked().reply("item-2", answers), "turn/start")[0]["input"][0]["text"].clone();
    assert_eq!(text, "> Which?\n\nThat");
    let nobody = Reply::Unanswered("nobody".to_owned());
    assert_eq!(asked().reply("item-2", nobody).ends(), [TurnEnd::Completed]);
    assert_eq!(asked().reply("item-2", Reply::Cancelled).ends(), [TurnEnd::Cancelled]);
}

#[test]
fn a_generated_image_is_reported() {
    let made =
        json!({"type": "imageGeneration", "id": "i", "status": "completed", "result": "AAAA"});
    let mut session = in_turn();
    session.frame(item("completed", made));
    assert!(session.reports().contains(&&Report::Image(Image::new("image/png", "AAAA"))));
}

#[test]
fn a_schema_that_openai_would_refuse_goes_in_words() {
    let closed = |field: Value| json!({"type": "object", "properties": {"a": field}, "required": ["a"], "additionalProperties": false});
    let (text, mut optional) = (json!({"type": "string"}), closed(json!({"type": "string"})));
    optional["required"] = json!([]);
    for (schema, is_enforced) in [
        (closed(text.clone()), true),
        (closed(json!({"type": "array", "items": closed(json!({"anyOf": [text]}))})), true),
        (optional, false),
        (text.clone(), false),
        (closed(json!({})), false),
        (closed(json!({"type": "array"})), false),
        (closed(json!({"type": ["object", "null"]})), false),
        (closed(json!({"type": "string", "not": text})), false),
    ] {
        let mut session = opened(&setup().with_output_schema(schema.clone()));
        assert_eq!(calls(&session, "thread/inject_items").is_empty(), is_enforced, "{schema}");
        if !is_enforced {
            answer(&mut session, "thread/inject_items", "result", json!({}));
        }
        let sent = params(&session, "turn/start")[0].get("outputSchema");
        assert_eq!(sent, is_enforced.then_some(&schema));
    }
}

#[test]
fn a_context_window_is_sent_unless_it_is_the_catalogs() {
    for (model, window, is_sent) in
        [("gpt-5.5", 272_000, false), ("gpt-5.5", 100_000, true), ("other", 272_000, true)]
    {
        let session = opening(&setup().with_model(model.to_owned()).with_context_window(window));
        let sent = params(&session, "thread/start")[0]["config"]["model_context_window"].as_u64();
        assert_eq!(sent, is_sent.then_some(window));
    }
}

#[test]
fn the_shipped_catalog_is_the_list_that_codex_gave() {
    let recording = include_str!("../../recordings/codex/models.jsonl");
    let line = recording.lines().find(|line| line.contains("supportedReasoningEfforts")).unwrap();
    let list = serde_json::from_str::<Value>(line).unwrap()[1]["frame"]["result"].take();
    let mut session = Session::start(&Codex::default(), &setup().with_query(Query::Models));
    answer(&mut session, "initialize", "result", json!({}));
    answer(&mut session, "config/read", "result", json!({"config": {}}));
    answer(&mut session, "model/list", "result", list);
    let [Report::Models(models)] = session.reports()[..] else {
        panic!("{}", session.transcript())
    };
    let mut models = models.clone();
    models.iter_mut().flat_map(|model| &mut model.options).for_each(|it| it.default = None);
    assert_eq!(Codex::default().declaration().catalog.unwrap().models, models);
}

#[test]
fn the_users_own_level_of_thinking_goes_to_no_other_endpoint() {
    let elsewhere = setup().with_base_url("https://a.test".to_owned());
    for (setup, effort) in [(setup(), json!("xhigh")), (elsewhere, Value::Null)] {
        let mut session = opening(&setup);
        let thread = json!({"thread": {"id": ROOT}, "model": "m", "reasoningEffort": "xhigh"});
        answer(&mut session, "thread/start", "result", thread);
        let settings = &params(&session, "turn/start")[0]["collaborationMode"]["settings"];
        assert_eq!(settings["reasoning_effort"], effort);
    }
}
