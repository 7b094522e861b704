//! The grammar as the provider reported it, before the host mends it.

use std::collections::{HashMap, HashSet};

use hostler_protocol::{ItemKind, ItemStatus, RequestKind};
use hostler_provider::{Ask, Command, ItemReport, Reply, Report, TurnEnd};

use super::Rule;
use crate::evidence::{Evidence, Judgement, Miss, describe, excerpt, need};
use crate::recording::Entry;
use crate::step::Step;

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "grammar.one-end",
        asks: "A turn ends once, and nothing ends when no turn runs.",
        fix: "Report one `turn_ended` for each prompt, and `agent_turn` before work that the agent starts itself.",
        steps: &[Step::Recall],
        judge: |evidence| keeps(evidence, Breach::SecondEnd),
    },
    Rule {
        name: "grammar.in-turn",
        asks: "Items, text and requests come inside a turn.",
        fix: "Report `turn_ended` last, and mark work that outlives its turn as `background`.",
        steps: &[Step::Recall],
        judge: |evidence| keeps(evidence, Breach::OutsideTurn),
    },
    Rule {
        name: "grammar.items-end",
        asks: "A tool call ends before its turn completes.",
        fix: "Report each call again with a final `status`.",
        steps: &[Step::Allow],
        judge: items_end,
    },
    Rule {
        name: "grammar.items-final",
        asks: "An item that has ended gets no more text.",
        fix: "Give each item a key of its own, and end it after its last text.",
        steps: &[Step::Allow],
        judge: |evidence| keeps(evidence, Breach::AfterItsEnd),
    },
    Rule {
        name: "grammar.item-kind",
        asks: "An item keeps its kind; only a `tool` may become another.",
        fix: "Give each item a key of its own.",
        steps: &[Step::Allow],
        judge: |evidence| keeps(evidence, Breach::OtherKind),
    },
    Rule {
        name: "grammar.requests",
        asks: "A request has a free key, says what it asks, and follows its item.",
        fix: "Report the item before its `ask`, and give an approval its `action`.",
        steps: &[Step::Allow],
        judge: requests,
    },
    Rule {
        name: "grammar.stays-up",
        asks: "A session does not end by itself.",
        fix: "Stay for the next prompt until stdin ends, whatever became of the last turn.",
        steps: &[Step::Recall],
        judge: stays_up,
    },
];

#[derive(Clone, Copy, PartialEq)]
enum Breach {
    SecondEnd,
    OutsideTurn,
    LeftOpen,
    AfterItsEnd,
    OtherKind,
    BadAsk,
}

fn keeps(evidence: &Evidence<'_>, kind: Breach) -> Judgement {
    for session in &evidence.sessions {
        let mut grammar = Grammar::default();
        session.iter().for_each(|entry| grammar.step(entry));
        if let Some((_, seen)) = grammar.breaches.into_iter().find(|(breach, _)| *breach == kind) {
            return Err(Miss::Failed(seen));
        }
    }
    evidence.completed(Step::Greet).map(drop)
}

fn items_end(evidence: &Evidence<'_>) -> Judgement {
    keeps(evidence, Breach::LeftOpen)?;
    let is_call = |report: &Report| matches!(report, Report::Item(item) if is_call(&item.kind));
    need(evidence.reports().any(is_call), "it reported no tool call")
}

fn requests(evidence: &Evidence<'_>) -> Judgement {
    keeps(evidence, Breach::BadAsk)?;
    need(evidence.reports().any(|report| matches!(report, Report::Ask(_))), "it asked nothing")
}

fn stays_up(evidence: &Evidence<'_>) -> Judgement {
    need(!evidence.declaration.is_per_turn, "its program ends with each turn")?;
    // The host closes a session after the first two, and the last has a rule of its own.
    let may_end = [Step::Lost, Step::RefusedKey, Step::MalformedLine];
    let mut acts = evidence.acts().filter(|(step, _)| !may_end.contains(step));
    match acts.find_map(|(step, act)| Some((step, act.crash()?))) {
        Some((step, crash)) => Err(Miss::Failed(format!("{}: {}", place(step), describe(crash)))),
        None => evidence.completed(Step::Greet).map(drop),
    }
}

fn place(step: Step) -> String {
    format!("in the step {}", excerpt(&step))
}

/// The host ends the other kinds with their turn.
fn is_call(kind: &ItemKind) -> bool {
    use ItemKind::*;
    matches!(kind, Command | FileChange | FileRead | Search | Web | Tool | Delegation)
}

#[derive(Default)]
struct Grammar<'a> {
    step: Option<Step>,
    in_turn: bool,
    items: HashMap<&'a str, Item<'a>>,
    /// The item of each open ask.
    asks: HashMap<&'a str, Option<&'a str>>,
    /// The host ends these itself.
    refused: HashSet<&'a str>,
    breaches: Vec<(Breach, String)>,
}

struct Item<'a> {
    kind: &'a ItemKind,
    has_ended: bool,
    background: bool,
}

impl<'a> Grammar<'a> {
    fn step(&mut self, entry: &'a Entry) {
        match entry {
            Entry::Step(step) => self.step = Some(*step),
            Entry::Sent(Command::Prompt(_) | Command::Rejoin(_)) => self.in_turn = true,
            Entry::Sent(Command::Reply(key, reply)) => {
                let item = self.asks.remove(key.as_str()).flatten();
                self.refused.extend(item.filter(|_| *reply != Reply::Allow));
            }
            Entry::Report(report) => self.report(report),
            _ => {}
        }
    }

    fn check(&mut self, holds: bool, breach: Breach, seen: impl FnOnce() -> String) {
        if let Some(step) = self.step.filter(|_| !holds) {
            self.breaches.push((breach, format!("{}: {}", place(step), seen())));
        }
    }

    fn report(&mut self, report: &'a Report) {
        match report {
            Report::AgentTurn => self.in_turn = true,
            Report::Lost(_) => self.in_turn = false,
            Report::TurnEnded(end) => self.end_turn(end),
            Report::Item(item) => self.item(item, report),
            Report::Text(text) => {
                let has_ended = self.mention(&text.key, &text.kind, None, report).has_ended;
                self.check(!has_ended, Breach::AfterItsEnd, || excerpt(report));
            }
            Report::Ask(ask) => self.ask(ask),
            Report::AskWithdrawn(key) => drop(self.asks.remove(key.as_str())),
            _ => {}
        }
    }

    fn is_background(&self, key: Option<&str>) -> bool {
        key.and_then(|key| self.items.get(key)).is_some_and(|item| item.background)
    }

    fn mention(
        &mut self,
        key: &'a str,
        kind: &'a ItemKind,
        parent: Option<&str>,
        report: &Report,
    ) -> &mut Item<'a> {
        let background = self.is_background(Some(key)) || self.is_background(parent);
        self.check(self.in_turn || background, Breach::OutsideTurn, || excerpt(report));
        let known = self.items.get(key).map_or(kind, |item| item.kind);
        let is_same = known == kind || [known, kind].contains(&&ItemKind::Tool);
        self.check(is_same, Breach::OtherKind, || format!("the {known} `{key}` became a {kind}"));
        self.items.entry(key).or_insert(Item { kind, has_ended: false, background })
    }

    fn item(&mut self, told: &'a ItemReport, report: &Report) {
        let item = self.mention(&told.key, &told.kind, told.parent.as_deref(), report);
        let has_text = told.fields.text.is_some() || told.fields.output.is_some();
        let is_reopened = item.has_ended && told.status == ItemStatus::Running && has_text;
        item.has_ended |= told.status != ItemStatus::Running;
        item.background |= told.background;
        self.check(!is_reopened, Breach::AfterItsEnd, || excerpt(report));
    }

    fn ask(&mut self, ask: &'a Ask) {
        let item = ask.item.as_deref();
        self.check(self.in_turn || self.is_background(item), Breach::OutsideTurn, || excerpt(ask));
        let says_what = match ask.kind {
            RequestKind::Approval => ask.action.is_some(),
            RequestKind::Question => !ask.questions.is_empty(),
            RequestKind::Form => ask.schema.is_some(),
            _ => item.is_some(),
        };
        for (holds, problem) in [
            (self.asks.insert(&ask.key, item).is_none(), "has the key of an open one"),
            (says_what, "does not say what it asks"),
            (item.is_none_or(|key| self.items.contains_key(key)), "came before its item"),
        ] {
            self.check(holds, Breach::BadAsk, || format!("{} {problem}", excerpt(ask)));
        }
    }

    fn end_turn(&mut self, end: &TurnEnd) {
        let was_running = std::mem::take(&mut self.in_turn);
        self.check(was_running, Breach::SecondEnd, || format!("{} ended no turn", excerpt(end)));
        let open = self.items.iter().filter(|(key, item)| {
            is_call(item.kind)
                && !item.has_ended
                && !item.background
                && !self.refused.contains(*key)
        });
        let open = open.map(|(key, item)| format!("the {} `{key}` still ran", item.kind)).min();
        let holds = open.is_none() || *end != TurnEnd::Completed;
        self.check(holds, Breach::LeftOpen, || open.unwrap_or_default());
        self.items.retain(|_, item| item.background && !item.has_ended);
        self.asks.clear();
        self.refused.clear();
    }
}
