//! Turns a line of disassembly into what it does to a wave. Control flow, markers and lane moves are here.

use super::memory::{IMAGE_BASE, Memory};
use super::operand::{Place, Syntax, Type};
use super::wave::{EXEC, M0, State, VCC, Wave};
use super::{Placement, Result, Sent, alu, transfer};
use crate::Instruction;

/// Waits, hints and cache control change nothing where every instruction completes at once.
const WITHOUT_EFFECT: [&str; 17] = [
    "s_wait",
    "s_delay_alu",
    "s_clause",
    "s_setprio",
    "s_sleep",
    "s_inst_prefetch",
    "s_set_inst_prefetch",
    "s_dcache_",
    "s_barrier_signal -1",
    "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
    "s_setreg_b32 hwreg(HW_REG_FLAT_SCR",
    "v_nop",
    "buffer_gl",
    "buffer_inv",
    "buffer_wb",
    "global_inv",
    "global_wb",
];

type Execute = dyn Fn(&mut Wave, &mut Memory) -> Result<()>;

/// One instruction's effect on a wave whose program counter is already past it.
pub(super) struct Action(pub Box<Execute>);

impl Action {
    pub fn new(execute: impl Fn(&mut Wave, &mut Memory) -> Result<()> + 'static) -> Self {
        Self(Box::new(execute))
    }

    pub fn infallible(execute: impl Fn(&mut Wave) + 'static) -> Self {
        Self::new(move |wave, _| {
            execute(wave);
            Ok(())
        })
    }
}

pub(super) fn decode(instruction: &Instruction, generation: u32) -> Result<Action> {
    if WITHOUT_EFFECT.iter().any(|start| instruction.text.starts_with(start)) {
        return Ok(Action::infallible(|_| {}));
    }
    let mut parts: Vec<_> = instruction.text.split(" :: ").map(Syntax::parse).collect();
    if let Some(action) = special(&parts[0], instruction.words[0] as u16, generation) {
        return Ok(action);
    }
    let syntax = &mut parts[0];
    let action = match syntax.mnemonic.split('_').collect::<Vec<_>>()[..] {
        ["s", "load", ..] => transfer::scalar_load(syntax),
        ["s", ..] | ["v", "s", ..] => alu::scalar(syntax, generation),
        ["v", ..] => alu::vector(&mut parts, generation),
        ["ds", "permute" | "bpermute", "b32"] => transfer::permute(syntax, generation),
        ["global" | "flat" | "scratch" | "buffer" | "ds", _, ..] => {
            transfer::vector(syntax).ok_or("the opcode is not supported".into())
        }
        _ => Err("the opcode is not supported".into()),
    }?;
    parts.iter().try_for_each(Syntax::finish).map(|()| action)
}

fn branch_condition(mnemonic: &str) -> Option<fn(&Wave) -> bool> {
    Some(match mnemonic {
        "s_branch" => |_| true,
        "s_cbranch_scc0" => |wave| !wave.scc,
        "s_cbranch_scc1" => |wave| wave.scc,
        "s_cbranch_vccz" => |wave| wave.mask(VCC) == 0,
        "s_cbranch_vccnz" => |wave| wave.mask(VCC) != 0,
        "s_cbranch_execz" => |wave| wave.mask(EXEC) == 0,
        "s_cbranch_execnz" => |wave| wave.mask(EXEC) != 0,
        _ => return None,
    })
}

fn hardware_register(wave: &Wave, number: u16, generation: u32) -> Result<u32> {
    let Placement { cu, simd, slot, workgroup_slot } = wave.record.placement;
    // Every bit that is no field of ours is set, so that reading too much of a register shows.
    match (generation, number) {
        (9, 4) => Ok(slot | simd << 4 | cu << 8 | workgroup_slot << 16 | !0x000F_0F3F),
        (10.., 23) => Ok(slot | simd << 8 | cu << 10 | !0x3F1F),
        (10.., 24) => Ok(workgroup_slot << 16 | !0x001F_0000),
        (10.., 29) => Ok(wave.step() as u32),
        (12, 30) => Ok(0),
        _ => Err(format!("hardware register {number} is not supported on gfx{generation}")),
    }
}

fn send(wave: &mut Wave, word: u32, m0_gap: Option<u32>) {
    wave.record.sent.push(Sent { word, step: wave.step(), exec: wave.mask(EXEC), m0_gap });
}

fn special(syntax: &Syntax, immediate: u16, generation: u32) -> Option<Action> {
    if let Some(is_taken) = branch_condition(syntax.mnemonic) {
        return Some(Action::infallible(move |wave| {
            wave.pc = wave.pc.wrapping_add_signed(4 * i64::from(immediate as i16) * i64::from(is_taken(wave)));
        }));
    }
    let [first, second, third] =
        [0, 1, 2].map(|index| syntax.operands.get(index).copied().unwrap_or(Place::Integer(0).into()));
    let chosen_lane = move |wave: &Wave| third.read(wave, 0, Type::U32) as usize % wave.size;
    Some(match syntax.mnemonic.trim_end_matches("_e32") {
        "s_endpgm" => Action::infallible(|wave| wave.state = State::Ended),
        "s_barrier" | "s_barrier_wait" => Action::infallible(|wave| wave.state = State::AtBarrier),
        "s_trap" => Action::new(|_, _| Err("the kernel trapped".into())),
        "s_nop" => Action::infallible(move |wave| wave.wait_states += u32::from(immediate & 15)),
        "s_ttracedata" => {
            Action::infallible(|wave| send(wave, wave.scalars[M0], Some(wave.wait_states - wave.m0_written - 1)))
        }
        "s_ttracedata_imm" if generation >= 10 => {
            Action::infallible(move |wave| send(wave, u32::from(immediate & 0xFF), None))
        }
        "s_getreg_b32" => Action::new(move |wave, _| {
            let field = hardware_register(wave, immediate & 63, generation)? >> (immediate >> 6 & 31);
            first.write(wave, 0, 32, Type::unsigned(u32::from(immediate >> 11) + 1).wrap(field.into()));
            Ok(())
        }),
        "s_getpc_b64" => Action::infallible(move |wave| first.write(wave, 0, 64, (IMAGE_BASE + wave.pc).into())),
        "s_setpc_b64" => Action::infallible(move |wave| wave.pc = elf_address(first.read(wave, 0, Type::U64))),
        "s_swappc_b64" => Action::infallible(move |wave| {
            let target = elf_address(second.read(wave, 0, Type::U64));
            first.write(wave, 0, 64, (IMAGE_BASE + wave.pc).into());
            wave.pc = target;
        }),
        "v_readfirstlane_b32" => Action::infallible(move |wave| {
            first.write(wave, 0, 32, second.read(wave, wave.active_lanes().next().unwrap_or(0), Type::U32));
        }),
        "v_readlane_b32" => {
            Action::infallible(move |wave| first.write(wave, 0, 32, second.read(wave, chosen_lane(wave), Type::U32)))
        }
        "v_writelane_b32" => {
            Action::infallible(move |wave| first.write(wave, chosen_lane(wave), 32, second.read(wave, 0, Type::U32)))
        }
        _ => return None,
    })
}

fn elf_address(loaded: i128) -> u64 {
    (loaded as u64).wrapping_sub(IMAGE_BASE)
}
