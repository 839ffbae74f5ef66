//! Sets up a launch as the runtime and the hardware do, and runs its waves.

use super::decode::{Action, decode};
use super::kernel::{Kernel, image};
use super::launch::{Argument, Launch};
use super::memory::{IMAGE_BASE, LDS_APERTURE, Memory, SCRATCH_APERTURE, poisoned};
use super::wave::{EXEC, State, TTMP, Wave};
use super::{Buffer, Result, Run, WaveRun};
use crate::{CodeObject, Instruction};

const MOST_STEPS: usize = 5_000_000;
/// Each lane's stack beyond the fixed size, for recursion.
const DYNAMIC_STACK_BYTES: usize = 4096;

struct Dispatch<'a> {
    launch: &'a Launch,
    kernel: Kernel,
    memory: Memory,
    user_registers: Vec<u32>,
    instructions: &'a [Instruction],
    actions: Vec<Option<Action>>,
}

pub(super) fn run(launch: &Launch, object: &CodeObject) -> Result<Run> {
    let image = image(object, IMAGE_BASE);
    let kernel = Kernel::find(object, &image, &launch.kernel)?;
    let mut memory = Memory::default();
    memory.allocate(image);
    let (arguments, buffers) = argument_segment(launch, &kernel, &mut memory)?;
    let user_registers = user_registers(launch, &kernel, &mut memory, arguments);
    let instructions = object.instructions();
    let actions = instructions.iter().map(|_| None).collect();
    let mut dispatch = Dispatch { launch, kernel, memory, user_registers, instructions, actions };

    let mut waves = vec![];
    for number in 0..launch.grid.iter().product() {
        waves.extend(dispatch.run_workgroup(number)?);
    }
    let read_back = |address| {
        let words = dispatch.memory.global(address)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        Ok(Buffer { address, words })
    };
    let buffers = buffers.into_iter().map(read_back).collect::<Result<_>>()?;
    Ok(Run { buffers, waves, wave_size: dispatch.kernel.wave_size() as u32 })
}

fn coordinates(number: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [number % x, number / x % y, number / (x * y)]
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The kernel's arguments, hidden ones included, and the address of each buffer.
fn argument_segment(launch: &Launch, kernel: &Kernel, memory: &mut Memory) -> Result<(Vec<u8>, Vec<u64>)> {
    let (mut segment, mut buffers) = (vec![0; kernel.signature.bytes.next_multiple_of(64) + 64], vec![]);
    let mut given = launch.arguments.iter();
    for parameter in &kernel.signature.parameters {
        let along = |start| ["x", "y", "z"].iter().position(|&axis| parameter.kind.strip_prefix(start) == Some(axis));
        let value: u64 = if let Some(axis) = along("hidden_block_count_") {
            launch.grid[axis].into()
        } else if let Some(axis) = along("hidden_group_size_") {
            launch.block[axis].into()
        } else if parameter.kind.starts_with("hidden_") {
            continue;
        } else {
            match (given.next(), parameter.size) {
                (Some(&Argument::Value(value)), 4) => value.into(),
                (Some(Argument::Buffer(words)), 8) => *buffers.push_mut(memory.allocate(bytes_of(words))),
                _ => return Err(format!("no argument fits the parameter at offset {}", parameter.offset)),
            }
        };
        segment[parameter.offset..][..parameter.size].copy_from_slice(&value.to_le_bytes()[..parameter.size]);
    }
    given.next().map_or(Ok((segment, buffers)), |_| Err("there are too many arguments".into()))
}

/// The scalar registers that the descriptor's first seven properties ask for.
fn user_registers(launch: &Launch, kernel: &Kernel, memory: &mut Memory, arguments: Vec<u8>) -> Vec<u32> {
    let mut pointer_to = |content| {
        let address = memory.allocate(content);
        vec![address as u32, (address >> 32) as u32]
    };
    let ([x, y, z], mut packet, mut queue) = (launch.block, [0; 16], [0; 64]);
    packet[1..6].copy_from_slice(&[x | y << 16, z, x * launch.grid[0], y * launch.grid[1], z * launch.grid[2]]);
    queue[16..18].copy_from_slice(&[LDS_APERTURE as u32, SCRATCH_APERTURE as u32]);
    let stack_descriptor = vec![0, SCRATCH_APERTURE as u32, 0, 0];
    let [packet, queue, arguments] = [bytes_of(&packet), bytes_of(&queue), arguments].map(&mut pointer_to);
    let offered = [stack_descriptor, packet, queue, arguments, vec![0; 2], vec![0; 2], vec![0]];
    (0..)
        .zip(offered)
        .filter(|(bit, _)| kernel.properties >> bit & 1 == 1)
        .flat_map(|(_, registers)| registers)
        .collect()
}

impl Dispatch<'_> {
    fn run_workgroup(&mut self, number: u32) -> Result<Vec<WaveRun>> {
        self.memory.lds = poisoned(self.kernel.lds_bytes);
        let count = self.launch.block.iter().product::<u32>().div_ceil(self.kernel.wave_size() as u32);
        let mut waves: Vec<_> = (0..count).map(|index| self.start_wave(number, index)).collect();
        while waves.iter().any(|wave| wave.state != State::Ended) {
            for wave in waves.iter_mut().filter(|wave| wave.state != State::Ended) {
                self.run_to_barrier(wave)?;
            }
        }
        Ok(waves.into_iter().map(|wave| wave.record).collect())
    }

    fn start_wave(&self, number: u32, index: u32) -> Wave {
        let Self { launch, kernel, .. } = self;
        let (size, workgroup) = (kernel.wave_size(), coordinates(number, launch.grid));
        let placement = launch.placement(number as usize, index as usize);
        let stack = kernel.scratch_bytes + DYNAMIC_STACK_BYTES * (kernel.properties >> 11 & 1) as usize;
        let record = WaveRun { workgroup, index, placement, ..WaveRun::default() };
        let mut wave = Wave::new(kernel.entry, size, stack, record);

        let threads = index * size as u32..launch.block.iter().product();
        wave.set_scalar(EXEC, 64, u64::MAX >> (64 - threads.len().min(size)));
        let axes = (kernel.rsrc2 >> 11 & 3) as usize + 1;
        for (lane, thread) in threads.take(size).enumerate() {
            let ids = &coordinates(thread, launch.block)[..axes];
            if kernel.packs_thread_ids {
                wave.vectors[0][lane] = ids.iter().rev().fold(0, |packed, id| packed << 10 | id);
            } else {
                ids.iter().zip(&mut wave.vectors).for_each(|(&id, register)| register[lane] = id);
            }
        }

        wave.scalars[..self.user_registers.len()].copy_from_slice(&self.user_registers);
        if kernel.generation >= 12 {
            wave.scalars[TTMP + 7..][..3].copy_from_slice(&[
                workgroup[1] | workgroup[2] << 16,
                index << 25,
                workgroup[0],
            ]);
        } else {
            // The enabled workgroup indices, then the wave's offset into scratch memory.
            let enabled = (0..3).filter(|axis| kernel.rsrc2 >> (7 + axis) & 1 == 1).map(|axis| workgroup[axis]);
            let system = enabled.chain((kernel.rsrc2 & 1 == 1).then_some(0));
            system.zip(&mut wave.scalars[(kernel.rsrc2 >> 1 & 31) as usize..]).for_each(|(value, to)| *to = value);
        }
        wave
    }

    fn run_to_barrier(&mut self, wave: &mut Wave) -> Result<()> {
        wave.state = State::Running;
        while wave.state == State::Running {
            let found = self.instructions.binary_search_by_key(&wave.pc, |instruction| instruction.address);
            let index = found.map_err(|_| format!("a jump to {:#x}, where no instruction is", wave.pc))?;
            let Instruction { text, address, .. } = &self.instructions[index];
            self.execute(wave, index).map_err(|error| format!("{error}, in '{text}' at {address:#x}"))?;
        }
        Ok(())
    }

    fn execute(&mut self, wave: &mut Wave, index: usize) -> Result<()> {
        let instruction = &self.instructions[index];
        if wave.record.path.len() == MOST_STEPS {
            return Err(format!("the wave is still running after {MOST_STEPS} instructions"));
        }
        let action = match &mut self.actions[index] {
            Some(action) => action,
            empty => empty.insert(decode(instruction, self.kernel.generation)?),
        };
        wave.record.path.push(instruction.address);
        wave.pc = instruction.end();
        wave.wait_states += 1;
        action.0(wave, &mut self.memory)
    }
}
