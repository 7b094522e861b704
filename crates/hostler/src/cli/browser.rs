//! `hostler serve --open`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::Stdio;
use std::time::Duration;

use hostler_host::Client;
use hostler_host::gateway::Token;
use hostler_provider::Secret;
use hostler_server::console;
use tokio::process::Command;

/// How long a browser has to start and read the page.
const PAGE_LIFE: Duration = Duration::from_secs(60);
const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Any user can read a program's arguments. So the browser gets a private page that leads to the
/// console, and not the address with the token. This returns once the page has been removed.
pub(super) async fn open_console(
    client: &Client,
    address: SocketAddr,
    token: &Secret,
) -> io::Result<()> {
    if !console::is_built() {
        return Err(io::Error::other(console::MISSING));
    }
    let mut page = Token::private_page(client)?;
    page.write_all(redirect(address, token).as_bytes())?;
    let chosen = std::env::var("BROWSER").ok();
    // By custom it is a list, like PATH, of commands in which `%s` stands for the page.
    let chosen = chosen.as_deref().and_then(|list| shlex::split(list.split(':').next()?));
    let mut words = chosen.into_iter().flatten().filter(|word| word != "%s");
    let program = words.next().unwrap_or_else(|| OPENER.to_owned());
    let failed = |how: String| {
        io::Error::other(format!(
            "`{program}` {how}; set BROWSER, or open the address and paste the token"
        ))
    };
    let mut browser = Command::new(&program)
        .args(words)
        .arg(page.path())
        .env_remove("HOSTLER_TOKEN")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // Ctrl-C is for the server alone.
        .process_group(0)
        .spawn()
        .map_err(|error| failed(format!("did not start: {error}")))?;
    let deadline = tokio::time::Instant::now() + PAGE_LIFE;
    match tokio::time::timeout_at(deadline, browser.wait()).await {
        Ok(Ok(status)) if !status.success() => return Err(failed(format!("ended with {status}"))),
        _ => tokio::time::sleep_until(deadline).await,
    }
    Ok(())
}

fn redirect(mut address: SocketAddr, token: &Secret) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    // With every byte escaped, any token is safe both in an address and in HTML.
    let token: String = token.expose().bytes().map(|byte| format!("%{byte:02X}")).collect();
    format!(
        "<!doctype html>\n<title>hostler</title>\n\
         <meta http-equiv=\"refresh\" content=\"0; url=http://{address}/#token={token}\">\n"
    )
}
