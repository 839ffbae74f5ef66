//! What every command prints with: tables, CSV and JSON, to the terminal or to a file.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;
use sqtt_trace::file;
use unicode_width::UnicodeWidthStr;

/// The forms of a command that prints rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

/// The format that a file's extension names, as a value of `--format` or an alias of one.
pub fn format_of_file<Format: clap::ValueEnum>(file: Option<&Path>) -> Option<Format> {
    Format::from_str(file?.extension()?.to_str()?, true).ok()
}

/// `--format` and `--output`, for a command that prints rows.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// The form of the result [default: by the extension of --output, or else table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl OutputArgs {
    pub fn format(&self) -> Format {
        self.format.or_else(|| format_of_file(self.output.as_deref())).unwrap_or(Format::Table)
    }
}

/// Runs `write` on standard output, or on a file that appears only once it is complete.
/// A reader that closes the pipe early is no error, so the command keeps its own exit status.
pub fn emit(file: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    match file {
        Some(path) if path != "-" => write_file(path, 0o666, write),
        _ => buffered(io::stdout().lock(), write).context("cannot write to standard output"),
    }
}

/// Replaces a file in one step. A new file gets `mode`, less the umask; an existing one keeps its own.
pub fn write_file(path: &Path, mode: u32, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    file::replace(path, mode, |file| buffered(file, write)).with_context(|| format!("cannot write {}", path.display()))
}

fn buffered(sink: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, sink);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Prints a line on standard error, after the program's name. Line breaks are the only control characters kept.
pub fn note(message: impl std::fmt::Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(inert).collect();
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "sqtt-markers: {}", lines.join("\n"));
}

/// Text that a terminal shows and does not obey: control and text-direction characters become escapes.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Writes a value as indented JSON with a closing line break.
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    // The serialiser writes a few bytes at a time, which is slow through `dyn Write`.
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// A JSON document: `format` and `version`, then the keys of `body`.
#[derive(Serialize)]
pub struct Document<T> {
    pub format: &'static str,
    pub version: u32,
    #[serde(flatten)]
    pub body: T,
}

/// A column of a [`Table`], with its heading.
#[derive(Clone, Copy)]
pub enum Column {
    /// Aligned left. It may hold users' text.
    Text(&'static str),
    /// Aligned right.
    Number(&'static str),
}

impl Column {
    fn heading(self) -> &'static str {
        let (Self::Text(heading) | Self::Number(heading)) = self;
        heading
    }
}

/// Rows of cells, for the terminal or as CSV.
pub struct Table {
    columns: Vec<Column>,
    cells: Vec<String>,
}

impl Table {
    /// One long name must not push every other row off the screen.
    const MAX_PADDED_WIDTH: usize = 72;

    pub fn new(columns: impl Into<Vec<Column>>) -> Self {
        Self { columns: columns.into(), cells: Vec::new() }
    }

    /// Adds a row with one cell for each column.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.cells.extend(cells);
        assert!(self.cells.len().is_multiple_of(self.columns.len()), "a row needs one cell for each column");
    }

    /// Writes aligned columns under their headings.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let headings = self.columns.iter().map(|column| column.heading().into());
        let cells: Vec<Cow<str>> = headings.chain(self.cells.iter().map(|cell| inert(cell))).collect();
        let mut widths = vec![0; self.columns.len()];
        for row in cells.chunks(self.columns.len()) {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().clamp(*width, Self::MAX_PADDED_WIDTH);
            }
        }
        let mut line = String::new();
        for row in cells.chunks(self.columns.len()) {
            line.clear();
            for ((column, width), cell) in self.columns.iter().zip(&widths).zip(row) {
                let padding = width.saturating_sub(cell.width());
                let before = if matches!(column, Column::Number(_)) { padding } else { 0 };
                line.extend(std::iter::repeat_n(' ', before));
                line.push_str(cell);
                line.extend(std::iter::repeat_n(' ', padding - before + 2));
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }

    /// Writes CSV under a header row. Text that a spreadsheet would run as a formula gets a leading `'`.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        // csv's own conversion would hide a closed pipe.
        let to_io = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(self.columns.iter().map(|column| column.heading())).map_err(to_io)?;
        for row in self.cells.chunks(self.columns.len()) {
            let fields = self.columns.iter().zip(row).map(|(column, cell)| match column {
                Column::Text(_) if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
                    Cow::Owned(format!("'{cell}").into_bytes())
                }
                _ => Cow::Borrowed(cell.as_bytes()),
            });
            writer.write_record(fields).map_err(to_io)?;
        }
        writer.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn rendered(write: fn(&Table, &mut dyn Write) -> io::Result<()>) -> String {
        let mut table = Table::new([Column::Text("name"), Column::Number("n")]);
        table.row(["=a,\"b\"".into(), "-1".into()]);
        table.row(["\u{1b}[2J\n".into(), "100".into()]);
        table.row(["計算".into(), "7".into()]);
        let mut bytes = Vec::new();
        write(&table, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_table_is_aligned_and_holds_no_control_character() {
        let expected = "name           n\n=a,\"b\"        -1\n\\u{1b}[2J\\n  100\n計算           7\n";
        assert_eq!(rendered(Table::write_text), expected);
    }

    #[test]
    fn csv_text_is_no_formula_and_numbers_keep_their_sign() {
        assert_eq!(rendered(Table::write_csv), "name,n\n\"'=a,\"\"b\"\"\",-1\n\"\u{1b}[2J\n\",100\n計算,7\n");
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let failing = |out: &mut dyn Write| out.write_all(&[0; 1 << 17]).and(Err(io::Error::other("full")));
        assert!(emit(Some(&path), failing).is_err());
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(folder.path()).unwrap().count()), (b"old".to_vec(), 1));
    }
}
