use std::fmt;

use serde_json::Value;

pub(crate) struct Output {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        let end =
            &self.stdout[self.stdout.ceil_char_boundary(self.stdout.len().saturating_sub(8000))..];
        assert_eq!(self.code, Some(code), "\nstdout:\n{end}\nstderr:\n{}", self.stderr);
        self
    }

    /// Leaves out a line that the death of the process cut short.
    pub(crate) fn events(&self) -> Events {
        let whole = self.stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        Events(whole.map(|line| serde_json::from_str(line).unwrap()).collect())
    }
}

impl Output {
    /// Of `hostler check --json`.
    #[track_caller]
    pub(crate) fn unpassed_rules(&self) -> Findings {
        let results: Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        let rules = results["rules"].as_array().expect(&self.stdout);
        Findings(rules.iter().filter(|rule| rule["verdict"] != "passed").cloned().collect())
    }

    /// No rule failed, and just these rules and groups did not run. One with a `?` may have, if its moment came.
    #[track_caller]
    pub(crate) fn passes_all_but(self, not_run: &str) {
        let found = self.unpassed_rules();
        let is_certain = |rule: &&str| !not_run.contains(&format!("{rule}?"));
        let named = not_run.split_whitespace().map(|it| it.replace('?', "")).collect();
        let expected = hostler_check::Selection::of(named).unwrap();
        let expected = expected.rules().map(|rule| rule.name).filter(is_certain);
        let is_right = found.names("failed").is_empty()
            && found.names("not_run").into_iter().filter(is_certain).eq(expected);
        assert!(is_right, "{found:?}");
        self.exits(0);
    }
}

pub(crate) struct Findings(Vec<Value>);

impl Findings {
    pub(crate) fn names(&self, verdict: &str) -> Vec<&str> {
        let found = self.0.iter().filter(|rule| rule["verdict"] == verdict);
        found.map(|rule| rule["name"].as_str().unwrap()).collect()
    }
}

impl fmt::Debug for Findings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|rule| {
            write!(formatter, "\n{} {}: {}", rule["verdict"], rule["name"], rule["message"])
        })
    }
}

/// Events as plain JSON, so that tests see the names that users see.
pub(crate) struct Events(pub(crate) Vec<Value>);

impl Events {
    pub(crate) fn of(&self, kind: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event["type"] == kind).collect()
    }

    #[track_caller]
    pub(crate) fn last(&self, kind: &str) -> &Value {
        self.of(kind).pop().unwrap_or_else(|| panic!("no {kind} in {self:?}"))
    }

    #[track_caller]
    pub(crate) fn end(&self) -> &Value {
        self.last("turn.ended")
    }

    #[track_caller]
    pub(crate) fn text(&self) -> &str {
        self.end()["text"].as_str().unwrap()
    }

    pub(crate) fn thread(&self) -> &str {
        self.0[0]["thread"].as_str().unwrap()
    }

    /// The last ended item of this kind.
    #[track_caller]
    pub(crate) fn item(&self, kind: &str) -> &Value {
        let mut items = self.of("item.ended").into_iter().map(|event| &event["item"]);
        items
            .rfind(|item| item["kind"] == kind)
            .unwrap_or_else(|| panic!("no {kind} item in {self:?}"))
    }

    /// The deltas of all items of this kind, joined.
    pub(crate) fn streamed(&self, kind: &str) -> String {
        let deltas = self.of("item.delta").into_iter().filter(|delta| delta["kind"] == kind);
        deltas.map(|delta| delta["text"].as_str().unwrap()).collect()
    }

    pub(crate) fn has_notice(&self, code: &str) -> bool {
        self.of("notice").iter().any(|notice| notice["code"] == code)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|event| write!(formatter, "\n{:.600}", event.to_string()))
    }
}
