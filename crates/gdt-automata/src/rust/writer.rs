//! The body of one function, while it is written.

use gdt_core::design::{BinderId, Expr, NodeId, Time, Type, VarId};
use gdt_core::source::Span;
use gdt_core::value::{Int, Value};

use super::agent::Store;
use super::layout::{CALL, LINE, Local, Stmt, line};
use super::model::{Model, integer, scalar};
use super::names::Namer;
use super::wide::Width;
use crate::controller::Locals;

/// How tightly an expression's outermost operator binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Or,
    And,
    Comparison,
    Prefix,
    Operand,
}

/// A short Rust expression.
#[derive(Clone, Debug)]
pub struct Code {
    pub text: String,
    pub ty: String,
    pub binding: Binding,
    pub known: Option<Value>,
    /// For a condition, what its tests are about. Clippy objects to most conditions that test one
    /// thing twice, so those are split.
    pub subjects: Vec<String>,
    /// It is a mutable local that nothing else refers to.
    pub is_scratch: bool,
}

impl Code {
    pub fn new(text: impl Into<String>, ty: impl Into<String>) -> Self {
        let text = text.into();
        let is_prefixed = text.starts_with(['-', '*', '!', '&']);
        Self {
            ty: ty.into(),
            binding: if is_prefixed {
                Binding::Prefix
            } else {
                Binding::Operand
            },
            known: None,
            is_scratch: false,
            subjects: vec![text.trim_start_matches('!').into()],
            text,
        }
    }

    pub fn truth(value: bool) -> Self {
        let known = Some(Value::Bool(value));
        Self {
            known,
            ..Self::new(value.to_string(), "bool")
        }
    }

    pub fn integer(value: i64) -> Self {
        let known = Some(Value::Int(value.into()));
        Self {
            known,
            ..Self::new(integer(value), "i64")
        }
    }

    pub fn known_integer(&self) -> Option<&Int> {
        match &self.known {
            Some(Value::Int(value)) => Some(value),
            _ => None,
        }
    }

    pub fn can_fault(&self) -> bool {
        self.text.contains('?')
    }

    pub fn is_local(&self) -> bool {
        self.known.is_none() && self.text.chars().all(unicode_ident::is_xid_continue)
    }

    /// Its text as an operand that must bind at least so tightly.
    pub fn within(&self, binding: Binding) -> String {
        match self.binding < binding {
            true => format!("({})", self.text),
            false => self.text.clone(),
        }
    }
}

/// The expressions through which one instant's variables are reached.
#[derive(Clone, Copy)]
pub struct Instant {
    pub agent: &'static str,
    pub env: &'static str,
}

pub struct Writer<'a> {
    pub model: &'a Model<'a>,
    pub store: Option<&'a Store<'a>>,
    pub params: &'static str,
    pub plain: Instant,
    pub primed: Instant,
    /// If set, plain variables are those that this node saved.
    pub since: Option<NodeId>,
    /// The new values of an action's variables, so far.
    pub next: Vec<(VarId, Code)>,
    pub bound: Vec<(BinderId, Code)>,
    /// What is known of the arguments among `bound`.
    pub locals: Locals,
    /// This is a claim that only advises or watches, so no width is a reason to refuse it.
    pub may_overflow: bool,
    /// An equation with one of these on its left asks only that its sides be near.
    pub near: Vec<Expr>,
    pub names: Namer,
    pub body: Vec<Stmt>,
    depth: usize,
}

impl<'a> Writer<'a> {
    /// For a method of a controller, or with no store for one that is given `params`.
    pub fn new(model: &'a Model<'a>, store: Option<&'a Store<'a>>) -> Self {
        let now = Instant {
            agent: "self",
            env: "env",
        };
        Self {
            model,
            store,
            params: if store.is_some() {
                "self.params"
            } else {
                "params"
            },
            plain: now,
            primed: now,
            since: None,
            next: Vec::new(),
            bound: Vec::new(),
            locals: Vec::new(),
            may_overflow: false,
            near: Vec::new(),
            names: model.locals.clone(),
            body: Vec::new(),
            depth: 2,
        }
    }

    pub fn instant(&self, time: Time) -> Instant {
        match time {
            Time::Plain => self.plain,
            Time::Primed => self.primed,
        }
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.body.push(line(text));
    }

    pub fn finish(mut self, value: impl Into<String>) -> Vec<Stmt> {
        self.line(value);
        self.body
    }

    /// Ends a function that returns a `Result` of the code's type.
    pub fn finish_with(mut self, code: Code) -> Vec<Stmt> {
        if let (Some(call), Binding::Operand) = (code.text.strip_suffix('?'), code.binding) {
            return self.finish(call);
        }
        let awkward = code.text.len() > CALL;
        let code = if awkward {
            self.named("holds", code)
        } else {
            code
        };
        self.finish(format!("Ok({})", code.text))
    }

    /// How wide an expression may be here.
    pub fn room(&self) -> usize {
        LINE.saturating_sub(4 * self.depth + 16).max(40)
    }

    /// Writes a block that will stand `levels` deeper.
    pub fn nested<T>(
        &mut self,
        levels: usize,
        write: impl FnOnce(&mut Self) -> T,
    ) -> (Vec<Stmt>, T) {
        let outer = std::mem::take(&mut self.body);
        self.depth += levels;
        let result = write(self);
        self.depth -= levels;
        (std::mem::replace(&mut self.body, outer), result)
    }

    pub fn declare(&mut self, hint: &str, mutable: bool, ty: &str, value: Stmt) -> Code {
        // The variables of a mailbox have long, dotted names.
        let last_part = hint.rsplit('.').next().filter(|_| hint.len() > 20);
        let name = self.names.snake(last_part.unwrap_or(hint));
        // Left to itself, Rust would take a literal for an `i32`.
        let is_plain = matches!(&value, Stmt::Line(text) if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '['));
        let typed = !is_plain && (ty.contains("i64") || ty == "f64");
        let local = Local {
            name: name.clone(),
            mutable,
            ty: typed.then(|| ty.into()),
        };
        self.body.push(Stmt::Let(local, Box::new(value)));
        Code {
            is_scratch: mutable,
            ..Code::new(name, ty)
        }
    }

    /// Evaluates the code here, into a new local variable.
    pub fn copied(&mut self, hint: &str, code: Code) -> Code {
        self.declare(hint, false, &code.ty, line(code.text))
    }

    /// The same, unless it is a local variable already.
    pub fn named(&mut self, hint: &str, code: Code) -> Code {
        if code.is_local() {
            Code {
                is_scratch: false,
                ..code
            }
        } else {
            self.copied(hint, code)
        }
    }

    /// The same, unless it is a scalar constant.
    pub fn settled(&mut self, hint: &str, code: Code) -> Code {
        if code.known.is_some() {
            code
        } else {
            self.named(hint, code)
        }
    }

    /// Evaluates the code for its faults alone.
    pub fn discard(&mut self, code: Code) {
        if code.known.is_none() {
            self.body
                .push(Stmt::Assign("let _".into(), Box::new(line(code.text))));
        }
    }

    pub fn assign(&mut self, place: impl Into<String>, code: Code) {
        let place = place.into();
        let just_read = match self.body.last() {
            Some(Stmt::Let(local, value)) if local.name == code.text => {
                matches!(&**value, Stmt::Line(text) if *text == place)
            }
            _ => false,
        };
        // Clippy takes an assignment that can change nothing for a slip.
        if !just_read && place != code.text {
            self.body
                .push(Stmt::Assign(place, Box::new(line(code.text))));
        }
    }

    /// `function(arguments.., rest..)`, with as many arguments named as it takes to keep it short.
    pub fn call(&mut self, function: &str, mut arguments: Vec<Code>, rest: &[String]) -> String {
        loop {
            let texts = arguments.iter().map(|argument| &argument.text).chain(rest);
            let text = format!(
                "{function}({})",
                texts.cloned().collect::<Vec<_>>().join(", ")
            );
            let nameable = arguments
                .iter_mut()
                .filter(|a| !a.is_local() && a.text.len() > 8 && !a.text.starts_with('&'));
            match nameable.max_by_key(|argument| argument.text.len()) {
                Some(longest) if text.len() > CALL.min(self.room()) => {
                    *longest = self.named("value", longest.clone())
                }
                _ => return text,
            }
        }
    }

    pub fn place(&self, span: Span) -> String {
        self.model.place(span).to_string()
    }

    /// The value, once it is known to be of the type: otherwise a fault of this kind is returned.
    pub fn fit(&mut self, hint: &str, value: Code, ty: &Type, kind: &str, span: Span) -> Code {
        let bounds = match scalar(ty) {
            Type::Real if value.known.is_none() => {
                vec![Code::new("f64::MIN", "f64"), Code::new("f64::MAX", "f64")]
            }
            Type::Int { low, high } if low.is_some() || high.is_some() => {
                vec![self.bound_or(low, i64::MIN), self.bound_or(high, i64::MAX)]
            }
            _ => return value,
        };
        if let [Some(value_), Some(low), Some(high)] =
            [&value, &bounds[0], &bounds[1]].map(Code::known_integer)
            && (low..=high).contains(&value_)
        {
            return value;
        }
        let is_place = value
            .text
            .split('.')
            .all(|part| Code::new(part, "").is_local())
            && value.known.is_none();
        let value = if is_place && value.text.len() < 24 {
            value
        } else {
            self.named(hint, value)
        };
        let arguments = [vec![Code::new(format!("&{}", value.text), "")], bounds].concat();
        let call = self.call(
            "fit",
            arguments,
            &[format!("FaultKind::{kind}"), self.place(span)],
        );
        self.line(format!("{call}?;"));
        value
    }

    /// A type's bound. One that lies beyond every `i64` on its own side is no bound.
    fn bound_or(&mut self, bound: &Option<Expr>, extreme: i64) -> Code {
        let model = self.model;
        let is_beyond = |bound| match model.known(bound) {
            Some(Value::Int(value)) if extreme < 0 => value < Int::from(extreme),
            Some(Value::Int(value)) => value > Int::from(extreme),
            _ => false,
        };
        match bound {
            Some(bound) if is_beyond(bound) => Code::integer(extreme),
            Some(bound) if self.facts(bound).is_wide() => {
                let bound = vec![self.number(bound, Width::Wide)];
                Code::new(self.call(&self.wide_function("clamp"), bound, &[]), "i64")
            }
            Some(bound) => self.expr(bound),
            None => Code::integer(extreme),
        }
    }
}
