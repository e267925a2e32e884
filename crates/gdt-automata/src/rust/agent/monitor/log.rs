//! The methods that name a controller's variables and actions, for its log and its frames.

use gdt_core::design::*;

use super::super::endings;
use super::super::flow::Flow;
use super::super::start::own_variables;
use super::super::store::Key;
use super::cases;
use super::claims::pass;
use crate::automaton::Slot;
use crate::rust::layout::{Function, Stmt, line};
use crate::rust::writer::Code;

impl Flow<'_> {
    pub(super) fn log_methods(&self, agent: &Agent) -> [Function; 6] {
        let (model, design) = (self.model, self.model.design);
        let pairs = |head: &str, sides: [&str; 2], vars: Vec<(String, String)>| {
            let mut w = self.writer();
            w.names.reserve("visit");
            for (name, path) in vars {
                let places = sides.map(|side| {
                    format!(
                        "{}.{path}",
                        side.split([':', '&'])
                            .find(|s| !s.is_empty())
                            .unwrap_or_default()
                    )
                });
                pass(&mut w, "watching::pair(visit, ", &name, places);
            }
            Function::new(
                head,
                &[sides[0], sides[1], "visit: watching::Pairs<'_>"],
                "",
                w.body,
            )
        };
        let named = |prefix: &str, vars: Vec<VarId>| {
            let entry = |var: VarId| {
                (
                    design[var].name.text.clone(),
                    format!("{prefix}{}", model.fields[&var]),
                )
            };
            vars.into_iter().map(entry).collect()
        };
        let locals = self.store.keys().into_iter().filter_map(|key| match key {
            Key::Slot(Slot::Local(var)) => {
                Some((crate::run::logged_name(design, var), self.store.field(key)))
            }
            _ => None,
        });
        let (agents, environments) = (
            ["&self", "after: &Self"],
            ["env: &Environment", "later: &Environment"],
        );
        [
            pairs(
                "fn each_own",
                agents,
                named("own.", own_variables(design, agent)),
            ),
            pairs("fn each_local", agents, locals.collect()),
            pairs("fn each_sensed", environments, named("", self.sensed())),
            self.each_parameter(),
            entry(agent),
            self.log_action(),
        ]
    }

    fn each_parameter(&self) -> Function {
        let (design, mut w) = (self.model.design, self.writer());
        w.names.reserve("sink");
        for (param, name) in design.params.iter().zip(&self.model.params) {
            let holder = if param.fixed.is_some() {
                ""
            } else {
                "self.params."
            };
            pass(
                &mut w,
                "sink(",
                &param.name.text,
                [format!("{holder}{name}")],
            );
        }
        Function::new(
            "fn each_parameter",
            &["&self", "sink: watching::Sink<'_>"],
            "",
            w.body,
        )
    }

    fn log_action(&self) -> Function {
        let (design, mut arms) = (self.model.design, Vec::new());
        for (id, action, ending, _) in endings(self) {
            let (declared, mut w) = (&design[action], self.writer());
            if declared.is_assignment || !ending.success {
                continue;
            }
            w.names.reserve("entry sink");
            let name = w.copied(
                "name",
                Code::new(format!("\"{}\"", declared.name.text.escape_default()), ""),
            );
            w.line(format!("entry.field(\"action\", &{});", name.text));
            let (arguments, ()) = w.nested(4, |w| {
                for &binder in &declared.parameters {
                    let place = w.binder(binder).text;
                    pass(w, "entry.argument(", &design[binder].name.text, [place]);
                }
            });
            if !arguments.is_empty() {
                let body = [arguments, vec![line("entry.close();")]].concat();
                w.body
                    .push(Stmt::If("self.watch.knows_arguments".into(), body));
            }
            arms.push((line(self.states.path(id)), w.finish("true")));
        }
        let parameters = ["&self", "entry: &mut watching::Entry<'_>"];
        Function::new(
            "fn log_action",
            &parameters,
            "bool",
            cases("self.state", arms, "false"),
        )
        .doc("Names the host's action, if one is being performed.")
    }
}

fn entry(agent: &Agent) -> Function {
    let id = if agent.id.is_some() {
        "Some(&self.id)"
    } else {
        "None"
    };
    let body = vec![
        line("let out = arbiter.log()?;"),
        crate::rust::layout::bind(
            "name",
            line(format!("\"{}\"", agent.name.text.escape_default())),
        ),
        line(format!("Some(watching::Entry::new(out, name, {id}))")),
    ];
    let parameters = ["&self", "arbiter: &'a mut impl Arbiter"];
    Function::new(
        "fn entry<'a>",
        &parameters,
        "Option<watching::Entry<'a>>",
        body,
    )
}
