//! The hosted APIs, with real keys and at a real cost. Only `scripts/test-hosted` runs these.

use super::continuity::{self, LOST, PROMPT, REMARK, has_kept};
use crate::support::World;

/// Live models are noisy.
const TRIES: usize = 3;

macro_rules! hosted {
    ($($module:ident: $provider:literal, $variable:literal;)+) => {$(
        mod $module {
            #[test]
            fn a_tool_turn_then_a_second_streamed_and_not() {
                super::two_turns(|keys| super::world($provider, $variable, keys));
            }

            #[test]
            fn reasoning_continuity() {
                super::reasoning(|keys| super::world($provider, $variable, keys));
            }
        }
    )+};
}

hosted! {
    anthropic: "anthropic", "ANTHROPIC_API_KEY";
    openai: "openai", "OPENAI_API_KEY";
    openrouter: "openrouter-api:anthropic/claude-sonnet-4.6", "OPENROUTER_API_KEY";
}

fn world(provider: &str, variable: &str, keys: &str) -> World {
    assert_eq!(std::env::var("HOSTLER_TEST_HOSTED").as_deref(), Ok("1"), "run scripts/test-hosted");
    let name = provider.split(':').next().unwrap();
    let mut world =
        World::with_config(&format!("default_provider = '{provider}'\n[providers.{name}]\n{keys}"));
    world.set(variable, &std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}")));
    world
}

fn two_turns(world: fn(&str) -> World) {
    for world in ["stream = true", "stream = false"].map(world) {
        world.write("work/word.txt", "heron");
        let first = world.run(&["Read word.txt, and answer only OK."]).exits(0).events();
        assert_eq!(first.item("file_read")["status"], "completed");
        assert!(first.of("provider.unhandled").is_empty(), "{first:?}");
        std::fs::remove_file(world.path("work/word.txt")).unwrap();
        let second = world.run(&["-c", "Which word did the file hold?"]).exits(0).events();
        assert!(second.text().contains("heron") && !second.has_notice("retry"), "{second:?}");
        assert!(second.end()["usage"]["output_tokens"].as_u64() > Some(0));
    }
}

fn reasoning(world: fn(&str) -> World) {
    let run = |keys, remark| {
        let world = world(keys);
        // The list tells what the model's thinking takes.
        world.hostler(&["models"]).exits(0);
        continuity::run(&world, &["--thinking", "high"], PROMPT, remark)
    };
    for remark in [None, REMARK] {
        assert!((0..TRIES).any(|_| has_kept(&run("", remark))), "{remark:?}");
    }
    assert!((0..TRIES).any(|_| run("replay_reasoning = false", None).text().trim() == LOST));
}
