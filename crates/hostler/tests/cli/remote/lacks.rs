//! What the host does for a provider that has neither our folder, nor attachments, nor MCP.

use super::local;
use crate::fake;
use crate::far::{Far, only_log};
use crate::support::{HOSTLER, PNG};

#[test]
fn what_cannot_reach_it_is_refused_and_leaves_no_thread() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", "");
    near.make_repository();
    std::fs::write(near.path("work/a.png"), PNG).unwrap();
    near.write("work/binary", "\0");
    near.write("work/long", &"x".repeat((256 << 10) + 1));
    for (flags, code) in [
        (&["--worktree"][..], "lacks_folder"),
        (&["--file", "a.png"], "unsupported_control"),
        (&["--file", "binary"], "lacks_attachments"),
        (&["--file", "long"], "lacks_attachments"),
    ] {
        let events = near.run(&[flags, &["hi"]].concat()).exits(2).events();
        assert_eq!(events.last("error")["error"]["code"], code);
    }
    assert!(near.thread_ids().is_empty() && there.thread_ids().is_empty());
    assert_eq!(near.git(&["branch", "--format=%(refname:short)"]), "main");

    near.write("work/fits", &format!("{} MARK-end", "x".repeat((256 << 10) - 9)));
    assert_eq!(near.run(&["--file", "fits", "[[recall]]"]).exits(0).events().text(), "MARK-end");
}

#[test]
fn skills_are_pasted_servers_are_withheld_and_the_preamble_can_be_left_out() {
    let there = fake();
    let far = Far::serve(&there);
    let top = format!(
        "instructions = \"MARK-general\"\nskill_folders = [\"skills\"]\ndelegation.enabled = true\n\
         mcp_servers.board.command = [{HOSTLER:?}, \"mock\", \"mcp\"]"
    );
    for (key, told, withheld) in [
        ("", "MARK-general MARK-own MARK-skill", &["board", "huge", "delegate"][..]),
        ("preamble = false", "MARK-own", &["board", "delegate"]),
    ] {
        let near = far.near(&top, key);
        near.write("state/skills/tidy/SKILL.md", "\u{feff}---\r\nname: tidy\r\n---\r\nMARK-skill");
        near.write("state/skills/huge/SKILL.md", &"MARK-huge ".repeat(4000));
        let events = near.run(&["--instructions", "MARK-own", "[[recall]]"]).exits(0).events();
        assert_eq!(events.text(), told);
        let notices: Vec<_> =
            events.of("notice").into_iter().filter(|it| it["code"] == "withheld").collect();
        assert_eq!(notices.len(), withheld.len(), "{notices:?}");
        for (notice, word) in notices.iter().zip(withheld) {
            assert!(notice["message"].as_str().unwrap().contains(word), "{notice}");
        }
    }
}

#[test]
fn summaries_and_titles_are_asked_of_a_local_provider() {
    let there = fake();
    let far = Far::serve(&there);
    let near = far.near("", &local());
    let thread = near.run(&["MARK-a"]).exits(0).events().thread().to_owned();
    let compacted = near.hostler(&["compact", "--json", &thread]).exits(0).events();
    assert_eq!(crate::lab::attempts(&compacted), ["local summary completed"]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let id = hostler::protocol::ThreadId::new(&thread);
    assert_eq!(runtime.block_on(near.client().suggest_title(&id)).unwrap(), "ok");
    assert_eq!(only_log(&there).of("turn.started").len(), 1);
    assert_eq!(near.run(&["-c", "[[recall]]"]).exits(0).events().text(), "MARK-a");
}
