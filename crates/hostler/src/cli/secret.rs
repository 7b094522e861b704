//! `hostler secret`.

use std::io::{self, IsTerminal, Read};

use clap::Subcommand;
use hostler_provider::Secret;
use serde_json::json;

use super::Context;
use super::exit::{Result, Stop};
use super::terminal::Terminal;
use crate::view::Line;

/// More than any secret may have, also in UTF-16.
const MAX_INPUT_BYTES: u64 = 256 << 10;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Store a secret, from stdin or typed unseen
    Set {
        /// The name by which a config refers to it
        name: String,
        /// Only here to be refused without being repeated.
        #[arg(hide = true, allow_hyphen_values = true)]
        value: Option<String>,
    },
    /// List the names of the stored secrets
    List,
    /// Remove a secret
    Rm {
        /// The secret's name
        name: String,
    },
}

pub(super) async fn execute(context: &mut Context, command: Command) -> Result<()> {
    match command {
        Command::Set { name, value } => {
            context.client.set_secret(&name, &read(value.as_deref()).await?)?;
            let text = format!("Stored. Use it in the config as key = {{ secret = \"{name}\" }}");
            context.print(&json!({"name": name}), &[Line::plain(&text)])
        }
        Command::List => {
            let names = context.client.secret_names()?;
            context.print(&names, &names.iter().map(|it| Line::plain(it)).collect::<Vec<_>>())
        }
        Command::Rm { name } if context.client.remove_secret(&name)? => {
            context.print(&json!({"name": name}), &[])
        }
        Command::Rm { name } => Err(Stop::usage(
            format!("there is no secret `{name}`"),
            "`hostler secret list` names them",
        )),
    }
}

/// From the terminal or stdin, and never from an `argument`.
pub(super) async fn read(argument: Option<&str>) -> Result<Secret> {
    if argument.is_some() {
        let message = "a secret is no argument: other users and the shell's history would see it";
        return Err(Stop::usage(message, "leave it out and type it, or pipe it in"));
    }
    let unread = |error: io::Error| Stop::could_not("read the secret", &error);
    if let Some(terminal) = Terminal::open().filter(|_| io::stdin().is_terminal()) {
        let typed = terminal.ask_secret(&Line::plain("Secret: ")).await.map_err(unread)?;
        return Ok(Secret::new(typed.unwrap_or_default()));
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).map_err(unread)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(Secret::new(text)),
        _ => Err(Stop::usage("the secret is not UTF-8 text", "give it as one line of text")),
    }
}
