//! A rule on the first line, and a shell command on the others.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (rule, command) = text.split_once('\n').unwrap_or(("", text));
    let is_allowed =
        |allow: &[&str], deny: &[&str]| hostler_host::fuzzing::allows(command, allow, deny);
    let by_default = is_allowed(&[], &[]);
    assert!(is_allowed(&[rule], &[]) || !by_default, "an allow rule took something away");
    assert!(!is_allowed(&[], &[rule]) || by_default, "a deny rule allowed something");
});
