//! What a member could do in a state, as an expression: its ops, run on terms.

use gdt_automata::machine::formula::{Code, Op, Slot, Word};
use gdt_automata::machine::{Actor, Lock, Machine, OpId, OpKind, Perform, Pick};

use super::Writer;
use super::term::{Term, Value};
use crate::slice::flow::Flow;

/// Whether some way through a member's step ends so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    /// It changes something or meets a fault, whoever takes it.
    Step,
    /// Likewise, and it is this thread's.
    Busy(usize),
    /// It is this thread's, and changes nothing.
    Idle(usize),
    /// It is this thread's, even if it is refused.
    Offered(usize),
    /// No member that is `stuck` refuses it.
    Free,
    /// A lock refuses it.
    Refused,
}

/// A way through a step, so far.
#[derive(Clone)]
pub(super) struct Way {
    pub question: Question,
    pub member: usize,
    pub actor: Actor,
    pub changed: Term,
}

/// What may lie ahead of each op, in the same step.
pub(super) struct Reach {
    pub flow: Flow,
    refusal: Vec<bool>,
    offer: Vec<bool>,
}

impl Reach {
    pub fn new(machine: &Machine) -> Self {
        let flow = Flow::new(machine);
        let mut holders = vec![Vec::new(); machine.variables.len()];
        for thread in &machine.threads {
            for lock in thread.lockable() {
                holders[lock].push(thread.member);
                holders[lock].dedup();
            }
        }
        let ahead = |is_it: &dyn Fn(usize) -> bool| {
            let mut found = vec![false; machine.ops.len()];
            let mut pending = Vec::from_iter((0..found.len()).filter(|&op| is_it(op)));
            while let Some(op) = pending.pop() {
                let is_rest = matches!(machine.ops[op].kind, OpKind::Rest(..));
                if !is_rest && !std::mem::replace(&mut found[op], true) {
                    pending.extend(flow.predecessors[op].iter().map(|&op| op as usize));
                }
            }
            found
        };
        let refusal = ahead(&|op| {
            let needs = machine.ops[op].kind.needs().into_iter();
            let mut all = needs.flat_map(|it| &holders[it]);
            all.any(|&holder| Some(holder) != flow.owners[op])
        });
        let offer = ahead(&|op| matches!(machine.ops[op].kind, OpKind::Offer(_)));
        Self {
            flow,
            refusal,
            offer,
        }
    }
}

impl Way {
    pub fn new(question: Question, member: usize, changed: bool) -> Self {
        Self {
            question,
            member,
            actor: Actor::Thread(member),
            changed: Term::truth(changed),
        }
    }

    fn changing(&self, change: &Term) -> Way {
        let changed = self.changed.or(change);
        Way { changed, ..*self }
    }

    fn concerns_it(&self) -> bool {
        match self.question {
            Question::Step | Question::Free | Question::Refused => true,
            Question::Busy(it) | Question::Idle(it) | Question::Offered(it) => {
                self.actor == Actor::Thread(it)
            }
        }
    }

    fn taken(&self) -> Term {
        match self.question {
            _ if !self.concerns_it() => Term::truth(false),
            Question::Step | Question::Busy(_) => self.changed.clone(),
            Question::Idle(_) => self.changed.not(),
            Question::Refused => Term::truth(false),
            Question::Offered(_) | Question::Free => Term::truth(true),
        }
    }

    fn faulty(&self) -> Term {
        self.changing(&Term::truth(true)).taken()
    }
}

impl Writer<'_, '_> {
    pub(super) fn ask(&mut self, member: usize, question: Question) -> Term {
        let thread = &self.machine.threads[member];
        let entries = thread.rests.iter().map(|rest| Some(rest.resume?.1));
        self.dispatch(
            thread.control,
            entries.collect(),
            &Way::new(question, member, false),
        )
    }

    /// Goes on at the entry for the value that `control` has.
    fn dispatch(&mut self, control: Slot, entries: Vec<Option<OpId>>, way: &Way) -> Term {
        let at = self.slot(control);
        let answers = (0..).zip(entries).map(|(rest, entry)| {
            let entry = entry.filter(|_| !at.is(rest).is_false());
            let answer = entry.map(|entry| {
                self.scoped(|this| {
                    this.bind(control, Term::number(rest));
                    this.follow(entry, way)
                })
            });
            (rest, answer.unwrap_or(Term::truth(false)))
        });
        let answers: Vec<(Word, Term)> = answers.collect();
        let runs = answers.chunk_by(|a, b| a.1 == b.1);
        Term::any(runs.map(|run| at.between(run[0].0, run[run.len() - 1].0).and(&run[0].1)))
    }

    pub(super) fn follow(&mut self, op: OpId, way: &Way) -> Term {
        let is_settled = match way.question {
            _ if self.reach.offer[op as usize] => false,
            Question::Offered(_) => true,
            _ if !way.concerns_it() => true,
            Question::Idle(_) => way.changed.is_true(),
            _ if self.reach.refusal[op as usize] => false,
            Question::Free | Question::Refused => true,
            Question::Step | Question::Busy(_) => way.changed.is_true(),
        };
        if is_settled || !self.spend(64) {
            return way.taken();
        }
        let answer = self.scoped(|this| this.follow_op(op, way));
        self.spend(answer.size());
        answer
    }

    fn follow_op(&mut self, op: OpId, way: &Way) -> Term {
        let (kind, noted) = (
            &self.machine.ops[op as usize].kind,
            way.changing(&Term::truth(true)),
        );
        let (sound, answer) = match kind {
            &OpKind::Rest(control, rest) => {
                return way
                    .changing(&self.slot(control).is(rest.into()).not())
                    .taken();
            }
            OpKind::Note(_, next) => return self.follow(*next, &noted),
            OpKind::Jump(control, entries) => {
                let entries = entries.iter().map(|&entry| (entry != op).then_some(entry));
                return self.dispatch(*control, entries.collect(), way);
            }
            OpKind::Require(Code::Const(0), ..) => return way.faulty(),
            OpKind::Require(test, .., next) => (self.holds(test), self.follow(*next, way)),
            OpKind::Test(test, yes, no) => {
                let Value { term, defined } = self.eval(test);
                (
                    defined,
                    term.choose(&self.follow(*yes, way), &self.follow(*no, way)),
                )
            }
            OpKind::Set(stores, next) | OpKind::SetLocal(stores, _, next) => {
                let (mut sound, mut way) = (Term::truth(true), way.clone());
                for (slot, code) in stores {
                    let (Value { term, defined }, domain) =
                        (self.eval(code), self.machine.domains[*slot as usize]);
                    let is_local = Term::truth(matches!(kind, OpKind::SetLocal(..)));
                    sound = Term::all([
                        sound,
                        defined,
                        is_local.implies(&term.between(domain.low, domain.high)),
                    ]);
                    way = way.changing(&self.slot(*slot).apply(Op::Ne, &term));
                    self.bind(*slot, term);
                }
                (sound, self.follow(*next, &way))
            }
            OpKind::Descend(parts, first, _, next) => {
                let descends = self.descends(parts, *first).0;
                (
                    descends.defined.and(&descends.term),
                    self.follow(*next, &noted),
                )
            }
            OpKind::Lock(locks, next) => {
                let granted = self.follow(*next, way);
                return self.unless_refused(|this, at| this.holds_any(at, locks), way, &granted);
            }
            OpKind::Perform(perform) => {
                let granted = self.unless_cells_are_held(perform, way, &noted.taken());
                let holds = |this: &mut Self, at| {
                    this.rests_where(at, |_, it| {
                        perform.needs.iter().any(|&var| it.holds_whole(var))
                    })
                };
                return self.unless_refused(holds, way, &granted);
            }
            OpKind::Case(_) | OpKind::ChooseChild(..) | OpKind::Pick(_) | OpKind::Offer(_) => {
                let choice = self.choice(op, way);
                let any = Term::any(choice.options.into_iter().map(|option| option.guard));
                (
                    choice.defined.and(&choice.covered),
                    any.or(&choice.waits.and(&way.taken())),
                )
            }
        };
        sound.choose(&answer, &way.faulty())
    }

    /// Whether the thread holds any part of these.
    fn holds_any(&mut self, thread: usize, wanted: &[Lock]) -> Term {
        let (mut held, mut cases) = (Vec::new(), Vec::new());
        for lock in self.machine.threads[thread]
            .rests
            .iter()
            .flat_map(|it| &it.locks)
        {
            held.extend((!held.contains(&lock)).then_some(lock));
        }
        for lock in held {
            for wanted in wanted.iter().filter(|it| it.variable == lock.variable) {
                let mut meets = self.rests_where(thread, |_, it| it.locks.contains(lock));
                if let Some(cell) = &wanted.cell {
                    let Value { term, defined } = self.eval(cell);
                    let own = lock.cell.as_ref().map(|own| self.eval(own).term);
                    let is_same = own.map(|own| own.apply(Op::Eq, &term));
                    meets = Term::all([meets, defined].into_iter().chain(is_same));
                }
                cases.push(meets);
            }
        }
        Term::any(cases)
    }

    /// The answer for an action whose variables nobody else holds whole.
    fn unless_cells_are_held(&mut self, perform: &Perform, way: &Way, granted: &Term) -> Term {
        if perform.needed_cells.is_empty() {
            return granted.clone();
        }
        let mut is_bound = Term::truth(true);
        for (slot, code) in &perform.bind {
            let Value { term, defined } = self.eval(code);
            is_bound = is_bound.and(&defined);
            self.bind(*slot, term);
        }
        let holds = |this: &mut Self, thread| this.holds_any(thread, &perform.needed_cells);
        is_bound.choose(&self.unless_refused(holds, way, granted), granted)
    }

    fn unless_refused(
        &mut self,
        holds: impl Fn(&mut Self, usize) -> Term,
        way: &Way,
        granted: &Term,
    ) -> Term {
        let (mut refused, mut by_stuck) = (Vec::new(), Vec::new());
        for (at, thread) in self.machine.threads.iter().enumerate() {
            if thread.member != way.member {
                let holds = holds(self, at);
                by_stuck.push(holds.and(&Term::flag(format!("stuck[{}]", thread.member))));
                refused.push(holds);
            }
        }
        let otherwise = match way.question {
            Question::Free => Term::any(by_stuck).not(),
            Question::Refused => Term::truth(true),
            _ => Term::truth(false),
        };
        Term::any(refused).choose(&otherwise, granted)
    }

    /// Whether a variant is natural and lower than before, and its parts.
    pub(super) fn descends(&mut self, parts: &[Code], first: Slot) -> (Value, Vec<Term>) {
        let values = Vec::from_iter(parts.iter().map(|part| self.eval(part)));
        let mut lower = Term::truth(false);
        for (at, Value { term, .. }) in values.iter().enumerate().rev() {
            let old = self.slot(first + at as Slot);
            lower = term
                .apply(Op::Lt, &old)
                .or(&term.apply(Op::Eq, &old).and(&lower));
        }
        let natural = values.iter().map(|value| value.term.between(0, Word::MAX));
        let verdict = Value {
            term: Term::all(natural).and(&self.slot(first).is(-1).or(&lower)),
            defined: Term::all(values.iter().map(|value| value.defined.clone())),
        };
        (
            verdict,
            values.into_iter().map(|value| value.term).collect(),
        )
    }

    /// The options of an op that chooses. Each is open if the question's answer is yes after it.
    pub(super) fn choice(&mut self, op: OpId, way: &Way) -> Choice {
        let chosen = way.changing(&Term::truth(true));
        let mut choice = Choice {
            options: Vec::new(),
            defined: Term::truth(true),
            covered: Term::truth(true),
            waits: Term::truth(false),
        };
        match &self.machine.ops[op as usize].kind {
            OpKind::Case(arms) => {
                choice.covered = Term::truth(false);
                for (guard, next) in arms {
                    let guard = guard
                        .as_ref()
                        .map_or(choice.covered.not().into(), |it| self.eval(it));
                    choice.defined = choice.defined.and(&guard.defined);
                    choice.covered = choice.covered.or(&guard.term);
                    choice
                        .options
                        .push(self.option(guard.term, None, *next, &chosen));
                }
                choice.covered = choice
                    .covered
                    .or(&Term::truth(arms.iter().any(|arm| arm.0.is_none())));
            }
            OpKind::ChooseChild(first, children) => {
                for (slot, &child) in (*first..).zip(children) {
                    let is_left = self.slot(slot).not();
                    choice
                        .options
                        .push(self.option(is_left, Some((slot, 1)), child, &chosen));
                }
            }
            OpKind::Pick(pick) => self.picks(pick, way, &mut choice),
            OpKind::Offer(ways) => self.offers(ways, way, &mut choice),
            _ => unreachable!("no other op chooses"),
        }
        choice
    }

    fn option(&mut self, guard: Term, sets: Option<(Slot, Word)>, next: OpId, way: &Way) -> Branch {
        let leads_there = self.scoped(|this| {
            sets.into_iter()
                .for_each(|(slot, value)| this.bind(slot, Term::number(value)));
            if guard.is_false() {
                guard.clone()
            } else {
                this.follow(next, way)
            }
        });
        Branch {
            guard: guard.and(&leads_there),
            sets,
            actor: way.actor,
            next,
        }
    }

    fn picks(&mut self, pick: &Pick, way: &Way, choice: &mut Choice) {
        self.at = self.machine.design[pick.binder].name.span;
        let (values, bounded) =
            self.instances(pick.slot, [&pick.low, &pick.high], |this, value, within| {
                let Value { term, defined } = this.eval(&pick.condition);
                (value, within.and(&term), within.implies(&defined))
            });
        choice.defined = bounded.and(&Term::all(values.iter().map(|it| it.2.clone())));
        let none = Term::any(values.iter().map(|it| it.1.clone())).not();
        let chosen = way.changing(&Term::truth(true));
        for (value, meets, _) in values {
            choice
                .options
                .push(self.option(meets, Some((pick.slot, value)), pick.found, &chosen));
        }
        choice.options.push(self.option(none, None, pick.none, way));
    }

    fn offers(&mut self, ways: &[(Code, Actor, OpId)], way: &Way, choice: &mut Choice) {
        choice.waits = Term::truth(true);
        for &(ref guard, actor, next) in ways {
            let Value { mut term, defined } = self.eval(guard);
            choice.defined = choice.defined.and(&defined);
            match actor {
                Actor::Thread(_) => choice.waits = choice.waits.and(&term.not()),
                Actor::Timeout(_) => {}
                _ if way.question == Question::Step => term = term.and(&self.host_may_step()),
                _ => continue,
            }
            choice.options.push(self.option(
                term,
                None,
                next,
                &Way {
                    actor,
                    ..way.clone()
                },
            ));
        }
    }
}

pub(super) struct Choice {
    pub options: Vec<Branch>,
    pub defined: Term,
    /// A `case` has an arm to take.
    pub covered: Term,
    /// A scheduler has no thread to offer the step to.
    waits: Term,
}

pub(super) struct Branch {
    pub guard: Term,
    pub sets: Option<(Slot, Word)>,
    pub actor: Actor,
    pub next: OpId,
}
