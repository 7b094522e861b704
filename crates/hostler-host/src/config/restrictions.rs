//! What a plugin's provider may not say, though the user's own may.

use serde_json::Value;

use super::field::Field;
use super::table::{Given, KeySource, Table, Text};
use crate::error::Result;
use crate::wildcard::Wildcard;

/// They decide which code a program loads, or where it looks for its settings.
const LOADERS: &str = "*PATH HOME XDG_* TMPDIR LD_* DYLD_* GLIBC_* GCONV_* ENV BASH_* ZDOTDIR IFS SHELL SHELLOPTS PS4 \
    NODE_* NPM_* BUN_* DENO_* PYTHONHOME PYTHONSTARTUP PYTHONINSPECT PYTHONUSERBASE PYTHONWARNINGS PYTHONBREAKPOINT \
    PERL* RUBY* GEM_* LUA_* JAVA_* _JAVA_* JDK_* DOTNET_* OPENSSL_* GIT_* SSH_* HOSTLER_*";

/// The only variables that a pack sets. Too many others name a program, a file or a host for a list of those to be whole.
const TUNING: &str = "*_MODEL *_TOKENS *_WINDOW *_THINKING *_EFFORT *_EFFORT_LEVEL *_TIMEOUT *_TIMEOUT_MS *_RETRIES \
    *_CACHING *_BETAS *_DISABLE_NONESSENTIAL_TRAFFIC";

/// Each starts something other than the program that the user allowed.
const ROW_COMMANDS: [&str; 3] = ["program", "install", "update"];

/// What a plugin's provider starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runs {
    /// One that the user is asked about. Only such a provider is more than data.
    OwnProgram,
    BuiltInAgent,
    Nothing,
}

pub(super) fn check(provider: &Field, table: &Table, runs: Runs) -> Result<()> {
    const HINT: &str = "the user can add that in a table of the same name in the config";
    let is_data = runs != Runs::OwnProgram;
    for field in &provider.table()? {
        let what = match field.name {
            "home" => "move an agent's home",
            "enabled" if table.enabled == Some(true) => "switch on what the user has switched off",
            "unenforced" => "lift the user's modes and rules",
            "fallback" => "hand turns to other providers",
            "rotation" if table.rotation.summarizer.is_some() => "hand turns to other providers",
            "command" if is_data => "choose a program for this kind",
            "row" | "gates" if runs == Runs::BuiltInAgent => "change how a built-in agent is run",
            "pass_env" if is_data => "read the user's variables without a program of its own",
            "model" if runs == Runs::BuiltInAgent && !table.model.iter().all(|it| is_plain(it)) => {
                "give a built-in agent a model that is no plain word"
            }
            "base_url"
                if runs == Runs::BuiltInAgent && !table.base_url.iter().all(is_plain_url) =>
            {
                "give a built-in agent a URL with a character like `$` or `{`"
            }
            "row" => match table.rows.iter().find_map(|row| refused_in(&row.json)) {
                Some(name) => &format!("set {name}"),
                None => continue,
            },
            _ => continue,
        };
        return Err(field.error(format!("a plugin cannot {what}"), HINT));
    }
    let texts = table.env.values().chain(table.headers.values()).chain(&table.base_url);
    let inherited = texts.filter(|it| matches!(it.value, Text::Variable(_))).map(|it| &it.origin);
    let key = table.key.iter().filter(|it| matches!(it.value, KeySource::Variable(_)));
    if let Some(origin) = inherited.chain(key.map(|it| &it.origin)).next().filter(|_| is_data) {
        let problem = "a plugin cannot read the user's variables without a program of its own";
        return Err(origin.error(problem, r#"declare a setting, and write { setting = "NAME" }"#));
    }
    for (name, Given { value, origin }) in &table.env {
        if is_among(LOADERS, name) || (is_data && !is_among(TUNING, name)) {
            return Err(origin.error(format!("a plugin cannot set {name}"), HINT));
        }
        if is_data && matches!(value, Text::Literal(text) if !is_plain(text)) {
            return Err(origin.error("a pack's variable is one word, and no path or URL", HINT));
        }
    }
    Ok(())
}

fn is_among(globs: &str, variable: &str) -> bool {
    globs.split(' ').any(|glob| Wildcard::new(glob).matches(&variable.to_uppercase()))
}

/// Such as a number or a model's id. An agent may take other text for a flag, or expand `$NAME` and `{file:PATH}` in it.
pub(super) fn is_plain(text: &str) -> bool {
    is_made_of(text, "-_.:/@[],+")
        && !text.starts_with(['/', '.', '-'])
        && !text.contains("//")
        && !text.contains("..")
}

fn is_plain_url(url: &Given<Text>) -> bool {
    !matches!(&url.value, Text::Literal(url) if !is_made_of(url, "-_.:/@[],+~?&=%"))
}

fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

fn refused_in(row: &Value) -> Option<String> {
    let command = ROW_COMMANDS.iter().find(|key| row.get(key).is_some());
    command.map(|key| format!("`row.{key}`")).or_else(|| loader_in(row).cloned())
}

/// Only its kind knows a row's shape, but every kind calls a table of variables `env`.
fn loader_in(row: &Value) -> Option<&String> {
    match row {
        Value::Object(table) => {
            let own =
                table.get("env").and_then(Value::as_object).into_iter().flat_map(|env| env.keys());
            own.into_iter()
                .find(|name| is_among(LOADERS, name))
                .or_else(|| table.values().find_map(loader_in))
        }
        Value::Array(items) => items.iter().find_map(loader_in),
        _ => None,
    }
}
