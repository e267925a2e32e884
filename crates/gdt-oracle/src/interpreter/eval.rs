//! Expressions to values.

use gdt_core::design::{
    BinaryOp, BinderId, Expr, ExprKind, Quantifier, Time, Type, UnaryOp, VarId,
};
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;
use smallvec::smallvec;

use super::{Instance, Run, Stop, Value, beyond, stop};

/// What the names in an expression stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    /// Whose variables these are. With none, only the environment's can be read.
    pub member: Option<usize>,
    pub values: Vec<(BinderId, Value)>,
    /// A tree's parameter, and the declared variable that it stands for.
    pub aliases: Vec<(VarId, VarId)>,
}

impl Scope {
    pub fn resolve(&self, var: VarId) -> VarId {
        let alias = self.aliases.iter().rfind(|(name, _)| *name == var);
        alias.map_or(var, |(_, actual)| *actual)
    }
}

/// The values of a scalar type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Domain {
    pub low: Option<i64>,
    pub high: Option<i64>,
    pub is_integer: bool,
}

impl Domain {
    pub fn contains(self, value: i64) -> bool {
        self.low.is_none_or(|low| low <= value) && self.high.is_none_or(|high| value <= high)
    }

    pub fn all(self) -> Run<std::ops::RangeInclusive<i64>> {
        match (self.low, self.high) {
            (Some(low), Some(high)) if high.saturating_sub(low) < 10_000 => Ok(low..=high),
            _ => beyond("a type is too large to list"),
        }
    }
}

pub(super) struct Eval<'a> {
    pub instance: &'a Instance<'a>,
    pub scope: &'a Scope,
    pub plain: &'a [i64],
    pub primed: &'a [i64],
    /// Quantified variables and the arguments of `def`s.
    pub bound: Vec<(BinderId, Value)>,
}

impl Eval<'_> {
    pub fn holds(&mut self, expr: &Expr) -> Run<bool> {
        Ok(self.first_false(expr)?.is_none())
    }

    /// The first conjunct that is false. One that is undefined takes the blame for its parts.
    pub fn first_false(&mut self, expr: &Expr) -> Run<Option<Span>> {
        if let ExprKind::Binary(BinaryOp::And, left, right) = &expr.kind {
            return match self.first_false(left)? {
                None => self.first_false(right),
                found => Ok(found),
            };
        }
        match self.scalar(expr) {
            Ok(value) => Ok((value == 0).then_some(expr.span)),
            Err(Stop::Fault(fault)) => stop(fault.kind, expr.span),
            Err(other) => Err(other),
        }
    }

    pub fn scalar(&mut self, expr: &Expr) -> Run<i64> {
        Ok(self.value(expr)?[0])
    }

    pub fn value(&mut self, expr: &Expr) -> Run<Value> {
        let instance = self.instance;
        let scalar = match &expr.kind {
            ExprKind::Bool(value) => i64::from(*value),
            ExprKind::Int(value) => i64::try_from(value).or(beyond("a huge integer"))?,
            ExprKind::Real(_) => return beyond("a real"),
            ExprKind::Enum(_, position) => i64::from(*position),
            ExprKind::Const(id) => return self.value(&instance.design[*id].value),
            ExprKind::Param(id) => match &instance.parameters[id.index()] {
                Some(value) => return Ok(value.clone()),
                None => return beyond("a parameter has no value yet"),
            },
            ExprKind::Binder(id) => {
                let mut known = self.scope.values.iter().chain(&self.bound);
                let found = known.rfind(|(name, _)| name == id);
                return Ok(found.expect("a binder in scope").1.clone());
            }
            ExprKind::Var(var, time) => {
                let state = match time {
                    Time::Plain => self.plain,
                    Time::Primed => self.primed,
                };
                return Ok(Value::from_slice(&state[instance.cells(self.scope, *var)]));
            }
            ExprKind::Unary(UnaryOp::Old, operand) => return self.value(operand),
            ExprKind::Unary(UnaryOp::Not, operand) => 1 - self.scalar(operand)?,
            ExprKind::Unary(UnaryOp::Neg, operand) => -self.scalar(operand)?,
            ExprKind::Unary(UnaryOp::Abs, operand) => self.scalar(operand)?.abs(),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right)?,
            ExprKind::If(test, yes, no) => {
                let branch = if self.scalar(test)? != 0 { yes } else { no };
                return self.value(branch);
            }
            ExprKind::Index(array, indices) => {
                let cells = self.value(array)?;
                let part = self.part(array, indices, cells.len())?;
                return Ok(Value::from_slice(&cells[part]));
            }
            ExprKind::Quantified(quantifier, binders, body) => {
                let instances = self.table(binders, body)?;
                match quantifier {
                    Quantifier::Forall => i64::from(!instances.contains(&0)),
                    Quantifier::Exists => i64::from(instances.contains(&1)),
                    Quantifier::Count => instances.iter().sum(),
                }
            }
            ExprKind::Table(binders, body) => return self.table(binders, body),
            ExprKind::Call(call) => {
                let pairs = call.arguments.iter().map(|(name, given)| (*name, given));
                let arguments = self.arguments(pairs)?;
                return self.with(arguments, |eval| eval.value(&call.body));
            }
        };
        Ok(smallvec![scalar])
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Run<i64> {
        use BinaryOp::*;
        if let Eq | Ne | Iff = op {
            let equal = self.value(left)? == self.value(right)?;
            return Ok(i64::from(equal == (op != Ne)));
        }
        let a = self.scalar(left)?;
        match (op, a) {
            (And, 0) => return Ok(0),
            (Or, 1) | (Implies, 0) => return Ok(1),
            _ => {}
        }
        let b = self.scalar(right)?;
        let result = match op {
            And | Or | Implies | Eq | Ne | Iff => Some(b),
            Lt => Some(i64::from(a < b)),
            Le => Some(i64::from(a <= b)),
            Gt => Some(i64::from(a > b)),
            Ge => Some(i64::from(a >= b)),
            Min => Some(a.min(b)),
            Max => Some(a.max(b)),
            Add => a.checked_add(b),
            Sub => a.checked_sub(b),
            Mul => a.checked_mul(b),
            Div | Rem if b == 0 => return stop(FaultKind::Defined, right.span),
            Div => a.checked_div_euclid(b),
            Rem => a.checked_rem_euclid(b),
        };
        result.map_or(beyond("a huge integer"), Ok)
    }

    /// Which of an array's `length` cells these indices name.
    pub fn part(
        &mut self,
        array: &Expr,
        indices: &[Expr],
        length: usize,
    ) -> Run<std::ops::Range<usize>> {
        let Type::Array(ty) = &array.ty else {
            unreachable!("only an array is indexed")
        };
        let (mut start, mut width) = (0, length);
        for (index, index_type) in indices.iter().zip(&ty.indices) {
            let (value, all) = (self.scalar(index)?, self.domain(index_type)?.all()?);
            if !all.contains(&value) {
                return stop(FaultKind::Defined, index.span);
            }
            width /= (all.end() - all.start() + 1) as usize;
            start += (value - all.start()) as usize * width;
        }
        Ok(start..start + width)
    }

    /// The body at every value of the binders.
    fn table(&mut self, binders: &[BinderId], body: &Expr) -> Run<Value> {
        let Some((&first, rest)) = binders.split_first() else {
            return self.value(body);
        };
        let mut cells = Value::new();
        for value in self.domain(&self.instance.design[first].ty)?.all()? {
            cells.extend(self.with([(first, smallvec![value])], |eval| eval.table(rest, body))?);
        }
        Ok(cells)
    }

    pub fn with<T>(
        &mut self,
        values: impl IntoIterator<Item = (BinderId, Value)>,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bound.len();
        self.bound.extend(values);
        let result = inside(self);
        self.bound.truncate(outer);
        result
    }

    /// The values of an action's, a tree's or a `def`'s arguments, each of which must fit its type.
    pub fn arguments<'e>(
        &mut self,
        pairs: impl Iterator<Item = (BinderId, &'e Expr)>,
    ) -> Run<Vec<(BinderId, Value)>> {
        let mut values = Vec::new();
        for (binder, given) in pairs {
            let value = self.value(given)?;
            if !self.fits(&value, &self.instance.design[binder].ty)? {
                return stop(FaultKind::Defined, given.span);
            }
            values.push((binder, value));
        }
        Ok(values)
    }

    pub fn fits(&mut self, value: &[i64], ty: &Type) -> Run<bool> {
        let (_, domain) = self.shape(ty)?;
        Ok(value.iter().all(|&cell| domain.contains(cell)))
    }

    /// How many cells a value of this type has, and what each may hold.
    pub fn shape(&mut self, ty: &Type) -> Run<(usize, Domain)> {
        let Type::Array(array) = ty else {
            return Ok((1, self.domain(ty)?));
        };
        let (mut cells, domain) = self.shape(&array.cell)?;
        for index in &array.indices {
            cells *= self.domain(index)?.all()?.count();
        }
        Ok((cells, domain))
    }

    pub fn domain(&mut self, ty: &Type) -> Run<Domain> {
        let (low, high) = match ty {
            Type::Bool => (Some(0), Some(1)),
            Type::Enum(id) => (
                Some(0),
                Some(self.instance.design[*id].values.len() as i64 - 1),
            ),
            Type::Int { low, high } => (
                low.as_ref().map(|low| self.scalar(low)).transpose()?,
                high.as_ref().map(|high| self.scalar(high)).transpose()?,
            ),
            Type::Real => return beyond("a real"),
            Type::Array(_) => return beyond("a quantifier over arrays"),
        };
        let is_integer = matches!(ty, Type::Int { .. });
        Ok(Domain {
            low,
            high,
            is_integer,
        })
    }
}
