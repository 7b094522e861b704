//! A session's file is a tree, in which a rewind starts another branch.

use std::collections::HashMap;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    uuid: Option<String>,
    parent_uuid: Option<String>,
    /// What came before a compaction.
    logical_parent_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    /// This line is a rewind, to `leaf_uuid`.
    #[serde(default)]
    explicit: bool,
    leaf_uuid: Option<String>,
    /// Set on a tool's result.
    #[serde(rename = "sourceToolAssistantUUID")]
    call: Option<String>,
    message: Option<MessageId>,
}

#[derive(Deserialize)]
struct MessageId {
    id: Option<String>,
}

struct Node<'a> {
    line: &'a [u8],
    /// Always an earlier one.
    parent: Option<usize>,
    message: Option<String>,
    /// Calls that were made side by side, and their results, branch off and still count.
    goes_with_parent: bool,
}

/// The lines that still count, in order, and how many could not be read.
pub(super) fn live(file: &[u8]) -> (Vec<&[u8]>, usize) {
    let file = file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file);
    let (mut nodes, mut places) = (Vec::<Node<'_>>::new(), HashMap::<String, usize>::new());
    let (mut leaf, mut damaged) = (None, 0);
    for whole in file.split_inclusive(|byte| *byte == b'\n') {
        let line = whole.trim_ascii();
        let Some(link) = super::parse::<Link>(line) else {
            // The last may be half written, if the session is open.
            damaged += usize::from(!line.is_empty() && whole.ends_with(b"\n"));
            continue;
        };
        // The line before a damaged one stands in for it.
        let place = |uuid: String| places.get(&uuid).copied().or(leaf);
        let is_new = |uuid: &String| !link.is_sidechain && !places.contains_key(uuid);
        let Some(uuid) = link.uuid.filter(is_new) else {
            if link.explicit {
                leaf = link.leaf_uuid.and_then(place);
            }
            continue;
        };
        let parent = link.parent_uuid.or(link.logical_parent_uuid).and_then(place);
        let message = link.message.and_then(|message| message.id);
        let is_more = message.is_some() && parent.is_some_and(|at| nodes[at].message == message);
        leaf = Some(nodes.len());
        places.insert(uuid, nodes.len());
        nodes.push(Node {
            line,
            parent,
            message,
            goes_with_parent: is_more || link.call.is_some(),
        });
    }
    let mut counts = vec![false; nodes.len()];
    std::iter::successors(leaf, |at| nodes[*at].parent).for_each(|at| counts[at] = true);
    for (at, node) in nodes.iter().enumerate() {
        counts[at] |= node.goes_with_parent && node.parent.is_some_and(|parent| counts[parent]);
    }
    let lines = nodes.iter().zip(counts).filter_map(|(node, counts)| counts.then_some(node.line));
    (lines.collect(), damaged)
}
