//! Expressions, types and values in the designer's own syntax.

use crate::design::*;
use crate::value::{Int, Real, Value};

/// The name of the `Call` that checks an element of a set literal against the set's type.
pub const SET_ELEMENT: &str = "set element";

/// With no more parentheses than needed, chains rejoined and defs by name.
pub fn expr(design: &Design, expr: &Expr) -> String {
    let mut printer = Printer::new(design);
    printer.whole(expr);
    printer.text
}

pub fn ty(design: &Design, ty: &Type) -> String {
    let mut printer = Printer::new(design);
    printer.ty(ty);
    printer.text
}

/// What follows an agent's name to say that it stands so to this node and no other: `inside home`,
/// `before "turn := 1"`, `at "await free"[2]`.
pub fn position(design: &Design, agent: AgentId, position: Position, node: NodeId) -> String {
    let (word, head) = (position.word(), design.sources.text(design[node].span));
    let name = |node: NodeId| match &design[node].kind {
        NodeKind::Goal(goal) => Some(&goal.name.text),
        _ => None,
    };
    if position == Position::Finished {
        return word.to_owned();
    } else if let Some(own) = name(node)
        && let namesakes = design
            .statements(agent)
            .into_iter()
            .filter(|&it| name(it) == Some(own))
        && namesakes.count() == 1
    {
        return format!("{word} {own}");
    }
    let tokens = crate::syntax::plain_tokens(head).into_iter();
    let quoted = String::from_iter(
        tokens.flat_map(|(is_spaced, text)| [if is_spaced { " " } else { "" }, text]),
    );
    let alike = design.statements_like(agent, head);
    match alike.iter().position(|&it| it == node) {
        Some(index) if alike.len() > 1 => format!("{word} \"{quoted}\"[{}]", index + 1),
        _ => format!("{word} \"{quoted}\""),
    }
}

pub fn value(design: &Design, shown: &Value) -> String {
    match shown {
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Real(number) => real(number),
        Value::Enum(id, position) => design[*id].values[*position as usize].text.clone(),
        Value::Array(cells) => {
            let cells: Vec<_> = cells.iter().map(|cell| value(design, cell)).collect();
            format!("[{}]", cells.join(", "))
        }
    }
}

/// Exact: a decimal if there is one, or else a quotient.
pub fn real(number: &Real) -> String {
    let denominator = Int::from(number.denominator().clone());
    // A denominator made of twos and fives has fewer of each than it has bits.
    let places = 4 * denominator.to_string().len();
    let scaled = number.numerator() * Int::from(10).pow(places);
    if &scaled % &denominator != Int::ZERO {
        return format!("{}.0 / {denominator}.0", number.numerator());
    }
    let sign = if scaled < Int::ZERO { "-" } else { "" };
    let digits = (scaled / denominator).to_string();
    let digits = digits.trim_start_matches('-');
    let digits = "0".repeat((places + 1).saturating_sub(digits.len())) + digits;
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{sign}{whole}.{:0<1}", fraction.trim_end_matches('0'))
}

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Open,
    Iff,
    Implies,
    Or,
    And,
    Compare,
    Sum,
    Product,
    Prefix,
    Atom,
}

/// An operator's text, its level, and the levels that its two operands need.
fn operator(op: BinaryOp) -> (&'static str, Level, Level, Level) {
    use Level::*;
    match op {
        BinaryOp::Iff => ("<==>", Iff, Implies, Implies),
        BinaryOp::Implies => ("==>", Implies, Or, Implies),
        BinaryOp::Or => ("||", Or, Or, Or),
        BinaryOp::And => ("&&", And, And, And),
        BinaryOp::Eq => ("==", Compare, Sum, Sum),
        BinaryOp::Ne => ("!=", Compare, Sum, Sum),
        BinaryOp::Lt => ("<", Compare, Sum, Sum),
        BinaryOp::Le => ("<=", Compare, Sum, Sum),
        BinaryOp::Gt => (">", Compare, Sum, Sum),
        BinaryOp::Ge => (">=", Compare, Sum, Sum),
        BinaryOp::Add => ("+", Sum, Sum, Product),
        BinaryOp::Sub => ("-", Sum, Sum, Product),
        BinaryOp::Mul => ("*", Product, Product, Prefix),
        BinaryOp::Div => ("/", Product, Product, Prefix),
        BinaryOp::Rem => ("%", Product, Product, Prefix),
        BinaryOp::Min => ("min", Atom, Open, Open),
        BinaryOp::Max => ("max", Atom, Open, Open),
    }
}

pub fn symbol(op: BinaryOp) -> &'static str {
    operator(op).0
}

fn level(expr: &Expr) -> Level {
    match &expr.kind {
        ExprKind::Int(number) if *number < Int::ZERO => Level::Prefix,
        ExprKind::Real(number) if real(number).contains('/') => Level::Product,
        ExprKind::Real(number) if *number < Real::ZERO => Level::Prefix,
        ExprKind::Unary(UnaryOp::Not | UnaryOp::Neg, _) => Level::Prefix,
        ExprKind::Binary(op, ..) => operator(*op).1,
        ExprKind::If(..) | ExprKind::Quantified(..) => Level::Open,
        ExprKind::Table(..) => Level::Sum,
        _ => Level::Atom,
    }
}

/// The operator and right operand of `next`, if it continues the chain that ends with `before`.
fn link<'e>(before: &Expr, next: &'e Expr) -> Option<(BinaryOp, &'e Expr)> {
    use BinaryOp::{Ge, Gt, Le, Lt};
    let (ExprKind::Binary(first, _, middle), ExprKind::Binary(second, again, last)) =
        (&before.kind, &next.kind)
    else {
        return None;
    };
    let compares = |op| operator(op).1 == Level::Compare;
    let written = middle.address() == again.address() && before.span.end > next.span.start;
    let one_way = matches!((first, second), (Lt | Le, Lt | Le) | (Gt | Ge, Gt | Ge));
    let joins = compares(*first) && compares(*second) && (written || one_way);
    (joins && middle.same(again)).then_some((*second, last))
}

struct Printer<'a> {
    design: &'a Design,
    text: String,
    /// Inside the arguments of a primed def, whose one prime stands for theirs.
    unprimed: bool,
}

impl<'a> Printer<'a> {
    fn new(design: &'a Design) -> Self {
        Self {
            design,
            text: String::new(),
            unprimed: false,
        }
    }

    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, each: impl Fn(&mut Self, T)) {
        for (position, item) in items.into_iter().enumerate() {
            self.put(if position > 0 { ", " } else { "" });
            each(self, item);
        }
    }

    fn apply<'e>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'e Expr>) {
        self.put(name);
        self.put("(");
        self.list(arguments, Self::whole);
        self.put(")");
    }

    fn whole(&mut self, expr: &Expr) {
        self.operand(expr, Level::Open, true);
    }

    /// `last` says that nothing follows which an `if` or a quantifier could swallow.
    fn operand(&mut self, expr: &Expr, needed: Level, last: bool) {
        let level = level(expr);
        if level >= needed || (level == Level::Open && last && needed < Level::Prefix) {
            self.bare(expr, last);
        } else {
            self.apply("", [expr]);
        }
    }

    fn bare(&mut self, expr: &Expr, last: bool) {
        let design = self.design;
        match &expr.kind {
            ExprKind::Bool(truth) => self.put(&truth.to_string()),
            ExprKind::Int(number) => self.put(&number.to_string()),
            ExprKind::Real(number) => self.put(&real(number)),
            ExprKind::Enum(id, position) => self.put(&design[*id].values[*position as usize].text),
            ExprKind::Const(id) => self.put(&design[*id].name.text),
            ExprKind::Param(id) => self.put(&design[*id].name.text),
            ExprKind::Binder(id) => self.put(&design[*id].name.text),
            ExprKind::Var(id, time) => {
                self.put(&design[*id].name.text);
                self.prime(*time == Time::Primed);
            }
            ExprKind::Unary(UnaryOp::Abs, operand) => self.apply("abs", [operand]),
            ExprKind::Unary(UnaryOp::Old, operand) => self.apply("old", [operand]),
            ExprKind::Unary(op @ (UnaryOp::Not | UnaryOp::Neg), operand) => {
                self.put(if *op == UnaryOp::Not { "!" } else { "-" });
                self.operand(operand, Level::Atom, last);
            }
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) => {
                self.apply(symbol(*op), [left, right]);
            }
            ExprKind::Binary(BinaryOp::And, ..) => self.conjunction(&expr.conjuncts(), last),
            ExprKind::Binary(op, left, right) => {
                self.operand(left, operator(*op).2, false);
                self.tail(*op, right, last);
            }
            ExprKind::If(test, yes, no) => {
                for (word, part) in [("if ", test), (" then ", yes), (" else ", no)] {
                    self.put(word);
                    self.whole(part);
                }
            }
            ExprKind::Index(array, indices) => {
                self.operand(array, Level::Atom, false);
                self.put("[");
                self.list(indices, Self::whole);
                self.put("]");
            }
            ExprKind::Quantified(quantifier, binders, body) => {
                self.put(match quantifier {
                    Quantifier::Forall => "forall ",
                    Quantifier::Exists => "exists ",
                    Quantifier::Count => "count ",
                });
                self.abstraction(binders, body);
            }
            ExprKind::Table(binders, body) => self.table(binders, body),
            ExprKind::Call(call) => {
                let outer = self.unprimed;
                self.unprimed |= call.primed;
                match call.arguments.as_slice() {
                    [] => self.put(&call.name),
                    [(_, element)] if &*call.name == SET_ELEMENT => self.whole(element),
                    arguments => self.apply(&call.name, arguments.iter().map(|(_, value)| value)),
                }
                self.unprimed = outer;
                self.prime(call.primed);
            }
        }
    }

    fn prime(&mut self, primed: bool) {
        if primed && !self.unprimed {
            self.put("'");
        }
    }

    fn tail(&mut self, op: BinaryOp, right: &Expr, last: bool) {
        let (symbol, _, _, needed) = operator(op);
        self.text.extend([" ", symbol, " "]);
        self.operand(right, needed, last);
    }

    fn conjunction(&mut self, parts: &[&Expr], last: bool) {
        self.operand(parts[0], Level::And, false);
        for (position, pair) in parts.windows(2).enumerate() {
            let (op, right) = link(pair[0], pair[1]).unwrap_or((BinaryOp::And, pair[1]));
            self.tail(op, right, last && position + 2 == parts.len());
        }
    }

    fn abstraction(&mut self, binders: &[BinderId], body: &Expr) {
        let design = self.design;
        self.list(binders, |printer, &binder| {
            printer.text.extend([&design[binder].name.text, ": "]);
            printer.ty(&design[binder].ty);
        });
        self.put(" :: ");
        self.whole(body);
    }

    /// As a set where it is one, and as its one cell where all cells are alike.
    fn table(&mut self, binders: &[BinderId], body: &Expr) {
        let mut varies = false;
        body.walk(self.design, &mut |part| {
            varies |= matches!(part.kind, ExprKind::Binder(id) if binders.contains(&id));
        });
        let empty_set = binders.len() == 1 && matches!(body.kind, ExprKind::Bool(false));
        if !varies && !empty_set {
            return self.operand(body, Level::Sum, false);
        }
        if binders.iter().any(|&it| body.listed_along(it).len() > 1) {
            return self.array(binders, body);
        }
        let start = self.text.len();
        if !matches!(binders, [element] if self.set(*element, body, Level::Sum)) {
            self.text.truncate(start);
            self.put("[");
            self.abstraction(binders, body);
            self.put("]");
        }
    }

    fn array(&mut self, binders: &[BinderId], body: &Expr) {
        let Some((&index, inner)) = binders.split_first() else {
            return self.whole(body);
        };
        self.put("[");
        self.list(body.listed_along(index), |it, cell| it.array(inner, cell));
        self.put("]");
    }

    /// Prints the set of each `element` with `test`, and says whether set operators could say it.
    fn set(&mut self, element: BinderId, test: &Expr, needed: Level) -> bool {
        if let Some(listed) = listed_elements(element, test) {
            self.put("{");
            self.list(listed, Self::whole);
            self.put("}");
            return true;
        }
        let (op, left, right) = match &test.kind {
            ExprKind::Index(set, at) if matches!(&at[..], [at] if is_binder(at, element)) => {
                self.operand(set, Level::Atom, false);
                return true;
            }
            ExprKind::Binary(BinaryOp::Or, left, right) => {
                (BinaryOp::Add, plain(left, right), right)
            }
            ExprKind::Binary(BinaryOp::And, left, right) => match &right.kind {
                ExprKind::Unary(UnaryOp::Not, taken) => (BinaryOp::Sub, plain(left, right), taken),
                _ => (BinaryOp::Mul, plain(left, right), right),
            },
            _ => return false,
        };
        let (symbol, level, left_needs, right_needs) = operator(op);
        self.put(if level < needed { "(" } else { "" });
        let left = self.set(element, left, left_needs);
        self.text.extend([" ", symbol, " "]);
        let right = self.set(element, right, right_needs);
        self.put(if level < needed { ")" } else { "" });
        left && right
    }

    fn ty(&mut self, ty: &Type) {
        match ty {
            Type::Bool => self.put("bool"),
            Type::Real => self.put("real"),
            Type::Enum(id) => self.put(&self.design[*id].name.text),
            Type::Int { low, high } => match (low, high) {
                (None, None) => self.put("int"),
                (Some(low), None) if matches!(&low.kind, ExprKind::Int(n) if n.is_zero()) => {
                    self.put("nat");
                }
                _ => {
                    low.iter().for_each(|e| self.operand(e, Level::Sum, false));
                    self.put("..");
                    high.iter().for_each(|e| self.operand(e, Level::Sum, false));
                }
            },
            Type::Array(array) => {
                self.put("array[");
                self.list(&array.indices, Self::ty);
                self.put("] of ");
                self.ty(&array.cell);
            }
        }
    }
}

/// The left operand of a set's `&&` or `||`, without the comparison that has the right one evaluated.
fn plain<'e>(left: &'e Expr, right: &Expr) -> &'e Expr {
    match &left.kind {
        ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, own, other) if other.same(right) => own,
        _ => left,
    }
}

fn is_binder(expr: &Expr, binder: BinderId) -> bool {
    matches!(expr.kind, ExprKind::Binder(id) if id == binder)
}

/// The `a` and `b` of `element == a || element == b`.
fn listed_elements(element: BinderId, test: &Expr) -> Option<Vec<&Expr>> {
    match &test.kind {
        ExprKind::Bool(false) => Some(Vec::new()),
        ExprKind::Binary(BinaryOp::Eq, left, value) if is_binder(left, element) => {
            Some(vec![value])
        }
        ExprKind::Binary(BinaryOp::Or, left, right) => {
            let mut all = listed_elements(element, plain(left, right))?;
            all.extend(listed_elements(element, right)?);
            Some(all)
        }
        _ => None,
    }
}

/// What a `sync` locks, as it is written after that word.
pub fn locks(design: &Design, group: &Group) -> String {
    let written = |index: &Expr| {
        let is_kept = |binder| matches!(index.kind, ExprKind::Binder(it) if it == binder);
        let kept = group.indices.iter().find(|kept| is_kept(kept.0));
        expr(design, kept.map_or(index, |kept| &kept.1))
    };
    let each = group.locks.iter().map(|lock| {
        let (name, cell) = (&design[lock.var].name.text, lock.cell.iter().map(written));
        match lock.cell.is_empty() {
            true => name.clone(),
            false => format!("{name}[{}]", Vec::from_iter(cell).join(", ")),
        }
    });
    Vec::from_iter(each).join(", ")
}
