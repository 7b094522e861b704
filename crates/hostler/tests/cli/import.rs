//! The host's part of `import`, on a provider that tells what it is given. tests/agents has the real ones.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hostler::protocol::{
    Capabilities, Control, Gate, ItemFields, ItemKind, ItemStatus, Mode, PastSession, Support,
};
use hostler::provider::{
    Command, Declaration, ItemReport, Link, Program, Provider, Query, Report, SessionFuture,
    SessionInfo, SessionSetup, TurnEnd,
};
use hostler::{Client, Kinds, TurnOptions};
use rustix::process::Signal;

use crate::support::{World, eventually, is_alive, signal};

/// Lists every session that it has opened, and gives `transcript` for any.
#[derive(Default)]
struct Archive {
    transcript: Mutex<Vec<Report>>,
    opened: Arc<AtomicUsize>,
}

impl Provider for Archive {
    fn declaration(&self) -> Declaration {
        let can = Capabilities::default().with_modes([Mode::ReadOnly, Mode::Supervised]);
        let can =
            can.with_gates(Gate::NAMES.iter().map(|name| Gate::from(*name)).collect::<Vec<_>>());
        Declaration::new(
            "Archive",
            can.supporting(&Support::Native, [Control::Import]),
            Program::None,
        )
    }

    fn run(&self, setup: SessionSetup, mut link: Link) -> SessionFuture {
        let reports = match setup.query {
            Some(Query::Transcript) => std::mem::take(&mut *self.transcript.lock().unwrap()),
            Some(_) => {
                let ids = (0..self.opened.load(Ordering::SeqCst)).map(|it| it.to_string());
                let all = ids.chain(["the user's".into()]).map(|id| PastSession::new(id, ""));
                vec![Report::Sessions(all.collect())]
            }
            None => {
                let id = self.opened.fetch_add(1, Ordering::SeqCst).to_string();
                let said = words(ItemKind::Message, "said");
                vec![SessionInfo::new(id).into(), said, TurnEnd::Completed.into()]
            }
        };
        Box::pin(async move {
            if setup.query.is_none() {
                assert!(matches!(link.commands.recv().await, Some(Command::Prompt(_))));
            }
            link.reports.send(reports).await.unwrap();
            link.commands.recv().await;
            Ok(())
        })
    }
}

fn item(kind: ItemKind, fields: ItemFields) -> Report {
    let key = fastrand::u64(..).to_string();
    ItemReport::new(key, kind).with_status(ItemStatus::Completed).with_fields(fields).into()
}

fn words(kind: ItemKind, text: &str) -> Report {
    item(kind, ItemFields::default().with_text(text.to_owned()))
}

/// Its one session has these `turns`, and works in the world's `folder`.
fn archive(world: &World, folder: &str, mut turns: Vec<Report>) -> Client {
    turns.push(Report::Transcript(PastSession::new("s", world.path(folder).to_str().unwrap())));
    let mut kinds = Kinds::default();
    kinds.register("archive", Archive { transcript: turns.into(), ..Archive::default() }).unwrap();
    let env = [("HOSTLER_HOME", world.path("state").to_str().unwrap())].into_iter().collect();
    Client::in_environment(kinds, env).unwrap()
}

#[tokio::test]
async fn an_item_that_a_turn_would_refuse_is_not_imported() {
    let world = World::with_config("");
    let foreign = ItemFields::default().with_extension("other/task".to_owned());
    let foreign = ItemReport::new("x", ItemKind::Extension)
        .with_title("Task".to_owned())
        .with_fields(foreign);
    let turns = vec![
        words(ItemKind::Prompt, "one"),
        foreign.into(),
        words(ItemKind::Message, "two"),
        TurnEnd::Completed.into(),
    ];
    let client = archive(&world, "work", turns);
    let thread = client.import("archive", &world.path("work"), "s").await.unwrap();
    let log = world.log(thread.id.as_str());
    let kinds: Vec<_> = log.of("item.ended").iter().map(|it| &it["item"]["kind"]).collect();
    assert_eq!(kinds, ["prompt", "message"]);
    assert!(log.has_notice("unsupported"), "{log:?}");
}

#[tokio::test]
async fn a_long_session_keeps_its_first_prompt_and_its_end() {
    let world = World::with_config("");
    let turn = |prompt, answer: &str| {
        [
            words(ItemKind::Prompt, prompt),
            words(ItemKind::Message, answer),
            TurnEnd::Completed.into(),
        ]
    };
    let turns = [turn("first", "a"), turn("second", &"x".repeat(32 << 20)), turn("last", "b")];
    let client = archive(&world, "work", turns.into_iter().flatten().collect());
    let thread = client.import("archive", &world.path("work"), "s").await.unwrap();
    let log = world.log(thread.id.as_str());
    let texts: Vec<_> = log.of("item.ended").iter().map(|it| &it["item"]["text"]).collect();
    assert_eq!(texts, ["first", "last", "b"]);
    assert!(thread.turns == 2 && log.has_notice("limit"), "{log:?}");
}

#[tokio::test]
async fn a_session_whose_folder_is_gone_says_so_and_leaves_no_thread() {
    let world = World::with_config("");
    let client = archive(&world, "gone", vec![words(ItemKind::Prompt, "one")]);
    let failure = client.import("archive", &world.path("work"), "s").await.unwrap_err();
    assert_eq!(failure.hint.unwrap(), "the session works there: bring that folder back");
    assert!(!world.path("state/threads").exists());
}

#[tokio::test]
async fn the_session_that_wrote_a_summary_is_not_offered() {
    let world = World::with_config("");
    let (client, options) = (archive(&world, "work", Vec::new()), TurnOptions::default());
    let settings = client.settings(&world.path("work"), None, &options).unwrap();
    let accepted = client.start(settings, "one", &options).await.unwrap();
    let thread = accepted.thread.clone();
    client.follow(accepted).await.unwrap().end().await.unwrap();
    let compacting = client.compact(&thread, &options).await.unwrap();
    client.follow(compacting).await.unwrap().end().await.unwrap();
    assert_eq!(world.log(thread.as_str()).item("compaction")["text"], "said");

    let offered = client.past_sessions("archive", &world.path("work")).await.unwrap();
    assert_eq!(offered.iter().map(|it| it.id.as_str()).collect::<Vec<_>>(), ["the user's"]);
}

#[test]
fn ctrl_c_ends_the_agent_that_is_being_asked() {
    let command = r#"["/bin/sh", "-c", "echo $$ $PPID > $HOME/pids; exec /bin/sleep 600"]"#;
    let world = World::with_config(&format!("[providers.codex]\ncommand = {command}"));
    let running = world.spawn(&["import", "codex"]);
    eventually("the agent runs", || world.read("home/pids").ends_with('\n'));
    let pids: Vec<u32> =
        world.read("home/pids").split_whitespace().map(|pid| pid.parse().unwrap()).collect();
    signal(pids[1], Signal::INT);
    running.finish().exits(130);
    eventually("the agent is gone", || !is_alive(pids[0]));
}
