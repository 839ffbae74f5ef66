//! Writes a synthetic capture together with the scopes that any decoder should find in it.
//!
//! ```sh
//! cargo run --release -p sqtt-trace --example synthetic_capture -- gfx1200 capture
//! sqtt-markers report capture --program capture/ids.json
//! ```

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use serde_json::json;
use sqtt_format::{IdDocument, IdTable, Kind, Marker, Word, funcmap};
use sqtt_trace::att::{Category, CodeObject, Family, Location, ShaderData, Writer};

const KERNEL: u32 = 1;
const STEP: u32 = 2;
const LOAD: u32 = 3;
const TILE: u32 = 4;
/// Beyond 63, so that its word needs the long form.
const MULTIPLY: u32 = 100;

fn table(target: &str) -> IdTable {
    let markers = vec![
        Marker::for_symbol(Some(KERNEL), Kind::Kernel, "tiled"),
        Marker::named(STEP, Kind::Scope, "step"),
        Marker::named(LOAD, Kind::Scope, "load"),
        Marker { payload_words: 1, ..Marker::named(TILE, Kind::Data, "tile") },
        Marker::named(MULTIPLY, Kind::Scope, "multiply"),
    ];
    IdTable { target: target.to_owned(), markers, ..IdTable::default() }
}

#[derive(Default)]
struct Totals {
    count: u64,
    total_cycles: u64,
    self_cycles: u64,
}

struct OpenScope {
    name: &'static str,
    start: u64,
    child_cycles: u64,
}

/// One wave, which writes its tokens and keeps its own account of its scopes.
/// All times are multiples of 4, which every family can represent.
struct Wave<'a> {
    writer: &'a mut Writer,
    expected: &'a mut BTreeMap<Vec<&'static str>, Totals>,
    location: Location,
    time: u64,
    open: Vec<OpenScope>,
}

impl Wave<'_> {
    fn execute(&mut self, category: Category, stall: u32) {
        self.time += u64::from(stall) + 8;
        self.writer.instruction(self.time, self.location, category, stall);
    }

    fn send(&mut self, value: u32, short: bool) {
        self.execute(Category::Message, 0);
        self.writer.shader_data(ShaderData { time: self.time, location: self.location, value, short });
    }

    fn mark(&mut self, word: Word) {
        self.send(word.encode(), word.encode() <= u8::MAX.into());
    }

    fn scope(&mut self, id: u32, name: &'static str, body: impl FnOnce(&mut Self)) {
        self.mark(Word::Enter(id));
        self.open.push(OpenScope { name, start: self.time, child_cycles: 0 });
        body(self);
        self.mark(Word::Exit);

        let totals = self.expected.entry(self.open.iter().map(|scope| scope.name).collect()).or_default();
        let scope = self.open.pop().expect("it was pushed above");
        let cycles = self.time - scope.start;
        totals.count += 1;
        totals.total_cycles += cycles;
        totals.self_cycles += cycles - scope.child_cycles;
        if let Some(parent) = self.open.last_mut() {
            parent.child_cycles += cycles;
        }
    }

    fn step(&mut self, tile: u32) {
        self.mark(Word::Point(TILE));
        self.send(tile, false);
        self.scope(LOAD, "load", |wave| {
            wave.execute(Category::Vmem, 16 * u32::from(wave.location.slot));
            wave.execute(Category::Wait, 400);
        });
        self.execute(Category::Barrier, 80);
        self.scope(MULTIPLY, "multiply", |wave| (0..16).for_each(|_| wave.execute(Category::Valu, 4)));
    }

    fn run(mut self) {
        self.writer.wave_start(self.time, self.location);
        self.scope(KERNEL, "tiled", |wave| (0..8).for_each(|tile| wave.scope(STEP, "step", |wave| wave.step(tile))));
        self.execute(Category::End, 0);
        self.writer.wave_end(self.time + 8, self.location);
    }
}

fn write_capture(target: &str, folder: &Path) -> Result<(), Box<dyn Error>> {
    let family = Family::of_target(target).ok_or("the target must be gfx9 or later, such as gfx942 or gfx1200")?;
    let (mut writer, mut expected) = (Writer::new(family, Location::default()), BTreeMap::new());
    let code_object = CodeObject { id: 1, load_address: 0x7f00_0000_0000, size: 0x4000, preloaded: true };
    writer.code_object(0, code_object);
    writer.dispatch(0, code_object.load_address + 0x1000);
    for number in 0..32 {
        let location = Location { cu: number / 16, simd: number / 4 % 4, slot: number % 4 };
        let time = 1000 + 12 * u64::from(number);
        Wave { writer: &mut writer, expected: &mut expected, location, time, open: Vec::new() }.run();
    }

    let scope = |(path, totals): (&Vec<&str>, &Totals)| {
        json!({
            "kernel": path[0],
            "path": path[1..],
            "count": totals.count,
            "total_cycles": totals.total_cycles,
            "self_cycles": totals.self_cycles,
        })
    };
    let scopes: Vec<_> = expected.iter().map(scope).collect();
    let expected = json!({"format": "sqtt-markers-expected-scopes", "version": 1, "scopes": scopes});
    fs::create_dir_all(folder)?;
    fs::write(folder.join("synthetic_1_shader_engine_0_1.att"), writer.finish())?;
    fs::write(folder.join("expected-scopes.json"), serde_json::to_vec_pretty(&expected)?)?;
    fs::write(folder.join("ids.json"), serde_json::to_vec_pretty(&IdDocument::new(vec![table(target)]))?)?;
    fs::write(folder.join("funcmap.txt"), funcmap::write(&table(target)))?;
    fs::write(folder.join("synthetic.txt"), "No GPU ran this: its times are made up by an example of sqtt-trace.\n")?;
    Ok(())
}

fn main() -> ExitCode {
    let outcome = match &std::env::args().collect::<Vec<_>>()[..] {
        [_, target, folder] => write_capture(target, folder.as_ref()),
        _ => Err("usage: synthetic_capture TARGET FOLDER".into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
