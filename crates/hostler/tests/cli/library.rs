//! The library, as programs use it.

use std::path::Path;

use hostler::protocol::{
    Capabilities, ErrorCategory, EventBody, ItemKind, Mode, Outcome, TextField, TurnEnded,
};
use hostler::provider::{
    Command, Declaration, Link, Program, Provider, SessionFuture, SessionInfo, SessionSetup, Text,
    TurnEnd,
};
use hostler::{Accepted, Client, Kinds, TurnOptions};

use crate::fake;
use crate::support::{HOSTLER, Running, World};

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
    client.follow(accepted).await.unwrap().end().await.unwrap()
}

#[tokio::test]
async fn a_provider_of_the_callers_own_runs_in_process_and_may_panic() {
    let world = World::with_config("");
    let mut kinds = Kinds::default();
    kinds.register("echo", Echo).unwrap();
    let client = Client::in_environment(
        kinds,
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

#[test]
fn the_example_answers_only_what_policy_leaves_to_it_with_either_runner() {
    let example = Path::new(HOSTLER).with_file_name("examples").join("turn");
    assert!(example.exists(), "`cargo test` builds {example:?}, unless it is given `--test`");
    let prompt = "[[ask ls]] [[shell touch made]] [[say done]]";
    for args in [&[prompt][..], &[prompt, HOSTLER]] {
        let world = fake();
        let output = Running::start(&mut world.command_of(&example, args)).finish().exits(0);
        assert!(output.stdout.ends_with("done\ncompleted\n"), "{}", output.stdout);
        assert!(world.path("work/made").exists());
        let log = world.log("last");
        let deciders: Vec<_> =
            log.of("request.closed").iter().map(|it| &it["by"]["kind"]).collect();
        assert_eq!(deciders, ["mode", "user"]);
    }
}

#[tokio::test]
async fn a_threads_work_can_be_spawned_as_a_task() {
    let world = World::with_config("");
    let (client, folder) = (world.client(), world.path("work"));
    let task = tokio::spawn(async move {
        let options = TurnOptions::default().with_provider("scripted".to_owned());
        let settings = client.settings(&folder, None, &options)?;
        let accepted = client.start(settings, "[[say one]]", &options).await?;
        let id = accepted.thread.clone();
        client.follow(accepted).await?.end().await?;
        let turn = client.current_turn(&id).await?.unwrap();
        let first = client.events(&id, turn.after).await?.next().await?.event;
        assert!(matches!(first.body, EventBody::TurnStarted(_)) && first.turn == Some(turn.id));

        let fork = client.fork(&id, None).await?.id;
        assert_eq!(client.rewind(&fork, None).await?.len(), 1);
        assert!(client.diff(&id).await?.is_empty());
        assert!(client.import("scripted", &folder, "none").await.is_err());
        assert!(client.usage("week".into(), None).await.is_err());
        client.remove(&fork, false).await?;
        client.prune(None, true).await
    });
    assert!(task.await.unwrap().unwrap().removed.is_empty());
}
