//! Ordinary turns, and their figures.

use hostler_protocol::{ErrorCategory, UsageUpdate};
use hostler_provider::{Report, TurnEnd};

use super::Rule;
use crate::evidence::{Evidence, Judgement, Miss, excerpt, need, require};
use crate::step::{FIRST_MARK, GREETING, LONG_MARKS, PREFACE_MARK, Step};

/// What the scripted model reports for each call.
const INPUT_TOKENS: u64 = 100;
const OUTPUT_TOKENS: u64 = 10;

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "turn.completes",
        asks: "A plain prompt completes.",
        fix: "Get `hostler run -p PROVIDER hello` to work first. Most other rules wait for this one.",
        steps: &[],
        judge: |evidence| evidence.act(Step::Greet)?.completes().map(drop),
    },
    Rule {
        name: "turn.text",
        asks: "The answer arrives whole and once, with text beyond ASCII intact.",
        fix: "Report each piece of text once, as UTF-8. An item's `text` is its whole value, and a delta is appended.",
        steps: &[],
        judge: text,
    },
    Rule {
        name: "turn.remembers",
        asks: "A session's second turn knows its first.",
        fix: "Keep the conversation between turns.",
        steps: &[Step::Recall],
        judge: remembers,
    },
    Rule {
        name: "turn.zero-work",
        asks: "A turn with an empty answer ends.",
        fix: "End each turn when the agent is done, also if it had no item.",
        steps: &[Step::ZeroWork],
        judge: |evidence| evidence.act(Step::ZeroWork)?.ends().map(drop),
    },
    Rule {
        name: "prompt.preface",
        asks: "A prompt's preface reaches the model.",
        fix: "Put `preface` before the prompt's text. It carries handoffs and attached files.",
        steps: &[Step::Recall],
        judge: |evidence| recalls(evidence, Step::Recall, &[PREFACE_MARK]),
    },
    Rule {
        name: "prompt.long",
        asks: "A prompt of 140 KB arrives whole, or is refused as too long.",
        fix: "Pass prompts on stdin or in a file, or declare the largest one.",
        steps: &[Step::LongPrompt],
        judge: long_prompt,
    },
    Rule {
        name: "usage.shape",
        asks: "Input includes cached tokens, output includes reasoning, and a cost is an amount.",
        fix: "Add cache reads and writes into `input_tokens`, and reasoning into `output_tokens`.",
        steps: &[Step::Recall],
        judge: usage_shape,
    },
    Rule {
        name: "usage.per-turn",
        asks: "A turn's figures are its own.",
        fix: "If the agent gives running totals, report their growth since the turn began.",
        steps: &[Step::Recall],
        judge: usage_per_turn,
    },
    Rule {
        name: "usage.gauge",
        asks: "The context gauge lies within its window.",
        fix: "Report the size of the latest model call as `context_tokens`, and leave out a window that is not known.",
        steps: &[Step::Recall],
        judge: gauge,
    },
];

fn text(evidence: &Evidence<'_>) -> Judgement {
    let answer = evidence.completed(Step::Greet)?.answer();
    let is_right = if evidence.header.scripted {
        answer.trim() == GREETING
    } else {
        answer.contains(GREETING)
    };
    evidence.expect(is_right, || format!("the answer is {}, not {GREETING:?}", excerpt(&answer)))
}

fn recalls(evidence: &Evidence<'_>, step: Step, marks: &[&str]) -> Judgement {
    let answer = evidence.act(step)?.completes()?.answer();
    let missing = marks.iter().find(|mark| !answer.contains(**mark));
    evidence.expect(missing.is_none(), || {
        format!("{} is missing from the answer {}", excerpt(&missing), excerpt(&answer))
    })
}

fn remembers(evidence: &Evidence<'_>) -> Judgement {
    let declaration = evidence.declaration;
    let keeps = !declaration.is_per_turn || declaration.capabilities.resume;
    need(keeps, "it keeps nothing, so hostler hands each turn the earlier ones")?;
    recalls(evidence, Step::Recall, &[FIRST_MARK])
}

fn long_prompt(evidence: &Evidence<'_>) -> Judgement {
    use ErrorCategory::{ContextOverflow, InvalidRequest};
    match evidence.act(Step::LongPrompt)?.end() {
        Some(TurnEnd::Failed(it)) if matches!(it.category, ContextOverflow | InvalidRequest) => {
            Ok(())
        }
        _ => recalls(evidence, Step::LongPrompt, &LONG_MARKS),
    }
}

fn figures(report: &Report) -> Option<&UsageUpdate> {
    if let Report::Usage(update) = report { Some(update) } else { None }
}

fn usage_shape(evidence: &Evidence<'_>) -> Judgement {
    let mut all = evidence.reports().filter_map(figures).map(|update| &update.usage).peekable();
    need(all.peek().is_some(), "it reports no usage")?;
    all.try_for_each(|usage| {
        let cached = [usage.cache_read_tokens, usage.cache_write_tokens].into_iter().flatten();
        let holds = cached.fold(0, u64::saturating_add) <= usage.input_tokens.unwrap_or(u64::MAX)
            && usage.reasoning_tokens.unwrap_or(0) <= usage.output_tokens.unwrap_or(u64::MAX)
            && usage.cost.as_ref().is_none_or(|cost| cost.usd >= 0.0);
        require(holds, || format!("it reported {}", excerpt(usage)))
    })
}

fn usage_per_turn(evidence: &Evidence<'_>) -> Judgement {
    need(evidence.header.scripted, "only the scripted model's figures are known")?;
    let counted = evidence.completed(Step::Recall)?.reports().filter_map(figures).rev();
    let mut counted = counted.filter_map(|it| it.usage.input_tokens.zip(it.usage.output_tokens));
    let tokens = counted.next().ok_or_else(|| Miss::NotRun("it reports no tokens".to_owned()))?;
    require(tokens == (INPUT_TOKENS, OUTPUT_TOKENS), || {
        let (input, output) = tokens;
        format!(
            "the second turn took {INPUT_TOKENS} tokens in and {OUTPUT_TOKENS} out, \
             and it reported {input} and {output}"
        )
    })
}

fn gauge(evidence: &Evidence<'_>) -> Judgement {
    let gauges = evidence.reports().filter_map(figures);
    let gauges = gauges.map(|update| (update.context_tokens, update.context_window));
    let mut gauges = gauges.filter(|gauge| *gauge != (None, None)).peekable();
    need(gauges.peek().is_some(), "it reports no gauge")?;
    gauges.try_for_each(|(tokens, window)| {
        let (tokens, window) = (tokens.unwrap_or(0), window.unwrap_or(u64::MAX));
        require(window > 0 && tokens <= window, || format!("it reported {tokens} of {window}"))
    })
}
