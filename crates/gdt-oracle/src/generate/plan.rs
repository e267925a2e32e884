//! Random goals and plans of the core language.

use super::draft::{offer, offer_after};
use super::formula::plain;
use super::writer::{Place, Role, Sort, Var, Writer};

impl Writer<'_> {
    pub fn node(&mut self, depth: usize) -> String {
        if depth > 0 && self.chance(self.mix.weak_goals) {
            return self.weak_goal(depth);
        }
        if self.is_reactive() && self.chance(self.mix.reactive) {
            return self.reactive(depth);
        }
        if depth > 0 && self.scope.place != Place::Elsewhere && self.chance(55) {
            return self.field_node(depth - 1);
        }
        if depth > 0 && !self.scope.is_in_par && self.chance(self.mix.trees) {
            return self.use_tree(depth - 1);
        }
        if self.is_team && depth > 0 && !self.scope.is_in_par && self.chance(self.mix.locks / 2) {
            return self.critical_section(depth - 1);
        }
        if self.chance(self.mix.everyday) {
            return self.everyday(depth);
        }
        match self.rng.u8(..100) {
            0..15 if depth == 0 => self.goal(|writer| {
                if writer.chance(30) {
                    writer.attempt(0)
                } else {
                    writer.leaf()
                }
            }),
            _ if depth == 0 => self.leaf(),
            0..20 => self.goal(|writer| writer.plan(depth - 1)),
            20..36 => self.iteration(depth - 1),
            36..50 => self.leaf(),
            _ => self.plan(depth - 1),
        }
    }

    /// Neither a goal nor a leaf. The depth is its children's.
    pub fn plan(&mut self, depth: usize) -> String {
        if self.chance(22) {
            self.case(depth)
        } else {
            self.group(depth)
        }
    }

    pub fn leaf(&mut self) -> String {
        if !self.scope.plans.is_empty() && self.chance(40) {
            return self.run_parameter();
        }
        match self.rng.u8(..100) {
            0..14 => {
                let (guard, fact) = self.guard();
                self.scope.facts.extend([format!("!({fact})"), fact]);
                format!("check {guard};\n")
            }
            14..21 => self.wait(),
            _ => self.perform(),
        }
    }

    fn wait(&mut self) -> String {
        let end = |writer: &mut Self| match writer.chance(writer.mix.everyday * 2) {
            true => format!(" {{\n{}}}", writer.perform()),
            false => ";".to_owned(),
        };
        let var = self.var_where(|var| var.role == Role::Environment);
        let fact = match var {
            Some(var) => self.atom_about(&var),
            None => self.guess(),
        };
        let condition = plain(&fact);
        self.scope.facts.push(fact);
        let mut wordings = vec![format!("await {condition}")];
        if self.chance(self.mix.everyday * 2) {
            wordings.insert(
                0,
                format!("await {condition} unless {}", plain(&self.condition())),
            );
        }
        // Only a wait that others can end is left to do so unaided.
        if !self.is_team || self.chance(50) {
            let assumed = format!("await {condition} from world");
            let wait = offer_after(&wordings[0], [assumed, "await true".to_owned()]);
            return wait + &end(self) + "\n";
        }
        let at_once = [
            format!("await {condition} unless true"),
            "await true".to_owned(),
        ];
        offer(wordings.into_iter().chain(at_once)) + &end(self) + "\n"
    }

    pub fn sync(&mut self) -> String {
        let mut names: Vec<String> = (0..self.rng.u8(1..=2))
            .filter_map(|_| {
                let var = self.var_where(|var| var.role == Role::Environment)?;
                Some(self.lock_on(&var))
            })
            .collect();
        names.dedup();
        if names.is_empty() || self.scope.is_in_par || !self.chance(self.mix.locks) {
            return String::new();
        }
        offer_after("", [format!(" sync {}", names.join(", ")), String::new()])
    }

    fn lock_on(&mut self, var: &Var) -> String {
        let is_array = matches!(var.sort, Sort::Flags | Sort::Counts);
        match self.mix.cells && is_array && self.chance(85) {
            true => format!("{}[{}]", var.name, plain(&self.index())),
            false => var.name.clone(),
        }
    }

    /// Holds one variable while it writes another, as agents in a deadlock do.
    pub fn critical_section(&mut self, depth: usize) -> String {
        let Some(held) = self.var_where(|var| var.role == Role::Environment) else {
            return self.group(depth);
        };
        let (sync, first) = (
            offer([format!(" sync {}", self.lock_on(&held)), String::new()]),
            self.node(depth),
        );
        let others = self.scope.vars.iter().filter(|var| {
            var.role != Role::Environment || var.name == held.name && !self.mix.cells
        });
        let others: Vec<String> = others.map(|var| var.name.clone()).collect();
        let second = self.reserving(
            &Vec::from_iter(others.iter().map(String::as_str)),
            Self::perform,
        );
        format!("seq_and{sync} {{\n{first}{second}}}\n")
    }

    fn group(&mut self, depth: usize) -> String {
        let operator = self.one_of(&[
            "seq_and", "seq_and", "seq_and", "seq_and", "seq_or", "seq_or", "and", "or",
        ]);
        let (sync, count) = (self.sync(), self.one_of(&[2, 2, 2, 3]));
        let mut children = String::new();
        for position in 0..count {
            // An alternative after one that cannot fail would never run.
            children += &if operator == "seq_or" && position + 1 < count && self.chance(60) {
                self.attempt(depth)
            } else {
                self.node(depth)
            };
        }
        format!("{operator}{sync} {{\n{children}}}\n")
    }

    fn attempt(&mut self, depth: usize) -> String {
        let (guard, fact) = self.guard();
        self.scope.facts.push(fact.clone());
        let body = if depth == 0 {
            self.leaf()
        } else {
            self.node(depth - 1)
        };
        self.scope.facts.push(format!("!({fact})"));
        format!("seq_and {{\ncheck {guard};\n{body}}}\n")
    }

    fn case(&mut self, depth: usize) -> String {
        let (first, second) = (self.condition(), self.condition());
        self.scope.facts.push(first.clone());
        let mut arms = format!("{} =>\n{}", plain(&first), self.node(depth));
        if self.chance(25) {
            let (guard, fact) = self.guard();
            self.scope.facts.push(fact);
            arms += &format!("{guard} =>\n{}", self.node(depth));
        }
        self.scope.facts.push(format!("!({first})"));
        let last = self.node(depth);
        if self.chance(40) || self.is_cautious() {
            return format!("case {{\n{arms}else =>\n{last}}}\n");
        }
        // A missing arm is blamed on the `case`, so the guard to mend shares its line.
        let guard = plain(&offer([second, self.guess(), format!("!({first})")]));
        format!("case {{ {guard} =>\n{last}{arms}}}\n")
    }

    pub fn marked_ns(&mut self) -> String {
        if self.is_cautious() {
            return String::new();
        }
        self.maybe(60, offer(["ns", ""]) + "\n")
    }

    pub fn guessed_gpf(&mut self) -> String {
        let relational = self.chance(40);
        if self.chance(50) {
            self.clause("gpf #", |writer| writer.guess_for_goal(relational))
        } else {
            String::new()
        }
    }

    pub fn goal(&mut self, plan: impl FnOnce(&mut Self) -> String) -> String {
        let (name, plan) = (self.name("g"), plan(self));
        let lazy = self.maybe(30, "lazy ");
        let relational = lazy.is_empty() && self.chance(40);
        if self.is_cautious() && !plan.starts_with("var ") {
            return self.plain_goal(&name, &lazy, &plan);
        }
        let heads: Vec<String> = (0..4)
            .map(|_| format!("{lazy}goal {name}: {}", self.guess_for_goal(relational)))
            .collect();
        let mut sc = offer(heads.into_iter().chain([format!("goal {name}: true")])) + "\n";
        for _ in 0..self.rng.u8(..3) {
            sc += &self.clause("&& #", |writer| writer.guess_for_goal(relational));
        }
        format!("{}{sc}{}{plan}", self.marked_ns(), self.guessed_gpf())
    }

    /// Its condition is what its last step brings about.
    fn plain_goal(&mut self, name: &str, lazy: &str, plan: &str) -> String {
        let sc = self.condition();
        let (sc, last) = match self
            .writable()
            .filter(|var| var.role == Role::Own && var.sort == Sort::Bool)
        {
            Some(var) => (
                format!("{}@", var.name),
                self.simply(&format!("{}'", var.name)),
            ),
            None => (sc.clone(), format!("check {};\n", plain(&sc))),
        };
        self.scope.facts.push(sc.clone());
        format!(
            "{lazy}goal {name}: {}\nseq_and {{\n{plan}{last}}}\n",
            plain(&sc)
        )
    }

    fn weak_goal(&mut self, depth: usize) -> String {
        let (name, plan) = (self.name("g"), self.plan(depth - 1));
        let sc = plain(&offer([self.condition(), "true".to_owned()]));
        format!("goal {name}: {sc}\n{plan}")
    }

    /// A plan that always succeeds, unless this is one of the times when that is forgotten.
    pub fn harmless(&mut self, depth: usize) -> String {
        let node = self.node(depth);
        if self.chance(25) {
            node
        } else {
            format!("seq_or {{\n{node}check true;\n}}\n")
        }
    }
}
