//! Formatting a file's bytes.

use gdt_core::load::decode;
use gdt_core::source::Sources;

use crate::threads::with_large_stack;
use crate::{Error, ErrorKind};

/// The text in the one style, as UTF-8. Refuses a file that would lose anything.
pub fn format(name: &str, bytes: &[u8]) -> Result<String, Error> {
    let refused =
        |why: &str| Error::new(ErrorKind::Design, format!("`{name}` is left alone: {why}"));
    if bytes.len() > gdt_core::limits::SOURCE_BYTES.most {
        return Err(refused("it is larger than a design may be"));
    }
    let (text, is_damaged) = decode(bytes);
    if is_damaged || text.contains('\0') {
        return Err(refused("it is not valid UTF-8 or UTF-16 text"));
    }
    with_large_stack(|| gdt_core::syntax::format(&text)).map_err(|errors| {
        let mut sources = Sources::default();
        sources.add(name.to_owned(), text.clone(), bytes);
        Error::diagnosed(ErrorKind::Design, &sources, errors)
    })
}
