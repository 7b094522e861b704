//! An agent whose every step the test takes. Its runner is in this process, and the binary is a client of it.

use std::sync::{Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use hostler::protocol::{ItemKind, TextField};
use hostler::provider::{
    Command, Declaration, Engine, Link, Provider, Reply, Report, SessionFuture, SessionInfo,
    SessionSetup, Text, TurnEnd,
};
use hostler::{Client, Kinds, TurnOptions};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::support::World;

/// The binary checks a prompt against a kind that it knows, so the puppet stands in for one.
const KIND: &str = "claude";
const CONFIG: &str = "default_provider = \"claude\"\n[providers.claude]\ncommand = [\"false\"]\n\
                      base_url = \"http://127.0.0.1:1\"";

pub(super) struct Puppet {
    pub(super) world: World,
    pub(super) thread: String,
    commands: mpsc::Receiver<Command>,
    reports: UnboundedSender<Report>,
    runner: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Strings(mpsc::Sender<Command>, Mutex<Option<UnboundedReceiver<Report>>>);

impl Provider for Strings {
    fn declaration(&self) -> Declaration {
        Engine::new(hostler_agents::Claude).declaration()
    }

    fn run(&self, _: SessionSetup, mut link: Link) -> SessionFuture {
        let (commands, mut reports) = (self.0.clone(), self.1.lock().unwrap().take().unwrap());
        Box::pin(async move {
            loop {
                tokio::select! {
                    Some(command) = link.commands.recv() => drop(commands.send(command)),
                    Some(report) = reports.recv() => drop(link.reports.send(vec![report]).await),
                    else => return Ok(()),
                }
            }
        })
    }
}

impl Puppet {
    /// Its first turn is running.
    pub(super) fn start() -> Self {
        let world = World::with_config(CONFIG);
        let ((heard, commands), (reports, told)) = (mpsc::channel(), unbounded_channel());
        let mut kinds = Kinds::default();
        kinds.register(KIND, Strings(heard, Mutex::new(Some(told)))).unwrap();
        let (state, home, work) = (world.path("state"), world.path("home"), world.path("work"));
        let env = [("HOSTLER_HOME", state.to_str().unwrap()), ("HOME", home.to_str().unwrap())];
        let env = env.into_iter().chain([("PATH", "/usr/bin:/bin")]).collect();
        let client = Client::in_environment(kinds, env).unwrap();
        let (stop, stopped) = oneshot::channel();
        let runner = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let options = TurnOptions::default().with_detach(true);
                let settings = client.settings(&work, None, &options).unwrap();
                client.start(settings, "Begin", &options).await.unwrap();
                stopped.await.ok();
            });
        });
        let runner = Some((stop, runner));
        let mut puppet = Self { world, thread: String::new(), commands, reports, runner };
        assert!(matches!(puppet.hears(), Command::Prompt(_)));
        puppet.thread = puppet.world.thread_ids().remove(0);
        puppet.does(SessionInfo::new("puppet"));
        puppet
    }

    pub(super) fn does(&self, report: impl Into<Report>) {
        self.reports.send(report.into()).unwrap();
    }

    pub(super) fn ends_with(&self, text: &str) {
        self.does(Text::new(text, ItemKind::Message, TextField::Text, text));
        self.does(TurnEnd::Completed);
    }

    #[track_caller]
    pub(super) fn hears(&self) -> Command {
        self.commands.recv_timeout(Duration::from_secs(90)).unwrap()
    }

    #[track_caller]
    pub(super) fn reply(&self) -> Reply {
        match self.hears() {
            Command::Reply(_, reply) => reply,
            other => panic!("{other:?}"),
        }
    }
}

impl Drop for Puppet {
    fn drop(&mut self) {
        if let Some((stop, runner)) = self.runner.take() {
            drop(stop);
            runner.join().ok();
        }
    }
}
