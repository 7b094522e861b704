//! From the host's prompt, or its wish to compact, to a turn of Codex's.

use hostler_protocol::{Mode, OptionInfo};
use hostler_provider::{Image, Output, Prompt};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::open::REVIEWER;
use super::policy::{Approval, SandboxField};
use super::schema;
use super::session::{Call, Session};
use super::turn::{Stage, Turn};

#[derive(Debug)]
pub(super) enum Task {
    Prompt(Prompt),
    Compact,
}

/// A message of the user's, as `turn/start` and `turn/steer` take it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Input {
    input: Vec<Part>,
    /// Codex repeats it when it takes the message.
    pub(super) client_user_message_id: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Part {
    Text { text: String },
    Image { url: String },
}

impl Input {
    pub(super) fn new(text: String, images: &[Image]) -> Self {
        let text = (!text.is_empty() || images.is_empty()).then_some(Part::Text { text });
        let image = |it: &Image| Part::Image {
            url: format!("data:{};base64,{}", it.media_type, it.base64),
        };
        let input = text.into_iter().chain(images.iter().map(image)).collect();
        Self { input, client_user_message_id: None }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TurnParams<'a> {
    thread_id: &'a str,
    #[serde(flatten)]
    input: Input,
    approval_policy: Approval,
    approvals_reviewer: &'a str,
    #[serde(flatten)]
    sandbox: SandboxField,
    collaboration_mode: Value,
    output_schema: Option<&'a Value>,
}

impl Session {
    pub(super) fn on_task(&mut self, task: Task, out: &mut Output) {
        self.turn = Some(Turn::new(self.setup.mode.clone(), Stage::Waiting(task)));
        if std::mem::take(&mut self.failed_to_open) {
            self.add_skills(out);
        }
        self.brief(out);
    }

    /// Puts the host's own text into the history. As input, a `$name` in it would load that skill.
    pub(super) fn brief(&mut self, out: &mut Output) {
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        let Stage::Waiting(task) = &mut turn.stage else { return };
        let mut task = std::mem::replace(task, Task::Compact);
        let (preface, schema) = match &mut task {
            Task::Prompt(prompt) => (prompt.preface.take(), schema::in_words(&self.setup)),
            Task::Compact => (None, None),
        };
        turn.stage = Stage::Briefing(task);
        let instructions = self.new_instructions.take();
        let briefing = [("developer", &instructions), ("user", &preface), ("developer", &schema)];
        let briefing: Vec<_> =
            briefing.into_iter().filter_map(|(role, it)| Some((role, it.as_deref()?))).collect();
        if briefing.is_empty() {
            self.on_briefed(out);
        } else {
            self.inject(Call::Brief, &root.thread.id.clone(), &briefing, out);
        }
    }

    pub(super) fn on_briefed(&mut self, out: &mut Output) {
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        match std::mem::replace(&mut turn.stage, Stage::Between) {
            _ if turn.is_stopping() => {}
            Stage::Briefing(Task::Prompt(prompt)) => {
                self.start_turn(Input::new(prompt.text, &prompt.images), out);
            }
            Stage::Briefing(Task::Compact) => {
                (turn.stage, turn.is_held) = (Stage::Running, true);
                let params = json!({"threadId": root.thread.id});
                self.peer.call(Call::StartTurn, "thread/compact/start", params, out);
            }
            other => turn.stage = other,
        }
    }

    /// A turn's settings stay for later ones, even over a resume, so each turn gives all of them.
    pub(super) fn start_turn(&mut self, input: Input, out: &mut Output) {
        let policy = self.policy();
        let (Some(root), Some(turn)) = (&self.root, &mut self.turn) else { return };
        turn.stage = Stage::Running;
        // The level in the user's config.toml is for OpenAI's models, and another endpoint may refuse it.
        let configured = root.reasoning_effort.as_ref().filter(|_| self.setup.base_url.is_none());
        let effort = self.setup.options.get(OptionInfo::THINKING).or(configured);
        let params = TurnParams {
            thread_id: &root.thread.id,
            input,
            approval_policy: policy.approval,
            approvals_reviewer: REVIEWER,
            sandbox: policy.sandbox.for_turn(root.sandbox.as_ref(), &self.setup.writable_folders),
            collaboration_mode: json!({
                "mode": if turn.mode == Mode::Plan { "plan" } else { "default" },
                "settings": {"model": root.model, "reasoning_effort": effort},
            }),
            output_schema: schema::enforced(&self.setup, &turn.mode),
        };
        self.peer.call(Call::StartTurn, "turn/start", params, out);
    }
}
