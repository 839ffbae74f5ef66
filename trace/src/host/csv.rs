//! rocprofv3's kernel and marker traces as CSV.
//!
//! It quotes a name without escaping the quotes inside, which no CSV reader can undo. But a row has just one
//! such field, so the others are taken from both ends of the row, and the name is what remains.

use std::borrow::Cow;
use std::path::Path;

use foldhash::HashMap;
use sqtt_launch_log::Geometry;

use super::profiler::{Dispatch, Marker, MarkerKind, Run};
use crate::file::{Bytes, without_bom};
use crate::headings::{Column, Headings, separator};

/// A name with line breaks may span so many lines.
const MAX_ROW_LINES: usize = 256;

fn bare(field: &str) -> &str {
    field.trim().trim_matches('"').trim()
}

struct Layout {
    separator: char,
    headings: Headings,
    name_column: usize,
}

struct Row<'text> {
    name: Cow<'text, str>,
    /// Every field, with nothing in the name's place.
    fields: Vec<&'text str>,
}

impl Row<'_> {
    fn number<Number: std::str::FromStr>(&self, Column(index, heading): Column) -> Result<Number, String> {
        let text = bare(self.fields[index]);
        let digits = if heading == "Agent_Id" { text.rsplit([' ', '-']).next().unwrap_or(text) } else { text };
        digits.parse().map_err(|_| format!("{heading} is {text:?}, and must be a whole number with all its digits"))
    }

    fn optional<Number: std::str::FromStr>(&self, column: Option<Column>) -> Result<Option<Number>, String> {
        column.map(|column| self.number(column)).transpose()
    }

    fn span(&self, [start, end]: [Column; 2]) -> Result<(u64, u64), String> {
        Ok((self.number(start)?, self.number(end)?))
    }
}

impl Layout {
    fn new(header: &str, name_heading: &'static str) -> Result<Self, String> {
        let separator = char::from(separator(header));
        let headings = Headings(header.split(separator).map(|heading| bare(heading).to_owned()).collect());
        Ok(Self { separator, name_column: headings.require(name_heading)?.0, headings })
    }

    fn span(&self) -> Result<[Column; 2], String> {
        Ok([self.headings.require("Start_Timestamp")?, self.headings.require("End_Timestamp")?])
    }

    fn split<'text>(&self, text: &'text str) -> Option<Row<'text>> {
        let mut fields = Vec::with_capacity(self.headings.0.len());
        fields.extend(text.splitn(self.name_column + 1, self.separator));
        let rest = fields.pop()?;
        fields.extend(rest.rsplitn(self.headings.0.len() - self.name_column, self.separator));
        fields.get_mut(self.name_column..)?.reverse();
        let field = std::mem::take(fields.get_mut(self.name_column)?).trim();
        let name = match field.strip_prefix('"').and_then(|field| field.strip_suffix('"')) {
            // A spreadsheet doubles every quote inside.
            Some(inner) if inner.contains('"') && !inner.replace("\"\"", "").contains('"') => {
                inner.replace("\"\"", "\"").into()
            }
            Some(inner) => inner.into(),
            None if field.contains(['"', '\n', self.separator]) => return None,
            None => field.into(),
        };
        (fields.len() == self.headings.0.len()).then_some(Row { name, fields })
    }

    /// Gives each row of the text after the header. An error gets the row's line number.
    fn rows(
        &self,
        body: &str,
        first_line: usize,
        mut take: impl FnMut(Row) -> Result<(), String>,
    ) -> Result<(), String> {
        let is_blank = |line: &str| line.chars().all(|it| it.is_whitespace() || it == '"' || it == self.separator);
        let broken = |line| self.headings.mismatch(line as u64);
        // The offset and line of a row that is not whole yet.
        let (mut open, mut end) = (None, 0);
        for (number, line) in (first_line..).zip(body.split_inclusive('\n')) {
            let start = end;
            end += line.len();
            if open.is_none() && is_blank(line) {
                continue;
            }
            let (row_start, row_line) = open.take().unwrap_or((start, number));
            if row_start < start && (number - row_line >= MAX_ROW_LINES || self.split(line).is_some()) {
                return Err(broken(row_line));
            }
            match self.split(&body[row_start..end]) {
                Some(row) => take(row).map_err(|error| format!("line {row_line}: {error}"))?,
                None => open = Some((row_start, row_line)),
            }
        }
        open.map_or(Ok(()), |(_, line)| Err(broken(line)))
    }
}

/// Gives a file's layout, its text after the header, and the number of that text's first line.
fn open<T>(
    path: &Path,
    name: &'static str,
    read: impl FnOnce(&Layout, &str, usize) -> Result<T, String>,
) -> Result<T, String> {
    let bytes = Bytes::map(path).map_err(|error| error.to_string())?;
    // rocprofv3 copies the program's bytes, whether or not they are UTF-8.
    let text = String::from_utf8_lossy(without_bom(&bytes));
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
    let content = text.trim_start();
    let (header, body) = content.split_once('\n').unwrap_or((content, ""));
    read(&Layout::new(header, name)?, body, text[..text.len() - content.len()].matches('\n').count() + 2)
}

pub(super) fn read_kernels(path: &Path, run: &mut Run) -> Result<(), String> {
    (run.kernels, run.dispatches) = open(path, "Kernel_Name", |layout, body, line| {
        let (id, span) = (layout.headings.require("Dispatch_Id")?, layout.span()?);
        let [thread, correlation, agent, queue] =
            ["Thread_Id", "Correlation_Id", "Agent_Id", "Queue_Id"].map(|heading| layout.headings.find(heading));
        let sizes =
            ["Grid_Size_X", "Grid_Size_Y", "Grid_Size_Z", "Workgroup_Size_X", "Workgroup_Size_Y", "Workgroup_Size_Z"];
        let sizes: Option<Vec<_>> = sizes.into_iter().map(|heading| layout.headings.find(heading)).collect();
        let (mut kernels, mut numbers, mut dispatches) = (Vec::new(), HashMap::default(), Vec::new());
        layout.rows(body, line, |row| {
            let size =
                |axes: &[Column]| Ok::<_, String>([row.number(axes[0])?, row.number(axes[1])?, row.number(axes[2])?]);
            let geometry = match &sizes {
                Some(sizes) => Some(Geometry::from_threads(size(&sizes[..3])?, size(&sizes[3..])?)),
                None => None,
            };
            let kernel = numbers.get(&*row.name).copied().unwrap_or_else(|| {
                numbers.insert(row.name.to_string(), kernels.len());
                kernels.push(sqtt_format::demangle(&row.name));
                kernels.len() - 1
            });
            let (start_ns, end_ns) = row.span(span)?;
            dispatches.push(Dispatch {
                id: row.number(id)?,
                kernel,
                thread: row.optional(thread)?.unwrap_or(0),
                correlation: row.optional(correlation)?.unwrap_or(0),
                start_ns,
                end_ns,
                agent: row.optional(agent)?.unwrap_or(0),
                queue: row.optional(queue)?.unwrap_or(0),
                geometry,
            });
            Ok(())
        })?;
        Ok((kernels, dispatches))
    })?;
    Ok(())
}

pub(super) fn read_markers(path: &Path, run: &mut Run) -> Result<(), String> {
    (run.pid, run.markers) = open(path, "Function", |layout, body, line| {
        let (domain, thread, span) =
            (layout.headings.require("Domain")?, layout.headings.require("Thread_Id")?, layout.span()?);
        let (process, correlation) = (layout.headings.find("Process_Id"), layout.headings.find("Correlation_Id"));
        let (mut pid, mut markers) = (None, Vec::new());
        layout.rows(body, line, |row| {
            let (thread, (start_ns, end_ns)) = (row.number(thread)?, row.span(span)?);
            pid = row.optional(process)?;
            let kind = match MarkerKind::of(&bare(row.fields[domain.0]).to_ascii_uppercase(), &row.name) {
                None => return Ok(()),
                Some(_) if start_ns == end_ns => MarkerKind::Mark,
                // Releases before ROCm 7 give a started range no thread.
                Some(_) if thread == 0 => MarkerKind::Started,
                Some(kind) => kind,
            };
            let correlation = row.optional(correlation)?.unwrap_or(0);
            markers.push(Marker { name: row.name.into(), kind, thread, correlation, start_ns, end_ns });
            Ok(())
        })?;
        Ok((pid, markers))
    })?;
    Ok(())
}
