//! Finds the token boundaries, sums the deltas, and picks out the tokens that a caller wants.
//!
//! A token's length depends on its first byte, so one walk is a chain of dependent loads, and a
//! branch on the token's kind would be mispredicted all the time. Here a step is one table row and no
//! branch, and several lanes walk different parts of a window at once. A lane guesses its first
//! boundary by starting a little early: walks from different places soon fall into step. The guess is
//! then checked against the end of the lane before, and a wrong lane is walked again.

use std::io;

use super::Family;
use super::family::Header;
use super::fields::gfx9;
use super::source::Source;
use super::token::{Row, Token, TokenKind};

const LANES: usize = 6;
/// In nibbles, like all lengths and positions. No power of two, so that lanes do not compete for the same cache sets.
const LANE_LENGTH: usize = 7808;
const MAX_KEPT: usize = 1 << 13;
const RUN_UP: usize = 192;
const LONGEST_TOKEN: usize = 18;
const WINDOW_BYTES: usize = LANES * LANE_LENGTH / 2;
/// Any 16-bit position can be read from the buffer, which spares the walk its bounds checks.
const BUFFER_BYTES: usize = (1 << 15) + 16;
/// No GPU pads with this many zeros.
const BLANK_BYTES: usize = 2048;

/// All that a lane knows, packed so that one addition advances it: position 15:0, tokens kept 31:16,
/// whether it follows an extended wave start 32, and cycles since the lane began 63:33.
#[derive(Clone, Copy)]
struct Cursor(u64);

impl Cursor {
    const KEPT: u32 = 16;
    const EXTENDED: u32 = 32;
    const CYCLES: u32 = 33;

    #[inline]
    fn position(self) -> usize {
        usize::from(self.0 as u16)
    }

    #[inline]
    fn kept(self) -> usize {
        usize::from((self.0 >> Self::KEPT) as u16)
    }

    #[inline]
    fn cycles(self) -> u64 {
        self.0 >> Self::CYCLES
    }

    /// The same place in the stream, with nothing counted yet.
    #[inline]
    fn restarted(self) -> Self {
        Self(self.0 & (0xffff | 1 << Self::EXTENDED))
    }
}

/// What each first byte does to a [`Cursor`]. The upper half holds after an extended wave start.
struct Steps {
    /// The delta field in place, and the factor that moves it to the cursor's cycles.
    delta_mask: [u32; 512],
    delta_factor: [u64; 512],
    constant: [u64; 512],
    advance: [u64; 512],
    /// gfx9: a token that `advance` does not keep is kept if it has one of these bits.
    keep_mask: [u32; 512],
    kind: [TokenKind; 256],
}

/// Which tokens a scan keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selection {
    Waves,
    Instructions,
    All,
}

impl Selection {
    fn keeps(self, family: Family, kind: TokenKind) -> bool {
        use TokenKind::*;
        match kind {
            Nop => false,
            _ if self == Self::All => true,
            Misc => family == Family::Gfx10,
            Timestamp | Reg | RegCs | RegCsPriv | RegInit | Unassigned => true,
            WaveStart | WaveStartExt | WaveEnd | Shaderdata | ShaderdataShort => true,
            _ => self == Self::Instructions && kind.is_instruction(),
        }
    }
}

impl Steps {
    fn shared(family: Family, selection: Selection) -> &'static Self {
        use std::sync::OnceLock;
        static TABLES: [[OnceLock<Box<Steps>>; 3]; Family::ALL.len()] = [const { [const { OnceLock::new() }; 3] }; _];
        TABLES[family as usize][selection as usize].get_or_init(|| Box::new(Self::new(family, selection)))
    }

    fn new(family: Family, selection: Selection) -> Self {
        let mut steps = Self {
            delta_mask: [0; _],
            delta_factor: [0; _],
            constant: [0; _],
            advance: [0; _],
            keep_mask: [0; _],
            kind: [TokenKind::Unassigned; _],
        };
        for byte in 0..=u8::MAX {
            let row = family.rows().find(|row| row.matches(byte)).unwrap_or(&Row::UNASSIGNED);
            steps.kind[usize::from(byte)] = row.kind;
            for was_extended in [false, true] {
                let index = usize::from(was_extended) << 8 | usize::from(byte);
                // From gfx12 on, odd bytes after an extended wave start belong to it, even past NOPs.
                if was_extended && byte & 1 == 1 {
                    steps.advance[index] = 2;
                    continue;
                }
                let extended = match row.kind {
                    TokenKind::WaveStartExt => family >= Family::Gfx12,
                    kind => was_extended && kind == TokenKind::Nop,
                };
                let change = u64::from(extended).wrapping_sub(was_extended.into()) << Cursor::EXTENDED;
                let kept = selection.keeps(family, row.kind);
                steps.advance[index] = change.wrapping_add(u64::from(kept) << Cursor::KEPT | u64::from(row.bits / 4));
                steps.delta_mask[index] = row.delta.put(u64::MAX) as u32;
                steps.delta_factor[index] = row.unit << (Cursor::CYCLES - row.delta.shift);
                steps.constant[index] = row.constant << Cursor::CYCLES;
                if row.kind == TokenKind::Misc && !kept {
                    steps.keep_mask[index] = gfx9::MISC_KIND.put(u64::MAX) as u32;
                }
            }
        }
        steps
    }
}

type Buffer = [u8; BUFFER_BYTES];
/// The cursors of the kept tokens, each at its token's start and with its delta added.
/// The spare entries again keep the lanes apart in the cache.
type Kept = [u64; MAX_KEPT + 40];

/// A window of the file with its table. `WORDS` says that tokens are whole 16-bit words (gfx9).
#[derive(Clone, Copy)]
struct Walker<'a, const WORDS: bool> {
    buffer: &'a Buffer,
    steps: &'a Steps,
}

impl<const WORDS: bool> Walker<'_, WORDS> {
    #[inline(always)]
    fn step(self, cursor: Cursor, kept: &mut Kept) -> Cursor {
        let (steps, position) = (self.steps, cursor.position());
        let bytes = self.buffer[position / 2..].first_chunk().expect("the buffer is longer than any position");
        let mut token = u32::from_le_bytes(*bytes);
        let mut index = token as usize & 0xff;
        if !WORDS {
            token >>= position % 2 * 4;
            index = token as usize & 0xff | (cursor.0 >> (Cursor::EXTENDED - 8)) as usize & 0x100;
        }
        let mut timed = cursor.0 + u64::from(token & steps.delta_mask[index]) * steps.delta_factor[index];
        if !WORDS {
            timed += steps.constant[index];
        }
        kept[cursor.kept() % MAX_KEPT] = timed;
        let keep = u64::from(WORDS && token & steps.keep_mask[index] != 0) << Cursor::KEPT;
        Cursor(timed.wrapping_add(steps.advance[index]) + keep)
    }

    /// Walks one lane to the first boundary at or after `limit`.
    fn walk(self, mut cursor: Cursor, limit: usize, kept: &mut Kept) -> Cursor {
        while cursor.position() < limit {
            cursor = self.step(cursor, kept);
        }
        cursor
    }

    /// Walks every lane to its limit, all at once.
    fn walk_together(
        self,
        mut cursors: [Cursor; LANES],
        limits: [usize; LANES],
        kept: &mut [Kept; LANES],
    ) -> [Cursor; LANES] {
        loop {
            let room = (0..LANES).map(|lane| limits[lane].saturating_sub(cursors[lane].position())).min();
            let safe_steps = room.unwrap_or(0).div_ceil(LONGEST_TOKEN);
            if safe_steps == 0 {
                break;
            }
            for _ in 0..safe_steps {
                for lane in 0..LANES {
                    cursors[lane] = self.step(cursors[lane], &mut kept[lane]);
                }
            }
        }
        // Lanes that have arrived mark time, which costs less than walking the others one by one.
        while (0..LANES).any(|lane| cursors[lane].position() < limits[lane]) {
            for _ in 0..8 {
                for lane in 0..LANES {
                    let (cursor, next) = (cursors[lane], self.step(cursors[lane], &mut kept[lane]));
                    cursors[lane] = std::hint::select_unpredictable(cursor.position() < limits[lane], next, cursor);
                }
            }
        }
        cursors
    }

    /// Scans the tokens that start before `limit`, and returns where each lane ended.
    fn scan(self, first: Cursor, limit: usize, kept: &mut [Kept; LANES]) -> [Cursor; LANES] {
        // Whole words, so that a lane starts where a token can.
        let edge = |lane: usize| if lane == LANES { limit } else { (limit * lane / LANES) & !3 };
        let run_ups = std::array::from_fn(|lane| Cursor(edge(lane).saturating_sub(RUN_UP) as u64));
        let mut starts = self.walk_together(run_ups, std::array::from_fn(edge), kept).map(Cursor::restarted);
        starts[0] = first;
        let mut ends = self.walk_together(starts, std::array::from_fn(|lane| edge(lane + 1)), kept);
        for lane in 1..LANES {
            let start = ends[lane - 1].restarted();
            if start.0 != starts[lane].0 {
                ends[lane] = self.walk(start, edge(lane + 1), &mut kept[lane]);
            }
        }
        ends
    }

    /// Scans a window of `length` nibbles. Only the file's last window is scanned to its very end.
    /// Also returns whether a token was cut short there.
    fn scan_window(
        self,
        first: Cursor,
        length: usize,
        is_last: bool,
        kept: &mut [Kept; LANES],
    ) -> ([Cursor; LANES], bool) {
        let mut ends = self.scan(first, length.saturating_sub(LONGEST_TOKEN), kept);
        let cursor = &mut ends[LANES - 1];
        while is_last && cursor.position() < length {
            let next = self.step(*cursor, &mut kept[LANES - 1]);
            if next.position() > length {
                let is_padding = !WORDS && token_at(self.buffer, cursor.position()) == 0;
                return (ends, !is_padding);
            }
            *cursor = next;
        }
        (ends, false)
    }
}

#[inline(always)]
fn token_at(buffer: &Buffer, position: usize) -> u64 {
    let bytes = buffer[position / 2..].first_chunk().expect("the buffer is longer than any position");
    (u128::from_le_bytes(*bytes) >> (position % 2 * 4)) as u64
}

/// What [`Scanner::next_window`] found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Window {
    Tokens,
    /// A long run of zeros, which was passed over.
    Blank,
}

/// Reads a trace window by window. Its times are sums of deltas: timestamps are the caller's job.
pub(super) struct Scanner<'a> {
    source: &'a Source<'a>,
    family: Family,
    steps: &'static Steps,
    buffer: Box<Buffer>,
    kept: Box<[Kept; LANES]>,
    /// The file offset of the buffer, and the cycles before it.
    offset: u64,
    cycles: u64,
    ends: [Cursor; LANES],
    finished: bool,
    pub cut_last_token: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source<'a>, header: Header, selection: Selection) -> Self {
        fn zeroed<T: Clone, const N: usize>(zero: T) -> Box<[T; N]> {
            vec![zero; N].try_into().unwrap_or_else(|_| unreachable!("the length is N"))
        }
        Self {
            source,
            family: header.family,
            steps: Steps::shared(header.family, selection),
            buffer: zeroed(0),
            kept: zeroed([0; _]),
            offset: header.token_offset(),
            cycles: 0,
            ends: [Cursor(0); LANES],
            finished: false,
            cut_last_token: false,
        }
    }

    /// How far the scan has come, in bytes.
    pub fn offset(&self) -> u64 {
        self.offset + self.ends[LANES - 1].position() as u64 / 2
    }

    /// The sum of all deltas so far.
    pub fn cycles(&self) -> u64 {
        self.cycles + self.ends.iter().map(|end| end.cycles()).sum::<u64>()
    }

    pub fn next_window(&mut self) -> io::Result<Option<Window>> {
        if self.finished {
            return Ok(None);
        }
        (self.offset, self.cycles) = (self.offset(), self.cycles());
        let last = self.ends[LANES - 1];
        let first = Cursor(last.restarted().0 - (last.position() & !1) as u64);
        let mut length = self.source.read(self.offset, &mut self.buffer[..WINDOW_BYTES])?;
        self.finished = length < WINDOW_BYTES;

        let (blocks, _) = self.buffer[..length].as_chunks::<BLANK_BYTES>();
        let is_blank = |block: &[u8; BLANK_BYTES]| *block == [0; BLANK_BYTES];
        if let Some(filled) = blocks.iter().position(is_blank) {
            self.finished = false;
            if filled == 0 {
                let blank = blocks.iter().take_while(|block| is_blank(block)).count() * BLANK_BYTES;
                self.ends = [Cursor(first.0 & !1 | (2 * blank) as u64); LANES];
                return Ok(Some(Window::Blank));
            }
            length = filled * BLANK_BYTES + LONGEST_TOKEN / 2;
        }

        let (buffer, steps, kept) = (&*self.buffer, self.steps, &mut *self.kept);
        (self.ends, self.cut_last_token) = match self.family {
            Family::Gfx9 => Walker::<true> { buffer, steps }.scan_window(first, 2 * length, self.finished, kept),
            _ => Walker::<false> { buffer, steps }.scan_window(first, 2 * length, self.finished, kept),
        };
        Ok(Some(Window::Tokens))
    }

    /// Hands over the kept tokens of the current window, in order, until `visit` fails.
    #[inline(always)]
    pub fn try_for_each<E>(&self, mut visit: impl FnMut(Token) -> Result<(), E>) -> Result<(), E> {
        let mut cycles = self.cycles;
        for (end, kept) in self.ends.iter().zip(self.kept.iter()) {
            for &cursor in &kept[..end.kept()] {
                let (position, time) = (Cursor(cursor).position(), cycles + Cursor(cursor).cycles());
                let bits = token_at(&self.buffer, position);
                let kind = self.steps.kind[bits as usize & 0xff];
                visit(Token { kind, time, bits, nibble: 2 * self.offset + position as u64 })?;
            }
            cycles += end.cycles();
        }
        Ok(())
    }
}
