use std::ops::Deref;
use std::path::Path;

use serde_json::Value;

use crate::agents::Agent;
use crate::support::{Running, World, eventually};

pub(crate) const KEY: &str = "made-up-key-0123456789";

/// A world whose default provider is one real agent on a scripted model of its own.
pub(crate) struct Stage {
    pub(crate) agent: Agent,
    world: World,
    url: String,
    _model: Running,
}

impl Stage {
    pub(crate) fn new(agent: Agent) -> Self {
        let programs = std::env::var("HOSTLER_TEST_AGENTS").expect("run scripts/test-agents");
        assert!(Path::new(&programs).join(agent.name).exists(), "{} is missing", agent.name);
        let mut world = World::with_config("");
        world.set("PATH", &format!("{programs}:/usr/bin:/bin"));
        world.set("TEST_KEY", KEY);
        let mut model = world.spawn(&["mock", "--log", world.path("requests").to_str().unwrap()]);
        let url = model.next_line().unwrap().trim().to_owned();
        let stage = Self { agent, world, url, _model: model };
        stage.point_at("");
        stage
    }

    /// Has the agent use this path of the scripted model.
    pub(crate) fn point_at(&self, path: &str) {
        let (name, url) = (self.agent.name, format!("{}{path}", self.url));
        let provider = self.agent.config.replace("@URL", &url);
        let config = format!("default_provider = \"{name}\"\n[providers.{name}]\n{provider}");
        self.write("state/config.toml", &config);
    }

    /// The absolute path of a file in the thread's folder.
    pub(crate) fn file(&self, name: &str) -> String {
        self.path("work").join(name).to_str().unwrap().to_owned()
    }

    pub(crate) fn has_file(&self, name: &str) -> bool {
        Path::new(&self.file(name)).exists()
    }

    pub(crate) fn await_request(&self, thread: &str) -> Value {
        let is_it = |event: &Value| event["type"] == "request.opened";
        let event = self.await_event(thread, |it| is_it(it) || it["type"] == "turn.ended");
        assert!(is_it(&event), "{:?}", self.log(thread));
        event["request"].clone()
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
