//! What a model is told of each tool.

use hostler_host::delegation::{MAX_WAIT_SECONDS, Offer, ToolCall};
use hostler_protocol::{Mode, PersonaInfo};
use serde_json::{Value, json};

const DELEGATE: &str = "Hand a task to another agent, which works in the same folder and knows nothing of this \
    conversation. Returns its answer, or the status `running` if it needs longer: then call follow_delegate until it \
    has ended. Do not end your turn before that, or the delegate may be cancelled.";
const FOLLOW: &str = "Wait for a delegate. Returns its answer once it has ended, and else its status: then call this again.";
const CANCEL: &str = "Stop a delegate. What it has changed stays changed.";
const ASK: &str = "Ask the user a question, and wait for the answer.";

pub(super) fn describe(offer: &Offer) -> Vec<Value> {
    let [delegate, follow, cancel, ask] = ToolCall::NAMES;
    let wait = json!({
        "type": "integer",
        "description": format!("How long to wait, from 0 to {MAX_WAIT_SECONDS}, which is the default."),
    });
    let mut tools = Vec::new();
    if let Some(widest) = &offer.widest_mode {
        let modes: Vec<_> =
            Mode::NAMES.iter().filter(|it| !Mode::from(**it).is_wider_than(widest)).collect();
        let providers = offer.providers.join(", ");
        let mut assignment = json!({
            "task": text("All that the delegate needs to know, and what it should answer with."),
            "provider": text(&format!("NAME or NAME:MODEL; by default the user's usual one. There are: {providers}.")),
            "mode": {
                "type": "string",
                "enum": modes,
                "description": format!("What it may do without asking the user; by default {widest}."),
            },
            "wait_seconds": wait,
        });
        if !offer.personas.is_empty() {
            let personas: Vec<_> = offer.personas.iter().map(persona).collect();
            let words = "A role that the user has set up, with its own provider and mode:";
            assignment["persona"] = text(&format!("{words}\n{}", personas.join("\n")));
        }
        let thread =
            text("As `start_delegate` returned it; by default the delegate that was started last.");
        tools.extend([
            tool(delegate, DELEGATE, &assignment, &["task"]),
            tool(follow, FOLLOW, &json!({"thread": thread, "wait_seconds": wait}), &[]),
            tool(cancel, CANCEL, &json!({"thread": thread}), &[]),
        ]);
    }
    if offer.can_ask_user {
        let question = json!({
            "question": text("One whole question."),
            "options": {
                "type": "array",
                "items": {"type": "string"},
                "description": "Answers to choose from. The user can also write another.",
            },
            "wait_seconds": wait,
        });
        tools.push(tool(ask, ASK, &question, &["question"]));
    }
    tools.extend(offer.callers_tools.iter().map(|it| {
        json!({"name": it.name, "description": it.description, "inputSchema": it.input_schema})
    }));
    tools
}

fn persona(PersonaInfo { name, description, .. }: &PersonaInfo) -> String {
    description.as_ref().map_or(format!("- {name}"), |words| format!("- {name}: {words}"))
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn tool(name: &str, description: &str, properties: &Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "description": description, "inputSchema": schema})
}
