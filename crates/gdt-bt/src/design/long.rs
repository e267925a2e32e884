//! A leaf that is bound to a long action. Its start, its end and its cancellation fall in different
//! ticks, so each leaf gets three plain actions, and a flag that says whether it is running.

use gdt_core::design::{BinaryOp, ClaimKind};
use gdt_core::source::{Sources, Span};
use gdt_core::syntax::ast::{self, Clause, Expr, ExprKind, Item, ItemKind, Node, NodeKind};
use indexmap::IndexMap;

use super::Writer;
use super::syntax::At;
use crate::contract::{Contract, words};
use crate::program::{Question, Stage, Term};
use crate::script::Sort;

/// An agent's, by name.
#[derive(Default)]
pub struct LongActions(IndexMap<String, LongAction>);

struct LongAction {
    written: ast::Action,
    sorts: Vec<Sort>,
    /// What its end requires of the state before it.
    can_end: Expr,
    /// The words of that.
    awaited: Vec<String>,
    /// One for each leaf.
    flags: Vec<String>,
}

pub struct Site {
    /// The action of each stage.
    actions: [String; 4],
    /// The arguments, as they were at the start.
    kept: Vec<Expr>,
    pub can_end: Expr,
}

fn clauses(action: &ast::Action, wanted: Clause) -> impl Iterator<Item = &Expr> {
    action
        .items
        .iter()
        .filter_map(move |item| match &item.kind {
            ItemKind::Clause(clause, formula) if *clause == wanted => Some(formula),
            _ => None,
        })
}

fn conjuncts(formula: &Expr) -> Vec<&Expr> {
    match &*formula.bare().kind {
        ExprKind::Binary(BinaryOp::And, left, right) => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        _ => vec![formula],
    }
}

impl LongActions {
    pub fn new(items: &[Item], contract: &Contract, sources: &Sources) -> Self {
        let mut all = IndexMap::new();
        for item in items {
            let ItemKind::Action(written @ ast::Action { is_long: true, .. }) = &item.kind else {
                continue;
            };
            let (at, mut awaited) = (At(written.name.span), Vec::new());
            let mut guards = |clause| {
                let is_plain = |part: &&Expr| {
                    let words = contract.expanded(words(sources, part.span));
                    let is_plain = !words.contains("'") && !words.contains("old");
                    awaited.extend(words.into_iter().filter(|_| is_plain));
                    is_plain
                };
                Vec::from_iter(
                    clauses(written, clause)
                        .flat_map(conjuncts)
                        .filter(is_plain)
                        .cloned(),
                )
            };
            let [success, failure, when] =
                [Clause::Post, Clause::Gpf, Clause::FailsWhen].map(&mut guards);
            let [success, failure] =
                [success, failure].map(|parts| at.joined(BinaryOp::And, parts));
            let can_end = match (when.is_empty(), clauses(written, Clause::Gpf).next()) {
                (true, None) => success,
                (true, Some(_)) => at.binary(BinaryOp::Or, success, failure),
                (false, _) => {
                    let when = at.joined(BinaryOp::And, when);
                    at.expr(
                        when.depth.max(failure.depth).max(success.depth),
                        ExprKind::If(when, failure, success),
                    )
                }
            };
            let name = written.name.text.to_string();
            let sorts = contract.parameter_sorts(&name);
            all.insert(
                name,
                LongAction {
                    written: written.clone(),
                    sorts,
                    can_end,
                    awaited,
                    flags: Vec::new(),
                },
            );
        }
        LongActions(all)
    }

    /// The words of what an action of this name waits for.
    pub fn awaited(&self, name: &str) -> impl Iterator<Item = String> + use<> {
        self.0
            .get(name)
            .map(|it| it.awaited.clone())
            .into_iter()
            .flatten()
    }

    /// Where the action is declared, if some leaf is bound to it.
    pub fn bound(&self, name: &str) -> Option<Span> {
        self.0
            .get(name)
            .filter(|it| !it.flags.is_empty())
            .map(|it| it.written.name.span)
    }

    /// The defs that the checker takes for `running(a)`.
    pub fn running(&self) -> impl Iterator<Item = Item> {
        self.0
            .iter()
            .filter(|it| !it.1.flags.is_empty())
            .map(|(name, action)| {
                let at = At(action.written.name.span);
                let any = at.joined(BinaryOp::Or, action.flags.iter().map(|flag| at.name(flag)));
                at.item(ItemKind::Def(
                    at.ident(&format!("running({name})")),
                    Vec::new(),
                    any,
                ))
            })
    }
}

impl Writer<'_> {
    pub(super) fn stage(&mut self, question: &Question, stage: Stage, arguments: &[Term]) -> Node {
        let at = self.at(question.node);
        if !self.sites.contains_key(&question.node) {
            let site = self.site(&question.action, arguments, at);
            self.sites.insert(question.node, site);
        }
        let arguments = match stage {
            Stage::Start => self.terms(arguments, at),
            Stage::Poll => Vec::new(),
            Stage::End | Stage::Cancel => self.sites[&question.node].kept.clone(),
        };
        at.node(NodeKind::Do(
            at.ident(&self.sites[&question.node].actions[stage as usize]),
            arguments,
        ))
    }

    fn site(&mut self, name: &str, arguments: &[Term], at: At) -> Site {
        let flag = self.fresh(&format!("{name}_is_running"));
        self.items
            .push(at.variable(&flag, at.named_type("bool"), at.truth(false)));
        let long = &mut self.long.0[name];
        long.flags.push(flag.clone());
        let (written, sorts, can_end) = (
            long.written.clone(),
            long.sorts.clone(),
            long.can_end.clone(),
        );
        let moved = |from, to| {
            Vec::from_iter(clauses(&written, from).map(|it| At(it.span).clause(to, it.clone())))
        };

        let mut start = [
            moved(Clause::Pre, Clause::Pre),
            moved(Clause::Start, Clause::Post),
        ]
        .concat();
        start.push(at.clause(Clause::Post, at.primed(&flag)));
        let mut kept = self.terms(arguments, at);
        for (position, parameter) in written.parameters.iter().enumerate() {
            if let Term::Var(_) = arguments[position] {
                let (ty, initial) = match &sorts[position] {
                    Sort::Bool => (at.named_type("bool"), at.truth(false)),
                    Sort::Enum(values) => (
                        parameter.ty.clone(),
                        at.name(values.first().map_or("", |it| it)),
                    ),
                    Sort::Real => (at.named_type("real"), at.int(0)),
                    Sort::Int | Sort::Other => (at.named_type("int"), at.int(0)),
                };
                let copy = self.fresh(&format!("{name}_{}", parameter.name.text));
                self.items.push(at.variable(&copy, ty, initial));
                start.push(at.clause(
                    Clause::Post,
                    at.binary(
                        BinaryOp::Eq,
                        at.primed(&copy),
                        at.name(&parameter.name.text),
                    ),
                ));
                kept[position] = at.name(&copy);
            }
        }

        let stops = |clause| at.clause(clause, at.not(at.primed(&flag)));
        let mut end = vec![stops(Clause::Post)];
        end.extend(
            clauses(&written, Clause::Gpf)
                .chain(clauses(&written, Clause::FailsWhen))
                .next()
                .map(|_| stops(Clause::Gpf)),
        );
        for mut item in written.items.iter().cloned() {
            match &mut item.kind {
                ItemKind::Clause(
                    Clause::Pre | Clause::Start | Clause::During | Clause::Cancel,
                    _,
                ) => continue,
                ItemKind::Changes(changed) => changed.push(at.name(&flag)),
                _ => {}
            }
            end.push(item);
        }
        let cancel = [
            moved(Clause::Cancel, Clause::Post),
            vec![stops(Clause::Post)],
        ]
        .concat();
        let poll = vec![at.clause(Clause::Gpf, at.truth(true))];
        let stages = [
            ("start", start),
            ("has_ended", poll),
            ("end", end),
            ("cancel", cancel),
        ];
        let actions = stages.map(|(stage, items)| {
            let action = self.names.action(&format!("{stage}_{name}"));
            let parameters = if stage == "has_ended" {
                Vec::new()
            } else {
                written.parameters.clone()
            };
            self.items.push(at.action(&action, parameters, items));
            action
        });

        let mut applied = |role: &str, body: Expr| {
            let def = self.fresh(&format!("{name}_{role}"));
            self.items.push(at.item(ItemKind::Def(
                at.ident(&def),
                written.parameters.clone(),
                body,
            )));
            at.call(&def, kept.clone())
        };
        let can_end = applied("can_end", can_end);
        let durings = Vec::from_iter(
            clauses(&written, Clause::During).map(|it| applied("during", it.clone())),
        );
        for during in durings {
            let claim = at.binary(BinaryOp::Implies, at.name(&flag), during);
            self.items
                .push(at.item(ItemKind::Claim(ClaimKind::Invariant, None, claim)));
        }
        Site {
            actions,
            kept,
            can_end,
        }
    }
}
