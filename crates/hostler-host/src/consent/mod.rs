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

    /// What changes whenever its content does. An error completes "the file …".
    fn stamp(&self) -> Result<Stamp, String> {
        let target = self.path.canonicalize().map_err(unreadable)?;
        if target != self.target {
            let (now, then) = (target.display(), self.target.display());
            return Err(format!("now leads to {now}, but {then} was allowed"));
        }
        let file = target.metadata().map_err(unreadable)?;
        Ok((file.ctime(), file.ctime_nsec(), file.dev(), file.ino(), file.len()))
    }

    fn check_content(&self) -> Result<(), String> {
        let is_same = sha256(&self.target).map_err(unreadable)? == self.sha256;
        is_same.then_some(()).ok_or_else(|| "has changed since it was allowed".to_owned())
    }
}

/// The time of change comes first.
type Stamp = (i64, i64, u64, u64, u64);

fn unreadable(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "is gone".to_owned(),
        kind => format!("cannot be read ({kind})"),
    }
}

/// What a provider may start, if the user did not name its program in the config.
#[derive(Debug)]
pub(crate) struct Consent {
    files: Vec<PinnedFile>,
    /// A JSON file with more of them, too many to read with every config.
    list: Option<PathBuf>,
    /// How to allow it again.
    hint: String,
    cache: PathBuf,
}

impl Consent {
    pub(crate) fn new(home: &Home, files: Vec<PinnedFile>, hint: impl Into<String>) -> Self {
        Self { files, list: None, hint: hint.into(), cache: home.cache() }
    }

    pub(crate) fn listed(home: &Home, list: PathBuf, hint: String) -> Self {
        Self { list: Some(list), ..Self::new(home, Vec::new(), hint) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(list) = &self.list {
            let read = std::fs::read(list).and_then(|json| Ok(serde_json::from_slice(&json)?));
            let files: Vec<_> = read.map_err(|error| self.refusal(list, &unreadable(error)))?;
            self.check_all(&files)?;
        }
        self.check_all(&self.files)
    }

    /// The files are read only if the inode, size or time of change of one is new.
    fn check_all(&self, files: &[PinnedFile]) -> Result<()> {
        let stamp = |file: &PinnedFile| file.stamp().map_err(|why| self.refusal(&file.path, &why));
        let stamps = files.iter().map(stamp).collect::<Result<Vec<_>>>()?;
        let Some(&(last_change, ..)) = stamps.iter().max() else { return Ok(()) };
        let digest = |text: String| hex(ring::digest::digest(&SHA256, text.as_bytes()));
        let memo = self.cache.join(format!("digest-{}", digest(format!("{files:?}"))));
        let stamps = digest(format!("{stamps:?}"));
        if std::fs::read(&memo).is_ok_and(|known| known == stamps.as_bytes()) {
            return Ok(());
        }
        let is_settled = jiff::Timestamp::now().as_second() - last_change >= SETTLED_AFTER_SECONDS;
        for file in files {
            file.check_content().map_err(|why| self.refusal(&file.path, &why))?;
        }
        if is_settled {
            create_private_dir(&self.cache).and_then(|()| std::fs::write(memo, stamps)).ok();
        }
        Ok(())
    }

    fn refusal(&self, file: &Path, problem: &str) -> Box<Failure> {
        Failure::new(ErrorCategory::NotAuthorized, format!("{} {problem}", file.display()))
            .with_code("program_changed".to_owned())
            .with_hint(self.hint.clone())
            .into()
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
