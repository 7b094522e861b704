//! What an agent tells of itself outside any thread.

use serde_json::json;

use crate::stage::Stage;

pub(crate) fn it_tells_its_version_models_and_limits(stage: Stage) {
    let ask = |command| stage.json(&[command, "--json", stage.agent.name])[0].take();
    let provider = ask("providers");
    assert_eq!(provider["status"], "ready", "{provider}");
    let has_version =
        provider["version"].as_str().is_some_and(|it| it.starts_with(char::is_numeric));
    assert_eq!(has_version, stage.agent.has_program, "{provider}");

    let unverified = &provider["capabilities"]["unverified"];
    let needs_account = unverified.as_array().is_some_and(|all| all.contains(&json!("models")));
    assert_eq!(stage.has("models") && !needs_account, stage.agent.own_account.is_some());
    if let Some((config, model)) = stage.agent.own_account {
        stage.use_table(config, "");
        let list = ask("models");
        assert_eq!(list["source"], "discovered", "{list}");
        assert!(list["models"].as_array().unwrap().iter().any(|it| it["id"] == model), "{list}");
    }

    // A key has no subscription, and the agent says so if it can be asked.
    let limits = ask("limits");
    assert_eq!([&limits["status"], &limits["windows"]], [&json!("unknown"), &json!([])]);
    assert_eq!(limits["as_of"].is_string(), stage.has("limits"), "{limits}");
    assert_eq!(stage.thread_ids(), [""; 0]);
}
