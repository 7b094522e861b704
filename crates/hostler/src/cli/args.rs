//! The command line. `docs/cli.md` describes the same.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use hostler_protocol::Mode;

/// Runs any coding agent behind one contract.
#[derive(Parser)]
#[command(name = "hostler", version, max_term_width = 100)]
#[command(after_help = "A thread's ID may be shortened, or be `last`.")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    /// Read this config file instead of the usual one
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub(super) config: Option<PathBuf>,
    /// Print JSON, errors included
    #[arg(long, global = true, help_heading = "Global options")]
    pub(super) json: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Give an agent a prompt, and follow the turn to its end
    Run(Box<RunArgs>),
    /// Talk with an agent; on a terminal, `hostler` alone does this too
    Chat(Box<ChatArgs>),
    /// Follow a thread's current turn; Ctrl-C leaves it running
    Attach(ThreadArg),
    /// Wait until threads' turns have ended, and print a row for each
    Wait(WaitArgs),
    /// Cancel a thread's running turn, and those that wait
    Cancel(ThreadArg),
    #[command(flatten)]
    Control(super::control::Command),
    /// List or remove the rules that were allowed for always
    Grants(super::grants::GrantsArgs),
    /// Answer what an agent asks
    #[command(
        override_usage = "hostler answer [OPTIONS] <ID> [REQUEST] allow|deny|submit|dismiss [WORDS]..."
    )]
    Answer(super::answer::AnswerArgs),
    /// Make a thread from a session begun in an agent's own interface
    Import(super::import::ImportArgs),
    /// List threads, latest first
    Threads(ThreadsArgs),
    /// Show a thread's state, conversation and open requests
    Show(ThreadArg),
    /// Print a thread's events
    Log(LogArgs),
    /// Show what a thread has changed
    Diff(ThreadArg),
    /// Delete threads
    Rm(RmArgs),
    /// Give disk space back: drop the deltas of finished items, and old threads if you say so
    Prune(super::prune::PruneArgs),
    #[command(flatten)]
    Catalog(super::catalog::Command),
    /// Add providers from a folder or a git URL, or write your own
    #[command(subcommand)]
    Plugin(super::plugin::Command),
    /// Store keys for the config to name
    #[command(subcommand)]
    Secret(super::secret::Command),
    /// List, install, update and remove agents of the ACP registry
    Registry(super::registry::RegistryArgs),
    /// Test a provider against the conformance rules
    Check(super::check::CheckArgs),
    /// List the config's personas
    Personas,
    /// Add up tokens and cost
    Usage(super::usage::UsageArgs),
    /// Print a script that completes hostler's commands in a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    /// Let agents load a folder's own hooks and settings
    Trust(TrustArgs),
    /// Watch a scripted model fix a bug; needs no agent, key or network
    Demo,
    /// Serve the HTTP API
    Serve(super::serve::ServeArgs),
    /// Be an ACP agent on stdin and stdout, so that an editor gets every provider
    Acp(super::acp::AcpArgs),
    /// Offer the tools of delegation to an MCP client, on stdin and stdout
    Mcp(super::mcp::McpArgs),
    /// Serve a scripted model on loopback, to test without an account
    Mock(MockArgs),
}

#[derive(Args)]
pub(super) struct ThreadArg {
    /// A thread's id, the start of one, or `last`
    pub(super) id: String,
}

#[derive(Args)]
#[command(mut_arg("prompt", |it| it.help("The first prompt")))]
#[command(mut_arg("detach", |it| it.hide(true)), mut_arg("no_stdin", |it| it.hide(true)))]
pub(super) struct ChatArgs {
    #[command(flatten)]
    pub(super) turn: RunArgs,
}

#[derive(Args)]
pub(super) struct RunArgs {
    /// What to do. Piped stdin is added to it; with `-` or none, stdin is the prompt
    pub(super) prompt: Option<String>,
    /// Take on one of the config's personas, for the whole thread
    #[arg(long = "as", value_name = "PERSONA")]
    pub(super) persona: Option<String>,
    /// The provider, or PROVIDER:MODEL
    #[arg(short, long)]
    pub(super) provider: Option<String>,
    /// The model, as the provider names it
    #[arg(short, long)]
    pub(super) model: Option<String>,
    /// How hard the model thinks: a level, a number of tokens, or true or false
    #[arg(long, value_name = "VALUE")]
    pub(super) thinking: Option<String>,
    /// Set one of the model's options; `hostler models` lists them
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = option)]
    pub(super) options: Vec<(String, String)>,
    /// Attach an image or another file
    #[arg(long = "file", value_name = "PATH")]
    pub(super) files: Vec<PathBuf>,
    /// Add this to the agent's own instructions, for the whole thread
    #[arg(long, value_name = "TEXT")]
    pub(super) instructions: Option<String>,
    /// Have the answer be JSON that fits this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub(super) output_schema: Option<PathBuf>,
    /// What may happen without asking
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::NAMES).map(Mode::from))]
    pub(super) mode: Option<Mode>,
    /// Work in this folder
    #[arg(short = 'C', value_name = "DIR")]
    pub(super) folder: Option<PathBuf>,
    /// Go on with this thread
    #[arg(long, value_name = "ID")]
    pub(super) thread: Option<String>,
    /// Go on with this folder's latest thread
    #[arg(short = 'c', long = "continue", conflicts_with = "thread")]
    pub(super) latest: bool,
    /// Go on with the thread that has this key, or else make it
    #[arg(long, value_name = "KEY", allow_hyphen_values = true, conflicts_with_all = ["thread", "latest"])]
    pub(super) thread_key: Option<String>,
    /// Give the new thread a git worktree and branch of its own
    #[arg(long)]
    pub(super) worktree: bool,
    /// Allow without asking, as in 'command(cargo test *)'
    #[arg(long, value_name = "RULE")]
    pub(super) allow: Vec<String>,
    /// Refuse in any mode, as in 'read(.env)'
    #[arg(long, value_name = "RULE")]
    pub(super) deny: Vec<String>,
    /// Have the agent use this model endpoint
    #[arg(long, value_name = "URL")]
    pub(super) base_url: Option<String>,
    /// The variable that holds the endpoint's key
    #[arg(long, value_name = "NAME")]
    pub(super) key_env: Option<String>,
    /// Pass this variable, or those matching this glob, to the agent
    #[arg(long, value_name = "NAME")]
    pub(super) pass_env: Vec<String>,
    /// Load the folder's own hooks and agent settings for this turn
    #[arg(long)]
    pub(super) trust: bool,
    /// The providers that take over when one is out of quota or down; "" for none
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) fallback: Option<Vec<String>>,
    /// When every provider is resting, wait for the first to come back
    #[arg(long)]
    pub(super) wait_for_quota: bool,
    /// Let the agent hand work to other providers, for the whole thread
    #[arg(long, overrides_with = "no_delegation")]
    pub(super) delegation: bool,
    /// Turn that off for the thread
    #[arg(long)]
    pub(super) no_delegation: bool,
    /// Stop the turn once it has cost this many dollars
    #[arg(long, value_name = "USD")]
    pub(super) budget_usd: Option<f64>,
    /// Stop the turn once it has used this many tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub(super) budget_tokens: Option<u64>,
    /// End the turn after this long, as in 90s or 10m
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    pub(super) timeout: Option<Duration>,
    /// What becomes of a request that needs a person [default: ask; wait with --detach]
    #[arg(long, value_name = "WHAT")]
    pub(super) on_request: Option<RequestPolicy>,
    /// Leave stdin unread
    #[arg(long)]
    pub(super) no_stdin: bool,
    /// Print the thread's id, and leave the turn running
    #[arg(long)]
    pub(super) detach: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum RequestPolicy {
    /// Ask on the terminal; with none, deny it and exit 5
    Ask,
    /// Deny it
    Deny,
    /// Wait for `hostler answer`
    Wait,
}

fn option(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn timeout(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(Duration::ZERO) => Err("it must be more than 0".to_owned()),
        parsed => parsed.map_err(|_| "write a number and a unit, as in 90s or 10m".to_owned()),
    }
}

#[derive(Args)]
pub(super) struct ThreadsArgs {
    #[command(subcommand)]
    pub(super) command: Option<ThreadsCommand>,
    /// List only the threads of this folder
    #[arg(short = 'C', value_name = "DIR")]
    pub(super) folder: Option<PathBuf>,
    /// List only the thread with this key
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    pub(super) thread_key: Option<String>,
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    pub(super) limit: u32,
    /// List the archived threads instead
    #[arg(long)]
    pub(super) archived: bool,
}

#[derive(Subcommand)]
pub(super) enum ThreadsCommand {
    /// Clear threads' provider and model, so that their next turn takes the default
    Reset(ResetArgs),
}

#[derive(Args)]
pub(super) struct ResetArgs {
    /// A thread's id, the start of one, or `last`
    #[arg(value_name = "ID", required_unless_present = "all")]
    pub(super) ids: Vec<String>,
    /// Every thread, of any folder, archived ones too
    #[arg(long, conflicts_with = "ids")]
    pub(super) all: bool,
}

#[derive(Args)]
pub(super) struct LogArgs {
    /// A thread's id, the start of one, or `last`
    pub(super) id: String,
    /// Wait for more events, until Ctrl-C
    #[arg(short, long)]
    pub(super) follow: bool,
    /// Begin after the event with this number
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    pub(super) after: u64,
}

#[derive(Args)]
pub(super) struct WaitArgs {
    /// A thread's id, the start of one, or `last`
    #[arg(required = true, value_name = "ID")]
    pub(super) ids: Vec<String>,
}

#[derive(Args)]
pub(super) struct RmArgs {
    /// A thread's id, the start of one, or `last`
    #[arg(required = true, value_name = "ID")]
    pub(super) ids: Vec<String>,
    /// End a running turn, and discard a worktree's uncommitted or unmerged work
    #[arg(short, long)]
    pub(super) force: bool,
}

#[derive(Args)]
pub(super) struct TrustArgs {
    /// The folder [default: the current one]
    #[arg(value_name = "DIR")]
    pub(super) folder: Option<PathBuf>,
    /// Stop trusting it
    #[arg(long)]
    pub(super) remove: bool,
    /// List the trusted folders
    #[arg(long, conflicts_with_all = ["folder", "remove"])]
    pub(super) list: bool,
}

#[derive(Args)]
pub(super) struct MockArgs {
    #[command(subcommand)]
    pub(super) role: Option<MockRole>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    pub(super) port: Option<u16>,
    /// Append each request to this file
    #[arg(long, value_name = "FILE")]
    pub(super) log: Option<PathBuf>,
    /// What a 429 tells the client to wait; 0 tells it nothing
    #[arg(long, value_name = "SECONDS", default_value_t = hostler_mock::ModelOptions::default().retry_after)]
    pub(super) retry_after: u64,
}

#[derive(Subcommand)]
pub(super) enum MockRole {
    /// Be a scripted ACP agent on stdin and stdout
    Agent,
    /// Be a small MCP server on stdin and stdout
    Mcp,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_and_argument_has_help() {
        let mut left = vec![Cli::command()];
        left[0].build();
        while let Some(command) = left.pop() {
            assert!(command.get_about().is_some(), "{command}");
            for argument in command.get_arguments().filter(|it| !it.is_hide_set()) {
                assert!(argument.get_help().is_some(), "{command} {argument}");
            }
            left.extend(command.get_subcommands().cloned());
        }
    }

    #[test]
    fn the_docs_name_every_command_and_flag() {
        let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
        let docs: String =
            pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
        Cli::command().debug_assert();
        let mut root = Cli::command().disable_help_subcommand(true).disable_help_flag(true);
        root.build();
        for command in root.get_subcommands() {
            assert!(docs.contains(&format!("hostler {}", command.get_name())), "{command}");
            for flag in command
                .get_arguments()
                .filter(|it| !it.is_hide_set())
                .filter_map(|argument| argument.get_long())
            {
                assert!(docs.contains(&format!("--{flag}")), "--{flag}");
            }
        }
    }
}
