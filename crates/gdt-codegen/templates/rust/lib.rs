$doc$
#![no_std]
#![forbid(unsafe_code)]
//[!ascii
// The names are the designer's, in whatever script.
#![allow(confusable_idents, mixed_script_confusables, uncommon_codepoints)]
//]

$items$
