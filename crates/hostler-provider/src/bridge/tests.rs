use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hostler_protocol::{
    Action, ActionResult, Capabilities, Control, ErrorCategory, Failure, ItemFields, ItemKind,
    ItemStatus, LimitWindow, Mode, ModelInfo, Notice, NoticeCode, ProviderAction, ProviderStatus,
    Question, QuestionOption, Recovery, Support, TextField, ThreadNote, Usage, UsageUpdate,
};
use schemars::{JsonSchema, schema_for};
use serde_json::{Map, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::from_bridge::{METHODS, Notification, Response};
use super::to_bridge::ToBridge;
use crate::{
    ActionCall, Ask, Command, Declaration, Driver, Health, Image, ItemReport, Link, Program,
    Prompt, Provider, Query, Reply, Report, Resume, Secret, SessionFuture, SessionInfo,
    SessionSetup, Text, TurnEnd,
};

/// A line from a bridge to hostler: a JSON-RPC 2.0 notification or response, or a batch that is logged whole.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is wanted")]
enum FromBridge {
    Notification(Notification),
    Response(Response),
    Batch(Vec<Notification>),
}

#[test]
fn committed_schemas_are_fresh() {
    let written = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    let schemas = [
        ("to-bridge", written.into_root_schema_for::<ToBridge>()),
        ("from-bridge", schema_for!(FromBridge)),
    ];
    for (name, schema) in schemas {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schema/{name}.json"));
        let fresh = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &fresh).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).unwrap_or_default() == fresh,
            "{name}.json is stale: run `UPDATE_SCHEMAS=1 cargo test -p hostler-provider`"
        );
    }
}

/// It takes `takes` commands, and then gives `reports` and ends with `failure`, if there is one.
#[derive(Clone, Default)]
struct Canned {
    takes: usize,
    reports: Vec<Report>,
    failure: Option<Failure>,
    given: Arc<Mutex<Option<Given>>>,
}

type Given = (SessionSetup, Vec<Command>);

fn everything() -> Capabilities {
    let controls = Control::NAMES.iter().map(|name| Control::from(*name));
    let can = Capabilities::default().with_modes([Mode::Full]).with_resume(true).with_rejoin(true);
    can.supporting(&Support::Native, controls)
}

impl Provider for Canned {
    fn declaration(&self) -> Declaration {
        Declaration::new("Canned", everything(), Program::None)
            .with_tells_health(true)
            .with_actions([ProviderAction::new("go", "Go")])
    }

    fn run(&self, setup: SessionSetup, mut link: Link) -> SessionFuture {
        let canned = self.clone();
        Box::pin(async move {
            let mut commands = Vec::new();
            while commands.len() < canned.takes {
                commands.push(link.commands.recv().await.unwrap());
            }
            *canned.given.lock().unwrap() = Some((setup, commands));
            link.reports.send(canned.reports).await.unwrap();
            if let Some(failure) = canned.failure {
                return Err(failure.into());
            }
            link.commands.recv().await;
            Ok(())
        })
    }
}

/// Joins the two ends, and gives the first reports that reach the host.
async fn through_the_wire(
    provider: &Canned,
    setup: &SessionSetup,
    commands: &[Command],
) -> Vec<Report> {
    let ((mut near, far), provider) = (tokio::io::duplex(1 << 20), provider.clone());
    let (input, output) = tokio::io::split(far);
    let server = super::server::converse(|_| Some(Box::new(provider)), Vec::new(), input, output);
    let host = async move {
        let mut driver = Driver::start(super::dialect(None, everything(), setup));
        commands.iter().for_each(|it| driver.handle_command(Duration::ZERO, it.clone()));
        loop {
            near.write_all(&driver.take_bytes()).await.unwrap();
            let mut bytes = Vec::new();
            assert_ne!(near.read_buf(&mut bytes).await.unwrap(), 0);
            driver.handle_bytes(Duration::ZERO, &bytes);
            let reports = driver.take_reports();
            if !reports.is_empty() {
                return reports;
            }
        }
    };
    tokio::join!(server, host).1
}

fn setup() -> SessionSetup {
    SessionSetup::new("/work", Mode::Full, "/private", "/state")
}

fn failure() -> Failure {
    Failure::new(ErrorCategory::Quota, "used up")
        .with_status(402)
        .with_recovery(Recovery::RestUntil)
}

#[tokio::test]
async fn every_command_and_report_arrives_as_it_left() {
    let prompt = Prompt::new("p", "a\u{2028}語").with_preface("before".to_owned());
    let values = Map::from_iter([("a".to_owned(), json!(1))]);
    let replies = [
        Reply::Allow,
        Reply::Answers([("1".to_owned(), vec!["yes".to_owned()])].into()),
        Reply::Values(values),
        Reply::Deny("no".into()),
        Reply::Unanswered("nobody".into()),
        Reply::Cancelled,
    ];
    let mut commands = vec![
        Command::Rejoin(json!({"after": 3})),
        Command::Prompt(prompt.clone().with_images([Image::new("image/png", "AA==")])),
        Command::Steer(prompt),
        Command::Compact("c".into()),
        Command::Cancel,
    ];
    commands.extend(replies.map(|reply| Command::Reply("k".into(), reply)));
    let question = Question::new("1", "Which?").with_options([QuestionOption::new("yes")]);
    let fields = ItemFields::default().with_command("ls".to_owned()).with_exit_code(1);
    let reports: Vec<Report> = vec![
        SessionInfo::new("s").with_model("m".to_owned()).into(),
        Report::Lost("gone".into()),
        Report::Holds(Resume::new("s").with_state(json!([1]))),
        Report::Underway(json!({"after": 4})),
        Report::AgentTurn,
        ItemReport::new("i", ItemKind::Command)
            .with_status(ItemStatus::Failed)
            .with_fields(fields)
            .into(),
        Text::new("t", ItemKind::Reasoning, TextField::Text, "hm").into(),
        Report::Image(Image::new("image/png", "AA==")),
        Report::Steered("p".into()),
        Report::Output(json!(null)),
        Ask::approval("a", Action::command("ls", None)).with_item("i".to_owned()).into(),
        Ask::question("q", vec![question]).into(),
        Ask::plan("p", "i").into(),
        Ask::form("f", "Fill in", json!({"type": "object"})).into(),
        Report::AskWithdrawn("a".into()),
        UsageUpdate::new(Usage::default().with_input_tokens(5)).into(),
        Notice::new(NoticeCode::Retry, "again").with_error(failure()).into(),
        Report::State(ThreadNote::new("a/b", "B").with_data(json!({}))),
        Report::StateCleared("a/b".into()),
        Report::Unhandled("?".into()),
        TurnEnd::Completed.into(),
        TurnEnd::Cancelled.into(),
        TurnEnd::from(failure()).into(),
    ];
    let method = |report: &Report| json!(Notification::of(report.clone()))["method"].take();
    let mut methods: Vec<_> = reports.iter().map(method).collect();
    methods.dedup();
    assert_eq!(methods, METHODS);

    let setup = setup().with_key(Secret::new("key")).with_resume(Resume::new("s")).with_fork(true);
    let canned = Canned { takes: commands.len(), reports: reports.clone(), ..Canned::default() };
    assert_eq!(through_the_wire(&canned, &setup, &commands).await, reports);
    let (given, heard) = canned.given.lock().unwrap().take().unwrap();
    assert_eq!((given.with_env(setup.env.clone()), heard), (setup, commands));
}

#[tokio::test]
async fn every_query_gets_its_answer_or_its_failure() {
    let answers = [
        (Query::Health, Report::Health(Health::new(ProviderStatus::Expired))),
        (Query::Models, Report::Models(vec![ModelInfo::new("m")])),
        (Query::Limits, Report::Limits(vec![LimitWindow::new("day", "Day")])),
        (Query::Action, Report::ActionDone(ActionResult::new("done"))),
        (Query::Models, Report::QueryFailed(failure().into())),
    ];
    for (query, answer) in answers {
        let setup = setup().with_query(query).with_action(ActionCall::new("go", Map::new()));
        let canned = Canned { reports: vec![answer.clone()], ..Canned::default() };
        assert_eq!(through_the_wire(&canned, &setup, &[]).await, [answer]);
        assert_eq!(canned.given.lock().unwrap().as_ref().unwrap().0.query, Some(query));
    }
}

#[tokio::test]
async fn a_session_that_dies_gives_its_turn_the_cause() {
    let canned = Canned { takes: 1, failure: Some(failure()), ..Canned::default() };
    let reports =
        through_the_wire(&canned, &setup(), &[Command::Prompt(Prompt::new("p", "hi"))]).await;
    assert_eq!(reports, [TurnEnd::from(failure()).into()]);
}
