//! `guard`, `within`, durations and `respond`.

use super::Parser;
use crate::source::Span;
use crate::syntax::ast::{Duration, ItemKind, Node, NodeKind, Respond};
use crate::syntax::lexer::Kind;

const UNITS: [(&str, u32); 4] = [("ms", 1), ("s", 1000), ("min", 60_000), ("h", 3_600_000)];

impl Parser<'_> {
    pub(super) fn guard(&mut self) -> Option<(NodeKind, Span)> {
        let (start, condition) = (self.bump(), self.expr()?);
        let head = self.since(start);
        Some((
            NodeKind::Guard(condition, self.body()?, self.otherwise()?),
            head,
        ))
    }

    pub(super) fn time_out(&mut self) -> Option<(NodeKind, Span)> {
        let (start, duration) = (self.bump(), self.duration()?);
        let head = self.since(start);
        Some((
            NodeKind::Within(duration, self.body()?, self.otherwise()?),
            head,
        ))
    }

    /// Any other `else` is the next arm of a `case` or a `react` around this.
    fn otherwise(&mut self) -> Option<Option<Node>> {
        match self.kind(1) == Kind::OpenBrace && self.eat_word("else") {
            true => self.body().map(Some),
            false => Some(None),
        }
    }

    pub(super) fn duration(&mut self) -> Option<Duration> {
        let amount = self.expr()?;
        match UNITS.iter().find(|unit| self.eat_word(unit.0)) {
            Some(&(_, unit)) => Some(Duration { amount, unit }),
            None => {
                let error = self.unexpected("a unit of time");
                self.fail(error.help("write `ms`, `s`, `min` or `h`"))
            }
        }
    }

    pub(super) fn respond(&mut self) -> Option<ItemKind> {
        let label = self.claim_label()?;
        self.ends.arrow = true;
        let stimulus = self.expr()?;
        self.ends.arrow = false;
        if self.at_word("within") {
            let error = self.unexpected("`=>`");
            let help =
                "the two sides are joined by `=>`, as in `respond stop => !moving within 2 steps;`";
            return self.fail(error.help(help));
        }
        self.expect(Kind::Arrow, "`=>`")?;
        let reaction = self.expr()?;
        self.expect_word("within")?;
        let steps = self.expr()?;
        if !(self.eat_word("steps") || self.eat_word("step")) {
            let help = "a proof counts calls of the controller: divide a time by the host's period";
            return self.fail(self.unexpected("`steps`").help(help));
        }
        Some(ItemKind::Respond(Respond {
            label,
            stimulus,
            reaction,
            steps,
        }))
    }
}
