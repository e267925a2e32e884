//! A machine as a Promela model.
//!
//! Each member is a process whose every step is one `atomic` sequence, and so is the world. Formulas
//! become expressions without effects: what a formula binds or primes is substituted. So whether a
//! member can step is an expression too, and no step ever has to be taken back. A last process lets
//! time pass. Faults of steps are assertions; endless runs and properties are never claims.

mod claims;
mod effects;
mod fairness;
mod formula;
mod steps;
mod storage;
mod term;
mod text;
mod ways;
mod window;

use gdt_automata::machine::property::{Probe, Watch};
use gdt_automata::machine::{Fairness, Machine};
use gdt_core::codes::NOT_EXPORTABLE;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;

use formula::Binding;
use storage::Storage;
use term::{Term, Value};
use text::{Text, comment};
use ways::Reach;

/// Bytes of expressions that one model may take to work out.
const MOST_WORK: usize = 1 << 28;
/// SPIN runs 255 processes, of which the world, the clock, `init` and the claim are four.
const MOST_MEMBERS: usize = 251;
/// In a state, for each process and for the verifier's own fields, with room to spare.
const BYTES_PER_PROCESS: usize = 16;
const SPARE_BYTES: usize = 1024;

const USAGE: &str = "\
spin -a FILE && cc -O2 -o pan pan.c
./pan -a                     every fault
./pan -a -N property_NAME    one property

All holds if it prints `errors: 0` and not `Search not completed`. The model takes the design's
assumptions to be possible, which only `gdt explore` checks.

Fairness is part of the model, so do not pass -f. A failed assertion names its fault and the
design's line. An acceptance cycle of `faults` is a termination or a starvation fault.";

/// The model, or why Promela cannot express the design.
pub fn promela<'m>(
    machine: &'m Machine<'m>,
    watches: &'m [Watch<'m>],
) -> Result<String, Box<Diagnostic>> {
    let fairness = Fairness::new(machine);
    let mut writer = Writer {
        machine,
        watches,
        probes: watches.iter().flat_map(|watch| &watch.probes).collect(),
        fairness: &fairness,
        storage: Storage::new(machine),
        reach: Reach::new(machine),
        bindings: Vec::new(),
        out: Text::default(),
        kinds: Vec::new(),
        at: Span::default(),
        work: 0,
        refusal: None,
    };
    writer.require_finite_variables();
    if let Some(member) = machine.members.get(MOST_MEMBERS) {
        let label = format!("SPIN runs at most {MOST_MEMBERS} agents");
        let help = "choose a smaller team with `--set`";
        writer.refuse(machine.design[member.agent].name.span, &label, help);
    }
    for member in 0..machine.members.len() {
        writer.member(member);
    }
    writer.world();
    writer.clock();
    writer.claims();
    writer.start();
    match writer.refusal.take() {
        Some(refusal) => Err(Box::new(refusal)),
        None => Ok(writer.finish()),
    }
}

struct Writer<'a, 'm> {
    machine: &'m Machine<'m>,
    watches: &'m [Watch<'m>],
    /// Of all properties. Each has a bit in `seen`.
    probes: Vec<&'m Probe>,
    fairness: &'a Fairness<'m>,
    storage: Storage<'m>,
    reach: Reach,
    /// What slots stand for in the formula being written, latest last.
    bindings: Vec<Binding>,
    out: Text,
    /// The kinds of fault that some assertion names.
    kinds: Vec<FaultKind>,
    /// What is being written.
    at: Span,
    work: usize,
    /// The first reason to give up. Writing goes on, but formulas are no longer worked out.
    refusal: Option<Diagnostic>,
}

impl Writer<'_, '_> {
    fn refuse(&mut self, span: Span, label: &str, help: &str) {
        let error = Diagnostic::error(NOT_EXPORTABLE, "Promela cannot express this design");
        self.refusal
            .get_or_insert(error.label(span, label).help(help));
    }

    /// False once the export has failed.
    fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK {
            let help =
                "choose smaller parameter values with `--set`, or nest the formula less deeply";
            self.refuse(self.at, "written out, the model grows too large here", help);
        }
        self.refusal.is_none()
    }

    fn require_finite_variables(&mut self) {
        for variable in self
            .machine
            .variables
            .iter()
            .filter(|it| !it.slots.is_empty())
        {
            let (design, domain) = (self.machine.design, variable.domain);
            if !Term::fits(domain.low, domain.high) {
                let label = format!("its type is `{}`", variable.shape.show(design));
                let help = "SPIN has only 32-bit integers: give it a range, such as `0..9`";
                self.refuse(design[variable.id].name.span, &label, help);
            }
        }
    }

    fn require(&mut self, kind: FaultKind, span: Span, holds: &Term) {
        if holds.is_true() {
            return;
        }
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
        }
        let line = self.machine.design.sources.line(span);
        (self.out).line(format_args!("require({kind}, {line}, {});", holds.bare()));
    }

    /// The value, once it is required to be defined.
    fn defined(&mut self, value: Value) -> Term {
        self.require(FaultKind::Defined, self.at, &value.defined);
        value.term
    }

    fn finish(self) -> String {
        let (machine, mut head) = (self.machine, Text::default());
        let source = machine.design.sources.files().first();
        let name = source.map_or("", |file| &file.name);
        head.line(format_args!("/* Exported by gdt from {}.", comment(name)));
        for (name, value) in machine.parameters() {
            let value = gdt_automata::run::show_json(&value);
            head.line(format_args!(" * {}", comment(&format!("{name} = {value}"))));
        }
        for line in [""].into_iter().chain(USAGE.lines()) {
            head.line(format!(" * {line}").trim_end());
        }
        head.line(" */\n");
        head.line("/* The first operand is never true: it is there for SPIN's message. */");
        head.line("#define require(kind, line, holds) assert(kind##_at_line == line || (holds))");
        for kind in &self.kinds {
            head.line(format_args!("hidden byte {kind}_at_line;"));
        }
        let cells = self.storage.declare(&mut head) + self.declare_bookkeeping(&mut head);
        let bytes = cells * size_of::<i32>() + machine.members.len() * BYTES_PER_PROCESS;
        head.line("\n/* Without these, the verifier gives up on a long run or a large state. */");
        head.line("c_decl {\n\\#if !defined(SC) && !defined(BFS) && !defined(NCORE)");
        head.line("\\#define SC\n\\#endif\n\\#ifndef VECTORSZ");
        let bytes = (bytes + SPARE_BYTES).next_multiple_of(8);
        head.line(format_args!("\\#define VECTORSZ {bytes}\n\\#endif\n}}"));
        head.finish() + &self.out.finish()
    }
}
