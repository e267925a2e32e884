//! What a design declares for the trees that it imports: types of keys, and what leaves do.

use gdt_core::source::{Sources, Span};
use gdt_core::syntax::ast::{self, Clause, Item, ItemKind, TypeKind};
use gdt_core::syntax::lexer::{self, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::design::{Names, identifier};
use crate::script::Sort;
use crate::tree::{Key, Node};

/// As one agent sees it.
#[derive(Default)]
pub struct Contract {
    variables: FxHashMap<String, Sort>,
    constants: FxHashMap<String, Sort>,
    bindings: FxHashMap<String, Binding>,
    /// The words of each def.
    defs: FxHashMap<String, Vec<String>>,
    /// The variables that the world may change.
    sensors: Vec<String>,
}

pub struct Binding {
    pub name: String,
    pub span: Span,
    pub target: Target,
    pub parameters: Vec<(String, Sort)>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Condition,
    Action { can_fail: bool },
    Long { can_fail: bool },
}

/// The tokens at this place, as they are spelt.
pub fn words(sources: &Sources, span: Span) -> Vec<String> {
    let text = sources.text(span);
    let spelling = |token: &lexer::Token| match token.kind {
        Kind::Prime => "'".to_owned(),
        _ => text[token.span.range()].to_owned(),
    };
    lexer::lex(span.file, text)
        .tokens
        .iter()
        .map(spelling)
        .collect()
}

impl Contract {
    /// `globals` are the items of all files, and `own` those of the agent.
    pub fn new(globals: &[&Item], own: &[Item], sources: &Sources, names: &mut Names) -> Contract {
        let shared = globals.iter().flat_map(|item| match &item.kind {
            ItemKind::Environment(inner) => inner.iter().map(|it| (it, true)).collect(),
            _ => vec![(*item, false)],
        });
        let mut contract = Contract::default();
        for (item, is_world) in shared.chain(own.iter().map(|it| (it, false))) {
            let sort = |ty| sort_of(ty, globals, 0);
            let binding = |name: &ast::Ident, binders: &[ast::Binder], target| Binding {
                name: name.text.to_string(),
                span: name.span,
                target,
                parameters: binders
                    .iter()
                    .map(|it| (it.name.text.to_string(), sort_of(&it.ty, globals, 0)))
                    .collect(),
            };
            match &item.kind {
                ItemKind::Const(binder, _) | ItemKind::Param(binder, _) => {
                    contract
                        .constants
                        .insert(binder.name.text.to_string(), sort(&binder.ty));
                }
                ItemKind::Enum(_, values) => {
                    let sort = enumeration(values);
                    contract.constants.extend(
                        values
                            .iter()
                            .map(|it| (it.0.text.to_string(), sort.clone())),
                    );
                }
                ItemKind::Variables(declared) => {
                    for name in declared.names.iter().map(|name| name.text.to_string()) {
                        contract.sensors.extend(
                            (is_world && !declared.shared && !declared.ghost).then(|| name.clone()),
                        );
                        contract.variables.insert(name, sort(&declared.ty));
                    }
                }
                ItemKind::Def(name, binders, body) => {
                    contract
                        .defs
                        .insert(name.text.to_string(), words(sources, body.span));
                    let entry = contract.bindings.entry(name.text.to_string());
                    entry.or_insert_with(|| binding(name, binders, Target::Condition));
                }
                ItemKind::Action(action) => {
                    let fails = |it: &Item| {
                        matches!(
                            it.kind,
                            ItemKind::Clause(Clause::Gpf | Clause::FailsWhen, _)
                        )
                    };
                    let can_fail = action.items.iter().any(fails);
                    let target = if action.is_long {
                        Target::Long { can_fail }
                    } else {
                        Target::Action { can_fail }
                    };
                    let bound = binding(&action.name, &action.parameters, target);
                    names.actions.reserve(&bound.name);
                    contract.bindings.insert(bound.name.clone(), bound);
                }
                _ => {}
            }
        }
        let values = contract
            .variables
            .keys()
            .chain(contract.constants.keys())
            .chain(contract.defs.keys());
        values.for_each(|name| names.values.reserve(name));
        contract
    }

    /// The type of the variable or the constant that the key is.
    pub fn sort_of(&self, key: &Key) -> Option<&Sort> {
        let variable = self.variables.get(&key.name).filter(|_| key.is_global);
        variable.or(self
            .constants
            .get(&key.name)
            .filter(|_| self.is_constant(key)))
    }

    /// As the engine has it, a constant hides a key of its name from scripts, but not from ports.
    pub fn is_constant(&self, key: &Key) -> bool {
        self.constants.contains_key(&key.name) && !key.has_entry && key.initial.is_none()
    }

    /// By its `name`, or else by its type.
    pub fn binding(&self, leaf: &Node) -> Option<&Binding> {
        leaf.name
            .iter()
            .chain([&leaf.id])
            .find_map(|name| self.bindings.get(&identifier(name)))
    }

    pub fn parameter_sorts(&self, action: &str) -> Vec<Sort> {
        self.bindings[action]
            .parameters
            .iter()
            .map(|it| it.1.clone())
            .collect()
    }

    /// These words, with those of the defs that they mention, directly or not.
    pub fn expanded(&self, mut waiting: Vec<String>) -> FxHashSet<String> {
        let mut seen = FxHashSet::default();
        while let Some(word) = waiting.pop() {
            if !seen.contains(&word) {
                waiting.extend(self.defs.get(&word).into_iter().flatten().cloned());
                seen.insert(word);
            }
        }
        seen
    }

    /// The variables among these words that the world may change.
    pub fn sensors_among(&self, words: Vec<String>) -> Vec<String> {
        let words = self.expanded(words);
        self.sensors
            .iter()
            .filter(|name| words.contains(*name))
            .cloned()
            .collect()
    }
}

fn enumeration(values: &[(ast::Ident, Option<String>)]) -> Sort {
    Sort::Enum(values.iter().map(|it| it.0.text.to_string()).collect())
}

/// `depth` guards against types that are defined by each other, which the checker refuses later.
fn sort_of(ty: &ast::Type, globals: &[&Item], depth: usize) -> Sort {
    let name = match &*ty.kind {
        TypeKind::Named(name) if depth <= globals.len() => &*name.text,
        TypeKind::Range(..) => return Sort::Int,
        TypeKind::Named(_) | TypeKind::Array(..) | TypeKind::Set(_) => return Sort::Other,
    };
    let declared = |item: &&Item| match &item.kind {
        ItemKind::Type(alias, ty) if *alias.text == *name => Some(sort_of(ty, globals, depth + 1)),
        ItemKind::Enum(own, values) if *own.text == *name => Some(enumeration(values)),
        _ => None,
    };
    match name {
        "bool" => Sort::Bool,
        "int" | "nat" => Sort::Int,
        "real" => Sort::Real,
        _ => globals.iter().find_map(declared).unwrap_or(Sort::Other),
    }
}
