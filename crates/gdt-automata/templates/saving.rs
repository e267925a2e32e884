//! A controller's state as bytes. Only [`RestoreError`] is interface.
//!
//! The bytes are `gdts`, the version, three fingerprints, the controller's fields, and a CRC-32 of
//! all that. Numbers are little-endian.

use core::fmt;

use super::interface::Locks;
use super::support::Ledger;

const MAGIC: [u8; 4] = *b"gdts";
const VERSION: u32 = 1;

/// Why some bytes are no state of this controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreError {
    /// They were changed or cut short, or never were a saved state.
    Damaged,
    /// They were saved by code from a version of gdt that stores this design in another way.
    OtherVersion,
    /// They were saved by the controller of another design, or of another agent.
    OtherDesign,
    /// They were saved with other parameters, or by another member of the family.
    OtherParameters,
}

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Damaged => "the saved state is damaged",
            Self::OtherVersion => "the state was saved by code from another version of gdt",
            Self::OtherDesign => "the state is that of another design or agent",
            Self::OtherParameters => "the state was saved with other parameters or another id",
        })
    }
}

impl core::error::Error for RestoreError {}

/// Of the design and the agent, of the parameters that became constants, and of the layout.
pub type Fingerprints = [u64; 3];

/// Carries fields to bytes or from them, so that one list of the fields serves both ways.
pub struct Tape<'a> {
    bytes: Bytes<'a>,
    position: usize,
    is_damaged: bool,
}

enum Bytes<'a> {
    Read(&'a [u8]),
    Write(&'a mut [u8]),
}

impl<'a> Tape<'a> {
    fn new(bytes: Bytes<'a>) -> Self {
        Self {
            bytes,
            position: 0,
            is_damaged: false,
        }
    }

    pub fn field(&mut self, value: &mut impl Stored) {
        value.transfer(self);
    }

    /// Stores a value as its position among `all`.
    pub fn one_of<T: Copy + PartialEq>(&mut self, value: &mut T, all: &[T]) {
        let mut position = all.iter().take_while(|other| *other != value).count() as u32;
        self.field(&mut position);
        match all.get(position as usize) {
            Some(stored) => *value = *stored,
            None => self.is_damaged = true,
        }
    }

    /// Stores a flag and a value, which for `None` is `blank`.
    pub fn option<T: Copy + Stored>(&mut self, option: &mut Option<T>, blank: T) {
        let (mut is_some, mut value) = (option.is_some(), option.unwrap_or(blank));
        self.field(&mut is_some);
        self.field(&mut value);
        *option = is_some.then_some(value);
    }

    fn carry<const COUNT: usize>(&mut self, mut value: [u8; COUNT]) -> [u8; COUNT] {
        let range = self.position..self.position + COUNT;
        self.position = range.end;
        let done = match &mut self.bytes {
            Bytes::Read(bytes) => bytes.get(range).map(|from| value.copy_from_slice(from)),
            Bytes::Write(bytes) => bytes.get_mut(range).map(|to| to.copy_from_slice(&value)),
        };
        self.is_damaged |= done.is_none();
        value
    }
}

pub fn save<const COUNT: usize>(
    mut fingerprints: Fingerprints,
    fields: impl FnOnce(&mut Tape<'_>),
) -> [u8; COUNT] {
    let mut bytes = [0; COUNT];
    let (body, sum) = bytes.split_at_mut(COUNT - 4);
    let mut tape = Tape::new(Bytes::Write(body));
    tape.carry(MAGIC);
    tape.carry(VERSION.to_le_bytes());
    tape.field(&mut fingerprints);
    fields(&mut tape);
    sum.copy_from_slice(&checksum(body));
    bytes
}

pub fn restore(
    bytes: &[u8],
    fingerprints: Fingerprints,
    fields: impl FnOnce(&mut Tape<'_>),
) -> Result<(), RestoreError> {
    let require = |holds: bool, error| holds.then_some(()).ok_or(error);
    let (body, sum) = bytes.split_last_chunk().ok_or(RestoreError::Damaged)?;
    let mut tape = Tape::new(Bytes::Read(body));
    let is_whole = tape.carry([0; 4]) == MAGIC && checksum(body) == *sum;
    require(is_whole, RestoreError::Damaged)?;
    let version = u32::from_le_bytes(tape.carry([0; 4]));
    require(version == VERSION, RestoreError::OtherVersion)?;
    let errors = [
        RestoreError::OtherDesign,
        RestoreError::OtherParameters,
        RestoreError::OtherVersion,
    ];
    for (fingerprint, error) in fingerprints.into_iter().zip(errors) {
        require(tape.carry([0; 8]) == fingerprint.to_le_bytes(), error)?;
    }
    fields(&mut tape);
    let is_whole = !tape.is_damaged && tape.position == body.len();
    require(is_whole, RestoreError::Damaged)
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut sum = u32::MAX;
    for &byte in bytes {
        sum ^= u32::from(byte);
        for _ in 0..8 {
            sum = (sum >> 1) ^ (0xedb8_8320 * (sum & 1));
        }
    }
    (!sum).to_le_bytes()
}

pub trait Stored {
    fn transfer(&mut self, tape: &mut Tape<'_>);
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Stored for $number {
            fn transfer(&mut self, tape: &mut Tape<'_>) {
                *self = Self::from_le_bytes(tape.carry(self.to_le_bytes()));
            }
        }
    )*};
}

numbers!(u8, u32, u64, i64, f64);

impl Stored for bool {
    fn transfer(&mut self, tape: &mut Tape<'_>) {
        *self = tape.carry([u8::from(*self)]) != [0];
    }
}

impl<T: Stored, const COUNT: usize> Stored for [T; COUNT] {
    fn transfer(&mut self, tape: &mut Tape<'_>) {
        self.iter_mut().for_each(|cell| cell.transfer(tape));
    }
}

impl Stored for Locks {
    fn transfer(&mut self, tape: &mut Tape<'_>) {
        tape.field(&mut self.0);
    }
}

impl Stored for Ledger {
    fn transfer(&mut self, tape: &mut Tape<'_>) {
        tape.field(&mut self.held);
        tape.field(&mut self.granted);
    }
}
