use hostler_protocol::Action;

use super::*;
use crate::policy::Verdict;

const ANY: &str = "[providers.mine]\nkind = 'any'\ncommand = ['alpha']";

#[test]
fn a_mode_becomes_the_next_narrower_one() {
    for (max_mode, provider, wanted, mode, why) in [
        ("full", "alpha", Mode::Auto, Mode::Auto, None),
        ("accept-edits", "alpha", Mode::Full, Mode::AcceptEdits, Some("max_mode")),
        ("full", "mine", Mode::Auto, Mode::Supervised, Some("no `auto`")),
        ("auto", "mine", Mode::Full, Mode::Supervised, Some("no `auto`")),
    ] {
        let world = World::new(&format!("max_mode = '{max_mode}'\n{ANY}"));
        let plan = world.plan(&on(provider).with_mode(wanted.clone()));
        assert_eq!((plan.settings.mode, plan.setup.mode), (wanted, mode));
        assert_eq!(codes(&plan.turn_notices), Vec::from_iter(why.map(|_| "mode_narrowed")));
        assert!(plan.turn_notices.iter().all(|notice| notice.message.contains(why.unwrap())));
    }
}

#[test]
fn what_cannot_be_enforced_is_refused() {
    const BOTH: &str = "gates = ['edits', 'commands']";
    for (extra, mode, deny, notices) in [
        ("", Mode::ReadOnly, None, None),
        ("", Mode::Plan, None, None),
        ("gates = ['edits']", Mode::ReadOnly, None, None),
        ("", Mode::Full, Some("command(rm *)"), None),
        (BOTH, Mode::Full, Some("read(.env)"), None),
        ("", Mode::Supervised, None, Some(1)),
        (BOTH, Mode::ReadOnly, None, Some(1)),
        ("unenforced = true", Mode::ReadOnly, None, Some(1)),
        ("unenforced = true", Mode::Full, Some("read(.env)"), Some(1)),
        ("", Mode::Full, None, Some(0)),
        (BOTH, Mode::Full, Some("command(rm *)"), Some(0)),
    ] {
        let world = World::new(&format!("{ANY}\n{extra}"));
        let options =
            on("mine").with_mode(mode).with_deny(strings(deny.as_slice())).with_trust(true);
        let Some(count) = notices else {
            let words = ["`gates`", "`unenforced = true`"];
            assert_fails(world.settings(&options), ErrorCategory::Config, &words);
            continue;
        };
        let plan = world.plan(&options);
        assert_eq!(codes(&plan.session_notices), vec!["unenforced"; count], "{extra} {options:?}");
        assert_eq!(plan.setup.ask_always, deny.is_some());
    }
}

#[test]
fn credentials_and_hostlers_own_files_are_protected() {
    let mut world = World::new("").with(&[("ALPHA_HOME", "/moved")]);
    world.write("my.toml", "[providers.beta]\nhome = 'second'\nkey.file = 'w/key'");
    world.context.config_file = Some(world.root.join("my.toml"));
    let plan = world.plan(&on("alpha").with_mode(Mode::Full));
    let is_denied = |path: &str| {
        matches!(plan.policy.decide(&Action::read(vec![world.path(path)]), &[]), Verdict::Deny(..))
    };
    for path in [
        ".beta/auth.json",
        "second/auth.json",
        "/moved/auth.json",
        "w/key",
        "my.toml",
        "h/threads/a",
    ] {
        assert!(is_denied(path), "{path}");
    }
    assert!(!is_denied("second/skills/a.md") && !plan.setup.ask_always);
}

#[test]
fn workspace_settings_wait_for_trust() {
    let world = World::new(ANY);
    for path in [".alpha/settings.json", "w/.alpha/settings.json", "w/sub/.beta/settings.json"] {
        world.write(path, "{}");
    }
    let (home, folder) = (&world.context.home, world.root.join("w/sub"));
    let thread = world.context.settings(&folder, None, &on("alpha")).unwrap();
    let state = |options: &TurnOptions| {
        let plan = world.next(&thread, options).unwrap();
        let undecided = world.context.undecided_settings(&thread).unwrap();
        (plan.setup.trusted, codes(&plan.session_notices).join(" "), undecided.join(" "))
    };
    let found = || "../.alpha/settings.json".to_owned();
    assert_eq!(state(&on("alpha")), (false, "untrusted".into(), found()));
    assert_eq!(state(&on("alpha").with_trust(true)), (true, String::new(), found()));
    assert_eq!(state(&on("mine").with_mode(Mode::Full)).1, "unenforced");
    assert_fails(
        world.next(&thread, &on("beta")),
        ErrorCategory::NotAuthorized,
        &["hostler trust"],
    );

    trust::decide(home, &world.root, true).unwrap();
    assert!(!state(&on("alpha")).0, "a repository below is not covered");
    assert_eq!(trust::decide(home, &folder.join(".."), true).unwrap(), world.root.join("w"));
    assert_eq!(state(&on("alpha")), (true, String::new(), String::new()));
    trust::decide(home, &folder, false).unwrap();
    assert_eq!(state(&on("alpha")), (false, String::new(), String::new()));
    assert_eq!(trust::trusted_folders(home).unwrap(), [world.root.clone(), world.root.join("w")]);
}

#[test]
fn an_empty_folder_holds_no_settings() {
    let world = World::new(ANY);
    let folder = world.root.join("w");
    fs_err::create_dir_all(folder.join(".beta/settings.json")).unwrap();
    let thread = world.context.settings(&folder, None, &on("beta")).unwrap();
    assert_eq!(world.context.undecided_settings(&thread).unwrap(), [""; 0]);
    world.write("w/.beta/settings.json/hook", "{}");
    assert_eq!(world.context.undecided_settings(&thread).unwrap(), [".beta/settings.json"]);
}

#[test]
fn an_unknown_agent_is_warned_of_only_where_a_file_bears_its_name() {
    let world = World::new(ANY);
    let notices = || world.plan(&on("mine").with_mode(Mode::Full)).session_notices;
    assert_eq!(notices(), []);
    world.write("w/alpha.json", "{}");
    assert!(notices()[0].message.contains("may load alpha.json"));
}

#[test]
fn the_users_own_settings_are_no_workspaces() {
    let world = World::new("");
    world.write(".git/HEAD", "");
    world.write(".alpha/settings.json", "{}");
    let thread = world.context.settings(&world.root.join("bin"), None, &on("alpha")).unwrap();
    assert_eq!(world.context.undecided_settings(&thread).unwrap(), [""; 0]);
}

#[test]
fn the_trust_file_loses_no_decision() {
    let world = World::new("");
    let home = &world.context.home;
    std::thread::scope(|scope| {
        for name in 0..8 {
            world.write(&format!("{name}/file"), "");
            let folder = world.root.join(name.to_string());
            scope.spawn(move || trust::decide(home, &folder, true).unwrap());
        }
    });
    assert_eq!(trust::trusted_folders(home).unwrap().len(), 8);
    for (text, word) in [(r#"{"format": 2}"#, "newer"), ("{", "damaged")] {
        world.write("h/trust.json", text);
        assert_fails(trust::decide(home, &world.root, true), ErrorCategory::Config, &[word]);
        assert_eq!(fs_err::read_to_string(home.trust_file()).unwrap(), text);
    }
}
