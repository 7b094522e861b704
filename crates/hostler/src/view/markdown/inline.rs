//! The markup within one line or table.

use anstyle::Style;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::view::Line;
use crate::view::style::{ACCENT, DIM};

/// Put before a line, so that the parser takes no part of it for the start of a block.
const GUARD: &str = "x ";

pub(super) fn render(source: &str, style: Style) -> Line {
    let guarded = format!("{GUARD}{source}");
    let mut writer = Writer::new(style);
    for (event, range) in
        Parser::new_ext(&guarded, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        match event {
            Event::Text(text) if range.start == 0 => {
                writer.handle(Event::Text(text.get(GUARD.len()..).unwrap_or_default().into()));
            }
            event => writer.handle(event),
        }
    }
    writer.line
}

/// The last space of an unfinished line at which no markup is open. Unless `must`, a mark that
/// later text could close counts as open.
pub(super) fn last_break(source: &str, must: bool) -> Option<usize> {
    let guarded = format!("{GUARD}{source}");
    let (mut depth, mut found) = (0, None);
    for (event, range) in
        Parser::new_ext(&guarded, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(_) if depth == 1 => {
                let text = guarded.get(range.clone())?;
                let mark = text.find(['*', '_', '`', '[', '~']).filter(|_| !must);
                let space = text[..mark.unwrap_or(text.len())].rfind(' ');
                found = space.map(|space| range.start + space).or(found);
                if mark.is_some() {
                    break;
                }
            }
            _ => {}
        }
    }
    found?.checked_sub(GUARD.len()).filter(|cut| *cut > 0)
}

/// The cells of each row, or `None` if the lines are not one table.
pub(super) fn cells(lines: &[String], style: Style) -> Option<Vec<Vec<Line>>> {
    let source = lines.join("\n");
    let mut events =
        Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let Some(Event::Start(Tag::Table(_))) = events.next() else { return None };
    let (mut rows, mut row) = (Vec::new(), Vec::new());
    let mut writer = Writer::new(style);
    for event in events {
        match event {
            Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut writer.line)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
            _ => {}
        }
        writer.handle(event);
    }
    Some(rows)
}

struct Writer {
    line: Line,
    style: Style,
    /// For each open tag, the style outside it and what follows its text.
    open: Vec<(Style, String)>,
}

impl Writer {
    fn new(style: Style) -> Self {
        Self { line: Line::default(), style, open: Vec::new() }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(tag) => {
                let (inner, after) = match tag {
                    Tag::Emphasis => (self.style.italic(), String::new()),
                    Tag::Strong => (self.style.bold(), String::new()),
                    Tag::Strikethrough => (self.style.strikethrough(), String::new()),
                    Tag::TableHead => (self.style.bold().underline(), String::new()),
                    Tag::Link { link_type: LinkType::Inline, dest_url, .. }
                    | Tag::Image { dest_url, .. } => {
                        (self.style.underline(), format!(" ({dest_url})"))
                    }
                    _ => (self.style, String::new()),
                };
                self.open.push((std::mem::replace(&mut self.style, inner), after));
            }
            Event::End(_) => {
                if let Some((outer, after)) = self.open.pop() {
                    self.style = outer;
                    self.line.push(DIM, &after);
                }
            }
            // The backticks stay, so that code stands out without colour too.
            Event::Code(code) => {
                self.line.push(ACCENT.effects(self.style.get_effects()), &format!("`{code}`"));
            }
            Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => {
                self.line.push(self.style, &text);
            }
            Event::SoftBreak | Event::HardBreak => self.line.push(self.style, " "),
            _ => {}
        }
    }
}
