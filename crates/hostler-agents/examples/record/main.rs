//! Records real agents for the replay tests. Run it through `scripts/record`, which seals it in.

#![allow(clippy::print_stderr, clippy::print_stdout)]

#[path = "../../tests/dialects/agents.rs"]
mod agents;
mod host;
#[path = "../../tests/dialects/recording.rs"]
mod recording;
mod scenario;
mod tap;
#[path = "../../tests/dialects/transcript.rs"]
mod transcript;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use hostler_mock::{Model, ModelOptions};
use hostler_protocol::Mode;
use hostler_provider::{Engine, Environment, Secret, SessionSetup};

use self::host::Host;
use self::scenario::Scenario;
use self::tap::Tapped;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
const KEY: &str = "made-up-key";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match record_all().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("record: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn record_all() -> Result<()> {
    let usage = "usage: scripts/record AGENT [SCENARIO...]";
    let programs = PathBuf::from(env::var("HOSTLER_TEST_AGENTS").map_err(|_| usage)?);
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (agent, wanted) = arguments.split_first().ok_or(usage)?;
    let path = format!("{TESTS}/scenarios/{agent}.toml");
    let text = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
    let scenarios = scenario::parse(&text)?;
    if let Some(name) = wanted.iter().find(|name| scenarios.iter().all(|s| s.name != **name)) {
        return Err(format!("{path} has no scenario `{name}`").into());
    }
    let mut failed = Vec::new();
    for (index, Scenario { name, retry_after, .. }) in scenarios.into_iter().enumerate() {
        if !wanted.is_empty() && !wanted.contains(&name) {
            continue;
        }
        println!("== {agent} {name}");
        let mut options = ModelOptions::default();
        options.retry_after = retry_after.unwrap_or(options.retry_after);
        let model = Model::bind(options).await?;
        let stage = Stage::new(&programs, model.url())?;
        let scenario = scenario::parse(&stage.fill_in(&text))?.swap_remove(index);
        let server = tokio::spawn(model.serve());
        if let Err(error) = record(agent, scenario, &stage).await {
            println!("failed: {error}");
            failed.push(name);
        }
        server.abort();
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(" ")).into()) }
}

/// Writes the recording even if the scenario fails, since its frames show why.
async fn record(agent: &str, scenario: Scenario, stage: &Stage) -> Result<()> {
    let inner = agents::named(agent).ok_or("the agent is not in tests/dialects/agents.rs")?;
    let (entries, noted) = std::sync::mpsc::channel();
    let engine = Engine::new(Tapped { inner, entries });
    let mut host = Host::new(&engine, stage.prepare(&scenario)?);
    let played = host.play(scenario.steps).await;
    let closed = host.close().await;

    let mut lines = String::new();
    for entry in noted.try_iter() {
        lines += &serde_json::to_string(&entry)?;
        lines.push('\n');
    }
    let folder = format!("{TESTS}/recordings/{agent}");
    fs::create_dir_all(&folder)?;
    fs::write(format!("{folder}/{}.jsonl", scenario.name), stage.scrub(lines))?;
    played.and(closed)
}

/// The folders and the model of one scenario.
struct Stage {
    _folder: tempfile::TempDir,
    root: PathBuf,
    programs: PathBuf,
    url: String,
}

impl Stage {
    fn new(programs: &Path, url: String) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("stage").tempdir_in(env::var("HOME")?)?;
        let root = folder.path().canonicalize()?;
        Ok(Self { _folder: folder, root, programs: programs.to_owned(), url })
    }

    fn fill_in(&self, text: &str) -> String {
        text.replace("{url}", &self.url)
            .replace("{workspace}", &self.root.join("workspace").to_string_lossy())
            .replace("{home}", &self.root.join("home/user").to_string_lossy())
    }

    fn prepare(&self, scenario: &Scenario) -> Result<SessionSetup> {
        let [workspace, home, private] =
            ["workspace", "home/user", "private"].map(|name| self.root.join(name));
        [&workspace, &home, &private].into_iter().try_for_each(fs::create_dir_all)?;
        for (name, text) in &scenario.files {
            let path = workspace.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&workspace))?;
            fs::write(path, text)?;
        }

        let mut env: Environment = scenario.env.clone().into_iter().collect();
        env.set("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        env.set("HOME", home.to_string_lossy());
        env.set("LANG", "C.UTF-8");
        let mut command = scenario.command.clone();
        let program = command.first_mut().ok_or("`command` is empty")?;
        *program = self.programs.join(&program).to_string_lossy().into_owned();
        let base_url = scenario.base_url.clone().filter(|url| !url.is_empty());
        let (mode, state) =
            (scenario.mode.clone().unwrap_or(Mode::Supervised), self.root.join("state"));
        fs::create_dir_all(&state)?;
        Ok(SessionSetup::new(workspace, mode, private, state)
            .with_options(scenario.options.clone())
            .with_mcp_servers(scenario.mcp_servers.clone())
            .with_skill_folders(scenario.skill_folders.clone())
            .with_output_schema(scenario.output_schema.clone())
            .with_command(command)
            .with_env(env)
            .with_model(scenario.model.clone())
            .with_instructions(scenario.instructions.clone())
            .with_key((scenario.key || base_url.is_some()).then(|| Secret::new(KEY)))
            .with_base_url(base_url)
            .with_trusted(scenario.trusted)
            .with_background(scenario.background)
            .with_ask_always(scenario.ask_always))
    }

    /// Takes out all that belongs to this run or this machine.
    fn scrub(&self, text: String) -> String {
        let root = self.root.to_string_lossy();
        let cache = self.programs.parent().unwrap_or(&self.programs).to_string_lossy();
        let system = rustix::system::uname();
        let replacements = [
            (root.to_string(), ""),
            // Agents also write a path without its first slash, or make a folder's name of it.
            (format!("{}/", root.trim_start_matches('/')), ""),
            (root.replace(|c: char| !c.is_ascii_alphanumeric(), "-"), ""),
            (root.replace('/', "%2F"), ""),
            (cache.into_owned(), "/opt/tools"),
            (self.url.clone(), "http://127.0.0.1:4000"),
            (format!("\"{}\"", system.nodename().to_string_lossy()), "\"machine\""),
            (system.release().to_string_lossy().into_owned(), "0.0.0"),
        ];
        replacements.iter().fold(text, |text, (from, to)| text.replace(from, to))
    }
}
