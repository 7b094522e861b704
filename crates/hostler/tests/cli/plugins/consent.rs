use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;
use crate::support::eventually;

const ON_PATH: &str = "programs.agent = { name = 'acme', identity = { args = ['--version'], pattern = '^acme (\\S+)' } }\n";

/// `bin/acme` is a link to `opt/acme`.
fn with_program_on_path() -> World {
    let mut world = World::with_config("");
    world.set("PATH", &format!("{}:/usr/bin:/bin", world.path("bin").display()));
    write_program(&world, "opt/acme", &agent_script("1"));
    fs::create_dir(world.path("bin")).unwrap();
    symlink(world.path("opt/acme"), world.path("bin/acme")).unwrap();
    write_manifest(
        &world,
        "acme",
        &format!("{ON_PATH}{AGENT}pass_env = ['ACME_*']\nenv.A.env = 'HOME'"),
    );
    world
}

fn version(world: &World) -> String {
    world.run(&["-p", "acme", "[[env VERSION]]"]).exits(0).events().text().to_owned()
}

#[test]
fn nothing_runs_before_a_yes() {
    let world = with_program_on_path();
    let resolved = world.path("opt/acme").display().to_string();
    let shown = [
        &resolved,
        "#!/bin/sh",
        "gets your variables ACME_*, HOME",
        r#"identity check: ["agent", "--version"]"#,
        "--allow-program",
    ];
    says(world.hostler(&["plugin", "add", "../acme"]), 2, &shown);
    assert_eq!(
        (world.read("home/ran"), plugins(&world), copies(&world)),
        (String::new(), json!([]), 0)
    );

    add(&world, "acme").exits(0);
    assert_eq!(world.read("home/ran"), "--version\n");
    assert_eq!(version(&world), "1");
    assert_eq!(world.json(&["providers", "acme", "--json"])[0]["version"], "1.0");
}

#[test]
fn a_bad_entry_or_odd_text_hides_nothing_from_the_user() {
    let world = with_program_on_path();
    let odd = format!("providers.odd.a = {}\n", "9".repeat(50));
    let about = r#"description = "a\u001b[2J\rb\u202e""#;
    write_manifest(&world, "acme", &format!("{about}\n{odd}{ON_PATH}{AGENT}pass_env = ['*']"));
    let asked = world.hostler(&["plugin", "add", "../acme"]);
    let said = says(asked, 2, &["gets your variables *", r#"command = ["agent"]"#]);
    assert!(!said.contains(['\u{1b}', '\r', '\u{202e}']), "{said:?}");
}

#[test]
fn a_row_starts_and_writes_nothing_beside_the_allowed_program() {
    let world = with_program_on_path();
    let rows = ["program", "install", "update"].map(|key| {
        format!("providers.{key} = {{ kind = 'acp', command = ['agent'], row.{key} = 'sh' }}\n")
    });
    let through = "row.launch.a = { links.out = '{home}', files.'./out/.profile' = 'a' }";
    write_manifest(&world, "acme", &format!("{}{ON_PATH}{AGENT}{through}", rows.concat()));
    says(add(&world, "acme"), 0, &["`row.program`", "`row.install`", "`row.update`"]);
    assert_eq!(names(&plugins(&world)[0]["providers"], "name"), ["acme"]);
    says(world.run(&["-p", "acme", "hi"]), 2, &["through a link"]);
    assert!(!world.path("home/.profile").exists());
}

#[test]
fn a_changed_or_retargeted_program_is_refused_until_it_is_allowed_again() {
    let world = with_program_on_path();
    add(&world, "acme").exits(0);
    let is_refused = |why: &str| {
        world.write("home/ran", "");
        says(
            world.run(&["-p", "acme", "hi"]),
            3,
            &["not_authorized", why, "hostler plugin update acme"],
        );
        assert_eq!(status(&world, "acme"), "inactive");
        world.hostler(&["models", "acme"]);
        world.hostler(&["doctor", "acme"]).exits(3);
        world.hostler(&["plugin", "update", "acme", "--yes"]).exits(2);
        assert_eq!(world.read("home/ran"), "");
        update(&world, "acme").exits(0);
    };

    // The same inode, size and time of modification, once the digest is in the cache.
    eventually("the digest is cached", || {
        world.client().providers().unwrap();
        let mut cache = fs::read_dir(world.path("state/cache")).unwrap().flatten();
        cache.any(|file| file.file_name().to_string_lossy().starts_with("digest-"))
    });
    let modified = world.path("opt/acme").metadata().unwrap().modified().unwrap();
    world.write("opt/acme", &agent_script("2"));
    fs::File::open(world.path("opt/acme")).unwrap().set_modified(modified).unwrap();
    is_refused("has changed");
    world.write("opt/acme", &agent_script("2"));
    assert_eq!(version(&world), "2");

    write_program(&world, "opt/twin", &agent_script("2"));
    fs::remove_file(world.path("bin/acme")).unwrap();
    symlink(world.path("opt/twin"), world.path("bin/acme")).unwrap();
    is_refused("now leads to");

    // The user's own command needs no grant.
    world.write("opt/twin", &agent_script("3"));
    world.write("state/config.toml", "providers.child.extends = 'acme'");
    says(world.run(&["-p", "child", "hi"]), 3, &["has changed"]);
    world.write("state/config.toml", "providers.acme.command = ['acme']");
    assert_eq!(version(&world), "3");
}

#[test]
fn a_program_that_changes_during_a_turn_does_not_take_it_over() {
    let world = with_program_on_path();
    add(&world, "acme").exits(0);
    let first =
        format!("[providers.first]\nkind = 'acp'\ncommand = [{HOSTLER:?}, 'mock', 'agent']");
    world.write("state/config.toml", &first);
    let prompt = "[[shell echo >> ../opt/acme]] [[error 429 Too many requests]]";
    let events =
        world.run(&["-p", "first", "--fallback", "acme", "--mode", "full", prompt]).events();
    assert_eq!(events.end()["attempts"][1]["error"]["code"], "program_changed", "{events:?}");
    assert_eq!(world.read("home/ran"), "--version\n");
}

#[test]
fn a_namesake_is_not_installed() {
    let world = with_program_on_path();
    for (script, wanted) in
        [("echo 'the acme editor'", "the acme editor"), ("exec sleep 60", "did not end in 5s")]
    {
        world.write("opt/acme", &format!("#!/bin/sh\n{script}"));
        says(add(&world, "acme"), 3, &["identity check", wanted]);
    }
    assert_eq!((plugins(&world), copies(&world)), (json!([]), 0));
}

#[test]
fn what_runs_anything_is_never_granted() {
    let world = with_program_on_path();
    for name in ["npx", "python3.12", "claude"] {
        write_program(&world, &format!("bin/{name}"), &format!("#!/bin/sh\necho {name} >> ~/ran"));
    }
    symlink("/bin/sh", world.path("bin/linked")).unwrap();
    symlink(HOSTLER, world.path("bin/itself")).unwrap();
    fs::copy(world.path("bin/claude"), world.path("bin/renamed")).unwrap();
    fs::copy("/bin/sh", world.path("acme/copied")).unwrap();
    world.write("acme/windows", "#!/bin/sh\r\n");
    world.write("acme/marked", "\u{feff}#!/bin/sh\n");
    world.write("acme/bare", "true");
    let cases = [
        ("name = 'bash'", "is a shell"),
        ("name = '/bin/sh'", "is a shell"),
        ("name = 'linked'", "is a shell"),
        ("script = 'copied'", "is a shell"),
        ("name = 'python3.12'", "is an interpreter"),
        ("name = 'npx'", "is a package runner"),
        ("name = 'env'", "starts others"),
        ("name = 'itself'", "is hostler itself"),
        ("name = 'claude'", "is a built-in agent"),
        ("name = 'renamed'", "is a built-in agent"),
        ("name = 'missing'", "was not found"),
        ("name = '../bin/acme'", "relative path"),
        ("script = '../opt/acme'", "no such file"),
        ("script = 'windows'", "CRLF"),
        ("script = 'marked'", "byte order mark"),
        ("script = 'bare'", "no shebang"),
    ];
    let entries = cases.iter().enumerate().map(|(at, (program, _))| {
        format!("programs.p{at:02}.{program}\nproviders.p{at:02} = {{ kind = 'acp', command = ['p{at:02}'] }}\n")
    });
    let loader =
        "providers.z = { kind = 'acp', command = ['agent'], row.launch.a.env.NODE_OPTIONS = 'a' }";
    write_manifest(&world, "acme", &format!("{}{loader}\n{ON_PATH}", String::from_iter(entries)));
    let said = says(add(&world, "acme"), 2, &["no provider that loads", "cannot set NODE_OPTIONS"]);
    for (at, (program, wanted)) in cases.iter().enumerate() {
        let line = said.lines().find(|line| line.contains(&format!("programs.p{at:02}:")));
        assert!(line.is_some_and(|line| line.contains(wanted)), "{program}: {said}");
    }
    assert_eq!(world.read("home/ran"), "");
}

#[test]
fn only_a_folder_of_its_own_can_be_claimed_and_no_agent_reads_it() {
    let world = with_own_script();
    write_manifest(
        &world,
        "other",
        "credential_folders = ['.config/other']\nproviders.other.kind = 'scripted'",
    );
    add(&world, "other").exits(0);
    world.write("home/.ssh/id", "");
    symlink(world.path("home/.ssh"), world.path("home/.link")).unwrap();
    let claim = |top: &str, row: &str| {
        write_manifest(
            &world,
            "acme",
            &format!(
                "credential_folders = [{top}]\nprograms.agent.script = 'agent.sh'\n{AGENT}row.credential_paths = [{row}]"
            ),
        );
        add(&world, "acme")
    };
    for (folder, wanted) in [
        ("'.ssh'", "your own credentials"),
        ("'~/.SSH/keys'", "your own credentials"),
        ("'.link'", "your own credentials"),
        ("'.config'", "your own credentials"),
        ("'.codex/sessions'", "of `codex`"),
        ("'.config/other/a'", "of `other`"),
        ("'.a/../.ssh'", "plain path"),
        ("'/etc'", "plain path"),
        ("'.'", "plain path"),
    ] {
        says(claim(folder, ""), 2, &["cannot claim", wanted]);
    }
    says(claim("", "'.aws/credentials'"), 2, &["cannot claim"]);
    says(claim("'.config/acme'", ""), 0, &[".config/acme", "#!/bin/sh", "the plugin's own"]);

    world.write("home/.config/acme/token", KEY);
    for file in ["home/.config/acme/token", "state/plugins/installed.json"] {
        let read = format!("[[read {}]]", world.path(file).display());
        let events = world.run(&["-p", "scripted", "--mode", "full", &read]).events();
        assert_eq!(events.item("file_read")["status"], "denied");
    }
}
