//! A plugin's `hostler-plugin.toml`, but for its providers.

use std::path::{Component, Path, PathBuf};

use hostler_protocol::{Failure, PluginSetting, SettingType};
use hostler_provider::Identity;
use serde_json::Value;

use super::field::{Field, Source};
use super::row::Row;
use super::values::{mention, read_text, suggest};
use crate::error::{Doing, Result, mistake};
use crate::plan::Context;
use crate::plugin::{
    Installed, ItemKind, MANIFEST, PLUGIN_ID_HINT, Plugin, PluginProgram, Problems, ProgramPlace,
    Schema, check_value, is_plugin_id,
};

const API: u64 = 1;
const MAX_ENTRIES: usize = 64;
const KEYS: &[&str] = &[
    "id",
    "api",
    "version",
    "description",
    "credential_folders",
    "settings",
    "programs",
    "providers",
    "icons",
    "item_kinds",
    "state_kinds",
];

/// Errors name the manifest where the plugin came from, which is the one to mend.
pub(crate) fn read_manifest(context: &Context, installed: &Installed) -> Result<Plugin> {
    let folder = installed.folder(&context.home);
    let file = Source::of_user(context, &folder, "");
    let read =
        with_root(&file, installed, |root| read(root, installed, &mut installed.refused.clone()));
    read.map_err(|mut failure| {
        failure.message = failure.message.replace(&*folder.to_string_lossy(), &installed.source);
        failure.with_code("bad_plugin".to_owned()).into()
    })
}

/// One provider's table, as it is written. Nothing is masked, or a plugin could hide an argument by making it look
/// like a secret.
pub(crate) fn written_provider(context: &Context, plugin: &Plugin, name: &str) -> Result<Value> {
    let path = plugin.folder.join(MANIFEST);
    let text = read_text(&path).doing("read the plugin")?;
    let source = Source::of_user(context, &path, &text);
    let document = source.parse()?;
    let root = Field::root(&source, &document);
    let providers = required(&root, &root.table()?, "providers")?.table()?;
    Ok(Row::read(required(&root, &providers, name)?)?.json)
}

pub(super) fn with_root<T>(
    file: &Source,
    installed: &Installed,
    read: impl FnOnce(&Field) -> Result<T>,
) -> Result<T> {
    let path = installed.folder(file.home).join(MANIFEST);
    let text = read_text(&path).map_err(|error| {
        let hint = match installed.id.as_str() {
            "" => "mend it, and add the plugin again".to_owned(),
            id => format!("run `hostler plugin update {id}`"),
        };
        mistake("bad_plugin", format!("cannot read {}: {error}", path.display()), hint)
    })?;
    let source = Source { path: &path, text: &text, author: super::Author::User, ..*file };
    read(&Field::root(&source, &source.parse()?))
}

/// A bad entry is added to `problems`, and one that is there already is left out.
pub(super) fn read(root: &Field, installed: &Installed, problems: &mut Problems) -> Result<Plugin> {
    let fields = root.table()?;
    // A later version may have other keys, so this comes first.
    let api = required(root, &fields, "api")?;
    if api.count().map_err(|_| api.error("not a version", "write api = 1"))? != API {
        return Err(api.error(
            format!("this hostler knows only version {API} of the plugin API"),
            "upgrade hostler",
        ));
    }
    let id = required(root, &fields, "id")?;
    let mut plugin = Plugin {
        id: id.text()?,
        folder: root.source.folder().to_owned(),
        enabled: installed.enabled,
        _hold: installed.hold.clone(),
        ..Plugin::default()
    };
    if !is_plugin_id(&plugin.id) || !(installed.id.is_empty() || installed.id == plugin.id) {
        return Err(id.error("not a valid id", PLUGIN_ID_HINT));
    }
    for field in &fields {
        match field.name {
            "id" | "api" | "providers" => {}
            "version" => plugin.version = Some(field.text()?),
            "description" => plugin.description = Some(field.text()?),
            "credential_folders" => {
                plugin.credential_folders =
                    field.list(|it| Ok(it.text()?.trim_start_matches("~/").to_owned()))?;
            }
            "settings" => {
                let read = named(|it| setting(it, installed.settings.get(it.name)));
                plugin.settings = entries::<_, Vec<_>>(field, problems, read)?
                    .into_iter()
                    .map(|(_, it)| it)
                    .collect();
            }
            "programs" => {
                plugin.programs = entries(field, problems, named(|it| program(it, installed)))?
            }
            "icons" => plugin.icons = entries(field, problems, named(own_file))?,
            "item_kinds" => plugin.item_kinds = entries(field, problems, named(item_kind))?,
            "state_kinds" => plugin.state_kinds = entries(field, problems, named(item_kind))?,
            _ => return Err(field.unknown(KEYS)),
        }
    }
    Ok(plugin)
}

/// Those of a table's entries that load, by name.
pub(super) fn entries<T, All: FromIterator<(String, T)>>(
    table: &Field,
    problems: &mut Problems,
    mut read: impl FnMut(&Field) -> Result<T>,
) -> Result<All> {
    let fields = table.table()?;
    if fields.len() > MAX_ENTRIES {
        return Err(table.error(format!("more than {MAX_ENTRIES} entries"), "split the plugin"));
    }
    let load = |field: &Field| {
        let entry = format!("{}.{}", table.name, field.name);
        let outcome = (!problems.contains_key(&entry)).then(|| read(field))?;
        let note =
            |failure: Box<Failure>| problems.insert(entry, reason(&failure, table.source.folder()));
        Some((field.name.to_owned(), outcome.map_err(note).ok()?))
    };
    Ok(fields.iter().filter_map(load).collect())
}

pub(super) fn reason(failure: &Failure, folder: &Path) -> String {
    let hint = failure.hint.iter().map(|hint| format!("; {hint}"));
    reason_of(&format!("{}{}", failure.message, String::from_iter(hint)), folder)
}

/// With paths as the plugin's author knows them.
pub(crate) fn reason_of(text: &str, folder: &Path) -> String {
    text.replace(&format!("{}/", folder.display()), "")
}

/// `read`, for an entry whose name is valid.
fn named<T>(read: impl Fn(&Field) -> Result<T>) -> impl Fn(&Field) -> Result<T> {
    move |field| match is_plugin_id(&field.name.replace('_', "-")) {
        true => read(field),
        false => {
            Err(field.error("not a valid name", "use up to 40 small letters, digits, `-` and `_`"))
        }
    }
}

fn required<'a, 'b>(table: &Field, fields: &'a [Field<'b>], name: &str) -> Result<&'a Field<'b>> {
    optional(fields, name).ok_or_else(|| table.error(format!("`{name}` is missing"), "add it"))
}

pub(super) fn optional<'a, 'b>(fields: &'a [Field<'b>], name: &str) -> Option<&'a Field<'b>> {
    fields.iter().find(|field| field.name == name)
}

fn fields_of<'a>(table: &Field<'a>, known: &[&str]) -> Result<Vec<Field<'a>>> {
    let fields = table.table()?;
    let unknown =
        fields.iter().find(|field| !known.contains(&field.name)).map(|it| it.unknown(known));
    unknown.map_or(Ok(fields), Err)
}

/// A `stored` value that no longer fits gives way to the default.
fn setting(table: &Field, stored: Option<&String>) -> Result<PluginSetting> {
    let fields = fields_of(table, &["type", "label", "default", "choices"])?;
    let kind = required(table, &fields, "type")?;
    let mut setting = PluginSetting::new(
        table.name,
        required(table, &fields, "label")?.text()?,
        kind.text()?.into(),
    );
    match (&setting.kind, optional(&fields, "default"), optional(&fields, "choices")) {
        (SettingType::Other(name), ..) => {
            let hint = suggest(name, SettingType::NAMES.iter().copied());
            return Err(kind.error(format!("unknown type {}", mention(name)), hint));
        }
        (SettingType::Choice, ..) => {
            setting.choices = required(table, &fields, "choices")?.list(Field::text)?
        }
        (_, _, Some(choices)) => {
            return Err(choices.error("only a `choice` has these", "remove them"));
        }
        (SettingType::Secret, Some(default), _) => {
            return Err(default.error("a secret has no default", "remove it"));
        }
        (SettingType::Secret, None, _) => return Ok(setting),
        _ => {}
    }
    let field = required(table, &fields, "default")?;
    let default = match &Row::of_key(field)?.json["default"] {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    check_value(&setting, &default)
        .map_err(|problem| field.error(format!("the value {problem}"), "give another"))?;
    let stored = stored.filter(|value| check_value(&setting, value).is_ok());
    (setting.is_set, setting.value) = (stored.is_some(), Some(stored.unwrap_or(&default).clone()));
    setting.default = Some(default);
    Ok(setting)
}

fn program(table: &Field, installed: &Installed) -> Result<PluginProgram> {
    const HINT: &str = "give the `name` of one on PATH, or the plugin's own `script`";
    let fields = fields_of(table, &["name", "script", "identity"])?;
    let place = match (optional(&fields, "name"), optional(&fields, "script")) {
        (None, Some(script)) => ProgramPlace::Own(own_file(script)?),
        (Some(field), None) => match field.text()? {
            name if name.starts_with("~/") => {
                ProgramPlace::Named(field.path()?.to_string_lossy().into_owned())
            }
            name if name.starts_with('/') || !name.contains('/') => ProgramPlace::Named(name),
            _ => return Err(field.error("this is a relative path", HINT)),
        },
        _ => return Err(table.error("a program has either a `name` or a `script`", HINT)),
    };
    let identity = |table: &Field| -> Result<Identity> {
        let fields = fields_of(table, &["args", "pattern"])?;
        let args = required(table, &fields, "args")?.list(Field::text)?;
        Ok(Identity::new(args, required(table, &fields, "pattern")?.text()?))
    };
    let identity = optional(&fields, "identity").map(identity).transpose()?;
    Ok(PluginProgram { place, identity, pin: installed.programs.get(table.name).cloned() })
}

fn item_kind(table: &Field) -> Result<ItemKind> {
    let fields = fields_of(table, &["icon", "schema"])?;
    let schema = match required(table, &fields, "schema")? {
        file if file.value.is_str() => Schema::File(own_file(file)?),
        inline => Schema::Inline(Row::read(inline)?.json),
    };
    Ok(ItemKind { icon: optional(&fields, "icon").map(Field::text).transpose()?, schema })
}

fn own_file(field: &Field) -> Result<PathBuf> {
    let path = PathBuf::from(field.text()?);
    let is_inside =
        path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let missing = || field.error("the plugin has no such file", "give a path inside its folder");
    let path: PathBuf = field.source.folder().join(path).components().collect();
    Some(path).filter(|path| is_inside && path.is_file()).ok_or_else(missing)
}
