//! What is wrong with a tree that has no contract. Every finding comes of a search of its design.

mod cycles;
mod graph;
mod host;
mod never;
mod once;
mod witness;

use std::str::FromStr;

use gdt_core::codes;
use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::load::Imports;
use gdt_core::source::{Sources, Span};
use rustc_hash::FxHashSet;

use crate::drive::Traced;
use crate::library::Library;
use crate::program::Note;
use crate::tree::{Tree, instantiate};
use crate::{Host, Options};
use graph::{Graph, MoveId, Paths};
pub use witness::Witness;

/// How far a search follows counts: at first, and for a tree that is too large for that.
const COUNTS_TO: [i64; 2] = [20, 1];
/// For the first of two searches, for the last, and for all trees of a file together.
const MOST_MOVES: [usize; 3] = [300_000, 450_000, 750_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    Unloadable,
    Throws,
    UnsetKey,
    Unreachable,
    BusyLoop,
    Livelock,
    DiscardedResult,
    IdleLimiter,
}

const KINDS: [(FindingKind, &str, &str); 8] = [
    (FindingKind::Unloadable, "unloadable", codes::UNLOADABLE),
    (FindingKind::Throws, "throws", codes::THROWS),
    (FindingKind::UnsetKey, "unset-key", codes::UNSET_KEY),
    (FindingKind::Unreachable, "unreachable", codes::NEVER_TICKED),
    (FindingKind::BusyLoop, "busy-loop", codes::BUSY_LOOP),
    (FindingKind::Livelock, "livelock", codes::LIVELOCK),
    (
        FindingKind::DiscardedResult,
        "discarded-result",
        codes::DISCARDED_RESULT,
    ),
    (
        FindingKind::IdleLimiter,
        "idle-limiter",
        codes::IDLE_LIMITER,
    ),
];

impl FindingKind {
    pub fn name(self) -> &'static str {
        KINDS[self as usize].1
    }

    pub fn code(self) -> &'static str {
        KINDS[self as usize].2
    }

    pub fn of_code(code: &str) -> Option<Self> {
        KINDS.iter().find(|it| it.2 == code).map(|it| it.0)
    }

    fn warning(self, message: String) -> Diagnostic {
        Diagnostic::warning(self.code(), message)
    }
}

impl FromStr for FindingKind {
    type Err = String;

    /// Only a warning can be allowed.
    fn from_str(name: &str) -> Result<Self, String> {
        let found = KINDS[1..].iter().find(|it| it.1 == name).map(|it| it.0);
        let names = Vec::from_iter(KINDS[1..].iter().map(|it| it.1));
        found.ok_or_else(|| format!("what can be allowed is `{}`", names.join("`, `")))
    }
}

/// Its code tells its kind. A few warnings have none.
#[derive(Clone, Debug)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    pub witness: Option<Witness>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub sources: Sources,
    /// In source order.
    pub findings: Vec<Finding>,
    /// What gdt had to assume.
    pub notes: Vec<String>,
    /// The trees with too many states to see them all. Their findings are right, but there may be more.
    pub partial: Vec<String>,
    /// Of the trees that were searched, with subtrees expanded.
    pub nodes: usize,
    pub states: usize,
}

impl Report {
    pub fn has_errors(&self) -> bool {
        self.findings
            .iter()
            .any(|it| it.diagnostic.severity == Severity::Error)
    }

    fn add(&mut self, diagnostics: Vec<Diagnostic>) {
        self.findings
            .extend(diagnostics.into_iter().map(|diagnostic| Finding {
                diagnostic,
                witness: None,
            }));
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

pub fn check(name: &str, bytes: &[u8], imports: &dyn Imports, options: &Options) -> Report {
    let (library, sources) = Library::open(name, bytes, imports, options);
    let mut report = Report {
        notes: library.notes.clone(),
        ..Report::default()
    };
    report.add(library.diagnostics.clone());
    let roots = match &options.tree {
        _ if library.has_errors() => Vec::new(),
        Some(_) => Vec::from_iter(
            library
                .chosen(options)
                .map_err(|error| report.add(vec![*error])),
        ),
        None => library.roots(),
    };
    let mut checker = Checker {
        library: &library,
        options,
        sources: &sources,
        report,
        happened: FxHashSet::default(),
        unless: Vec::new(),
        moves_left: MOST_MOVES[2],
    };
    for id in roots {
        checker.root(id);
    }
    let Checker {
        mut report,
        happened,
        unless,
        ..
    } = checker;
    report.findings.extend(
        unless
            .into_iter()
            .filter(|it| !happened.contains(&it.0))
            .map(|it| it.1),
    );
    let mut seen = FxHashSet::default();
    report.findings.retain(|Finding { diagnostic, .. }| {
        let kind = FindingKind::of_code(diagnostic.code);
        !kind.is_some_and(|kind| library.directives.silence(kind, diagnostic))
            && seen.insert((diagnostic.labels[0].span, diagnostic.message.clone()))
    });
    report
        .findings
        .sort_by_key(|it| it.diagnostic.labels[0].span);
    report
        .findings
        .truncate(10 * gdt_core::limits::REPORTED_ERRORS);
    Report { sources, ..report }
}

/// Something that an element does in some use of it: it runs or, if true, takes effect.
type Happening = (Span, bool);

struct Checker<'a> {
    library: &'a Library,
    options: &'a Options,
    sources: &'a Sources,
    report: Report,
    happened: FxHashSet<Happening>,
    /// Findings that stand unless another use of their subtree does that.
    unless: Vec<(Happening, Finding)>,
    moves_left: usize,
}

/// One tree's states, to be searched.
struct Search<'a> {
    traced: &'a Traced<'a>,
    graph: &'a Graph,
    /// The runs that rest on nothing doubtful.
    paths: Paths,
    host: Host,
    supplied: &'a [bool],
    /// What a replay must be told, besides its answers.
    arguments: Vec<String>,
}

impl Search<'_> {
    fn notes(&self, id: MoveId) -> &[Note] {
        &self.traced.steps.edges[self.graph.moves[id].edge as usize].notes
    }

    /// The notes of the plain runs, each once, with the nearest move that has it.
    fn first_notes(&self) -> impl Iterator<Item = (Note, MoveId)> {
        let (mut is_seen, mut seen) = (
            vec![false; self.traced.steps.edges.len()],
            FxHashSet::default(),
        );
        let moves = self.paths.moves.iter().copied();
        let moves = moves.filter(move |&id| {
            !std::mem::replace(&mut is_seen[self.graph.moves[id].edge as usize], true)
        });
        moves
            .flat_map(|id| self.notes(id).iter().map(move |note| (*note, id)))
            .filter(move |it| seen.insert(it.0))
    }
}

impl Checker<'_> {
    fn root(&mut self, id: &str) {
        let made = instantiate(self.library, id);
        let is_refused = made
            .diagnostics
            .iter()
            .any(|it| it.severity == Severity::Error);
        self.report.add(made.diagnostics);
        if is_refused {
            return;
        }
        made.notes
            .into_iter()
            .for_each(|(_, note)| self.report.note(note));
        self.report.nodes += made.tree.nodes.len();
        if let Err(errors) = self.search(&made.tree) {
            self.report.add(errors);
        }
    }

    fn search(&mut self, tree: &Tree) -> Result<(), Vec<Diagnostic>> {
        let mut supplied = self.library.supplied(tree);
        let presumed = host::presumed(self.library, tree, &supplied);
        presumed.iter().for_each(|&key| supplied[key] = true);
        let mut names = Vec::from_iter(presumed.iter().map(|&key| tree.keys[key].name.as_str()));
        names.sort_unstable();
        names.dedup();
        if !names.is_empty() {
            let (id, names) = (&tree.id, names.join("`, `"));
            self.report.note(format!(
                "the host or the caller of `{id}` is taken to supply `{names}`"
            ));
        }
        let host = self.library.directives.host.unwrap_or_default();
        let [fine, coarse] =
            COUNTS_TO.map(|it| Traced::new(tree, supplied.clone(), Some(it), self.sources));
        let coarse = Some(coarse?).filter(|it| it.program.is_approximate);
        let mut attempts = [fine?].into_iter().chain(coarse).zip(COUNTS_TO).peekable();
        while let Some((traced, counts_to)) = attempts.next() {
            let is_last = attempts.peek().is_none();
            let budget = MOST_MOVES[usize::from(is_last)].min(self.moves_left);
            let graph = traced.drive(self.sources, |driver| {
                Graph::explore(&traced, driver, host, budget)
            })?;
            self.moves_left = self.moves_left.saturating_sub(graph.moves.len());
            if !graph.is_complete && !is_last && self.moves_left > 0 {
                continue;
            }
            self.report.states += graph.states;
            self.report
                .partial
                .extend((!graph.is_complete).then(|| tree.id.clone()));
            let is_plain = |id: MoveId| {
                !traced.steps.edges[graph.moves[id].edge as usize]
                    .notes
                    .contains(&Note::Doubtful)
            };
            let arguments = self.arguments(&traced, &names, counts_to);
            let search = Search {
                traced: &traced,
                graph: &graph,
                paths: Paths::new(&graph, is_plain),
                host,
                supplied: &supplied,
                arguments,
            };
            let found = [
                search.throws(),
                search.unset_keys(),
                search.discarded(),
                search.busy_loops(),
                search.livelocks(),
            ];
            self.report.findings.extend(found.into_iter().flatten());
            search.what_never_happens(&mut self.happened, &mut self.unless);
            break;
        }
        Ok(())
    }

    fn arguments(&self, traced: &Traced, presumed: &[&str], counts_to: i64) -> Vec<String> {
        let (options, id) = (self.options, &traced.tree.id);
        let read = options
            .neighbours
            .iter()
            .filter(|name| self.sources.files().iter().any(|it| it.name == **name));
        let files = options
            .nodes
            .iter()
            .chain(read)
            .map(|name| ["--nodes", name]);
        let is_chosen = self
            .library
            .chosen(&Options::default())
            .is_ok_and(|chosen| chosen == id);
        let tree = (!is_chosen).then_some(["--tree", id]);
        let keys = options
            .keys
            .iter()
            .map(String::as_str)
            .chain(presumed.iter().copied());
        let keys = Vec::from_iter(keys).join(",");
        let keys = (!keys.is_empty()).then_some(["--key", &keys]);
        let counts_to = counts_to.to_string();
        let counts = traced
            .program
            .is_approximate
            .then_some(["--count-to", &counts_to]);
        files
            .chain(tree)
            .chain(keys)
            .chain(counts)
            .flatten()
            .map(str::to_owned)
            .collect()
    }
}
