use super::*;
use crate::view::line::is_unsafe;
use crate::view::plain;

const SAMPLE: &str = "\n# Title\n\nSome **bold**, *italic* and `code` with a [link](https://example.com), \
    in Vec<T> and 2 * 3.\n\n\n- one item that is long enough to need a second row\n  - nested\n10. ten\n\n\
    > quoted text that is long enough to need a second row\n\n---\n```rust\nlet a = **b;\n\n# kept\n```\n\
    | Name | Note |\n|---|---|\n| 日本 | a cell that is too long for the room that is left |\n| `b` | |\n\n\
    | no table\n[note]: kept\n";

fn in_pieces(text: &str, width: usize, mut size: impl FnMut() -> usize) -> Vec<Line> {
    let (mut markdown, mut rows, mut rest) = (Markdown::new(PLAIN), Vec::new(), text);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.ceil_char_boundary(size()));
        rows.extend(markdown.push(piece, width));
        rest = after;
    }
    rows.extend(markdown.finish(width));
    rows
}

#[test]
fn every_kind_of_block_reads_without_colour() {
    insta::assert_snapshot!(plain(&Markdown::render(PLAIN, SAMPLE, 40)), @r"
    Title

    Some bold, italic and `code` with a link
    (https://example.com), in Vec<T> and 2 *
    3.

    • one item that is long enough to need a
      second row
      • nested
    10. ten

    │ quoted text that is long enough to
    │ need a second row

    ────────────────────────────────────────
      let a = **b;

      # kept
    Name  Note
    日本  a cell that is too long for the
          room that is left
    `b`

    | no table
    [note]: kept
    ");
}

#[test]
fn emphasis_is_styled() {
    let mut painted = String::new();
    Markdown::render(PLAIN, "a **b** *c*", 40)[0].write(true, &mut painted);
    assert_eq!(painted, "a \x1b[1mb\x1b[0m \x1b[3mc\x1b[0m");
}

#[test]
fn neither_the_size_of_the_pieces_nor_crlf_changes_the_result() {
    let text = format!("{SAMPLE}- {}", "some **bold words** and `a b` too, ".repeat(200));
    let whole = Markdown::render(PLAIN, &text, 40);
    assert!(!plain(&whole).contains("**bold"));
    let mut random = fastrand::Rng::with_seed(1);
    for most in [1, 7, 900] {
        assert_eq!(in_pieces(&text, 40, || random.usize(1..=most)), whole);
    }
    assert_eq!(Markdown::render(PLAIN, &text.replace('\n', "\r\n"), 40), whole);
}

#[test]
fn one_long_line_gives_rows_before_it_ends_and_loses_nothing() {
    for word in ["word ", "語", "a_b * "] {
        let text = word.repeat(5000);
        let mut markdown = Markdown::new(PLAIN);
        let mut rows = markdown.push(&text, 80);
        let rest = markdown.finish(80);
        assert!(rest.len() < 30, "{} rows were held back", rest.len());
        rows.extend(rest);
        let letters = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(letters(&plain(&rows)), letters(&text));
    }
}

#[test]
fn no_mix_of_markup_gets_a_control_through() {
    let parts = [
        "\n", "\r", " ", "\t", "*", "**", "`", "```", "|", "|-|", "> ", "- ", "# ", "[", "](", ")",
        "<", "\\", "語", "word ", "\x1b[2J", "&#27;", "&#x202e;", "\u{202e}",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let first = random.usize(..2);
        let text: String =
            (0..random.usize(..400)).map(|_| parts[random.usize(first..parts.len())]).collect();
        for row in in_pieces(&text, random.usize(..60), || random.usize(1..50)) {
            assert!(!row.to_string().contains(is_unsafe), "{text:?}");
        }
    }
}
