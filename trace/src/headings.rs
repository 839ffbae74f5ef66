//! The first row of a CSV file, however a spreadsheet saved it.

/// A column's index, and its heading for messages.
#[derive(Clone, Copy)]
pub(crate) struct Column(pub usize, pub &'static str);

#[derive(Default)]
pub(crate) struct Headings(pub Vec<String>);

/// The first character of a file's start that can separate fields.
pub(crate) fn separator(start: &str) -> u8 {
    start.bytes().find(|byte| b",;\t|".contains(byte)).unwrap_or(b',')
}

impl Headings {
    pub fn find(&self, heading: &'static str) -> Option<Column> {
        self.0.iter().position(|found| found.eq_ignore_ascii_case(heading)).map(|index| Column(index, heading))
    }

    pub fn require(&self, heading: &'static str) -> Result<Column, String> {
        self.find(heading).ok_or_else(|| format!("its first row must name the columns, and has no {heading}"))
    }

    /// The message for a row with another number of fields.
    pub fn mismatch(&self, line: u64) -> String {
        format!("line {line} does not have the {} fields of the first row", self.0.len())
    }
}
