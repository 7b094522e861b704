//! One thread on several real agents.

use std::collections::BTreeSet;

use crate::agents::*;
use crate::stage::Stage;

/// Adds another agent to the stage, at this path of the scripted model.
fn add(stage: &Stage, agent: &Agent, path: &str) {
    agent.files.iter().for_each(|(path, content)| stage.write(path, content));
    let table = agent.config.replace("@URL", &format!("{}{path}", stage.url));
    stage.configure("", &format!("[providers.{}]\n{table}", agent.name));
}

#[test]
fn a_thread_passes_through_every_agent_and_api_and_back() {
    let stage = Stage::new(claude());
    let others = [
        codex,
        gemini,
        copilot,
        opencode,
        pi,
        hermes,
        grok,
        messages_streamed,
        responses_streamed,
        chat_streamed,
    ];
    let others = others.map(|agent| agent());
    others.iter().for_each(|agent| add(&stage, agent, ""));
    let thread = stage.run(&["MARK-0"]).exits(0).events().thread().to_owned();
    let mut marks = BTreeSet::from(["MARK-0".to_owned()]);
    for name in others.iter().map(|agent| agent.name).chain(["claude"]) {
        let mark = format!("MARK-{}", marks.len());
        let events = stage
            .run(&["--thread", &thread, "-p", name, &format!("{mark} [[recall]]")])
            .exits(0)
            .events();
        marks.insert(mark);
        assert_eq!(
            events.text().split(' ').map(str::to_owned).collect::<BTreeSet<_>>(),
            marks,
            "{name}"
        );
        let origin = if name == "claude" { "resumed" } else { "handoff" };
        assert_eq!(events.last("session.started")["origin"], origin, "{name}");
    }
}

#[test]
fn codex_finishes_the_turn_in_which_claude_code_ran_out() {
    let stage = Stage::new(claude());
    stage.point_at("/fail-late/429");
    add(&stage, &codex(), "");
    let script = "[[shell echo MARK-$((1+1))]] [[handoff]] [[recall]]";
    let events = stage.run(&["--mode", "full", "--fallback", "codex", script]).exits(0).events();
    let (end, first) = (events.end(), &events.end()["attempts"][0]);
    assert_eq!(
        [&first["provider"], &first["outcome"], &end["provider"]],
        ["claude", "failed", "codex"]
    );
    assert_eq!((events.text(), events.of("turn.started").len()), ("MARK-2", 1));
    assert!(events.has_notice("fallback"));
}
