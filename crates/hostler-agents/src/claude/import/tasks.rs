//! The task tools, which Claude Code's own interface has in place of TodoWrite. Each call changes one to-do.

use std::collections::HashSet;

use hostler_protocol::{Todo, TodoStatus};
use serde::Deserialize;
use serde_json::Value;

use crate::claude::wire::ToolUse;

const MAX_TASKS: usize = 1024;

#[derive(Default)]
pub(super) struct Tasks {
    open_calls: HashSet<String>,
    /// Each with its id.
    list: Vec<(String, Todo)>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Change {
    Created { task: Task },
    Updated { task_id: String, status_change: StatusChange },
}

#[derive(Deserialize)]
struct Task {
    id: String,
    subject: String,
}

#[derive(Deserialize)]
struct StatusChange {
    to: String,
}

impl Tasks {
    /// Whether it is one of these tools' calls.
    pub(super) fn take_call(&mut self, call: &ToolUse) -> bool {
        let is_task = matches!(call.name.as_str(), "TaskCreate" | "TaskUpdate");
        self.open_calls.extend(is_task.then(|| call.id.clone()));
        is_task
    }

    /// The whole list, if this result changes it.
    pub(super) fn take_result(&mut self, call: &str, result: &Value) -> Option<Vec<Todo>> {
        self.open_calls.take(call)?;
        match Change::deserialize(result).ok()? {
            Change::Created { task } => {
                self.list.retain(|(id, _)| *id != task.id);
                self.list.truncate(MAX_TASKS - 1);
                self.list.push((task.id, Todo::new(task.subject, TodoStatus::Pending)));
            }
            Change::Updated { task_id, status_change: StatusChange { to } } => {
                let at = self.list.iter().position(|(id, _)| *id == task_id)?;
                if to == "deleted" {
                    self.list.remove(at);
                } else {
                    self.list[at].1.status = to.as_str().into();
                }
            }
        }
        Some(self.list.iter().map(|(_, todo)| todo.clone()).collect())
    }
}
