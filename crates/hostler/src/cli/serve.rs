//! `hostler serve`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use clap::{Args, value_parser};
use hostler_host::gateway::Token;
use hostler_server::http::{Options, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use super::Context;
use super::browser::open_console;
use super::exit::{Result, Stop};
use crate::view::Line;

/// A stream takes two descriptors, and many systems start a process with room for 256 or 1,024.
const WANTED_DESCRIPTORS: u64 = 10_000;
/// For a token that others than this machine's users can try to guess.
const MIN_TOKEN_BYTES: usize = 16;

#[derive(Args)]
pub(super) struct ServeArgs {
    /// Open the console in a browser, signed in
    #[arg(long)]
    open: bool,
    /// Listen on this port; 0 is any free one
    #[arg(long, default_value_t = 4747, value_name = "N")]
    port: u16,
    /// Listen on this address. There is no TLS, so beyond loopback put a proxy or a tunnel in front
    #[arg(long, default_value_t = Ipv4Addr::LOCALHOST.into(), value_name = "IP")]
    address: IpAddr,
    /// Also answer to this host name, as a proxy sends it
    #[arg(long = "allow-host", value_name = "NAME", value_parser = host_name)]
    allowed_hosts: Vec<String>,
    /// How many event streams and waits may be open
    #[arg(long, default_value_t = 512, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    max_streams: u16,
    /// How many threads may have a runner
    #[arg(long, default_value_t = 128, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    max_live_threads: u16,
}

pub(super) async fn serve(context: &mut Context, args: ServeArgs) -> Result<()> {
    let Token { secret, file } = Token::of(&context.client)?;
    let is_local = args.address.is_loopback();
    if (!is_local || !args.allowed_hosts.is_empty()) && secret.expose().len() < MIN_TOKEN_BYTES {
        let message = "the token is too short for a server that other machines can reach";
        return Err(Stop::usage(message, "give one of 16 characters or more"));
    }
    // A mistake in the config is better told here than to the first caller.
    context.client.personas()?;
    raise_descriptor_limit();
    let address = SocketAddr::new(args.address, args.port);
    let options = Options {
        address,
        token: secret.clone(),
        allowed_hosts: args.allowed_hosts,
        max_streams: args.max_streams.into(),
        max_live_threads: args.max_live_threads.into(),
    };
    let failed = |error| {
        Stop::usage(
            format!("cannot listen on {address}: {error}"),
            "choose another `--port` or `--address`",
        )
    };
    let server = Server::bind(context.client.clone(), options).await.map_err(failed)?;
    let address = server.address().map_err(failed)?;
    let url = format!("http://{address}");
    let file = file.map(|file| file.display().to_string());
    context.print(&json!({"url": url, "token_file": file}), &[Line::plain(&url)])?;
    let place = file.as_deref().unwrap_or("HOSTLER_TOKEN");
    context.screen.say(&Line::remark(&format!(
        "The token is in {place}. Turns go on when the server stops."
    )));
    if !is_local {
        context
            .screen
            .say(&Line::remark("Other machines can reach this address, and nothing is encrypted."));
    }
    context.flush()?;
    let opening = async {
        if args.open
            && let Err(reason) = open_console(&context.client, address, &secret).await
        {
            context.screen.say(&Line::remark(&format!("The console was not opened: {reason}.")));
        }
        context.flush()
    };
    tokio::join!(server.run(), opening).1
}

fn host_name(text: &str) -> Result<String, &'static str> {
    let is_name =
        !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    is_name.then(|| text.to_owned()).ok_or("write the name alone, with no scheme or port")
}

fn raise_descriptor_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(WANTED_DESCRIPTORS, |most| most.min(WANTED_DESCRIPTORS));
    if current.is_some_and(|now| now < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
}
