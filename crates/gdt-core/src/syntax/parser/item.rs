//! Declarations and clauses.

use super::{BRACE, BRACKET, PAREN, Parser};
use crate::design::ClaimKind;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::lexer::Kind;
use crate::{codes, limits};

/// A place that holds items, and the words that start those allowed there.
struct Place {
    name: &'static str,
    words: &'static [&'static str],
}

#[rustfmt::skip]
const FILE: Place = Place {
    name: "the file itself",
    words: &[
        "import", "const", "param", "assume", "type", "enum", "record", "def", "environment",
        "agent", "tree", "message", "property", "invariant",
    ],
};
const ENVIRONMENT: Place = Place {
    name: "the environment",
    words: &[
        "var",
        "shared",
        "ghost",
        "def",
        "init",
        "invariant",
        "stable",
    ],
};
#[rustfmt::skip]
const AGENT: Place = Place {
    name: "an agent",
    words: &[
        "sees", "var", "ghost", "def", "init", "invariant", "stable", "rely", "action", "tree",
        "behaviour", "sends", "receives", "mailbox", "event", "pre", "long", "respond",
    ],
};
const ACTION: Place = Place {
    name: "an action",
    words: &[
        "pre", "post", "gpf", "changes", "fails", "start", "during", "cancel",
    ],
};
const BEHAVIOUR: Place = Place {
    name: "a behaviour",
    words: &["pre", "trigger", "priority", "on"],
};
const TREE: Place = Place {
    name: "a tree",
    words: &["pre", "invariant", "stable", "def", "action", "long"],
};
const PLACES: [&Place; 6] = [&FILE, &ENVIRONMENT, &AGENT, &ACTION, &BEHAVIOUR, &TREE];

impl<'a> Parser<'a> {
    pub(super) fn file(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        while !self.at(Kind::End) {
            let blamed = self.blamed;
            self.recovering(&mut |parser| parser.item_into(&FILE, &mut items));
            // After an error the braces may be out of step, and one message about that is enough.
            while blamed != self.blamed && self.at_inner_text() {
                self.skip_rest(self.position);
            }
        }
        items
    }

    /// Whether what follows can only be from inside a block.
    fn at_inner_text(&self) -> bool {
        let inner = PLACES.iter().any(|place| self.at_item_of(place)) || self.starts_node(0);
        let is_outer = self.at_item_of(&FILE) && !self.at_word("invariant");
        !self.at(Kind::End) && !is_outer && (inner || !self.at(Kind::Name))
    }

    fn keyword(&self) -> &'a str {
        match self.spelling(0) {
            "behavior" => "behaviour",
            word => word,
        }
    }

    fn at_item_of(&self, place: &Place) -> bool {
        place.words.contains(&self.keyword()) && !self.starts_assignment(0)
    }

    fn item_into(&mut self, place: &Place, items: &mut Vec<Item>) -> Option<()> {
        if !place.words.contains(&self.keyword()) {
            return self.misplaced(place);
        }
        items.push(match (place.name == FILE.name, self.keyword()) {
            (true, "invariant") => self.team_invariant()?,
            _ => self.item()?,
        });
        Some(())
    }

    fn misplaced(&mut self, place: &Place) -> Option<()> {
        let word = self.keyword();
        let homes = PLACES.iter().filter(|home| home.words.contains(&word));
        let homes: Vec<_> = homes.map(|home| home.name).collect();
        if homes.is_empty() {
            let what = match place.name == ACTION.name {
                true => "a clause",
                false => "a declaration",
            };
            return self.expected_among(what, place.words);
        }
        let code = match word {
            "rely" | "init" => codes::CLAIM,
            _ => codes::SYNTAX,
        };
        let error = Diagnostic::error(code, format!("`{word}` cannot stand in {}", place.name))
            .label(self.span(), "not allowed here")
            .help(format!("it belongs in {}", homes.join(" or ")));
        self.fail(error)
    }

    fn items(&mut self, place: &Place) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        self.block(|parser| parser.item_into(place, &mut items))?;
        self.reject_repeats(&items);
        Some(items)
    }

    fn reject_repeats(&mut self, items: &[Item]) {
        let mut firsts: Vec<(&str, Span)> = Vec::new();
        for item in items {
            let (keyword, span) = match &item.kind {
                ItemKind::Mailbox(_) => ("mailbox", item.span),
                ItemKind::Priority(_) => ("priority", item.span),
                ItemKind::On(_) => ("on", item.span),
                ItemKind::Changes(_) => ("changes", item.span),
                ItemKind::Trigger(_) => ("trigger", item.span),
                ItemKind::Clause(Clause::FailsWhen, _) => ("fails when", item.span),
                ItemKind::Clause(Clause::FailureChance, _) => ("fails with probability", item.span),
                _ => continue,
            };
            match firsts.iter().find(|first| first.0 == keyword) {
                Some(first) => self.repeated(keyword, first.1, span),
                None => firsts.push((keyword, span)),
            }
        }
    }

    pub(super) fn item(&mut self) -> Option<Item> {
        let (doc, word) = (self.doc(), self.keyword());
        let start = self.bump();
        let kind = match word {
            "enum" => self.enumeration()?,
            "record" => self.record()?,
            "environment" => ItemKind::Environment(self.items(&ENVIRONMENT)?),
            "agent" => ItemKind::Agent(self.agent()?),
            "tree" => ItemKind::Tree(self.tree()?),
            "action" | "long" => ItemKind::Action(Action {
                is_long: word == "long" && self.expect_word("action").map(|()| true)?,
                name: self.name("the action's name")?,
                parameters: self.parameters()?,
                items: self.items(&ACTION)?,
            }),
            "behaviour" => {
                let name = self.at(Kind::Name).then(|| self.name("a name")).flatten();
                let (items, root) = self.items_and_root(&BEHAVIOUR)?;
                ItemKind::Behaviour(Behaviour {
                    keyword: start,
                    name,
                    items,
                    root,
                })
            }
            _ => {
                let kind = self.statement(word)?;
                self.semicolon()?;
                kind
            }
        };
        let span = self.since(start);
        Some(Item { kind, doc, span })
    }

    /// What follows `word` in an item that ends with a semicolon.
    fn statement(&mut self, word: &str) -> Option<ItemKind> {
        Some(match word {
            "import" => {
                let quoted = self.spelling(0);
                self.expect(Kind::Text, "a path in double quotes")?;
                ItemKind::Import(quoted.trim_matches(['"', '“', '”']).to_owned())
            }
            "const" => ItemKind::Const(self.binder()?, self.value()?),
            "param" => ItemKind::Param(self.binder()?, self.optional_value()?),
            "property" => self.property()?,
            "assume" => ItemKind::Assume(self.expr()?),
            "type" => {
                let name = self.name("the type's name")?;
                self.expect(Kind::Equals, "`=`")?;
                ItemKind::Type(name, self.ty()?)
            }
            "def" => ItemKind::Def(self.value_name()?, self.parameters()?, self.value()?),
            "var" | "shared" | "ghost" => ItemKind::Variables(self.variables(word)?),
            "init" => self.claim(ClaimKind::Init)?,
            "invariant" => self.claim(ClaimKind::Invariant)?,
            "stable" => self.claim(ClaimKind::Stable)?,
            "rely" => self.claim(ClaimKind::Rely)?,
            "sees" if self.at(Kind::Semicolon) => ItemKind::Sees(Vec::new()),
            "sees" => ItemKind::Sees(self.paths(false)?),
            "changes" => ItemKind::Changes(self.paths(false)?),
            "pre" => ItemKind::Clause(Clause::Pre, self.expr()?),
            "post" => ItemKind::Clause(Clause::Post, self.expr()?),
            "start" => ItemKind::Clause(Clause::Start, self.expr()?),
            "during" => ItemKind::Clause(Clause::During, self.expr()?),
            "cancel" => ItemKind::Clause(Clause::Cancel, self.expr()?),
            "respond" => self.respond()?,
            "gpf" => ItemKind::Clause(Clause::Gpf, self.expr()?),
            "fails" if self.eat_word("with") => {
                self.expect_word("probability")?;
                ItemKind::Clause(Clause::FailureChance, self.expr()?)
            }
            "trigger" => ItemKind::Trigger(self.world_condition(Self::expr)?),
            "priority" => ItemKind::Priority(self.expr()?),
            "on" => ItemKind::On(self.handler()?),
            "message" | "event" => ItemKind::Message(self.message(word == "event")?),
            "sends" => ItemKind::Sends(self.message_names()?),
            "receives" => ItemKind::Receives {
                names: self.message_names()?,
                in_order: (self.after("in", |parser| parser.expect_word("order"))?).is_some(),
            },
            "mailbox" => ItemKind::Mailbox(self.expr()?),
            _ => {
                self.expect_word("when")?;
                ItemKind::Clause(Clause::FailsWhen, self.expr()?)
            }
        })
    }

    fn value(&mut self) -> Option<Expr> {
        self.expect(Kind::Equals, "`=` and a value")?;
        self.expr()
    }

    fn optional_value(&mut self) -> Option<Option<Expr>> {
        match self.at(Kind::Equals) {
            true => self.value().map(Some),
            false => Some(None),
        }
    }

    pub(super) fn parameters(&mut self) -> Option<Vec<Binder>> {
        match self.eat(Kind::OpenParen) {
            true => self.binders(PAREN),
            false => Some(Vec::new()),
        }
    }

    /// Names of variables, each perhaps with fields.
    pub(super) fn paths(&mut self, with_cells: bool) -> Option<Vec<Expr>> {
        let mut paths = Vec::new();
        loop {
            let start = self.span();
            let name = self.name("a variable's name")?;
            let mut path = self.make(start, ExprKind::Name(name))?;
            loop {
                let kind = if self.eat(Kind::Dot) {
                    ExprKind::Field(path, self.name("a field's name")?)
                } else if with_cells && self.eat(Kind::OpenBracket) {
                    ExprKind::Index(path, self.list1(BRACKET, Self::expr)?)
                } else {
                    break;
                };
                path = self.make(start, kind)?;
            }
            paths.push(path);
            if !self.eat(Kind::Comma) || !self.at(Kind::Name) {
                return Some(paths);
            }
        }
    }

    fn variables(&mut self, word: &str) -> Option<Variables> {
        let ghost = word == "ghost";
        let shared = word == "shared" || (ghost && self.eat_word("shared"));
        if ghost && !shared {
            self.expect_word("var")?;
        }
        Some(Variables {
            ghost,
            shared,
            names: self.list1((Kind::Colon, ":"), Self::value_name)?,
            ty: self.ty()?,
            initial: self.optional_value()?,
        })
    }

    fn claim(&mut self, kind: ClaimKind) -> Option<ItemKind> {
        Some(ItemKind::Claim(kind, self.claim_label()?, self.expr()?))
    }

    pub(super) fn claim_label(&mut self) -> Option<Option<Ident>> {
        let mut label = None;
        if self.kind(1) == Kind::Colon {
            label = Some(self.name("the claim's name")?);
            self.bump();
        }
        Some(label)
    }

    fn team_invariant(&mut self) -> Option<Item> {
        let (doc, start) = (self.doc(), self.bump());
        self.in_property = true;
        let claim = self.claim(ClaimKind::Invariant);
        self.in_property = false;
        let ItemKind::Claim(_, name, formula) = claim? else {
            unreachable!("a claim was just read")
        };
        self.semicolon()?;
        Some(Item {
            kind: ItemKind::TeamInvariant(name, formula),
            doc,
            span: self.since(start),
        })
    }

    fn enumeration(&mut self) -> Option<ItemKind> {
        let name = self.name("the enum's name")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        let values = self.list1(BRACE, |parser| {
            let doc = parser.doc();
            Some((parser.value_name()?, doc))
        })?;
        Some(ItemKind::Enum(name, values))
    }

    fn record(&mut self) -> Option<ItemKind> {
        let name = self.name("the record's name")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        if self.at(Kind::CloseBrace) {
            return self.expected("a field");
        }
        Some(ItemKind::Record(name, self.binders(BRACE)?))
    }

    fn agent(&mut self) -> Option<Agent> {
        let name = self.name("the agent's name")?;
        let mut id = None;
        if self.eat(Kind::OpenBracket) {
            id = Some(self.binder()?);
            self.expect(Kind::CloseBracket, "`]`")?;
        }
        let blamed = self.blamed;
        let items = self.items(&AGENT)?;
        let acts = |item: &Item| matches!(item.kind, ItemKind::Behaviour(_));
        if blamed == self.blamed && !items.iter().any(acts) {
            let message = format!("agent `{}` has no behaviour", name.text);
            self.repaired(
                Diagnostic::error(codes::SYNTAX, message)
                    .label(name.span, "it would never do anything")
                    .help("add `behaviour { .. }` with a goal or a plan in it"),
            );
        }
        Some(Agent { name, id, items })
    }

    fn tree(&mut self) -> Option<Tree> {
        let name = self.name("the tree's name")?;
        self.expect(Kind::OpenParen, "`(`")?;
        let parameters = self.list(PAREN, Self::tree_parameters)?.concat();
        self.within(limits::LIST, parameters.len(), name.span)?;
        let (items, root) = self.items_and_root(&TREE)?;
        Some(Tree {
            name,
            parameters,
            items,
            root,
        })
    }

    /// A plan, or names that share a kind and a type.
    fn tree_parameters(&mut self) -> Option<Vec<TreeParameter>> {
        let marked = self.kind(1) == Kind::Name;
        let kind = if marked && self.eat_word("var") {
            TreeParameter::Own
        } else if marked && self.eat_word("env") {
            TreeParameter::Env
        } else if marked && self.eat_word("plan") {
            return Some(vec![TreeParameter::Plan(self.name("a name")?)]);
        } else {
            TreeParameter::Value
        };
        let (start, mut binders) = (self.span(), Vec::new());
        self.binder_group(start, &mut binders)?;
        Some(binders.into_iter().map(kind).collect())
    }

    fn items_and_root(&mut self, place: &Place) -> Option<(Vec<Item>, Node)> {
        let (start, blamed) = (self.span(), self.blamed);
        let (mut items, mut nodes) = (Vec::new(), Vec::new());
        self.block(|parser| {
            if PLACES.iter().any(|place| parser.at_item_of(place)) {
                return parser.item_into(place, &mut items);
            }
            nodes.push(parser.node()?);
            Some(())
        })?;
        self.reject_repeats(&items);
        let root = self.only_node(place.name, nodes, start, blamed)?;
        Some((items, root))
    }
}
