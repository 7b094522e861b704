//! Follows a row's `launch` and `sign_in`: the one part of a row that touches files.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;
use hostler_protocol::{ErrorCategory, Failure, Mode, Notice, NoticeCode, OptionInfo};
use hostler_provider::{Environment, Launch, SessionSetup, SignIn};
use serde_json::{Value, json};

use super::template::{Entry, Values};
use super::{Base, Name, Pattern, merge};

const MAX_FILE_BYTES: u64 = 1 << 20;
const SKILLS: &str = "skills";
const MCP_CONFIG: &str = "mcp-servers.json";

pub(crate) fn sign_in(row: &Base, env: &Environment) -> SignIn {
    let (variables, files) = (&row.sign_in.variables, &row.sign_in.files);
    let text = |path: &str| read_text(&locate(row, env, path)?).ok();
    let is_given = |pattern: &Pattern| {
        env.iter().any(|(name, value)| pattern.find(&format!("{name}={value}")).is_some())
    };
    let needs_none = files.is_empty() && row.sign_in.login.is_none();
    if needs_none
        || variables.iter().any(|name| env.get(name).is_some())
        || row.sign_in.environment.as_ref().is_some_and(is_given)
        || files
            .iter()
            .any(|(path, pattern)| text(path).is_some_and(|it| pattern.find(&it).is_some()))
    {
        SignIn::SignedIn
    } else if files.is_empty() {
        SignIn::Unknown
    } else {
        SignIn::SignedOut
    }
}

/// A path under the agent's home, unless it starts with `$VARIABLE`.
fn locate(row: &Base, env: &Environment, path: &str) -> Option<PathBuf> {
    let Some(path) = path.strip_prefix('$') else { return Some(home(row, env)?.join(path)) };
    let (name, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    Some(format!("{}{rest}", env.get(name)?).into())
}

fn home(row: &Base, env: &Environment) -> Option<PathBuf> {
    let moved = row.home_variable.as_ref().and_then(|name| env.get(name));
    moved.map(PathBuf::from).or_else(|| Some(Path::new(env.get("HOME")?).join(&row.home_folder)))
}

pub(crate) fn prepare(row: &Base, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
    let mut values = values(row, setup)?;
    let unloaded = row.launch.values().filter(|it| values.admit(it)).flat_map(|it| &it.read);
    let texts =
        workspace_instructions(&setup.cwd, &unloaded.collect::<Vec<_>>()).map_err(unready)?;
    setup.instructions =
        texts.into_iter().chain(setup.instructions.take()).reduce(|all, more| all + "\n\n" + &more);
    values.set(Name::Instructions, setup.instructions.clone());

    let entries: Vec<_> = row.launch.values().filter(|entry| values.admit(entry)).collect();
    check_credentials(row, &entries, &values)?;
    write_files(&entries, &values, setup).map_err(unready)?;
    let mut env = setup.env.clone();
    for (name, value) in entries.iter().flat_map(|entry| &entry.env) {
        // A table is merged over what the user or an earlier entry has put there.
        let mut whole = env.get(name).and_then(|it| it.parse().ok()).unwrap_or(Value::Null);
        merge(&mut whole, values.fill_json(value));
        match whole {
            Value::String(text) if text.is_empty() => env.remove(name),
            Value::String(text) => env.set(name, text),
            other => env.set(name, other.to_string()),
        }
    }
    let args = entries.iter().flat_map(|entry| &entry.args).map(|arg| values.fill(arg));
    let mut launch = Launch::new(args.collect(), env);
    let withheld = entries.iter().filter_map(|entry| entry.withheld.as_ref());
    launch.notices.extend(withheld.map(|message| Notice::new(NoticeCode::Withheld, message)));
    Ok(launch)
}

fn values(row: &Base, setup: &SessionSetup) -> Result<Values, Box<Failure>> {
    let mut values = Values::default();
    if let Some(base_url) = &setup.base_url {
        let (versioned, root) = crate::base_url::both_forms(base_url)?;
        values.set(Name::BaseUrl, Some(versioned));
        values.set(Name::BaseRoot, Some(root));
    }
    values.set(Name::Key, setup.key.as_ref().map(|key| key.expose()));
    values.set(Name::Model, setup.model.clone());
    values.set(Name::Thinking, setup.options.get(OptionInfo::THINKING).cloned());
    values.set(Name::ContextWindow, setup.context_window);
    let servers = &setup.mcp_servers;
    values.set(Name::McpServers, (!servers.is_empty()).then(|| row.mcp.describe(servers)));
    values.set(Name::Random, Some(uuid::Uuid::new_v4().simple().to_string()));
    let private = |name, is_needed: bool| is_needed.then(|| setup.private_dir.join(name));
    for (name, path) in [
        (Name::Home, home(row, &setup.env)),
        (Name::Private, Some(setup.private_dir.clone())),
        (Name::State, Some(setup.state_dir.clone())),
        (Name::Skills, private(SKILLS, !setup.skill_folders.is_empty())),
        (Name::McpConfig, private(MCP_CONFIG, !setup.mcp_servers.is_empty())),
    ] {
        values.set(name, path.as_deref().map(Path::to_string_lossy));
    }
    for (name, holds) in [
        (Name::Plan, setup.mode == Mode::Plan),
        (Name::DenyRules, setup.ask_always),
        (Name::Fallback, setup.has_fallback),
        (Name::Trusted, setup.trusted),
        (Name::Safe, setup.trusted || !has_settings(row, setup)),
    ] {
        values.set(name, holds.then_some(""));
    }
    Ok(values)
}

/// Agents look in the folders above too. What is in the user's home is the user's own.
fn has_settings(row: &Base, setup: &SessionSetup) -> bool {
    let user_home = setup.env.get("HOME").and_then(|home| Path::new(home).canonicalize().ok());
    let mut folders = setup.cwd.ancestors().filter(|it| Some(*it) != user_home.as_deref());
    folders.any(|it| {
        row.workspace_settings.iter().any(|name| it.join(name).symlink_metadata().is_ok())
    })
}

/// An endpoint or key that no entry passes on would leave the agent on its own sign-in.
fn check_credentials(row: &Base, entries: &[&Entry], values: &Values) -> Result<(), Box<Failure>> {
    let passed: Vec<_> = entries.iter().flat_map(|entry| entry.names()).collect();
    let (message, hint) = if values.has(Name::BaseUrl) && !passed.iter().any(|it| it.is_endpoint())
    {
        match row.takes(Name::Model) && !values.has(Name::Model) {
            true => {
                ("behind a `base_url` this agent needs a model", "set `model`, or pass --model")
            }
            false => ("this agent cannot be given the `base_url`", "check the row's `launch`"),
        }
    } else if values.has(Name::Key) && !values.has(Name::BaseUrl) && !passed.contains(&Name::Key) {
        ("this agent takes a `key` only with a `base_url`", "add one, or use `env` or `pass_env`")
    } else {
        return Ok(());
    };
    Err(Failure::new(ErrorCategory::Config, message).with_hint(hint.to_owned()).into())
}

/// From the top of the repository down. A link is followed only to Markdown beside or below it, so that it cannot
/// hand the model a file that needs approval.
fn workspace_instructions(cwd: &Path, names: &[&String]) -> io::Result<Vec<String>> {
    let depth = cwd.ancestors().position(|it| it.join(".git").exists()).unwrap_or(0);
    let folders: Vec<_> = cwd.ancestors().take(depth + 1).collect();
    let (mut seen, mut texts) = (Vec::new(), Vec::new());
    for folder in folders.into_iter().rev() {
        for real in names.iter().filter_map(|name| folder.join(name).canonicalize().ok()) {
            let is_markdown = real.is_file() && real.extension().is_some_and(|end| end == "md");
            if is_markdown && real.starts_with(folder) && !seen.contains(&real) {
                texts.push(format!("Instructions from {}:\n{}", real.display(), read_text(&real)?));
                seen.push(real);
            }
        }
    }
    Ok(texts)
}

fn write_files(entries: &[&Entry], values: &Values, setup: &SessionSetup) -> io::Result<()> {
    let place = |name: &str| {
        let path = setup.private_dir.join(name);
        if path.ancestors().skip(1).take_while(|it| *it != setup.private_dir).any(Path::is_symlink)
        {
            return Err(io::Error::other(format!("`{name}` would be written through a link")));
        }
        fs_err::create_dir_all(path.parent().unwrap_or(&setup.private_dir))?;
        // A runner that was killed may have left a link, which must not be written through.
        if path.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
            fs_err::remove_file(&path)?;
        }
        io::Result::Ok(path)
    };
    let mut files = BTreeMap::<&str, Value>::new();
    let links: BTreeMap<_, _> = entries.iter().flat_map(|entry| &entry.links).collect();
    for (name, target) in links {
        let target = values.fill(target);
        if target.ends_with('/') {
            fs_err::create_dir_all(&target)?;
        }
        if !Path::new(&target).exists() {
            continue;
        }
        if entries.iter().any(|entry| entry.files.contains_key(name)) {
            files.insert(name, read_settings(Path::new(&target))?);
        } else {
            symlink(target, place(name)?)?;
        }
    }
    for (name, content) in entries.iter().flat_map(|entry| &entry.files) {
        merge(files.entry(name).or_default(), values.fill_json(content));
    }
    let is_named = |name| entries.iter().any(|entry| entry.names().contains(&name));
    if is_named(Name::McpConfig) {
        files.insert(MCP_CONFIG, values.fill_json(&json!({"mcpServers": "{mcp_servers}"})));
    }
    for (name, content) in files {
        let text = match content {
            Value::String(text) => text,
            Value::Object(table) if name.ends_with(".env") => {
                table.iter().map(|(name, value)| format!("{name}={value}\n")).collect()
            }
            table if name.ends_with(".toml") => {
                toml::to_string(&table).map_err(io::Error::other)?
            }
            table => table.to_string(),
        };
        fs_err::write(place(name)?, text)?;
    }
    for folder in setup.skill_folders.iter().rev().filter(|_| is_named(Name::Skills)) {
        for skill in
            fs_err::read_dir(folder)?.flatten().filter(|it| it.path().join("SKILL.md").is_file())
        {
            symlink(skill.path(), place(&format!("{SKILLS}/{}", skill.file_name().display()))?)?;
        }
    }
    Ok(())
}

/// TOML, or JSON with comments.
fn read_settings(path: &Path) -> io::Result<Value> {
    let text = read_text(path)?;
    let bad = |cause: &dyn Display| io::Error::other(format!("{}: {cause}", path.display()));
    if path.extension().is_some_and(|end| end == "toml") {
        return toml::from_str(&text).map_err(|error| bad(&error.message()));
    }
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).map_err(|error| bad(&error))
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if fs_err::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64
        > MAX_FILE_BYTES
    {
        return Err(io::Error::other(format!("{} is larger than 1 MiB", path.display())));
    }
    // A byte order mark decides, if there is one.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn unready(error: io::Error) -> Failure {
    Failure::new(ErrorCategory::Config, format!("cannot prepare the agent's files: {error}"))
}
