//! `hostler plugin`.

mod new;

use clap::{Args, Subcommand};
use hostler_host::PluginReview;
use hostler_protocol::{ErrorCategory, Failure, PluginInfo, SettingType};
use serde_json::json;

use super::exit::{Exit, Result, Stop};
use super::signals::Interrupt;
use super::terminal::Terminal;
use super::{Context, ask, secret};
use crate::view::{Line, Stream, plugins as view};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write a plugin to start from
    New(new::NewArgs),
    /// Show a plugin, and install a copy of it
    Add {
        /// A folder, or a git URL with any #BRANCH or #TAG
        source: String,
        /// Allow its programs without asking
        #[arg(long)]
        allow_program: bool,
    },
    /// List plugins, with their settings and the entries that do not load
    List,
    /// Change a setting; a secret comes from stdin, or is typed unseen
    Set {
        /// The plugin's id
        id: String,
        /// The setting's name
        setting: String,
        /// The new value; leave it out for a secret
        #[arg(allow_hyphen_values = true)]
        value: Option<String>,
        /// Go back to the default, or remove the secret
        #[arg(long, conflicts_with = "value")]
        reset: bool,
    },
    /// Switch a plugin's providers on
    Enable {
        /// The plugin's id
        id: String,
    },
    /// Switch a plugin's providers off
    Disable {
        /// The plugin's id
        id: String,
    },
    /// Fetch a plugin again, and look its programs up again
    Update {
        /// The plugin's id
        id: String,
        #[command(flatten)]
        consent: ConsentArgs,
    },
    /// Remove a plugin, with its settings and secrets
    #[command(alias = "rm")]
    Remove {
        /// The plugin's id
        id: String,
    },
}

#[derive(Args)]
pub(super) struct ConsentArgs {
    /// Allow its programs without asking
    #[arg(long)]
    allow_program: bool,
    /// Let a pack's update send your secrets to a new endpoint without asking
    #[arg(short, long)]
    yes: bool,
}

pub(super) async fn execute(context: &mut Context, command: Command) -> Result<Exit> {
    let client = context.client.clone();
    match command {
        Command::New(args) => new::new(context, args)?,
        Command::Add { source, allow_program } => {
            let consent = ConsentArgs { allow_program, yes: false };
            return install(context, client.review_plugin(&source), &consent).await;
        }
        Command::Update { id, consent } => {
            return install(context, client.review_plugin_update(&id), &consent).await;
        }
        Command::List => {
            let plugins = client.plugins()?;
            context.print(&plugins, &view::list(&plugins))?;
            if plugins.is_empty() && !context.json {
                context
                    .screen
                    .say(&Line::remark("There is no plugin; `hostler plugin add` installs one."));
            }
        }
        Command::Set { id, setting, value, reset } => {
            let value =
                if reset { None } else { Some(value_of(context, &id, &setting, value).await?) };
            client.set_plugin_setting(&id, &setting, value.as_deref())?;
            print_state(context, &id)?;
        }
        Command::Enable { id } => switch(context, &id, true)?,
        Command::Disable { id } => switch(context, &id, false)?,
        Command::Remove { id } => {
            client.remove_plugin(&id)?;
            context.print(&json!({"id": id}), &[])?;
        }
    }
    Ok(Exit::Success)
}

fn switch(context: &mut Context, id: &str, enabled: bool) -> Result<()> {
    context.client.set_plugin_enabled(id, enabled)?;
    print_state(context, id)
}

fn find(context: &Context, id: &str) -> Result<Option<PluginInfo>> {
    Ok(context.client.plugins()?.into_iter().find(|plugin| plugin.id == id))
}

/// Only `--json` prints anything.
fn print_state(context: &mut Context, id: &str) -> Result<()> {
    if context.json { context.print(&find(context, id)?, &[]) } else { Ok(()) }
}

async fn value_of(
    context: &Context,
    id: &str,
    name: &str,
    argument: Option<String>,
) -> Result<String> {
    let setting =
        find(context, id)?.into_iter().flat_map(|it| it.settings).find(|it| it.name == name);
    match (setting.map(|it| it.kind), argument) {
        (Some(SettingType::Secret), argument) => {
            Ok(secret::read(argument.as_deref()).await?.expose().to_owned())
        }
        (Some(_), None) => {
            Err(Stop::usage(format!("`{name}` needs a value"), "add one, or pass --reset"))
        }
        // The host has the words for a plugin or setting that does not exist.
        (_, argument) => Ok(argument.unwrap_or_default()),
    }
}

/// An interrupt drops the work, which ends git or a program that is being asked, and removes the copy.
async fn install(
    context: &mut Context,
    review: impl Future<Output = hostler::Result<PluginReview>>,
    consent: &ConsentArgs,
) -> Result<Exit> {
    let work = async {
        let review = review.await?;
        if review.is_unchanged {
            let (id, text) = (&review.plugin.id, format!("`{}` is up to date.", review.plugin.id));
            return context
                .print(&find(context, id)?, &[Line::plain(&text)])
                .map(|()| Exit::Success);
        }
        if !agrees(context, &review, consent).await? {
            return Ok(Exit::Cancelled);
        }
        let plugin = context.client.install_plugin(review).await?;
        context.print(&plugin, &view::installed(&plugin))?;
        Ok(Exit::Success)
    };
    Interrupt::listen()?.or(work).await.unwrap_or(Ok(Exit::Cancelled))
}

/// Shows the plugin, and asks unless a flag has answered.
async fn agrees(
    context: &mut Context,
    review: &PluginReview,
    consent: &ConsentArgs,
) -> Result<bool> {
    let lines = view::review(review);
    let open = match (review.plugin.programs.is_empty(), review.moves_secrets) {
        (false, _) if !consent.allow_program => Some(("run its programs", "--allow-program")),
        (true, true) if !consent.yes => Some(("send your secret to a new endpoint", "--yes")),
        _ => None,
    };
    if let Some((what, _)) = open
        && let Some(terminal) = Terminal::open()
    {
        let failed = |error| Stop::could_not("ask", &error);
        terminal.print(&lines).map_err(failed)?;
        return Ok(ask::confirm(&terminal, &format!("Let it {what}?")).await.map_err(failed)?
            == Some(true));
    }
    context.screen.lines(Stream::Err, &lines);
    context.flush()?;
    let Some((what, flag)) = open else { return Ok(true) };
    let message = format!(
        "nothing was installed: `{}` would {what}, and there is no terminal to ask on",
        review.plugin.id
    );
    let failure =
        Failure::new(ErrorCategory::Config, message).with_code("needs_consent".to_owned());
    Err(Stop::Failed(failure.with_hint(format!("pass {flag} to agree")).into()))
}
