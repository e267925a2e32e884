//! The statements of each kind of control point.

use gdt_core::design::*;
use gdt_core::fault::FaultKind;

use super::flow::Flow;
use super::store::{Key, passed};
use crate::automaton::{Output, PointId, Slot, Test};
use crate::rust::layout::{CALL, Function, Stmt, bind, line};
use crate::rust::writer::{Code, Writer};

impl<'a> Flow<'a> {
    fn slot(&self, slot: Slot) -> String {
        self.field(Key::Slot(slot))
    }

    fn node_of(&self, point: PointId) -> NodeId {
        self.automaton[point]
            .node
            .expect("only the behaviour's own points have no node")
    }

    pub fn test(&self, w: &mut Writer, test: &Test) -> String {
        match test {
            Test::Holds(formula) => {
                w.since = formula.since;
                let holds = w.condition(&formula.expr, true);
                w.since = None;
                holds.text
            }
            Test::Guard(guard) => self.guard(w, guard, true).text,
            Test::AllDone(group) => format!("!{}.contains(&true)", self.slot(Slot::Done(*group))),
            Test::PastLast(node, index) => format!(
                "{} > {}",
                w.binder(*index).text,
                self.slot(Slot::Last(*node))
            ),
        }
    }

    pub fn output(&self, w: &mut Writer, id: PointId, output: &Output) {
        let design = self.model.design;
        match output {
            Output::Save(node, vars) => {
                for &var in vars
                    .iter()
                    .filter(|&&var| self.liveness.after(id).contains(&Slot::Saved(*node, var)))
                {
                    let value = w.variable(var, Time::Plain, design[*node].span);
                    w.assign(self.slot(Slot::Saved(*node, var)), value);
                }
            }
            Output::SetLocal(var, value) => {
                let (Variable { name, ty, .. }, code) = (&design[*var], w.expr(value));
                let code = w.fit(&name.text, code, ty, "Range", value.span);
                w.assign(self.slot(Slot::Local(*var)), code);
            }
            Output::Lock(vars) => {
                let (ledger, node) = (self.field(Key::Ledger), self.node_of(id));
                w.assign(
                    self.field(Key::OuterLocks(node)),
                    Code::new(format!("{ledger}.held"), "Locks"),
                );
                if vars.iter().any(|&var| design[var].ghost) {
                    self.model.refuse(
                        design[node].span,
                        "this locks a ghost variable",
                        "lock a real one",
                    );
                }
                self.request(w, "lock", vars.clone());
            }
            Output::Unlock(_) => {
                let outer = Code::new(self.field(Key::OuterLocks(self.node_of(id))), "Locks");
                w.assign(format!("{}.held", self.field(Key::Ledger)), outer);
            }
            Output::BeginGroup(group) => {
                let all = format!("[true; {}]", design[*group].kind.children().len());
                w.assign(self.slot(Slot::Done(*group)), Code::new(all, ""));
            }
            Output::BeginFor {
                node,
                index,
                low,
                high,
            } => {
                for (slot, bound) in [(Slot::Binder(*index), low), (Slot::Last(*node), high)] {
                    let value = w.expr(bound);
                    w.assign(self.slot(slot), value);
                }
            }
            Output::Advance(index) => {
                let operands = vec![w.binder(*index), Code::integer(1)];
                let next = w.call("add", operands, &[w.place(design[*index].name.span)]);
                w.assign(
                    self.slot(Slot::Binder(*index)),
                    Code::new(next + "?", "i64"),
                );
            }
            Output::Control(control) => self.control(w, control),
            _ => unreachable!("a controller has no code for this"),
        }
    }

    /// Notes in the ledger that the step would `lock` or `write` those of the environment.
    fn request(&self, w: &mut Writer, verb: &str, mut vars: Vec<VarId>) {
        let lock = |var| {
            self.model
                .locks
                .get(&var)
                .map(|name| format!("Locks::{name}"))
        };
        vars.sort_unstable();
        vars.dedup();
        for var in vars {
            let locks = match self.store.selectors.get(&var) {
                Some(selector)
                    if selector
                        .variants
                        .iter()
                        .any(|variant| lock(variant.0).is_some()) =>
                {
                    let locks = self
                        .store
                        .select(var, |var| lock(var).unwrap_or("Locks::NONE".into()));
                    Some(w.declare("locks", false, "Locks", locks).text)
                }
                _ => lock(var),
            };
            if let Some(locks) = locks {
                w.line(format!("{}.{verb}({locks});", self.field(Key::Ledger)));
            }
        }
    }

    pub fn case(
        &mut self,
        w: &mut Writer<'a>,
        id: PointId,
        arms: &[(Option<Expr>, PointId)],
    ) -> Option<PointId> {
        if let [(Some(guard), yes), (None, no)] = arms {
            let test = w.condition(guard, true).text;
            self.go_to_if(w, test, *yes);
            return Some(*no);
        }
        let place = w.place(self.model.design[self.node_of(id)].span);
        if arms.is_empty() {
            w.line(format!("fault(FaultKind::Case, {place})"));
            return None;
        }
        let open = w
            .declare("open", true, "", line(format!("[false; {}]", arms.len())))
            .text;
        for (position, (guard, _)) in arms.iter().enumerate() {
            let holds = match guard {
                Some(guard) => w.condition(guard, true),
                None => Code::new(format!("!{open}.contains(&true)"), "bool"),
            };
            w.assign(format!("{open}[{position}]"), holds);
        }
        let chosen = format!("choose(arbiter, ChoiceKind::Case, {open}, {place})?");
        if let [(_, only)] = arms {
            w.line(chosen + ";");
            return Some(*only);
        }
        let targets: Vec<_> = arms.iter().map(|arm| arm.1).enumerate().collect();
        self.switch(w, chosen, &targets)
    }

    pub fn choose_child(
        &mut self,
        w: &mut Writer<'a>,
        group: NodeId,
        children: &[PointId],
    ) -> Option<PointId> {
        let (to_run, place) = (
            self.slot(Slot::Done(group)),
            w.place(self.model.design[group].span),
        );
        let open = w.copied("open", Code::new(&to_run, "")).text;
        let child = w
            .copied(
                "child",
                Code::new(
                    format!("choose(arbiter, ChoiceKind::Child, {open}, {place})?"),
                    "",
                ),
            )
            .text;
        w.assign(format!("{to_run}[{child}]"), Code::truth(false));
        self.switch(
            w,
            child,
            &children.iter().copied().enumerate().collect::<Vec<_>>(),
        )
    }

    pub fn pick(
        &mut self,
        w: &mut Writer<'a>,
        binder: BinderId,
        condition: &Expr,
        found: PointId,
        none: PointId,
    ) -> Option<PointId> {
        let Binder { name, ty } = &self.model.design[binder];
        let decoded = |option: &str| match ty {
            Type::Bool => format!("{option} != 0"),
            Type::Enum(id) => format!("{}::ALL[{option} as usize]", self.model.enums[id.index()].0),
            _ => option.into(),
        };
        let mut test = self.writer();
        let option = test.names.snake("option");
        let value = test.named(
            &name.text,
            Code::new(decoded(&option), self.model.rust_type(ty)),
        );
        test.bound.push((binder, value));
        let holds = test.condition(condition, true);
        let method = self
            .store
            .methods
            .borrow_mut()
            .snake(&format!("may pick {}", name.text));
        let parameters = ["&self", "env: &Environment", &format!("{option}: i64")];
        self.functions.push(Function::new(
            format!("fn {method}"),
            &parameters,
            "Result<bool, Fault>",
            test.finish_with(holds),
        ));

        let [first, last] = w.limits(name, ty);
        let option = w.names.snake("option");
        let test = w.copied(
            "test",
            Code::new(format!("|{option}| self.{method}(env, {option})"), ""),
        );
        let call = w.call(
            "pick",
            vec![Code::new("arbiter", ""), first, last, test],
            &[w.place(name.span)],
        );
        let (some, ()) = w.nested(2, |w| {
            w.assign(
                self.slot(Slot::Binder(binder)),
                Code::new(decoded(&option), ""),
            );
            self.go_to(w, found);
        });
        let arms = vec![
            (line(format!("Some({option})")), some),
            (line("None"), self.arm(w, none)),
        ];
        w.body.push(Stmt::Match(call + "?", arms));
        None
    }

    /// An argument's value, once it is known to fit.
    fn argument(&self, w: &mut Writer, binder: BinderId, argument: &Expr) -> Code {
        let (Binder { name, ty }, value) = (&self.model.design[binder], w.expr(argument));
        let value = w.fit(&name.text, value, ty, "Defined", argument.span);
        w.settled(&name.text, value)
    }

    pub fn pass_arguments(&self, w: &mut Writer, call: PointId, values: &[(BinderId, Expr)]) {
        for (binder, value) in values {
            let value = self.argument(w, *binder, value);
            w.assign(self.slot(Slot::Binder(*binder)), value);
        }
        for (parameter, var) in passed(self.model.design, self.automaton[call].node) {
            let selector = &self.store.selectors[&parameter];
            let variant = |var| {
                let variant = selector.variants.iter().find(|variant| variant.0 == var);
                format!(
                    "{}::{}",
                    selector.name,
                    variant.map_or("", |variant| &variant.1)
                )
            };
            let value = match self.store.selectors.contains_key(&var) {
                true => self.store.select(var, variant),
                false => line(variant(var)),
            };
            w.body.push(Stmt::Assign(
                self.field(Key::Selected(parameter)),
                Box::new(value),
            ));
        }
    }

    /// No message is lost in silence, whether or not the design is proved.
    fn guard_mailbox(&self, w: &mut Writer, action: &Action, node: Option<NodeId>) {
        let kind = match action.pre_fault {
            FaultKind::Overflow => "FaultKind::MailboxFull",
            FaultKind::Unhandled => "FaultKind::Unhandled",
            _ => return,
        };
        let holds = w.all_that_run(&action.pre, Code::truth(true));
        let span = node.map_or(action.name.span, |node| self.model.design[node].span);
        let call = w.call("require", vec![holds], &[kind.into(), w.place(span)]);
        w.line(call + "?;");
    }

    /// Prepares an action, and answers with the step that the host is told of.
    pub fn perform(
        &self,
        w: &mut Writer,
        action: ActionId,
        arguments: &[Expr],
        node: Option<NodeId>,
    ) -> String {
        let (design, performed) = (self.model.design, &self.actions.all[&action]);
        let declared = performed.declared;
        self.request(w, "write", declared.writes().collect());
        let (mut values, outer) = (Vec::new(), w.bound.len());
        for (&binder, argument) in declared.parameters.iter().zip(arguments) {
            let (value, mut is_needed) = (
                self.argument(w, binder, argument),
                performed.hosted.is_none() || self.store.is_watched,
            );
            for outcome in declared.outcomes() {
                outcome.formula.walk(design, &mut |part| {
                    is_needed |= matches!(part.kind, ExprKind::Binder(b) if b == binder)
                });
            }
            if is_needed {
                w.assign(self.slot(Slot::Binder(binder)), value.clone());
            }
            values.push(value.text.clone());
            w.bound.push((binder, value));
        }
        self.guard_mailbox(w, declared, node);
        let decides = performed.hosted.is_none() && declared.failure.is_some();
        let conditions = performed.endings[0]
            .effects
            .conditions
            .iter()
            .filter(|_| decides);
        let succeeds = conditions.fold(Code::truth(true), |so_far, next| {
            w.junction(true, so_far, |w| w.condition(next, true))
        });
        w.bound.truncate(outer);
        let Some((variant, _)) = &performed.hosted else {
            let succeeds = w.settled("succeeds", succeeds).text;
            w.assign(
                self.field(Key::Assigning),
                Code::new(format!("Some({succeeds})"), ""),
            );
            return "Step::Continue".into();
        };
        values.extend(
            performed
                .selected
                .iter()
                .map(|&var| self.field(Key::Selected(var))),
        );
        let path = format!("Action::{variant}");
        let action = match values.is_empty() {
            true if path.len() < CALL - 20 => return format!("Step::Perform({path})"),
            true => line(path),
            false => {
                let fields = performed.fields.iter().map(|field| field.0.clone());
                Stmt::Struct(path, fields.zip(values).collect())
            }
        };
        w.body.push(bind("action", action));
        "Step::Perform(action)".into()
    }
}
