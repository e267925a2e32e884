//! `src/design.rs`: the enums, constants, parameters and environment that all agents share.

use gdt_core::design::*;
use gdt_core::value::Value;

use super::layout::{Function, Member, Stmt, constant, container, declaration, line, list, member};
use super::model::{Model, file_name, fits, scalar};
use super::text::quote;
use super::writer::{Code, Instant, Writer};
use crate::controller::made_up_values;

pub const PLAIN_DATA: &str = "#[derive(Clone, Copy, Debug, PartialEq)]";
pub const PLAIN_ENUM: &str = "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]";
const HOLDS: &str = "Result<bool, Fault>";

pub fn module(model: &Model) -> String {
    let mut items: Vec<String> = model
        .design
        .enum_ids()
        .map(|id| enumeration(model, id))
        .collect();
    items.extend(constants(model));
    items.extend([parameters(model), environment(model)]);
    items.extend(tables(model));
    let enums = model.design.enum_ids();
    items.extend(enums.flat_map(|id| super::agent::enum_support(model, id)));
    let body = items.join("\n");
    let head = "//! What the design declares outside its agents.\n\nuse super::interface::*;\n";
    let for_enums = match model.enums.is_empty() {
        true => "",
        false => "use super::{saving, watching};\n",
    };
    format!("{head}{}{for_enums}\n{body}", support_import(&body))
}

/// The import of the support module, if the code calls on it.
pub fn support_import(code: &str) -> &'static str {
    let functions = [
        "abs", "add", "cell", "choose", "div", "fault", "fit", "max", "min", "mul", "neg", "pick",
        "rem", "require", "sub",
    ];
    let calls = |line: &str| {
        let mut heads = line.split('(').rev().skip(1);
        let called = |head: &str| {
            head.rsplit(|c| c != '.' && c != ':' && !unicode_ident::is_xid_continue(c))
                .next()
                .is_some_and(|name| functions.contains(&name))
        };
        line.contains("Ledger::") || heads.any(called)
    };
    let is_code = |line: &&str| {
        !["//", "fn ", "pub "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    match code.lines().map(str::trim).filter(is_code).any(calls) {
        true => "use super::support::*;\n",
        false => "",
    }
}

fn enumeration(model: &Model, id: EnumId) -> String {
    let (declared, (name, values)) = (&model.design[id], &model.enums[id.index()]);
    let value =
        |(declared, name): (&Name, _)| member(model.doc(declared, &quote(&declared.text)), name);
    let members: Vec<Member> = declared.values.iter().zip(values).map(value).collect();
    let doc = model.doc(
        &declared.name,
        &quote(&format!("enum {}", declared.name.text)),
    );
    let paths: Vec<String> = values
        .iter()
        .map(|value| format!("Self::{value}"))
        .collect();
    let head = format!("pub const ALL: [Self; {}]", values.len());
    let all = list(1, "Every value, in the design's order.", &head, &paths);
    let declared = declaration(&doc, &[PLAIN_ENUM], &format!("pub enum {name}"), &members);
    format!(
        "{declared}\n{}",
        container("", &format!("impl {name}"), &[all])
    )
}

fn constants(model: &Model) -> Vec<String> {
    let design = model.design;
    let item = |name: &str, declared: &Name, ty: &Type, value: &Value, note: &str| {
        if !fits(value) {
            model.refuse_size(declared.span, "its value");
        }
        let keyword = if let Type::Array(_) = ty {
            "static"
        } else {
            "const"
        };
        let head = format!("pub {keyword} {name}: {}", model.rust_type(ty));
        constant(
            0,
            &(model.doc_of_value(declared, ty) + note),
            &head,
            line(model.literal(value, ty)),
        )
    };
    let consts = design
        .consts
        .iter()
        .zip(&model.consts)
        .filter_map(|(declared, name)| {
            let value = model.known(&declared.value)?;
            Some(item(
                name.as_ref()?,
                &declared.name,
                &declared.ty,
                &value,
                "",
            ))
        });
    let params = design
        .params
        .iter()
        .zip(&model.params)
        .filter_map(|(param, name)| {
            let note = ", a parameter that was fixed when this code was generated.";
            Some(item(
                name,
                &param.name,
                &param.ty,
                param.fixed.as_ref()?,
                note,
            ))
        });
    consts.chain(params).collect()
}

pub fn open_parameters<'a>(
    model: &'a Model,
) -> impl Iterator<Item = (ParamId, &'a Param, &'a String)> {
    let all = model
        .design
        .param_ids()
        .map(|id| (id, &model.design[id], &model.params[id.index()]));
    all.filter(|(_, param, _)| param.fixed.is_none())
}

/// The open parameters' defaults, if each has one.
pub fn defaults(model: &Model) -> Option<Vec<(String, String)>> {
    let default = |(id, param, name): (_, &Param, &String)| {
        let value = model
            .defaults
            .as_ref()?
            .param(model.design, id)
            .ok()
            .filter(fits)?;
        Some((name.clone(), model.literal(&value, &param.ty)))
    };
    open_parameters(model).map(default).collect()
}

pub fn field(model: &Model, rust_name: &str, name: &Name, ty: &Type) -> Member {
    member(
        model.doc_of_value(name, ty),
        format!("pub {rust_name}: {}", model.rust_type(ty)),
    )
}

pub fn variable_fields(model: &Model, vars: &[VarId]) -> Vec<Member> {
    let variable = |&var: &VarId| {
        field(
            model,
            &model.fields[&var],
            &model.design[var].name,
            &model.design[var].ty,
        )
    };
    vars.iter().map(variable).collect()
}

fn parameters(model: &Model) -> String {
    let fields =
        open_parameters(model).map(|(_, param, name)| field(model, name, &param.name, &param.ty));
    let doc = "The design's parameters, but for those that became constants.";
    let mut items = vec![declaration(
        doc,
        &[PLAIN_DATA],
        "pub struct Parameters",
        &fields.collect::<Vec<_>>(),
    )];
    let mut methods = vec![parameter_check(model).render(1)];
    let defaults = defaults(model);
    if let Some(values) = &defaults {
        let value = Stmt::Struct("Self".into(), values.clone());
        methods.insert(
            0,
            constant(
                1,
                "The defaults that the design gives.",
                "pub const DEFAULT: Self",
                value,
            ),
        );
    }
    items.push(container("", "impl Parameters", &methods));
    if defaults.is_some() {
        let default = Function::new("fn default", &[], "Self", vec![line("Self::DEFAULT")]);
        items.push(container(
            "",
            "impl Default for Parameters",
            &[default.render(1)],
        ));
    }
    items.join("\n")
}

fn parameter_check(model: &Model) -> Function {
    let (design, mut w) = (model.design, Writer::new(model, None));
    w.params = "self";
    for assumption in model
        .instance
        .unchecked_assumptions()
        .iter()
        .flat_map(Expr::conjuncts)
    {
        let holds = w.condition(assumption, true);
        if holds.known != Some(Value::Bool(true)) {
            let call = w.call(
                "require",
                vec![holds],
                &["FaultKind::Parameter".into(), w.place(assumption.span)],
            );
            w.line(call + "?;");
        }
    }
    for (id, param) in design.param_ids().zip(&design.params) {
        let value = w.expr(&Expr::new(
            ExprKind::Param(id),
            param.ty.clone(),
            param.name.span,
        ));
        w.fit(
            &param.name.text,
            value,
            &param.ty,
            "Parameter",
            param.name.span,
        );
    }
    Function::new(
        "pub fn check",
        &["&self"],
        "Result<(), Fault>",
        w.finish("Ok(())"),
    )
    .doc("Checks them against their types and the design's `assume` clauses.")
}

/// A variable's initial value, or else `cell` throughout, or the least of its type, or zero.
fn first_value(w: &mut Writer, var: &Variable, cell: Option<&Expr>) -> Code {
    let (model, hint) = (w.model, &var.name.text);
    let least = match scalar(&var.ty) {
        Type::Int { low, .. } => low.as_ref().filter(|low| model.can_run(low)),
        _ => None,
    };
    let value = match (&var.initial, cell.or(least)) {
        (Some(initial), _) => w.expr(initial),
        (None, Some(cell)) => {
            let cell = w.expr(cell);
            let cell = w.settled("least", cell);
            Code::new(model.filled(&var.ty, &cell.text), model.rust_type(&var.ty))
        }
        (None, None) => Code::new(model.zero(&var.ty), model.rust_type(&var.ty)),
    };
    if value.text.len() > 40 {
        w.named(hint, value)
    } else {
        value
    }
}

fn environment(model: &Model) -> String {
    let doc = "The environment as an agent senses it. An agent reads only what it `sees`.";
    let fields = variable_fields(model, &model.environment);
    let declared = declaration(
        doc,
        &["#[derive(Clone, Debug, PartialEq)]"],
        "pub struct Environment",
        &fields,
    );
    let mut w = Writer::new(model, None);
    let instance = model.defaults.as_ref().unwrap_or(&model.instance);
    let made_up = made_up_values(model.design, instance, &model.start.environment);
    let values = model.environment.iter().map(|var| {
        (
            model.fields[var].clone(),
            first_value(&mut w, &model.design[*var], made_up.get(var)).text,
        )
    });
    let value = Stmt::Struct("Self".into(), values.collect());
    w.body.push(super::layout::bind("env", value));
    let make =
        |head, body| Function::new(head, &["params: &Parameters"], "Result<Self, Fault>", body);
    let unchecked = make("pub fn unchecked", w.finish("Ok(env)")).doc(
        "The initial values, for a host that sets the other variables before the first step.\n\n\
        Those have made-up values, which the design may forbid.",
    );
    let checked = [
        "let env = Self::unchecked(params)?;",
        "env.check_start(params)?;",
        "Ok(env)",
    ];
    let new = make("pub fn new", checked.map(line).into()).doc(
        "An initial state, or a `Start` fault if the made-up values are none.\n\n\
        A variable with no initial value is the least of its type, or zero, if the design allows that.",
    );
    let allows = |head, parameters: &[&str], holds: &str, doc| {
        Function::new(head, parameters, "bool", vec![line(holds)]).doc(doc)
    };
    let (start, moved) = (
        ["&self", "params: &Parameters"],
        ["&self", "params: &Parameters", "later: &Self"],
    );
    let methods = [
        new,
        unchecked,
        allows(
            "pub fn allows_start",
            &start,
            "self.check_start(params).is_ok()",
            "Whether it fits the types, the initial values, the `init` claims and the invariants.",
        ),
        allows(
            "pub fn allows_move",
            &moved,
            "self.move_holds(params, later) == Ok(true)",
            "Whether a change to `later` keeps the types, the invariants and the `stable` claims.\n\nThis passes over what a controller cannot evaluate.",
        ),
        Function::new("fn state_holds", &start, HOLDS, state_holds(model)),
        Function::new(
            "fn check_start",
            &start,
            "Result<(), Fault>",
            check_start(model),
        ),
        Function::new("fn move_holds", &moved, HOLDS, move_holds(model)),
    ];
    let methods = methods.map(|method| method.render(1));
    format!(
        "{declared}\n{}",
        container("", "impl Environment", &methods)
    )
}

fn about_self<'a>(model: &'a Model<'a>) -> Writer<'a> {
    let mut w = Writer::new(model, None);
    w.plain = Instant {
        agent: "",
        env: "self",
    };
    w.primed = Instant {
        agent: "",
        env: "later",
    };
    w
}

fn claimed(claims: &[Claim], kind: ClaimKind) -> impl Iterator<Item = &Expr> {
    claims
        .iter()
        .filter(move |claim| claim.kind == kind)
        .map(|claim| &claim.condition.expr)
}

fn state_holds(model: &Model) -> Vec<Stmt> {
    let mut w = about_self(model);
    w.may_overflow = true;
    for &var in &model.environment {
        let Variable { name, ty, .. } = &model.design[var];
        let value = w.variable(var, Time::Plain, name.span);
        w.fit(&name.text, value, ty, "Range", name.span);
    }
    let holds = w.all_that_run(
        claimed(&model.design.claims, ClaimKind::Invariant),
        Code::truth(true),
    );
    w.finish_with(holds)
}

fn check_start(model: &Model) -> Vec<Stmt> {
    let mut w = about_self(model);
    w.check_start(&model.environment, &model.start.environment);
    w.finish("Ok(())")
}

fn move_holds(model: &Model) -> Vec<Stmt> {
    let mut w = about_self(model);
    let holds = Code::new("later.state_holds(params)?", "bool");
    let holds = w.claims_kept(&model.design.claims, ClaimKind::Stable, holds);
    w.finish_with(holds)
}

/// The names of the locks and of the design's files.
fn tables(model: &Model) -> Vec<String> {
    let (design, mut items) = (model.design, Vec::new());
    let lock = |(position, var): (usize, &VarId)| {
        let head = format!("pub const {}: Self", model.locks[var]);
        let doc = format!("The set of {} alone.", quote(&design[*var].name.text));
        constant(1, &doc, &head, line(format!("Self::only({position})")))
    };
    let locks: Vec<String> = model.environment.iter().enumerate().map(lock).collect();
    if !locks.is_empty() {
        items.push(container("", "impl Locks", &locks));
    }
    let string = |text: &str| format!("\"{}\"", text.escape_default());
    let names: Vec<String> = model
        .environment
        .iter()
        .map(|&var| string(&design[var].name.text))
        .collect();
    items.push(list(
        0,
        "",
        &format!("pub(super) const LOCKS: [&str; {}]", names.len()),
        &names,
    ));
    let mut lines = 0;
    let file = |file: &gdt_core::source::SourceFile| {
        let entry = format!("({}, {lines})", string(file_name(&file.name)));
        lines += file.line_starts().len();
        entry
    };
    let files: Vec<String> = design.sources.files().iter().map(file).collect();
    let head = format!("pub(super) const FILES: [(&str, u32); {}]", files.len());
    items.push(list(
        0,
        "Each file of the design, and how many lines come before it.",
        &head,
        &files,
    ));
    items
}
