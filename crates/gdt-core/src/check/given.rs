//! The clauses that a `use` gives to the loops of its tree.
//!
//! Such a use gets its own copy of the tree, and of each tree that this uses. The clauses are added
//! to the copies' loops, so all that comes later sees only ordinary loops.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::scope::NamespaceId;
use super::shape::Shape;
use super::tree::CheckedTree;
use crate::codes;
use crate::design::{Condition, Expr, VarId, Variant};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{GivenClause, Ident, LoopClause};

type Locals<'a> = Vec<(&'a Ident, Option<Shape<Expr>>)>;

/// A use whose tree is being copied. One that is on the way to a loop may have no clauses.
pub struct Giver<'a> {
    scope: NamespaceId,
    locals: Locals<'a>,
    /// Each with whether some loop has taken it.
    clauses: Vec<(&'a GivenClause, bool)>,
    /// How many loops of each name have been met.
    met: FxHashMap<&'a str, usize>,
    /// By the clauses. They are the user's mentions, not the tree's.
    mentions: FxHashMap<VarId, Span>,
}

impl<'a> Checker<'a> {
    /// The tree that `copy` makes, with this use's clauses. Also gives what the clauses mention.
    pub(super) fn tree_for_use(
        &mut self,
        name: &Ident,
        clauses: &'a [GivenClause],
        copy: impl FnOnce(&mut Self) -> Option<Rc<CheckedTree<'a>>>,
    ) -> Option<(Rc<CheckedTree<'a>>, FxHashMap<VarId, Span>)> {
        if clauses.is_empty() && self.givers.is_empty() {
            return Some((copy(self)?, FxHashMap::default()));
        }
        self.givers.push(Giver {
            scope: self.here.scope,
            locals: self.here.locals.clone(),
            clauses: clauses.iter().map(|it| (it, false)).collect(),
            met: FxHashMap::default(),
            mentions: FxHashMap::default(),
        });
        let (tree, giver) = (copy(self), self.givers.pop()?);
        for (given, _) in giver.clauses.iter().filter(|it| !it.1 && tree.is_some()) {
            self.report(untaken(given, name, &giver.met));
        }
        Some((tree?, giver.mentions))
    }

    /// Adds what is given to the loop that is being checked. A `for` has no variant.
    pub(super) fn take_given(
        &mut self,
        name: &'a Ident,
        invariants: &mut Vec<Condition>,
        mut variant: Option<&mut Variant>,
    ) {
        for level in 0..self.givers.len() {
            let met = self.givers[level].met.entry(&name.text).or_default();
            *met += 1;
            let number = *met;
            for position in 0..self.givers[level].clauses.len() {
                let given = self.givers[level].clauses[position].0;
                if let Some((wanted, ordinal)) = &given.target {
                    if wanted.text != name.text || ordinal.is_some_and(|it| it != number) {
                        continue;
                    }
                    self.names.refer(wanted.span, name.span);
                }
                match (&given.clause, variant.as_deref_mut()) {
                    (LoopClause::Invariant(formula), _) => {
                        invariants.extend(self.as_given(level, |it| it.condition(formula)));
                    }
                    (LoopClause::Decreases(parts), Some(variant @ Variant::Missing)) => {
                        let written = self.as_given(level, |it| it.variant(parts.as_deref()));
                        *variant = written.unwrap_or(Variant::Missing);
                    }
                    (LoopClause::Decreases(_) | LoopClause::While(_), _) => continue,
                }
                self.givers[level].clauses[position].1 = true;
            }
        }
    }

    /// Runs `work` where it sees the loop's names and, behind those, the names of each use on the
    /// way from this one.
    fn as_given<T>(&mut self, level: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let (mut scope, mut locals) = (self.givers[level].scope, self.givers[level].locals.clone());
        let inner = self.givers[level + 1..]
            .iter()
            .map(|it| (it.scope, it.locals.clone()));
        let layers = Vec::from_iter(inner.chain([(self.here.scope, self.here.locals.clone())]));
        for (layer, own) in layers {
            let values = self.scopes[layer].values.clone();
            locals.retain(|local| !values.contains_key(&*local.0.text));
            locals.extend(own);
            scope = self.open_scope(scope, None);
            self.scopes[scope].values = values;
        }
        let scope = std::mem::replace(&mut self.here.scope, scope);
        let locals = std::mem::replace(&mut self.here.locals, locals);
        let mentions = std::mem::take(&mut self.body.mentions);
        let result = work(self);
        (self.here.scope, self.here.locals) = (scope, locals);
        let mentions = std::mem::replace(&mut self.body.mentions, mentions);
        self.givers[level].mentions.extend(mentions);
        result
    }
}

fn untaken(given: &GivenClause, tree: &Ident, met: &FxHashMap<&str, usize>) -> Diagnostic {
    let mut names = Vec::from_iter(met.iter().map(|(name, &count)| match count {
        1 => format!("`{name}`"),
        _ => format!("`{name}[1]` to `{name}[{count}]`"),
    }));
    names.sort_unstable();
    let label = match given.clause {
        LoopClause::Decreases(_) => "it fits no `iter` that has no `decreases` yet",
        LoopClause::Invariant(_) | LoopClause::While(_) => "it fits no loop",
    };
    let message = format!("no loop of `{}` takes this clause", tree.text);
    let error = Diagnostic::error(codes::UNKNOWN_NAME, message).label(given.keyword, label);
    match names.is_empty() {
        true => error.help("the tree has no loop: remove the clause"),
        false => error.help(format!(
            "a loop goes by its goal or its index: {}",
            names.join(", ")
        )),
    }
}
