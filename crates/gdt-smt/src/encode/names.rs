//! A user's names as SMT-LIB symbols.

use rustc_hash::{FxHashMap, FxHashSet};

/// Starts the names of shared subterms, and no others.
pub(crate) const SHARED_PREFIX: char = '$';

#[derive(Default)]
pub(super) struct Names {
    taken: FxHashSet<String>,
    repeats: FxHashMap<String, usize>,
}

impl Names {
    /// A symbol that reads like `wanted` and differs from all that were given before.
    pub fn distinct(&mut self, wanted: &str) -> String {
        let unfit = |c: char| matches!(c, '|' | '\\' | SHARED_PREFIX) || c.is_control();
        let mut base = String::new();
        for letter in wanted.replace(unfit, "_").chars() {
            match letter.is_ascii() {
                true => base.push(letter),
                // Not every solver reads more than ASCII.
                false => base += &format!("u{:04x}", u32::from(letter)),
            }
        }
        if !base.starts_with(char::is_alphabetic) {
            base.insert(0, '_');
        }
        // Quoting does not set a name apart from `and`, `abs` or a solver's own `pi`. A mark does.
        let mut name = base.clone();
        if !base.contains(['@', '\'', '!']) {
            name.push('!');
        }
        while !self.taken.insert(name.clone()) {
            let repeat = self.repeats.entry(base.clone()).or_insert(1);
            *repeat += 1;
            name = format!("{base}!{repeat}");
        }
        let simple = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '@' | '!');
        if name.chars().all(simple) {
            name
        } else {
            format!("|{name}|")
        }
    }
}
