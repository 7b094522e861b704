//! Text files as people save them.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

const MAX_BYTES: u64 = 16 << 20;

pub(crate) struct TextFile {
    /// Without a byte order mark.
    pub text: String,
    pub has_mark: bool,
    /// Writing `text` back would change no other byte.
    pub is_utf8: bool,
}

/// Blocks.
pub(crate) fn read(path: &Path) -> io::Result<TextFile> {
    decode(&bytes(path)?)
}

/// Refuses what is no plain file, since a pipe or a device may never end. Blocks.
pub(super) fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    let found = fs_err::metadata(path)?;
    if !found.is_file() {
        let what = if found.is_dir() { "a folder" } else { "no plain file" };
        return Err(io::Error::other(format!("{} is {what}", path.display())));
    }
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("{} is over 16 MiB", path.display())));
    }
    Ok(bytes)
}

pub(super) fn decode(bytes: &[u8]) -> io::Result<TextFile> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "the file is not text"));
    }
    let has_mark = Encoding::for_bom(bytes).is_some();
    Ok(TextFile { text: text.into_owned(), has_mark, is_utf8: encoding == UTF_8 && !is_malformed })
}
