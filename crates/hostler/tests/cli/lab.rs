//! Providers that count tokens and fail on demand: bare endpoints on the scripted model.

use std::ops::Deref;

use serde_json::Value;

use crate::support::{Events, Running, World};

pub(crate) struct Lab {
    world: World,
    url: String,
    _model: Running,
}

impl Lab {
    /// Each provider is a name, a path of the scripted model, and more keys. The first is the default.
    pub(crate) fn new(top: &str, providers: &[(&str, &str, &str)]) -> Self {
        let world = World::with_config("");
        let mut model = world.spawn(&["mock", "--log", world.path("requests").to_str().unwrap()]);
        let lab = Self { url: model.next_line().unwrap().trim().to_owned(), world, _model: model };
        lab.configure(top, providers);
        lab
    }

    pub(crate) fn configure(&self, top: &str, providers: &[(&str, &str, &str)]) {
        let mut config = format!("default_provider = \"{}\"\n{top}\n", providers[0].0);
        for (name, path, more) in providers {
            let url = format!("{}{path}/v1", self.url);
            config += &format!(
                "[providers.{name}]\nkind = \"openai-chat\"\nbase_url = \"{url}\"\nmodel = \"{name}-1\"\n{more}\n"
            );
        }
        self.write("state/config.toml", &config);
    }

    /// The bodies of the calls to this provider's model.
    pub(crate) fn calls(&self, provider: &str) -> Vec<Value> {
        let requests = self.read("requests");
        let bodies = requests
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["body"].take());
        bodies.filter(|body| body["model"] == format!("{provider}-1")).collect()
    }

    /// The last user message of the last call to this provider's model.
    pub(crate) fn last_prompt(&self, provider: &str) -> String {
        let call = self.calls(provider).pop().unwrap();
        call["messages"]
            .as_array()
            .unwrap()
            .iter()
            .rfind(|it| it["role"] == "user")
            .unwrap()
            .to_string()
    }
}

impl Deref for Lab {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// Those of the last turn, each as `PROVIDER PURPOSE OUTCOME`.
pub(crate) fn attempts(events: &Events) -> Vec<String> {
    let words = |it: &Value| {
        ["provider", "purpose", "outcome"].map(|key| it[key].as_str().unwrap()).join(" ")
    };
    events.end()["attempts"].as_array().unwrap().iter().map(words).collect()
}
