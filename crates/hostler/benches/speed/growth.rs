//! Time and peak memory at a usual size, and at ten times that.

use std::thread::scope;

use crate::home::{Home, peak_megabytes};
use crate::server::Server;
use crate::{timed, words};

pub(crate) fn measure() {
    for (what, usual, measure) in [
        ("turns", 100, turns as fn(&Home, usize) -> u32),
        ("readers of 20,000 deltas", 10, readers),
        ("MB in a frame", 5, |home, size| one_turn(home, &format!("[[big {}]]", size << 20))),
        ("snapshots of one tool", 2000, |home, size| {
            one_turn(home, &format!("[[snapshots {size}]]"))
        }),
    ] {
        for size in [usual, usual * 10] {
            let (home, mut pid) = (Home::new(), 0);
            let time = timed(|| pid = measure(&home, size));
            println!("{size} {what}: {time:.2?}, {:.0} MB in the runner", peak_megabytes(pid));
        }
    }
}

/// Each of these gives its runner.
fn one_turn(home: &Home, prompt: &str) -> u32 {
    home.live_thread(prompt);
    home.runners()[0]
}

fn turns(home: &Home, count: usize) -> u32 {
    let server = Server::start(home);
    let thread = server.new_thread();
    let mut follower = server.follow(&thread);
    for _ in 0..count {
        server.prompt(&thread, "[[stream 1 0]]");
        assert_eq!(follower.turn(|_| ()), words(1));
    }
    home.runners()[0]
}

fn readers(home: &Home, count: usize) -> u32 {
    let (server, whole) = (Server::start(home), &words(20_000));
    let thread = server.new_thread();
    scope(|scope| {
        for mut follower in (0..count).map(|_| server.follow(&thread)) {
            scope.spawn(move || assert!(follower.turn(|_| ()) == *whole));
        }
        server.prompt(&thread, "[[stream 20000 0]]");
    });
    println!("{count} readers: {:.0} MB in the server", peak_megabytes(server.process.id()));
    home.runners()[0]
}
