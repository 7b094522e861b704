//! Where `tracing` goes: to stderr at the level of `HOSTLER_LOG`, and from a runner to an OTLP endpoint if one is set.

#[cfg(feature = "otel")]
mod otlp;

use hostler::protocol::{ErrorCategory, Failure};
use hostler_host::LOG_VARIABLE;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, Registry};

type Sink = Box<dyn Layer<Registry> + Send + Sync>;

pub(crate) struct Telemetry {
    #[cfg(feature = "otel")]
    exporter: Option<otlp::Exporter>,
}

impl Telemetry {
    /// Sends the spans that are left.
    pub(crate) fn finish(&self) {
        #[cfg(feature = "otel")]
        self.exporter.iter().for_each(otlp::Exporter::finish);
    }
}

pub(crate) fn for_client() -> hostler::Result<()> {
    install(Vec::from_iter(log()?));
    Ok(())
}

/// Nothing here may stop a turn.
pub(crate) fn for_runner() -> Telemetry {
    let log = log().ok().flatten().into_iter();
    #[cfg(feature = "otel")]
    {
        let exporter = otlp::Exporter::from_environment();
        install(log.chain(exporter.iter().flatten().map(otlp::Exporter::sink)).collect());
        let exporter = exporter.inspect_err(|cause| tracing::error!(%cause, "no spans are sent"));
        Telemetry { exporter: exporter.ok().flatten() }
    }
    #[cfg(not(feature = "otel"))]
    {
        install(log.collect());
        Telemetry {}
    }
}

fn log() -> hostler::Result<Option<Sink>> {
    let Some(level) = std::env::var(LOG_VARIABLE).ok().filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let level = level.parse().map_err(|_| {
        Failure::new(ErrorCategory::Config, format!("{LOG_VARIABLE} is not a level"))
            .with_hint("set it to `error`, `warn`, `info`, `debug` or `off`".to_owned())
    })?;
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    Ok(Some(lines.with_filter(only_ours(level)).boxed()))
}

/// Libraries log the messages that they carry.
fn only_ours(level: LevelFilter) -> Targets {
    Targets::new().with_target("hostler", level)
}

fn install(sinks: Vec<Sink>) {
    if !sinks.is_empty() {
        tracing::subscriber::set_global_default(Registry::default().with(sinks)).ok();
    }
}
