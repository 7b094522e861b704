//! Attached files, output schemas, and what the config gives to every agent.

use serde_json::json;

use crate::support::PNG;
use crate::{fake, fake_with};

#[test]
fn a_text_file_is_pasted_however_it_was_saved_and_kept_with_the_thread() {
    let world = fake();
    let utf16: Vec<_> = "\u{feff}MARK-wide".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(world.path("work/wide.txt"), utf16).unwrap();
    world.write("work/a b.txt", "\u{feff}MARK-plain\r\n");
    let events =
        world.run(&["--file", "wide.txt", "--file", "a b.txt", "[[recall]]"]).exits(0).events();
    assert_eq!(events.text(), "MARK-plain MARK-wide");
    let blob = events.item("prompt")["attachments"][0]["blob"]["id"].as_str().unwrap();
    assert_eq!(world.read(&format!("state/threads/{}/blobs/{blob}", events.thread())), "MARK-wide");
}

#[test]
fn what_cannot_be_sent_is_refused_before_anything_is_stored() {
    let world = fake_with("", "");
    std::fs::write(world.path("work/huge"), [PNG, &vec![0; 20 << 20]].concat()).unwrap();
    world.write("work/broken.json", "{");
    world.write("work/remote.json", r#"{"$ref": "other.json"}"#);
    for (flag, file, words) in [
        ("--file", "missing", "cannot read missing"),
        ("--file", "huge", "over 20 MiB"),
        ("--output-schema", "broken.json", "cannot read the schema"),
        ("--output-schema", "remote.json", "bad output schema"),
    ] {
        let stderr = world.hostler(&["run", flag, file, "hi"]).exits(2).stderr;
        assert!(stderr.contains(words), "{stderr}");
    }
    assert_eq!(world.thread_ids(), [""; 0]);
}

#[test]
fn an_answer_must_fit_its_schema() {
    let world = fake();
    world.write(
        "work/s.json",
        r#"{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}"#,
    );
    let run =
        |answer: &str| world.run(&["--output-schema", "s.json", &format!("[[say {answer}]]")]);
    assert_eq!(run("```json\n{\"n\": 1}\n```").exits(0).events().end()["output"], json!({"n": 1}));
    for miss in [r#"{"n": "1"}"#, "one"] {
        assert_eq!(run(miss).exits(1).events().end()["error"]["code"], "output_mismatch");
    }
    let piped = world.hostler(&["run", "--output-schema", "s.json", r#"[[say { "n": 2 }]]"#]);
    assert_eq!(piped.exits(0).stdout, "{\"n\":2}\n");
}

#[test]
fn a_bad_mcp_server_or_skill_folder_names_its_line() {
    for (top, tables, words) in [
        (
            "",
            "[mcp_servers.a]\nurl = \"http://h\"\ncommand = [\"x\"]",
            "config.toml:7: `mcp_servers.a`: a server is either",
        ),
        ("", "[mcp_servers.\"a b\"]\nurl = \"http://h\"", "not a valid name"),
        ("", "[mcp_servers.a]\nuri = \"http://h\"", "did you mean `url`"),
        (
            "skill_folders = [\"none\"]",
            "",
            "config.toml:2: `skill_folders`: there is no such folder",
        ),
    ] {
        let stderr = fake_with(top, tables).hostler(&["run", "hi"]).exits(2).stderr;
        assert!(stderr.contains(words), "{stderr}");
    }
}

#[test]
fn a_stored_image_is_named_by_its_type() {
    let lab = crate::lab::Lab::new("", &[("a", "", "capabilities = { images = true }")]);
    std::fs::write(lab.path("work/picture"), PNG).unwrap();
    let events = lab.run(&["--file", "picture", "look"]).exits(0).events();
    let blob = events.item("prompt")["attachments"][0]["blob"]["id"].as_str().unwrap();
    let stored = lab.path(&format!("state/threads/{}/blobs/{blob}", events.thread()));
    assert_eq!(stored.extension().unwrap(), "png");
    assert_eq!(std::fs::read(stored).unwrap(), PNG);
}
