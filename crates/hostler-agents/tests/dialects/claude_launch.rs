//! How Claude Code is started. What it then does is in its recordings.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use hostler_agents::Claude;
use hostler_protocol::{ErrorCategory, Mode};
use hostler_provider::{Agent, Environment, Launch, Secret, SessionSetup, SignIn};
use serde_json::{Value, json};

struct Stage {
    _folder: tempfile::TempDir,
    root: PathBuf,
    setup: SessionSetup,
}

impl Stage {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let [cwd, private] = ["home/repo/app", "private"].map(|name| root.join(name));
        [&cwd, &private].iter().for_each(|path| fs::create_dir_all(path).unwrap());
        let mut setup = SessionSetup::new(cwd, Mode::Supervised, &private, &private);
        setup.env.set("HOME", root.join("home").to_str().unwrap());
        Self { _folder: folder, root, setup }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn launch(&mut self) -> Launch {
        Claude.launch(&mut self.setup).unwrap()
    }

    fn file_of(&mut self, flag: &str) -> String {
        let args = self.launch().args;
        fs::read_to_string(args.iter().find_map(|arg| arg.strip_prefix(flag)).unwrap()).unwrap()
    }

    /// The `MARK-` words of the instructions, in order.
    fn marks(&mut self) -> String {
        let text = self.file_of("--append-system-prompt-file=");
        let marks = text.split_whitespace().filter_map(|word| word.strip_prefix("MARK-"));
        marks.collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn a_base_url_gets_the_key_alone_however_it_is_written() {
    for end in ["", "/", "/v1", "/v1/"] {
        let mut stage = Stage::new();
        stage.setup.base_url = Some(format!("https://example.test/api{end}"));
        stage.setup.key = Some(Secret::new("the-key"));
        stage.setup.instructions = Some("private words".to_owned());
        for name in [
            "ANTHROPIC_API_KEY",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDECODE",
        ] {
            stage.setup.env.set(name, "own");
        }
        let Launch { args, env, .. } = stage.launch();
        assert_eq!(env.get("ANTHROPIC_BASE_URL"), Some("https://example.test/api"));
        assert_eq!(env.get("ANTHROPIC_AUTH_TOKEN"), Some("the-key"));
        assert_eq!(env.iter().find(|(_, value)| *value == "own"), None);
        assert!(!args.concat().contains("the-key") && !args.concat().contains("private words"));
        for file in fs::read_dir(&stage.setup.private_dir).unwrap() {
            assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("the-key"));
        }
    }
}

#[test]
fn a_key_for_anthropic_is_an_api_key() {
    for base_url in [None, Some("https://api.anthropic.com/v1".to_owned())] {
        let mut stage = Stage::new();
        (stage.setup.base_url, stage.setup.key) = (base_url, Some(Secret::new("the-key")));
        let env = stage.launch().env;
        assert_eq!(env.get("ANTHROPIC_API_KEY"), Some("the-key"));
        assert_eq!(env.get("ANTHROPIC_AUTH_TOKEN"), None);
    }
}

#[test]
fn another_makers_model_stands_in_for_every_family() {
    for (model, haiku) in [("kimi-k3", Some("kimi-k3")), ("sonnet", None), ("claude-opus-5", None)]
    {
        let mut stage = Stage::new();
        stage.setup.base_url = Some("https://example.test".to_owned());
        (stage.setup.key, stage.setup.model) = (Some(Secret::new("key")), Some(model.to_owned()));
        assert_eq!(stage.launch().env.get("ANTHROPIC_DEFAULT_HAIKU_MODEL"), haiku);
    }
}

#[test]
fn only_a_judge_that_can_work_is_spared_asking_about_everything() {
    let launched = |mode, base_url: Option<&str>, ask_always| {
        let mut stage = Stage::new();
        (stage.setup.mode, stage.setup.ask_always) = (mode, ask_always);
        stage.setup.base_url = base_url.map(str::to_owned);
        let settings: Value = serde_json::from_str(&stage.file_of("--settings=")).unwrap();
        let args = stage.launch().args;
        let mode = args.iter().find_map(|arg| arg.strip_prefix("--permission-mode=")).unwrap();
        (mode.to_owned(), settings["permissions"]["ask"] == json!(["*"]))
    };
    let asking = ("default".to_owned(), true);
    for mode in [Mode::ReadOnly, Mode::Supervised, Mode::AcceptEdits, Mode::Full] {
        assert_eq!(launched(mode, None, false), asking);
    }
    assert_eq!(launched(Mode::Plan, None, false), ("plan".to_owned(), true));
    assert_eq!(launched(Mode::Auto, None, false), ("auto".to_owned(), false));
    assert_eq!(launched(Mode::Auto, None, true), asking);
    assert_eq!(launched(Mode::Auto, Some("https://example.test"), false), asking);
}

#[test]
fn an_untrusted_folders_instructions_come_once_each_and_outermost_first() {
    let mut stage = Stage::new();
    stage.write("home/.claude/CLAUDE.md", "MARK-loaded-by-claude");
    stage.write("home/repo/AGENTS.md", "\u{feff}MARK-repo\r\n");
    stage
        .write("home/repo/app/CLAUDE.md", "MARK-claude See @docs/a.md. And @AGENTS.md @missing.md");
    stage.write("home/repo/app/docs/a.md", "MARK-import @../CLAUDE.md");
    let utf16 = "\u{feff}MARK-agents".encode_utf16().flat_map(u16::to_le_bytes);
    stage.write("home/repo/app/AGENTS.md", utf16.collect::<Vec<_>>());
    stage.write("home/repo/app/.claude/rules/deep/rule.md", "MARK-rule");
    symlink("AGENTS.md", stage.setup.cwd.join("CLAUDE.local.md")).unwrap();
    stage.setup.instructions = Some("MARK-host".to_owned());
    assert_eq!(stage.marks(), "repo claude import agents rule host");
    stage.setup.trusted = true;
    assert_eq!(stage.marks(), "host");
}

#[test]
fn untrusted_instructions_reach_nothing_but_the_folders_markdown() {
    let mut stage = Stage::new();
    stage.write("home/notes.md", "MARK-outside");
    stage.write("home/repo/app/.env", "MARK-secret");
    let outside = stage.root.join("home/notes.md");
    let imports = format!("MARK-claude @.env @../../notes.md @{}", outside.display());
    stage.write("home/repo/app/CLAUDE.md", imports);
    symlink(&outside, stage.setup.cwd.join("AGENTS.md")).unwrap();
    symlink(".env", stage.setup.cwd.join("CLAUDE.local.md")).unwrap();
    assert_eq!(stage.marks(), "claude");
}

#[test]
fn instructions_past_the_limit_name_their_file() {
    let mut stage = Stage::new();
    stage.write("home/repo/app/AGENTS.md", "x".repeat(5 << 20));
    let failure = Claude.launch(&mut stage.setup).unwrap_err();
    assert_eq!(failure.category, ErrorCategory::Config);
    assert!(failure.message.ends_with("app/AGENTS.md"), "{failure}");
}

#[test]
fn thinking_is_sent_by_its_kind() {
    for (model, value, argument, is_told_of_model) in [
        ("kimi-k3", "high", "--effort=high", false),
        ("kimi-k3", "2048", "--max-thinking-tokens=2048", true),
        ("kimi-k3", "false", "--thinking=disabled", true),
        ("claude-haiku-4-5", "true", "--thinking=enabled", false),
    ] {
        let mut stage = Stage::new();
        stage.setup.model = Some(model.to_owned());
        stage.setup.options.insert("thinking".to_owned(), value.to_owned());
        let Launch { args, env, .. } = stage.launch();
        assert!(args.contains(&argument.to_owned()), "{args:?}");
        assert_eq!(env.get("CLAUDE_CODE_MODEL_CAPABILITIES").is_some(), is_told_of_model);
    }
}

#[test]
fn the_first_skill_of_a_name_is_kept_and_a_missing_folder_is_named() {
    let mut stage = Stage::new();
    for path in ["one/greet/SKILL.md", "one/README.md", "two/greet/SKILL.md", "two/part/SKILL.md"] {
        stage.write(path, path);
    }
    stage.setup.skill_folders = ["one", "two"].map(|name| stage.root.join(name)).into();
    let args = stage.launch().args;
    let skills = args.iter().filter_map(|arg| arg.strip_prefix("--plugin-dir=")).map(Path::new);
    assert_eq!(skills.collect::<Vec<_>>(), ["one/greet", "two/part"].map(|it| stage.root.join(it)));

    stage.setup.skill_folders.push(stage.root.join("absent"));
    assert!(Claude.launch(&mut stage.setup).unwrap_err().message.contains("absent"));
}

#[test]
fn a_sign_in_is_found_in_files() {
    use SignIn::{Expired, SignedIn, SignedOut, Unknown};
    let tokens = "home/.claude/.credentials.json";
    let cases = [
        (tokens, r#"{"claudeAiOauth": {"accessToken": "a"}}"#, SignedIn),
        (tokens, r#"{"claudeAiOauth": {"expiresAt": 1, "refreshToken": "a"}}"#, SignedIn),
        (tokens, r#"{"claudeAiOauth": {"expiresAt": 1, "refreshToken": ""}}"#, Expired),
        (
            tokens,
            r#"{"claudeAiOauth": {"expiresAt": 1, "refreshToken": "a", "refreshTokenExpiresAt": 2}}"#,
            Expired,
        ),
        (tokens, r#"{"mcpOAuth": {}}"#, SignedOut),
        ("home/.claude.json", r#"{"oauthAccount": {"emailAddress": "a"}}"#, Unknown),
        ("home/.claude.json", r#"{"primaryApiKey": "a"}"#, SignedIn),
        ("home/.claude.json", r#"{"oauthAccount": null, "userID": "a"}"#, SignedOut),
        ("home/.claude.json", "{", SignedOut),
        ("home/.claude/settings.json", "\u{feff}{\"apiKeyHelper\": \"pass key\"}", SignedIn),
        ("home/.claude/settings.json", r#"{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}"#, SignedIn),
        ("home/.claude/settings.json", r#"{"env": {"CLAUDE_CODE_USE_VERTEX": "0"}}"#, SignedOut),
    ];
    for (path, content, expected) in cases {
        let mut stage = Stage::new();
        stage.write(path, content);
        assert_eq!(Claude.sign_in(&stage.setup.env), expected, "{content}");

        let moved = stage.root.join("moved");
        stage.setup.env.set("CLAUDE_CONFIG_DIR", moved.to_str().unwrap());
        assert_eq!(Claude.sign_in(&stage.setup.env), SignedOut, "{content}");
        stage.write(&format!("moved/{}", Path::new(path).file_name().unwrap().display()), content);
        assert_eq!(Claude.sign_in(&stage.setup.env), expected, "{content}");
    }
}

#[test]
fn a_sign_in_is_found_in_variables() {
    assert_eq!(Claude.sign_in(&Environment::default()), SignIn::SignedOut);
    let env = [("CLAUDE_CODE_OAUTH_TOKEN", "a")].into_iter().collect();
    assert_eq!(Claude.sign_in(&env), SignIn::SignedIn);
}
