//! Saved states, which are the same bytes in every language. They are a stored format.
//!
//! The bytes are `gdts`, the version, three fingerprints, the fields, and a CRC-32 of all that.
//! The fingerprints are of the design and the agent, of the parameters that became constants, and
//! of the layout. The fields are the open parameters, the id, the state, the agent's variables and
//! its memory in the order of its keys. Numbers are little-endian.

mod version_1;

use std::rc::Rc;

use gdt_automata::automaton::{Automaton, Op, Pause, Slot, ThreadId};
use gdt_core::design::Design;
use gdt_core::print;
use gdt_core::source::FileId;
use gdt_core::syntax::lexer::{Kind as Token, lex};

use super::agent::{Flow, Key, Store, called, performed, position};
use super::model::Func;
use super::writer::Writer;
use crate::ir::*;

const MAGIC: i64 = u32::from_le_bytes(*b"gdts") as i64;
const VERSION: i64 = 2;
/// The magic number, the version, the fingerprints and the checksum.
const FRAME_BYTES: usize = 4 + 4 + 3 * 8 + 4;
/// The CRC-32 of any bytes that end in their own.
const RESIDUE: i64 = 0x2144_df1c;

/// Writes the method that carries each field to a tape or from it, and notes their layout.
struct Carrier<'a> {
    store: &'a Store<'a>,
    w: Writer<'a>,
    bytes: usize,
    layout: Vec<String>,
}

/// How many bytes a state has, and the methods that write and read one.
pub fn functions(flow: &Flow, keys: &[Key], design: &str) -> (usize, [Func; 2]) {
    let (store, model) = (flow.store, flow.model);
    let (this, tape) = (&store.this, &model.common.tape);
    let mut carrier = Carrier {
        store,
        w: store.writer(),
        bytes: FRAME_BYTES,
        layout: Vec::new(),
    };
    carrier.fields(flow, keys);
    let Carrier {
        w, bytes, layout, ..
    } = carrier;
    let transfer = w.finish(Name::free("transfer")).fallible(&Type::Unit).doc("Carries each field to the tape or from it. It fails at a value that the field cannot hold.");
    let fingerprints = [
        fingerprint([design, &store.agent.name.text]),
        fingerprint(constants(model.design).iter().map(String::as_str)),
        fingerprint(layout.iter().map(String::as_str)),
    ];
    let carry = |value: Expr, bytes| Prim::Carry.call(&[tape, &value, &int(bytes)], Type::Int);
    let checksum = |length: &Expr| Prim::Checksum.call(&[tape, length], Type::Int);

    let mut w = store.writer();
    let [design, constants, layout] = fingerprints.map(int);
    let header = [
        ("design", &design),
        ("constants", &constants),
        ("layout", &layout),
    ];
    w.perform(w.helper("write header", "", header, |w, fingerprints| {
        [MAGIC, VERSION]
            .into_iter()
            .for_each(|it| w.perform(carry(int(it), 4)));
        fingerprints
            .iter()
            .for_each(|it| w.perform(carry(it.clone(), 8)));
    }));
    let copy = w.bind("copy", this.clone());
    w.attempt(|w| w.run(&transfer, &[(this, &copy)]), |_, _| {});
    let sum = w.bind("sum", checksum(&count(bytes - 4)));
    w.perform(carry(sum, 4));
    let write = w.finish("write_state").exposed(
        Access::Facade,
        &[(this, Pass::Shared), (tape, Pass::Mutable)],
    );

    let mut w = store.writer();
    let error = |name| model.words.restore_error.value(name).ordinal();
    let (first_layout, length) = (int(version_1::layout(store, keys)), count(bytes));
    let [design, constants, layout] = header;
    let expected = [
        design,
        constants,
        layout,
        ("first layout", &first_layout),
        ("bytes", &length),
    ];
    let doc = "Answers with the position of an error, or with -1.";
    let found = w.helper(
        "read header",
        doc,
        expected,
        |w, [design, constants, layout, first_layout, bytes]| {
            let length = w.bind("length", Prim::LengthOf.call(&[tape], Type::Int));
            w.give_if(
                length
                    .lt(&count(FRAME_BYTES))
                    .or(&checksum(&length).ne(&int(RESIDUE))),
                error("damaged"),
            );
            w.give_if(carry(int(0), 4).ne(&int(MAGIC)), error("damaged"));
            let version = w.bind("version", carry(int(0), 4));
            w.give_if(
                version.lt(&int(1)).or(&version.gt(&int(VERSION))),
                error("other_version"),
            );
            let layout = version.eq(&int(1)).select(first_layout, layout);
            for (expected, name) in [
                (design, "other_design"),
                (constants, "other_parameters"),
                (&layout, "other_version"),
            ] {
                w.give_if(carry(int(0), 8).ne(expected), error(name));
            }
            w.give_if(length.ne(bytes), error("damaged"));
            w.give(int(-1));
        },
    );
    let found = w.bind("error", found);
    w.give_if(found.ge(&int(0)), found);
    let identity = ["params"].into_iter().chain(store.agent.id.map(|_| "id"));
    let given = Vec::from_iter(identity.map(|name| (w.bind(name, this.get(name)), this.get(name))));
    w.attempt(|w| w.run(&transfer, &[]), |w, _| w.give(error("damaged")));
    given
        .iter()
        .for_each(|(given, saved)| w.give_if(given.ne(saved), error("other_parameters")));
    if store.has_scratch("has_started") {
        // Any other first state is also where the agent rests later.
        let comes_once = matches!(
            store.automaton[Automaton::START].op,
            Op::Pause(Pause::Start, _)
        );
        w.set(
            &this.get("has_started"),
            truth(!comes_once).or(&this.get("state").ne(&store.states.at(Automaton::START))),
        );
    }
    w.monitor(|w| w.set(&this.get("watch").get("is_restored"), truth(true)));
    w.give(int(-1));
    let read = w.finish("read_state").exposed(
        Access::Facade,
        &[(this, Pass::Mutable), (tape, Pass::Mutable)],
    );
    (bytes, [write.doc(""), read.doc(doc)])
}

impl<'a> Carrier<'a> {
    fn fields(&mut self, flow: &Flow, keys: &[Key]) {
        let (store, this) = (self.store, &self.store.this);
        self.value(&this.get("params"));
        store
            .agent
            .id
            .iter()
            .for_each(|_| self.value(&this.get("id")));
        for &id in &store.states.points {
            let action = performed(&store.automaton[id].op).map(|it| it.1.len());
            self.layout.push(format!(
                "rest of thread {} with {action:?} endings",
                store.automaton[id].thread.0
            ));
        }
        let tables = self.state_tables();
        self.state(&this.get("state"), None, tables.as_ref());
        self.value(&this.get("own"));
        let calls = Vec::from_iter(
            store
                .automaton
                .ids()
                .filter_map(|id| Some((called(&store.automaton[id].op)?, id))),
        );
        for &key in keys {
            let place = self.w.memory(key);
            match key {
                Key::Ledger => ["held", "granted"]
                    .into_iter()
                    .for_each(|name| self.value(&place.get(name))),
                Key::Thread(thread) => self.state(&place, Some(thread), tables.as_ref()),
                Key::Slot(Slot::Caller(routine)) => {
                    let all = &flow.callers[&store.sharing.routine(routine)];
                    let own = calls.iter().filter(|call| call.0 == routine);
                    self.caller(
                        &place,
                        own.map(|call| {
                            all.partition_point(|&it| it < store.sharing.original(call.1))
                        })
                        .collect(),
                    );
                }
                _ => self.value(&place),
            }
        }
        // A copy of a tree that has one use saves nothing of it, though the shared code must know.
        for &(routine, call) in &calls {
            let (all, key) = (
                &flow.callers[&store.sharing.routine(routine)],
                Key::Slot(Slot::Caller(routine)),
            );
            if all.len() > 1 && keys.binary_search(&key).is_err() {
                self.w.set(
                    &self.w.memory(key),
                    count(all.partition_point(|&it| it < store.sharing.original(call))),
                );
            }
        }
    }

    fn note(&mut self, what: impl Into<String>, bytes: usize) {
        self.layout.push(what.into());
        self.bytes = self.bytes.saturating_add(bytes);
    }

    fn value(&mut self, place: &Expr) {
        if let Some(record) = place.ty.decl().filter(|it| it.shape == Shape::Record) {
            return (0..record.members().len())
                .for_each(|position| self.value(&place.field(position)));
        }
        let ((cell, lengths), model) = (place.ty.cells(), self.store.model);
        let (name, bytes) = match cell {
            Type::Bool => ("bool".into(), 1),
            Type::Real => ("real".into(), 8),
            Type::Locks => ("locks".into(), 8 * (model.locks.names.len() / 64 + 1)),
            Type::Named(decl) => (format!("one of {}", decl.members().len()), 4),
            _ => ("integer".into(), 8),
        };
        self.note(
            format!("{lengths:?} {name}"),
            lengths
                .iter()
                .fold(bytes, |bytes, &length| bytes.saturating_mul(length)),
        );
        self.w.each_cell(place, &mut |w, cell| {
            let tape = &model.common.tape;
            let value = match &cell.ty {
                Type::Real => Prim::CarryReal.call(&[tape, cell], Type::Real),
                Type::Locks => Prim::CarryLocks.call(&[tape, cell], Type::Locks),
                Type::Named(decl) => carry_value(w, decl, cell),
                _ => Prim::Carry
                    .call(&[tape, &cell.ordinal(), &count(bytes)], Type::Int)
                    .decoded(&cell.ty),
            };
            w.set(cell, value);
        });
    }

    /// Stores a position among one copy's uses. `uses` has their positions among those of all copies.
    fn caller(&mut self, place: &Expr, uses: Vec<usize>) {
        self.note(format!("one of {} uses", uses.len()), 4);
        let first = uses.first().copied().unwrap_or_default();
        if uses.iter().copied().eq(first..first + uses.len()) {
            let value = match first {
                0 => carry_one_of(&self.w, place, &count(uses.len())),
                _ => carry_within(&self.w, place, &count(first), &count(uses.len())),
            };
            return self.w.set(place, value);
        }
        let (table, length) = (
            self.table("uses", uses.iter().map(|&it| it as i64).collect()),
            count(uses.len()),
        );
        let rank = self.w.bind("rank", int(0));
        self.w.each("at", int(0), length.minus(&int(1)), |w, at| {
            w.when(table.cell(at).eq(place), |w| w.set(&rank, at.clone()))
        });
        let rank = one_of(&mut self.w, &rank, &length);
        self.w.set(place, table.cell(&rank));
    }

    fn table(&self, name: &str, values: Vec<i64>) -> Expr {
        let ty = Type::Int.array(values.len());
        let value = Expr::new(Kind::List(values.into_iter().map(int).collect()), ty);
        Rc::new(Constant {
            name: Name::free(format!("saved {name}")),
            doc: String::new(),
            home: self.store.home,
            is_public: false,
            value,
        })
        .read()
    }

    /// If trees are shared: for each stored number, its state, and its thread if the state does not tell.
    fn state_tables(&self) -> Option<[Expr; 2]> {
        let (store, states) = (self.store, &self.store.states);
        let number = |state: Expr| state.as_int().unwrap_or_default() as i64;
        let thread = |id| {
            if store.sharing.is_shared(id) {
                number(position(store.automaton[id].thread))
            } else {
                -1
            }
        };
        let mut rows = Vec::from_iter(
            states
                .points
                .iter()
                .map(|&id| (number(states.at(id)), thread(id))),
        );
        let first_other = rows.iter().map(|row| row.0 + 1).max().unwrap_or_default();
        rows.extend((first_other..=number(states.halted())).map(|state| (state, -1)));
        let (states, threads) = rows.into_iter().unzip();
        (!store.sharing.is_empty())
            .then(|| [self.table("states", states), self.table("threads", threads)])
    }

    /// The controller's state, or where a thread rests, which comes after whether it is alive.
    fn state(&mut self, place: &Expr, thread: Option<ThreadId>, tables: Option<&[Expr; 2]>) {
        let (store, tape) = (self.store, &self.store.model.common.tape);
        self.note("state", 4 + usize::from(thread.is_some()));
        // The threads come one after another, so one loop carries them all.
        let carry = |w: &mut Writer, place: &Expr, thread: Option<&Expr>| {
            thread.iter().for_each(|_| {
                w.perform(Prim::Carry.call(
                    &[tape, &place.ne(&store.states.halted()).ordinal(), &int(1)],
                    Type::Int,
                ))
            });
            let Some([states, threads]) = tables else {
                let number = one_of(
                    w,
                    &place.ordinal(),
                    &count(store.states.decl.members().len()),
                );
                return w.set(place, number.decoded(&place.ty));
            };
            let (length, stepping, number) = (
                count(states.ty.cells().1[0]),
                store.stepping(),
                w.bind("number", int(0)),
            );
            w.each("at", int(0), length.minus(&int(1)), |w, at| {
                let is_own = threads
                    .cell(at)
                    .lt(&int(0))
                    .or(&threads.cell(at).eq(thread.unwrap_or(&stepping)));
                w.when(states.cell(at).eq(&place.ordinal()).and(&is_own), |w| {
                    w.set(&number, at.clone())
                });
            });
            let number = one_of(w, &number, &length);
            w.set(place, states.cell(&number).decoded(&place.ty));
            if thread.is_none() {
                w.when(threads.cell(&number).ge(&int(0)), |w| {
                    w.set(&stepping, threads.cell(&number))
                });
            }
        };
        match thread {
            None => carry(&mut self.w, place, None),
            Some(ThreadId(1)) => {
                let last = count(store.automaton.threads.len() - 2);
                self.w.each("thread", int(0), last, |w, at| {
                    carry(w, &store.threads(&store.this).cell(at), Some(at))
                });
            }
            Some(_) => {}
        }
    }
}

/// Carries a value of an enum, with a function that is written once for that enum.
fn carry_value(w: &Writer, decl: &Rc<Decl>, value: &Expr) -> Expr {
    let function = w.model.shared_as(&format!("carry {}", identity(decl)), || {
        let (mut w, value) = (w.model.writer(), local("value", decl.ty()));
        let position = one_of(&mut w, &value.ordinal(), &count(decl.members().len()));
        w.give(position.decoded(&value.ty));
        let name = Name::free(format!("carry {}", decl.name.words));
        Function::new(name, decl.home, w.body).doc("")
    });
    function.call_by_name(&[("value", value)])
}

/// Carries one of so many numbers from `first` on. Any other counts as the first.
fn carry_within(w: &Writer, value: &Expr, first: &Expr, count: &Expr) -> Expr {
    let arguments = [("value", value), ("first", first), ("count", count)];
    w.helper("carry within", "", arguments, |w, [value, first, count]| {
        let is_within = value.ge(first).and(&value.lt(&first.plus(count)));
        let rank = one_of(w, &is_within.select(&value.minus(first), &int(0)), count);
        w.give(first.plus(&rank));
    })
}

fn one_of(w: &mut Writer, value: &Expr, count: &Expr) -> Expr {
    w.bind("position", carry_one_of(w, value, count))
}

/// Carries a position among so many.
fn carry_one_of(w: &Writer, value: &Expr, count: &Expr) -> Expr {
    w.helper(
        "carry one of",
        "",
        [("position", value), ("count", count)],
        |w, [position, count]| {
            let carried = w.bind(
                "carried",
                Prim::Carry.call(&[&w.model.common.tape, position, &int(4)], Type::Int),
            );
            w.require(
                carried.ge(&int(0)).and(&carried.lt(count)),
                "range",
                &int(0),
            );
            w.give(carried);
        },
    )
}

fn constants(design: &Design) -> Vec<String> {
    let fixed = design.params.iter().filter_map(|param| {
        Some(format!(
            "{} = {}",
            param.name.text,
            print::value(design, param.fixed.as_ref()?)
        ))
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

fn fingerprint<'t>(parts: impl IntoIterator<Item = &'t str>) -> i64 {
    i64::from_be_bytes(
        *digest(parts)
            .as_bytes()
            .first_chunk()
            .expect("a hash has 32 bytes"),
    )
}

/// A hash of the design's tokens, which its comments, layout and choice of symbols do not change.
pub fn design_fingerprint(design: &Design) -> String {
    let mut words = Vec::new();
    for (position, file) in (0..).zip(design.sources.files()) {
        let tokens = lex(FileId(position), &file.text).tokens;
        for pair in tokens.windows(2) {
            words.push(match (pair[0].kind, pair[1].kind) {
                // Whether a list ends in a comma is layout.
                (Token::Comma, Token::CloseBrace | Token::CloseBracket | Token::CloseParen) => {
                    continue;
                }
                (Token::Name | Token::Int | Token::Real | Token::Text, _) => {
                    design.sources.text(pair[0].span).into()
                }
                (symbol, _) => format!("<{symbol:?}>"),
            });
        }
    }
    digest(words.iter().map(String::as_str))
        .to_hex()
        .to_string()
}
