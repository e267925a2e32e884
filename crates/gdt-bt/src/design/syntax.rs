//! Pieces of a design's syntax tree, placed in the XML.

use gdt_core::design::BinaryOp;
use gdt_core::source::Span;
use gdt_core::syntax::ast::{
    self, Expr, ExprKind, Ident, Item, ItemKind, Node, NodeKind, Type, TypeKind,
};

/// Makes syntax at one place.
#[derive(Clone, Copy)]
pub struct At(pub Span);

impl At {
    pub fn ident(self, text: &str) -> Ident {
        Ident {
            text: text.into(),
            span: self.0,
        }
    }

    /// `below` is the depth of its deepest operand.
    pub fn expr(self, below: u32, kind: ExprKind) -> Expr {
        Expr {
            kind: kind.into(),
            span: self.0,
            depth: below + 1,
        }
    }

    pub fn truth(self, truth: bool) -> Expr {
        self.expr(0, ExprKind::Bool(truth))
    }

    pub fn int(self, number: i64) -> Expr {
        self.expr(0, ExprKind::Int(number.into()))
    }

    pub fn name(self, text: &str) -> Expr {
        self.expr(0, ExprKind::Name(self.ident(text)))
    }

    pub fn primed(self, text: &str) -> Expr {
        self.expr(1, ExprKind::Prime(self.name(text)))
    }

    pub fn not(self, operand: Expr) -> Expr {
        self.expr(operand.depth, ExprKind::Not(operand))
    }

    pub fn call(self, name: &str, arguments: Vec<Expr>) -> Expr {
        match arguments.iter().map(|it| it.depth).max() {
            Some(below) => self.expr(below, ExprKind::Call(self.ident(name), arguments)),
            None => self.name(name),
        }
    }

    pub fn binary(self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let below = left.depth.max(right.depth);
        match matches!(op, Eq | Ne | Lt | Le | Gt | Ge) {
            true => self.expr(below, ExprKind::Compare(left, vec![(op, right)])),
            false => self.expr(below, ExprKind::Binary(op, left, right)),
        }
    }

    /// With `&&` or `||`.
    pub fn joined(self, op: BinaryOp, parts: impl IntoIterator<Item = Expr>) -> Expr {
        let whole = parts
            .into_iter()
            .reduce(|left, right| self.binary(op, left, right));
        whole.unwrap_or_else(|| self.truth(op == BinaryOp::And))
    }

    pub fn named_type(self, name: &str) -> Type {
        Type {
            kind: TypeKind::Named(self.ident(name)).into(),
            span: self.0,
        }
    }

    pub fn range(self, low: i64, high: i64) -> Type {
        Type {
            kind: TypeKind::Range(self.int(low), self.int(high)).into(),
            span: self.0,
        }
    }

    pub fn item(self, kind: ItemKind) -> Item {
        Item {
            kind,
            doc: None,
            span: self.0,
        }
    }

    pub fn clause(self, clause: ast::Clause, formula: Expr) -> Item {
        self.item(ItemKind::Clause(clause, formula))
    }

    pub fn variable(self, name: &str, ty: Type, initial: Expr) -> Item {
        let (names, initial) = (vec![self.ident(name)], Some(initial));
        self.item(ItemKind::Variables(ast::Variables {
            ghost: false,
            shared: false,
            names,
            ty,
            initial,
        }))
    }

    pub fn action(self, name: &str, parameters: Vec<ast::Binder>, items: Vec<Item>) -> Item {
        self.item(ItemKind::Action(ast::Action {
            is_long: false,
            name: self.ident(name),
            parameters,
            items,
        }))
    }

    pub fn node(self, kind: NodeKind) -> Node {
        Node {
            kind: kind.into(),
            head: self.0,
            span: self.0,
        }
    }

    pub fn branch(self, condition: Expr, then: Node, otherwise: Node) -> Node {
        self.node(NodeKind::If(condition, then, Some(otherwise)))
    }

    /// `seq_and` if `all`, and else `seq_or`.
    pub fn sequence(self, all: bool, locks: Vec<Expr>, children: Vec<Node>) -> Node {
        self.node(NodeKind::Group(ast::Group {
            all,
            ordered: true,
            locks,
            children,
        }))
    }
}
