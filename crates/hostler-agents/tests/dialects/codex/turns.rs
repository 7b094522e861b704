use hostler_protocol::{ItemStatus, Mode};
use hostler_provider::{Exit, Reply, Resume, TurnEnd};

use super::*;

fn usage(thread: &str, total: u64, last: u64) -> Value {
    let tokens = json!({"total": {"inputTokens": total}, "last": {"inputTokens": last}});
    event(thread, "thread/tokenUsage/updated", json!({"tokenUsage": tokens}))
}

fn input_tokens(session: &Session) -> Option<u64> {
    last(session, |it| if let Report::Usage(it) = it { it.usage.input_tokens } else { None })
}

#[test]
fn usage_is_the_rise_of_the_total() {
    let mut session = opened(&setup().with_resume(Resume::new(ROOT)));
    session.frame(usage(ROOT, 1000, 400));
    assert_eq!(input_tokens(&session), None);
    session.frame(started(ROOT));
    for (total, used) in [(1300, 300), (1300, 300), (1800, 800), (200, 800), (250, 850)] {
        session.frame(usage(ROOT, total, 7));
        assert_eq!(input_tokens(&session), Some(used));
    }
}

#[test]
fn a_sub_agent_adds_its_own_usage_and_does_not_end_the_turn() {
    let mut session = in_turn();
    session.frame(usage(ROOT, 100, 100));
    session.frame(started("child")).frame(usage("child", 130, 30)).frame(ended("child", "failed"));
    assert_eq!((session.ends(), input_tokens(&session)), (vec![], Some(130)));
    assert_eq!(last_item(&session).status, ItemStatus::Failed);
    assert_eq!(session.frame(ended(ROOT, "completed")).ends(), [TurnEnd::Completed]);
}

#[test]
fn a_turn_may_end_before_it_is_acknowledged() {
    let mut session = opened(&setup());
    session.frame(ended(ROOT, "completed"));
    answer(&mut session, "turn/start", "result", json!({"turn": {"id": "t"}}));
    assert_eq!(session.exit(&Exit::new(Some(0), "")).ends(), [TurnEnd::Completed]);
}

#[test]
fn what_is_left_of_a_turn_does_not_reach_the_next() {
    let mut session = in_turn();
    session.frame(ended(ROOT, "completed")).prompt("again").clear();
    session.frame(event(ROOT, "item/agentMessage/delta", json!({"itemId": "m", "delta": "late"})));
    session.frame(ended(ROOT, "completed"));
    assert_eq!(session.transcript(), "");
}

#[test]
fn a_cancel_waits_for_the_turn_to_start_and_interrupts_once() {
    let mut session = opened(&setup());
    answer(session.cancel(), "turn/start", "result", json!({"turn": {"id": "t"}}));
    assert!(calls(&session, "turn/interrupt").is_empty());
    session.frame(started(ROOT)).cancel();
    assert_eq!((calls(&session, "turn/interrupt").len(), session.ends()), (1, vec![]));
    assert_eq!(session.frame(ended(ROOT, "completed")).cancel().ends(), [TurnEnd::Cancelled]);
}

#[test]
fn a_cancel_ends_only_once_its_commands_have() {
    let mut session = in_turn();
    session.frame(item("started", command("inProgress"))).cancel();
    let list = json!({"data": [{"itemId": "c", "processId": "7"}]});
    session.frame(ended(ROOT, "interrupted"));
    answer(&mut session, "thread/backgroundTerminals/list", "result", list);
    answer(&mut session, "thread/backgroundTerminals/terminate", "result", json!({}));
    assert_eq!(session.wait(60_000).ends(), []);
    session.frame(item("completed", command("failed")));
    assert_eq!(last_item(&session).status, ItemStatus::Cancelled);
    assert_eq!(session.ends(), [TurnEnd::Cancelled]);
}

#[test]
fn a_command_that_the_interrupt_kills_is_cancelled_and_one_that_exits_has_failed() {
    for (code, status) in [(None, ItemStatus::Cancelled), (Some(2), ItemStatus::Failed)] {
        let mut session = in_turn();
        let mut end = command("failed");
        end["exitCode"] = code.into();
        session.frame(item("started", command("inProgress"))).cancel();
        assert_eq!(last_item(session.frame(item("completed", end))).status, status);
    }
}

#[test]
fn output_that_was_streamed_is_not_replaced_by_a_cut_copy() {
    let mut session = in_turn();
    let (delta, mut end) = (json!({"itemId": "c", "delta": "all of it"}), command("completed"));
    end["aggregatedOutput"] = "all".into();
    session.frame(item("started", command("inProgress")));
    session.frame(event(ROOT, "item/commandExecution/outputDelta", delta));
    assert_eq!(last_item(session.frame(item("completed", end))).fields.output, None);
}

#[test]
fn unknown_frames_are_passed_on_and_the_turn_goes_on() {
    let mut session = in_turn();
    session.frame("a banner").frame(json!({"method": "novel/event"}));
    session.frame(item("started", json!({"type": "novel", "id": "n"})));
    assert!(matches!(session.reports()[..], [Report::Unhandled(_), _, Report::Unhandled(_)]));
    assert_eq!(session.frame(ended(ROOT, "completed")).ends(), [TurnEnd::Completed]);
}

#[test]
fn every_turn_says_what_its_mode_means() {
    let full = json!({"type": "dangerFullAccess"});
    for (mode, ask_always, approval, field, sandbox) in [
        (Mode::ReadOnly, false, "untrusted", "permissions", &json!("hostler-reading")),
        (Mode::Plan, false, "untrusted", "permissions", &json!("hostler-reading")),
        (Mode::Supervised, false, "untrusted", "sandboxPolicy", &full),
        (Mode::AcceptEdits, false, "untrusted", "sandboxPolicy", &full),
        (Mode::Auto, false, "on-request", "sandboxPolicy", &json!({"type": "workspaceWrite"})),
        (Mode::Auto, true, "untrusted", "sandboxPolicy", &full),
        (Mode::Full, false, "on-request", "sandboxPolicy", &full),
        (Mode::Full, true, "untrusted", "sandboxPolicy", &full),
    ] {
        let mut session = opened(&setup().with_mode(mode).with_ask_always(ask_always));
        session.frame(ended(ROOT, "completed")).clear().prompt("again");
        let params = &calls(&session, "turn/start")[0]["params"];
        assert_eq!((&params["approvalPolicy"], &params[field]), (&approval.into(), sandbox));
        assert_eq!(params["approvalsReviewer"], "user");
    }
}

#[test]
fn an_allowed_plan_goes_on_supervised() {
    let mut session = opened(&setup().with_mode(Mode::Plan));
    session.frame(item("completed", json!({"type": "plan", "id": "p", "text": "1. Go"})));
    session.frame(ended(ROOT, "completed")).reply("plan", Reply::Allow);
    let [planning, doing] = calls(&session, "turn/start")[..] else { panic!("not two turns") };
    assert_eq!(planning["params"]["collaborationMode"]["mode"], "plan");
    assert_eq!(doing["params"]["collaborationMode"]["mode"], "default");
    assert_eq!(doing["params"]["approvalPolicy"], "untrusted");
    assert_eq!(doing["params"]["sandboxPolicy"]["type"], "dangerFullAccess");
    assert_eq!(session.ends(), []);
}
