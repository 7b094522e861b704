//! The connection to one MCP server.

use std::process::Stdio;
use std::time::Duration;

use hostler_provider::{Ask, Child, Environment, McpServer, McpTransport, Reply, SessionSetup};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, Implementation, RequestId, ServerResult,
    Tool,
};
use rmcp::service::{PeerRequestOptions, RequestContext, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient, ServiceExt};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;

use crate::http;
use crate::session::host::Host;

const STDERR_BYTES: usize = 1000;
/// How long a server that has failed gets to finish saying why.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub(super) struct Connection {
    service: RunningService<RoleClient, Handler>,
    child: Option<Child>,
}

impl Connection {
    pub(super) async fn open(
        server: &McpServer,
        setup: &SessionSetup,
        host: &Host,
    ) -> Result<(Self, Vec<Tool>), String> {
        let handler = Handler(host.clone());
        let connection = match &server.transport {
            McpTransport::Stdio { command, env, .. } => {
                Self::start(command, env, setup, handler).await?
            }
            McpTransport::Http { url, headers, .. } => {
                Self::reach(url, headers, setup, handler).await?
            }
            _ => return Err("its transport is not supported".to_owned()),
        };
        let has_tools =
            connection.service.peer_info().is_none_or(|it| it.capabilities.tools.is_some());
        let tools = match has_tools {
            true => connection.service.list_all_tools().await.map_err(|it| http::cause(&it))?,
            false => Vec::new(),
        };
        Ok((connection, tools))
    }

    async fn start(
        words: &[String],
        env: &Environment,
        setup: &SessionSetup,
        handler: Handler,
    ) -> Result<Self, String> {
        let (program, args) = words.split_first().ok_or("it has no command")?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(args)
            .current_dir(&setup.cwd)
            .env_clear()
            .envs(setup.env.iter().chain(env.iter()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = handler.0.children.spawn(&mut command).map_err(|it| it.to_string())?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, stderr) = pipes.ok_or("it has no pipes")?;
        let stderr = tokio::spawn(end_of(stderr));
        match handler.serve(pipes).await {
            Ok(service) => Ok(Self { service, child: Some(child) }),
            Err(error) => {
                let said = tokio::time::timeout(LAST_WORDS, stderr).await.ok().and_then(Result::ok);
                Err(said.filter(|said| !said.is_empty()).unwrap_or_else(|| http::cause(&error)))
            }
        }
    }

    async fn reach(
        url: &str,
        headers: &Environment,
        setup: &SessionSetup,
        handler: Handler,
    ) -> Result<Self, String> {
        let parsed = url.parse().map_err(|error| format!("bad URL: {error}"))?;
        let client = http::client(&parsed, &setup.env).await.map_err(|it| it.message)?;
        let headers: Result<_, _> =
            headers.iter().map(|(name, it)| http::header(name, it)).collect();
        let config = StreamableHttpClientTransportConfig::with_uri(url)
            .custom_headers(headers.map_err(|it| it.message)?);
        let service = handler.serve(StreamableHttpClientTransport::with_client(client, config));
        Ok(Self { service: service.await.map_err(|it| http::cause(&it))?, child: None })
    }

    pub(super) fn is_open(&self) -> bool {
        !self.service.is_closed() && !self.service.is_transport_closed()
    }

    /// If this is dropped, the server is told to stop.
    pub(super) async fn call(
        &self,
        params: CallToolRequestParams,
    ) -> Result<CallToolResult, String> {
        let (request, options) = (CallToolRequest::new(params), PeerRequestOptions::no_options());
        let sent = self.service.send_cancellable_request(request.into(), options).await;
        let sent = sent.map_err(|it| http::cause(&it))?;
        let mut pending = Pending { peer: sent.peer.clone(), id: Some(sent.id.clone()) };
        let response = sent.await_response().await;
        pending.id = None;
        match response.map_err(|it| http::cause(&it))? {
            ServerResult::CallToolResult(result) => Ok(result),
            _ => Err("its answer is no tool result".to_owned()),
        }
    }

    /// Closes its input, and waits. It is killed if this is dropped.
    pub(super) async fn close(mut self) {
        self.service.close().await.ok();
        if let Some(child) = &mut self.child {
            child.wait().await.ok();
        }
    }
}

struct Pending {
    peer: Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) {
            let (peer, cancel) =
                (self.peer.clone(), CancelledNotificationParam::new(Some(id), None));
            runtime.spawn(async move { peer.notify_cancelled(cancel).await });
        }
    }
}

/// Keeps reading, so that a full pipe cannot stall the server.
async fn end_of(mut stderr: ChildStderr) -> String {
    let mut kept = Vec::with_capacity(8 * STDERR_BYTES);
    while stderr.read_buf(&mut kept).await.is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
    }
    String::from_utf8_lossy(&kept).trim().to_owned()
}

/// Passes a server's forms on to the user.
struct Handler(Host);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::default()));
        ClientConfig::new(capabilities, Implementation::new("hostler", env!("CARGO_PKG_VERSION")))
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = request
        else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        Ok(match self.0.ask(Ask::form(self.0.new_key(), message, json!(requested_schema))).await {
            Reply::Values(values) => {
                ElicitResult::new(ElicitationAction::Accept).with_content(values.into())
            }
            Reply::Deny(_) => ElicitResult::new(ElicitationAction::Decline),
            _ => ElicitResult::new(ElicitationAction::Cancel),
        })
    }
}
