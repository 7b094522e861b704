//! The provider `scripted`: the real tool loop, on a scripted model that lives as long as its session.

use hostler_mock::{Model, ModelOptions};
use hostler_models::{Api, Endpoint};
use hostler_protocol::{ErrorCategory, Failure};
use hostler_provider::{BadRow, Declaration, Link, Provider, SessionFuture, SessionSetup};
use serde_json::{Value, json};

pub(crate) struct Scripted(Endpoint);

impl Scripted {
    pub(crate) fn new() -> Self {
        let plain = Endpoint::new(Api::Chat);
        // A scripted failure would only come again.
        let keys = json!({"retries": 0, "capabilities": {"images": true, "thinking": "levels"}});
        Self(plain.with_keys(&keys).unwrap_or(plain))
    }
}

impl Provider for Scripted {
    fn declaration(&self) -> Declaration {
        let mut declaration = self.0.declaration().with_label("Scripted model");
        declaration.capabilities.endpoint = false;
        declaration.with_is_bare_endpoint(false).with_is_by_name_only(true)
    }

    fn with_row(&self, row: &Value) -> Result<Box<dyn Provider>, BadRow> {
        Ok(Box::new(Self(self.0.with_keys(row)?)))
    }

    fn run(&self, setup: SessionSetup, link: Link) -> SessionFuture {
        let endpoint = self.0.clone();
        let failed =
            |error| Failure::new(ErrorCategory::Crashed, format!("the scripted model: {error}"));
        Box::pin(async move {
            let model = Model::bind(ModelOptions::default()).await.map_err(failed)?;
            let session = endpoint.run(setup.with_base_url(model.url()), link);
            tokio::select! {
                ended = session => ended,
                Err(error) = model.serve() => Err(failed(error).into()),
            }
        })
    }
}
