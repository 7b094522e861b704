//! Twenty threads take turns from the CLI and over HTTP, while agents, runners, clients and the server are killed.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{scope, sleep};
use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::setting;
use crate::fake_with;
use crate::support::server::Served;
use crate::support::{World, eventually, signal};

const THREADS: u64 = 20;

struct Soak {
    server: Mutex<Arc<Served>>,
    world: World,
}

/// What the clients of one thread were told.
#[derive(Default)]
struct Told {
    /// Each prompt, and whether it is known to have been taken.
    prompts: Vec<(String, bool)>,
    printed: Vec<Value>,
    /// By one reader, through every restart of the server.
    streamed: Vec<Value>,
}

impl Soak {
    fn server(&self) -> Arc<Served> {
        Arc::clone(&self.server.lock().unwrap())
    }

    fn kill_something(&self, threads: &[String], rng: &mut Rng) {
        if rng.u8(..10) == 0 {
            signal(self.server().pid, Signal::KILL);
            *self.server.lock().unwrap() = Served::start(&self.world, &[]).into();
        } else if let Some(runner) = self.world.runner(rng.choice(threads).unwrap()) {
            let children = fs::read_to_string(format!("/proc/{runner}/task/{runner}/children"));
            let agent = children.unwrap_or_default().split(' ').find_map(|pid| pid.parse().ok());
            signal(agent.filter(|_| rng.bool()).unwrap_or(runner), Signal::KILL);
        }
    }

    fn send_from_cli(&self, thread: &str, prompt: String, told: &mut Told, rng: &mut Rng) {
        let client = self.world.spawn(&["run", "--json", "--thread", thread, &prompt]);
        if rng.u8(..4) == 0 {
            sleep(Duration::from_millis(rng.u64(..600)));
            signal(client.child.id(), Signal::KILL);
        }
        let output = client.finish();
        let printed = output.events().0;
        assert!(
            output.code.is_none() || printed.last().is_some_and(|it| it["type"] == "turn.ended"),
            "{}{}",
            output.stdout,
            output.stderr
        );
        told.prompts.push((prompt, !printed.is_empty()));
        told.printed.extend(printed);
    }

    fn send_over_http(&self, thread: &str, prompt: String, told: &mut Told) {
        let (call, body) = (format!("POST /v1/threads/{thread}/turns"), json!({"input": prompt}));
        let key = format!("key-{}", told.prompts.len());
        eventually("a server takes the prompt", || {
            let reply = self.server().try_open(
                &call,
                &[("Idempotency-Key", &key)],
                body.to_string().as_bytes(),
            );
            reply.inspect(|reply| assert_eq!(reply.status, 202)).is_some()
        });
        let mut turn = Value::Null;
        eventually("the turn's end is streamed", || {
            let after = told.streamed.last().map_or(json!(0), |it| it["seq"].clone()).to_string();
            let call = format!("GET /v1/threads/{thread}/events");
            let stream = self.server().try_open(&call, &[("Last-Event-ID", &after)], b"");
            stream.into_iter().flatten().any(|event| {
                if carries(&event, &prompt) {
                    turn = event["turn"].clone();
                }
                let is_end = event["type"] == "turn.ended" && event["turn"] == turn;
                told.streamed.push(event);
                is_end
            })
        });
        told.prompts.push((prompt, true));
    }

    fn work(&self, thread: &str, turns: u64, mut rng: Rng) -> Told {
        let mut told = Told::default();
        for number in 0..turns {
            let prompt = format!("{number} [[stream 20 10]]");
            if rng.bool() {
                self.send_from_cli(thread, prompt, &mut told, &mut rng);
            } else {
                self.send_over_http(thread, prompt, &mut told);
            }
        }
        told
    }

    /// Those that have this world's home in their arguments or environment.
    fn processes(&self) -> Vec<String> {
        let home = self.world.path("state").to_str().unwrap().to_owned();
        let read = |pid: &str, file| fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let is_ours = |pid: &String| {
            String::from_utf8_lossy(&[read(pid, "cmdline"), read(pid, "environ")].concat())
                .contains(&home)
        };
        let names = fs::read_dir("/proc").unwrap().flatten();
        names.filter_map(|it| it.file_name().into_string().ok()).filter(is_ours).collect()
    }

    fn server_descriptors(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.server().pid)).unwrap().count()
    }
}

fn carries(event: &Value, prompt: &str) -> bool {
    event["input"] == prompt || event["item"]["text"] == prompt
}

#[test]
fn nothing_is_lost_doubled_or_left_behind() {
    let (seed, turns) = (setting("HOSTLER_TEST_SEED", 1), setting("HOSTLER_TEST_TURNS", 100));
    let world = fake_with("idle_timeout = '300ms'", "");
    let soak = &Soak { server: Mutex::new(Served::start(&world, &[]).into()), world };
    let new_thread = |_| soak.server().thread(&json!({})).replace("/v1/threads/", "");
    let threads: &Vec<_> = &(0..THREADS).map(new_thread).collect();
    // Some descriptors are opened once, when they are first needed.
    soak.server().stream(&format!("/v1/threads/{}/events", threads[0])).next();
    let usual_descriptors = soak.server_descriptors() + 4;

    let is_over = &AtomicBool::new(false);
    let told: Vec<_> = scope(|scope| {
        scope.spawn(move || {
            let mut rng = Rng::with_seed(seed);
            while !is_over.load(Ordering::Relaxed) {
                sleep(Duration::from_millis(rng.u64(..200)));
                soak.kill_something(threads, &mut rng);
            }
        });
        let workers = threads.iter().zip(seed * 100..).map(|(thread, seed)| {
            scope.spawn(move || soak.work(thread, turns / THREADS, Rng::with_seed(seed)))
        });
        let results: Vec<_> = Vec::from_iter(workers).into_iter().map(|it| it.join()).collect();
        is_over.store(true, Ordering::Relaxed);
        results.into_iter().map(Result::unwrap).collect()
    });

    let mut outcomes = Vec::new();
    for (thread, mut told) in threads.iter().zip(told) {
        soak.send_over_http(thread, "the last".to_owned(), &mut told);
        let log = soak.world.log(thread);
        assert!(log.0.starts_with(&told.streamed), "{thread} was streamed what it lacks");
        assert!(told.printed.iter().all(|event| log.0.contains(event)), "{thread} lacks an event");
        for (prompt, is_taken) in &told.prompts {
            let carriers = log.0.iter().filter(|event| carries(event, prompt));
            let mut turns: Vec<_> = carriers.map(|event| &event["turn"]).collect();
            turns.dedup();
            assert!(turns.len() == 1 || (turns.is_empty() && !is_taken), "{prompt}: {turns:?}");
        }
        assert_eq!(log.end()["outcome"], "completed");
        outcomes.extend(log.of("turn.ended").iter().map(|end| end["outcome"].to_string()));
    }
    outcomes.sort();
    let counts: Vec<_> = outcomes.chunk_by(PartialEq::eq).map(|it| (&it[0], it.len())).collect();
    assert!(counts.len() > 1, "no kill hit a turn: {counts:?}");

    eventually("only the server is left", || soak.processes() == [soak.server().pid.to_string()]);
    eventually("the server closes its files", || soak.server_descriptors() <= usual_descriptors);
    for folder in ["state/run", "state/live"] {
        assert_eq!(fs::read_dir(soak.world.path(folder)).unwrap().count(), 0, "{folder}");
    }
    // Dropping the world checks that each turn ended once.
}
