//! The `[[verb argument]]` syntax, and the parts of the language that model and agent share.

use std::time::Duration;

const MAX_DELTAS: usize = 10_000_000;
const MAX_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("bad directive [[{verb}]]: {problem}")]
pub(crate) struct ScriptError {
    verb: String,
    pub(crate) problem: Problem,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("there is no such directive")]
    Unknown,
    #[error("the closing ]] is missing")]
    Unclosed,
    #[error("{0} is missing")]
    Missing(&'static str),
    #[error("{name} must be {expected}, not {found:?}")]
    Invalid { name: &'static str, expected: String, found: String },
    #[error("{0:?} is one argument too many")]
    Extra(String),
}

impl Problem {
    pub(crate) fn invalid(name: &'static str, expected: impl Into<String>, found: &str) -> Self {
        Self::Invalid { name, expected: expected.into(), found: found.into() }
    }
}

/// A directive as written, before its verb has a meaning.
#[derive(Debug, PartialEq)]
pub(crate) struct Written<'a> {
    pub(crate) verb: &'a str,
    pub(crate) argument: &'a str,
    closed: bool,
}

impl Written<'_> {
    /// Gives the directive its meaning through `read`, which must use up the arguments.
    pub(crate) fn parse<T>(
        &self,
        read: impl FnOnce(&str, &mut Arguments) -> Result<T, Problem>,
    ) -> Result<T, ScriptError> {
        let mut arguments = Arguments(self.argument);
        let problem = match (read(self.verb, &mut arguments), arguments.0.trim()) {
            (Err(Problem::Unknown), _) => Problem::Unknown,
            _ if !self.closed => Problem::Unclosed,
            (Err(problem), _) => problem,
            (Ok(directive), "") => return Ok(directive),
            (Ok(_), extra) => Problem::Extra(extra.into()),
        };
        Err(ScriptError { verb: self.verb.into(), problem })
    }
}

/// The directives in `text`. Brackets with no verb right behind them, as in `[[ -f x ]]`, are text.
pub(crate) fn scan(mut text: &str) -> Vec<Written<'_>> {
    let mut found = Vec::new();
    while let Some((_, opened)) = text.split_once("[[") {
        let (verb, rest) = split_where(opened.trim_start_matches('['), |c| !c.is_ascii_lowercase());
        text = rest;
        let verb_ends = rest.starts_with(char::is_whitespace) || rest.starts_with("]]");
        if verb.is_empty() || !verb_ends {
            continue;
        }
        let Some(close) = rest.find("]]") else {
            found.push(Written { verb, argument: after_separator(rest), closed: false });
            break;
        };
        // The last two brackets of a run close the directive, so an argument may end in one.
        let (brackets, after) = split_where(rest.split_at(close).1, |c| c != ']');
        let (argument, _) = rest.split_at(close + brackets.len() - 2);
        found.push(Written { verb, argument: after_separator(argument), closed: true });
        text = after;
    }
    found
}

fn split_where(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

fn after_separator(text: &str) -> &str {
    text.strip_prefix(char::is_whitespace).unwrap_or(text)
}

/// What is left of a directive's arguments. Each method takes from the front.
pub(crate) struct Arguments<'a>(&'a str);

impl Arguments<'_> {
    /// Everything, exactly as written.
    pub(crate) fn rest(&mut self) -> String {
        std::mem::take(&mut self.0).into()
    }

    /// Everything, which must not be blank.
    pub(crate) fn text(&mut self, name: &'static str) -> Result<String, Problem> {
        Some(self.rest()).filter(|text| !text.trim().is_empty()).ok_or(Problem::Missing(name))
    }

    /// One word, or a JSON string for a value that holds spaces.
    pub(crate) fn word(&mut self, name: &'static str) -> Result<String, Problem> {
        let text = self.0.trim_start();
        let (word, rest) = if text.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
            let word = strings.next().and_then(Result::ok);
            let word =
                word.ok_or_else(|| Problem::invalid(name, "a word or a JSON string", text))?;
            (word, text.get(strings.byte_offset()..).unwrap_or_default())
        } else {
            let (word, rest) = split_where(text, char::is_whitespace);
            (word.to_owned(), rest)
        };
        self.0 = after_separator(rest);
        if word.is_empty() { Err(Problem::Missing(name)) } else { Ok(word) }
    }

    /// One word that `convert` accepts; `expected` says which those are.
    pub(crate) fn value<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        convert: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, Problem> {
        let word = self.word(name)?;
        convert(&word).ok_or_else(|| Problem::invalid(name, expected, &word))
    }

    pub(crate) fn count(&mut self, name: &'static str, max: usize) -> Result<usize, Problem> {
        let expected = format!("a whole number from 0 to {max}");
        self.value(name, &expected, |word| word.parse().ok().filter(|count| *count <= max))
    }

    pub(crate) fn pause(&mut self) -> Result<Duration, Problem> {
        self.value("MS", &format!("a number from 0 to {}", MAX_PAUSE.as_millis()), |word| {
            let pause = Duration::try_from_secs_f64(word.parse::<f64>().ok()? / 1000.0).ok()?;
            (pause <= MAX_PAUSE).then_some(pause)
        })
    }
}

/// A run of text deltas and the pause before each.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Deltas {
    pub(crate) pause: Duration,
    source: Source,
}

#[derive(Debug, Clone, PartialEq)]
enum Source {
    Listed(Vec<String>),
    Numbered(usize),
    Clock(usize),
}

impl Deltas {
    pub(crate) fn listed(pieces: impl IntoIterator<Item: Into<String>>, pause: Duration) -> Self {
        Self { pause, source: Source::Listed(pieces.into_iter().map(Into::into).collect()) }
    }

    pub(crate) fn one(text: impl Into<String>) -> Self {
        Self::listed([text], Duration::ZERO)
    }

    /// The arguments of `[[stream N MS]]`.
    pub(crate) fn numbered(arguments: &mut Arguments) -> Result<Self, Problem> {
        let source = Source::Numbered(arguments.count("N", MAX_DELTAS)?);
        Ok(Self { source, pause: arguments.pause()? })
    }

    /// The arguments of `[[clock N MS]]`.
    pub(crate) fn clock(arguments: &mut Arguments) -> Result<Self, Problem> {
        let source = Source::Clock(arguments.count("N", MAX_DELTAS)?);
        Ok(Self { source, pause: arguments.pause()? })
    }

    pub(crate) fn len(&self) -> usize {
        match &self.source {
            Source::Listed(pieces) => pieces.len(),
            Source::Numbered(count) | Source::Clock(count) => *count,
        }
    }

    /// Whether deltas may be made ahead of the moment that they are sent.
    pub(crate) fn can_batch(&self) -> bool {
        self.pause.is_zero() && !matches!(self.source, Source::Clock(_))
    }

    pub(crate) fn text(&self, index: usize) -> String {
        match &self.source {
            Source::Listed(pieces) => pieces.get(index).cloned().unwrap_or_default(),
            Source::Numbered(_) => format!("w{index} "),
            Source::Clock(_) => {
                let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
                format!("{} ", i128::from(now.tv_sec) * 1_000_000_000 + i128::from(now.tv_nsec))
            }
        }
    }
}

/// The answer to `[[recall]]`: each `MARK-xyz` word in `text` once, sorted.
pub(crate) fn recall(text: &str) -> String {
    let names = text
        .split("MARK-")
        .skip(1)
        .map(|rest| split_where(rest, |c| !c.is_ascii_lowercase() && !c.is_ascii_digit()).0);
    let mut marks: Vec<_> =
        names.filter(|name| !name.is_empty()).map(|name| format!("MARK-{name}")).collect();
    marks.sort();
    marks.dedup();
    if marks.is_empty() { "nothing".into() } else { marks.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<(&str, &str)> {
        scan(text).iter().map(|written| (written.verb, written.argument)).collect()
    }

    #[test]
    fn finds_directives_among_other_text() {
        assert_eq!(pairs("é [[say  a\nb ]] and [[cut]]"), [("say", " a\nb "), ("cut", "")]);
        assert_eq!(pairs("[[say a[0]]][[[cut]]"), [("say", "a[0]"), ("cut", "")]);
        assert_eq!(pairs("[[ -f x ]] [[1, 2]] [[a.b]] [[Page one]] [["), []);
    }

    #[test]
    fn a_quoted_word_may_hold_spaces() {
        let mut arguments = Arguments(r#""a \"b\"\n" c  d"#);
        assert_eq!(arguments.word("PATH").unwrap(), "a \"b\"\n");
        assert_eq!(arguments.word("OLD").unwrap(), "c");
        assert_eq!(arguments.rest(), " d");
    }

    #[test]
    fn errors_name_the_cause() {
        for (text, cause) in [
            ("[[stream 1 2", "the closing ]] is missing"),
            ("[[stream 1]]", "MS is missing"),
            ("[[stream -1 0]]", "N must be a whole number from 0 to 10000000, not \"-1\""),
            ("[[stream 1 NaN]]", "MS must be a number from 0 to 3600000, not \"NaN\""),
            ("[[stream 1 1e99]]", "MS must be a number from 0 to 3600000, not \"1e99\""),
            ("[[stream \"1 2]]", "N must be a word or a JSON string, not \"\\\"1 2\""),
            ("[[stream 1 2 3]]", "\"3\" is one argument too many"),
        ] {
            let error = scan(text)[0].parse(|_, arguments| Deltas::numbered(arguments));
            assert_eq!(
                error.unwrap_err().to_string(),
                format!("bad directive [[stream]]: {cause}")
            );
        }
    }

    #[test]
    fn a_directive_is_read_back_whatever_text_follows_it() {
        let pieces = ["[[", "]]", "[", "]", "say", " ", "\u{a0}", "é", "\"", "\\", "\n", "🐎"];
        let mut random = fastrand::Rng::with_seed(1);
        let mut junk = || (0..12).map(|_| random.choice(pieces).unwrap()).collect::<String>();
        for _ in 0..5000 {
            let argument = junk().replace(']', "");
            let text = format!("[[say {argument}]] {}", junk());
            assert_eq!(pairs(&text)[0], ("say", argument.as_str()));
            for written in scan(&text) {
                let parsed = written.parse(|_, arguments| arguments.word("W"));
                assert!(!parsed.is_ok_and(|word| word.is_empty()), "{text:?}");
            }
        }
    }

    #[test]
    fn recall_sorts_and_drops_repeats() {
        assert_eq!(recall("MARK-b2, xMARK-a\nMARK-b2 MARK- MARK-É"), "MARK-a MARK-b2");
        assert_eq!(recall("none here"), "nothing");
    }
}
