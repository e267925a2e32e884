//! XML as a design of its own, or as the trees of a design that imports it.

use std::io;

use gdt_core::codes;
use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::load::Imports;
use gdt_core::source::{FileId, Sources, Span};
use gdt_core::syntax::ast::{self, Item, ItemKind};

use crate::Options;
use crate::contract::{Contract, words};
use crate::design::{self, LongActions, Names, identifier};
use crate::library::Library;
use crate::lower::{Settings, lower};
use crate::program::{Program, Steps};
use crate::tree::{Tree, instantiate};

/// Reads files as `files` does, and understands XML.
pub struct WithTrees<'a> {
    pub files: &'a dyn Imports,
    pub options: &'a Options,
}

impl Imports for WithTrees<'_> {
    fn resolve(&self, importer: &str, path: &str) -> String {
        self.files.resolve(importer, path)
    }

    fn identity(&self, name: &str) -> String {
        self.files.identity(name)
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        self.files.read(name)
    }

    fn translate(
        &self,
        xml: &[FileId],
        sources: &mut Sources,
        files: &mut Vec<ast::File>,
    ) -> Vec<Diagnostic> {
        let library = Library::read(xml, sources, self.files, self.options);
        let mut importer = Importer {
            library: &library,
            sources,
            said: library.diagnostics.clone(),
        };
        match files.is_empty() {
            _ if library.has_errors() => {}
            true => files.extend(importer.standalone(self.options)),
            false => importer.extend_agents(files),
        }
        importer.said
    }
}

struct Importer<'a> {
    library: &'a Library,
    sources: &'a Sources,
    said: Vec<Diagnostic>,
}

impl Importer<'_> {
    fn say(&mut self, diagnostics: Vec<Diagnostic>) {
        for diagnostic in diagnostics {
            if !self.said.contains(&diagnostic) {
                self.said.push(diagnostic);
            }
        }
    }

    fn lower(&mut self, id: &str, contract: &Contract) -> Option<(Tree, Program)> {
        let made = instantiate(self.library, id);
        let is_refused = made
            .diagnostics
            .iter()
            .any(|it| it.severity == Severity::Error);
        self.say(made.diagnostics);
        let unknown = |(span, note)| {
            Diagnostic::warning(codes::NOT_KNOWN, note).label(span, "all that it may do is covered")
        };
        self.say(made.notes.into_iter().map(unknown).collect());
        if is_refused {
            return None;
        }
        let supplied = self.library.supplied(&made.tree);
        let settings = Settings {
            supplied,
            counts_to: None,
            is_traced: false,
            contract,
        };
        let program = lower(&made.tree, &settings, self.sources).map_err(|errors| self.say(errors));
        Some((made.tree, program.ok()?))
    }

    fn standalone(&mut self, options: &Options) -> Option<ast::File> {
        let id = self
            .library
            .chosen(options)
            .map_err(|error| self.said.push(*error))
            .ok()?;
        let (tree, program) = self.lower(id, &Contract::default())?;
        Some(design::standalone(
            &tree,
            &program,
            &Steps::of(&program),
            false,
        ))
    }

    fn extend_agents(&mut self, files: &mut [ast::File]) {
        let globals = Vec::from_iter(files.iter().flat_map(|file| &file.items));
        let extended = Vec::from_iter(globals.iter().map(|item| match &item.kind {
            ItemKind::Agent(agent) => self.extended(agent, item.span, &globals),
            _ => None,
        }));
        let is_used = extended.iter().any(Option::is_some);
        for (item, items) in files
            .iter_mut()
            .flat_map(|file| &mut file.items)
            .zip(extended)
        {
            if let (ItemKind::Agent(agent), Some(items)) = (&mut item.kind, items) {
                agent.items = items;
            }
        }
        if let Some(first) = self.library.trees.values().next().filter(|_| is_used) {
            files[0]
                .items
                .insert(0, design::status_type(first.element.span));
        }
    }

    /// The agent's items with those of the trees that it uses, if it uses any.
    fn extended(&mut self, agent: &ast::Agent, span: Span, globals: &[&Item]) -> Option<Vec<Item>> {
        let (text, library) = (words(self.sources, span), self.library);
        let mut names = Names::default();
        let contract = Contract::new(globals, &agent.items, self.sources, &mut names);
        let is_used = |id: &&String| {
            text.windows(2)
                .any(|pair| pair[0] == "use" && pair[1] == identifier(id))
        };
        let mut long = LongActions::new(&agent.items, &contract, self.sources);
        let mut items = Vec::new();
        for id in library.trees.keys().filter(is_used) {
            let (tree, program) = self.lower(id, &contract)?;
            let leaves = tree.nodes.iter().filter(|node| node.leaf().is_some());
            let read = leaves.filter_map(|leaf| contract.binding(leaf));
            let read =
                read.flat_map(|binding| long.awaited(&binding.name).chain([binding.name.clone()]));
            let keys = tree
                .keys
                .iter()
                .filter(|key| key.is_global)
                .map(|key| key.name.clone());
            let sensed = contract.sensors_among(read.chain(keys).collect());
            items.extend(design::declarations(
                &tree,
                &program,
                &Steps::of(&program),
                &mut names,
                &mut long,
                &sensed,
                false,
            ));
        }
        for pair in text.windows(2).filter(|pair| pair[0] == "do") {
            if let Some(span) = long.bound(&pair[1]) {
                let message = format!(
                    "the long action `{}` is a leaf, and a plan performs it too",
                    pair[1]
                );
                let error = Diagnostic::error(codes::BINDING, message)
                    .label(span, "it can be only one of them");
                self.say(vec![error.help("declare a second action for the plan")]);
            }
        }
        let is_staged = |item: &Item| matches!(&item.kind, ItemKind::Action(it) if long.bound(&it.name.text).is_some());
        let own = agent.items.iter().filter(|item| !is_staged(item)).cloned();
        (!items.is_empty()).then(|| own.chain(items).chain(long.running()).collect())
    }
}
