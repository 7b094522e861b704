//! From the handshake to an open thread.

use std::collections::BTreeMap;

use hostler_protocol::Failure;
use hostler_provider::{Output, Report, Resume, Secret, SessionInfo, SessionSetup, rpc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::catalog::ModelSettings;
use super::endpoint::{self, ModelProvider};
use super::policy::{Approval, Policy, SandboxField};
use super::session::{Call, Session};
use super::wire::{Account, Opened};
use super::{failure, mcp};
use crate::host_text::checksum;

/// The user's config may hand approvals to a model instead.
pub(super) const REVIEWER: &str = "user";

/// What a thread was last given, kept in its handle.
#[skip_serializing_none]
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Given {
    host: Option<String>,
    /// A digest.
    instructions: Option<String>,
    /// Codex's latest turn, where a fork ends.
    turn: Option<String>,
}

impl Given {
    fn of(setup: &SessionSetup) -> Self {
        let digest = |text: &str| format!("{:x}", checksum(text));
        Self {
            host: setup.base_url.as_deref().and_then(endpoint::host),
            instructions: setup.instructions.as_deref().map(digest),
            turn: None,
        }
    }

    /// For a thread that was begun in Codex's own interface, and so at no `base_url`.
    pub(super) fn of_import(turn: String) -> Self {
        Self { turn: Some(turn), ..Self::default() }
    }

    fn earlier(setup: &SessionSetup) -> Option<Self> {
        Self::deserialize(setup.resume.as_ref()?.state.as_ref()?).ok()
    }
}

/// Instructions that differ from the thread's. A resume takes them, but shows them only after a compaction.
pub(super) fn new_instructions(setup: &SessionSetup) -> Option<String> {
    let changed = Given::earlier(setup)?.instructions != Given::of(setup).instructions;
    setup.instructions.clone().filter(|_| changed)
}

/// A resume or a fork forgets `config`, and falls back to the default model, so it gets all that a start does.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ThreadParams<'a> {
    thread_id: Option<&'a str>,
    last_turn_id: Option<String>,
    exclude_turns: Option<bool>,
    cwd: &'a std::path::Path,
    model: Option<&'a str>,
    model_provider: Option<&'a str>,
    approval_policy: Approval,
    approvals_reviewer: &'a str,
    #[serde(flatten)]
    sandbox: SandboxField,
    developer_instructions: Option<&'a str>,
    config: ThreadConfig<'a>,
}

/// Settings that go on stdin, as all that holds a secret must.
#[derive(Serialize)]
struct ThreadConfig<'a> {
    #[serde(flatten)]
    provider: BTreeMap<String, ModelProvider<'a>>,
    #[serde(flatten)]
    model: ModelSettings<'a>,
    #[serde(flatten)]
    servers: BTreeMap<String, mcp::Server<'a>>,
}

/// The params of `initialize`.
pub(super) fn greeting() -> Value {
    json!({
        "clientInfo": {"name": "hostler", "version": env!("CARGO_PKG_VERSION")},
        // For plan mode, and for stopping commands.
        "capabilities": {"experimentalApi": true},
    })
}

/// The params of `account/login/start`.
pub(super) fn key_login(key: &Secret) -> Value {
    json!({"type": "apiKey", "apiKey": key.expose()})
}

impl Session {
    pub(super) fn on_initialized(&mut self, out: &mut Output) {
        rpc::notify("initialized", json!({}), out);
        self.add_skills(out);
    }

    pub(super) fn add_skills(&mut self, out: &mut Output) {
        let folders = self.setup.skill_folders.iter().map(|folder| folder.to_string_lossy());
        let folders: Vec<_> = folders.collect();
        if folders.is_empty() {
            self.sign_in(out);
        } else {
            self.peer.call(
                Call::AddSkills,
                "skills/extraRoots/set",
                json!({"extraRoots": folders}),
                out,
            );
        }
    }

    pub(super) fn sign_in(&mut self, out: &mut Output) {
        match (&self.setup.base_url, &self.setup.key) {
            (Some(_), _) => self.open_thread(out),
            (None, Some(key)) => {
                self.peer.call(Call::SignIn, "account/login/start", key_login(key), out);
            }
            (None, None) => self.peer.call(Call::ReadAccount, "account/read", json!({}), out),
        }
    }

    /// Signed out, Codex would still call the model, and retry the refusal.
    pub(super) fn on_account(&mut self, account: Option<Account>, out: &mut Output) {
        if account.is_some_and(|it| it.is_signed_out()) {
            self.fail_to_open(failure::signed_out(), out);
        } else {
            self.open_thread(out);
        }
    }

    pub(super) fn open_thread(&mut self, out: &mut Output) {
        let setup = &self.setup;
        // The history holds encrypted reasoning, which only its issuer accepts.
        if Given::earlier(setup).is_some_and(|earlier| earlier.host != Given::of(setup).host) {
            return out.report(Report::Lost("the thread has moved to another endpoint".to_owned()));
        }
        let key = setup.key.as_ref().map(|key| key.expose());
        let retries = self.row.retries.or(setup.has_fallback.then_some(endpoint::FEW_RETRIES));
        let provider = setup
            .base_url
            .as_ref()
            .map(|url| ModelProvider::new(url, key.unwrap_or_default(), retries));
        let provider = match provider.transpose() {
            Ok(provider) => provider,
            Err(failure) => return self.fail_to_open(*failure, out),
        };
        let policy = Policy::of(&setup.mode, setup.ask_always);
        let params = ThreadParams {
            thread_id: setup.resume.as_ref().map(|resume| resume.native_id.as_str()),
            last_turn_id: Given::earlier(setup).filter(|_| setup.fork).and_then(|it| it.turn),
            exclude_turns: setup.resume.is_some().then_some(true),
            cwd: &setup.cwd,
            model: setup.model.as_deref(),
            model_provider: provider.as_ref().map(|_| endpoint::PROVIDER).or(key.map(|_| "openai")),
            approval_policy: policy.approval,
            approvals_reviewer: REVIEWER,
            sandbox: policy.sandbox.for_thread(),
            developer_instructions: setup.instructions.as_deref(),
            config: ThreadConfig {
                provider: provider
                    .map(|it| (format!("model_providers.{}", endpoint::PROVIDER), it))
                    .into_iter()
                    .collect(),
                model: ModelSettings::of(setup),
                servers: mcp::servers(setup),
            },
        };
        match setup.resume {
            Some(_) if setup.fork => self.peer.call(Call::Resume, "thread/fork", params, out),
            Some(_) => self.peer.call(Call::Resume, "thread/resume", params, out),
            None => self.peer.call(Call::Start, "thread/start", params, out),
        }
    }

    pub(super) fn on_opened(&mut self, opened: Opened, out: &mut Output) {
        out.report(SessionInfo::new(&opened.thread.id).with_model(opened.model.clone()));
        self.root = Some(opened);
        self.brief(out);
    }

    /// The next prompt tries again.
    pub(super) fn fail_to_open(&mut self, failure: Failure, out: &mut Output) {
        self.failed_to_open = true;
        self.end_turn(failure.into(), out);
    }

    /// A thread can be resumed only once it holds a prompt.
    pub(super) fn report_held(&self, out: &mut Output) {
        if let Some(root) = &self.root {
            let turn = self.threads.0.get(&root.thread.id).and_then(|thread| thread.turn.clone());
            let state = serde_json::to_value(Given { turn, ..Given::of(&self.setup) }).ok();
            out.report(Report::Holds(Resume::new(&root.thread.id).with_state(state)));
        }
    }
}
