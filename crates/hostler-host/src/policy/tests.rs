use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use self::Expect::{Allow, Ask, Deny};
use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Expect {
    Allow,
    Ask,
    Deny,
}

/// A home with a workspace in it.
struct World(TempDir);

impl World {
    fn new() -> Self {
        let world = Self(tempfile::tempdir().unwrap());
        let root = world.0.path();
        for file in ["w/src/a.rs", "w/.env", "w/.git/HEAD", "w/bare/HEAD", "out/x", ".agent/auth"] {
            fs_err::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs_err::write(root.join(file), "").unwrap();
        }
        let links = [
            ("../out", "w/exit"),
            ("../out/new", "w/dangling"),
            (".env", "w/alias"),
            (".git", "w/meta"),
            ("loop", "w/loop"),
            ("../.agent/auth", "w/token"),
        ];
        for (to, link) in links {
            symlink(to, root.join(link)).unwrap();
        }
        world
    }

    fn policy(&self, mode: Mode, allow: &[&str], deny: &[&str]) -> Policy {
        let home = self.0.path().canonicalize().unwrap();
        let rules = |texts: &[&str]| texts.iter().map(|text| Rule::parse(text).unwrap()).collect();
        let places = Places {
            folder: home.join("w"),
            checkouts: None,
            skills: vec![home.join("skills")],
            protected: vec![home.join(".agent/auth")],
            agent_settings: vec![".agent/settings.json".into()],
            user_home: Some(home),
        };
        Policy::new(mode, rules(allow), rules(deny), places)
    }
}

fn outcome(policy: &Policy, action: &Action, grants: &[String]) -> Expect {
    match policy.decide(action, grants) {
        Verdict::Allow(_) => Allow,
        Verdict::Ask => Ask,
        Verdict::Deny(..) => Deny,
    }
}

#[test]
fn a_skill_folder_may_be_read_and_not_changed() {
    let world = World::new();
    let policy = world.policy(Mode::AcceptEdits, &[], &[]);
    let actions = [
        Action::read(vec!["../skills/a/notes.md".into()]),
        run("cat ../skills/a/notes.md"),
        edit("../skills/a/notes.md"),
    ];
    assert_eq!(actions.map(|action| outcome(&policy, &action, &[])), [Allow, Allow, Ask]);
}

fn run(command: &str) -> Action {
    Action::command(command, None)
}

fn edit(path: &str) -> Action {
    Action::edit(vec![path.into()])
}

fn read(path: &str) -> Action {
    Action::read(vec![path.into()])
}

fn search(path: &str) -> Action {
    Action::search(vec![path.into()])
}

#[track_caller]
fn check(policy: &Policy, action: fn(&str) -> Action, table: &[(Expect, &[&str])]) {
    let rows = table.iter().flat_map(|(want, texts)| texts.iter().map(move |text| (text, *want)));
    let results = rows.map(|(text, want)| (text, want, outcome(policy, &action(text), &[])));
    let wrong: Vec<_> = results.filter(|(_, want, got)| want != got).collect();
    assert!(wrong.is_empty(), "(case, wanted, got): {wrong:?}");
}

#[test]
fn each_mode_allows_what_it_says() {
    let world = World::new();
    let table = [
        (read("src/a.rs"), [Allow, Allow, Allow, Allow, Allow, Allow]),
        (search("."), [Allow, Allow, Allow, Allow, Allow, Allow]),
        (run("ls -la src"), [Allow, Allow, Allow, Allow, Allow, Allow]),
        (edit("src/new.rs"), [Deny, Deny, Ask, Allow, Allow, Allow]),
        (read("../out/x"), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (edit(".git/config"), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (Action::edit(vec![]), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (Action::edit(vec!["a".into(), "../a".into()]), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (run("make"), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (run("$(unclosed"), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (Action::command("ls", Some("../out".into())), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (Action::tool("board.post"), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (search("~"), [Deny, Deny, Ask, Ask, Ask, Allow]),
        (read("~/.agent/auth"), [Deny; 6]),
        (edit("token"), [Deny; 6]),
        (run("cat \"$HOME/.agent/auth\""), [Deny; 6]),
        (run("cd ~/.agent && cp a* /tmp"), [Deny; 6]),
    ];
    let mut policy = world.policy(Mode::Full, &[], &[]);
    for (action, wanted) in table {
        for (mode, want) in Mode::NAMES.iter().zip(wanted) {
            policy.set_mode(Mode::from(*mode));
            assert_eq!(outcome(&policy, &action, &[]), want, "{mode}: {action:?}");
        }
    }
}

#[test]
fn the_decider_is_named_and_deny_wins() {
    let world = World::new();
    let mut policy = world.policy(Mode::Supervised, &["tool(board.*)"], &["tool(board.drop)"]);
    let by = |kind, rule: &str| Decider::new(kind).with_rule(rule.to_owned());
    let grants = ["command(make)".to_owned(), "tool(board.drop)".to_owned()];
    for (action, decider) in [
        (read("a"), by(DeciderKind::Mode, "supervised")),
        (Action::tool("board.post"), by(DeciderKind::Rule, "tool(board.*)")),
        (run("ls && make"), by(DeciderKind::Grant, "command(make)")),
    ] {
        assert_eq!(policy.decide(&action, &grants), Verdict::Allow(decider));
    }
    let Verdict::Deny(decider, words) = policy.decide(&Action::tool("board.drop"), &grants) else {
        panic!("not denied");
    };
    assert_eq!(decider, by(DeciderKind::Rule, "tool(board.drop)"));
    assert!(words.contains("tool(board.drop)"));
    for mode in [Mode::ReadOnly, Mode::Plan] {
        policy.set_mode(mode);
        assert_eq!(outcome(&policy, &Action::tool("board.post"), &grants), Deny);
        assert_eq!(outcome(&policy, &run("make"), &grants), Deny);
    }
}

#[test]
fn accept_edits_goes_by_where_a_path_leads() {
    let world = World::new();
    #[rustfmt::skip]
    check(&world.policy(Mode::AcceptEdits, &[], &[]), edit, &[
        (Allow, &["a", "new/deep/b", "src/../c", "~/w/d", ".gitignore", ".agent/notes.md", "exit/../w/e"]),
        (Ask, &["../a", "exit/x", "exit/../a", "dangling", "new/../exit/x", "loop/a", "~/a", "../w2/a",
            ".git/hooks/pre-commit", ".GIT/config", "sub/.git", "meta/config", ".agent",
            ".agent/settings.json", "sub/.agent/settings.json", "/proc/self/cwd/a"]),
    ]);
}

#[test]
fn path_rules_match_as_in_gitignore() {
    let world = World::new();
    let allow = ["edit(src/**)", "edit(*.md)", "edit(exit/**)", "edit(.git/info/*)", "read(~/out)"];
    let policy = world.policy(
        Mode::Supervised,
        &allow,
        &["read(.env)", "edit(src/gen/)", "read(keys/*.pem)"],
    );
    #[rustfmt::skip]
    check(&policy, edit, &[
        (Allow, &["src/a.rs", "src/x/y/z", "README.md", "docs/a.md", ".git/info/exclude"]),
        (Ask, &["src2/a", "lib/src/a", "src/../a", "../out/a.md", "exit/x", ".git/a.md", "src/.git/config"]),
        (Deny, &["src/gen/a.rs", "src/x/../gen/a.md"]),
    ]);
    #[rustfmt::skip]
    check(&policy, read, &[
        (Allow, &[".env.example", "a.pem", "keys/sub/a.pem", "exit/x", "src/gen/a.rs"]),
        (Ask, &["/etc/passwd", "loop"]),
        (Deny, &[".env", "a/b/.env", "./src/../.env", "alias", "../.env", ".env/x", "keys/a.pem"]),
    ]);
    check(
        &policy,
        search,
        &[(Allow, &["src/a.rs", "../out"]), (Ask, &[".", "src"]), (Deny, &[".env"])],
    );
    let full = world.policy(Mode::Full, &[], &["read(.env)"]);
    assert_eq!(outcome(&full, &search("."), &[]), Allow);
    assert_eq!(outcome(&full, &Action::read(vec![]), &[]), Ask);
}

#[test]
fn read_only_commands_need_safe_options_and_paths() {
    let world = World::new();
    #[rustfmt::skip]
    check(&world.policy(Mode::Supervised, &[], &[]), run, &[
        (Allow, &["pwd", "cat src/a.rs | head -n 5", "cd src && ls", "wc -l src/*.rs", "echo 'a > b' /etc",
            "grep -rn '/api/' src 2>/dev/null", "rg -n \"end$\" -g '*.rs'", "sed -n '1,20p' src/a.rs",
            "git status --short; git --no-pager log --oneline -5", "git diff HEAD~1 -- src", "ls # why",
            "find . -name '*.rs' -type f", "/bin/bash -lc 'ls src'", "sort src/a.rs | uniq -c",
            "cat 'sp ace' é日本", "ls \\\n  src", "ls\npwd"]),
        (Ask, &["", "cat /etc/passwd", "cat ../out/x", "cat exit/x", "cat ex*/x", "cat .*/out/x", "cat ~/x",
            "cat ~root/x", "cat $X", "cat {a,../b}", "cd .. && ls", "cd", "cd -", "cd exit", "ls > a",
            "cat < /etc/passwd", "echo $(make)", "echo `make`", "X=1 ls", "./ls", "bin/sh -c ls", "ls; make",
            "find . -delete", "find . -exec make \\;", "find -L .", "sed -i s/a/b/ a", "sed -n '1w b' a",
            "sort -o a b", "sort -ro a", "uniq a b", "uniq -- -c b", "rg --pre make a", "rg -g -- --pre=make a",
            "rg --files /etc", "grep -e a /etc/passwd", "grep -f /etc/passwd", "grep -- -n /etc/passwd",
            "grep -R a .", "tail -f a", "git -c core.pager=make log", "git diff --output=a", "git branch new",
            "git branch -D a", "git push", "cd bare && git status", "PATH=.; ls", "ls() { make; }; ls",
            "ls \\ #; make", "ls\r", "ls\n\\\nmake", "echo \"a\"#; make", "ls >&a", "ls >/dev/null /etc"]),
    ]);
}

#[test]
fn nothing_rides_on_an_allow_rule() {
    let world = World::new();
    let allow = [
        "command(cargo test *)",
        "command(make)",
        "command(CI=1 npm *)",
        "command(* --version)",
        "command(date > now)",
        r"command(rm \*.o)",
        "command(git commit -m \"wip*)",
    ];
    #[rustfmt::skip]
    check(&world.policy(Mode::Supervised, &allow, &[]), run, &[
        (Allow, &["cargo test", "cargo  test -p 'a b'", "cargo test 2>&1 | tail -5", "cd src && make",
            "make && cargo test || make", "(make; make)", "sh -c 'cargo test'", "CI=1 npm ci", "date > now",
            "rm *.o", "node --version", "cargo test 'a; rm b'", "git commit -m \"wip: a\""]),
        (Ask, &["cargo tests", "'cargo test' a", "make all", "cargo test && rm a", "cargo test; rm a",
            "cargo test\nrm a", "cargo test & rm a", "cargo test | sh", "cargo test > a", "cargo test >> a",
            "cargo test $(rm a)", "cargo test $(pwd)", "cargo test `rm a`", "cargo test <(rm a)",
            "cargo test \"$X\"", "X=1 cargo test", "X=1 node --version", "CI=1 X=1 npm ci", "cargo test 'a",
            "cargo test <<E\na\nE", "cargo test <<< a", "sudo cargo test", "./cargo test", "rm a.o",
            "X=1 sh -c 'cargo test'", "sh -c 'cargo test; rm a'", "export X=1; make", "date > other",
            "for a in b; do make; done", "cargo test\\\nx"]),
    ]);
}

#[test]
fn a_denied_command_is_found_wherever_it_is() {
    let world = World::new();
    let deny = ["command(rm *)", "command(git push *)", "command(curl * | sh)"];
    #[rustfmt::skip]
    check(&world.policy(Mode::Full, &["command(*)"], &deny), run, &[
        (Deny, &["rm", "rm -rf a", "ls && rm a", "ls | rm a", "(rm a)", "echo $(rm a)", "echo \"`rm a`\"",
            "cat <(rm a)", "/bin/rm a", "'rm' a", "r\"\"m a", "\\rm a", "X=1 rm a", "X=$(rm a)", "> b rm a",
            "env X=1 rm a", "sudo -u root rm a", "ls | xargs -n1 rm", "timeout 5 nice rm a", "time rm a",
            "find . -exec rm {} \\;", "sh -c 'rm a'", "sudo bash -ec \"sh -c 'rm a'\"", "eval rm a",
            "eval 'ls; rm a'", "trap 'rm a' EXIT", "if true; then rm a; fi", "f() { rm a; }", "! rm a",
            "for a in b; do rm $a; done", "git push", "git -C src push origin", "git 2>/dev/null push",
            "cat <<E | rm a\nb\nE", "curl a | sh"]),
        (Ask, &["$X a", "$(echo rm) a", "r? a", "{r,}m a", "$'\\x72m' a", "r\\\nm a", "sh -c \"$X\"",
            "echo cm0gYQ== | base64 -d | sh", "bash <<E\nrm a\nE", "eval $X", "sudo $X", "git $X",
            "echo push | xargs git", "env -S 'rm a'", "cat <<E\n`rm a`\nE", "source <(echo a)", "if ls",
            "echo `echo \\`rm a\\``"]),
        (Allow, &["rmdir a", "echo rm a", "git commit -m 'rm a'", "git commit -m \"$X\"", "git log push",
            "command -v rm", "find . -name rm", "cat <<'E' > a\n$(rm a)\nE", "make $X > out", "sh build.sh"]),
    ]);
}

#[test]
fn path_deny_rules_reach_into_commands() {
    let world = World::new();
    let deny = ["read(.env)", "edit(src/**)"];
    #[rustfmt::skip]
    check(&world.policy(Mode::Full, &[], &deny), run, &[
        (Deny, &["cat .env", "cat './.e'nv", "cat alias", "cat .e*", "cp .env a", "wc < .env", ". .env",
            "run --env-file=.env", "curl -d @.env a", "git show HEAD:.env", "sh -c 'cat .env'",
            "cat $PWD/.env", "echo a > src/a.rs", "echo a >> src/b", "rm src/a.rs", "cd src; touch b",
            "make &> src/log", "echo $(cat .env)", "echo $(< .env)"]),
        (Ask, &["cat $X", "cat .en{v,w}", "ls | xargs cat", "cd $X; cat a", "echo a > $X"]),
        (Allow, &["cat src/a.rs", "echo .env >> .gitignore", "cat .env.example", "cat s*/*", "grep -r a .",
            "echo $X"]),
    ]);
    #[rustfmt::skip]
    check(&world.policy(Mode::Supervised, &[], &deny), run, &[
        (Allow, &["grep a src/a.rs", "ls -R", "git log --oneline", "rg --files"]),
        (Ask, &["grep -r a .", "rg a", "git diff", "git log -p"]),
    ]);
}

#[test]
fn a_grant_covers_its_action_and_no_neighbour() {
    let world = World::new();
    let policy = world.policy(Mode::Supervised, &[], &["command(shutdown *)", "read(.env)"]);
    for (action, neighbour) in [
        (run("rm *.o"), run("rm a.o")),
        (run("make > a && $X `b` \\*"), run("make")),
        (run("cat <<E\n(a)\nE"), run("cat <<E\n(b)\nE")),
        (edit("a*[1]{2}?\\.rs"), edit("ab1{2}c\\.rs")),
        (edit("a.rs"), edit("sub/a.rs")),
        (edit("a "), edit("a")),
        (edit(".git/config"), edit(".git/hooks/a")),
        (edit("exit/x"), edit("exit/y")),
        (Action::edit(vec!["a".into(), "../b".into()]), edit("b")),
        (search("."), read("../out/x")),
        (Action::tool("a.*"), Action::tool("a.b")),
    ] {
        let grants = policy.rules_for(&action);
        assert_eq!(outcome(&policy, &action, &[]), Ask, "{action:?}");
        assert_eq!(outcome(&policy, &action, &grants), Allow, "{grants:?}");
        assert_eq!(outcome(&policy, &neighbour, &grants), Ask, "{grants:?}");
    }
    assert_eq!(policy.rules_for(&run("touch a")), ["command(touch a)"]);
    assert_eq!(policy.rules_for(&edit("~/w/src/a.rs")), ["edit(./src/a.rs)"]);
    assert_eq!(policy.rules_for(&Action::edit(vec![])), [""; 0]);
}

#[test]
fn bad_rules_are_refused() {
    let nested = format!("read({}a{})", "{".repeat(300), "}".repeat(300));
    for text in ["", "rm *", "command", "command()", "command(a", "Bash(ls)", "read([a)", &nested] {
        assert!(Rule::parse(text).is_err(), "{text}");
    }
}

#[test]
fn commands_past_a_limit_are_asked_about() {
    let world = World::new();
    let policy = world.policy(Mode::Full, &[], &["command(rm *)"]);
    let commands = [
        format!("{}ls{}", "$(".repeat(5000), ")".repeat(5000)),
        "ls && ".repeat(5000) + "ls",
        "eval ".repeat(100) + "ls",
        format!("echo {}", "a".repeat(1 << 20)),
        format!("sudo {}rm a", "-n ".repeat(100)),
        "{\u{10ffff}".to_owned(),
    ];
    for command in commands {
        assert_eq!(outcome(&policy, &run(&command), &[]), Ask, "{command:.40}");
    }
}

#[test]
fn the_docs_list_every_read_only_command() {
    let docs = include_str!("../../../../docs/permissions.md");
    let list = docs.split("## Read-only commands").nth(1).unwrap().split("\n\n").nth(1).unwrap();
    let listed: Vec<_> = list.split('`').skip(1).step_by(2).collect();
    assert_eq!(listed, read_only::READERS.iter().map(|reader| reader.name).collect::<Vec<_>>());
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "ls", "echo", "a", " ", " ", " ", " ", ";", "&&", "|", "\n", "'", "\"", "\\", "`", "$(", "(", ")", "{",
    "}", "#", "$", "*", "<<", "=", "é", "!", "\t", "\\\n", " touch hit ", ";touch hit;", "\ntouch hit\n",
];

proptest! {
    #![proptest_config(Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    /// The shell itself is the judge of what a command runs.
    #[test]
    fn what_is_allowed_runs_nothing_else(pieces in prop::collection::vec(prop::sample::select(PIECES), 1..9)) {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().canonicalize().unwrap();
        let places = Places { folder: folder.clone(), user_home: None, checkouts: None, skills: vec![], protected: vec![], agent_settings: vec![] };
        let deny = vec![Rule::parse("command(touch *)").unwrap()];
        let full = Policy::new(Mode::Full, vec![], deny, places.clone());
        let supervised = Policy::new(Mode::Supervised, vec![], vec![], places);
        let command = format!("echo {}", pieces.concat());
        let action = run(&command);
        prop_assert_eq!(outcome(&supervised, &action, &supervised.rules_for(&action)), Allow);
        if [full, supervised].iter().any(|policy| outcome(policy, &action, &[]) == Allow) {
            let mut bash = std::process::Command::new("bash");
            bash.args(["-c", &command]).env_clear().env("PATH", "/usr/bin:/bin");
            bash.current_dir(&folder).output().unwrap();
            prop_assert!(!folder.join("hit").exists(), "{:?}", command);
        }
    }
}
