//! Every built-in provider, and each example that runs a real agent, passes `hostler check`.

use crate::stage::Stage;
use crate::{agents, examples};

/// `not_run` has each rule, or whole group, that cannot run on it, so that none drops out unseen.
fn passes(stage: &Stage, flags: &[&str], not_run: &str) {
    let mut check = stage.spawn(&[&["check", "--json", stage.agent.name], flags].concat());
    // It is silent until its end, and limits each of its own waits.
    check.child.wait().unwrap();
    check.finish().passes_all_but(not_run);
}

macro_rules! table {
    ($($name:ident $(= $stage:expr)?, $not_run:expr;)+) => {$(
        #[test]
        fn $name() {
            passes(&table!(@stage $name $($stage)?), &[], $not_run);
        }
    )+};
    (@stage $name:ident) => { Stage::new(agents::$name()) };
    (@stage $name:ident $stage:expr) => { $stage };
}

const NO_PROGRAM: &str = "remote input output.unknown output.malformed replay";

table! {
    claude, "remote input";
    codex, "remote";
    gemini, "identity.fork fork remote";
    copilot, "identity.fork fork remote error.auth";
    opencode, "remote";
    pi, "remote input";
    hermes, "remote";
    grok, "identity.fork fork remote usage.gauge";
    messages_streamed, NO_PROGRAM;
    responses_streamed, NO_PROGRAM;
    chat_streamed, NO_PROGRAM;
    pi_rpc = examples::pi("pi-rpc"), "identity.fork fork remote grammar.requests cancel.asking input approval";
    my_grok = examples::my_grok(), "identity.fork fork remote usage.gauge";
}

/// All rules would start such an agent some 25 times, and these do 8 times. `examples.rs` has its failures.
fn passes_with_a_process_per_turn(stage: &Stage, also_not_run: &str) {
    let rules = "declaration,handshake,identity,resume,turn.completes,turn.text,turn.remembers,prompt,\
                 usage,grammar,output,replay,cancel.answering,release.mid-turn,secrets,orphans";
    passes(
        stage,
        &["--rule", rules],
        &format!("identity.fork grammar.requests grammar.stays-up {also_not_run}"),
    );
}

#[test]
fn codex_exec() {
    passes_with_a_process_per_turn(&examples::codex_exec(), "usage.gauge");
}

#[test]
fn pi_json() {
    passes_with_a_process_per_turn(&examples::pi("pi-json"), "");
}
