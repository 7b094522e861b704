//! Unpacks a download, within limits and within its folder.
//!
//! Links are made last, when every folder and file exists, so nothing is ever written through one.

use std::cell::Cell;
use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use fs_err::File;
use tar::EntryType;

use crate::home::create_private_dir;

const MAX_DEPTH: usize = 64;
const MAX_LINK_BYTES: u64 = 4096;
/// A tar reader holds what precedes an entry, such as a long name, in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// A script, ELF, Mach-O and a universal Mach-O.
const PROGRAM_SIGNS: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub bytes: u64,
    pub entries: usize,
}

pub(super) const LIMITS: Limits = Limits { bytes: 4 << 30, entries: 100_000 };

struct Unpacker<'a> {
    folder: &'a Path,
    limits: Limits,
    used: Limits,
    files: Vec<PathBuf>,
    /// Each with its target.
    links: Vec<(PathBuf, PathBuf)>,
}

/// `folder` is empty, and has its links resolved. `program` is the path in it of what is started, and where a download
/// goes that is no archive. Gives all files, and the links to them.
pub(super) fn unpack(
    download: &Path,
    folder: &Path,
    program: &str,
    limits: Limits,
) -> io::Result<Vec<PathBuf>> {
    let used = Limits { bytes: 0, entries: 0 };
    let mut to = Unpacker { folder, limits, used, files: Vec::new(), links: Vec::new() };
    let mut input = BufReader::new(File::open(download)?);
    match input.fill_buf()? {
        [b'P', b'K', ..] => to.zip(input)?,
        [0x1f, 0x8b, ..] => to.tar(flate2::bufread::MultiGzDecoder::new(input))?,
        [b'B', b'Z', b'h', ..] => to.tar(bzip2::bufread::MultiBzDecoder::new(input))?,
        head if PROGRAM_SIGNS.iter().any(|sign| head.starts_with(sign)) => {
            to.file(program.as_ref(), input, 0)?
        }
        _ => return Err(io::Error::other("it is no zip, tar.gz, tar.bz2 or program")),
    }
    to.make_links()?;
    let path = inside(folder, program.as_ref())?;
    if !path.is_file() {
        return Err(io::Error::other(format!("it has no file `{program}`")));
    }
    // Zip files often have no modes.
    fs_err::set_permissions(&path, Permissions::from_mode(0o700))?;
    to.files.push(path);
    to.files.sort();
    to.files.dedup();
    Ok(to.files)
}

pub(super) fn inside(folder: &Path, name: &Path) -> io::Result<PathBuf> {
    let mut path = folder.to_owned();
    for (depth, part) in name.components().enumerate() {
        match part {
            _ if depth >= MAX_DEPTH => return Err(bad_entry(name, "is nested too deeply")),
            Component::Normal(part) if part.to_str().is_some() => path.push(part),
            Component::Normal(_) => return Err(bad_entry(name, "is not named in UTF-8")),
            Component::CurDir => {}
            _ => return Err(bad_entry(name, "would leave its folder")),
        }
    }
    Ok(path)
}

fn bad_entry(name: &Path, problem: &str) -> io::Error {
    io::Error::other(format!("`{:.200}` {problem}", name.to_string_lossy()))
}

impl Unpacker<'_> {
    fn zip(&mut self, input: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(input)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let (name, mode) = (PathBuf::from(&*entry.name()?), entry.unix_mode().unwrap_or(0));
            if entry.is_dir() {
                create_private_dir(&self.place(&name)?)?;
            } else if entry.is_symlink() {
                self.link(&name, io::read_to_string(entry.take(MAX_LINK_BYTES))?.into())?;
            } else {
                self.file(&name, entry, mode)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, input: impl Read) -> io::Result<()> {
        let allowance = Cell::new(MAX_HEADER_BYTES);
        let mut archive = tar::Archive::new(Metered { input, allowance: &allowance });
        for entry in archive.entries()? {
            let entry = entry?;
            let (name, mode) = (entry.path()?.into_owned(), entry.header().mode().unwrap_or(0));
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            allowance.set(u64::MAX);
            match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    self.file(&name, entry, mode)?
                }
                EntryType::Directory => create_private_dir(&self.place(&name)?)?,
                EntryType::Symlink => self.link(&name, target)?,
                EntryType::Link => {
                    self.file(&name, File::open(inside(self.folder, &target)?)?, mode)?
                }
                EntryType::XGlobalHeader => self.count()?,
                _ => return Err(bad_entry(&name, "is no file, folder or link")),
            }
            allowance.set(MAX_HEADER_BYTES);
        }
        Ok(())
    }

    fn count(&mut self) -> io::Result<()> {
        self.used.entries += 1;
        match self.used.entries > self.limits.entries {
            true => Err(io::Error::other(format!("it has over {} entries", self.limits.entries))),
            false => Ok(()),
        }
    }

    /// Where an entry goes. The folders above it are made, and count as entries.
    fn place(&mut self, name: &Path) -> io::Result<PathBuf> {
        let path = inside(self.folder, name)?;
        let missing = path.ancestors().skip(1).take_while(|above| !above.exists()).count();
        (0..=missing).try_for_each(|_| self.count())?;
        path.parent().map_or(Ok(()), create_private_dir)?;
        Ok(path)
    }

    fn file(&mut self, name: &Path, content: impl Read, mode: u32) -> io::Result<()> {
        let path = self.place(name)?;
        // Of two entries with one name, the later counts.
        std::fs::remove_file(&path).ok();
        let (mut file, room) = (File::create(&path)?, self.limits.bytes - self.used.bytes);
        self.used.bytes += io::copy(&mut content.take(room + 1), &mut file)?;
        if self.used.bytes > self.limits.bytes {
            return Err(io::Error::other(format!(
                "it unpacks to over {} MiB",
                self.limits.bytes >> 20
            )));
        }
        file.set_permissions(Permissions::from_mode(if mode & 0o111 == 0 {
            0o600
        } else {
            0o700
        }))?;
        self.files.push(path);
        Ok(())
    }

    fn link(&mut self, name: &Path, target: PathBuf) -> io::Result<()> {
        if target.as_os_str().len() as u64 >= MAX_LINK_BYTES {
            return Err(bad_entry(name, "has too long a target"));
        }
        let path = self.place(name)?;
        self.links.push((path, target));
        Ok(())
    }

    fn make_links(&mut self) -> io::Result<()> {
        let name = |path: &Path| path.strip_prefix(self.folder).unwrap_or(path).to_owned();
        for (path, target) in &self.links {
            std::os::unix::fs::symlink(target, path).map_err(|error| {
                bad_entry(&name(path), &format!("cannot be a link: {}", error.kind()))
            })?;
        }
        for (path, _) in &self.links {
            match path.canonicalize() {
                Ok(target) if !target.starts_with(self.folder) => {
                    return Err(bad_entry(&name(path), "is a link that leaves its folder"));
                }
                Ok(target) => self.files.extend(target.is_file().then(|| path.clone())),
                // It could come to lead anywhere.
                Err(_) => fs_err::remove_file(path)?,
            }
        }
        Ok(())
    }
}

/// Fails once its allowance is used up.
struct Metered<'a, R> {
    input: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let rest = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(rest.ok_or_else(|| io::Error::other("a header in it is over 1 MiB"))?);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use EntryType::{Directory, Fifo, GNULongName, Link, Regular, Symlink};
    use zip::write::SimpleFileOptions;

    use super::*;

    /// A kind, a name, and a content or a link's target.
    type Entry<'a> = (EntryType, &'a str, &'a str);

    const RUN: Entry = (Regular, "run", "#!");

    fn tar(entries: &[Entry]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (kind, name, text) in entries {
            let (mut header, is_link) = (tar::Header::new_gnu(), matches!(kind, Link | Symlink));
            // The setters refuse the names that these tests are about.
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            let (target, content) = if is_link { (*text, "") } else { ("", *text) };
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o4777);
            header.set_size(content.len() as u64);
            header.set_cksum();
            archive.append(&header, content.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn gzip(entries: &[Entry]) -> Vec<u8> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&tar(entries)).unwrap();
        packer.finish().unwrap()
    }

    fn bzip(entries: &[Entry]) -> Vec<u8> {
        let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        packer.write_all(&tar(entries)).unwrap();
        packer.finish().unwrap()
    }

    fn zip(entries: &[Entry]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        for (kind, name, text) in entries {
            match kind {
                Symlink => archive.add_symlink(name, text, SimpleFileOptions::default()).unwrap(),
                Directory => archive.add_directory(*name, SimpleFileOptions::default()).unwrap(),
                _ => {
                    archive.start_file(name, SimpleFileOptions::default()).unwrap();
                    archive.write_all(text.as_bytes()).unwrap();
                }
            }
        }
        archive.finish().unwrap().into_inner()
    }

    /// Each file as `NAME=CONTENT`. `download` is given the folder above, which must stay as it is.
    fn unpacked(download: impl Fn(&str) -> Vec<u8>) -> Result<Vec<String>, String> {
        let root = tempfile::tempdir().unwrap();
        let above = root.path().canonicalize().unwrap();
        let (file, folder, bytes) =
            (above.join("download"), above.join("in"), download(above.to_str().unwrap()));
        std::fs::write(&file, &bytes).unwrap();
        std::fs::create_dir(&folder).unwrap();
        let files = unpack(&file, &folder, "./run", Limits { bytes: 1000, entries: 10 });
        assert_eq!((above.read_dir().unwrap().count(), std::fs::read(file).unwrap()), (2, bytes));
        let files = files.map_err(|error| error.to_string())?;
        assert_eq!(folder.join("run").metadata().unwrap().permissions().mode() & 0o7777, 0o700);
        let describe = |path: &PathBuf| {
            let name = path.strip_prefix(&folder).unwrap().display();
            format!("{name}={}", std::fs::read_to_string(path).unwrap())
        };
        Ok(files.iter().map(describe).collect())
    }

    #[test]
    fn each_format_gives_the_same_files() {
        let entries = [
            (Symlink, "run", "bin/a"),
            (Directory, "./bin/", ""),
            (Regular, "bin/a", "1"),
            (Symlink, "b", "../gone"),
        ];
        for pack in [gzip, bzip, zip] {
            assert_eq!(unpacked(|_| pack(&entries)).unwrap(), ["bin/a=1", "run=1"]);
        }
        assert_eq!(unpacked(|_| gzip(&[RUN, (Link, "b", "run")])).unwrap(), ["b=#!", "run=#!"]);
        assert_eq!(unpacked(|_| b"#!/bin/sh".to_vec()).unwrap(), ["run=#!/bin/sh"]);
    }

    #[test]
    fn nothing_leaves_the_folder_or_passes_a_limit() {
        let (large, deep) = ("0".repeat(999), "a/".repeat(10) + "f");
        let cases: [(&[Entry], &str); 9] = [
            (&[(Regular, "../out", "")], "would leave"),
            (&[(Regular, "a/../../out", "")], "would leave"),
            (&[(Symlink, "up", "..")], "link that leaves"),
            (&[(Symlink, "a/up", ".."), (Symlink, "b", "a/up/..")], "link that leaves"),
            (&[(Symlink, "up", ".."), (Regular, "up/out", "")], "cannot be a link"),
            (&[(Symlink, "up", ".."), (Symlink, "up/out", "in")], "cannot be a link"),
            (&[(Symlink, "f", "../download"), (Regular, "./f", "")], "cannot be a link"),
            (&[(Regular, "f", &large)], "unpacks to over"),
            (&[(Regular, &deep, "")], "over 10 entries"),
        ];
        for pack in [gzip, zip] {
            for (entries, words) in cases {
                let refusal = unpacked(|_| pack(&[&[RUN], entries].concat())).unwrap_err();
                assert!(refusal.contains(words), "{entries:?}: {refusal}");
            }
        }
        let absolute = |above: &str| gzip(&[(Regular, &format!("{above}/out"), "")]);
        assert!(unpacked(absolute).unwrap_err().contains("would leave"));
    }

    #[test]
    fn a_download_that_is_no_agent_says_why() {
        let name = "a".repeat(2 << 20);
        let cases = [
            (gzip(&[(Link, "run", "../download")]), "would leave"),
            (gzip(&[(Fifo, "run", "")]), "is no file, folder or link"),
            (gzip(&[(GNULongName, "././@LongLink", &name), RUN]), "over 1 MiB"),
            (gzip(&[(Regular, "other", "")]), "has no file `./run`"),
            (b"<html>".to_vec(), "is no zip"),
            (Vec::new(), "is no zip"),
        ];
        for (bytes, words) in cases {
            let refusal = unpacked(|_| bytes.clone()).unwrap_err();
            assert!(refusal.contains(words), "{refusal}");
        }
    }
}
