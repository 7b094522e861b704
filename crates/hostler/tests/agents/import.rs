//! Sessions that were begun with an agent's own command line.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::agents::{claude, codex, opencode};
use crate::stage::{KEY, Stage};
use crate::support::server::Served;

/// `todos` is the directive that makes the one to-do `first`.
fn script(stage: &Stage, todos: &str) -> String {
    let file = stage.file("a.txt");
    format!("MARK-one [[shell echo {KEY}; exit 3]] [[write {file} hello]] {todos} [[say done]]")
}

/// Runs the agent in the world, without hostler.
fn run_own(stage: &Stage, variables: &[(&str, &str)], args: &[&str]) {
    let hostler = stage.command(&[]);
    let world = hostler.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut agent = Command::new(stage.agent.name);
    agent.env_clear().envs(world).envs(variables.iter().copied()).env("PWD", stage.path("work"));
    let output = agent.args(args).current_dir(stage.path("work")).stdin(Stdio::null()).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

/// The one file under `folder` whose name has the session's id.
fn stored(stage: &Stage, folder: &str, id: &str) -> Vec<u8> {
    let (mut open, mut found) = (vec![stage.path(folder)], Vec::new());
    while let Some(path) = open.pop() {
        open.extend(std::fs::read_dir(&path).into_iter().flatten().map(|it| it.unwrap().path()));
        if path.to_str().unwrap().ends_with(&format!("{id}.jsonl")) {
            found.push(std::fs::read(path).unwrap());
        }
    }
    assert_eq!(found.len(), 1);
    found.remove(0)
}

/// `original` reads the session with that id as the agent has it.
fn imports_and_forks(stage: &Stage, original: impl Fn(&str) -> Vec<u8>) {
    let name = stage.agent.name;
    let listed = stage.json(&["import", "--json", name]);
    let id = listed[0]["id"].as_str().unwrap();
    let (before, requests) = (original(id), stage.requests());

    let thread = stage.json(&["import", "--json", name, id]);
    assert_eq!((&thread["cwd"], &thread["turns"]), (&json!(stage.path("work")), &json!(1)));
    assert!(thread["title"].as_str().unwrap().starts_with("MARK-one"), "{thread}");
    let thread = thread["id"].as_str().unwrap();
    let log = stage.log(thread);
    assert!(log.item("prompt")["text"].as_str().unwrap().starts_with("MARK-one"), "{log:?}");
    assert_eq!(log.item("command")["exit_code"], 3);
    assert!(log.item("command")["output"].as_str().unwrap().contains("redacted"), "{log:?}");
    assert!(log.item("file_change")["changes"][0]["path"].as_str().unwrap().ends_with("a.txt"));
    assert_eq!(log.item("todos")["todos"], json!([{"text": "first", "status": "pending"}]));
    assert_eq!((log.text(), &log.end()["provider"]), ("done", &json!(name)));
    assert_eq!((stage.requests(), stage.json(&["usage", "--json"])), (requests, json!([])));
    assert!(!stage.read(&format!("state/threads/{thread}/log.jsonl")).contains(KEY));

    let events = stage.run(&["--thread", thread, "MARK-two [[recall]]"]).exits(0).events();
    assert_eq!(events.text(), "MARK-one MARK-two");
    assert_eq!(events.last("session.started")["origin"], "forked", "{events:?}");
    stage.await_no_runner(thread);
    assert!(original(id) == before);
    assert_eq!(stage.json(&["import", "--json", name]), listed);
}

#[test]
fn from_claude_code_in_a_second_home() {
    let stage = Stage::new(claude());
    let home = stage.path("second");
    stage.use_table(&format!("home = {home:?}\n{}", stage.agent.config), "");
    let variables = [
        ("CLAUDE_CONFIG_DIR", home.to_str().unwrap()),
        ("ANTHROPIC_BASE_URL", &stage.url),
        ("ANTHROPIC_AUTH_TOKEN", KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"),
    ];
    let prompt = script(&stage, r#"[[tool TaskCreate {"subject": "first", "description": "d"}]]"#);
    run_own(&stage, &variables, &["--allowedTools=Bash,Write", "-p", &prompt]);
    imports_and_forks(&stage, |id| stored(&stage, "second/projects", id));

    assert!(stage.hostler(&["import", "claude", "none"]).exits(2).stderr.contains("no session"));
    assert!(stage.hostler(&["import", "pi", "--last"]).exits(2).stderr.contains("`import`"));
    assert_eq!(stage.thread_ids().len(), 1);
    let thread = stage.hostler(&["import", "claude", "--last"]).exits(0).stdout;
    stage.configure(
        "",
        &format!("[providers.other]\nkind = \"openai-chat\"\nbase_url = \"{}/v1\"", stage.url),
    );
    let other = ["--thread", thread.trim(), "-p", "other:scripted-1", "[[recall]]"];
    assert_eq!(stage.run(&other).exits(0).events().text(), "MARK-one");
}

#[test]
fn from_codex_in_a_second_home() {
    let stage = Stage::new(codex());
    let home = stage.path("second");
    stage.use_table(&format!("home = {home:?}\nenv.OWN_TOKEN = {{ env = \"TEST_KEY\" }}"), "");
    let config = format!(
        "model = \"scripted-1\"\nmodel_provider = \"own\"\nanalytics.enabled = false\n\
         tools.update_plan.enabled = true\nmodel_providers.own = {{ name = \"own\", base_url = \"{}/v1\" }}",
        stage.url
    );
    stage.write("second/config.toml", &config);
    let prompt = script(&stage, stage.agent.scripts.todos.unwrap());
    let args = ["exec", "--skip-git-repo-check", "--sandbox=danger-full-access", &prompt];
    run_own(&stage, &[("CODEX_HOME", home.to_str().unwrap())], &args);
    imports_and_forks(&stage, |id| stored(&stage, "second/sessions", id));

    let api = Served::start(&stage, &[]);
    let listed =
        api.get(&format!("/v1/providers/codex/sessions?cwd={}", stage.path("work").display()));
    let import = |folder: &str| {
        let wanted = json!({"cwd": stage.path(folder), "session": listed["data"][0]["id"]});
        api.post("/v1/providers/codex/import", &wanted)
    };
    import("home").refused(404, "session_not_found");
    assert_eq!(import("work").json(201)["turns"], 1);
}

#[test]
fn from_opencode() {
    let stage = Stage::new(opencode());
    let own = json!({"npm": "@ai-sdk/openai-compatible", "models": {"scripted-1": {}},
        "options": {"baseURL": format!("{}/v1", stage.url)}});
    let config = json!({"model": "own/scripted-1", "provider": {"own": own}}).to_string();
    let variables = [
        ("OPENCODE_CONFIG_CONTENT", config.as_str()),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("npm_config_fetch_retries", "0"),
    ];
    let todos =
        r#"[[tool todowrite {"todos":[{"content":"first","status":"pending","priority":"low"}]}]]"#;
    // It would put quotes around an argument that has spaces.
    let prompt = script(&stage, todos);
    let args: Vec<_> = ["run", "--title=MARK-one"].into_iter().chain(prompt.split(' ')).collect();
    run_own(&stage, &variables, &args);
    // Its sessions share one database, so this reads one back by another import.
    imports_and_forks(&stage, |id| {
        let log = stage.log(stage.hostler(&["import", "opencode", id]).exits(0).stdout.trim());
        log.of("item.ended").iter().flat_map(|it| it["item"].to_string().into_bytes()).collect()
    });
}
