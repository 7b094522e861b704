use std::ops::Deref;
use std::path::Path;

use serde_json::Value;

use crate::agents::Agent;
use crate::support::{Events, Running, World, eventually};

pub(crate) const KEY: &str = "made-up-key-0123456789";

/// A world whose default provider is one real agent on a scripted model of its own.
pub(crate) struct Stage {
    pub(crate) agent: Agent,
    world: World,
    pub(crate) url: String,
    _model: Running,
}

impl Stage {
    pub(crate) fn new(agent: Agent) -> Self {
        let programs = std::env::var("HOSTLER_TEST_AGENTS").expect("run scripts/test-agents");
        let is_installed = Path::new(&programs).join(agent.name).exists();
        assert_eq!(is_installed, agent.has_program, "is {} installed?", agent.name);
        let mut world = World::with_config("");
        world.set("PATH", &format!("{programs}:/usr/bin:/bin"));
        world.set("TEST_KEY", KEY);
        agent.files.iter().for_each(|(path, content)| world.write(path, content));
        // Where an agent that unpacks itself has done so already.
        world.set("XDG_CACHE_HOME", &format!("{programs}/../unpacked"));
        let mut model = world.spawn(&["mock", "--log", world.path("requests").to_str().unwrap()]);
        let url = model.next_line().unwrap().trim().to_owned();
        let stage = Self { agent, world, url, _model: model };
        stage.point_at("");
        stage
    }

    /// Has the agent use this path of the scripted model.
    pub(crate) fn point_at(&self, path: &str) {
        self.use_table(self.agent.config, path);
    }

    /// Makes this the provider's table, with `@URL` as that path of the scripted model.
    pub(crate) fn use_table(&self, table: &str, path: &str) {
        let (name, url) = (self.agent.name, format!("{}{path}", self.url));
        let provider = table.replace("@URL", &url);
        let config = format!("default_provider = \"{name}\"\n[providers.{name}]\n{provider}");
        self.write("state/config.toml", &config);
    }

    /// Adds top-level keys or whole tables to the config.
    pub(crate) fn configure(&self, keys: &str, tables: &str) {
        self.write(
            "state/config.toml",
            &format!("{keys}\n{}\n{tables}", self.read("state/config.toml")),
        );
    }

    /// As `hostler providers` gives them.
    pub(crate) fn capabilities(&self) -> Value {
        self.json(&["providers", "--json", "--no-probe", self.agent.name])[0]["capabilities"].take()
    }

    pub(crate) fn has(&self, control: &str) -> bool {
        !self.capabilities()["controls"][control].is_null()
    }

    /// A turn that completes and leaves its agent running, which spares the next one a start.
    #[track_caller]
    pub(crate) fn warm_turn(&self, args: &[&str]) -> Events {
        self.await_completion(&self.detach(args))
    }

    #[track_caller]
    pub(crate) fn await_completion(&self, thread: &str) -> Events {
        self.hostler(&["attach", "--json", thread]).exits(0).events()
    }

    /// The absolute path of a file in the thread's folder.
    pub(crate) fn file(&self, name: &str) -> String {
        self.path("work").join(name).to_str().unwrap().to_owned()
    }

    pub(crate) fn has_file(&self, name: &str) -> bool {
        Path::new(&self.file(name)).exists()
    }

    /// The first one that waits for a person.
    #[track_caller]
    pub(crate) fn await_request(&self, thread: &str) -> Value {
        let mut shown = Value::Null;
        eventually("a request waits", || {
            shown = self.json(&["show", "--json", thread]);
            assert_ne!(shown["status"], "idle", "{:?}", self.log(thread));
            std::thread::sleep(std::time::Duration::from_millis(100));
            shown["status"] == "needs_input"
        });
        shown["requests"][0].take()
    }

    pub(crate) fn await_no_runner(&self, thread: &str) {
        eventually("the runner leaves", || self.runner(thread).is_none());
    }

    /// All that the model has been sent.
    pub(crate) fn requests(&self) -> String {
        self.read("requests")
    }
}

impl Deref for Stage {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}
