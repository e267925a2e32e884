//! One tick of a tree as a flow graph over small integers, on its way to becoming a design.

mod simplify;
mod steps;
mod term;

use std::rc::Rc;

use gdt_core::source::Span;

use crate::tree::{KeyId, NodeId, Status};
pub use steps::{Branch, Step, Steps};
pub use term::Term;

/// A position in [`Program::blocks`].
pub type Label = usize;
pub type VarId = usize;
pub type QuestionId = usize;

#[derive(Default)]
pub struct Program {
    pub blocks: Vec<Block>,
    pub entry: Label,
    pub variables: Vec<Variable>,
    pub questions: Vec<Question>,
    pub throws: Vec<Throw>,
    /// A count or a key's value was too large to follow, and is left to a question.
    pub is_approximate: bool,
    /// A node that gdt does not know may tick its children any number of times.
    pub may_loop: bool,
}

pub struct Block {
    pub op: Op,
    pub node: NodeId,
}

#[derive(Clone, Debug)]
pub enum Op {
    Jump(Label),
    Set(VarId, Term, Label),
    Test(Term, Label, Label),
    Note(Note, Label),
    /// A label for each option.
    Ask(QuestionId, Vec<Label>),
    End,
}

pub struct Variable {
    pub name: String,
    pub node: NodeId,
    pub range: Range,
    pub initial: i64,
    /// It goes back to 0 wherever its value cannot matter, so that states which differ only in it are one.
    pub is_cleared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    Between(i64, i64),
    Integer,
    /// The root's last answer, for the host and the contract to read.
    Status,
    /// The contract declares it.
    Declared,
}

/// What the tree leaves to its host. Each is an action of the design.
pub struct Question {
    pub node: NodeId,
    /// How `--leaf` or `--choose` names it. Questions of one name take turns at one list of answers.
    pub name: String,
    pub action: String,
    pub form: Form,
    /// The first is what a run answers if it is not told.
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// A leaf's tick, with an option for each status in their order.
    Tick,
    Halt,
    /// A timer, a value or an unknown node decides.
    Choice,
    /// The variable gets any value.
    Output(VarId),
    /// It is never reached in a right design.
    Throw(Span),
    /// An action of the contract. It succeeds or, with a second option, fails.
    Action(Rc<[Term]>),
    /// A long action of the contract, with the arguments of its start.
    Long(Stage, Rc<[Term]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Start,
    /// Its options are to have ended and to go on. It ends only where `post` or `gpf` allows that.
    Poll,
    End,
    Cancel,
}

pub struct Throw {
    pub node: NodeId,
    pub span: Span,
    pub why: String,
    pub help: String,
}

/// What happens on the way, for runs and findings. A design that is proved or built has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    Ticked(NodeId),
    /// Its preconditions have let it run.
    Entered(NodeId),
    Answered(QuestionId, usize),
    /// It has ended in the tick that started it.
    EndedAtOnce(NodeId),
    /// It was running before this tick, and still is.
    StillRunning(NodeId),
    Halted {
        node: NodeId,
        by: NodeId,
    },
    /// It asks `tickOnce` for another tick.
    Yielded(NodeId),
    /// A loop without a bound goes round.
    Repeated(NodeId),
    /// A `Timeout` starts its timer.
    Armed(NodeId),
    /// Its timer has yet to run out.
    Waited(NodeId),
    /// A limiter holds its child back, or a timer runs out.
    TookEffect(NodeId),
    /// The parent fails because this child has succeeded.
    Discarded(NodeId),
    Read(KeyId, NodeId, Span),
    Wrote(KeyId),
    /// A leaf succeeds that fails while this key is unset.
    Found(KeyId),
    Erased(KeyId),
    /// This cannot happen for ever.
    Bounded,
    /// This is possible only because something is not known. No finding rests on it.
    Doubtful,
    Threw(usize),
    Ended(Status),
}

impl Op {
    pub fn targets(&self) -> Vec<Label> {
        match self {
            Op::Jump(next) | Op::Set(_, _, next) | Op::Note(_, next) => vec![*next],
            Op::Test(_, yes, no) => vec![*yes, *no],
            Op::Ask(_, targets) => targets.clone(),
            Op::End => Vec::new(),
        }
    }
}

impl Program {
    /// The blocks that the entry leads to, each after those that follow it, loops aside.
    fn postorder(&self) -> Vec<Label> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut path = vec![(self.entry, self.blocks[self.entry].op.targets())];
        is_seen[self.entry] = true;
        while let Some((label, targets)) = path.last_mut() {
            match targets.pop() {
                Some(next) if std::mem::replace(&mut is_seen[next], true) => {}
                Some(next) => path.push((next, self.blocks[next].op.targets())),
                None => {
                    order.push(*label);
                    path.pop();
                }
            }
        }
        order
    }
}
