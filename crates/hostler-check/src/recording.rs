//! All that a check saw, and its file: a header, then one entry a line.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use hostler_host::specimen::Secrets;
use hostler_protocol::{Failure, Mode};
use hostler_provider::{Command, Exit, Report, Resume, Secret, SessionSetup};
use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::{Result, could_not, mistake};

const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) header: Header,
    /// Thread by thread.
    pub(crate) sessions: Vec<Vec<Entry>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    hostler_check: u32,
    pub provider: String,
    /// It ran on the scripted model, so every answer is known.
    pub scripted: bool,
    pub mode: Mode,
    /// It was given a key that could be told from other text.
    pub has_key: bool,
    /// With why.
    pub skipped: BTreeMap<Step, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The session was started, with this handle.
    Began(Option<Resume>),
    /// What follows belongs to this step.
    Step(Step),
    Sent(Command),
    Report(Box<Report>),
    /// What the dialect was given, at this many microseconds.
    Given(u64, Input),
    /// The bench gave up waiting.
    Late,
    /// With why, unless it was asked to.
    Ended(Option<Box<Failure>>),
    /// The command lines of its processes that hold a secret. There were processes to look at.
    LeakyArguments(Vec<String>),
    /// The handle or state that it has just reported holds a secret.
    LeakyState,
    /// How often the step's command has run by now.
    Runs(usize),
    /// Whether the step's command went on after its cancel.
    StillRuns(bool),
    /// The command lines of the processes that outlived it.
    LeftBehind(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Setup(Box<StoredSetup>),
    Command(Command),
    Frame(String),
    Timer,
    Exit(Exit),
}

/// What a dialect may go by. The environment and the key are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredSetup {
    cwd: PathBuf,
    mode: Mode,
    private_dir: PathBuf,
    state_dir: PathBuf,
    command: Vec<String>,
    model: Option<String>,
    options: BTreeMap<String, String>,
    context_window: Option<u64>,
    base_url: Option<String>,
    has_key: bool,
    key_variable: Option<String>,
    ask_always: bool,
    unenforced: bool,
    has_fallback: bool,
    instructions: Option<String>,
    resume: Option<Resume>,
    fork: bool,
    plugin: Option<String>,
}

impl StoredSetup {
    pub(crate) fn of(setup: &SessionSetup) -> Self {
        let setup = setup.clone();
        Self {
            has_key: setup.key.is_some(),
            cwd: setup.cwd,
            mode: setup.mode,
            private_dir: setup.private_dir,
            state_dir: setup.state_dir,
            command: setup.command,
            model: setup.model,
            options: setup.options,
            context_window: setup.context_window,
            base_url: setup.base_url,
            key_variable: setup.key_variable,
            ask_always: setup.ask_always,
            unenforced: setup.unenforced,
            has_fallback: setup.has_fallback,
            instructions: setup.instructions,
            resume: setup.resume,
            fork: setup.fork,
            plugin: setup.plugin,
        }
    }

    pub(crate) fn restore(self) -> SessionSetup {
        SessionSetup::new(self.cwd, self.mode, self.private_dir, self.state_dir)
            .with_command(self.command)
            .with_model(self.model)
            .with_options(self.options)
            .with_context_window(self.context_window)
            .with_base_url(self.base_url)
            .with_key(self.has_key.then(|| Secret::new("[redacted]")))
            .with_key_variable(self.key_variable)
            .with_ask_always(self.ask_always)
            .with_unenforced(self.unenforced)
            .with_has_fallback(self.has_fallback)
            .with_instructions(self.instructions)
            .with_resume(self.resume)
            .with_fork(self.fork)
            .with_plugin(self.plugin)
    }
}

impl Entry {
    pub(crate) fn report(&self) -> Option<&Report> {
        if let Self::Report(report) = self { Some(report) } else { None }
    }

    pub(crate) fn without(&self, secrets: &Secrets) -> serde_json::Result<Self> {
        let mut json = serde_json::to_value(self)?;
        secrets.remove_from(&mut json);
        serde_json::from_value(json)
    }
}

impl Header {
    pub(crate) fn new(provider: &str, scripted: bool, mode: Mode, has_key: bool) -> Self {
        let (provider, skipped) = (provider.to_owned(), BTreeMap::new());
        Self { hostler_check: FORMAT, provider, scripted, mode, has_key, skipped }
    }
}

impl Recording {
    /// Only the user can read a new file.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let mut options = fs_err::OpenOptions::new();
            let file = options.write(true).create(true).truncate(true).mode(0o600).open(path)?;
            let mut file = BufWriter::new(file);
            writeln!(file, "{}", serde_json::to_string(&self.header)?)?;
            for entry in self.sessions.iter().flatten() {
                writeln!(file, "{}", serde_json::to_string(entry)?)?;
            }
            file.flush()
        };
        write().map_err(|error| could_not("write the recording", error))
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path).map_err(|problem| {
            let message = format!("cannot use the recording {}: {problem}", path.display());
            mistake(
                "bad_recording",
                message,
                "make one with `hostler check PROVIDER --record FILE`",
            )
        })
    }

    fn parse(path: &Path) -> Result<Self, String> {
        let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
        let mut file = BufReader::new(file.take(MAX_FILE_BYTES));
        let (mut header, mut sessions) = (None, Vec::<Vec<Entry>>::new());
        for (number, line) in (1_u64..).zip(file.by_ref().lines()) {
            let at_line = |problem: &dyn std::fmt::Display| format!("line {number}: {problem}");
            let line = line.map_err(|error| at_line(&error))?;
            let line = line.trim_start_matches('\u{feff}').trim();
            if line.is_empty() {
                continue;
            }
            if header.is_none() {
                header = Some(read_header(line).map_err(|problem| at_line(&problem))?);
                continue;
            }
            match (serde_json::from_str(line).map_err(|it| at_line(&it))?, sessions.last_mut()) {
                (entry @ Entry::Began(_), _) => sessions.push(vec![entry]),
                (entry, Some(session)) => session.push(entry),
                (_, None) => return Err(at_line(&"no session has begun")),
            }
        }
        let is_whole =
            |session: &Vec<Entry>| session.iter().any(|it| matches!(it, Entry::Ended(_)));
        match header {
            _ if file.get_ref().limit() == 0 => Err(format!("over {} MiB", MAX_FILE_BYTES >> 20)),
            None => Err("it is empty".to_owned()),
            Some(_) if sessions.is_empty() || !sessions.iter().all(is_whole) => {
                Err("it is cut short".to_owned())
            }
            Some(header) => Ok(Self { header, sessions }),
        }
    }
}

fn read_header(line: &str) -> Result<Header, String> {
    #[derive(Deserialize)]
    struct Version {
        hostler_check: u32,
    }
    match serde_json::from_str(line) {
        Ok(Version { hostler_check: FORMAT }) => {
            serde_json::from_str(line).map_err(|error| error.to_string())
        }
        Ok(Version { hostler_check }) => {
            Err(format!("its format is {hostler_check}, and this hostler reads {FORMAT}"))
        }
        Err(_) => Err("this is not the start of a recording".to_owned()),
    }
}
