//! A yes is for one file's content. This holds a program to it before each launch.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hostler_protocol::{ErrorCategory, Failure};
use ring::digest::{Context, Digest, SHA256};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::home::{Home, create_private_dir};

/// A file that changed this recently could change again and keep its time of change.
const SETTLED_AFTER_SECONDS: i64 = 2;

/// A file as it was when the user allowed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PinnedFile {
    /// What is started.
    pub path: PathBuf,
    /// The same, with links resolved.
    pub target: PathBuf,
    pub sha256: String,
}

impl PinnedFile {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        let target = fs_err::canonicalize(path)?;
        Ok(Self { path: path.to_owned(), sha256: sha256(&target)?, target })
    }

    /// The error completes "the file …".
    fn check(&self, cache: &Path) -> Result<(), String> {
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => "is gone".to_owned(),
            kind => format!("cannot be read ({kind})"),
        };
        let target = self.path.canonicalize().map_err(unreadable)?;
        if target != self.target {
            let (now, then) = (target.display(), self.target.display());
            return Err(format!("now leads to {now}, but {then} was allowed"));
        }
        let file = target.metadata().map_err(unreadable)?;
        let stamp =
            format!("{:?}", (file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        let name = [target.as_os_str().as_encoded_bytes(), self.sha256.as_bytes()].concat();
        let memo = cache.join(format!("digest-{}", hex(ring::digest::digest(&SHA256, &name))));
        if std::fs::read(&memo).is_ok_and(|known| known == stamp.as_bytes()) {
            return Ok(());
        }
        let is_settled = jiff::Timestamp::now().as_second() - file.ctime() >= SETTLED_AFTER_SECONDS;
        if sha256(&target).map_err(unreadable)? != self.sha256 {
            return Err("has changed since it was allowed".to_owned());
        }
        if is_settled {
            create_private_dir(cache).and_then(|()| std::fs::write(memo, stamp)).ok();
        }
        Ok(())
    }
}

/// What a provider may start, if the user did not name its program in the config.
#[derive(Debug)]
pub(crate) struct Consent {
    files: Vec<PinnedFile>,
    /// How to allow it again.
    hint: String,
    cache: PathBuf,
}

impl Consent {
    pub(crate) fn new(home: &Home, files: Vec<PinnedFile>, hint: impl Into<String>) -> Self {
        Self { files, hint: hint.into(), cache: home.cache() }
    }

    /// A file is read only if its inode, size or time of change is new.
    pub(crate) fn check(&self) -> Result<()> {
        for file in &self.files {
            file.check(&self.cache).map_err(|problem| {
                let message = format!("{} {problem}", file.path.display());
                Failure::new(ErrorCategory::NotAuthorized, message)
                    .with_code("program_changed".to_owned())
                    .with_hint(self.hint.clone())
            })?;
        }
        Ok(())
    }
}

/// Of a regular file, in hex.
pub(crate) fn sha256(path: &Path) -> io::Result<String> {
    if !fs_err::metadata(path)?.is_file() {
        return Err(io::Error::other(format!("{} is no regular file", path.display())));
    }
    let (mut file, mut context) = (fs_err::File::open(path)?, Context::new(&SHA256));
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(context.finish())),
            count => context.update(&buffer[..count]),
        }
    }
}

pub(crate) fn hex(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
