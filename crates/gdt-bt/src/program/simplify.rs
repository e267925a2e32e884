//! Drops the tests that cannot go both ways, and the variables that nothing tests.

use super::{Form, Label, Op, Program, Range, Term, VarId};

/// The values from 0 to 62 that a variable can have, as bits.
type Values = u64;
const ANY: Values = Values::MAX;

fn only(value: i64) -> Values {
    if (0..63).contains(&value) {
        1 << value
    } else {
        ANY
    }
}

impl Program {
    pub fn simplify(&mut self) {
        self.fold_tests();
        for _ in 0..2 {
            self.bypass();
            self.drop_unread();
        }
        self.bypass();
    }

    fn fold_tests(&mut self) {
        let first = |it: &super::Variable| match it.range {
            Range::Between(..) => only(it.initial),
            Range::Integer | Range::Status | Range::Declared => ANY,
        };
        let mut values = Vec::from_iter(self.variables.iter().map(first));
        let mut testers = vec![Vec::new(); values.len()];
        let mut is_reached = vec![false; self.blocks.len()];
        let mut waiting = vec![self.entry];
        is_reached[self.entry] = true;
        let mut is_listed = is_reached.iter().map(|_| false).collect::<Vec<_>>();
        while let Some(label) = waiting.pop() {
            let op = &self.blocks[label].op;
            let mut targets = op.targets();
            if let Op::Set(var, term, _) = op {
                let added = if let Term::Int(value) = term {
                    only(*value)
                } else {
                    ANY
                };
                if added & !values[*var] != 0 {
                    values[*var] |= added;
                    waiting.extend(&testers[*var]);
                }
            } else if let Op::Test(term, yes, no) = op {
                if !std::mem::replace(&mut is_listed[label], true) {
                    term.for_each_var(&mut |var| testers[var].push(label));
                }
                if let Some(truth) = truth(term, &values) {
                    targets = vec![if truth { *yes } else { *no }];
                }
            }
            waiting.extend(
                targets
                    .into_iter()
                    .filter(|&next| !std::mem::replace(&mut is_reached[next], true)),
            );
        }
        let constant = |var: VarId| {
            (values[var].count_ones() == 1).then(|| Term::Int(values[var].trailing_zeros().into()))
        };
        for (block, _) in self.blocks.iter_mut().zip(is_reached).filter(|it| it.1) {
            if let Op::Test(term, yes, no) = &block.op {
                block.op = match truth(term, &values) {
                    Some(truth) => Op::Jump(if truth { *yes } else { *no }),
                    None => Op::Test(term.substituted(&constant), *yes, *no),
                };
            }
        }
    }

    /// Points each block past the jumps that follow it.
    fn bypass(&mut self) {
        for label in self.postorder() {
            let past = |next: &Label| match self.blocks[*next].op {
                Op::Jump(further) => further,
                _ => *next,
            };
            self.blocks[label].op = match &self.blocks[label].op {
                Op::Jump(next) => Op::Jump(past(next)),
                Op::Set(var, term, next) => Op::Set(*var, term.clone(), past(next)),
                Op::Test(_, yes, no) if past(yes) == past(no) => Op::Jump(past(yes)),
                Op::Test(term, yes, no) => Op::Test(term.clone(), past(yes), past(no)),
                Op::Note(note, next) => Op::Note(*note, past(next)),
                Op::Ask(question, targets) => {
                    Op::Ask(*question, targets.iter().map(past).collect())
                }
                Op::End => Op::End,
            };
        }
    }

    fn drop_unread(&mut self) {
        let is_shown = |it: &super::Variable| matches!(it.range, Range::Status | Range::Declared);
        let mut waiting =
            Vec::from_iter((0..self.variables.len()).filter(|&it| is_shown(&self.variables[it])));
        let mut sources = vec![Vec::new(); self.variables.len()];
        for label in self.postorder() {
            match &self.blocks[label].op {
                Op::Test(term, ..) => term.for_each_var(&mut |var| waiting.push(var)),
                Op::Set(var, term, _) => term.for_each_var(&mut |read| sources[*var].push(read)),
                Op::Ask(question, _) => {
                    if let Form::Output(var) = self.questions[*question].form {
                        waiting.push(var);
                    }
                }
                Op::Jump(_) | Op::Note(..) | Op::End => {}
            }
        }
        let mut is_read = vec![false; sources.len()];
        while let Some(var) = waiting.pop() {
            is_read[var] = true;
            waiting.append(&mut sources[var]);
        }
        for block in &mut self.blocks {
            if let Op::Set(var, _, next) = block.op
                && !is_read[var]
            {
                block.op = Op::Jump(next);
            }
        }
    }
}

/// Its truth, if that is the same for all values that its one variable can have.
fn truth(term: &Term, values: &[Values]) -> Option<bool> {
    let mut last = None;
    term.for_each_var(&mut |var| last = Some(var));
    let var = last.filter(|&var| values[var] != ANY)?;
    let mut truths = (0..63)
        .filter(|it| values[var] >> it & 1 == 1)
        .map(
            |value| match term.substituted(&|other| (other == var).then_some(Term::Int(value))) {
                Term::Bool(truth) => Some(truth),
                _ => None,
            },
        );
    let first = truths.next()?;
    first.filter(|_| truths.all(|truth| truth == first))
}
