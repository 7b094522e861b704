//! What tokens cost: by the config's prices, else by the table that `scripts/update-prices` writes.

use std::collections::BTreeMap;

use hostler_protocol::{Cost, CostSource, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::wildcard::Wildcard;

const TABLE: &str = include_str!("../prices/table.json");

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub(crate) struct Rates {
    pub input: Option<f64>,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: Option<f64>,
}

/// How one provider's use is paid for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pricing {
    pub provider: String,
    pub base_url: Option<String>,
    /// The config's, by `MODEL` or `PROVIDER:MODEL`.
    pub overrides: BTreeMap<String, Rates>,
    pub is_subscription: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Price {
    rates: Rates,
    long: Option<LongContext>,
}

#[derive(Clone, Debug, Deserialize)]
struct LongContext {
    above: u64,
    rates: Rates,
}

#[derive(Deserialize)]
struct Table<'a> {
    #[serde(borrow)]
    vendors: Vec<Vendor<'a>>,
}

#[derive(Deserialize)]
struct Vendor<'a> {
    id: &'a str,
    hosts: Vec<&'a str>,
    /// Its prices also hold for an agent that is given no endpoint.
    maker: bool,
    /// Read only for the vendors that are needed.
    models: &'a RawValue,
}

#[derive(Deserialize)]
struct Model {
    aliases: Vec<String>,
    #[serde(default)]
    patterns: Vec<String>,
    #[serde(flatten)]
    price: Price,
}

impl Pricing {
    /// The price of the first of these names for one model that has any.
    pub(crate) fn price<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Option<Price> {
        let listed = names.clone().find_map(|name| listed(self.base_url.as_deref(), name));
        let mut keys = names.flat_map(|name| [format!("{}:{name}", self.provider), name.into()]);
        let Some(own) = keys.find_map(|key| self.overrides.get(&key)) else { return listed };
        let rest = listed.unwrap_or_default().rates;
        let rates = Rates {
            input: own.input.or(rest.input),
            cache_read: own.cache_read.or(rest.cache_read),
            cache_write: own.cache_write.or(rest.cache_write),
            output: own.output.or(rest.output),
        };
        Some(Price { rates, long: None })
    }

    /// The provider's own figure, else an estimate. `price` is asked only for that.
    pub(crate) fn cost(
        &self,
        usage: &Usage,
        context_tokens: Option<u64>,
        price: impl FnOnce() -> Option<Price>,
    ) -> Option<Cost> {
        let reported = usage.cost.clone().filter(|it| it.usd.is_finite() && it.usd >= 0.0);
        let mut cost = reported.or_else(|| {
            let Price { rates, long } = price()?;
            let long = long.filter(|long| context_tokens > Some(long.above));
            let usd = long.map_or(rates, |long| long.rates).apply(usage)?;
            Some(Cost::new(usd, CostSource::Estimated))
        })?;
        cost.subscription_usd = if self.is_subscription { cost.usd } else { 0.0 };
        Some(cost)
    }
}

impl Rates {
    /// `None` if there are tokens with no rate, or a rate with no count.
    fn apply(&self, usage: &Usage) -> Option<f64> {
        let estimated = usage.estimated_cache_read_tokens.filter(|_| self.cache_read.is_some());
        let (read, written) = (usage.cache_read_tokens.or(estimated), usage.cache_write_tokens);
        let cached = read.unwrap_or(0).saturating_add(written.unwrap_or(0));
        let parts = [
            (Some(usage.input_tokens?.checked_sub(cached)?), self.input),
            (read, self.cache_read),
            (written, self.cache_write),
            (Some(usage.output_tokens?), self.output),
        ];
        let price = |part: (Option<u64>, Option<f64>)| match part {
            (Some(count), Some(rate)) => Some(count as f64 * rate / 1e6),
            (Some(0) | None, None) => Some(0.0),
            // The split makes no difference then.
            (None, rate) if rate == self.input => Some(0.0),
            _ => None,
        };
        parts.into_iter().map(price).sum()
    }
}

/// Behind an endpoint that the table does not know, such as a local one, no model has a price.
fn listed(base_url: Option<&str>, model: &str) -> Option<Price> {
    let url = base_url.map(url::Url::parse).transpose().ok()?;
    let serves = |vendor: &&Vendor| match &url {
        Some(url) => url.host_str().is_some_and(|host| vendor.hosts.contains(&host)),
        None => vendor.maker,
    };
    let (table, model) = (serde_json::from_str::<Table>(TABLE).ok()?, model.to_lowercase());
    table.vendors.iter().filter(serves).find_map(|vendor| {
        let name = model.strip_prefix(&format!("{}/", vendor.id)).unwrap_or(&model);
        let models: Vec<Model> = serde_json::from_str(vendor.models.get()).ok()?;
        let is_named = |it: &Model| {
            it.aliases.iter().any(|alias| Wildcard::new(alias).matches(name))
                || it
                    .patterns
                    .iter()
                    .any(|it| regex::Regex::new(it).is_ok_and(|it| it.is_match(name)))
        };
        models.into_iter().find(is_named).map(|it| it.price)
    })
}

#[cfg(test)]
mod tests {
    use hostler_protocol::UsageUpdate;

    use super::*;

    const RATES: Rates = Rates {
        input: Some(4.0),
        cache_read: Some(1.0),
        cache_write: Some(8.0),
        output: Some(16.0),
    };

    fn usage(read: Option<u64>, written: Option<u64>) -> Usage {
        let usage = Usage::default().with_input_tokens(4_000_000).with_output_tokens(1_000_000);
        usage.with_cache_read_tokens(read).with_cache_write_tokens(written)
    }

    #[test]
    fn each_kind_of_token_has_its_own_rate_or_there_is_no_cost() {
        let (no_write_rate, million) = (Rates { cache_write: None, ..RATES }, Some(1_000_000));
        assert_eq!(RATES.apply(&usage(million, million)), Some(8.0 + 1.0 + 8.0 + 16.0));
        assert_eq!(no_write_rate.apply(&usage(million, None)), Some(12.0 + 1.0 + 16.0));
        assert_eq!(no_write_rate.apply(&usage(million, million)), None);
        assert_eq!(RATES.apply(&usage(None, million)), None);
        assert_eq!(
            RATES.apply(&usage(None, million).with_estimated_cache_read_tokens(million)),
            Some(33.0)
        );
        assert_eq!(RATES.apply(&usage(million, million).with_output_tokens(None)), None);
    }

    #[test]
    fn a_reported_cost_comes_first_and_a_long_context_costs_more() {
        let long = LongContext { above: 100, rates: Rates { output: Some(32.0), ..RATES } };
        let price = || Some(Price { rates: RATES, long: Some(long.clone()) });
        let mut update = UsageUpdate::new(usage(Some(0), Some(0)));
        let cost = |update: &UsageUpdate| {
            Pricing::default().cost(&update.usage, update.context_tokens, price).unwrap()
        };
        assert_eq!(cost(&update), Cost::new(32.0, CostSource::Estimated));
        update.context_tokens = Some(101);
        assert_eq!(cost(&update), Cost::new(48.0, CostSource::Estimated));
        update.usage.cost = Some(Cost::new(0.5, CostSource::Reported));
        assert_eq!(cost(&update), Cost::new(0.5, CostSource::Reported));
    }

    #[test]
    fn the_table_reads_whole_and_holds_only_for_its_own_endpoints() {
        for vendor in serde_json::from_str::<Table>(TABLE).unwrap().vendors {
            let models: Vec<Model> = serde_json::from_str(vendor.models.get()).unwrap();
            for pattern in models.iter().flat_map(|model| &model.patterns) {
                regex::Regex::new(pattern).unwrap();
            }
            let name = models[0].aliases[0].replace('*', "");
            let own = format!("https://{}/v1", vendor.hosts[0]);
            assert_eq!(listed(Some(&own), &name).unwrap().rates, models[0].price.rates, "{name}");
            assert!(listed(Some("http://127.0.0.1:11434/v1"), &name).is_none());
            assert!(!vendor.maker || listed(None, &format!("{}/{name}", vendor.id)).is_some());
        }
    }
}
