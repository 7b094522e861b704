//! What the host does for a provider that lacks our folder, attachments, MCP or summaries.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hostler_protocol::{Lack, Notice, NoticeCode, ThreadOptions, ThreadSettings};

use super::{Context, Plan, profile, set_provider};
use crate::config::values::{read_text, split_provider};
use crate::config::{Config, Profile};
use crate::error::{Result, mistake};
use crate::input::Upload;
use crate::options::TurnOptions;

/// They are sent with every session, beside other instructions.
const MAX_SKILL_BYTES: usize = 32 << 10;

pub(super) fn check_worktree(
    profile: &Profile,
    settings: &ThreadSettings,
    options: &TurnOptions,
) -> Result<()> {
    let is_wanted = options.worktree || settings.worktree.is_some();
    if is_wanted && profile.declaration.capabilities.lacks(&Lack::Folder) {
        let message = format!("`{}` works elsewhere, so it cannot use a worktree", profile.name);
        let hint = "start a thread without --worktree, or choose a local provider";
        return Err(mistake("lacks_folder", message, hint));
    }
    Ok(())
}

impl Plan {
    /// Refuses a file that the agent could only read from our disk, if it cannot.
    pub(crate) fn check_files(&self, files: &[Upload]) -> Result<()> {
        let can = &self.declaration.capabilities;
        let is_out_of_reach = can.lacks(&Lack::Attachments) || can.lacks(&Lack::Folder);
        let Some(path) = files.iter().find_map(Upload::left_on_disk).filter(|_| is_out_of_reach)
        else {
            return Ok(());
        };
        let message = format!("`{}` cannot be given {path}", self.settings.provider);
        Err(mistake("lacks_attachments", message, "it takes text files of up to 256 KiB"))
    }
}

impl Context {
    /// The provider that sums up for `name`: itself, unless it lacks summaries.
    pub(super) fn summarizer_for(&self, config: &Config, name: &str) -> Result<String> {
        let is_able = |choice: &String| {
            let profile = profile(config, split_provider(choice).0);
            profile.is_ok_and(|it| !it.declaration.capabilities.lacks(&Lack::Summaries))
        };
        let named = profile(config, name)?.rotation.summarizer.clone();
        let mut known =
            [name.to_owned()].into_iter().chain(named).chain(config.default_provider.clone());
        let first_ready = || self.first_ready(config, &ThreadOptions::default()).ok();
        known.find(is_able).or_else(|| first_ready().filter(is_able)).ok_or_else(|| {
            let message = format!("`{name}` gives no summaries, and no local provider is ready");
            mistake("lacks_summaries", message, "name one as its `rotation.summarizer`")
        })
    }

    /// Changes these settings, if their provider lacks summaries, to a provider that gives them.
    pub(crate) fn move_to_summarizer(&self, settings: &mut ThreadSettings) -> Result<()> {
        if settings.provider.is_empty() {
            return Ok(());
        }
        let choice = self.summarizer_for(&self.config()?, &settings.provider)?;
        if choice != settings.provider {
            let (provider, model) = split_provider(&choice);
            set_provider(settings, provider);
            settings.model = model.map(str::to_owned);
        }
        Ok(())
    }
}

/// Each skill's `SKILL.md` as part of the instructions. Of two with one name, the first counts.
pub(super) fn pasted_skills(folders: &[PathBuf], notices: &mut Vec<Notice>) -> Option<String> {
    let mut skills = BTreeMap::new();
    for entry in folders.iter().flat_map(std::fs::read_dir).flatten().flatten() {
        let file = entry.path().join("SKILL.md");
        if file.exists() {
            skills.entry(entry.file_name().to_string_lossy().into_owned()).or_insert(file);
        }
    }
    let mut pasted = String::new();
    for (name, file) in skills {
        let why = match read_text(&file) {
            Ok(text) if pasted.len() + text.len() <= MAX_SKILL_BYTES => {
                let (name, text) = (serde_json::Value::from(name), text.replace("\r\n", "\n"));
                pasted += &format!("\n<skill name={name}>\n{}\n</skill>", text.trim());
                continue;
            }
            Ok(_) => "pasted skills can have 32 KiB in all".to_owned(),
            Err(error) => format!("cannot read {}: {error}", file.display()),
        };
        let message = format!("the skill `{name}` is left out: {why}");
        notices.push(Notice::new(NoticeCode::Withheld, message));
    }
    (!pasted.is_empty()).then(|| format!("When one of these skills fits, follow it:{pasted}"))
}
