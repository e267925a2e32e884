//! A member's process: its ops, as statements.

use std::collections::BTreeMap;

use gdt_automata::machine::formula::{Code, Slot};
use gdt_automata::machine::{Actor, Event, OpId, OpKind, Perform};
use gdt_core::design::NodeKind;
use gdt_core::fault::FaultKind;
use rustc_hash::FxHashSet;

use super::Writer;
use super::fairness::Mover;
use super::term::Term;
use super::text::comment;
use super::ways::{Question, Way};

/// Ops that would be indented further get a label.
const DEEPEST: usize = 16;

/// The ops of one process that are jumped to.
struct Labels {
    member: usize,
    known: FxHashSet<OpId>,
    pending: Vec<OpId>,
}

impl Writer<'_, '_> {
    pub(super) fn open_process(&mut self, name: &str, guard: &Term) {
        self.out.open(format_args!("\nactive proctype {name}() {{"));
        self.out.line("end: do");
        self.out
            .open(format_args!(":: atomic {{ {} ->", guard.bare()));
    }

    pub(super) fn close_process(&mut self) {
        self.out.close("} od");
        self.out.close("}");
    }

    pub(super) fn member(&mut self, member: usize) {
        let (machine, thread) = (self.machine, &self.machine.threads[member]);
        self.at = machine.design[machine.members[member].agent].name.span;
        let name = self
            .storage
            .names
            .fresh("agent", &machine.members[member].name);
        let guard = self.may_step().and(&self.ask(member, Question::Step));
        self.open_process(&name, &guard);
        if machine.members[member].is_threaded() {
            self.out.line(format_args!("actor = {member};"));
        }
        self.prime(member);
        let mut labels = Labels {
            member,
            known: FxHashSet::default(),
            pending: Vec::new(),
        };
        let entries = thread.rests.iter().map(|rest| Some(rest.resume?.1));
        self.jump(thread.control, entries.collect(), &mut labels);
        while let Some(op) = labels.pending.pop() {
            self.out.depth -= 1;
            self.out.open(format_args!("op{op}:"));
            self.ops(op, &mut labels);
        }
        self.out.depth -= 1;
        self.out.open("done: skip;");
        self.forget(member);
        self.tick(Mover::Member(member));
        self.close_process();
    }

    /// Dead values are 0, so that they make no two states differ.
    fn forget(&mut self, member: usize) {
        let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for slot in self.storage.passing[member].clone() {
            let threads = self.machine.members[member].threads.iter();
            let kept =
                threads.map(|&at| self.rests_where(at, |_, rest| rest.keeps.contains(&slot)));
            let kept = Term::any(Vec::from_iter(kept));
            let group = groups.entry(kept.bare().to_owned()).or_default();
            group.push(format!("{} = 0;", self.storage.slot(slot)));
        }
        self.out.straight(&groups.remove("0").unwrap_or_default());
        for (kept, statements) in groups {
            self.out.open(format_args!("if :: {kept} :: else ->"));
            self.out.straight(&statements);
            self.out.close("fi;");
        }
    }

    fn jump(&mut self, control: Slot, entries: Vec<Option<OpId>>, labels: &mut Labels) {
        let (at, mut ways) = (self.slot(control), Vec::new());
        for (rest, entry) in (0..).zip(entries) {
            ways.extend(entry.map(|entry| (at.is(rest), entry)));
        }
        self.branch(
            ways.iter().map(|way| way.0.clone()).collect(),
            |this, which| {
                this.go(ways[which].1, labels);
            },
        );
    }

    /// An `if`. Some guard holds whenever a run gets here without a fault.
    fn branch(&mut self, guards: Vec<Term>, mut body: impl FnMut(&mut Self, usize)) {
        let open = Vec::from_iter((0..guards.len()).filter(|&at| !guards[at].is_false()));
        match open[..] {
            [] => return self.out.line("goto done;"),
            [only] => return body(self, only),
            _ => self.out.line("if"),
        }
        for &at in &open {
            let is_else = at > 0 && open == [at - 1, at] && guards[at] == guards[at - 1].not();
            let guard = if is_else { "else" } else { guards[at].bare() };
            self.out.open(format_args!(":: {guard} ->"));
            body(self, at);
            self.out.depth -= 1;
        }
        self.out.line("fi;");
    }

    /// Writes the ops from here on in place, if nothing else leads to them.
    fn go(&mut self, op: OpId, labels: &mut Labels) {
        if self.is_inline(op) {
            return self.ops(op, labels);
        }
        labels.pending.extend(labels.known.insert(op).then_some(op));
        self.out.line(format_args!("goto op{op};"));
    }

    fn is_inline(&self, op: OpId) -> bool {
        let kind = |op: OpId| &self.machine.ops[op as usize].kind;
        let before = &self.reach.flow.predecessors[op as usize];
        let is_alone = match before[..] {
            [] => true,
            [only] => !matches!(kind(only), OpKind::Pick(_)),
            _ => false,
        };
        matches!(kind(op), OpKind::Rest(..)) || (is_alone && self.out.depth < DEEPEST)
    }

    fn ops(&mut self, id: OpId, labels: &mut Labels) {
        let (op, member) = (&self.machine.ops[id as usize], labels.member);
        self.at = op
            .node
            .map_or(self.at, |node| self.machine.design[node].span);
        let next = match &op.kind {
            &OpKind::Rest(control, rest) => {
                return self.out.line(format_args!(
                    "{} = {rest}; goto done;",
                    self.storage.slot(control)
                ));
            }
            OpKind::Note(event, next) => {
                self.remark(*event);
                self.notice(member, *event);
                *next
            }
            OpKind::Require(test, kind, span, next) => {
                let holds = self.eval(test);
                let holds = self.defined(holds);
                self.require(*kind, *span, &holds);
                if *test == Code::FALSE {
                    return self.out.line("goto done;");
                }
                *next
            }
            OpKind::Set(stores, next) => {
                self.assign(stores);
                *next
            }
            OpKind::SetLocal(stores, span, next) => {
                for (slot, code) in stores {
                    let (value, domain) = (self.eval(code), self.machine.domains[*slot as usize]);
                    let value = self.defined(value);
                    self.require(
                        FaultKind::Range,
                        *span,
                        &value.between(domain.low, domain.high),
                    );
                    self.set(*slot, &value);
                }
                *next
            }
            OpKind::Descend(parts, first, span, next) => {
                let (descends, values) = self.descends(parts, *first);
                let descends = self.defined(descends);
                self.require(FaultKind::Termination, *span, &descends);
                (*first..)
                    .zip(&values)
                    .for_each(|(slot, value)| self.set(slot, value));
                *next
            }
            OpKind::Lock(_, next) => *next,
            OpKind::Test(test, yes, no) => {
                let test = self.eval(test);
                let test = self.defined(test);
                return self.branch(vec![test.clone(), test.not()], |this, which| {
                    this.go([*yes, *no][which], labels);
                });
            }
            OpKind::Jump(control, entries) => {
                let entries = entries.iter().map(|&entry| (entry != id).then_some(entry));
                return self.jump(*control, entries.collect(), labels);
            }
            OpKind::Perform(perform) => return self.action(id, perform, labels),
            OpKind::Case(_) | OpKind::ChooseChild(..) | OpKind::Pick(_) | OpKind::Offer(_) => {
                return self.options(id, labels);
            }
        };
        self.go(next, labels);
    }

    fn remark(&mut self, event: Event) {
        let (word, node) = match event {
            Event::Began(goal) => ("begins", goal),
            Event::Achieved(goal) => ("achieves", goal),
            Event::Failed(goal) => ("gives up", goal),
            _ => return,
        };
        if let NodeKind::Goal(goal) = &self.machine.design[node].kind {
            self.out
                .line(format_args!("/* {word} {} */", comment(&goal.name.text)));
        }
    }

    fn set(&mut self, slot: Slot, value: &Term) {
        self.out.line(format_args!(
            "{} = {};",
            self.storage.slot(slot),
            value.bare()
        ));
    }

    pub(super) fn assign(&mut self, stores: &[(Slot, Code)]) {
        let mut statements = Vec::new();
        for (slot, code) in stores {
            let value = self.eval(code);
            let value = self.defined(value);
            statements.push(format!("{} = {};", self.storage.slot(*slot), value.bare()));
        }
        self.out.straight(&statements);
    }

    fn action(&mut self, op: OpId, perform: &Perform, labels: &mut Labels) {
        let sources = &self.machine.design.sources;
        let (line, text) = (sources.line(self.at), comment(sources.text(self.at)));
        self.out.line(format_args!("/* line {line}: {text} */"));
        let outcomes = self.perform(perform);
        let scratch = self.storage.scratch;
        let mut guards = Vec::from_iter(outcomes.iter().map(|it| it.exist.clone()));
        guards.extend(perform.pending.map(|_| Term::any(guards.clone()).not()));
        self.branch(guards, |this, which| {
            this.storage.scratch = scratch;
            let next = match (outcomes.get(which), perform.pending) {
                (None, Some(pending)) => {
                    this.commit();
                    pending
                }
                _ => {
                    this.take_outcome(op, perform, which, &outcomes[which]);
                    perform.outcomes[which].next
                }
            };
            this.go(next, labels);
        });
        self.storage.scratch = 0;
    }

    fn options(&mut self, op: OpId, labels: &mut Labels) {
        let is_offer = matches!(self.machine.ops[op as usize].kind, OpKind::Offer(_));
        // Only tests and counts come before a scheduler's offer, and a long action's has a node.
        let is_first = is_offer
            && self.machine.ops[op as usize].node.is_none()
            && self.machine.responses.is_empty();
        let choice = self.choice(op, &Way::new(Question::Step, labels.member, !is_first));
        self.require(FaultKind::Defined, self.at, &choice.defined);
        self.require(FaultKind::Case, self.at, &choice.covered);
        self.branch(
            choice.options.iter().map(|it| it.guard.clone()).collect(),
            |this, which| {
                let option = &choice.options[which];
                if let Some((slot, value)) = option.sets {
                    this.set(slot, &Term::number(value));
                }
                match option.actor {
                    _ if !is_offer || !this.machine.members[labels.member].is_threaded() => {}
                    Actor::Thread(thread) => {
                        this.out.line(format_args!("actor = {thread};"));
                        this.prime_unless_first(thread, labels.member);
                    }
                    Actor::Timeout(_) => this.out.line("actor = -1;  /* time runs out */"),
                    Actor::HostSuspends | Actor::HostAborts(_) => {
                        this.out.line("actor = -1;  /* the host */")
                    }
                }
                this.go(option.next, labels);
            },
        );
    }

    fn prime_unless_first(&mut self, thread: usize, member: usize) {
        if thread != member {
            self.prime(thread);
        }
    }
}
