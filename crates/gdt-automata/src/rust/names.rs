//! From a designer's names to Rust's.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self Self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Gives out identifiers, each once.
#[derive(Clone, Default)]
pub struct Namer {
    taken: FxHashSet<String>,
    /// For each stem, the last number tried.
    numbers: FxHashMap<String, usize>,
}

impl Namer {
    /// One that never gives any of these words.
    pub fn without(words: &str) -> Self {
        let mut namer = Self::default();
        namer.reserve(words);
        namer
    }

    pub fn reserve(&mut self, words: &str) {
        self.taken
            .extend(words.split_whitespace().map(String::from));
    }

    pub fn snake(&mut self, name: &str) -> String {
        self.fresh(name.to_snake_case(), "n", "_")
    }

    pub fn camel(&mut self, name: &str) -> String {
        self.fresh(name.to_upper_camel_case(), "N", "")
    }

    pub fn shouty(&mut self, name: &str) -> String {
        self.fresh(name.to_shouty_snake_case(), "N", "_")
    }

    fn fresh(&mut self, cased: String, letter: &str, joint: &str) -> String {
        let letters = cased.nfc().filter(|&c| unicode_ident::is_xid_continue(c));
        let mut stem: String = letters.collect();
        if !stem.starts_with(unicode_ident::is_xid_start) {
            stem.insert_str(0, letter);
        }
        let mut name = match is_keyword(&stem) {
            true => format!("{stem}_"),
            false => stem.clone(),
        };
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(stem.clone()).or_insert(1);
            *number += 1;
            name = format!("{stem}{joint}{number}");
        }
        name
    }
}
