//! Formulas to verdicts and models. Internal to gdt: use `gdt-engine`.
