//! Rows that are written as they come, since a trace can hold hundreds of millions.

use std::io::{self, Write};

use crate::output::Format;

#[derive(Clone, Copy)]
pub enum Cell {
    Number(u64),
    /// One of the program's own words, which needs no escaping.
    Name(&'static str),
    Empty,
}

pub struct Rows<'a, const COLUMNS: usize> {
    out: &'a mut dyn Write,
    format: Format,
    columns: [&'static str; COLUMNS],
    pending: Vec<u8>,
    is_empty: bool,
    /// The first failure to write. Rows after it are dropped.
    written: io::Result<()>,
}

impl<'a, const COLUMNS: usize> Rows<'a, COLUMNS> {
    const PENDING_BYTES: usize = 1 << 17;
    const TABLE_WIDTH: usize = 11;

    /// In JSON, `name` is the key of the rows and the end of the format's name.
    pub fn new(out: &'a mut dyn Write, format: Format, name: &str, columns: [&'static str; COLUMNS]) -> Self {
        let mut rows = Self { out, format, columns, pending: Vec::new(), is_empty: true, written: Ok(()) };
        match format {
            Format::Json => {
                rows.pending = format!(r#"{{"format": "sqtt-markers-{name}", "version": 1, "{name}": ["#).into();
            }
            _ => rows.push(columns.map(Cell::Name)),
        }
        rows
    }

    #[inline(always)]
    pub fn push(&mut self, cells: [Cell; COLUMNS]) {
        match self.format {
            _ if self.written.is_err() => return,
            Format::Csv => {
                for (column, cell) in cells.into_iter().enumerate() {
                    self.cell(cell);
                    self.pending.push(if column + 1 == COLUMNS { b'\n' } else { b',' });
                }
            }
            Format::Table => self.table_row(cells),
            Format::Json => self.json_row(cells),
        }
        if self.pending.len() >= Self::PENDING_BYTES {
            self.written = self.out.write_all(&self.pending);
            self.pending.clear();
        }
    }

    #[inline(always)]
    fn cell(&mut self, cell: Cell) {
        match cell {
            Cell::Number(digit @ 0..10) => self.pending.push(b'0' + digit as u8),
            Cell::Number(number) => self.pending.extend(itoa::Buffer::new().format(number).as_bytes()),
            Cell::Name(name) => self.pending.extend(name.as_bytes()),
            Cell::Empty => {}
        }
    }

    fn table_row(&mut self, cells: [Cell; COLUMNS]) {
        for cell in cells {
            let width = match cell {
                Cell::Number(number) => number.checked_ilog10().unwrap_or(0) as usize + 1,
                Cell::Name(name) => name.len(),
                Cell::Empty => continue,
            };
            self.pending.extend(std::iter::repeat_n(b' ', Self::TABLE_WIDTH.saturating_sub(width).max(1)));
            self.cell(cell);
        }
        self.pending.push(b'\n');
    }

    fn json_row(&mut self, cells: [Cell; COLUMNS]) {
        self.pending.extend(if std::mem::take(&mut self.is_empty) { &b"\n"[..] } else { b",\n" });
        for (index, cell) in cells.into_iter().enumerate() {
            self.pending.extend(if index == 0 { b"  {\"" as &[u8] } else { b", \"" });
            self.pending.extend(self.columns[index].as_bytes());
            self.pending.extend(b"\": ");
            match cell {
                Cell::Number(_) => self.cell(cell),
                Cell::Name(name) => ["\"", name, "\""].iter().for_each(|part| self.pending.extend(part.as_bytes())),
                Cell::Empty => self.pending.extend(b"null"),
            }
        }
        self.pending.push(b'}');
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.format == Format::Json {
            self.pending.extend(b"\n]}\n");
        }
        self.written?;
        self.out.write_all(&self.pending)
    }
}
