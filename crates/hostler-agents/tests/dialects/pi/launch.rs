use std::fs;

use hostler_agents::Pi;
use hostler_protocol::{ErrorCategory, Mode};
use hostler_provider::{Agent, Secret, SessionSetup, SignIn};
use serde_json::{Value, json};
use tempfile::TempDir;

const KEY: &str = "made-up-key";

/// With a key, and one folder for everything.
fn keyed() -> (TempDir, SessionSetup) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    let mut setup =
        SessionSetup::new(path, Mode::Supervised, path, path).with_key(Secret::new(KEY));
    setup.env.set("PI_CODING_AGENT_DIR", path.to_str().unwrap());
    (folder, setup)
}

/// The model providers that the extension is told to register.
fn providers(mut setup: SessionSetup) -> Value {
    let launch = Pi.launch(&mut setup).unwrap();
    assert!(!launch.args.join(" ").contains(KEY) && launch.env == setup.env);
    let settings = fs::read(setup.private_dir.join("pi-settings.json")).unwrap();
    serde_json::from_slice::<Value>(&settings).unwrap()["providers"].take()
}

#[test]
fn a_usual_key_goes_to_its_own_maker_whatever_the_model() {
    let (_folder, setup) = keyed();
    let setup = setup.with_model("openai/gpt".to_owned());
    assert_eq!(providers(setup.clone()), json!({"openai": {"apiKey": KEY}}));
    let setup = setup.with_key_variable("GEMINI_API_KEY".to_owned());
    assert_eq!(providers(setup), json!({"google": {"apiKey": KEY}}));
}

#[test]
fn a_base_url_gets_v1_unless_it_names_a_version() {
    let (_folder, setup) = keyed();
    for (given, sent) in [("http://h/", "http://h/v1"), ("http://h/v4/", "http://h/v4")] {
        let setup = setup.clone().with_base_url(given.to_owned()).with_model("m".to_owned());
        assert_eq!(providers(setup)["hostler"]["baseUrl"], sent);
    }
}

#[test]
fn a_key_or_endpoint_that_pi_would_not_use_is_refused() {
    let (folder, setup) = keyed();
    fs::write(folder.path().join("auth.json"), r#"{"openai": {"type": "oauth"}}"#).unwrap();
    for (base_url, model, words) in [
        (None, Some("gpt"), "names none"),
        (None, Some("openai/gpt"), "its own sign-in"),
        (Some("http://h"), None, "needs a model"),
        (Some("http://h?version=1"), Some("gpt"), "no query"),
    ] {
        let setup = setup.clone().with_base_url(base_url.map(String::from));
        let failure = Pi.launch(&mut setup.with_model(model.map(String::from))).unwrap_err();
        assert!(failure.message.contains(words), "{failure}");
        assert_eq!(failure.category, ErrorCategory::Config);
    }
}

#[test]
fn a_stored_credential_or_a_model_with_a_key_is_a_sign_in() {
    for (name, text, expected) in [
        ("auth.json", "{}", SignIn::SignedOut),
        ("auth.json", "\u{feff}{\"openai\": {}}\r\n", SignIn::SignedIn),
        ("models.json", r#"{"providers": {"openai": {"baseUrl": "u"}}}"#, SignIn::SignedOut),
        ("models.json", "// mine\n{\"providers\": {\"a\": {\"apiKey\": \"k\"}}}", SignIn::SignedIn),
    ] {
        let (folder, setup) = keyed();
        fs::write(folder.path().join(name), text).unwrap();
        assert_eq!(Pi.sign_in(&setup.env), expected, "{text}");
    }
}
