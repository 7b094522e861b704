//! Every rule catches a provider that breaks it, and lets the same provider pass without the fault.

use std::sync::Arc;
use std::time::Duration;

use hostler::provider::{Engine, Provider};
use hostler::{Client, Kinds};
use hostler_check::{Bench, Recording, Results, Selection, Verdict};
use hostler_host::specimen::Specimen;

use super::faults;
use super::parrot::Parrot;
use super::saboteur::{Fault, SOUND, Saboteur};
use crate::support::{HOSTLER, World};

const PARROTS: [(&str, Parrot); 5] = [
    ("output.unknown", Parrot::Credulous),
    ("output.malformed", Parrot::Brittle),
    ("replay.same", Parrot::Stateful),
    ("replay.bytes", Parrot::Stateful),
    ("replay.crlf", Parrot::Stateful),
];

/// Shell scripts around the scripted agent, which is `$0`.
const PROGRAMS: [(&str, &str); 3] = [
    (
        "input.unknown-method",
        r#"while read -r it; do case $it in *hostler/unknown*) ;; *) printf '%s\n' "$it"; esac; done | "$0" mock agent"#,
    ),
    (
        "input.malformed",
        r#"while read -r it; do case $it in *\}) printf '%s\n' "$it";; *) exit; esac; done | "$0" mock agent"#,
    ),
    ("output.understood", r#"echo starting; exec "$0" mock agent"#),
];

fn check(provider: impl Provider, rules: &[&str], seconds: u64) -> (Results, Recording) {
    let (world, mut kinds) = (World::with_config(""), Kinds::default());
    kinds.register("it", provider).unwrap();
    let home = world.path("state").to_str().unwrap().to_owned();
    let env = [("HOSTLER_HOME", home.as_str()), ("PATH", "/usr/bin:/bin")].into_iter().collect();
    let specimen = Specimen::find(&Client::in_environment(kinds, env).unwrap(), "it").unwrap();
    let rules = Selection::of(rules.iter().map(|name| (*name).to_owned()).collect()).unwrap();
    let patience = Duration::from_secs(seconds);
    let bench = Bench { specimen: &specimen, rules: &rules, patience, own_model: false };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let recording = runtime.block_on(bench.run()).unwrap();
    (Results::judge(&specimen, &recording, &rules), recording)
}

fn saboteur(fault: Fault) -> Saboteur {
    Saboteur(fault, Arc::default())
}

fn fault_of(rule: &str) -> Fault {
    faults::all().into_iter().find(|(name, _)| *name == rule).unwrap().1
}

/// Some faults show only when patience runs out, and a short one may run out too early on a busy machine.
fn catches(rule: &str, fault: Fault) -> Result<(), String> {
    let mut last = String::new();
    for seconds in [3, 20] {
        let (results, _) = check(saboteur(fault), &[rule], seconds);
        let message = results.rules[0].message.as_deref().unwrap_or_default();
        let is_late = message.contains("in time");
        if results.failed == 1 && is_late == (rule == "cancel.at-once") {
            return Ok(());
        }
        last = format!("{:?}", results.rules);
    }
    Err(last)
}

#[test]
fn every_rule_has_a_broken_provider() {
    let faults = faults::all().into_iter().map(|it| it.0);
    let mut broken: Vec<_> =
        faults.chain(PARROTS.map(|it| it.0)).chain(PROGRAMS.map(|it| it.0)).collect();
    let mut rules: Vec<_> = Selection::default().rules().map(|rule| rule.name).collect();
    broken.sort_unstable();
    rules.sort_unstable();
    assert_eq!(broken, rules);
}

#[test]
fn faults_in_commands_and_reports_are_caught() {
    let faults = faults::all();
    let missed: Vec<_> = std::thread::scope(|scope| {
        let try_all = |part: &[(&str, Fault)]| -> Vec<_> {
            part.iter().filter_map(|(rule, fault)| catches(rule, *fault).err()).collect()
        };
        let parts: Vec<_> = faults.chunks(14).map(|it| scope.spawn(move || try_all(it))).collect();
        parts.into_iter().flat_map(|part| part.join().unwrap()).collect()
    });
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn without_a_fault_the_same_provider_passes_those_rules() {
    let faults = faults::all();
    // It runs no program, and cannot rejoin.
    let applies = |rule: &&str| !rule.starts_with("remote.") && *rule != "secrets.arguments";
    let rules: Vec<_> = faults.iter().map(|it| it.0).filter(applies).collect();
    let (results, _) = check(saboteur(SOUND), &rules, 60);
    let unpassed: Vec<_> =
        results.rules.iter().filter(|it| it.verdict != Verdict::Passed).collect();
    assert!(unpassed.is_empty(), "{unpassed:#?}");
}

#[test]
fn faults_in_a_dialect_are_caught() {
    for (rule, parrot) in PARROTS {
        for (parrot, verdict) in [(parrot, Verdict::Failed), (Parrot::Sound, Verdict::Passed)] {
            let (results, _) = check(Engine::new(parrot), &[rule], 60);
            assert_eq!(results.rules[0].verdict, verdict, "{results:?}");
        }
    }
}

#[test]
fn faults_in_a_program_are_caught() {
    for (rule, script) in PROGRAMS {
        let command = serde_json::json!(["sh", "-c", script, HOSTLER]);
        let world =
            World::with_config(&format!("[providers.it]\nkind = 'acp'\ncommand = {command}"));
        let output = world.hostler(&["check", "it", "--json", "--rule", rule]).exits(1);
        assert_eq!(output.unpassed_rules().names("failed"), [rule]);
    }
}

#[test]
fn a_recording_keeps_a_leak_but_not_the_secret() {
    let world = World::with_config("");
    for rule in ["secrets.state", "secrets.arguments"] {
        let (results, recording) = check(saboteur(fault_of(rule)), &[rule], 8);
        recording.write(&world.path("recording")).unwrap();
        let text = world.read("recording");
        assert!(text.contains("[redacted]") && !text.contains("made-up-"), "{text}");
        assert!(!format!("{results:?}").contains("made-up-"));
    }
}

#[test]
fn junit_holds_a_providers_words_as_text() {
    let (results, _) = check(saboteur(fault_of("turn.completes")), &["turn"], 60);
    let xml = results.to_junit();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let tagged = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    let message = tagged("failure").next().unwrap().attribute("message").unwrap();
    assert_eq!(message, r#"the turn failed: <it> & "failed" \u{1b}[2J (unknown)"#);
    assert_eq!(["testcase", "failure", "skipped"].map(|name| tagged(name).count()), [4, 1, 3]);
}
