//! hostler's own tool loop on each model API, streamed and not.

use super::{Agent, Scripts};

macro_rules! endpoints {
    ($($column:ident: $kind:literal, stream = $stream:literal, $effort:literal;)+) => {$(
        pub(crate) fn $column() -> Agent {
            let config = concat!(
                "kind = '", $kind, "'\nstream = ", $stream, "\nretries = 0\n",
                "base_url = '@URL'\nkey = { env = 'TEST_KEY' }\nmodel = 'scripted-1'\n",
                "capabilities = { thinking = 'levels', images = true, structured_output = true }",
            );
            let unnamed = concat!("kind = '", $kind, "'\nbase_url = '@URL'");
            Agent {
                config,
                own_account: Some((unnamed, "scripted-1")),
                streams: $stream,
                thinking: Some(("low", $effort)),
                ..endpoint($kind)
            }
        }
    )+};
}

endpoints! {
    messages_streamed: "anthropic", stream = true, r#""output_config":{"effort":"low"}"#;
    messages_whole: "anthropic", stream = false, r#""output_config":{"effort":"low"}"#;
    responses_streamed: "openai-responses", stream = true, r#""reasoning":{"effort":"low""#;
    responses_whole: "openai-responses", stream = false, r#""reasoning":{"effort":"low""#;
    chat_streamed: "openai-chat", stream = true, r#""reasoning_effort":"low""#;
    chat_whole: "openai-chat", stream = false, r#""reasoning_effort":"low""#;
}

fn endpoint(kind: &'static str) -> Agent {
    Agent {
        has_program: false,
        scripts: Scripts {
            question: Some(
                r#"[[tool ask_user {"question": "Which colour?", "options": ["Red", "Blue"]}]]"#,
            ),
            plan: Some(r#"[[tool propose_plan {"plan": "This is the plan"}]] [[say done]]"#),
            todos: Some(
                r#"[[tool set_todos {"todos": [{"text": "first", "status": "pending"}]}]]"#,
            ),
            ..Scripts::default()
        },
        ..Agent::usual(kind, "state/threads/@THREAD/native")
    }
}
