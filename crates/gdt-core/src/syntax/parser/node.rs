//! Plans.

use super::{PAREN, Parser};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::lexer::Kind;
use crate::{codes, limits};

const WORDS: &[&str] = &[
    "goal",
    "lazy",
    "ns",
    "do",
    "use",
    "check",
    "await",
    "seq_and",
    "seq_or",
    "and",
    "or",
    "case",
    "if",
    "for",
    "pick",
    "skip",
    "par",
    "task",
    "send",
    "raise",
    "try",
    "assert",
    "suspendable",
    "abortable",
    "continuing",
    "guard",
    "react",
    "race",
    "within",
    "sleep",
];

impl Parser<'_> {
    pub(super) fn starts_assignment(&self, ahead: usize) -> bool {
        use Kind::{Becomes, Comma, Dot, Equals, Name, OpenBracket};
        let next = self.kind(ahead + 1);
        self.kind(ahead) == Name && matches!(next, Becomes | Equals | Comma | OpenBracket | Dot)
    }

    /// Whether what follows is certainly a node, and not more of a formula.
    pub(super) fn starts_node(&self, ahead: usize) -> bool {
        let next = self.kind(ahead + 1);
        match self.spelling(ahead) {
            _ if next == Kind::Becomes => true,
            "seq_and" | "seq_or" | "and" | "or" | "case" => {
                let syncs = self.spelling(ahead + 1) == "sync";
                next == Kind::OpenBrace || (syncs && self.kind(ahead + 2) == Kind::Name)
            }
            "goal" | "lazy" | "ns" | "do" | "use" | "for" | "pick" => next == Kind::Name,
            "suspendable" | "abortable" | "continuing" | "send" | "raise" | "try" => {
                next == Kind::Name
            }
            "par" | "race" | "react" => next == Kind::OpenBrace,
            "guard" | "within" | "sleep" => {
                matches!(next, Kind::Name | Kind::Not | Kind::Int | Kind::Real)
                    && !matches!(self.spelling(ahead + 1), "in" | "then" | "else")
                    && self.kind(ahead + 2) != Kind::Becomes
            }
            "task" => next == Kind::OpenBrace || matches!(self.spelling(ahead + 1), "on" | "in"),
            "check" | "await" | "assert" => self.starts_expr(ahead + 1) && next != Kind::Minus,
            "skip" => next == Kind::Semicolon,
            _ => false,
        }
    }

    /// Whether this is a `⇒` that stands for the `=>` of an arm, and not for `==>`.
    pub(super) fn at_arm_arrow(&self) -> bool {
        self.at_word("⇒") && self.starts_node(1)
    }

    /// Whether this `{` opens plans and not a set: every plan holds a `;`.
    pub(super) fn at_plan_block(&self) -> bool {
        let mut open = 0;
        for token in &self.tokens[self.position..] {
            match token.kind {
                Kind::OpenBrace => open += 1,
                Kind::CloseBrace => open -= 1,
                Kind::Semicolon => return true,
                _ => {}
            }
            if open == 0 || open > limits::NESTING.most {
                break;
            }
        }
        false
    }

    pub(super) fn node(&mut self) -> Option<Node> {
        self.nested(|parser| {
            let start = parser.span();
            let (kind, head) = parser.node_kind(start)?;
            Some(parser.finish(kind, head))
        })
    }

    pub(super) fn finish(&self, kind: NodeKind, head: Span) -> Node {
        let start = match &kind {
            NodeKind::AtOnce(wait, _) => wait.head,
            _ => head,
        };
        Node {
            kind: Box::new(kind),
            head,
            span: self.since(start),
        }
    }

    fn node_kind(&mut self, start: Span) -> Option<(NodeKind, Span)> {
        let kind = match self.spelling(0) {
            _ if self.starts_assignment(0) => self.assignment()?,
            "lazy" | "ns" | "suspendable" | "abortable" | "continuing" | "goal" => {
                return self.goal();
            }
            "par" => return Some((NodeKind::Par(self.threads()?), start)),
            "race" => return Some((NodeKind::Race(self.threads()?), start)),
            "guard" => return self.guard(),
            "within" => return self.time_out(),
            "react" => {
                let arms = self.arms()?;
                self.within(limits::REACTIONS, arms.len(), start)?;
                return Some((NodeKind::React(arms), start));
            }
            "task" => return Some((self.task()?, start)),
            "send" | "raise" | "try" => NodeKind::Send(self.send()?),
            "seq_and" | "seq_or" | "and" | "or" => return self.group(),
            "case" => return Some((NodeKind::Case(self.arms()?), start)),
            "if" => return self.branch(),
            "for" => return self.counted_loop(),
            "pick" => return self.pick(),
            "use" => return self.use_tree(),
            "do" | "check" | "await" | "assert" | "skip" | "sleep" => self.simple_plan()?,
            _ => return self.not_a_node(),
        };
        let head = self.since(start);
        if matches!(kind, NodeKind::Await(_)) && self.at(Kind::OpenBrace) {
            let (wait, open) = (self.finish(kind, head), self.span());
            return Some((NodeKind::AtOnce(wait, self.body()?), open));
        }
        self.semicolon()?;
        Some((kind, head))
    }

    fn not_a_node<T>(&mut self) -> Option<T> {
        const WHAT: &str = "a goal or a plan";
        let help = match (self.kind(0), self.kind(1)) {
            _ if self.at_word("iter") => {
                "`iter` is the plan of a goal, whose condition ends it: `goal g: done iter ..`"
                    .into()
            }
            _ if self.at_word("while") => {
                "a loop is the plan of a goal: `goal g: done iter while c { .. }`".into()
            }
            _ if self.at_word("sync") => {
                "a lock belongs to a group: `seq_and sync v { .. }`".into()
            }
            (Kind::Name, Kind::Plus | Kind::Minus | Kind::Star) => {
                let (name, sign) = (self.spelling(0), self.spelling(1));
                format!("an assignment is written out, as in `{name:.40} := {name:.40} {sign} 1;`")
            }
            (Kind::OpenBrace, _) => "say how these plans combine, as in `seq_and { .. }`".into(),
            (Kind::Name, Kind::Semicolon | Kind::OpenParen) => {
                format!("to perform an action, write `do {:.40}`", self.spelling(0))
            }
            (Kind::Name, Kind::Prime) => "an assignment is written `x := e;`".into(),
            _ => return self.expected_among(WHAT, WORDS),
        };
        self.fail(self.unexpected(WHAT).help(help))
    }

    fn use_tree(&mut self) -> Option<(NodeKind, Span)> {
        let start = self.bump();
        let (name, arguments) = (self.name("a tree's name")?, self.arguments(Self::argument)?);
        let (head, mut clauses) = (self.since(start), Vec::new());
        while let Some(clause) = self.given_clause()? {
            clauses.push(clause);
        }
        self.semicolon()?;
        Some((NodeKind::Use(name, arguments, clauses), head))
    }

    fn simple_plan(&mut self) -> Option<NodeKind> {
        let word = self.spelling(0);
        self.bump();
        Some(match word {
            "do" => NodeKind::Do(self.name("an action's name")?, self.arguments(Self::expr)?),
            "sleep" => NodeKind::Sleep(self.duration()?),
            "check" => NodeKind::Check(self.expr()?),
            "assert" => NodeKind::Assert(self.expr()?),
            "await" => NodeKind::Await(Await {
                condition: self.expr()?,
                unless: self.after("unless", Self::expr)?,
                helper: self.after("from", Self::helper)?,
            }),
            _ => NodeKind::Skip,
        })
    }

    /// What `rule` reads, if `word` comes first.
    pub(super) fn after<T>(
        &mut self,
        word: &str,
        rule: fn(&mut Self) -> Option<T>,
    ) -> Option<Option<T>> {
        match !self.starts_assignment(0) && self.eat_word(word) {
            true => rule(self).map(Some),
            false => Some(None),
        }
    }

    pub(super) fn arguments<T>(&mut self, argument: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        match self.eat(Kind::OpenParen) {
            true => self.list(PAREN, argument),
            false => Some(Vec::new()),
        }
    }

    fn argument(&mut self) -> Option<Argument> {
        match self.at(Kind::OpenBrace) && (self.starts_node(1) || self.at_plan_block()) {
            true => self.body().map(Argument::Plan),
            false => self.expr().map(Argument::Value),
        }
    }

    fn helper(&mut self) -> Option<Helper> {
        if !matches!(self.kind(1), Kind::Dot | Kind::OpenBracket) && self.eat_word("world") {
            return Some(Helper::World);
        }
        let (agent, member) = self.member("`world` or an agent's name")?;
        self.expect(Kind::Dot, "`.` and a goal's name")?;
        Some(Helper::Goal {
            agent,
            member,
            goal: self.name("a goal's name")?,
        })
    }

    /// An agent's name, perhaps with an index.
    pub(super) fn member(&mut self, what: &str) -> Option<(Ident, Option<Expr>)> {
        let agent = self.name(what)?;
        let mut member = None;
        if self.eat(Kind::OpenBracket) {
            member = Some(self.expr()?);
            self.expect(Kind::CloseBracket, "`]`")?;
        }
        Some((agent, member))
    }

    fn assignment(&mut self) -> Option<NodeKind> {
        let mut targets = vec![self.postfix()?];
        while self.eat(Kind::Comma) {
            targets.push(self.postfix()?);
        }
        self.within(limits::LIST, targets.len(), self.span())?;
        if self.at(Kind::Equals) {
            let error = Diagnostic::error(codes::SINGLE_EQUALS, "`=` where `:=` is meant");
            let span = self.bump();
            self.repaired(error.label(span, "write `:=` to assign"));
        } else {
            self.expect(Kind::Becomes, "`:=`")?;
        }
        let mut values = vec![self.expr()?];
        while self.eat(Kind::Comma) && !self.at(Kind::Semicolon) {
            values.push(self.expr()?);
        }
        Some(NodeKind::Assign(targets, values))
    }

    pub(super) fn nodes(&mut self) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        self.block(|parser| parser.node().map(|node| nodes.push(node)))?;
        Some(nodes)
    }

    /// Reports a block that is empty, unless an error since `blamed` emptied it.
    fn filled<T>(&mut self, nodes: Vec<T>, open: Span, blamed: Option<usize>) -> Option<Vec<T>> {
        if !nodes.is_empty() {
            return Some(nodes);
        }
        self.whole = false;
        if blamed == self.blamed {
            self.repaired(
                Diagnostic::error(codes::SYNTAX, "this block has no goal or plan")
                    .label(self.since(open), "at least one is needed")
                    .help("`skip;` is the plan that does nothing"),
            );
        }
        self.blamed = Some(self.position - 1);
        None
    }

    pub(super) fn only_node(
        &mut self,
        owner: &str,
        nodes: Vec<Node>,
        open: Span,
        blamed: Option<usize>,
    ) -> Option<Node> {
        let mut nodes = self.filled(nodes, open, blamed)?;
        if nodes.len() == 1 || blamed != self.blamed {
            return nodes.pop();
        }
        self.repaired(
            Diagnostic::error(codes::SYNTAX, format!("{owner} has one goal or plan"))
                .label(nodes[1].head, "this is a second")
                .help("to run them in turn, put them in `seq_and { .. }`"),
        );
        Some(self.finish(NodeKind::Block(nodes), open))
    }

    pub(super) fn children(&mut self) -> Option<Vec<Node>> {
        let (open, blamed) = (self.span(), self.blamed);
        let nodes = self.nodes()?;
        self.filled(nodes, open, blamed)
    }

    pub(super) fn body(&mut self) -> Option<Node> {
        let open = self.span();
        let nodes = self.children()?;
        Some(self.finish(NodeKind::Block(nodes), open))
    }

    fn group(&mut self) -> Option<(NodeKind, Span)> {
        let (word, start) = (self.spelling(0), self.bump());
        let locks = self.after("sync", |parser| parser.paths(true))?;
        let locks = locks.unwrap_or_default();
        let head = self.since(start);
        let group = Group {
            all: word.ends_with("and"),
            ordered: word.starts_with("seq"),
            locks,
            children: self.children()?,
        };
        if !group.ordered {
            self.within(limits::WIDTH, group.children.len(), head)?;
        }
        Some((NodeKind::Group(group), head))
    }

    fn arms(&mut self) -> Option<Vec<(Option<Expr>, Node)>> {
        self.bump();
        let mut arms = Vec::new();
        self.block(|parser| parser.arm().map(|arm| arms.push(arm)))?;
        Some(arms)
    }

    fn arm(&mut self) -> Option<(Option<Expr>, Node)> {
        let arrow =
            self.kind(1) == Kind::Arrow || (self.kind(1) == Kind::Implies && self.starts_node(2));
        let mut guard = None;
        if !(arrow && self.eat_word("else")) {
            self.ends.arrow = true;
            guard = Some(self.expr()?);
            self.ends.arrow = false;
        }
        if self.eat_word("⇒") {
            self.arrows.push(self.previous().span);
        } else {
            self.expect(Kind::Arrow, "`=>`")?;
        }
        Some((guard, self.node()?))
    }

    fn branch(&mut self) -> Option<(NodeKind, Span)> {
        let start = self.bump();
        let test = self.expr()?;
        let head = self.since(start);
        let yes = self.body()?;
        // Any other `else` is the next arm of a `case` around this.
        let no = match (self.spelling(0), self.spelling(1)) {
            ("else", next @ ("{" | "if")) => {
                self.bump();
                Some(if next == "{" {
                    self.body()
                } else {
                    self.node()
                }?)
            }
            _ => None,
        };
        Some((NodeKind::If(test, yes, no), head))
    }

    fn counted_loop(&mut self) -> Option<(NodeKind, Span)> {
        let start = self.bump();
        let index = self.value_name()?;
        if !self.eat(Kind::In) {
            self.expect_word("in")?;
        }
        let low = self.expr()?;
        self.expect(Kind::DotDot, "`..`")?;
        let high = self.expr()?;
        let (head, mut invariants) = (self.since(start), Vec::new());
        while self.eat_word("invariant") {
            invariants.push(self.expr()?);
            self.reject_clause_semicolon();
        }
        let counted = For {
            index,
            low,
            high,
            invariants,
            body: self.body()?,
        };
        Some((NodeKind::For(counted), head))
    }

    fn pick(&mut self) -> Option<(NodeKind, Span)> {
        let start = self.bump();
        let binder = self.binder()?;
        let condition = self.after("where", Self::expr)?;
        let head = self.since(start);
        Some((NodeKind::Pick(binder, condition, self.body()?), head))
    }
}
