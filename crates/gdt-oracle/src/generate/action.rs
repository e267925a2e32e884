//! Random actions.

use super::draft::offer;
use super::formula::{MODES, plain};
use super::writer::{Role, Sort, Var, Writer};

/// A change to one variable, in a bold wording and in one that cannot go wrong.
pub(super) struct Effect {
    pub bold: String,
    pub safe: String,
}

impl Writer<'_> {
    /// Declares an action whose clauses are these lines, and gives its name.
    pub fn declare(&mut self, parameters: &str, clauses: &str) -> String {
        let name = self.name("act");
        self.scope.declarations += &format!("action {name}{parameters} {{\n{clauses}}}\n");
        name
    }

    /// A `do` of an action that has only this `post`.
    pub fn simply(&mut self, post: &str) -> String {
        format!("do {};\n", self.declare("", &format!("post {post};\n")))
    }

    pub fn guessed_pre(&mut self, percent: u32) -> String {
        if self.chance(percent) {
            self.clause("pre #;", |writer| plain(&writer.guess()))
        } else {
            String::new()
        }
    }

    pub fn perform(&mut self) -> String {
        if !self.scope.calls.is_empty() && self.chance(12) {
            return self.one_of(&self.scope.calls.clone());
        }
        let parameter = self.chance(15).then(|| self.name("arg"));
        let name = self.outside_plans(|writer| {
            writer.scope.inner_values.extend(parameter.clone());
            let clauses = writer.guessed_pre(60) + &writer.outcomes();
            writer.declare(
                &parameter
                    .as_ref()
                    .map_or(String::new(), |name| format!("({name}: 0..2)")),
                &clauses,
            )
        });
        if parameter.is_some() {
            return format!("do {name}({});\n", self.argument());
        }
        self.scope.calls.push(format!("do {name};\n"));
        format!("do {name};\n")
    }

    /// For a parameter of type `0..2`.
    pub fn argument(&mut self) -> String {
        if self.is_cautious() {
            return self.rng.u8(..3).to_string();
        }
        plain(&offer([
            self.term(),
            self.operand(),
            self.rng.u8(..3).to_string(),
        ]))
    }

    pub fn outcomes(&mut self) -> String {
        let Some(var) = self.writable() else {
            return "post true;\n".to_owned() + &self.maybe(30, "gpf true;\n");
        };
        let condition = self.condition();
        let test = plain(&condition);
        let failure = match self.rng.u8(..100) {
            0..8 => "gpf true;\n".to_owned(),
            8..16 => format!("gpf !({test});\n"),
            16..24 => {
                let other = self.writable().unwrap_or_else(|| var.clone());
                let Effect { bold, safe } = self.effect(&other);
                format!("gpf {};\n", offer([bold, safe]))
            }
            24..40 if self.chance(self.mix.everyday) => format!("fails when !({test});\n"),
            _ => String::new(),
        };
        if self.chance(8) {
            return self.changes(&var) + &failure;
        }
        let Effect { mut bold, mut safe } = self.effect(&var);
        if let Some(other) = self.writable().filter(|other| other.name != var.name)
            && self.chance(30)
        {
            let second = self.effect(&other);
            (bold, safe) = (
                format!("{bold} && {}", second.bold),
                format!("{safe} && {}", second.safe),
            );
        }
        let mut wordings = vec![bold, safe];
        if failure.contains(&test) || self.chance(6) {
            wordings.insert(0, format!("{test} && {}", wordings[0]));
            self.scope.facts.push(format!("!({condition})"));
        }
        format!("post {};\n{failure}", offer(wordings))
    }

    pub fn writable(&mut self) -> Option<Var> {
        let shares = self.is_team && self.chance(40);
        let shared =
            shares.then(|| self.var_where(|var| !var.reserved && var.role == Role::Environment));
        shared
            .flatten()
            .or_else(|| self.var_where(|var| !var.reserved))
    }

    fn changes(&mut self, var: &Var) -> String {
        let other = self.writable().filter(|other| other.name != var.name);
        let names = other.map_or(var.name.clone(), |other| {
            format!("{}, {}", var.name, other.name)
        });
        let fact = self.atom_about(var);
        let relation = match &var.sort {
            Sort::Int(..) => format!(
                "{0}' {1} {0}",
                var.name,
                self.one_of(&[">", "<", "!=", ">="])
            ),
            _ => format!("{0}' != {0}", var.name),
        };
        self.scope.facts.push(fact.clone());
        self.scope.relations.push(relation.clone());
        // With no bound there would be no end of outcomes.
        if self
            .scope
            .vars
            .iter()
            .any(|var| ["int", "nat"].contains(&var.ty.as_str()))
        {
            return "post true;\n".to_owned();
        }
        let mut wordings = [relation, fact.replace('@', "'"), "true".to_owned()];
        self.rng.shuffle(&mut wordings[..2]);
        format!("changes {names};\npost {};\n", offer(wordings))
    }

    pub fn effect(&mut self, var: &Var) -> Effect {
        let (v, constant) = (&var.name, self.constant(&var.sort));
        let (not, test) = (self.maybe(40, "!"), plain(&self.condition()));
        let (index, operand) = (plain(&self.index()), plain(&self.operand()));
        let sure = |post: String, fact: String| (post.clone(), post, fact);
        let (bold, safe, fact) = match (&var.sort, self.rng.u8(..12)) {
            (Sort::Bool, 0) => sure(format!("{v}' == !{v}"), format!("{not}{v}@")),
            (Sort::Bool, 1) => sure(format!("{v}' == ({test})"), format!("{not}{v}@")),
            (Sort::Bool, 2) => sure(format!("({test} ==> {not}{v}')"), format!("{not}{v}@")),
            (Sort::Bool, _) => sure(format!("{not}{v}'"), format!("{not}{v}@")),
            (Sort::Mode, 0..3) => sure(
                format!("{v}' != {v}"),
                format!("{v}@ != {}", self.one_of(&MODES)),
            ),
            (Sort::Flags, 0..2) => sure(
                format!("(forall s: Slot :: {not}{v}'[s])"),
                format!("{not}{v}@[{index}]"),
            ),
            (Sort::Flags, 2) => sure(
                format!("(exists s: Slot :: {not}{v}'[s])"),
                format!("{not}{v}@[{index}]"),
            ),
            (Sort::Flags, 3) => sure(
                format!("{v}'[0] == {v}[{index}] && {v}'[{index}] == {v}[0]"),
                format!("{not}{v}@[0]"),
            ),
            (Sort::Flags, 4..7) => (
                format!("{not}{v}'[{operand}]"),
                format!("{not}{v}'[{index}]"),
                format!("{not}{v}@[{index}]"),
            ),
            (Sort::Flags, _) => sure(format!("{not}{v}'[{index}]"), format!("{not}{v}@[{index}]")),
            (Sort::Counts, 0..4) => (
                format!("{v}'[{index}] == {v}[{index}] + 1"),
                format!("{v}'[{index}] == 1"),
                format!("{v}@[{index}] == 1"),
            ),
            (Sort::Counts, _) => sure(
                format!("{v}'[{index}] == {constant}"),
                format!("{v}@[{index}] == {constant}"),
            ),
            (Sort::Int(low, high), 0..3) => (
                format!("{v}' == {v} + 1"),
                format!("{v}' == min({v} + 1, {high})"),
                format!("{v}@ > {low}"),
            ),
            (Sort::Int(low, high), 3..5) => (
                format!("{v}' == {v} - 1"),
                format!("{v}' == max({v} - 1, {low})"),
                format!("{v}@ < {high}"),
            ),
            (Sort::Int(low, high), 5) => (
                format!("{v} < {v}' <= {v} + 2"),
                format!("{v} <= {v}' <= max({v}, {high})"),
                format!("{v}@ > {low}"),
            ),
            (Sort::Int(low, high), 6) => (
                format!("{v}' * {operand} == {v} && {low} <= {v}' <= {high}"),
                format!("{low} <= {v}' < {high}"),
                format!("{v}@ < {high}"),
            ),
            (Sort::Int(low, high), 7..9) => {
                let term = self.term();
                let value = plain(&term);
                (
                    format!("{v}' == {value}"),
                    format!("{v}' == max({low}, min({value}, {high}))"),
                    format!("{v}@ == {term}"),
                )
            }
            (Sort::Int(..) | Sort::Mode, _) => {
                sure(format!("{v}' == {constant}"), format!("{v}@ == {constant}"))
            }
        };
        self.scope.facts.push(fact);
        let is_cautious = self.is_cautious();
        // A goal's relation may hold no test without a prime, even inside a `def`.
        let mut tests = ["&&", "if "]
            .into_iter()
            .chain(self.scope.measures.iter().map(String::as_str));
        if bold.starts_with(&format!("{v}' "))
            && var.sort != Sort::Bool
            && !tests.any(|test| bold.contains(test))
        {
            self.scope.relations.push(bold.clone());
        }
        let bold = if is_cautious { safe.clone() } else { bold };
        Effect { bold, safe }
    }
}
