//! What the program is given: its arguments, and the text of a turn.

use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{Command, Launch, SessionSetup};
use serde_json::json;

use super::Kept;
use super::row::{Compact, Row};
use crate::host_text::{checksum, inert};
use crate::row::{Name, fill, launch::prepare};

pub(super) fn launch(row: &Row, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
    if row.rules.is_empty() {
        let failure = Failure::new(ErrorCategory::Config, "a `lines` provider needs `row.rules`");
        return Err(failure.with_hint("docs/lines.md describes them".to_owned()).into());
    }
    let mut launch = prepare(&row.base, setup)?;
    // Its tools cannot be denied, so this is the nearest thing to having none.
    launch.args.extend_from_slice(row.flags((!setup.without_tools).then_some(&setup.mode)));
    if let Some(resume) = &setup.resume {
        let values = json!({"session": resume.native_id});
        launch.args.extend(row.resume.iter().map(|arg| fill(arg, &values)));
    }
    Ok(launch)
}

pub(super) fn launch_turn(
    row: &Row,
    setup: &mut SessionSetup,
    turn: &Command,
) -> Result<Launch, Box<Failure>> {
    let mut launch = launch(row, setup)?;
    let text = text(row, turn, untold(row, setup, &Kept::of(setup)))?;
    if row.prompt.is_empty() {
        launch.input = Some(text);
        return Ok(launch);
    }
    if text.contains('\0') {
        let message = "this agent takes its prompt as an argument, which cannot hold a NUL";
        return Err(Failure::new(ErrorCategory::InvalidRequest, message).into());
    }
    // Or the program would take it for an option, or for a file of arguments.
    let guard = if text.starts_with(['-', '@']) { " " } else { "" };
    let values = json!({"prompt": format!("{guard}{text}")});
    launch.args.extend(row.prompt.iter().map(|arg| fill(arg, &values)));
    launch.input = Some(String::new());
    Ok(launch)
}

/// The instructions, if they must go before the next prompt.
pub(super) fn untold<'a>(row: &Row, setup: &'a SessionSetup, kept: &Kept) -> Option<&'a str> {
    let text = setup.instructions.as_deref().filter(|_| !row.base.takes(Name::Instructions));
    text.filter(|text| kept.told != Some(checksum(text)))
}

/// Of a `Prompt`, or of a `Compact` that the row makes a prompt of.
pub(super) fn text(
    row: &Row,
    turn: &Command,
    instructions: Option<&str>,
) -> Result<String, Box<Failure>> {
    let text = match (turn, &row.compact) {
        (Command::Prompt(prompt), _) => {
            let parts = [("instructions", instructions), ("context", prompt.preface.as_deref())];
            let before = parts.into_iter().filter_map(|(tag, text)| Some(inert(tag, text?)));
            before.collect::<String>() + &prompt.text
        }
        (_, Some(Compact::Prompt(text))) => text.clone(),
        _ => return Err(Failure::new(ErrorCategory::Config, "the row has no `compact`").into()),
    };
    let Some(limit) = row.max_prompt_bytes().filter(|limit| text.len() > *limit) else {
        return Ok(text);
    };
    let message = format!("the prompt comes to {} bytes, and this agent takes {limit}", text.len());
    let failure = Failure::new(ErrorCategory::InvalidRequest, message)
        .with_code("prompt_too_large".to_owned())
        .with_hint("shorten it, or put it in a file for the agent to read".to_owned());
    Err(failure.into())
}
