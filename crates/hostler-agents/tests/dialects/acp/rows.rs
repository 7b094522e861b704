//! The row language: what it refuses, what it launches, and what its keys change.

use std::fs;
use std::path::Path;

use hostler_agents::Acp;
use hostler_protocol::{ErrorCategory, ItemStatus, Mode, NoticeCode};
use hostler_provider::{
    Agent, Command, Environment, Prompt, Report, Resume, Secret, SessionSetup, SignIn, TurnEnd,
};
use serde_json::{Value, json};

use super::{Script, running, running_row, with_row};
use crate::harness::{Session, setup};

const NAMES: [&str; 6] = ["gemini", "copilot", "opencode", "hermes", "grok", "cursor"];
const KEY: &str = "made-up-key";

/// With `work`, `private`, `state` and the user's `home` under `root`.
fn setup_in(root: &Path) -> SessionSetup {
    let [work, private, state, home] = ["work", "private", "state", "home"].map(|name| {
        fs::create_dir_all(root.join(name)).unwrap();
        root.join(name).canonicalize().unwrap()
    });
    let env: Environment = [("HOME", home.to_str().unwrap())].into_iter().collect();
    SessionSetup::new(work, Mode::Supervised, private, state).with_env(env)
}

fn behind(setup: SessionSetup, url: &str) -> SessionSetup {
    setup.with_base_url(url.to_owned()).with_key(Secret::new(KEY)).with_model("m".to_owned())
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn notices(session: &Session, code: &NoticeCode) -> usize {
    session.count(|report| matches!(report, Report::Notice(notice) if notice.code == *code))
}

#[test]
fn the_built_in_rows_pass_the_checks_of_a_users_row() {
    for name in NAMES {
        assert_eq!(Acp::built_in(name).unwrap().with_row(&json!({})).err(), None, "{name}");
    }
}

#[test]
fn a_bad_row_is_refused_with_the_path_of_its_key() {
    for (row, path, words) in [
        ("labl = 'x'", "labl", "unknown field"),
        ("quirks = ['odd']", "quirks.0", "unknown variant"),
        ("controls = ['steer']", "controls", "cannot be listed"),
        ("launch.a.args = ['{modle}']", "launch.a", "`{modle}`"),
        ("launch.a.args = ['{key}']", "launch.a", "only be in `env`"),
        ("launch.a.files.'../x' = ''", "launch.a", "relative path"),
        ("launch.a.files.'/x' = ''", "launch.a", "relative path"),
        ("signs = [{ means = 'retry', message = '(' }]", "signs.0", "no regular expression"),
        ("signs = [{ means = 'retry' }]", "signs.0", "exactly one"),
        ("tools = [{ match.title = 'x' }]", "tools.0", "JSON pointer"),
        ("tools = [{ match.'/title' = '(?<comand>.)' }]", "tools.0", "`comand`"),
    ] {
        let bad = Acp::default().with_row(&toml::from_str(row).unwrap()).err().expect(row);
        assert_eq!(bad.path.join("."), path);
        assert!(bad.problem.contains(words), "{}", bad.problem);
    }
}

#[test]
fn an_endpoint_is_given_with_and_without_its_version() {
    let (root, agent) =
        (tempfile::tempdir().unwrap(), with_row("launch.a.args = ['{base_url}', '{base_root}']"));
    for (given, versioned, bare) in [
        ("http://h:1", "http://h:1/v1", "http://h:1"),
        ("http://h:1/v1/", "http://h:1/v1", "http://h:1"),
        ("https://h/api/v1beta", "https://h/api/v1beta", "https://h/api"),
        ("https://h/v4/openai", "https://h/v4/openai", "https://h/v4/openai"),
    ] {
        let launch = agent.launch(&mut behind(setup_in(root.path()), given)).unwrap();
        assert_eq!(launch.args, [versioned, bare]);
    }
}

#[test]
fn an_endpoint_or_key_that_would_not_reach_the_agent_is_refused() {
    let (root, agent) = (tempfile::tempdir().unwrap(), Acp::built_in("opencode").unwrap());
    let whole = behind(setup_in(root.path()), "http://h");
    for (mut setup, words) in [
        (whole.clone().with_model(None), "needs a model"),
        (whole.with_base_url(None), "only with"),
    ] {
        assert!(agent.launch(&mut setup).unwrap_err().message.contains(words));
    }
}

#[test]
fn behind_an_endpoint_the_users_settings_are_copied_and_their_sign_in_is_not() {
    let root = tempfile::tempdir().unwrap();
    let mut setup = behind(setup_in(root.path()), "http://h");
    let own = "\u{feff}// mine\r\n{\"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}}, /* none */ \"mcpServers\": {}} // end";
    let path = root.path().join("home/.gemini/settings.json");
    write(&path, own);
    write(&path.with_file_name("oauth_creds.json"), "{}");
    let agent = Acp::built_in("gemini").unwrap();
    assert_eq!(agent.sign_in(&setup.env), SignIn::SignedIn);
    assert_eq!(agent.sign_in(&Environment::default()), SignIn::SignedOut);

    // Again, as after a runner that could not clean up.
    agent.launch(&mut setup.clone()).unwrap();
    let launch = agent.launch(&mut setup).unwrap();
    let home = Path::new(launch.env.get("GEMINI_CLI_HOME").unwrap()).join(".gemini");
    let copy: Value = fs::read_to_string(home.join("settings.json")).unwrap().parse().unwrap();
    assert_eq!(
        [&copy["security"]["auth"]["selectedType"], &copy["mcpServers"]],
        [&json!("gateway"), &json!({})]
    );
    assert!(!home.join("oauth_creds.json").exists());
    assert_eq!(fs::read_to_string(path).unwrap(), own);
}

#[test]
fn a_table_is_merged_over_the_users_variable_and_text_stays_text() {
    let root = tempfile::tempdir().unwrap();
    let mut setup = setup_in(root.path()).with_model("a\"{private}".to_owned());
    setup.env.set("CONFIG", r#"{"theme": "dark", "model": "old"}"#);
    let launch = with_row("launch.a.env.CONFIG.model = '{model}'").launch(&mut setup).unwrap();
    let config: Value = launch.env.get("CONFIG").unwrap().parse().unwrap();
    assert_eq!(config, json!({"theme": "dark", "model": "a\"{private}"}));
}

#[test]
fn an_instruction_file_that_links_out_of_the_folder_is_not_read() {
    let root = tempfile::tempdir().unwrap();
    let mut setup = setup_in(root.path());
    write(&root.path().join("home/secret.md"), "hidden");
    write(&setup.cwd.join("A.md"), "shown");
    std::os::unix::fs::symlink("../home/secret.md", setup.cwd.join("B.md")).unwrap();
    with_row("launch.a.read = ['A.md', 'B.md']").launch(&mut setup).unwrap();
    assert!(setup.instructions.unwrap().ends_with("A.md:\nshown"));
}

const SIGNS: &str = "max_retries = 1
    signs = [{ means = 'failure', message = '^Error: (?<message>.+)' }, { means = 'retry', message = '^Again: (?<message>.+)' }]";

#[test]
fn text_that_reads_like_a_failure_is_one_only_at_the_end() {
    let mut session = running_row(SIGNS);
    session.say("Error: 429 slow down").say(" is what it said").stop("end_turn");
    assert_eq!(session.ends(), [TurnEnd::Completed]);
    assert_eq!(session.texts()[0].1, "Error: 429 slow down is what it said");

    let mut session = running_row(SIGNS);
    session.say("Error: 429 slow down").stop("end_turn");
    assert_eq!((session.failure().category, session.texts()), (ErrorCategory::RateLimit, vec![]));
}

#[test]
fn a_retry_withdraws_its_text_and_one_too_many_fails_the_turn() {
    let mut session = running_row(SIGNS);
    session.say("half").say("Again: HTTP 429");
    assert_eq!(session.items()[0].status, ItemStatus::Withdrawn);
    assert_eq!(notices(&session, &NoticeCode::Retry), 1);
    assert_eq!(session.say("Again: HTTP 429").last_sent()["method"], "session/cancel");
    assert_eq!(session.stop("end_turn").failure().category, ErrorCategory::RateLimit);
}

#[test]
fn a_turn_with_nothing_in_it_gets_a_notice() {
    let mut session = running();
    session.stop("end_turn").wait(1000);
    assert_eq!(notices(&session, &NoticeCode::Provider), 1);
}

#[test]
fn only_an_unknown_command_that_got_no_answer_is_sent_again() {
    for (prompt, again) in [("/none here", true), ("/etc/hosts is odd", true), ("/known", false)] {
        let mut session = Session::start(&Acp::default(), &setup());
        session.prompt(prompt).open();
        session
            .update("available_commands_update", json!({"availableCommands": [{"name": "known"}]}));
        session.stop("end_turn").wait(1000);
        let expected = again.then(|| vec![format!("\u{2060}{prompt}")]);
        assert_eq!(session.prompts().get(1), expected.as_ref());
    }
}

#[test]
fn a_steer_that_the_agent_refuses_follows_as_a_prompt_and_one_after_a_cancel_never_runs() {
    let steer = || Command::Steer(Prompt::new("steer", "left"));
    let mut session = running_row("steer = '_more'");
    session.command(steer());
    assert_eq!(session.last_sent()["method"], "session/prompt");
    let prompt_id = session.last_sent()["id"].clone();
    session.update("tool_call", json!({"toolCallId": "t", "status": "in_progress"}));
    assert_eq!(session.last_sent()["params"], json!({"sessionId": "s", "text": "left"}));
    session.error(-32601, "no").say("done");
    session.frame(json!({"id": prompt_id, "result": {"stopReason": "end_turn"}}));
    assert_eq!(
        (session.prompts().pop().unwrap(), session.ends()),
        (vec!["left".to_owned()], vec![])
    );
    assert_eq!(session.count(|report| matches!(report, Report::Steered(_))), 1);

    let mut session = running();
    session.command(steer()).cancel().stop("cancelled").prompt("next");
    assert_eq!(session.prompts(), [["go"], ["next"]]);
}

#[test]
fn a_session_that_keeps_its_endpoint_is_not_resumed_at_another() {
    let agent = with_row("quirks = ['session_keeps_endpoint']");
    let handle = Resume::new("s").with_state(json!({"endpoint": "http://old"}));
    for (url, lost) in [("http://old", 0), ("http://new", 1)] {
        let mut session = Session::start(&agent, &behind(setup(), url).with_resume(handle.clone()));
        session.prompt("go").initialized(json!({"loadSession": true}));
        assert_eq!(session.count(|report| matches!(report, Report::Lost(_))), lost);
    }
}

#[test]
fn a_request_that_lapses_is_withdrawn_and_its_edit_did_not_happen() {
    let mut session = running_row("quirks = ['leaves_calls_open']");
    session.update(
        "tool_call",
        json!({"toolCallId": "t", "kind": "edit", "locations": [{"path": "a"}]}),
    );
    let content = json!([{"type": "diff", "path": "a", "newText": "x"}]);
    session
        .ask(1, json!({"toolCallId": "other", "kind": "edit", "content": content}))
        .say("It timed out");
    assert_eq!(session.count(|report| matches!(report, Report::AskWithdrawn(_))), 1);
    let last = session.items().pop().unwrap();
    assert_eq!((Some(last.key), last.status), (session.asks()[0].item.clone(), ItemStatus::Failed));
}

#[test]
fn a_form_is_offered_only_by_a_row_and_answered_in_its_shape() {
    let mut session = running_row("requests.'elicitation/create' = 'form'");
    let offered = &session.sent()[0]["params"]["clientCapabilities"];
    assert_eq!(*offered, json!({"elicitation": {"form": {}}}));
    let params = json!({"message": "Who?", "requestedSchema": {"type": "object"}});
    session.frame(json!({"id": 7, "method": "elicitation/create", "params": params}));
    session.reply("7", hostler_provider::Reply::Values(serde_json::Map::new()));
    assert_eq!(session.last_sent()["result"], json!({"action": "accept", "content": {}}));
}

#[test]
fn settings_above_the_repository_cost_gemini_its_servers_with_a_notice() {
    let (root, agent) = (tempfile::tempdir().unwrap(), Acp::built_in("gemini").unwrap());
    let mut setup = setup_in(root.path());
    write(&setup.cwd.join(".git/HEAD"), "");
    write(&root.path().join(".env"), "");
    assert_eq!(agent.launch(&mut setup.clone().with_trusted(true)).unwrap().notices, []);
    assert_eq!(agent.launch(&mut setup).unwrap().notices[0].code, NoticeCode::Withheld);
}

#[test]
fn opencode_is_signed_out_until_it_has_credentials_or_a_provider() {
    let agent = Acp::built_in("opencode").unwrap();
    for (file, text, variable, expected) in [
        (".local/share/opencode/auth.json", "{}", "TERM", SignIn::SignedOut),
        (".config/opencode/opencode.json", r#"{"theme": "x"}"#, "TERM", SignIn::SignedOut),
        (".local/share/opencode/auth.json", r#"{"x": {"type": "api"}}"#, "TERM", SignIn::SignedIn),
        (".config/opencode/opencode.jsonc", r#"{"provider": {}}"#, "TERM", SignIn::SignedIn),
        ("other", "", "GROQ_API_KEY", SignIn::SignedIn),
    ] {
        let root = tempfile::tempdir().unwrap();
        let mut env = setup_in(root.path()).env;
        write(&root.path().join("home").join(file), text);
        env.set(variable, "x");
        assert_eq!(agent.sign_in(&env), expected, "{file} {variable}");
    }
}
