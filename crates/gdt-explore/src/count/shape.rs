//! A design's behaviours by the shape of its trees, with no regard to the state.

use gdt_automata::instance::Instance;
use gdt_core::codes;
use gdt_core::design::*;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::value::{Int, Value};
use rustc_hash::FxHashMap;

use super::circuit::{Circuit, FAIL, GATE_BYTES, Gate, GateId, Leaf, SUCCEED, known};
use super::listing::Listing;
use super::table::{Table, totals};
use super::{Counts, Deed, Listed, Obstacle, Request, Row, RowKind, Ways, size};

type Built = Result<GateId, Obstacle>;

struct Heading {
    kind: RowKind,
    name: String,
    depth: usize,
    span: Span,
    gate: GateId,
}

struct Builder<'a> {
    design: &'a Design,
    instance: &'a Instance,
    request: &'a Request,
    circuit: Circuit,
    headings: Vec<Heading>,
    depth: usize,
    in_par: bool,
    /// The plans that the running use of each tree passed, by position.
    passed: FxHashMap<TreeId, Vec<GateId>>,
    trees: FxHashMap<(TreeId, bool, Vec<GateId>), GateId>,
}

/// Each behaviour of each agent is a root, and is counted for one run.
pub fn by_shape(
    design: &Design,
    instance: &Instance,
    request: &Request,
) -> Result<Counts, Obstacle> {
    let mut builder = Builder {
        design,
        instance,
        request,
        circuit: Circuit::new(),
        headings: Vec::new(),
        depth: 0,
        in_par: false,
        passed: FxHashMap::default(),
        trees: FxHashMap::default(),
    };
    for agent in &design.agents {
        for (position, behaviour) in agent.behaviours.iter().enumerate() {
            let name = root_name(design, agent, position);
            builder.row(RowKind::Root, name, behaviour.span, |builder| {
                let roots = behaviour.written_roots(design).into_iter();
                let roots = builder.nodes(&Vec::from_iter(roots.map(|(_, root)| root)))?;
                Ok(match roots[..] {
                    [only] => only,
                    _ => builder.circuit.add(Gate::Choice(roots)),
                })
            })?;
        }
    }
    size::afford(&builder.circuit, request)?;
    Ok(builder.finish())
}

fn root_name(design: &Design, agent: &Agent, position: usize) -> String {
    let behaviour = &agent.behaviours[position];
    let message = behaviour.mailbox.map(|mailbox| &design[mailbox].message);
    match message.or(behaviour.name.as_ref()) {
        Some(name) => format!("{}.{}", agent.name.text, name.text),
        None if agent.behaviours.len() > 1 => format!("{} #{}", agent.name.text, position + 1),
        None => agent.name.text.clone(),
    }
}

/// A leaf as a listing shows it.
pub(super) fn leaf_text(design: &Design, node: NodeId) -> String {
    let text = design.sources.text(design[node].span);
    let words: Vec<&str> = text.trim_end_matches(';').split_whitespace().collect();
    match (&design[node].kind, &words[..]) {
        (NodeKind::Do(action, _), ["do", rest @ ..]) if !design[*action].is_assignment => {
            rest.join(" ")
        }
        (NodeKind::Long(_), ["do", rest @ ..]) => rest.join(" "),
        (NodeKind::Do(action, _), ["behaviour" | "behavior"]) => design[*action].name.text.clone(),
        (NodeKind::Check(test), _) if matches!(test.kind, ExprKind::Bool(true)) => "skip".into(),
        _ => words.join(" "),
    }
}

impl Builder<'_> {
    fn row(
        &mut self,
        kind: RowKind,
        name: String,
        span: Span,
        build: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        let position = self.headings.len();
        self.headings.push(Heading {
            kind,
            name,
            depth: self.depth,
            span,
            gate: FAIL,
        });
        self.depth += 1;
        self.headings[position].gate = build(self)?;
        self.depth -= 1;
        Ok(self.headings[position].gate)
    }

    fn nodes(&mut self, nodes: &[NodeId]) -> Result<Vec<GateId>, Obstacle> {
        nodes.iter().map(|&node| self.node(node)).collect()
    }

    fn node(&mut self, id: NodeId) -> Built {
        let (design, least) = (self.design, self.circuit.gates.len() * GATE_BYTES);
        if least > self.request.max_memory {
            return Err(Obstacle::Memory(least as f64));
        }
        let Node { kind, span } = &design[id];
        Ok(match kind {
            NodeKind::Goal(goal) => {
                self.row(RowKind::Goal, goal.name.text.clone(), *span, |builder| {
                    builder.task(&goal.interruption.methods, goal.plan)
                })?
            }
            NodeKind::Task(methods, body) => self.task(methods, *body)?,
            NodeKind::Guard(guard) => {
                let otherwise = guard.otherwise.map_or(Ok(FAIL), |it| self.node(it));
                let ways = vec![self.node(guard.body)?, otherwise?];
                self.circuit.add(Gate::Choice(ways))
            }
            NodeKind::Race(children) => {
                let winners = self.nodes(children)?;
                self.circuit.add(Gate::Choice(winners))
            }
            NodeKind::Do(action, _)
            | NodeKind::Long(Long {
                action: LongAction { end: action, .. },
                ..
            }) => {
                let chance = self.failure_chance(&design[*action])?;
                self.leaf(id, true, design[*action].failure.is_some(), chance)
            }
            NodeKind::Check(test) => match test.kind {
                ExprKind::Bool(holds) => self.leaf(id, holds, !holds, f64::from(!holds)),
                _ => self.leaf(id, true, true, 0.5),
            },
            NodeKind::Await(Await { unless: None, .. }) => self.leaf(id, true, false, 0.0),
            NodeKind::Await(_) => self.leaf(id, true, true, 0.5),
            NodeKind::Use(tree, arguments) => {
                let name = design[*tree].name.text.clone();
                self.row(RowKind::Use, name, *span, |builder| {
                    builder.use_tree(*tree, arguments)
                })?
            }
            NodeKind::RunParameter(tree, position) => self.passed[tree][*position],
            NodeKind::Group(group) => {
                let (all, children) = (group.all, self.nodes(&group.children)?);
                match group.ordered {
                    true => self.circuit.sequence(all, &children),
                    false => self.circuit.add(Gate::AnyOrder { all, children }),
                }
            }
            NodeKind::Case(_) => {
                let arms = self.nodes(&kind.children())?;
                self.circuit.add(Gate::Choice(arms))
            }
            NodeKind::Pick(pick) => self.node(pick.body)?,
            NodeKind::Iter(iter) => self.iter(iter)?,
            NodeKind::For(each) => self.for_each(each)?,
            NodeKind::Par(children) => {
                let is_outermost = !std::mem::replace(&mut self.in_par, true);
                let children = self.nodes(children)?;
                self.in_par = !is_outermost;
                self.circuit.add(Gate::Par {
                    is_outermost,
                    children,
                })
            }
        })
    }

    fn leaf(&mut self, node: NodeId, successes: bool, failures: bool, chance: f64) -> GateId {
        self.circuit.add(Gate::Leaf(Leaf {
            node: Some(node),
            can: Ways {
                successes,
                failures,
            },
            is_action: matches!(self.design[node].kind, NodeKind::Do(..) | NodeKind::Long(_)),
            chance,
            is_timed: self.in_par,
        }))
    }

    fn failure_chance(&self, action: &Action) -> Result<f64, Obstacle> {
        let Some(written) = &action.failure_chance else {
            let assumed = self.request.action_failure.unwrap_or(f64::NAN);
            return Ok(action.failure.as_ref().map_or(0.0, |_| assumed));
        };
        let refusal = match self.instance.value(self.design, written) {
            Ok(Value::Real(chance)) if (0.0..=1.0).contains(&chance.to_f64().value()) => {
                return Ok(chance.to_f64().value());
            }
            Ok(_) => Diagnostic::error(codes::PROBABILITY, "a probability is from 0 to 1")
                .label(written.span, "at these parameter values, this is not"),
            Err(why) => why.diagnostic(self.design),
        };
        Err(Obstacle::Design(Box::new(refusal)))
    }

    /// The plan when nothing interrupts it. Each method has a row of its own.
    fn task(&mut self, methods: &Methods, plan: NodeId) -> Built {
        let named = [
            ("suspend", methods.suspend),
            ("resume", methods.resume),
            ("abort", methods.abort),
        ];
        for (name, method) in named {
            if let Some(method) = method {
                let span = self.design[method].span;
                self.row(RowKind::Method, name.into(), span, |b| b.node(method))?;
            }
        }
        self.node(plan)
    }

    fn use_tree(&mut self, tree: TreeId, arguments: &[Argument]) -> Built {
        let plans = arguments.iter().map(|argument| match argument {
            Argument::Plan(plan) => self.node(*plan),
            Argument::Value(_) | Argument::Variable(_) => Ok(FAIL),
        });
        let plans: Vec<GateId> = plans.collect::<Result<_, _>>()?;
        let key = (tree, self.in_par, plans);
        if let Some(&gate) = self.trees.get(&key) {
            return Ok(gate);
        }
        self.passed.insert(tree, key.2.clone());
        let gate = self.node(self.design[tree].root)?;
        self.trees.insert(key, gate);
        Ok(gate)
    }

    /// A round that succeeds may be the last. One that fails is followed by another, if any is left.
    fn iter(&mut self, iter: &Iter) -> Built {
        let body = self.node(iter.body)?;
        Ok((1..self.request.rounds).fold(body, |later, _| {
            let stop_or_go_on = self.circuit.add(Gate::Choice(vec![SUCCEED, later]));
            self.circuit.then(body, stop_or_go_on, later)
        }))
    }

    fn for_each(&mut self, each: &For) -> Built {
        let body = self.node(each.body)?;
        let bounds =
            [&each.low, &each.high].map(|bound| self.instance.value(self.design, bound).ok());
        if let [Some(Value::Int(low)), Some(Value::Int(high))] = bounds {
            let rounds = u64::try_from((high - low + Int::ONE).max(Int::ZERO));
            let rounds = rounds.map_err(|_| Obstacle::Memory(f64::INFINITY))?;
            return Ok(self.circuit.repeat(body, rounds));
        }
        Ok((0..self.request.rounds).fold(SUCCEED, |later, _| {
            let round = self.circuit.then(body, later, FAIL);
            self.circuit.add(Gate::Choice(vec![SUCCEED, round]))
        }))
    }

    fn finish(self) -> Counts {
        let (circuit, request) = (&self.circuit, self.request);
        let (tables, chances) = (circuit.tally::<Table>(request), circuit.chances());
        let listings = (request.list > 0).then(|| circuit.tally::<Listing>(request));
        let mut counts = Counts::default();
        for heading in &self.headings {
            let mut listing = Vec::new();
            if heading.kind == RowKind::Root {
                counts.add_root(&tables[heading.gate], request);
                listing.extend(
                    listings
                        .iter()
                        .flat_map(|all| self.listed(&all[heading.gate])),
                );
            }
            counts.rows.push(Row {
                kind: heading.kind,
                name: heading.name.clone(),
                depth: heading.depth,
                span: Some(heading.span),
                count: totals(&tables[heading.gate]),
                chance: known(chances[heading.gate]),
                listing,
            });
        }
        counts
    }

    fn listed(&self, ways: &Ways<Listing>) -> Vec<Listed> {
        let design = self.design;
        let side = |side| ways.side(side).0.iter().map(move |entry| (entry, side));
        let mut entries: Vec<_> = side(true).chain(side(false)).collect();
        entries.sort_by_key(|(entry, _)| entry.failures);
        entries.truncate(self.request.list);
        let mut texts: FxHashMap<NodeId, std::sync::Arc<str>> = FxHashMap::default();
        let mut deed = |&(node, succeeded): &(NodeId, bool)| Deed {
            text: (texts.entry(node))
                .or_insert_with(|| leaf_text(design, node).into())
                .clone(),
            line: design.sources.line(design[node].span),
            succeeded,
        };
        let entries = entries.into_iter().map(|(entry, succeeded)| Listed {
            succeeded,
            steps: entry.steps.iter().map(&mut deed).collect(),
        });
        entries.collect()
    }
}
