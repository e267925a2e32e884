//! Agents, and claims.

use rustc_hash::FxHashSet;

use super::formula::visit;
use super::scope::{GLOBAL, Meaning, State, duplicate, name_of};
use super::shape::Shape;
use super::{Body, Checker};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ItemKind};

pub struct AgentEntry<'a> {
    pub written: &'a ast::Agent,
    doc: Option<&'a str>,
    pub id: Option<BinderId>,
    /// Its goals, and its trees and those that it uses, once it is checked.
    pub body: Body<'a>,
}

impl<'a> Checker<'a> {
    pub(super) fn declare_agent(&mut self, written: &'a ast::Agent, doc: Option<&'a str>) {
        let id = AgentId(self.agents.len() as u32);
        self.agents.push(AgentEntry {
            written,
            doc,
            id: None,
            body: Body::default(),
        });
        let first = *self.agent_names.entry(&written.name.text).or_insert(id);
        if first != id {
            let first = self.agents[first.index()].written.name.span;
            self.report(duplicate(&written.name, first));
        }
    }

    pub(super) fn declare_family(&mut self, agent: AgentId) {
        if let Some(ast::Binder { name, ty }) = &self.agents[agent.index()].written.id
            && let Some(ty) = self.index_type(ty)
        {
            let id = self.new_binder(name.text.to_string(), name.span, ty);
            self.agents[agent.index()].id = Some(id);
        }
    }

    pub(super) fn agent(&mut self, agent: AgentId) {
        let AgentEntry {
            written, doc, id, ..
        } = self.agents[agent.index()];
        self.body = Body::default();
        self.here.scope = self.open_scope(GLOBAL, Some(agent));
        let (entries, trees) = (self.entries.len(), self.written_trees.len());
        if let Some(binder) = &written.id {
            let value = id.map(|id| Meaning::Value(self.bound(&Shape::One(id))));
            self.add_value(&binder.name, State::Done(value));
        }
        for item in &written.items {
            self.declare(item, Some(agent));
        }
        let first_variable = self.design.variables.len() as u32;
        self.resolve_variables(entries..self.entries.len());
        self.declare_flags(agent);
        self.resolve_all(entries..self.entries.len());
        let variables = first_variable..self.design.variables.len() as u32;
        let variables = variables.map(VarId).collect();
        let claims = written
            .items
            .iter()
            .filter_map(|item| self.claim(item, Some(agent)));
        let mut claims = Vec::from_iter(claims);
        let relies = self.post.relies.extract_if(.., |it| it.0 == agent);
        claims.extend(relies.map(|(_, claim)| claim));
        let responses = written.items.iter().filter_map(|item| self.response(item));
        let responses = responses.collect();
        self.actions(&written.items);
        let own_trees = self.own_trees(trees..self.written_trees.len());
        let mut behaviours = self.behaviours(agent);
        if let Some(common) = self.precondition(&written.items) {
            for Behaviour { pre, .. } in &mut behaviours {
                let both = Vec::from_iter([common.clone()].into_iter().chain(pre.take()));
                *pre = super::build::all(&both);
            }
        }
        self.body.uses.extend(own_trees);
        let sees = self.sees(written);
        let mut body = std::mem::take(&mut self.body);
        self.design.agents.push(Agent {
            name: name_of(&written.name, doc),
            id,
            sees,
            variables,
            claims,
            responses,
            actions: std::mem::take(&mut body.actions),
            behaviours,
        });
        self.agents[agent.index()].body = body;
    }

    fn own_trees(&mut self, written: std::ops::Range<usize>) -> Vec<TreeId> {
        let mut trees = Vec::new();
        for written in written {
            if let Some(tree) = self.tree(written, self.written_trees[written].name().span) {
                for (&var, &place) in &tree.body.mentions {
                    self.mention(var, place);
                }
                trees.push(tree.id);
            }
        }
        trees
    }

    /// Call it last: it checks all that the agent has mentioned.
    fn sees(&mut self, agent: &'a ast::Agent) -> Option<Vec<VarId>> {
        let (mut listed, mut seen, mut clause) = (Vec::new(), FxHashSet::default(), None);
        for item in &agent.items {
            if let ItemKind::Sees(paths) = &item.kind {
                clause = Some(item.span);
                for (var, place) in self.variable_list(paths, "`sees`") {
                    if !self.design[var].owner.is_environment() {
                        self.report(self.not_of_environment(var, place, "`sees`"));
                    }
                    listed.extend(seen.insert(var).then_some(var));
                }
            }
        }
        let clause = clause?;
        let mentions = self.body.mentions.iter().map(|(&var, &place)| (place, var));
        let mut hidden: Vec<_> = mentions
            .filter(|(_, var)| self.design[*var].owner.is_environment() && !seen.contains(var))
            .collect();
        hidden.sort_unstable();
        for (place, var) in hidden {
            if self.generated.contains(&var) {
                listed.push(var);
                continue;
            }
            let (agent, name) = (&agent.name.text, &self.design[var].name.text);
            self.report(
                Diagnostic::error(codes::NOT_SEEN, format!("`{agent}` does not see `{name}`"))
                    .label(place, format!("this mentions `{name}`"))
                    .label(clause, "it sees only these")
                    .help(format!("add `{name}` to `sees`")),
            );
        }
        Some(listed)
    }

    pub(super) fn not_of_environment(&self, var: VarId, place: Span, what: &str) -> Diagnostic {
        let name = &self.design[var].name;
        Diagnostic::error(
            codes::VARIABLE_KIND,
            format!("{what} takes environment variables"),
        )
        .label(place, format!("`{}` is the agent's own", name.text))
        .label(name.span, "declared here")
        .help("remove it: nobody else can read or change it")
    }

    /// The claim that `item` is, if it is one and sound. `agent` is the one whose own claim it is.
    pub(super) fn claim(&mut self, item: &'a ast::Item, agent: Option<AgentId>) -> Option<Claim> {
        let ItemKind::Claim(kind, label, written) = &item.kind else {
            return None;
        };
        let expr = self.typed(written, &Type::Bool)?;
        let facts = match kind {
            ClaimKind::Init => self.require_instant(&expr, "an `init`")?,
            ClaimKind::Invariant => self.require_instant(&expr, "an `invariant` claim")?,
            ClaimKind::Stable | ClaimKind::Rely => self.survey(&expr)?,
        };
        if *kind == ClaimKind::Stable && agent.is_some() {
            self.require_own_variables(&expr)?;
        }
        let relational = facts.prime.is_some();
        Some(Claim {
            kind: *kind,
            label: label
                .as_ref()
                .map(|label| name_of(label, item.doc.as_deref())),
            condition: Condition { expr, relational },
            span: item.span,
        })
    }

    fn require_own_variables(&mut self, claim: &Expr) -> Option<()> {
        let mut foreign = None;
        visit(&self.design, claim, None, &mut |part, place| {
            if let ExprKind::Var(var, _) = part.kind
                && self.design[var].owner.is_environment()
            {
                foreign.get_or_insert((var, place));
            }
        });
        let Some((var, place)) = foreign else {
            return Some(());
        };
        let name = &self.design[var].name.text;
        self.fail(
            Diagnostic::error(
                codes::CLAIM,
                "an agent's `stable` mentions only its own variables",
            )
            .label(place, format!("`{name}` belongs to the environment"))
            .help("move the claim to the environment, or make it a `rely` to bind only the others"),
        )
    }
}
