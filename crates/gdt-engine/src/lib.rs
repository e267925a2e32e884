//! Check, prove, run and build Goal Decomposition Trees.
