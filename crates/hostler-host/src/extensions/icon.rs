//! An icon is a drawing and nothing else, so that a page can show it in any way without running or fetching a thing.

use roxmltree::{Attribute, Document, Node};

const MAX_ICON_BYTES: usize = 32 << 10;
const SVG: &str = "http://www.w3.org/2000/svg";
const ELEMENTS: [&str; 20] = [
    "svg",
    "g",
    "defs",
    "symbol",
    "use",
    "title",
    "desc",
    "path",
    "rect",
    "circle",
    "ellipse",
    "line",
    "polyline",
    "polygon",
    "text",
    "linearGradient",
    "radialGradient",
    "stop",
    "clipPath",
    "mask",
];
/// The CSS functions that name nothing outside. `url` is looked at by itself.
const FUNCTIONS: [&str; 10] =
    ["rgb", "rgba", "hsl", "hsla", "matrix", "translate", "scale", "rotate", "skewx", "skewy"];

/// Says why `text` is not plain SVG.
pub(crate) fn check_icon(text: &str) -> Result<(), String> {
    if text.len() > MAX_ICON_BYTES {
        return Err("it is over 32 KiB".to_owned());
    }
    // A DTD is refused, and entities with it.
    let document =
        Document::parse(text).map_err(|error| format!("it is not plain XML: {error}"))?;
    if !document.root_element().has_tag_name((SVG, "svg")) {
        return Err(format!("it does not begin with <svg xmlns=\"{SVG}\">"));
    }
    document.descendants().try_for_each(check_node)
}

fn check_node(node: Node<'_, '_>) -> Result<(), String> {
    if node.is_pi() {
        return Err("it has a processing instruction".to_owned());
    }
    let name = node.tag_name();
    if node.is_element() && (name.namespace() != Some(SVG) || !ELEMENTS.contains(&name.name())) {
        return Err(format!(
            "it has <{}>, and may have only: {}",
            name.name(),
            ELEMENTS.join(", ")
        ));
    }
    match node.attributes().find(|attribute| !is_plain(attribute)) {
        Some(odd) => {
            Err(format!("its `{}` may run a script or refer to something outside", odd.name()))
        }
        None => Ok(()),
    }
}

fn is_plain(attribute: &Attribute<'_, '_>) -> bool {
    let (name, value) = (attribute.name().to_lowercase(), attribute.value().to_lowercase());
    match name.as_str() {
        "href" => value.starts_with('#'),
        "base" => false,
        "aria-label" => true,
        _ if name.starts_with("on") => false,
        // A backslash could spell any name in CSS.
        _ => !value.contains(['\\', '@']) && calls_nothing_outside(&value),
    }
}

fn calls_nothing_outside(value: &str) -> bool {
    value.match_indices('(').all(|(at, _)| {
        let is_gap = |c: char| !c.is_alphanumeric() && c != '-';
        match value[..at].trim_end().rsplit(is_gap).next().unwrap_or_default() {
            "url" => value[at + 1..].trim_start_matches([' ', '"', '\'']).starts_with('#'),
            function => FUNCTIONS.contains(&function),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn svg(inner: &str) -> String {
        format!(r#"<svg xmlns="{SVG}" xmlns:x="http://www.w3.org/1999/xlink">{inner}</svg>"#)
    }

    #[test]
    fn a_drawing_passes_however_it_was_saved() {
        let drawing = svg(
            r##"<defs><linearGradient id="a"><stop stop-color="rgb(1, 2, 3)"/></linearGradient></defs>
            <!-- a dot --><circle id="c" r="1" fill="url('#a')" transform="rotate(9) scale (2)"/><use x:href="#c"/>"##,
        );
        let saved = format!("\u{feff}<?xml version=\"1.0\"?>\n{drawing}\n").replace('\n', "\r\n");
        let deep = svg(&("<g>".repeat(4000) + &"</g>".repeat(4000)));
        for icon in [drawing, saved, deep] {
            assert_eq!(check_icon(&icon), Ok(()));
        }
    }

    #[test]
    fn anything_but_a_drawing_is_refused_with_its_cause() {
        let cases = [
            (svg("<script>1</script>"), "<script>"),
            (svg("<style>a{}</style>"), "<style>"),
            (svg("<foreignObject/>"), "<foreignObject>"),
            (svg(r#"<image href="a.png"/>"#), "<image>"),
            (svg(r#"<set attributeName="href"/>"#), "<set>"),
            (svg(r#"<title xmlns="http://www.w3.org/1999/xhtml"/>"#), "<title>"),
            (svg(r#"<g OnClick="1"/>"#), "`OnClick`"),
            (svg(r#"<use x:href="other.svg#a"/>"#), "`href`"),
            (svg(r#"<g fill="&#85;RL( other.svg#a)"/>"#), "`fill`"),
            (svg(r#"<g style="fill:\75rl(other.svg)"/>"#), "`style`"),
            (svg(r#"<g style="mask:image-set('a.png' 1x)"/>"#), "`style`"),
            (format!(r#"<?xml-stylesheet href="a.css"?>{}"#, svg("")), "processing instruction"),
            (format!(r#"<!DOCTYPE svg [<!ENTITY a "b">]>{}"#, svg("")), "DTD"),
            ("<svg/>".to_owned(), "xmlns"),
            (svg(&" ".repeat(MAX_ICON_BYTES)), "32 KiB"),
        ];
        for (icon, cause) in cases {
            let problem = check_icon(&icon).unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }
}
