//! A CSV file whose columns are found by their headings, read as a stream.

use std::fs::File;
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder};

use crate::headings::{Column, Headings, separator};

pub(super) struct Columns {
    reader: csv::Reader<File>,
    pub headings: Headings,
    record: ByteRecord,
}

impl Columns {
    pub fn open(path: &Path) -> Result<Self, String> {
        let separator = separator(&crate::file::lowercase_head(path).unwrap_or_default());
        let reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_path(path);
        let reader = reader.map_err(|error| error.to_string())?;
        let mut columns = Self { reader, headings: Headings::default(), record: ByteRecord::new() };
        columns.advance()?;
        columns
            .headings
            .0
            .extend(columns.record.iter().map(|field| String::from_utf8_lossy(field.trim_ascii()).into()));
        Ok(columns)
    }

    fn line(&self) -> u64 {
        self.record.position().map_or(0, csv::Position::line)
    }

    /// Moves to the next row that is not blank, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool, String> {
        while self.reader.read_byte_record(&mut self.record).map_err(|error| error.to_string())? {
            if self.record.as_slice().trim_ascii().is_empty() {
                continue;
            }
            if !self.headings.0.is_empty() && self.record.len() != self.headings.0.len() {
                return Err(self.headings.mismatch(self.line()));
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
        text.parse()
            .map_err(|_| format!("line {} has {text:?} for {}, which must be a whole number", self.line(), column.1))
    }
}
