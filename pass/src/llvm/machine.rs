//! A function's final machine code, as `machine.cpp` lists it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use inkwell::llvm_sys::prelude::LLVMValueRef;
use sqtt_format::map::LOCATED_SECTION;

use super::shim::Text;
use super::{Function, Location, Value};

#[derive(Clone, Copy)]
#[repr(C)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A machine instruction. The compiler takes back `location` and `is_prologue`.
#[repr(C)]
pub(crate) struct Step {
    pub(crate) location: Option<Location>,
    /// The location that the compiler would print for it: that of its bundle, or else its own.
    pub(crate) printed_location: Option<Location>,
    opcode: Text<'static>,
    /// Its first operand, if that is a number.
    pub(crate) immediate: i64,
    reads: Span,
    writes: Span,
    /// Such an instruction gets no row in the line table.
    pub(crate) is_prologue: bool,
    pub(crate) is_branch: bool,
    /// It loads a kernel's argument.
    pub(crate) loads_argument: bool,
    /// It stores or loads a register that there was no room for.
    pub(crate) is_spill: bool,
    /// It writes `exec`, or has it as an operand.
    pub(crate) touches_exec: bool,
}

impl Step {
    /// LLVM's name, such as `V_MOV_B32_e32`.
    pub(crate) fn opcode(&self) -> &str {
        str::from_utf8(self.opcode.bytes()).unwrap_or_default()
    }
}

/// A basic block. The compiler takes back `padding`.
#[repr(C)]
pub(crate) struct MachineBlock {
    /// The location of the bytes that align it.
    pub(crate) padding: Option<Location>,
    steps: Span,
    successors: Span,
    innermost_loop: u32,
    pub(crate) is_aligned: bool,
}

impl MachineBlock {
    pub(crate) fn steps(&self) -> Range<usize> {
        self.steps.range()
    }
}

#[repr(C)]
pub(crate) struct MachineLoop {
    /// That of the loop's statement.
    pub(crate) location: Option<Location>,
    parent: u32,
}

#[repr(C)]
struct Slice<Item> {
    data: *mut Item,
    size: usize,
}

impl<Item> Slice<Item> {
    /// # Safety
    /// The items must live for `'a`, and nothing else may use them meanwhile.
    unsafe fn items<'a>(&self) -> &'a mut [Item] {
        // SAFETY: the caller's promise. An empty vector can have no address.
        if self.size == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(self.data, self.size) } }
    }
}

#[repr(C)]
struct Listing {
    function: LLVMValueRef,
    steps: Slice<Step>,
    blocks: Slice<MachineBlock>,
    loops: Slice<MachineLoop>,
    numbers: Slice<u32>,
}

/// The instructions and blocks are in the order of their addresses.
pub(crate) struct MachineCode<'a> {
    pub(crate) function: Function,
    pub(crate) steps: &'a mut [Step],
    pub(crate) blocks: &'a mut [MachineBlock],
    pub(crate) loops: &'a [MachineLoop],
    numbers: &'a [u32],
}

impl MachineCode<'_> {
    /// The parts of registers that an instruction reads. Only a branch counts as reading `exec`.
    pub(crate) fn reads(&self, step: usize) -> &[u32] {
        &self.numbers[self.steps[step].reads.range()]
    }

    pub(crate) fn writes(&self, step: usize) -> &[u32] {
        &self.numbers[self.steps[step].writes.range()]
    }

    pub(crate) fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.numbers[self.blocks[block].successors.range()].iter().map(|&number| number as usize)
    }

    /// Each block's.
    pub(crate) fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for from in 0..self.blocks.len() {
            self.successors(from).for_each(|to| predecessors[to].push(from));
        }
        predecessors
    }

    /// The loops that hold a block, innermost first.
    pub(crate) fn loops_round(&self, block: usize) -> impl Iterator<Item = usize> {
        let real = |number: u32| (number != u32::MAX).then_some(number as usize);
        std::iter::successors(real(self.blocks[block].innermost_loop), move |&inner| real(self.loops[inner].parent))
    }
}

/// Returns false after an internal error.
#[unsafe(no_mangle)]
extern "C" fn sqtt_locate_machine_code(listing: &mut Listing) -> bool {
    catch_unwind(AssertUnwindSafe(|| {
        let function = Value(listing.function).as_function().expect("the shim passes a function");
        // SAFETY: the shim lends its vectors for this call.
        let (steps, blocks, loops, numbers) =
            unsafe { (listing.steps.items(), listing.blocks.items(), listing.loops.items(), listing.numbers.items()) };
        crate::map::locate_machine_code(&mut MachineCode { function, steps, blocks, loops, numbers });
    }))
    .is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn sqtt_located_section(name: &mut Text<'static>) {
    *name = Text::new(LOCATED_SECTION);
}
