use hostler::TurnOptions;
use serde_json::json;

use super::*;

const ENDPOINT: &str =
    "[providers.gateway]\nkind = 'openai-chat'\nmodel = 'm'\nkey = { command = ['./key'] }\n";

#[tokio::test]
async fn the_example_gives_each_owner_a_key_and_an_endpoint() {
    let site = Site::new();
    site.write("state/config.toml", &site.example("key-command/config.toml"));
    write_program(&site, "state/key-for", &site.example("key-command/key-for"));
    site.write("state/keys/shared", KEY);
    let own = json!({"key": OTHER_KEY, "base_url": format!("{}/own/v1", site.url)});
    site.write("state/keys/user-1", &own.to_string());

    let (client, options) =
        (site.client(), TurnOptions::default().with_provider("gateway".to_owned()));
    let settings = client.settings(&site.path("work"), None, &options).unwrap();
    let start =
        |owner: &str| client.start(settings.clone().with_owner(owner.to_owned()), "hi", &options);
    for stranger in ["user-2", "../keys/shared"] {
        assert_eq!(start(stranger).await.unwrap_err().code.unwrap(), "missing_key");
    }
    let accepted = start("user-1").await.unwrap();
    site.await_event(accepted.thread.as_str(), |event| event["type"] == "turn.ended");
    site.assert_was_sent(OTHER_KEY);
    assert_eq!(site.last_request()["path"], "/own/v1/chat/completions");

    site.run(&["-p", "gateway", "hi"]).exits(0);
    site.assert_was_sent(KEY);
    assert_eq!(site.last_request()["path"], "/v1/chat/completions");
}

#[test]
fn it_is_told_whom_the_key_is_for() {
    let mut site = Site::new();
    site.world.set("HOSTLER_KEY_OWNER", "stray");
    site.write(
        "state/config.toml",
        &format!("{ENDPOINT}[personas.critic]\ninstructions = 'Judge'"),
    );
    let printed = json!({"key": KEY, "base_url": site.url});
    let script =
        format!("#!/bin/sh\nenv | sed -n s/^HOSTLER_KEY_//p | sort > ../told\necho '{printed}'");
    write_program(&site, "state/key", &script);

    assert_eq!(status(&site, "gateway"), "ready");
    assert_eq!(site.read("told"), "FOR=probe\nPROVIDER=gateway\n");
    let events = site.run(&["-p", "gateway", "--as", "critic", "hi"]).exits(0).events();
    let (folder, thread) = (site.path("work"), events.thread());
    let folder = folder.display();
    assert_eq!(
        site.read("told"),
        format!("FOLDER={folder}\nFOR=thread\nPERSONA=critic\nPROVIDER=gateway\nTHREAD={thread}\n")
    );
    site.assert_was_sent(KEY);
}

#[test]
fn its_failure_costs_one_turn_or_one_probe_and_shows_nothing_of_its_output() {
    let site = Site::new();
    site.write("state/config.toml", &format!("{ENDPOINT}base_url = '{}'", site.url));
    let key_is = |script: &str| write_program(&site, "state/key", &format!("#!/bin/sh\n{script}"));
    key_is(&format!("test $HOSTLER_KEY_FOR = thread && echo {OTHER_KEY}"));
    assert_eq!(status(&site, "gateway"), "inactive");
    let thread = site.run(&["-p", "gateway", "hi"]).exits(0).events().thread().to_owned();

    for script in [
        format!("echo {KEY}; echo {KEY} >&2; exit 1"),
        format!(r#"echo '{{"{KEY}": 1}}'"#),
        format!(r#"echo '{{"key": "k", "base_url": "{KEY}"}}'"#),
    ] {
        key_is(&script);
        let said = says(site.run(&["--thread", &thread, "hi"]), 3, &["key command"])
            + &says(site.hostler(&["providers", "gateway", "--json"]), 0, &["inactive"]);
        assert!(!said.contains(KEY), "{said}");
    }
    key_is(&format!("echo {OTHER_KEY}"));
    site.run(&["--thread", &thread, "hi"]).exits(0);
    assert_eq!(status(&site, "gateway"), "ready");
    site.assert_nowhere(KEY);
}
