//! hostler's own log, and its spans.

use crate::fake;
use crate::support::eventually;

#[test]
fn the_log_stays_off_stdout_and_holds_no_prompt() {
    let mut world = fake();
    world.set("HOSTLER_LOG", "trace");
    let output =
        world.hostler(&["run", "--mode", "full", "[[shell echo PRIVATE]] [[say PRIVATE]]"]);
    assert_eq!(output.exits(0).stdout.trim(), "PRIVATE");
    let path = format!("state/threads/{}/runner.log", world.thread_ids()[0]);
    eventually("the runner says that it leaves", || world.read(&path).contains("runner leaves"));
    let log = world.read(&path);
    assert!(log.contains("turn ended") && !log.contains("PRIVATE"), "{log}");

    world.set("HOSTLER_LOG", "loud");
    assert!(world.hostler(&["threads"]).exits(2).stderr.contains("HOSTLER_LOG"));
    world.set("HOSTLER_LOG", "off");
}

#[cfg(feature = "otel")]
mod spans {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpListener;
    use std::sync::mpsc::{Receiver, channel};
    use std::time::Duration;

    use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
    use opentelemetry_proto::tonic::common::v1::any_value::Value;
    use opentelemetry_proto::tonic::trace::v1::Span;
    use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
    use prost::Message;

    use crate::fake;

    /// Gives its address, and the head and body of each request.
    fn collector() -> (String, Receiver<(String, Vec<u8>)>) {
        let (listener, (sender, exports)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (mut reader, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while reader.read_line(&mut head).unwrap() > 2 {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.unwrap().parse().unwrap()];
                reader.read_exact(&mut body).unwrap();
                let reply = b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
                reader.get_mut().write_all(reply).unwrap();
                sender.send((head, body)).ok();
            }
        });
        (url, exports)
    }

    fn attribute(span: &Span, name: &str) -> Option<Value> {
        span.attributes.iter().find(|it| it.key == name)?.value.clone()?.value
    }

    #[test]
    fn a_turn_and_its_tools_reach_the_collector_without_their_text() {
        let ((url, exports), mut world) = (collector(), fake());
        world.set("OTEL_EXPORTER_OTLP_ENDPOINT", &url);
        world.set("OTEL_EXPORTER_OTLP_HEADERS", "x-team=made-up");
        let prompt =
            "[[shell echo PRIVATE; exit 3]] [[usage 7]] [[env OTEL_EXPORTER_OTLP_HEADERS]]";
        let events = world.run(&["--mode", "full", prompt]).exits(0).events();
        assert_eq!(events.text(), "unset");

        let mut spans = Vec::<Span>::new();
        while spans.len() < 2 {
            let (head, body) = exports.recv_timeout(Duration::from_secs(90)).unwrap();
            assert!(head.starts_with("POST /v1/traces ") && head.contains("x-team: made-up"));
            assert!(!String::from_utf8_lossy(&body).contains("PRIVATE"));
            let export = ExportTraceServiceRequest::decode(&*body).unwrap();
            let scopes = export.resource_spans.into_iter().flat_map(|it| it.scope_spans);
            spans.extend(scopes.flat_map(|it| it.spans));
        }
        let [tool, turn] = spans.as_slice() else { panic!("{spans:?}") };
        let text = |text: &str| Some(Value::StringValue(text.to_owned()));
        assert_eq!([&turn.name, &tool.name], ["invoke_agent fake", "execute_tool command"]);
        assert_eq!((&tool.trace_id, &tool.parent_span_id), (&turn.trace_id, &turn.span_id));
        assert_eq!(attribute(turn, "gen_ai.conversation.id"), text(events.thread()));
        assert_eq!(attribute(turn, "gen_ai.usage.input_tokens"), Some(Value::IntValue(7)));
        assert_eq!([turn, tool].map(|it| attribute(it, "error.type")), [None, text("failed")]);
        assert_eq!(tool.status.as_ref().unwrap().code(), StatusCode::Error);
    }
}
