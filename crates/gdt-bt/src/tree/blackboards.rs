//! Each use of a subtree has a blackboard of its own, whose names may stand for its parent's.

use rustc_hash::FxHashMap;

use super::{Key, KeyId};
use crate::script::Value;

/// The main tree's is 0.
pub type BoardId = usize;

#[derive(Default)]
struct Board {
    parent: Option<BoardId>,
    entries: FxHashMap<String, KeyId>,
    aliases: FxHashMap<String, String>,
    shares_names: bool,
}

pub struct Blackboards {
    boards: Vec<Board>,
    pub keys: Vec<Key>,
}

impl Blackboards {
    pub fn new() -> Self {
        Self {
            boards: vec![Board::default()],
            keys: Vec::new(),
        }
    }

    pub fn open(&mut self, parent: BoardId, shares_names: bool) -> BoardId {
        self.boards.push(Board {
            parent: Some(parent),
            shares_names,
            ..Board::default()
        });
        self.boards.len() - 1
    }

    pub fn alias(&mut self, board: BoardId, inner: &str, outer: &str) {
        self.boards[board]
            .aliases
            .insert(inner.into(), outer.into());
    }

    pub fn store(&mut self, board: BoardId, name: &str, value: Value) {
        let key = self.entry(board, name);
        self.keys[key].initial = Some(value);
    }

    pub fn key(&mut self, board: BoardId, name: &str) -> KeyId {
        let here = &self.boards[board];
        if let Some(global) = name.strip_prefix('@') {
            return self.entry(0, global);
        }
        match (here.parent, here.aliases.get(name).cloned()) {
            _ if here.entries.contains_key(name) => here.entries[name],
            (Some(parent), Some(outer)) => self.key(parent, &outer),
            (Some(parent), None) if here.shares_names && !name.starts_with('_') => {
                self.key(parent, name)
            }
            _ => self.entry(board, name),
        }
    }

    fn entry(&mut self, board: BoardId, name: &str) -> KeyId {
        *self.boards[board]
            .entries
            .entry(name.into())
            .or_insert_with(|| {
                self.keys.push(Key {
                    name: name.into(),
                    is_global: board == 0,
                    ..Key::default()
                });
                self.keys.len() - 1
            })
    }
}

/// The key that a port's value points to, if it is no literal.
pub fn pointer<'a>(port: &'a str, value: &'a str) -> Option<&'a str> {
    match value.trim_matches(' ') {
        "{=}" | "=" => Some(port),
        value => value
            .strip_prefix('{')?
            .strip_suffix('}')
            .filter(|key| !key.is_empty()),
    }
}
