//! Behaviour automata as Mealy machines. An edge is labelled `input / output`: what it tests, and
//! what it then does. A state is a pause, an action that may fail, a call or an end.

mod wording;

use std::collections::BTreeMap;

use gdt_engine::Verdict;
use gdt_engine::internal::automata::automaton::*;
use gdt_engine::internal::core::design::{AgentId, Design, ExprKind};

use super::text::wrap;
use super::{Figure, Graph, Picture, Shape};

/// Edges that share a longer ending than this meet at a bar, so that it is written once.
const MOST_REPEATED: usize = 12;

pub fn picture(design: &Design) -> Picture {
    Picture {
        title: "Behaviour automata".into(),
        graphs: design
            .agent_ids()
            .flat_map(|agent| graphs(design, agent))
            .collect(),
        legend: vec![
            "an edge reads input / output; rounded: a pause; square: an action or a call under way"
                .into(),
            "+goal: it begins; ✓goal: it is achieved; ✗goal: it fails".into(),
        ],
    }
}

/// Each thread, and each tree that it uses, is drawn apart.
type Part = (ThreadId, Routine);

fn graphs(design: &Design, agent: AgentId) -> Vec<Graph> {
    let automaton = &Automaton::new(design, agent);
    let part = |id: PointId| (automaton[id].thread, automaton[id].routine);
    let (mut entries, mut arrivals) = (
        BTreeMap::<Part, Vec<PointId>>::new(),
        vec![0; automaton.points.len()],
    );
    entries.insert(part(Automaton::START), vec![Automaton::START]);
    for id in automaton.ids() {
        for target in automaton[id].op.targets() {
            arrivals[target.index()] += usize::from(part(target) == part(id));
            let is_put = matches!(automaton[id].op, Op::Emit(Output::Control(Control::Put(_, Some(pause))), _) if pause == target);
            if part(target) != part(id) || is_put {
                entries.entry(part(target)).or_default().push(target);
            }
        }
    }
    // The scheduler is the same rules in every design, and the manual has them.
    entries.retain(|part, _| !automaton.is_threaded() || part.0 != ThreadId::FIRST);
    let draw = |(part, entries): (Part, Vec<PointId>)| {
        let mut drawer = Drawer {
            design,
            automaton,
            part,
            arrivals: &arrivals,
            graph: Graph::default(),
            states: BTreeMap::new(),
            pending: Vec::new(),
        };
        drawer.draw(entries);
        Graph {
            name: design[agent].name.text.clone(),
            title: title(design, automaton, part),
            ..drawer.graph
        }
    };
    entries.into_iter().map(draw).collect()
}

fn title(design: &Design, automaton: &Automaton, (thread, routine): Part) -> String {
    let agent = &design[automaton.agent];
    let behaviour = |position: usize| match (
        agent.behaviours[position].mailbox,
        &agent.behaviours[position].name,
    ) {
        (Some(mailbox), _) => format!("on {}", design[mailbox].message.text),
        (None, Some(name)) => format!("behaviour {}", name.text),
        (None, None) => "behaviour".into(),
    };
    let mut words = vec![format!("agent {}", agent.name.text)];
    words.extend(match automaton.threads[thread.index()] {
        Thread::First => None,
        Thread::Main(position) => Some(behaviour(position)),
        Thread::Methods(position) => Some(format!("the methods of {}", behaviour(position))),
        Thread::Child { node, .. } => Some(format!(
            "the child of `par` on line {}",
            design.sources.line(design[node].span)
        )),
    });
    words.extend(match routine {
        Routine::Behaviour => None,
        Routine::Tree(tree) => Some(format!("tree {}", design[tree].name.text)),
        Routine::Plan(tree, _) => Some(format!("the plans passed to {}", design[tree].name.text)),
    });
    words.join(", ")
}

#[derive(Clone, Default)]
struct Label {
    inputs: Vec<String>,
    outputs: Vec<String>,
}

impl Label {
    fn given(&self, input: String) -> Self {
        let mut label = self.clone();
        label.inputs.extend((!input.is_empty()).then_some(input));
        label
    }

    fn lines(&self) -> Vec<String> {
        let (inputs, outputs) = (self.inputs.join(", "), self.outputs.join(", "));
        match (wrap(&format!("{inputs} / {outputs}")), outputs.is_empty()) {
            (_, true) => wrap(&inputs),
            (lines, _) if lines.len() == 1 => lines,
            _ => [wrap(&inputs), wrap(&format!("/ {outputs}"))].concat(),
        }
    }
}

struct Drawer<'a> {
    design: &'a Design,
    automaton: &'a Automaton,
    part: Part,
    arrivals: &'a [usize],
    graph: Graph,
    states: BTreeMap<PointId, usize>,
    /// Edges so far: the figure that each starts at, its label, and the point that it has come to.
    pending: Vec<(usize, Label, PointId)>,
}

impl Drawer<'_> {
    fn draw(&mut self, mut entries: Vec<PointId>) {
        entries.sort_unstable();
        entries.dedup();
        for entry in entries.into_iter().rev() {
            let dot = self.graph.add(Figure::new(Shape::Dot, ""));
            self.pending.push((dot, Label::default(), entry));
        }
        while let Some((from, label, at)) = self.pending.pop() {
            self.follow(from, label, at);
        }
    }

    /// Follows an edge to the next state, or to where it forks.
    fn follow(&mut self, from: usize, mut label: Label, mut at: PointId) {
        loop {
            if let Some(figure) = self.state(at).or_else(|| self.junction(at)) {
                if let Op::Perform {
                    action, arguments, ..
                } = &self.automaton[at].op
                    && figure.shape != Shape::Bar
                {
                    label.outputs.push(self.call(*action, arguments));
                }
                let to = self.enter(at, figure);
                return self.graph.link(from, to, label.lines());
            }
            label.outputs.extend(self.output(at));
            match &self.ways(at)[..] {
                [(input, next)] => (label, at) = (label.given(input.clone()), *next),
                ways => {
                    return self.pending.extend(
                        ways.iter()
                            .rev()
                            .map(|(input, next)| (from, label.given(input.clone()), *next)),
                    );
                }
            }
        }
    }

    fn enter(&mut self, at: PointId, figure: Figure) -> usize {
        if let Some(&known) = self.states.get(&at) {
            return known;
        }
        let outputs = Vec::from_iter(self.output(at).filter(|_| figure.shape == Shape::Bar));
        let (here, label) = (
            self.graph.add(figure),
            Label {
                inputs: Vec::new(),
                outputs,
            },
        );
        self.states.insert(at, here);
        let ways = if self.is_here(at) {
            self.ways(at)
        } else {
            Vec::new()
        };
        self.pending.extend(
            ways.into_iter()
                .rev()
                .map(|(input, next)| (here, label.given(input), next)),
        );
        here
    }

    fn is_here(&self, at: PointId) -> bool {
        (self.automaton[at].thread, self.automaton[at].routine) == self.part
    }

    /// A bar, where edges meet before they fork again or go a long way.
    fn junction(&self, at: PointId) -> Option<Figure> {
        let mut end = at;
        (self.arrivals[at.index()] > 1).then_some(())?;
        for _ in 0..MOST_REPEATED {
            match (self.state(end), &self.ways(end)[..]) {
                (Some(_), _) => return None,
                (None, [(_, next)]) => end = *next,
                _ => break,
            }
        }
        Some(Figure::new(Shape::Bar, ""))
    }

    fn state(&self, at: PointId) -> Option<Figure> {
        let point = &self.automaton[at];
        let plain = |shape, text: &str| Figure {
            shape,
            body: wrap(text),
            ..Figure::default()
        };
        Some(match &point.op {
            _ if !self.is_here(at) => plain(Shape::Dashed, "the scheduler"),
            Op::Pause(pause, _) => plain(Shape::Rounded, &self.pause(*pause, point.node)),
            Op::Stop => Figure {
                is_double: true,
                ..plain(Shape::Rounded, "end")
            },
            Op::Return(true) => Figure {
                is_double: true,
                ..plain(Shape::Rounded, "success")
            },
            Op::Return(false) => Figure {
                is_double: true,
                ..plain(Shape::Rounded, "failure")
            },
            Op::Fault(kind, _) => Figure {
                status: Some(Verdict::Failed),
                ..Figure::new(Shape::Dashed, &format!("{kind} fault"))
            },
            Op::Perform {
                action,
                failed: Some(_),
                ..
            } => plain(Shape::Box, &self.design[*action].name.text),
            Op::Use { .. } | Op::RunPlan { .. } => plain(Shape::Box, &self.source(point.node?)),
            Op::Switch(Switch::Choose(_)) => return None,
            Op::Switch(_) => plain(Shape::Dashed, "the scheduler"),
            _ => return None,
        })
    }

    /// Each way on from a point, with its input.
    fn ways(&self, at: PointId) -> Vec<(String, PointId)> {
        let point = &self.automaton[at];
        let endings = |succeeded: PointId, failed: Option<PointId>| {
            Vec::from_iter(
                [("success".into(), succeeded)]
                    .into_iter()
                    .chain(failed.map(|failed| ("failure".into(), failed))),
            )
        };
        match &point.op {
            Op::Pause(_, next)
            | Op::Emit(_, next)
            | Op::Perform {
                succeeded: next,
                failed: None,
                ..
            } => vec![(String::new(), *next)],
            Op::Perform {
                succeeded, failed, ..
            }
            | Op::Use {
                succeeded, failed, ..
            } => endings(*succeeded, *failed),
            Op::Poll {
                succeeded,
                failed,
                pending,
                ..
            } => [
                endings(*succeeded, *failed),
                vec![("not yet".into(), *pending)],
            ]
            .concat(),
            Op::RunPlan {
                succeeded, failed, ..
            } => endings(*succeeded, Some(*failed)),
            // `skip` is a test of `true`.
            Op::Test {
                test: Test::Holds(formula),
                yes,
                no,
            } if matches!(formula.expr.kind, ExprKind::Bool(_)) => {
                let holds = matches!(formula.expr.kind, ExprKind::Bool(true));
                vec![(String::new(), *if holds { yes } else { no })]
            }
            Op::Test { test, yes, no } => {
                let text = self.test(test);
                let is_word = text
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_![]'".contains(c));
                let denied = match (is_word, text.strip_prefix('!')) {
                    (true, Some(word)) => word.into(),
                    (true, None) => format!("!{text}"),
                    (false, _) => format!("!({text})"),
                };
                vec![(text, *yes), (denied, *no)]
            }
            Op::Case(arms) => arms
                .iter()
                .map(|(guard, next)| {
                    (
                        guard.as_ref().map_or("else".into(), |it| self.expr(it)),
                        *next,
                    )
                })
                .collect(),
            Op::ChooseChild(_, children) => (1..)
                .zip(children)
                .map(|(number, next)| (format!("child {number} has not run"), *next))
                .collect(),
            Op::Pick {
                binder,
                condition,
                found,
                none,
            } => {
                let (name, condition) = (&self.design[*binder].name.text, self.expr(condition));
                vec![
                    (format!("some {name} has {condition}"), *found),
                    (format!("no such {name}"), *none),
                ]
            }
            Op::Switch(Switch::Choose(ways)) => ways
                .iter()
                .map(|way| match way.mover {
                    Mover::Timeout(node) => (format!("{} runs out", self.name(node)), way.next),
                    _ => (self.guard(&way.guard), way.next),
                })
                .collect(),
            Op::Stop | Op::Fault(..) | Op::Return(_) | Op::Switch(_) => Vec::new(),
        }
    }
}
