//! Between the editor's positions and URIs, and bytes and paths.

use gdt_engine::internal::core::source::Span;
use lsp_types::{ClientCapabilities, Position, PositionEncodingKind, Range};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// What a column counts.
#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first that the editor offers, and else the protocol's default.
    pub fn choose(client: &ClientCapabilities) -> Self {
        let offered = client
            .general
            .iter()
            .flat_map(|it| &it.position_encodings)
            .flatten();
        let all = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32];
        let mut known = offered.filter_map(|kind| all.into_iter().find(|it| it.kind() == *kind));
        known.next().unwrap_or(Encoding::Utf16)
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
            Encoding::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, letter: char) -> usize {
        match self {
            Encoding::Utf8 => letter.len_utf8(),
            Encoding::Utf16 => letter.len_utf16(),
            Encoding::Utf32 => 1,
        }
    }
}

/// A text's lines, each ended by `\n`, `\r\n` or `\r`.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    encoding: Encoding,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str, encoding: Encoding) -> Self {
        let ends = text
            .match_indices(['\n', '\r'])
            .filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        let starts = [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect();
        Self {
            text,
            starts,
            encoding,
        }
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self
            .starts
            .partition_point(|&start| start <= offset as usize)
            - 1;
        let letters = self.text[self.starts[line]..].char_indices();
        let before = letters.take_while(|(at, _)| self.starts[line] + at < offset as usize);
        let column: usize = before.map(|(_, letter)| self.encoding.width(letter)).sum();
        Position::new(line as u32, column as u32)
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// A position past the end of its line, or of the text, is at that end.
    pub fn offset(&self, position: Position) -> u32 {
        let Some(&start) = self.starts.get(position.line as usize) else {
            return self.text.len() as u32;
        };
        let mut column = 0;
        let stop = self.text[start..].char_indices().find(|&(_, letter)| {
            column += self.encoding.width(letter);
            column > position.character as usize || matches!(letter, '\n' | '\r')
        });
        stop.map_or(self.text.len(), |(at, _)| start + at) as u32
    }
}

/// A file's path. A buffer with no file goes by its URI.
///
/// Editors leave characters such as `[` unescaped, so a URI is not held to RFC 3986.
pub fn name_of(uri: &str) -> String {
    let is_file = |(scheme, _): &(&str, &str)| scheme.eq_ignore_ascii_case("file");
    let Some((_, rest)) = uri.split_once(':').filter(is_file) else {
        return uri.into();
    };
    let after_host = |rest: &'_ str| rest.find('/').map_or(0, |slash| slash + 2);
    let path = &rest[rest.strip_prefix("//").map_or(0, after_host)..];
    percent_decode_str(path).decode_utf8_lossy().into()
}

pub fn uri_of(path: &str) -> Option<String> {
    let path = std::fs::canonicalize(path).ok()?;
    let escaped = utf8_percent_encode(path.to_str()?, ESCAPED_IN_PATHS);
    Some(format!("file://{escaped}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_names_its_file_however_it_is_escaped() {
        for uri in [
            "file:///a/[b] é|.gdt",
            "file:///a/%5Bb%5D%20%C3%A9%7C.gdt",
            "FILE://localhost/a/[b]%20é|.gdt",
            "file:/a/[b] é|.gdt",
        ] {
            assert_eq!(name_of(uri), "/a/[b] é|.gdt");
        }
        assert_eq!(name_of("untitled:[1]%20"), "untitled:[1]%20");
    }

    #[test]
    fn columns_count_the_units_of_the_encoding() {
        let text = "a\r\nb\ré𝑥 y\n";
        let y = text.find('y').unwrap() as u32;
        for (encoding, column) in [
            (Encoding::Utf8, 7),
            (Encoding::Utf16, 4),
            (Encoding::Utf32, 3),
        ] {
            let lines = Lines::new(text, encoding);
            assert_eq!(lines.position(y), Position::new(2, column));
            assert_eq!(lines.offset(Position::new(2, column)), y);
            assert_eq!(lines.offset(Position::new(0, 99)), 1);
            assert_eq!(lines.offset(Position::new(9, 0)), text.len() as u32);
        }
        let inside_a_pair = Position::new(2, 2);
        assert_eq!(Lines::new(text, Encoding::Utf16).offset(inside_a_pair), 7);
    }
}
