//! An MCP tool's result, for the model. Long texts are shortened where they are, so the result keeps its shape.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

use crate::conversation::{Part, text_of};
use crate::tools::output::ends;
use crate::tools::{Outcome, Output, Refusal, Use, files};

/// Errors are not capped, but one must not fill the context for good.
const MAX_ERROR_CHARS: usize = 100_000;
/// A shorter string of a JSON value is never worth a marker.
const MIN_LONG_BYTES: usize = 200;
/// With more than this, a value is long by its many parts.
const MAX_LONG_STRINGS: usize = 16;
const MAX_SHAPE_BYTES: usize = 16_000;

enum Block {
    Plain(Part),
    Json(Value),
}

pub(super) async fn read(call: &Use<'_>, result: CallToolResult) -> Outcome {
    let mut blocks: Vec<_> = result.content.into_iter().map(block).collect();
    // A server that has both is meant to give the same in each.
    if !blocks.iter().any(|block| matches!(block, Block::Plain(Part::Text(_)))) {
        blocks.extend(result.structured_content.map(Block::Json));
    }
    if blocks.is_empty() {
        blocks.push(Block::Plain(Part::Text(String::new())));
    }
    let as_part = |block: &Block| match block {
        Block::Plain(part) => part.clone(),
        Block::Json(value) => Part::Text(value.to_string()),
    };
    let whole = text_of(&blocks.iter().map(as_part).collect::<Vec<_>>());
    if result.is_error == Some(true) {
        let cut = ends(&whole, MAX_ERROR_CHARS).map(|(head, tail)| format!("{head}\n[…]\n{tail}"));
        return Err(Refusal(cut.unwrap_or(whole)));
    }
    if !call.is_long(&whole) {
        return Ok(blocks.iter().map(as_part).collect::<Vec<_>>().into());
    }
    let (mut parts, shares) = (Vec::new(), blocks.len());
    if shares > MAX_LONG_STRINGS {
        blocks.retain(|block| matches!(block, Block::Plain(Part::Image(_))));
        parts.push(Part::Text(call.shorten(&whole, 1).await?));
    }
    for block in blocks {
        parts.push(match block {
            Block::Plain(Part::Text(text)) => Part::Text(call.shorten(&text, shares).await?),
            Block::Plain(image) => image,
            Block::Json(value) => Part::Text(shorten_json(call, value, shares).await?),
        });
    }
    Ok(Output::from(parts).shown_as(whole))
}

fn block(content: ContentBlock) -> Block {
    Block::Plain(match content {
        ContentBlock::Text(text) => Part::Text(text.text),
        ContentBlock::Image(image) => files::image(&image.mime_type, image.data)
            .unwrap_or_else(|why| Part::Text(format!("[{why}]"))),
        ContentBlock::Audio(_) => Part::Text("[audio, which is not passed on]".to_owned()),
        other => return Block::Json(json!(other)),
    })
}

async fn shorten_json(call: &Use<'_>, mut value: Value, shares: usize) -> Result<String, Refusal> {
    let whole = value.to_string();
    let mut strings = Vec::new();
    long_strings(&mut value, &mut strings);
    let shape = whole.len().saturating_sub(strings.iter().map(|text| text.len()).sum());
    if strings.is_empty() || strings.len() > MAX_LONG_STRINGS || shape > MAX_SHAPE_BYTES {
        return call.shorten(&whole, shares).await;
    }
    let shares = shares * strings.len();
    for text in strings {
        *text = call.shorten(text, shares).await?;
    }
    Ok(value.to_string())
}

fn long_strings<'a>(value: &'a mut Value, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) if text.len() >= MIN_LONG_BYTES => found.push(text),
        Value::Array(values) => values.iter_mut().for_each(|it| long_strings(it, found)),
        Value::Object(fields) => fields.values_mut().for_each(|it| long_strings(it, found)),
        _ => {}
    }
}
