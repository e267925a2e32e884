//! Names for what is generated, which give way to the designer's.

use rustc_hash::{FxHashMap, FxHashSet};

/// The text as a name of a design, with `_` for all else.
pub fn identifier(text: &str) -> String {
    let name: String = text
        .chars()
        .map(|it| if it.is_alphanumeric() { it } else { '_' })
        .collect();
    match name.starts_with(|it: char| !it.is_numeric()) {
        true => name,
        false => format!("_{name}"),
    }
}

#[derive(Default)]
pub struct Names {
    pub values: Taken,
    pub actions: Taken,
}

#[derive(Default)]
pub struct Taken {
    names: FxHashSet<String>,
    /// How often each has been asked for.
    asked: FxHashMap<String, usize>,
}

impl Taken {
    pub fn reserve(&mut self, name: &str) {
        self.names.insert(name.to_owned());
    }

    fn fresh(&mut self, wanted: &str) -> String {
        let wanted = identifier(wanted);
        let count = self.asked.entry(wanted.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 {
                wanted.clone()
            } else {
                format!("{wanted}_{count}")
            };
            if self.names.insert(name.clone()) {
                return name;
            }
        }
    }
}

impl Names {
    pub fn value(&mut self, wanted: &str) -> String {
        self.values.fresh(wanted)
    }

    pub fn action(&mut self, wanted: &str) -> String {
        self.actions.fresh(wanted)
    }
}
