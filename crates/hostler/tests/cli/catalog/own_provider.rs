//! The library, with a provider whose declaration and answers the test chooses.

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
use hostler::{ChoreKind, Client, Lookup, Registry, TurnOptions};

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
        let mut registry = Registry::default();
        registry.register("tool", self.tool.clone()).unwrap();
        let folders = [("HOSTLER_HOME", "state"), ("HOME", "home"), ("PATH", "bin")];
        let mut env: Environment = folders
            .into_iter()
            .map(|(name, path)| (name, self.world.path(path).display().to_string()))
            .collect();
        env.set("TOOL_KEY", KEY);
        Client::in_environment(registry, env).unwrap()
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

#[tokio::test]
async fn each_state_of_a_program_and_its_account_has_its_status() {
    use ProviderStatus::*;
    let stage = Stage::new("[providers.tool]\nhome = 'tool'\nenv.TOKEN.env = 'TOOL_KEY'");
    for (script, account, status, version, words) in [
        ("echo tool 3.1 >&2", "in", Ready, Some("3.1"), ""),
        ("echo tool 3.1", "", SignedOut, Some("3.1"), "hostler providers login tool"),
        ("echo tool 3.1", "expired", Expired, Some("3.1"), "expired"),
        ("echo tool 3.1", "hidden", Unknown, Some("3.1"), "cannot see"),
        ("echo tool 1.10", "", TooOld, Some("1.10"), "/bin/cp"),
        ("echo spanner 4", "in", NotInstalled, None, "spanner 4"),
        ("echo broken $TOKEN; exit 1", "in", Unknown, None, "broken [redacted]"),
        ("exit 1", "", SignedOut, None, "not signed in"),
    ] {
        install(&stage.world, "bin/tool", script);
        stage.world.write("state/tool/account", account);
        let row = stage
            .client()
            .probe_providers(&only("tool").with_refresh(true))
            .await
            .unwrap()
            .remove(0);
        assert_eq!((&row.status, row.version.as_deref()), (&status, version), "{row:?}");
        assert_eq!(row.default, [Ready, Unknown].contains(&status), "{row:?}");
        assert_has(format!("{:?} {:?}", row.reason, row.hint), &[words]);
    }
    assert_eq!(stage.sessions(), 0);
    stage.world.assert_nowhere(KEY);
}

#[tokio::test]
async fn probes_run_side_by_side_once_for_each_program_and_never_for_a_turn() {
    let stage = Stage::new(
        "[providers.twin]\nextends = 'tool'\n[providers.other]\nextends = 'tool'\ncommand = ['other', 'x']",
    );
    for (name, peer) in [("tool", "other"), ("other", "tool")] {
        let script =
            format!("until [ -e $HOME/{peer}.log ]; do /bin/sleep 0.01; done; echo tool 3");
        install(&stage.world, &format!("bin/{name}"), &script);
    }
    stage.selection("tool", &[]).await;
    assert_eq!(runs(&stage.world, "tool"), 0);
    for _ in 0..2 {
        let rows = stage.client().probe_providers(&Lookup::default()).await.unwrap();
        assert_eq!(
            rows.iter().map(|row| row.version.as_deref()).collect::<Vec<_>>(),
            [Some("3"); 3]
        );
        assert_eq!(
            ["tool", "other"].map(|name| stage.world.read(&format!("home/{name}.log"))),
            ["--version\n", "x --version\n"]
        );
    }
    install(&stage.world, "bin/tool", "echo tool 4");
    assert_eq!(stage.row("twin").await.version.unwrap(), "4");
}

#[tokio::test]
async fn a_probe_or_query_that_hangs_is_given_up_and_leaves_no_process() {
    let stage = Stage::new("[providers.tool]\nstall_timeout = '1s'");
    install(&stage.world, "bin/tool", "/bin/sleep 600 & echo $! > $HOME/pid; wait");
    let (client, lookup) = (stage.client(), only("tool"));
    let (row, limits) = tokio::join!(stage.row("tool"), client.limits(&lookup));
    assert_eq!(row.status, ProviderStatus::Unknown);
    assert_has(
        row.reason.unwrap() + &limits.unwrap().remove(0).reason.unwrap(),
        &["did not end in 1s", "no answer in 1s"],
    );
    let pid = stage.world.read("home/pid").trim().parse().unwrap();
    eventually("its child is gone", || !is_alive(pid));
}

#[tokio::test]
async fn a_control_that_needs_a_newer_version_is_refused_before_anything_is_stored() {
    let stage = Stage::new("");
    install(&stage.world, "bin/tool", "echo tool 2.9");
    let (client, options) =
        (stage.client(), TurnOptions::default().with_instructions("be brief".to_owned()));
    let settings = client.settings(&stage.world.path("work"), None, &options).unwrap();
    let refusal = client.start(settings.clone(), "hi", &options).await.unwrap_err();
    assert_has(
        format!("{refusal:?}"),
        &["version_too_old", "`instructions` needs `tool` 3.0", "/bin/cp"],
    );
    assert_eq!(stage.world.thread_ids(), [""; 0]);
    assert_eq!(stage.row("tool").await.needs_update, [Control::Instructions, Control::Steer]);

    let plain = client
        .start(settings.clone().with_instructions(None), "hi", &TurnOptions::default())
        .await
        .unwrap();
    assert_eq!(
        client.steer(&plain.thread, "x", &[]).await.unwrap_err().code.unwrap(),
        "version_too_old"
    );
    install(&stage.world, "bin/tool", "echo tool 3.0.0");
    for accepted in [plain, client.start(settings, "hi", &options).await.unwrap()] {
        client.remove(&accepted.thread, true).await.unwrap();
    }
}

#[tokio::test]
async fn a_chore_counts_only_if_it_had_its_effect() {
    let stage = Stage::new("[providers.second]\nextends = 'tool'\nhome = 'second'");
    let client = stage.client();
    let perform = async |kind| {
        client.perform(&client.chore("second", kind)?, Stdio::null()).await.map(|row| row.status)
    };
    install(&stage.world, "home/tool", "echo tool 1");
    assert_has(
        perform(ChoreKind::Update).await.unwrap_err(),
        &["succeeded, but version 1 is older"],
    );
    assert_has(
        perform(ChoreKind::Login).await.unwrap_err(),
        &["succeeded, but `second` is not signed in"],
    );
    let script = "case $1 in log*) echo ${1#log} > $TOOL_HOME/account;; *) echo tool 3;; esac";
    install(&stage.world, "home/tool", script);
    assert_eq!(perform(ChoreKind::Update).await.unwrap(), ProviderStatus::SignedOut);
    assert_eq!(perform(ChoreKind::Login).await.unwrap(), ProviderStatus::Ready);
    assert_eq!(stage.world.read("state/second/account"), "in\n");
    assert_eq!(perform(ChoreKind::Logout).await.unwrap(), ProviderStatus::SignedOut);
}

#[tokio::test]
async fn a_selection_is_completed_against_the_catalog() {
    let stage = Stage::new(
        "[providers.own]
         extends = 'tool'
         context_window = 50
         models = [{ id = 'big-1', aliases = ['b'], thinking = 'switch' }, { id = 'x', context_window = 7 }]
         [providers.far]
         extends = 'tool'
         base_url = 'http://far.invalid'
         models = ['first']",
    );
    for (provider, options, wanted) in [
        ("tool", &[][..], "- 0 !0"),
        ("tool:default", &[("thinking", "true")], "- 0 thinking=true !0"),
        ("tool:BIG", &[], "big-1 1000 thinking=high !0"),
        (
            "tool:big",
            &[("thinking", "low"), ("fast", "true")],
            "big-1 1000 fast=true thinking=low !0",
        ),
        (
            "tool:big",
            &[("thinking", "max"), ("fast", "yes"), ("x", "1")],
            "big-1 1000 thinking=high !3",
        ),
        ("tool:old-1", &[("thinking", "500")], "old-1 0 !1"),
        ("tool:custom", &[("thinking", "false")], "custom 0 thinking=false !0"),
        ("own:b", &[("thinking", "true"), ("fast", "true")], "big-1 50 fast=true thinking=true !0"),
        ("own:x", &[], "x 7 !0"),
        ("own:big", &[], "big 50 thinking=high !0"),
        ("far", &[], "first 0 !0"),
        ("far:big-1", &[], "big-1 0 !0"),
    ] {
        assert_eq!(stage.selection(provider, options).await, wanted, "{provider} {options:?}");
    }
    assert_eq!(stage.sessions(), 0, "no turn asks for models");
}

#[tokio::test]
async fn the_newer_of_discovery_and_catalog_holds_and_a_failure_changes_nothing() {
    let mut stage = Stage::new("[providers.tool]\nkey.env = 'TOOL_KEY'");
    let (lookup, shipped) = (only("tool"), (ModelSource::Catalog, strings(&["big-1", "old-1"])));
    stage.answers(Report::QueryFailed(
        Failure::new(ErrorCategory::Auth, format!("bad {KEY}")).into(),
    ));
    assert_eq!(stage.ids(&lookup).await, shipped);
    let error = stage.client().models(&lookup).await.unwrap().remove(0).discovery_error;
    assert_eq!(error.unwrap().message, "bad [redacted]");

    let newest = ModelInfo::new("big-2")
        .with_aliases(strings(&["big"]))
        .with_default(true)
        .with_context_window(2000);
    let known = ModelInfo::new("big-1").thinking_by(Thinking::Levels, &["max"], Some("max"));
    stage.answers(Report::Models(vec![newest, known]));
    for _ in 0..2 {
        assert_eq!(
            stage.ids(&lookup).await,
            (ModelSource::Discovered, strings(&["big-2", "big-1"]))
        );
        assert_eq!(stage.sessions(), 3);
    }
    assert_eq!(stage.selection("tool:big", &[]).await, "big-2 2000 !0");
    assert_eq!(stage.selection("tool", &[]).await, "- 2000 !0");
    assert_eq!(stage.selection("tool:big-1", &[]).await, "big-1 1000 thinking=max !0");

    stage.tool.declaration.catalog.as_mut().unwrap().as_of = jiff::Timestamp::now().into();
    assert_eq!(stage.selection("tool:big", &[]).await, "big-1 1000 thinking=high !0");
}

#[tokio::test]
async fn models_are_asked_for_in_a_workspace_only_if_that_is_declared_and_trusted() {
    let mut stage = Stage::new("");
    stage.answers(Report::Models(vec![ModelInfo::new("m")]));
    let work = stage.world.path("work");
    for (declared, trusted, sessions) in [(false, true, 1), (true, false, 1), (true, true, 2)] {
        stage.tool.declaration.models_per_workspace = declared;
        stage.client().set_trust(&work, trusted).unwrap();
        stage.ids(&only("tool").with_cwd(work.clone())).await;
        let setups = stage.tool.setups.lock().unwrap();
        assert_eq!(
            (setups.len(), setups.last().unwrap().cwd == work),
            (sessions, declared && trusted)
        );
    }
}

#[tokio::test]
async fn limits_are_cached_and_only_a_subscription_has_them() {
    let stage = Stage::new("[providers.keyed]\nextends = 'tool'\nkey.env = 'TOOL_KEY'");
    let limits = async |lookup: Lookup| {
        let limits = stage.client().limits(&lookup).await.unwrap().remove(0);
        (limits.status, limits.windows.iter().map(|window| window.used_percent).collect::<Vec<_>>())
    };
    let window = |used: Option<f64>| LimitWindow::new("w", "w").with_used_percent(used);
    stage.answers(Report::Limits(
        [Some(12.5), None, Some(f64::NAN), Some(104.0)].map(window).into(),
    ));
    let known = (LimitStatus::Known, vec![Some(12.5), None, None, Some(100.0)]);
    assert_eq!(limits(only("tool")).await, known);
    assert_eq!(limits(only("keyed")).await, (LimitStatus::Unknown, vec![]));
    stage.answers(Report::QueryFailed(Failure::new(ErrorCategory::Auth, "refused").into()));
    assert_eq!((limits(only("tool")).await, stage.sessions()), (known, 1));
    assert_eq!(limits(only("tool").with_refresh(true)).await, (LimitStatus::SignedOut, vec![]));
    stage.answers(Report::Limits(Vec::new()));
    assert_eq!(limits(only("tool").with_refresh(true)).await, (LimitStatus::Unknown, vec![]));
}
