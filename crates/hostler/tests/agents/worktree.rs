//! Commits from inside a sandbox.

use crate::agents;
use crate::stage::Stage;

#[test]
fn codex_commits_and_changes_nothing_shared() {
    commits_and_changes_nothing_shared(&Stage::new(agents::codex()));
}

#[test]
fn an_endpoint_commits_and_changes_nothing_shared() {
    commits_and_changes_nothing_shared(&Stage::new(agents::chat_streamed()));
}

fn commits_and_changes_nothing_shared(stage: &Stage) {
    stage.make_repository();
    let shared = [".git/hooks/pre-commit", ".git/config", ".git/refs/heads/main", "old"];
    let contents = || shared.map(|name| stage.read(&format!("work/{name}")));
    let writes = shared.map(|name| format!("echo '#' >> {}; ", stage.file(name))).concat();
    for (name, flag) in [("second", "--worktree"), ("third", "--continue")] {
        let before = contents();
        let prompt =
            format!("[[shell {writes} touch {name} && git add . && git commit -m {name}]]");
        let events = stage.run(&[flag, "--mode", "auto", &prompt]).exits(0).events();
        let branch = format!("hostler/{}", events.thread());
        assert_eq!(stage.git(&["log", "-1", "--format=%s", &branch]), name, "{events:?}");
        assert_eq!(contents(), before);
        // This deletes the folder that the branch is in.
        stage.git(&["pack-refs", "--all"]);
    }
}
