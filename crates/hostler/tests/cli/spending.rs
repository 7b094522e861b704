//! Costs, `hostler usage` and budgets. Each model call is 100 tokens in, 40 of them cached, and 10 out.

use serde_json::{Value, json};

use crate::lab::Lab;

/// They make a call cost 60 + 20 + 20 dollars.
const PRICES: &str = "[prices.a-1]\ninput = 1_000_000\ncache_read = 500_000.0\noutput = 2e6";
const THREE_CALLS: &str = "[[shell touch first]] [[shell touch second]] [[say done]]";

#[test]
fn a_cost_is_estimated_only_from_a_known_price() {
    let lab = Lab::new(PRICES, &[("a", "", ""), ("b", "", "")]);
    let cost = lab.run(&["hi"]).exits(0).events().end()["usage"]["cost"].clone();
    assert_eq!([&cost["usd"], &cost["source"]], [&json!(100.0), &json!("estimated")]);
    assert_eq!(
        lab.run(&["-c", "-p", "b", "hi"]).exits(0).events().end()["usage"]["cost"],
        Value::Null
    );
    let total = lab.json(&["show", "--json", "last"])["usage"].take();
    assert_eq!([&total["input_tokens"], &total["cost"]["partial"]], [&json!(200), &json!(true)]);
    assert!(lab.hostler(&["usage", "--by", "model"]).exits(0).stdout.contains("~$100.00"));
}

#[test]
fn usage_counts_each_turn_once_whatever_becomes_of_threads_and_index() {
    let lab = Lab::new(PRICES, &[("a", "", ""), ("b", "", "")]);
    let by = |group: &str| {
        let totals = lab.json(&["usage", "--json", "--by", group]);
        let row = |it: &Value| {
            (it["key"].as_str().unwrap().to_owned(), it["usage"]["input_tokens"].as_u64().unwrap())
        };
        totals.as_array().unwrap().iter().map(row).collect::<Vec<_>>()
    };
    assert_eq!(by("day"), []);
    let first = lab.run(&["--mode", "full", THREE_CALLS]).exits(0).events().thread().to_owned();
    lab.hostler(&["fork", &first]).exits(0);
    let live = lab.detach(&["-p", "b", "hi"]);
    lab.hostler(&["attach", &live]).exits(0);
    for _ in 0..2 {
        assert_eq!(by("provider"), [("a".into(), 300), ("b".into(), 100)]);
        assert_eq!(by("model"), [("a-1".into(), 300), ("b-1".into(), 100)]);
        assert_eq!(by("thread"), [(live.clone(), 100), (first.clone(), 300)]);
        assert_eq!(by("day").iter().map(|(_, tokens)| tokens).sum::<u64>(), 400);
        crate::support::eventually("the first runner leaves", || lab.runner(&first).is_none());
        std::fs::remove_file(lab.path("state/index.sqlite")).unwrap();
    }
    assert_eq!(lab.json(&["usage", "--json", "--since", "2999-01-01"]), json!([]));
    lab.hostler(&["rm", &first]).exits(0);
    assert_eq!(by("provider"), [("b".into(), 100)]);
}

#[test]
fn a_turn_stops_at_the_first_report_past_its_budget() {
    let lab = Lab::new(PRICES, &[("a", "", "")]);
    for (flag, limit) in [("--budget-tokens", "150"), ("--budget-usd", "150")] {
        let events = lab
            .run(&["--mode", "full", "--deny", "read(x)", flag, limit, THREE_CALLS])
            .exits(6)
            .events();
        assert_eq!(events.end()["error"]["category"], "budget");
        assert_eq!(events.end()["usage"]["input_tokens"], 200);
        assert!(lab.path("work/first").exists() && !lab.path("work/second").exists());
    }
    lab.run(&["-c", "--budget-tokens", "110", "hi"]).exits(0);
    lab.run(&["--budget-usd", "nan", "hi"]).exits(2);
}

#[test]
fn the_budgets_of_a_thread_and_a_day_span_providers() {
    let lab = Lab::new(
        "[budget.thread]\ntokens = 220\n[budget.day]\ntokens = 330",
        &[("a", "", ""), ("b", "", "")],
    );
    let refusal = |args: &[&str]| {
        let events = lab.run(args).exits(6).events();
        assert_eq!(events.end()["attempts"], json!([]));
        events.end()["error"]["message"].as_str().unwrap().to_owned()
    };
    lab.run(&["one"]).exits(0);
    lab.run(&["-c", "-p", "b", "two"]).exits(0);
    assert!(refusal(&["-c", "three"]).starts_with("the thread's"));
    lab.run(&["another thread"]).exits(0);
    assert!(refusal(&["one more"]).starts_with("today's"));
}

#[test]
fn dollars_that_cannot_be_counted_are_told_of_beforehand() {
    let lab = Lab::new(PRICES, &[("a", "", "subscription = true"), ("b", "", "")]);
    for provider in ["a", "b"] {
        let events = lab.run(&["-p", provider, "--budget-usd", "1", "hi"]).exits(0).events();
        assert_eq!(events.last("notice")["code"], "unpriced");
        assert!(
            events.last("notice")["seq"].as_u64() < events.last("session.started")["seq"].as_u64()
        );
    }
    lab.run(&["--budget-tokens", "1", "hi"]).exits(6);
}

#[test]
fn a_missing_count_or_rate_is_told_of_once() {
    let lab = Lab::new("[prices.a-1]\ninput = 1\noutput = 1", &[("a", "", "")]);
    let no_rate = lab.run(&["--mode", "full", "--budget-usd", "0.0000001", THREE_CALLS]);
    for events in
        [no_rate, crate::fake().run(&["--budget-tokens", "1", "hi"])].map(|it| it.exits(0).events())
    {
        assert_eq!(events.of("notice").iter().filter(|it| it["code"] == "unpriced").count(), 1);
    }
}
