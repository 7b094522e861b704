//! `hostler action`.

use clap::Args;
use hostler_protocol::ProviderAction;
use serde_json::{Map, Value};

use crate::cli::Context;
use crate::cli::exit::{Exit, Result, Stop};
use crate::view::catalog as view;

#[derive(Args)]
pub(in crate::cli) struct ActionArgs {
    /// The provider's name
    provider: String,
    /// Without it, the provider's actions are listed
    action: Option<String>,
    /// The action's values
    #[arg(value_name = "NAME=VALUE", value_parser = pair)]
    pairs: Vec<(String, String)>,
    /// The same as a JSON object
    #[arg(long, value_name = "JSON", requires = "action", conflicts_with = "pairs", value_parser = |text: &str| serde_json::from_str::<Map<String, Value>>(text))]
    values: Option<Map<String, Value>>,
}

fn pair(word: &str) -> Result<(String, String), &'static str> {
    let (name, value) = word.split_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) async fn execute(context: &mut Context, args: ActionArgs) -> Result<Exit> {
    let ActionArgs { provider, action, pairs, values } = args;
    let row = context.client.providers()?.into_iter().find(|row| row.name == provider);
    let unknown = || {
        Stop::usage(
            format!("there is no provider named `{provider}`"),
            "`hostler providers` lists them",
        )
    };
    let actions = row.ok_or_else(unknown)?.actions;
    let Some(id) = action else {
        context.print(&actions, &view::actions(&provider, &actions))?;
        return Ok(Exit::Success);
    };
    let action = actions.iter().find(|action| action.id == id);
    let typed = |(name, text): (String, String)| (name.clone(), value_of(action, &name, text));
    let values = values.unwrap_or_else(|| pairs.into_iter().map(typed).collect());
    let result = context.client.run_action(&provider, &id, values).await?;
    context.print(&result, &view::action_result(&result))?;
    Ok(Exit::Success)
}

/// Text stays text, unless the schema gives the value another type.
fn value_of(action: Option<&ProviderAction>, name: &str, text: String) -> Value {
    let property = action.and_then(|it| it.schema.as_ref()?.get("properties")?.get(name));
    match property.and_then(|it| it.get("type")?.as_str()) {
        None | Some("string") => text.into(),
        Some(_) => serde_json::from_str(&text).unwrap_or_else(|_| text.into()),
    }
}
