//! Blocks, variables and questions.

use gdt_core::source::Span;

use super::{FAILED, Lowerer};
use crate::program::{
    Block, Form, Label, Note, Op, Question, QuestionId, Range, Term, Throw, VarId, Variable,
};
use crate::tree::NodeId;

impl Lowerer<'_> {
    pub fn block(&mut self, op: Op) -> Label {
        self.program.blocks.push(Block {
            op,
            node: self.here,
        });
        self.program.blocks.len() - 1
    }

    /// A label to jump to before its code is made.
    pub fn forward(&mut self) -> Label {
        self.block(Op::End)
    }

    pub fn bind(&mut self, forward: Label, code: Label) -> Label {
        self.program.blocks[forward].op = Op::Jump(code);
        forward
    }

    pub fn assign(&mut self, var: VarId, value: Term, next: Label) -> Label {
        if value == Term::Var(var) {
            next
        } else {
            self.block(Op::Set(var, value, next))
        }
    }

    pub fn set(&mut self, var: VarId, value: i64, next: Label) -> Label {
        self.assign(var, Term::Int(value), next)
    }

    pub fn increment(&mut self, var: VarId, next: Label) -> Label {
        self.assign(var, Term::Var(var).plus(Term::Int(1)), next)
    }

    pub fn test(&mut self, term: Term, yes: Label, no: Label) -> Label {
        match term {
            Term::Bool(false) => no,
            Term::Bool(true) => yes,
            _ if yes == no => yes,
            term => self.block(Op::Test(term, yes, no)),
        }
    }

    /// Goes to the label at the position that the variable holds.
    pub fn select(&mut self, var: VarId, labels: &[Label]) -> Label {
        self.select_from(var, labels, 0)
    }

    fn select_from(&mut self, var: VarId, labels: &[Label], first: usize) -> Label {
        match *labels {
            [only, ..] if labels.iter().all(|label| *label == only) => only,
            [low, high] => self.test(Term::is(var, first as i64), low, high),
            _ => {
                let (low, high) = labels.split_at(labels.len() / 2);
                let middle = first + low.len();
                let (low, high) = (
                    self.select_from(var, low, first),
                    self.select_from(var, high, middle),
                );
                self.test(Term::Var(var).below(Term::Int(middle as i64)), low, high)
            }
        }
    }

    pub fn note(&mut self, note: Note, next: Label) -> Label {
        if self.settings.is_traced {
            self.block(Op::Note(note, next))
        } else {
            next
        }
    }

    pub fn throw(&mut self, span: Span, why: &str, help: &str) -> Label {
        let (node, why, help) = (self.here, why.to_owned(), help.to_owned());
        self.program.throws.push(Throw {
            node,
            span,
            why,
            help,
        });
        if self.settings.is_traced {
            return self.note(Note::Threw(self.program.throws.len() - 1), self.end);
        }
        let question = self.question(String::new(), String::new(), Form::Throw(span), Vec::new());
        self.block(Op::Ask(question, vec![self.end]))
    }

    pub fn declare(&mut self, name: String, range: Range) -> VarId {
        let (node, initial, is_cleared) = (self.here, 0, false);
        self.program.variables.push(Variable {
            name,
            node,
            range,
            initial,
            is_cleared,
        });
        self.program.variables.len() - 1
    }

    /// This node's variable of that role, made when it is first asked for.
    pub fn ranged(&mut self, role: &'static str, range: Range) -> VarId {
        if let Some(&var) = self.variables.get(&(self.here, role)) {
            // A halt may come first, and it knows only that it clears the variable.
            if range != Range::Between(0, 0) {
                self.program.variables[var].range = range;
            }
            return var;
        }
        let name = format!(
            "{}_{}_{role}",
            self.tree.nodes[self.here].id, self.lines[self.here]
        );
        let var = self.declare(name, range);
        self.variables.insert((self.here, role), var);
        var
    }

    pub fn variable(&mut self, role: &'static str, most: usize) -> VarId {
        self.ranged(role, Range::Between(0, most as i64))
    }

    /// One that matters only within a tick of its node.
    pub fn scratch(&mut self, role: &'static str, most: usize) -> VarId {
        let var = self.variable(role, most);
        self.program.variables[var].is_cleared = true;
        var
    }

    pub fn status(&mut self, id: NodeId) -> VarId {
        let most = if self.remembers_end(id) { FAILED } else { 1 };
        self.at(id, |this| this.variable("status", most as usize))
    }

    pub fn question(
        &mut self,
        name: String,
        action: String,
        form: Form,
        options: Vec<String>,
    ) -> QuestionId {
        self.program.questions.push(Question {
            node: self.here,
            name,
            action,
            form,
            options,
        });
        self.program.questions.len() - 1
    }

    /// The question of that role about this node or key, made when it is first asked.
    pub fn question_of(
        &mut self,
        subject: (usize, &'static str),
        make: impl FnOnce(&mut Self) -> QuestionId,
    ) -> QuestionId {
        let question = self
            .questions
            .get(&subject)
            .copied()
            .unwrap_or_else(|| make(self));
        self.questions.insert(subject, question);
        question
    }

    pub fn ask(&mut self, question: QuestionId, labels: &[Label]) -> Label {
        let answered = |(option, &label)| self.note(Note::Answered(question, option), label);
        let labels = labels.iter().enumerate().map(answered).collect();
        self.block(Op::Ask(question, labels))
    }

    /// Leaves it to the host. The options of one role are always the same.
    pub fn choose(&mut self, role: &'static str, options: &[(&str, Label)]) -> Label {
        let question = self.question_of((self.here, role), |this| {
            let (id, line) = (&this.tree.nodes[this.here].id, this.lines[this.here]);
            let names = options.iter().map(|option| option.0.to_owned()).collect();
            this.question(
                format!("{id}@{line}"),
                format!("{id}_{line}_{role}"),
                Form::Choice,
                names,
            )
        });
        self.ask(
            question,
            &Vec::from_iter(options.iter().map(|option| option.1)),
        )
    }
}
