//! Where each slot lives in the model.

use std::collections::BTreeMap;
use std::ops::Range;

use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{Chooser, Machine, OpKind, Stepper};

use super::term::Term;
use super::text::{Names, Text, comment};
use crate::slice::flow::Flow;

/// A variable or an array of the model.
struct Store {
    name: String,
    is_array: bool,
    length: usize,
    low: Word,
    high: Word,
    remark: String,
}

pub(super) struct Storage<'m> {
    machine: &'m Machine<'m>,
    pub names: Names,
    stores: Vec<Store>,
    /// A position in `stores`, one in that store, and the least value.
    homes: BTreeMap<Slot, (usize, usize, Word)>,
    /// For each member, the slots that it may forget.
    pub passing: Vec<Vec<Slot>>,
    /// The values of the slots that nothing writes.
    constants: Vec<Word>,
    /// Constant arrays, by their first slot and the one after their last.
    pub tables: BTreeMap<(Slot, Slot), (String, Vec<Word>)>,
    /// The cells of `next` that are in use, the most that ever were, and their largest magnitude.
    pub scratch: usize,
    most_scratch: (usize, Word),
}

fn type_name(low: Word, high: Word) -> &'static str {
    match (low, high) {
        (0.., ..=1) => "bit",
        (0.., ..=255) => "byte",
        (-32768.., ..=32767) => "short",
        _ => "int",
    }
}

/// The slots that an op writes, but for an action's targets, each with a value that it may get
/// outside its domain.
fn written(kind: &OpKind) -> Vec<(Slot, Word)> {
    let plain = |slot| (slot, Word::MAX);
    match kind {
        OpKind::Set(stores, _) | OpKind::SetLocal(stores, ..) => {
            stores.iter().map(|store| plain(store.0)).collect()
        }
        OpKind::Descend(parts, first, ..) => {
            (*first..).take(parts.len()).map(|it| (it, -1)).collect()
        }
        OpKind::Pick(pick) => vec![plain(pick.slot)],
        OpKind::Perform(perform) => perform.bind.iter().map(|store| plain(store.0)).collect(),
        _ => Vec::new(),
    }
}

impl<'m> Storage<'m> {
    pub fn new(machine: &'m Machine<'m>) -> Self {
        let mut storage = Self {
            machine,
            names: Names::default(),
            stores: Vec::new(),
            homes: BTreeMap::new(),
            passing: vec![Vec::new(); machine.members.len()],
            constants: Stepper::new(machine, Chooser::All).words().to_vec(),
            tables: BTreeMap::new(),
            scratch: 0,
            most_scratch: (0, 0),
        };
        let own = |slot: Slot| (slot, Word::MAX);
        for variable in &machine.variables {
            let remark = variable.shape.show(machine.design);
            let remark = format!("{}: {remark}", variable.name);
            storage.add("v", &variable.name, remark, variable.slots.clone().map(own));
            let forgetful = variable.member.filter(|_| variable.is_local).into_iter();
            forgetful.for_each(|member| storage.passing[member].extend(variable.slots.clone()));
        }
        for thread in &machine.threads {
            let name = &machine.members[thread.member].name;
            storage.add(
                "at",
                name,
                "where a thread rests".into(),
                [own(thread.control)],
            );
        }
        let mut saved = vec![BTreeMap::new(); machine.members.len()];
        for (op, owner) in machine.ops.iter().zip(Flow::new(machine).owners) {
            for (member, (slot, low)) in owner.into_iter().cycle().zip(written(&op.kind)) {
                let least = saved[member].entry(slot).or_insert(low);
                *least = low.min(*least);
            }
        }
        for (position, (member, mut saved)) in machine.members.iter().zip(saved).enumerate() {
            let registers = member.registers.iter().copied().map(own);
            storage.add("schedule", &member.name, "its scheduler".into(), registers);
            saved.retain(|slot, _| !storage.homes.contains_key(slot));
            storage.passing[position].extend(saved.keys());
            let remark = "arguments, variants, finished children and earlier values";
            storage.add("saved", &member.name, remark.into(), saved);
        }
        storage
    }

    fn add(
        &mut self,
        prefix: &str,
        name: &str,
        remark: String,
        slots: impl IntoIterator<Item = (Slot, Word)>,
    ) {
        let (mut length, mut low, mut high) = (0, 0, 0);
        for (slot, least) in slots {
            let domain = self.machine.domains[slot as usize];
            let least = least.min(domain.low);
            (low, high) = (low.min(least), high.max(domain.high));
            self.homes.insert(slot, (self.stores.len(), length, least));
            length += 1;
        }
        if length > 0 {
            self.stores.push(Store {
                name: self.names.fresh(prefix, name),
                is_array: length > 1,
                length,
                low,
                high,
                remark,
            });
        }
    }

    /// The name of the variable or the array that holds a slot.
    pub fn name(&self, slot: Slot) -> &str {
        self.homes
            .get(&slot)
            .map_or("", |home| &self.stores[home.0].name)
    }

    /// What is assigned to, to write the slot this far after `first`.
    pub fn place(&self, first: Slot, offset: &Term) -> String {
        let Some(&(store, position, _)) = self.homes.get(&first) else {
            // Only a cell of an array with none has no home, and no run gets to write it.
            return "started".into();
        };
        let Store { name, is_array, .. } = &self.stores[store];
        let index =
            Term::number(position as Word).apply(gdt_automata::machine::formula::Op::Add, offset);
        match is_array {
            true => format!("{name}[{}]", index.bare()),
            false => name.clone(),
        }
    }

    pub fn slot(&self, slot: Slot) -> String {
        self.place(slot, &Term::number(0))
    }

    /// The value of the slot that lies this far into `extent`.
    pub fn read(&mut self, extent: Range<Slot>, offset: &Term) -> Term {
        if let Some(&(.., low)) = self.homes.get(&extent.start) {
            let high = self.machine.domains[extent.start as usize].high;
            return Term::new(self.place(extent.start, offset), low, high);
        }
        let values = self
            .constants
            .get(extent.start as usize..extent.end as usize);
        let values = values.unwrap_or(&[0]);
        let (low, high) = (values.iter().min(), values.iter().max());
        let (low, high) = (*low.unwrap_or(&0), *high.unwrap_or(&0));
        if low == high {
            return Term::number(low);
        }
        let table = self.tables.entry((extent.start, extent.end));
        let (name, _) =
            table.or_insert_with(|| (self.names.fresh("const", "array"), values.to_vec()));
        Term::new(format!("{name}[{}]", offset.bare()), low, high)
    }

    /// A cell for values in this range, until the present action or move ends.
    pub fn scratch(&mut self, low: Word, high: Word) -> String {
        let magnitude = low.saturating_neg().max(high.saturating_add(1));
        self.scratch += 1;
        self.most_scratch = (
            self.most_scratch.0.max(self.scratch),
            self.most_scratch.1.max(magnitude),
        );
        format!("next[{}]", self.scratch - 1)
    }

    /// Returns how many cells a state has for these.
    pub fn declare(&self, out: &mut Text) -> usize {
        out.line("\n/* An enum counts from 0, and an array's cells lie row by row. */");
        for store in &self.stores {
            let length = if store.is_array {
                format!("[{}]", store.length)
            } else {
                String::new()
            };
            let (ty, remark) = (type_name(store.low, store.high), comment(&store.remark));
            // SPIN makes an array of bits one of bytes, and warns of it.
            let ty = if ty == "bit" && store.is_array {
                "byte"
            } else {
                ty
            };
            out.line(format_args!("{ty} {}{length};  /* {remark} */", store.name));
        }
        for (name, values) in self.tables.values() {
            out.line(format_args!("hidden int {name}[{}];", values.len()));
        }
        if let (count @ 1.., magnitude) = self.most_scratch {
            let ty = type_name(-1, magnitude);
            out.line(format_args!(
                "{ty} next[{count}];  /* values being chosen; 0 between steps */"
            ));
        }
        self.homes.len() + self.most_scratch.0
    }
}
