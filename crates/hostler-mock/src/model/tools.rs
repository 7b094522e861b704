//! Turns "run this" or "write that" into a call of whichever tool the agent offers for it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

// Names that agents give their tools, best first, compared without regard to case.
const SHELL_TOOLS: &[&str] = &[
    "bash",
    "exec_command",
    "shell_command",
    "shell",
    "run_shell_command",
    "terminal",
    "run_terminal_cmd",
    "run_terminal_command",
];
const READ_TOOLS: &[&str] = &["read", "read_file", "view"];
const WRITE_TOOLS: &[&str] = &["write", "write_file", "create"];
const EDIT_TOOLS: &[&str] = &["edit", "replace", "search_replace", "patch"];

// Names that they give the arguments. The first is used when the schema has none of them.
const COMMAND: &[&str] = &["command", "cmd"];
const PATH: &[&str] = &["file_path", "filePath", "path", "target_file"];
const CONTENT: &[&str] = &["content", "file_text"];
const OLD: &[&str] = &["old_string", "oldString", "old_str", "oldText"];
const NEW: &[&str] = &["new_string", "newString", "new_str", "newText"];
const PATCH: &[&str] = &["input", "patchText"];

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Shell(String),
    Read(String),
    Write { path: String, text: String },
    Edit { path: String, old: String, new: String },
    Named { name: String, input: Value },
}

#[derive(Default)]
pub(super) struct Tool {
    pub(super) name: String,
    pub(super) namespace: Option<String>,
    pub(super) schema: Schema,
    /// Takes plain text rather than JSON arguments.
    pub(super) free_form: bool,
}

/// As much of a JSON Schema as it takes to fill in a call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Schema {
    properties: BTreeMap<String, Value>,
    required: Vec<String>,
}

pub(super) struct Call {
    pub(super) name: String,
    pub(super) namespace: Option<String>,
    /// An object of arguments, or a string for a free-form tool.
    pub(super) input: Value,
}

impl Action {
    /// `None` if no tool fits, as in the request that an agent makes for a title.
    pub(super) fn call(&self, tools: &[Tool]) -> Option<Call> {
        match self {
            Self::Shell(command) => shell(tools, command),
            Self::Read(path) => match find(tools, READ_TOOLS) {
                Some(tool) => Some(tool.call_with(&[(PATH, path)])),
                None => shell(tools, &format!("cat -- {}", shlex::try_quote(path).ok()?)),
            },
            Self::Write { path, text } => match find(tools, WRITE_TOOLS) {
                Some(tool) => Some(tool.call_with(&[(PATH, path), (CONTENT, text)])),
                None => patch(tools, &format!("*** Add File: {path}\n{}", signed('+', text))),
            },
            Self::Edit { path, old, new } => match find(tools, EDIT_TOOLS) {
                // Pi 1.10.0 takes a list of replacements.
                Some(tool) if tool.schema.type_of("edits") == "array" => Some(
                    tool.call(json!({"path": path, "edits": [{"oldText": old, "newText": new}]})),
                ),
                Some(tool) => Some(tool.call_with(&[(PATH, path), (OLD, old), (NEW, new)])),
                None => {
                    let hunk = signed('-', old) + &signed('+', new);
                    patch(tools, &format!("*** Update File: {path}\n@@\n{hunk}"))
                }
            },
            Self::Named { .. } if tools.is_empty() => None,
            Self::Named { name, input } => {
                // An agent may keep tools off its list and still run them.
                let unlisted = Tool { name: name.clone(), ..Tool::default() };
                let exact = tools.iter().find(|tool| tool.name == *name);
                let tool = exact.or_else(|| tools.iter().find(|tool| tool.name.ends_with(name)));
                Some(tool.unwrap_or(&unlisted).call(input.clone()))
            }
        }
    }
}

fn find<'a>(tools: &'a [Tool], names: &[&str]) -> Option<&'a Tool> {
    names.iter().find_map(|name| tools.iter().find(|tool| tool.name.eq_ignore_ascii_case(name)))
}

fn shell(tools: &[Tool], command: &str) -> Option<Call> {
    match find(tools, SHELL_TOOLS) {
        Some(tool) => Some(tool.call_with(&[(COMMAND, command)])),
        None => javascript(tools, "exec_command", &json!({"cmd": command})),
    }
}

/// Codex 0.177.3 has its newest models reach their tools through JavaScript given to `exec`.
fn javascript(tools: &[Tool], name: &str, input: &Value) -> Option<Call> {
    let exec = find(tools, &["exec"]).filter(|tool| tool.free_form)?;
    Some(exec.call(format!("text(await tools.{name}({input}))").into()))
}

fn patch(tools: &[Tool], change: &str) -> Option<Call> {
    let patch = format!("*** Begin Patch\n{change}*** End Patch");
    match find(tools, &["apply_patch"]) {
        Some(tool) if tool.free_form => Some(tool.call(patch.into())),
        Some(tool) => Some(tool.call_with(&[(PATCH, &patch)])),
        None => javascript(tools, "apply_patch", &json!(patch)).or_else(|| {
            // Codex 0.177.3 offers an unknown model no patch tool, but takes this for a patch.
            shell(tools, &format!("apply_patch <<'EOF'\n{patch}\nEOF\n"))
        }),
    }
}

fn signed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}

impl Tool {
    pub(super) fn function(name: String, schema: Option<Schema>) -> Self {
        Self { name, schema: schema.unwrap_or_default(), ..Self::default() }
    }

    fn call(&self, input: Value) -> Call {
        Call { name: self.name.clone(), namespace: self.namespace.clone(), input }
    }

    /// Passes each value under this tool's name for it, and makes up what else the tool requires.
    fn call_with(&self, values: &[(&[&str], &str)]) -> Call {
        let mut arguments = Map::new();
        for (names, value) in values {
            let known = names.iter().find(|name| self.schema.properties.contains_key(**name));
            let Some(name) = known.or(names.first()) else { continue };
            let is_argv = self.schema.type_of(name) == "array";
            let value = if is_argv { json!(["sh", "-c", value]) } else { json!(value) };
            arguments.insert((*name).into(), value);
        }
        for name in &self.schema.required {
            let default = self.schema.properties.get(name).and_then(|it| it.get("default"));
            let made_up = match self.schema.type_of(name).as_str() {
                "boolean" => json!(false),
                "integer" | "number" => json!(10_000),
                _ if self.schema.takes_null(name) => Value::Null,
                _ => json!("scripted"),
            };
            arguments.entry(name).or_insert(default.cloned().unwrap_or(made_up));
        }
        self.call(arguments.into())
    }
}

impl Schema {
    /// A strict schema requires every property, and marks the optional ones so.
    fn takes_null(&self, property: &str) -> bool {
        let list = |key: &str| self.properties.get(property)?.get(key)?.as_array();
        list("type").is_some_and(|kinds| kinds.contains(&json!("null")))
            || list("anyOf").is_some_and(|any| any.iter().any(|schema| schema["type"] == "null"))
    }

    /// In lower case, since Gemini's schemas may use capitals. Empty unless it is one plain type.
    fn type_of(&self, property: &str) -> String {
        let kind = self.properties.get(property).and_then(|schema| schema.get("type")?.as_str());
        kind.unwrap_or_default().to_ascii_lowercase()
    }
}

impl Call {
    /// The input as JSON in two pieces, so that a client has to join them.
    pub(super) fn fragments(&self) -> [String; 2] {
        let mut first = self.input.to_string();
        let second = first.split_off(first.floor_char_boundary(first.len() / 2));
        [first, second]
    }
}
