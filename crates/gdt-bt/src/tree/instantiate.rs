//! Elements to nodes, with the checks that the engine makes as it loads.

use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::limits::Limit;
use gdt_core::source::Span;
use gdt_core::suggest::did_you_mean;

use super::blackboards::{Blackboards, BoardId, pointer};
use super::{CONDITIONS, Kind, Node, NodeId, Tree};
use crate::catalog::{Builtin, Category, Format};
use crate::library::Library;
use crate::limits;
use crate::script::{self, Expr, Script, Value};
use crate::xml::{Attribute, Element, unloadable};

pub struct Instantiated {
    /// It means nothing if a diagnostic is an error.
    pub tree: Tree,
    pub diagnostics: Vec<Diagnostic>,
    pub notes: Vec<(Span, String)>,
}

/// `id` is one of the library's trees.
pub fn instantiate(library: &Library, id: &str) -> Instantiated {
    let definition = &library.trees[id].element;
    let mut builder = Builder {
        library,
        boards: Blackboards::new(),
        board: 0,
        open: vec![id],
        depth: 0,
        nodes: Vec::new(),
        diagnostics: Vec::new(),
        notes: Vec::new(),
        is_exhausted: false,
    };
    builder.node(&definition.children[0], None);
    let mut tree = Tree {
        id: id.to_owned(),
        span: definition.span,
        format: library.format,
        nodes: builder.nodes,
        keys: builder.boards.keys,
    };
    tree.find_makers();
    Instantiated {
        tree,
        diagnostics: builder.diagnostics,
        notes: builder.notes,
    }
}

pub(super) struct Builder<'a> {
    pub library: &'a Library,
    pub boards: Blackboards,
    pub board: BoardId,
    /// The trees that are being expanded.
    open: Vec<&'a str>,
    depth: usize,
    pub nodes: Vec<Node>,
    pub diagnostics: Vec<Diagnostic>,
    pub notes: Vec<(Span, String)>,
    is_exhausted: bool,
}

/// The attributes that are ports. Editors start theirs with `_`.
pub(super) fn ports(element: &Element) -> impl Iterator<Item = &Attribute> {
    element.attributes.iter().filter(|it| {
        it.name.starts_with(|c: char| c.is_ascii_alphabetic())
            && !matches!(&*it.name, "name" | "ID")
    })
}

impl<'a> Builder<'a> {
    pub fn refuse(&mut self, message: String, span: Span, label: &str, help: Option<String>) {
        self.diagnostics.push(Diagnostic {
            help,
            ..unloadable(message, span, label)
        });
    }

    /// Says so once, however often it is so.
    pub fn assume(&mut self, span: Span, note: String) {
        if self.notes.iter().all(|it| it.1 != note) {
            self.notes.push((span, note));
        }
    }

    fn is_within(&mut self, limit: Limit, amount: usize, span: Span) -> bool {
        if amount >= limit.most && !std::mem::replace(&mut self.is_exhausted, true) {
            self.diagnostics.push(limit.exceeded(span));
        }
        !self.is_exhausted
    }

    fn node(&mut self, element: &'a Element, parent: Option<NodeId>) {
        let at = self.nodes.len();
        if !(self.is_within(limits::NESTING, self.depth, element.span)
            && self.is_within(limits::NODES, at, element.span))
        {
            return;
        }
        let is_four = self.library.format == Format::Four;
        let conditions =
            CONDITIONS.map(|name| self.script(element.attribute(name).filter(|_| is_four)?));
        let id = element.attribute("ID").filter(|_| element.is_explicit());
        self.nodes.push(Node {
            kind: Kind::Unknown,
            id: element.id().to_owned(),
            name: element.value("name").map(str::to_owned),
            span: id.map_or(element.span, |id| element.span.to(id.span)),
            parent,
            children: Vec::new(),
            conditions,
            ports: Vec::new(),
        });
        if let Some(parent) = parent {
            self.nodes[parent].children.push(at);
        }
        self.depth += 1;
        self.nodes[at].kind = self.kind(element, at);
        for child in &element.children {
            self.node(child, Some(at));
        }
        self.depth -= 1;
    }

    fn kind(&mut self, element: &'a Element, at: NodeId) -> Kind {
        let (library, id, span) = (self.library, element.id(), self.nodes[at].span);
        let is_four = library.format == Format::Four;
        if id.is_empty() {
            self.refuse(
                format!("`<{}>` needs an `ID`", element.name),
                span,
                "it has none",
                None,
            );
            return Kind::Unknown;
        } else if is_four && element.name == "SubTreePlus" {
            let help = "write `SubTree`, and `_autoremap` for `__autoremap`".to_owned();
            self.refuse(
                "format 4 has no `SubTreePlus`".into(),
                span,
                "this is of format 3",
                Some(help),
            );
        } else if let Some(extra) = element
            .attribute("ID")
            .filter(|_| is_four && !element.is_explicit())
        {
            let help = "write `name` to tell nodes apart".to_owned();
            self.refuse(
                format!("`<{id}>` takes no `ID`"),
                extra.span,
                "the engine refuses this",
                Some(help),
            );
        }
        let builtin = Builtin::find(id, library.format).filter(|_| !element.is_subtree());
        let names_a_tree = builtin.is_none() && library.trees.contains_key(id);
        if element.is_subtree() || names_a_tree {
            if is_four && !element.is_subtree() {
                let help = format!("write `<SubTree ID=\"{id}\"/>`");
                let message =
                    format!("`{id}` is a tree, and in format 4 only `SubTree` can use one");
                self.refuse(message, span, "no node has this name", Some(help));
            }
            self.count_children(element, span, Category::Action);
            return self.subtree(element, at);
        }
        if let Some(builtin) = builtin {
            self.count_children(element, span, builtin.category);
            return self.builtin(builtin, element, at);
        }
        let model = library.models.get(id).and_then(|model| model.category);
        if model.is_none() {
            self.refuse_misspelling(element, span);
        }
        let declared = Category::of_tag(&element.name).or(model);
        if let Some(category) = declared {
            self.count_children(element, span, category);
        }
        self.foreign(element, at, declared)
    }

    fn count_children(&mut self, element: &Element, span: Span, category: Category) {
        let count = element.children.len();
        let (rule, help) = match category {
            Category::Action | Category::Condition if count > 0 => ("no children", None),
            Category::Control if count == 0 => ("at least one child", None),
            Category::Decorator if count != 1 => {
                let help = (count > 1).then(|| "put them in a `Sequence`".to_owned());
                ("exactly one child", help)
            }
            Category::Action | Category::Condition | Category::Control | Category::Decorator => {
                return;
            }
        };
        let message = format!("`{}` must have {rule}", element.id());
        self.refuse(message, span, &format!("it has {count}"), help);
    }

    fn refuse_misspelling(&mut self, element: &Element, span: Span) {
        let (id, format) = (element.id(), self.library.format);
        let renamed = match (id, format) {
            ("SequenceStar", Format::Four) => Some("SequenceWithMemory"),
            ("SequenceWithMemory", Format::Three) => Some("SequenceStar"),
            ("Subtree" | "subtree", _) => Some("SubTree"),
            _ => None,
        };
        let is_slip = |builtin: &&Builtin| {
            let (name, has_children) = (builtin.name, !element.children.is_empty());
            let is_parent = matches!(builtin.category, Category::Control | Category::Decorator);
            let allowed = usize::from(is_parent || name.len() > 10) + usize::from(name.len() > 15);
            // `Sequence2` is more likely a node of the user's own.
            has_children == is_parent
                && id.len().abs_diff(name.len()) <= allowed
                && !id.ends_with(|c: char| c.is_ascii_digit())
                && strsim::osa_distance(&id.to_lowercase(), &name.to_lowercase()) <= allowed
        };
        if let Some(meant) = renamed.or(Builtin::all(format).find(is_slip).map(|it| it.name)) {
            let help = format!(
                "write `{meant}`, or declare `{id}` in a `<TreeNodesModel>` if it is your own"
            );
            self.refuse(
                format!("the engine has no node `{id}`"),
                span,
                "it is not registered",
                Some(help),
            );
        } else if format == Format::Four && Builtin::find(id, Format::Three).is_some() {
            let help =
                "write a `Precondition`, or declare the node in a `<TreeNodesModel>`".to_owned();
            self.refuse(
                format!("format 4 has no `{id}`"),
                span,
                "this is of format 3",
                Some(help),
            );
        }
    }

    fn subtree(&mut self, element: &'a Element, at: NodeId) -> Kind {
        let (library, id, span) = (self.library, element.id(), self.nodes[at].span);
        let is_plain_three = library.format == Format::Three && element.name != "SubTreePlus";
        let sharing = match library.format {
            Format::Four => "_autoremap",
            Format::Three if is_plain_three => "__shared_blackboard",
            Format::Three => "__autoremap",
        };
        let shares = element
            .attribute(sharing)
            .and_then(|it| self.flag(it))
            .unwrap_or(false);
        let Some(definition) = library.trees.get(id) else {
            let hint = did_you_mean(id, library.trees.keys().map(String::as_str));
            let hint = hint.map_or(String::new(), |hint| format!("; {hint}"));
            self.assume(
                span,
                format!(
                    "the subtree `{id}` is in none of these files, so it may answer anything{hint}"
                ),
            );
            return self.stand_in(element, at, shares);
        };
        if self.open.contains(&id) {
            let help =
                "a tree cannot use itself; write a `Repeat` or a `RetryUntilSuccessful`".to_owned();
            self.refuse(
                format!("the subtree `{id}` is recursive"),
                span,
                "it is inside itself here",
                Some(help),
            );
            return Kind::SubTree;
        }
        let mut given = Vec::from_iter(ports(element).map(|it| (&it.name, &it.value)));
        let model = library
            .models
            .get(id)
            .filter(|_| library.format == Format::Four && !shares);
        for port in model
            .iter()
            .flat_map(|it| &it.ports)
            .filter(|it| element.value(&it.name).is_none())
        {
            match &port.default {
                Some(default) => given.push((&port.name, default)),
                None => {
                    let message = format!("the subtree `{id}` needs its port `{}`", port.name);
                    let help =
                        "give the port here, or a default in the `<TreeNodesModel>`".to_owned();
                    self.refuse(message, span, "it is not given here", Some(help));
                }
            }
        }
        let outer = self.board;
        if !(is_plain_three && shares) {
            self.board = self.boards.open(outer, shares);
            for (name, value) in given {
                match pointer(name, value).or(is_plain_three.then_some(value)) {
                    Some(key) => self.boards.alias(self.board, name, key),
                    None => self
                        .boards
                        .store(self.board, name, Value::of_literal(value)),
                }
            }
        }
        self.open.push(id);
        self.node(&definition.element.children[0], Some(at));
        self.open.pop();
        self.board = outer;
        Kind::SubTree
    }

    pub fn script(&mut self, attribute: &Attribute) -> Option<Script> {
        let (boards, board, span) = (&mut self.boards, self.board, attribute.span);
        match script::parse(&attribute.value, &mut |name| boards.key(board, name)) {
            Ok(parsed) => {
                if parsed.mixes_logic {
                    let message =
                        "`a || b && c` is `(a || b) && c` in BehaviorTree.CPP 4.8, unlike in C";
                    let warning = Diagnostic::warning(codes::ENGINES_DIFFER, message);
                    self.diagnostics.push(
                        warning
                            .label(span, "gdt reads it so too")
                            .help("add brackets"),
                    );
                }
                Some(Script {
                    statements: parsed.statements,
                    span,
                })
            }
            Err(why) => {
                self.refuse("this script cannot be parsed".into(), span, &why, None);
                None
            }
        }
    }

    /// A port's key, or its text.
    pub fn operand(&mut self, attribute: &Attribute) -> Expr {
        let Some(name) = pointer(&attribute.name, &attribute.value) else {
            return Expr::Literal(Value::Text(attribute.value.as_str().into()));
        };
        let key = self.boards.key(self.board, name);
        self.boards.keys[key].has_entry = true;
        Expr::Key(key)
    }

    pub fn flag(&mut self, attribute: &Attribute) -> Option<bool> {
        match attribute.value.as_str() {
            "true" | "True" | "TRUE" | "1" => Some(true),
            "false" | "False" | "FALSE" | "0" => Some(false),
            _ => {
                self.refuse_value(attribute, "`true` or `false`");
                None
            }
        }
    }

    pub fn refuse_value(&mut self, attribute: &Attribute, wanted: &str) {
        let message = format!("the port `{}` takes {wanted}", attribute.name);
        self.refuse(
            message,
            attribute.span,
            "the engine cannot convert this",
            None,
        );
    }
}
