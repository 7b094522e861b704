//! The library, with an in-process runner and a provider of the caller's own.

use hostler::protocol::{
    Capabilities, ErrorCategory, EventBody, ItemKind, Mode, Outcome, TextField, TurnEnded,
};
use hostler::provider::{
    Command, Declaration, Link, Program, Provider, SessionFuture, SessionInfo, SessionSetup, Text,
    TurnEnd,
};
use hostler::{Accepted, Client, Registry, TurnOptions};

use crate::support::World;

/// Answers with the handoff and the prompt.
struct Echo;

impl Provider for Echo {
    fn declaration(&self) -> Declaration {
        Declaration::new(
            "Echo",
            Capabilities::default().with_modes([Mode::Supervised]),
            Program::None,
        )
    }

    fn run(&self, _: SessionSetup, mut link: Link) -> SessionFuture {
        Box::pin(async move {
            while let Some(Command::Prompt(prompt)) = link.commands.recv().await {
                assert_ne!(prompt.text, "panic");
                let text = prompt.preface.unwrap_or_default() + &prompt.text;
                let text = Text::new("m", ItemKind::Message, TextField::Text, text);
                let reports =
                    vec![SessionInfo::new("echo").into(), text.into(), TurnEnd::Completed.into()];
                link.reports.send(reports).await.unwrap();
            }
            Ok(())
        })
    }
}

async fn end(client: &Client, accepted: Accepted) -> TurnEnded {
    let mut events = client.events(&accepted.thread, accepted.after).await.unwrap();
    loop {
        if let EventBody::TurnEnded(ended) = events.next().await.unwrap().event.body {
            return ended;
        }
    }
}

#[tokio::test]
async fn a_provider_of_the_callers_own_runs_in_process_and_may_panic() {
    let world = World::with_config("");
    let mut registry = Registry::default();
    registry.register("echo", Echo).unwrap();
    let client = Client::in_environment(
        registry,
        [("HOSTLER_HOME", world.path("state").to_str().unwrap())].into_iter().collect(),
    );
    let (client, options) = (client.unwrap(), TurnOptions::default());
    let settings = client.settings(&world.path("work"), None, &options).unwrap();

    let accepted = client.start(settings, "one", &options).await.unwrap();
    let thread = accepted.thread.clone();
    assert_eq!(end(&client, accepted).await.text, "one");
    let panicked = end(&client, client.prompt(&thread, "panic", &options).await.unwrap()).await;
    assert_eq!(
        (panicked.outcome, panicked.error.unwrap().category),
        (Outcome::Failed, ErrorCategory::Crashed)
    );
    let text = end(&client, client.prompt(&thread, "three", &options).await.unwrap()).await.text;
    assert!(text.contains("User: one\nAssistant: one") && text.ends_with("three"), "{text}");
    client.remove(&thread, false).await.unwrap();
}
