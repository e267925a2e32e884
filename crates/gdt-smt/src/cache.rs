//! Answers and notes kept between runs.
//!
//! The file of answers is a list of tokens. A token is a keyed hash of the solver's identity, a query and its
//! answer, and the key is a secret of this user that lives outside the cache folder. So damage,
//! another user's file or a race between writers can lose a token but never make one.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use rustix::fs::OFlags;
use tempfile::NamedTempFile;

use crate::folders::data_dir;

const ANSWERS_FILE: &str = "answers-v1";
const TOKEN_BYTES: usize = 16;
/// Past this size, the older half of the file is dropped.
const MAX_BYTES: u64 = 4 << 20;
const NOTE_PREFIX: &str = "note-v1-";
const MAX_NOTE_BYTES: u64 = 256 << 10;
/// Past this number, the older half of the notes is dropped.
const MAX_NOTES: usize = 1024;
/// How much work an interrupted run may lose.
const SAVE_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) type Key = [u8; 32];
type Token = [u8; TOKEN_BYTES];

/// A keyed hash of a query. Each half is the token of one answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Digest([Token; 2]);

impl Digest {
    pub fn new(key: &Key, query: &str) -> Self {
        let hash = blake3::keyed_hash(key, query.as_bytes());
        let (halves, _) = hash.as_bytes().as_chunks();
        Digest([halves[0], halves[1]])
    }

    fn token(self, satisfiable: bool) -> Token {
        self.0[usize::from(satisfiable)]
    }
}

/// A cache folder, and the secret that vouches for what is in it.
pub(crate) struct Folder {
    path: PathBuf,
    secret: Key,
}

impl Folder {
    /// `None` if there is nowhere to keep the secret.
    pub fn open(path: &Path) -> Option<Self> {
        let secret = secret(&data_dir()?).ok()?;
        let path = path.to_owned();
        Some(Folder { path, secret })
    }

    pub fn key(&self, identity: &str) -> Key {
        let versioned = format!("gdt {} {identity}", env!("CARGO_PKG_VERSION"));
        blake3::keyed_hash(&self.secret, versioned.as_bytes()).into()
    }

    fn note_path(&self, subject: &str) -> PathBuf {
        let name = blake3::hash(&self.key(subject)).to_hex();
        self.path.join(format!("{NOTE_PREFIX}{}", &name[..32]))
    }

    fn signed(&self, subject: &str, note: &str) -> String {
        let signature = blake3::keyed_hash(&self.key(subject), note.as_bytes());
        format!("{signature}\n{note}")
    }

    /// The text that [`Folder::write_note`] kept about this subject.
    pub fn read_note(&self, subject: &str) -> Option<String> {
        let file = open_plain(&self.note_path(subject), OpenOptions::new().read(true)).ok()?;
        let text = io::read_to_string(file.take(MAX_NOTE_BYTES)).ok()?;
        let (_, note) = text.split_once('\n')?;
        (text == self.signed(subject, note)).then(|| note.to_owned())
    }

    /// A note that is too long or cannot be written only costs time.
    pub fn write_note(&self, subject: &str, note: &str) {
        let text = self.signed(subject, note);
        if text.len() as u64 <= MAX_NOTE_BYTES
            && let Ok(file) = staged(&self.path, text.as_bytes())
        {
            let _ = self.drop_old_notes();
            let _ = file.persist(self.note_path(subject));
        }
    }

    fn drop_old_notes(&self) -> io::Result<()> {
        let mut notes = Vec::from_iter(fs::read_dir(&self.path)?.flatten());
        notes.retain(|entry| entry.file_name().to_string_lossy().starts_with(NOTE_PREFIX));
        if notes.len() >= MAX_NOTES {
            notes.sort_by_cached_key(|entry| entry.metadata().and_then(|it| it.modified()).ok());
            for entry in &notes[..notes.len() - MAX_NOTES / 2] {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

pub(crate) struct Cache {
    folder: PathBuf,
    known: FxHashSet<Token>,
    unsaved: Mutex<Unsaved>,
}

struct Unsaved {
    tokens: Vec<Token>,
    since: Instant,
}

impl Cache {
    pub fn load(folder: &Folder) -> Self {
        let bytes = newest(&folder.path.join(ANSWERS_FILE), MAX_BYTES).unwrap_or_default();
        Cache {
            folder: folder.path.clone(),
            known: bytes.as_chunks().0.iter().copied().collect(),
            unsaved: Mutex::new(Unsaved {
                tokens: Vec::new(),
                since: Instant::now(),
            }),
        }
    }

    /// Whether the query is satisfiable, if an earlier run found out.
    pub fn get(&self, query: Digest) -> Option<bool> {
        let [unsat, sat] = query.0.map(|token| self.known.contains(&token));
        (sat != unsat).then_some(sat)
    }

    pub fn insert(&self, query: Digest, satisfiable: bool) {
        if let Ok(mut unsaved) = self.unsaved.lock() {
            unsaved.tokens.push(query.token(satisfiable));
            if unsaved.since.elapsed() > SAVE_INTERVAL {
                unsaved.save(&self.folder);
            }
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Ok(unsaved) = self.unsaved.get_mut() {
            unsaved.save(&self.folder);
        }
    }
}

impl Unsaved {
    fn save(&mut self, folder: &Path) {
        if !self.tokens.is_empty() {
            // A cache that cannot be written only costs time.
            let _ = append(folder, self.tokens.as_flattened());
        }
        self.tokens.clear();
        self.since = Instant::now();
    }
}

fn append(folder: &Path, tokens: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let path = folder.join(ANSWERS_FILE);
    let mut file = open_plain(&path, OpenOptions::new().append(true).create(true))?;
    let length = file.metadata()?.len();
    // A torn write must not shift all later tokens.
    let padding = length.next_multiple_of(TOKEN_BYTES as u64) - length;
    file.write_all(&[&[0; TOKEN_BYTES][..padding as usize], tokens].concat())?;
    if file.metadata()?.len() > MAX_BYTES {
        staged(folder, &newest(&path, MAX_BYTES / 2)?)?.persist(&path)?;
    }
    Ok(())
}

/// At most `limit` bytes of whole tokens from the end of the file.
fn newest(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut file = open_plain(path, OpenOptions::new().read(true))?;
    let length = file.metadata()?.len();
    let start = (length.saturating_sub(limit)).next_multiple_of(TOKEN_BYTES as u64);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::with_capacity(length.min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses links, pipes and devices, which someone else may have put in a shared folder.
fn open_plain(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = options.custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::ErrorKind::InvalidInput.into())
    }
}

/// A temporary file that only this user can read.
fn staged(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}

fn secret(folder: &Path) -> io::Result<Key> {
    let path = folder.join("cache-secret-v1");
    let read = |path: &Path| {
        let mut key = Key::default();
        File::open(path)?.read_exact(&mut key).map(|()| key)
    };
    read(&path).or_else(|error: io::Error| {
        let file = staged(folder, &read(Path::new("/dev/urandom"))?)?;
        if error.kind() == io::ErrorKind::NotFound {
            // If another run got there first, its secret serves.
            let _ = file.persist_noclobber(&path);
        } else {
            file.persist(&path)?;
        }
        read(&path)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(path: &Path) -> Folder {
        let (path, secret) = (path.to_owned(), [7; 32]);
        Folder { path, secret }
    }

    fn load(path: &Path) -> Cache {
        Cache::load(&open(path))
    }

    #[test]
    fn a_note_comes_back_whole_or_not_at_all() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = open(scratch.path());
        folder.write_note("a", "one\ntwo\n");
        assert_eq!(folder.read_note("a").unwrap(), "one\ntwo\n");
        fs::copy(folder.note_path("a"), folder.note_path("b")).unwrap();
        assert_eq!(folder.read_note("b"), None);
        let cut = File::options().write(true).open(folder.note_path("a"));
        cut.unwrap().set_len(68).unwrap();
        assert_eq!(folder.read_note("a"), None);
    }

    #[test]
    fn notes_do_not_pile_up() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = open(scratch.path());
        for name in (0..MAX_NOTES)
            .map(|n| format!("{NOTE_PREFIX}{n}"))
            .chain(["other".into()])
        {
            let file = File::create(scratch.path().join(name)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        folder.write_note("new", "text");
        assert_eq!(folder.read_note("new").unwrap(), "text");
        assert_eq!(fs::read_dir(&scratch).unwrap().count(), MAX_NOTES / 2 + 2);
        assert!(scratch.path().join("other").exists());
    }

    fn digest(number: u64) -> Digest {
        Digest::new(&[1; 32], &number.to_string())
    }

    #[test]
    fn a_torn_write_loses_only_its_own_token() {
        let folder = tempfile::tempdir().unwrap();
        load(folder.path()).insert(digest(0), true);
        load(folder.path()).insert(digest(1), true);
        let path = folder.path().join(ANSWERS_FILE);
        let file = File::options().write(true).open(path).unwrap();
        file.set_len(TOKEN_BYTES as u64 + 5).unwrap();
        load(folder.path()).insert(digest(2), false);
        let cache = load(folder.path());
        let answers = [0, 1, 2].map(|number| cache.get(digest(number)));
        assert_eq!(answers, [Some(true), None, Some(false)]);
    }

    #[test]
    fn a_full_cache_drops_its_oldest_answers() {
        let folder = tempfile::tempdir().unwrap();
        load(folder.path()).insert(digest(0), true);
        let path = folder.path().join(ANSWERS_FILE);
        let file = File::options().write(true).open(&path).unwrap();
        file.set_len(MAX_BYTES).unwrap();
        load(folder.path()).insert(digest(1), false);
        assert_eq!(fs::metadata(path).unwrap().len(), MAX_BYTES / 2);
        let cache = load(folder.path());
        assert_eq!([0, 1].map(|n| cache.get(digest(n))), [None, Some(false)]);
    }

    #[test]
    fn contradicting_answers_are_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        load(folder.path()).insert(digest(0), true);
        load(folder.path()).insert(digest(0), false);
        assert_eq!(load(folder.path()).get(digest(0)), None);
    }
}
