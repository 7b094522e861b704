use serde_json::{Value, json};

use super::first_request;
use crate::fake;
use crate::lab::Lab;
use crate::support::server::{Reply, Served};
use crate::support::signal;

#[test]
fn a_turn_with_an_approval() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({"owner": "u1"}));
    let mut events = api.stream(&format!("{thread}/events"));
    let prompt = json!({"input": "[[ask make]]", "actor": "u1", "metadata": {"message": 7}});
    let turn = api.begin(&thread, &prompt);

    let asking = api.settled(&turn);
    assert_eq!((&asking["status"], &asking["actor"]), (&json!("needs_input"), &json!("u1")));
    let inbox = api.get("/v1/requests?owner=u1");
    assert_eq!(inbox["data"][0]["request"], asking["requests"][0]);
    assert_eq!(inbox["data"][0]["turn"], asking["id"]);
    assert_eq!(api.get("/v1/requests?owner=u2")["data"], json!([]));
    assert_eq!(api.get(&format!("{turn}?wait=10ms"))["status"], "needs_input");

    let request = format!("{thread}/requests/{}", asking["requests"][0]["id"].as_str().unwrap());
    api.post(&request, &json!({"decision": "submit"})).refused(400, "answer_not_offered");
    api.post(&request, &json!({"decision": "allow", "scop": "once"})).refused(400, "bad_body");
    let closed = api.post(&request, &json!({"decision": "allow", "actor": "u1"})).json(200);
    assert_eq!(closed["by"], json!({"kind": "user", "actor": "u1"}));
    assert_eq!(
        api.post(&request, &json!({"decision": "allow", "scope": "once"})).json(200),
        closed
    );
    let late = api.post(&request, &json!({"decision": "deny"})).refused(409, "request_closed");
    assert_eq!(late["closed"], closed);
    api.post(&format!("{thread}/requests/r0"), &json!({"decision": "deny"}))
        .refused(404, "request_not_found");

    let ended = api.settled(&turn);
    assert_eq!(
        (&ended["outcome"], &ended["text"]),
        (&json!("completed"), &json!("permission: allow"))
    );
    assert_eq!(ended["metadata"], json!({"message": 7}));
    assert_eq!(events.until(|it| it["type"] == "turn.ended"), world.log("last").0);
    api.call(&format!("GET {thread}/turns/t0?wait=1m")).refused(404, "turn_not_found");
}

#[test]
fn a_turns_rules_end_with_it_and_a_grant_when_it_is_taken_back() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({"cwd": world.path("work")}));
    let begin = |rules: &str| {
        api.begin(&thread, &json!({"input": "[[ask make]]", rules: ["command(make)"]}))
    };
    let plain = || api.begin(&thread, &json!({"input": "[[ask make]]"}));
    assert_eq!(api.settled(&begin("allow"))["text"], "permission: allow");
    assert_eq!(api.settled(&begin("deny"))["text"], "permission: reject");
    api.post(&first_request(&api, &plain()), &json!({"decision": "allow", "scope": "always"}))
        .json(200);
    assert_eq!(api.settled(&plain())["text"], "permission: allow");

    assert_eq!(api.get("/v1/grants")["data"], world.json(&["grants", "--json"]));
    let remove =
        format!("DELETE /v1/grants?folder={}&rule=command(make)", world.path("work").display());
    api.call(&remove).bytes(204);
    api.call(&remove).refused(404, "grant_not_found");
    assert_eq!(api.settled(&plain())["status"], "needs_input");
}

#[test]
fn a_busy_thread_queues_or_rejects_and_each_turn_can_be_cancelled() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({}));
    let turns = format!("{thread}/turns");
    let first = api.begin(&thread, &json!({"input": "[[sleep 99000]]", "if_busy": "reject"}));
    api.post(&turns, &json!({"input": "no", "if_busy": "reject"})).refused(409, "thread_busy");
    api.send(&format!("PATCH {thread}"), &json!({"mode": "full"})).refused(409, "thread_busy");
    api.call(&format!("DELETE {thread}")).refused(409, "thread_busy");
    let second = api.begin(&thread, &json!({"input": "dropped", "actor": "u2"}));
    let third = api.begin(&thread, &json!({"input": "[[say last]]"}));
    let queued = api.get(&second);
    assert_eq!(
        [&queued["status"], &queued["input"], &queued["actor"]],
        ["queued", "dropped", "u2"]
    );

    for turn in [&second, &first, &first] {
        assert_eq!(api.call(&format!("POST {turn}/cancel")).json(200)["outcome"], "cancelled");
    }
    assert_eq!(api.settled(&third)["text"], "last");
    assert_eq!(api.call(&format!("POST {thread}/cancel")).json(200), json!({"cancelled": []}));
}

#[test]
fn a_steer_joins_the_running_turn_or_else_starts_one() {
    let lab = Lab::new("", &[("a", "", "")]);
    let api = Served::start(&lab, &[]);
    let thread = api.thread(&json!({}));
    let turn = api.begin(&thread, &json!({"input": "[[shell touch x]]", "if_busy": "steer"}));
    let asking = api.settled(&turn);
    let steer = json!({"input": "[[say steered]]", "if_busy": "steer"});
    let joined = api.post(&format!("{thread}/turns"), &steer).json(202);
    assert_eq!((&joined["turn"], &joined["steered"]), (&asking["id"], &json!(true)));
    let request = format!("{thread}/requests/{}", asking["requests"][0]["id"].as_str().unwrap());
    api.post(&request, &json!({"decision": "allow"})).json(200);
    assert_eq!(api.settled(&turn)["text"], "steered");
}

#[test]
fn a_callers_tool_is_called_and_answered() {
    let lab = Lab::new("", &[("a", "", "")]);
    let api = Served::start(&lab, &[]);
    let thread = api.thread(&json!({"tools": [{"name": "weather"}]}));
    let turn = api.begin(&thread, &json!({"input": r#"[[tool weather {"city": "Oslo"}]]"#}));
    let call = api.settled(&turn)["requests"][0].take();
    assert_eq!((&call["kind"], &call["input"]), (&json!("tool_call"), &json!({"city": "Oslo"})));
    let request = format!("{thread}/requests/{}", call["id"].as_str().unwrap());
    api.post(&request, &json!({"decision": "submit", "result": {"degrees": 3}})).json(200);
    api.post(&request, &json!({"decision": "submit", "result": 4})).refused(409, "request_closed");
    assert_eq!(api.settled(&turn)["text"], r#"RESULT {"degrees":3}"#);
}

fn with_key(api: &Served, path: &str, key: &str, body: &Value) -> Reply {
    api.open(&format!("POST {path}"), &[("Idempotency-Key", key)], body.to_string().as_bytes())
}

/// The replies to the same call, sent by several at once.
fn raced(call: impl Fn() -> Reply + Sync) -> Vec<(u16, Value)> {
    let read = |reply: Reply| {
        let status = reply.status;
        (status, reply.json(status))
    };
    std::thread::scope(|scope| {
        let racers: Vec<_> = (0..4).map(|_| scope.spawn(|| read(call()))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

#[test]
fn a_key_makes_one_thread_and_one_turn_whatever_restarts() {
    let world = fake();
    let api = Served::start(&world, &[]);
    with_key(&api, "/v1/threads", "k", &json!({"provider": "none"}))
        .refused(400, "unknown_provider");
    for made in [
        raced(|| with_key(&api, "/v1/threads", "k", &json!({"owner": "u1"}))),
        raced(|| api.post("/v1/threads", &json!({"thread_key": "channel 1"}))),
    ] {
        assert_eq!(
            made.iter().map(|it| it.0).filter(|status| *status != 200).collect::<Vec<_>>(),
            [201]
        );
        assert!(made.iter().all(|it| it.1["id"] == made[0].1["id"]));
    }
    assert_eq!(world.thread_ids().len(), 2);
    with_key(&api, "/v1/threads", "k", &json!({"owner": "u2"}))
        .refused(422, "idempotency_key_reused");

    let id = &world.thread_ids()[0];
    let (turns, prompt) =
        (format!("/v1/threads/{id}/turns"), json!({"input": "hi", "actor": "u1"}));
    let sent = raced(|| with_key(&api, &turns, "k", &prompt));
    assert!(sent.iter().all(|it| *it == (202, sent[0].1.clone())), "{sent:?}");
    api.settled(&format!("{turns}/{}", sent[0].1["turn"].as_str().unwrap()));
    with_key(&api, &turns, "k", &json!({"input": "ho"})).refused(422, "idempotency_key_reused");

    // As if the server had died between the runner's reply and its own note of it.
    drop(api);
    signal(world.runner(id).unwrap(), rustix::process::Signal::TERM);
    std::fs::remove_dir_all(world.path("state/idempotency")).unwrap();
    let api = Served::start(&world, &[]);
    let reordered = json!({"actor": "u1", "input": "hi"});
    assert_eq!(with_key(&api, &turns, "k", &reordered).json(202), sent[0].1);
    assert_eq!(world.log(id).of("turn.started").len(), 1);
}
