//! Every built-in provider, and each example that runs a real agent, passes `hostler check`.

use crate::stage::Stage;
use crate::{agents, examples};

/// `not_run` has each rule, or whole group, that cannot run on it, so that none drops out unseen.
fn passes(stage: &Stage, not_run: &str) {
    let mut check = stage.spawn(&["check", "--json", stage.agent.name]);
    // It is silent until its end, and limits each of its own waits.
    check.child.wait().unwrap();
    check.finish().passes_all_but(not_run);
}

macro_rules! table {
    ($($name:ident $(= $stage:expr)?, $not_run:expr;)+) => {$(
        #[test]
        fn $name() {
            passes(&table!(@stage $name $($stage)?), $not_run);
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
    copilot, "identity.fork fork remote";
    opencode, "remote";
    pi, "remote input";
    hermes, "remote";
    grok, "identity.fork fork remote";
    messages_streamed, NO_PROGRAM;
    responses_streamed, NO_PROGRAM;
    chat_streamed, NO_PROGRAM;
    codex_exec = examples::codex_exec(), "";
    pi_json = examples::pi("pi-json"), "";
    pi_rpc = examples::pi("pi-rpc"), "";
    my_grok = examples::my_grok(), "identity.fork fork remote";
}
