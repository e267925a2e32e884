//! Random parameterized trees, and their uses.

use super::formula::plain;
use super::writer::{Place, Role, Var, Vocabulary, Writer};

#[derive(Clone)]
pub(super) struct Signature {
    name: String,
    variables: Vec<Var>,
    takes_value: bool,
    takes_plan: bool,
    has_loop: bool,
    /// What it may bring about, in terms of its parameters.
    facts: Vec<String>,
}

impl Writer<'_> {
    pub fn use_tree(&mut self, depth: usize) -> String {
        let known = self
            .rng
            .choice([&self.scope.trees[..], &self.top_level_trees].concat());
        let reused = known
            .filter(|_| self.chance(70))
            .and_then(|tree| self.use_of(&tree));
        reused.unwrap_or_else(|| self.use_new_tree(depth))
    }

    pub fn use_new_tree(&mut self, depth: usize) -> String {
        let tree = self.new_tree(depth, false);
        let uses: Vec<String> = (0..self.rng.u8(1..=2))
            .filter_map(|_| self.use_of(&tree))
            .collect();
        match uses.len() {
            0 => self.leaf(),
            1 => uses.concat(),
            _ => format!("seq_and {{\n{}}}\n", uses.concat()),
        }
    }

    /// None if no variables in scope fit its parameters.
    fn use_of(&mut self, tree: &Signature) -> Option<String> {
        let (mut arguments, mut facts) = (Vec::new(), tree.facts.clone());
        for parameter in &tree.variables {
            let passed = self.var_where(|var| {
                let role_fits = var.role == Role::Own
                    || (var.role, parameter.role) == (Role::Environment, Role::Environment);
                role_fits
                    && var.ty == parameter.ty
                    && !var.reserved
                    && !arguments.contains(&var.name)
            })?;
            let (from, to) = (format!("{}@", parameter.name), format!("{}@", passed.name));
            facts
                .iter_mut()
                .for_each(|fact| *fact = fact.replace(&from, &to));
            arguments.push(passed.name);
        }
        let plan = tree
            .takes_plan
            .then(|| format!("{{\n{}}}", self.plan_without(&arguments)));
        arguments.extend(
            tree.takes_value
                .then(|| self.argument())
                .into_iter()
                .chain(plan),
        );
        self.scope.facts.extend(facts);
        let mut given = String::new();
        if tree.has_loop && !self.scope.is_tree && self.chance(50) {
            let relational = self.chance(30);
            given = self.clause(" invariant #", |writer| writer.guess_for_goal(relational));
        }
        Some(format!(
            "use {}({}){};\n",
            tree.name,
            arguments.join(", "),
            given.trim_end()
        ))
    }

    /// A plan may not name a variable that is passed beside it.
    fn plan_without(&mut self, passed: &[String]) -> String {
        let mut narrow = Vocabulary {
            measures: Vec::new(),
            tests: Vec::new(),
            calls: Vec::new(),
            long_actions: Vec::new(),
            ..self.scope.clone()
        };
        narrow.vars.retain(|var| !passed.contains(&var.name));
        if narrow.vars.iter().all(|var| var.role == Role::Local) {
            return self.one_of(&["skip;\n", "check false;\n"]).to_owned();
        }
        let whole = std::mem::replace(&mut self.scope, narrow);
        let plan = self.at(Place::Elsewhere, |writer| writer.node(0));
        let Vocabulary {
            declarations,
            facts,
            ..
        } = std::mem::take(&mut self.scope);
        self.scope = Vocabulary {
            declarations,
            facts,
            ..whole
        };
        plan
    }

    pub fn run_parameter(&self) -> String {
        format!("use {}();\n", self.scope.plans[0])
    }

    /// With `names_environment` it may name the variables in scope, and no other tree uses it.
    pub fn new_tree(&mut self, depth: usize, names_environment: bool) -> Signature {
        let name = self.name("t");
        let is_in_agent = !self.scope.is_tree && !names_environment && self.chance(35);
        let mut inner = Vocabulary::default();
        let mut variables = Vec::new();
        if is_in_agent {
            inner = self.outside_plans(|writer| writer.scope.clone());
            inner.declarations.clear();
        } else {
            variables = self.variable_parameters();
            inner.vars.clone_from(&variables);
        }
        if names_environment {
            variables
                .iter_mut()
                .for_each(|var| var.role = self.one_of(&[Role::Own, Role::Environment]));
            inner.vars.clone_from(&variables);
            let all = self.scope.vars.clone().into_iter();
            inner
                .vars
                .extend(Vec::from_iter(all.filter(|_| self.chance(60))));
        }
        inner.is_in_par = self.scope.is_in_par;
        (inner.is_tree, inner.place) = (true, Place::Elsewhere);
        let keyword = |var: &Var| if var.role == Role::Own { "var" } else { "env" };
        let mut parameters: Vec<String> = variables
            .iter()
            .map(|var| format!("{} {}: {}", keyword(var), var.name, var.ty))
            .collect();
        let (takes_value, takes_plan) = (self.chance(50), self.chance(30));
        if takes_value {
            let value = self.name("v");
            parameters.push(format!("{value}: 0..2"));
            inner.values.push(value);
        }
        if takes_plan {
            let plan = self.name("body");
            parameters.push(format!("plan {plan}"));
            inner.plans.push(plan);
        }
        let outer = std::mem::replace(&mut self.scope, inner);
        let body = self.tree_body(depth);
        let facts = std::mem::replace(&mut self.scope, outer).facts;
        let text = format!("tree {name}({}) {{\n{body}}}\n", parameters.join(", "));
        let facts = facts[facts.len().saturating_sub(3)..].to_vec();
        let tree = Signature {
            name,
            variables,
            takes_value,
            takes_plan,
            has_loop: body.contains("iter") || body.contains("for "),
            facts,
        };
        if is_in_agent {
            self.scope.declarations += &text;
            self.scope.trees.push(tree.clone());
        } else {
            self.top_level += &text;
            self.top_level_trees
                .extend((!names_environment).then(|| tree.clone()));
        }
        tree
    }

    /// Modelled on variables in scope, so that there is something to pass.
    fn variable_parameters(&mut self) -> Vec<Var> {
        let mut models = self.outside_plans(|writer| vec![writer.any_var(), writer.any_var()]);
        models.dedup_by(|a, b| a.name == b.name);
        let parameter = |model: Var| {
            let role = if self.chance(30) {
                Role::Environment
            } else {
                model.role
            };
            Var {
                name: self.name("p"),
                role,
                reserved: false,
                ..model
            }
        };
        models.into_iter().map(parameter).collect()
    }

    fn tree_body(&mut self, depth: usize) -> String {
        let mut claims = self.guessed_pre(50);
        let mut root = if self.chance(60) {
            self.goal(|writer| writer.plan(depth.min(1)))
        } else {
            self.node(depth.max(1))
        };
        if !self.scope.plans.is_empty() && !root.contains(&self.run_parameter()) {
            root = format!(
                "{} {{\n{}{root}}}\n",
                self.one_of(&["seq_and", "and", "or"]),
                self.run_parameter()
            );
        }
        let percent = if self.scope.is_in_par { 80 } else { 35 };
        if self.chance(percent) {
            claims += &self.clause("invariant #;", |writer| plain(&writer.guess()));
        }
        if self.chance(percent) {
            claims += &self.clause("stable #;", Self::promise);
        }
        format!("{claims}{}{root}", self.scope.declarations)
    }
}
