//! The words that may stand at a place.

use std::collections::BTreeMap;

use gdt_core::source::{FileId, Span};
use gdt_core::syntax::lexer::{self, Kind as Token};

use super::{Analysis, Kind, Symbol};

const KEYWORDS: &str = "abort abortable abs achieved action after agent always and array assert assume at await \
    before behaviour bool cancel case changes check const continuing count decreases def desires \
    do does during else enum env environment event eventually exists failed fails false finished \
    for forall from ghost goal gpf guard if import in init inside int intends interrupted \
    invariant iter language lazy leads_to locked long mailbox max message min nat ns of old on \
    ontology or order par param pending pick plan post pre priority probability property race \
    raise react real receives record release rely respond resume running sees send sends seq_and \
    seq_or set shared size skip sleep stable start steps suspend suspendable suspended sync task \
    then to tree trigger true try type unless until use var when where while with within world";

/// These share a name space.
const VALUES: [Kind; 5] = [
    Kind::Constant,
    Kind::Variable,
    Kind::Binder,
    Kind::Def,
    Kind::EnumValue,
];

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
        let extent = |kind: Kind, name: &str| {
            let mut symbols = self.symbols().iter();
            let found = symbols.find(|it| it.kind == kind && &*it.name == name);
            found.map(|symbol| symbol.extent)
        };
        let agent = |name: &str| extent(Kind::Agent, name);
        let cursor = Span {
            file: FileId(0),
            start: offset.saturating_sub(1),
            end: offset,
        };
        let with_values = |others: &[Kind]| [&VALUES, others].concat();
        let mut owner = None;
        let (kinds, keywords) = match before[..] {
            [.., "from", name, "."] if let Some(agent) = agent(name) => {
                owner = Some(agent);
                (vec![Kind::Goal], "")
            }
            [.., name, "."] if let Some(agent) = agent(name) => {
                owner = Some(agent);
                (with_values(&[Kind::Message]), "")
            }
            [.., name, "."] if let Some(enumeration) = extent(Kind::Type, name) => {
                let values = self
                    .symbols()
                    .iter()
                    .filter(|it| it.kind == Kind::EnumValue);
                let own = values.filter(|value| holds(enumeration, value.span));
                return own.map(Completion::Name).collect();
            }
            [.., "."] => (vec![Kind::Field], ""),
            [.., "do"] => (vec![Kind::Action], ""),
            [.., "use"] => (vec![Kind::Tree], ""),
            [.., "from"] => (vec![Kind::Agent], "world"),
            [.., "on"] => (vec![Kind::Message], "suspend resume abort"),
            [.., "send" | "raise" | "sends" | "receives"] => (vec![Kind::Message], ""),
            _ => (with_values(&[Kind::Type, Kind::Agent]), KEYWORDS),
        };
        let can_be_named = |symbol: &Symbol| match (owner, symbol.visible_in) {
            (Some(agent), _) if symbol.kind == Kind::Goal => holds(agent, symbol.span),
            (Some(_), None) => symbol.kind == Kind::Message,
            (Some(agent), Some(region)) => region == agent,
            (None, region) => region.is_none_or(|region| holds(region, cursor)),
        };
        let mut offered = Vec::from_iter(self.symbols());
        offered.retain(|symbol| kinds.contains(&symbol.kind) && can_be_named(symbol));
        // Outermost first, so that a name takes the place of one that it hides.
        offered.sort_by_key(|symbol| symbol.visible_in);
        let space = |kind: Kind| (!VALUES.contains(&kind)).then_some(kind as u8);
        let named = offered
            .into_iter()
            .map(|it| ((space(it.kind), &it.name), it));
        let mut names = BTreeMap::new();
        names.extend(named);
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
}

fn holds(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
}
