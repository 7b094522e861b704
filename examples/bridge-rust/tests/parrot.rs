#![cfg(test)]

use std::path::Path;
use std::time::Duration;

use hostler::protocol::{EventBody, ProviderStatus};
use hostler::{Client, Lookup, Step, TurnOptions};
use hostler_check::{Bench, Results, Selection, Verdict};
use hostler_host::specimen::Specimen;

fn client(home: &Path) -> Client {
    let manifest = include_str!("../hostler-plugin.toml");
    let table = &manifest[manifest.find("[providers").unwrap()..];
    let command = format!("[{:?}]", env!("CARGO_BIN_EXE_parrot-bridge"));
    std::fs::write(home.join("config.toml"), table.replace(r#"["bridge"]"#, &command)).unwrap();
    let env = [("HOSTLER_HOME", home.to_str().unwrap()), ("PATH", "/usr/bin:/bin")];
    Client::in_environment(hostler::kinds().unwrap(), env.into_iter().collect()).unwrap()
}

#[tokio::test]
async fn it_answers_as_a_provider_of_hostlers() {
    let (home, work) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let client = client(home.path());

    let lookup = Lookup::default().with_provider("parrot".to_owned());
    assert_eq!(client.probe_providers(&lookup).await.unwrap()[0].status, ProviderStatus::Ready);

    let options = TurnOptions::default().with_provider("parrot".to_owned());
    let settings = client.settings(work.path(), None, &options).unwrap();
    let accepted = client.start(settings, "Polly 語", &options).await.unwrap();
    let (mut turn, mut said) = (client.follow(accepted).await.unwrap(), Vec::new());
    while let Some(Step::Event(event)) = turn.next().await.unwrap() {
        match event.body {
            EventBody::TurnEnded(ended) => said.push(format!("{}: {}", ended.outcome, ended.text)),
            EventBody::Notice(notice) => said.push(notice.message),
            EventBody::ProviderUnhandled(frame) => said.push(frame.raw),
            _ => {}
        }
    }
    assert_eq!(said, ["completed: Polly 語"]);
}

/// What `hostler check parrot` does.
#[tokio::test]
async fn it_passes_the_bench() {
    let home = tempfile::tempdir().unwrap();
    let specimen = Specimen::find(&client(home.path()), "parrot").unwrap();
    let (rules, patience) = (Selection::default(), Duration::from_secs(60));
    let bench = Bench { specimen: &specimen, rules: &rules, patience, own_model: false };
    let results = Results::judge(&specimen, &bench.run().await.unwrap(), &rules);
    assert_eq!(results.failed, 0, "{results:#?}");
    for name in ["turn.text", "cancel.next-turn", "release.idle", "input.malformed", "orphans.none"]
    {
        let rule = results.rules.iter().find(|rule| rule.name == name).unwrap();
        assert_eq!(rule.verdict, Verdict::Passed, "{rule:?}");
    }
}
