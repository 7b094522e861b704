//! Fits modes, rules and trust to what a provider can enforce.

use std::collections::BTreeSet;
use std::path::Path;

use hostler_protocol::{ErrorCategory, Failure, Gate, Mode, Notice, NoticeCode};

use crate::config::Profile;
use crate::error::{Result, mistake};
use crate::policy::Rule;

/// The widest mode that is allowed, supported and no wider than `wanted`.
pub(super) fn narrow(
    wanted: &Mode,
    max_mode: &Mode,
    profile: &Profile,
) -> Result<(Mode, Option<Notice>)> {
    let (name, supported) = (&profile.name, &profile.declaration.capabilities.modes);
    let limit = if wanted.is_wider_than(max_mode) { max_mode } else { wanted };
    let mut widest_first = Mode::NAMES.iter().rev().map(|name| Mode::from(*name));
    let mode = widest_first.find(|mode| !mode.is_wider_than(limit) && supported.contains(mode));
    let Some(mode) = mode else {
        let names: Vec<_> = supported.iter().map(Mode::as_str).collect();
        let message = format!("`{name}` has no mode as narrow as `{limit}`");
        return Err(mistake("mode_unsupported", message, format!("it has: {}", names.join(", "))));
    };
    let notice = (mode != *wanted).then(|| {
        let why = match mode == *max_mode {
            true => format!("`{wanted}` is above `max_mode`"),
            false => format!("`{name}` has no `{limit}` mode"),
        };
        Notice::new(NoticeCode::ModeNarrowed, format!("{why}, so the turn runs in `{mode}`"))
    });
    Ok((mode, notice))
}

/// Refuses a promise that the provider's gates cannot keep, and tells of a lesser gap.
pub(super) fn check_gates(profile: &Profile, mode: &Mode, deny: &[Rule]) -> Result<Option<Notice>> {
    let name = &profile.name;
    let all = Gate::NAMES.iter().map(|name| Gate::from(*name));
    let gaps: Vec<_> =
        all.filter(|it| !profile.declaration.capabilities.gates.contains(it)).collect();
    let never_asks = profile.declaration.never_asks;
    let forbids_changes = !never_asks && matches!(mode, Mode::ReadOnly | Mode::Plan);
    let by_mode =
        gaps.iter().find(|gap| forbids_changes && matches!(gap, Gate::Edits | Gate::Commands));
    let by_rule = deny.iter().find(|rule| gaps.contains(&rule.gate()));
    let broken = by_mode
        .map(|gap| (format!("`{mode}` mode"), gap.clone()))
        .or_else(|| by_rule.map(|rule| (format!("the deny rule `{}`", rule.text()), rule.gate())));
    if let (Some((promise, gap)), false) = (&broken, profile.unenforced) {
        let message = format!("`{name}` cannot enforce {promise}: it might not ask about {gap}");
        let hint = match profile.kind.declaration.capabilities.gates.is_empty() {
            _ if never_asks => "it never asks; to run it anyway, set `unenforced = true`",
            true => "list what the agent does ask about in `gates`, or set `unenforced = true`",
            false => "its `gates` are fixed; to run it anyway, set `unenforced = true`",
        };
        return Err(mistake("unenforced", message, format!("{hint} in [providers.{name}]")));
    }
    if gaps.is_empty() || (*mode == Mode::Full && broken.is_none()) {
        return Ok(None);
    }
    let gaps: Vec<_> = gaps.iter().map(Gate::as_str).collect();
    let mut message = match never_asks {
        true => format!("`{name}` never asks, and keeps to `{mode}` by its own means"),
        false => format!("`{name}` might not ask about all {}", gaps.join(", ")),
    };
    if let Some((promise, _)) = broken {
        message = format!("{message}, so {promise} is not enforced");
    }
    Ok(Some(Notice::new(NoticeCode::Unenforced, message)))
}

/// The names under which the agent finds settings in a folder. If it declares none, they are guessed from its own.
pub(super) fn settings_names(profile: &Profile) -> Vec<String> {
    let declared = &profile.declaration.workspace_settings;
    let program = profile.command.first().and_then(|it| Path::new(it).file_stem()?.to_str());
    let Some(program) = program.filter(|_| declared.is_empty()) else { return declared.clone() };
    let files = |name| ["json", "jsonc", "toml", "yaml"].map(|kind| format!("{name}.{kind}"));
    let names = BTreeSet::from([program, profile.name.as_str()]).into_iter();
    names.flat_map(|name| [format!(".{name}")].into_iter().chain(files(name))).collect()
}

/// For a folder that is not trusted, and has the agent settings `found`. A user who `has_declined` it knows that they
/// are skipped.
pub(super) fn check_untrusted(
    profile: &Profile,
    found: &[String],
    has_declined: bool,
) -> Result<Option<Notice>> {
    const HOW: &str = "run `hostler trust` there, or pass --trust";
    let (name, files) = (&profile.name, found.join(", "));
    if found.is_empty() {
        return Ok(None);
    }
    if profile.declaration.capabilities.folder_trust {
        let message = format!("skipped {files}: the folder is not trusted; {HOW}");
        return Ok((!has_declined).then(|| Notice::new(NoticeCode::Untrusted, message)));
    }
    if profile.declaration.workspace_settings.is_empty() {
        let message = format!("`{name}` may load {files}, though the folder is not trusted");
        return Ok(Some(Notice::new(NoticeCode::Unenforced, message)));
    }
    let message = format!("the folder is not trusted, and `{name}` cannot be made to skip {files}");
    if profile.unenforced {
        return Ok(Some(Notice::new(NoticeCode::Unenforced, message)));
    }
    let failure = Failure::new(ErrorCategory::NotAuthorized, message);
    Err(failure.with_code("untrusted".to_owned()).with_hint(HOW.to_owned()).into())
}
