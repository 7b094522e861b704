//! The other scenarios hold each agent to its capabilities. This holds the manual to them.

use crate::stage::Stage;

const MANUAL: &str = include_str!("../../../../../docs/providers.md");

pub(crate) fn the_manual_has_its_capabilities(stage: Stage) {
    let cells = |line: &'static str| {
        line.trim_matches('|').split('|').map(|it| it.trim().trim_matches('`')).collect()
    };
    let heading = format!(" {} |", stage.agent.name);
    let is_its_table = |line: &&str| line.starts_with("| Capability") && line.contains(&heading);
    let table = MANUAL.lines().skip_while(|line| !is_its_table(line));
    let rows: Vec<Vec<_>> = table.take_while(|line| line.starts_with('|')).map(cells).collect();
    let column = rows[0].iter().position(|name| *name == stage.agent.name).unwrap();
    let written: Vec<_> =
        rows[2..].iter().map(|row| format!("{}: {}", row[0], row[column])).collect();

    let can = stage.capabilities();
    let yes = |holds: bool| if holds { "yes" } else { "no" };
    let has = |list: &str, name: &str| yes(can[list].as_array().unwrap().contains(&name.into()));
    let mut actual = Vec::new();
    actual.extend(["plan", "auto"].map(|mode| format!("{mode}: {}", has("modes", mode))));
    actual.extend(
        hostler::protocol::Gate::NAMES.iter().map(|gate| format!("{gate}: {}", has("gates", gate))),
    );
    actual.extend(
        ["resume", "endpoint", "folder_trust"]
            .map(|key| format!("{key}: {}", yes(can[key] == true))),
    );
    actual.push(format!("thinking: {}", yes(can["thinking"][0].is_string())));
    actual.extend(hostler::protocol::Control::NAMES.iter().map(|control| {
        let how = can["controls"][control].as_str();
        format!("{control}: {}", how.map_or("no", |how| if how == "native" { "yes" } else { how }))
    }));
    assert_eq!(written, actual);
}
