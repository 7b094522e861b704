//! What goes to the model beside the prompt.

use serde_json::json;

use crate::stage::Stage;
use crate::support::PNG;

pub(crate) fn files_instructions_skills_and_a_schema_reach_the_model(stage: Stage) {
    stage.write("notes.txt", "MARK-file");
    stage.write(
        "state/skills/greet/SKILL.md",
        "---\nname: greet\ndescription: MARK-skill\n---\nSay hello.\n",
    );
    // Too long for one of a program's arguments.
    let instructions = "Be very brief.\n".repeat(9400) + "MARK-config";
    stage.configure(&format!("instructions = {instructions:?}\nskill_folders = ['skills']"), "");
    let events =
        stage.warm_turn(&["--file", "../notes.txt", "--instructions", "MARK-thread", "[[recall]]"]);
    let skill = if stage.has("skills") { " MARK-skill" } else { "" };
    assert_eq!(events.text(), format!("MARK-config MARK-file{skill} MARK-thread"));
    assert_eq!(events.has_notice("withheld"), skill.is_empty());

    let fields = json!({"colour": {"type": "string"}});
    let schema = json!({"type": "object", "properties": fields, "required": ["colour"], "additionalProperties": false});
    stage.write("schema.json", &schema.to_string());
    let with_schema = ["--thread", events.thread(), "--output-schema", "../schema.json"];
    let events = stage.warm_turn(&[&with_schema[..], &[r#"[[say {"colour": "red"}]]"#]].concat());
    assert_eq!(events.end()["output"], json!({"colour": "red"}));
    assert!(stage.requests().contains("additionalProperties"));
    let missed = stage.run(&[&with_schema[..], &["[[say red]]"]].concat()).exits(1).events();
    assert_eq!(missed.end()["error"]["code"], "output_mismatch");
}

pub(crate) fn an_image_reaches_the_model(stage: Stage) {
    std::fs::write(stage.path("pixel.png"), PNG).unwrap();
    let output = stage.run(&["--file", "../pixel.png", "[[say seen]]"]);
    if stage.has("images") {
        assert_eq!(output.exits(0).events().text(), "seen");
        assert!(stage.requests().contains("iVBORw0KGgo"));
    } else {
        assert_eq!(output.exits(2).events().last("error")["error"]["code"], "unsupported_control");
        assert_eq!(stage.thread_ids(), [""; 0]);
    }
}
