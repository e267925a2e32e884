//! Leaves: those that the host answers for, those that a contract binds, and `Sleep`.

use std::rc::Rc;

use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;

use super::{Exits, IDLE, Lowerer, RUNNING};
use crate::contract::{Binding, Target};
use crate::keys::Storage;
use crate::program::{Form, Label, Note, Stage, Term};
use crate::script::{Expr, Operand, Script, Sort};
use crate::tree::Status::{Failure, Running, Success};
use crate::tree::{Leaf, Pace, Status};

impl<'a> Lowerer<'a> {
    fn binding(&self) -> Option<&'a Binding> {
        self.settings.contract.binding(&self.tree.nodes[self.here])
    }

    fn instance_name(&self) -> String {
        let node = &self.tree.nodes[self.here];
        node.name
            .clone()
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| node.id.clone())
    }

    pub fn leaf(&mut self, leaf: &Leaf, exits: Exits) -> Label {
        let (id, status) = (self.here, self.status(self.here));
        let answers = match leaf.pace {
            _ if self.can_linger[id] => &Status::ALL[..],
            Pace::Instant => &Status::ALL[..2],
            Pace::Brief | Pace::Slow | Pace::Unknown => &Status::ALL[..3],
        };
        let exits = Exits(Status::ALL.map(|answer| {
            let next = self.write_outputs(answer, exits[answer]);
            let (polled, started) = match answer {
                Running => (self.note(Note::StillRunning(id), next), next),
                _ => (next, self.note(Note::EndedAtOnce(id), next)),
            };
            self.test(Term::is(status, RUNNING), polled, started)
        }));
        if let Some(binding) = self.binding() {
            return self.bound(binding, exits);
        }
        let question = self.question_of((id, "tick"), |this| {
            let letters = answers
                .iter()
                .map(|answer| answer.letter().to_owned())
                .collect();
            this.question(
                this.tree.nodes[id].id.clone(),
                this.instance_name(),
                Form::Tick,
                letters,
            )
        });
        let ask = self.ask(question, &exits.0[..answers.len()]);
        self.read_inputs(ask)
    }

    pub fn halt_leaf(&mut self, by: usize, next: Label) -> Label {
        let id = self.here;
        let next = self.note(Note::Halted { node: id, by }, next);
        if let Some(binding) = self.binding() {
            let arguments = self
                .arguments(binding)
                .filter(|_| matches!(binding.target, Target::Long { .. }));
            return arguments.map_or(next, |arguments| {
                self.stage(binding, Stage::Cancel, &arguments, &[next])
            });
        }
        let question = self.question_of((id, "halt"), |this| {
            let action = format!("halt_{}", this.instance_name());
            this.question(
                this.tree.nodes[id].id.clone(),
                action,
                Form::Halt,
                vec!["halt".into()],
            )
        });
        self.ask(question, &[next])
    }

    fn bound(&mut self, binding: &Binding, exits: Exits) -> Label {
        let Some(arguments) = self.arguments(binding) else {
            return exits[Failure];
        };
        let name = binding.name.clone();
        match binding.target {
            Target::Condition if arguments.is_empty() => {
                self.test(Term::Name(name.into()), exits[Success], exits[Failure])
            }
            Target::Condition => self.test(
                Term::Call(name.into(), arguments),
                exits[Success],
                exits[Failure],
            ),
            Target::Action { can_fail } => {
                let question =
                    self.question(name.clone(), name, Form::Action(arguments), Vec::new());
                self.ask(question, &exits.0[..1 + usize::from(can_fail)])
            }
            Target::Long { can_fail } => {
                let end = self.stage(
                    binding,
                    Stage::End,
                    &arguments,
                    &exits.0[..1 + usize::from(can_fail)],
                );
                let poll = self.stage(binding, Stage::Poll, &arguments, &[end, exits[Running]]);
                let start = self.stage(binding, Stage::Start, &arguments, &[exits[Running]]);
                let status = self.status(self.here);
                self.test(Term::is(status, RUNNING), poll, start)
            }
        }
    }

    fn stage(
        &mut self,
        binding: &Binding,
        stage: Stage,
        arguments: &Rc<[Term]>,
        next: &[Label],
    ) -> Label {
        let (name, form) = (&binding.name, Form::Long(stage, arguments.clone()));
        let question = self.question(name.clone(), name.clone(), form, Vec::new());
        self.ask(question, next)
    }

    fn arguments(&mut self, binding: &Binding) -> Option<Rc<[Term]>> {
        let each = binding
            .parameters
            .iter()
            .map(|(name, sort)| self.argument(binding, name, sort));
        Vec::from_iter(each).into_iter().collect()
    }

    fn argument(&mut self, binding: &Binding, name: &str, sort: &Sort) -> Option<Term> {
        let node = &self.tree.nodes[self.here];
        let port = node.ports.iter().find(|port| port.name == name);
        let (span, why, help): (_, _, String) = match port.map(|port| (port.span, &port.value)) {
            None => (
                node.span,
                format!("it has no port `{name}`"),
                "add the port, or drop the parameter".into(),
            ),
            Some((span, Expr::Literal(value))) => match Operand::Known(value.clone()).as_sort(sort)
            {
                Some(term) => return Some(term),
                None => (
                    span,
                    format!("this is not of the type of `{name}`"),
                    "change the one or the other".into(),
                ),
            },
            Some((span, value)) => {
                let key = value.keys()[0];
                let is_kept = matches!(binding.target, Target::Long { .. });
                if is_kept && *sort == Sort::Other {
                    let help = "let the action read the variable itself".into();
                    return self.misfit(
                        binding,
                        span,
                        "a long action keeps only a number, a `bool` or an enum".into(),
                        help,
                    );
                } else if let Storage::Declared(_) = self.plans[key].storage {
                    return Some(Term::Var(self.key_variable(key)));
                }
                let help = format!(
                    "declare `var {}` in the agent or the environment",
                    self.tree.keys[key].name
                );
                (span, "this key has no type".into(), help)
            }
        };
        self.misfit(binding, span, why, help)
    }

    fn misfit(&mut self, binding: &Binding, span: Span, why: String, help: String) -> Option<Term> {
        let message = format!(
            "the leaf {} does not fit its contract",
            self.tree.nodes[self.here].title()
        );
        let error = Diagnostic::error(codes::BINDING, message).label(span, why);
        let error = error.label(binding.span, "it is bound to this").help(help);
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
        None
    }

    pub fn read_inputs(&mut self, mut next: Label) -> Label {
        for port in self.tree.nodes[self.here].ports.iter().rev() {
            if let Some(key) = port.needed() {
                next = self.note(Note::Read(key, self.here, port.span), next);
            }
        }
        next
    }

    /// An output is taken to be written unless the node fails, and may be written if it does.
    pub fn write_outputs(&mut self, answer: Status, mut next: Label) -> Label {
        let node = &self.tree.nodes[self.here];
        let mut written = Vec::from_iter(
            node.ports
                .iter()
                .filter_map(|it| Some((it.written()?, it.reports()))),
        );
        if node.leaf().is_some_and(|leaf| leaf.writes_anything) {
            written = (0..self.tree.keys.len()).map(|key| (key, true)).collect();
        }
        // A leaf that can do without a key fails then, so one that succeeds has found it.
        for port in node
            .ports
            .iter()
            .filter(|it| it.is_optional && answer == Success && node.leaf().is_some())
        {
            next = port
                .key()
                .map_or(next, |key| self.note(Note::Found(key), next));
        }
        for (key, reports) in written {
            next = match self.plans[key].storage {
                // The contract says what a bound leaf does to its variables.
                Storage::Declared(_) if self.binding().is_some() => next,
                Storage::Declared(_)
                    if self.settings.contract.is_constant(&self.tree.keys[key]) =>
                {
                    next
                }
                Storage::Table(_) if answer == Failure && !reports => self.blur(key, next),
                Storage::Table(_) | Storage::Counter | Storage::Declared(_) => {
                    self.store(key, Operand::Unknown, node.span, next)
                }
            };
        }
        next
    }

    pub fn sleep(&mut self, time: &Script, exits: Exits) -> Label {
        let (status, length) = (self.status(self.here), self.number(time, "time"));
        let at_once = self.note(Note::TookEffect(self.here), exits[Success]);
        let start = self.test(length.equals(Term::Int(0)), at_once, exits[Running]);
        let doubtful = self.note(Note::Doubtful, at_once);
        let unknown = self.choose(
            "takes_time",
            &[("some", exits[Running]), ("none", doubtful)],
        );
        let (start, poll) = (
            self.read_number(time, "time", unknown, start),
            self.if_due(exits[Success], exits),
        );
        let started = self.test(Term::is(status, RUNNING), poll, exits[Success]);
        self.test(Term::is(status, IDLE), start, started)
    }
}
