//! `hostler acp`.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostler_protocol::Mode;
use hostler_protocol::api::NewThread;

use super::Context;
use super::exit::{Result, Stop};
use super::signals::Interrupt;

// What each new session starts with.
#[derive(Args)]
pub(super) struct AcpArgs {
    /// Take on one of the config's personas
    #[arg(long = "as", value_name = "PERSONA")]
    persona: Option<String>,
    /// The provider, or PROVIDER:MODEL
    #[arg(short, long)]
    provider: Option<String>,
    /// The model, as the provider names it
    #[arg(short, long)]
    model: Option<String>,
    /// What may happen without asking
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::NAMES).map(Mode::from))]
    mode: Option<Mode>,
    /// The providers that take over when one is out of quota or down; "" for none
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fallback: Option<Vec<String>>,
}

pub(super) async fn acp(context: &Context, args: AcpArgs) -> Result<()> {
    let mut new = NewThread::default();
    (new.persona, new.provider, new.model) = (args.persona, args.provider, args.model);
    (new.mode, new.fallback) = (args.mode, args.fallback);
    let (interrupt, input, output) =
        (Interrupt::listen()?, tokio::io::stdin(), tokio::io::stdout());
    let served =
        hostler_server::acp::serve(context.client.clone(), new, input, output, interrupt.wait());
    served.await.map_err(|error| Stop::could_not("serve ACP", &error))
}
