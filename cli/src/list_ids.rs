//! `list-ids`: the ID tables of a program, an ID file or a capture.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use regex::Regex;
use sqtt_format::options::SPECS;
use sqtt_format::{IdDocument, IdTable, Kind, Marker};
use sqtt_trace::program::{ListedTable, Listing};

use crate::output::Column::{Number, Text};
use crate::output::{self, Format, OutputArgs, Table, inert};
use crate::targets::TargetArgs;

const EXAMPLES: &str = "Examples:
  sqtt-markers list-ids app
  sqtt-markers list-ids app.json --target gfx942 --kind scope,point
  sqtt-markers list-ids run/ --match '^load' --format json";

const NO_IDS: &str = "the plugin ran, but nothing has an ID: kernel scopes are off, and the source has no marker \
    or was compiled without -DSQTT_ENABLED=1";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An ID file, executable, library, object, archive, bundle or code object, or the output of rocprofv3
    path: PathBuf,
    #[command(flatten)]
    targets: TargetArgs,
    /// Only markers of these kinds
    #[arg(short, long = "kind", value_name = "KIND", value_delimiter = ',', ignore_case = true, value_parser = kind())]
    kinds: Vec<Kind>,
    /// Only markers whose name or symbol matches this regular expression
    #[arg(short = 'm', long = "match", value_name = "REGEX")]
    pattern: Option<Regex>,
    #[command(flatten)]
    output: OutputArgs,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::as_str))
        .try_map(|name| Kind::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(&name)).ok_or(name))
}

impl Args {
    fn selects(&self, marker: &Marker) -> bool {
        let mut names = [&marker.name].into_iter().chain(&marker.symbol);
        (self.kinds.is_empty() || self.kinds.contains(&marker.kind))
            && self.pattern.as_ref().is_none_or(|pattern| names.any(|name| pattern.is_match(name)))
    }
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let Listing { mut tables, warnings } = Listing::read(&args.path, &args.targets.filter())?;
    warnings.iter().for_each(output::note);
    if tables.iter().flat_map(|listed| &listed.table.markers).all(|marker| marker.id.is_none()) {
        output::note(format_args!("{}: {NO_IDS}", args.path.display()));
    }
    if !args.kinds.is_empty() || args.pattern.is_some() {
        tables.iter_mut().for_each(|listed| listed.table.markers.retain(|marker| args.selects(marker)));
        tables.retain(|listed| !listed.table.markers.is_empty());
        if tables.is_empty() {
            output::note("no marker passes --kind and --match");
        }
    }
    output::emit(args.output.output.as_deref(), |out| match args.output.format() {
        Format::Table => write_text(out, &tables),
        Format::Csv => write_csv(out, &tables),
        Format::Json => output::write_json(out, &IdDocument::new(tables.into_iter().map(|one| one.table).collect())),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The source files or, as AMD's tables name none, the place in the input.
fn source(listed: &ListedTable) -> String {
    if listed.table.sources.is_empty() { listed.origin.clone() } else { listed.table.sources.join(", ") }
}

fn changed_options(table: &IdTable) -> String {
    let is_default = |name: &str, value: &str| SPECS.iter().any(|spec| (spec.name, spec.default) == (name, value));
    let changed = table.options.iter().filter(|(name, value)| !is_default(name, value));
    changed.map(|(name, value)| format!(" {name}={value}")).collect()
}

fn write_text(out: &mut dyn Write, tables: &[ListedTable]) -> io::Result<()> {
    // Targets that were built alike share one block.
    let mut blocks: Vec<(_, Vec<&str>)> = Vec::new();
    let mut indices = HashMap::new();
    for listed @ ListedTable { table, .. } in tables {
        let block = (source(listed), changed_options(table), &table.markers[..]);
        let index = *indices.entry(block.clone()).or_insert_with(|| {
            blocks.push((block, Vec::new()));
            blocks.len() - 1
        });
        if !blocks[index].1.contains(&table.target.as_str()) {
            blocks[index].1.push(&table.target);
        }
    }
    for (index, ((source, options, markers), targets)) in blocks.into_iter().enumerate() {
        let gap = if index == 0 { "" } else { "\n" };
        writeln!(out, "{gap}{} for {}", inert(&source), inert(&targets.join(", ")))?;
        if !options.is_empty() {
            writeln!(out, "built with{}", inert(&options))?;
        }
        marker_table(markers).write_text(out)?;
    }
    Ok(())
}

fn marker_table(markers: &[Marker]) -> Table {
    let has_payloads = markers.iter().any(|marker| marker.payload_words > 0);
    let has_locations = markers.iter().any(|marker| marker.location.is_some());
    let optional = [has_payloads.then_some(Number("Payload words")), has_locations.then_some(Text("Location"))];
    let columns = [Number("ID"), Text("Kind"), Text("Name")].into_iter().chain(optional.into_iter().flatten());
    let mut table = Table::new(Vec::from_iter(columns));
    for marker in markers {
        let id = marker.id.map_or("-".to_owned(), |id| id.to_string());
        let words = if marker.payload_words > 0 { marker.payload_words.to_string() } else { String::new() };
        let optional =
            [has_payloads.then_some(words), has_locations.then(|| marker.location.clone().unwrap_or_default())];
        table.row(
            [id, marker.kind.as_str().into(), marker.name.clone()].into_iter().chain(optional.into_iter().flatten()),
        );
    }
    table
}

fn write_csv(out: &mut dyn Write, tables: &[ListedTable]) -> io::Result<()> {
    let mut csv = Table::new([
        Text("target"),
        Number("id"),
        Text("kind"),
        Text("name"),
        Text("symbol"),
        Text("location"),
        Number("payload_words"),
        Text("source"),
    ]);
    for listed in tables {
        let source = source(listed);
        for marker in &listed.table.markers {
            csv.row([
                listed.table.target.clone(),
                marker.id.map(|id| id.to_string()).unwrap_or_default(),
                marker.kind.as_str().into(),
                marker.name.clone(),
                marker.symbol.clone().unwrap_or_default(),
                marker.location.clone().unwrap_or_default(),
                marker.payload_words.to_string(),
                source.clone(),
            ]);
        }
    }
    csv.write_csv(out)
}
