//! More input for a turn that is running.

use hostler_protocol::{Control, EventBody, ItemStatus, Notice, NoticeCode};
use hostler_provider::Command;

use super::Runner;
use super::rotation::Step;
use super::server::Caller;
use super::turns::{Phase, Task, Turn};
use crate::controls;
use crate::error::{Result, mistake, nothing_to_steer};
use crate::input::{Input, Upload};
use crate::store::Receipt;
use crate::wire::Response;

const MAX_WAITING_STEERS: usize = 16;

impl Runner {
    pub(super) fn steer(
        &mut self,
        text: String,
        files: Vec<Upload>,
        caller: &Caller,
    ) -> Result<Response> {
        if let Err(refusal) = self.check_steer(&files) {
            return Ok(Err(refusal));
        }
        let input = Input::store(text, files, &self.journal)?;
        let Some(turn) = &mut self.turn else { return Ok(Err(nothing_to_steer())) };
        let steer = input.prompt(None, None);
        if let (Phase::Running, Step::Work, Some(session)) =
            (&turn.phase, &turn.step, &mut self.session)
        {
            session.tell(Command::Steer(steer.clone()));
        }
        turn.steers.push((steer, self.assembler.start_prompt(&input)));
        let receipt = Receipt::Steered(turn.id.clone());
        self.give_receipt(caller, receipt)
    }

    pub(super) fn turn_to_steer(&self) -> Option<&Turn> {
        self.turn.as_ref().filter(|turn| {
            let is_ending = matches!(
                turn.phase,
                Phase::Cancelling(..)
                    | Phase::Cancelled(_)
                    | Phase::Closing(_)
                    | Phase::Recalling(_)
            );
            !is_ending && !matches!(turn.task, Task::Compact)
        })
    }

    fn check_steer(&self, files: &[Upload]) -> Result<()> {
        let (Some(turn), Some(plan)) = (self.turn_to_steer(), self.own_plan()) else {
            return Err(nothing_to_steer());
        };
        if turn.steers.len() >= MAX_WAITING_STEERS {
            let message =
                format!("the agent has not yet taken {MAX_WAITING_STEERS} earlier steers");
            return Err(mistake("too_many_steers", message, "wait for it, or cancel the turn"));
        }
        let session = self
            .session
            .as_ref()
            .filter(|session| !session.is_closing() && session.provider == plan.settings.provider);
        let told = session.and_then(|session| session.info.as_ref()?.capabilities.as_ref());
        let has = controls::narrowed(plan, told);
        let images = files.iter().any(Upload::is_image).then_some(Control::Images);
        let require = |control| controls::require(&plan.settings.provider, &has, &control);
        images.into_iter().chain([Control::Steer]).try_for_each(require)?;
        plan.check_files(files)
    }

    pub(super) fn handle_steered(&mut self, id: &str) {
        let Some(turn) = &mut self.turn else { return };
        for (_, item) in turn.steers.extract_if(.., |(steer, _)| steer.id == id) {
            self.assembler.end_item(&item, ItemStatus::Completed);
        }
    }

    pub(super) fn tell_lost_steers(&mut self, turn: &Turn) {
        for (steer, item) in &turn.steers {
            let message =
                format!("the turn ended before the agent took this steer: {}", steer.text);
            self.assembler.end_item(item, ItemStatus::Cancelled);
            self.assembler
                .emit_in_turn(EventBody::Notice(Notice::new(NoticeCode::SteerLost, message)));
        }
    }
}
