//! Plugins, and what one would receive.

use hostler_host::PluginReview;
use hostler_protocol::{PluginInfo, PluginSetting};

use super::Line;
use super::style::{ACCENT, BAD, BOLD, DIM, PLAIN, WARN};

const LABEL_WIDTH: usize = 14;

pub(crate) fn list(plugins: &[PluginInfo]) -> Vec<Line> {
    let each: Vec<_> = plugins.iter().map(|it| [summary(it), problems(it)].concat()).collect();
    each.join(&Line::default())
}

/// All that the user agrees to.
pub(crate) fn review(review: &PluginReview) -> Vec<Line> {
    let plugin = &review.plugin;
    let mut lines = summary(plugin);
    lines.push(match plugin.programs.is_empty() {
        true => row("receives", "the prompts sent to its providers, what their tools read, and its settings"),
        false => row("receives", "the prompts sent to its providers, their folders, its settings, your MCP servers' settings, and the variables that every agent gets"),
    });
    if !plugin.programs.is_empty() {
        lines.push(Line::new(WARN, "Its programs run as you, and can read and change all that you can. They are started so:"));
        let config = plugin.providers.iter().flat_map(|provider| provider.config.lines());
        lines.extend(config.map(|line| Line::new(WARN, "┃ ").with(PLAIN, line)));
        let checks =
            review.identity_checks.iter().map(|words| format!("# identity check: {words:?}"));
        lines.extend(checks.map(|line| Line::new(WARN, "┃ ").with(PLAIN, &line)));
    }
    [lines, problems(plugin)].concat()
}

pub(crate) fn installed(plugin: &PluginInfo) -> Vec<Line> {
    let names: Vec<_> = plugin.providers.iter().map(|it| it.name.as_str()).collect();
    let done = format!("Installed `{}`. Its providers: {}", plugin.id, names.join(", "));
    let unset = plugin.settings.iter().filter(|it| it.value.is_none() && !it.is_set);
    let advice = unset.map(|it| {
        format!("To give its secret, run `hostler plugin set {} {}`", plugin.id, it.name)
    });
    std::iter::once(done).chain(advice).map(|text| Line::plain(&text)).collect()
}

fn summary(plugin: &PluginInfo) -> Vec<Line> {
    let version = plugin.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    let state = if plugin.enabled { "" } else { " (disabled)" };
    let mut lines = vec![Line::new(BOLD, &plugin.id).with(PLAIN, &version).with(WARN, state)];
    lines.extend(plugin.description.iter().map(|text| row("about", text)));
    lines.push(row("from", &plugin.source));
    for provider in &plugin.providers {
        let url = provider.base_url.as_ref().map(|url| format!(" at {url}")).unwrap_or_default();
        lines.push(
            row("provider", "")
                .with(ACCENT, &provider.name)
                .with(PLAIN, &format!(": {}{url}", provider.kind)),
        );
        lines.extend(listed("", "talks to ", &provider.hosts));
        lines.extend(listed("", "gets your variables ", &provider.variables));
    }
    for program in &plugin.programs {
        let own = if program.is_own { ", the plugin's own" } else { "" };
        lines.push(row("program", &program.path).with(DIM, own));
        lines.extend(program.shebang.iter().map(|line| row("", line)));
        lines.push(row("", "").with(DIM, &format!("sha256 {}", program.sha256)));
    }
    lines.extend(plugin.settings.iter().map(setting));
    lines.extend(listed("credentials", "under your home: ", &plugin.credential_folders));
    lines
}

fn setting(setting: &PluginSetting) -> Line {
    let value =
        setting.value.as_deref().unwrap_or(if setting.is_set { "(set)" } else { "(not set)" });
    let kind = if setting.choices.is_empty() {
        setting.kind.to_string()
    } else {
        setting.choices.join("|")
    };
    row("setting", &format!("{} = {value}", setting.name))
        .with(DIM, &format!("  {} ({kind})", setting.label))
}

fn problems(plugin: &PluginInfo) -> Vec<Line> {
    plugin
        .problems
        .iter()
        .map(|it| {
            row("not loaded", "").with(BAD, &it.entry).with(PLAIN, &format!(": {}", it.reason))
        })
        .collect()
}

fn listed(label: &str, lead: &str, names: &[String]) -> Option<Line> {
    (!names.is_empty()).then(|| row(label, &format!("{lead}{}", names.join(", "))))
}

fn row(label: &str, text: &str) -> Line {
    Line::new(DIM, &format!("{:LABEL_WIDTH$}", format!("  {label}")))
        .with(PLAIN, text)
        .hanging(LABEL_WIDTH)
}
