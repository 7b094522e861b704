//! What a plugin may add to a thread: kinds of item, notes and icons, each under its own id and as it declared them.

mod icon;

use std::collections::BTreeMap;

use hostler_protocol::{Item, ItemKind, ThreadNote};
use hostler_provider::ItemReport;
use serde_json::Value;

pub(crate) use self::icon::check_icon;
use crate::plugin::{self, Plugin};
use crate::schema;

const MAX_ITEM_BYTES: usize = 64 << 10;
/// Every `thread.state` event and every listed thread carries all of a thread's notes.
const MAX_NOTE_BYTES: usize = 4 << 10;

/// The names that one provider may use. Each error says why something is refused.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a>(pub Option<&'a Plugin>);

impl<'a> Names<'a> {
    /// `name` without its `ID/`, if that is this plugin's.
    pub(crate) fn own(self, name: &str) -> Option<&str> {
        name.strip_prefix(&self.0?.id)?.strip_prefix('/')
    }

    /// The full name of an icon that a manifest or a row gives by its short one. `None` if there is no such icon.
    pub(crate) fn declared_icon(self, name: Option<&String>) -> Option<String> {
        let name = name?;
        let own = self.0.map(|plugin| format!("{}/{name}", plugin.id));
        own.into_iter().chain([name.clone()]).find(|name| self.has_icon(name))
    }

    fn has_icon(self, name: &str) -> bool {
        let own = self.0.zip(self.own(name));
        ItemKind::NAMES.contains(&name)
            || own.is_some_and(|(plugin, name)| plugin.icons.contains_key(name))
    }

    fn check_icon_name(self, name: Option<&String>) -> Result<(), String> {
        match name.filter(|name| !self.has_icon(name)) {
            Some(name) => Err(format!("its plugin has no icon `{name}`")),
            None => Ok(()),
        }
    }

    fn kind(
        self,
        name: &str,
        among: fn(&Plugin) -> &BTreeMap<String, plugin::ItemKind>,
    ) -> Result<&'a plugin::ItemKind, String> {
        let found = self.0.zip(self.own(name)).and_then(|(plugin, name)| among(plugin).get(name));
        found.ok_or_else(|| format!("`{name}` is no kind of the provider's own plugin"))
    }

    /// Gives an extension its kind's icon. `open` is the item as it stands, if it has started.
    pub(crate) fn admit_item(
        self,
        report: &mut ItemReport,
        open: Option<&Item>,
    ) -> Result<(), String> {
        self.check_icon_name(report.icon.as_ref())?;
        let fields = &report.fields;
        let has_own_fields =
            fields.extension.is_some() || fields.detail.is_some() || fields.data.is_some();
        let open = open.filter(|item| item.kind != ItemKind::Tool);
        match (&report.kind, open.map_or(&report.kind, |item| &item.kind)) {
            (ItemKind::Other(kind), _) => return Err(format!("`{kind}` is no kind of item")),
            (_, ItemKind::Extension) => {}
            _ if has_own_fields => {
                return Err("only an `extension` has `extension`, `detail` and `data`".into());
            }
            _ => return Ok(()),
        }
        let data_bytes = fields.data.as_ref().map_or(0, |data| data.to_string().len());
        if data_bytes + fields.detail.as_ref().map_or(0, String::len) > MAX_ITEM_BYTES {
            return Err("its `detail` and `data` are over 64 KiB".into());
        }
        if open.is_none() {
            check_title(report.title.as_deref().unwrap_or_default())?;
        }
        let fixed = open.and_then(|item| item.fields.extension.as_ref());
        let name = match (fields.extension.as_ref().or(fixed), &fields.data) {
            (Some(name), _) => name,
            (None, Some(_)) => return Err("it has `data`, but `extension` is missing".into()),
            // Words alone claim no id, so a provider of no plugin can show them too.
            (None, None) => return Ok(()),
        };
        if open.is_some() && fixed != Some(name) {
            return Err("an `extension` keeps its kind".into());
        }
        let kind = self.kind(name, |plugin| &plugin.item_kinds)?;
        if open.is_none() || fields.data.is_some() {
            check_data(kind, fields.data.as_ref())?;
        }
        if open.is_none() {
            report.icon = report.icon.take().or_else(|| self.declared_icon(kind.icon.as_ref()));
        }
        Ok(())
    }

    /// Gives the note its kind's icon.
    pub(crate) fn admit_note(self, note: &mut ThreadNote) -> Result<(), String> {
        let kind = self.kind(&note.kind, |plugin| &plugin.state_kinds)?;
        if serde_json::to_vec(note).map_or(true, |json| json.len() > MAX_NOTE_BYTES) {
            return Err("it is over 4 KiB".into());
        }
        check_title(&note.title)?;
        check_data(kind, note.data.as_ref())?;
        self.check_icon_name(note.icon.as_ref())?;
        note.icon = note.icon.take().or_else(|| self.declared_icon(kind.icon.as_ref()));
        Ok(())
    }
}

/// It must be drawn by front ends that know nothing of its kind, and after its plugin has gone.
fn check_title(title: &str) -> Result<(), String> {
    if title.trim().is_empty() { Err("it has no `title`".into()) } else { Ok(()) }
}

fn check_data(kind: &plugin::ItemKind, data: Option<&Value>) -> Result<(), String> {
    let schema = kind.schema().map_err(|failure| failure.message)?;
    schema::validate(&schema, data.unwrap_or(&Value::Null))
        .map_err(|problem| format!("its `data` does not fit its kind's schema: {problem}"))
}
