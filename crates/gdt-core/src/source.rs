//! Source files, and places in them.

use std::ops::Range;

/// A file's position in [`Sources`]. The file that the user named is the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A range of bytes in a file's decoded text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span {
            end: last.end.max(self.end),
            ..self
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    line_starts: Vec<u32>,
    /// What was read, if decoding changed it.
    undecoded: Option<Vec<u8>>,
}

impl SourceFile {
    /// As they were read.
    pub fn bytes(&self) -> &[u8] {
        self.undecoded.as_deref().unwrap_or(self.text.as_bytes())
    }

    /// Whether it holds behaviour trees.
    pub fn is_xml(&self) -> bool {
        crate::load::is_xml(&self.name, &self.text)
    }

    /// The line, counted from 1, that holds this byte.
    pub fn line_of(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn line_starts(&self) -> &[u32] {
        &self.line_starts
    }
}

/// Every file that a design was read from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String, bytes: &[u8]) -> FileId {
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        self.files.push(SourceFile {
            name,
            undecoded: (text.as_bytes() != bytes).then(|| bytes.to_vec()),
            text,
            line_starts,
        });
        FileId(self.files.len() as u32 - 1)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    pub fn has_xml(&self) -> bool {
        self.files.iter().any(SourceFile::is_xml)
    }

    /// The line, counted from 1, where the span starts.
    pub fn line(&self, span: Span) -> usize {
        self.file(span.file).line_of(span.start)
    }

    /// `line 3` or, in an imported file, `line 3 of lib.gdt`.
    pub fn place(&self, span: Span) -> String {
        match (span.file, self.line(span)) {
            (FileId(0), line) => format!("line {line}"),
            (file, line) => format!("line {line} of {}", self.file(file).name),
        }
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.range()]
    }
}
