//! Check, prove, run and build Goal Decomposition Trees.
//!
//! A [`Design`] is a `.gdt` file that has passed the static checks. Every job starts from one.
//!
//! ```
//! let text = "
//!     param limit: nat = 3;
//!     agent Counter {
//!       var n: int = 0;
//!       action jump { post n' == limit; }
//!       behaviour { ns goal reached: n == limit do jump; }
//!     }";
//! let mut design = gdt_engine::Design::from_text("counter.gdt", text)?;
//! design.set([("limit", "10")])?;
//! assert!(design.set([("limit", "-1")]).is_err());
//! # Ok::<(), gdt_engine::Error>(())
//! ```

mod build;
mod count;
mod design;
mod editor;
mod error;
mod explore;
mod export;
mod files;
mod format;
mod guess;
mod prove;
mod run;
mod setting;
mod show;
mod threads;
mod witness;

pub use build::{BuildOptions, Built, Target};
pub use design::Design;
pub use error::{Error, ErrorKind};
pub use prove::{Method, Proof, ProveOptions, Verdict};

/// What only the `gdt` command needs. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::build::generate;
    pub use crate::build::suite::Coverage;
    pub use crate::design::{checked, files_of, from_bytes, read_source, traffic, warnings};
    pub use crate::error::{diagnosed, error, error_diagnostics};
    pub use crate::files::{check_output, write_atomically, write_new, write_output, write_result};
    pub use crate::format::format;
    pub use crate::prove::{Progress, Request, entailments, prove, report, scripts};
    pub use crate::threads::with_large_stack;
    pub use gdt_automata as automata;
    pub use gdt_bt as bt;
    pub use gdt_core as core;
    pub use gdt_explore as search;
    pub use gdt_po as po;
    pub use gdt_smt as smt;

    pub mod count {
        pub use crate::count::{Feasible, by_shape, default_memory, feasible, uniform};
        pub use gdt_explore::count::{
            Count, Counts, Deed, Listed, Request, Row, RowKind, Uniform, Ways,
        };
    }

    pub mod editor {
        pub use crate::editor::*;
    }

    pub mod explore {
        pub use crate::explore::{Exploration, Selection, explore};
        pub use gdt_explore::{Dropped, Options, Progress, PropertyReport, Report, Verdict};
        pub use gdt_smt::memory::default_memory;
    }

    pub mod export {
        pub use crate::export::{Script, promela, smt2, system};
    }

    pub mod witness {
        pub use crate::witness::Witness;
    }

    pub mod show {
        pub use crate::show::*;
    }

    pub mod run {
        pub use crate::run::{Attempt, replay, save, simulate};
    }
}
