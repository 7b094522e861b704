use serde_json::{Value, json};

use super::{each, first_request};
use crate::fake;
use crate::support::server::Served;

/// All pages, joined as a client would.
fn paged(api: &Served, thread: &str, limit: usize) -> Value {
    let (mut turns, mut cursor) = (Vec::<Value>::new(), String::new());
    loop {
        let mut page = api.get(&format!("{thread}/timeline?limit={limit}{cursor}"));
        let earlier = page["turns"].as_array_mut().unwrap();
        assert!(earlier.iter().flat_map(|it| it["entries"].as_array().unwrap()).count() <= limit);
        for mut later in turns {
            match earlier.iter_mut().find(|it| it["id"] == later["id"]) {
                Some(turn) => {
                    let (mut first, mut rest) = (turn["entries"].take(), later["entries"].take());
                    assert_eq!(*turn, later);
                    first.as_array_mut().unwrap().append(rest.as_array_mut().unwrap());
                    turn["entries"] = first;
                }
                None => earlier.push(later),
            }
        }
        turns = std::mem::take(earlier);
        match page["next_cursor"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return turns.into(),
        }
    }
}

#[test]
fn pages_of_any_size_add_up_to_the_logs_whole_items() {
    let world = fake();
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({}));
    let begin = |input: &str| api.begin(&thread, &json!({"input": input}));
    assert_eq!(paged(&api, &thread, 1), json!([]));
    // One line is longer than the blocks that the log is read in.
    let first = begin("[[think hm]] [[big 200000]] [[ask make]] [[chunks a|b]]");
    let request = first_request(&api, &first);
    let (dropped, second) = (begin("never"), begin("[[error -32000 no]]"));
    api.call(&format!("POST {dropped}/cancel")).json(200);
    api.post(&request, &json!({"decision": "deny"})).json(200);
    api.settled(&second);
    let mut events = api.stream(&format!("{thread}/events?types=item.delta"));
    begin("[[chunks x|y]] [[sleep 99000]]");
    events.until(|it| it["text"].as_str().unwrap().ends_with('y'));
    begin("later");

    let whole = paged(&api, &thread, 5000);
    assert_eq!(each(&whole, "status"), json!(["ended", "ended", "ended", "running", "queued"]));
    assert_eq!(each(&whole, "outcome"), json!(["completed", "cancelled", "failed", null, null]));
    assert_eq!(each(&whole, "input"), json!([null, "never", null, null, "later"]));
    let entries: Vec<_> =
        whole.as_array().unwrap().iter().flat_map(|it| it["entries"].as_array().unwrap()).collect();
    let log = world.log("last");
    let (running, items) = (entries.last().unwrap(), entries.iter().map(|it| &it["item"]));
    assert_eq!([&running["item"]["status"], &running["item"]["text"]], ["running", "xy"]);
    let mut ended: Vec<_> = log.of("item.ended").into_iter().map(|it| &it["item"]).collect();
    ended.sort_by_key(|item| {
        log.of("item.started").iter().position(|it| it["item"]["id"] == item["id"])
    });
    assert!(items.filter(|it| !it.is_null() && it["status"] != "running").eq(ended));
    let asked = entries.iter().find(|it| it["type"] == "request").unwrap();
    assert_eq!(asked["closed"]["answer"]["decision"], "deny");
    assert_eq!(api.get(&format!("{thread}/timeline"))["last_seq"], log.0.last().unwrap()["seq"]);

    // The cancelled turn ended in the middle of the first, so pages may place it either side of that.
    let by_id = |mut turns: Value| {
        turns.as_array_mut().unwrap().sort_by_key(|it| it["seq"].as_u64());
        turns
    };
    for limit in [1, 2, 3, 5] {
        assert!(by_id(paged(&api, &thread, limit)) == by_id(whole.clone()), "pages of {limit}");
    }
    api.call(&format!("GET {thread}/timeline?limit=0")).refused(400, "bad_query");
}
