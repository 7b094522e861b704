//! The `lines` dialect and its rows, on lines written by hand.

use hostler_agents::Lines;
use hostler_protocol::{ErrorCategory, ItemStatus};
use hostler_provider::{Agent, BadRow, Report, Resume, SessionSetup, TurnEnd};
use serde_json::json;

use crate::harness::{Session, setup};

const ROW: &str = r#"
resume = ["{session}"]
send.prompt.say = "{prompt}"
rules = [
  { match."/is" = ["hello", "end"], means = "session", id = "/id" },
  { match."/is" = "end", means = "usage", covers = "session", input = "/in", cost = "/usd" },
  { match."/is" = "end", means = "end" },
  { match."/is" = "piece", means = "message", delta = "/text" },
  { match."/parts/*/is" = "text", means = "message", text = "/parts/*/text" },
  { match."/is" = "error", means = "error", status = "/status" },
  { match."/is" = "again", means = "retry" },
  { match."/is" = "lost", means = "lost" },
]"#;

fn read(row: &str) -> Result<Lines, BadRow> {
    Lines::default().with_row(&toml::from_str(row).unwrap())
}

fn running(setup: &SessionSetup) -> Session {
    let mut session = Session::start(&read(ROW).unwrap(), setup);
    session.prompt("go");
    session
}

fn all<T>(session: &Session, pick: impl Fn(&Report) -> Option<T>) -> Vec<T> {
    session.reports().into_iter().filter_map(pick).collect()
}

fn handles(session: &Session) -> Vec<Resume> {
    all(session, |it| if let Report::Holds(handle) = it { Some(handle.clone()) } else { None })
}

fn items(session: &Session) -> Vec<(String, ItemStatus, Option<String>)> {
    all(session, |report| match report {
        Report::Item(it) => Some((it.key.clone(), it.status.clone(), it.fields.text.clone())),
        _ => None,
    })
}

#[test]
fn a_retry_withdraws_its_text_and_forgets_its_error_and_a_whole_text_ends_its_pieces() {
    let mut session = running(&setup());
    let (piece, error) =
        (json!({"is": "piece", "text": "a"}), json!({"is": "error", "status": 429}));
    session.frame(&piece).frame(&error).frame(json!({"is": "again"})).frame(&piece);
    let parts = json!([{"is": "text", "text": "a"}, {"is": "call"}, {"is": "text", "text": "b"}]);
    session.frame(json!({"parts": parts})).frame(json!({"is": "end"}));
    let whole = ("item-2".into(), ItemStatus::Completed, Some("ab".into()));
    assert_eq!(items(&session), [("item-1".into(), ItemStatus::Withdrawn, None), whole]);
    assert_eq!(session.ends(), [TurnEnd::Completed]);

    session.clear().prompt("more").frame(&error).frame(json!({"is": "end"}));
    assert_eq!(session.failure().category, ErrorCategory::RateLimit);
}

#[test]
fn totals_of_a_session_become_the_turns_own_also_after_a_resume_or_a_reset() {
    let mut handle = None;
    for (tokens, usd, expected) in
        [(100, 0.25, (100, 0.25)), (250, 1.0, (150, 0.75)), (40, 0.5, (40, 0.5))]
    {
        let mut session = running(&setup().with_resume(handle));
        session.frame(json!({"is": "end", "id": "s", "in": tokens, "usd": usd}));
        let used = all(&session, |report| match report {
            Report::Usage(it) => Some((it.usage.input_tokens?, it.usage.cost.as_ref()?.usd)),
            _ => None,
        });
        assert_eq!(used, [expected]);
        handle = handles(&session).pop();
    }
}

#[test]
fn only_the_agents_own_harmless_id_is_resumed_however_late_it_comes() {
    let mut session = running(&setup());
    session.frame(json!({"is": "hello", "id": "--all"})).frame(json!({"is": "piece", "text": "a"}));
    assert_eq!(handles(&session), []);
    session.frame(json!({"is": "end", "id": "s"}));
    assert_eq!(handles(&session).pop().unwrap().native_id, "s");
    assert_eq!(all(&session, |it| matches!(it, Report::Opened(_)).then_some(())).len(), 1);
}

#[test]
fn a_session_that_is_lost_after_work_fails_its_turn_and_does_not_repeat_it() {
    let mut session = running(&setup().with_resume(Resume::new("s")));
    session.frame(json!({"is": "piece", "text": "a"})).frame(json!({"is": "lost"}));
    assert_eq!(session.failure().category, ErrorCategory::Protocol);
}

#[test]
fn unknown_ill_formed_and_late_lines_are_unhandled() {
    let mut session = running(&setup());
    session.frame("plain").frame("[1]").frame(json!({"is": "new"})).frame(json!({"is": "piece"}));
    session.frame("\u{feff}{\"is\": \"end\"}\r").frame(json!({"is": "piece", "text": "late"}));
    assert_eq!(all(&session, |it| matches!(it, Report::Unhandled(_)).then_some(())).len(), 5);
    assert_eq!(session.ends(), [TurnEnd::Completed]);
}

#[test]
fn a_wrong_row_says_where_and_why() {
    for (row, path, words) in [
        ("lable = 'x'", "lable", "`label`"),
        ("modes.yolo = []", "modes.yolo", "no such mode"),
        ("resume = ['--last']", "resume", "`{session}` must be in it"),
        ("resume = ['{session}']", "resume", "a rule that means `session`"),
        ("prompt = ['{prompt}', '{key}']", "prompt", "`{key}` has no value"),
        ("send.prompt.text = '{prompt}'", "send", "a rule that means `end`"),
        ("compact.type = 'compact'", "compact", "must be a prompt"),
        ("launch.a.args = ['{mcp_servers}']", "launch.a", "holds secrets"),
        ("mcp.http.url = '{command}'", "mcp.http", "`{url}`"),
        ("rules = [{ means = 'mesage' }]", "rules.0", "`message`"),
        ("rules = [{ means = 'end', text = '/a' }]", "rules.0", "unknown field `text`"),
        ("rules = [{ means = 'message' }]", "rules.0", "one of `delta` and `text`"),
        ("rules = [{ means = 'message', text = 'a' }]", "rules.0", "no JSON pointer"),
        ("rules = [{ means = 'tool', id = '/id' }]", "rules.0", "go together"),
        ("rules = [{ means = 'failure', category = 'x' }]", "rules.0", "no category"),
        ("rules = [{ means = 'end', stderr = 'x' }]", "rules.0", "`failure` or `lost`"),
        ("rules = [{ means = 'end', match.'/a'.pattern = '(' }]", "rules.0", "no regular"),
    ] {
        let bad = read(row).err().unwrap_or_else(|| panic!("{row} is taken"));
        assert!(bad.path.join(".") == path && bad.problem.contains(words), "{row}: {bad:?}");
    }
}
