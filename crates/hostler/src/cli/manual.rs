//! Shell completions and the man page, both made from the command line's definition.

use std::io::{self, Write};

use clap::builder::Resettable;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::args::Cli;
use super::exit::{Exit, Result, Stop};

const LAST_SECTIONS: &str = "\
.SH NOTES
A thread's ID may be shortened, or be `last`.
.SH EXIT STATUS
0 completed; 1 failed or interrupted; 2 a mistake in the command line or config;
3 the agent is not installed, signed in or authorized; 4 try later;
5 completed, but a request was denied because nobody answered it; 6 over budget; 124 timed out; 130 cancelled.
";

pub(super) fn completions(shell: Shell) -> Result<Exit> {
    let (mut script, mut root) = (Vec::new(), Cli::command());
    root.build();
    let mut root = root.mut_subcommand("providers", without_name);
    clap_complete::generate(shell, &mut root, "hostler", &mut script);
    io::stdout().write_all(&script).map(|()| Exit::Success).map_err(Stop::writing_stdout)
}

/// The script for zsh would take a subcommand of `providers` for its optional NAME.
fn without_name(command: Command) -> Command {
    let flags = command.get_arguments().filter(|it| !it.is_positional());
    Command::new("providers")
        .bin_name("hostler providers")
        .about(command.get_about().cloned().unwrap_or_default())
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .args(flags.map(|flag| flag.clone().conflicts_with(Resettable::Reset)))
        .subcommands(command.get_subcommands().cloned())
}

pub(super) fn man() -> Result<Exit> {
    write_page(&mut io::stdout()).map(|()| Exit::Success).map_err(Stop::writing_stdout)
}

/// One page, with a section for each command.
fn write_page(out: &mut impl Write) -> io::Result<()> {
    let mut root = Cli::command().disable_help_subcommand(true);
    // The sections leave out the options that every command has.
    let mut bare = root.clone().mut_args(|it| it.global(false)).disable_help_flag(true);
    root.build();
    bare.build();
    let page = Man::new(root);
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    writeln!(out, ".SH COMMANDS")?;
    bare.get_subcommands().try_for_each(|command| write_command(out, "hostler", command))?;
    out.write_all(LAST_SECTIONS.as_bytes())
}

fn write_command(out: &mut impl Write, parent: &str, command: &Command) -> io::Result<()> {
    if command.is_hide_set() {
        return Ok(());
    }
    let name = format!("{parent} {}", command.get_name());
    let page = Man::new(command.clone());
    let mut text = Vec::new();
    page.render_synopsis_section(&mut text)?;
    writeln!(text, ".PP")?;
    page.render_description_section(&mut text)?;
    page.render_options_section(&mut text)?;
    writeln!(out, ".SS {name}")?;
    for line in String::from_utf8_lossy(&text).lines().filter(|line| !line.starts_with(".SH")) {
        writeln!(out, "{line}")?;
    }
    command.get_subcommands().try_for_each(|child| write_command(out, &name, child))
}
