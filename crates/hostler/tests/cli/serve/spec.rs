use std::path::Path;

use crate::fake;
use crate::support::server::Served;

#[test]
fn the_committed_spec_is_fresh() {
    let world = fake();
    let served = Served::start(&world, &[]).get("/v1/openapi.json");
    let fresh = serde_json::to_string_pretty(&served).unwrap() + "\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../openapi.json");
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &fresh).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap() == fresh,
        "openapi.json is stale: run `UPDATE_SCHEMAS=1 cargo test -p hostler --test cli serve::spec`"
    );
}
