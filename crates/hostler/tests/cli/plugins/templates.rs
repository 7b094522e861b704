//! `plugin new`, tried as its own advice says.

use super::*;

#[test]
fn the_pack_works_as_generated() {
    let site = Site::new();
    says(site.hostler(&["plugin", "new", "mine"]), 0, &["hostler plugin add mine"]);
    says(site.hostler(&["plugin", "new", "mine"]), 2, &["already"]);
    says(site.hostler(&["plugin", "new", "../Mine"]), 2, &["no valid id"]);
    site.hostler(&["plugin", "add", "mine"]).exits(0);
    site.hostler(&["plugin", "set", "mine", "base_url", &site.url]).exits(0);
    piping(&site, KEY, &["plugin", "set", "mine", "api_key"]).exits(0);
    assert_eq!(site.run(&["-p", "mine", "[[say Hello]]"]).exits(0).events().text(), "Hello");
    site.assert_was_sent(KEY);
}

#[test]
fn the_programs_work_as_generated() {
    for template in ["acp", "lines", "bridge"] {
        let world = World::with_config("");
        world.hostler(&["plugin", "new", "my-agent", "--template", template]).exits(0);
        world.hostler(&["plugin", "add", "my-agent", "--allow-program"]).exits(0);
        assert_eq!(plugins(&world)[0]["problems"], serde_json::json!([]), "{template}");
        assert_eq!(status(&world, "my-agent"), "ready", "{template}");
        for (flag, prompt) in [("--provider=my-agent", "Héllo"), ("--continue", "Again")] {
            let events = world.run(&[flag, prompt]).exits(0).events();
            assert!(events.text().contains(prompt), "{template}: {events:?}");
            assert_eq!(events.of("provider.unhandled").len(), 0, "{template}: {events:?}");
        }
    }
}
