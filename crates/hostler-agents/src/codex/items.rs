//! Items as they start, stream and end, and sub-agents as delegations.

use hostler_protocol::{ItemFields, ItemKind, ItemStatus, Notice, NoticeCode, TextField};
use hostler_provider::{ItemReport, Output, Report};

use super::session::{Handled, Session};
use super::threads::Delegation;
use super::translate;
use super::wire::{Delta, Item, ItemBody, ItemEvent, Status, TodoEvent};

impl Session {
    pub(super) fn on_item(&mut self, event: ItemEvent, ended: bool, out: &mut Output) -> Handled {
        let ItemEvent { thread_id, turn_id, item: Item { id, status, mut body } } = event;
        let thread = self.threads.get(&thread_id)?;
        let is_new = !thread.open.contains_key(&id);
        if is_new && !thread.enter(&turn_id) {
            return Ok(());
        }
        let is_root = self.is_root(&thread_id);
        match &body {
            ItemBody::UserMessage { client_id, .. } if is_root && ended => {
                self.on_user_message(client_id.as_deref(), out);
            }
            ItemBody::SubAgentActivity { kind, agent_thread_id, agent_path }
                if kind == "started" && ended =>
            {
                self.on_spawn(&thread_id, agent_thread_id, agent_path.as_deref(), out)?;
            }
            ItemBody::CollabAgentToolCall { tool, prompt, receiver_thread_ids }
                if tool == "spawnAgent" && status != Status::Failed =>
            {
                return receiver_thread_ids.iter().try_for_each(|child| {
                    self.on_spawn(&thread_id, child, prompt.as_deref(), out)
                });
            }
            // A command that waits for approval starts without a process.
            ItemBody::CommandExecution { process_id: Some(_), .. } if is_new => {
                self.warn_of_unasked_command(out);
            }
            _ => {}
        }
        let images = if ended { translate::take_images(&mut body) } else { Vec::new() };
        let questions = match &mut body {
            ItemBody::AgentMessage { questions, .. } if is_root && ended => questions.take(),
            _ => None,
        };
        let Some((kind, mut fields)) = translate::item(body, &self.setup) else { return Ok(()) };
        if let Some(turn) = self.turn.as_mut().filter(|_| is_root && is_new) {
            turn.steers.needs_answer = false;
            out.set_timer(turn.model_answered());
        }

        let thread = self.threads.get(&thread_id)?;
        let parent = thread.parent().filter(|_| is_new);
        let item = thread.item(&id, &kind, &mut self.keys)?;
        // A command's final output is cut at 1 MiB, and its deltas are not.
        fields.output.take_if(|output| output.len() < item.streamed_bytes);
        item.tool.clone_from(&fields.tool);
        let changes = fields.changes.iter().flatten();
        item.paths =
            changes.flat_map(|it| [&it.path].into_iter().chain(&it.moved_to)).cloned().collect();
        // A command that a cancel catches in its first moments is killed, and fails without an exit code.
        let is_cancelled = self.turn.as_ref().is_some_and(|it| it.is_cancelled());
        let was_killed = item.is_command_of_this_turn() && fields.exit_code.is_none();
        let status = match status {
            _ if !ended => ItemStatus::Running,
            Status::Failed if item.dying || (is_cancelled && was_killed) => ItemStatus::Cancelled,
            Status::Declined if is_cancelled => ItemStatus::Cancelled,
            status => translate::final_status(status),
        };
        let report = item.report(status).with_parent(parent).with_fields(fields);
        if ended {
            thread.open.remove(&id);
            match (&kind, &mut thread.delegation, &mut self.turn) {
                (ItemKind::Message, Some(it), _) => it.last_message.clone_from(&report.fields.text),
                (ItemKind::Plan, _, Some(turn)) if is_root => turn.plan = Some(report.key.clone()),
                _ => {}
            }
        }
        out.report(report);
        images.into_iter().for_each(|image| out.report(Report::Image(image)));
        self.on_passing_questions(questions.unwrap_or_default(), out);
        Ok(())
    }

    fn on_user_message(&mut self, steer: Option<&str>, out: &mut Output) {
        let Some(turn) = &mut self.turn else { return };
        if let Some(id) = steer {
            turn.steers.on_taken(id, out);
        }
        if !std::mem::replace(&mut turn.is_held, true) {
            self.report_held(out);
        }
    }

    pub(super) fn on_delta(
        &mut self,
        delta: Delta<'_>,
        kind: ItemKind,
        out: &mut Output,
    ) -> Handled {
        let thread = self.threads.get(&delta.thread_id)?;
        let item = match thread.open.get_mut(delta.item_id.as_ref()) {
            Some(item) => item,
            // Output can trail its command's end.
            None if kind == ItemKind::Command => return Ok(()),
            None => {
                if !thread.enter(&delta.turn_id) {
                    return Ok(());
                }
                let parent = thread.parent();
                let item = thread.item(&delta.item_id, &kind, &mut self.keys)?;
                out.report(item.report(ItemStatus::Running).with_parent(parent));
                item
            }
        };
        let field = if kind == ItemKind::Command { TextField::Output } else { TextField::Text };
        if std::mem::replace(&mut item.part, delta.part) != delta.part && item.streamed_bytes > 0 {
            out.text(&item.key, kind.clone(), field.clone(), translate::PARAGRAPH);
        }
        item.streamed_bytes = item.streamed_bytes.saturating_add(delta.delta.len());
        out.text(&item.key, kind, field, &delta.delta);
        Ok(())
    }

    pub(super) fn on_todos(&mut self, event: &TodoEvent, out: &mut Output) -> Handled {
        let todos: Vec<_> = event.plan.iter().map(translate::todo).collect();
        let report = ItemReport::new(self.keys.next(), ItemKind::Todos)
            .with_status(ItemStatus::Completed)
            .with_parent(self.threads.get(&event.thread_id)?.parent())
            .with_fields(ItemFields::default().with_todos(todos));
        out.report(report);
        Ok(())
    }

    /// A retry starts the answer afresh, and the text that it cut off never completes.
    pub(super) fn withdraw_text(&mut self, thread_id: &str, out: &mut Output) -> Handled {
        self.threads.get(thread_id)?.open.retain(|_, item| {
            let is_text =
                [ItemKind::Message, ItemKind::Reasoning, ItemKind::Plan].contains(&item.kind);
            if is_text {
                out.report(item.report(ItemStatus::Withdrawn));
            }
            !is_text
        });
        Ok(())
    }

    /// This may come before the sub-agent's first turn, during it, or after it.
    fn on_spawn(&mut self, by: &str, child: &str, task: Option<&str>, out: &mut Output) -> Handled {
        let parent = self.threads.get(by)?.parent();
        let thread = self.threads.get(child)?;
        thread.title = task.and_then(|task| task.trim().lines().next()).map(str::to_owned);
        if thread.has_had_a_turn() { Ok(()) } else { self.delegate(child, parent, out) }
    }

    /// Starts a row for the sub-agent's work, or brings it up to date.
    pub(super) fn delegate(
        &mut self,
        child: &str,
        parent: Option<String>,
        out: &mut Output,
    ) -> Handled {
        let thread = self.threads.get(child)?;
        let start = || Delegation { key: self.keys.next(), background: false, last_message: None };
        let report =
            ItemReport::new(&thread.delegation.get_or_insert_with(start).key, ItemKind::Delegation);
        out.report(report.with_title(thread.title.clone()).with_parent(parent));
        Ok(())
    }

    fn warn_of_unasked_command(&mut self, out: &mut Output) {
        if self.policy().asks_always() && !std::mem::replace(&mut self.warned_of_rules, true) {
            let message = "Codex ran a command without asking, so hostler's mode and rules did not apply to it. \
                           An `allow` rule in Codex's own `rules` folder does that, and so can one of its hooks";
            out.report(Notice::new(NoticeCode::Unenforced, message));
        }
    }
}
