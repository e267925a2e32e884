//! Renaming, which is tried out before it is offered.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::diagnostic::Severity;
use gdt_core::source::{FileId, Span};
use gdt_core::syntax::lexer::{Kind, lex};

use super::{Analysis, Buffers, identity};

/// For each file's name, its text and the bytes in it to replace.
pub type Edits = BTreeMap<String, (String, BTreeSet<(u32, u32)>)>;

/// Renames what is named at this byte of `asked`, there and in each of the other designs that
/// imports its declaration. The error is a sentence for the user.
pub fn rename(
    asked: &Analysis,
    others: &[&Analysis],
    buffers: &Buffers,
    offset: u32,
    new_name: &str,
) -> Result<Edits, String> {
    let (_, symbol) = asked
        .symbol_at(offset)
        .ok_or("nothing here can be renamed")?;
    let tokens = lex(FileId(0), new_name).tokens;
    if !matches!(tokens[..], [one, _] if one.kind == Kind::Name && one.span.range().len() == new_name.len())
    {
        return Err(format!("`{new_name}` is not a name"));
    }
    let home = &asked.sources.file(symbol.span.file).name;
    let affected = [asked].into_iter().chain(others.iter().copied());
    let affected: Vec<_> = affected
        .filter_map(|it| Some((it, it.file(home)?)))
        .collect();
    let mut edits = Edits::new();
    for &(analysis, file) in &affected {
        if analysis.design.is_none() {
            let name = &analysis.sources.file(FileId(0)).name;
            return Err(format!(
                "`{name}` has errors, so a mention could be missed; mend them first"
            ));
        }
        for span in analysis.mentions(Span {
            file,
            ..symbol.span
        }) {
            let source = analysis.sources.file(span.file);
            let new = || (source.text.clone(), BTreeSet::new());
            let (_, places) = edits.entry(identity(&source.name)).or_insert_with(new);
            places.insert((span.start, span.end));
        }
    }
    let mut edited = buffers.clone();
    for (name, (text, places)) in &edits {
        let mut text = text.clone();
        for &(start, end) in places.iter().rev() {
            text.replace_range(start as usize..end as usize, new_name);
        }
        edited.insert(name, &text);
    }
    for (before, _) in affected {
        let after = Analysis::new(&before.sources.file(FileId(0)).name, &edited);
        same_meaning(before, &after)
            .map_err(|why| format!("cannot rename to `{new_name}`: {why}"))?;
    }
    Ok(edits)
}

fn same_meaning(before: &Analysis, after: &Analysis) -> Result<(), String> {
    if let Some(error) = after
        .diagnostics
        .iter()
        .find(|it| it.severity == Severity::Error)
    {
        return Err(error.message.clone());
    }
    let [old, new] = [before, after].map(|it| it.names.mentions.iter().map(|(_, symbol)| symbol));
    match old.eq(new) {
        true => Ok(()),
        false => Err("some mention would then mean something else".into()),
    }
}
