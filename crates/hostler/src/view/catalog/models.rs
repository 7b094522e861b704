use hostler_protocol::{ModelInfo, ModelList, ModelSource, OptionInfo, OptionKind};

use super::joined;
use crate::view::reports::{header, sentences_last};
use crate::view::style::{BOLD, DIM};
use crate::view::{Line, error};

/// Each row begins with what `-p` takes.
pub(crate) fn models(lists: &[ModelList]) -> Vec<Line> {
    let mut rows = vec![header(&["MODEL", "CONTEXT", "DETAILS"])];
    for list in lists {
        rows.extend(list.models.iter().map(|model| row(&list.provider, model)));
    }
    if rows.len() > 1 { sentences_last(&rows) } else { Vec::new() }
}

/// What is missing from a list, and why.
pub(crate) fn model_remarks(list: &ModelList) -> Vec<Line> {
    let name = &list.provider;
    let shown = match list.source {
        _ if list.models.is_empty() => "no model is known, but any id may be tried",
        ModelSource::Discovered => "this is an earlier list",
        ModelSource::Catalog => "this is hostler's own list",
        _ => "this is the config's list",
    };
    match &list.discovery_error {
        Some(failure) => {
            error::warning(&format!("could not list the models of `{name}`: {failure}; {shown}"))
        }
        None if list.models.is_empty() => vec![Line::remark(&format!("Of `{name}`, {shown}."))],
        None => Vec::new(),
    }
}

fn row(provider: &str, model: &ModelInfo) -> Vec<Line> {
    let aliases = (!model.aliases.is_empty()).then(|| format!("also {}", model.aliases.join(", ")));
    let label = model.label.clone().filter(|label| !label.eq_ignore_ascii_case(&model.id));
    let details = label.into_iter().chain(aliases).chain(model.options.iter().map(option));
    vec![
        Line::new(DIM, &format!("{provider}:"))
            .with(BOLD, &model.id)
            .with(DIM, if model.default { " (default)" } else { "" }),
        Line::plain(&model.context_window.map(tokens).unwrap_or_default()),
        Line::plain(&joined(details, "; ")),
    ]
}

fn option(option: &OptionInfo) -> String {
    let values = match option.kind {
        OptionKind::Select => joined(option.choices.iter().map(|choice| &choice.value), "|"),
        OptionKind::Toggle => "true|false".to_owned(),
        _ if option.id == OptionInfo::THINKING => "TOKENS".to_owned(),
        _ => "TEXT".to_owned(),
    };
    let default = option.default.as_ref().map(|value| format!(" (default {value})"));
    format!("{}={values}{}", option.id, default.unwrap_or_default())
}

fn tokens(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{}M", (count / 100_000) as f64 / 10.0),
    }
}
