//! What the fuzz targets call.

use crate::api::{Api, Reader};

/// Panics if the result depends on how the reads fall.
pub fn read_reply(api: Api, body: &[u8]) {
    let read = |size| {
        let mut reader = Reader::new(api);
        body.chunks(size).try_for_each(|read| reader.feed(read, &mut Vec::new()))?;
        reader.finish()
    };
    assert_eq!(read(usize::MAX), read(body.len() % 7 + 1));
}
