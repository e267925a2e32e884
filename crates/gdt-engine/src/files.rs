//! Writing files so that a failure leaves the old content.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{Design, Error, ErrorKind};

/// Writes what was made from a design, but never over one of the design's own files.
pub fn write_result(design: &Design, path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let target = fs::canonicalize(path).ok();
    let mut files = design.checked.sources.files().iter();
    if target.is_some() && files.any(|file| fs::canonicalize(&file.name).ok() == target) {
        let path = path.display();
        let message = format!("`{path}` is part of the design; write the result elsewhere");
        return Err(Error::new(ErrorKind::Usage, message));
    }
    write_atomically(path, content)
}

/// Replaces the file in one step, creating its folder if need be. A link is followed and an
/// existing file keeps its permissions. A device or a pipe is simply written to.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    replace(path, content.as_ref()).map_err(|cause| Error::io("write", path, &cause))
}

/// Like [`write_atomically`], but only if there is no such file.
pub fn write_new(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let create = || {
        let target = std::path::absolute(path)?;
        stage(&target, content.as_ref())?.persist_noclobber(target)?;
        Ok(())
    };
    create().map_err(|cause| Error::io("create", path, &cause))
}

/// A temporary file with this content, beside the target.
fn stage(target: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    staged.write_all(content)?;
    Ok(staged)
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return fs::write(path, content);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let staged = stage(&target, content)?;
    if let Some(existing) = existing {
        staged.as_file().set_permissions(existing.permissions())?;
    }
    staged.persist(target)?;
    Ok(())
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
}
