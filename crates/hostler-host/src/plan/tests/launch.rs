use hostler_protocol::ProviderStatus::{Inactive, NotInstalled, Ready, SignedOut};

use super::*;

#[test]
fn a_named_key_that_is_missing_fails_before_launch() {
    for (source, words) in [
        ("env = 'MY_KEY'", "`MY_KEY` is not set"),
        (&format!("env = '{SECRET}'"), "is not set"),
        ("file = 'nowhere'", "cannot read"),
        ("file = '/dev/null'", "is empty"),
        ("file = '/dev/zero'", "larger"),
        ("file = 'two-lines'", "one line"),
    ] {
        let world = World::new(&format!("[providers.alpha]\nkey.{source}"));
        world.write("h/two-lines", format!("{SECRET}\nnote"));
        let words = ["config.toml:2: `providers.alpha.key`", words];
        assert_fails(world.settings(&on("alpha")), ErrorCategory::Auth, &words);
    }
    let unset = TurnOptions::default().with_key_env("MY_KEY".to_owned());
    assert_fails(World::new("").settings(&unset), ErrorCategory::Auth, &["MY_KEY"]);
}

#[test]
fn a_key_command_runs_only_for_a_turn_and_is_never_echoed() {
    let plan = |command: &str| {
        let world = World::new(&format!("[providers.alpha]\nkey.command = {command}"));
        let world = world.with(&[("VAULT", SECRET)]);
        world.write("h/beside", "");
        let settings = world.settings(&on("alpha")).unwrap();
        assert_eq!(world.context.providers().unwrap()[0].status, Ready);
        assert!(!world.root.join("h/ran").exists());
        world.next(&settings, &on("alpha"))
    };
    for command in [
        "'test -e beside && : > ran && echo $VAULT'",
        "['/bin/sh', '-c', 'echo $VAULT; /bin/sleep 2 &']",
    ] {
        let plan = plan(command).unwrap();
        assert_eq!(key(&plan), Some(SECRET));
        assert_eq!(plan.secrets, [Secret::new(SECRET)]);
    }
    for (command, word) in [
        ("'echo $VAULT; echo $VAULT >&2; exit 3'", "status: 3"),
        ("'while :; do echo $VAULT; done'", "64 KiB"),
        ("'true'", "is empty"),
        ("['nowhere']", "did not start"),
    ] {
        assert_fails(plan(command), ErrorCategory::Auth, &[word]);
    }
}

#[test]
fn only_a_signed_out_agent_gets_the_usual_key() {
    let world = World::new("pass_env = ['*', 'ALPHA_API_KEY']").with(&[("ALPHA_API_KEY", SECRET)]);
    let signed_in = world.plan(&on("alpha"));
    assert_eq!((key(&signed_in), codes(&signed_in.session_notices)), (None, vec![]));

    let world = world.with(&[("ALPHA_SIGNED_OUT", "1")]);
    let signed_out = world.plan(&on("alpha"));
    assert_eq!(key(&signed_out), Some(SECRET));
    assert_eq!(codes(&signed_out.session_notices), ["key_from_environment"]);

    let elsewhere = world.plan(&on("alpha").with_base_url("http://a".to_owned()));
    assert_eq!(key(&elsewhere), Some("no-key"));
    for plan in [signed_in, signed_out, elsewhere, world.plan(&on("beta"))] {
        let passes = plan.setup.env.get("ALPHA_API_KEY").is_some();
        assert_eq!(passes, plan.settings.provider == "beta", "only by name, to another agent");
        assert_eq!(plan.secrets, [Secret::new(SECRET)]);
    }
}

#[test]
fn the_environment_is_an_allowlist() {
    let world = World::new(
        "pass_env = ['GH_*']
         [providers.alpha]
         env = { COPY = { env = 'SOURCE' }, DB_PASSWORD = 'literal', COLOUR = 'blue' }
         [providers.beta]
         key.env = 'BETAS'",
    )
    .with(&[
        ("LC_ALL", "C"),
        ("https_proxy", "http://me:p%40ss@proxy:3128"),
        ("HOSTLER_HOME", "relative"),
        ("HOSTLER_MARK", "1"),
        ("GH_TOKEN", "token"),
        ("ALPHA_MAX_TOKENS", "100"),
        ("SOURCE", "source"),
        ("BETAS", "named"),
        ("BETA_API_KEY", "usual"),
        ("NESTED", "1"),
        ("SHLVL", "2"),
    ]);
    let names = |plan: &Plan| plan.setup.env.iter().map(|it| it.0).collect::<Vec<_>>().join(" ");
    let plan = world.plan(&on("alpha"));
    let (before, after) = (
        "ALPHA_MAX_TOKENS COLOUR COPY DB_PASSWORD GH_TOKEN HOME HOSTLER_HOME LC_ALL",
        "https_proxy",
    );
    assert_eq!(names(&plan), format!("{before} PATH {after}"));
    assert_eq!(plan.setup.env.get("HOSTLER_HOME").unwrap(), world.path("h"));
    let secrets: Vec<_> = plan.secrets.iter().map(Secret::expose).collect();
    assert_eq!(secrets, ["literal", "named", "p%40ss", "p@ss", "source", "token", "usual"]);
    let all = world.plan(&on("alpha").with_pass_env(strings(&["*"])));
    assert_eq!(names(&all), format!("{before} NESTED PATH SOURCE {after}"));
}

#[test]
fn a_program_is_found_on_the_providers_own_path() {
    let world =
        World::new("[providers.beta]\nenv.PATH = '~/own'").with(&[("PATH", ".::bin:/none")]);
    for path in ["w/alpha", "w/bin/alpha", "own/beta"] {
        world.install(path);
    }
    assert_fails(
        world.settings(&on("alpha")),
        ErrorCategory::NotInstalled,
        &["PATH is /none", "get alpha"],
    );
    assert_eq!(world.plan(&on("beta")).setup.command, [world.path("own/beta")]);
}

#[test]
fn the_default_is_the_first_ready_provider() {
    let world = World::new("[providers.keyless]\nextends = 'beta'\nkey.env = 'UNSET'");
    let world = world.with(&[("ALPHA_SIGNED_OUT", "1")]);
    let rows = || -> Vec<_> {
        world
            .context
            .providers()
            .unwrap()
            .into_iter()
            .map(|row| (row.status, row.default))
            .collect()
    };
    let default = TurnOptions::default();
    assert_eq!(rows(), [(SignedOut, false), (Ready, true), (Inactive, false)]);
    assert_eq!(world.settings(&default).unwrap().provider, "beta");
    assert_eq!(key(&world.plan(&on("alpha"))), None);

    fs_err::remove_file(world.path("bin/beta")).unwrap();
    assert_eq!(rows(), [(SignedOut, false), (NotInstalled, false), (Inactive, false)]);
    let hints = ["run alpha login, or set ALPHA_API_KEY", "get beta"];
    assert_fails(world.settings(&default), ErrorCategory::Auth, &hints);
    let with_endpoint = TurnOptions::default().with_base_url("http://a".to_owned());
    assert_eq!(world.settings(&with_endpoint).unwrap().provider, "alpha");

    fs_err::remove_file(world.path("bin/alpha")).unwrap();
    assert_fails(world.settings(&default), ErrorCategory::NotInstalled, &["get alpha"]);
}

#[test]
fn a_sign_in_variable_reaches_only_its_own_agent_and_account() {
    let world =
        World::new("pass_env = ['*']\n[providers.second]\nextends = 'alpha'\nhome = 'second'")
            .with(&[("ALPHA_TOKEN", "token")]);
    let gets = |name| world.plan(&on(name)).setup.env.get("ALPHA_TOKEN").is_some();
    assert_eq!(["alpha", "second", "beta"].map(gets), [true, false, false]);
}
