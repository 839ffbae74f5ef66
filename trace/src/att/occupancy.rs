//! Which wave lives where, and so to which wave each word and instruction belongs.

use super::detail::{Details, Timeline};
use super::family::Header;
use super::{
    Ending, Family, LOCATIONS, Location, Record, ShaderData, Summary, TokenKind, WaveEnd, WaveSink, WaveStart,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    /// Being switched out: the next wave end is that of the code which saves it.
    Saving,
    Saved,
    /// It stays until the next start here, because its last words can arrive late.
    Ended(u64),
}

struct Resident<W> {
    wave: W,
    start: u64,
    phase: Phase,
    detailed: bool,
}

struct Seat<W> {
    location: Location,
    resident: Option<Resident<W>>,
    /// A saved wave whose place another has taken.
    displaced: Option<(Resident<W>, Option<Box<Timeline>>)>,
}

pub(super) struct Occupancy<'a, S: WaveSink> {
    pub sink: &'a mut S,
    pub summary: Summary,
    /// For each [`Location::index`], its place in `seats`, or a number beyond them.
    seat_numbers: Box<[u16; LOCATIONS]>,
    seats: Vec<Seat<S::Wave>>,
    details: Box<Details>,
}

impl<'a, S: WaveSink> Occupancy<'a, S> {
    pub fn new(sink: &'a mut S, header: Header) -> Self {
        let (seat_numbers, details) = (Box::new([u16::MAX; _]), Details::new(header));
        Self { sink, summary: Summary::default(), seat_numbers, seats: Vec::new(), details }
    }

    #[inline]
    fn seat_number(&self, location: Location) -> usize {
        self.seat_numbers[location.index()].into()
    }

    fn phase(&self, location: Location) -> Option<Phase> {
        Some(self.seats.get(self.seat_number(location))?.resident.as_ref()?.phase)
    }

    pub fn is_running(&self, location: Location) -> bool {
        self.phase(location) == Some(Phase::Running)
    }

    pub fn any_running(&self) -> bool {
        self.seats.iter().any(|seat| self.is_running(seat.location))
    }

    #[inline]
    pub fn start(&mut self, start: WaveStart, detailed: bool) {
        let location = start.location;
        if self.seat_number(location) >= self.seats.len() {
            self.seat_numbers[location.index()] = self.seats.len() as u16;
            self.seats.push(Seat { location, resident: None, displaced: None });
        }
        let seat = self.seat_number(location);
        match self.seats[seat].resident.take() {
            Some(old) if matches!(old.phase, Phase::Saving | Phase::Saved) => self.displace(seat, old, start.time),
            Some(old) => self.finish(old, location, start.time, Ending::CutOff),
            None => {}
        }
        if detailed {
            self.details.begin(location, start.time);
        }
        self.summary.waves_started += 1;
        let wave = self.sink.begin(start);
        self.seats[seat].resident = Some(Resident { wave, start: start.time, phase: Phase::Running, detailed });
    }

    /// Returns whether a wave ended, and not just the code that saves one.
    #[inline]
    pub fn end(&mut self, time: u64, location: Location) -> bool {
        let seat = self.seat_number(location);
        match self.seats.get_mut(seat).and_then(|seat| seat.resident.as_mut()) {
            Some(resident) if resident.phase == Phase::Running => resident.phase = Phase::Ended(time),
            Some(resident) if resident.phase == Phase::Saving => {
                resident.phase = Phase::Saved;
                return false;
            }
            // After a loss of packets, such waves have been counted as cut off.
            _ => self.summary.waves_without_start += u64::from(self.summary.packets_lost == 0),
        }
        self.summary.waves_ended += 1;
        true
    }

    #[inline(always)]
    pub fn data(&mut self, data: ShaderData) {
        self.summary.records += 1;
        let seat = self.seat_number(data.location);
        match self.seats.get_mut(seat).and_then(|seat| seat.resident.as_mut()) {
            Some(resident) if S::DETAIL && resident.detailed => {
                let timeline = self.details.timeline(data.location);
                timeline.push_word(data);
                if timeline.is_full() {
                    timeline.flush(self.sink, &mut resident.wave);
                }
            }
            Some(resident) => {
                let record = Record { time: data.time, value: data.value, short: data.short, cycles: None };
                self.sink.record(&mut resident.wave, record);
            }
            None => self.summary.records_without_wave += 1,
        }
    }

    #[inline(always)]
    pub fn instruction(&mut self, family: Family, kind: TokenKind, bits: u64, time: u64) {
        self.details.apply(family, kind, bits, time);
    }

    /// Hands over the older part of every long timeline.
    pub fn flush_timelines(&mut self) {
        for timeline in self.details.full_timelines() {
            let seat = usize::from(self.seat_numbers[timeline.location.index()]);
            if let Some(resident) = &mut self.seats[seat].resident {
                timeline.flush(self.sink, &mut resident.wave);
            }
        }
    }

    pub fn save(&mut self, time: u64, location: Location) {
        let seat = self.seat_number(location);
        let resident = self.seats.get_mut(seat).and_then(|seat| seat.resident.as_mut());
        if let Some(resident) = resident.filter(|resident| resident.phase == Phase::Running) {
            resident.phase = Phase::Saving;
            if resident.detailed {
                self.details.timeline(location).switch_out(time);
            }
        }
    }

    pub fn restore(&mut self, time: u64, location: Location) {
        let seat = self.seat_number(location);
        if seat >= self.seats.len() {
            return;
        }
        if !matches!(self.phase(location), Some(Phase::Saving | Phase::Saved)) {
            if let Some(other) = self.seats[seat].resident.take() {
                self.finish(other, location, time, Ending::CutOff);
            }
            self.seats[seat].resident = self.take_displaced(seat);
        }
        if let Some(resident) = &mut self.seats[seat].resident {
            resident.phase = Phase::Running;
        }
    }

    #[cold]
    fn displace(&mut self, seat: usize, saved: Resident<S::Wave>, time: u64) {
        let location = self.seats[seat].location;
        let timeline = saved.detailed.then(|| Box::new(self.details.take(location)));
        if let Some(older) = self.take_displaced(seat) {
            self.finish(older, location, time, Ending::CutOff);
        }
        self.seats[seat].displaced = Some((saved, timeline));
    }

    fn take_displaced(&mut self, seat: usize) -> Option<Resident<S::Wave>> {
        let (resident, timeline) = self.seats[seat].displaced.take()?;
        if let Some(timeline) = timeline {
            self.details.put_back(*timeline);
        }
        Some(resident)
    }

    /// Finishes every wave. Those that have not ended get `ending`.
    pub fn finish_all(&mut self, time: u64, ending: Ending) {
        for seat in 0..self.seats.len() {
            let location = self.seats[seat].location;
            while let Some(resident) = self.seats[seat].resident.take().or_else(|| self.take_displaced(seat)) {
                self.finish(resident, location, time, ending);
            }
            self.seat_numbers[location.index()] = u16::MAX;
        }
        self.seats.clear();
    }

    #[inline]
    fn finish(&mut self, mut resident: Resident<S::Wave>, location: Location, now: u64, unless_ended: Ending) {
        let (time, ending) = match resident.phase {
            Phase::Ended(time) => (time, Ending::Finished),
            _ => (now, unless_ended),
        };
        let time = time.max(resident.start);
        self.summary.waves_cut_off += u64::from(ending != Ending::Finished);
        let cycles = match S::DETAIL && resident.detailed {
            true => self.details.timeline(location).finish(self.sink, &mut resident.wave, time, ending),
            false => None,
        };
        self.sink.finish(resident.wave, WaveEnd { time, ending, cycles });
    }
}
