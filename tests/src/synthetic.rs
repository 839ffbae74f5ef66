//! Captures in rocprofv3's layout, made without a GPU. Their times are made up, and they say so.

mod timing;

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use sqtt_trace::att::{self, Family, Location, Writer};
use sqtt_trace::capture::SYNTHETIC_FILE;
use sqtt_trace::program;

use crate::CodeObject;
use crate::interpreter::Run;

/// The CU, and after gfx9 the SIMD, whose instructions are traced.
pub const DETAIL: Location = Location { cu: 1, simd: 0, slot: 0 };

const AGENT: u32 = 7;
const CODE_OBJECT_ID: u64 = 3;
const LOAD_ADDRESS: u64 = 0x7F00_1230_0000;

/// Writes a usual mix of instructions after `time`, and returns the time of the last.
pub fn random_instructions(
    writer: &mut Writer,
    random: &mut Rng,
    location: Location,
    mut time: u64,
    count: u32,
) -> u64 {
    use att::Category::*;
    for _ in 0..count {
        time += random.u64(8..48);
        let category = random.choice([Valu, Valu, Valu, Valu, Salu, Salu, Lds, Vmem, Wait, Jump]);
        writer.instruction(time, location, category.unwrap_or(Valu), 4 * u32::from(random.u8(..8) == 0));
    }
    time
}

/// The files of one process that loaded one code object.
pub struct SyntheticCapture<'a> {
    object: &'a CodeObject,
    program: program::CodeObject,
    stem: String,
}

impl<'a> SyntheticCapture<'a> {
    /// Saves the code object in `folder`, under the prefix that the traces will have.
    pub fn new(folder: &Path, prefix: &str, object: &'a CodeObject) -> Self {
        let program = program::CodeObject::open(object.path()).expect("it is a code object");
        let capture = Self { object, program, stem: folder.join(prefix).display().to_string() };
        fs::create_dir_all(folder).expect("the folder is made");
        fs::write(folder.join(SYNTHETIC_FILE), "A program made up the times in this capture.\n").expect("it is saved");
        fs::write(capture.code_object_path(), object.bytes()).expect("the code object is saved");
        capture
    }

    /// The `.out` file.
    pub fn code_object_path(&self) -> PathBuf {
        let processor = program::processor(self.program.target());
        format!("{}_{processor}_code_object_id_{CODE_OBJECT_ID}.out", self.stem).into()
    }

    /// The `.att` file of one shader engine in one dispatch.
    pub fn trace_path(&self, engine: u32, dispatch: u32) -> PathBuf {
        format!("{}_{AGENT}_shader_engine_{engine}_{dispatch}.att", self.stem).into()
    }

    /// A trace that announces the code object and, at time 0, dispatches the kernel whose symbol contains `kernel`.
    pub fn writer(&self, kernel: &str) -> Writer {
        let mut writer = Writer::new(Family::of_target(self.program.target()).expect("a known family"), DETAIL);
        let size = 1 << 24;
        writer
            .code_object(0, att::CodeObject { id: CODE_OBJECT_ID, load_address: LOAD_ADDRESS, size, preloaded: true });
        writer.dispatch(0, self.entry(kernel));
        writer
    }

    /// The absolute address of the kernel whose symbol contains `kernel`.
    pub fn entry(&self, kernel: &str) -> u64 {
        let kernels = self.program.kernels().expect("the kernels can be read");
        LOAD_ADDRESS + kernels.iter().find(|it| it.symbol.contains(kernel)).expect("the kernel exists").address
    }

    /// Saves a trace, and returns its file.
    pub fn save(&self, engine: u32, dispatch: u32, writer: Writer) -> PathBuf {
        let path = self.trace_path(engine, dispatch);
        fs::write(&path, writer.finish()).expect("the trace is saved");
        path
    }

    /// Saves the instructions and words of an interpreter run as a dispatch, with the times of a toy machine.
    pub fn save_run(&self, dispatch: u32, kernel: &str, run: &Run) -> PathBuf {
        let mut writer = self.writer(kernel);
        timing::write(&mut writer, self.object, run, dispatch.into());
        self.save(0, dispatch, writer)
    }
}
