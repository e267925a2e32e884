//! The words for an automaton's states, inputs and outputs.

use gdt_engine::internal::automata::automaton::*;
use gdt_engine::internal::core::design::{ActionId, Expr, NodeId, NodeKind, VarId};
use gdt_engine::internal::core::print;

use super::Drawer;

impl Drawer<'_> {
    fn locks(&self, at: PointId) -> Option<String> {
        match &self.design[self.automaton[at].node?].kind {
            NodeKind::Group(group) => Some(print::locks(self.design, group)),
            _ => None,
        }
    }

    pub(super) fn output(&self, at: PointId) -> Option<String> {
        let names = |vars: &[_]| {
            Vec::from_iter(
                vars.iter()
                    .map(|var: &VarId| self.design[*var].name.text.as_str()),
            )
            .join(", ")
        };
        Some(match &self.automaton[at].op {
            Op::Perform {
                action, arguments, ..
            } => self.call(*action, arguments),
            Op::Emit(output, _) => match output {
                Output::Began(goal) => format!("+{}", self.name(*goal)),
                Output::Achieved(goal) => format!("✓{}", self.name(*goal)),
                Output::Failed(goal) => format!("✗{}", self.name(*goal)),
                Output::Lock(_) => format!("lock {}", self.locks(at)?),
                Output::Unlock => format!("unlock {}", self.locks(at)?),
                Output::SetLocal(var, value) => {
                    format!("{} := {}", names(&[*var]), self.expr(value))
                }
                Output::BeginFor { index, low, .. } => {
                    format!("{} := {}", self.design[*index].name.text, self.expr(low))
                }
                Output::StartTimer(_, time) => format!("timer {} ms", self.expr(time)),
                Output::Advance(index) => format!("next {}", self.design[*index].name.text),
                Output::Control(Control::Note(Note::Aborting(task))) => {
                    format!("abort {}", self.name(*task))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    pub(super) fn call(&self, action: ActionId, arguments: &[Expr]) -> String {
        let name = &self.design[action].name.text;
        match arguments {
            [] => name.clone(),
            _ => format!(
                "{name}({})",
                Vec::from_iter(arguments.iter().map(|it| self.expr(it))).join(", ")
            ),
        }
    }

    pub(super) fn pause(&self, pause: Pause, node: Option<NodeId>) -> String {
        let name = node.map(|node| self.name(node)).unwrap_or_default();
        match pause {
            Pause::Start | Pause::Scheduler | Pause::Spawned => "start".into(),
            Pause::Trigger => "idle".into(),
            Pause::Lazy => format!("test {name}"),
            Pause::Judge => format!("judge {name}"),
            Pause::Before(Some(position)) => format!("{name}: before child {}", position + 1),
            Pause::Before(None) => format!("{name}: between children"),
            Pause::Round => format!("{name}: round done"),
            Pause::Await => name,
            Pause::Running => format!("{name}: running"),
            Pause::Cancelled => format!("{name}: cancelled"),
            Pause::Join => format!("{name}: joining"),
            Pause::Aborted => format!("{name}: aborted"),
            Pause::Method(method, task) => format!(
                "{}: on {}",
                self.name(task),
                format!("{method:?}").to_lowercase()
            ),
            Pause::InCondition(task) => format!("{}: in-condition", self.name(task)),
            Pause::Unwinding(task) => format!("{}: unwinding", self.name(task)),
        }
    }

    pub(super) fn test(&self, test: &Test) -> String {
        match test {
            Test::Holds(formula) => self.expr(&formula.expr),
            Test::AllDone(_) => "all children have run".into(),
            Test::PastLast(node, index) => match &self.design[*node].kind {
                NodeKind::For(each) => format!(
                    "{} > {}",
                    self.design[*index].name.text,
                    self.expr(&each.high)
                ),
                _ => unreachable!("only a `for` has a last index"),
            },
            Test::Guard(guard) => self.guard(guard),
        }
    }

    pub(super) fn guard(&self, guard: &Guard) -> String {
        let joined = |parts: &[Guard], joint| {
            Vec::from_iter(parts.iter().map(|part| self.guard(part))).join(joint)
        };
        match guard {
            Guard::Is(register, values) => {
                let not = if values[..] == [0] { "not " } else { "" };
                match *register {
                    Register::Active(task) => format!("{} {not}active", self.name(task)),
                    Register::ChildFailed(_) => format!(
                        "{} child failed",
                        if not.is_empty() { "some" } else { "no" }
                    ),
                    Register::Phase(_) => Vec::from_iter(
                        values
                            .iter()
                            .map(|&it| format!("{:?}", Phase::ALL[it as usize]).to_lowercase()),
                    )
                    .join(" or "),
                    Register::Aborted(_) => format!("aborted task in {values:?}"),
                    Register::Turn(_) => format!("turn in {values:?}"),
                }
            }
            Guard::Alive(thread) => format!("thread {} runs", thread.index()),
            Guard::HoldsLock(_) => "a lock is held".into(),
            Guard::Holds(condition) => self.expr(condition),
            Guard::Not(inner) => format!("!({})", self.guard(inner)),
            Guard::All(parts) => joined(parts, " && "),
            Guard::Any(parts) => format!("({})", joined(parts, " || ")),
        }
    }

    /// A goal's name, or a plan's first word and its line.
    pub(super) fn name(&self, node: NodeId) -> String {
        match &self.design[node].kind {
            NodeKind::Goal(goal) => goal.name.text.clone(),
            NodeKind::Long(long) => self.design[long.action.end].name.text.clone(),
            _ => {
                let source = self.source(node);
                let word = source
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .next()
                    .unwrap_or_default();
                format!(
                    "{} (line {})",
                    if word.is_empty() { "block" } else { word },
                    self.design.sources.line(self.design[node].span)
                )
            }
        }
    }

    pub(super) fn source(&self, node: NodeId) -> String {
        self.design
            .sources
            .text(self.design[node].span)
            .trim_end_matches(';')
            .into()
    }

    pub(super) fn expr(&self, expr: &Expr) -> String {
        print::expr(self.design, expr)
    }
}
