//! What each name in a text stands for, as the checker resolved it.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::source::{FileId, Sources, Span};
use crate::syntax::ast::Ident;
use crate::syntax::lexer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Constant,
    Variable,
    /// An argument, a quantified or picked value, an index or an id.
    Binder,
    Def,
    EnumValue,
    Type,
    Field,
    Agent,
    Behaviour,
    Action,
    Tree,
    Goal,
    Message,
    Property,
    Claim,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Arc<str>,
    pub kind: Kind,
    /// Of its name, and of its whole declaration.
    pub span: Span,
    pub extent: Span,
    pub doc: Option<String>,
    /// The position of the symbol that it is declared in.
    pub parent: Option<usize>,
    /// The text in which it can be named. `None` is all of every file.
    pub visible_in: Option<Span>,
}

/// In a text with errors, a mention is missing if an error kept the checker from it.
#[derive(Debug, Default)]
pub struct Names {
    /// Each comes after what it is declared in.
    pub symbols: Vec<Symbol>,
    /// In source order, each with the position of its symbol. A declaration is a mention too.
    pub mentions: Vec<(Span, usize)>,
    /// Each `import`, with its path.
    pub imports: Vec<(String, Span)>,
}

impl Names {
    /// A cursor just after a name is at it.
    pub fn mention_at(&self, file: FileId, offset: u32) -> Option<(Span, usize)> {
        let after = self
            .mentions
            .partition_point(|(span, _)| (span.file, span.start) <= (file, offset));
        let (span, symbol) = *self.mentions[..after].last()?;
        (span.file == file && offset <= span.end).then_some((span, symbol))
    }
}

/// Takes the checker's notes, in any order and with repeats. The default one ignores them.
#[derive(Default)]
pub(crate) struct Recorder {
    pub is_on: bool,
    /// Each declaration by its extent. `None` is a construct with no name that ends its binders.
    regions: Vec<(Span, Option<Symbol>)>,
    /// Each mention, and the name in the declaration that it means.
    references: Vec<(Span, Span)>,
    /// Each text in quotes, and the statement that reads so.
    quotations: Vec<(Span, Span)>,
    imports: Vec<(String, Span)>,
}

impl Recorder {
    pub fn on() -> Self {
        Self {
            is_on: true,
            ..Self::default()
        }
    }

    pub fn declare(&mut self, name: &Ident, kind: Kind, extent: Span, doc: Option<&str>) {
        if self.is_on {
            let symbol = Symbol {
                name: name.text.clone(),
                kind,
                span: name.span,
                extent,
                doc: doc.map(str::to_owned),
                parent: None,
                visible_in: None,
            };
            self.regions.push((extent, Some(symbol)));
        }
    }

    /// The binders that are declared in this text cannot be named outside it.
    pub fn confine(&mut self, text: Span) {
        if self.is_on {
            self.regions.push((text, None));
        }
    }

    pub fn refer(&mut self, mention: Span, declared: Span) {
        if self.is_on {
            self.references.push((mention, declared));
        }
    }

    /// The names in the quotes mean what they do in the statement.
    pub fn quote(&mut self, quotation: Span, statement: Span) {
        if self.is_on {
            self.quotations.push((quotation, statement));
        }
    }

    pub fn import(&mut self, path: &str, span: Span) {
        self.imports.push((path.to_owned(), span));
    }

    pub fn finish(mut self, sources: &Sources) -> Names {
        // What is generated from XML has its places there, but no names.
        let is_xml = Vec::from_iter(sources.files().iter().map(|it| it.is_xml()));
        let is_written = |span: Span| !is_xml[span.file.0 as usize];
        self.regions.retain(|it| is_written(it.0));
        self.references
            .retain(|it| is_written(it.0) && is_written(it.1));
        let order = |(extent, symbol): &(Span, Option<Symbol>)| {
            let name = symbol.as_ref().map(|symbol| symbol.span);
            (extent.file, extent.start, Reverse(extent.end), name)
        };
        self.regions.sort_by_key(order);
        self.regions.dedup_by_key(|region| order(region));
        let mut symbols: Vec<Symbol> = Vec::new();
        // The regions around the present one, each with the innermost symbol there.
        let mut around: Vec<(Span, Option<usize>)> = Vec::new();
        for (extent, symbol) in self.regions {
            around.retain(|(outer, _)| outer.file == extent.file && extent.end <= outer.end);
            let (region, parent) = around.last().copied().unzip();
            let parent = parent.flatten();
            let Some(symbol) = symbol else {
                around.push((extent, parent));
                continue;
            };
            // These share their extent with others, as in `var x, y: int`.
            if !matches!(symbol.kind, Kind::Variable | Kind::Binder | Kind::Field) {
                around.push((extent, Some(symbols.len())));
            }
            symbols.push(Symbol {
                parent,
                visible_in: region
                    .filter(|_| !matches!(symbol.kind, Kind::EnumValue | Kind::Field)),
                ..symbol
            });
        }
        let positions: FxHashMap<Span, usize> = symbols.iter().map(|it| it.span).zip(0..).collect();
        let references = self.references.iter();
        let mut mentions: Vec<_> = references
            .filter_map(|(mention, declared)| Some((*mention, *positions.get(declared)?)))
            .chain(positions.iter().map(|(&span, &symbol)| (span, symbol)))
            .collect();
        let meanings = FxHashMap::from_iter(mentions.iter().copied());
        for (quotation, statement) in self.quotations {
            let pairs = words(sources, quotation).zip(words(sources, statement));
            mentions.extend(pairs.filter_map(|(copy, word)| Some((copy, *meanings.get(&word)?))));
        }
        mentions.sort_unstable();
        mentions.dedup_by_key(|(span, _)| *span);
        Names {
            symbols,
            mentions,
            imports: self.imports,
        }
    }
}

/// The names and keywords in a text, which may be in quotes.
fn words(sources: &Sources, span: Span) -> impl Iterator<Item = Span> + use<> {
    let text = sources.text(span).trim_start_matches(['"', '“']);
    let start = span.end - text.len() as u32;
    let tokens = lexer::lex(span.file, text.trim_end_matches(['"', '”'])).tokens;
    let words = tokens.into_iter().filter(|it| it.kind == lexer::Kind::Name);
    words.map(move |word| Span {
        start: start + word.span.start,
        end: start + word.span.end,
        ..span
    })
}
