//! `decode`: what one raw trace holds, without the names that `report` adds.

mod rows;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use sqtt_trace::att::{EventSink, Instruction, Location, ShaderData, Summary, Trace, WaveEnd, WaveSink, WaveStart};

use crate::output::{self, Format};
use rows::Cell::{Empty, Name, Number};
use rows::Rows;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  sqtt-markers decode 382_26423_shader_engine_0_2.att > events.csv
  sqtt-markers decode --summary --format json 382_26423_shader_engine_0_2.att")]
pub struct Args {
    /// The trace of one shader engine
    #[arg(value_name = "FILE.att")]
    file: PathBuf,
    /// Print totals instead of events
    #[arg(long)]
    summary: bool,
    /// Print the instruction records of the waves traced in detail instead of events
    #[arg(long, conflicts_with = "summary")]
    instructions: bool,
    /// The form of the result [default: by the extension of --output, or else csv, or table with --summary]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let name = args.file.display();
    anyhow::ensure!(!args.file.is_dir(), "{name} is a folder: give decode one .att file, or give the folder to report");
    let trace = Trace::open(&args.file).with_context(|| name.to_string())?;
    let mut outcome = None;
    let written = output::emit(args.output.as_deref(), |out| {
        let (decoded, written) = write(args, &trace, out);
        let sound = decoded.as_ref().is_ok_and(|summary| summary.damage.is_none());
        outcome = Some(decoded);
        // Failing keeps an output file from being replaced by part of a result.
        written.and(if sound { Ok(()) } else { out.flush().and(Err(io::ErrorKind::InvalidData.into())) })
    });
    if let Some(decoded) = outcome {
        let summary = decoded.with_context(|| name.to_string())?;
        if let Some(damage) = summary.damage {
            anyhow::bail!("{name}: {damage}");
        }
        summary::gaps(&summary).for_each(|gap| output::note(format_args!("{name}: {gap}")));
    }
    written.map(|()| ExitCode::SUCCESS)
}

fn write(args: &Args, trace: &Trace, out: &mut dyn Write) -> (Result<Summary, sqtt_trace::att::Error>, io::Result<()>) {
    let chosen = args.format.or_else(|| output::format_of_file(args.output.as_deref()));
    if args.summary {
        let mut totals = Default::default();
        let decoded = trace.waves(&mut totals);
        let format = chosen.unwrap_or(Format::Table);
        let written = decoded.as_ref().map_or(Ok(()), |decoded| summary::write(out, format, trace, decoded, &totals));
        return (decoded, written);
    }
    let format = chosen.unwrap_or(Format::Csv);
    if args.instructions {
        let columns = ["wave", "cu", "simd", "slot", "time", "issue", "category", "stall", "duration"];
        let mut list = InstructionList { rows: Rows::new(out, format, "instructions", columns), waves: 0 };
        (trace.waves(&mut list), list.rows.finish())
    } else {
        let mut list = EventList(Rows::new(out, format, "events", ["time", "cu", "simd", "slot", "event", "value"]));
        (trace.events(&mut list), list.0.finish())
    }
}

struct EventList<'a>(Rows<'a, 6>);

impl EventList<'_> {
    #[inline(always)]
    fn row(&mut self, time: u64, Location { cu, simd, slot }: Location, event: &'static str, value: rows::Cell) {
        self.0.push([Number(time), Number(cu.into()), Number(simd.into()), Number(slot.into()), Name(event), value]);
    }
}

impl EventSink for EventList<'_> {
    fn wave_start(&mut self, start: WaveStart) {
        self.row(start.time, start.location, "start", Empty);
    }

    fn wave_end(&mut self, time: u64, location: Location) {
        self.row(time, location, "end", Empty);
    }

    fn shader_data(&mut self, data: ShaderData) {
        self.row(data.time, data.location, "data", Number(data.value.into()));
    }
}

struct InstructionList<'a> {
    rows: Rows<'a, 9>,
    waves: u64,
}

impl WaveSink for InstructionList<'_> {
    /// The wave's number, in the order of starts, and its location.
    type Wave = (u64, Location);
    const DETAIL: bool = true;

    fn begin(&mut self, start: WaveStart) -> Self::Wave {
        self.waves += 1;
        (self.waves - 1, start.location)
    }

    fn instructions(
        &mut self,
        &mut (wave, Location { cu, simd, slot }): &mut Self::Wave,
        instructions: &[Instruction],
    ) {
        let [wave, cu, simd, slot] = [wave, cu.into(), simd.into(), slot.into()].map(Number);
        for record in instructions {
            let [time, issue, stall, duration] =
                [record.time, record.issue, record.stall.into(), record.duration.into()].map(Number);
            self.rows.push([wave, cu, simd, slot, time, issue, Name(record.category.name()), stall, duration]);
        }
    }

    fn finish(&mut self, _: Self::Wave, _: WaveEnd<'_>) {}
}
