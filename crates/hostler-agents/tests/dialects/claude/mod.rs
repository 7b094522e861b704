//! What the real Claude Code cannot be made to say on demand.

mod controls;

use hostler_agents::Claude;
use hostler_protocol::{Action, ErrorCategory, ItemKind, ItemStatus, Mode, NoticeCode, Usage};
use hostler_provider::{Exit, ItemReport, Reply, Report, Resume, SessionSetup, TurnEnd};
use serde_json::{Value, json};

use crate::harness::{Session, setup};

fn init() -> Value {
    json!({"type": "system", "subtype": "init", "session_id": "s", "model": "m"})
}

fn with(mut frame: Value, more: Value) -> Value {
    frame.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    frame
}

fn result(more: Value) -> Value {
    with(json!({"type": "result", "subtype": "success", "is_error": false, "num_turns": 1}), more)
}

fn aborted() -> Value {
    result(
        json!({"is_error": true, "terminal_reason": "aborted_streaming", "errors": ["[ede_diagnostic] x"]}),
    )
}

fn lifecycle(state: &str) -> Value {
    json!({"type": "command_lifecycle", "command_uuid": "prompt-1", "state": state})
}

fn retry(more: Value) -> Value {
    with(
        json!({"type": "system", "subtype": "api_retry", "attempt": 1, "retry_delay_ms": 500}),
        more,
    )
}

fn assistant(block: Value) -> Value {
    json!({"type": "assistant", "message": {"id": "m", "content": [block]}})
}

fn can_use(tool: &str, input: Value) -> Value {
    let request =
        json!({"subtype": "can_use_tool", "tool_name": tool, "input": input, "tool_use_id": "t"});
    json!({"type": "control_request", "request_id": "r", "request": request})
}

fn tool_result(details: Value) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": "t", "content": "text"});
    json!({"type": "user", "message": {"content": [block]}, "tool_use_result": details})
}

fn in_turn(setup: &SessionSetup) -> Session {
    let mut session = Session::start(&Claude, setup);
    session.prompt("hello").frame(lifecycle("started")).frame(init()).clear();
    session
}

fn at_home(mode: Mode) -> SessionSetup {
    let mut setup = setup().with_mode(mode);
    setup.env.set("HOME", "/home/user");
    setup
}

fn last<T>(session: &Session, pick: impl Fn(&Report) -> Option<T>) -> Option<T> {
    session.reports().into_iter().rev().find_map(pick)
}

fn last_item(session: &Session) -> ItemReport {
    last(session, |report| if let Report::Item(item) = report { Some(item.clone()) } else { None })
        .unwrap()
}

fn last_usage(session: &Session) -> Usage {
    last(session, |report| {
        if let Report::Usage(update) = report { Some(update.usage.clone()) } else { None }
    })
    .unwrap()
}

fn asked_action(session: &Session) -> Option<Action> {
    last(session, |report| if let Report::Ask(ask) = report { ask.action.clone() } else { None })
}

fn verdict(session: &Session) -> Value {
    session.sent().last().unwrap()["response"]["response"].clone()
}

#[test]
fn only_the_prompts_own_result_ends_its_turn() {
    let others = [
        json!({"num_turns": 0}),
        json!({"origin": {"kind": "task-notification"}}),
        json!({"user_message_uuids": ["earlier"], "is_error": true}),
    ];
    for other in others {
        let mut session = Session::start(&Claude, &setup());
        let tokens = json!({"usage": {"output_tokens": 5}});
        session.prompt("hello").frame(init()).frame(with(result(other), tokens.clone()));
        assert_eq!(session.ends(), []);
        session
            .frame(init())
            .frame(with(result(json!({"user_message_uuids": ["x", "prompt-1"]})), tokens));
        assert_eq!(session.ends(), [TurnEnd::Completed]);
        assert_eq!(last_usage(&session).output_tokens, Some(10));
    }
}

#[test]
fn an_error_before_any_model_call_ends_the_turn() {
    let mut session = in_turn(&setup());
    session.frame(result(
        json!({"is_error": true, "num_turns": 0, "errors": ["[ede_diagnostic] x", "why"]}),
    ));
    assert_eq!(session.failure().message, "why");
}

#[test]
fn a_prompt_that_is_dropped_fails_its_turn() {
    let mut session = Session::start(&Claude, &setup());
    session.prompt("hello").frame(lifecycle("queued")).frame(lifecycle("cancelled"));
    assert_eq!(session.failure().category, ErrorCategory::Protocol);
}

#[test]
fn a_cancelled_turn_waits_for_its_result() {
    let mut session = in_turn(&setup());
    session
        .cancel()
        .frame(json!({"type": "control_response", "response": {}}))
        .frame(lifecycle("cancelled"));
    assert_eq!(session.ends(), []);
    session.frame(result(json!({"subtype": "error_during_execution", "is_error": true})));
    assert_eq!(session.ends(), [TurnEnd::Cancelled]);
}

#[test]
fn an_interrupt_that_came_too_early_is_repeated() {
    let mut session = Session::start(&Claude, &setup());
    session.prompt("hello").cancel().clear().frame(lifecycle("started"));
    assert_eq!(
        session.sent()[0]["request"],
        json!({"subtype": "interrupt", "cancel_queued": true})
    );
}

#[test]
fn a_session_that_is_missing_on_stderr_alone_is_lost() {
    let mut session = Session::start(&Claude, &setup().with_resume(Resume::new("old")));
    session
        .prompt("hello")
        .exit(&Exit::new(Some(1), "No conversation found with session ID: old\n"));
    assert!(matches!(session.reports()[..], [Report::Lost(_)]), "{}", session.transcript());
}

#[test]
fn what_is_unknown_is_passed_on_and_the_turn_ends() {
    let mut session = in_turn(&setup());
    session
        .frame("Welcome!")
        .frame(json!({"type": "novel"}))
        .frame(json!({"type": "system", "subtype": "novel"}));
    session.frame(assistant(json!({"type": "novel"})));
    session.frame(
        json!({"type": "control_request", "request_id": "r", "request": {"subtype": "novel"}}),
    );
    assert!(matches!(session.reports()[..], [Report::Unhandled(_), _, _, _, Report::Unhandled(_)]));
    let answer = &session.sent()[0]["response"];
    assert_eq!((&answer["subtype"], &answer["request_id"]), (&json!("error"), &json!("r")));
    session.frame(result(json!({"usage": "novel", "model_usage_since_last_result": []})));
    assert_eq!(session.ends(), [TurnEnd::Completed]);
}

#[test]
fn a_20_mb_result_is_an_ordinary_one() {
    let mut session = in_turn(&setup());
    session.frame(can_use("Bash", json!({"command": "cat big"})));
    session.frame(tool_result(json!({"stdout": "x".repeat(20_000_000)})));
    assert_eq!(last_item(&session).fields.output.map(|output| output.len()), Some(20_000_000));
}

#[test]
fn an_approval_is_answered_once_or_withdrawn() {
    let input = json!({"command": "ls"});
    let mut session = in_turn(&setup());
    session.frame(can_use("Bash", input.clone())).reply("r", Reply::Allow).reply("r", Reply::Allow);
    assert_eq!(session.sent().len(), 1);
    assert_eq!(verdict(&session), json!({"behavior": "allow", "updatedInput": input}));

    session.frame(can_use("Bash", input)).clear();
    session
        .frame(json!({"type": "control_cancel_request", "request_id": "r"}))
        .reply("r", Reply::Allow);
    assert_eq!(session.reports(), [&Report::AskWithdrawn("r".to_owned())]);
    assert!(session.sent().is_empty());
}

#[test]
fn approvals_past_the_limit_and_pages_to_open_are_denied_with_a_notice() {
    let code = |session: &Session| {
        last(session, |report| {
            if let Report::Notice(notice) = report { Some(notice.code.clone()) } else { None }
        })
    };
    let mut session = in_turn(&setup());
    let page = json!({"subtype": "elicitation", "mode": "url", "url": "https://example.test"});
    session.frame(json!({"type": "control_request", "request_id": "r", "request": page}));
    assert_eq!(
        (&verdict(&session)["action"], code(&session)),
        (&json!("decline"), Some(NoticeCode::Unsupported))
    );
    session.clear();
    for number in 0..=256 {
        session.frame(with(
            can_use("Bash", json!({"command": "ls"})),
            json!({"request_id": number.to_string()}),
        ));
    }
    assert_eq!(session.sent().len(), 1);
    assert_eq!(
        (&verdict(&session)["behavior"], code(&session)),
        (&json!("deny"), Some(NoticeCode::Limit))
    );
}

#[test]
fn the_host_is_asked_about_what_would_really_happen() {
    let path = |path: &str| vec![path.to_owned()];
    let cases = [
        (
            "Read",
            json!({"file_path": " ~/.ssh/id "}),
            Some(Action::read(path("/home/user/.ssh/id"))),
        ),
        ("Grep", json!({"pattern": "a", "path": "~"}), Some(Action::search(path("/home/user")))),
        (
            "Glob",
            json!({"pattern": "/etc/*.conf", "path": "src"}),
            Some(Action::search(path("/etc"))),
        ),
        ("Glob", json!({"pattern": "../x/**/a"}), Some(Action::search(path("/workspace/../x")))),
        ("Monitor", json!({"command": "tail -f a"}), Some(Action::command("tail -f a", None))),
        ("Bash", json!({"script": "novel"}), Some(Action::tool("Bash"))),
        ("Novel", json!({}), Some(Action::tool("Novel"))),
        ("mcp__a__Skill", json!({}), Some(Action::tool("a.Skill"))),
        ("Agent", json!({"isolation": "worktree"}), Some(Action::tool("Agent"))),
        ("Skill", json!({"skill": "a"}), None),
        ("TodoWrite", json!({"todos": []}), None),
    ];
    for (tool, input, action) in cases {
        let mut session = in_turn(&at_home(Mode::Supervised));
        session.frame(can_use(tool, input));
        assert_eq!(session.sent().len(), usize::from(action.is_none()), "{tool}");
        assert_eq!(asked_action(&session), action);
    }
}

#[test]
fn only_the_plan_file_is_written_unasked_and_only_while_planning() {
    let plan = "/home/user/.claude/plans/a.md";
    let cases = [
        (Mode::Plan, plan, true),
        (Mode::Plan, "/home/user/.claude/plans/../CLAUDE.md", false),
        (Mode::Plan, "/workspace/.claude/plans/a.md", false),
        (Mode::ReadOnly, plan, false),
    ];
    for (mode, path, unasked) in cases {
        let mut session = in_turn(&at_home(mode));
        session.frame(can_use("Write", json!({"file_path": path, "content": "x"})));
        assert_eq!(asked_action(&session).is_none(), unasked, "{path}");
        assert_eq!(
            last_item(&session).kind,
            if unasked { ItemKind::Tool } else { ItemKind::FileChange }
        );
    }
}

#[test]
fn a_plan_with_no_file_is_the_last_message() {
    let mut session = in_turn(&at_home(Mode::Plan));
    session.frame(assistant(json!({"type": "text", "text": "1. Look"})));
    let item = last_item(session.frame(can_use("ExitPlanMode", json!({}))));
    assert_eq!((item.kind, item.fields.text.as_deref()), (ItemKind::Plan, Some("1. Look")));
}

#[test]
fn a_commands_saved_output_is_read_unasked() {
    let read = can_use("Read", json!({"file_path": "/saved/output"}));
    let mut session = in_turn(&setup());
    assert!(asked_action(session.frame(&read)).is_some());
    session.frame(can_use("Bash", json!({"command": "make"})));
    session.frame(tool_result(json!({"stdout": "", "persistedOutputPath": "/saved/output"})));
    assert_eq!(asked_action(session.clear().frame(&read)), None);
    assert_eq!(verdict(&session)["behavior"], "allow");
}

#[test]
fn an_edit_ends_with_the_diff_of_what_happened() {
    let hunk =
        json!({"oldStart": 7, "oldLines": 1, "newStart": 7, "newLines": 1, "lines": ["-b", "+c"]});
    let replace = |new: &str, all| json!({"file_path": "f", "old_string": "b", "new_string": new, "replace_all": all});
    let cases = [
        (
            replace("c", true),
            json!({"originalFile": "b\nb\n"}),
            "@@ -1,2 +1,2 @@\n-b\n-b\n+c\n+c\n",
        ),
        (replace("", false), json!({"originalFile": "a\nb\n"}), "@@ -1,2 +1 @@\n a\n-b\n"),
        (replace("c", false), json!({"structuredPatch": [hunk]}), "@@ -7,1 +7,1 @@\n-b\n+c\n"),
        (
            json!({"file_path": "f", "content": "c\n"}),
            json!({"type": "update", "originalFile": "b\n"}),
            "@@ -1 +1 @@\n-b\n+c\n",
        ),
    ];
    for (input, details, hunks) in cases {
        let mut session = in_turn(&setup());
        let item = last_item(session.frame(can_use("Edit", input)).frame(tool_result(details)));
        assert_eq!(item.status, ItemStatus::Completed);
        assert_eq!(item.fields.changes.unwrap()[0].diff, format!("--- a/f\n+++ b/f\n{hunks}"));
    }
}

#[test]
fn a_running_total_becomes_each_turns_cost() {
    let turn = |session: &mut Session, total: f64| {
        session.prompt("hello").frame(init()).frame(result(json!({"total_cost_usd": total})));
        (last_usage(session).cost.unwrap().usd * 100.0).round()
    };
    let mut session = Session::start(&Claude, &setup());
    assert_eq!([turn(&mut session, 0.10), turn(&mut session, 0.25)], [10.0, 15.0]);
    let handle = last(&session, |report| {
        if let Report::Holds(handle) = report { Some(handle.clone()) } else { None }
    });
    for total in [0.05, 0.30] {
        let mut resumed = Session::start(&Claude, &setup().with_resume(handle.clone()));
        assert_eq!(turn(&mut resumed, total), 5.0);
    }
}

#[test]
fn a_wait_for_the_quota_ends_the_turn_with_its_reset_time() {
    let mut session = in_turn(&setup());
    session.frame(retry(json!({"error_status": 429, "usage_limit": {"resets_at": 1_800_000_000}})));
    assert_eq!(session.sent()[0]["request"]["subtype"], "interrupt");
    let failure = session.frame(aborted()).failure();
    assert_eq!((failure.category, failure.status), (ErrorCategory::Quota, Some(429)));
    assert_eq!(failure.resets_at.unwrap().unix_millis(), 1_800_000_000_000);

    let mut session = in_turn(&setup());
    session.frame(retry(json!({"error_status": 429, "retry_delay_ms": 2000})));
    assert!(session.sent().is_empty());
    session.frame(retry(json!({"error_status": 429, "retry_delay_ms": 3_600_000})));
    assert_eq!(session.frame(aborted()).failure().category, ErrorCategory::Quota);
}

#[test]
fn only_a_limit_that_is_used_up_makes_a_429_a_quota_failure() {
    let cases = [
        (json!({"status": "rejected"}), 429, ErrorCategory::Quota),
        (json!({"status": "rejected"}), 500, ErrorCategory::Overloaded),
        (json!({"status": "rejected", "isUsingOverage": true}), 429, ErrorCategory::RateLimit),
        (json!({"status": "allowed", "overageStatus": "rejected"}), 429, ErrorCategory::RateLimit),
    ];
    for (info, status, category) in cases {
        let mut session = in_turn(&setup());
        session.frame(json!({"type": "rate_limit_event", "rate_limit_info": with(info, json!({"resetsAt": 1_800_000_000}))}));
        let failure =
            session.frame(result(json!({"is_error": true, "api_error_status": status}))).failure();
        assert_eq!(failure.resets_at.is_some(), category == ErrorCategory::Quota);
        assert_eq!(failure.category, category);
    }
}

#[test]
fn an_error_is_classified_and_is_no_answer() {
    let cases = [
        ("billing_error", 400, "Credit balance is too low", ErrorCategory::Quota),
        ("invalid_request", 400, "Prompt is too long", ErrorCategory::ContextOverflow),
        ("authentication_failed", 403, "Forbidden", ErrorCategory::Auth),
    ];
    for (error, status, text, category) in cases {
        let mut session = in_turn(&setup());
        session.frame(with(
            assistant(json!({"type": "text", "text": text})),
            json!({"error": error, "request_id": "req"}),
        ));
        assert!(session.reports().is_empty());
        let failure = session
            .frame(result(json!({"is_error": true, "api_error_status": status, "result": text})))
            .failure();
        assert_eq!((failure.category, failure.message.as_str()), (category, text));
        assert_eq!(
            (failure.code.as_deref(), failure.request_id.as_deref()),
            (Some(error), Some("req"))
        );
    }
}
