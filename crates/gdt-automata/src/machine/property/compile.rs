//! Writing out a property's quantifiers, and compiling its parts that are about one moment.

use gdt_core::design::PropertyFormula as Formula;
use gdt_core::design::*;
use gdt_core::source::Span;
use gdt_core::value::Value;

use super::Ltl;
use super::probe::{About, Question};
use crate::machine::formula::{At, Binding, Bindings, Code, Domain, Op, Translated, Translator};
use crate::machine::link::Whereabouts;
use crate::machine::{Extension, Member, Refusal};

const MOST_PARTS: usize = 1 << 12;

pub(super) struct Draft {
    pub formula: Ltl,
    pub atoms: Vec<Code>,
    pub questions: Vec<Question>,
}

/// Parts about one moment are joined as code, so that `&&` and `==>` guard what follows them.
enum Part {
    Now(Code),
    Run(Ltl),
}

struct Compiler<'a, 'd> {
    translator: &'a mut Translator<'d>,
    scopes: &'a [Bindings],
    whereabouts: &'a [Whereabouts],
    members: &'a [Member],
    span: Span,
    bound: Vec<(BinderId, Value)>,
    atoms: Vec<Code>,
    questions: Vec<Question>,
}

pub(super) fn property(
    extension: &mut Extension,
    members: &[Member],
    property: &Property,
) -> Translated<Draft> {
    let (translator, scopes) = (&mut *extension.translator, extension.scopes);
    translator.scope = Bindings::default();
    for (_, scope) in members.iter().zip(scopes).filter(|it| it.0.id.is_none()) {
        translator.scope.variables.extend(&scope.variables);
    }
    let mut compiler = Compiler {
        translator,
        scopes,
        whereabouts: extension.whereabouts,
        members,
        span: property.span,
        bound: Vec::new(),
        atoms: Vec::new(),
        questions: Vec::new(),
    };
    let whole = compiler.part(&property.formula)?;
    Ok(Draft {
        formula: compiler.ltl(whole)?,
        atoms: compiler.atoms,
        questions: compiler.questions,
    })
}

impl Compiler<'_, '_> {
    fn ltl(&mut self, part: Part) -> Translated<Ltl> {
        Ok(match part {
            Part::Run(formula) => formula,
            Part::Now(Code::Const(truth)) => Ltl::Const(truth != 0),
            Part::Now(code) => {
                let known = self.atoms.iter().position(|atom| *atom == code);
                self.atoms.extend(known.is_none().then_some(code));
                self.check_size()?;
                Ltl::Atom(known.unwrap_or(self.atoms.len() - 1))
            }
        })
    }

    fn check_size(&self) -> Translated<()> {
        if self.atoms.len() + self.questions.len() > MOST_PARTS {
            let limit = format!("{MOST_PARTS} formulas and modalities in one property");
            return Err(Refusal::too_large(self.span, &limit));
        }
        Ok(())
    }

    fn part(&mut self, formula: &Formula) -> Translated<Part> {
        self.translator.spend(4, self.span)?;
        Ok(match formula {
            Formula::Now(expr, readings) => Part::Now(self.moment(expr, readings)?),
            Formula::Not(operand) => negated(self.part(operand)?),
            Formula::Binary(op, sides) => self.connective(*op, sides)?,
            Formula::Temporal(op, operands) => Part::Run(self.temporal(*op, operands)?),
            Formula::Quantified(Quantifier::Forall, binders, body) => {
                self.for_all(binders, body, true)?
            }
            Formula::Quantified(Quantifier::Count, ..) => unreachable!("a count is a value"),
            Formula::Quantified(Quantifier::Exists, binders, body) => {
                negated(self.for_all(binders, body, false)?)
            }
        })
    }

    fn connective(&mut self, op: BinaryOp, [left, right]: &[Formula; 2]) -> Translated<Part> {
        let mut left = self.part(left)?;
        if op == BinaryOp::Implies {
            left = negated(left);
        }
        let decisive = Code::Const((op != BinaryOp::And).into());
        if op != BinaryOp::Iff && matches!(&left, Part::Now(code) if *code == decisive) {
            return Ok(left);
        }
        Ok(match (left, self.part(right)?) {
            (Part::Now(a), Part::Now(b)) => Part::Now(match op {
                BinaryOp::And => Code::all([a, b]),
                BinaryOp::Iff => Code::binary(Op::Eq, a, b, self.span),
                _ => Code::any([a, b]),
            }),
            (left, right) => {
                let sides = [self.ltl(left)?, self.ltl(right)?];
                Part::Run(match op {
                    BinaryOp::And => Ltl::All(sides.into()),
                    BinaryOp::Iff => Ltl::Iff(sides.into()),
                    _ => Ltl::Any(sides.into()),
                })
            }
        })
    }

    fn temporal(&mut self, op: TemporalOp, operands: &[Formula]) -> Translated<Ltl> {
        let mut operand = |position: usize| {
            let part = self.part(&operands[position])?;
            self.ltl(part)
        };
        let first = operand(0)?;
        Ok(match op {
            TemporalOp::Always => first.always(),
            TemporalOp::Eventually => first.eventually(),
            TemporalOp::Until => first.until(operand(1)?),
            TemporalOp::Release => first.release(operand(1)?),
            TemporalOp::LeadsTo => {
                Ltl::Any(vec![first.negated(), operand(1)?.eventually()]).always()
            }
        })
    }

    /// Whether the body has this truth value for all values of the binders.
    fn for_all(&mut self, binders: &[BinderId], body: &Formula, truth: bool) -> Translated<Part> {
        let Some((&binder, others)) = binders.split_first() else {
            let body = self.part(body)?;
            return Ok(if truth { body } else { negated(body) });
        };
        let (design, instance) = (self.translator.design, self.translator.instance);
        let span = design[binder].name.span;
        let shape = instance.shape_with(design, &design[binder].ty, &self.bound);
        let shape = shape.map_err(|why| Refusal::no_value(design, &why))?;
        let count = shape.count().unwrap_or(usize::MAX);
        self.translator.spend(count, span)?;
        let (mut now, mut later) = (Vec::new(), Vec::new());
        for value in (0..count).map(|position| shape.nth(position)) {
            let code = Code::Const(self.translator.words_of(&value, span)?[0]);
            self.bind(binder, Binding::Scalar(code));
            self.bound.push((binder, value));
            match self.for_all(others, body, truth)? {
                Part::Now(code) => now.push(code),
                Part::Run(formula) => later.push(formula),
            }
            self.bound.pop();
        }
        let now = Part::Now(Code::every(now));
        if later.is_empty() {
            return Ok(now);
        }
        later.push(self.ltl(now)?);
        Ok(Part::Run(Ltl::All(later)))
    }

    fn bind(&mut self, binder: BinderId, binding: Binding) {
        self.translator.scope.binders.insert(binder, binding);
    }

    fn moment(&mut self, expr: &Expr, readings: &[Reading]) -> Translated {
        let mut first = Vec::new();
        for reading in readings {
            let is_family = self.translator.design[reading.agent].id.is_some();
            let binding = match self.member(reading) {
                _ if is_family && reading.member.is_none() => {
                    self.all_members(reading, &mut first)?
                }
                Ok(member) => self.subject(member, reading, &mut first)?,
                Err(id) => return Ok(Code::Undefined(At(id))),
            };
            self.bind(reading.binder, binding);
        }
        Ok(Code::then(first, self.translator.scalar(expr)?))
    }

    /// Adds to `first` what must be evaluated before the binding is read.
    fn subject(
        &mut self,
        member: usize,
        reading: &Reading,
        first: &mut Vec<Code>,
    ) -> Translated<Binding> {
        let about = match &reading.subject {
            Subject::Value(value) => return self.value(member, reading.binder, value, first),
            Subject::Goal(attitude, goals) => About::Goal(*attitude, goals.clone()),
            Subject::Position(Position::Suspended, goals) => About::Suspended(goals.clone()),
            Subject::Position(position, nodes) => {
                let design = self.translator.design;
                About::Rests(
                    *position,
                    self.whereabouts[member].standing(design, *position, nodes),
                )
            }
            Subject::Action(actions, given) => {
                let arguments = given.iter().map(|given| {
                    let Some(given) = given else { return Ok(None) };
                    let scalars = self.translator.scalars(given)?.into_iter();
                    let scalars = scalars.map(|scalar| Code::then(first.clone(), scalar));
                    let sort = self.translator.sort_of(&given.ty);
                    Ok(Some((sort, scalars.collect())))
                });
                About::Action(actions.clone(), arguments.collect::<Translated<_>>()?)
            }
        };
        self.ask(member, about)
    }

    /// An array with the subject of each member of a family.
    fn all_members(&mut self, reading: &Reading, first: &mut Vec<Code>) -> Translated<Binding> {
        let (members, mut cells) = (self.members, Vec::new());
        for member in (0..members.len()).filter(|&at| members[at].agent == reading.agent) {
            if let Subject::Value(value) = &reading.subject
                && let Type::Array(_) = value.ty
            {
                self.enter(member);
                cells.extend(self.translator.scalars(value)?);
            } else if let Binding::Scalar(cell) = self.subject(member, reading, first)? {
                cells.push(cell);
            }
        }
        (self.translator).store(reading.binder, cells, first, Code::assign)
    }

    /// Gives the translator a member's own names.
    fn enter(&mut self, member: usize) {
        let own = self.scopes[member].clone();
        self.translator.scope.variables.extend(own.variables);
        self.translator.scope.binders.extend(own.binders);
    }

    /// Fails with the place of an id that no member has.
    fn member(&self, reading: &Reading) -> Result<usize, Span> {
        let (design, instance) = (self.translator.design, self.translator.instance);
        let span = reading.member.as_ref().map_or(self.span, |id| id.span);
        let id = reading.member.as_ref();
        let id = id.map(|id| instance.value_with(design, id, &self.bound));
        let id = id.transpose().map_err(|_| span)?;
        let is_it = |member: &Member| member.agent == reading.agent && member.id == id;
        self.members.iter().position(is_it).ok_or(span)
    }

    fn value(
        &mut self,
        member: usize,
        binder: BinderId,
        value: &Expr,
        first: &mut Vec<Code>,
    ) -> Translated<Binding> {
        self.enter(member);
        let translator = &mut *self.translator;
        match (&value.ty, &value.kind) {
            (_, &ExprKind::Binder(local)) if !self.scopes[member].binders.contains_key(&local) => {
                Ok(Binding::Scalar(
                    self.whereabouts[member].value(local, value.span),
                ))
            }
            (Type::Array(_), &ExprKind::Var(var, time)) => Ok(Binding::Array(
                translator.first_slot(var, time, value.span)?,
            )),
            (Type::Array(_), _) => {
                let cells = translator.scalars(value)?;
                translator.store(binder, cells, first, Code::assign)
            }
            _ => Ok(Binding::Scalar(translator.scalar(value)?)),
        }
    }

    fn ask(&mut self, member: usize, about: About) -> Translated<Binding> {
        let mut asked = self.questions.iter();
        if let Some(known) = asked.find(|it| it.member == member && it.about == about) {
            return Ok(Binding::Scalar(Code::Slot(known.slot)));
        }
        let slot = self.translator.allocate(Domain::BOOL, 1, self.span)?;
        self.questions.push(Question {
            slot,
            member,
            about,
        });
        self.check_size()?;
        Ok(Binding::Scalar(Code::Slot(slot)))
    }
}

fn negated(part: Part) -> Part {
    match part {
        Part::Now(code) => Part::Now(code.negated()),
        Part::Run(formula) => Part::Run(formula.negated()),
    }
}
