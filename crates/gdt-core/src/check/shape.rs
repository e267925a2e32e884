//! Records exist only in the checker. A type, a value or a variable is a tree whose leaves are what
//! the design stores, and an array of records is a record of arrays.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::source::Span;

#[derive(Clone, Debug)]
pub enum Shape<T> {
    One(T),
    Record(Record<T>),
}

#[derive(Clone, Debug)]
pub struct Record<T> {
    pub names: Rc<RecordNames>,
    /// How many arrays are around the record. Every leaf has them outermost.
    pub layers: usize,
    pub fields: Vec<Shape<T>>,
}

/// One for each declaration: records are equal only if they share it.
#[derive(Debug)]
pub struct RecordNames {
    pub record: Arc<str>,
    pub fields: Vec<Arc<str>>,
    /// Where each field is named.
    pub declared: Vec<Span>,
}

impl<T> Record<T> {
    pub fn is_like<U>(&self, other: &Record<U>) -> bool {
        Rc::ptr_eq(&self.names, &other.names)
    }

    pub fn with<U>(&self, fields: Vec<Shape<U>>) -> Shape<U> {
        Shape::Record(Record {
            names: self.names.clone(),
            layers: self.layers,
            fields,
        })
    }
}

impl<T> Shape<T> {
    pub fn first(&self) -> &T {
        match self {
            Shape::One(leaf) => leaf,
            Shape::Record(record) => record.fields[0].first(),
        }
    }

    pub fn one(&self) -> Option<&T> {
        match self {
            Shape::One(leaf) => Some(leaf),
            Shape::Record(_) => None,
        }
    }

    pub fn leaves(&self) -> SmallVec<[&T; 1]> {
        match self {
            Shape::One(leaf) => SmallVec::from_buf([leaf]),
            Shape::Record(record) => record.fields.iter().flat_map(Shape::leaves).collect(),
        }
    }

    /// The number of fields, at any depth.
    pub fn fields(&self) -> usize {
        match self {
            Shape::One(_) => 0,
            Shape::Record(record) => record.fields.iter().map(|field| 1 + field.fields()).sum(),
        }
    }

    pub fn map<U>(&self, change: &mut impl FnMut(&T) -> U) -> Shape<U> {
        match self {
            Shape::One(leaf) => Shape::One(change(leaf)),
            Shape::Record(record) => {
                record.with(record.fields.iter().map(|f| f.map(change)).collect())
            }
        }
    }

    /// As `map`, with each leaf's path from `name`, such as `p.x`.
    pub fn map_named<U>(&self, name: &str, change: &mut impl FnMut(String, &T) -> U) -> Shape<U> {
        match self {
            Shape::One(leaf) => Shape::One(change(name.to_owned(), leaf)),
            Shape::Record(record) => {
                let fields = record.fields.iter().zip(&record.names.fields);
                let fields =
                    fields.map(|(field, own)| field.map_named(&format!("{name}.{own}"), change));
                record.with(fields.collect())
            }
        }
    }

    /// Notes that every leaf has gained or lost an outer array.
    pub fn relayer(&mut self, by: isize) {
        if let Shape::Record(record) = self {
            record.layers = record.layers.saturating_add_signed(by);
            record.fields.iter_mut().for_each(|field| field.relayer(by));
        }
    }

    /// Whether the leaves of both correspond.
    pub fn is_like<U>(&self, other: &Shape<U>) -> bool {
        match (self, other) {
            (Shape::One(_), Shape::One(_)) => true,
            (Shape::Record(a), Shape::Record(b)) => a.is_like(b) && a.layers == b.layers,
            _ => false,
        }
    }

    /// The same tree with other leaves, one for each.
    pub fn refill<U>(&self, leaves: Vec<U>) -> Shape<U> {
        let mut leaves = leaves.into_iter();
        self.map(&mut |_| leaves.next().expect("one for each leaf"))
    }
}
