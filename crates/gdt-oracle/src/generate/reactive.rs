//! Long actions, guards, races, time-outs and `respond` claims.

use super::action::Effect;
use super::draft::offer;
use super::formula::plain;
use super::writer::{Role, Writer};

impl Writer<'_> {
    pub fn is_reactive(&self) -> bool {
        self.mix.reactive > 0 && !self.scope.is_in_method
    }

    pub fn reactive(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.long_action();
        };
        match self.rng.u8(..100) {
            0..25 => {
                let head = format!("guard {}", self.watched());
                self.with_else(&head, depth)
            }
            25..40 => {
                let head = format!("within {} s", self.one_of(&["1", "0.5"]));
                self.with_else(&head, depth)
            }
            40..52 => {
                let [first, second] = [(); 2].map(|()| self.watched());
                let arms = [depth, 0, 0].map(|depth| self.node(depth));
                let middle = self.maybe(40, format!("{second} =>\n{}", arms[1]));
                // A missing arm is blamed on the `react`, so the condition to mend shares its line.
                match self.chance(25) {
                    true => format!(
                        "react {{ {} =>\n{}}}\n",
                        offer([first, "true".into()]),
                        arms[0]
                    ),
                    false => format!(
                        "react {{\n{first} =>\n{}{middle}else =>\n{}}}\n",
                        arms[2], arms[0]
                    ),
                }
            }
            52..66 => format!("race {{\n{}{}}}\n", self.node(depth), self.node(0)),
            66..76 => {
                let (first, mark) = (self.node(depth), self.maybe(50, "continuing "));
                let second = self.goal(|writer| format!("seq_and {{\n{}}}\n", writer.reactive(1)));
                format!("par {{\n{first}{mark}{second}}}\n")
            }
            76..88 => format!(
                "task\n{}{{\n{}{}}}\n",
                self.methods(),
                self.node(depth),
                self.node(0)
            ),
            _ => self.marked_goal(None, depth),
        }
    }

    /// A condition, mostly one that somebody else can change.
    fn watched(&mut self) -> String {
        let fact = match self.var_where(|var| var.role == Role::Environment) {
            Some(var) if self.chance(70) => self.atom_about(&var),
            _ => self.condition(),
        };
        self.scope.facts.push(fact.clone());
        plain(&fact)
    }

    fn with_else(&mut self, head: &str, depth: usize) -> String {
        let body = self.node(depth) + &self.maybe_node(50);
        match self.maybe_node(35) {
            none if none.is_empty() => format!("{head} {{\n{body}}}\n"),
            otherwise => format!("{head} {{\n{body}}} else {{\n{otherwise}}}\n"),
        }
    }

    fn maybe_node(&mut self, percent: u32) -> String {
        if self.chance(percent) {
            self.node(0)
        } else {
            String::new()
        }
    }

    fn long_action(&mut self) -> String {
        if self.chance(15) {
            return "sleep 20 ms;\n".into();
        }
        let call = match self.rng.choice(self.scope.long_actions.clone()) {
            Some(known) if self.chance(25) => known,
            _ => self.declare_long(),
        };
        // One that cannot end is blamed here.
        offer([format!("do {call};"), "skip;".into()]) + "\n"
    }

    fn declare_long(&mut self) -> String {
        let (name, parameter) = (self.name("move"), self.chance(25).then(|| self.name("arg")));
        let clauses = self.outside_plans(|writer| {
            writer.scope.inner_values.extend(parameter.clone());
            let mut clauses = writer.guessed_pre(50) + &writer.stage("start");
            if writer.chance(40) {
                clauses += &writer.clause("during #;", |it| plain(&it.guess()));
            }
            clauses + &writer.stage("cancel") + &writer.outcomes()
        });
        let parameters = parameter
            .as_ref()
            .map_or(String::new(), |it| format!("({it}: 0..2)"));
        self.scope.declarations += &format!("long action {name}{parameters} {{\n{clauses}}}\n");
        if parameter.is_some() {
            return format!("{name}({})", plain(&self.operand()));
        }
        self.scope.long_actions.push(name.clone());
        name
    }

    fn stage(&mut self, clause: &str) -> String {
        match self.writable() {
            Some(var) if self.chance(55) => {
                let Effect { bold, safe } = self.effect(&var);
                format!("{clause} {};\n", offer([bold, safe, "true".into()]))
            }
            _ => String::new(),
        }
    }

    /// Each has the least of a few bounds that holds, so that one step less is a fault.
    pub fn responses(&mut self) -> String {
        let mut text = String::new();
        while self.is_reactive() && self.chance(55) {
            let running = self.rng.choice(self.scope.long_actions.clone());
            let running = running
                .filter(|_| self.chance(60))
                .map(|it| format!("!running({it})"));
            let stimulus = format!("!({})", self.watched());
            let reaction = running.unwrap_or_else(|| plain(&self.guess()));
            let claims = [1, 2, 3, 4, 6]
                .map(|it| format!("respond {stimulus} => {reaction} within {it} steps;"));
            text += &(offer(claims.into_iter().chain([String::new()])) + "\n");
        }
        text
    }
}
