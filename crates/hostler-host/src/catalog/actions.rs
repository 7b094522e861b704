//! Runs one of a provider's own actions.

use hostler_protocol::{ActionResult, ErrorCategory, Failure};
use hostler_provider::{ActionCall, Query, Report, SessionSetup};
use serde_json::{Map, Value, json};

use super::cache;
use crate::config::values::{mention, suggest};
use crate::error::{Result, mistake};
use crate::plan::{Context, profile};
use crate::schema;

const MAX_VALUES_BYTES: usize = 64 << 10;

impl Context {
    pub(crate) async fn run_action(
        &self,
        provider: &str,
        id: &str,
        values: Map<String, Value>,
    ) -> Result<ActionResult> {
        let config = self.config()?;
        let profile = profile(&config, provider)?;
        let actions = &profile.declaration.actions;
        let action = actions.iter().find(|action| action.id == id).ok_or_else(|| {
            let hint = match actions.is_empty() {
                true => "it offers none".to_owned(),
                false => suggest(id, actions.iter().map(|action| action.id.as_str())),
            };
            mistake("action_not_found", format!("`{provider}` has no action {}", mention(id)), hint)
        })?;
        check_values(action.schema.as_ref(), &values.clone().into()).map_err(|problem| {
            let hint = format!("`hostler action {provider}` tells what it takes");
            mistake("bad_values", format!("the values do not fit `{id}`: {problem}"), hint)
        })?;
        let start = self.start(&config, profile)?;
        let call = ActionCall::new(id, values);
        let ask = |setup: SessionSetup| setup.with_query(Query::Action).with_action(call);
        let pick =
            |report| if let Report::ActionDone(result) = report { Some(result) } else { None };
        let result = self.query_by(&config, (profile, &start), None, ask, pick).await;
        // It may have signed in or out.
        cache::forget(&self.home, provider);
        result.and_then(check_url).map_err(|it| it.with_provider(provider.to_owned()).into())
    }
}

fn check_values(schema: Option<&Value>, values: &Value) -> Result<(), String> {
    if values.to_string().len() > MAX_VALUES_BYTES {
        return Err("they are over 64 KiB".to_owned());
    }
    match schema {
        Some(schema) => schema::validate(schema, values),
        None if *values == json!({}) => Ok(()),
        None => Err("it takes none".to_owned()),
    }
}

/// A front end makes a link of it.
fn check_url(mut result: ActionResult) -> Result<ActionResult> {
    let Some(given) = &result.url else { return Ok(result) };
    let url = url::Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        Failure::new(ErrorCategory::Protocol, "the action ran, but its `url` is not http or https")
    })?;
    result.url = Some(url.into());
    Ok(result)
}
