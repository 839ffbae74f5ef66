//! Gives each token its meaning.

use super::clock::{Clock, Stop};
use super::family::Header;
use super::fields::{self, Fields, Word, gfx9};
use super::occupancy::Occupancy;
use super::registers::{self, AddressMap, Registers};
use super::scan::{Scanner, Selection, Window};
use super::{Damage, Ending, Entry, Error, EventSink, Family, Location, RealTime, ShaderData, Summary};
use super::{Token, TokenKind, Trace, WaveSink, WaveStart};

/// How often sinks hear of progress.
const PROGRESS_BYTES: u64 = 1 << 20;

/// What to do about a wave whose code object has not been announced.
pub(super) enum LateAnnouncements {
    Ignore,
    /// Search the whole file for them, when the first such wave starts.
    Search,
    Found(AddressMap),
}

pub(super) struct Decoder<'a, E, W: WaveSink> {
    trace: &'a Trace<'a>,
    header: Header,
    fields: &'static Fields,
    clock: Clock<'a>,
    registers: Registers,
    late: LateAnnouncements,
    /// gfx9: whether a context save has been announced.
    switching: bool,
    events: &'a mut E,
    waves: Occupancy<'a, W>,
}

impl<'a, E: EventSink, W: WaveSink> Decoder<'a, E, W> {
    pub fn new(trace: &'a Trace<'a>, events: &'a mut E, waves: &'a mut W, late: LateAnnouncements) -> Self {
        let header = trace.header;
        Self {
            trace,
            header,
            fields: header.family.fields(),
            clock: Clock::new(&trace.source, header.family),
            registers: Registers::default(),
            late,
            switching: false,
            events,
            waves: Occupancy::new(waves, header),
        }
    }

    pub fn run(mut self) -> Result<Summary, Error> {
        let with_instructions = W::DETAIL && self.header.family != Family::Gfx1250;
        let selection = if with_instructions { Selection::Instructions } else { Selection::Waves };
        let mut scanner = Scanner::new(&self.trace.source, self.header, selection);
        let (mut reported, mut last_time) = (0, 0);
        // Where the latest run of zeros began, and how many bytes all runs cover.
        let (mut blank_since, mut blank_bytes) = (None, 0);
        let damage = loop {
            let before = scanner.offset();
            let Some(window) = scanner.next_window()? else { break None };
            if window == Window::Blank {
                blank_since.get_or_insert(before);
                blank_bytes += scanner.offset() - before;
            } else if let Some(offset) = blank_since.take()
                && scanner.try_for_each(Err).is_err()
                && self.waves.any_running()
            {
                break Some(Damage { offset, cause: "a stretch of zeros has replaced tokens of running waves" });
            }
            match self.window(&scanner, &mut last_time).map_err(|stop| *stop) {
                Ok(()) => last_time = self.clock.time(scanner.cycles()),
                Err(Stop::Damage(damage)) => break Some(damage),
                Err(Stop::Error(error)) => return Err(error),
            }
            if scanner.offset() - reported >= PROGRESS_BYTES {
                self.progress(scanner.offset() - reported);
                reported = scanner.offset();
            }
        };
        self.waves.finish_all(last_time, Ending::CutOff);
        self.progress(self.trace.size() - reported);

        self.registers.announced.sort_by_key(|object| object.id);
        let summary = self.waves.summary;
        let is_blank = summary.waves_started == 0 && blank_bytes > self.trace.size() / 2;
        let blank = Damage {
            offset: self.trace.size() - blank_bytes,
            cause: "it holds no wave and is nearly all zeros, so the capture failed; record it again",
        };
        Ok(Summary {
            dispatches: self.registers.dispatches,
            last_time,
            cut_last_token: scanner.cut_last_token,
            code_objects: self.registers.announced,
            real_time_hz: self.registers.real_time_hz,
            damage: damage.or(is_blank.then_some(blank)),
            ..summary
        })
    }

    fn progress(&mut self, bytes: u64) {
        self.events.progress(bytes);
        self.waves.sink.progress(bytes);
    }

    /// On failure, leaves the time of the last good token in `last_time`.
    fn window(&mut self, scanner: &Scanner<'_>, last_time: &mut u64) -> Result<(), Box<Stop>> {
        match self.header.family {
            Family::Gfx9 => self.window_of::<{ Family::Gfx9 as usize }>(scanner, last_time),
            Family::Gfx10 => self.window_of::<{ Family::Gfx10 as usize }>(scanner, last_time),
            Family::Gfx11 => self.window_of::<{ Family::Gfx11 as usize }>(scanner, last_time),
            Family::Gfx12 => self.window_of::<{ Family::Gfx12 as usize }>(scanner, last_time),
            Family::Gfx1250 => self.window_of::<{ Family::Gfx1250 as usize }>(scanner, last_time),
        }?;
        self.waves.flush_timelines();
        Ok(())
    }

    /// Compiled for each family, so that the fields of frequent tokens are read with constant shifts.
    #[inline(never)]
    fn window_of<const FAMILY: usize>(&mut self, scanner: &Scanner<'_>, last_time: &mut u64) -> Result<(), Box<Stop>> {
        scanner.try_for_each(
            #[inline(always)]
            |token| {
                let time = self.clock.time(token.time);
                self.token(const { Family::ALL[FAMILY] }, token, time).inspect_err(|_| *last_time = time)
            },
        )
    }

    /// Passes on single fields: a whole token would be copied through memory.
    #[inline(always)]
    fn token(&mut self, family: Family, token: Token, time: u64) -> Result<(), Box<Stop>> {
        use TokenKind::*;
        let (Token { kind, bits, nibble, .. }, fields) = (token, family.fields());
        let locate = |place: &fields::Place| {
            let location = Some(place.of(bits)).filter(|location| location.slot < fields.slots);
            location.ok_or_else(|| Stop::damage(nibble, "a token names a wave slot that does not exist"))
        };
        if W::DETAIL && kind.is_instruction() {
            self.waves.instruction(family, kind, bits, time);
        } else if let Shaderdata | ShaderdataShort = kind {
            let (location, short) = (locate(&fields.data)?, kind == ShaderdataShort);
            let read = |word: &Word| (word.value.of(bits) as u32, word.foreign.of(bits));
            let (value, foreign) = std::hint::select_unpredictable(short, read(&fields.short), read(&fields.long));
            if foreign == 0 {
                let data = ShaderData { time, location, value, short };
                self.events.shader_data(data);
                self.waves.data(data);
            }
        } else {
            match kind {
                WaveStart | WaveStartExt => self.wave_start(locate(&fields.start)?, bits, time)?,
                WaveEnd => self.wave_end(locate(&fields.end)?, time),
                Timestamp | Misc => self.timing(token)?,
                Unassigned => return Err(Stop::damage(nibble, "no token begins with these bits")),
                _ => self.register(family, kind, bits, time),
            }
        }
        Ok(())
    }

    #[inline]
    fn wave_end(&mut self, location: Location, time: u64) {
        if self.waves.end(time, location) {
            self.events.wave_end(time, location);
        }
    }

    #[inline]
    fn wave_start(&mut self, location: Location, bits: u64, time: u64) -> Result<(), Box<Stop>> {
        let is_gfx9 = self.header.family == Family::Gfx9;
        match (is_gfx9, self.fields.start_count.of(bits)) {
            (true, 65..) if self.switching && self.waves.is_running(location) => self.waves.save(time, location),
            (true, 65..) if self.switching => self.waves.restore(time, location),
            (false, 66 | 67 | 70 | 71) => self.waves.save(time, location),
            (false, 68 | 69 | 72..=75) => self.waves.restore(time, location),
            (false, 76..=89) => {}
            _ => {
                let (mut entry, dispatch) = self.registers.launch(self.fields.start_queue.of(bits));
                if entry.code_object.is_none() {
                    entry = self.resolve_late(entry)?;
                }
                let in_other_array = is_gfx9 && gfx9::SHADER_ARRAY.of(bits) == 1;
                let start = WaveStart { time, location, entry, dispatch };
                self.events.wave_start(start);
                self.waves.start(start, W::DETAIL && !in_other_array && self.header.is_detailed(location));
            }
        }
        Ok(())
    }

    #[inline]
    fn resolve_late(&mut self, entry: Entry) -> Result<Entry, Box<Stop>> {
        if let LateAnnouncements::Search = self.late {
            self.late = LateAnnouncements::Found(preloaded_objects(self.trace).map_err(Stop::error)?);
        }
        Ok(if let LateAnnouncements::Found(objects) = &self.late { objects.resolve(entry.address) } else { entry })
    }

    #[inline(always)]
    fn timing(&mut self, token: Token) -> Result<(), Box<Stop>> {
        self.clock.adjust(token)?;
        let time = self.clock.time(token.time);
        let layout = &self.fields.timestamp;
        let lost = match (self.header.family, token.kind) {
            (Family::Gfx9, TokenKind::Misc) => {
                self.switching |= gfx9::MISC_KIND.of(token.bits) == gfx9::CONTEXT_SAVE;
                gfx9::MISC_KIND.of(token.bits) == gfx9::PACKETS_LOST
            }
            (Family::Gfx9, _) => false,
            (_, TokenKind::Misc) => self.fields.misc_lost.of(token.bits) == 1,
            _ => {
                let (flags, ticks) = (token.bits & layout.mask, layout.value.of(token.bits));
                if flags == layout.real_time && ticks != 0 {
                    self.real_time(RealTime { time, ticks });
                }
                Some(flags) == layout.step_after_loss
            }
        };
        if lost {
            self.waves.summary.packets_lost += 1;
            self.waves.finish_all(time, Ending::PacketsLost);
            self.events.packets_lost(time);
        }
        Ok(())
    }

    fn real_time(&mut self, sample: RealTime) {
        self.waves.summary.real_time.get_or_insert([sample; 2])[1] = sample;
        self.events.real_time(sample);
    }

    #[inline(always)]
    fn register(&mut self, family: Family, kind: TokenKind, bits: u64, time: u64) {
        let queue = self.fields.register_queue.of(bits) ^ if family == Family::Gfx9 { gfx9::OTHER_ENGINE } else { 0 };
        match kind {
            TokenKind::RegInit if fields::REG_INIT_KIND.of(bits) == fields::REG_INIT_DISPATCH => {
                self.registers.initiate(fields::REG_INIT_QUEUE.of(bits), fields::REG_INIT_DATA.of(bits) as u32);
            }
            TokenKind::RegCs | TokenKind::RegCsPriv => {
                match (gfx9::REG_CS_ADDRESS.of(bits), gfx9::REG_CS_DATA.of(bits) as u32) {
                    (registers::DISPATCH_INITIATOR, data) => self.registers.initiate(queue, data),
                    (address, data) => self.registers.write_compute(queue, address, data),
                }
            }
            TokenKind::Reg => {
                let is_compute = family != Family::Gfx9 && fields::REG_COMPUTE.of(bits) == 1;
                match (fields::REG_ADDRESS.of(bits), fields::REG_DATA.of(bits) as u32) {
                    (registers::MESSAGES, data) if !is_compute || family == Family::Gfx10 => {
                        self.registers.write_message(queue, data);
                    }
                    (registers::REAL_TIME, data) if family == Family::Gfx9 => {
                        if let Some(ticks) = self.registers.write_real_time(data) {
                            self.real_time(RealTime { time, ticks });
                        }
                    }
                    (address, data) if is_compute => self.registers.write_compute(queue, address, data),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

/// The code objects that were loaded before the trace began, wherever it announces them.
#[cold]
fn preloaded_objects(trace: &Trace<'_>) -> Result<AddressMap, Error> {
    // Most traces without announcements so far have none at all, which a search tells sooner than decoding.
    // The magic word follows the register's address, and may begin in the middle of a byte.
    let write = u64::from(registers::MAGIC) << 16 | registers::MESSAGES;
    if !trace.source.contains_any([&write.to_le_bytes()[..6], &(write >> 4).to_le_bytes()[..5]])? {
        return Ok(AddressMap::default());
    }
    Ok(trace.events(&mut ())?.code_objects.into_iter().filter(|object| object.preloaded).collect())
}
