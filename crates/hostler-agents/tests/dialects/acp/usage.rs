use hostler_protocol::Usage;

use super::*;

fn usage(session: &Session) -> Usage {
    let usage = |report: &Report| {
        if let Report::Usage(it) = report { Some(it.usage.clone()) } else { None }
    };
    session.reports().into_iter().rev().find_map(usage).unwrap_or_default()
}

fn total(amount: f64, currency: &str) -> Value {
    json!({"used": 1, "size": 9, "cost": {"amount": amount, "currency": currency}})
}

/// Ends the running turn at this session total, and gives the turn's cost.
fn cost_at(session: &mut Session, amount: f64) -> f64 {
    session.say("ok").update("usage_update", total(amount, "USD")).stop("end_turn");
    usage(session).cost.unwrap().usd
}

fn finish(session: &mut Session, tokens: Value) -> Usage {
    usage(session.say("ok").result(json!({"stopReason": "end_turn", "usage": tokens})))
}

#[test]
fn a_turn_costs_what_it_added_to_the_total_in_any_process() {
    let mut session = running();
    assert_eq!(cost_at(&mut session, 0.10), 0.10);
    assert_eq!(cost_at(session.prompt("next"), 0.25), 0.15);
    let resumed = setup().with_resume(session.handle());
    assert_eq!(cost_at(&mut running_with(&resumed), 0.30), 0.05);
    // This agent counts from zero in each process.
    assert_eq!(cost_at(&mut running_with(&resumed), 0.07), 0.07);
}

#[test]
fn a_total_in_the_replay_is_the_base() {
    let mut session = Session::start(&Acp::default(), &setup().with_resume(Resume::new("s")));
    session.prompt("go").initialized(json!({"loadSession": true}));
    session.update("usage_update", total(2.0, "USD")).result(json!({}));
    assert_eq!(cost_at(&mut session, 2.5), 0.5);
}

#[test]
fn another_currency_is_not_taken_for_dollars() {
    assert_eq!(usage(running().update("usage_update", total(1.0, "EUR"))).cost, None);
}

#[test]
fn the_total_shows_whether_cached_and_thought_tokens_were_left_out() {
    let counts = |input, output, total| {
        let tokens = json!({
            "inputTokens": input, "outputTokens": output, "totalTokens": total,
            "cachedReadTokens": 40, "thoughtTokens": 3,
        });
        let usage = finish(&mut running(), tokens);
        (usage.input_tokens.unwrap(), usage.output_tokens.unwrap())
    };
    for (input, output) in [(100, 10), (60, 10), (100, 7), (60, 7)] {
        assert_eq!(counts(input, output, 110), (100, 10));
    }
    assert_eq!(counts(u64::MAX, u64::MAX, 0), (u64::MAX, u64::MAX));
}

#[test]
fn tokens_are_partial_but_for_the_first_model_call_of_a_session() {
    let tokens = || json!({"inputTokens": 5, "outputTokens": 1});
    let mut session = running();
    assert!(!finish(&mut session, tokens()).partial);
    assert!(finish(session.prompt("next"), tokens()).partial);
    assert!(finish(running().update("tool_call", json!({"toolCallId": "t"})), tokens()).partial);
    assert!(finish(&mut running_with(&setup().with_resume(Resume::new("s"))), tokens()).partial);
}

#[test]
fn zeros_and_odd_figures_are_no_usage() {
    for tokens in [json!({"inputTokens": 0, "outputTokens": 0}), json!({"inputTokens": -1})] {
        let mut session = running();
        assert_eq!((finish(&mut session, tokens), session.ends().len()), (Usage::default(), 1));
    }
}
