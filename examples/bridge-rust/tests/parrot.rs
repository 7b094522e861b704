#![cfg(test)]

use hostler::protocol::{EventBody, ProviderStatus};
use hostler::{Client, Lookup, Step, TurnOptions};

#[tokio::test]
async fn it_answers_as_a_provider_of_hostlers() {
    let (home, work) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let manifest = include_str!("../hostler-plugin.toml");
    let table = &manifest[manifest.find("[providers").unwrap()..];
    let command = format!("[{:?}]", env!("CARGO_BIN_EXE_parrot-bridge"));
    std::fs::write(home.path().join("config.toml"), table.replace(r#"["bridge"]"#, &command))
        .unwrap();
    let env = [("HOSTLER_HOME", home.path().to_str().unwrap()), ("PATH", "/usr/bin:/bin")];
    let client =
        Client::in_environment(hostler::registry().unwrap(), env.into_iter().collect()).unwrap();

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
