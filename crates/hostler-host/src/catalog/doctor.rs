//! Every check of a provider, made afresh.

use hostler_protocol::Diagnosis;

use super::Lookup;
use crate::error::Result;
use crate::plan::{Context, profile};

impl Context {
    pub(crate) async fn diagnose(&self, provider: Option<&str>) -> Result<Vec<Diagnosis>> {
        let config = self.config()?;
        let lookup =
            Lookup::default().with_provider(provider.map(str::to_owned)).with_refresh(true);
        let mut diagnoses = Vec::new();
        for mut standing in self.standings(&config, &lookup).await? {
            let mut withheld = Vec::new();
            if let Ok(start) = self.start(&config, profile(&config, &standing.row.name)?) {
                let is_passed = |name: &&str| start.env.iter().any(|(passed, _)| passed == *name);
                let names = self.env.iter().map(|(name, _)| name);
                let names = names.filter(|name| !name.starts_with("HOSTLER_"));
                withheld.extend(names.filter(|name| !is_passed(name)).map(str::to_owned));
            }
            standing.checks.sort_by_key(|check| check.subject.clone());
            diagnoses.push(Diagnosis::new(standing.row, standing.checks).with_withheld(withheld));
        }
        Ok(diagnoses)
    }
}
