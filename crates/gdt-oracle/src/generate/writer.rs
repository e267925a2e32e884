//! What is in scope while a draft is being written. Every name made up here ends in a digit.

use fastrand::Rng;

use super::Mix;
use super::mutate::tokens;
use super::tree::Signature;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Bool,
    /// Meant to stay from the first to the second, whether or not its type says so.
    Int(i64, String),
    Mode,
    /// An `array[Slot] of bool`.
    Flags,
    /// An `array[Slot] of 0..1`.
    Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Own,
    Environment,
    /// A goal's, which no action can name.
    Local,
}

#[derive(Clone, Debug)]
pub(super) struct Var {
    pub name: String,
    pub ty: String,
    pub sort: Sort,
    pub role: Role,
    /// A loop counts with it, so its body should leave it alone.
    pub reserved: bool,
}

/// What may be written here depends on it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Place {
    /// No `par`, task or method.
    #[default]
    Elsewhere,
    Behaviour,
    MarkedGoal,
}

/// An agent's or a tree's.
#[derive(Clone, Default)]
pub(super) struct Vocabulary {
    pub vars: Vec<Var>,
    /// Integers from 0 to 2 that all of the scope can name, such as a member's id.
    pub values: Vec<String>,
    /// The indices and picked values of the plans around.
    pub inner_values: Vec<String>,
    /// Integer `def`s without a parameter, and Boolean ones with one.
    pub measures: Vec<String>,
    pub tests: Vec<String>,
    pub plans: Vec<String>,
    pub trees: Vec<Signature>,
    pub is_tree: bool,
    pub place: Place,
    pub is_in_par: bool,
    pub is_in_method: bool,
    /// The long actions that it has declared, with no parameters.
    pub long_actions: Vec<String>,
    pub declarations: String,
    /// Calls of its actions that can be written again.
    pub calls: Vec<String>,
    /// What the steps written so far may have brought about, oldest first.
    pub facts: Vec<String>,
    /// Likewise, how they may have related two instants.
    pub relations: Vec<String>,
}

pub(super) struct Writer<'m> {
    pub mix: &'m Mix,
    pub rng: Rng,
    pub scope: Vocabulary,
    pub has_parameter: bool,
    pub is_team: bool,
    pub top_level: String,
    pub top_level_trees: Vec<Signature>,
    names: usize,
}

impl<'m> Writer<'m> {
    pub fn new(mix: &'m Mix, mut rng: Rng) -> Self {
        Self {
            mix,
            has_parameter: rng.u32(..100) < 25,
            rng,
            scope: Vocabulary::default(),
            is_team: false,
            top_level: String::new(),
            top_level_trees: Vec::new(),
            names: 0,
        }
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// The text, with this chance.
    pub fn maybe(&mut self, percent: u32, text: impl Into<String>) -> String {
        if self.chance(percent) {
            text.into()
        } else {
            String::new()
        }
    }

    pub fn one_of<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn var_where(&mut self, fits: impl Fn(&Var) -> bool) -> Option<Var> {
        let vars: Vec<&Var> = self.scope.vars.iter().filter(|var| fits(var)).collect();
        self.rng.choice(vars).cloned()
    }

    pub fn any_var(&mut self) -> Var {
        self.var_where(|_| true)
            .expect("every scope has a variable")
    }

    pub fn int_var(&mut self) -> Option<Var> {
        self.var_where(|var| matches!(var.sort, Sort::Int(..)))
    }

    pub fn is_in_scope(&self, formula: &str) -> bool {
        let scope = &self.scope;
        let others = [
            &scope.values,
            &scope.inner_values,
            &scope.measures,
            &scope.tests,
        ];
        let names = scope
            .vars
            .iter()
            .map(|var| &var.name)
            .chain(others.into_iter().flatten());
        tokens(formula).into_iter().all(|(_, token)| {
            let is_made_up =
                token.starts_with(char::is_alphabetic) && token.ends_with(char::is_numeric);
            !is_made_up || names.clone().any(|name| name == token)
        })
    }

    /// Writes something that is declared beside the behaviour, and so sees no plan's names.
    pub fn outside_plans<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (vars, inner) = (
            self.scope.vars.clone(),
            std::mem::take(&mut self.scope.inner_values),
        );
        self.scope.vars.retain(|var| var.role != Role::Local);
        let written = write(self);
        (self.scope.vars, self.scope.inner_values) = (vars, inner);
        written
    }

    pub fn reserving<T>(&mut self, names: &[&str], write: impl FnOnce(&mut Self) -> T) -> T {
        let vars = self.scope.vars.clone();
        self.scope
            .vars
            .iter_mut()
            .for_each(|var| var.reserved |= names.contains(&var.name.as_str()));
        let written = write(self);
        self.scope.vars = vars;
        written
    }
}
