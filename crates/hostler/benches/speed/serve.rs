//! What `hostler serve` costs: at rest, for each delta, and for many threads.

use std::thread::sleep;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::home::{Home, figure};
use crate::server::Server;
use crate::{median, timed, words};

const DELTAS: usize = 200_000;

pub(crate) fn measure() {
    let home = &Home::new();
    println!("server ready: {:.1} ms", median(15, || timed(|| Server::start(home))));
    let server = &Server::start(home);
    idle(server);
    turns(server);
    home.stop_runners();

    for _ in 0..100 {
        let thread = server.new_thread();
        server.prompt(&thread, "hi");
        server.follow(&thread).turn(|_| ());
    }
    let runners = home.runners();
    assert_eq!(runners.len(), 100);
    let processes = runners.into_iter().chain([server.process.id()]);
    let total: f64 = processes.map(|pid| figure(format!("/proc/{pid}/smaps_rollup"), "Pss:")).sum();
    println!("100 live threads: {:.0} MB PSS in server and runners", total / 1024.0);
}

fn idle(server: &Server) {
    let pid = server.process.id();
    let wake_ups = || -> f64 {
        let tasks = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        tasks.map(|task| figure(task.path().join("status"), "voluntary_ctxt_switches:")).sum()
    };
    // Long enough for spare threads to end.
    sleep(Duration::from_secs(11));
    let before = wake_ups();
    sleep(Duration::from_secs(20));
    let resident = figure(format!("/proc/{pid}/status"), "VmRSS:") / 1024.0;
    println!("idle server: {resident:.1} MB RSS, {} wake-ups in 20 s", wake_ups() - before);
}

fn turns(server: &Server) {
    let thread = &server.new_thread();
    let (mut follower, whole) = (server.follow(thread), words(DELTAS));
    let burst = median(7, || {
        timed(|| {
            server.prompt(thread, &format!("[[stream {DELTAS} 0]]"));
            assert!(follower.turn(|_| ()) == whole);
        })
    });
    println!("burst through serve: {:.0} deltas/s, none lost", DELTAS as f64 / burst * 1e3);

    let mut delays = Vec::new();
    server.prompt(thread, "[[clock 1000 5]]");
    follower.turn(|delta| {
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap();
        let sent = delta.split_whitespace().map(|it| Duration::from_nanos(it.parse().unwrap()));
        delays.extend(sent.map(|sent| now - sent));
    });
    delays.sort();
    let [middle, p99] = [500, 990].map(|rank| delays[rank].as_secs_f64() * 1e3);
    println!("delivery through serve: {middle:.2} ms median, {p99:.2} ms p99");
}
