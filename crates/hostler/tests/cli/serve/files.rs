use std::os::unix::fs::symlink;

use serde_json::json;

use super::each;
use crate::fake_with;
use crate::lab::Lab;
use crate::support::PNG;
use crate::support::server::Served;

const OCTETS: [(&str, &str); 1] = [("Content-Type", "application/octet-stream")];

#[test]
fn uploads_and_files_reach_the_model_and_come_back_as_blobs() {
    let lab = Lab::new("", &[("a", "", "capabilities.images = true")]);
    lab.write("work/notes.txt", "MARK-notes");
    let api = Served::start(&lab, &[]);
    let thread = api.thread(&json!({"cwd": lab.path("work")}));
    let upload = |name: &str| api.open(&format!("POST {thread}/uploads?name={name}"), &OCTETS, PNG);
    upload("../a.png").refused(400, "bad_file_name");
    let picture = upload("a%20b.png").json(201);
    let text = json!({"type": "text", "text": "[[recall]]"});
    let parts = json!([text, {"type": "upload", "id": picture["id"]}, {"type": "file", "path": "notes.txt"}]);
    assert_eq!(api.settled(&api.begin(&thread, &json!({"input": parts})))["text"], "MARK-notes");
    assert!(lab.last_prompt("a").contains("data:image/png"));

    let blob = lab.log("last").item("prompt")["attachments"][0]["blob"]["id"].clone();
    let blob = api.call(&format!("GET {thread}/blobs/{}", blob.as_str().unwrap()));
    assert_eq!(
        [blob.header("content-type"), blob.header("x-content-type-options")],
        ["image/png", "nosniff"]
    );
    assert_eq!(blob.bytes(200), PNG);
    api.call(&format!("GET {thread}/blobs/..%2Flog.jsonl")).refused(404, "blob_not_found");

    let other = format!("{}/turns", api.thread(&json!({})));
    api.post(&other, &json!({"input": parts})).refused(400, "unknown_upload");
    api.call(&format!("DELETE {thread}")).bytes(204);
    assert_eq!(std::fs::read_dir(lab.path("state/uploads")).unwrap().count(), 0);
}

#[test]
fn only_what_the_agent_could_read_in_its_folder_is_served() {
    let world = fake_with("deny = ['read(.env)']", "");
    for name in [
        "work/sub/page.html",
        "work/.env",
        "outside",
        "home/.claude/.credentials.json",
        "state/token",
    ] {
        world.write(name, "<b>");
    }
    symlink(world.path("outside"), world.path("work/link")).unwrap();
    assert!(world.command_of("mkfifo".as_ref(), &["pipe"]).status().unwrap().success());
    let api = Served::start(&world, &[]);
    let thread = api.thread(&json!({"cwd": world.path("work")}));
    let file = |thread: &str, path: &str| api.call(&format!("GET {thread}/file?path={path}"));

    let listed = api.get(&format!("{thread}/files"))["data"].take();
    assert_eq!(each(&listed, "name"), json!([".env", "link", "pipe", "sub"]));
    assert_eq!(each(&listed, "kind"), json!(["file", "other", "other", "folder"]));
    let page = file(&thread, "sub/page.html");
    assert_eq!(page.header("content-type"), "application/octet-stream");
    assert_eq!(page.bytes(200), b"<b>");
    for path in ["missing", "pipe", "sub"] {
        file(&thread, path).refused(404, "file_not_found");
    }

    let above = api.thread(&json!({"cwd": world.path("")}));
    let outside = world.path("outside");
    let outward = ["../outside", "../missing", outside.to_str().unwrap(), "link", ".env"]
        .map(|it| (&thread, it));
    let secret = ["state/token", "state/config.toml", "home/.claude/.credentials.json"]
        .map(|it| (&above, it));
    for (thread, path) in outward.into_iter().chain(secret) {
        file(thread, path).refused(403, "file_denied");
        let input = json!([{"type": "text", "text": "hi"}, {"type": "file", "path": path}]);
        api.post(&format!("{thread}/turns"), &json!({"input": input})).refused(403, "file_denied");
    }
    api.call(&format!("GET {thread}/files?path=..")).refused(403, "file_denied");
}
