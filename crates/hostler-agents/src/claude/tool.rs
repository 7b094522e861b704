//! What each of Claude Code's tools is, in hostler's terms.

use std::path::{Path, PathBuf};

use hostler_protocol::{Action, ItemKind, Question, Todo, TodoStatus};
use hostler_provider::SessionSetup;
use serde::Deserialize;
use serde_json::Value;

use super::edits::Edit;
use super::{home, questions};

/// They touch nothing outside the conversation. What a skill goes on to do is asked for by itself.
const HARMLESS_TOOLS: &[&str] = &[
    "ListAgents",
    "ReportFindings",
    "Skill",
    "StructuredOutput",
    "TaskOutput",
    "TaskStop",
    "TodoWrite",
    "ToolSearch",
];

/// One use of a tool. Its paths are absolute.
pub(super) enum Tool {
    Command(String),
    Edit(Edit),
    Read(String),
    Search {
        pattern: String,
        folder: String,
    },
    Web {
        title: String,
    },
    Delegation {
        title: Option<String>,
        isolated: bool,
    },
    Plan(Option<String>),
    Questions(Vec<Question>),
    Todos(Vec<Todo>),
    /// Also a known tool with an input that is not.
    Other,
}

#[derive(Deserialize)]
struct CommandInput {
    command: String,
}

#[derive(Deserialize)]
struct ReadInput {
    file_path: String,
}

#[derive(Deserialize)]
struct SearchInput {
    pattern: String,
    path: Option<String>,
}

#[derive(Deserialize)]
struct WebInput {
    #[serde(alias = "query")]
    url: String,
}

#[derive(Deserialize)]
struct AgentInput {
    description: Option<String>,
    /// A new worktree, or another machine.
    isolation: Option<String>,
}

#[derive(Deserialize)]
struct PlanInput {
    plan: Option<String>,
}

#[derive(Deserialize)]
struct TodosInput {
    todos: Vec<TodoInput>,
}

#[derive(Deserialize)]
struct TodoInput {
    content: String,
    status: TodoStatus,
}

impl Tool {
    pub(super) fn new(name: &str, input: &Value, places: &Places) -> Self {
        Self::parse(name, input, places).unwrap_or(Self::Other)
    }

    fn parse(name: &str, input: &Value, places: &Places) -> serde_json::Result<Self> {
        Ok(match name {
            "Bash" | "Monitor" => Self::Command(CommandInput::deserialize(input)?.command),
            "Edit" | "NotebookEdit" | "Write" => {
                let mut edit = Edit::deserialize(input)?;
                edit.file_path = places.resolve(&edit.file_path);
                Self::Edit(edit)
            }
            "Read" => Self::Read(places.resolve(&ReadInput::deserialize(input)?.file_path)),
            "Glob" | "Grep" => {
                let SearchInput { pattern, path } = SearchInput::deserialize(input)?;
                let mut folder = PathBuf::from(places.resolve(path.as_deref().unwrap_or_default()));
                if name == "Glob" {
                    // A pattern can lead out of the folder.
                    let is_fixed = |part: &&std::ffi::OsStr| {
                        !part.to_string_lossy().contains(['*', '?', '[', '{'])
                    };
                    folder.extend(Path::new(&places.expand(&pattern)).iter().take_while(is_fixed));
                }
                Self::Search { pattern, folder: folder.display().to_string() }
            }
            "WebFetch" | "WebSearch" => Self::Web { title: WebInput::deserialize(input)?.url },
            "Agent" | "Task" => {
                let AgentInput { description, isolation } = AgentInput::deserialize(input)?;
                Self::Delegation { title: description, isolated: isolation.is_some() }
            }
            "ExitPlanMode" => Self::Plan(PlanInput::deserialize(input)?.plan),
            "AskUserQuestion" => Self::Questions(questions::parse(input)?),
            "TodoWrite" => {
                let todos = TodosInput::deserialize(input)?.todos.into_iter();
                Self::Todos(todos.map(|todo| Todo::new(todo.content, todo.status)).collect())
            }
            _ => Self::Other,
        })
    }

    pub(super) fn kind(&self) -> ItemKind {
        match self {
            Self::Command(_) => ItemKind::Command,
            Self::Edit(_) => ItemKind::FileChange,
            Self::Read(_) => ItemKind::FileRead,
            Self::Search { .. } => ItemKind::Search,
            Self::Web { .. } => ItemKind::Web,
            Self::Delegation { .. } => ItemKind::Delegation,
            Self::Plan(_) => ItemKind::Plan,
            Self::Todos(_) => ItemKind::Todos,
            Self::Questions(_) | Self::Other => ItemKind::Tool,
        }
    }

    /// What the host must decide on; `None` for what is harmless.
    pub(super) fn action(&self, name: &str) -> Option<Action> {
        Some(match self {
            Self::Command(command) => Action::command(command, None),
            Self::Edit(edit) => Action::edit(vec![edit.file_path.clone()]),
            Self::Read(path) => Action::read(vec![path.clone()]),
            Self::Search { folder, .. } => Action::search(vec![folder.clone()]),
            Self::Delegation { isolated: false, .. } => return None,
            _ if HARMLESS_TOOLS.contains(&name) => return None,
            _ => Action::tool(name),
        })
    }
}

/// `server.tool` for `mcp__server__tool`. Claude Code turns what is unusual in a server's name into `_`.
pub(super) fn public_name(name: &str, servers: &[String]) -> String {
    let Some(rest) = name.strip_prefix("mcp__") else { return name.to_owned() };
    let is_usual = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let named = servers.iter().filter_map(|server| {
        let tool = rest.strip_prefix(&server.replace(|c| !is_usual(c), "_"))?.strip_prefix("__")?;
        Some((server.as_str(), tool))
    });
    let split = named.max_by_key(|(server, _)| server.len()).or_else(|| rest.split_once("__"));
    split.map_or_else(|| name.to_owned(), |(server, tool)| format!("{server}.{tool}"))
}

/// The folders that give a path its meaning.
pub(super) struct Places {
    pub cwd: PathBuf,
    home: Option<String>,
    plans: Option<PathBuf>,
}

impl Places {
    pub(super) fn new(setup: &SessionSetup) -> Self {
        Self {
            cwd: setup.cwd.clone(),
            home: setup.env.get("HOME").map(str::to_owned),
            plans: home::folder(&setup.env).map(|folder| folder.join("plans")),
        }
    }

    pub(super) fn is_plan_file(&self, path: &str) -> bool {
        path.ends_with(".md") && Path::new(path).parent() == self.plans.as_deref()
    }

    /// As Claude Code reads it, so that the host judges the same file.
    fn resolve(&self, path: &str) -> String {
        let path = self.expand(path.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
        self.cwd.join(path).components().collect::<PathBuf>().display().to_string()
    }

    fn expand(&self, path: &str) -> String {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.home.as_deref().unwrap_or("/~")),
            None => path.to_owned(),
        }
    }
}
