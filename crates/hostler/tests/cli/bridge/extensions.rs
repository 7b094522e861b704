//! A plugin's own kinds of item, thread state and icons.

use serde_json::{Value, json};

use super::{PUPPET, Puppet, assert_has};
use crate::support::World;
use crate::support::server::Served;

const ICON: &str = r#"<svg xmlns="http://www.w3.org/2000/svg"><circle r="1"/></svg>"#;
const KEY: &str = "made-up-key-0123456789";

/// Installs the puppet as the plugin `id`, whose provider has the same name.
fn install(world: &World, id: &str) {
    let manifest = format!(
        r#"id = "{id}"
        api = 1
        programs.bridge.script = "puppet.py"
        providers.{id} = {{ kind = "bridge", command = ["bridge"], row = {{ icon = "dot", endpoint = true }} }}
        icons = {{ dot = "dot.svg", ring = "dot.svg", live = "live.svg" }}
        item_kinds.ticket = {{ icon = "dot", schema = {{ type = "object", properties.number.type = "integer" }} }}
        item_kinds.other.schema = {{}}
        state_kinds.goal = {{ icon = "dot", schema = {{ type = ["null", "string"] }} }}"#
    );
    world.write(&format!("{id}/hostler-plugin.toml"), &manifest);
    world.write(&format!("{id}/dot.svg"), ICON);
    world.write(&format!("{id}/live.svg"), &ICON.replace("r=", "onload="));
    std::fs::copy(PUPPET, world.path(&format!("{id}/puppet.py"))).unwrap();
    world.hostler(&["plugin", "add", world.path(id).to_str().unwrap(), "--allow-program"]).exits(0);
}

fn acme(turns: &Value) -> Puppet {
    let puppet = Puppet(World::with_config(""));
    puppet.script(&json!({"turns": turns}));
    install(&puppet, "acme");
    puppet
}

/// A valid item, with `changes`.
fn ticket(changes: Value) -> Value {
    let mut item = json!({"key": "t", "kind": "extension", "extension": "acme/ticket", "title": "Ticket 7",
        "data": {"number": 7}});
    item.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!(["item", item])
}

fn goal(plugin: &str, title: &str) -> Value {
    json!(["state", {"kind": format!("{plugin}/goal"), "title": title}])
}

#[test]
fn an_extension_carries_its_own_words_and_outlives_its_plugin() {
    let end = json!(["item", {"key": "t", "kind": "extension", "status": "completed", "detail": format!("Filed {KEY}")}]);
    let command = json!(["item", {"key": "c", "kind": "command", "status": "completed", "icon": "acme/ring"}]);
    let mut puppet = acme(&json!([[ticket(json!({"data": {"kind": KEY}})), end, command]]));
    puppet.0.set("ACME_KEY", KEY);
    let events = puppet.run(&["-p", "acme", "--key-env", "ACME_KEY", "hi"]).exits(0).events();
    let item = events.item("extension");
    let shown = ["extension", "title", "detail", "icon"].map(|key| &item[key]);
    assert_eq!(shown, ["acme/ticket", "Ticket 7", "Filed [redacted]", "acme/dot"]);
    assert_eq!(item["data"], json!({"kind": "[redacted]"}));
    assert_eq!(events.item("command")["icon"], "acme/ring");

    let served = Served::start(&puppet, &[]);
    assert_eq!(served.get("/v1/providers/acme")["icon"], "acme/dot");
    let icon = served.call("GET /v1/icons/acme/dot");
    assert_eq!(icon.header("content-type"), "image/svg+xml");
    assert_eq!(icon.bytes(200), ICON.as_bytes());
    served.call("GET /v1/icons/acme/live").refused(404, "icon_not_found");

    puppet.hostler(&["plugin", "remove", "acme"]).exits(0);
    served.call("GET /v1/icons/acme/dot").refused(404, "icon_not_found");
    let shown = puppet.hostler(&["show", events.thread()]).exits(0).stdout;
    assert!(shown.contains("Ticket 7\n  Filed [redacted]"), "{shown}");
}

#[test]
fn what_is_foreign_or_ill_formed_is_unhandled() {
    let refused = [
        (ticket(json!({"extension": "rival/ticket"})), "no kind of the provider's own plugin"),
        (ticket(json!({"extension": "acme/goal"})), "no kind of the provider's own plugin"),
        (ticket(json!({"extension": null})), "`extension` is missing"),
        (ticket(json!({"title": " "})), "no `title`"),
        (ticket(json!({"data": {"number": "seven"}})), "at /number"),
        (ticket(json!({"data": null})), "does not fit"),
        (ticket(json!({"detail": "x".repeat(64 << 10)})), "64 KiB"),
        (ticket(json!({"icon": "rival/dot"})), "no icon `rival/dot`"),
        (ticket(json!({"icon": "acme/live"})), "no icon `acme/live`"),
        (ticket(json!({"kind": "acme/ticket"})), "no kind of item"),
        (ticket(json!({"kind": "message"})), "only an `extension`"),
        (json!(["text", {"key": "x", "kind": "extension", "text": "x"}]), "takes no text"),
        (goal("rival", "Win"), "no kind of the provider's own plugin"),
        (goal("acme", ""), "no `title`"),
        (goal("acme", &"x".repeat(4096)), "4 KiB"),
        (json!(["state", {"kind": "acme/goal", "title": "G", "data": 1}]), "does not fit"),
        (json!(["state_cleared", {"kind": "rival/goal"}]), "another plugin's"),
    ];
    let changes_kind = [ticket(json!({})), ticket(json!({"extension": "acme/other"}))];
    let puppet = acme(&json!([Vec::from_iter(refused.iter().map(|it| &it.0)), changes_kind]));
    install(&puppet, "rival");
    let events = puppet.run(&["-p", "acme", "--mode", "full", "hi"]).exits(0).events();
    assert_eq!(events.of("provider.unhandled").len(), refused.len());
    assert_eq!((events.of("item.started").len(), events.of("thread.state").len()), (1, 0));
    for (notice, (_, cause)) in events.of("notice").iter().zip(refused) {
        assert_has(&notice["message"], cause);
    }
    let second = puppet.run(&["-c", "hi"]).exits(0).events();
    assert_has(&second.last("notice")["message"], "keeps its kind");
    assert_eq!(second.item("extension")["extension"], "acme/ticket");
}

#[test]
fn a_provider_of_no_plugin_has_words_but_no_kinds() {
    let named = ticket(json!({"extension": "puppet/ticket"}));
    let words = ticket(json!({"extension": null, "data": null, "detail": "Filed"}));
    let puppet = Puppet::new("", &json!({"turns": [[named, words]]}));
    let events = puppet.run(&["hi"]).exits(0).events();
    assert_eq!(events.of("provider.unhandled").len(), 1);
    let shown = ["title", "detail", "icon"].map(|key| &events.item("extension")[key]);
    assert_eq!(shown, ["Ticket 7", "Filed", "extension"]);
}

#[test]
fn state_stays_with_the_thread_and_goes_back_to_its_own_plugin_alone() {
    let cleared = json!(["state_cleared", {"kind": "acme/goal"}]);
    let first = [goal("acme", "Draft"), goal("acme", "Ship it"), goal("acme", "Ship it")];
    let puppet = acme(&json!([first, [goal("rival", "Win")], [cleared]]));
    install(&puppet, "rival");
    let events = puppet.run(&["-p", "acme", "one"]).exits(0).events();
    let note = json!({"kind": "acme/goal", "title": "Ship it", "icon": "acme/dot"});
    assert_eq!(events.of("thread.state").len(), 2);
    assert_eq!(puppet.json(&["threads", "--json"])[0]["state"], json!([note]));
    let fork = puppet.hostler(&["fork", events.thread()]).exits(0).stdout;
    assert!(puppet.hostler(&["show", fork.trim()]).exits(0).stdout.contains("Ship it"));

    puppet.run(&["--thread", events.thread(), "-p", "rival", "two"]).exits(0);
    let last = puppet.run(&["--thread", events.thread(), "-p", "acme", "three"]).exits(0).events();
    assert_eq!(
        last.last("thread.state")["state"],
        json!([{"kind": "rival/goal", "title": "Win", "icon": "rival/dot"}])
    );
    let given: Vec<_> = puppet.heard("open").iter().map(|it| it["thread_state"].clone()).collect();
    assert_eq!(given, [json!([]), json!([]), json!([note])]);
}
