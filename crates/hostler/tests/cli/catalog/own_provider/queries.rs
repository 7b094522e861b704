//! Models and limits.

use super::*;

#[tokio::test]
async fn a_selection_is_completed_against_the_catalog() {
    let stage = Stage::new(
        "[providers.own]
         extends = 'tool'
         context_window = 50
         models = [{ id = 'big-1', aliases = ['b'], thinking = 'switch' }, { id = 'x', context_window = 7 }]
         [providers.far]
         extends = 'tool'
         base_url = 'http://far.invalid'
         models = ['first']",
    );
    for (provider, options, wanted) in [
        ("tool", &[][..], "- 0 !0"),
        ("tool:default", &[("thinking", "true")], "- 0 thinking=true !0"),
        ("tool:BIG", &[], "big-1 1000 thinking=high !0"),
        (
            "tool:big",
            &[("thinking", "low"), ("fast", "true")],
            "big-1 1000 fast=true thinking=low !0",
        ),
        (
            "tool:big",
            &[("thinking", "max"), ("fast", "yes"), ("x", "1")],
            "big-1 1000 thinking=high !3",
        ),
        ("tool:old-1", &[("thinking", "500")], "old-1 0 !1"),
        ("tool:custom", &[("thinking", "false")], "custom 0 thinking=false !0"),
        ("own:b", &[("thinking", "true"), ("fast", "true")], "big-1 50 fast=true thinking=true !0"),
        ("own:x", &[], "x 7 !0"),
        ("own:big", &[], "big 50 thinking=high !0"),
        ("far", &[], "first 0 !0"),
        ("far:big-1", &[], "big-1 0 !0"),
    ] {
        assert_eq!(stage.selection(provider, options).await, wanted, "{provider} {options:?}");
    }
    assert_eq!(stage.sessions(), 0, "no turn asks for models");
}

#[tokio::test]
async fn the_newer_of_discovery_and_catalog_holds_and_a_failure_changes_nothing() {
    let mut stage = Stage::new("[providers.tool]\nkey.env = 'TOOL_KEY'");
    let (lookup, shipped) = (only("tool"), (ModelSource::Catalog, strings(&["big-1", "old-1"])));
    stage.answers(Report::QueryFailed(
        Failure::new(ErrorCategory::Auth, format!("bad {KEY}")).into(),
    ));
    assert_eq!(stage.ids(&lookup).await, shipped);
    let error = stage.client().models(&lookup).await.unwrap().remove(0).discovery_error;
    assert_eq!(error.unwrap().message, "bad [redacted]");

    let newest = ModelInfo::new("big-2")
        .with_aliases(strings(&["big"]))
        .with_default(true)
        .with_context_window(2000)
        .thinking_by(Thinking::Switch, &[], Some("true"));
    let known = ModelInfo::new("big-1").thinking_by(Thinking::Levels, &["max"], Some("max"));
    stage.answers(Report::Models(vec![newest, known]));
    for _ in 0..2 {
        assert_eq!(
            stage.ids(&lookup).await,
            (ModelSource::Discovered, strings(&["big-2", "big-1"]))
        );
        assert_eq!(stage.sessions(), 3);
    }
    assert_eq!(stage.selection("tool:big", &[]).await, "big-2 2000 thinking=true !0");
    assert_eq!(stage.selection("tool", &[]).await, "- 2000 !0");
    assert_eq!(stage.selection("tool", &[("thinking", "x")]).await, "- 2000 thinking=true !1");
    assert_eq!(stage.selection("tool:big-1", &[]).await, "big-1 1000 thinking=max !0");

    stage.tool.declaration.catalog.as_mut().unwrap().as_of = jiff::Timestamp::now().into();
    assert_eq!(stage.selection("tool:big", &[]).await, "big-1 1000 thinking=high !0");
}

#[tokio::test]
async fn models_are_asked_for_in_a_workspace_only_if_that_is_declared_and_trusted() {
    let mut stage = Stage::new("");
    stage.answers(Report::Models(vec![ModelInfo::new("m")]));
    let work = stage.world.path("work");
    for (declared, trusted, sessions) in [(false, true, 1), (true, false, 1), (true, true, 2)] {
        stage.tool.declaration.models_per_workspace = declared;
        stage.client().set_trust(&work, trusted).unwrap();
        stage.ids(&only("tool").with_cwd(work.clone())).await;
        let setups = stage.tool.setups.lock().unwrap();
        assert_eq!(
            (setups.len(), setups.last().unwrap().cwd == work),
            (sessions, declared && trusted)
        );
    }
}

#[tokio::test]
async fn limits_are_cached_and_only_a_subscription_has_them() {
    let stage = Stage::new("[providers.keyed]\nextends = 'tool'\nkey.env = 'TOOL_KEY'");
    let limits = async |lookup: Lookup| {
        let limits = stage.client().limits(&lookup).await.unwrap().remove(0);
        (limits.status, limits.windows.iter().map(|window| window.used_percent).collect::<Vec<_>>())
    };
    let window = |used: Option<f64>| LimitWindow::new("w", "w").with_used_percent(used);
    stage.answers(Report::Limits(
        [Some(12.5), None, Some(f64::NAN), Some(104.0)].map(window).into(),
    ));
    let known = (LimitStatus::Known, vec![Some(12.5), None, None, Some(100.0)]);
    assert_eq!(limits(only("tool")).await, known);
    assert_eq!(limits(only("keyed")).await, (LimitStatus::Unknown, vec![]));
    stage.answers(Report::QueryFailed(Failure::new(ErrorCategory::Auth, "refused").into()));
    assert_eq!((limits(only("tool")).await, stage.sessions()), (known, 1));
    assert_eq!(limits(only("tool").with_refresh(true)).await, (LimitStatus::SignedOut, vec![]));
    stage.answers(Report::Limits(Vec::new()));
    assert_eq!(limits(only("tool").with_refresh(true)).await, (LimitStatus::Unknown, vec![]));
}

#[tokio::test]
async fn a_server_can_run_lookups_as_tasks() {
    let stage = Stage::new("");
    stage.answers(Report::QueryFailed(Failure::new(ErrorCategory::Unknown, "no").into()));
    let (client, all) = (stage.client(), Lookup::default());
    let task = tokio::spawn(async move {
        let mut diagnosis = client.diagnose(None).await?.remove(0);
        client.try_provider(&mut diagnosis).await;
        assert_eq!(diagnosis.error, None);
        let (models, limits) = (client.models(&all).await?, client.limits(&all).await?);
        Ok::<_, Box<Failure>>([
            client.probe_providers(&all).await?.len(),
            models.len(),
            limits.len(),
        ])
    });
    assert_eq!(task.await.unwrap().unwrap(), [1; 3]);
}
