//! Links the binary at a fixed address on Linux. Each live thread is a process, and in each the loader would otherwise
//! rewrite a megabyte of pointers, which takes milliseconds and cannot be shared.
#![allow(clippy::print_stdout, reason = "that is how a build script talks to cargo")]

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=HOSTLER_PIE");
    let has = |name, wanted| env::var(name).is_ok_and(|all| all.split(',').any(|it| it == wanted));
    let uses_glibc = has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu");
    let is_static = has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if uses_glibc && !is_static && !has("HOSTLER_PIE", "1") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
