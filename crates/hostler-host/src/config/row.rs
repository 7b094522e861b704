//! A provider's `row` table, and its kind's own keys. Only the kind knows what they mean, so the host passes them on
//! as JSON.

use std::collections::BTreeMap;

use hostler_provider::BadRow;
use serde_json::{Value, json};
use toml::de::DeValue;

use super::field::{Field, Origin};
use crate::error::Result;
use crate::kinds::Kind;

const HINT: &str = "the page of its kind, under docs, lists the keys of a `row`";

pub(super) struct Row {
    pub json: Value,
    /// Its one key, if that stands straight in the provider's table.
    own_key: Option<String>,
    origin: Origin,
    /// Of each key in it, by its path.
    origins: BTreeMap<Vec<String>, Origin>,
}

impl Row {
    pub(super) fn read(field: &Field) -> Result<Self> {
        field.table()?;
        let mut origins = BTreeMap::new();
        let json = to_json(field, &[], &mut origins)?;
        Ok(Self { json, own_key: None, origin: field.origin(), origins })
    }

    pub(super) fn of_key(field: &Field) -> Result<Self> {
        let (name, mut origins) = (field.name.to_owned(), BTreeMap::new());
        let json = json!({&name: to_json(field, std::slice::from_ref(&name), &mut origins)?});
        Ok(Self { json, own_key: Some(name), origin: field.origin(), origins })
    }

    pub(super) fn apply_to(&self, kind: &Kind) -> Result<Kind> {
        let keys = &kind.declaration.config_keys;
        if !self.own_key.as_ref().map_or(keys.is_empty(), |key| keys.contains(key)) {
            let problem = format!("the kind `{}` does not take this key", kind.name);
            return Err(self.origin.error(problem, "remove it"));
        }
        let hint = if self.own_key.is_some() {
            "the page of its kind, under docs, describes the key"
        } else {
            HINT
        };
        let provider =
            kind.provider.with_row(&self.json).map_err(|BadRow { path, problem, .. }| {
                let nearest =
                    (1..=path.len()).rev().find_map(|depth| self.origins.get(&path[..depth]));
                nearest.unwrap_or(&self.origin).error(problem, hint)
            })?;
        Kind::new(&kind.name, provider.into()).map_err(|problem| self.origin.error(problem, hint))
    }
}

fn to_json(
    field: &Field,
    path: &[String],
    origins: &mut BTreeMap<Vec<String>, Origin>,
) -> Result<Value> {
    origins.insert(path.to_vec(), field.origin());
    let mut inner = |field: &Field, key: String| to_json(field, &[path, &[key]].concat(), origins);
    let unfit = || field.error("this value has no JSON form", "write it in quotes");
    Ok(match field.value {
        DeValue::String(_) => field.text_or_empty()?.into(),
        DeValue::Boolean(value) => (*value).into(),
        DeValue::Integer(it) => {
            i64::from_str_radix(it.as_str(), it.radix()).map_err(|_| unfit())?.into()
        }
        DeValue::Float(it) => {
            it.as_str().parse::<f64>().ok().filter(|it| it.is_finite()).ok_or_else(unfit)?.into()
        }
        DeValue::Datetime(_) => return Err(unfit()),
        DeValue::Array(_) => {
            let items = field.items()?.into_iter().enumerate();
            items.map(|(index, item)| inner(&item, index.to_string())).collect::<Result<_>>()?
        }
        DeValue::Table(_) => {
            let entry = |it: &Field| Ok((it.name.to_owned(), inner(it, it.name.to_owned())?));
            Value::Object(field.table()?.iter().map(entry).collect::<Result<_>>()?)
        }
    })
}
