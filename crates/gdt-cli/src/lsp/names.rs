//! The requests that are about names: definition, references, rename, completion and outline.

use gdt_engine::internal::core::source::{FileId, Span};
use gdt_engine::internal::editor::{self, Analysis, Completion, Kind, Symbol};
use lsp_server::ErrorCode;
use lsp_types::{CompletionItemKind as Item, Range, SymbolKind};
use serde_json::{Map, Value, json};

use super::positions::Lines;
use super::server::{Document, Reply, Server, read};

pub fn location(server: &Server, analysis: &Analysis, span: Span) -> Option<Value> {
    let file = analysis.sources.files().get(span.file.0 as usize)?;
    let range = Lines::new(&file.text, server.encoding).range(span);
    Some(json!({ "uri": server.uri(&file.name)?, "range": range }))
}

pub fn definition(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let (analysis, offset) = (&document.analysis, server.cursor(document, parameters)?);
    let found = analysis.symbol_at(offset);
    Ok(json!(found.and_then(|(_, symbol)| location(
        server,
        analysis,
        symbol.span
    ))))
}

pub fn references(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let (analysis, offset) = (&document.analysis, server.cursor(document, parameters)?);
    let Some((_, symbol)) = analysis.symbol_at(offset) else {
        return Ok(Value::Null);
    };
    let mut spans = analysis.mentions(symbol.span);
    spans
        .retain(|&span| span != symbol.span || parameters["context"]["includeDeclaration"] == true);
    let locations = spans
        .into_iter()
        .filter_map(|span| location(server, analysis, span));
    Ok(json!(Vec::from_iter(locations)))
}

pub fn prepare_rename(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let found = document
        .analysis
        .symbol_at(server.cursor(document, parameters)?);
    Ok(json!(
        found.map(|(span, _)| server.lines(document).range(span))
    ))
}

pub fn rename(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let (offset, name): (_, String) = (
        server.cursor(document, parameters)?,
        read(&parameters["newName"])?,
    );
    let others = server
        .documents
        .values()
        .filter(|it| it.uri != document.uri);
    let others: Vec<&Analysis> = others.map(|it| &it.analysis).collect();
    let refuse = |why| (ErrorCode::RequestFailed, why);
    let edits = editor::rename(&document.analysis, &others, &server.buffers, offset, &name)
        .map_err(refuse)?;
    let mut changes = Map::new();
    for (file, (text, places)) in edits {
        let uri = server
            .uri(&file)
            .ok_or_else(|| refuse(format!("cannot edit `{file}`")))?;
        let lines = Lines::new(&text, server.encoding);
        let range = |(start, end)| Range::new(lines.position(start), lines.position(end));
        let each = places
            .into_iter()
            .map(|it| json!({ "range": range(it), "newText": name }));
        changes.insert(uri, each.collect());
    }
    Ok(json!({ "changes": changes }))
}

pub fn completions(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let all = document
        .analysis
        .completions(server.cursor(document, parameters)?);
    let item = |completion| match completion {
        Completion::Keyword(word) => {
            json!({ "label": word, "kind": Item::KEYWORD, "sortText": format!("2{word}") })
        }
        Completion::Name(Symbol {
            name, kind, doc, ..
        }) => {
            let (detail, icon, _) = looks(*kind);
            json!({ "label": &**name, "kind": icon, "detail": detail, "documentation": doc, "sortText": format!("1{name}") })
        }
    };
    Ok(all.into_iter().map(item).collect())
}

/// Nested or, for an editor that cannot show that, flat.
pub fn outline(server: &Server, document: &Document, _: &Value) -> Reply {
    let (symbols, lines) = (document.analysis.symbols(), server.lines(document));
    let wishes = server
        .client
        .text_document
        .as_ref()
        .and_then(|it| it.document_symbol.as_ref());
    let nests = wishes.is_some_and(|it| it.hierarchical_document_symbol_support == Some(true));
    let (mut children, mut top) = (vec![Vec::new(); symbols.len()], Vec::new());
    // Backwards, since a symbol comes after its parent.
    for (position, symbol) in symbols.iter().enumerate().rev() {
        if symbol.span.file != FileId(0) || symbol.kind == Kind::Binder {
            continue;
        }
        let ((detail, _, icon), range) = (looks(symbol.kind), lines.range(symbol.extent));
        let mut entry = json!({ "name": &*symbol.name, "kind": icon });
        if nests {
            (entry["detail"], entry["range"]) = (json!(detail), json!(range));
            entry["selectionRange"] = json!(lines.range(symbol.span));
            entry["children"] = children[position].drain(..).rev().collect();
        } else {
            entry["location"] = json!({ "uri": document.uri, "range": range });
        }
        let parent = symbol.parent.filter(|_| nests);
        parent.map_or(&mut top, |it| &mut children[it]).push(entry);
    }
    Ok(top.into_iter().rev().collect())
}

fn looks(kind: Kind) -> (&'static str, Item, SymbolKind) {
    match kind {
        Kind::Constant => ("constant", Item::CONSTANT, SymbolKind::CONSTANT),
        Kind::Variable => ("variable", Item::VARIABLE, SymbolKind::VARIABLE),
        Kind::Binder => ("value", Item::VALUE, SymbolKind::VARIABLE),
        Kind::Def => ("def", Item::FUNCTION, SymbolKind::FUNCTION),
        Kind::EnumValue => ("enum value", Item::ENUM_MEMBER, SymbolKind::ENUM_MEMBER),
        Kind::Type => ("type", Item::STRUCT, SymbolKind::STRUCT),
        Kind::Field => ("field", Item::FIELD, SymbolKind::FIELD),
        Kind::Agent => ("agent", Item::CLASS, SymbolKind::CLASS),
        Kind::Behaviour => ("behaviour", Item::MODULE, SymbolKind::NAMESPACE),
        Kind::Action => ("action", Item::METHOD, SymbolKind::METHOD),
        Kind::Tree => ("tree", Item::MODULE, SymbolKind::MODULE),
        Kind::Goal => ("goal", Item::REFERENCE, SymbolKind::OBJECT),
        Kind::Message => ("message", Item::EVENT, SymbolKind::EVENT),
        Kind::Property => ("property", Item::PROPERTY, SymbolKind::PROPERTY),
        Kind::Claim => ("claim", Item::PROPERTY, SymbolKind::BOOLEAN),
    }
}
