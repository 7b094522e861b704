use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hostler_agents::Codex;
use hostler_protocol::{ErrorCategory, Mode};
use hostler_provider::{Agent, Secret, SessionSetup, SignIn};
use serde_json::json;
use toml::Value;

struct Stage {
    _folder: tempfile::TempDir,
    root: PathBuf,
    setup: SessionSetup,
}

impl Stage {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let cwd = root.join("home/repo/app");
        fs::create_dir_all(&cwd).unwrap();
        let mut setup =
            SessionSetup::new(cwd, Mode::Supervised, root.join("private"), root.join("state"));
        setup.env.set("HOME", root.join("home").to_str().unwrap());
        let stage = Self { _folder: folder, root, setup };
        stage.write("home/repo/.git/HEAD", "");
        stage
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn path(&self, path: &str) -> String {
        self.root.join(path).to_str().unwrap().to_owned()
    }

    /// The value that Codex is given for a config key.
    fn setting(&self, key: &str) -> Option<Value> {
        let args = Codex::default().launch(&mut self.setup.clone()).unwrap().args;
        args.iter().find_map(|arg| Some(arg.strip_prefix(&format!("{key}="))?.parse().unwrap()))
    }

    /// The `MARK-` words of the instructions, in order.
    fn marks(&self) -> String {
        let mut setup = self.setup.clone();
        Codex::default().launch(&mut setup).unwrap();
        let text = setup.instructions.unwrap_or_default();
        let marks = text.split_whitespace().filter_map(|word| word.strip_prefix("MARK-"));
        marks.collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn no_key_and_no_instructions_are_in_the_arguments_or_environment() {
    let mut stage = Stage::new();
    stage.setup.key = Some(Secret::new("secret"));
    stage.setup.instructions = Some("secret".to_owned());
    for name in ["CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"] {
        stage.setup.env.set(name, "secret");
    }
    let launch = Codex::default().launch(&mut stage.setup).unwrap();
    assert!(!launch.args.concat().contains("secret"));
    assert_eq!(launch.env.iter().find(|(_, value)| *value == "secret"), None);
}

#[test]
fn a_key_in_the_providers_env_serves_only_when_signed_out() {
    let mut stage = Stage::new();
    stage.setup.env.set("OPENAI_API_KEY", "given");
    let key = |mut setup: SessionSetup| Codex::default().launch(&mut setup).map(|_| setup.key);
    assert_eq!(key(stage.setup.clone()), Ok(Some(Secret::new("given"))));
    stage.write("home/.codex/auth.json", r#"{"OPENAI_API_KEY": "own"}"#);
    assert_eq!(key(stage.setup.clone()), Ok(None));
}

#[test]
fn trust_is_decided_for_every_folder_whatever_its_name() {
    let mut stage = Stage::new();
    let odd = "home/repo/a.b \"c\" = 世界";
    stage.setup.cwd = stage.root.join(odd);
    for (trusted, level) in [(false, "untrusted"), (true, "trusted")] {
        stage.setup.trusted = trusted;
        let projects = stage.setting("projects").unwrap();
        for folder in [odd, "home/repo"] {
            assert_eq!(projects[&stage.path(folder)]["trust_level"].as_str(), Some(level));
        }
    }
}

#[test]
fn an_untrusted_project_gives_its_instructions_and_nothing_from_outside() {
    let mut stage = Stage::new();
    stage.write("home/.codex/config.toml", "\u{feff}developer_instructions = 'MARK-user'\r\n");
    stage.write("home/AGENTS.md", "MARK-above");
    stage.write("home/repo/AGENTS.md", b"\xff\xfeM\0A\0R\0K\0-\0t\0o\0p\0");
    stage.write("home/repo/.codex/config.toml", "developer_instructions = 'MARK-config'");
    stage.write("home/repo/app/AGENTS.md", "MARK-app");
    assert_eq!(stage.marks(), "user top app");
    symlink(stage.path("home/AGENTS.md"), stage.path("home/repo/app/AGENTS.override.md")).unwrap();
    assert_eq!(stage.marks(), "user top");
    stage.setup.trusted = true;
    assert_eq!(stage.marks(), "");
}

#[test]
fn an_untrusted_projects_skills_are_turned_off_but_not_the_users() {
    let mut stage = Stage::new();
    stage.write("home/.codex/skills/mine/SKILL.md", "");
    assert_eq!(stage.setting("skills.config"), None);
    stage.write("home/repo/.codex/skills/a/b/SKILL.md", "");
    stage.write("home/repo/linked/SKILL.md", "");
    for (name, target) in
        [("mine", "home/.codex/skills"), ("link", "home/repo/linked"), ("loop", "home/repo/.codex")]
    {
        symlink(stage.path(target), stage.root.join("home/repo/.codex/skills").join(name)).unwrap();
    }
    let config = stage.setting("skills.config").unwrap();
    let off: Vec<_> =
        config.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect();
    let theirs = ["home/repo/.codex/skills/a/b/SKILL.md", "home/repo/linked/SKILL.md"];
    assert_eq!(off, theirs.map(|path| stage.path(path)));
    stage.setup.trusted = true;
    assert_eq!(stage.setting("skills.config"), None);
}

#[test]
fn more_skills_than_fit_in_an_argument_are_refused() {
    let mut stage = Stage::new();
    (0..500).for_each(|n| stage.write(&format!("home/repo/.codex/skills/{n:0200}/SKILL.md"), ""));
    let failure = Codex::default().launch(&mut stage.setup).unwrap_err();
    assert_eq!(failure.category, ErrorCategory::NotAuthorized);
}

#[test]
fn reading_is_confined_when_codex_has_rules_of_its_own() {
    for (folder, trusted, access) in
        [("home", false, "read"), ("home/repo", true, "read"), ("home/repo", false, "write")]
    {
        let mut stage = Stage::new();
        (stage.setup.mode, stage.setup.trusted) = (Mode::Plan, trusted);
        stage.write(&format!("{folder}/.codex/rules/default.rules"), "");
        let files = &stage.setting("permissions").unwrap()["hostler-reading"]["filesystem"];
        assert_eq!(files[":root"].as_str(), Some(access));
        assert_eq!(files.get(stage.path("private")).is_some(), access == "read");
    }
}

#[test]
fn deny_rules_are_refused_beside_allow_rules_of_its_own() {
    for (rule, unenforced, starts) in [
        (r#"prefix_rule(pattern = ["touch"], decision = "allow")"#, false, false),
        (r#"prefix_rule(pattern = ["touch"])"#, false, false),
        (r#"prefix_rule(pattern = ["touch"])"#, true, true),
        (r#"prefix_rule(pattern = ["rm"], decision = "forbidden")"#, false, true),
    ] {
        let mut stage = Stage::new();
        (stage.setup.ask_always, stage.setup.unenforced) = (true, unenforced);
        stage.write("home/.codex/rules/default.rules", rule);
        assert_eq!(Codex::default().launch(&mut stage.setup).is_ok(), starts, "{rule}");
    }
}

#[test]
fn a_missing_home_is_made() {
    let mut stage = Stage::new();
    stage.setup.env.set("CODEX_HOME", stage.path("other/codex"));
    Codex::default().launch(&mut stage.setup).unwrap();
    assert!(stage.root.join("other/codex").is_dir());
}

#[test]
fn a_sign_in_is_judged_from_codexs_files() {
    let tokens = |expiry: u64, refresh: &str| {
        let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string());
        let tokens = json!({"access_token": format!("e30.{claims}.x"), "refresh_token": refresh});
        json!({"tokens": tokens}).to_string()
    };
    for (file, content, expected) in [
        ("config.toml", "", SignIn::SignedOut),
        ("auth.json", r#"{"OPENAI_API_KEY": "own"}"#, SignIn::SignedIn),
        ("auth.json", &tokens(1, "renews"), SignIn::SignedIn),
        ("auth.json", &tokens(1 << 40, ""), SignIn::SignedIn),
        ("auth.json", &tokens(1, ""), SignIn::Expired),
        ("auth.json", "{", SignIn::Unknown),
        ("config.toml", "cli_auth_credentials_store = 'keyring'", SignIn::Unknown),
        ("config.toml", "model_provider = 'ollama'", SignIn::SignedIn),
    ] {
        let stage = Stage::new();
        stage.write(&format!("home/.codex/{file}"), content);
        assert_eq!(Codex::default().sign_in(&stage.setup.env), expected, "{content}");
    }
}
