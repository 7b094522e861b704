//! The ACP dialect on frames written by hand, for what the recorded agent does not do.

mod approvals;
mod cursor;
mod failures;
mod guards;
mod handshake;
mod mapped;
mod rows;
mod tools;
mod turns;
mod usage;

use hostler_agents::Acp;
use hostler_provider::{Agent, Ask, ItemReport, Report, Resume, SessionSetup};
use serde_json::{Value, json};

use crate::harness::{Session, setup};

/// A new session `s` whose first prompt has been sent.
fn running() -> Session {
    running_with(&setup())
}

fn running_with(setup: &SessionSetup) -> Session {
    let mut session = Session::start(&Acp::default(), setup);
    session.prompt("go").open();
    session
}

fn with_row(row: &str) -> Acp {
    Acp::default().with_row(&toml::from_str(row).unwrap()).unwrap()
}

fn running_row(row: &str) -> Session {
    let mut session = Session::start(&with_row(row), &setup());
    session.prompt("go").open();
    session
}

/// The agent's side of the conversation.
trait Script {
    /// Answers the last request that was sent. `body` has its `result` or `error`.
    fn respond(&mut self, body: Value) -> &mut Self;
    fn open(&mut self) -> &mut Self;
    fn update(&mut self, kind: &str, fields: Value) -> &mut Self;
    fn request(&mut self, id: u32, call: Value, options: &[&str]) -> &mut Self;
    fn last_sent(&self) -> Value;
    fn prompts(&self) -> Vec<Vec<String>>;
    fn texts(&self) -> Vec<(String, String)>;
    fn items(&self) -> Vec<ItemReport>;
    fn asks(&self) -> Vec<Ask>;
    fn handle(&self) -> Option<Resume>;
    fn count(&self, matches: impl Fn(&Report) -> bool) -> usize;

    fn result(&mut self, result: Value) -> &mut Self {
        self.respond(json!({"result": result}))
    }

    fn error(&mut self, code: i64, message: &str) -> &mut Self {
        self.respond(json!({"error": {"code": code, "message": message}}))
    }

    fn initialized(&mut self, capabilities: Value) -> &mut Self {
        self.result(json!({"protocolVersion": 1, "agentCapabilities": capabilities}))
    }

    fn stop(&mut self, reason: &str) -> &mut Self {
        self.result(json!({"stopReason": reason}))
    }

    fn say(&mut self, text: &str) -> &mut Self {
        self.update("agent_message_chunk", json!({"content": {"type": "text", "text": text}}))
    }

    fn say_in(&mut self, id: &str, text: &str) -> &mut Self {
        let fields = json!({"messageId": id, "content": {"type": "text", "text": text}});
        self.update("agent_message_chunk", fields)
    }

    /// Each option's id is its kind, in capitals.
    fn ask(&mut self, id: u32, call: Value) -> &mut Self {
        self.request(
            id,
            call,
            &["allow_always", "novel", "allow_once", "reject_always", "reject_once"],
        )
    }

    fn unhandled(&self) -> usize {
        self.count(|report| matches!(report, Report::Unhandled(_)))
    }
}

impl Script for Session {
    fn respond(&mut self, mut body: Value) -> &mut Self {
        let mut sent = self.sent().into_iter();
        let request = sent.rfind(|line| line["method"].is_string() && line["id"].is_u64()).unwrap();
        body["id"] = request["id"].clone();
        self.frame(body)
    }

    fn open(&mut self) -> &mut Self {
        self.initialized(json!({"loadSession": true})).result(json!({"sessionId": "s"}))
    }

    fn update(&mut self, kind: &str, mut fields: Value) -> &mut Self {
        fields["sessionUpdate"] = kind.into();
        self.frame(
            json!({"method": "session/update", "params": {"sessionId": "s", "update": fields}}),
        )
    }

    fn request(&mut self, id: u32, call: Value, options: &[&str]) -> &mut Self {
        let option =
            |kind: &&str| json!({"optionId": kind.to_uppercase(), "name": "", "kind": kind});
        let options: Vec<_> = options.iter().map(option).collect();
        let params = json!({"sessionId": "s", "toolCall": call, "options": options});
        self.frame(json!({"id": id, "method": "session/request_permission", "params": params}))
    }

    fn last_sent(&self) -> Value {
        self.sent().pop().unwrap().clone()
    }

    /// The texts of each prompt's blocks.
    fn prompts(&self) -> Vec<Vec<String>> {
        let text = |block: &Value| block["text"].as_str().unwrap().to_owned();
        let prompts =
            self.sent().into_iter().filter_map(|line| line["params"]["prompt"].as_array());
        prompts.map(|blocks| blocks.iter().map(text).collect()).collect()
    }

    /// Each item's key with all of its text.
    fn texts(&self) -> Vec<(String, String)> {
        let mut texts: Vec<(String, String)> = Vec::new();
        for report in self.reports() {
            let Report::Text(more) = report else { continue };
            match texts.iter_mut().find(|(key, _)| *key == more.key) {
                Some((_, text)) => text.push_str(&more.text),
                None => texts.push((more.key.clone(), more.text.clone())),
            }
        }
        texts
    }

    fn items(&self) -> Vec<ItemReport> {
        let item = |report: &Report| {
            if let Report::Item(item) = report { Some(item.clone()) } else { None }
        };
        self.reports().into_iter().filter_map(item).collect()
    }

    fn asks(&self) -> Vec<Ask> {
        let ask =
            |report: &Report| if let Report::Ask(ask) = report { Some(ask.clone()) } else { None };
        self.reports().into_iter().filter_map(ask).collect()
    }

    fn handle(&self) -> Option<Resume> {
        let handle =
            |report: &Report| if let Report::Holds(it) = report { Some(it.clone()) } else { None };
        self.reports().into_iter().rev().find_map(handle)
    }

    fn count(&self, matches: impl Fn(&Report) -> bool) -> usize {
        self.reports().into_iter().filter(|report| matches(report)).count()
    }
}
