//! What the model can call. Each tool shows itself as an item, and asks the host before it acts.

mod files;
mod mcp;
pub(crate) mod output;
mod sandbox;
mod search;
mod shell;
mod skills;
pub(crate) mod text_file;
mod user;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use hostler_protocol::{Action, ItemFields, ItemKind, ItemStatus, Mode};
use hostler_provider::{Ask, ItemReport, McpTransport, Reply, Report, SessionSetup};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::output::Outputs;
pub(crate) use self::skills::Skills;
use crate::api::ToolSpec;
use crate::blocking;
use crate::conversation::{Call, Part, ToolResult, text_of};
use crate::session::host::Host;

/// As for the host's log, a shorter value would match ordinary text.
const MIN_SECRET_BYTES: usize = 8;
/// A header with one of these in its name holds a credential. Other values may be ordinary words of the project's.
const CREDENTIAL_WORDS: [&str; 5] = ["auth", "cookie", "key", "secret", "token"];

pub(crate) struct Tools {
    setup: SessionSetup,
    host: Host,
    skills: Skills,
    outputs: Outputs,
    servers: mcp::Servers,
    has_sandbox: bool,
    secrets: Vec<String>,
    /// The runner has few threads that may block, and its log needs one.
    disk: tokio::sync::Mutex<()>,
}

pub(crate) struct Ran {
    pub result: ToolResult,
    pub ends_turn: bool,
}

/// What a tool gives the model.
struct Output {
    parts: Vec<Part>,
    /// For the item. Without an `output`, that is the text of `parts`.
    fields: ItemFields,
    ends_turn: bool,
}

/// Why a tool did nothing, in words for the model.
struct Refusal(String);

type Outcome = Result<Output, Refusal>;

/// One call, with the key of its item.
struct Use<'a> {
    tools: &'a Tools,
    key: String,
    input: Map<String, Value>,
}

pub(crate) fn runs_alone(call: &Call) -> bool {
    [files::WRITE, files::EDIT, user::PLAN, user::ASK].contains(&call.name.as_str())
}

impl Tools {
    /// `folder` keeps the whole of outputs longer than `cap`.
    pub(crate) fn new(
        setup: &SessionSetup,
        host: &Host,
        skills: Skills,
        folder: PathBuf,
        cap: usize,
    ) -> Self {
        Self {
            setup: setup.clone(),
            host: host.clone(),
            skills,
            outputs: Outputs::new(folder, cap),
            servers: mcp::Servers::default(),
            has_sandbox: setup.mode == Mode::Auto && sandbox::is_available(),
            secrets: secrets(setup),
            disk: tokio::sync::Mutex::default(),
        }
    }

    /// Starts the MCP servers that are not running.
    pub(crate) async fn connect(&mut self) {
        self.servers.connect(&self.setup, &self.host).await;
    }

    pub(crate) async fn close(self, within: Duration) {
        tokio::time::timeout(within, self.servers.close()).await.ok();
    }

    pub(crate) fn specs(&self) -> Vec<ToolSpec> {
        let mut specs = files::specs();
        specs.extend([search::spec(), shell::spec(self.has_sandbox)]);
        specs.extend(self.outputs.spec());
        specs.extend(self.skills.spec());
        specs.extend(user::specs(&self.setup.mode));
        specs.extend(self.servers.specs());
        specs
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let others = self
            .setup
            .secrets
            .iter()
            .map(|it| it.expose())
            .filter(|it| it.len() >= MIN_SECRET_BYTES);
        let all = self.secrets.iter().map(String::as_str).chain(others);
        all.fold(text.to_owned(), |text, it| text.replace(it, "[redacted]"))
    }

    pub(crate) async fn run(&self, call: &Call) -> Ran {
        let key = self.host.new_key();
        let outcome = match call.input() {
            Ok(input) => {
                self.dispatch(&call.name, Use { tools: self, key: key.clone(), input }).await
            }
            Err(error) => Err(Refusal(format!("The arguments are no JSON object: {error}."))),
        };
        self.conclude(key, call, outcome).await
    }

    /// Its arguments may be whole as JSON, and still not be what was meant.
    pub(crate) async fn refuse_cut(&self, call: &Call) -> ToolResult {
        let words =
            "Your reply was cut off during this call, so it did not run. Send less at once.";
        self.conclude(self.host.new_key(), call, Err(Refusal(words.to_owned()))).await.result
    }

    async fn dispatch(&self, name: &str, call: Use<'_>) -> Outcome {
        match name {
            files::READ => files::read(call).await,
            files::WRITE => files::write(call).await,
            files::EDIT => files::edit(call).await,
            search::NAME => search::search(call).await,
            shell::NAME => shell::run(call).await,
            output::FETCH => output::fetch(call).await,
            skills::NAME => skills::load(call).await,
            user::ASK => user::ask(call).await,
            user::TODOS => user::todos(call).await,
            user::PLAN if self.setup.mode == Mode::Plan => user::plan(call).await,
            _ => match self.servers.find(name) {
                Some(tool) => tool.call(call).await,
                None => {
                    let names: Vec<_> = self.specs().into_iter().map(|spec| spec.name).collect();
                    Err(Refusal(format!("There is no such tool. There are: {}.", names.join(", "))))
                }
            },
        }
    }

    /// Ends the item, which starts here if the tool never got as far.
    async fn conclude(&self, key: String, call: &Call, outcome: Outcome) -> Ran {
        let is_error = outcome.is_err();
        let Output { mut parts, mut fields, ends_turn } =
            outcome.unwrap_or_else(|Refusal(words)| words.into());
        fields.output.get_or_insert_with(|| text_of(&parts));
        fields.output.take_if(|output| output.is_empty() && fields.exit_code.is_none());
        let mut item = ItemReport::new(key, ItemKind::Tool).with_status(ItemStatus::Completed);
        if is_error {
            item.status = ItemStatus::Failed;
            fields.tool = self.servers.find(&call.name).is_none().then(|| call.name.clone());
        }
        let images = parts.iter().filter_map(|part| match part {
            Part::Image(image) => Some(Report::Image(image.clone())),
            Part::Text(_) => None,
        });
        let reports = [item.with_fields(fields).into()].into_iter().chain(images).collect();
        self.host.report_all(reports).await;
        for part in &mut parts {
            if let Part::Text(text) = part {
                *text =
                    if text.trim().is_empty() { "(no output)".into() } else { self.redact(text) };
            }
        }
        Ran { result: ToolResult { call_id: call.id.clone(), parts, is_error }, ends_turn }
    }
}

impl Use<'_> {
    fn arguments<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_path_to_error::deserialize(&self.input)
            .map_err(|error| Refusal(format!("Bad arguments: {error}.")))
    }

    async fn show(&self, kind: ItemKind, fields: ItemFields) {
        self.tools.host.report(ItemReport::new(&self.key, kind).with_fields(fields)).await;
    }

    /// Shows a tool that has no kind of its own.
    async fn show_as(&self, tool: &str) {
        let fields = ItemFields::default().with_tool(tool.to_owned());
        self.show(ItemKind::Tool, fields.with_input(Value::from(self.input.clone()))).await;
    }

    async fn permit(&self, action: Action) -> Result<(), Refusal> {
        let host = &self.tools.host;
        match host.ask(Ask::approval(host.new_key(), action).with_item(self.key.clone())).await {
            Reply::Allow => Ok(()),
            other => Err(other.into()),
        }
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let _turn = self.tools.disk.lock().await;
        Ok(blocking(work).await?)
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        vec![Part::Text(text)].into()
    }
}

impl From<Vec<Part>> for Output {
    fn from(parts: Vec<Part>) -> Self {
        Self { parts, fields: ItemFields::default(), ends_turn: false }
    }
}

impl Output {
    /// Its item has shown all there is to see.
    fn only_for_model(text: impl Into<String>) -> Self {
        Self::from(text.into()).shown_as(String::new())
    }

    fn shown_as(mut self, output: String) -> Self {
        self.fields.output = Some(output);
        self
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<Reply> for Refusal {
    fn from(reply: Reply) -> Self {
        Self(match reply {
            Reply::Deny(words) | Reply::Unanswered(words) => words,
            _ => "The user cancelled this.".to_owned(),
        })
    }
}

fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolSpec {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.to_owned(), description: description.to_owned(), schema }
}

/// Longest first, since one may hold another. A header's last word counts too, as the token after `Bearer` does.
fn secrets(setup: &SessionSetup) -> Vec<String> {
    let headers = setup.mcp_servers.iter().filter_map(|server| match &server.transport {
        McpTransport::Http { headers, .. } => Some(headers),
        _ => None,
    });
    let values = headers.chain([&setup.headers]).flat_map(|headers| headers.iter());
    let is_credential =
        |name: &str| CREDENTIAL_WORDS.iter().any(|it| name.to_lowercase().contains(it));
    let values = values.filter(|(name, _)| is_credential(name));
    let words = values.flat_map(|(_, value)| value.rsplit(' ').take(1).chain([value]));
    let all = words.chain(setup.key.as_ref().map(|key| key.expose()));
    let mut secrets: Vec<_> =
        all.filter(|it| it.len() >= MIN_SECRET_BYTES).map(str::to_owned).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}
