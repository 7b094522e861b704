use hostler::provider::Secret;
use hostler_host::NewProvider;

use super::*;
use crate::fake_with;

#[test]
fn the_example_endpoint_gets_the_stored_key_as_it_is_at_each_turn() {
    let site = Site::new();
    site.write("state/config.toml", &site.example("endpoint/config.toml"));
    says(site.run(&["-p", "acme", "hi"]), 3, &["hostler secret set acme"]);
    assert_eq!(status(&site, "acme"), "inactive");

    piping(&site, format!("\u{feff}{KEY}\r\n"), &["secret", "set", "acme"]).exits(0);
    let events = site.run(&["-p", "acme", &format!("[[say {KEY}]]")]).exits(0).events();
    assert_eq!(events.text(), "[redacted]");
    site.assert_was_sent(KEY);
    piping(&site, OTHER_KEY, &["secret", "set", "acme"]).exits(0);
    site.run(&["--thread", events.thread(), "hi"]).exits(0);
    site.assert_was_sent(OTHER_KEY);

    assert_eq!(site.hostler(&["secret", "list"]).exits(0).stdout, "acme\n");
    says(site.hostler(&["providers", "show", "acme"]), 0, &[r#"key = { secret = "acme" }"#]);
    let file = site.path("state/secrets.json");
    let read = format!("[[read {}]]", file.display());
    let denied = site.run(&["-p", "acme", "--mode", "full", &read]).events();
    assert_eq!(denied.item("file_read")["status"], "denied");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    site.hostler(&["secret", "rm", "acme"]).exits(0);
    site.hostler(&["secret", "rm", "acme"]).exits(2);
    site.assert_nowhere(KEY);
    site.assert_nowhere(OTHER_KEY);
}

#[test]
fn a_stored_secret_in_a_variable_is_redacted() {
    let world = fake_with("", "env = { SERVICE = { secret = 'service' } }");
    piping(&world, KEY, &["secret", "set", "service"]).exits(0);
    assert_eq!(world.run(&["[[env SERVICE]]"]).exits(0).events().text(), "[redacted]");
}

#[test]
fn a_command_that_prints_the_store_shows_neither_model_nor_log_a_secret() {
    let site = Site::new();
    site.write("state/config.toml", &site.example("endpoint/config.toml"));
    for (name, value) in [("acme", KEY), ("unrelated", OTHER_KEY)] {
        piping(&site, value, &["secret", "set", name]).exits(0);
    }
    site.write("work/script", "cat ../state/secrets.json");
    let prompt = "[[shell sh script]] [[result]]";
    let events = site.run(&["-p", "acme", "--mode", "full", prompt]).exits(0).events();
    assert!(events.text().contains(r#""unrelated": "[redacted]""#), "{events:?}");
    site.hostler(&["secret", "rm", "unrelated"]).exits(0);
    site.assert_nowhere(OTHER_KEY);
}

#[test]
fn what_is_refused_is_not_repeated() {
    let world = World::with_config("");
    let set = |input: &str| piping(&world, input, &["secret", "set", "a"]);
    let mut said = says(world.hostler(&["secret", "set", "a", KEY]), 2, &["is no argument"]);
    said += &says(set(&format!("{KEY}\n{KEY}")), 2, &["not one line"]);
    said += &says(set(&KEY.repeat(20_000)), 2, &["too long"]);
    says(set(" \n"), 2, &["is empty"]);
    says(piping(&world, b"\xc3", &["secret", "set", "a"]), 2, &["not UTF-8"]);
    says(piping(&world, KEY, &["secret", "set", "plugin/key"]), 2, &["no valid name"]);
    world.write("state/config.toml", &format!("[providers.openai]\nkey = {{ secret = '{KEY}' }}"));
    said += &says(world.run(&["-p", "openai", "hi"]), 3, &["is not set"]);

    set(KEY).exits(0);
    world.write("state/secrets.json", &format!(r#"{{"format": 1, "secrets": "{KEY}"}}"#));
    said += &says(set("more"), 2, &["is damaged"]);
    set_mode(&world.path("state/secrets.json"), 0o644);
    says(world.hostler(&["secret", "list"]), 2, &["chmod 600"]);
    assert!(!said.contains(KEY), "{said}");
}

#[test]
fn secrets_set_at_once_are_all_kept() {
    let world = World::with_config("");
    let (client, names) = (&world.client(), ["a", "b", "c", "d", "e", "f"]);
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(move || client.set_secret(name, &Secret::new(KEY)).unwrap());
        }
    });
    assert_eq!(client.secret_names().unwrap(), names);
}

#[test]
fn a_provider_is_added_with_its_key_or_not_at_all() {
    let site = Site::new();
    let client = site.client();
    let keyed = NewProvider::default().with_base_url(site.url.clone()).with_key(Secret::new(KEY));
    client.add_provider("mine", &keyed).unwrap_err();
    assert_eq!(client.secret_names().unwrap(), [""; 0]);

    let keyed = keyed.with_kind("openai-chat".to_owned());
    assert!(!client.add_provider("mine", &keyed).unwrap().config.contains(KEY));
    let taken = keyed.with_key_secret("mine".to_owned()).with_key(Secret::new(OTHER_KEY));
    assert_eq!(client.add_provider("next", &taken).unwrap_err().code.unwrap(), "secret_exists");
    site.run(&["-p", "mine:m", "hi"]).exits(0);
    site.assert_was_sent(KEY);
}

#[test]
fn switching_a_provider_off_and_on_leaves_the_config_as_it_was() {
    for config in [
        "",
        "\u{feff}# mine\r\n[providers.scripted] # kept\r\nmodel = 'm'\r\n",
        "providers = { claude = { model = 'm' } }\n",
        "providers.scripted.model = 'm'\n",
    ] {
        let world = World::with_config(config);
        world.client().set_provider_enabled("scripted", false).unwrap();
        assert_eq!(status(&world, "scripted"), "inactive");
        world.client().set_provider_enabled("scripted", true).unwrap();
        world.client().set_provider_enabled("nobody", false).unwrap_err();
        assert_eq!(world.read("state/config.toml").replace(' ', ""), config.replace(' ', ""));
    }
    let world =
        World::with_config("providers.scripted.enabled = false\nproviders.a.extends = 'scripted'");
    world.client().set_provider_enabled("a", true).unwrap();
    assert_eq!([status(&world, "a"), status(&world, "scripted")], ["ready", "inactive"]);
}

#[test]
fn a_keyring_that_cannot_be_had_is_not_replaced_by_the_file() {
    let mut world = World::with_config("secret_store = 'keyring'");
    world.set("PATH", "/nowhere");
    let (code, wanted) =
        if cfg!(feature = "keyring") { (3, "not on PATH") } else { (2, "--features keyring") };
    says(piping(&world, KEY, &["secret", "set", "a"]), code, &[wanted]);
    world.assert_nowhere(KEY);
}
