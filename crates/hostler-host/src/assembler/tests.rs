use hostler_protocol::{
    Action, Decider, DeciderKind, ErrorCategory, Event, ItemFields, RequestClosed, RequestOutcome,
    TextField, ThreadId, TurnOrigin, Usage, UsageUpdate,
};
use hostler_provider::{Ask, ItemReport, Text};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// What a provider reports, or what the runner does.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a box would only hinder the tests")]
enum Step {
    Report(Report),
    Ask(Option<String>),
    Answer(usize, Reply),
    Queue,
    Start,
    Cancel,
    End(usize, Outcome),
    EndSession,
    /// The runner dies, and the next one knows only the log.
    Crash,
}

struct Bench {
    assembler: Assembler,
    events: Vec<Event>,
    /// The keys of the asks that are owed a reply.
    asks: HashSet<String>,
}

impl Bench {
    fn run(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut bench = Self {
            assembler: Assembler::new(OpenWork::default(), 1),
            events: Vec::new(),
            asks: HashSet::new(),
        };
        steps.into_iter().for_each(|step| bench.step(step));
        bench
    }

    fn step(&mut self, step: Step) {
        let (assembler, work) = (&mut self.assembler, &self.events);
        let open = assembler.work().clone();
        match step {
            Step::Report(report) => assembler.report(report),
            Step::Ask(item) => {
                let key = format!("ask-{}-{}", work.len(), self.asks.len());
                self.asks.insert(key.clone());
                assembler.open_request(
                    Ask::approval(key, Action::tool("t")).with_item(item),
                    Vec::new(),
                );
            }
            Step::Answer(which, reply) => {
                let id = open
                    .requests
                    .get(which)
                    .map_or(RequestId::new("r0"), |open| open.request.id.clone());
                let closed = RequestClosed::new(
                    id,
                    RequestOutcome::Answered,
                    Decider::new(DeciderKind::User),
                );
                assembler.close_request(closed, reply);
            }
            Step::Queue => drop(assembler.queue_turn(TurnStarted::new(TurnOrigin::User))),
            Step::Start if open.running().is_none() => {
                let queued = open.turns.first().map(|turn| turn.id.clone());
                assembler.start_turn(
                    queued,
                    TurnStarted::new(TurnOrigin::User),
                    Some(&Input::default()),
                );
            }
            Step::Cancel if open.running().is_some() => assembler.begin_cancel(),
            Step::Start | Step::Cancel => {}
            Step::End(which, outcome) => {
                let id = open.turns.get(which).map_or(TurnId::new("t0"), |turn| turn.id.clone());
                assembler.end_turn(&id, outcome.into());
            }
            Step::EndSession => {
                assembler.end_session(&Outcome::Failed);
                self.asks.clear();
            }
            Step::Crash => {
                let mut logged = OpenWork::default();
                work.iter()
                    .for_each(|event| logged.apply(event.time, event.turn.as_ref(), &event.body));
                *assembler = Assembler::new(logged, work.len() as u64 + 1);
                assembler.interrupt(&Failure::new(ErrorCategory::Crashed, "died"));
                self.asks.clear();
            }
        }
        for Draft { time, turn, body } in self.assembler.take_drafts() {
            self.events.push(Event::new(
                self.events.len() as u64 + 1,
                time,
                ThreadId::new("a"),
                turn,
                body,
            ));
        }
        for (key, _) in self.assembler.take_replies() {
            assert!(self.asks.remove(&key), "{key} got a second reply");
        }
        assert_eq!(
            self.asks.len(),
            self.assembler.work().requests.len(),
            "an ask is neither open nor answered"
        );
    }

    fn ended_items(&self) -> Vec<&Item> {
        let ended = self.events.iter().filter_map(|event| match &event.body {
            EventBody::ItemEnded(ended) => Some(&ended.item),
            _ => None,
        });
        ended.filter(|item| item.kind != ItemKind::Prompt).collect()
    }

    fn deltas(&self) -> Vec<&str> {
        let deltas = self.events.iter().filter_map(|event| match &event.body {
            EventBody::ItemDelta(delta) => Some(delta.text.as_str()),
            _ => None,
        });
        deltas.collect()
    }

    fn last_text(&self) -> &str {
        match &self.events.last().unwrap().body {
            EventBody::TurnEnded(ended) => &ended.text,
            other => panic!("{other:?}"),
        }
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let key = || "[a-e]";
    let kind = || select(ItemKind::NAMES).prop_map(ItemKind::from);
    let text = || prop::option::of("(a|ab|é|\n){0,3}");
    let status = prop_oneof![3 => Just(ItemStatus::Running), 1 => select(ItemStatus::NAMES).prop_map(ItemStatus::from)];
    let fields = (text(), text(), text(), prop::option::of(0..2)).prop_map(
        |(text, output, command, code)| {
            ItemFields::default()
                .with_text(text)
                .with_output(output)
                .with_command(command)
                .with_exit_code(code)
        },
    );
    let item =
        (key(), kind(), status, prop::option::of(key()), prop::bool::weighted(0.2), text(), fields)
            .prop_map(|(key, kind, status, parent, background, title, fields)| {
                let item = ItemReport::new(key, kind)
                    .with_status(status)
                    .with_parent(parent)
                    .with_background(background);
                Report::Item(item.with_title(title).with_fields(fields))
            });
    let field = select(vec![TextField::Text, TextField::Output]);
    let delta = (key(), kind(), field, "[ab]{0,2}")
        .prop_map(|(key, kind, field, text)| Text::new(key, kind, field, text).into());
    let other = select(vec![
        Report::Usage(UsageUpdate::new(Usage::default())),
        Report::Notice(Notice::new(NoticeCode::Retry, "again")),
        Report::Unhandled("?".to_owned()),
        Report::AskWithdrawn("unknown".to_owned()),
    ]);
    let reply = select(vec![
        Reply::Allow,
        Reply::Deny("no".to_owned()),
        Reply::Unanswered("nobody".to_owned()),
    ]);
    let outcome =
        prop_oneof![Just(Outcome::Completed), select(Outcome::NAMES).prop_map(Outcome::from)];
    prop_oneof![
        30 => prop_oneof![4 => item, 2 => delta, 1 => other].prop_map(Step::Report),
        5 => prop::option::of(key()).prop_map(Step::Ask),
        3 => (0..3usize, reply).prop_map(|(which, reply)| Step::Answer(which, reply)),
        6 => Just(Step::Start),
        5 => (0..2usize, outcome).prop_map(|(which, outcome)| Step::End(which, outcome)),
        3 => select(vec![Step::Queue, Step::Cancel, Step::EndSession, Step::Crash]),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(600))]
    #[test]
    fn the_grammar_holds_whatever_is_reported(steps in prop::collection::vec(any_step(), 0..120)) {
        let bench = Bench::run(steps.into_iter().chain([Step::Crash]));
        prop_assert_eq!(hostler_check::grammar(&bench.events), Ok(()));
    }
}

fn say(key: &str, text: &str) -> Step {
    Step::Report(Text::new(key, ItemKind::Message, TextField::Text, text).into())
}

fn item(report: ItemReport) -> Step {
    Step::Report(report.into())
}

fn output(text: &str) -> Step {
    item(
        ItemReport::new("c", ItemKind::Command)
            .with_fields(ItemFields::default().with_output(text.to_owned())),
    )
}

const END: Step = Step::End(0, Outcome::Completed);

#[test]
fn a_snapshot_that_extends_the_last_is_a_delta_and_any_other_waits_for_the_end() {
    let bench = Bench::run([
        Step::Start,
        output("a"),
        output("ab"),
        output("ab"),
        output("bc"),
        output("bcd"),
        END,
    ]);
    assert_eq!(bench.deltas(), ["a", "b"]);
    assert_eq!(bench.ended_items()[0].fields.output.as_deref(), Some("bcd"));
}

#[test]
fn the_answer_is_the_last_top_level_message_that_stands() {
    let child = ItemReport::new("child", ItemKind::Message).with_parent("agent".to_owned());
    let bench = Bench::run([
        Step::Start,
        say("first", "never closed"),
        say("second", "the answer"),
        item(ItemReport::new("second", ItemKind::Message).with_status(ItemStatus::Completed)),
        say("second", " and late text"),
        say("retried", "taken back"),
        item(ItemReport::new("retried", ItemKind::Message).with_status(ItemStatus::Withdrawn)),
        item(ItemReport::new("agent", ItemKind::Delegation)),
        item(child.with_fields(ItemFields::default().with_text("a sub-agent's".to_owned()))),
        END,
    ]);
    assert_eq!(bench.last_text(), "the answer");
}

#[test]
fn text_between_turns_counts_toward_none() {
    let bench = Bench::run([Step::Start, say("m", "one"), END, say("m", "late"), Step::Start, END]);
    assert_eq!((bench.deltas(), bench.last_text()), (vec!["one"], ""));
}

#[test]
fn background_work_ends_later_under_its_own_turn() {
    let command = || ItemReport::new("c", ItemKind::Command);
    let done = item(command().with_status(ItemStatus::Completed));
    let bench =
        Bench::run([Step::Start, item(command().with_background(true)), END, Step::Start, done]);
    let last = bench.events.last().unwrap();
    assert_eq!(
        (&last.turn, &bench.ended_items()[0].status),
        (&bench.events[0].turn, &ItemStatus::Completed)
    );
}

#[test]
fn our_own_record_decides_how_an_item_ended() {
    let ended = |code: Option<i32>| {
        let fields = ItemFields::default().with_exit_code(code);
        item(
            ItemReport::new("c", ItemKind::Command)
                .with_status(ItemStatus::Completed)
                .with_fields(fields),
        )
    };
    let deny =
        || vec![Step::Ask(Some("c".to_owned())), Step::Answer(0, Reply::Deny("no".to_owned()))];
    for (before, last, status) in [
        (vec![], ended(Some(0)), ItemStatus::Completed),
        (vec![], ended(Some(3)), ItemStatus::Failed),
        (vec![], END, ItemStatus::Interrupted),
        (vec![Step::Cancel], ended(None), ItemStatus::Cancelled),
        (vec![Step::Cancel], ended(Some(0)), ItemStatus::Completed),
        (deny(), ended(None), ItemStatus::Denied),
    ] {
        let bench = Bench::run([vec![Step::Start, output("")], before, vec![last]].concat());
        assert_eq!(
            bench.ended_items().iter().map(|item| &item.status).collect::<Vec<_>>(),
            [&status]
        );
    }
}

#[test]
fn a_flood_of_unknown_frames_is_cut_off_with_one_notice() {
    let flood = std::iter::repeat_n(Step::Report(Report::Unhandled("?".to_owned())), 1000);
    let bench = Bench::run([Step::Start].into_iter().chain(flood));
    let count = |test: fn(&EventBody) -> bool| {
        bench.events.iter().filter(|event| test(&event.body)).count()
    };
    assert_eq!(count(|body| matches!(body, EventBody::ProviderUnhandled(_))), 100);
    assert_eq!(count(|body| matches!(body, EventBody::Notice(_))), 1);
}
