//! `hostler registry`.

use std::time::Duration;

use clap::{Args, Subcommand};
use hostler_host::acp_registry::{AcpRegistry, Agent, Download, Progress};
use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::exit::{Exit, Result, Stop};
use super::signals::Interrupt;
use super::terminal::Terminal;
use super::{Context, ask};
use crate::view::{Line, Stream, error, registry as view};

#[derive(Args)]
pub(super) struct RegistryArgs {
    #[command(subcommand)]
    action: Action,
    /// The registry's index [default: $HOSTLER_REGISTRY_URL, else the official one]
    #[arg(long, global = true)]
    url: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// List the registry's agents
    List {
        /// Only those that are installed; this needs no network
        #[arg(long)]
        installed: bool,
    },
    /// Download an agent, which becomes the provider acp-ID
    Install {
        /// The agent's id in the registry
        id: String,
        /// Allow a download that has no hash, without asking
        #[arg(long)]
        allow_program: bool,
    },
    /// Bring one agent, or all, to the registry's version
    Update {
        /// The agent's id in the registry
        id: Option<String>,
        /// Allow a download that has no hash, without asking
        #[arg(long)]
        allow_program: bool,
        /// Go back to the version before the last update
        #[arg(long, requires = "id", conflicts_with = "allow_program")]
        previous: bool,
    },
    /// Delete an agent's files
    Remove {
        /// The agent's id in the registry
        id: String,
    },
}

pub(super) async fn execute(context: &mut Context, args: RegistryArgs) -> Result<Exit> {
    let registry = AcpRegistry::new(&context.client, args.url);
    // Dropping the work removes what it has downloaded.
    let done = Interrupt::listen()?.or(perform(context, &registry, args.action)).await;
    done.unwrap_or(Ok(Exit::Cancelled))
}

async fn perform(context: &mut Context, registry: &AcpRegistry, action: Action) -> Result<Exit> {
    match action {
        Action::List { installed } => {
            let agents = if installed { registry.installed() } else { registry.list().await? };
            context.print(&agents, &view::list(&agents))?;
        }
        Action::Install { id, allow_program } => {
            let download = registry.find(&id).await?;
            let Some(agent) = install(context, registry, download, allow_program).await? else {
                return Ok(Exit::Cancelled);
            };
            context.print(&agent, &[view::installed(&agent)])?;
        }
        Action::Update { id: Some(id), previous: true, .. } => {
            let agent = registry.go_back(&id)?;
            context.print(&[&agent], &[view::installed(&agent)])?;
        }
        Action::Update { id, allow_program, .. } => {
            return update(context, registry, id, allow_program).await;
        }
        Action::Remove { id } => {
            let agent = registry.remove(&id)?;
            context.print(&agent, &[Line::plain(&format!("Removed {}.", agent.provider))])?;
        }
    }
    Ok(Exit::Success)
}

/// Of several agents, one that fails does not hold up the others.
async fn update(
    context: &mut Context,
    registry: &AcpRegistry,
    id: Option<String>,
    is_allowed: bool,
) -> Result<Exit> {
    let (mut agents, mut exit, is_all) = (Vec::new(), Exit::Success, id.is_none());
    let all = || registry.installed().into_iter().map(|agent| agent.id).collect();
    for id in id.map_or_else(all, |id| vec![id]) {
        let updating = async {
            let download = registry.find_update(&id).await?;
            let Agent { installed, version, .. } = &download.agent;
            match installed.as_ref().map(|it| &it.version) == version.as_ref() {
                true => Ok(Some(download.agent)),
                false => install(context, registry, download, is_allowed).await,
            }
        };
        match updating.await {
            Ok(Some(agent)) => agents.push(agent),
            Ok(None) => exit = Exit::Cancelled,
            Err(Stop::Failed(failure)) if is_all => {
                context.screen.lines(Stream::Err, &error::failure(&failure));
                exit = Exit::of_failure(&failure);
            }
            Err(stop) => return Err(stop),
        }
    }
    context.print(&agents, &agents.iter().map(view::installed).collect::<Vec<_>>())?;
    Ok(exit)
}

/// `None` if the user says no.
async fn install(
    context: &mut Context,
    registry: &AcpRegistry,
    download: Download,
    is_allowed: bool,
) -> Result<Option<Agent>> {
    context.flush()?;
    if download.agent.sha256.is_none() && !is_allowed && !agrees(&download).await? {
        return Ok(None);
    }
    let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
    let bar =
        bar.with_finish(indicatif::ProgressFinish::AndClear).with_prefix(download.agent.id.clone());
    if let Ok(style) = ProgressStyle::with_template("{prefix} [{bar:30}] {wide_msg}") {
        bar.set_style(style.progress_chars("=> "));
    }
    bar.enable_steady_tick(Duration::from_millis(100));
    let show = |progress| match progress {
        Progress::Downloading { bytes, total: Some(total) } => {
            bar.set_length(total);
            bar.set_position(bytes);
            bar.set_message(format!("{} of {}", HumanBytes(bytes), HumanBytes(total)));
        }
        Progress::Downloading { bytes, total: None } => {
            bar.set_message(HumanBytes(bytes).to_string())
        }
        Progress::Unpacking => bar.set_message("checking and unpacking"),
    };
    Ok(Some(registry.install(download, show).await?))
}

async fn agrees(download: &Download) -> Result<bool> {
    let Some(terminal) = Terminal::open() else {
        let Agent { id, archive, .. } = &download.agent;
        let message = format!(
            "`{id}` was not downloaded: the registry has no hash for {}",
            archive.as_deref().unwrap_or_default()
        );
        return Err(Stop::usage(message, "pass --allow-program to install it unchecked"));
    };
    let asking = async {
        terminal.print(&view::unhashed(download))?;
        ask::confirm(&terminal, "Install it?").await
    };
    Ok(asking.await.map_err(|error| Stop::could_not("ask", &error))? == Some(true))
}
