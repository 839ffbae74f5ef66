//! A CSV file whose columns are found by their headings, read as a stream.

use std::fs::File;
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder};

pub(super) struct Columns {
    reader: csv::Reader<File>,
    headings: ByteRecord,
    record: ByteRecord,
}

/// A column's index and heading.
#[derive(Clone, Copy)]
pub(super) struct Column(usize, &'static str);

impl Columns {
    pub fn open(path: &Path) -> Result<Self, String> {
        let head = crate::file::lowercase_head(path).unwrap_or_default();
        let separator = head.bytes().find(|byte| b",;\t|".contains(byte)).unwrap_or(b',');
        let reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_path(path);
        let reader = reader.map_err(|error| error.to_string())?;
        let mut columns = Self { reader, headings: ByteRecord::new(), record: ByteRecord::new() };
        columns.advance()?;
        columns.headings = columns.record.clone();
        Ok(columns)
    }

    pub fn find(&self, heading: &'static str) -> Option<Column> {
        let index = self.headings.iter().position(|found| found.trim_ascii().eq_ignore_ascii_case(heading.as_bytes()));
        index.map(|index| Column(index, heading))
    }

    pub fn require(&self, heading: &'static str) -> Result<Column, String> {
        self.find(heading).ok_or_else(|| format!("its first row must name the columns, and has no {heading}"))
    }

    fn error(&self, what: &str) -> String {
        format!("line {} {what}", self.record.position().map_or(0, csv::Position::line))
    }

    /// Moves to the next row that is not blank, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool, String> {
        while self.reader.read_byte_record(&mut self.record).map_err(|error| error.to_string())? {
            if self.record.as_slice().trim_ascii().is_empty() {
                continue;
            }
            if !self.headings.is_empty() && self.record.len() != self.headings.len() {
                return Err(self.error(&format!("does not have the {} fields of the first row", self.headings.len())));
            }
            return Ok(true);
        }
        Ok(false)
    }

    pub fn bytes(&self, column: Column) -> &[u8] {
        self.record[column.0].trim_ascii()
    }

    pub fn text(&self, column: Column) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(column))
    }

    pub fn number(&self, column: Column) -> Result<u64, String> {
        let text = self.text(column);
        text.parse().map_err(|_| self.error(&format!("has {text:?} for {}, which must be a whole number", column.1)))
    }
}
