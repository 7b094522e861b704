//! `hostler providers` and its subcommands.

use std::path::Path;
use std::process::Stdio;

use clap::{Args, Subcommand};
use hostler::Lookup;
use hostler_host::{Chore, ChoreKind, NewProvider};
use hostler_protocol::{ProviderConfig, ProviderInfo, ProviderStatus};

use super::Which;
use crate::cli::exit::{Exit, Result, Stop};
use crate::cli::signals::until_interrupted;
use crate::cli::terminal::Terminal;
use crate::cli::{Context, ask};
use crate::view::Line;
use crate::view::catalog as view;
use crate::view::style::{PLAIN, WARN};

#[derive(Args)]
pub(in crate::cli) struct ProvidersArgs {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    which: Which,
    /// Start no program to learn its version
    #[arg(long, conflicts_with = "refresh")]
    no_probe: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print a provider's settings in force, as config
    Show {
        /// The provider's name
        name: String,
    },
    /// Add a provider to the config file
    Add(AddArgs),
    /// Show the maker's install command, run it if you agree, and verify
    Install(ConsentArgs),
    /// Show the maker's update command, run it if you agree, and verify
    Update(ConsentArgs),
    /// Run the agent's own sign-in, in the provider's `home`
    Login(SignInArgs),
    /// Run the agent's own sign-out, in the provider's `home`
    Logout(SignInArgs),
}

#[derive(Args)]
struct AddArgs {
    /// The new provider's name
    name: String,
    /// Start from this provider
    #[arg(long, value_name = "PROVIDER", conflicts_with = "kind")]
    extends: Option<String>,
    /// Start from this bare kind
    #[arg(long)]
    kind: Option<String>,
    /// Use this model endpoint
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds the key
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// The stored secret that is the key
    #[arg(long, value_name = "NAME", conflicts_with = "key_env")]
    key_secret: Option<String>,
    /// The model, unless a thread names one
    #[arg(short, long)]
    model: Option<String>,
    /// The agent's state folder, as for a second account
    #[arg(long, value_name = "DIR")]
    home: Option<String>,
    /// The program and its arguments
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Args)]
struct ConsentArgs {
    /// The provider's name
    name: String,
    /// Run the command without asking
    #[arg(short, long)]
    yes: bool,
}

#[derive(Args)]
struct SignInArgs {
    /// The provider's name
    name: String,
    /// More arguments for the agent's command
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub(super) async fn execute(context: &mut Context, args: ProvidersArgs) -> Result<Exit> {
    match args.action {
        None => until_interrupted(list(context, &args.which.into(), args.no_probe)).await,
        Some(Action::Show { name }) => {
            print_config(context, &context.client.provider_config(&name)?)
        }
        Some(Action::Add(args)) => add(context, args),
        Some(Action::Install(args)) => install(context, args).await,
        Some(Action::Update(args)) => with_consent(context, args, ChoreKind::Update).await,
        Some(Action::Login(args)) => sign(context, args, ChoreKind::Login).await,
        Some(Action::Logout(args)) => sign(context, args, ChoreKind::Logout).await,
    }
}

async fn list(context: &mut Context, lookup: &Lookup, no_probe: bool) -> Result<Exit> {
    let providers = match &lookup.provider {
        _ if !no_probe => context.client.probe_providers(lookup).await?,
        Some(name) => {
            // This refuses an unknown name.
            context.client.provider_config(name)?;
            context.client.providers()?.into_iter().filter(|it| it.name == *name).collect()
        }
        None => context.client.providers()?,
    };
    let lines = match (&lookup.provider, providers.first()) {
        (Some(_), Some(provider)) => view::provider(provider),
        _ => view::providers(&providers, context.screen.width()),
    };
    context.print(&providers, &lines)?;
    Ok(Exit::Success)
}

fn print_config(context: &mut Context, config: &ProviderConfig) -> Result<Exit> {
    context.print(config, &config.config.lines().map(Line::plain).collect::<Vec<_>>())?;
    Ok(Exit::Success)
}

fn add(context: &mut Context, args: AddArgs) -> Result<Exit> {
    // In the config, a relative path would start at the file, not here.
    let absolute = |path: String| match std::path::absolute(&path) {
        Ok(full) if !path.starts_with('~') => full.to_string_lossy().into_owned(),
        _ => path,
    };
    let is_file = |word: &str| word.contains('/') && Path::new(word).is_file();
    let command =
        args.command.into_iter().map(|word| if is_file(&word) { absolute(word) } else { word });
    let provider = NewProvider::default()
        .with_kind(args.kind)
        .with_extends(args.extends)
        .with_command(command.collect::<Vec<_>>())
        .with_base_url(args.base_url)
        .with_key_env(args.key_env)
        .with_key_secret(args.key_secret)
        .with_model(args.model)
        .with_home(args.home.map(absolute));
    let added = context.client.add_provider(&args.name, &provider)?;
    print_config(context, &added)?;
    let row = context.client.providers()?.into_iter().find(|it| it.name == added.name);
    if let Some(row) = row.filter(|_| !context.json) {
        context
            .screen
            .say(&Line::remark(&format!("Added to the config. {}", view::sentence(&row))));
    }
    Ok(Exit::Success)
}

async fn install(context: &mut Context, args: ConsentArgs) -> Result<Exit> {
    let lookup = Lookup::default().with_provider(args.name.clone()).with_refresh(true);
    let is_installed = |row: &ProviderInfo| match row.status {
        ProviderStatus::Ready => true,
        ProviderStatus::TooOld => false,
        _ => row.version.is_some(),
    };
    let Some(row) = context.client.probe_providers(&lookup).await?.pop().filter(is_installed)
    else {
        return with_consent(context, args, ChoreKind::Install).await;
    };
    let text = format!("It is installed already. {}", view::sentence(&row));
    context.print(&row, &[Line::plain(&text).hanging(0)])?;
    Ok(Exit::Success)
}

async fn with_consent(context: &mut Context, args: ConsentArgs, kind: ChoreKind) -> Result<Exit> {
    let chore = context.client.chore(&args.name, kind)?;
    let command = chore.command_line();
    if args.yes {
        context.screen.say(&Line::remark(&format!("Running `{command}`")));
    } else {
        let Some(terminal) = Terminal::open() else {
            let message = format!("`{command}` was not run: there is no terminal to ask on");
            return Err(Stop::usage(message, "pass --yes to run it"));
        };
        if !agrees(&terminal, &command).await.map_err(|error| Stop::could_not("ask", &error))? {
            return Ok(Exit::Cancelled);
        }
    }
    perform(context, &chore).await
}

async fn agrees(terminal: &Terminal, command: &str) -> std::io::Result<bool> {
    terminal.print(&[
        Line::plain("Its maker's command is:"),
        Line::new(WARN, "┃ ").with(PLAIN, command),
    ])?;
    Ok(ask::confirm(terminal, "Run it?").await? == Some(true))
}

async fn sign(context: &mut Context, args: SignInArgs, kind: ChoreKind) -> Result<Exit> {
    let chore = context.client.chore(&args.name, kind)?.with_arguments(&args.arguments);
    perform(context, &chore).await
}

async fn perform(context: &mut Context, chore: &Chore) -> Result<Exit> {
    context.flush()?;
    let stdout = if context.json { std::io::stderr().into() } else { Stdio::inherit() };
    let row = context.client.perform(chore, stdout).await?;
    context.print(&row, &[Line::plain(&view::sentence(&row)).hanging(0)])?;
    Ok(Exit::Success)
}
