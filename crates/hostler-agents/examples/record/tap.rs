//! Wraps an agent so that all that its dialect is given is noted.

use std::sync::mpsc::Sender;

use hostler_protocol::Failure;
use hostler_provider::{
    Agent, Command, Declaration, Dialect, Exit, Launch, NotUnderstood, Output, SessionSetup,
};
use serde_json::value::RawValue;

use crate::recording::{Entry, Input};

pub(crate) struct Tapped<T: ?Sized> {
    pub(crate) inner: Box<T>,
    pub(crate) entries: Sender<Entry>,
}

impl Agent for Tapped<dyn Agent> {
    fn declaration(&self) -> Declaration {
        self.inner.declaration()
    }

    fn launch(&self, setup: &mut SessionSetup) -> Result<Launch, Box<Failure>> {
        self.inner.launch(setup)
    }

    fn dialect(&self, setup: &SessionSetup) -> Box<dyn Dialect> {
        self.entries.send(Entry(0, Input::Setup(setup.clone()))).ok();
        Box::new(Tapped { inner: self.inner.dialect(setup), entries: self.entries.clone() })
    }
}

impl Tapped<dyn Dialect> {
    fn note(&self, input: Input, out: &Output) {
        let milliseconds = out.now().as_millis().try_into().unwrap_or(u64::MAX);
        self.entries.send(Entry(milliseconds, input)).ok();
    }
}

impl Dialect for Tapped<dyn Dialect> {
    fn start(&mut self, out: &mut Output) {
        self.inner.start(out);
    }

    fn handle_command(&mut self, command: Command, out: &mut Output) {
        self.note(Input::Command(command.clone()), out);
        self.inner.handle_command(command, out);
    }

    fn handle_frame(&mut self, frame: &str, out: &mut Output) -> Result<(), NotUnderstood> {
        let json = RawValue::from_string(frame.to_owned());
        self.note(json.map_or_else(|_| Input::Noise(frame.to_owned()), Input::Frame), out);
        self.inner.handle_frame(frame, out)
    }

    fn handle_timer(&mut self, out: &mut Output) {
        self.note(Input::Timer, out);
        self.inner.handle_timer(out);
    }

    fn handle_exit(&mut self, exit: &Exit, out: &mut Output) {
        self.note(Input::Exit(exit.clone()), out);
        self.inner.handle_exit(exit, out);
    }
}
