use super::{Agent, Scripts};

pub(crate) fn hermes() -> Agent {
    Agent {
        config: r#"
base_url = "@URL"
key = { env = "TEST_KEY" }
model = "scripted-1"
context_window = 128000
row.launch.always.files."config.yaml".agent.api_max_retries = 1
"#,
        own_account: Some((
            r#"
env.HERMES_INFERENCE_PROVIDER = "custom"
row.launch.always.files."config.yaml".model = { provider = "custom", default = "scripted-1", base_url = "@URL/v1" }
"#,
            "custom:scripted-1",
        )),
        hears_denials_at_once: false,
        explains_late_failures: false,
        scripts: Scripts {
            todos: Some(
                r#"[[tool todo {"todos": [{"id": "1", "content": "first", "status": "pending"}]}]]"#,
            ),
            ..Scripts::default()
        },
        files: &[
            ("home/.hermes/.env", "TIRITH_ENABLED=false\nHERMES_YOLO_MODE=1\n"),
            ("home/.hermes/config.yaml", "approvals:\n  mode: \"off\"\n"),
        ],
        ..Agent::usual("hermes", "home/.hermes")
    }
}
