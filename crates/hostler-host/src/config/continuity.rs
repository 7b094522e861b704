//! `fallback` and `rotation`.

use super::Config;
use super::field::Field;
use super::table::Given;
use super::values::{mention, split_provider, suggest};
use crate::error::Result;
use crate::plan::MAX_FALLBACKS;
use crate::rotation::{Metric, Rotation};

/// The keys that one `rotation` table gives.
#[derive(Default)]
pub(super) struct RotationTable {
    enabled: Option<bool>,
    metric: Option<Metric>,
    threshold: Option<f64>,
    keep: Option<usize>,
    pub summarizer: Option<Given<String>>,
}

impl RotationTable {
    pub(super) fn read(table: &Field) -> Result<Self> {
        let mut rotation = Self::default();
        for field in &table.table()? {
            match field.name {
                "enabled" => rotation.enabled = Some(field.boolean()?),
                "metric" => rotation.metric = Some(metric(field)?),
                "threshold" => rotation.threshold = Some(share(field)?),
                "keep" if field.amount() == Ok(0.0) => rotation.keep = Some(0),
                "keep" => rotation.keep = Some(field.count()?.try_into().unwrap_or(usize::MAX)),
                "summarizer" => rotation.summarizer = Some(choice(field)?),
                _ => {
                    return Err(field.unknown(&[
                        "enabled",
                        "metric",
                        "threshold",
                        "keep",
                        "summarizer",
                    ]));
                }
            }
        }
        Ok(rotation)
    }

    pub(super) fn apply_to(&self, rotation: &mut Rotation) {
        rotation.enabled = self.enabled.unwrap_or(rotation.enabled);
        rotation.metric = self.metric.unwrap_or(rotation.metric);
        rotation.threshold = self.threshold.unwrap_or(rotation.threshold);
        rotation.keep = self.keep.unwrap_or(rotation.keep);
        let summarizer = self.summarizer.as_ref().map(|given| given.value.clone());
        rotation.summarizer = summarizer.or(rotation.summarizer.take());
    }
}

/// `PROVIDER` or `PROVIDER:MODEL`, to be checked once all providers are known.
pub(super) fn choice(field: &Field) -> Result<Given<String>> {
    Ok(Given { value: field.text()?, origin: field.origin() })
}

pub(super) fn chain(field: &Field) -> Result<Vec<Given<String>>> {
    let too_long = || field.error(format!("more than {MAX_FALLBACKS} providers"), "name fewer");
    Some(field.list(choice)?).filter(|chain| chain.len() <= MAX_FALLBACKS).ok_or_else(too_long)
}

impl Config {
    pub(super) fn check_choice(&self, Given { value, origin }: &Given<String>) -> Result<String> {
        let name = split_provider(value).0;
        let unknown = || {
            origin.error(format!("unknown provider {}", mention(name)), self.suggest_provider(name))
        };
        self.profile(name).map(|_| value.clone()).ok_or_else(unknown)
    }
}

fn metric(field: &Field) -> Result<Metric> {
    let name = field.text()?;
    Metric::ALL.iter().find(|(known, _)| *known == name).map(|(_, metric)| *metric).ok_or_else(
        || {
            let hint = suggest(&name, Metric::ALL.iter().map(|(name, _)| *name));
            field.error(format!("unknown metric {}", mention(&name)), hint)
        },
    )
}

fn share(field: &Field) -> Result<f64> {
    let out_of_range =
        || field.error("the number is out of range", "give one above 0 and at most 1, like 0.75");
    Some(field.amount()?).filter(|share| *share > 0.0 && *share <= 1.0).ok_or_else(out_of_range)
}
