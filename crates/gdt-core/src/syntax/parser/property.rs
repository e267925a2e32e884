//! What only a property's formula may hold. Elsewhere these words are ordinary names.

use super::{PAREN, Parser};
use crate::codes;
use crate::design::{Attitude, Position, TemporalOp};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Ident, ItemKind, Statement};
use crate::syntax::lexer::Kind;

/// The precedences of `||` and of a comparison.
const DISJUNCTION: u8 = 2;
const COMPARISON: u8 = 4;

fn infix(word: &str) -> Option<TemporalOp> {
    match word {
        "until" => Some(TemporalOp::Until),
        "release" => Some(TemporalOp::Release),
        "leads_to" => Some(TemporalOp::LeadsTo),
        _ => None,
    }
}

fn attitude(word: &str) -> Option<Attitude> {
    match word {
        "desires" => Some(Attitude::Desires),
        "intends" => Some(Attitude::Intends),
        "achieved" => Some(Attitude::Achieved),
        "failed" => Some(Attitude::Failed),
        _ => None,
    }
}

fn position(word: &str) -> Option<Position> {
    Position::ALL.into_iter().find(|it| it.word() == word)
}

impl Parser<'_> {
    pub(super) fn property(&mut self) -> Option<ItemKind> {
        let name = self.name("the property's name")?;
        self.expect(Kind::Colon, "`:` and a formula")?;
        self.in_property = true;
        let formula = self.expr();
        self.in_property = false;
        Some(ItemKind::Property(name, formula?))
    }

    /// The `always` or `eventually` that stands this far ahead, unless it is a variable.
    pub(super) fn temporal_prefix(&self, ahead: usize) -> Option<TemporalOp> {
        let op = match self.spelling(ahead) {
            _ if !self.in_property => return None,
            "always" => TemporalOp::Always,
            "eventually" => TemporalOp::Eventually,
            _ => return None,
        };
        let next = self.spelling(ahead + 1);
        let is_operand = (infix(next).is_some() || next == "in") && self.starts_expr(ahead + 2);
        (self.starts_expr(ahead + 1) && !is_operand).then_some(op)
    }

    /// Logics differ on how far `always` reaches, and a wrong guess would check another property
    /// than was meant. So an operator after its operand is an error, but in `always p && always q`.
    pub(super) fn prefixed(&mut self, op: TemporalOp) -> Option<Expr> {
        let (word, start) = (self.spelling(0), self.bump());
        let operand = self.nested(|parser| parser.binary(COMPARISON))?;
        let is_ambiguous = match self.kind(0) {
            Kind::And | Kind::Or => self.temporal_prefix(1).is_none(),
            Kind::Implies | Kind::Iff => true,
            _ => infix(self.spelling(0)).is_some(),
        };
        if is_ambiguous {
            let next = self.spelling(0);
            let message = format!("it is not clear how far `{word}` reaches");
            return self.fail(
                Diagnostic::error(codes::PROPERTY, message)
                    .label(self.span(), "this could be inside it or outside")
                    .help(format!(
                        "write `{word} (p {next} q)` or `({word} p) {next} q`"
                    )),
            );
        }
        self.make(start, ExprKind::Temporal(op, vec![operand]))
    }

    /// `leads_to` is the loosest operator. `until` and `release` lie between `==>` and `||`.
    pub(super) fn temporal_infix(&self, loosest: u8) -> Option<TemporalOp> {
        let op = self.in_property.then(|| infix(self.spelling(0)))??;
        (loosest == 0 || (loosest < DISJUNCTION && op != TemporalOp::LeadsTo)).then_some(op)
    }

    /// All three group to the right.
    pub(super) fn infixed(&mut self, op: TemporalOp, left: Expr) -> Option<ExprKind> {
        self.bump();
        let right = self.nested(|parser| {
            if op == TemporalOp::LeadsTo {
                return parser.binary(0);
            }
            let (start, right) = (parser.span(), parser.binary(DISJUNCTION)?);
            let Some(next) = parser.temporal_infix(DISJUNCTION - 1) else {
                return Some(right);
            };
            let chain = parser.infixed(next, right)?;
            parser.make(start, chain)
        })?;
        Some(ExprKind::Temporal(op, vec![left, right]))
    }

    pub(super) fn at_modality(&self) -> bool {
        let word = self.spelling(0);
        self.in_property && (word == "does" || attitude(word).is_some() || position(word).is_some())
    }

    fn statement_named(&mut self) -> Option<Statement> {
        if !self.at(Kind::Text) {
            let name = self.name("a goal's name, or a statement in quotes");
            return name.map(Statement::Goal);
        }
        let text = self.spelling(0).trim_matches(['"', '“', '”']).into();
        let span = self.bump();
        Some(Statement::Quoted(Ident { text, span }, self.ordinal()?))
    }

    pub(super) fn modality(&mut self, agent: Expr) -> Option<ExprKind> {
        let (attitude, position) = (attitude(self.spelling(0)), position(self.spelling(0)));
        self.bump();
        if let Some(position) = position {
            let statement = match position {
                Position::Finished => None,
                _ => Some(self.statement_named()?),
            };
            return Some(ExprKind::Position(agent, position, statement));
        }
        if let Some(attitude) = attitude {
            let goal = self.name("a goal's name")?;
            return Some(ExprKind::Attitude(agent, attitude, goal));
        }
        let action = self.name("an action's name")?;
        let arguments = match self.eat(Kind::OpenParen) {
            true => Some(self.list(PAREN, Self::expr)?),
            false => None,
        };
        Some(ExprKind::Does(agent, action, arguments))
    }

    /// What follows a dot.
    pub(super) fn selection(&mut self, owner: Expr) -> Option<ExprKind> {
        let name = self.name("a field's name")?;
        Some(match self.in_property && self.eat(Kind::OpenParen) {
            true => ExprKind::AgentCall(owner, name, self.list(PAREN, Self::expr)?),
            false => ExprKind::Field(owner, name),
        })
    }
}
