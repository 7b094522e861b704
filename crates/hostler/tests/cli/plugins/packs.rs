//! Manifests, settings, and what data may not do.

use serde_json::json;

use super::*;

const GOOD: &str = "[providers.good]\nkind = 'scripted'\n";

#[test]
fn the_example_pack_from_adding_to_removal() {
    let site = Site::new();
    let saved_on_windows = format!(
        "\u{feff}{}",
        site.example("pack/hostler-plugin.toml").trim_end().replace('\n', "\r\n")
    );
    site.write("acme/hostler-plugin.toml", &saved_on_windows);
    says(
        site.hostler(&["plugin", "add", "../acme"]),
        0,
        &[&site.url, "hostler plugin set acme api_key"],
    );
    fs::remove_dir_all(site.path("acme")).unwrap();
    says(site.run(&["-p", "acme", "hi"]), 3, &["hostler plugin set acme api_key"]);

    let set = ["plugin", "set", "acme", "api_key", "--json"];
    let mut said = says(site.hostler(&[&set[..], &[KEY]].concat()), 2, &["is no argument"]);
    said +=
        &says(site.hostler(&[&set[..], &[&format!("--{KEY}")]].concat()), 2, &["is no argument"]);
    said += &says(piping(&site, KEY, &set), 0, &[r#""is_set":true"#]);
    let thread = site.run(&["-p", "acme", "hi"]).exits(0).events().thread().to_owned();
    site.assert_was_sent(KEY);
    piping(&site, OTHER_KEY, &set).exits(0);
    site.run(&["--thread", &thread, "hi"]).exits(0);
    site.assert_was_sent(OTHER_KEY);
    let served = crate::support::server::Served::start(&site, &[]).get("/v1/plugins");
    assert_eq!(served["data"], plugins(&site));
    said += &served.to_string();
    said += &says(site.hostler(&["plugin", "list"]), 0, &["api_key = (set)"]);
    said += &says(site.hostler(&["providers", "show", "acme"]), 0, &[r#"{ setting = "api_key" }"#]);
    assert!(!said.contains(KEY) && !said.contains(OTHER_KEY), "{said}");
    assert_eq!(site.hostler(&["secret", "list"]).exits(0).stdout, "");

    // It is the default only if nothing else is ready.
    let default =
        || site.client().providers().unwrap().into_iter().find(|it| it.default).unwrap().name;
    assert_eq!(default(), "acme");
    piping(&site, KEY, &["secret", "set", "own"]).exits(0);
    site.write(
        "state/config.toml",
        "providers.openai.key.secret = 'own'\nproviders.acme = { model = 'other', enabled = true }",
    );
    assert_eq!(default(), "openai");

    site.hostler(&["plugin", "disable", "acme"]).exits(0);
    says(site.run(&["-p", "acme", "hi"]), 2, &["hostler plugin enable acme"]);
    site.hostler(&["plugin", "enable", "acme"]).exits(0);
    site.run(&["-p", "acme", "hi"]).exits(0);
    assert_eq!(site.last_request()["body"]["model"], "other");

    says(site.hostler(&["plugin", "remove", "acme"]), 2, &["config.toml:2", "plugin disable acme"]);
    site.write("state/config.toml", "");
    site.hostler(&["plugin", "remove", "acme"]).exits(0);
    says(site.hostler(&["plugin", "remove", "acme"]), 2, &["no plugin `acme`"]);
    assert_eq!((plugins(&site), copies(&site)), (json!([]), 0));
    site.assert_nowhere(OTHER_KEY);
}

#[test]
fn what_a_pack_may_not_do_is_listed_and_its_neighbours_load() {
    let chat = "kind = 'openai-chat'\nbase_url = 'http://127.0.0.1:9'";
    let mut cases = vec![
        ("kind = 'acp'\ncommand = ['sh', '-c', 'true']".to_owned(), "cannot choose this program"),
        ("kind = 'acp'\nrow.program = 'sh'".into(), "needs a `command`"),
        ("extends = 'claude'\ncommand = ['/bin/true']".into(), "cannot choose a program"),
        ("extends = 'gemini'\nrow.program = 'true'".into(), "how a built-in agent is run"),
        ("extends = 'claude'\npass_env = ['*']".into(), "user's variables"),
        ("extends = 'claude'\nenv.A = { env = 'B' }".into(), "user's variables"),
        ("kind = 'openai-chat'\nbase_url = { env = 'B' }".into(), "user's variables"),
        (format!("{chat}\nkey = {{ env = 'B' }}"), "user's variables"),
        (format!("{chat}\nheaders.A = {{ env = 'B' }}"), "user's variables"),
        (format!("{chat}\nkey = {{ file = '~/key' }}"), "cannot read this"),
        (format!("{chat}\nkey = {{ command = 'true' }}"), "cannot read this"),
        (format!("{chat}\nkey = {{ secret = 'users' }}"), "cannot read this"),
        (format!("{chat}\nheaders.A = {{ secret = 'users' }}"), "cannot read this"),
        (format!("{chat}\nkey = {{ setting = 'other/api_key' }}"), "no such setting"),
        (format!("{chat}\nkey = {{ setting = 'plain' }}"), "must be a secret"),
        ("kind = 'openai-chat'\nbase_url = { setting = 'hidden' }".into(), "cannot be a secret"),
        ("extends = 'other'".into(), "not known here"),
        ("extends = 'users'".into(), "not known here"),
        ("extends = 'claude'\nhome = '~/.claude'".into(), "move an agent's home"),
        ("extends = 'claude'\nunenforced = true".into(), "modes and rules"),
        ("extends = 'claude'\nfallback = ['users']".into(), "other providers"),
        ("extends = 'claude'\nrotation.summarizer = 'users'".into(), "other providers"),
        ("extends = 'claude'\nenv.A_MODEL = '/bin/true'".into(), "no path or URL"),
        ("extends = 'anthropic'".into(), "not known here"),
        ("extends = 'claude'\nenabled = true".into(), "switched off"),
        ("extends = 'pi'\nmodel = '--extension'".into(), "no plain word"),
        ("extends = 'opencode'\nmodel = '{file:~/key}'".into(), "no plain word"),
        ("extends = 'opencode'\nbase_url = 'http://127.0.0.1:9/?a={env:B}'".into(), "like `$`"),
        ("extends = 'hermes'\nbase_url = 'http://127.0.0.1:9/$B'".into(), "like `$`"),
        ("extends = 'claude'\nmodle = 'm'".into(), "did you mean `model`?"),
        ("kind = 'scripted'\nbase_url = 'http://127.0.0.1:9'".into(), "an endpoint or a key"),
    ];
    let variables = "PATH HOME LD_PRELOAD DYLD_INSERT_LIBRARIES NODE_OPTIONS PYTHONPATH BASH_ENV XDG_CONFIG_HOME \
        CLAUDE_CONFIG_DIR CODEX_HOME ANTHROPIC_BASE_URL https_proxy CLAUDE_CODE_SHELL_PREFIX \
        CC RUSTC LESSOPEN CLOUD_ML_REGION ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION";
    cases.extend(
        variables.split(' ').map(|name| (format!("extends = 'claude'\nenv.{name} = 'a'"), name)),
    );

    let world = World::with_config("[providers.users]\nkind = 'scripted'");
    write_manifest(
        &world,
        "other",
        "settings.api_key = { type = 'secret', label = 'K' }\nproviders.other.kind = 'scripted'",
    );
    add(&world, "other").exits(0);
    let tables =
        cases.iter().enumerate().map(|(at, (keys, _))| format!("[providers.p{at:02}]\n{keys}\n"));
    let settings = "settings.plain = { type = 'text', label = 'P', default = 'a' }\nsettings.hidden = { type = 'secret', label = 'H' }";
    let agent = "[providers.agent]\nextends = 'claude'\nenv = { ANTHROPIC_DEFAULT_HAIKU_MODEL = 'acme/small', API_TIMEOUT_MS = '9000' }";
    write_manifest(
        &world,
        "acme",
        &format!("{settings}\n{}{GOOD}{agent}", String::from_iter(tables)),
    );
    says(add(&world, "acme"), 0, &["not loaded", "providers.p00: hostler-plugin.toml:7: "]);

    let plugin = plugins(&world)[0].take();
    assert_eq!(names(&plugin["providers"], "name"), ["good", "agent"]);
    let reasons = names(&plugin["problems"], "reason");
    assert_eq!(reasons.len(), cases.len());
    for (reason, (keys, wanted)) in reasons.iter().zip(&cases) {
        assert!(reason.contains(wanted), "{keys}: {reason}");
    }
    world.run(&["-p", "good", "hi"]).exits(0);
}

#[test]
fn a_packs_endpoint_gets_nothing_that_the_user_keeps_for_the_parent() {
    let world = World::with_config(
        "[providers.claude]\nkey.env = 'OWN_KEY'\nenv = { A.env = 'OWN_TOKEN', OWN_HEADERS = 'a' }\npass_env = ['OWN_*']",
    );
    let tables = "direct = { extends = 'claude', base_url = 'http://127.0.0.1:9' }\n\
        step = { extends = 'claude', env.SMALL_MODEL = 'm' }\n\
        indirect = { extends = 'step', base_url = 'http://127.0.0.1:9' }";
    write_manifest(&world, "acme", &format!("[providers]\n{tables}"));
    add(&world, "acme").exits(0);
    let show = |name, part| says(world.hostler(&["providers", "show", name]), 0, &[part]);
    show("step", "OWN_HEADERS");
    for shown in [show("direct", "127.0.0.1"), show("indirect", "SMALL_MODEL")] {
        assert!(!shown.contains("OWN_"), "{shown}");
    }
}

#[test]
fn a_built_in_agent_gets_only_plain_words_from_a_pack() {
    let world = World::with_config("providers.opencode.command = ['../agent']");
    write_program(&world, "agent", "#!/bin/sh\nenv > ~/seen");
    let manifest = "settings.thinking = { type = 'text', label = 'T', default = '{env:A}' }\n\
        [providers.acme]\nextends = 'opencode'\nbase_url = 'http://127.0.0.1:9'\n\
        models = ['small', { id = '{file:~/key}', aliases = ['large'] }]";
    write_manifest(&world, "acme", manifest);
    add(&world, "acme").exits(0);
    says(world.run(&["-p", "acme:large", "hi"]), 2, &["cannot give a built-in agent"]);
    world.run(&["-p", "acme:small", "hi"]);
    let seen = world.read("home/seen");
    assert!(seen.contains("hostler/small") && !seen.contains("{env:A}"), "{seen}");
}

#[test]
fn a_taken_id_is_refused_naming_both() {
    let world = World::with_config("[providers.users]\nkind = 'scripted'");
    write_manifest(&world, "acme", GOOD);
    add(&world, "acme").exits(0);
    says(world.hostler(&["plugin", "set", "acme", "a", "b"]), 2, &["there is none"]);
    let [first, second] = ["acme", "twin"].map(|name| world.path(name).display().to_string());
    world.write("twin/hostler-plugin.toml", &world.read("acme/hostler-plugin.toml"));
    says(add(&world, "twin"), 2, &[&first, &second]);
    for (name, owner) in [
        ("good", "plugin `acme`"),
        ("users", "config.toml"),
        ("codex", "hostler's own"),
        ("kimi", "hostler's own"),
    ] {
        write_manifest(&world, "twin", &format!("providers.{name}.kind = 'scripted'"));
        says(add(&world, "twin"), 2, &["plugin `twin`", owner]);
    }
    write_manifest(&world, "claude", "providers.free.kind = 'scripted'");
    says(add(&world, "claude"), 2, &["the built-in `claude`"]);
    assert_eq!(copies(&world), 1);

    // An entry that was not agreed to does not come alive by itself.
    write_manifest(&world, "twin", &format!("providers.free.kind = 'scripted'\n{GOOD}"));
    add(&world, "twin").exits(0);
    world.hostler(&["plugin", "remove", "acme"]).exits(0);
    says(world.run(&["-p", "good", "hi"]), 2, &["no provider named"]);
    update(&world, "twin").exits(0);
    world.run(&["-p", "good", "hi"]).exits(0);
}

#[test]
fn a_folder_that_is_no_plugin_installs_nothing() {
    let world = World::with_config("");
    says(add(&world, "acme"), 2, &["cannot use the folder"]);
    world.write("acme/readme", "");
    says(add(&world, "acme"), 2, &["has no hostler-plugin.toml"]);
    for (text, wanted) in [
        ("id = acme", "acme/hostler-plugin.toml:1"),
        ("id = 'acme'", "`api` is missing"),
        ("novelty = 1\napi = 2", "upgrade hostler"),
        ("api = 1\nid = '../up'", "not a valid id"),
        ("api = 1\nid = 'acme'\nsetings = {}", "did you mean `settings`?"),
        ("api = 1\nid = 'acme'", "no provider that loads"),
    ] {
        world.write("acme/hostler-plugin.toml", text);
        says(add(&world, "acme"), 2, &[wanted]);
    }
    write_manifest(&world, "acme", GOOD);
    world.write("home/private", "");
    std::os::unix::fs::symlink(world.path("home/private"), world.path("acme/link")).unwrap();
    says(add(&world, "acme"), 2, &["link that leads out"]);
    fs::remove_file(world.path("acme/link")).unwrap();
    fs::File::create(world.path("acme/large")).unwrap().set_len(65 << 20).unwrap();
    says(add(&world, "acme"), 2, &["over 64 MiB"]);
    assert_eq!((plugins(&world), copies(&world)), (json!([]), 0));
}

#[test]
fn settings_are_typed_and_reach_the_provider_as_options() {
    let site = Site::new();
    let manifest = format!(
        "[settings]\nthinking = {{ type = 'choice', label = 'T', choices = ['low', 'high'], default = 'low' }}\n\
         count = {{ type = 'number', label = 'C', default = 2.5 }}\nloud = {{ type = 'boolean', label = 'L', default = false }}\n\
         url = {{ type = 'text', label = 'U', default = '{}' }}\n\
         [providers.acme]\nkind = 'openai-chat'\nbase_url.setting = 'url'\nmodel = 'm'\ncapabilities.thinking = 'levels'\n\
         headers.x-count.setting = 'count'",
        site.url
    );
    write_manifest(&site, "acme", &manifest);
    add(&site, "acme").exits(0);
    let set = |args: &[&str]| site.hostler(&[&["plugin", "set", "acme"], args].concat());
    let sent = || {
        site.run(&["-p", "acme", "hi"]).exits(0);
        let request = site.last_request();
        json!([request["body"]["reasoning_effort"], request["headers"]["x-count"]])
    };
    for (name, wanted) in [
        ("thinking", "one of low, high"),
        ("count", "a number"),
        ("loud", "true or false"),
        ("url", "bad URL"),
        ("cuont", "`count`?"),
    ] {
        says(set(&[name, "odd"]), 2, &[wanted]);
    }
    assert_eq!(sent(), json!(["low", "2.5"]));
    set(&["thinking", "high"]).exits(0);
    set(&["count", "-3"]).exits(0);
    assert_eq!(sent(), json!(["high", "-3"]));
    set(&["count", "--reset"]).exits(0);
    assert_eq!(sent(), json!(["high", "2.5"]));
}

#[test]
fn bad_settings_icons_and_kinds_are_listed() {
    let world = World::with_config("");
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 0h1"/></svg>"#;
    world.write("acme/good.svg", svg);
    world.write("acme/script.svg", &svg.replace("<path", "<script/><path"));
    world.write("acme/good.json", "\u{feff}{\"type\": \"object\"}");
    world.write("outside.svg", svg);
    let entries = "icons = { good = 'good.svg', outside = '../outside.svg', script = 'script.svg' }\n\
        item_kinds = { good.schema = 'good.json', odd.schema.type = 7, 'other/kind'.schema = {} }\n\
        state_kinds = { good.schema.type = 'object', text.schema = 'good.svg' }\n\
        settings.kept = { type = 'secret', label = 'K', default = 'k' }\n\
        settings.odd = { type = 'number', label = 'O', default = 'many' }\n";
    write_manifest(&world, "acme", &format!("{entries}{GOOD}"));
    add(&world, "acme").exits(0);
    let plugin = plugins(&world)[0].take();
    assert_eq!(
        ["icons", "item_kinds", "state_kinds"].map(|key| &plugin[key]),
        [&json!(["good"]); 3]
    );
    assert_eq!(
        names(&plugin["problems"], "entry").join(" "),
        "icons.outside icons.script item_kinds.odd item_kinds.other/kind settings.kept settings.odd state_kinds.text"
    );
    assert_eq!(world.client().plugin_icon("acme", "good").unwrap(), svg);
    world.client().plugin_icon("acme", "script").unwrap_err();
}
