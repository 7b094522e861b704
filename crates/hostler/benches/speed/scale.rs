//! Listing, opening and continuing threads, when they are very many or one is very long.

use std::fs;
use std::io::{BufWriter, Write};

use crate::home::Home;
use crate::server::Server;
use crate::{median, timed};

pub(crate) fn measure() {
    for count in [1000, 10_000] {
        let home = &Home::new();
        let thread = &home.live_thread("hi");
        home.stop_runners();
        let log = fs::read_to_string(home.log(thread)).unwrap();
        for copy in (1..count).map(|number| format!("{number:012}")) {
            fs::create_dir(home.log(&copy).parent().unwrap()).unwrap();
            fs::write(home.log(&copy), log.replace(thread, &copy)).unwrap();
        }
        fs::remove_file(home.path().join("index.sqlite")).unwrap();
        let rebuild = timed(|| home.hostler(&["threads"]));
        println!("{count} threads: the index is rebuilt in {rebuild:.2?}");
        report(&format!("{count} threads"), home, thread);
    }

    let home = &Home::new();
    let thread = &home.live_thread("hi");
    home.stop_runners();
    pad_log(home, thread, 1 << 30);
    // A turn at the end that is of the usual size.
    home.hostler(&["run", "--thread", thread, "[[chunks a|b|c]]"]);
    report("a log of 1 GB", home, thread);
}

/// Repeats the first delta, which belongs to the first turn.
fn pad_log(home: &Home, thread: &str, bytes: usize) {
    let log = fs::read_to_string(home.log(thread)).unwrap();
    let delta = log.split_inclusive('\n').find(|line| line.contains("item.delta")).unwrap();
    let (head, tail) = log.split_at(log.find(delta).unwrap());
    let mut file = BufWriter::new(fs::File::create(home.log(thread)).unwrap());
    let padding = std::iter::repeat_n(delta, bytes / delta.len());
    for part in [head].into_iter().chain(padding).chain([tail]) {
        file.write_all(part.as_bytes()).unwrap();
    }
    file.into_inner().unwrap().sync_all().unwrap();
}

fn report(case: &str, home: &Home, thread: &str) {
    rustix::fs::sync();
    let command = |args: &[&str]| median(9, || timed(|| home.hostler(args)));
    let (list, open) = (command(&["threads"]), command(&["attach", "last"]));
    let next = command(&["run", "--continue", "hi"]);
    let server = Server::start(home);
    let get = |path: &str| median(9, || timed(|| server.get(path)));
    let (page, search) = (get("/v1/threads"), get("/v1/threads?q=nothing"));
    let (by_owner, by_metadata) = (get("/v1/threads?owner=no"), get("/v1/threads?metadata=no=1"));
    let timeline = get(&format!("/v1/threads/{thread}/timeline?limit=10"));
    println!(
        "{case}: threads {list:.0} ms, attach {open:.0}, run --continue {next:.0}; \
         over HTTP: list {page:.0}, search {search:.0}, by owner {by_owner:.0}, by metadata {by_metadata:.0}, \
         timeline {timeline:.0}"
    );
}
