//! Questions, plans, forms and lasting approvals.

use hostler::protocol::{ItemFields, ItemKind, Question, QuestionOption};
use hostler::provider::{Ask, ItemReport, Reply};
use serde_json::{from_value, json};

use super::puppet::Puppet;
use super::{QUESTION, Terminal, steady};
use crate::fake;

fn attach(puppet: &Puppet) -> Terminal {
    Terminal::start(&puppet.world, 80, &["attach", &puppet.thread], |_| {})
}

fn colours(id: &str, text: &str) -> Question {
    let red = QuestionOption::new("Red").with_description("warm".to_owned());
    Question::new(id, text).with_options([red, QuestionOption::new("Blue")])
}

#[test]
fn questions_take_a_choice_several_free_text_and_a_secret_that_shows_nowhere() {
    let puppet = Puppet::start();
    let mut terminal = attach(&puppet);
    puppet.does(Ask::question(
        "k",
        vec![
            colours("one", "Walls?"),
            colours("many", "Doors?").with_multiple(true).with_free_text(true),
            Question::new("key", "Password?").with_free_text(true).with_secret(true),
        ],
    ));
    terminal.answer("Walls?", "[1-2]:", "3\n");
    terminal.answer("one of the choices", "[1-2]:", "2\n");
    terminal.answer("Doors?", "own words]:", "1, moss green\n");
    terminal.answer("Password?", "not shown]:", "open sesame\n");
    let answers = json!({"one": ["Blue"], "many": ["Red", "moss green"], "key": ["open sesame"]});
    assert_eq!(puppet.reply(), Reply::Answers(from_value(answers).unwrap()));
    puppet.ends_with("Done");
    insta::assert_snapshot!(steady(&puppet.world, &terminal.exits(0), "┃"), @r"
    ┃ Answer 3 questions
    ┃ Walls?
    ┃   1  Red (warm)
    ┃   2  Blue
    Answer [1-2]: 3
    Type one of the choices, then Enter.
    Answer [1-2]: 2
    ┃ Doors?
    ┃   1  Red (warm)
    ┃   2  Blue
    Answer [1-2, several with commas, or your own words]: 1, moss green
    ┃ Password?
    Answer [text, not shown]:

    answer: Walls? → Blue
    answer: Doors? → Red, moss green

    Done

    completed in TIME · thread THREAD
    ");
    assert!(!String::from_utf8_lossy(&terminal.bytes).contains("sesame"));
    puppet.world.assert_nowhere("open sesame");
}

#[test]
fn a_question_is_declined_with_ctrl_d_or_closed_from_elsewhere() {
    let puppet = Puppet::start();
    let mut terminal = attach(&puppet);
    puppet.does(Ask::question("a", vec![colours("q", "Walls?")]));
    terminal.answer("Walls?", "[1-2]:", "\x04");
    assert!(matches!(puppet.reply(), Reply::Deny(_)));
    let secret = Question::new("q", "Password?").with_free_text(true).with_secret(true);
    puppet.does(Ask::question("b", vec![secret]));
    terminal.answer("Password?", "not shown]:", "half");
    puppet.world.hostler(&["answer", "last", "dismiss"]).exits(0);
    terminal.shows("Answered elsewhere.");
    puppet.ends_with("Done");
    assert!(!terminal.exits(0).contains("half"));
}

#[test]
fn a_plan_is_rejected_with_a_remark_and_then_approved() {
    let puppet = Puppet::start();
    let mut terminal = attach(&puppet);
    for (step, keys, expected) in [
        ("Guess", "n measure first\n", Reply::Deny("measure first".into())),
        ("Measure", "y\n", Reply::Allow),
    ] {
        let text = ItemFields::default().with_text(format!("1. {step}"));
        puppet.does(ItemReport::new(step, ItemKind::Plan).with_fields(text));
        puppet.does(Ask::plan(step, step));
        terminal.answer(&format!("┃ 1. {step}"), "Approve? [y/n]", keys);
        assert_eq!(puppet.reply(), expected);
    }
    puppet.ends_with("Done");
    insta::assert_snapshot!(steady(&puppet.world, &terminal.exits(0), "┃"), @r"
    ┃ Review the plan
    ┃ 1. Guess
      y  Approve
      n  Reject (to say what to change: `n REMARK`)
    Approve? [y/n] n measure first

    ⊘ Plan (rejected: measure first)

    ┃ Review the plan
    ┃ 1. Measure
      y  Approve
      n  Reject (to say what to change: `n REMARK`)
    Approve? [y/n] y
    note: the thread goes on in supervised mode

    Done

    ✓ Plan

    completed in TIME · thread THREAD
    ");
}

#[test]
fn a_form_is_filled_in_from_its_schema_and_asked_again_if_the_whole_does_not_fit() {
    let puppet = Puppet::start();
    let mut terminal = attach(&puppet);
    let schema = json!({"type": "object", "required": ["count"], "minProperties": 2, "properties": {
        "count": {"type": "integer", "title": "How many?", "minimum": 1},
        "gift": {"type": "boolean"},
    }});
    puppet.does(Ask::form("k", "Place your order", schema));
    terminal.answer("How many?", "[a number]:", "0\n");
    terminal.answer("less than the minimum of 1", "[a number]:", "2\n");
    terminal.answer("gift", "Enter skips]:", "\n");
    terminal.answer("gift", "Submit? [y/n]", "y\n");
    terminal.answer("does not fit request", "[a number]:", "3\n");
    terminal.answer("gift", "Enter skips]:", "y\n");
    terminal.answer("gift", "Submit? [y/n]", "y\n");
    assert_eq!(
        puppet.reply(),
        Reply::Values(from_value(json!({"count": 3, "gift": true})).unwrap())
    );
}

#[test]
fn with_no_terminal_the_printed_command_answers_a_form() {
    let puppet = Puppet::start();
    let schema = json!({"properties": {"it's": {"enum": ["a b"]}}, "required": ["it's"]});
    puppet.does(Ask::form("k", "Choose", schema));
    puppet.world.await_event(&puppet.thread, |event| event["type"] == "request.opened");
    let shown = puppet.world.hostler(&["show", "last"]).exits(0).stdout;
    let words = shlex::split(shown.split('`').nth(1).unwrap()).unwrap();
    puppet.world.hostler(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).exits(0);
    assert_eq!(puppet.reply(), Reply::Values(from_value(json!({"it's": "a b"})).unwrap()));
}

#[test]
fn always_holds_for_the_next_thread_too() {
    let world = fake();
    let mut terminal = Terminal::run(&world, &["[[ask make]]"]);
    terminal.answer("$ make", QUESTION, "a\n");
    terminal.exits(0);
    assert_eq!(world.run(&["[[ask make]]"]).exits(0).events().text(), "permission: allow");
}

#[test]
fn a_denial_by_flag_is_not_blamed_on_an_absent_user() {
    let world = fake();
    let chosen = world.hostler(&["run", "--on-request", "deny", "[[ask make]]"]).exits(0).stderr;
    assert!(
        chosen.contains("as `--on-request deny` says") && !chosen.contains("nobody"),
        "{chosen}"
    );
    let afterwards = |reason: &str, code: i32, words: &str| {
        assert_eq!(world.log("last").last("request.closed")["reason"], reason);
        for (command, code) in [("show", 0), ("attach", code)] {
            let output = world.hostler(&[command, "last"]).exits(code);
            let all = output.stdout + &output.stderr;
            assert!(
                all.contains(words) && all.contains("nobody") == words.contains("nobody"),
                "{all}"
            );
        }
    };
    afterwards("declined", 0, "denied by --on-request");
    assert!(world.hostler(&["run", "[[ask make]]"]).exits(5).stderr.contains("as nobody answered"));
    afterwards("nobody_there", 5, "denied: nobody answered");
    let config = format!("request_timeout = '1ms'\n{}", world.read("state/config.toml"));
    world.write("state/config.toml", &config);
    world.hostler(&["run", "--on-request", "wait", "[[ask make]]"]).exits(5);
    afterwards("timed_out", 5, "denied: nobody answered in time");
}
