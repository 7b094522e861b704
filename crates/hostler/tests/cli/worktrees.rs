//! `--worktree`, `hostler diff`, and what `rm` keeps.

use std::path::Path;

use serde_json::json;

use crate::fake;
use crate::support::World;

const COMMIT: &str = "echo 2 > committed && git add . && git commit -m second";

fn repository() -> World {
    let world = fake();
    world.write("work/.gitignore", "ignored\n");
    world.write("work/sub/kept", "");
    world.make_repository();
    world
}

/// Gives the id of a new thread that has run `command` in its worktree.
#[track_caller]
fn work(world: &World, command: &str) -> String {
    let prompt = format!("[[shell {command}]]");
    world.run(&["--worktree", "--mode", "full", &prompt]).exits(0).events().thread().to_owned()
}

#[track_caller]
fn assert_none_left(world: &World) {
    assert_eq!(world.git(&["branch", "--list", "hostler/*"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(std::fs::read_dir(world.path("state/worktrees")).unwrap().count(), 0);
    assert!(world.thread_ids().is_empty());
}

#[test]
fn the_diff_has_committed_uncommitted_and_new_files_and_applies() {
    let world = repository();
    world.git(&["config", "diff.noprefix", "true"]);
    world.git(&["config", "diff.context", "0"]);
    let more = r"echo 3 > old; printf 'caf\351\r\n' > new; printf '\0\1' > binary; rm sub/kept; touch ignored; git init empty";
    let thread = work(&world, &format!("{COMMIT}; {more}"));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert!(
        world.hostler(&["wait", &thread]).exits(0).stdout.contains(&format!("hostler/{thread}"))
    );

    let patch = world.command(&["diff", &thread]).output().unwrap().stdout;
    std::fs::write(world.path("patch"), patch).unwrap();
    world.git(&["apply", "--whitespace=nowarn", "../patch"]);
    assert_eq!(
        world.git(&["status", "--porcelain", "--ignored"]),
        "M old\n D sub/kept\n?? binary\n?? committed\n?? new"
    );
    assert_eq!(std::fs::read(world.path("work/new")).unwrap(), b"caf\xe9\r\n");
    let own = world.path(&format!("state/worktrees/{thread}"));
    assert!(world.git(&["-C", own.to_str().unwrap(), "status", "--porcelain"]).contains("?? new"));

    std::fs::remove_dir_all(own).unwrap();
    let diff = world.json(&["diff", "--json", &thread])["diff"].to_string();
    assert!(diff.contains("b/committed") && !diff.contains("b/new"), "{diff}");
}

#[test]
fn without_a_worktree_the_diff_has_the_edits_that_were_made() {
    let world = fake();
    world.run(&["--mode", "accept-edits", "[[write a one]] [[write ../outside denied]]"]).exits(5);
    world.run(&["-c", "[[write b two]]"]).exits(0);
    let diff = world.hostler(&["diff", "last"]).exits(0).stdout;
    let added: Vec<_> = diff.lines().filter(|line| line.starts_with('+')).collect();
    assert_eq!(added, ["+++ b/a", "+one", "+++ b/b", "+two"]);
    assert!(
        world
            .hostler(&["run", "-c", "--worktree", "hi"])
            .exits(2)
            .stderr
            .contains("has no worktree")
    );
}

#[test]
fn a_thread_in_a_worktree_still_belongs_to_the_folder_that_it_was_begun_in() {
    let world = repository();
    let thread = world.detach(&["-C", "sub", "--worktree", "[[ask make]]"]);
    world.hostler(&["wait", &thread]).exits(5);
    world.hostler(&["answer", &thread, "allow", "--scope", "always"]).exits(0);
    assert_eq!(world.json(&["grants", "--json"])[0]["folder"], json!(world.path("work/sub")));
    let own = world.path(&format!("state/worktrees/{thread}/sub"));
    for folder in [Path::new("sub"), &own] {
        let args = [
            "-C",
            folder.to_str().unwrap(),
            "-c",
            "--mode",
            "accept-edits",
            "[[write new x]] [[read kept]]",
        ];
        assert_eq!(world.run(&args).exits(0).events().thread(), thread);
    }
    assert!(own.join("new").exists() && !world.path("work/sub/new").exists());

    let other = world.run(&["-C", "sub", "--worktree", "[[ask make]]"]).exits(0).events();
    assert_eq!(other.text(), "permission: allow");
    crate::support::eventually("the runner leaves", || world.runner(other.thread()).is_none());
    assert_eq!(world.json(&["threads", "--json", "-C", "sub"])[0]["id"], other.thread());
}

#[test]
fn a_worktree_has_the_trust_of_its_original() {
    let world = crate::fake_with("", "row = { workspace_settings = ['.agent'] }");
    world.write("work/.agent", "");
    world.make_repository();
    let is_trusted = || {
        let output = world.run(&["--worktree", "hi"]);
        output.code == Some(0) && !output.events().has_notice("untrusted")
    };
    assert!(!is_trusted());
    world.hostler(&["trust"]).exits(0);
    assert!(is_trusted());
}

#[test]
fn rm_discards_no_work_unless_forced() {
    let world = repository();
    let detached = format!("git checkout --detach; {COMMIT} -m detached");
    for (command, words) in [
        ("touch new", "uncommitted"),
        ("echo 2 > old", "uncommitted"),
        (COMMIT, "unmerged"),
        (&detached, "unmerged"),
    ] {
        let thread = work(&world, command);
        let refusal = world.hostler(&["rm", &thread]).exits(2).stderr;
        assert!(refusal.contains(words) && refusal.contains("--force"), "{refusal}");
        assert_ne!(world.hostler(&["diff", &thread]).exits(0).stdout, "");
        world.hostler(&["rm", "--force", &thread]).exits(0);
        assert_none_left(&world);
    }
    let (merged, unchanged) = (work(&world, COMMIT), work(&world, "touch ignored"));
    world.git(&["merge", &format!("hostler/{merged}")]);
    world.hostler(&["rm", &merged, &unchanged]).exits(0);
    assert_none_left(&world);

    let orphan = work(&world, "touch new");
    std::fs::remove_dir_all(world.path("work/.git")).unwrap();
    world.hostler(&["rm", &orphan]).exits(2);
    world.hostler(&["rm", "--force", &orphan]).exits(0);
}

#[test]
fn a_worktree_goes_with_the_last_thread_that_shares_it() {
    let world = repository();
    let thread = work(&world, "touch new");
    let fork = world.hostler(&["fork", &thread]).exits(0).stdout.trim().to_owned();
    world.hostler(&["archive", &fork]).exits(0);
    world.hostler(&["rm", "--force", &thread]).exits(0);
    world.hostler(&["rm", &fork]).exits(2);
    world.hostler(&["unarchive", &fork]).exits(0);
    world.run(&["--thread", &fork, "[[shell rm new]]"]).exits(0);
    world.hostler(&["rm", &fork]).exits(0);
    assert_none_left(&world);
}

#[test]
fn a_worktree_needs_git_a_repository_and_a_commit() {
    let mut world = fake();
    let refusal = |world: &World| {
        world.run(&["--worktree", "hi"]).exits(2).events().last("error")["error"]["code"].clone()
    };
    assert_eq!(refusal(&world), "no_repository");
    world.git(&["init"]);
    assert_eq!(refusal(&world), "no_commit");
    world.set("PATH", world.path("home").to_str().unwrap());
    assert_eq!(refusal(&world), "no_git");
    assert!(world.thread_ids().is_empty());
}

#[test]
fn a_delegate_works_in_its_parents_worktree_and_does_not_keep_it() {
    let lab = crate::lab::Lab::new("", &[("a", "", "")]);
    lab.make_repository();
    let prompt =
        crate::support::delegate(&json!({"provider": "a", "task": "[[write made hello]]"}));
    let events = lab
        .run(&["--worktree", "--delegation", "--mode", "accept-edits", &prompt])
        .exits(0)
        .events();
    let child = events.item("delegation")["thread"].as_str().unwrap();
    assert!(lab.hostler(&["diff", child]).exits(0).stdout.contains("diff --git a/made"));
    lab.hostler(&["rm", events.thread()]).exits(2);
    lab.hostler(&["rm", "--force", events.thread()]).exits(0);
    lab.hostler(&["rm", child]).exits(0);
    assert_none_left(&lab);
}

#[test]
fn rm_keeps_commits_that_only_the_worktrees_git_folder_holds() {
    let world = repository();
    let detached = work(&world, &format!("git checkout --detach && {COMMIT}"));
    std::fs::remove_dir_all(world.path(&format!("state/worktrees/{detached}"))).unwrap();
    assert!(world.hostler(&["rm", &detached]).exits(2).stderr.contains("unmerged commits"));

    let source = world.path("work").display().to_string();
    let add = format!("git -c protocol.file.allow=always submodule add {source} deep/inner");
    let as_someone = "git -c user.name=a -c user.email=a@example.com";
    let thread = work(
        &world,
        &format!("{add} && {as_someone} -C deep/inner commit --allow-empty -m own && {COMMIT}"),
    );
    world.git(&["merge", &format!("hostler/{thread}")]);
    assert!(world.hostler(&["rm", &thread]).exits(2).stderr.contains("submodule"));
}

#[test]
fn a_deny_rule_holds_in_the_worktree_and_the_original_alike() {
    let world = repository();
    let original = world.path("work/sub").display().to_string();
    for (rule, path) in [
        ("sub/**".to_owned(), format!("{original}/kept")),
        (format!("{original}/**"), "sub/kept".into()),
    ] {
        let (rule, prompt) = (format!("read({rule})"), format!("[[read {path}]]"));
        let events = world
            .run(&["-p", "scripted", "--worktree", "--mode", "full", "--deny", &rule, &prompt])
            .exits(0)
            .events();
        assert_eq!(events.last("request.closed")["by"]["rule"], rule);
    }
}
