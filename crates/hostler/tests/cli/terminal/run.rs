//! `run` and `attach`.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};
use vt100::Color;

use super::{QUESTION, Terminal, steady};
use crate::support::{World, eventually, signal};
use crate::{fake, fake_with};

/// A directive that sends one message in the agent's only session.
fn raw(world: &World, mut message: Value) -> String {
    let file = world.path("home/.hostler-mock").read_dir().unwrap().next().unwrap().unwrap().path();
    message["jsonrpc"] = json!("2.0");
    message["params"]["sessionId"] = json!(file.file_stem().unwrap().to_str());
    format!("[[raw {message} ]]")
}

#[test]
fn a_turn_shows_markdown_tools_and_coloured_diffs_and_leaves_no_spinner() {
    let world = fake();
    world.write("work/a.txt", "old\n");
    let prompt = "[[think Look first]] [[shell seq 7; exit 3]] [[write a.txt new]] \
        [[chunks # Res|ult\n\nIt is **fi|xed**:\n- one\n- `two`]]";
    let mut terminal = Terminal::run(&world, &["--mode", "full", prompt]);
    insta::assert_snapshot!(steady(&world, &terminal.exits(0), "┊"), @r"
    ┊ Look first

    ✗ $ seq 7; exit 3 (exit 3)
      … 2 earlier lines
      3
      4
      5
      6
      7
    ✓ Edit a.txt (+1 -1)
      @@ -1 +1 @@
      -old
      +new
      \ No newline at end of file

    Result

    It is fixed:
    • one
    • `two`

    completed in TIME · thread THREAD
    ");
    assert!(terminal.cell("fixed").bold() && !terminal.cell("It is").bold());
    assert_eq!(terminal.cell("-old").fgcolor(), Color::Idx(1));
    assert_eq!(terminal.cell("+new").fgcolor(), Color::Idx(2));
}

#[test]
fn text_streams_above_a_spinner_until_ctrl_c_cancels() {
    let world = fake();
    let mut terminal = Terminal::run(&world, &["[[say so far]] [[sleep 600000]]"]);
    let first = terminal.until("a spinner", |it| it.contains("so far") && it.contains("Working ·"));
    let time = first.rsplit(' ').next().unwrap();
    terminal.until("a later time", |it| it.contains("Working ·") && !it.ends_with(time));
    terminal.press("stray\x03");
    let screen = terminal.exits(130);
    assert!(!screen.contains("Working") && !screen.contains("stray"), "{screen}");
    assert_eq!(screen.matches("so far").count(), 1);
    assert_eq!(world.log("last").end()["outcome"], "cancelled");
}

#[test]
fn echo_comes_back_however_a_run_is_left() {
    let world = fake();
    let mut terminal = Terminal::run(&world, &["[[say stuck]] [[hang]]"]);
    terminal.shows("stuck");
    assert!(!terminal.echoes());
    terminal.press("\x1a");
    eventually("Ctrl-Z restores echo", || terminal.echoes());
    // hostler stops itself a moment later, so one signal could come too early.
    eventually("the run goes on", || {
        signal(terminal.child.id(), Signal::CONT);
        !terminal.echoes()
    });
    terminal.press("\x03");
    terminal.shows("Ctrl-C again");
    terminal.press("\x03");
    terminal.exits(130);
}

#[test]
fn a_question_is_shown_again_when_a_stopped_run_goes_on() {
    let world = fake();
    let mut terminal = Terminal::run(&world, &["[[ask make]]"]);
    terminal.shows(QUESTION);
    signal(terminal.child.id(), Signal::STOP);
    signal(terminal.child.id(), Signal::CONT);
    terminal.until("a second question", |screen| screen.matches("Allow?").count() == 2);
    terminal.press("y\n");
    assert!(terminal.exits(0).contains("permission: allow"));
}

#[test]
fn ctrl_c_only_leaves_an_attach() {
    let world = fake();
    let thread = world.detach(&["[[ask make]]"]);
    let mut terminal = Terminal::start(&world, 80, &["attach", &thread], |_| {});
    terminal.answer("$ make", QUESTION, "\x03");
    assert!(terminal.exits(130).ends_with("its turn goes on."));
    let mut terminal = Terminal::start(&world, 80, &["attach", &thread], |_| {});
    terminal.answer("$ make", QUESTION, "y\n");
    assert!(terminal.exits(0).contains("permission: allow"));
}

#[test]
fn a_request_is_allowed_once_or_for_the_thread_or_denied_with_a_reason() {
    let world = fake();
    let prompt = "[[write a.txt hi]] [[shell touch b]] [[shell touch b]] [[shell touch c]] \
        [[shell touch d]]";
    let mut terminal = Terminal::run(&world, &[prompt]);
    terminal.answer("+hi", QUESTION, "yes but\n");
    terminal.answer("one of the letters", QUESTION, "y\n");
    terminal.answer("touch b", QUESTION, "t\n");
    terminal.answer("touch c", QUESTION, "n not now\n");
    terminal.answer("touch d", QUESTION, "\x04");
    let screen = steady(&world, &terminal.exits(0), "┃");
    insta::assert_snapshot!(screen.split_once("\n\n").unwrap().0, @r"
    ┃ Edit a.txt (new)
    ┃ @@ -0,0 +1 @@
    ┃ +hi
    ┃ \ No newline at end of file
      y  Allow
      t  Allow for this thread (edit(./a.txt))
      a  Always allow in this folder (`hostler grants` takes it back)
      n  Deny (to say why: `n REASON`)
    Allow? [y/t/a/n] yes but
    Type one of the letters, then Enter.
    Allow? [y/t/a/n] y
    ✓ Edit a.txt (+1 -0)
    ");
    let made = ["a.txt", "b", "c", "d"].map(|name| world.path("work").join(name).exists());
    assert_eq!(made, [true, true, false, false]);
    assert_eq!(screen.matches("✓ $ touch b").count(), 2, "{screen}");
    assert!(screen.contains("⊘ $ touch c (denied: not now)"), "{screen}");
}

#[test]
fn between_pipes_the_terminal_is_asked_and_stdout_gets_the_answer_alone() {
    let world = fake();
    let mut terminal = Terminal::start(&world, 80, &["run"], |command| {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
    });
    terminal
        .child
        .stdin
        .take()
        .unwrap()
        .write_all(b"[[shell touch a]] [[say **done**]]\ny\n")
        .unwrap();
    terminal.answer("$ touch a", QUESTION, "n\n");
    let screen = terminal.exits(0);
    assert!(screen.contains("⊘ $ touch a (denied)") && !screen.contains("done"), "{screen}");
    let stdout = std::io::read_to_string(terminal.child.stdout.take().unwrap());
    assert_eq!(stdout.unwrap(), "**done**\n");
}

#[test]
fn an_answer_from_elsewhere_closes_the_question_and_drops_what_was_typed() {
    let world = fake();
    let mut terminal = Terminal::run(&world, &["[[ask make]] [[shell touch a]]"]);
    terminal.answer("$ make", QUESTION, "y");
    terminal.shows("[y/t/a/n] y");
    world.hostler(&["answer", "last", "deny"]).exits(0);
    terminal.answer("touch a", QUESTION, "\n");
    terminal.answer("one of the letters", QUESTION, "n\n");
    assert!(terminal.exits(0).contains("Answered elsewhere.\n⊘ $ make (denied)"));
}

#[test]
fn a_command_known_only_by_its_title_shows_as_the_reason_and_suggests_no_rule() {
    let world = fake();
    world.run(&["hello"]).exits(0);
    let request = json!({"id": "q", "method": "session/request_permission", "params": {
        "toolCall": {"toolCallId": "c", "kind": "execute", "title": "make it all"},
        "options": [
            {"optionId": "y", "name": "Yes", "kind": "allow_once"},
            {"optionId": "n", "name": "No", "kind": "reject_once"},
        ],
    }});
    let prompt = raw(&world, request) + "[[sleep 600000]]";
    let mut terminal = Terminal::run(&world, &["-c", &prompt]);
    terminal.answer("┃ reason: make it all", "Allow? [y/n]", "\x03");
    terminal.exits(130);
    let mut terminal = Terminal::run(&world, &["-c", "--on-request", "deny", &prompt]);
    terminal.shows("no rule covers just this");
    terminal.press("\x03");
    let screen = terminal.exits(130);
    assert!(!screen.contains("--allow"), "{screen}");
}

#[test]
fn the_last_line_has_the_thread_and_its_cost() {
    let world = fake();
    world.run(&["hello"]).exits(0);
    let update = json!({"method": "session/update", "params": {"update": {
        "sessionUpdate": "usage_update", "used": 1, "size": 9,
        "cost": {"amount": 0.25, "currency": "USD"},
    }}});
    world.run(&["-c", &raw(&world, update.clone())]).exits(0);
    let screen =
        Terminal::run(&world, &["-c", &raw(&world, update).replace("0.25", "0.75")]).exits(0);
    assert_eq!(steady(&world, &screen, "completed"), "completed in TIME · thread THREAD · $0.5000");
}

#[test]
fn a_folder_with_agent_settings_is_asked_about_once() {
    for (keys, is_trusted) in [("y\n", true), ("n\n", false)] {
        // Only the kind matters: it names the settings, and the question comes before the turn.
        let world = fake_with("", "[providers.absent]\nkind = \"claude\"\ncommand = [\"false\"]");
        world.write("work/.claude/settings.json", "{}");
        let args = ["-p", "absent", "--base-url", "http://127.0.0.1:1", "hello"];
        let mut terminal = Terminal::run(&world, &args);
        terminal.answer("┃ .claude/settings.json", "Trust this folder? [y/n]", "\x03");
        terminal.exits(130);
        let mut terminal = Terminal::run(&world, &args);
        terminal.answer("┃ .claude/settings.json", "Trust this folder? [y/n]", keys);
        terminal.exits(1);
        assert!(!Terminal::run(&world, &args).exits(1).contains("Trust this folder?"));
        assert_eq!(world.hostler(&["trust", "--list"]).stdout.contains("/work"), is_trusted);
    }
}

#[test]
fn no_command_lets_an_agents_text_control_the_terminal() {
    let world = fake();
    let text = "\x1b]0;title\x07\x1b[2J\u{9b}5m\u{202e}";
    let prompt = format!(
        "{text} [[think {text}]] [[say {text}]] [[write a.txt {text}]] [[shell echo '{text}']] \
         [[error -1 {text}]]"
    );
    let mut run = Terminal::run(&world, &[&prompt]);
    run.answer("a.txt", QUESTION, "y\n");
    run.answer("echo", QUESTION, "y\n");
    let check = |mut terminal: Terminal, code| {
        let screen = terminal.exits(code);
        let bytes = String::from_utf8_lossy(&terminal.bytes);
        for control in ["\x1b]", "\x07", "\x1b[2J", "\u{9b}", "\u{202e}"] {
            assert!(!bytes.contains(control), "{control:?} in:\n{screen}");
        }
        assert!(screen.contains("]0;title"), "{screen}");
    };
    check(run, 1);
    for args in [&["show", "last"][..], &["log", "last"], &["log", "--json", "last"], &["threads"]]
    {
        check(Terminal::start(&world, 200, args, |_| {}), 0);
    }
}

#[test]
fn a_dumb_terminal_gets_no_escape_sequence() {
    let world = fake();
    let mut terminal = Terminal::start(&world, 80, &["run", "[[ask make]]"], |command| {
        command.env("TERM", "dumb");
    });
    terminal.answer("$ make", QUESTION, "y\n");
    assert!(terminal.exits(0).contains("permission: allow"));
    assert!(!terminal.bytes.contains(&0x1b));
}

#[test]
fn on_forty_columns_no_word_is_split_and_no_rule_is_cut() {
    let world = fake();
    let narrow = |args: &[&str]| Terminal::start(&world, 40, args, |_| {});
    let mut terminal = narrow(&["run", "Build it [[ask make all of the targets]]"]);
    terminal.answer("$ make", QUESTION, "y\n");
    let screen = terminal.exits(0);
    let words = screen.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("(command(make all of the targets))"), "{screen}");
    insta::assert_snapshot!(steady(&world, &narrow(&["threads"]).exits(0), "ID"), @r"
    ID            STATUS     TITLE
    THREAD  completed  Build it [[as…
    ");
    insta::assert_snapshot!(narrow(&["run", "--mode", "x", "hi"]).exits(2), @r"
    error: invalid value 'x' for '--mode
           <MODE>'
    hint: the choices are: read-only, plan,
          supervised, accept-edits, auto,
          full
    ");
    let log = narrow(&["log", "last"]).exits(0);
    assert_eq!(log.lines().count(), world.log("last").0.len(), "{log}");
}

#[test]
fn show_numbers_the_turns_as_rewind_does_and_a_queued_run_says_that_it_waits() {
    let world = fake();
    let thread = world.detach(&["[[ask make]]"]);
    world.await_event(&thread, |event| event["type"] == "request.opened");
    let show = || world.hostler(&["show", &thread]).exits(0).stdout;
    assert!(show().contains("turns     1\n") && show().contains("── turn 1 ──"), "{}", show());
    let queued = world.spawn(&["run", "-c", "[[say second]]"]);
    world.await_event(&thread, |event| event["type"] == "turn.queued");
    world.hostler(&["answer", &thread, "allow"]).exits(0);
    assert!(queued.finish().exits(0).stderr.contains("Waiting for the thread's earlier turn."));
    world.hostler(&["rewind", &thread, "1"]).exits(0);
    world.run(&["-c", "[[say third]]"]).exits(0);
    let shown = show();
    assert!(shown.contains("── turn 2 ──\n\n> [[say third]]"), "{shown}");
    assert!(shown.contains("turns     2\n") && !shown.contains("second"), "{shown}");
}
