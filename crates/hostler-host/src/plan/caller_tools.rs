//! What a thread's own `tools` must look like for every agent and model to take them.

use std::collections::HashSet;

use hostler_protocol::ToolSpec;
use serde_json::{Map, Value};

use crate::delegation::ToolCall;
use crate::error::{Result, mistake};
use crate::schema;

const MAX_TOOLS: usize = 64;
/// Model APIs take 64, and agents put the server's name in front.
const MAX_NAME_BYTES: usize = 48;
/// They are repeated in every `thread.updated` and checkpoint.
const MAX_BYTES: usize = 128 << 10;

/// Completes each schema with what MCP clients insist on.
pub(super) fn checked(tools: &[ToolSpec]) -> Result<Vec<ToolSpec>> {
    let refuse = |problem: String| {
        let hint =
            "give each tool its own `name`, a `description`, and the JSON Schema of an object";
        mistake("bad_tools", problem, hint)
    };
    let bytes = serde_json::to_vec(tools).map_or(usize::MAX, |json| json.len());
    if tools.len() > MAX_TOOLS || bytes > MAX_BYTES {
        return Err(refuse(format!("a thread can have {MAX_TOOLS} tools, of 128 KiB in all")));
    }
    let (mut tools, mut names) = (tools.to_vec(), HashSet::from(ToolCall::NAMES.map(String::from)));
    for ToolSpec { name, input_schema, .. } in &mut tools {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
            let rule = format!("1 to {MAX_NAME_BYTES} letters, digits, `-` and `_`");
            return Err(refuse(format!("the name of the tool {name:?} is not {rule}")));
        }
        if !names.insert(name.clone()) {
            return Err(refuse(format!("there is a tool named `{name}` already")));
        }
        input_schema.entry("properties").or_insert(Map::new().into());
        let problem = match input_schema.entry("type").or_insert("object".into()).as_str() {
            Some("object") => schema::problem_in(&Value::Object(input_schema.clone())),
            _ => Some("its `type` is not `object`".to_owned()),
        };
        if let Some(problem) = problem {
            return Err(refuse(format!("bad `input_schema` of `{name}`: {problem}")));
        }
    }
    Ok(tools)
}
