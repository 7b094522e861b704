//! Personas, the background default and `threads reset`: who decides a thread's provider and model.

use serde_json::{Value, json};

use crate::lab::{Lab, attempts};
use crate::support::{HOSTLER, World};

/// `fake` is the default, and `second` and `third` are the same scripted agent.
fn world_with(top: &str) -> World {
    let others = ["second", "third"].map(|name| format!("[providers.{name}]\nextends = 'fake'\n"));
    crate::fake_with(top, &others.concat())
}

/// The thread's settings after a turn with these flags.
#[track_caller]
fn after(world: &World, flags: &[&str]) -> Value {
    world.hostler(&[&["run"], flags, &["hi"]].concat()).exits(0);
    world.hostler(&["attach", "last"]).exits(0);
    world.json(&["show", "--json", "last"])
}

#[test]
fn the_provider_is_the_flags_the_threads_the_personas_the_backgrounds_or_the_default() {
    let top = "[background]\ndefault_provider = 'c:cheap'\n\
               [personas.fixed]\nprovider = 'b:own'\n[personas.loose]\nmodel = 'big'";
    let lab = Lab::new(top, &[("a", "", ""), ("b", "", ""), ("c", "", "")]);
    for (flags, provider, model) in [
        ("--no-stdin", "a", "a-1"),
        ("-c --detach", "a", "a-1"),
        ("-c --as fixed", "a", "a-1"),
        ("-c -p b", "b", "own"),
        ("-c -p c", "c", "c-1"),
        ("--detach", "c", "cheap"),
        ("--as fixed --detach", "b", "own"),
        ("--as fixed -p c", "c", "c-1"),
        ("--as fixed -m other", "b", "other"),
        ("-c --as fixed", "b", "other"),
        ("--as loose", "a", "big"),
        ("--as loose --detach", "c", "cheap"),
        ("--as loose -p b", "b", "b-1"),
    ] {
        let thread = after(&lab, &flags.split(' ').collect::<Vec<_>>());
        let call: Value =
            serde_json::from_str(lab.read("requests").lines().last().unwrap()).unwrap();
        assert_eq!([&thread["provider"], &call["body"]["model"]], [provider, model], "{flags}");
    }
}

#[test]
fn a_fallback_gets_a_personas_instructions_and_servers_but_not_its_model() {
    let server = |name| format!("[mcp_servers.{name}]\ncommand = [{HOSTLER:?}, 'mock', 'mcp']\n");
    let top = format!(
        "instructions = 'GENERAL'\n{}{}[personas.p]\nprovider = 'a'\nmodel = 'big'\n\
         instructions = 'PERSONAL'\nmcp_servers = ['wanted']\nfallback = ['b']",
        server("wanted"),
        server("spare")
    );
    let lab =
        Lab::new(&top, &[("c", "", ""), ("a", "/fail/429", "fallback = ['c']"), ("b", "", "")]);
    let events = lab.run(&["--as", "p", "--instructions", "OWN", "the task"]).exits(0).events();
    assert_eq!(attempts(&events), ["a work failed", "b work completed"]);
    assert_eq!(events.end()["attempts"][0]["model"], "big");
    assert!(lab.last_prompt("b").contains("the task"));
    let call = lab.calls("b").remove(0).to_string();
    assert!(call.contains(r"GENERAL\n\nPERSONAL\n\nOWN"), "{call}");
    assert!(call.contains("wanted__ping") && !call.contains("spare__ping"), "{call}");
}

#[test]
fn a_persona_stays_with_its_thread_and_is_read_for_each_turn() {
    let table = "[personas.careful]\nmode = 'full'\noptions = { thinking = 2_000, fast = true }\n\
                 deny = ['command(touch no)']";
    let world = world_with(table);
    let thread = after(&world, &["--as", "careful"]);
    assert_eq!([&thread["persona"], &thread["mode"]], ["careful", "full"]);
    assert_eq!(thread["options"]["model_options"], json!({"thinking": "2000", "fast": "true"}));
    world.run(&["-c", "[[shell touch yes]] [[shell touch no]]"]).exits(0);
    assert!(world.path("work/yes").exists() && !world.path("work/no").exists());
    assert_eq!(after(&world, &["-c", "--mode", "supervised"])["mode"], "supervised");
    assert_eq!(after(&world, &["-c", "--as", "careful"])["mode"], "supervised");

    let config = world.read("state/config.toml");
    world.write("state/config.toml", &config.replace("deny =", "allow ="));
    world.run(&["-c", "[[shell touch no]]"]).exits(0);
    assert!(world.path("work/no").exists());

    world.write("state/config.toml", &config.replace(table, ""));
    let refusal = world.hostler(&["run", "-c", "hi"]).exits(2).stderr;
    assert!(
        refusal.contains("no persona named `careful`") && refusal.contains("--as"),
        "{refusal}"
    );
    assert_eq!(after(&world, &["-c", "--as", ""])["persona"], Value::Null);
}

#[test]
fn an_agent_cannot_shed_its_own_persona() {
    let world = world_with("[personas.bound]\nmode = 'full'");
    let shed = format!(
        "[[shell HOSTLER_HOME=../state {HOSTLER} run -c --detach --no-stdin --as '' hi 2> said]]"
    );
    world.run(&["--as", "bound", &shed]).exits(0);
    assert!(world.read("work/said").contains("cannot widen"), "{}", world.read("work/said"));
}

#[test]
fn personas_are_listed_and_their_mistakes_have_a_line() {
    let world =
        world_with("[personas.tester]\ndescription = 'Writes tests'\nprovider = 'second:m'");
    assert_eq!(
        world.json(&["personas", "--json"]),
        json!([{"name": "tester", "description": "Writes tests", "provider": "second", "model": "m", "mode": null}])
    );
    assert!(world.hostler(&["personas"]).exits(0).stdout.contains("Writes tests"));
    let refusal = world.hostler(&["run", "--as", "testre", "hi"]).exits(2).stderr;
    assert!(refusal.contains("did you mean `tester`?"), "{refusal}");
    for (table, words) in [
        ("[personas.p]\nprovider = 'secnod'", "did you mean `second`?"),
        ("[personas.p]\nfallback = ['nosuch']", "unknown provider"),
        ("[personas.p]\nmcp_servers = ['board']", "unknown MCP server `board`"),
        ("[personas.p]\ndney = []", "did you mean `deny`?"),
        ("[personas]\np = { provider = 'fake:a', model = 'b' }", "two models"),
        ("[background]\ndefault_provider = 'nosuch'", "unknown provider"),
    ] {
        let refusal = world_with(table).hostler(&["personas"]).exits(2).stderr;
        assert!(refusal.contains("config.toml:3") && refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_reset_thread_takes_the_default_that_is_then_in_force() {
    let world = world_with("");
    let first =
        world.run(&["-p", "second", "--option", "a=b", "[[say REMEMBER]]"]).exits(0).events();
    let (thread, before) = (first.thread(), world.log(first.thread()).0);
    for _ in 0..2 {
        assert_eq!(world.json(&["threads", "reset", "--json", thread]), json!({"reset": [thread]}));
    }
    let log = world.log(thread).0;
    let [reset] = &log[before.len()..] else { panic!("{log:?}") };
    assert_eq!(log[..before.len()], before);
    assert_eq!(reset["type"], "thread.updated");
    assert_eq!([&reset["provider"], &reset["options"]], [&Value::Null, &json!({})]);
    assert!(world.hostler(&["threads"]).exits(0).stdout.contains("(default)"));
    world.hostler(&["fork", thread]).exits(0);

    let config = world.read("state/config.toml");
    world.write("state/config.toml", &config.replacen("\"fake\"", "'third'", 1));
    let next = world.run(&["--thread", thread, "hi"]).exits(0).events();
    assert_eq!(
        [&next.end()["provider"], &next.last("session.started")["origin"]],
        ["third", "handoff"]
    );

    let busy = world.detach(&["-p", "second", "[[hang]]"]);
    world.hostler(&["archive", thread]).exits(0);
    assert_eq!(
        world.json(&["threads", "reset", "--all", "--json"])["reset"].as_array().unwrap().len(),
        3
    );
    world.hostler(&["cancel", &busy]).exits(0);
    assert_eq!(world.log(&busy).end()["provider"], "second");
    for id in world.thread_ids() {
        assert_eq!(world.json(&["show", "--json", &id])["provider"], Value::Null);
    }
    world.hostler(&["threads", "reset"]).exits(2);
}
