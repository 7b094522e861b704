use hostler_protocol::ErrorCategory::*;
use hostler_provider::TurnEnd;

use super::*;

#[test]
fn errors_are_sorted_by_code_status_and_words() {
    let none = Value::Null;
    for (code, message, data, category, status) in [
        (-32000, "Sign in", &none, Auth, None),
        (-32000, "Failed", &json!({"statusCode": 503}), Overloaded, Some(503)),
        (429, "{}", &none, RateLimit, Some(429)),
        (429, "You exceeded your current quota", &none, Quota, Some(429)),
        (429, "Quota exceeded for requests per minute", &none, RateLimit, Some(429)),
        (400, "API key not valid.", &none, Auth, Some(400)),
        (400, "prompt is too long: 200500 tokens", &none, ContextOverflow, Some(400)),
        (400, "bad field `api_key`", &none, InvalidRequest, Some(400)),
        (
            -32603,
            "Internal error",
            &json!({"message": "pay", "http_status": 402}),
            Quota,
            Some(402),
        ),
        (-32603, "Internal error", &json!("HTTP 401: no"), Auth, Some(401)),
        (-32603, "Internal error: 529 busy", &none, Overloaded, Some(529)),
        (-32603, "Internal error: invalid x-api-key", &none, Auth, None),
        (-32603, "Internal error", &json!({"details": "rate_limit_error"}), RateLimit, None),
        (-32603, "connect ECONNREFUSED 127.0.0.1:401", &none, Network, None),
        (-32603, "no more than 500 files", &none, Unknown, None),
        (-32602, "Invalid params", &none, Protocol, None),
    ] {
        let error = json!({"error": {"code": code, "message": message, "data": data}});
        let failure = running().respond(error).failure();
        let host_has_none = [Auth, InvalidRequest, Protocol, Unknown].contains(&category);
        assert_eq!(failure.hint.is_some(), host_has_none, "{message}");
        assert_eq!((failure.category, failure.status), (category, status), "{message} {data}");
    }
}

#[test]
fn the_cause_in_the_data_is_part_of_the_message() {
    let error =
        json!({"code": -32603, "message": "Internal error", "data": {"details": "No model"}});
    assert_eq!(
        running().respond(json!({"error": error})).failure().message,
        "Internal error: No model"
    );
    assert_eq!(running().error(7, "").failure().message, "the agent failed with code 7");
}

#[test]
fn an_answer_that_was_refused_or_cut_off_is_no_success() {
    for (reason, category) in
        [("refusal", InvalidRequest), ("max_tokens", Budget), ("max_turn_requests", Budget)]
    {
        let failure = running().say("half").stop(reason).failure();
        assert_eq!((failure.category, failure.code.as_deref()), (category, Some(reason)));
    }
    assert_eq!(running().stop("cancelled").ends(), [TurnEnd::Cancelled]);
}

#[test]
fn an_unknown_stop_reason_is_a_notice() {
    let mut session = running();
    assert_eq!(session.say("ok").stop("novel").ends(), [TurnEnd::Completed]);
    assert_eq!(session.count(|report| matches!(report, Report::Notice(_))), 1);
}
