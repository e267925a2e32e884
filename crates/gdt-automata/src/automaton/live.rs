//! Which slots may still be read.

use gdt_core::design::{BinderId, NodeId};
use gdt_core::design::{Design, Expr, ExprKind, NodeKind, Owner, Time, TreeParameter, Watch};
use gdt_core::fault::FaultKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

/// Whether whoever runs the automaton evaluates what is only there to be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    /// Every `require`, variant, `pre` and claim, as a simulator does.
    All,
    /// None of them, and no ghost, as a controller does.
    None,
}

/// For each point, the slots whose values may matter from there on.
///
/// A configuration needs the slots of all its [frames](Automaton::frames), and may forget the rest.
#[derive(Clone, Debug)]
pub struct Liveness {
    frames: Vec<Vec<Slot>>,
}

impl Liveness {
    pub fn new(design: &Design, automaton: &Automaton, checks: Checks) -> Self {
        let binders = slot_binders(design, automaton);
        let access = |id| Access::of(design, automaton, id, checks, &binders);
        let mut accesses: Vec<Access> = automaton.ids().map(access).collect();
        if checks == Checks::All {
            hold_for_properties(design, automaton, &mut accesses);
        }
        let successors = successors(design, automaton);
        let mut before = vec![Vec::new(); accesses.len()];
        let mut frames = before.clone();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for at in (0..accesses.len()).rev() {
                let Access {
                    reads,
                    writes,
                    held,
                } = &accesses[at];
                let later = successors[at].iter().flat_map(|next| &before[next.index()]);
                frames[at] = sorted(later.chain(held));
                let kept = frames[at].iter().filter(|slot| !writes.contains(slot));
                // What the scheduler and its procedures read, the threads keep for them.
                let is_own = automaton.points[at].node.is_some();
                let live = sorted(kept.chain(reads).filter(|_| is_own));
                changed |= live != before[at];
                before[at] = live;
            }
        }
        for (frame, point) in frames.iter_mut().zip(&automaton.points) {
            if point.routine != Routine::Behaviour {
                frame.insert(0, Slot::Caller(point.routine));
            }
        }
        Self { frames }
    }

    /// What may be read after this point, sorted: at a pause, what it must keep; at a call, what
    /// must outlast the call or is read by the plans that it passes.
    pub fn after(&self, point: PointId) -> &[Slot] {
        &self.frames[point.index()]
    }
}

/// A property may read a local at any pause inside its node.
fn hold_for_properties(design: &Design, automaton: &Automaton, accesses: &mut [Access]) {
    for (node, local) in design.properties.iter().flat_map(|it| &it.locals) {
        let slot = match local.kind {
            ExprKind::Var(var, _) => Slot::Local(var),
            ExprKind::Binder(binder) => Slot::Binder(binder),
            _ => unreachable!("a local is a variable or a binder"),
        };
        let inside = design.subtrees(&[*node]);
        for (point, access) in automaton.points.iter().zip(&mut *accesses) {
            let rests = matches!(
                point.op,
                Op::Pause(..) | Op::Use { .. } | Op::RunPlan { .. }
            );
            if rests && point.node.is_some_and(|own| inside.contains(&own)) {
                access.held.push(slot);
            }
        }
    }
}

fn sorted<'a>(slots: impl Iterator<Item = &'a Slot>) -> Vec<Slot> {
    let mut slots: Vec<Slot> = slots.copied().collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}

/// For each point, the points whose reads count as following it.
fn successors(design: &Design, automaton: &Automaton) -> Vec<Vec<PointId>> {
    let mut methods: FxHashMap<NodeId, Vec<PointId>> = FxHashMap::default();
    for point in &automaton.points {
        if let Op::Pause(Pause::Method(_, task), entry) = point.op {
            methods.entry(task).or_default().push(entry);
        }
    }
    let of = |point: &Point| {
        let mut targets = point.targets();
        match &point.op {
            // A tree reads no slot of its user, but the plans and clauses given to it do.
            Op::Use { tree, .. } if !design[*tree].is_annotated => drop(targets.remove(0)),
            // A method may run at any time until its task ends.
            Op::Emit(Output::Control(Control::Set(Register::Active(task), 0)), _) => {
                targets.extend(methods.get(task).into_iter().flatten())
            }
            _ => {}
        }
        targets
    };
    automaton.points.iter().map(of).collect()
}

/// The binders that live in a configuration, unlike those of quantifiers, actions and `def`s.
fn slot_binders(design: &Design, automaton: &Automaton) -> FxHashSet<BinderId> {
    let mut binders = FxHashSet::default();
    for point in &automaton.points {
        match &point.op {
            Op::Pick { binder, .. } => binders.extend([*binder]),
            Op::Emit(Output::BeginFor { index, .. }, _) => binders.extend([*index]),
            Op::Emit(Output::Control(Control::Bind(fields)), _) => {
                binders.extend(fields.iter().map(|field| field.0))
            }
            Op::Use { tree, .. } => {
                let values = design[*tree].parameters.iter().filter_map(|p| match p {
                    TreeParameter::Value(binder) => Some(*binder),
                    TreeParameter::Variable(_) | TreeParameter::Plan(_) => None,
                });
                binders.extend(values);
            }
            _ => {}
        }
    }
    binders
}

#[derive(Default)]
struct Access {
    reads: Vec<Slot>,
    writes: Vec<Slot>,
    /// What may be read at any time while control rests at this point or in its call.
    held: Vec<Slot>,
}

impl Access {
    fn of(
        design: &Design,
        automaton: &Automaton,
        id: PointId,
        checks: Checks,
        binders: &FxHashSet<BinderId>,
    ) -> Self {
        let mut scan = Scan {
            design,
            checked: checks == Checks::All,
            binders,
            access: Access::default(),
        };
        let point = &automaton[id];
        if scan.checked {
            let called = match point.routine {
                Routine::Tree(tree) => &design[tree].claims[..],
                Routine::Behaviour | Routine::Plan(..) => &[],
            };
            for claim in called.iter().chain(point.claims(design)) {
                scan.read(&claim.condition.expr, None);
            }
            scan.read_all(point.locks.iter().flat_map(|lock| &lock.cell));
            scan.access.held = std::mem::take(&mut scan.access.reads);
        }
        scan.op(&point.op, point.node);
        scan.access
    }
}

struct Scan<'a> {
    design: &'a Design,
    checked: bool,
    binders: &'a FxHashSet<BinderId>,
    access: Access,
}

impl Scan<'_> {
    fn read(&mut self, expr: &Expr, since: Option<NodeId>) {
        let design = self.design;
        expr.walk(design, &mut |part| {
            let slot = match (&part.kind, since) {
                (&ExprKind::Var(var, Time::Plain), Some(node)) => Slot::Saved(node, var),
                (&ExprKind::Var(var, _), _) if is_local(design, var) => Slot::Local(var),
                (&ExprKind::Binder(b), _) if self.binders.contains(&b) => Slot::Binder(b),
                _ => return,
            };
            self.access.reads.push(slot);
        });
    }

    fn read_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.read(expr, None));
    }

    fn op(&mut self, op: &Op, node: Option<NodeId>) {
        let design = self.design;
        match op {
            Op::Pause(..)
            | Op::Stop
            | Op::Fault(..)
            | Op::RunPlan { .. }
            | Op::Return(_)
            | Op::Switch(_) => {}
            Op::Emit(output, _) => self.output(output),
            Op::Test { test, .. } => match test {
                Test::Holds(formula) => self.read(&formula.expr, formula.since),
                Test::Guard(_) => {}
                Test::AllDone(group) => self.access.reads.push(Slot::Done(*group)),
                Test::PastLast(node, index) => {
                    self.access
                        .reads
                        .extend([Slot::Last(*node), Slot::Binder(*index)]);
                }
            },
            Op::Case(arms) => self.read_all(arms.iter().flat_map(|arm| &arm.0)),
            Op::ChooseChild(group, _) => self.access.reads.push(Slot::Done(*group)),
            Op::Pick {
                binder, condition, ..
            } => {
                self.read_all(design[*binder].ty.bounds().into_iter().chain([condition]));
                self.access
                    .reads
                    .retain(|&slot| slot != Slot::Binder(*binder));
                self.access.writes.push(Slot::Binder(*binder));
            }
            Op::Perform {
                action, arguments, ..
            }
            | Op::Poll {
                action, arguments, ..
            } => {
                let action = &design[*action];
                self.read_all(arguments);
                self.read_all(action.outcomes().map(|outcome| &outcome.formula));
                self.read_all(action.pre.iter().filter({
                    let checked = self.checked || action.pre_fault != FaultKind::Precondition;
                    move |_| checked
                }));
            }
            Op::Use { values, .. } => {
                self.read_all(values.iter().map(|value| &value.1));
                if let Some(NodeKind::Use(_, arguments)) = node.map(|node| &design[node].kind) {
                    for argument in arguments {
                        if let &gdt_core::design::Argument::Variable(var) = argument
                            && is_local(design, var)
                        {
                            self.access.held.push(Slot::Local(var));
                        }
                    }
                }
            }
        }
    }

    fn output(&mut self, output: &Output) {
        let (Access { reads, writes, .. }, is_checked) = (&mut self.access, self.checked);
        match output {
            Output::Require(..) | Output::Descend(..) if !self.checked => {}
            Output::Require(_, _, formula) => self.read(&formula.expr, formula.since),
            Output::Descend(node, parts) => {
                reads.push(Slot::Variant(*node));
                self.read_all(parts);
            }
            Output::Save(node, vars) => {
                let locals = vars.iter().filter(|&&var| is_local(self.design, var));
                reads.extend(locals.map(|&var| Slot::Local(var)));
                writes.extend(vars.iter().map(|&var| Slot::Saved(*node, var)));
            }
            Output::SetLocal(var, value) => {
                writes.push(Slot::Local(*var));
                if self.checked || !self.design[*var].ghost {
                    self.read(value, None);
                }
            }
            Output::BeginGroup(node) => writes.push(Slot::Done(*node)),
            Output::BeginVariant(node) => writes.push(Slot::Variant(*node)),
            Output::BeginFor {
                node,
                index,
                low,
                high,
            } => {
                writes.extend([Slot::Last(*node), Slot::Binder(*index)]);
                self.read_all([low, high]);
            }
            Output::Advance(index) => reads.push(Slot::Binder(*index)),
            Output::Control(Control::Set(Register::Active(task), 0)) => {
                match &self.design[*task].kind {
                    NodeKind::Goal(goal) => {
                        let marks = &goal.interruption;
                        self.read_all(marks.invariant.iter().filter(|_| is_checked));
                        self.read_all(marks.methods.in_condition.iter().chain(&marks.resume_when));
                    }
                    NodeKind::Task(methods, _) => self.read_all(&methods.in_condition),
                    NodeKind::Guard(guard) => match &guard.watch {
                        Watch::Condition(condition) => self.read(condition, None),
                        Watch::Timer(_) => {}
                    },
                    NodeKind::Long(_) | NodeKind::Race(_) => {}
                    _ => unreachable!("only a task is active"),
                }
            }
            Output::Lock(locks) => self.read_all(locks.iter().flat_map(|lock| &lock.cell)),
            Output::StartTimer(_, milliseconds) => self.read(milliseconds, None),
            Output::Control(Control::Bind(values)) => {
                writes.extend(values.iter().map(|value| Slot::Binder(value.0)));
                self.read_all(values.iter().map(|value| &value.1));
            }
            Output::Control(_)
            | Output::Began(_)
            | Output::Achieved(_)
            | Output::Failed(_)
            | Output::Ended(_)
            | Output::Unlock
            | Output::Round(_) => {}
        }
    }
}

fn is_local(design: &Design, var: gdt_core::design::VarId) -> bool {
    matches!(design[var].owner, Owner::Goal(_))
}
