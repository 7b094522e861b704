//! Questions and plans that a row describes.

use hostler_agents::Acp;
use hostler_provider::{Agent, Reply};
use serde_json::{Value, json};

use super::{Script, running_row};
use crate::harness::Session;

const ROW: &str = r#"
[questions._many]
each = "/asks"
text = "/q"
id = "/n"
multiple = "/any"
options = "/of"
label = "/name"
value = "/code"
answer = { n = "{id}", codes = "{choices}" }
answered.all = "{answers}"
denied.skipped = "because {reason}"
cancelled = {}

[questions._one]
text = "/q"
options = "/of"
answered.said = "{choice}"
cancelled.gone = true

[plans._plan]
text = "/steps/*"
title = "/name"
approved.go = true
denied.why = "{reason}"
cancelled.go = false
"#;

fn ask(method: &str, params: &Value, reply: Reply) -> (Session, Value) {
    let mut session = running_row(ROW);
    session.frame(json!({"id": 7, "method": method, "params": params})).reply("7", reply);
    let response = session.sent().into_iter().find(|line| line["id"] == 7).unwrap().clone();
    (session, response)
}

fn answers(pairs: &[(&str, &str)]) -> Reply {
    Reply::Answers(pairs.iter().map(|&(id, text)| (id.into(), vec![text.into()])).collect())
}

#[test]
fn answers_go_back_in_the_agents_own_terms() {
    let options = json!([{"name": "Red", "code": 1}, {"name": "Blue", "code": 2}]);
    let many = json!({"asks": [{"n": 5, "q": "Colour?", "any": true, "of": options}, {"n": 6, "q": "Name?"}]});
    let all = json!([{"n": 5, "codes": [2]}, {"n": 6, "codes": ["{id} \"x\""]}]);
    for (reply, result) in [
        (answers(&[("1", "Blue"), ("2", "{id} \"x\"")]), json!({"all": all})),
        (Reply::Unanswered("away".into()), json!({"skipped": "because away"})),
        (Reply::Cancelled, json!({})),
    ] {
        let (session, response) = ask("_many", &many, reply);
        let asked = session.asks().remove(0).questions;
        let forms: Vec<_> = asked.iter().map(|it| (it.multiple, it.free_text)).collect();
        assert_eq!((forms, &response["result"]), (vec![(true, false), (false, true)], &result));
    }
    let one = json!({"q": "Colour?", "of": ["Red", "Blue"]});
    assert_eq!(ask("_one", &one, answers(&[("1", "Red")])).1["result"], json!({"said": "Red"}));
    assert_eq!(ask("_one", &one, Reply::Deny("no".into())).1["result"], json!({"gone": true}));
}

#[test]
fn params_that_do_not_fit_are_refused_and_never_left_waiting() {
    for params in [json!(null), json!({"asks": []}), json!({"asks": [{"of": []}]})] {
        let (session, response) = ask("_many", &params, Reply::Cancelled);
        assert_eq!((session.asks().len(), &response["error"]["code"]), (0, &json!(-32602)));
    }
}

#[test]
fn a_plan_is_approved_rejected_or_left() {
    let params = json!({"name": "Tidy", "steps": ["a\n", "b\n"]});
    for (reply, result) in [
        (Reply::Allow, json!({"go": true})),
        (Reply::Deny("shorter".into()), json!({"why": "shorter"})),
        (Reply::Unanswered("away".into()), json!({"go": false})),
    ] {
        let (session, response) = ask("_plan", &params, reply);
        assert_eq!(session.items()[0].fields.text.as_deref(), Some("a\nb\n"));
        assert_eq!(response["result"], result);
    }
}

#[test]
fn a_name_that_has_no_value_is_refused() {
    let row = toml::from_str(&ROW.replace("{choice}", "{answers}")).unwrap();
    let bad = Acp::default().with_row(&row).err().unwrap();
    assert_eq!(bad.path, ["questions", "_one"]);
    assert!(bad.problem.contains("`{answers}`"));
}
