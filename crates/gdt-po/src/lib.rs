//! Proof obligations, as data. Internal to gdt: use `gdt-engine`.
