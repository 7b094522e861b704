//! The body of a model's reply, as server-sent events or as one document, in each API.
#![no_main]

use hostler_models::Api;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    for api in [Api::Messages, Api::Responses, Api::Chat] {
        hostler_models::fuzzing::read_reply(api, body);
    }
});
