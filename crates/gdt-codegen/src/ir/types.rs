//! Types, and their declarations.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

#[derive(Clone)]
pub enum Type {
    Unit,
    Bool,
    /// 64 bits, with a sign.
    Int,
    /// A double.
    Real,
    /// An integer of 128 bits, for a result along the way.
    Wide,
    /// An exact real, likewise.
    Fraction,
    /// A constant string.
    Text,
    /// It is not returned. A function that is passed one does not change it.
    Array(Rc<Type>, usize),
    Named(Rc<Decl>),
    /// What a controller answers, given its union of actions.
    Step(Rc<Decl>),
    /// A set of the environment's variables.
    Locks,
    Fault,
    /// What a choice offers: some of the integers between two.
    Options,
    /// Any of the design's values, to be written as text.
    Shown,
    /// Some of those, each with a name.
    Values,
    Handle(Handle),
}

/// Something of the runtime's, which is passed by reference and which only [`super::Prim`]s use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handle {
    Arbiter,
    /// Where text goes.
    Log,
    /// The bytes of a saved state, while they are read or written.
    Tape,
    Random,
    /// What a scenario runs against.
    Stage,
}

#[derive(Clone)]
pub struct Name {
    pub words: String,
    /// Templates rely on it, so it is never changed to avoid another.
    pub is_fixed: bool,
}

impl Name {
    pub fn free(words: impl Into<String>) -> Self {
        Name {
            words: words.into(),
            is_fixed: false,
        }
    }
}

impl From<&'static str> for Name {
    fn from(words: &'static str) -> Self {
        Name {
            words: words.into(),
            is_fixed: true,
        }
    }
}

/// The module that holds an item. Agents are named by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Design,
    Agent(usize),
    /// The simulation among the examples.
    Samples,
    Scenarios(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Public,
    /// Public, and a later release may add members.
    Growing,
    Private,
    /// Private, and only there with the monitors.
    Monitor,
    /// A record that is nothing but the fields of a union's variant.
    Inline,
    /// A template declares it.
    Provided,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Enum,
    Record,
    /// An enum whose members may each hold a record.
    Union,
}

pub struct Decl {
    pub name: Name,
    pub doc: String,
    pub home: Home,
    pub visibility: Visibility,
    pub shape: Shape,
    /// It is an enum of the design, whose values logs and breaches show.
    pub is_shown: bool,
    /// It may be large, so a language that tells the two apart clones it and does not copy it.
    pub is_bulky: bool,
    /// A field is added when code first needs it.
    pub(crate) members: RefCell<Vec<Member>>,
}

/// An enum's value, a record's field or a union's variant.
#[derive(Clone)]
pub struct Member {
    pub name: Name,
    pub doc: String,
    /// `Unit` if it holds nothing.
    pub ty: Type,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// Two records are equal whatever it holds.
    Scratch,
    /// It is only there with the monitors.
    Monitor,
}

impl Member {
    pub fn new(name: impl Into<Name>, doc: impl Into<String>, ty: Type) -> Self {
        Member {
            name: name.into(),
            doc: doc.into(),
            ty,
            role: Role::Plain,
        }
    }

    pub fn with_role(self, role: Role) -> Self {
        Member { role, ..self }
    }
}

impl Decl {
    pub fn new(shape: Shape, name: impl Into<Name>, home: Home, visibility: Visibility) -> Self {
        Decl {
            name: name.into(),
            doc: String::new(),
            home,
            visibility,
            shape,
            is_shown: false,
            is_bulky: false,
            members: RefCell::default(),
        }
    }

    pub fn with(
        self,
        doc: impl Into<String>,
        members: impl IntoIterator<Item = Member>,
    ) -> Rc<Self> {
        let members = RefCell::new(members.into_iter().collect());
        Rc::new(Decl {
            doc: doc.into(),
            members,
            ..self
        })
    }

    pub fn members(&self) -> Ref<'_, [Member]> {
        Ref::map(self.members.borrow(), Vec::as_slice)
    }

    pub fn member(&self, position: usize) -> Member {
        self.members()[position].clone()
    }

    /// Answers with its position.
    pub fn add(&self, member: Member) -> usize {
        self.members.borrow_mut().push(member);
        self.members().len() - 1
    }

    pub fn set_role(&self, position: usize, role: Role) {
        self.members.borrow_mut()[position].role = role;
    }

    /// Of the member with this fixed name.
    pub fn position(&self, name: &str) -> Option<usize> {
        (self.members().iter()).position(|it| it.name.is_fixed && it.name.words == name)
    }

    pub fn ty(self: &Rc<Self>) -> Type {
        Type::Named(self.clone())
    }

    pub fn is_public(&self) -> bool {
        matches!(
            self.visibility,
            Visibility::Public | Visibility::Growing | Visibility::Inline
        )
    }
}

impl Type {
    pub fn array(self, length: usize) -> Type {
        Type::Array(Rc::new(self), length)
    }

    pub fn decl(&self) -> Option<&Rc<Decl>> {
        match self {
            Type::Named(decl) => Some(decl),
            _ => None,
        }
    }

    pub fn is(&self, shape: Shape) -> bool {
        self.decl().is_some_and(|decl| decl.shape == shape)
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Type::Array(..))
    }

    /// The innermost cell, and the lengths of the arrays around it from the outside in.
    pub fn cells(&self) -> (&Type, Vec<usize>) {
        let (mut ty, mut lengths) = (self, Vec::new());
        while let Type::Array(cell, length) = ty {
            lengths.push(*length);
            ty = cell;
        }
        (ty, lengths)
    }
}
