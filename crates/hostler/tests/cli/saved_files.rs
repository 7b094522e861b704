//! A config, a manifest and a prompt, as editors and shells save them.

use std::fs;

use serde_json::Value;

use crate::support::{Running, World};

const WORDS: &str = "café “crème”";

/// Each by its name.
fn forms(text: &str) -> [(&'static str, Vec<u8>); 7] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        ("clean", text.into()),
        ("no last line end", text.trim_end().into()),
        ("blank lines and spaces", format!("\n\n{}\n\n", text.replace('\n', " \t\n")).into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("byte order mark", marked.into()),
    ]
}

fn in_windows_1252(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into_owned()
}

/// Forms that are no TOML, each with the words that name the cause. The third line of `text` has [`WORDS`].
fn refused_forms(text: &str) -> [(&'static str, Vec<u8>); 5] {
    [
        ("line 3 is not UTF-8", in_windows_1252(text)),
        ("LF or CRLF", text.replace('\n', "\r").into()),
        ("Markdown", format!("```toml\n{text}```\n").into()),
        ("U+00A0", text.replacen("= ", "=\u{a0}", 1).into()),
        ("U+2018", text.replacen('\'', "‘", 2).into()),
    ]
}

#[test]
fn a_config() {
    let world = World::with_config("");
    let text = format!("[providers.mine]\nkind = 'scripted'\nmodel = '{WORDS}'\n");
    let show = |bytes: Vec<u8>| {
        fs::write(world.path("state/config.toml"), bytes).unwrap();
        world.hostler(&["providers", "show", "mine"])
    };
    for (form, bytes) in forms(&text) {
        let shown = show(bytes).exits(0).stdout;
        assert!(shown.contains(&format!("model = \"{WORDS}\"\n")), "{form}: {shown}");
    }
    for (cause, bytes) in refused_forms(&text) {
        let said = show(bytes).exits(2).stderr;
        assert!(said.contains("config.toml") && said.contains(cause), "{cause}: {said}");
    }
}

#[test]
fn a_manifest() {
    let world = World::with_config("");
    let text = format!(
        "id = 'acme'\napi = 1\ndescription = '{WORDS}'\n[providers.acme]\nkind = 'scripted'\n"
    );
    world.write("acme/hostler-plugin.toml", "");
    let add = |bytes: Vec<u8>| {
        fs::write(world.path("acme/hostler-plugin.toml"), bytes).unwrap();
        world.hostler(&["plugin", "add", "../acme", "--json"])
    };
    for (form, bytes) in forms(&text) {
        let plugin: Value = add(bytes).exits(0).stdout.parse().unwrap();
        assert_eq!(
            [&plugin["description"], &plugin["providers"][0]["name"]],
            [WORDS, "acme"],
            "{form}"
        );
        world.hostler(&["plugin", "remove", "acme"]).exits(0);
    }
    let quoted = ("write api = 1", text.replace("= 1", "= '1'").into());
    for (cause, bytes) in refused_forms(&text).into_iter().chain([quoted]) {
        let said = add(bytes).exits(2).stdout;
        assert!(
            said.contains("acme/hostler-plugin.toml") && said.contains(cause),
            "{cause}: {said}"
        );
    }
}

#[test]
fn a_prompt() {
    let world = World::with_config("");
    let text = format!("{WORDS}\n[[say {WORDS}]]\n");
    let run = |bytes: Vec<u8>| {
        fs::write(world.path("prompt"), bytes).unwrap();
        let file = fs::File::open(world.path("prompt")).unwrap();
        Running::start(world.command(&["run", "--json", "-p", "scripted"]).stdin(file))
            .finish()
            .exits(0)
    };
    for (form, bytes) in forms(&text).into_iter().chain([("CR", text.replace('\n', "\r").into())]) {
        let output = run(bytes);
        assert_eq!(output.stderr, "", "{form}");
        assert_eq!(output.events().text(), WORDS, "{form}");
        assert_eq!(world.json(&["threads", "--json"])[0]["title"], format!("{WORDS}…"), "{form}");
    }
    assert!(run(in_windows_1252(&text)).stderr.contains("not UTF-8"));
}
