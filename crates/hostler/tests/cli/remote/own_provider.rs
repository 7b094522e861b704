//! Rejoining as the SDK offers it to any provider.

use hostler::protocol::{
    Capabilities, Control, ErrorCategory, EventBody, Failure, ItemKind, Lack, Mode, NoticeCode,
    Outcome, Support, TextField,
};
use hostler::provider::{
    Command, Declaration, Link, Program, Provider, Report, Resume, SessionFuture, SessionInfo,
    SessionSetup, Text, TurnEnd,
};
use hostler::{Client, Kinds, Step, TurnOptions};
use serde_json::{Value, json};

use crate::support::World;

const KEY: &str = "made-up-key-0123456789";

/// Each session says one digit and dies. The prompt names a fault.
struct Frail(Capabilities);

fn able() -> Capabilities {
    let capabilities = Capabilities::default().with_modes([Mode::Supervised]).with_endpoint(true);
    capabilities.with_resume(true).with_rejoin(true)
}

impl Provider for Frail {
    fn declaration(&self) -> Declaration {
        Declaration::new("Frail", self.0.clone(), Program::None)
    }

    fn run(&self, _: SessionSetup, mut link: Link) -> SessionFuture {
        Box::pin(async move {
            let (fault, digit): (String, u8) = match link.commands.recv().await.unwrap() {
                Command::Prompt(prompt) => (prompt.text, 0),
                Command::Rejoin(state) => serde_json::from_value(state).unwrap(),
                _ => return Ok(()),
            };
            let state: Value = match (fault.as_str(), digit) {
                ("large", 1) => "x".repeat(4095).into(),
                ("secret", 1) => KEY.into(),
                ("stuck", 1) => json!([fault, digit]),
                _ => json!([fault, digit + 1]),
            };
            let text = Text::new("m", ItemKind::Message, TextField::Text, digit.to_string());
            let opened = [SessionInfo::new("s").into(), Report::Holds(Resume::new("s"))];
            let last = match (fault.as_str(), digit) {
                ("lost", 1) => Report::Lost("gone".to_owned()),
                (_, 5) => TurnEnd::Completed.into(),
                _ => Report::Underway(state),
            };
            link.reports.send([opened, [text.into(), last]].concat()).await.unwrap();
            Err(Failure::new(ErrorCategory::Crashed, "died").into())
        })
    }
}

#[tokio::test]
async fn a_session_that_dies_is_followed_by_another_while_its_state_is_fit_and_moves_on() {
    let world = World::with_config("[providers.frail]\nkey = { env = \"KEY\" }");
    let mut kinds = Kinds::default();
    kinds.register("frail", Frail(able())).unwrap();
    let home = world.path("state");
    let env = [("HOSTLER_HOME", home.to_str().unwrap()), ("KEY", KEY)].into_iter().collect();
    let (client, options) = (Client::in_environment(kinds, env).unwrap(), TurnOptions::default());
    for (fault, outcome, text, is_unfit) in [
        ("none", Outcome::Completed, "012345", false),
        ("stuck", Outcome::Failed, "0111", false),
        ("lost", Outcome::Failed, "01", false),
        ("large", Outcome::Failed, "01", true),
        ("secret", Outcome::Failed, "01", true),
    ] {
        let settings = client.settings(&world.path("work"), None, &options).unwrap();
        let accepted = client.start(settings, fault, &options).await.unwrap();
        let (mut turn, mut is_told) = (client.follow(accepted).await.unwrap(), false);
        while let Some(Step::Event(event)) = turn.next().await.unwrap() {
            is_told |= matches!(event.body, EventBody::Notice(it) if it.code == NoticeCode::Limit);
        }
        let ended = turn.end().await.unwrap();
        assert_eq!(
            (ended.outcome, ended.text.as_str(), is_told),
            (outcome, text, is_unfit),
            "{fault}"
        );
    }
    world.assert_nowhere(KEY);
}

#[test]
fn a_declaration_cannot_have_what_it_lacks() {
    let both = |control, lack| able().supporting(&Support::Native, [control]).with_lacks([lack]);
    for (capabilities, parts) in [
        (both(Control::Images, Lack::Attachments), ["`images`", "`attachments`"]),
        (both(Control::McpHttp, Lack::Mcp), ["`mcp_http`", "`mcp`"]),
        (both(Control::Skills, Lack::Folder), ["`skills`", "`folder`"]),
        (able().with_lacks([Lack::from("fodler")]), ["`fodler`", "folder"]),
        (able().with_resume(false), ["`rejoin`", "`resume`"]),
    ] {
        let refusal = Kinds::default().register("frail", Frail(capabilities)).unwrap_err();
        assert!(parts.iter().all(|part| refusal.message.contains(part)), "{refusal}");
    }
}
