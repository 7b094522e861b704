//! `hostler chat`: one loop for keys, events and signals, so that typing and turns go on side by side.

mod commands;
mod editor;
mod keys;
mod recall;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use hostler::{Client, Events, Logged, TurnOptions};
use hostler_protocol::{
    Event, EventBody, ItemKind, ItemStatus, Request, Thread, ThreadId, ThreadSettings,
};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use self::editor::{Action, Editor};
use self::keys::Keyboard;
use super::args::{RequestPolicy, RunArgs};
use super::exit::{Exit, Result, Stop};
use super::modes::{self, Input};
use super::present::{CANCELLING, EVENTS_PER_FLUSH, Presenter, REDRAW_INTERVAL, new_view};
use super::signals::Interrupt;
use super::terminal::Terminal;
use super::{Context, run};
use crate::view::{Detail, Line, chat, error};

/// A request waits until the user has stopped typing for this long, so that it gets no stray keys.
const TYPING_PAUSE: Duration = Duration::from_millis(1500);

struct Chat<'a> {
    client: Client,
    presenter: Presenter<'a>,
    editor: Editor,
    /// `None` until the first prompt.
    thread: Option<ThreadId>,
    events: Option<Events>,
    /// For the next prompt.
    options: TurnOptions,
    /// What that would run with.
    next: ThreadSettings,
    /// Ours, that the agent has not yet taken.
    steers: Vec<String>,
    /// A steer was refused, so the next text waits behind the running turn.
    queues_next: bool,
    last_key: Instant,
    is_leaving: bool,
}

pub(super) fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub(super) async fn chat(context: &mut Context, args: RunArgs) -> Result<Exit> {
    if context.json || args.detach {
        return Err(Stop::usage("a chat takes neither --json nor --detach", "use `hostler run`"));
    }
    let terminal = Terminal::open().filter(|_| has_terminal());
    if terminal.is_none() {
        return Err(Stop::usage(
            "a chat needs a terminal",
            "use `hostler run` in pipes and scripts",
        ));
    }
    let (client, interrupt) = (context.client.clone(), Interrupt::listen()?);
    let policy = args.on_request.unwrap_or(RequestPolicy::Ask);
    let options = run::turn_options(&args, policy, true)?.with_detach(true).with_attended(true);
    let (thread, folder) = run::locate(&client, &args).await?;
    let next = client.settings(&folder, thread.as_ref(), &options)?;
    let mut editor = Editor::new();
    // A damaged log of another thread must not keep this one from starting.
    let earlier = recall::prompts(&client, &folder).await.unwrap_or_default();
    earlier.iter().for_each(|prompt| editor.remember(prompt));

    let _mode = context.screen.can_redraw().then(|| modes::set(Input::Keys));
    let view = new_view(context, Detail::Full, &ThreadId::new(""), &next.cwd);
    let mut chat = Chat {
        client,
        presenter: Presenter::new(context, view, policy, terminal, interrupt),
        editor,
        thread: None,
        events: None,
        options,
        next,
        steers: Vec::new(),
        queues_next: false,
        last_key: Instant::now(),
        is_leaving: false,
    };
    let result = chat.run(thread, args.prompt).await;
    let farewell = chat.farewell();
    chat.say(farewell.into_iter().collect());
    result.map(|()| Exit::Success)
}

impl Chat<'_> {
    async fn run(&mut self, thread: Option<Thread>, prompt: Option<String>) -> Result<()> {
        let failed = |error| Stop::could_not("read the terminal", &error);
        let mut keyboard = Keyboard::new().map_err(failed)?;
        let mut resized = signal(SignalKind::window_change()).map_err(failed)?;
        let mut resumed = signal(SignalKind::from_raw(Signal::CONT.as_raw())).map_err(failed)?;
        self.open(thread, prompt).await?;
        let mut was_waiting = false;
        while !self.is_leaving {
            let is_current = self.catch_up()?;
            if self.presenter.interrupt.has_come() {
                keyboard.reset();
                self.interrupt().await?;
                continue;
            }
            if let Some((thread, request)) = self.request_to_present().filter(|_| is_current) {
                self.presenter.present(&thread, &request).await?;
                continue;
            }
            self.draw(&mut was_waiting)?;
            let is_ticking =
                self.presenter.view.is_busy() || !self.presenter.view.requests().is_empty();
            let pause = if is_current { REDRAW_INTERVAL } else { Duration::ZERO };
            tokio::select! {
                biased;
                () = self.presenter.interrupt.wait() => {}
                ready = keyboard.wait() => {
                    ready.map_err(failed)?;
                    self.type_in(&mut keyboard).await?;
                    was_waiting = false;
                }
                logged = next_event(&mut self.events) => self.handle(&logged?.event),
                _ = resized.recv() => {}
                _ = resumed.recv() => {}
                () = tokio::time::sleep(pause), if is_ticking || !is_current => {}
            }
        }
        Ok(())
    }

    /// A thread that goes on shows its latest turn.
    async fn open(&mut self, thread: Option<Thread>, prompt: Option<String>) -> Result<()> {
        if let Some(thread) = &thread {
            let current = self.client.current_turn(&thread.id).await?;
            self.join(thread, current.map_or(thread.last_seq, |turn| turn.after)).await?;
        }
        let text = format!("Chatting in {}. /help lists commands and keys.", self.next.cwd);
        self.say(vec![Line::remark(&text)]);
        while !self.catch_up()? {}
        let Some(prompt) = prompt.filter(|it| !it.trim().is_empty()) else { return Ok(()) };
        self.editor.remember(&prompt);
        self.queues_next = self.presenter.view.is_busy();
        self.enter(&prompt).await
    }

    /// Follows `thread` from the event after `after`.
    async fn join(&mut self, thread: &Thread, after: u64) -> Result<()> {
        self.events = Some(self.client.events(&thread.id, after).await?);
        let Presenter { context, view, .. } = &mut self.presenter;
        view.change_to(new_view(context, Detail::Full, &thread.id, &thread.settings.cwd));
        view.assume(thread.settings.clone());
        // A terminal that cannot redraw still shows what was typed.
        if context.screen.can_redraw() {
            view.show_prompts();
        }
        self.presenter.reset();
        self.steers.clear();
        (self.thread, self.queues_next) = (Some(thread.id.clone()), false);
        Ok(())
    }

    /// False if the log has more.
    fn catch_up(&mut self) -> Result<bool> {
        for _ in 0..EVENTS_PER_FLUSH {
            match self.events.as_mut().map(Events::next_logged).transpose()?.flatten() {
                Some(logged) => self.handle(&logged.event),
                None => return Ok(true),
            }
        }
        Ok(false)
    }

    fn handle(&mut self, event: &Event) {
        self.presenter.handle(event);
        match &event.body {
            EventBody::TurnEnded(_) => self.queues_next = false,
            EventBody::ThreadUpdated(_) => {
                let Some(now) = self.presenter.view.settings() else { return };
                let thread = Thread::new(event.thread.clone(), now.clone(), event.time);
                let next = self.client.settings(now.cwd.as_ref(), Some(&thread), &self.options);
                self.next = next.unwrap_or(thread.settings);
            }
            EventBody::ItemEnded(ended) if ended.item.kind == ItemKind::Prompt => {
                let text = ended.item.fields.text.as_ref();
                let ours = self.steers.iter().position(|steer| Some(steer) == text);
                let ours = ours.map(|at| self.steers.remove(at));
                if let Some(lost) = ours.filter(|_| ended.item.status != ItemStatus::Completed) {
                    self.give_back(&lost);
                }
            }
            _ => {}
        }
    }

    async fn type_in(&mut self, keyboard: &mut Keyboard) -> Result<()> {
        let Some(terminal) = &self.presenter.terminal else { return Ok(()) };
        let keys = keyboard.read(terminal).await;
        for key in keys.map_err(|error| Stop::could_not("read the terminal", &error))? {
            self.last_key = Instant::now();
            match self.editor.press(&key) {
                Some(Action::Submit(text)) => {
                    // Whether it is a steer depends on the very latest events.
                    self.catch_up()?;
                    self.enter(&text).await?;
                }
                Some(Action::Leave) => self.is_leaving = true,
                Some(Action::Overflow) => self.say(error::error(
                    "that is too long for a prompt; save it in a file, and ask the agent to read that",
                )),
                None => {}
            }
        }
        Ok(())
    }

    /// Where the line cannot be redrawn it cannot be edited either, so the text is shown to be copied.
    fn give_back(&mut self, text: &str) {
        match self.presenter.context.screen.can_redraw() {
            true => self.editor.give_back(text),
            false => self.say(error::note(&format!("not sent: {text}"))),
        }
    }

    async fn interrupt(&mut self) -> Result<()> {
        let is_busy = self.presenter.view.is_busy();
        match self.thread.clone() {
            _ if !self.presenter.interrupt.is_ctrl_c() => self.is_leaving = true,
            Some(thread) if is_busy => {
                self.say(vec![Line::remark(CANCELLING)]);
                self.presenter.context.flush()?;
                self.client.cancel(&thread, None).await?;
            }
            _ if self.editor.take().is_empty() => {
                self.say(vec![Line::remark("Ctrl-D or /quit leaves.")]);
            }
            _ => {}
        }
        self.presenter.interrupt.clear();
        // One whose question was interrupted may still be open.
        self.presenter.reset();
        Ok(())
    }

    fn request_to_present(&self) -> Option<(ThreadId, Request)> {
        let is_typing = !self.editor.text().is_empty() && self.last_key.elapsed() < TYPING_PAUSE;
        self.thread.clone().zip(self.presenter.request_to_present()).filter(|_| !is_typing)
    }

    /// `was_waiting` keeps a terminal that cannot redraw from getting its prompt twice.
    fn draw(&mut self, was_waiting: &mut bool) -> Result<()> {
        let is_busy = self.presenter.view.is_busy();
        if !self.presenter.context.screen.can_redraw() {
            if !std::mem::replace(was_waiting, !is_busy) && !is_busy {
                self.presenter.context.screen.prompt("> ");
            }
            return self.presenter.context.flush();
        }
        let mut rows = self.presenter.live_rows();
        rows.retain(|_| is_busy);
        rows.push(Line::default());
        let (choices, background) =
            (chat::choices(&self.next), self.presenter.view.background_work());
        let facts = match (is_busy, self.queues_next) {
            (true, true) => vec!["Enter queues", "Ctrl-C cancels"],
            (true, false) => vec!["Enter steers", "Ctrl-C cancels"],
            (false, _) => [choices.as_str()].into_iter().chain(background.as_deref()).collect(),
        };
        let (screen, text) = (&mut self.presenter.context.screen, self.editor.text());
        let draft = chat::draft(text, self.editor.cursor(), screen.width());
        let rows_below = draft.rows.len().saturating_sub(draft.cursor_row);
        rows.extend(draft.rows);
        rows.push(chat::footer(text, &facts, screen.width()));
        screen.draw(&rows);
        screen.place_cursor(rows_below, draft.cursor_column);
        self.presenter.context.flush()
    }

    fn say(&mut self, rows: Vec<Line>) {
        self.presenter.view.aside(rows);
        self.presenter.write_rows();
    }

    /// How to get back to the thread.
    fn farewell(&self) -> Option<Line> {
        let id = self.thread.as_ref()?;
        let back = format!("`hostler chat --thread {id}`");
        Some(Line::remark(&match self.presenter.view.is_busy() {
            true => format!(
                "Left thread {id}; its turn goes on. Follow it with `hostler attach {id}`, or {back}."
            ),
            false => format!("Left thread {id}; {back} goes on with it."),
        }))
    }
}

/// Never returns while there is no thread.
async fn next_event(events: &mut Option<Events>) -> hostler::Result<Logged> {
    match events {
        Some(events) => events.next().await,
        None => std::future::pending().await,
    }
}
