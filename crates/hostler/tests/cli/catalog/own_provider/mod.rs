//! The library, with a provider whose declaration and answers the test chooses.

mod programs;
mod queries;

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use hostler::protocol::{
    Capabilities, Control, ErrorCategory, EventBody, Failure, LimitStatus, LimitWindow, Mode,
    ModelInfo, ModelSource, OptionInfo, OptionKind, ProviderInfo, ProviderStatus, Support,
    Thinking, Timestamp,
};
use hostler::provider::{
    Catalog, Command, Declaration, Environment, Identity, Link, Program, Provider, Report,
    SessionFuture, SessionInfo, SessionSetup, SignIn, TurnEnd,
};
use hostler::{Client, Kinds, Lookup, TurnOptions};
use hostler_host::ChoreKind;

use super::*;
use crate::support::{eventually, is_alive};

#[derive(Clone)]
struct Tool {
    declaration: Declaration,
    /// To any query. With none, it says nothing.
    answer: Arc<Mutex<Option<Report>>>,
    setups: Arc<Mutex<Vec<SessionSetup>>>,
}

impl Provider for Tool {
    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn sign_in(&self, env: &Environment) -> SignIn {
        let account =
            env.get("TOOL_HOME").map(|home| std::fs::read_to_string(format!("{home}/account")));
        match account.as_ref().map(|read| read.as_deref().map(str::trim)) {
            None | Some(Ok("in")) => SignIn::SignedIn,
            Some(Ok("expired")) => SignIn::Expired,
            Some(Ok("hidden")) => SignIn::Unknown,
            Some(_) => SignIn::SignedOut,
        }
    }

    fn run(&self, setup: SessionSetup, mut link: Link) -> SessionFuture {
        let answer = setup.query.and(self.answer.lock().unwrap().clone());
        self.setups.lock().unwrap().push(setup);
        Box::pin(async move {
            link.reports.send(Vec::from_iter(answer)).await.ok();
            while let Some(Command::Prompt(_)) = link.commands.recv().await {
                link.reports
                    .send(vec![SessionInfo::new("s").into(), TurnEnd::Completed.into()])
                    .await
                    .unwrap();
            }
            Ok(())
        })
    }
}

struct Stage {
    world: World,
    tool: Tool,
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn only(name: &str) -> Lookup {
    Lookup::default().with_provider(name.to_owned())
}

impl Stage {
    /// With version 3.1 installed.
    fn new(config: &str) -> Self {
        let controls = [Control::Models, Control::Limits, Control::Instructions, Control::Steer];
        let capabilities = Capabilities::default()
            .with_modes([Mode::Supervised])
            .with_endpoint(true)
            .with_thinking([Thinking::Levels, Thinking::Switch])
            .supporting(&Support::Native, controls);
        let identity = Identity::new(strings(&["--version"]), r"tool ([\d.]+)")
            .with_minimum("2".to_owned())
            .with_minimum_for(
                [Control::Instructions, Control::Steer].map(|it| (it, "3.0".to_owned())),
            );
        let big = ModelInfo::new("big-1")
            .with_aliases(strings(&["big"]))
            .with_context_window(1000)
            .with_options([OptionInfo::new("fast", "Fast", OptionKind::Toggle)])
            .thinking_by(Thinking::Levels, &["low", "high"], Some("high"));
        let models =
            vec![big, ModelInfo::new("old-1").thinking_by(Thinking::Budget, &[], Some("99"))];
        let declaration = Declaration::new("Tool", capabilities, Program::Named("tool".to_owned()))
            .with_identity(identity)
            .with_install_command("/bin/cp -p $HOME/tool $HOME/../bin/".to_owned())
            .with_login_args(strings(&["login"]))
            .with_logout_args(strings(&["logout"]))
            .with_home_variable("TOOL_HOME".to_owned())
            .with_catalog(Catalog::new(Timestamp::from_unix_millis(0).unwrap(), models))
            .with_options(Vec::from_iter(OptionInfo::thinking(&Thinking::Switch, &[], None)));
        let world = World::with_config(config);
        install(&world, "bin/tool", "echo tool 3.1");
        Self { world, tool: Tool { declaration, answer: Arc::default(), setups: Arc::default() } }
    }

    fn client(&self) -> Client {
        let mut kinds = Kinds::default();
        kinds.register("tool", self.tool.clone()).unwrap();
        let folders = [("HOSTLER_HOME", "state"), ("HOME", "home"), ("PATH", "bin")];
        let mut env: Environment = folders
            .into_iter()
            .map(|(name, path)| (name, self.world.path(path).display().to_string()))
            .collect();
        env.set("TOOL_KEY", KEY);
        Client::in_environment(kinds, env).unwrap()
    }

    fn answers(&self, report: Report) {
        *self.tool.answer.lock().unwrap() = Some(report);
    }

    fn sessions(&self) -> usize {
        self.tool.setups.lock().unwrap().len()
    }

    async fn row(&self, name: &str) -> ProviderInfo {
        self.client().probe_providers(&only(name)).await.unwrap().remove(0)
    }

    async fn ids(&self, lookup: &Lookup) -> (ModelSource, Vec<String>) {
        let list = self.client().models(lookup).await.unwrap().remove(0);
        (list.source, list.models.into_iter().map(|model| model.id).collect())
    }

    /// Runs a turn, and gives its model, context window, options, and how many of them were changed.
    async fn selection(&self, provider: &str, options: &[(&str, &str)]) -> String {
        let values = options.iter().map(|(id, value)| (id.to_string(), value.to_string()));
        let options = TurnOptions::default()
            .with_provider(provider.to_owned())
            .with_model_options(values.collect::<std::collections::BTreeMap<_, _>>());
        let client = self.client();
        let settings = client.settings(&self.world.path("work"), None, &options).unwrap();
        let accepted = client.start(settings, "hi", &options).await.unwrap();
        let (mut events, mut changed) = (client.events(&accepted.thread, 0).await.unwrap(), 0);
        loop {
            match events.next().await.unwrap().event.body {
                EventBody::Notice(notice) => {
                    changed += usize::from(notice.code.as_str() == "option_changed")
                }
                EventBody::TurnEnded(_) => break,
                _ => {}
            }
        }
        client.remove(&accepted.thread, true).await.unwrap();
        let setup = self.tool.setups.lock().unwrap().pop().unwrap();
        let options: String =
            setup.options.iter().map(|(id, value)| format!(" {id}={value}")).collect();
        format!(
            "{} {}{options} !{changed}",
            setup.model.unwrap_or("-".into()),
            setup.context_window.unwrap_or(0)
        )
    }
}
