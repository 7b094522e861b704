//! Every scenario on every real agent, through the real binary and the scripted model.
//!
//! `scripts/test-agents` runs this, sealed. To add an agent, give it a row in `agents.rs` and name it below.
#![cfg(test)]

mod agents;
mod scenarios;
mod stage;
#[path = "../support/mod.rs"]
mod support;

/// A test named `AGENT::SCENARIO` for each pair.
macro_rules! table {
    ([$($agent:ident),+ $(,)?], $scenarios:tt) => { $(table!(@agent $agent, $scenarios);)+ };
    (@agent $agent:ident, [$($group:ident::$scenario:ident),+ $(,)?]) => {
        mod $agent {$(
            #[test]
            fn $scenario() {
                crate::scenarios::$group::$scenario(crate::stage::Stage::new(crate::agents::$agent()));
            }
        )+}
    };
}

table!(
    [claude, codex, opencode],
    [
        turns::text_and_reasoning_stream,
        turns::a_command_has_output_and_exit_code,
        turns::file_changes_are_diffs,
        turns::a_new_process_resumes,
        turns::a_lost_session_gets_a_handoff,
        permissions::an_approved_command_runs_once,
        permissions::a_denied_command_does_not_run,
        permissions::modes_and_rules_hold,
        permissions::only_a_trusted_folder_runs_its_settings,
        permissions::the_key_stays_secret,
        endings::cancel_mid_command,
        endings::a_killed_runner_leaves_nothing,
        endings::a_refused_request_fails_one_turn,
        endings::a_refused_key_is_auth,
    ]
);
