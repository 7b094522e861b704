//! Probes, versions and the maker's commands.

use super::*;

#[tokio::test]
async fn each_state_of_a_program_and_its_account_has_its_status() {
    use ProviderStatus::*;
    let stage = Stage::new("[providers.tool]\nhome = 'tool'\nenv.TOKEN.env = 'TOOL_KEY'");
    for (script, account, status, version, words) in [
        ("echo tool 3.1 >&2", "in", Ready, Some("3.1"), ""),
        ("echo tool 3.1", "", SignedOut, Some("3.1"), "hostler providers login tool"),
        ("echo tool 3.1", "expired", Expired, Some("3.1"), "expired"),
        ("echo tool 3.1", "hidden", Unknown, Some("3.1"), "cannot see"),
        ("echo tool 1.10", "", TooOld, Some("1.10"), "/bin/cp"),
        ("echo spanner 4", "in", NotInstalled, None, "spanner 4"),
        ("echo broken $TOKEN; exit 1", "in", Unknown, None, "broken [redacted]"),
        ("exit 1", "", SignedOut, None, "not signed in"),
    ] {
        install(&stage.world, "bin/tool", script);
        stage.world.write("state/tool/account", account);
        let row = stage
            .client()
            .probe_providers(&only("tool").with_refresh(true))
            .await
            .unwrap()
            .remove(0);
        assert_eq!((&row.status, row.version.as_deref()), (&status, version), "{row:?}");
        assert_eq!(row.default, [Ready, Unknown].contains(&status), "{row:?}");
        assert_has(format!("{:?} {:?}", row.reason, row.hint), &[words]);
    }
    assert_eq!(stage.sessions(), 0);
    stage.world.assert_nowhere(KEY);
}

#[tokio::test]
async fn probes_run_side_by_side_once_for_each_program_and_never_for_a_turn() {
    let stage = Stage::new(
        "[providers.twin]\nextends = 'tool'\n[providers.other]\nextends = 'tool'\ncommand = ['other', 'x']",
    );
    for (name, peer) in [("tool", "other"), ("other", "tool")] {
        let script =
            format!("until [ -e $HOME/{peer}.log ]; do /bin/sleep 0.01; done; echo tool 3");
        install(&stage.world, &format!("bin/{name}"), &script);
    }
    stage.selection("tool", &[]).await;
    assert_eq!(runs(&stage.world, "tool"), 0);
    for _ in 0..2 {
        let rows = stage.client().probe_providers(&Lookup::default()).await.unwrap();
        assert_eq!(
            rows.iter().map(|row| row.version.as_deref()).collect::<Vec<_>>(),
            [Some("3"); 3]
        );
        assert_eq!(
            ["tool", "other"].map(|name| stage.world.read(&format!("home/{name}.log"))),
            ["--version\n", "x --version\n"]
        );
    }
    install(&stage.world, "bin/tool", "echo tool 4");
    assert_eq!(stage.row("twin").await.version.unwrap(), "4");
}

#[tokio::test]
async fn a_probe_or_query_that_hangs_is_given_up_and_leaves_no_process() {
    let stage = Stage::new("[providers.tool]\nstall_timeout = '1s'");
    install(&stage.world, "bin/tool", "/bin/sleep 600 & echo $! > $HOME/pid; wait");
    let (client, lookup) = (stage.client(), only("tool"));
    let (row, limits) = tokio::join!(stage.row("tool"), client.limits(&lookup));
    assert_eq!(row.status, ProviderStatus::Unknown);
    assert_has(
        row.reason.unwrap() + &limits.unwrap().remove(0).reason.unwrap(),
        &["did not end in 1s", "no answer in 1s"],
    );
    let pid = stage.world.read("home/pid").trim().parse().unwrap();
    eventually("its child is gone", || !is_alive(pid));
}

#[tokio::test]
async fn a_control_that_needs_a_newer_version_is_refused_before_anything_is_stored() {
    let stage = Stage::new("");
    install(&stage.world, "bin/tool", "echo tool 2.9");
    let (client, options) =
        (stage.client(), TurnOptions::default().with_instructions("be brief".to_owned()));
    let settings = client.settings(&stage.world.path("work"), None, &options).unwrap();
    let refusal = client.start(settings.clone(), "hi", &options).await.unwrap_err();
    assert_has(
        format!("{refusal:?}"),
        &["version_too_old", "`instructions` needs `tool` 3.0", "/bin/cp"],
    );
    assert_eq!(stage.world.thread_ids(), [""; 0]);
    assert_eq!(stage.row("tool").await.needs_update, [Control::Instructions, Control::Steer]);

    let plain = client
        .start(settings.clone().with_instructions(None), "hi", &TurnOptions::default())
        .await
        .unwrap();
    assert_eq!(
        client.steer(&plain.thread, "x", &[]).await.unwrap_err().code.unwrap(),
        "version_too_old"
    );
    install(&stage.world, "bin/tool", "echo tool 3.0.0");
    for accepted in [plain, client.start(settings, "hi", &options).await.unwrap()] {
        client.remove(&accepted.thread, true).await.unwrap();
    }
}

#[tokio::test]
async fn a_chore_counts_only_if_it_had_its_effect() {
    let stage = Stage::new("[providers.second]\nextends = 'tool'\nhome = 'second'");
    let client = stage.client();
    let perform = async |kind| {
        client.perform(&client.chore("second", kind)?, Stdio::null()).await.map(|row| row.status)
    };
    install(&stage.world, "home/tool", "echo tool 1");
    assert_has(
        perform(ChoreKind::Update).await.unwrap_err(),
        &["succeeded, but version 1 is older"],
    );
    assert_has(
        perform(ChoreKind::Login).await.unwrap_err(),
        &["succeeded, but `second` is not signed in"],
    );
    let script = "case $1 in log*) echo ${1#log} > $TOOL_HOME/account;; *) echo tool 3;; esac";
    install(&stage.world, "home/tool", script);
    assert_eq!(perform(ChoreKind::Update).await.unwrap(), ProviderStatus::SignedOut);
    assert_eq!(perform(ChoreKind::Login).await.unwrap(), ProviderStatus::Ready);
    assert_eq!(stage.world.read("state/second/account"), "in\n");
    assert_eq!(perform(ChoreKind::Logout).await.unwrap(), ProviderStatus::SignedOut);
}
