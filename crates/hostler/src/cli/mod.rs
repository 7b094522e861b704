//! The commands.

mod acp;
mod answer;
mod args;
mod ask;
mod browser;
mod catalog;
mod chat;
mod check;
mod control;
mod demo;
mod exit;
mod follow;
mod grants;
mod history;
mod import;
mod input;
mod manage;
mod manual;
mod mcp;
mod mock;
mod modes;
mod plugin;
mod present;
mod prune;
mod registry;
mod run;
mod secret;
mod serve;
mod signals;
mod terminal;
mod usage;
mod wait;

use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use hostler::Client;
use hostler_protocol::{ErrorCategory, Failure, ThreadId};
use serde::Serialize;

use self::args::{Cli, Command, ThreadsArgs, ThreadsCommand};
use self::exit::{Exit, Result, Stop};
use crate::view::{Line, Screen, Stream, error};

/// What every command works with.
struct Context {
    client: Client,
    screen: Screen,
    json: bool,
}

pub(crate) fn main() -> Exit {
    let cli = match parse().or_else(as_chat) {
        Ok(cli) => cli,
        Err(error) => return refuse_arguments(&error),
    };
    let json = cli.json;
    execute(cli).unwrap_or_else(|stop| report(stop, json))
}

fn parse() -> Result<Cli, clap::Error> {
    let mut root = Cli::command();
    let mut matches = root.try_get_matches_from_mut(std::env::args_os())?;
    refuse_strays(&mut root, &matches)?;
    Cli::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut root))
}

/// A command's own arguments mean nothing to its subcommands. clap's setting for this also refuses the global ones.
fn refuse_strays(command: &mut clap::Command, matches: &ArgMatches) -> Result<(), clap::Error> {
    let Some((name, inner)) = matches.subcommand() else { return Ok(()) };
    let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let stray =
        command.get_arguments().find(|it| !it.is_global_set() && is_given(it.get_id().as_str()));
    if let Some(message) = stray.map(|stray| format!("'{name}' cannot be used with '{stray}'")) {
        return Err(command.error(ErrorKind::ArgumentConflict, message));
    }
    command.find_subcommand_mut(name).map_or(Ok(()), |command| refuse_strays(command, inner))
}

/// On a terminal, flags with no command are `chat`'s. A word is not taken for a prompt: it may be a mistyped command.
fn as_chat(error: clap::Error) -> Result<Cli, clap::Error> {
    use ErrorKind::{DisplayHelpOnMissingArgumentOrSubcommand, MissingSubcommand, UnknownArgument};
    let mut words: Vec<_> = std::env::args_os().collect();
    let lacks_command =
        matches!(
            error.kind(),
            DisplayHelpOnMissingArgumentOrSubcommand | MissingSubcommand | UnknownArgument
        ) && words.get(1).is_none_or(|first| first.as_encoded_bytes().starts_with(b"-"));
    if !lacks_command || !chat::has_terminal() {
        return Err(error);
    }
    words.insert(words.len().min(1), "chat".into());
    match Cli::try_parse_from(words) {
        Ok(cli) if matches!(&cli.command, Command::Chat(args) if args.turn.prompt.is_none()) => {
            Ok(cli)
        }
        Err(other) if other.kind() != UnknownArgument => Err(other),
        _ => Err(error),
    }
}

fn execute(cli: Cli) -> Result<Exit> {
    let client = match cli.command {
        Command::Completions { shell } => return manual::completions(shell),
        Command::Man => return manual::man(),
        Command::Mock(args) => return mock::mock(args, cli.json),
        Command::Mcp(args) => return mcp::mcp(args, || client(cli.config)),
        _ => client(cli.config)?,
    };
    let mut context = Context { client, screen: Screen::new(), json: cli.json };
    let runtime = runtime()?;
    let result = runtime.block_on(dispatch(&mut context, cli.command));
    // Nothing that still runs in the background is worth waiting for.
    runtime.shutdown_background();
    context.screen.draw(&[]);
    match (result, context.flush()) {
        (Ok(_), Err(failed @ Stop::Failed(_))) => Err(failed),
        (result, _) => result,
    }
}

fn client(config_file: Option<PathBuf>) -> Result<Client> {
    let program = std::env::current_exe()
        .map_err(|error| Stop::could_not("find hostler's own program", &error))?;
    let client = Client::new(hostler::kinds()?)?.with_runner_program(program);
    Ok(config_file.into_iter().fold(client, Client::with_config_file))
}

async fn dispatch(context: &mut Context, command: Command) -> Result<Exit> {
    match command {
        Command::Run(args) => return run::run(context, *args).await,
        Command::Chat(args) => return chat::chat(context, args.turn).await,
        Command::Acp(args) => acp::acp(context, args).await?,
        Command::Check(args) => return check::check(context, args).await,
        Command::Demo => return demo::demo(context).await,
        Command::Attach(thread) => return run::attach(context, &thread.id).await,
        Command::Wait(args) => return wait::wait(context, &args.ids).await,
        Command::Diff(thread) => history::diff(context, &thread.id).await?,
        Command::Rm(args) => manage::remove(context, args).await?,
        Command::Prune(args) => prune::prune(context, args).await?,
        Command::Cancel(thread) => manage::cancel(context, &thread.id).await?,
        Command::Answer(args) => answer::answer(context, args).await?,
        Command::Threads(ThreadsArgs { command: Some(ThreadsCommand::Reset(args)), .. }) => {
            manage::reset(context, args).await?
        }
        Command::Grants(args) => grants::grants(context, args)?,
        Command::Personas => manage::personas(context)?,
        Command::Threads(args) => history::threads(context, args).await?,
        Command::Show(thread) => history::show(context, &thread.id).await?,
        Command::Log(args) => history::log(context, args).await?,
        Command::Control(command) => return control::execute(context, command).await,
        Command::Catalog(command) => return catalog::execute(context, command).await,
        Command::Registry(args) => return registry::execute(context, args).await,
        Command::Import(args) => {
            return signals::until_interrupted(import::import(context, args)).await;
        }
        Command::Usage(args) => usage::usage(context, args).await?,
        Command::Plugin(command) => return plugin::execute(context, command).await,
        Command::Secret(command) => secret::execute(context, command).await?,
        Command::Serve(args) => serve::serve(context, args).await?,
        Command::Trust(args) => manage::trust(context, args)?,
        Command::Completions { .. } | Command::Man => {}
        // They may have no home, so `execute` has dealt with them.
        Command::Mock(_) | Command::Mcp(_) => {}
    }
    Ok(Exit::Success)
}

impl Context {
    fn flush(&mut self) -> Result<()> {
        self.screen.flush().map_err(Stop::writing_stdout)
    }

    /// Prints `value` with `--json`, and else `lines`.
    fn print(&mut self, value: &impl Serialize, lines: &[Line]) -> Result<()> {
        if self.json {
            let json = serde_json::to_string(value);
            self.screen.json(&json.map_err(|error| Stop::could_not("write JSON", &error))?);
        } else {
            self.screen.lines(Stream::Out, lines);
        }
        self.flush()
    }
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    let built = tokio::runtime::Builder::new_current_thread().enable_all().build();
    built.map_err(|error| Stop::could_not("start", &error))
}

/// Every id is looked up before anything is done, so a mistyped one changes nothing, and `last` means one thread.
async fn find_threads(client: &Client, ids: &[String]) -> Result<Vec<ThreadId>> {
    let mut threads = Vec::new();
    for id in ids {
        let thread = client.find_thread(id).await?;
        if !threads.contains(&thread) {
            threads.push(thread);
        }
    }
    Ok(threads)
}

/// The folder that was named, or else the current one, with links resolved.
fn resolve_folder(named: Option<&Path>) -> Result<PathBuf> {
    let path = named.unwrap_or(Path::new("."));
    let cause = match path.canonicalize() {
        Ok(folder) if folder.is_dir() => return Ok(folder),
        Ok(_) => "it is not a folder".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Stop::usage(
        format!("cannot use `{}`: {cause}", path.display()),
        "name a folder that exists",
    ))
}

/// Says why a command ended early.
pub(crate) fn report(stop: Stop, json: bool) -> Exit {
    let (failure, exit) = match stop {
        Stop::Failed(failure) => {
            let exit = Exit::of_failure(&failure);
            (*failure, exit)
        }
        Stop::Interrupted => {
            let failure = Failure::new(ErrorCategory::Unknown, "cancelled before the turn began");
            (failure.with_code("cancelled".to_owned()), Exit::Cancelled)
        }
        Stop::OutputClosed => return Exit::Success,
    };
    let mut screen = Screen::new();
    if json {
        screen.json(&serde_json::json!({"type": "error", "error": failure}).to_string());
    }
    if !json || screen.flush().is_err() {
        screen.lines(Stream::Err, &error::failure(&failure));
        let _ = screen.flush();
    }
    exit
}

/// clap's errors quote the arguments, so they go the way of all other text. Its help is our own.
fn refuse_arguments(error: &clap::Error) -> Exit {
    let mut flags = std::env::args_os().take_while(|argument| argument != "--");
    let json = flags.any(|flag| flag == "--json");
    let lacks_command = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if lacks_command && json {
        return report(Stop::usage("a subcommand is missing", "`--help` lists them"), json);
    }
    if !error.use_stderr() || lacks_command {
        let _ = error.print();
        return if error.use_stderr() { Exit::Usage } else { Exit::Success };
    }
    let text = error.render().to_string();
    let (message, rest) = text.split_once("\n\n").unwrap_or((&text, ""));
    let message = message.trim_start_matches("error: ").trim_end();
    let (message, values) = message.split_once("\n  [possible values: ").unwrap_or((message, ""));
    let mut advice: Vec<_> =
        values.strip_suffix(']').map(|all| format!("the choices are: {all}")).into_iter().collect();
    let rest = rest.lines().map(str::trim);
    advice.extend(rest.clone().filter_map(|line| line.strip_prefix("tip: ")).map(str::to_owned));
    if advice.is_empty() {
        let usage = rest.filter_map(|line| line.strip_prefix("Usage: "));
        advice.extend(usage.map(|usage| format!("write `{usage}`")));
        advice.push("for more, pass `--help`".to_owned());
    }
    report(Stop::usage(message.replace("\n  ", " "), &advice.join("\n")), json)
}
