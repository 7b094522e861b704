//! Whether the user runs the local server that a shipped profile points at.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use url::{Position, Url};

use crate::config::Profile;
use crate::plan::Context;

/// `0` keeps hostler from looking.
const SWITCH: &str = "HOSTLER_FIND_SERVERS";
const PATIENCE: Duration = Duration::from_millis(500);
const MAX_BYTES: usize = 64 << 10;

impl Context {
    /// Nothing shows that the user runs this profile's server, so it is used only by name.
    pub(super) fn is_a_guess(&self, profile: &Profile) -> bool {
        let is_shipped_and_open = profile.is_shipped && profile.key.is_none();
        let Some(url) = profile.base_url.as_ref().filter(|_| is_shipped_and_open) else {
            return false;
        };
        let url = url.read(&self.env).ok().and_then(|url| Url::parse(&url).ok());
        self.env.get(SWITCH) == Some("0") || !url.is_some_and(|url| lists_models(&url))
    }
}

/// Any program may have such a port, so an open one proves nothing. Only this machine is asked.
fn lists_models(url: &Url) -> bool {
    let addresses = match url.host_str() {
        Some("localhost") => url.socket_addrs(|| None).unwrap_or_default(),
        _ => Vec::new(),
    };
    let ask = |address| -> io::Result<bool> {
        let mut stream = TcpStream::connect_timeout(address, PATIENCE)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let (host, path) = (&url[Position::BeforeHost..Position::AfterPort], url.path());
        let request =
            format!("GET {path}/models HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes())?;
        let (began, mut reply, mut buffer) = (Instant::now(), Vec::new(), [0; 4096]);
        // What came before a timeout still counts.
        while reply.len() < MAX_BYTES
            && began.elapsed() < 2 * PATIENCE
            && let Ok(count @ 1..) = stream.read(&mut buffer)
        {
            reply.extend(&buffer[..count]);
        }
        let reply = String::from_utf8_lossy(&reply);
        Ok(reply.split(' ').nth(1) == Some("200") && reply.contains("\"data\""))
    };
    addresses.iter().any(|address| ask(address).unwrap_or(false))
}
