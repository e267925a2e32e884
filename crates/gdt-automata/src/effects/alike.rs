//! Whether two expressions are written alike, once their `def`s are expanded. If so, they have
//! the same value wherever both are defined.

use gdt_core::design::{BinderId, Design, Expr, ExprKind};

/// The arguments of the calls around an expression, innermost first.
#[derive(Clone, Copy)]
struct CallStack<'a> {
    arguments: &'a [(BinderId, Expr)],
    /// Where the arguments were written. With none, it is this scope itself.
    outer: Option<&'a CallStack<'a>>,
}

#[derive(Clone, Copy)]
struct Closure<'a>(&'a Expr, &'a CallStack<'a>);

/// `arguments` are those of the calls that both stand in, if any.
pub fn alike(design: &Design, arguments: &[(BinderId, Expr)], a: &Expr, b: &Expr) -> bool {
    let scope = CallStack {
        arguments,
        outer: None,
    };
    Comparison {
        design,
        paired: Vec::new(),
    }
    .same(Closure(a, &scope), Closure(b, &scope))
}

/// What a `def`'s binder stands for.
fn argument(Closure(expr, mut scope): Closure<'_>) -> Option<Closure<'_>> {
    let ExprKind::Binder(binder) = expr.kind else {
        return None;
    };
    loop {
        if let Some((_, value)) = scope.arguments.iter().find(|argument| argument.0 == binder) {
            return Some(Closure(value, scope.outer.unwrap_or(scope)));
        }
        scope = scope.outer?;
    }
}

struct Comparison<'d> {
    design: &'d Design,
    /// The binders of the quantifiers that are being compared.
    paired: Vec<(BinderId, BinderId)>,
}

impl Comparison<'_> {
    fn same(&mut self, a: Closure, b: Closure) -> bool {
        use ExprKind as K;
        if let Some(a) = argument(a) {
            return self.same(a, b);
        }
        if let Some(b) = argument(b) {
            return self.same(a, b);
        }
        match (&a.0.kind, &b.0.kind) {
            (K::Call(call), _) => {
                let scope = CallStack {
                    arguments: &call.arguments,
                    outer: Some(a.1),
                };
                self.same(Closure(&call.body, &scope), b)
            }
            (_, K::Call(call)) => {
                let scope = CallStack {
                    arguments: &call.arguments,
                    outer: Some(b.1),
                };
                self.same(a, Closure(&call.body, &scope))
            }
            (K::Binder(x), K::Binder(y)) => {
                let pair = self
                    .paired
                    .iter()
                    .rfind(|pair| pair.0 == *x || pair.1 == *y);
                pair.map_or(x == y, |pair| *pair == (*x, *y))
            }
            (K::Unary(p, _), K::Unary(q, _)) => p == q && self.same_parts(a, b),
            (K::Binary(p, ..), K::Binary(q, ..)) => p == q && self.same_parts(a, b),
            (K::If(..), K::If(..)) | (K::Index(..), K::Index(..)) => self.same_parts(a, b),
            (K::Quantified(p, x, _), K::Quantified(q, y, _)) => {
                p == q && self.same_under(x, y, a, b)
            }
            (K::Table(x, _), K::Table(y, _)) => self.same_under(x, y, a, b),
            _ => a.0.same(b.0),
        }
    }

    fn same_under(&mut self, x: &[BinderId], y: &[BinderId], a: Closure, b: Closure) -> bool {
        use gdt_core::design::Type;
        // The bounds themselves are among the parts.
        let form = |binder: &BinderId| match &self.design[*binder].ty {
            Type::Bool => Some((0, 0)),
            Type::Int { low, high } => {
                Some((1, u32::from(low.is_some()) + 2 * u32::from(high.is_some())))
            }
            Type::Enum(id) => Some((2, id.0)),
            Type::Real | Type::Array(_) => None,
        };
        if !x.iter().map(form).eq(y.iter().map(form))
            || x.iter().any(|binder| form(binder).is_none())
        {
            return false;
        }
        let outer = self.paired.len();
        self.paired.extend(x.iter().copied().zip(y.iter().copied()));
        let same = self.same_parts(a, b);
        self.paired.truncate(outer);
        same
    }

    fn same_parts(&mut self, a: Closure, b: Closure) -> bool {
        let (mut left, mut right) = (Vec::new(), Vec::new());
        a.0.for_each_part(self.design, |part| left.push(Closure(part, a.1)));
        b.0.for_each_part(self.design, |part| right.push(Closure(part, b.1)));
        left.len() == right.len() && left.into_iter().zip(right).all(|(a, b)| self.same(a, b))
    }
}
