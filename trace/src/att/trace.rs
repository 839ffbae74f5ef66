//! An open trace, and the three ways to read it.

use std::path::Path;

use super::clock::{Clock, Stop};
use super::decoder::{Decoder, LateAnnouncements};
use super::family::Header;
use super::scan::{Scanner, Selection};
use super::source::Source;
use super::{Error, EventSink, Family, Summary, Token, TokenKind, WaveSink};

/// The raw trace of one shader engine. Reading it takes the same memory whatever its size.
pub struct Trace<'a> {
    pub(super) source: Source<'a>,
    pub(super) header: Header,
}

impl<'a> Trace<'a> {
    /// Opens an `.att` file and reads its header.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(Source::open(path, |start| Trace::from_bytes(start).is_ok())?)
    }

    /// Reads the header of a trace in memory.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::new(Source::Memory(bytes.into()))
    }

    fn new(source: Source<'a>) -> Result<Self, Error> {
        let mut header = [0; 8];
        if source.read(0, &mut header)? < header.len() {
            return Err(Error::TooShort(source.size()));
        }
        Ok(Self { header: Header::parse(u64::from_le_bytes(header))?, source })
    }

    /// The family that the header names. It does not tell the exact processor.
    pub fn family(&self) -> Family {
        self.header.family
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        self.source.size()
    }

    /// Decodes wave by wave. A corrupt stream is no error: see [`Summary::damage`].
    pub fn waves(&self, sink: &mut impl WaveSink) -> Result<Summary, Error> {
        Decoder::new(self, &mut (), sink, LateAnnouncements::Search).run()
    }

    /// Decodes in the order of the stream. A corrupt stream is no error: see [`Summary::damage`].
    pub fn events(&self, sink: &mut impl EventSink) -> Result<Summary, Error> {
        Decoder::new(self, sink, &mut (), LateAnnouncements::Ignore).run()
    }

    /// Visits every whole token but the padding, with its time. It ends at a time that cannot be.
    pub fn tokens(&self, mut visit: impl FnMut(Token)) -> Result<(), Error> {
        let mut scanner = Scanner::new(&self.source, self.header, Selection::All);
        let mut clock = Clock::new(&self.source, self.family());
        while scanner.next_window()?.is_some() {
            let outcome = scanner.try_for_each(|token| {
                if let TokenKind::Timestamp | TokenKind::Misc = token.kind {
                    clock.adjust(token)?;
                }
                visit(Token { time: clock.time(token.time), ..token });
                Ok(())
            });
            match outcome.map_err(|stop: Box<Stop>| *stop) {
                Ok(()) => {}
                Err(Stop::Damage(_)) => break,
                Err(Stop::Error(error)) => return Err(error),
            }
        }
        Ok(())
    }
}
