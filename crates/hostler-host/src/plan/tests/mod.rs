mod config;
mod launch;
mod permissions;

use std::os::unix::fs::PermissionsExt;

use hostler_protocol::{Capabilities, ErrorCategory, Gate};
use hostler_provider::{Link, Program, SessionFuture, SignIn};
use tempfile::TempDir;

use super::*;

const SECRET: &str = "sk_live_0123456789abcdefXYZ";

struct Fake(Declaration);

impl Provider for Fake {
    fn declaration(&self) -> Declaration {
        self.0.clone()
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        let is_out = env.get("ALPHA_SIGNED_OUT").is_some() && self.0.label == "alpha";
        if is_out { SignIn::SignedOut } else { SignIn::SignedIn }
    }

    fn run(&self, _: SessionSetup, _: Link) -> SessionFuture {
        unreachable!("planning starts no session")
    }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

/// An agent that can do everything.
fn agent(name: &str) -> Declaration {
    let capabilities = Capabilities::default()
        .with_modes(Mode::NAMES.iter().map(|name| Mode::from(*name)).collect::<Vec<_>>())
        .with_gates(Gate::NAMES.iter().map(|name| Gate::from(*name)).collect::<Vec<_>>())
        .with_endpoint(true)
        .with_folder_trust(true);
    let upper = name.to_uppercase();
    Declaration::new(name, capabilities, Program::Named(name.into()))
        .with_install_command(format!("get {name}"))
        .with_sign_in_hint(format!("run {name} login"))
        .with_variables(vec![format!("{upper}_*"), format!("{upper}_TOKEN")])
        .with_key_variables(vec![format!("{upper}_API_KEY")])
        .with_home_variable(format!("{upper}_HOME"))
        .with_credential_paths(vec![format!(".{name}/auth.json")])
        .with_workspace_settings(vec![format!(".{name}/settings.json")])
}

/// A user's home, with the agents `alpha` and `beta`, the kind `any`, and the workspace `w`.
struct World {
    root: PathBuf,
    context: Context,
    _folder: TempDir,
}

impl World {
    fn new(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let modes = vec![Mode::ReadOnly, Mode::Supervised, Mode::Full];
        let any =
            Declaration::new("any", Capabilities::default().with_modes(modes), Program::Configured);
        let mut beta = agent("beta");
        beta.capabilities.folder_trust = false;
        let mut kinds = Kinds::default();
        for declaration in [agent("alpha"), beta, any] {
            kinds.register(&declaration.label.clone(), Fake(declaration)).unwrap();
        }
        let env = [("HOME", root.clone()), ("PATH", root.join("bin"))];
        let env = env.into_iter().map(|(name, path)| (name, path.display().to_string())).collect();
        let context = Context { home: Home::at(&root.join("h")), kinds, config_file: None, env };
        let world = Self { root, context, _folder: folder };
        world.write("h/config.toml", config);
        world.write("w/.git/HEAD", "");
        world.install("bin/alpha");
        world.install("bin/beta");
        world
    }

    fn with(mut self, variables: &[(&str, &str)]) -> Self {
        variables.iter().for_each(|(name, value)| self.context.env.set(*name, *value));
        self
    }

    fn path(&self, path: &str) -> String {
        self.root.join(path).display().to_string()
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs_err::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs_err::write(self.root.join(path), bytes).unwrap();
    }

    fn install(&self, path: &str) {
        self.write(path, "#!/bin/sh\n");
        fs_err::set_permissions(self.root.join(path), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn settings(&self, options: &TurnOptions) -> Result<ThreadSettings> {
        self.context.settings(&self.root.join("w"), None, options)
    }

    fn next(&self, current: &ThreadSettings, options: &TurnOptions) -> Result<Plan> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let keys = runtime.block_on(self.context.fetch_keys(None, current, options))?;
        self.context.plan(current, options, &self.root, &keys)
    }

    /// The first turn of a new thread.
    fn plan(&self, options: &TurnOptions) -> Plan {
        self.next(&self.settings(options).unwrap(), options).unwrap()
    }
}

fn on(provider: &str) -> TurnOptions {
    TurnOptions::default().with_provider(provider.to_owned())
}

fn codes(notices: &[Notice]) -> Vec<&str> {
    notices.iter().map(|notice| notice.code.as_str()).collect()
}

fn key(plan: &Plan) -> Option<&str> {
    plan.setup.key.as_ref().map(Secret::expose)
}

/// `words` are in the message or the hint, and the secret is nowhere.
#[track_caller]
fn assert_fails<T>(result: Result<T>, category: ErrorCategory, words: &[&str]) {
    let Err(failure) = result else { panic!("no error; wanted {words:?}") };
    let [details, hint] =
        [&failure.details, &failure.hint].map(|it| it.as_deref().unwrap_or_default());
    let shown = format!("{} / {details} / {hint}", failure.message);
    assert!(words.iter().all(|word| shown.contains(word)), "{shown}; wanted {words:?}");
    assert!(!format!("{failure:?}").contains(SECRET), "{failure:?}");
    assert_eq!(failure.category, category, "{shown}");
}

#[test]
fn registration_refuses_taken_names_and_contradictions() {
    let mut kinds = World::new("").context.kinds;
    for (name, declaration, words) in [
        ("alpha", agent("a"), ["`alpha`", "taken"]),
        ("a:b", agent("a"), ["`a:b`", "name"]),
        ("a", agent("a").with_capabilities(Capabilities::default()), ["`modes`", "empty"]),
        ("a", agent("a").with_program(Program::None), ["`install_command`", "`program`"]),
        (
            "a",
            agent("a").with_variables(strings(&["A_API_KEY"])),
            ["`variables`", "`key_variables`"],
        ),
    ] {
        assert_fails(kinds.register(name, Fake(declaration)), ErrorCategory::Config, &words);
    }
}
