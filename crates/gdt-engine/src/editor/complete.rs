//! The words that may stand at a place.

use std::collections::BTreeMap;

use gdt_core::source::FileId;
use gdt_core::syntax::lexer::{self, Kind as Token};

use super::index::{GLOBAL, Space};
use super::{Analysis, Kind, Symbol};

const KEYWORDS: &str = "abort abortable abs achieved action agent always and array assert assume \
    await behaviour bool case changes check const continuing count decreases def desires do does else \
    enum env environment event eventually exists failed fails false for forall from ghost goal gpf \
    if import in init int intends invariant iter language lazy leads_to mailbox max message min \
    nat ns of old on ontology or par param pending pick plan post pre priority probability property \
    raise real receives record release rely resume sees send sends seq_and seq_or set shared size \
    skip stable suspend suspendable sync task then to tree trigger true try type unless until use \
    var when where while with world";

pub enum Completion<'a> {
    Keyword(&'static str),
    Name(&'a Symbol),
}

impl Analysis {
    /// For a cursor at this byte of the first file. The editor filters them by what is typed.
    pub fn completions(&self, offset: u32) -> Vec<Completion<'_>> {
        let Some(before) = self.words_before(offset) else {
            return Vec::new();
        };
        let (index, values) = (&self.index, Space::Value);
        let agent = |name: &str| index.agent_scope(&name.into());
        let mut scope = self.scope_at(offset);
        let (spaces, keywords) = match before[..] {
            [.., "from", name, "."] if let Some(own) = agent(name) => {
                scope = own;
                (vec![Kind::Goal.space()], "")
            }
            [.., name, "."] if let Some(own) = agent(name) => {
                scope = own;
                (vec![values, Kind::Message.space()], "")
            }
            [.., "."] => (vec![Kind::Field.space()], ""),
            [.., "do"] => (vec![Kind::Action.space()], ""),
            [.., "use"] => (vec![Kind::Tree.space()], ""),
            [.., "from"] => (vec![Kind::Agent.space()], "world"),
            [.., "on"] => (vec![Kind::Message.space()], "suspend resume abort"),
            [.., "send" | "raise" | "sends" | "receives"] => (vec![Kind::Message.space()], ""),
            _ => (
                vec![values, Kind::Type.space(), Kind::Agent.space()],
                KEYWORDS,
            ),
        };
        let mut names = BTreeMap::new();
        for ((space, name), &symbol) in index.visible(scope).flat_map(|it| &it.names) {
            if let Some(rank) = spaces.iter().position(|wanted| wanted == space) {
                names.entry((rank, name)).or_insert(&index.symbols[symbol]);
            }
        }
        let names = names.into_values().map(Completion::Name);
        names
            .chain(keywords.split_whitespace().map(Completion::Keyword))
            .collect()
    }

    /// The last few tokens before the word that is being typed. `None` in a comment.
    fn words_before(&self, offset: u32) -> Option<Vec<&str>> {
        let text = self.sources.files().first()?.text.get(..offset as usize)?;
        let mut lexed = lexer::lex(FileId(0), text);
        if lexed.comments.last().is_some_and(|it| it.end == offset) && !text.ends_with("*/") {
            return None;
        }
        lexed.tokens.pop();
        lexed
            .tokens
            .pop_if(|last| last.kind == Token::Name && last.span.end == offset);
        let last = &lexed.tokens[lexed.tokens.len().saturating_sub(3)..];
        Some(last.iter().map(|token| &text[token.span.range()]).collect())
    }

    /// A scope is opened after those around it.
    fn scope_at(&self, offset: u32) -> usize {
        let mut scopes = self.index.scopes.iter().map(|scope| scope.span);
        let holds = |span: gdt_core::source::Span| {
            span.file == FileId(0) && span.start < offset && offset <= span.end
        };
        scopes.rposition(holds).unwrap_or(GLOBAL)
    }
}
