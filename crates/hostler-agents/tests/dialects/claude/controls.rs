//! Forks, steers, sub-agents, schemas and queries.

use hostler_agents::Claude;
use hostler_protocol::ErrorCategory;
use hostler_provider::{Command, Prompt, Query, Report, Resume};
use serde_json::{Value, json};

use super::{assistant, can_use, in_turn, last_item, result};
use crate::harness::{Session, setup};

#[test]
fn a_fork_whose_place_is_gone_is_lost() {
    let mut session =
        Session::start(&Claude, &setup().with_resume(Resume::new("old")).with_fork(true));
    let errors = ["No message found with message.uuid of: a"];
    session
        .prompt("hello")
        .frame(result(json!({"is_error": true, "num_turns": 0, "errors": errors})));
    assert!(matches!(session.reports()[..], [Report::Lost(_)]), "{}", session.transcript());
}

#[test]
fn a_steer_that_is_a_command_does_not_hide_a_failure() {
    let mut session = in_turn(&setup());
    session.command(Command::Steer(Prompt::new("steer", "/usage")));
    session.frame(result(
        json!({"is_error": true, "api_error_status": 500, "user_message_uuids": ["prompt-1"]}),
    ));
    assert_eq!(session.ends(), []);
    session.frame(result(json!({"local_command": "usage", "user_message_uuids": ["steer"]})));
    assert_eq!(session.failure().category, ErrorCategory::Overloaded);
}

#[test]
fn a_subagents_approval_that_comes_before_its_call_is_nested() {
    let mut session = in_turn(&setup());
    session.frame(assistant(
        json!({"type": "tool_use", "id": "parent", "name": "Agent", "input": {}}),
    ));
    session.frame(json!({"type": "system", "subtype": "task_started", "task_id": "a", "tool_use_id": "parent"}));
    let mut request = can_use("Bash", json!({"command": "ls"}));
    request["request"]["agent_id"] = "a".into();
    assert_eq!(last_item(session.frame(request)).parent.as_deref(), Some("parent"));
}

#[test]
fn only_a_plain_object_schema_becomes_a_tool() {
    let cases = [
        (json!({"type": "object"}), true),
        (json!({"type": "array"}), false),
        (json!({"type": "object", "oneOf": [{}]}), false),
    ];
    for (schema, is_tool) in cases {
        let session = Session::start(&Claude, &setup().with_output_schema(schema.clone()));
        assert_eq!(session.sent()[0]["request"]["jsonSchema"] == schema, is_tool, "{schema}");
    }
}

/// The one report that these responses bring, as JSON.
fn answer_to(query: Query, responses: &[Value]) -> Value {
    let mut session = Session::start(&Claude, &setup().with_query(query));
    for response in responses {
        let id = session.sent().last().unwrap()["request_id"].clone();
        session.frame(json!({"type": "control_response", "response": {"request_id": id, "response": response}}));
    }
    assert_eq!(session.reports().len(), 1);
    json!(session.reports()[0])
}

#[test]
fn a_subscriptions_windows_are_told_and_unknown_is_not_zero() {
    let limits = |limits| {
        let handshake = json!({"models": [], "account": {"subscriptionType": "Claude Max"}});
        answer_to(
            Query::Limits,
            &[handshake, json!({"rate_limits_available": true, "rate_limits": limits})],
        )
    };
    let told = limits(json!({
        "five_hour": {"utilization": 42, "resets_at": "2027-01-01T02:00:00+01:00"},
        "seven_day": null,
        "model_scoped": [{"display_name": "Fable", "utilization": null, "resets_at": null}],
    }));
    let expected = json!([
        {"id": "five_hour", "label": "5 hours", "used_percent": 42.0, "resets_at": "2027-01-01T01:00:00Z"},
        {"id": "seven_day_fable", "label": "7 days, Fable", "used_percent": null, "resets_at": null},
    ]);
    assert_eq!(told["limits"], expected);
    assert_eq!(limits(Value::Null)["query_failed"]["category"], "network");
}

#[test]
fn rows_that_mean_one_model_are_one_model() {
    let row = |value, resolved| json!({"value": value, "resolvedModel": resolved});
    let rows = [
        row("default", "k3[1m]"),
        row("opus", "k3"),
        row("haiku", "k3"),
        row("sonnet[1m]", "s"),
        row("opusplan", "k3"),
    ];
    let told = answer_to(Query::Models, &[json!({"models": rows})]);
    let brief =
        |model: &Value| json!([model["id"], model["aliases"], model["default"], model["thinking"]]);
    let models: Vec<_> = told["models"].as_array().unwrap().iter().map(brief).collect();
    assert_eq!(
        json!(models),
        json!([
            ["k3", ["opus", "haiku"], true, "budget"],
            ["s[1m]", ["sonnet[1m]"], false, "budget"],
            ["opusplan", [], false, "budget"]
        ])
    );
}
