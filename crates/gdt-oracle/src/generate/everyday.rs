//! Assignments, `for`, `pick`, `if`, `skip` and a goal's own variables.

use super::draft::offer;
use super::formula::plain;
use super::writer::{Role, Sort, Var, Writer};

impl Writer<'_> {
    pub fn everyday(&mut self, depth: usize) -> String {
        match (depth, self.rng.u8(..12)) {
            (0, 0) => "skip;\n".to_owned(),
            (0, _) | (_, 0) => self.assignment(),
            (_, 1..5) => self.each(depth - 1),
            (_, 5..8) => self.pick(depth - 1),
            (_, 8..10) => self.branch(depth - 1),
            _ => self.goal_with_local(depth - 1),
        }
    }

    fn assignment(&mut self) -> String {
        match self
            .var_where(|var| var.role == Role::Local)
            .or_else(|| self.writable())
        {
            Some(var) => self.assign(&var),
            None => "skip;\n".to_owned(),
        }
    }

    fn assign(&mut self, var: &Var) -> String {
        let (name, constant) = (&var.name, self.constant(&var.sort));
        let (bold, safe) = match var.sort {
            Sort::Flags | Sort::Counts => (
                format!("{name}@[{}]", self.operand()),
                format!("{name}@[{}]", self.index()),
            ),
            _ => (format!("{name}@"), format!("{name}@")),
        };
        let value = match var.sort {
            Sort::Bool | Sort::Flags => self.condition(),
            Sort::Int(..) if self.chance(40) => format!("{name}@ + 1"),
            Sort::Int(..) | Sort::Counts => self.term(),
            Sort::Mode => constant.clone(),
        };
        self.scope.facts.extend([
            format!("{safe} == {constant}"),
            format!("{safe} == ({value})"),
        ]);
        plain(&offer([
            format!("{bold} := {value};"),
            format!("{safe} := {constant};"),
        ])) + "\n"
    }

    fn with_value(&mut self, name: &str, write: impl FnOnce(&mut Self) -> String) -> String {
        self.scope.inner_values.push(name.to_owned());
        let written = write(self);
        self.scope.inner_values.pop();
        written
    }

    fn each(&mut self, depth: usize) -> String {
        let (index, low, operand) = (
            self.name("i"),
            self.one_of(&["0", "0", "1"]),
            plain(&self.operand()),
        );
        let high = self.one_of(&["1", "2", self.last_slot(), &operand]);
        self.with_value(&index, |writer| {
            let (mut invariants, mut body) = (String::new(), writer.node(depth));
            if let Some(var) = writer.int_var().filter(|var| !var.reserved)
                && writer.chance(50)
            {
                let name = var.name;
                let count = offer([
                    format!("{name} := {name} + 1;"),
                    format!("{name} := min({name} + 1, 1);"),
                ]);
                body = format!("seq_and {{\n{body}{count}\n}}\n");
                invariants = offer([
                    format!("invariant {name}' == {name} + {index} - {low}"),
                    String::new(),
                ]) + "\n";
                writer
                    .scope
                    .relations
                    .push(format!("{name}' == {name} + {high} + 1 - {low}"));
            }
            format!(
                "for {index} in {low}..{high}\n{invariants}{}{{\n{body}}}\n",
                writer.guessed_invariants()
            )
        })
    }

    fn pick(&mut self, depth: usize) -> String {
        let (name, up_to) = (self.name("v"), format!("0..{}", plain(&self.operand())));
        let ty = self.one_of(&["0..2", "0..2", "Slot", &up_to]);
        self.with_value(&name, |writer| {
            let related = format!(
                "{name} {} {}",
                writer.one_of(&["!=", "<", ">=", "=="]),
                writer.term()
            );
            let condition = plain(&offer([writer.partial_condition(), related.clone()]));
            let condition = if writer.chance(20) {
                condition
            } else {
                plain(&related)
            };
            writer.scope.facts.push(related);
            format!(
                "pick {name}: {ty} where {condition} {{\n{}}}\n",
                writer.node(depth)
            )
        })
    }

    fn branch(&mut self, depth: usize) -> String {
        let (guard, fact) = self.guard();
        self.scope.facts.push(fact.clone());
        let yes = self.node(depth);
        self.scope.facts.push(format!("!({fact})"));
        let no = if self.chance(50) {
            format!(" else {{\n{}}}", self.node(depth))
        } else {
            String::new()
        };
        format!("if {guard} {{\n{yes}}}{no}\n")
    }

    fn goal_with_local(&mut self, depth: usize) -> String {
        self.goal(|writer| {
            let (name, initial) = (writer.name("k"), writer.argument());
            let sort = Sort::Int(0, "2".to_owned());
            let local = Var {
                name: name.clone(),
                ty: "0..2".to_owned(),
                sort,
                role: Role::Local,
                reserved: false,
            };
            writer.scope.vars.push(local.clone());
            let plan = format!(
                "seq_and {{\n{}{}{}}}\n",
                writer.node(depth),
                writer.assign(&local),
                writer.node(0)
            );
            writer.scope.vars.pop();
            format!("var {name}: 0..2 = {initial};\n{plan}")
        })
    }
}
