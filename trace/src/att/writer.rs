//! Writes synthetic traces, for tests of this decoder and of others.

use std::io::{self, Write};

use super::detail::ops::{self, OpTable};
use super::encode::{self, Encoder};
use super::family::Header;
use super::fields::{self, Fields, gfx9};
use super::registers::{self, message};
use super::{Category, CodeObject, Family, Location, RealTime, ShaderData, TokenKind};

/// Builds the trace of one shader engine.
///
/// Events may be added in any order: they are sorted by time, and those of one time keep their
/// order. gfx9 rounds times down to multiples of 4. Fields are cut to the width that the family has.
pub struct Writer {
    header: Header,
    fields: &'static Fields,
    ops: OpTable,
    encoder: Encoder,
    pending: Vec<(u64, TokenKind, u64)>,
    /// The time of the earliest word that opens the profiler's messages.
    magic_time: Option<u64>,
}

impl Writer {
    /// The rate that traces announce for their real-time counter.
    pub const REAL_TIME_HZ: u64 = 100_000_000;

    /// Starts a trace. `detail` names the CU, and after gfx9 the SIMD, whose instructions are traced.
    pub fn new(family: Family, detail: Location) -> Self {
        let header = Header::new(family, detail);
        let mut encoder = Encoder::new(family);
        encoder.nibbles(header.bits, 16);
        let (fields, ops) = (family.fields(), OpTable::new(header));
        Self { header, fields, ops, encoder, pending: Vec::new(), magic_time: None }
    }

    fn is_gfx9(&self) -> bool {
        self.header.family == Family::Gfx9
    }

    fn push(&mut self, time: u64, kind: TokenKind, fields: u64) {
        self.pending.push((time, kind, fields));
    }

    /// Everything runs on queue 0.
    fn register_queue(&self) -> u64 {
        self.fields.register_queue.put(if self.is_gfx9() { gfx9::OTHER_ENGINE } else { 0 })
    }

    fn register(&mut self, time: u64, address: u64, data: u64) {
        let write = gfx9::REG_WRITE.put(self.is_gfx9().into());
        let fields = self.register_queue() | write | fields::REG_ADDRESS.put(address) | fields::REG_DATA.put(data);
        self.push(time, TokenKind::Reg, fields);
    }

    fn compute_register(&mut self, time: u64, address: u64, data: u64) {
        let (kind, fields) = match self.is_gfx9() {
            true => (TokenKind::RegCs, gfx9::REG_CS_ADDRESS.put(address) | gfx9::REG_CS_DATA.put(data)),
            false => (
                TokenKind::Reg,
                fields::REG_COMPUTE.put(1) | fields::REG_ADDRESS.put(address) | fields::REG_DATA.put(data),
            ),
        };
        self.push(time, kind, self.register_queue() | fields);
    }

    fn open_messages(&mut self, time: u64) {
        if self.magic_time.is_none_or(|earliest| time < earliest) {
            self.magic_time = Some(time);
            self.register(time, registers::MESSAGES, registers::MAGIC.into());
            let rate = message::OPCODE.put(message::CLOCK_RATE) | message::DATA.put(Self::REAL_TIME_HZ / 1000);
            self.register(time, registers::MESSAGES, rate);
        }
    }

    /// Announces a code object, as rocprofv3 does.
    pub fn code_object(&mut self, time: u64, object: CodeObject) {
        self.open_messages(time);
        let fields = [(message::SIZE, object.size), (message::ADDRESS, object.load_address), (message::ID, object.id)];
        let halves = fields.into_iter().flat_map(|([low, high], value)| [(low, value), (high, value >> 32)]);
        let short_id = if object.id <= message::COMMIT_ID.mask { object.id } else { 0 };
        let commit = message::COMMIT_ID.put(short_id) | message::COMMIT_PRELOADED.put(object.preloaded.into());
        for (field, data) in halves.chain([(message::COMMIT, commit)]) {
            let header = message::OPCODE.put(message::CODE_OBJECT) | message::TYPE.put(field as u64);
            self.register(time, registers::MESSAGES, header);
            self.register(time, registers::MESSAGES, data);
        }
    }

    /// Begins a dispatch. Later waves start at `entry`, an absolute address that is a multiple of 256.
    pub fn dispatch(&mut self, time: u64, entry: u64) {
        let program = entry >> registers::PROGRAM_SHIFT;
        self.compute_register(time, registers::PROGRAM_LOW, program);
        self.compute_register(time, registers::PROGRAM_HIGH, program >> 32);
        if self.is_gfx9() {
            self.compute_register(time, registers::DISPATCH_INITIATOR, 1);
        } else {
            let fields = fields::REG_INIT_KIND.put(fields::REG_INIT_DISPATCH) | fields::REG_INIT_DATA.put(1);
            self.push(time, TokenKind::RegInit, fields);
        }
    }

    /// Starts a wave of the latest dispatch.
    pub fn wave_start(&mut self, time: u64, location: Location) {
        self.push(time, TokenKind::WaveStart, self.fields.start.put(location));
    }

    /// Ends a wave.
    pub fn wave_end(&mut self, time: u64, location: Location) {
        self.push(time, TokenKind::WaveEnd, self.fields.end.put(location));
    }

    /// Adds a word. The instruction that sends it, a [`Category::Message`], is added separately.
    pub fn shader_data(&mut self, data: ShaderData) {
        let (kind, fields) = encode::shader_data(self.header.family, data);
        self.push(data.time, kind, fields);
    }

    /// Says that the hardware dropped tokens.
    pub fn packets_lost(&mut self, time: u64) {
        match self.fields.timestamp.step_after_loss {
            Some(flags) => self.push(time, TokenKind::Timestamp, flags),
            None if self.is_gfx9() => self.push(time, TokenKind::Misc, gfx9::MISC_KIND.put(gfx9::PACKETS_LOST)),
            None => self.push(time, TokenKind::Misc, self.fields.misc_lost.put(1)),
        }
    }

    /// Adds a reading of the real-time counter.
    pub fn real_time(&mut self, RealTime { time, ticks }: RealTime) {
        self.open_messages(time);
        if self.is_gfx9() {
            for data in [registers::REAL_TIME_HEADER.into(), ticks, ticks >> 32, ticks] {
                self.register(time, registers::REAL_TIME, data);
            }
        } else {
            let layout = &self.fields.timestamp;
            self.push(time, TokenKind::Timestamp, layout.real_time | layout.value.put(ticks));
        }
    }

    /// Adds an instruction that issues at `issue` after `stall` cycles, if `location` is traced in detail.
    ///
    /// A wait lasts from the previous instruction to `issue`, as does a barrier on gfx10 and gfx11.
    /// Otherwise a barrier or a trap lasts for `stall`
    /// cycles up to `issue`. A category that the family lacks is written as vector ALU.
    pub fn instruction(&mut self, issue: u64, location: Location, category: Category, stall: u32) {
        if !self.header.is_detailed(location) {
            return;
        }
        let (since, family) = (issue.saturating_sub(stall.into()), self.header.family);
        match (category, family) {
            (Category::Wait, _) => self.immediate(issue, location),
            (Category::Barrier, Family::Gfx9) => {
                self.instruction(since, location, Category::Message, 0);
                self.immediate(issue, location);
            }
            (Category::Barrier, Family::Gfx12) => {
                self.op(since, location, ops::BARRIER_ARRIVAL);
                self.immediate(issue, location);
            }
            (Category::Barrier, _) => self.op(since, location, ops::BARRIER_WAIT),
            (Category::Trap, _) => {
                let [enter, leave] = if self.is_gfx9() {
                    [ops::GFX9_TRAP, ops::GFX9_TRAP_RETURN]
                } else {
                    [ops::TRAP, ops::TRAP_RETURN]
                };
                self.op(since, location, enter);
                self.op(issue, location, leave);
            }
            (Category::End, Family::Gfx9) => self.instruction(issue, location, Category::Message, stall),
            (Category::End, _) => {}
            _ => {
                if stall > 0 {
                    self.stalled(since, location);
                }
                match self.ops.find(category).filter(|_| category != Category::Valu) {
                    Some(op) => self.op(issue, location, op),
                    None => self.valu(issue, location),
                }
            }
        }
    }

    fn gfx9_issue(&mut self, time: u64, location: Location, state: u64) {
        let states = gfx9::ISSUE_STATES.put(state << (2 * (location.slot & 15)));
        self.push(time, TokenKind::Issue, gfx9::ISSUE_SIMD.put(location.simd.into()) | states);
    }

    fn stalled(&mut self, time: u64, location: Location) {
        match self.is_gfx9() {
            true => self.gfx9_issue(time, location, gfx9::STALLED),
            false => self.push(time, TokenKind::WaveReady, fields::SLOT_MASK.put(1 << (location.slot & 31))),
        }
    }

    fn immediate(&mut self, time: u64, location: Location) {
        match self.is_gfx9() {
            true => self.gfx9_issue(time, location, gfx9::IMMEDIATE),
            false => self.push(time, TokenKind::ImmediateOne, fields::ONE_SLOT.put(location.slot.into())),
        }
    }

    fn valu(&mut self, time: u64, location: Location) {
        match self.ops.find(Category::Valu).filter(|_| self.is_gfx9()) {
            Some(op) => self.op(time, location, op),
            None => self.push(time, TokenKind::ValuInst, fields::ONE_SLOT.put(location.slot.into())),
        }
    }

    fn op(&mut self, time: u64, location: Location, op: u64) {
        let mut fields = self.fields.inst_slot.put(location.slot.into()) | self.fields.inst_op.put(op);
        if self.is_gfx9() {
            self.gfx9_issue(time, location, gfx9::ISSUED);
            fields |= gfx9::INST_SIMD.put(location.simd.into());
        }
        self.push(time, TokenKind::Inst, fields);
    }

    fn encode_pending(&mut self) {
        self.pending.sort_by_key(|&(time, ..)| time);
        for (time, kind, fields) in self.pending.drain(..) {
            self.encoder.token_at(time, kind, fields);
        }
    }

    /// Writes out the events so far, to keep memory small. Events added later cannot come before them.
    pub fn flush(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.encode_pending();
        out.write_all(&self.encoder.bytes)?;
        self.encoder.bytes.clear();
        Ok(())
    }

    /// The trace, or the rest of it after [`Writer::flush`].
    pub fn finish(mut self) -> Vec<u8> {
        self.encode_pending();
        self.encoder.finish()
    }
}
