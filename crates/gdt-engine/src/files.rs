//! Writing files so that a failure leaves the old content, and no result replaces a design.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};

use gdt_core::source::FileId;

use crate::design::read_source;
use crate::threads::with_large_stack;
use crate::{Design, Error, ErrorKind};

/// Like [`write_output`]. It also knows the design's own files, whatever they hold.
pub fn write_result(design: &Design, path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let (target, mut files) = (resolved(path), design.checked.sources.files().iter());
    match files.any(|file| fs::canonicalize(&file.name).is_ok_and(|file| file == target)) {
        true => Err(in_the_way(path)),
        false => write_output(path, content),
    }
}

/// Writes what a command has made, but never over a design.
pub fn write_output(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    check_output(path)?;
    write_atomically(path, content)
}

/// Refuses a path that leads to a design: a file that ends in `.gdt` or `.xml`, or whose text reads as one.
pub fn check_output(path: &Path) -> Result<(), Error> {
    let target = resolved(path);
    let is_named_so = |path: &Path| {
        path.extension().is_some_and(|ending| {
            ["gdt", "xml"]
                .iter()
                .any(|it| ending.eq_ignore_ascii_case(it))
        })
    };
    match target.is_file() && (is_named_so(path) || is_named_so(&target) || is_design(&target)) {
        true => Err(in_the_way(path)),
        false => Ok(()),
    }
}

fn in_the_way(path: &Path) -> Error {
    let path = path.display();
    let message = format!("`{path}` is part of the design, or another design; write elsewhere");
    Error::new(ErrorKind::Usage, message)
}

fn is_design(file: &Path) -> bool {
    File::open(file).and_then(read_source).is_ok_and(|bytes| {
        let text = gdt_core::load::decode(&bytes).0;
        with_large_stack(|| {
            let parsed = gdt_core::syntax::parse(FileId(0), &text);
            parsed.diagnostics.is_empty() && !parsed.file.items.is_empty()
        })
    })
}

/// Where the path leads, once the folders that it lacks are made.
fn resolved(path: &Path) -> PathBuf {
    let mut so_far = PathBuf::new();
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for part in whole.components() {
        match (fs::canonicalize(so_far.join(part)), part) {
            (Ok(real), _) => so_far = real,
            (Err(_), Component::ParentDir) => _ = so_far.pop(),
            (Err(_), _) => so_far.push(part),
        }
    }
    so_far
}

/// Replaces the file in one step, creating its folder if need be. A link is followed, and an
/// existing file keeps its owner and permissions. A device or a pipe is simply written to.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    replace(path, content.as_ref()).map_err(|cause| Error::io("write", path, &cause))
}

/// Like [`write_atomically`], but only if there is no such file.
pub fn write_new(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let create = || {
        let target = resolved(path);
        stage(&target, content.as_ref())?.persist_noclobber(target)?;
        Ok(())
    };
    create().map_err(|cause| Error::io("create", path, &cause))
}

/// A temporary file with this content, beside the target.
fn stage(target: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let staged = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    staged.as_file().write_all(content)?;
    Ok(staged)
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
        return fs::write(path, content);
    }
    let target = resolved(path);
    let staged = stage(&target, content)?;
    if let Ok(old) = fs::metadata(&target) {
        // Only root can give a file away.
        if fchown(&staged, Some(old.uid()), Some(old.gid())).is_err() {
            return overwrite(&File::options().write(true).open(target)?, content);
        }
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.persist(target)?;
    Ok(())
}

/// Changes a text file in place. It takes the room first, so that a full disk leaves the old text.
/// Stopped halfway, it leaves blank lines at the end.
pub(crate) fn overwrite(file: &File, content: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let room = vec![b'\n'; content.len().saturating_sub(old_length as usize)];
    (file.write_all_at(&room, old_length)).inspect_err(|_| _ = file.set_len(old_length))?;
    let mut padded = content.to_vec();
    padded.resize(content.len().max(old_length as usize), b'\n');
    file.write_all_at(&padded, 0)?;
    file.set_len(content.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_and_its_targets_permissions_survive() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("new/file"), folder.path().join("link"));
        write_atomically(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write_atomically(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        let mode = fs::metadata(&file).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o640);
    }

    #[test]
    fn a_file_grows_and_shrinks_in_place() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["short", "rather longer", "", "last"] {
            overwrite(file.as_file(), text.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
    }
}
