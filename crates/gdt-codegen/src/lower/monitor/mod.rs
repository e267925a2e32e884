//! The monitor: when claims are checked, and when steps are logged.

mod claims;
mod hooks;
mod log;
mod standing;
mod tolerant;

use std::collections::BTreeSet;

pub use claims::Gap;
use claims::{UNSEEN, breach, obstacle};
use gdt_core::codes::UNWATCHED;
use gdt_core::design as d;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;
use heck::ToUpperCamelCase;
use log::Walks;
use standing::Moment;
pub use standing::NOT_LASTING;

use super::agent::{Behaviour, Flow, Performed};
use super::model::{Func, Model};
use super::writer::Writer;
use crate::ir::*;

/// What a controller with monitors does in place of each half of a step.
pub struct Watcher {
    pub step: Func,
    pub outcome: Func,
    /// What `measure` is made of.
    pub measuring: [Func; 2],
}

impl<'a> Flow<'a> {
    pub fn watcher(&mut self, behaviour: &Behaviour) -> Watcher {
        let (store, model) = (self.store, self.model);
        let fields = [
            ("has_sensed", "", Type::Bool),
            (
                "last",
                "The environment as the agent last knew it.",
                model.environment.ty(),
            ),
            (
                "has_measured",
                "The host has measured these two after the pending action.",
                Type::Bool,
            ),
            ("own", "", store.variables.ty()),
            ("env", "", model.environment.ty()),
            ("is_restored", "", Type::Bool),
            (
                "knows_arguments",
                "False from a restore to the next step, since a saved state lacks some.",
                Type::Bool,
            ),
        ];
        fields
            .into_iter()
            .for_each(|(name, doc, ty)| _ = store.watch.add(Member::new(name, doc, ty)));
        let (walks, check_state, log_action) = (
            store.walks(),
            self.standing(Moment::State),
            self.log_action(behaviour),
        );
        let (sense, [count_responses, check_responses]) =
            (self.sense(&walks, &check_state), self.responses());

        let mut w = store.writer().watching();
        w.run(&sense, &[]);
        w.run(&count_responses, &[]);
        let step = self.watch_step(&mut w, behaviour, &log_action, &check_responses);
        w.give(step);
        let step = w.finish(Name::free("watch step")).fallible(&self.step_type()).doc("Checks what was sensed, and the `pre` of the step's action. Logs a step that has none, unless it was idle.");

        let mut w = store.writer().watching();
        w.when(!store.this.get("watch").get("has_sensed"), |w| {
            w.run(&sense, &[])
        });
        self.watch_outcome(&mut w, behaviour, &walks, &check_state, &log_action);
        w.run(&check_responses, &[]);
        Watcher {
            step,
            outcome: w.named(
                "watch outcome",
                "Applies, checks and logs an outcome, and runs on to the next pause.",
            ),
            measuring: self.measuring(behaviour),
        }
    }

    /// Checks and logs what has happened since the agent's last step.
    fn sense(&mut self, walks: &Walks, check_state: &Func) -> Func {
        let (store, model, mut w) = (self.store, self.model, self.store.writer().watching());
        let (this, env, watch) = (&store.this, &model.common.env, store.this.get("watch"));
        let (at_start, check_pause) = (self.at_start(), self.standing(Moment::Pause));
        let log_parameters = model.shared("log parameters", "", |w| {
            w.log_object("parameters", truth(true), |w, entry| {
                model.design.param_ids().for_each(|id| {
                    w.note(
                        entry,
                        &model.design[id].name.text,
                        truth(true),
                        &w.param(id),
                    )
                });
            });
        });
        let (is_first, last) = (
            w.bind("is first", !watch.get("has_sensed")),
            watch.get("last"),
        );
        let differs = w.call(&walks.differs, &[(env, &last), (&model.common.later, env)]);
        w.when(
            this.get("state")
                .eq(&store.states.halted())
                .or(&(!is_first.clone()).and(&!differs)),
            Writer::leave,
        );
        let earlier = w.bind("earlier", last.clone());
        w.set(&last, env.clone());
        w.set(&watch.get("has_sensed"), truth(true));
        w.when(is_first.clone(), |w| {
            w.log(None, |w| {
                w.write(", \"format\": \"gdt-log\", \"version\": 1, \"restored\": ");
                w.write_value(&watch.get("is_restored"), true);
                w.run(&log_parameters, &[]);
                w.log_object("own", truth(true), |w, entry| {
                    w.run(
                        &walks.log_own,
                        &[(&walks.entry, entry), (&store.after, this)],
                    )
                });
            });
        });
        if !walks.log_sensed.body.is_empty() {
            let log = |w: &mut Writer, entry: &Expr| {
                w.perform(walks.log_sensed.call_by_name(&[
                    ("entry", entry),
                    ("env", &earlier),
                    ("later", env),
                ]))
            };
            w.log(None, |w| w.log_object("sensed", is_first.clone(), log));
        }
        w.either(
            is_first,
            |w| w.when(!watch.get("is_restored"), |w| w.run(&at_start, &[])),
            |w| {
                w.run(
                    &check_pause,
                    &[
                        (env, &earlier),
                        (&store.after, this),
                        (&model.common.later, env),
                    ],
                )
            },
        );
        w.run(check_state, &[]);
        w.named(
            "sense",
            "Checks and logs what has happened since the agent's last step.",
        )
    }

    fn watch_step(
        &mut self,
        w: &mut Writer<'a>,
        behaviour: &Behaviour,
        log_action: &Func,
        check_responses: &Func,
    ) -> Expr {
        let (store, this, check_pre) = (self.store, &self.store.this, self.check_pre(behaviour));
        let (state, memory) = (
            w.bind("state", this.get("state")),
            w.bind("memory", this.get("memory")),
        );
        let (step, has_begun) = (
            w.bind("step", self.step(Answer::Wait, None)),
            w.bind("has begun", truth(false)),
        );
        let is_settled = if store.has_scratch("is_settled") {
            this.get("is_settled")
        } else {
            truth(false)
        };
        let decide = |w: &mut Writer<'a>| {
            w.set(&step, w.call(&behaviour.decide, &[]));
            w.when(step.is_step(Answer::Perform).or(&is_settled), |w| {
                w.set(&has_begun, truth(true));
                w.set(&this.get("watch").get("knows_arguments"), truth(true));
                w.run(&check_pre, &[]);
            });
        };
        w.attempt(decide, |w, fault| {
            w.when(!w.is_kind(fault, "halted"), |w| {
                w.log(Some(fault), |w| {
                    w.when(has_begun.clone(), |w| w.run(log_action, &[]))
                })
            });
            w.pass_on(fault);
        });
        w.give_if(has_begun, step.clone());
        let has_moved = this
            .get("state")
            .ne(&state)
            .or(&this.get("memory").ne(&memory));
        w.when(step.is_step(Answer::Continue).or(&has_moved), |w| {
            w.log(None, |_| {})
        });
        w.run(check_responses, &[]);
        step
    }

    fn watch_outcome(
        &mut self,
        w: &mut Writer<'a>,
        behaviour: &Behaviour,
        walks: &Walks,
        check_state: &Func,
        log_action: &Func,
    ) {
        let (store, common) = (self.store, &self.model.common);
        let (this, env, watch) = (&store.this, &common.env, store.this.get("watch"));
        let (check_post, check_action, apply) = (
            self.check_post(behaviour),
            self.standing(Moment::Action),
            w.call(&behaviour.take_effects, &[]),
        );
        let (before, earlier, after) = (
            w.bind("before", this.clone()),
            w.bind("earlier", env.clone()),
            w.bind("after", this.clone()),
        );
        let (is_applied, succeeded) = (
            w.bind("is applied", truth(false)),
            w.bind("succeeded", truth(false)),
        );
        let across = [
            (this, &before),
            (env, &earlier),
            (&store.after, &after),
            (&common.later, env),
            (&behaviour.succeeded, &succeeded),
        ];
        w.set(&watch.get("has_measured"), truth(false));
        let check = |w: &mut Writer<'a>| {
            w.set(&succeeded, apply);
            w.set(&is_applied, truth(true));
            let (expected, foreseen) = (
                w.bind("expected", this.clone()),
                w.bind("foreseen", env.clone()),
            );
            let audit = w.bind(
                "audit",
                self.model.words.audit.record(vec![int(0), truth(true)]),
            );
            let compare = |w: &mut Writer| {
                w.run(
                    &walks.audit_all,
                    &[
                        (this, &expected),
                        (env, &foreseen),
                        (&store.after, this),
                        (&common.later, env),
                        (&walks.audit, &audit),
                    ],
                )
            };
            w.when(before.get("watch").get("has_measured"), |w| {
                w.set(&this.get("own"), watch.get("own"));
                w.set(env, watch.get("env"));
                compare(w);
                // A real that was measured to be near must not replace the exact one.
                w.when(audit.get("is_alike"), |w| {
                    w.set(&this.get("own"), expected.get("own"));
                    w.set(env, foreseen.clone());
                });
            });
            w.set(&watch.get("last"), env.clone());
            w.set(&after, this.clone());
            w.run(&check_post, &across);
            w.when(!audit.get("is_alike"), |w| {
                let places = [int(0)].into_iter().chain(
                    store
                        .actions
                        .all
                        .values()
                        .map(|it| self.model.place(it.declared.name.span)),
                );
                let value = Expr::new(
                    Kind::List(places.collect()),
                    Type::Int.array(store.actions.all.len() + 1),
                );
                let places = std::rc::Rc::new(Constant {
                    name: Name::free("action places"),
                    doc: String::new(),
                    home: store.home,
                    is_public: false,
                    value,
                });
                w.set(
                    &audit.get("place"),
                    places
                        .read()
                        .cell(&w.call(&behaviour.pending, &[]).ordinal()),
                );
                compare(w);
            });
            w.run(&check_action, &across);
            w.run(check_state, &[]);
            w.run(&behaviour.conclude, &[(&behaviour.succeeded, &succeeded)]);
        };
        let mut fields = store.writer().watching();
        let is_named = fields.bind("is named", fields.call(log_action, &[]));
        fields.when(is_named.and(&is_applied), |w| {
            w.write(", \"succeeded\": ");
            w.write_value(&succeeded, true);
        });
        fields.log_object("changed", truth(false), |w, entry| {
            w.run(&walks.log_all, &[(&walks.entry, entry)])
        });
        let fields = fields.named("log outcome", "");
        w.attempt(check, |w, fault| {
            w.when(before.get("state").ne(&store.states.halted()), |w| {
                w.log(Some(fault), |w| w.run(&fields, &across))
            });
            w.pass_on(fault);
        });
        w.log(None, |w| w.run(&fields, &across));
    }

    /// Names the host's action in the log, if one is being performed, and says whether one is.
    fn log_action(&self, behaviour: &Behaviour) -> Func {
        let (store, mut w) = (self.store, self.store.writer().watching());
        let is_named = w.bind("is named", truth(false));
        store.by_action(
            &mut w,
            &behaviour.pending,
            |w, Performed { declared, .. }| {
                if !declared.is_assignment {
                    w.write(&format!(", \"action\": \"{}\"", declared.name.text));
                    w.set(&is_named, truth(true));
                }
            },
        );
        let logged = |it: &Performed<'a>| match it.declared.is_assignment {
            true => &[][..],
            false => &it.declared.parameters,
        };
        if store.actions.all.values().any(|it| !logged(it).is_empty()) {
            w.give_if(
                !store.this.get("watch").get("knows_arguments"),
                is_named.clone(),
            );
            w.log_object("arguments", truth(true), |w, entry| {
                store.by_action(w, &behaviour.pending, |w, performed| {
                    for &it in logged(performed) {
                        let name = &w.model.design[it].name.text;
                        w.note(entry, name, truth(true), &w.binder(it));
                    }
                });
            });
        }
        w.give(is_named);
        w.named(
            "log action",
            "Names the host's action, and says whether one is being performed.",
        )
    }

    fn check_pre(&mut self, behaviour: &Behaviour) -> Func {
        let (store, mut w) = (self.store, self.store.writer().watching());
        store.by_action(
            &mut w,
            &behaviour.pending,
            |w, Performed { declared, .. }| {
                // The controller itself tests the `pre` of what is made from a message.
                if let Some(pre) = declared
                    .pre
                    .as_ref()
                    .filter(|_| declared.pre_fault == FaultKind::Precondition)
                {
                    let is_assertion = declared.is_assignment && declared.writes().next().is_none();
                    self.check(
                        w,
                        if is_assertion {
                            "assertion"
                        } else {
                            "precondition"
                        },
                        |claim| claim.formula(pre),
                    );
                }
            },
        );
        w.named("check pre", "")
    }

    fn check_post(&mut self, behaviour: &Behaviour) -> Func {
        let (store, mut w) = (self.store, self.store.writer().across().watching());
        store.by_action(
            &mut w,
            &behaviour.pending,
            |w, Performed { declared, .. }| {
                if declared.is_assignment {
                    return;
                }
                let post = w.block(|w| {
                    self.check(w, "post", |claim| claim.formula(&declared.success.formula))
                });
                let gpf = w.block(|w| {
                    declared
                        .failure
                        .iter()
                        .for_each(|it| self.check(w, "gpf", |claim| claim.formula(&it.formula)))
                });
                w.body.push(Stmt::If(
                    behaviour.succeeded.or(&truth(declared.failure.is_none())),
                    post,
                    gpf,
                ));
            },
        );
        w.named("check post", "")
    }

    /// The methods for before and after a step. Each claim counts the steps through which it is owed.
    fn responses(&mut self) -> [Func; 2] {
        let (store, model) = (self.store, self.model);
        let (mut before, mut after) = (store.writer().watching(), store.writer().watching());
        for response in &store.agent.responses {
            if let Some(why) = obstacle(model, store.agent, &response.is_owed).or(obstacle(
                model,
                store.agent,
                &response.steps,
            )) {
                self.gaps.push(Gap {
                    span: response.span,
                    kind: "response",
                    why,
                });
                continue;
            }
            let (mut w, mut values) = (store.writer().watching(), Vec::new());
            self.check(&mut w, "response", |claim| {
                values = claim.values(&response.is_owed, &[None])
            });
            w.give_unless_fault(|w| w.condition(&response.is_owed));
            let label = response.label.as_ref().map_or("response", |it| &it.text);
            let is_owed = w.named(&format!("owes {label}"), "").call(&[]);
            let doc = format!(
                "Through how many steps the claim on {} has been owed.",
                model.line(response.span)
            );
            let steps = store.this.get("watch").field(store.watch.add(Member::new(
                Name::free(format!("{label} steps")),
                doc,
                Type::Int,
            )));
            before.set(
                &steps,
                is_owed
                    .and(&steps.lt(&int(i64::MAX)))
                    .select(&steps.plus(&int(1)), &int(0)),
            );
            after.when(!is_owed, |w| w.set(&steps, int(0)));
            after.when(steps.gt(&int(0)), |w| {
                let (limit, design) = (w.value(&response.steps), model.design);
                let [stimulus, reaction] = [&response.stimulus, &response.reaction]
                    .map(|it| gdt_core::print::expr(design, it));
                w.when(steps.ge(&limit), |w| {
                    w.set(&steps, int(0));
                    w.body.push(breach(
                        model,
                        "response",
                        &model.place(response.span),
                        &text(format!("{stimulus} => {reaction}")),
                        &truth(false),
                        values,
                    ));
                });
            });
        }
        [
            before.named("count responses", ""),
            after.named("check responses", ""),
        ]
    }

    /// The first puts the values that an outcome would leave into a copy of the controller and of
    /// the environment, and says whether they are wanted. The second takes them back as measured.
    fn measuring(&self, behaviour: &Behaviour) -> [Func; 2] {
        let (store, env, mut w) = (self.store, &self.model.common.env, self.store.writer());
        let apply = |w: &mut Writer<'a>| {
            w.attempt(
                |w| w.run(&behaviour.take_effects, &[]),
                |w, _| w.give(truth(false)),
            );
            w.give(truth(true));
        };
        w.monitor_or(apply, |w| w.give(truth(false)));
        let foresee = w.finish("foresee").exposed(
            Access::Facade,
            &[
                (&store.this, Pass::Mutable),
                (env, Pass::Mutable),
                (&store.outcome, Pass::Value),
            ],
        );
        let (mut w, own, watch) = (
            store.writer(),
            local("own", store.variables.ty()),
            store.this.get("watch"),
        );
        w.monitor(|w| {
            w.set(&watch.get("has_measured"), truth(true));
            w.set(&watch.get("own"), own.clone());
            w.set(&watch.get("env"), env.clone());
        });
        let note = w.finish("note_measured").exposed(
            Access::Facade,
            &[
                (&store.this, Pass::Mutable),
                (&own, Pass::Shared),
                (env, Pass::Shared),
            ],
        );
        [foresee.doc(""), note.doc("")]
    }
}

/// Notes what an agent's monitor passes over, and answers with a paragraph that lists it.
pub fn record_gaps(model: &Model, agent: &d::Agent, gaps: &[Gap]) -> String {
    let (gaps, mut unwatched) = (BTreeSet::from_iter(gaps), model.unwatched.borrow_mut());
    let mut text = String::from("Its monitor checks every claim that binds it");
    text += if gaps.is_empty() {
        "."
    } else {
        ", but for these:\n"
    };
    for Gap { span, kind, why } in &gaps {
        let agents = unwatched.entry((*span, why)).or_default();
        agents.push(agent.name.text.clone());
        agents.dedup();
        if *why != UNSEEN {
            text += &format!(
                "\n`{}` on {}: {why}.",
                kind.to_upper_camel_case(),
                model.line(*span)
            );
        }
    }
    text.extend(
        gaps.iter()
            .any(|gap| gap.why == UNSEEN)
            .then_some("\nThose about variables that the agent does not see."),
    );
    text
}

/// A warning for each claim that some monitor passes over.
pub fn unwatched(model: &Model) -> Vec<Diagnostic> {
    let claim = |((span, why), agents): ((_, &str), Vec<String>)| {
        let title = format!(
            "the monitor of `{}` does not watch this claim",
            agents.join("`, `")
        );
        Diagnostic::warning(UNWATCHED, title).label(span, why)
    };
    let property = |property: &d::Property| {
        let title = format!("no monitor watches `{}`", property.name.text);
        Diagnostic::warning(UNWATCHED, title).label(
            property.span,
            "it is about the whole system, and a monitor sees one agent",
        )
    };
    model
        .unwatched
        .take()
        .into_iter()
        .map(claim)
        .chain(model.design.properties.iter().map(property))
        .collect()
}
