//! Cuts a program into the steps of a design. A step may ask one question; it then runs through
//! tests, and ends in one assignment of all that it has changed.

use gdt_core::design::BinaryOp;
use rustc_hash::FxHashMap;

use super::{Label, Note, Op, Program, QuestionId, Range, Term, VarId};
use crate::tree::NodeId;

/// A block that several lead to is copied into each, if it and what follows are no larger.
const LARGEST_COPY: usize = 8;
const LARGEST_STEP: usize = 64;

pub struct Steps {
    /// A tick starts with the first, and ends when it comes back to it.
    pub steps: Vec<Step>,
    pub edges: Vec<Edge>,
}

pub struct Step {
    pub node: NodeId,
    pub question: Option<QuestionId>,
    /// One for each option, or just one.
    pub branches: Vec<Branch>,
}

pub enum Branch {
    If(Term, NodeId, Box<[Branch; 2]>),
    /// A position in [`Steps::edges`].
    Take(usize),
}

/// One way through a step.
#[derive(Clone, Default)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub node: NodeId,
    /// Their terms are about the state at the start of the step.
    pub sets: Vec<(VarId, Term)>,
    pub notes: Vec<Note>,
}

impl Steps {
    pub fn of(program: &Program) -> Steps {
        let mut cutter = Cutter {
            program,
            is_cut: cuts(program),
            numbers: FxHashMap::default(),
            starts: vec![program.entry],
            edges: Vec::new(),
            tested: Vec::new(),
        };
        let mut steps = Vec::new();
        while let Some(&start) = cutter.starts.get(steps.len()) {
            let (from, node) = (steps.len(), program.blocks[start].node);
            let edge = || Edge {
                from,
                node,
                ..Edge::default()
            };
            cutter.tested.push(Vec::new());
            let (question, branches) = match &program.blocks[start].op {
                _ if from == 0 => (None, vec![cutter.follow(start, edge(), Vec::new())]),
                Op::Ask(question, targets) => {
                    let branches = targets
                        .iter()
                        .map(|&next| cutter.follow(next, edge(), Vec::new()));
                    (Some(*question), branches.collect())
                }
                _ => (None, vec![cutter.run(start, edge(), Vec::new())]),
            };
            steps.push(Step {
                node,
                question,
                branches,
            });
        }
        cutter.clear_dead_variables();
        Steps {
            steps,
            edges: cutter.edges,
        }
    }
}

/// For each block, whether a step starts at it.
fn cuts(program: &Program) -> Vec<bool> {
    let (order, blocks) = (program.postorder(), &program.blocks);
    let (mut is_cut, mut entrances) = (vec![false; blocks.len()], vec![0; blocks.len()]);
    for &label in &order {
        blocks[label]
            .op
            .targets()
            .into_iter()
            .for_each(|next| entrances[next] += 1);
        match blocks[label].op {
            Op::Ask(..) => is_cut[label] = true,
            // A contract's claims hold after each script, and its defs read what that wrote.
            Op::Set(var, _, next)
                if matches!(
                    program.variables[var].range,
                    Range::Integer | Range::Declared
                ) =>
            {
                is_cut[next] = true;
            }
            Op::Jump(_) | Op::Set(..) | Op::Test(..) | Op::Note(..) | Op::End => {}
        }
    }
    let mut sizes = vec![None; blocks.len()];
    for &label in &order {
        let mut size = usize::from(!matches!(blocks[label].op, Op::Jump(_) | Op::Note(..)));
        for next in blocks[label].op.targets() {
            // One that has no size yet is the head of a loop.
            is_cut[next] |= sizes[next].is_none();
            size += sizes[next].filter(|_| !is_cut[next]).unwrap_or(1);
        }
        is_cut[label] |= size
            > if entrances[label] > 1 {
                LARGEST_COPY
            } else {
                LARGEST_STEP
            };
        sizes[label] = Some(size);
    }
    is_cut
}

struct Cutter<'a> {
    program: &'a Program,
    is_cut: Vec<bool>,
    numbers: FxHashMap<Label, usize>,
    starts: Vec<Label>,
    edges: Vec<Edge>,
    /// The variables that each step tests.
    tested: Vec<Vec<VarId>>,
}

/// The values that the tests so far have shown variables to have at the start of the step.
type Facts = Vec<(VarId, Term)>;

impl Cutter<'_> {
    fn follow(&mut self, label: Label, edge: Edge, facts: Facts) -> Branch {
        if !self.is_cut[label] {
            return self.run(label, edge, facts);
        }
        let to = self.step_at(label);
        self.take(Edge { to, ..edge }, &facts)
    }

    fn step_at(&mut self, label: Label) -> usize {
        *self.numbers.entry(label).or_insert_with(|| {
            self.starts.push(label);
            self.starts.len() - 1
        })
    }

    fn take(&mut self, mut edge: Edge, facts: &Facts) -> Branch {
        edge.sets
            .retain(|set| !facts.contains(set) && set.1 != Term::Var(set.0));
        self.edges.push(edge);
        Branch::Take(self.edges.len() - 1)
    }

    fn run(&mut self, mut label: Label, mut edge: Edge, facts: Facts) -> Branch {
        loop {
            let block = &self.program.blocks[label];
            let now = |term: &Term| {
                term.substituted(&|var| {
                    edge.sets
                        .iter()
                        .chain(&facts)
                        .find(|it| it.0 == var)
                        .map(|it| it.1.clone())
                })
            };
            label = match &block.op {
                Op::Jump(next) => *next,
                Op::Note(note, next) => {
                    edge.notes.push(*note);
                    *next
                }
                Op::Set(var, term, next) => {
                    let value = now(term);
                    edge.sets.retain(|set| set.0 != *var);
                    edge.sets.push((*var, value));
                    if self.program.variables[*var].range == Range::Declared {
                        edge.node = block.node;
                    }
                    *next
                }
                Op::Test(term, yes, no) => match now(term) {
                    Term::Bool(true) => *yes,
                    Term::Bool(false) => *no,
                    test => {
                        test.for_each_var(&mut |var| self.tested[edge.from].push(var));
                        let mut learnt = facts.clone();
                        if let Term::Binary(BinaryOp::Eq, parts) = &test
                            && let [Term::Var(var), value @ Term::Int(_)] = &**parts
                        {
                            learnt.push((*var, value.clone()));
                        }
                        let yes = self.follow(*yes, edge.clone(), learnt);
                        return Branch::If(
                            test,
                            block.node,
                            [yes, self.follow(*no, edge, facts)].into(),
                        );
                    }
                },
                Op::End => return self.take(Edge { to: 0, ..edge }, &facts),
                Op::Ask(..) => unreachable!("a step starts at each question"),
            };
            if self.is_cut[label] {
                return self.follow(label, edge, facts);
            }
        }
    }

    fn clear_dead_variables(&mut self) {
        let (variables, count) = (&self.program.variables, self.starts.len());
        let (mut entering, mut leaving) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let (mut readers, mut setters) = (
            vec![Vec::new(); variables.len()],
            vec![Vec::new(); variables.len()],
        );
        for (at, edge) in self.edges.iter().enumerate() {
            entering[edge.to].push(at);
            leaving[edge.from].push(at);
            for (var, term) in &edge.sets {
                setters[*var].push(at);
                term.for_each_var(&mut |read| readers[read].push(edge.from));
            }
        }
        for (step, tested) in self.tested.iter().enumerate() {
            tested.iter().for_each(|&var| readers[var].push(step));
        }
        let mut live_for = vec![None; count];
        for var in (0..variables.len()).filter(|&var| variables[var].is_cleared) {
            let (mut waiting, mut live) = (std::mem::take(&mut readers[var]), Vec::new());
            while let Some(step) = waiting.pop() {
                if live_for[step].replace(var) != Some(var) {
                    live.push(step);
                    let edges = entering[step].iter().map(|&at| &self.edges[at]);
                    waiting.extend(
                        edges
                            .filter(|it| it.sets.iter().all(|set| set.0 != var))
                            .map(|it| it.from),
                    );
                }
            }
            for &at in live
                .iter()
                .flat_map(|&step| &leaving[step])
                .chain(&setters[var])
            {
                let edge = &mut self.edges[at];
                if live_for[edge.to] != Some(var) {
                    edge.sets.retain(|set| set.0 != var);
                    edge.sets
                        .extend((live_for[edge.from] == Some(var)).then_some((var, Term::Int(0))));
                }
            }
        }
    }
}
