//! Functions and constants, and the primitives that each language's runtime supplies.

use std::rc::Rc;

use heck::ToSnakeCase;
use rustc_hash::FxHashSet;

use super::*;

pub struct Function {
    pub name: Name,
    pub doc: String,
    pub home: Home,
    pub access: Access,
    /// The record of which it is a method, or an associated function.
    pub owner: Option<Rc<Decl>>,
    pub parameters: Vec<Parameter>,
    pub returns: Type,
    pub can_fail: bool,
    /// It is called seldom, and should not weigh on its callers.
    pub is_cold: bool,
    pub body: Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// For hosts.
    Public,
    /// For the code that a printer adds around it.
    Facade,
    Private,
}

pub struct Parameter {
    pub local: Expr,
    pub pass: Pass,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Value,
    Shared,
    Mutable,
}

pub struct Constant {
    pub name: Name,
    pub doc: String,
    pub home: Home,
    pub is_public: bool,
    pub value: Expr,
}

impl Constant {
    pub fn read(self: &Rc<Self>) -> Expr {
        Expr::new(Kind::Constant(self.clone()), self.value.ty.clone())
    }
}

impl Function {
    /// A private one. What the body uses and does not declare becomes its parameters.
    pub fn new(name: Name, home: Home, mut body: Block) -> Self {
        tidy(&mut body);
        let usage = Usage::of(&body, Monitors::Either);
        let mut known = FxHashSet::from_iter(usage.declared.iter().map(Expr::id));
        let mut free = Vec::from_iter(usage.mentioned.iter().filter(|it| known.insert(it.id())));
        free.sort_by_key(|it| it.as_local().map(|local| local.rank));
        let parameter = |local: &Expr| {
            let pass = match &local.ty {
                Type::Handle(_) => Pass::Mutable,
                _ if usage.changed.contains(&local.id()) => Pass::Mutable,
                ty if ty.is(Shape::Record) => Pass::Shared,
                _ => Pass::Value,
            };
            Parameter {
                local: local.clone(),
                pass,
            }
        };
        let mut returns = Type::Unit;
        walk(&body, Monitors::Either, &mut |stmt| {
            if let Stmt::Return(Some(value)) = stmt {
                returns = value.ty.clone();
            }
        });
        let mut function = Function {
            name,
            doc: String::new(),
            home,
            access: Access::Private,
            owner: None,
            parameters: free.into_iter().map(parameter).collect(),
            returns,
            can_fail: can_fail(&body),
            is_cold: false,
            body,
        };
        function.owner = function
            .receiver()
            .and_then(|it| it.local.ty.decl().cloned());
        function
    }

    /// Gives it a signature that does not depend on what its body happens to need.
    pub fn exposed(mut self, access: Access, parameters: &[(&Expr, Pass)]) -> Self {
        let is_listed = |own: &Parameter| parameters.iter().any(|it| it.0.id() == own.local.id());
        assert!(
            self.parameters.iter().all(is_listed),
            "`{}` lacks a parameter",
            self.name.words
        );
        let parameter = |&(local, pass): &(&Expr, Pass)| Parameter {
            local: local.clone(),
            pass,
        };
        self.parameters = parameters.iter().map(parameter).collect();
        self.owner = self.receiver().and_then(|it| it.local.ty.decl().cloned());
        Function { access, ..self }
    }

    /// Says what it gives unless it fails, also for a body that always fails or never does.
    pub fn fallible(self, returns: &Type) -> Self {
        Function {
            can_fail: true,
            returns: returns.clone(),
            ..self
        }
    }

    pub fn cold(self) -> Self {
        Function {
            is_cold: true,
            ..self
        }
    }

    pub fn doc(self, doc: impl Into<String>) -> Rc<Self> {
        Rc::new(Function {
            doc: doc.into(),
            ..self
        })
    }

    /// The parameters that it has no use for, with monitors or else without them.
    pub fn idle_parameters(&self) -> impl Iterator<Item = &Expr> {
        let sides = [Monitors::With, Monitors::Without].map(|side| Usage::of(&self.body, side));
        let all = self.parameters.iter().map(|it| &it.local);
        all.filter(move |it| sides.iter().any(|side| !side.mentions(it)))
    }

    pub fn receiver(&self) -> Option<&Parameter> {
        self.parameters
            .first()
            .filter(|it| it.local.as_local().is_some_and(|local| local.is_receiver))
    }

    /// Each parameter that is not given a value is passed the caller's own variable of that name.
    pub fn call(self: &Rc<Self>, values: &[(&Expr, &Expr)]) -> Expr {
        let argument = |parameter: &Parameter| {
            let given = values.iter().find(|it| it.0.id() == parameter.local.id());
            given.map_or(&parameter.local, |it| it.1).clone()
        };
        let arguments = self.parameters.iter().map(argument).collect();
        Expr::new(Kind::Call(self.clone(), arguments), self.returns.clone())
    }

    /// The same, for a caller that knows the parameters by their names.
    pub fn call_by_name(self: &Rc<Self>, values: &[(&str, &Expr)]) -> Expr {
        let pairs = self.parameters.iter().filter_map(|it| {
            let name = &it.local.as_local()?.name;
            Some((&it.local, values.iter().find(|value| value.0 == name)?.1))
        });
        self.call(&Vec::from_iter(pairs))
    }
}

/// A function of the runtime. A `place` is a line of the design, counted on through its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prim {
    /// `(a, b, place)`, on any kind of number. A result that does not fit is an `Overflow` fault.
    Add,
    Sub,
    Mul,
    /// Euclidean on integers. The divisor is not zero.
    Div,
    Rem,
    /// `(integer)` as a `Wide`.
    Widen,
    /// `(wide, place)` as an `Int`.
    Narrow,
    /// `(wide)` as the nearest `Int`.
    Clamp,
    /// `(real, place)` as the `Fraction` that it stands for.
    ExactOf,
    /// `(text, place)`, from `numerator/denominator`.
    ExactRatio,
    /// `(fraction, place)` as the `Real` that stands for it.
    ExactStore,
    /// Likewise, or else as one beside it that is none of the design's constants.
    ExactRound,
    IsFinite,
    /// `(condition)`, which a compiler should expect to hold.
    Usually,
    /// Does nothing. A compiler should read memory again after it, and hold none of it in registers.
    Barrier,
    /// `(shown, shown)` are equal but for the rounding of reals.
    AreAlike,
    /// `(kind, place)`
    Fault,
    KindOf,
    LineOf,
    /// `(options)`
    FirstOption,
    LastOption,
    /// `(options, option)`
    IsOpen,
    /// `(arbiter, kind, options, count, suggested, place)`: the rank of the option that it takes.
    Ask,
    /// `(arbiter, to lock, to write)`: whether it grants them.
    Lock,
    Unlock,
    /// `(first, count)`: the set of the locks at those positions.
    LockRange,
    /// `(arbiter, kind, place, claim, is undefined, values)`. It fails unless that is tolerated.
    Breach,
    /// `(log, text)`
    Write,
    /// `(log, shown, as JSON)`
    WriteValue,
    /// `(tape, integer, bytes)`: writes its low bytes and gives it back, or reads one.
    Carry,
    /// `(tape, real)`
    CarryReal,
    /// `(tape, locks)`, as 64-bit words.
    CarryLocks,
    /// `(tape)`: how many bytes it has.
    LengthOf,
    /// `(tape, count)`: the CRC-32 of its first bytes.
    Checksum,
    /// `(random, low, high)`: mostly near zero, or near the bound that is nearest to it.
    DrawInt,
    DrawReal,
    /// `(random)`
    DrawBool,
    /// `(random, count)`
    DrawBelow,
    /// A method of a scenario's run, which is the first argument.
    Rig(&'static str),
}

impl Prim {
    pub fn can_fail(self) -> bool {
        use Prim::*;
        matches!(
            self,
            Add | Sub
                | Mul
                | Div
                | Rem
                | Narrow
                | ExactOf
                | ExactRatio
                | ExactStore
                | ExactRound
                | Breach
        )
    }

    pub fn call(self, arguments: &[&Expr], returns: Type) -> Expr {
        let arguments = arguments.iter().copied().cloned().collect();
        Expr::new(Kind::Prim(self, arguments), returns)
    }

    /// What the runtimes call it: arithmetic has a function for each kind of number.
    pub fn name(self, returns: &Type) -> String {
        use Prim::*;
        let kind = match (self, returns) {
            (Rig(method), _) => return method.into(),
            (Add | Sub | Mul | Div | Rem, Type::Real) => "real_",
            (Add | Sub | Mul | Div | Rem, Type::Wide) => "wide_",
            (Add | Sub | Mul | Div | Rem, Type::Fraction) => "exact_",
            _ => "",
        };
        format!("{kind}{}", format!("{self:?}").to_snake_case())
    }
}
