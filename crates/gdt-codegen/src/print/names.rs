//! From a designer's names, and the IR's words, to identifiers.

use std::rc::Rc;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use crate::ir::{Decl, Expr, Function, Member, Monitors, Name, Pass, Usage, identity};

/// What a language takes for an identifier.
pub struct Style {
    keywords: &'static str,
    letters: fn(&str) -> String,
}

pub static RUST: Style = Style {
    keywords: "abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen \
        if impl in let loop macro match mod move mut override priv pub ref return self Self static struct super trait true try \
        type typeof unsafe unsized use virtual where while yield",
    letters: |name| name.nfc().collect(),
};

/// Also those of C++ and of later Cs, and the macros that compilers and standard headers define.
pub static C: Style = Style {
    keywords: "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t char16_t char32_t class \
        co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype default \
        delete do double dynamic_cast else emit enum errno explicit export extern false far float for foreach friend goto i386 if \
        imaginary inline int int64_t interface linux long major minor mutable namespace near new noexcept noreturn not not_eq \
        nullptr offsetof operator or or_eq private protected public register reinterpret_cast requires restrict return short \
        signals signed size_t sizeof slots static static_assert static_cast stderr stdin stdout struct switch template this \
        thread_local throw true try typedef typeid typename typeof typeof_unqual uint8_t uint32_t uint64_t union unix unsigned \
        using virtual void volatile wchar_t while xor xor_eq",
    letters: |name| {
        name.nfc()
            .map(|c| {
                if c.is_ascii() {
                    c.to_string()
                } else {
                    format!("u{:04x}", c as u32)
                }
            })
            .collect()
    },
};

pub static PYTHON: Style = Style {
    keywords: "False None True and as assert async await break class continue def del elif else except finally for from global \
        if import in is lambda nonlocal not or pass raise return try while with yield I O l",
    letters: |name| name.nfkc().collect(),
};

impl Style {
    pub fn is_keyword(&self, name: &str) -> bool {
        self.keywords
            .split_whitespace()
            .any(|keyword| keyword == name)
    }
}

#[derive(Clone, Copy)]
pub enum Case {
    Snake,
    Camel,
    Shouty,
}

impl Case {
    pub fn apply(self, words: &str) -> String {
        match self {
            Case::Snake => words.to_snake_case(),
            Case::Camel => words.to_upper_camel_case(),
            Case::Shouty => words.to_shouty_snake_case(),
        }
    }
}

/// Gives out identifiers, each once, and none that the scope around it has given.
#[derive(Clone)]
pub struct Namer {
    style: &'static Style,
    outer: Option<Rc<Namer>>,
    taken: FxHashSet<String>,
    /// For each stem, the last number tried.
    numbers: FxHashMap<String, usize>,
}

impl Namer {
    /// One that never gives any of these words.
    pub fn new(style: &'static Style, reserved: &str) -> Self {
        let taken = reserved.split_whitespace().map(String::from).collect();
        Namer {
            style,
            outer: None,
            taken,
            numbers: FxHashMap::default(),
        }
    }

    pub fn inside(outer: &Rc<Namer>, reserved: &str) -> Self {
        Namer {
            outer: Some(outer.clone()),
            ..Namer::new(outer.style, reserved)
        }
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
            || self
                .outer
                .as_ref()
                .is_some_and(|outer| outer.is_taken(name))
    }

    pub fn reserve(&mut self, name: impl Into<String>) {
        self.taken.insert(name.into());
    }

    /// A keyword gains `_`, and a name that is taken gains a number.
    pub fn fresh(&mut self, case: Case, words: &str) -> String {
        self.fresh_ending(case, words, "")
    }

    fn fresh_ending(&mut self, case: Case, words: &str, ending: &str) -> String {
        let mut stem = (self.style.letters)(&case.apply(words));
        stem.retain(unicode_ident::is_xid_continue);
        let (letter, joint) = match case {
            Case::Snake => ("n", "_"),
            Case::Camel => ("N", ""),
            Case::Shouty => ("N", "_"),
        };
        if !stem.starts_with(unicode_ident::is_xid_start) {
            stem.insert_str(0, letter);
        }
        let mut name = format!("{stem}{ending}");
        name.extend(self.style.is_keyword(&name).then_some('_'));
        while self.is_taken(&name) {
            let number = self.numbers.entry(stem.clone()).or_insert(1);
            *number += 1;
            name = format!("{stem}{joint}{number}{ending}");
        }
        self.reserve(&name);
        name
    }

    pub fn spell(&mut self, case: Case, name: &Name) -> String {
        self.spell_between(case, "", name, "")
    }

    /// With more words before it, and an ending that is kept as it is.
    pub fn spell_between(&mut self, case: Case, start: &str, name: &Name, ending: &str) -> String {
        let words = format!("{start} {}", name.words);
        if !name.is_fixed {
            return self.fresh_ending(case, &words, ending);
        }
        self.reserve(case.apply(&words) + ending);
        case.apply(&words) + ending
    }

    /// The members' names. The fixed ones are given first.
    pub fn members(mut self, case: Case, decl: &Decl) -> Vec<String> {
        let members = decl.members();
        members
            .iter()
            .filter(|it| it.name.is_fixed)
            .for_each(|it| _ = self.spell(case, &it.name));
        members
            .iter()
            .map(|it| self.spell(case, &it.name))
            .collect()
    }
}

/// The identifier of each type, function and constant of a program, and of each type's members.
#[derive(Default)]
pub struct Spelling {
    items: FxHashMap<usize, String>,
    members: FxHashMap<usize, Vec<String>>,
}

impl Spelling {
    /// The first name that an item is given stands.
    pub fn add<T>(&mut self, item: &Rc<T>, name: impl FnOnce() -> String) {
        self.items.entry(identity(item)).or_insert_with(name);
    }

    pub fn add_members(&mut self, decl: &Rc<Decl>, names: Vec<String>) {
        self.members.insert(identity(decl), names);
    }

    pub fn of<T>(&self, item: &Rc<T>) -> &str {
        &self.items[&identity(item)]
    }

    pub fn member(&self, decl: &Rc<Decl>, position: usize) -> &str {
        &self.members[&identity(decl)][position]
    }

    /// Each member, with its name.
    pub fn members(&self, decl: &Rc<Decl>) -> impl Iterator<Item = (&str, Member)> + use<'_> {
        let names = self.members[&identity(decl)].iter().map(String::as_str);
        names.zip(decl.members().to_vec())
    }

    /// Of a member of the value's type.
    pub fn member_of(&self, value: &Expr, position: usize) -> &str {
        self.member(value.decl(), position)
    }
}

/// The variables of the function that is being printed.
#[derive(Default)]
pub struct Locals {
    pub usage: Usage,
    passes: FxHashMap<usize, Pass>,
    names: FxHashMap<usize, String>,
}

impl Locals {
    pub fn new(function: &Function, mut namer: Namer, monitors: Monitors) -> Self {
        let (usage, mut names) = (Usage::of(&function.body, monitors), FxHashMap::default());
        for variable in function
            .parameters
            .iter()
            .map(|it| &it.local)
            .chain(&usage.declared)
        {
            let local = variable.as_local().expect("only a variable is declared");
            let name = || {
                if local.is_receiver {
                    "self".into()
                } else {
                    namer.fresh(Case::Snake, &local.name)
                }
            };
            names.entry(variable.id()).or_insert_with(name);
        }
        let passes = function
            .parameters
            .iter()
            .map(|it| (it.local.id(), it.pass));
        Locals {
            usage,
            passes: passes.collect(),
            names,
        }
    }

    pub fn is_parameter(&self, expr: &Expr) -> bool {
        self.passes.contains_key(&expr.id())
    }

    /// Whether it is a parameter that is not passed by value.
    pub fn is_reference(&self, expr: &Expr) -> bool {
        self.passes
            .get(&expr.id())
            .is_some_and(|&pass| pass != Pass::Value)
    }

    pub fn of(&self, variable: &Expr) -> &str {
        &self.names[&variable.id()]
    }

    /// For a variable that a statement declares whether or not it is needed.
    pub fn or_blank(&self, variable: &Expr) -> &str {
        if self.usage.mentions(variable) {
            self.of(variable)
        } else {
            "_"
        }
    }
}
