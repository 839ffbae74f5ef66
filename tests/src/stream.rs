//! Reads a wave's marker words by an ID table, and refuses a stream that a decoder would misread.

use sqtt_format::{IdTable, Kind, Marker, Word};

use crate::interpreter::{Sent, WaveRun};

/// What a marker word did to its wave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event<'table> {
    /// How many instructions the wave had executed before it.
    pub step: usize,
    /// Whether it opens or closes a scope.
    pub change: Change,
    /// Its row; for an exit, that of the scope that it closes.
    pub marker: &'table Marker,
    /// The words that followed it.
    pub payload: Vec<u32>,
}

/// What an event does to the scope stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It opens a scope.
    Enter,
    /// It closes the innermost scope.
    Exit,
    /// It leaves the stack alone.
    Point,
}

/// A wave's events. Its scopes are balanced, and each word has a row of the right kind.
#[derive(Clone, Debug)]
pub struct Stream<'table> {
    /// The events in order. A fused word gives an exit and an enter.
    pub events: Vec<Event<'table>>,
}

impl<'table> Stream<'table> {
    /// Also refuses a word that was sent with no lane active, or too soon after its M0 write.
    pub fn try_read(wave: &WaveRun, table: &'table IdTable) -> Result<Self, String> {
        let mut stream = Self { events: vec![] };
        let checked = wave.sent.iter().try_for_each(|sent| check_sending(sent, &table.target));
        match checked.and_then(|()| stream.extend(&wave.sent, table)) {
            Ok(()) => Ok(stream),
            Err(error) => Err(format!("{}, wave {}: {error}\nso far: {stream}", table.target, wave.index)),
        }
    }

    /// Like [`Self::try_read`], for a stream that must be sound.
    #[track_caller]
    pub fn read(wave: &WaveRun, table: &'table IdTable) -> Self {
        Self::try_read(wave, table).unwrap_or_else(|error| panic!("{error}\nwords: {:?}", wave.words()))
    }

    fn extend(&mut self, sent: &[Sent], table: &'table IdTable) -> Result<(), String> {
        let (mut words, mut open) = (sent.iter(), vec![]);
        while let Some(&Sent { word, step, .. }) = words.next() {
            let word = Word::decode(table.clock.map_or(word, |clock| clock.split(word).0));
            if matches!(word, Word::Exit | Word::ExitEnter(_)) {
                let marker = open.pop().ok_or("an exit with no scope open")?;
                self.events.push(Event { step, change: Change::Exit, marker, payload: vec![] });
            }
            let Some(id) = word.id() else { continue };
            let marker = table.markers.iter().find(|marker| marker.id == Some(id));
            let marker = marker.ok_or_else(|| format!("{word:?} has no row"))?;
            let payload: Vec<_> = words.by_ref().take(marker.payload_words as usize).map(|sent| sent.word).collect();
            if payload.len() < marker.payload_words as usize {
                return Err(format!("the payload of {} is cut short", marker.name));
            }
            let change = if matches!(word, Word::Point(_)) { Change::Point } else { Change::Enter };
            // One number may serve as a scope and as a point, and has only one row.
            let is_scope = matches!(marker.kind, Kind::Kernel | Kind::Function | Kind::Scope);
            if is_scope != (change == Change::Enter) && marker.name.parse::<u32>().is_err() {
                return Err(format!("{word:?} has a row of the kind {:?}", marker.kind));
            }
            open.extend((change == Change::Enter).then_some(marker));
            self.events.push(Event { step, change, marker, payload });
        }
        open.pop().map_or(Ok(()), |marker| Err(format!("{} is still open at the end", marker.name)))
    }

    /// The names of the scopes that were open during a step, outermost first.
    pub fn scopes_at(&self, step: usize) -> Vec<&'table str> {
        let mut open = vec![];
        for event in self.events.iter().take_while(|event| event.step < step) {
            match event.change {
                Change::Enter => open.push(short_name(event.marker)),
                Change::Exit => drop(open.pop()),
                Change::Point => {}
            }
        }
        open
    }

    /// How often the wave entered the scope, or passed the point, of this name.
    pub fn visits(&self, name: &str) -> usize {
        self.events.iter().filter(|event| event.change != Change::Exit && short_name(event.marker) == name).count()
    }
}

/// The stream as in `kernel{ load{ } checkpoint level=4 }`. Only a payload of one word is shown.
impl std::fmt::Display for Stream<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let describe = |event: &Event| {
            let value = if let [value] = event.payload[..] { format!("={value}") } else { String::new() };
            match event.change {
                Change::Enter => format!("{}{value}{{", short_name(event.marker)),
                Change::Exit => "}".to_owned(),
                Change::Point => format!("{}{value}", short_name(event.marker)),
            }
        };
        formatter.write_str(&self.events.iter().map(describe).collect::<Vec<_>>().join(" "))
    }
}

/// A function's name without its parameters.
fn short_name(marker: &Marker) -> &str {
    marker.name.split_once('(').filter(|_| marker.symbol.is_some()).map_or(&marker.name, |(name, _)| name)
}

fn check_sending(sent: &Sent, target: &str) -> Result<(), String> {
    let needed = if target.starts_with("gfx9") { 1 } else { 4 };
    match sent.m0_gap {
        _ if sent.exec == 0 => Err(format!("the word {} was sent with no lane active", sent.word)),
        Some(gap) if gap < needed => {
            Err(format!("the word {} follows its M0 write by {gap} of {needed} cycles", sent.word))
        }
        _ => Ok(()),
    }
}
