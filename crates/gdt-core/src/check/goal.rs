//! Goals, their variables and their loops.

use super::Checker;
use super::declare::variables_of;
use super::formula::Facts;
use super::node::transposed;
use super::scope::{enter, name_of};
use super::types::Bounds;
use crate::design::*;
use crate::syntax::ast::{self, ItemKind, LoopClause};

impl<'a> Checker<'a> {
    pub(super) fn goal(&mut self, written: &'a ast::Goal, id: NodeId) -> Option<Goal> {
        // A plan that is passed to an inlined tree is checked wherever that runs it.
        let first = self.body.goals.get(&*written.name.text);
        if first.is_none_or(|first| first.1 != written.name.span)
            && let Some(error) = enter(&mut self.body.goals, &written.name, id)
        {
            self.report(error.note("a goal's name is unique in its agent or tree"));
        }
        let locals = self.locals(&written.locals, id);
        let interruption = self.interruption(&written.interruption, self.design[id].span);
        let sc = match written.lazy {
            true => self.lazy_condition(&written.sc),
            false => self.condition(&written.sc),
        };
        let gpf = transposed(written.gpf.as_ref().map(|gpf| self.condition(gpf)));
        self.here.goal = Some(&written.name);
        let (plan, sc, interruption) = (self.node(&written.plan), sc?, interruption?);
        let what = match *written.plan.kind {
            ast::NodeKind::Iter(..) => Some("the condition that ends a loop"),
            _ if self.plan_can_fail(plan, &interruption) => {
                Some("the condition of a goal whose plan can fail")
            }
            _ => None,
        };
        if let Some(what) = what.filter(|_| !written.lazy) {
            self.reject_ghost(Facts::of(&self.design, &sc.expr).ghost, what)?;
        }
        Some(Goal {
            name: name_of(&written.name, written.doc.as_deref()),
            lazy: written.lazy,
            marked_ns: written.ns,
            sc,
            gpf: gpf?,
            locals: locals?,
            plan,
            interruption,
        })
    }

    fn lazy_condition(&mut self, written: &'a ast::Expr) -> Option<Condition> {
        Some(Condition {
            expr: self.guard(written, "a lazy goal's condition")?,
            relational: false,
        })
    }

    fn locals(&mut self, items: &'a [ast::Item], goal: NodeId) -> Option<Vec<(VarId, Expr)>> {
        items.iter().for_each(|item| self.record_item(item));
        let declared = items.iter().flat_map(|item| match &item.kind {
            ItemKind::Variables(written) => {
                written.names.iter().map(move |name| (name, written, item))
            }
            _ => unreachable!("a goal declares only variables"),
        });
        self.reject_repeated_names(declared.clone().map(|(name, ..)| name));
        let locals = self.each(declared, |checker, (name, written, item)| {
            checker.local(name, written, item.doc.as_deref(), goal)
        });
        locals.map(|locals| locals.concat())
    }

    fn local(
        &mut self,
        name: &'a ast::Ident,
        written: &'a ast::Variables,
        doc: Option<&str>,
        goal: NodeId,
    ) -> Option<Vec<(VarId, Expr)>> {
        let ty = self.ty(&written.ty, Bounds::Fixed);
        let first = ty.as_ref().zip(written.initial.as_ref());
        let first = first.and_then(|(ty, value)| self.filling(value, ty));
        let value =
            ty.map(|ty| self.new_variables(name, doc, &ty, Owner::Goal(goal), written.ghost));
        self.here.locals.push((name, value.clone()));
        let (variables, first) = (variables_of(&value?), first?);
        self.usage.variables.push((name, variables.clone()));
        self.each(
            variables.into_iter().zip(first.leaves()),
            |checker, (var, first)| {
                const WHAT: &str = "the first value of a goal's variable";
                let facts = checker.require_instant(first, WHAT)?;
                checker.reject_ghost(facts.ghost.filter(|_| !written.ghost), WHAT)?;
                Some((var, checker.tabulated(first)))
            },
        )
    }

    pub(super) fn iteration(
        &mut self,
        clauses: &'a [LoopClause],
        body: &'a ast::Node,
    ) -> Option<Iter> {
        let (mut guard, mut variant, mut invariants) = (None, Variant::Missing, Vec::new());
        let checked = self.each(clauses, |checker, clause| {
            match clause {
                LoopClause::While(test) => guard = Some(checker.guard(test, "a `while`")?),
                LoopClause::Invariant(formula) => invariants.push(checker.condition(formula)?),
                LoopClause::Decreases(parts) => variant = checker.variant(parts.as_deref())?,
            }
            Some(())
        });
        if let Some(goal) = self.here.goal {
            self.take_given(goal, &mut invariants, Some(&mut variant));
        }
        let body = self.node(body);
        checked.map(|_| Iter {
            guard,
            variant,
            invariants,
            body,
        })
    }

    /// `None` is `*`.
    pub(super) fn variant(&mut self, parts: Option<&'a [ast::Expr]>) -> Option<Variant> {
        match parts {
            None => Some(Variant::Assumed),
            Some(parts) => self.each(parts, Self::variant_part).map(Variant::Given),
        }
    }

    fn variant_part(&mut self, written: &'a ast::Expr) -> Option<Expr> {
        let value = self.value(written, None)?;
        match value.one() {
            Some(part) if matches!(part.ty, Type::Int { .. }) => self
                .require_instant(part, "a variant")
                .map(|_| part.clone()),
            _ => self.mismatch("an integer variant", &value, written.span),
        }
    }
}
