//! A prompt's blocks and an editor's MCP servers, in the host's terms.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hostler_host::Client;
use hostler_protocol::ThreadId;
use hostler_provider::{Environment, McpServer, McpTransport};
use url::Url;

use super::incoming::{self, Block, NamedValue, Resource, ResourceContent};
use super::outgoing::Error;

#[derive(Default)]
pub(super) struct Input {
    pub text: String,
    /// What came with no file behind it, such as a pasted image. It has been stored.
    pub files: Vec<PathBuf>,
    /// The user's own files as the editor has them. They keep their paths, or the agent would change a copy.
    pub contents: Vec<(String, Vec<u8>)>,
}

impl Input {
    pub(super) async fn of(
        blocks: Vec<Block>,
        client: &Client,
        thread: &ThreadId,
    ) -> Result<Self, Error> {
        let (mut input, mut follows_text) = (Self::default(), false);
        for block in blocks {
            let is_text = matches!(block, Block::Text { .. });
            let (words, nameless) = match block {
                Block::Text { text } => (text, None),
                Block::ResourceLink { uri } => (mention(&uri), None),
                Block::Image { data } => (String::new(), Some(("image", decode(&data)?))),
                Block::Resource { resource: Resource { uri, content } } => {
                    let bytes = match content {
                        ResourceContent::Text(text) => text.into_bytes(),
                        ResourceContent::Blob(data) => decode(&data)?,
                    };
                    if let Some(path) = local_path(&uri) {
                        input.contents.push((path, bytes));
                        (mention(&uri), None)
                    } else {
                        (uri, Some(("resource", bytes)))
                    }
                }
            };
            if let Some((name, bytes)) = nameless {
                let upload = client.upload(thread, name, bytes).await?;
                input.files.push(client.upload_path(thread, &upload.id)?);
            }
            // An editor cuts a sentence at each mention, with or without the spaces around it.
            let is_joined = [input.text.chars().next_back(), words.chars().next()]
                .iter()
                .all(|edge| edge.is_some_and(|it| !it.is_whitespace()));
            if is_joined {
                input.text.push(if is_text && follows_text { '\n' } else { ' ' });
            }
            input.text.push_str(&words);
            follows_text = is_text;
        }
        if input.text.trim().is_empty() {
            if input.files.is_empty() {
                return Err(Error::invalid("the prompt is empty"));
            }
            // Model APIs refuse empty text.
            input.text = "(See the attachment.)".to_owned();
        }
        Ok(input)
    }
}

fn mention(uri: &str) -> String {
    let Some(path) = local_path(uri) else { return uri.to_owned() };
    // The fragment names the selected lines.
    match uri.split_once('#') {
        Some((_, lines)) => format!("`{path}#{lines}`"),
        None => format!("`{path}`"),
    }
}

fn local_path(uri: &str) -> Option<String> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    url.to_file_path().ok()?.into_os_string().into_string().ok()
}

fn decode(data: &str) -> Result<Vec<u8>, Error> {
    BASE64_STANDARD.decode(data).map_err(|_| Error::invalid("an attachment is not in base64"))
}

pub(super) fn mcp_servers(servers: Vec<incoming::McpServer>) -> Result<Vec<McpServer>, Error> {
    let pairs = |all: Vec<NamedValue>| {
        all.into_iter().map(|it| (it.name, it.value)).collect::<Environment>()
    };
    let mut converted = Vec::<McpServer>::new();
    for incoming::McpServer { name, transport, command, args, env, url, headers } in servers {
        let transport = match (transport.as_deref(), command, url) {
            (None | Some("stdio"), Some(program), _) => {
                McpTransport::stdio([vec![program], args].concat(), pairs(env))
            }
            (Some("http"), _, Some(url)) => McpTransport::http(url, pairs(headers)),
            _ => {
                return Err(Error::invalid(format!(
                    "the MCP server `{name}` is on neither stdio nor http"
                )));
            }
        };
        // It becomes part of tools' names.
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        while name.is_empty() || converted.iter().any(|other| other.name == name) {
            name.push('_');
        }
        converted.push(McpServer::new(name, transport));
    }
    Ok(converted)
}
