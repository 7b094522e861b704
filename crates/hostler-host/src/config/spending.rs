//! `[prices]` and `[budget]`.

use std::collections::BTreeMap;

use hostler_protocol::Budget;

use super::field::Field;
use crate::error::Result;
use crate::prices::Rates;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budgets {
    pub turn: Budget,
    pub thread: Budget,
    pub day: Budget,
}

pub(super) fn budgets(table: &Field) -> Result<Budgets> {
    let mut budgets = Budgets::default();
    for scope in &table.table()? {
        let budget = match scope.name {
            "turn" => &mut budgets.turn,
            "thread" => &mut budgets.thread,
            "day" => &mut budgets.day,
            _ => return Err(scope.unknown(&["turn", "thread", "day"])),
        };
        for field in &scope.table()? {
            match field.name {
                "usd" => budget.usd = Some(field.amount()?),
                "tokens" => budget.tokens = Some(field.count()?),
                _ => return Err(field.unknown(&["usd", "tokens"])),
            }
        }
    }
    Ok(budgets)
}

pub(super) fn prices(table: &Field) -> Result<BTreeMap<String, Rates>> {
    table.table()?.iter().map(|model| Ok((model.name.to_owned(), rates(model)?))).collect()
}

fn rates(model: &Field) -> Result<Rates> {
    let mut rates = Rates::default();
    for field in &model.table()? {
        let rate = match field.name {
            "input" => &mut rates.input,
            "cache_read" => &mut rates.cache_read,
            "cache_write" => &mut rates.cache_write,
            "output" => &mut rates.output,
            _ if field.value.as_table().is_some() => {
                return Err(field.error(
                    "unknown key",
                    r#"a model's name needs quotes if it has a dot: [prices."a-1.5"]"#,
                ));
            }
            _ => return Err(field.unknown(&["input", "cache_read", "cache_write", "output"])),
        };
        *rate = Some(field.amount()?);
    }
    Ok(rates)
}
