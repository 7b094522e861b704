//! What becomes of a line that was entered: a command of the chat's own, a prompt or a steer.

use std::path::PathBuf;

use hostler::{Accepted, Lookup, TurnOptions};
use hostler_protocol::{Mode, OptionInfo, ProviderStatus, Thread, ThreadId, ThreadSettings};

use super::Chat;
use crate::cli::exit::{Result, Stop};
use crate::cli::{control, run};
use crate::view::{Line, catalog, chat, error};

const HELP: &[(&str, &str)] = &[
    ("/provider [NAME]", "Show or change the provider; NAME:MODEL works too"),
    ("/model [MODEL]", "Show or change the model"),
    ("/thinking [VALUE]", "Show or change how hard it thinks"),
    ("/mode [MODE]", "Show or change what may happen without asking"),
    ("/compact", "Shrink what the agent holds of the thread"),
    ("/fork [TURN]", "Go on in a copy of the thread"),
    ("/quit, Ctrl-D", "Leave; a running turn goes on"),
    ("/other", "Any other command goes to the agent"),
    ("Enter", "Send; during a turn, steer it"),
    ("Alt-Enter, \\ Enter", "Begin a new line"),
    ("Up, Down, Ctrl-R", "Recall a prompt; Ctrl-R one with what is typed"),
    ("Ctrl-C", "Cancel the turn, or else clear the line"),
];

impl Chat<'_> {
    /// A failure is shown, and the chat goes on.
    pub(super) async fn enter(&mut self, text: &str) -> Result<()> {
        let (name, argument) = text.split_once(' ').unwrap_or((text, ""));
        let argument = Some(argument.trim()).filter(|it| !it.is_empty());
        let result = match name {
            _ if text.contains('\n') => self.send(text).await,
            "/quit" | "/exit" => {
                self.is_leaving = true;
                Ok(())
            }
            "/help" => {
                self.say(chat::help(HELP, self.presenter.context.screen.width()));
                Ok(())
            }
            "/provider" | "/model" | "/thinking" | "/mode" => self.choose(name, argument).await,
            "/compact" if argument.is_none() => self.compact().await,
            "/fork" => self.fork(argument).await,
            _ => self.send(text).await,
        };
        match result {
            Err(Stop::Failed(failure)) => self.say(error::failure(&failure)),
            Err(Stop::Interrupted) => {}
            other => return other,
        }
        Ok(())
    }

    /// Text that is not taken goes back into the editor.
    async fn send(&mut self, text: &str) -> Result<()> {
        let is_steer = self.presenter.view.is_busy() && !std::mem::take(&mut self.queues_next);
        let sent = match self.thread.clone().filter(|_| is_steer) {
            Some(thread) => self.steer(&thread, text).await,
            None => self.prompt(text).await,
        };
        sent.inspect_err(|_| self.give_back(text))
    }

    async fn steer(&mut self, thread: &ThreadId, text: &str) -> Result<()> {
        if let Err(refusal) = self.client.steer(thread, text, &[]).await {
            self.queues_next = true;
            let hint = "your text is kept: entered again, it is the next turn's prompt";
            return Err(Stop::Failed(refusal.with_hint(hint.to_owned()).into()));
        }
        self.steers.push(text.to_owned());
        Ok(())
    }

    async fn prompt(&mut self, text: &str) -> Result<()> {
        let settings = self.settings_with(&self.options).await?;
        self.presenter.settle();
        self.presenter.context.flush()?;
        let (client, interrupt) = (&self.client, &self.presenter.interrupt);
        if let Some(terminal) = self.presenter.terminal.as_ref().filter(|_| !self.options.trust) {
            let asking = run::decide_trust(client, terminal, &settings);
            interrupt.or(asking).await.ok_or(Stop::Interrupted)??;
        }
        let sending = async {
            match &self.thread {
                Some(thread) => client.prompt(thread, text, &self.options).await,
                None => client.start(settings, text, &self.options).await,
            }
        };
        let accepted = run::unless_interrupted(sending, interrupt, client).await;
        // Also after a refusal, which they would cause again.
        if !std::mem::take(&mut self.options.files).is_empty() && accepted.is_err() {
            self.say(error::warning("the files will not be attached to the next prompt"));
        }
        self.take_up(accepted?).await
    }

    async fn compact(&mut self) -> Result<()> {
        let options = self.options.clone().with_files(Vec::new()).with_output_schema(None);
        let accepted = self.client.compact(self.existing_thread()?, &options).await?;
        self.take_up(accepted).await
    }

    /// The thread now keeps what was chosen, and an approved plan may change its mode.
    async fn take_up(&mut self, accepted: Accepted) -> Result<()> {
        let options = &mut self.options;
        (options.provider, options.model, options.mode) = (None, None, None);
        (options.base_url, options.key_env, options.instructions) = (None, None, None);
        options.persona = None;
        options.model_options.clear();
        // The user has been told of these changes already.
        self.presenter.view.assume(self.next.clone());
        if self.thread.is_none() {
            let thread = self.client.thread(&accepted.thread).await?;
            // A worktree or a key may have put it in another folder.
            self.next.cwd.clone_from(&thread.settings.cwd);
            self.join(&thread, accepted.after).await?;
        }
        Ok(())
    }

    async fn fork(&mut self, turn: Option<&str>) -> Result<()> {
        let parent = self.existing_thread()?.clone();
        let fork = control::fork(&self.client, &parent, turn).await?;
        let mut rows = vec![Line::remark(&format!("Now in thread {}, a fork.", fork.id))];
        rows.extend(self.farewell());
        self.presenter.settle();
        self.join(&fork, fork.last_seq).await?;
        self.say(rows);
        Ok(())
    }

    /// A choice is checked at once, and reaches the thread with the next prompt.
    async fn choose(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        let mut options = self.options.clone();
        match (name, value.map(str::to_owned)) {
            (_, None) => {}
            ("/provider", provider) => {
                (options.provider, options.model) = (provider, None);
                (options.base_url, options.key_env) = (None, None);
                options.model_options.clear();
            }
            ("/model", model) => {
                let provider = options.provider.as_deref().and_then(|it| it.split(':').next());
                (options.provider, options.model) = (provider.map(str::to_owned), model);
            }
            ("/mode", Some(mode)) if !Mode::NAMES.contains(&mode.as_str()) => {
                return Err(Stop::usage(format!("there is no mode `{mode}`"), &modes()));
            }
            ("/mode", mode) => options.mode = mode.map(Mode::from),
            (_, Some(value)) => {
                options.model_options.insert(OptionInfo::THINKING.to_owned(), value);
            }
        }
        self.next = self.settings_with(&options).await?;
        self.options = options;
        let when = if value.is_some() { "From the next prompt on" } else { "Now" };
        let mut rows = vec![Line::remark(&format!("{when}: {}", chat::choices(&self.next)))];
        if value.is_none() {
            let listing = self.presenter.interrupt.or(self.alternatives(name)).await;
            rows.extend(listing.ok_or(Stop::Interrupted)??);
        }
        self.say(rows);
        Ok(())
    }

    async fn alternatives(&self, command: &str) -> Result<Vec<Line>> {
        Ok(match command {
            "/mode" => error::hint(&modes()),
            "/provider" => {
                let all = self.client.providers()?;
                let ready = all.iter().filter(|it| it.status == ProviderStatus::Ready);
                let names: Vec<_> = ready.map(|it| it.name.as_str()).collect();
                error::hint(&format!("the providers that are ready: {}", names.join(", ")))
            }
            _ => {
                let lookup = Lookup::default().with_provider(self.next.provider.clone());
                let lookup = lookup.with_cwd(PathBuf::from(&self.next.cwd));
                let lists = self.client.models(&lookup).await?;
                let remarks = lists.iter().flat_map(catalog::model_remarks);
                catalog::models(&lists).into_iter().chain(remarks).collect()
            }
        })
    }

    pub(super) async fn settings_with(&self, options: &TurnOptions) -> Result<ThreadSettings> {
        let thread: Option<Thread> = match &self.thread {
            Some(id) => Some(self.client.thread(id).await?),
            None => None,
        };
        Ok(self.client.settings(self.next.cwd.as_ref(), thread.as_ref(), options)?)
    }

    fn existing_thread(&self) -> Result<&ThreadId> {
        let none = || Stop::usage("there is no conversation yet", "send a prompt first");
        self.thread.as_ref().ok_or_else(none)
    }
}

fn modes() -> String {
    format!("the modes are: {}", Mode::NAMES.join(", "))
}
