//! `hostler plugin new`.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use hostler_host::{PLUGIN_ID_HINT, is_plugin_id};
use serde_json::json;

use crate::cli::Context;
use crate::cli::exit::{Result, Stop};
use crate::view::Line;

#[derive(Args)]
pub(in crate::cli) struct NewArgs {
    /// The plugin's id, which is also its provider's name
    id: String,
    /// What kind of provider it starts as
    #[arg(short, long, alias = "kind", value_enum, default_value_t = Template::Pack)]
    template: Template,
    /// The folder to make [default: ID]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Template {
    /// A model endpoint, with no code
    Pack,
    /// An agent that speaks ACP
    Acp,
    /// A program that prints JSON lines
    Lines,
    /// A program that speaks hostler's own commands and reports
    Bridge,
}

/// Each file's name and text.
macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../templates/", $folder, "/", $name)))),+]
    };
}

impl Template {
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Pack => files!("pack": "hostler-plugin.toml"),
            Self::Acp => files!("acp": "hostler-plugin.toml", "agent.py"),
            Self::Lines => files!("lines": "hostler-plugin.toml", "agent.py"),
            Self::Bridge => files!("bridge": "hostler-plugin.toml", "bridge.py", "task.svg"),
        }
    }

    /// The id in its files.
    fn placeholder(self) -> &'static str {
        if self == Self::Bridge { "sample" } else { "acme" }
    }

    fn write(self, folder: &Path, id: &str) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        for (name, text) in self.files() {
            let mode = if text.starts_with("#!") { 0o777 } else { 0o666 };
            let mut file = OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(folder.join(name))?;
            file.write_all(text.replace(self.placeholder(), id).as_bytes())?;
        }
        Ok(())
    }
}

pub(super) fn new(context: &mut Context, NewArgs { id, template, dir }: NewArgs) -> Result<()> {
    if !is_plugin_id(&id) {
        return Err(Stop::usage(format!("`{id}` is no valid id"), PLUGIN_ID_HINT));
    }
    let folder = dir.unwrap_or_else(|| id.clone().into());
    let shown = folder.to_string_lossy();
    if let Some((name, _)) = template.files().iter().find(|(name, _)| folder.join(name).exists()) {
        return Err(Stop::usage(
            format!("{shown} has a {name} already"),
            "name another folder with --dir",
        ));
    }
    template
        .write(&folder, &id)
        .map_err(|error| Stop::could_not(&format!("write to {shown}"), &error))?;
    let names: Vec<_> = template.files().iter().map(|(name, _)| *name).collect();
    let mut lines = vec![
        format!("Wrote {} in {shown}. Next:", names.join(", ")),
        format!("  hostler plugin add {}", shlex::try_quote(&shown).unwrap_or_default()),
    ];
    if template == Template::Pack {
        lines.push(format!("  hostler plugin set {id} base_url URL"));
        lines.push(format!("  hostler plugin set {id} api_key"));
    }
    lines.push(format!("  hostler run -p {id} Hello"));
    lines.push(format!("  hostler check {id}"));
    let lines: Vec<_> = lines.iter().map(|line| Line::plain(line)).collect();
    context.print(&json!({"id": id, "folder": shown, "files": names}), &lines)
}
