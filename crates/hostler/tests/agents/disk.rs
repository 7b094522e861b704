//! A disk that is really full, or read-only. Mounting one needs the namespaces that the seal needs too.

use crate::support::{HOSTLER, Output, Running, World, eventually, is_alive};

/// hostler's home is a file system of 2 MiB, in a mount namespace that lasts as long as its holder.
struct SmallDisk {
    world: World,
    holder: Running,
}

impl SmallDisk {
    fn new() -> Self {
        let world = World::with_config(&format!(
            "default_provider = 'fake'\n[providers.fake]\nkind = 'acp'\ncommand = [{HOSTLER:?}, 'mock', 'agent']"
        ));
        let script = "cp $HOSTLER_HOME/config.toml . && mount -t tmpfs -o size=2m disk $HOSTLER_HOME && \
                      mv config.toml $HOSTLER_HOME && echo mounted && exec sleep 600";
        let mut holder = Running::start(
            &mut world.command_of("unshare".as_ref(), &["-Urm", "sh", "-c", script]),
        );
        assert_eq!(holder.next_line().unwrap().trim(), "mounted");
        Self { world, holder }
    }

    fn inside(&self, command: &[&str]) -> Output {
        let pid = self.holder.child.id().to_string();
        let args = [&["-t", &pid, "-U", "-m", "-w", "--preserve-credentials"], command].concat();
        Running::start(&mut self.world.command_of("nsenter".as_ref(), &args)).finish()
    }

    fn hostler(&self, args: &[&str]) -> Output {
        self.inside(&[&[HOSTLER], args].concat())
    }

    fn shell(&self, script: &str) {
        self.inside(&["sh", "-c", script]).exits(0);
    }

    fn thread_at_rest(&self) -> String {
        let events = self.hostler(&["run", "--json", "MARK-kept"]).exits(0).events();
        eventually("the runner leaves", || self.world.runner(events.thread()).is_none());
        events.thread().to_owned()
    }

    fn assert_readable(&self, thread: &str) {
        assert!(self.hostler(&["threads"]).exits(0).stdout.contains(thread));
        assert!(self.hostler(&["show", thread]).exits(0).stdout.contains("MARK-kept"));
        self.hostler(&["usage"]).exits(0);
    }

    fn assert_takes_no_turn(&self, cause: &str) {
        for args in [&["run", "-c", "refused"][..], &["run", "refused"]] {
            let stderr = self.hostler(args).exits(1).stderr;
            assert!(stderr.contains(cause), "{stderr}");
        }
    }

    fn assert_goes_on(&self, thread: &str) {
        let next = self.hostler(&["run", "--json", "--thread", thread, "[[recall]]"]).exits(0);
        assert_eq!(next.events().text(), "MARK-kept");
        eventually("the runner leaves", || self.world.runner(thread).is_none());
        let log = self.hostler(&["log", "--json", thread]).exits(0).events();
        let events: Vec<_> = serde_json::from_value(log.0.into()).unwrap();
        assert_eq!(hostler_check::grammar(&events), Ok(()));
        self.shell("test $(ls $HOSTLER_HOME/threads | wc -l) = 1");
    }
}

#[test]
fn a_disk_that_fills_up_in_a_turn_says_so_and_loses_nothing_that_was_shown() {
    let disk = SmallDisk::new();
    let thread = disk.thread_at_rest();
    disk.shell("head -c 1700000 /dev/zero >$HOSTLER_HOME/ballast");
    let run =
        disk.hostler(&["run", "--json", "-c", "[[pid]] [[say  ]] [[stream 200000 0]] [[hang]]"]);
    let mut shown = run.exits(1).events();
    let error = shown.0.pop().unwrap();
    assert!(error["error"]["message"].as_str().unwrap().contains("No space left"), "{error}");
    let agent = shown.streamed("message").split(' ').next().unwrap().parse().unwrap();
    eventually("the agent is ended", || !is_alive(agent));

    disk.shell("cat /dev/zero >>$HOSTLER_HOME/ballast; true");
    disk.assert_readable(&thread);
    disk.assert_takes_no_turn("No space left");
    disk.shell("rm $HOSTLER_HOME/ballast");
    let log = disk.hostler(&["log", "--json", &thread]).exits(0).events();
    assert!(shown.0.iter().all(|event| log.0.contains(event)));
    assert_eq!(log.end()["outcome"], "interrupted");
    disk.assert_goes_on(&thread);
}

#[test]
fn a_read_only_home_can_be_read_and_takes_no_turn() {
    let disk = SmallDisk::new();
    let thread = disk.thread_at_rest();
    disk.shell("mount -o remount,bind,ro $HOSTLER_HOME");
    disk.assert_readable(&thread);
    disk.assert_takes_no_turn("Read-only file system");
    disk.shell("mount -o remount,bind,rw $HOSTLER_HOME");
    disk.assert_goes_on(&thread);
}
