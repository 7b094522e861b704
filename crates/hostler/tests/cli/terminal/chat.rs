//! `hostler chat`.

use hostler::protocol::Action;
use hostler::provider::{Ask, Command, Reply, Report};
use rustix::process::Signal;
use serde_json::Value;

use super::puppet::Puppet;
use super::{QUESTION, Terminal, steady};
use crate::support::{World, eventually, signal};
use crate::{fake, fake_with};

const STEERS: &str = "Enter steers · Ctrl-C cancels";

impl Terminal {
    fn chat(world: &World, args: &[&str]) -> Self {
        let mut terminal = Self::start(world, 80, args, |_| {});
        terminal
            .until("a footer", |screen| screen.lines().last().is_some_and(|it| it.contains(" · ")));
        terminal
    }

    /// Waits until the line being typed is `text`.
    #[track_caller]
    fn drafts(&mut self, text: &str) {
        let row = format!("> {text}");
        self.until(&row, |screen| screen.lines().nth_back(1) == Some(row.trim_end()));
    }

    /// Types `text` and Enter, and waits for one more `reply` than there was.
    #[track_caller]
    fn enter(&mut self, text: &str, reply: &str) -> String {
        let known = self.screen().matches(reply).count();
        self.press(&format!("{text}\r"));
        self.until(reply, |screen| screen.matches(reply).count() > known)
    }
}

fn prompts(world: &World, thread: &str) -> Vec<Value> {
    let log = world.log(thread);
    let items = log.of("item.ended").into_iter().map(|event| &event["item"]);
    items.filter(|item| item["kind"] == "prompt").map(|item| item["text"].clone()).collect()
}

#[test]
fn plain_hostler_is_a_chat_with_editing_pastes_and_history() {
    let world = fake();
    world.run(&["from an earlier run"]).exits(0);
    let mut terminal = Terminal::chat(&world, &["--mode", "full"]);
    terminal.press("wrld\x1b[D\x1b[D\x1b[Do");
    terminal.drafts("world");
    assert_eq!(terminal.emulator.screen().cursor_position(), (2, 4));
    terminal.enter("\x01hello ", "completed");
    assert!(terminal.emulator.screen().bracketed_paste());
    terminal.press("\x1b[200~/quit\r\rpasted\r\x1b[201~");
    terminal.shows("  pasted");
    terminal.enter("", "completed");
    terminal.enter("/review now", "completed");
    terminal.press("\x1b[A\x1b[A\x1b[A\x1b[A");
    terminal.drafts("from an earlier run");
    terminal.press("\x03");
    terminal.drafts("");
    terminal.press("\x04");
    let screen = terminal.exits(0);
    assert!(!terminal.emulator.screen().bracketed_paste());
    assert_eq!(prompts(&world, "last"), ["hello world", "/quit\n\npasted", "/review now"]);
    assert_eq!(world.json(&["show", "--json", "last"])["mode"], "full");
    insta::assert_snapshot!(steady(&world, &screen, "> /review"), @r"
    > /review now

    ok

    completed in TIME · thread THREAD

    Left thread THREAD; `hostler chat --thread THREAD` goes on with it.
    ");
}

#[test]
fn commands_change_the_thread_compact_it_and_fork_it() {
    let world = fake_with("", "[providers.other]\nextends = \"fake\"");
    let mut terminal = Terminal::chat(&world, &[]);
    terminal.enter("/fork", "no conversation yet");
    terminal.enter("/help", "/compact");
    terminal.enter("MARK-one", "completed");
    let first = world.thread_ids().remove(0);
    terminal.enter("/provider nosuch", "no provider named `nosuch`");
    terminal.enter("/provider", "fake, other");
    terminal.enter("/mode wild", "the modes are");
    terminal.enter("/model large", "on: fake:large · supervised");
    terminal.enter("/provider other", "on: other · supervised");
    terminal.enter("/mode read-only", "on: other · read-only");
    let screen = terminal.enter("[[ask make]]", "completed");
    assert!(screen.contains("`other` has no session"), "{screen}");
    assert!(screen.contains("denied by mode read-only"), "{screen}");
    terminal.enter("/compact", "completed");
    terminal.enter("/fork", "a fork");
    terminal.enter("[[recall]]", "completed");
    terminal.press("/quit\r");
    assert!(terminal.exits(0).contains("[[recall]]"));
    let fork = world.json(&["show", "--json", "last"]);
    assert_eq!(fork["parent"]["thread"], first);
    assert_eq!(world.log("last").text(), "MARK-one");
    assert_eq!(prompts(&world, &first).len(), 2);
}

#[test]
fn a_refused_steer_is_kept_and_ctrl_c_cancels_the_turn_but_not_the_chat() {
    // A compaction takes no steer, and this one never ends.
    let mute = "rotation.summarizer = 'mute'\n[providers.mute]\nextends = 'fake'\ncommand = ['sleep', '600']";
    let world = fake_with("", mute);
    let mut terminal = Terminal::chat(&world, &[]);
    terminal.enter("hi", "completed");
    terminal.enter("/compact", STEERS);
    terminal.enter("[[say later]]", "your text is kept");
    terminal.drafts("[[say later]]");
    terminal.enter("", "queued: [[say later]]");
    terminal.press("\x03");
    assert!(terminal.shows("cancelled in").contains("dropped from the queue: [[say later]]"));
    terminal.enter("[[say again]] [[sleep 600000]]", "\nagain");
    terminal.press("\x03");
    terminal.until("a second cancel", |screen| screen.matches("cancelled in").count() == 2);
    terminal.enter("[[say fine]]", "completed");
}

#[test]
fn leaving_lets_the_turn_run_and_coming_back_asks_what_waits() {
    let world = fake();
    world.write("work/wait", "until test -e go; do sleep 0.05; done");
    let prompt = "[[shell sh wait]] [[ask make]]";
    let mut terminal = Terminal::chat(&world, &["chat", "--allow", "command(sh wait)", prompt]);
    terminal.answer("• $ sh wait", STEERS, "\x04");
    let thread = world.thread_ids().remove(0);
    assert!(terminal.exits(0).contains(&format!("`hostler attach {thread}`")));
    world.write("work/go", "");
    let mut terminal = Terminal::start(&world, 80, &["-c"], |_| {});
    terminal.answer("$ make", QUESTION, "y\n");
    terminal.shows("completed");
    signal(terminal.child.id(), Signal::TERM);
    assert!(terminal.exits(0).contains("permission: allow"));
}

#[test]
fn typing_steers_and_a_steer_that_comes_too_late_is_given_back() {
    let puppet = Puppet::start();
    let mut terminal = Terminal::chat(&puppet.world, &["-c"]);
    terminal.enter("left", "steering: left");
    let Command::Steer(steer) = puppet.hears() else { panic!() };
    assert_eq!(steer.text, "left");
    puppet.does(Report::Steered(steer.id));
    terminal.shows("steer> left");
    terminal.enter("right", "steering: right");
    puppet.ends_with("Arrived");
    terminal.shows("completed");
    terminal.drafts("right");
}

#[test]
fn a_turn_that_the_agent_starts_shows_and_asks_while_the_draft_is_kept() {
    let puppet = Puppet::start();
    let mut terminal = Terminal::chat(&puppet.world, &["-c"]);
    puppet.ends_with("First");
    terminal.shows("completed");
    terminal.press("half a thought");
    terminal.drafts("half a thought");
    puppet.does(Report::AgentTurn);
    puppet.does(Ask::approval("k", Action::command("make", None)));
    terminal.answer("began a turn by itself", QUESTION, "y\n");
    assert_eq!(puppet.reply(), Reply::Allow);
    puppet.ends_with("Second");
    terminal.shows("Second");
    terminal.drafts("half a thought");
    assert_eq!(terminal.screen().matches("half a thought").count(), 1);
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_the_chat_goes_on() {
    let world = fake();
    let mut terminal = Terminal::chat(&world, &[]);
    terminal.press("\x1a");
    eventually("Ctrl-Z restores echo", || terminal.echoes());
    terminal.until("no footer below the cursor", |screen| screen.ends_with('>'));
    eventually("the chat goes on", || {
        signal(terminal.child.id(), Signal::CONT);
        !terminal.echoes()
    });
    terminal.shows("fake · supervised");
    terminal.press("\x04");
    terminal.exits(0);
    assert!(world.thread_ids().is_empty());
}

#[test]
fn a_dumb_terminal_chats_a_line_at_a_time() {
    let world = fake();
    let mut terminal = Terminal::start(&world, 80, &[], |command| _ = command.env("TERM", "dumb"));
    terminal.answer("/help", ">", "[[say hello]]\n");
    terminal.answer("completed", ">", "\x04");
    assert!(terminal.exits(0).contains("\nhello\n") && !terminal.bytes.contains(&0x1b));
}

#[test]
fn no_chat_begins_without_a_terminal_or_from_a_mistyped_command() {
    let world = fake();
    assert!(world.hostler(&["chat"]).exits(2).stderr.contains("needs a terminal"));
    assert!(world.hostler(&[]).exits(2).stderr.contains("Usage:"));
    for args in
        [&["thraeds"][..], &["-p", "fake", "threads"], &["chat", "--detach"], &["--mode", "x"]]
    {
        assert!(Terminal::start(&world, 80, args, |_| {}).exits(2).starts_with("error:"));
    }
}
