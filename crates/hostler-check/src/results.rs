//! The verdicts of a check.

use std::fmt::Write;

use hostler_host::specimen::Specimen;
use serde::Serialize;

use crate::evidence::{Evidence, Miss};
use crate::{Recording, Rule, Selection};

#[derive(Debug, Serialize)]
pub struct Results {
    pub provider: String,
    /// It ran on the scripted model, and not on its own.
    pub scripted: bool,
    pub passed: usize,
    pub failed: usize,
    pub not_run: usize,
    pub rules: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub name: &'static str,
    /// What the rule asks.
    pub rule: &'static str,
    pub verdict: Verdict,
    /// What was seen, or why the rule could not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    NotRun,
}

impl Results {
    pub fn judge(specimen: &Specimen, recording: &Recording, selection: &Selection) -> Self {
        let evidence = Evidence::new(specimen, recording);
        let finding = |rule: &Rule| {
            let (verdict, message) = match (rule.judge)(&evidence) {
                Ok(()) => (Verdict::Passed, None),
                Err(Miss::Failed(seen)) => (Verdict::Failed, Some(seen)),
                Err(Miss::NotRun(why)) => (Verdict::NotRun, Some(why)),
            };
            let fix = (verdict == Verdict::Failed).then_some(rule.fix);
            Finding { name: rule.name, rule: rule.asks, verdict, message, fix }
        };
        let rules: Vec<_> = selection.rules().map(finding).collect();
        let count = |verdict| rules.iter().filter(|it| it.verdict == verdict).count();
        Self {
            provider: specimen.name.clone(),
            scripted: recording.header.scripted,
            passed: count(Verdict::Passed),
            failed: count(Verdict::Failed),
            not_run: count(Verdict::NotRun),
            rules,
        }
    }

    /// One suite, in which a rule that did not run is skipped.
    pub fn to_junit(&self) -> String {
        let Self { failed, not_run, rules, .. } = self;
        let (suite, tests) = (escape(&format!("hostler check {}", self.provider)), rules.len());
        let counts = format!(r#"tests="{tests}" failures="{failed}" errors="0""#);
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  \
             <testsuite name=\"{suite}\" {counts} skipped=\"{not_run}\">\n"
        );
        for Finding { name, rule, verdict, message, fix } in rules {
            let message = escape(message.as_deref().unwrap_or_default());
            let body = match verdict {
                Verdict::Passed => String::new(),
                Verdict::NotRun => format!(r#"<skipped message="{message}"/>"#),
                Verdict::Failed => {
                    let text = escape(&format!("{rule}\nFix: {}", fix.unwrap_or_default()));
                    format!(r#"<failure message="{message}">{text}</failure>"#)
                }
            };
            let case = format!(r#"<testcase classname="{suite}" name="{name}">{body}</testcase>"#);
            writeln!(xml, "    {case}").ok();
        }
        xml + "  </testsuite>\n</testsuites>\n"
    }
}

/// XML 1.0 cannot hold most control characters in any form.
fn escape(text: &str) -> String {
    let escape_one = |character: char| match character {
        '&' | '<' | '>' | '"' | '\n' | '\t' => format!("&#{};", u32::from(character)),
        '\u{fffe}' | '\u{ffff}' => character.escape_default().to_string(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(escape_one).collect()
}
