//! A cancel at each moment of a turn.

use hostler_provider::{Command, TurnEnd};

use super::Rule;
use crate::evidence::{Act, Evidence, Judgement, Miss, need, require};
use crate::recording::Entry;
use crate::step::Step;

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "cancel.at-once",
        asks: "A cancel right behind the first prompt ends the turn.",
        fix: "Remember a cancel that comes before the handshake is done, and end the turn without sending its prompt.",
        steps: &[Step::CancelAtOnce],
        judge: |evidence| stops(evidence, Step::CancelAtOnce).map(drop),
    },
    Rule {
        name: "cancel.answering",
        asks: "A cancel during the answer ends the turn.",
        fix: "Keep reading commands while a turn runs. At `cancel`, stop the model and report the turn's end.",
        steps: &[Step::CancelAnswering],
        judge: |evidence| stops(evidence, Step::CancelAnswering).map(drop),
    },
    Rule {
        name: "cancel.asking",
        asks: "A cancel during a request ends the turn, and what was asked does not run.",
        fix: "Take the reply `cancelled` as a refusal, and then end the turn.",
        steps: &[Step::CancelAsking],
        judge: asking,
    },
    Rule {
        name: "cancel.command",
        asks: "A cancel during a command ends the turn and the command.",
        fix: "At `cancel`, kill the command's process group before the turn's end.",
        steps: &[Step::CancelCommand],
        judge: command,
    },
    Rule {
        name: "cancel.idle",
        asks: "A cancel between turns does nothing.",
        fix: "Ignore a cancel when no turn runs, and do not keep it for the next.",
        steps: &[Step::CancelIdle],
        judge: |evidence| evidence.answers(Step::CancelIdle),
    },
    Rule {
        name: "cancel.next-turn",
        asks: "After a cancel, the next prompt gets its own answer.",
        fix: "Report a cancelled turn's end only when the agent has stopped, and drop what is left of it.",
        steps: &[
            Step::CancelAtOnce,
            Step::AfterCancelAtOnce,
            Step::CancelAnswering,
            Step::AfterCancelAnswering,
            Step::CancelAsking,
            Step::AfterCancelAsking,
            Step::CancelCommand,
            Step::AfterCancelCommand,
        ],
        judge: next_turn,
    },
];

fn stops<'a>(evidence: &'a Evidence<'_>, step: Step) -> Judgement<Act<'a>> {
    let act = evidence.act(step)?;
    let is_cancel = |command: &Command| *command == Command::Cancel;
    need(act.sent_in_turn(is_cancel), "the turn ended before that moment came")?;
    // Whatever it calls the end, the host's record of the cancel decides. A scripted answer never ends by itself.
    let is_unclear = act.ends()?.end() == Some(&TurnEnd::Completed) && !evidence.header.scripted;
    need(!is_unclear, "the turn completed, maybe before it heard the cancel").map(|()| act)
}

fn asking(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::CancelAsking)?;
    let runs = act.runs().next().ok_or_else(|| Miss::NotRun("it asked nothing".to_owned()))?;
    act.ends()?;
    require(runs == 0, || "the command ran".to_owned())
}

fn command(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::CancelCommand)?;
    let goes_on = act.entries.iter().find_map(|entry| match entry {
        Entry::StillRuns(goes_on) => Some(*goes_on),
        _ => None,
    });
    let goes_on = goes_on.ok_or_else(|| Miss::NotRun("it ran no command".to_owned()))?;
    act.ends()?;
    require(!goes_on, || "the command went on".to_owned())
}

fn next_turn(evidence: &Evidence<'_>) -> Judgement {
    use Step::{AfterCancelAnswering, AfterCancelAsking, AfterCancelAtOnce, AfterCancelCommand};
    evidence.answers(AfterCancelAtOnce)?;
    let later = [AfterCancelAnswering, AfterCancelAsking, AfterCancelCommand].into_iter();
    later.filter(|step| evidence.act(*step).is_ok()).try_for_each(|step| evidence.answers(step))
}
