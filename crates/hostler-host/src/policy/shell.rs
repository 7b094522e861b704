//! Takes a shell command apart. Whatever is not understood makes the script opaque, never harmless.

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::word::Word;
use super::wrappers;

const MAX_SCRIPT_BYTES: usize = 256 * 1024;
const MAX_WORDS: usize = 4096;
const MAX_DEPTH: usize = 200;
const MAX_INNER_SCRIPTS: usize = 32;
/// The parser reports progress once in a hundred steps.
const MAX_PROGRESS_REPORTS: usize = 10_000;

/// Nodes that only put commands together.
const CONNECTIVES: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "negated_command",
    "redirected_statement",
];

#[derive(Default)]
pub(super) struct Script {
    /// Every simple command, also those in substitutions and in `sh -c`.
    pub parts: Vec<Part>,
    pub redirects: Vec<Redirect>,
    /// It does more than run its parts: it redirects, loops, or sets a variable.
    pub has_extras: bool,
    /// It may run something that is not among its parts.
    pub is_opaque: bool,
    words: usize,
    inner_scripts: usize,
}

pub(super) struct Part {
    pub source: String,
    /// The `NAME=value` words before the program.
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
}

pub(super) struct Redirect {
    pub target: Word,
    pub writes: bool,
}

impl Script {
    pub(super) fn parse(text: &str) -> Self {
        let mut script = Self::default();
        script.add(text, 0);
        script
    }

    fn add(&mut self, text: &str, depth: usize) {
        // The parser takes some of these for blanks, and the shell does not.
        self.is_opaque |= text.contains(|c: char| c.is_ascii_control() && !"\n\t".contains(c));
        match syntax_tree(text) {
            Some(tree) => {
                self.is_opaque |= tree.root_node().has_error();
                self.visit(tree.root_node(), text, depth, false);
            }
            None => self.is_opaque = true,
        }
    }

    fn visit(&mut self, node: Node, text: &str, depth: usize, mut in_part: bool) {
        if depth > MAX_DEPTH || self.words > MAX_WORDS {
            self.is_opaque = true;
            return;
        }
        let source = source(node, text);
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => {
                self.has_extras |= node.kind() != "command";
                self.add_part(node, text, depth);
                in_part = true;
            }
            "file_redirect" => {
                self.add_redirect(node, text);
                in_part = true;
            }
            "heredoc_redirect" | "herestring_redirect" => {
                self.has_extras = true;
                self.is_opaque |= node.child_by_field_name("argument").is_some();
            }
            "heredoc_body" if is_quoted_heredoc(node, text) => return,
            "heredoc_body" => self.is_opaque |= has_substitution(source),
            "comment" => {
                let before = text.get(..node.start_byte()).unwrap_or_default();
                let after_blank = before.strip_suffix([' ', '\t', '\n', ';']);
                self.is_opaque |=
                    !before.is_empty() && after_blank.is_none_or(|it| it.ends_with('\\'));
            }
            "raw_string" => {}
            "command_substitution" | "process_substitution" => {
                // Backticks nest by backslashes, which the parser does not follow.
                self.is_opaque |= source.starts_with('`') && source.contains('\\');
                in_part = false;
            }
            kind if CONNECTIVES.contains(&kind) => self.has_extras |= source.starts_with("(("),
            _ if !node.is_named() => {}
            _ => {
                self.has_extras |= !in_part;
                self.is_opaque |= node.child_count() == 0 && has_substitution(source);
            }
        }
        for child in node.children(&mut node.walk()) {
            self.visit(child, text, depth + 1, in_part);
        }
    }

    fn add_part(&mut self, node: Node, text: &str, depth: usize) {
        let mut part = Part {
            source: source(node, text).to_owned(),
            assignments: Vec::new(),
            words: Vec::new(),
        };
        let mut end = None;
        for child in node.children(&mut node.walk()) {
            // The parser and the shell must agree on where a word ends.
            if let Some(end) = end.replace(child.end_byte()) {
                let gap = text.get(end..child.start_byte()).unwrap_or_default().replace("\\\n", "");
                self.is_opaque |= gap.is_empty() || !gap.trim_matches([' ', '\t']).is_empty();
            }
            let word = Word::read(source(child, text));
            match child.kind() {
                "variable_assignment" if part.words.is_empty() => part.assignments.push(word),
                "file_redirect" | "herestring_redirect" => {}
                _ => part.words.push(word),
            }
        }
        self.words += part.words.len() + 1;
        if self.words > MAX_WORDS {
            self.is_opaque = true;
            return;
        }
        let inner = wrappers::inner(&part.words);
        self.is_opaque |= inner.is_opaque;
        if inner.adds_arguments {
            part.words.push(Word::unknown());
        }
        if !(inner.is_all && part.assignments.is_empty()) {
            self.parts.push(part);
        }
        for script in inner.scripts {
            self.inner_scripts += 1;
            match self.inner_scripts > MAX_INNER_SCRIPTS {
                true => self.is_opaque = true,
                false => self.add(&script, depth + 1),
            }
        }
    }

    fn add_redirect(&mut self, node: Node, text: &str) {
        let mut cursor = node.walk();
        let operator = node.children(&mut cursor).find(|child| !child.is_named());
        let operator = operator.map_or("", |operator| operator.kind());
        let destinations = node.children_by_field_name("destination", &mut cursor);
        let mut words = destinations.map(|word| Word::read(source(word, text)));
        let target = words.next();
        // The parser gives a redirection the arguments that follow it.
        let arguments: Vec<_> = words.collect();
        if !arguments.is_empty() {
            self.words += arguments.len();
            self.is_opaque = true;
            if let Some(part) = self.parts.last_mut().filter(|_| self.words <= MAX_WORDS) {
                part.words.extend(arguments);
            }
        }
        let Some(target) = target else { return };
        self.is_opaque |= operator.ends_with('-');
        let is_descriptor = operator.ends_with('&') && target.text.parse::<u8>().is_ok();
        if !(target.is_literal() && (is_descriptor || target.text == "/dev/null")) {
            self.has_extras = true;
            self.words += 1;
            self.redirects.push(Redirect { target, writes: operator.contains('>') });
        }
    }
}

fn syntax_tree(text: &str) -> Option<Tree> {
    if text.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    // tree-sitter-bash 0.25 hands wide characters to C's `isdigit`, which is defined only for bytes.
    let ascii: Vec<_> =
        text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'x' }).collect();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut reports = 0;
    let mut give_up = |_: &_| {
        reports += 1;
        reports > MAX_PROGRESS_REPORTS
    };
    let options = ParseOptions::new().progress_callback(&mut give_up);
    let mut read = |offset: usize, _| ascii.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}

fn source<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

fn is_quoted_heredoc(body: Node, text: &str) -> bool {
    let mut before = std::iter::successors(body.prev_sibling(), Node::prev_sibling);
    let start = before.find(|node| node.kind() == "heredoc_start");
    start.is_some_and(|start| source(start, text).contains(['\'', '"', '\\']))
}

fn has_substitution(source: &str) -> bool {
    let unescaped = source.replace("\\\\", " ").replace("\\`", " ").replace("\\$", " ");
    unescaped.contains('`') || unescaped.contains("$(")
}
