//! `hostler registry`, against registries that these tests serve on loopback.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{HOSTLER, Running, World};

/// Whole responses, by path.
type Pages = Arc<Mutex<HashMap<String, Vec<u8>>>>;

pub(crate) struct Shop {
    pub(crate) world: World,
    url: String,
    pages: Pages,
}

impl Shop {
    pub(crate) fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, pages) = (format!("http://{}", listener.local_addr().unwrap()), Pages::default());
        let served = pages.clone();
        std::thread::spawn(move || listener.incoming().for_each(|it| serve(it.unwrap(), &served)));
        let mut world = World::with_config("");
        world.set("HOSTLER_REGISTRY_URL", &format!("{url}/registry.json"));
        Self { world, url, pages }
    }

    fn respond(&self, path: &str, head: &str, body: &[u8]) {
        let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
        self.pages.lock().unwrap().insert(path.to_owned(), [head.as_bytes(), body].concat());
    }

    fn put(&self, path: &str, body: &[u8]) {
        self.respond(path, &format!("200 OK\r\nContent-Length: {}", body.len()), body);
    }

    pub(crate) fn offer(&self, agents: &[Value]) {
        let index = json!({"version": "1.0.0", "agents": agents, "extensions": []});
        self.put("/registry.json", format!("\u{feff}{index:#}").replace('\n', "\r\n").as_bytes());
    }

    /// An agent whose `RELEASE` variable is read from a second file of its archive.
    pub(crate) fn release(
        &self,
        id: &str,
        version: &str,
        change: impl FnOnce(&mut Value),
    ) -> Value {
        let script = format!("#!/bin/sh\nRELEASE=$(cat \"$1\") exec {HOSTLER:?} mock agent\n");
        self.world.write("pack/bin/agent", &script);
        self.world.write("pack/lib/version", version);
        let mut tar =
            self.world.command_of("tar".as_ref(), &["czf", "../a.tgz", "-C", "../pack", "."]);
        Running::start(&mut tar).finish().exits(0);
        let (archive, path) =
            (fs::read(self.world.path("a.tgz")).unwrap(), format!("/{id}-{version}.tar.gz"));
        self.put(&path, &archive);
        let digest = ring::digest::digest(&ring::digest::SHA256, &archive);
        let sha256: String = digest.as_ref().iter().map(|byte| format!("{byte:02X}")).collect();
        let mut binary = json!({
            "archive": format!("{}{path}", self.url), "sha256": sha256,
            "cmd": "./bin/agent", "args": ["./lib/version"], "env": {"FLAVOUR": "plain"},
        });
        change(&mut binary);
        let platform = format!(
            "{}-{}",
            std::env::consts::OS.replace("macos", "darwin"),
            std::env::consts::ARCH
        );
        entry(id, version, json!({"binary": {platform: binary, "windows-x86_64": 7}}))
    }

    #[track_caller]
    fn says(&self, variable: &str) -> String {
        let prompt = format!("[[env {variable}]]");
        self.world.run(&["-p", "acp-demo", &prompt]).exits(0).events().text().to_owned()
    }

    fn versions(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.world.path("state/registry/demo")).into_iter().flatten();
        entries.map(|it| it.unwrap().path()).filter(|path| path.is_dir()).collect()
    }
}

fn serve(mut stream: TcpStream, pages: &Pages) {
    let head = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let page = pages.lock().unwrap().get(path).cloned();
    stream
        .write_all(&page.unwrap_or(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n".into()))
        .ok();
}

fn entry(id: &str, version: &str, distribution: Value) -> Value {
    json!({"id": id, "name": "An agent", "version": version, "description": "Does\u{1b}[2J things", "distribution": distribution})
}

#[test]
fn an_agent_is_installed_updated_taken_back_and_removed() {
    let shop = Shop::new();
    let world = &shop.world;
    shop.offer(&[shop.release("demo", "1", |_| {})]);
    assert_eq!(
        world.hostler(&["registry", "install", "demo"]).exits(0).stdout,
        "acp-demo is at 1.\n"
    );
    assert_eq!([shop.says("RELEASE"), shop.says("FLAVOUR")], ["1", "plain"]);
    world.write("state/config.toml", "[providers.acp-demo]\nenv = { FLAVOUR = \"mine\" }");
    assert_eq!(shop.says("FLAVOUR"), "mine");

    let first = shop.versions();
    world.hostler(&["registry", "update"]).exits(0);
    assert_eq!(shop.versions(), first);
    for version in ["2", "3"] {
        shop.offer(&[shop.release("demo", version, |_| {})]);
        world.hostler(&["registry", "update", "acp-demo"]).exits(0);
    }
    assert_eq!((shop.says("RELEASE"), shop.versions().len()), ("3".to_owned(), 2));
    let back = world.hostler(&["registry", "update", "demo", "--previous"]).exits(0);
    assert_eq!((&*back.stdout, &*shop.says("RELEASE")), ("acp-demo is at 2. 3 is kept.\n", "2"));
    assert!(world.hostler(&["registry", "list"]).exits(0).stdout.contains("2 installed"));

    let refused = world.hostler(&["registry", "remove", "demo"]).exits(2);
    assert!(refused.stderr.contains("providers.acp-demo"), "{}", refused.stderr);
    assert_eq!(shop.says("RELEASE"), "2");
    world.write("state/config.toml", "");
    world.hostler(&["registry", "remove", "demo"]).exits(0);
    assert!(!world.path("state/registry/demo").exists());
    world.hostler(&["registry", "remove", "demo"]).exits(2);
    // A config that names the missing provider must not stand in the way.
    world.write("state/config.toml", "[providers.acp-demo]\nenabled = true");
    world.hostler(&["registry", "install", "demo"]).exits(0);
}

#[test]
fn a_download_that_fails_a_check_changes_nothing() {
    let shop = Shop::new();
    let world = &shop.world;
    shop.respond("/cut", "200 OK\r\nContent-Length: 99", b"#!");
    shop.respond("/huge", "200 OK\r\nContent-Length: 2000000000", b"#!");
    shop.respond("/loop", "302 Found\r\nLocation: /loop\r\nContent-Length: 0", b"");
    let at = |path| json!(format!("{}{path}", shop.url));
    let faults = [
        ("sha256", json!("0".repeat(64)), "but the registry lists 0000"),
        ("sha256", json!(""), "but the registry lists"),
        ("cmd", json!("./missing"), "has no file `./missing`"),
        ("cmd", json!("../download"), "would leave its folder"),
        ("cmd", json!("/bin/sh"), "would leave its folder"),
        ("env", json!({"A=B": "c"}), "acp-demo.env"),
        ("archive", at("/gone"), "404"),
        ("archive", at("/cut"), "body"),
        ("archive", at("/huge"), "over 1 GiB"),
        ("archive", at("/loop"), "too many redirects"),
        ("archive", json!(format!("file://{}", world.path("a.tgz").display())), "no https address"),
    ];
    for command in ["install", "update"] {
        let before = shop.versions();
        for (key, value, words) in &faults {
            shop.offer(&[shop.release("demo", "2", |binary| binary[key] = value.clone())]);
            let refused = world.hostler(&["registry", command, "demo"]);
            assert!(
                refused.code != Some(0) && refused.stderr.contains(words),
                "{words}: {}",
                refused.stderr
            );
            assert_eq!(shop.versions(), before);
        }
        if command == "install" {
            assert_eq!(world.json(&["registry", "list", "--installed", "--json"]), json!([]));
            shop.offer(&[shop.release("demo", "1", |_| {})]);
            world.hostler(&["registry", "install", "demo"]).exits(0);
        }
    }
    assert_eq!(shop.says("RELEASE"), "1");
}

#[test]
fn no_hash_needs_consent_and_stays_marked() {
    let shop = Shop::new();
    let world = &shop.world;
    let unhashed = |version| shop.release("demo", version, |it| it["sha256"] = Value::Null);
    shop.offer(&[unhashed("1"), shop.release("other", "1", |_| {})]);
    assert!(
        world.hostler(&["registry", "install", "demo"]).exits(2).stderr.contains("--allow-program")
    );
    assert!(shop.versions().is_empty());
    world.hostler(&["registry", "install", "demo", "--allow-program"]).exits(0);
    world.hostler(&["registry", "install", "other"]).exits(0);
    assert!(
        world.hostler(&["registry", "list", "--installed"]).stdout.contains("installed, no hash")
    );
    let unverified =
        |name| world.json(&["providers", name, "--json"])[0]["capabilities"]["unverified"].take();
    assert_eq!(
        [unverified("acp-demo"), unverified("acp-other")],
        [json!(["download"]), Value::Null]
    );

    // A yes is for one version, and its want does not hold up another agent.
    shop.offer(&[unhashed("2"), shop.release("other", "2", |_| {})]);
    assert_eq!(
        world.hostler(&["registry", "update"]).exits(2).stdout,
        "acp-other is at 2. 1 is kept.\n"
    );
    assert_eq!(shop.says("RELEASE"), "1");
}

#[test]
fn a_changed_file_stops_the_launch_until_it_is_installed_again() {
    let shop = Shop::new();
    let world = &shop.world;
    shop.offer(&[shop.release("demo", "1", |_| {})]);
    let ran = world.path("ran");
    for name in ["files/bin/agent", "files/lib/version", "pins.json"] {
        world.hostler(&["registry", "install", "demo"]).exits(0);
        assert_eq!(shop.says("RELEASE"), "1");
        let [version] = &shop.versions()[..] else { panic!("a repair keeps no damaged copy") };
        fs::write(version.join(name), format!("#!/bin/sh\ntouch {ran:?}\n")).unwrap();
        let error =
            world.run(&["-p", "acp-demo", "hi"]).exits(3).events().last("error")["error"].clone();
        assert_eq!([&error["category"], &error["code"]], ["not_authorized", "program_changed"]);
        assert!(error["hint"].as_str().unwrap().contains("hostler registry install demo"));
        world.hostler(&["providers", "acp-demo"]);
        assert!(!ran.exists());
    }
    world.write("state/registry/demo/installed.json", "{");
    let listed = world.json(&["registry", "list", "--installed", "--json"]);
    assert!(listed[0]["problem"].as_str().unwrap().contains("cannot be read"));
    world.run(&["-p", "scripted", "hi"]).exits(0);
}

#[test]
fn a_package_is_listed_with_a_line_that_runs_it_and_bad_entries_with_their_reason() {
    let mut shop = Shop::new();
    let package =
        json!({"package": "a@1", "args": ["--acp", "say \"hi\""], "env": {"FLAVOUR": "x"}});
    shop.offer(&[
        entry("demo", "1", json!({"npx": package})),
        entry("snake", "1", json!({"uvx": {"package": "b==1"}})),
        entry(
            "elsewhere",
            "1",
            json!({"binary": {"windows-x86_64": {"archive": "a", "cmd": "b"}}}),
        ),
        shop.release("../up", "1", |_| {}),
        json!({"id": "half"}),
    ]);
    shop.world.set("PATH", &format!("{}:/usr/bin:/bin", shop.world.path("bin").display()));
    let world = &shop.world;
    let listing = world.hostler(&["registry", "list"]).exits(0).stdout;
    for words in ["no build for", "missing field", "its id is not", r#"command = ["uvx", "b==1"]"#]
    {
        assert!(listing.contains(words) && !listing.contains('\u{1b}'), "{words}:\n{listing}");
    }
    for id in ["demo", "elsewhere", "../up", "half", "unknown"] {
        world.hostler(&["registry", "install", id]).exits(2);
    }
    assert!(!world.path("state/registry").exists());

    world.write("state/config.toml", &listing[listing.find("[providers]").unwrap()..]);
    world.write(
        "bin/npx",
        &format!("#!/bin/sh\nWORDS=\"$FLAVOUR $*\" exec {HOSTLER:?} mock agent\n"),
    );
    fs::set_permissions(world.path("bin/npx"), fs::Permissions::from_mode(0o700)).unwrap();
    assert_eq!(shop.says("WORDS"), "x --yes a@1 --acp say \"hi\"");
}

#[test]
fn a_taken_name_is_refused_naming_its_owner() {
    let shop = Shop::new();
    let world = &shop.world;
    shop.offer(&[shop.release("demo", "1", |_| {})]);
    let refuses = |args: &[&str], owner: &str| {
        let stderr = world.hostler(args).exits(2).stderr;
        assert!(stderr.contains("is taken by") && stderr.contains(owner), "{stderr}");
    };
    let (install, folder) = (["registry", "install", "demo"], world.path("acme"));
    let add = ["plugin", "add", folder.to_str().unwrap()];
    let table = "[providers.acp-demo]\nkind = 'openai-chat'\nbase_url = 'http://127.0.0.1:9'";
    world.write("state/config.toml", table);
    refuses(&install, "config.toml");
    world.write("state/config.toml", "");
    world.write("acme/hostler-plugin.toml", &format!("id = 'acme'\napi = 1\n{table}"));
    world.hostler(&add).exits(0);
    refuses(&install, "plugin `acme`");
    assert!(shop.versions().is_empty());
    world.hostler(&["plugin", "remove", "acme"]).exits(0);
    world.hostler(&install).exits(0);
    refuses(&add, "hostler registry");
}

#[test]
fn an_update_comes_from_the_registry_of_the_install() {
    let (usual, own) = (Shop::new(), Shop::new());
    own.offer(&[own.release("demo", "1", |_| {})]);
    let url = format!("{}/registry.json", own.url);
    usual.world.hostler(&["registry", "install", "demo", "--url", &url]).exits(0);
    own.offer(&[own.release("demo", "2", |_| {})]);
    usual.offer(&[usual.release("demo", "9", |_| {})]);
    assert_eq!(usual.world.json(&["registry", "update", "--json"])[0]["installed"]["version"], "2");
}

#[test]
fn the_example_runs_as_its_readme_says() {
    let (mut shop, folder) =
        (Shop::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/registry"));
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    shop.put(
        "/registry.json",
        read("registry.json").replace("http://127.0.0.1:8765", &shop.url).as_bytes(),
    );
    shop.put("/demo-agent", read("demo-agent").as_bytes());
    shop.world
        .set("PATH", &format!("{}:/usr/bin:/bin", Path::new(HOSTLER).parent().unwrap().display()));
    let readme = read("README.md");
    let steps: Vec<_> = readme.lines().filter(|line| line.starts_with("hostler ")).collect();
    let mut shell = shop.world.command_of("sh".as_ref(), &["-ec", &steps.join("\n")]);
    let shown = Running::start(&mut shell).finish().exits(0).stdout;
    assert!(shown.ends_with("Hello from the registry\nRemoved acp-demo.\n"), "{shown}");
}
