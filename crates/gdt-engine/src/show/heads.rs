//! The text of a node, without its children.

use gdt_core::design::{
    self, Argument, Await, Behaviour, BinderId, Condition, Design, Expr, Helper, Long, LongAction,
    NodeId, NodeKind, TreeId, TreeParameter, Variant, Watch,
};
use gdt_core::print;
use gdt_core::source::Span;

pub(super) struct Words<'a> {
    pub design: &'a Design,
}

impl Words<'_> {
    /// The node's kind, and its head.
    pub fn head(&self, id: NodeId) -> (&'static str, String) {
        let (node, (keyword, printed)) = (&self.design[id], self.printed_head(id));
        if matches!(&node.kind, NodeKind::Check(it) if matches!(it.kind, design::ExprKind::Bool(true)))
        {
            return (keyword, "skip".into());
        }
        let is_whole = node.kind.children().is_empty();
        let written = is_whole.then(|| self.before_sugar(node.span, &printed));
        (keyword, written.flatten().unwrap_or(printed))
    }

    /// A formula of the design's own.
    pub fn written(&self, expr: &Expr) -> String {
        let printed = self.expr(expr);
        self.before_sugar(expr.span, &printed).unwrap_or(printed)
    }

    /// The source text, if the checker has reworded it, as it does records and sets.
    fn before_sugar(&self, span: Span, printed: &str) -> Option<String> {
        let source = self.design.sources.text(span).trim_end_matches(';');
        let words = |text: &str| -> Vec<String> {
            let parts = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            parts
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect()
        };
        let depth = source
            .chars()
            .try_fold(0usize, |depth, letter| match letter {
                '(' => Some(depth + 1),
                ')' => depth.checked_sub(1),
                _ => (letter.is_ascii() || letter.is_alphanumeric()).then_some(depth),
            });
        let is_one_piece =
            depth == Some(0) && !["//", "/*", ";"].iter().any(|it| source.contains(it));
        let is_reworded = !source.is_empty() && words(source) != words(printed);
        (is_one_piece && is_reworded).then(|| Vec::from_iter(source.split_whitespace()).join(" "))
    }

    fn source(&self, id: NodeId) -> String {
        let text = self.design.sources.text(self.design[id].span);
        Vec::from_iter(text.split_whitespace()).join(" ")
    }

    fn printed_head(&self, id: NodeId) -> (&'static str, String) {
        let design = self.design;
        let (keyword, rest) = match &design[id].kind {
            NodeKind::Goal(goal) => {
                let interruption = &goal.interruption;
                let marks = [
                    (interruption.suspendable, "suspendable "),
                    (interruption.abortable, "abortable "),
                    (interruption.continuing, "continuing "),
                    (goal.lazy, "lazy "),
                    (goal.marked_ns, "ns "),
                ];
                let marks = marks.iter().filter(|(has, _)| *has).map(|(_, mark)| *mark);
                return (
                    "goal",
                    format!("{}goal {}", String::from_iter(marks), goal.name.text),
                );
            }
            NodeKind::Iter(_) => ("iter", String::new()),
            NodeKind::Do(action, _) if design[*action].is_assignment => {
                return ("assignment", design[*action].name.text.clone());
            }
            NodeKind::Long(long) if long.action.is_sleep => return ("sleep", self.source(id)),
            NodeKind::Long(long) if !long.kept.is_empty() => return ("do", self.source(id)),
            NodeKind::Guard(guard) => match &guard.watch {
                // An arm of a `react`, whose condition nobody wrote.
                Watch::Condition(it) if it.span == design[id].span => ("guard", self.expr(it)),
                Watch::Condition(it) => ("guard", self.written(it)),
                Watch::Timer(_) => return ("within", self.source(id)),
            },
            NodeKind::Race(_) => ("race", String::new()),
            NodeKind::Case(_) if self.source(id) == "react" => ("react", String::new()),
            NodeKind::Do(action, arguments)
            | NodeKind::Long(Long {
                action: LongAction { end: action, .. },
                arguments,
                ..
            }) => {
                let name = &design[*action].name.text;
                let values = list(arguments.iter().map(|it| self.written(it)));
                (
                    "do",
                    if values.is_empty() {
                        name.clone()
                    } else {
                        format!("{name}({values})")
                    },
                )
            }
            NodeKind::Use(tree, arguments) => {
                let arguments = list(arguments.iter().map(|argument| match argument {
                    Argument::Value(value) => self.written(value),
                    Argument::Variable(var) => design[*var].name.text.clone(),
                    Argument::Plan(_) => "{..}".into(),
                }));
                ("use", format!("{}({arguments})", design[*tree].name.text))
            }
            NodeKind::RunParameter(tree, at) => ("use", self.plan(*tree, *at).into()),
            NodeKind::Check(condition) => ("check", self.written(condition)),
            NodeKind::Await(wait) => ("await", self.wait(wait)),
            NodeKind::Group(group) if !group.pauses => ("seq_and", "with no pause".into()),
            NodeKind::Group(group) => {
                let keyword = match (group.ordered, group.all) {
                    (true, true) => "seq_and",
                    (true, false) => "seq_or",
                    (false, true) => "and",
                    (false, false) => "or",
                };
                let locks = gdt_core::print::locks(design, group);
                (
                    keyword,
                    if locks.is_empty() {
                        locks
                    } else {
                        format!("sync {locks}")
                    },
                )
            }
            NodeKind::Par(_) => ("par", String::new()),
            NodeKind::Task(..) => ("task", String::new()),
            NodeKind::Case(_) => ("case", String::new()),
            NodeKind::For(each) => {
                let (low, high) = (self.written(&each.low), self.written(&each.high));
                (
                    "for",
                    format!("{} in {low}..{high}", design[each.index].name.text),
                )
            }
            NodeKind::Pick(pick) => {
                let condition = self.written(&pick.condition);
                (
                    "pick",
                    format!("{} where {condition}", self.binder(pick.binder)),
                )
            }
        };
        (keyword, format!("{keyword} {rest}").trim_end().into())
    }

    /// Its head and its clauses.
    pub fn behaviour(&self, behaviour: &Behaviour) -> (String, Vec<String>) {
        let priority =
            (behaviour.priority != 0).then(|| format!("priority {}", behaviour.priority));
        if let Some(mailbox) = behaviour.mailbox {
            let mut on = format!("on {}", self.design[mailbox].message.text);
            let fields = behaviour.bindings.iter();
            let fields = list(fields.map(|(binder, _)| self.design[*binder].name.text.clone()));
            if !fields.is_empty() {
                on += &format!("({fields})");
            }
            return (
                Vec::from_iter([on].into_iter().chain(priority)).join(" "),
                Vec::new(),
            );
        }
        let mut words = vec!["behaviour".to_owned()];
        words.extend(behaviour.name.iter().map(|name| name.text.clone()));
        words.extend(priority);
        let mut clauses = self.clause("trigger", &behaviour.trigger);
        clauses.retain(|_| !behaviour.runs_once);
        from_world(&mut clauses, behaviour.is_from_world);
        clauses.extend(self.clause("pre", &behaviour.pre));
        (words.join(" "), clauses)
    }

    fn wait(&self, wait: &Await) -> String {
        let mut words = vec![self.written(&wait.condition)];
        words.extend(self.clause("unless", &wait.unless));
        match &wait.helper {
            Helper::Unnamed => {}
            Helper::World => words.push("from world".into()),
            Helper::Goal {
                agent,
                member,
                goal,
            } => {
                let member = member.as_ref().map(|it| format!("[{}]", self.written(it)));
                let (agent, member) = (&self.design[*agent].name.text, member.unwrap_or_default());
                if let NodeKind::Goal(goal) = &self.design[*goal].kind {
                    words.push(format!("from {agent}{member}.{}", goal.name.text));
                }
            }
        }
        words.join(" ")
    }

    pub fn clauses(&self, kind: &NodeKind) -> Vec<String> {
        let each = |keyword: &str, all: &[Condition]| -> Vec<String> {
            let line = |it: &Condition| format!("{keyword} {}", self.written(&it.expr));
            all.iter().map(line).collect()
        };
        match kind {
            NodeKind::Goal(goal) => {
                let locals = goal.locals.iter().map(|(var, value)| {
                    let design::Variable { name, ty, .. } = &self.design[*var];
                    let ty = print::ty(self.design, ty);
                    format!("var {}: {ty} = {}", name.text, self.written(value))
                });
                let interruption = &goal.interruption;
                let mut resumes = self.clause("resume when", &interruption.resume_when);
                from_world(&mut resumes, interruption.resumed_by_world);
                let stays = self.clause("in", &interruption.methods.in_condition);
                [
                    locals.collect(),
                    each("gpf", goal.gpf.as_slice()),
                    self.clause("while interrupted", &interruption.invariant),
                    resumes,
                    stays,
                ]
                .concat()
            }
            NodeKind::Task(methods, _) => self.clause("in", &methods.in_condition),
            NodeKind::Iter(iter) => {
                let mut clauses = self.clause("while", &iter.guard);
                clauses.extend(match &iter.variant {
                    Variant::Missing => None,
                    Variant::Assumed => Some("decreases *".into()),
                    Variant::Given(all) => Some(format!(
                        "decreases {}",
                        list(all.iter().map(|it| self.written(it)))
                    )),
                });
                [clauses, each("invariant", &iter.invariants)].concat()
            }
            NodeKind::For(counted) => each("invariant", &counted.invariants),
            _ => Vec::new(),
        }
    }

    pub fn plan(&self, tree: TreeId, position: usize) -> &str {
        match &self.design[tree].parameters[position] {
            TreeParameter::Plan(name) => &name.text,
            _ => unreachable!("only a plan parameter is run"),
        }
    }

    pub fn clause(&self, keyword: &str, formula: &Option<Expr>) -> Vec<String> {
        Vec::from_iter(
            formula
                .iter()
                .map(|it| format!("{keyword} {}", self.written(it))),
        )
    }

    pub fn binder(&self, id: BinderId) -> String {
        let binder = &self.design[id];
        format!(
            "{}: {}",
            binder.name.text,
            print::ty(self.design, &binder.ty)
        )
    }

    pub fn expr(&self, expr: &Expr) -> String {
        print::expr(self.design, expr)
    }
}

pub(super) fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn from_world(clause: &mut [String], is_marked: bool) {
    if let ([text], true) = (clause, is_marked) {
        text.push_str(" from world");
    }
}
