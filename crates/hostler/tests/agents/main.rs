//! Every scenario on every real agent, through the real binary and the scripted model.
//!
//! `scripts/test-agents` runs this, sealed. To add an agent, give it a file in `agents/` and name it below.
#![cfg(test)]

mod agents;
mod bench;
mod continuity;
mod delegation;
#[cfg(target_os = "linux")]
mod disk;
mod endpoints;
mod examples;
#[path = "../support/far.rs"]
mod far;
mod import;
mod remote;
mod scenarios;
mod stage;
#[path = "../support/mod.rs"]
mod support;
mod worktree;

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
    [
        claude,
        codex,
        gemini,
        copilot,
        opencode,
        pi,
        hermes,
        grok,
        messages_streamed,
        messages_whole,
        responses_streamed,
        responses_whole,
        chat_streamed,
        chat_whole
    ],
    [
        turns::text_and_reasoning_stream,
        turns::a_command_has_output_and_exit_code,
        turns::file_changes_are_diffs,
        turns::a_new_process_resumes,
        turns::a_lost_session_gets_a_handoff,
        turns::model_and_thinking_change_between_turns,
        permissions::an_approved_command_runs_once,
        permissions::a_denied_command_does_not_run,
        permissions::modes_and_rules_hold,
        permissions::only_a_trusted_folder_runs_its_settings,
        permissions::the_key_stays_secret,
        endings::cancel_mid_command,
        endings::cancel_at_once_mid_stream_and_at_a_request,
        endings::a_killed_runner_leaves_nothing,
        endings::a_refused_request_fails_one_turn,
        endings::a_refused_key_is_auth,
        endings::a_429_is_a_limit,
        endings::a_500_fails,
        endings::a_cut_stream_is_no_answer,
        controls::a_steer_joins_the_running_turn,
        controls::forks_and_rewinds_keep_only_their_turns,
        controls::a_compacted_thread_goes_on,
        inputs::files_instructions_skills_and_a_schema_reach_the_model,
        inputs::an_image_reaches_the_model,
        tools::mcp_servers_serve,
        tools::questions_are_answered_or_not,
        tools::a_plan_is_rejected_then_approved,
        tools::todos_subagents_and_background_work_show,
        delegation::it_delegates_and_asks_the_user,
        catalog::it_tells_its_version_models_and_limits,
        table::the_manual_has_its_capabilities,
    ]
);
