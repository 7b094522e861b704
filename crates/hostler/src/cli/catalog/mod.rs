//! The commands that tell what is there.

mod action;
mod providers;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use hostler::Lookup;
use hostler_protocol::{CheckOutcome, Diagnosis, ProviderStatus};

use super::exit::{Exit, Result};
use super::signals::until_interrupted;
use super::{Context, resolve_folder};
use crate::view::catalog as view;
use crate::view::{Line, Stream, figures};

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// List providers and whether each is ready; install, sign in to or add one
    Providers(Box<providers::ProvidersArgs>),
    /// List models, with their aliases and options
    Models {
        #[command(flatten)]
        which: Which,
        /// The folder whose own settings may add models [default: the current one]
        #[arg(short = 'C', value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Show how much of each subscription is used
    Limits(Which),
    /// List a provider's own actions, or run one
    Action(action::ActionArgs),
    /// Check install, identity, version and sign-in
    Doctor {
        /// Only this provider
        name: Option<String>,
        /// Also run one sample turn, on that provider or the default one
        #[arg(long = "try")]
        sample: bool,
    },
}

#[derive(Args)]
pub(super) struct Which {
    /// Only this provider
    name: Option<String>,
    /// The same, as `run` takes it
    #[arg(short, long, value_name = "NAME", conflicts_with = "name")]
    provider: Option<String>,
    /// Ask again, however fresh the last answer is
    #[arg(long)]
    refresh: bool,
}

impl From<Which> for Lookup {
    fn from(which: Which) -> Self {
        Self::default().with_provider(which.name.or(which.provider)).with_refresh(which.refresh)
    }
}

pub(super) async fn execute(context: &mut Context, command: Command) -> Result<Exit> {
    match command {
        Command::Providers(args) => providers::execute(context, *args).await,
        Command::Models { which, folder } => {
            let lookup = Lookup::from(which).with_cwd(resolve_folder(folder.as_deref())?);
            until_interrupted(models(context, &lookup)).await
        }
        Command::Limits(which) => until_interrupted(limits(context, &which.into())).await,
        Command::Action(args) => until_interrupted(action::execute(context, args)).await,
        Command::Doctor { name, sample } => {
            until_interrupted(doctor(context, name.as_deref(), sample)).await
        }
    }
}

async fn models(context: &mut Context, lookup: &Lookup) -> Result<Exit> {
    let lists = context.client.models(lookup).await?;
    context.print(&lists, &view::models(&lists))?;
    remark(context, lists.is_empty(), lists.iter().flat_map(view::model_remarks).collect());
    Ok(Exit::Success)
}

async fn limits(context: &mut Context, lookup: &Lookup) -> Result<Exit> {
    let limits = context.client.limits(lookup).await?;
    context.print(&limits, &view::limits(&limits, figures::now()))?;
    remark(context, limits.is_empty(), Vec::new());
    Ok(Exit::Success)
}

fn remark(context: &mut Context, is_empty: bool, mut lines: Vec<Line>) {
    let none = "No provider is installed and set up; `hostler providers` tells how.";
    lines.extend(is_empty.then(|| Line::remark(none)));
    if !context.json {
        context.screen.lines(Stream::Err, &lines);
    }
}

async fn doctor(context: &mut Context, name: Option<&str>, sample: bool) -> Result<Exit> {
    let mut diagnoses = context.client.diagnose(name).await?;
    // Nobody has every agent, so the verdict is that on the one which a turn would get.
    let mut judged = diagnoses.iter_mut().find(|it| name.is_some() || it.provider.default);
    if let Some(diagnosis) = judged.as_deref_mut().filter(|it| sample && can_start(it)) {
        context.client.try_provider(diagnosis).await;
    }
    let exit = match judged {
        Some(Diagnosis { error: Some(failure), .. }) => Exit::of_failure(failure),
        Some(it) if it.checks.iter().all(|check| check.outcome != CheckOutcome::Failed) => {
            Exit::Success
        }
        _ => Exit::NotReady,
    };
    context.print(&diagnoses, &view::diagnoses(&diagnoses, name.is_some()))?;
    Ok(exit)
}

fn can_start(diagnosis: &Diagnosis) -> bool {
    !matches!(diagnosis.provider.status, ProviderStatus::NotInstalled | ProviderStatus::Inactive)
}
