//! `save` and `restore`. The bytes are a stored format: a change to what is written here, or to the
//! states and the memory of a controller, makes it refuse the states that users have saved.

use gdt_core::design::*;
use gdt_core::print;
use gdt_core::source::FileId;
use gdt_core::syntax::lexer::{Kind, lex};

use super::start::own_variables;
use super::store::{Key, Store};
use super::threads::phase_variant;
use crate::automaton::Phase;
use crate::rust::layout::{Function, Stmt, bind, constant, container, line, list};
use crate::rust::model::Model;
use crate::rust::shared::open_parameters;

const SAVE: &str = include_str!("../../../templates/saved.rs");
/// The magic number, the version, the fingerprints and the checksum.
const FRAME_BYTES: usize = 4 + 4 + 3 * 8 + 4;

/// What a saved state holds of a controller's memory. A monitor keeps more, and saves just this.
pub type Layout = Vec<Key>;

pub fn layout(store: &Store) -> Layout {
    // An assignment is made within the call that begins it, and the state tells of the start.
    store
        .keys()
        .into_iter()
        .filter(|&key| key != Key::Assigning && key != Key::Started)
        .collect()
}

/// `states` are the paths of all the variants of `State`, and `unstarted` that of one that comes
/// only before the first step.
pub fn items(
    model: &Model,
    store: &Store,
    agent: &Agent,
    states: &[String],
    layout: &Layout,
    unstarted: Option<String>,
) -> Vec<String> {
    let design = model.design;
    let typed = |path: String, ty| (path, model.rust_type(ty));
    let own = own_variables(design, agent);
    let params = open_parameters(model).map(|(_, p, name)| typed(format!("params.{name}"), &p.ty));
    let fields: Vec<(String, String)> = params
        .chain(agent.id.map(|id| typed("id".into(), &design[id].ty)))
        .chain([("state".into(), "State".into())])
        .chain(
            own.iter()
                .map(|var| typed(format!("own.{}", model.fields[var]), &design[*var].ty)),
        )
        .chain(
            layout
                .iter()
                .map(|&key| (store.field(key), store.rust_type(key))),
        )
        .collect();
    let bytes: usize = fields.iter().map(|field| size(model, &field.1)).sum();
    let transfers = fields
        .iter()
        .map(|field| line(format!("tape.field(&mut self.{});", field.0)));
    let id = agent.id.map(|id| model.rust_type(&design[id].ty));
    let has_started = unstarted.map_or("true".into(), |state| format!("agent.state != {state}"));
    let has_started = store.has(Key::Started).then_some(has_started);
    let methods = [
        constant(
            1,
            "The length of a saved state.",
            "pub const SAVED_BYTES: usize",
            line((FRAME_BYTES + bytes).to_string()),
        ),
        SAVE.into(),
        restore(id, has_started).render(1),
        blank(model, store, agent, &own).render(1),
        transfer(transfers.collect()).render(1),
    ];
    let types = fields.iter().map(|field| field.1.as_str());
    let fingerprints = [
        fingerprint([model.fingerprint.as_str(), &agent.name.text]),
        fingerprint(constants(design).iter().map(String::as_str)),
        fingerprint(states.iter().map(String::as_str).chain(types)),
    ];
    let mut items = Vec::from([
        container("Saving and restoring.", "impl Controller", &methods),
        list(
            0,
            "",
            "const FINGERPRINTS: saving::Fingerprints",
            &fingerprints,
        ),
    ]);
    items.extend(enumeration("State", states));
    if !store.phase.is_empty() {
        let phases = Phase::ALL.map(|phase| format!("Self::{}", phase_variant(phase).0));
        let thread = transfer(vec![line("tape.option(self, State::Halted);")]).render(1);
        items.extend(enumeration(&store.phase, &phases));
        items.push(container(
            "",
            "impl saving::Stored for Option<State>",
            &[thread],
        ));
    }
    for selector in store.selectors.values() {
        let paths = selector.variants.iter().map(|v| format!("Self::{}", v.1));
        items.extend(enumeration(&selector.name, &Vec::from_iter(paths)));
    }
    items
}

/// Gives a generated enum a list of its values, by which it is stored.
fn enumeration(name: &str, paths: &[String]) -> [String; 2] {
    let all = list(
        1,
        "",
        &format!("const EACH: [Self; {}]", paths.len()),
        paths,
    );
    [
        container("", &format!("impl {name}"), &[all]),
        stored(name, "EACH"),
    ]
}

/// For an enum whose constant `all` lists its values.
pub fn stored(name: &str, all: &str) -> String {
    let method = transfer(vec![line(format!("tape.one_of(self, &Self::{all});"))]).render(1);
    container("", &format!("impl saving::Stored for {name}"), &[method])
}

/// `id` is the type of a family's ids.
fn restore(id: Option<String>, has_started: Option<String>) -> Function {
    let id = id.map(|ty| format!("id: {ty}"));
    let parameters = ["params: Parameters"]
        .into_iter()
        .chain(id.as_deref())
        .chain(["bytes: &[u8]"]);
    let is_same_id = if id.is_some() {
        " && agent.id == id"
    } else {
        ""
    };
    let arms = [
        ("true", "Ok(agent)"),
        ("false", "Err(RestoreError::OtherParameters)"),
    ];
    let mut body = vec![
        line("let mut agent = Self::blank(params);"),
        line("saving::restore(bytes, FINGERPRINTS, |tape| agent.transfer(tape))?;"),
    ];
    let flag = || "agent.memory.has_started.0".into();
    body.extend(has_started.map(|value| Stmt::Assign(flag(), Box::new(line(value)))));
    body.push(Stmt::Match(
        format!("agent.params == params{is_same_id}"),
        arms.map(|arm| (line(arm.0), vec![line(arm.1)])).into(),
    ));
    Function::new(
        "pub fn restore",
        &Vec::from_iter(parameters),
        "Result<Self, RestoreError>",
        body,
    )
    .doc(
        "The controller that saved these bytes, if it had this design and these arguments.\n\n\
        It counts on having its [`Self::locks`] again.",
    )
}

fn transfer(body: Vec<Stmt>) -> Function {
    Function::new(
        "fn transfer",
        &["&mut self", "tape: &mut saving::Tape<'_>"],
        "",
        body,
    )
}

fn blank(model: &Model, store: &Store, agent: &Agent, own: &[VarId]) -> Function {
    let design = model.design;
    let zeros = own
        .iter()
        .map(|var| (model.fields[var].clone(), model.zero(&design[*var].ty)));
    let id = agent.id.map(|id| model.zero(&design[id].ty));
    let fields = [
        Some(("params", "params")),
        id.as_deref().map(|id| ("id", id)),
        Some(("own", "own")),
        Some(("state", "State::Halted")),
        Some(("memory", "Memory::EMPTY")),
        store
            .is_watched
            .then_some(("watch", "watching::Watch::new(true)")),
    ];
    let fields = fields
        .into_iter()
        .flatten()
        .map(|(a, b)| (a.into(), b.into()));
    let body = vec![
        bind("own", Stmt::Struct("Variables".into(), zeros.collect())),
        Stmt::Struct("Self".into(), fields.collect()),
    ];
    Function::new("fn blank", &["params: Parameters"], "Self", body)
}

/// How many bytes `templates/saving.rs` takes for a value of this Rust type.
fn size(model: &Model, ty: &str) -> usize {
    let locks = 8 * (model.environment.len() / 64 + 1);
    let array = ty
        .strip_prefix('[')
        .and_then(|ty| ty.strip_suffix(']')?.rsplit_once("; "));
    match (array, ty) {
        (Some((cell, count)), _) => size(model, cell).saturating_mul(count.parse().unwrap_or(0)),
        (_, "bool" | "u8") => 1,
        (_, "i64" | "u64" | "f64") => 8,
        (_, "Option<State>") => 5,
        (_, "Locks") => locks,
        (_, "Ledger") => 2 * locks,
        _ => 4,
    }
}

fn constants(design: &Design) -> Vec<String> {
    let fixed = design.params.iter().filter_map(|param| {
        let value = print::value(design, param.fixed.as_ref()?);
        Some(format!("{} = {value}", param.name.text))
    });
    fixed.collect()
}

fn digest<'t>(parts: impl IntoIterator<Item = &'t str>) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(&[0]);
    }
    hasher.finalize()
}

fn fingerprint<'t>(parts: impl IntoIterator<Item = &'t str>) -> String {
    format!("0x{}", &digest(parts).to_hex()[..16])
}

/// A hash of the design's tokens, which its comments, layout and choice of symbols do not change.
pub fn design_fingerprint(design: &Design) -> String {
    let mut words = Vec::new();
    for (position, file) in (0..).zip(design.sources.files()) {
        let tokens = lex(FileId(position), &file.text).tokens;
        for pair in tokens.windows(2) {
            let text = design.sources.text(pair[0].span);
            words.push(match (pair[0].kind, pair[1].kind) {
                // Whether a list ends in a comma is layout.
                (Kind::Comma, Kind::CloseBrace | Kind::CloseBracket | Kind::CloseParen) => continue,
                (Kind::Name | Kind::Int | Kind::Real | Kind::Text, _) => text.into(),
                (symbol, _) => format!("<{symbol:?}>"),
            });
        }
    }
    digest(words.iter().map(String::as_str))
        .to_hex()
        .to_string()
}
