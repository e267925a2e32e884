//! Expressions and types.

use super::{BRACE, BRACKET, PAREN, Parser};
use crate::design::{BinaryOp, Quantifier};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Binder, Expr, ExprKind, Ident, Type, TypeKind};
use crate::syntax::lexer::Kind;
use crate::value::{Int, Real};
use crate::{codes, limits};

/// Tokens that end the expression being read, where elsewhere they would be operators.
#[derive(Clone, Copy, Default)]
pub(super) struct Ends {
    /// In a type, `=` starts the value.
    pub equals: bool,
    /// In a guard, `=>` starts the arm.
    pub arrow: bool,
    /// In the head of a goal that can be interrupted, an `in` that starts a line is its clause.
    pub in_condition: bool,
}

const COMPARISON: u8 = 4;

fn precedence(op: BinaryOp) -> u8 {
    match op {
        BinaryOp::Iff => 0,
        BinaryOp::Implies => 1,
        BinaryOp::Or => 2,
        BinaryOp::And => 3,
        BinaryOp::Add | BinaryOp::Sub => 5,
        BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => 6,
        _ => COMPARISON,
    }
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Option<Expr> {
        self.nested(|parser| parser.binary(0))
    }

    pub(super) fn make(&mut self, start: Span, kind: ExprKind) -> Option<Expr> {
        let depth = kind.inner_depth() + 1;
        self.within(limits::FORMULA_DEPTH, depth as usize, self.previous().span)?;
        Some(Expr {
            kind: Box::new(kind),
            span: self.since(start),
            depth,
        })
    }

    /// The operator that comes next, and whether it is spelled as in another language.
    fn operator(&self) -> Option<(BinaryOp, bool)> {
        let op = match self.kind(0) {
            Kind::Iff => BinaryOp::Iff,
            Kind::Implies if self.ends.arrow && self.at_arm_arrow() => return None,
            Kind::Implies => BinaryOp::Implies,
            Kind::Or => BinaryOp::Or,
            Kind::And => BinaryOp::And,
            Kind::Eq => BinaryOp::Eq,
            Kind::Ne => BinaryOp::Ne,
            Kind::Lt => BinaryOp::Lt,
            Kind::Le => BinaryOp::Le,
            Kind::Gt => BinaryOp::Gt,
            Kind::Ge => BinaryOp::Ge,
            Kind::Plus => BinaryOp::Add,
            Kind::Minus => BinaryOp::Sub,
            Kind::Star => BinaryOp::Mul,
            Kind::Slash => BinaryOp::Div,
            Kind::Percent => BinaryOp::Rem,
            Kind::Name | Kind::Foreign | Kind::Equals | Kind::Arrow | Kind::Becomes => {
                return self.foreign_operator().map(|op| (op, true));
            }
            _ => return None,
        };
        Some((op, false))
    }

    fn foreign_operator(&self) -> Option<BinaryOp> {
        let starts_plan = || self.starts_node(0);
        Some(match self.spelling(0) {
            "=" | ":=" if !self.ends.equals => BinaryOp::Eq,
            "===" => BinaryOp::Eq,
            "=>" | "->" if !self.ends.arrow => BinaryOp::Implies,
            "and" | "AND" if !starts_plan() => BinaryOp::And,
            "or" | "OR" if !starts_plan() => BinaryOp::Or,
            "implies" if !starts_plan() => BinaryOp::Implies,
            "mod" if !starts_plan() => BinaryOp::Rem,
            "&" | "/\\" => BinaryOp::And,
            "|" | "\\/" => BinaryOp::Or,
            "<=>" | "<->" => BinaryOp::Iff,
            "<>" | "!==" => BinaryOp::Ne,
            "=<" => BinaryOp::Le,
            _ => return None,
        })
    }

    fn take_operator(&mut self, meant: &str, foreign: bool) {
        let (written, span) = (self.spelling(0), self.bump());
        if !foreign {
            return;
        }
        let message = format!("`{written}` where `{meant}` is meant");
        let error = match written {
            "=" | ":=" => Diagnostic::error(codes::SINGLE_EQUALS, message)
                .note("a formula assigns nothing: it says what is true, as in `x' == x + 1`"),
            "and" | "or" => Diagnostic::error(codes::FOREIGN_OPERATOR, message)
                .note(format!("`{written}` joins plans, not formulas")),
            _ => Diagnostic::error(codes::FOREIGN_OPERATOR, message),
        };
        self.repaired(error.label(span, format!("write `{meant}`")));
    }

    pub(super) fn binary(&mut self, loosest: u8) -> Option<Expr> {
        let start = self.span();
        let mut left = self.prefix()?;
        loop {
            let tests = loosest <= COMPARISON && !(self.ends.in_condition && self.on_new_line());
            let kind = if (tests && self.eat_word("in"))
                || (loosest <= COMPARISON && self.eat(Kind::In))
            {
                ExprKind::In(left, self.binary(COMPARISON + 1)?)
            } else if let Some(op) = self.temporal_infix(loosest) {
                self.infixed(op, left)?
            } else {
                let next = self.operator();
                let Some((op, foreign)) = next.filter(|(op, _)| precedence(*op) >= loosest) else {
                    return Some(left);
                };
                if precedence(op) == COMPARISON {
                    ExprKind::Compare(left, self.comparisons()?)
                } else {
                    self.take_operator(crate::print::symbol(op), foreign);
                    let right = match op {
                        BinaryOp::Implies => self.nested(|parser| parser.binary(precedence(op)))?,
                        _ => self.binary(precedence(op) + 1)?,
                    };
                    ExprKind::Binary(op, left, right)
                }
            };
            left = self.make(start, kind)?;
        }
    }

    fn comparisons(&mut self) -> Option<Vec<(BinaryOp, Expr)>> {
        let mut links = Vec::with_capacity(1);
        while let Some((op, foreign)) = self.operator()
            && precedence(op) == COMPARISON
        {
            self.take_operator(crate::print::symbol(op), foreign);
            links.push((op, self.binary(COMPARISON + 1)?));
        }
        Some(links)
    }

    fn prefix(&mut self) -> Option<Expr> {
        if let Some(op) = self.temporal_prefix(0) {
            return self.prefixed(op);
        }
        let start = self.span();
        let worded = self.at_word("not") && !self.declares_not && self.kind(1) == Kind::Name;
        let wrap = match self.kind(0) {
            Kind::Minus => ExprKind::Neg,
            kind if kind == Kind::Not || worded => ExprKind::Not,
            _ => return self.postfix(),
        };
        self.take_operator("!", worded);
        let operand = self.nested(Self::prefix)?;
        self.make(start, wrap(operand))
    }

    pub(super) fn postfix(&mut self) -> Option<Expr> {
        let start = self.span();
        let kind = self.primary()?;
        let mut expr = self.make(start, kind)?;
        loop {
            let kind = if self.eat(Kind::Prime) {
                ExprKind::Prime(expr)
            } else if self.eat(Kind::OpenBracket) {
                ExprKind::Index(expr, self.list1(BRACKET, Self::expr)?)
            } else if self.eat(Kind::Dot) {
                self.selection(expr)?
            } else if self.at_modality() {
                self.modality(expr)?
            } else {
                return Some(expr);
            };
            expr = self.make(start, kind)?;
        }
    }

    fn primary(&mut self) -> Option<ExprKind> {
        match self.kind(0) {
            Kind::Int | Kind::Real => self.number(),
            Kind::OpenParen => {
                self.bump();
                let outer = std::mem::take(&mut self.ends);
                let inner = self.expr()?;
                self.ends = outer;
                self.expect(Kind::CloseParen, "`)`")?;
                Some(ExprKind::Paren(inner))
            }
            Kind::OpenBrace if !self.at_plan_block() => {
                self.bump();
                self.list(BRACE, Self::expr).map(ExprKind::Set)
            }
            Kind::OpenBracket => {
                self.bump();
                self.list1(BRACKET, Self::expr).map(ExprKind::Array)
            }
            Kind::Forall => self.quantified(Quantifier::Forall),
            Kind::Exists => self.quantified(Quantifier::Exists),
            Kind::Name => self.worded(),
            _ => self.expected("an expression"),
        }
    }

    fn worded(&mut self) -> Option<ExprKind> {
        let binds = self.kind(1) == Kind::Name
            && (matches!(self.kind(2), Kind::Colon | Kind::Comma | Kind::ColonColon)
                || self.spelling(2) == "in");
        match self.spelling(0) {
            "forall" if binds => return self.quantified(Quantifier::Forall),
            "exists" if binds => return self.quantified(Quantifier::Exists),
            "count" if self.at_counted_names() => return self.quantified(Quantifier::Count),
            "if" if !self.declares_if || self.at_conditional() => return self.conditional(),
            word @ ("true" | "false") => {
                self.bump();
                return Some(ExprKind::Bool(word == "true"));
            }
            _ => {}
        }
        let name = self.name("an expression")?;
        if self.eat(Kind::OpenParen) {
            return Some(ExprKind::Call(name, self.list(PAREN, Self::expr)?));
        }
        // No plan starts with a name and a colon, so this brace opens no block.
        if [0, 1, 2].map(|ahead| self.kind(ahead)) == [Kind::OpenBrace, Kind::Name, Kind::Colon] {
            self.bump();
            let fields = self.list(BRACE, |parser| {
                let field = parser.name("a field's name")?;
                parser.expect(Kind::Colon, "`:`")?;
                Some((field, parser.expr()?))
            })?;
            return Some(ExprKind::Record(name, fields));
        }
        Some(ExprKind::Name(name))
    }

    /// Tells the keyword `count` from a variable that ends a formula before `x, y := ..`.
    fn at_counted_names(&self) -> bool {
        let names = (1..)
            .step_by(2)
            .take_while(|&at| self.kind(at) == Kind::Name);
        let mut followers = names.map(|at| self.kind(at + 1));
        followers.find(|&kind| kind != Kind::Comma) == Some(Kind::Colon)
    }

    /// Tells the keyword `if` from a name spelled the same.
    fn at_conditional(&self) -> bool {
        let inside = |&ahead: &usize| !matches!(self.kind(ahead), Kind::Semicolon | Kind::End);
        let mut rest = (2..limits::NESTING.most).take_while(inside);
        self.starts_expr(1) && rest.any(|ahead| self.spelling(ahead) == "then")
    }

    pub(super) fn starts_expr(&self, ahead: usize) -> bool {
        use Kind::*;
        matches!(
            self.kind(ahead),
            Name | Int | Real | OpenParen | Not | Minus | Forall | Exists
        )
    }

    fn conditional(&mut self) -> Option<ExprKind> {
        self.bump();
        let test = self.expr()?;
        self.expect_word("then")?;
        let yes = self.expr()?;
        self.expect_word("else")?;
        Some(ExprKind::If(test, yes, self.expr()?))
    }

    fn quantified(&mut self, quantifier: Quantifier) -> Option<ExprKind> {
        self.bump();
        if self.at(Kind::ColonColon) {
            return self.expected("a name");
        }
        let binders = self.binders((Kind::ColonColon, "::"))?;
        Some(ExprKind::Quantified(quantifier, binders, self.expr()?))
    }

    fn number(&mut self) -> Option<ExprKind> {
        if let Ok(small) = self.spelling(0).parse::<u64>() {
            self.bump();
            return Some(ExprKind::Int(small.into()));
        }
        let (text, real) = (self.spelling(0).replace('_', ""), self.at(Kind::Real));
        let span = self.bump();
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<i16>().unwrap_or(i16::MAX) as isize;
        let digits = whole.len() + fraction.len() + exponent.unsigned_abs();
        self.within(limits::DIGITS, digits, span)?;
        if !real {
            return whole.parse().ok().map(ExprKind::Int);
        }
        let digits = Real::from([whole, fraction].concat().parse::<Int>().ok()?);
        let shift = exponent - fraction.len() as isize;
        let scale = Real::from(Int::from(10).pow(shift.unsigned_abs()));
        Some(ExprKind::Real(match shift < 0 {
            true => digits / scale,
            false => digits * scale,
        }))
    }

    /// A name being declared for a value.
    pub(super) fn value_name(&mut self) -> Option<Ident> {
        if self.at_word("true") || self.at_word("false") {
            return self.expected("a name that is not a literal");
        }
        self.name("a name")
    }

    pub(super) fn binder(&mut self) -> Option<Binder> {
        let name = self.value_name()?;
        if self.at_word("in") || self.at(Kind::In) {
            let help = format!(
                "a name gets its type after a colon, as in `{}: 0..9`",
                name.text
            );
            return self.fail(self.unexpected("`:`").help(help));
        }
        self.expect(Kind::Colon, "`:` and a type")?;
        let ty = self.ty()?;
        Some(Binder { name, ty })
    }

    /// Binders up to `close`. In `i, j: T`, both have the type.
    pub(super) fn binders(&mut self, close: (Kind, &str)) -> Option<Vec<Binder>> {
        let (start, mut binders) = (self.span(), Vec::new());
        self.list(close, |parser| parser.binder_group(start, &mut binders))?;
        Some(binders)
    }

    /// Adds names that share a type to the list that began at `start`.
    pub(super) fn binder_group(&mut self, start: Span, binders: &mut Vec<Binder>) -> Option<()> {
        let mut names = Vec::new();
        while self.kind(1) == Kind::Comma {
            names.push(self.value_name()?);
            self.bump();
        }
        let last = self.binder()?;
        self.within(limits::LIST, binders.len() + names.len() + 1, start)?;
        let ty = || last.ty.clone();
        binders.extend(names.into_iter().map(|name| Binder { name, ty: ty() }));
        binders.push(last);
        Some(())
    }

    pub(super) fn ty(&mut self) -> Option<Type> {
        let (start, outer) = (self.span(), self.ends);
        self.ends.equals = true;
        let kind = Box::new(self.nested(Self::type_kind)?);
        self.ends = outer;
        let span = self.since(start);
        Some(Type { kind, span })
    }

    fn type_kind(&mut self) -> Option<TypeKind> {
        const ARRAY_HELP: &str = "an array names its indices, as in `array[0..3] of bool`";
        match (self.spelling(0), self.spelling(1)) {
            ("array", "[") => {
                let start = self.bump();
                self.bump();
                let indices = self.list1(BRACKET, Self::ty)?;
                self.within(limits::LIST, indices.len(), start)?;
                self.expect_word("of")?;
                return Some(TypeKind::Array(indices, self.ty()?));
            }
            ("set", "of") => {
                self.position += 2;
                return Some(TypeKind::Set(self.ty()?));
            }
            _ if !self.starts_expr(0) => return self.expected("a type"),
            _ => {}
        }
        let low = self.binary(0)?;
        if self.eat(Kind::DotDot) {
            return Some(TypeKind::Range(low, self.binary(0)?));
        }
        match *low.kind {
            ExprKind::Name(name) => Some(TypeKind::Named(name)),
            ExprKind::Index(..) => self.fail(self.unexpected("`..`").help(ARRAY_HELP)),
            _ if self.at(Kind::CloseBracket) => self.fail(self.unexpected("`..`").help(ARRAY_HELP)),
            _ => self.fail(self.unexpected("`..`").help(
                "a type is `bool`, `int`, `nat`, `real`, a name, `low..high`, \
                 `array[I] of T` or `set of T`",
            )),
        }
    }
}
