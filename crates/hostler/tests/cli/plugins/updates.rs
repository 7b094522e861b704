use super::*;
use crate::support::eventually;

#[test]
fn a_running_turn_keeps_its_version_and_the_next_gets_the_new_one() {
    let world = with_own_script();
    add(&world, "acme").exits(0);
    says(world.hostler(&["plugin", "update", "acme"]), 0, &["up to date"]);
    let wait = "touch began; until test -e go; do sleep 0.05; done; cp $SELF kept";
    let thread = world.detach(&[
        "-p",
        "acme",
        "--mode",
        "full",
        &format!("[[shell {wait}]] [[env VERSION]]"),
    ]);
    eventually("the turn runs", || world.path("work/began").exists());

    world.write("acme/agent.sh", &agent_script("2"));
    says(world.hostler(&["plugin", "update", "acme"]), 2, &["--allow-program"]);
    update(&world, "acme").exits(0);
    world.write("work/go", "");
    assert_eq!(world.await_event(&thread, |event| event["type"] == "turn.ended")["text"], "1");
    assert_eq!(world.read("work/kept"), agent_script("1"));

    let next = world.run(&["--thread", &thread, "[[env VERSION]]"]).exits(0).events();
    assert_eq!((next.text(), &next.last("session.started")["origin"]), ("2", &"resumed".into()));
    eventually("the old version is removed", || {
        update(&world, "acme").exits(0);
        copies(&world) == 1
    });

    // Another program has other sessions.
    let renamed = world.read("acme/hostler-plugin.toml").replace("programs.agent", "programs.next");
    world.write("acme/hostler-plugin.toml", &renamed.replace("['agent']", "['next']"));
    update(&world, "acme").exits(0);
    let moved = world.run(&["--thread", &thread, "[[say hi]]"]).exits(0).events();
    assert_eq!(moved.last("session.started")["origin"], "handoff");

    // So has another plugin, whatever it calls its provider and its program.
    world.hostler(&["plugin", "remove", "acme"]).exits(0);
    let twin = world.read("acme/hostler-plugin.toml").replace("id = 'acme'", "id = 'twin'");
    world.write("acme/hostler-plugin.toml", &twin);
    add(&world, "acme").exits(0);
    let moved = world.run(&["--thread", &thread, "[[say hi]]"]).exits(0).events();
    assert_eq!(moved.last("session.started")["origin"], "handoff");
}

#[test]
fn a_live_session_never_meets_another_transport() {
    let site = Site::new();
    let pack = |kind: &str| {
        write_manifest(
            &site,
            "acme",
            &format!(
                "providers.acme = {{ kind = '{kind}', base_url = '{}', model = 'm' }}",
                site.url
            ),
        );
    };
    pack("openai-chat");
    add(&site, "acme").exits(0);
    let thread = site.detach(&["-p", "acme", "MARK-one"]);
    site.hostler(&["wait", &thread]).exits(0);
    pack("anthropic");
    site.hostler(&["plugin", "update", "acme"]).exits(0);
    let events = site.run(&["--thread", &thread, "[[recall]]"]).exits(0).events();
    assert_eq!(site.last_request()["path"], "/v1/messages");
    assert_eq!(
        (events.text(), &events.last("session.started")["origin"]),
        ("MARK-one", &"handoff".into())
    );
}

#[test]
fn an_update_that_fails_changes_nothing() {
    let world = with_own_script();
    add(&world, "acme").exits(0);
    world.write("state/config.toml", "default_provider = 'acme'");
    let (good, before) = (world.read("acme/hostler-plugin.toml"), plugins(&world));
    let identity =
        "programs.agent.identity = { args = ['--version'], pattern = 'other' }\n[providers";
    for (bad, code) in [
        (format!("{good}="), 2),
        (good.replace("id = 'acme'", "id = 'other'"), 2),
        (good.replace("providers.acme", "providers.renamed"), 2),
        (good.replace("[providers", identity), 3),
    ] {
        world.write("acme/hostler-plugin.toml", &bad);
        update(&world, "acme").exits(code);
        assert_eq!((plugins(&world), copies(&world)), (before.clone(), 1));
    }
    world.run(&["hi"]).exits(0);
}

#[test]
fn a_lost_copy_is_listed_and_an_update_mends_it() {
    let world = with_own_script();
    add(&world, "acme").exits(0);
    fs::remove_dir_all(world.path("state/plugins/copies")).unwrap();
    says(world.hostler(&["plugin", "list"]), 0, &["hostler plugin update acme"]);
    world.run(&["-p", "scripted", "hi"]).exits(0);
    update(&world, "acme").exits(0);
    world.run(&["-p", "acme", "hi"]).exits(0);
}

#[test]
fn a_reader_finds_one_whole_version_during_updates() {
    let world = World::with_config("default_provider = 'acme'");
    let pack = |at: usize| {
        write_manifest(
            &world,
            "acme",
            &format!("version = '{at}'\nproviders.acme = {{ kind = 'scripted', model = '{at}' }}"),
        )
    };
    pack(0);
    add(&world, "acme").exits(0);
    std::thread::scope(|scope| {
        let updates = scope.spawn(|| {
            for at in 1..8 {
                pack(at);
                update(&world, "acme").exits(0);
            }
        });
        let client = world.client();
        while !updates.is_finished() {
            let plugin = client.plugins().unwrap().remove(0);
            assert!(
                plugin.providers[0].config.contains(&format!("\"{}\"", plugin.version.unwrap()))
            );
        }
    });
}

#[test]
fn a_pack_from_git_keeps_its_settings_and_asks_before_its_key_moves() {
    let site = Site::new();
    let manifest = site.example("pack/hostler-plugin.toml");
    site.write("work/hostler-plugin.toml", &manifest);
    site.make_repository();
    site.git(&["tag", "first"]);
    let url = format!("file://{}", site.path("work").display());
    says(site.hostler(&["plugin", "add", &format!("{url}/none")]), 1, &["could not clone"]);
    for url in [site.url.replace("://", &format!("://{KEY}@")), format!("{}?token={KEY}", site.url)]
    {
        assert!(!says(site.hostler(&["plugin", "add", &url]), 2, &["credentials"]).contains(KEY));
    }
    site.hostler(&["plugin", "add", &url]).exits(0);
    piping(&site, KEY, &["plugin", "set", "acme", "api_key"]).exits(0);

    site.write(
        "work/hostler-plugin.toml",
        &manifest.replace("/v1", "/moved/v1").replace("0.1.0", "0.2.0"),
    );
    site.git(&["commit", "-am", "second"]);
    says(site.hostler(&["plugin", "update", "acme"]), 2, &["/moved/v1", "--yes"]);
    site.hostler(&["plugin", "update", "acme", "--yes"]).exits(0);
    site.run(&["-p", "acme", "hi"]).exits(0);
    site.assert_was_sent(KEY);
    assert_eq!(site.last_request()["path"], "/moved/v1/chat/completions");

    site.hostler(&["plugin", "remove", "acme"]).exits(0);
    assert_eq!(
        site.json(&["plugin", "add", &format!("{url}#first"), "--json"])["version"],
        "0.1.0"
    );
}

#[test]
fn an_update_asks_before_any_secret_reaches_another_endpoint() {
    let world = World::with_config("");
    let pack = |first: &str, second: &str| {
        let tables = format!(
            "settings.token = {{ type = 'secret', label = 'T' }}\n\
             providers.first = {{ kind = 'openai-chat', base_url = 'http://127.0.0.1:9/{first}', key.setting = 'token' }}\n\
             providers.second = {{ kind = 'openai-chat', base_url = 'http://127.0.0.1:9/other', {second} }}"
        );
        write_manifest(&world, "acme", &tables);
    };
    pack("a", "model = 'm'");
    add(&world, "acme").exits(0);
    pack("b", "model = 'm'");
    update(&world, "acme").exits(0);

    // The user's own key, with the pack's secret still not set.
    world.write("state/config.toml", "providers.first.key.env = 'OWN_KEY'");
    pack("c", "model = 'm'");
    says(update(&world, "acme"), 2, &["--yes"]);

    // An endpoint that the pack had before, but not for this secret.
    world.write("state/config.toml", "");
    piping(&world, KEY, &["plugin", "set", "acme", "token"]).exits(0);
    pack("b", "headers.a.setting = 'token'");
    says(update(&world, "acme"), 2, &["--yes"]);
    pack("b", "model = 'newer'");
    update(&world, "acme").exits(0);
}

#[test]
fn stored_files_carry_a_version_and_a_newer_one_is_left_alone() {
    let world = World::with_config("");
    write_manifest(&world, "acme", "providers.acme.kind = 'scripted'");
    add(&world, "acme").exits(0);
    piping(&world, KEY, &["secret", "set", "a"]).exits(0);
    for (file, change) in [
        ("state/secrets.json", ["secret", "rm", "a"]),
        ("state/plugins/installed.json", ["plugin", "disable", "acme"]),
    ] {
        let newer = world.read(file).replace(r#""format": 1"#, r#""format": 2"#);
        world.write(file, &newer);
        says(world.hostler(&change), 2, &["upgrade hostler"]);
        assert_eq!(world.read(file), newer);
    }
}
