use std::fmt::Write;

use gdt_core::design::{Argument, Design, Methods, NodeId, NodeKind, Outcome};
use gdt_core::diagnostic::Severity;
use gdt_core::load::{Loaded, load_text};
use gdt_core::print;

#[track_caller]
pub fn design(text: &str) -> Design {
    let loaded = load_text(text);
    let report = messages(&loaded);
    loaded.design.unwrap_or_else(|| panic!("{text}\n{report}"))
}

pub fn error_codes(loaded: &Loaded) -> Vec<&'static str> {
    let errors = loaded.diagnostics.iter();
    let errors = errors.filter(|diagnostic| diagnostic.severity == Severity::Error);
    errors.map(|error| error.code).collect()
}

/// The diagnostics, with the text under each label.
pub fn messages(loaded: &Loaded) -> String {
    let mut text = String::new();
    for diagnostic in &loaded.diagnostics {
        writeln!(text, "{}: {}", diagnostic.code, diagnostic.message).unwrap();
        for label in &diagnostic.labels {
            let marked = loaded.sources.text(label.span);
            writeln!(text, "  at `{marked:.60}`: {}", label.message).unwrap();
        }
        for line in diagnostic.notes.iter().chain(&diagnostic.help) {
            writeln!(text, "  = {line}").unwrap();
        }
    }
    text
}

pub fn changes(design: &Design, outcome: &Outcome) -> String {
    let mut parts = Vec::new();
    for change in &outcome.changes {
        let name = &design[change.var].name.text;
        let Some(cells) = &change.cells else {
            parts.push(name.clone());
            continue;
        };
        for cell in cells {
            let at: Vec<_> = cell.iter().map(|at| print::expr(design, at)).collect();
            parts.push(format!("{name}[{}]", at.join(", ")));
        }
    }
    parts.join(" ")
}

fn present<const N: usize>(words: [(bool, &str); N]) -> String {
    let words = words.into_iter().filter(|word| word.0);
    words.map(|word| format!(" {}", word.1)).collect()
}

/// Which methods there are; they come first among the children.
fn clauses(design: &Design, methods: &Methods) -> String {
    let kinds = present([
        (methods.suspend.is_some(), "on suspend"),
        (methods.resume.is_some(), "on resume"),
        (methods.abort.is_some(), "on abort"),
    ]);
    let condition = methods.in_condition.iter();
    kinds + &String::from_iter(condition.map(|e| format!(" in {}", print::expr(design, e))))
}

/// A node and all below it, on one line.
pub fn outline(design: &Design, node: NodeId) -> String {
    let expr = |expr| print::expr(design, expr);
    let head = match &design[node].kind {
        NodeKind::Goal(goal) => {
            let locals = goal.locals.iter();
            let locals = locals.map(|(var, e)| format!(" {}={}", design[*var].name.text, expr(e)));
            let (name, sc) = (&goal.name.text, expr(&goal.sc.expr));
            let (locals, how) = (locals.collect::<String>(), &goal.interruption);
            let resume = how
                .resume_when
                .iter()
                .map(|e| format!(" resume when {}", expr(e)));
            let marks = present([
                (how.resumed_by_world, "from world"),
                (how.suspendable, "suspendable"),
                (how.abortable, "abortable"),
                (how.continuing, "continuing"),
            ]);
            let (resume, methods) = (resume.collect::<String>(), clauses(design, &how.methods));
            format!("goal {name}: {sc}{locals}{resume}{marks}{methods}")
        }
        NodeKind::Iter(_) => "iter".to_owned(),
        NodeKind::Do(action, arguments) => {
            let arguments: Vec<_> = arguments.iter().map(expr).collect();
            format!("do {}({})", design[*action].name.text, arguments.join(", "))
        }
        NodeKind::Use(tree, arguments) => {
            let arguments = arguments.iter().map(|argument| match argument {
                Argument::Value(value) => expr(value),
                Argument::Variable(var) => format!("var {}", design[*var].name.text),
                Argument::Plan(_) => "plan".to_owned(),
            });
            let (name, arguments) = (&design[*tree].name.text, Vec::from_iter(arguments));
            format!("use {name}#{}({})", tree.0, arguments.join(", "))
        }
        NodeKind::RunParameter(tree, position) => format!("run #{}.{position}", tree.0),
        NodeKind::Check(test) => format!("check {}", expr(test)),
        NodeKind::Await(wait) => {
            let unless = wait.unless.iter().map(|e| format!(" unless {}", expr(e)));
            format!(
                "await {}{}",
                expr(&wait.condition),
                String::from_iter(unless)
            )
        }
        NodeKind::Group(group) => format!(
            "{}{}",
            if group.ordered { "seq_" } else { "" },
            if group.all { "and" } else { "or" }
        ),
        NodeKind::Case(arms) => {
            let guards = arms
                .iter()
                .map(|arm| arm.guard.as_ref().map_or("else".into(), expr));
            format!("case {}", Vec::from_iter(guards).join(" | "))
        }
        NodeKind::For(counted) => format!("for {}..{}", expr(&counted.low), expr(&counted.high)),
        NodeKind::Long(long) => format!("long {}", design[long.action.end].name.text),
        NodeKind::Guard(_) => "guard".into(),
        NodeKind::Race(_) => "race".into(),
        NodeKind::Par(_) => "par".to_owned(),
        NodeKind::Task(methods, _) => format!("task{}", clauses(design, methods)),
        NodeKind::Pick(pick) => {
            let name = &design[pick.binder].name.text;
            format!("pick {name} where {}", expr(&pick.condition))
        }
    };
    let children = design[node].kind.children().into_iter();
    let children: Vec<_> = children.map(|child| outline(design, child)).collect();
    match children.is_empty() {
        true => head,
        false => format!("{head} {{ {} }}", children.join("; ")),
    }
}

/// Enough of a design to tell whether two files were read alike.
pub fn summary(design: &Design) -> Vec<String> {
    let variables = design.variables.iter();
    let variables = variables.map(|v| format!("{}: {}", v.name.text, print::ty(design, &v.ty)));
    let outcomes = design.actions.iter().flat_map(|action| action.outcomes());
    let outcomes = outcomes.map(|o| {
        format!(
            "{}; changes {}",
            print::expr(design, &o.formula),
            changes(design, o)
        )
    });
    let roots = design.agents.iter().flat_map(|agent| &agent.behaviours);
    let roots = roots.map(|behaviour| behaviour.root);
    let roots = roots.chain(design.trees.iter().map(|tree| tree.root));
    let roots = roots.map(|root| {
        format!(
            "{} {}",
            design.sources.line(design[root].span),
            outline(design, root)
        )
    });
    (variables
        .chain(outcomes)
        .chain(roots)
        .chain(design.doc.clone()))
    .collect()
}
