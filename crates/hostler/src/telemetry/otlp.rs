//! Spans over OTLP/HTTP, set up by OpenTelemetry's own variables.

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{ExporterBuildError, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;

use super::{Sink, only_ours};

pub(super) struct Exporter(SdkTracerProvider);

impl Exporter {
    /// `None` unless the user has named an endpoint: the SDK's default of localhost is not used.
    pub(super) fn from_environment() -> Result<Option<Self>, ExporterBuildError> {
        let value = |name: &str| std::env::var(name).unwrap_or_default().to_lowercase();
        let endpoints = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
        if endpoints.iter().all(|name| value(name).is_empty())
            || value("OTEL_SDK_DISABLED") == "true"
            || value("OTEL_TRACES_EXPORTER") == "none"
        {
            return Ok(None);
        }
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds without aws-lc"
        )]
        rustls::crypto::ring::default_provider().install_default().ok();
        let mut resource = Resource::builder();
        if value("OTEL_SERVICE_NAME").is_empty()
            && !value("OTEL_RESOURCE_ATTRIBUTES").contains("service.name=")
        {
            resource = resource.with_service_name("hostler");
        }
        let exporter = SpanExporter::builder().with_http().build()?;
        let provider = SdkTracerProvider::builder().with_resource(resource.build());
        Ok(Some(Self(provider.with_batch_exporter(exporter).build())))
    }

    pub(super) fn sink(&self) -> Sink {
        let spans = tracing_opentelemetry::layer().with_tracer(self.0.tracer("hostler"));
        let spans = spans.with_location(false).with_threads(false).with_tracked_inactivity(false);
        spans.with_filter(only_ours(LevelFilter::INFO)).boxed()
    }

    /// Takes 5 s at most.
    pub(super) fn finish(&self) {
        if let Err(cause) = self.0.shutdown() {
            tracing::warn!(%cause, "some spans were not sent");
        }
    }
}
