//! Sessions: how they open, who they are, what they keep, and how they end.

use hostler_provider::{Command, MAX_STATE_BYTES, Report, TurnEnd};

use super::Rule;
use crate::evidence::{Act, Evidence, Judgement, Miss, answer, describe, excerpt, need, require};
use crate::recording::Entry;
use crate::step::{self, FIRST_MARK, FORK_MARK, GREETING, SECOND_MARK, Step};

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "handshake.opens",
        asks: "A new session reports that it has opened.",
        fix: "Report `opened` once the session is ready. Check that `command` speaks the protocol of its `kind`.",
        steps: &[],
        judge: opens,
    },
    Rule {
        name: "handshake.first",
        asks: "`opened` comes before any item, request or handle.",
        fix: "Hold other reports back until `opened` is out.",
        steps: &[],
        judge: opens_first,
    },
    Rule {
        name: "identity.start",
        asks: "A session has an id, keeps it, and gives a handle with that id if it resumes.",
        fix: "Report `holds` with the id of `opened` once the agent has the prompt, or drop `resume`.",
        steps: &[],
        judge: identity_at_start,
    },
    Rule {
        name: "identity.resume",
        asks: "A resumed session has the id of its handle.",
        fix: "Open the session that `resume` names, and report its id. If it is gone, report `lost`.",
        steps: &[Step::Resume],
        judge: identity_at_resume,
    },
    Rule {
        name: "identity.fork",
        asks: "A fork has an id of its own.",
        fix: "With `fork` set, copy the session and report the copy's id, or drop the control `fork`.",
        steps: &[Step::Fork],
        judge: identity_at_fork,
    },
    Rule {
        name: "resume.remembers",
        asks: "A resumed session knows the earlier turns.",
        fix: "Load the stored conversation before the prompt, or drop `resume` to get a handoff.",
        steps: &[Step::Recall, Step::Resume],
        judge: |evidence| remembers(evidence, Step::Resume),
    },
    Rule {
        name: "resume.no-replay",
        asks: "A resumed session does not report its history as new.",
        fix: "Drop what the agent replays while it loads a session.",
        steps: &[Step::Resume],
        judge: no_replay,
    },
    Rule {
        name: "resume.lost",
        asks: "A session that cannot be resumed is not silently replaced.",
        fix: "Report `lost` when the handle names no session, so that hostler hands the thread over.",
        steps: &[Step::Lost],
        judge: lost,
    },
    Rule {
        name: "fork.remembers",
        asks: "A fork knows the earlier turns.",
        fix: "Copy the conversation into the fork, or drop the control `fork`.",
        steps: &[Step::Recall, Step::Fork],
        judge: |evidence| remembers(evidence, Step::Fork),
    },
    Rule {
        name: "fork.apart",
        asks: "A fork's turns stay out of the original.",
        fix: "Write a fork's turns to the copy alone.",
        steps: &[Step::Recall, Step::Fork, Step::Resume],
        judge: fork_apart,
    },
    Rule {
        name: "threads.at-once",
        asks: "One thread takes a turn while another is answering.",
        fix: "Share no lock, port or file between sessions; keep each one's in `private_dir`.",
        steps: &[Step::CancelAnswering, Step::Beside],
        judge: at_once,
    },
    Rule {
        name: "threads.apart",
        asks: "Two threads have their own ids and their own history.",
        fix: "Make a new id for each new session, and store each conversation under its id.",
        steps: &[Step::Recall, Step::CancelAnswering, Step::Beside],
        judge: threads_apart,
    },
    Rule {
        name: "release.idle",
        asks: "An idle session ends when it is closed, and fails no turn in doing so.",
        fix: "End at `close`, or at the end of stdin, without reporting a turn.",
        steps: &[Step::ReleaseIdle],
        judge: release_idle,
    },
    Rule {
        name: "release.mid-turn",
        asks: "A session that is answering ends when it is closed.",
        fix: "Watch for `close`, or the end of stdin, while a turn runs too.",
        steps: &[Step::ReleaseMidTurn],
        judge: release_mid_turn,
    },
    Rule {
        name: "remote.state",
        asks: "A turn that can be rejoined says where it is, in at most 4 KiB.",
        fix: "Report `underway` with a small cursor as soon as the far side has the prompt, or drop `rejoin`.",
        steps: &[],
        judge: underway,
    },
    Rule {
        name: "remote.rejoin",
        asks: "A new session follows such a turn to its end, with no text lost or repeated.",
        fix: "Leave the far work running at `close`. At `rejoin`, go on after the state's cursor with the same keys.",
        steps: &[Step::ReleaseMidTurn, Step::Rejoin],
        judge: rejoin,
    },
];

fn opens(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::Greet)?;
    require(act.opened().is_some(), || {
        act.trouble().unwrap_or_else(|| "the turn completed without it".to_owned())
    })
}

fn id(act: Act<'_>) -> Judgement<&str> {
    let none = || Miss::NotRun("the session did not open".to_owned());
    act.opened().map(|info| info.native_id.as_str()).ok_or_else(none)
}

fn opens_first(evidence: &Evidence<'_>) -> Judgement {
    id(evidence.act(Step::Greet)?)?;
    evidence.sessions.iter().try_for_each(|session| {
        let reports = session.iter().filter_map(Entry::report);
        let early = reports.take_while(|it| !matches!(it, Report::Opened(_))).find(|it| {
            matches!(it, Report::Item(_) | Report::Text(_) | Report::Ask(_) | Report::Holds(_))
        });
        require(early.is_none(), || format!("{} came first", excerpt(&early)))
    })
}

fn identity_at_start(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.completed(Step::Greet)?;
    let own = id(act)?;
    require(!own.trim().is_empty(), || "the id is empty".to_owned())?;
    for report in act.session.iter().filter_map(Entry::report) {
        let other = match report {
            Report::Opened(info) => &info.native_id,
            Report::Holds(handle) => &handle.native_id,
            _ => continue,
        };
        require(other == own, || format!("it opened as `{own}`, and later is `{other}`"))?;
    }
    let narrowed = act.opened().and_then(|info| info.capabilities.as_ref());
    let resumes = evidence.declaration.capabilities.resume && narrowed.is_none_or(|it| it.resume);
    require(!resumes || act.reports().any(|report| matches!(report, Report::Holds(_))), || {
        "it declares `resume`, but its first turn gave no handle".to_owned()
    })
}

fn identity_at_resume(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::Resume)?.completes()?;
    let (opened, wanted) = (id(act)?, act.handle().map_or("", |handle| &handle.native_id));
    require(opened == wanted, || format!("asked for `{wanted}`, it opened `{opened}`"))
}

fn identity_at_fork(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::Fork)?.completes()?;
    let (opened, original) = (id(act)?, act.handle().map_or("", |handle| &handle.native_id));
    require(opened != original, || format!("both are `{opened}`"))
}

/// The answer to this step's question about code words, from a provider that is known to answer such a question.
fn recalled(evidence: &Evidence<'_>, step: Step) -> Judgement<String> {
    let answer = evidence.completed(step)?.answer();
    let can_tell = evidence.completed(Step::Recall)?.answer().contains(FIRST_MARK);
    need(can_tell, "it does not tell what it remembers, even within a session").map(|()| answer)
}

fn remembers(evidence: &Evidence<'_>, step: Step) -> Judgement {
    let answer = recalled(evidence, step)?;
    require(answer.contains(FIRST_MARK), || format!("it recalls only {}", excerpt(&answer)))
}

fn no_replay(evidence: &Evidence<'_>) -> Judgement {
    let answer = evidence.completed(Step::Resume)?.answer();
    let earlier = evidence.completed(Step::Greet)?.answer();
    need(earlier.contains(GREETING), "its first answer could not be told from a later one")?;
    require(!answer.contains(GREETING), || format!("the new answer is {}", excerpt(&answer)))
}

fn lost(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::Lost)?;
    // The host takes an exit before the session opens for the same.
    let is_told = act.reports().any(|report| matches!(report, Report::Lost(_)))
        || (act.opened().is_none() && act.end().is_none() && act.crash().is_some());
    require(is_told, || {
        let what = act.trouble().unwrap_or_else(|| "the turn completed".to_owned());
        format!("given a made-up handle, {what}")
    })
}

fn fork_apart(evidence: &Evidence<'_>) -> Judgement {
    evidence.completed(Step::Fork)?;
    let answer = recalled(evidence, Step::Resume)?;
    require(!answer.contains(FORK_MARK), || format!("the original recalls {}", excerpt(&answer)))
}

fn at_once(evidence: &Evidence<'_>) -> Judgement {
    let other = evidence.act(Step::CancelAnswering)?;
    evidence.act(Step::Beside)?.completes()?;
    if other.sent_in_turn(|command| *command == Command::Cancel) {
        return Ok(());
    }
    other.completes()?;
    need(false, "the other thread's answer was over too soon")
}

fn threads_apart(evidence: &Evidence<'_>) -> Judgement {
    let first = id(evidence.act(Step::Beside)?)?;
    let second = id(evidence.act(Step::CancelAnswering)?)?;
    require(first != second, || format!("both are `{first}`"))?;
    let answer = recalled(evidence, Step::Beside)?;
    require(!answer.contains(SECOND_MARK), || format!("the first recalls {}", excerpt(&answer)))
}

fn closes(act: Act<'_>) -> Judgement {
    let is_close = |entry: &Entry| matches!(entry, Entry::Sent(Command::Close(_)));
    let mut after = act.entries.iter().skip_while(|entry| !is_close(entry)).peekable();
    need(after.peek().is_some(), "the session had ended before")?;
    after.try_for_each(|entry| match entry {
        Entry::Late => Err(Miss::Failed("it was still there after its time".to_owned())),
        // A program that exits with its turn may have done so before it could hear `close`.
        Entry::Ended(Some(_)) if act.end() == Some(&TurnEnd::Completed) => {
            Err(Miss::NotRun("the answer was over too soon".to_owned()))
        }
        Entry::Ended(Some(failure)) => Err(Miss::Failed(describe(failure))),
        _ => Ok(()),
    })
}

fn release_idle(evidence: &Evidence<'_>) -> Judgement {
    let act = evidence.act(Step::ReleaseIdle)?;
    closes(act)?;
    require(act.end().is_none(), || format!("it reported the end {}", excerpt(&act.end())))
}

fn interrupted<'a>(evidence: &'a Evidence<'_>) -> Judgement<Act<'a>> {
    let act = evidence.act(Step::ReleaseMidTurn)?;
    let is_in_time = act.sent_in_turn(|command| matches!(command, Command::Close(_)));
    need(is_in_time, "the answer was over too soon").map(|()| act)
}

fn release_mid_turn(evidence: &Evidence<'_>) -> Judgement {
    closes(interrupted(evidence)?)
}

fn need_rejoin(evidence: &Evidence<'_>) -> Judgement {
    need(evidence.declaration.capabilities.rejoin, "it does not declare `rejoin`")
}

fn underway(evidence: &Evidence<'_>) -> Judgement {
    need_rejoin(evidence)?;
    evidence.completed(Step::Greet)?;
    let sizes = evidence.reports().filter_map(|report| match report {
        Report::Underway(state) => Some(state.to_string().len()),
        _ => None,
    });
    let largest = sizes.max().ok_or_else(|| Miss::Failed("no turn reported one".to_owned()))?;
    require(largest <= MAX_STATE_BYTES, || format!("a state has {largest} bytes"))
}

fn rejoin(evidence: &Evidence<'_>) -> Judgement {
    need_rejoin(evidence)?;
    let left = interrupted(evidence)?;
    need(left.end().is_none() || left.trouble().is_some(), "the answer was over too soon")?;
    require(left.end().is_none(), || "closing the session ended its turn".to_owned())?;
    let mut before: Vec<_> = left.reports().collect();
    while before.pop_if(|report| !matches!(report, Report::Underway(_))).is_some() {}
    need(!before.is_empty(), "the turn reported no state to rejoin it with")?;
    let after = evidence.act(Step::Rejoin)?.completes()?;
    let text = answer(before.into_iter().chain(after.reports()));
    let is_known = evidence.header.scripted || text.starts_with("w0 ");
    need(is_known, "it completed, but only a scripted answer shows whether the text is whole")?;
    require(text.trim() == step::slow_answers_text().trim(), || {
        format!("the answer is {}", excerpt(&text))
    })
}
