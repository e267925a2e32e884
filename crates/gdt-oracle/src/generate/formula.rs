//! Random formulas. An `@` stands wherever a prime would go, so one formula serves either instant.

use super::draft::offer;
use super::writer::{Sort, Var, Writer};

pub(super) const MODES: [&str; 3] = ["idle", "busy", "done"];

pub(super) fn plain(formula: &str) -> String {
    formula.replace('@', "")
}

pub(super) fn primed(formula: &str) -> String {
    formula.replace('@', "'")
}

impl Writer<'_> {
    pub fn constant(&mut self, sort: &Sort) -> String {
        match sort {
            Sort::Bool | Sort::Flags => self.rng.bool().to_string(),
            Sort::Int(low, high) => {
                self.one_of(&[low.to_string(), (low + 1).to_string(), high.clone()])
            }
            Sort::Mode => self.one_of(&MODES).to_owned(),
            Sort::Counts => self.rng.u8(..2).to_string(),
        }
    }

    pub fn last_slot(&self) -> &'static str {
        if self.has_parameter { "N - 1" } else { "1" }
    }

    pub fn value(&mut self) -> Option<String> {
        let values = [&self.scope.values[..], &self.scope.inner_values].concat();
        self.rng.choice(values)
    }

    /// An integer variable or value if there is one.
    pub fn operand(&mut self) -> String {
        match (self.value(), self.int_var()) {
            (Some(value), _) if self.chance(50) => value,
            (_, Some(var)) => format!("{}@", var.name),
            _ => self.rng.u8(..3).to_string(),
        }
    }

    /// Always in range.
    pub fn index(&mut self) -> String {
        let last = self.last_slot();
        match self.rng.u8(..4) {
            0 => format!("min(abs({}), {last})", self.operand()),
            1 => last.to_owned(),
            _ => "0".to_owned(),
        }
    }

    /// Always defined.
    pub fn term(&mut self) -> String {
        let (a, b) = (self.operand(), self.operand());
        match self.rng.u8(..14) {
            0 => format!("{a} + {b}"),
            1 => format!("{a} - {b}"),
            2 => format!("({a} - 1) / {}", self.one_of(&["2", "-2"])),
            3 => format!("({a} - 2) % {}", self.one_of(&["2", "3", "-3"])),
            4 => format!("{}({a}, {b} + 1)", self.one_of(&["min", "max"])),
            5 => format!("abs({a} - 1)"),
            6 => format!("{a} * {}", self.one_of(&["2", &b])),
            7 => format!("(if {a} > 0 then 2 / {a} else {b})"),
            8..=10 if !self.scope.measures.is_empty() => format!("{}@", self.scope.measures[0]),
            _ => a,
        }
    }

    /// About one variable, and seldom true of all its values.
    pub fn atom_about(&mut self, var: &Var) -> String {
        let (name, not) = (&var.name, self.maybe(50, "!"));
        let quantifier = self.one_of(&["forall", "exists"]);
        match &var.sort {
            Sort::Bool => format!("{not}{name}@"),
            Sort::Mode => format!(
                "{name}@ {} {}",
                self.one_of(&["==", "!="]),
                self.one_of(&MODES)
            ),
            Sort::Flags if self.chance(12) => {
                let range = match self.chance(50) {
                    true => "Slot".to_owned(),
                    false => format!("0..{}", self.index()),
                };
                let test = self.one_of(&["== 0", "== 1", "<= 1", ">= 1"]);
                format!("(count s: {range} :: {not}{name}@[s]) {test}")
            }
            Sort::Flags if self.chance(35) => format!("({quantifier} s: Slot :: {not}{name}@[s])"),
            Sort::Flags => format!("{not}{name}@[{}]", self.index()),
            Sort::Counts if self.chance(35) => format!("({quantifier} s: Slot :: {name}@[s] <= s)"),
            Sort::Counts => format!("{name}@[{}] == {}", self.index(), self.rng.u8(..2)),
            Sort::Int(low, high) => match self.rng.u8(..8) {
                0 | 1 => format!("{name}@ < {high}"),
                2 | 3 => format!("{name}@ > {low}"),
                4 => format!("{name}@ != {}", self.constant(&var.sort)),
                5 => format!(
                    "{name}@ == {}",
                    self.value().unwrap_or_else(|| high.clone())
                ),
                _ => format!("{name}@ == {}", self.constant(&var.sort)),
            },
        }
    }

    pub fn atom(&mut self) -> String {
        let var = self.any_var();
        match self.rng.u8(..12) {
            0 | 1 => format!(
                "{} {} {}",
                self.term(),
                self.one_of(&["<", "<=", "==", "!=", ">="]),
                self.operand()
            ),
            2 | 3 if !self.scope.tests.is_empty() => {
                format!("{}({})@", self.scope.tests[0].clone(), plain(&self.index()))
            }
            4 if self.chance(30) => format!(
                "(exists n: 0..{} :: 2 * n == {})",
                self.operand(),
                self.operand()
            ),
            5 if self.chance(40) => format!(
                "({} n: 0..{} + 3 :: n {} {} {} {})",
                self.one_of(&["forall", "exists"]),
                self.operand(),
                self.one_of(&["/", "%"]),
                self.one_of(&["-2", "-3"]),
                self.one_of(&["==", "!=", "<"]),
                self.operand()
            ),
            _ => self.atom_about(&var),
        }
    }

    /// Always defined, and safe as an operand of `&&`.
    pub fn condition(&mut self) -> String {
        if self.chance(80) {
            return self.atom();
        }
        format!(
            "(({}) {} ({}))",
            self.atom(),
            self.one_of(&["&&", "||", "||", "==>", "<==>"]),
            self.atom()
        )
    }

    /// Undefined in some states.
    pub fn partial_condition(&mut self) -> String {
        let (a, b) = (self.operand(), self.operand());
        let partial = match self.var_where(|var| var.sort == Sort::Flags) {
            Some(flags) if self.chance(70) => format!("{}@[{a}]", flags.name),
            _ if !self.scope.tests.is_empty() && self.chance(50) => {
                format!("{}({})@", self.scope.tests[0], plain(&a))
            }
            _ if self.chance(25) => format!("(exists n: 0..1 :: n == 0 || 2 / ({a} + n - 1) > 0)"),
            _ => format!("{b} {} {a} >= 0", self.one_of(&["/", "%"])),
        };
        if self.chance(50) {
            partial
        } else {
            format!(
                "({} {} {partial})",
                self.atom(),
                self.one_of(&["&&", "||", "==>"])
            )
        }
    }

    /// A condition to branch on: its text in the draft, and the fact that it is likely to give.
    pub fn guard(&mut self) -> (String, String) {
        let safe = self.condition();
        let text = if self.chance(12) && !self.is_cautious() {
            offer([self.partial_condition(), safe.clone()])
        } else {
            safe.clone()
        };
        (plain(&text), safe)
    }

    fn recent(&mut self, all: Vec<String>) -> Option<String> {
        let usable: Vec<String> = all
            .into_iter()
            .rev()
            .filter(|formula| self.is_in_scope(formula))
            .take(8)
            .collect();
        let newest_first = self
            .rng
            .usize(..usable.len().max(1))
            .min(self.rng.usize(..8));
        usable.get(newest_first).cloned()
    }

    /// Something that may well hold after the steps written so far.
    pub fn guess(&mut self) -> String {
        let fact = self.recent(self.scope.facts.clone());
        match fact {
            Some(fact) if !self.chance(self.mix.far_facts) => fact,
            Some(fact) if self.chance(40) => {
                let other = self
                    .recent(self.scope.facts.clone())
                    .filter(|other| *other != fact);
                format!("({fact} || {})", other.unwrap_or_else(|| self.atom()))
            }
            _ if self.chance(15) => self.partial_condition(),
            _ => self.condition(),
        }
    }

    /// A relation that the steps written so far may well keep.
    pub fn relation(&mut self) -> String {
        let var = self.any_var();
        match self.recent(self.scope.relations.clone()) {
            Some(relation) if self.chance(55) => relation,
            _ => self.relation_about(&var),
        }
    }

    pub fn relation_about(&mut self, var: &Var) -> String {
        let name = &var.name;
        match &var.sort {
            Sort::Int(..) if self.chance(60) => format!(
                "{name}' {}",
                self.one_of(&[">= @", "<= @", "<= @ + 1"])
                    .replace('@', name)
            ),
            Sort::Bool if self.chance(50) => format!("(old({name}) ==> {name}')"),
            Sort::Flags if self.chance(50) => {
                format!("(forall s: Slot :: old({name}[s]) ==> {name}'[s])")
            }
            _ => format!("{name}' == {name}"),
        }
    }

    /// For an `sc`, a `gpf` or a loop invariant.
    pub fn guess_for_goal(&mut self, relational: bool) -> String {
        match (relational, self.rng.u8(..10)) {
            (false, _) => plain(&self.guess()),
            (true, 0) => format!(
                "(old({}) ==> {})",
                plain(&self.atom()),
                primed(&self.guess())
            ),
            (true, 1..=3) => primed(&self.guess()),
            (true, _) => self.relation(),
        }
    }

    pub fn is_cautious(&mut self) -> bool {
        self.mix.caution > 0 && self.chance(self.mix.caution)
    }

    /// Offers a clause with each of a few guesses in place of its `#`, and then none.
    pub fn clause(&mut self, pattern: &str, mut guess: impl FnMut(&mut Self) -> String) -> String {
        if self.is_cautious() {
            return String::new();
        }
        let wordings: Vec<String> = (0..4).map(|_| pattern.replace('#', &guess(self))).collect();
        offer(wordings.into_iter().chain([String::new()])) + "\n"
    }
}
