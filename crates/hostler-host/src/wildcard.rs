//! Text patterns where `*` is any text, `\*` a star and `\\` a backslash.

#[derive(Clone, Debug)]
pub(crate) struct Wildcard {
    /// The text before the first star.
    head: String,
    /// The text after each star.
    rest: Vec<String>,
}

impl Wildcard {
    pub(crate) fn new(pattern: &str) -> Self {
        let mut wildcard = Self { head: String::new(), rest: Vec::new() };
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            let literal = match c {
                '*' => {
                    wildcard.rest.push(String::new());
                    continue;
                }
                '\\' => chars.next_if(|next| matches!(next, '*' | '\\')).unwrap_or(c),
                _ => c,
            };
            wildcard.rest.last_mut().unwrap_or(&mut wildcard.head).push(literal);
        }
        wildcard
    }

    /// The pattern that matches `text` alone.
    pub(crate) fn escape(text: &str) -> String {
        text.replace('\\', r"\\").replace('*', r"\*")
    }

    pub(crate) fn head(&self) -> &str {
        &self.head
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let Some(text) = text.strip_prefix(&self.head) else { return false };
        let Some((last, middle)) = self.rest.split_last() else { return text.is_empty() };
        let tail = middle.iter().try_fold(text, |text, piece| Some(text.split_once(piece)?.1));
        tail.is_some_and(|tail| tail.ends_with(last))
    }
}
