//! `[delegation]`.

use super::field::Field;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(crate) struct Delegation {
    pub enabled: bool,
    /// A child of a user's thread has depth 1.
    pub max_depth: u64,
    /// Of one parent, at a time.
    pub max_children: usize,
}

impl Default for Delegation {
    fn default() -> Self {
        Self { enabled: false, max_depth: 2, max_children: 4 }
    }
}

impl Delegation {
    pub(super) fn read(table: &Field) -> Result<Self> {
        let mut delegation = Self::default();
        for field in &table.table()? {
            match field.name {
                "enabled" => delegation.enabled = field.boolean()?,
                "max_depth" => delegation.max_depth = field.count()?,
                "max_children" => {
                    delegation.max_children = field.count()?.try_into().unwrap_or(usize::MAX)
                }
                _ => return Err(field.unknown(&["enabled", "max_depth", "max_children"])),
            }
        }
        Ok(delegation)
    }
}
