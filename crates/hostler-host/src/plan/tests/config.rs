use std::time::Duration;

use super::*;

#[test]
fn an_error_names_file_line_and_key_and_no_secret() {
    #[rustfmt::skip]
    let top: &[(&str, &[&str])] = &[
        ("\ndefault_mod = 'full'", &[":2: `default_mod`", "unknown key", "`default_mode`?"]),
        ("fallback = ['nobody']", &[":1: `fallback`", "unknown provider"]),
        ("[budget.week]", &[":1: `budget.week`", "unknown key"]),
        ("[budget.day]\nusd = -1", &[":2: `budget.day.usd`", "range"]),
        ("[prices.m-1.5]\ninput = 1", &[":1: `prices.m-1.5`", "quotes"]),
        ("default_mode = full", &[":1: `default_mode`", "quotes"]),
        ("max_mode = 'readonly'", &[":1: `max_mode`", "`read-only`?"]),
        ("allow = []\nallow = []", &[":2: `allow`", "duplicate"]),
        ("allow = 'command(ls)'", &[":1: `allow`", "expected a list"]),
        ("deny = [\n'read(a)',\n'curl SECRET']", &[":3: `deny`", "bad rule"]),
        ("idle_timeout = 5", &[":1: `idle_timeout`", "duration"]),
        ("request_timeout = '500000000000years'", &[":1: `request_timeout`", "too long"]),
        ("stall_timeout = '0s'", &[":1: `stall_timeout`", "zero"]),
        ("pass_env = ['A=SECRET']", &[":1: `pass_env`", "name"]),
        ("default_provider = 'alpah:m'", &[":1: `default_provider`", "`alpha`?"]),
        ("\n\nSECRET==", &[":3"]),
        ("[providers.alpah]", &[":1: `providers.alpah`", "`alpha`?"]),
        ("[providers.'a:b']", &[":1: `providers.a:b`", "name"]),
        ("[providers.a]\nkind = 'anny'", &[":2: `providers.a.kind`", "`any`?"]),
        ("[providers.a]\nkind = 'any'", &[":1: `providers.a`", "`command`"]),
        ("[providers.a]\nextends = 'SECRET'", &[":2: `providers.a.extends`", "alpha, beta"]),
        ("[providers.a]\nextends = 'any'", &[":2: `providers.a.extends`", "kind = "]),
        ("[providers.a]\nextends = 'b'\n[providers.b]\nextends = 'a'", &[":4: `providers.b.extends`", "a extends b extends a"]),
        ("[providers.a]\nkind = 'any'\nkey.env = 'K'", &[":3: `providers.a.key`", "`env`"]),
        ("[providers.a]\nkind = 'any'\nbase_url = 'http://h'", &[":3: `providers.a.base_url`", "`env`"]),
        ("[providers.a]\nkind = 'any'\nhome = 'x'", &[":3: `providers.a.home`", "`env`"]),
    ];
    for (text, words) in top {
        let world = World::new(&text.replace("SECRET", SECRET));
        let place = format!("{}{}", world.path("h/config.toml"), words[0]);
        assert_fails(
            world.context.providers(),
            ErrorCategory::Config,
            &[*words, &[&place]].concat(),
        );
    }
    for (line, key, word) in [
        ("key = 'SECRET'", "key", "never the key"),
        ("key = SECRET", "key", "quotes"),
        ("key = \"SECRET", "key", "quotes"),
        ("api_key = 'SECRET'", "api_key", "`key`?"),
        ("key = { env = 'sk-SECRET' }", "key.env", "not its value"),
        ("key = { value = 'SECRET' }", "key.value", "env, secret, file, command"),
        ("key = { env = 'A', file = 'b' }", "key", "exactly one"),
        ("base_url = 'localhost:80/v1'", "base_url", "http://"),
        ("base_url = 'https://me:SECRET@h'", "base_url", "credentials"),
        ("base_url = 'https://h/?api_key=SECRET'", "base_url", "credentials"),
        ("enabled = 'SECRET'", "enabled", "true or false"),
        ("env = { A = 1 }", "env.A", "a string"),
        ("command = []", "command", "no program"),
        ("rotation = { threshold = 75 }", "rotation.threshold", "at most 1"),
        ("rotation = { metric = 'inpt' }", "rotation.metric", "`input`?"),
        ("context_window = -1", "context_window", "range"),
        ("models = [{ label = 'x' }]", "models", "no `id`"),
        ("models = [{ id = 'x', alias = 'y' }]", "models.alias", "`aliases`?"),
        ("models_url = '/v1/models?key=SECRET'", "models_url", "credentials"),
        ("thinking = 'levels'", "thinking", "not named"),
        ("gates = ['edit']", "gates", "`edits`?"),
        ("gates = ['edits']", "gates", "its own"),
    ] {
        let world = World::new(&format!("[providers.alpha]\n{}", line.replace("SECRET", SECRET)));
        let words = ["config.toml:2: `", &format!("{key}`"), word];
        assert_fails(world.context.providers(), ErrorCategory::Config, &words);
    }
}

#[test]
fn files_work_as_people_save_them() {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let world = World::new("");
        world.write("h/config.toml", encode("[providers.alpha]\r\nkey.file = 'clé'\r\n"));
        world.write("h/clé", encode(&format!("{SECRET}\r\n")));
        assert_eq!(key(&world.plan(&on("alpha"))), Some(SECRET));
    }
}

#[test]
fn only_a_named_config_file_must_exist() {
    let mut world = World::new("");
    fs_err::remove_file(world.path("h/config.toml")).unwrap();
    let plan = world.plan(&TurnOptions::default());
    assert_eq!(plan.settings, ThreadSettings::new(world.path("w"), "alpha", Mode::Supervised));
    let Timeouts { idle, request, stall } = plan.timeouts;
    assert_eq!([idle, request, stall].map(|timeout| timeout.as_secs()), [300, 3600, 300]);
    world.context.config_file = Some(world.root.join("other.toml"));
    assert_fails(world.context.providers(), ErrorCategory::Config, &["other.toml"]);
}

#[test]
fn tables_inherit_but_an_endpoint_starts_afresh() {
    let world = World::new(
        "stall_timeout = '1m'
         [providers.other]
         extends = 'same'
         base_url = { env = 'URL' }
         [providers.same]
         extends = 'alpha'
         enabled = true
         env.B = '~/b'
         stall_timeout = '2m'
         [providers.alpha]
         enabled = false
         model = 'big'
         context_window = 1_000
         key.env = 'MINE'
         home = '~/state'
         command = ['./run', './script.js', '--flag=a/b']
         env = { A = 'a', ALPHA_API_KEY = { env = 'MINE' } }",
    )
    .with(&[("MINE", SECRET), ("URL", "http://127.0.0.1:1/v1")]);
    world.install("h/run");
    world.write("h/script.js", "");
    assert_fails(world.settings(&on("alpha")), ErrorCategory::Config, &["enabled = false"]);

    let same = world.plan(&on("same"));
    assert_eq!((same.setup.model.as_deref(), key(&same)), (Some("big"), Some(SECRET)));
    assert_eq!(
        (same.setup.context_window, same.timeouts.stall),
        (Some(1000), Duration::from_secs(120))
    );
    assert_eq!(same.settings.model, None);
    assert_eq!(
        same.setup.command,
        [&world.path("h/run"), &world.path("h/script.js"), "--flag=a/b"]
    );
    let variables = ["A", "B", "ALPHA_HOME"].map(|name| same.setup.env.get(name).unwrap());
    assert_eq!(variables, ["a", &world.path("b"), &world.path("state")]);

    let other = world.plan(&on("other"));
    assert_eq!(other.setup.base_url.as_deref(), Some("http://127.0.0.1:1/v1"));
    assert_eq!((other.setup.model.as_deref(), key(&other)), (None, Some("no-key")));
    assert_eq!(other.setup.env.get("ALPHA_API_KEY"), None);
    assert_eq!(other.secrets, [Secret::new(SECRET)]);
}

#[test]
fn a_model_and_options_stay_with_their_provider_and_endpoint() {
    let world = World::new("default_provider = 'alpha:small:8b'").with(&[("MINE", SECRET)]);
    assert_eq!(world.settings(&TurnOptions::default()).unwrap().model.unwrap(), "small:8b");
    assert_eq!(world.settings(&on("beta")).unwrap().model, None);

    let first = on("alpha:m").with_base_url("http://a".to_owned()).with_key_env("MINE".to_owned());
    let thread = world.settings(&first.with_mode(Mode::Full)).unwrap().with_title("t".to_owned());
    for (options, model, base_url, wanted_key) in [
        (TurnOptions::default(), Some("m"), Some("http://a"), Some(SECRET)),
        (on("alpha").with_model("n".to_owned()), Some("n"), Some("http://a"), Some(SECRET)),
        (on("alpha").with_base_url("http://b".to_owned()), None, Some("http://b"), Some("no-key")),
        (on("beta"), None, None, None),
        (on("beta:n"), Some("n"), None, None),
    ] {
        let plan = world.next(&thread, &options).unwrap();
        let got = (plan.setup.model.as_deref(), plan.setup.base_url.as_deref(), key(&plan));
        assert_eq!(got, (model, base_url, wanted_key), "{options:?}");
        assert_eq!((plan.settings.mode, plan.settings.title), (Mode::Full, thread.title.clone()));
    }
}

#[test]
fn bad_options_are_refused_before_a_thread_exists() {
    let world = World::new("");
    for (options, word) in [
        (on("alhpa"), "`alpha`?"),
        (on("alpha:a").with_model("b".to_owned()), "two models"),
        (on("alpha").with_mode(Mode::from("ful")), "`full`?"),
        (on("alpha").with_deny(strings(&["rm"])), "bad rule `rm`"),
        (on("alpha").with_pass_env(vec![format!("A={SECRET}")]), "--pass-env"),
        (on("alpha").with_key_env(format!("sk-{SECRET}")), "--key-env"),
        (on("alpha").with_base_url(format!("http://{SECRET}@h")), "--base-url"),
    ] {
        assert_fails(world.settings(&options), ErrorCategory::Config, &[word]);
    }
    for folder in ["nowhere", "bin/alpha"] {
        let settings = world.context.settings(&world.root.join(folder), None, &on("alpha"));
        assert_fails(settings, ErrorCategory::Config, &[folder]);
    }
}

#[test]
fn the_example_in_the_docs_is_valid() {
    let docs = include_str!("../../../../../docs/config.md");
    let example = docs.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let world = World::new(&example.replace("claude", "alpha").replace("\"acp\"", "\"any\""));
    let names: Vec<_> =
        world.context.providers().unwrap().into_iter().map(|row| row.name).collect();
    assert_eq!(names, ["alpha", "beta", "gateway", "mine"]);
}

#[test]
fn a_table_changes_only_its_keys_of_a_shipped_profile_unless_it_starts_afresh() {
    let world = |config: &str| {
        let mut world = World::new(config).with(&[("FAR_KEY", SECRET)]);
        world.context.kinds.add_profiles(
            "[providers.far]
             extends = 'alpha'
             base_url = 'https://far.test'
             key.env = 'FAR_KEY'
             model = 'big'
             env.A = 'a'",
        );
        world
    };
    let setup = |config: &str, name: &str| {
        let plan = world(config).plan(&on(name));
        let SessionSetup { base_url, model, env, .. } = &plan.setup;
        let parts = [base_url.as_deref(), key(&plan), model.as_deref(), env.get("A"), env.get("B")];
        parts.map(|part| part.unwrap_or("-")).join(" ").replace(SECRET, "KEY")
    };
    assert_eq!(setup("", "far"), "https://far.test KEY big a -");
    let changed = "[providers.far]\nbase_url = 'http://near'\nenv.B = 'b'";
    assert_eq!(setup(changed, "far"), "http://near KEY big a b");
    assert_eq!(setup("[providers.far]\nextends = 'beta'", "far"), "- - - - -");
    let child = "[providers.child]\nextends = 'far'\nbase_url = 'http://near'";
    assert_eq!(setup(child, "child"), "http://near no-key - a -");

    let redefined = world("[providers.alpha]\nkind = 'any'\ncommand = ['alpha']");
    assert_eq!(redefined.context.providers().unwrap().len(), 2, "`far` cannot run on it");
    let off = world("[providers.alpha]\nenabled = false").settings(&on("far"));
    assert_fails(off, ErrorCategory::Config, &["`far` extends `alpha`", "[providers.alpha]"]);
    let keyless = world("").with(&[("FAR_KEY", "")]).settings(&on("far"));
    assert_fails(keyless, ErrorCategory::Auth, &["`providers.far.key`", "`FAR_KEY`"]);
}
