//! The timeline as a Perfetto trace: `TracePacket`s of track descriptors and track events.

use std::io::{self, Write};

use sqtt_trace::profile::{Clock, Profile, Slice, Track, TrackGroup};

use super::varint;

/// Field numbers and values of Perfetto's `protos/perfetto/trace`, by message.
mod schema {
    pub const TRACE_PACKET: u64 = 1;

    pub const PACKET_TIMESTAMP: u64 = 8;
    pub const PACKET_SEQUENCE_ID: u64 = 10;
    pub const PACKET_TRACK_EVENT: u64 = 11;
    pub const PACKET_INTERNED_DATA: u64 = 12;
    pub const PACKET_SEQUENCE_FLAGS: u64 = 13;
    pub const PACKET_TRACK_DESCRIPTOR: u64 = 60;
    pub const STATE_CLEARED: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;

    pub const INTERNED_EVENT_NAME: u64 = 2;
    pub const NAME_IID: u64 = 1;
    pub const NAME_TEXT: u64 = 2;

    pub const TRACK_UUID: u64 = 1;
    pub const TRACK_NAME: u64 = 2;
    pub const TRACK_PARENT: u64 = 5;
    pub const TRACK_CHILD_ORDERING: u64 = 11;
    pub const TRACK_RANK: u64 = 12;
    pub const EXPLICIT_ORDER: u64 = 3;

    pub const EVENT_ANNOTATION: u64 = 4;
    pub const EVENT_TYPE: u64 = 9;
    pub const EVENT_NAME_IID: u64 = 10;
    pub const EVENT_TRACK: u64 = 11;
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;

    pub const ANNOTATION_UINT: u64 = 3;
    pub const ANNOTATION_NAME: u64 = 10;
}
use schema::*;

const FLUSH_BYTES: usize = 1 << 16;

/// Protocol Buffers' wire format.
#[derive(Default)]
struct Encoder(Vec<u8>);

impl Encoder {
    #[inline]
    fn number(&mut self, field: u64, value: u64) {
        varint::push(&mut self.0, field << 3);
        varint::push(&mut self.0, value);
    }

    #[inline]
    fn message(&mut self, field: u64, content: impl FnOnce(&mut Self)) {
        varint::push(&mut self.0, field << 3 | 2);
        // Nearly every message is short enough for a length of one byte.
        let length_at = self.0.len();
        self.0.push(0);
        content(self);
        match self.0.len() - length_at - 1 {
            length @ ..0x80 => self.0[length_at] = length as u8,
            length => {
                let mut bytes = Vec::new();
                varint::push(&mut bytes, length as u64);
                self.0.splice(length_at..=length_at, bytes);
            }
        }
    }

    fn text(&mut self, field: u64, text: &str) {
        self.message(field, |content| content.0.extend(text.as_bytes()));
    }
}

/// Writes one group as a packet sequence of its own, so that its labels can be interned by their index.
struct GroupWriter<'a> {
    out: &'a mut dyn Write,
    encoder: Encoder,
    group: &'a TrackGroup,
    sequence: u64,
    origin: u64,
}

impl GroupWriter<'_> {
    #[inline]
    fn packet(&mut self, flags: u64, content: impl FnOnce(&mut Encoder)) -> io::Result<()> {
        self.encoder.message(TRACE_PACKET, |packet| {
            packet.number(PACKET_SEQUENCE_ID, self.sequence);
            packet.number(PACKET_SEQUENCE_FLAGS, flags);
            content(packet);
        });
        if self.encoder.0.len() >= FLUSH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.encoder.0)?;
        self.encoder.0.clear();
        Ok(())
    }

    fn names(&mut self) -> io::Result<()> {
        let labels = &self.group.labels;
        self.packet(STATE_CLEARED, |packet| {
            packet.message(PACKET_INTERNED_DATA, |interned| {
                for (iid, label) in (1..).zip(labels) {
                    interned.message(INTERNED_EVENT_NAME, |name| {
                        name.number(NAME_IID, iid);
                        name.text(NAME_TEXT, &label.name);
                    });
                }
            });
        })
    }

    fn descriptor(&mut self, uuid: u64, parent: Option<u64>, name: &str) -> io::Result<()> {
        self.packet(NEEDS_STATE, |packet| {
            packet.message(PACKET_TRACK_DESCRIPTOR, |track| {
                track.number(TRACK_UUID, uuid);
                track.text(TRACK_NAME, name);
                track.number(TRACK_RANK, uuid);
                parent.inspect(|&parent| track.number(TRACK_PARENT, parent));
                track.number(TRACK_CHILD_ORDERING, EXPLICIT_ORDER);
            });
        })
    }

    fn event(&mut self, uuid: u64, kind: u64, slice: &Slice) -> io::Result<()> {
        let time = if kind == END { slice.end } else { slice.start }.saturating_sub(self.origin);
        let value = self.group.labels[slice.label as usize].value_name.map(|name| (name, slice.value));
        let annotations = [value, slice.unfinished.then_some(("unfinished", 1))];
        self.packet(NEEDS_STATE, |packet| {
            packet.number(PACKET_TIMESTAMP, time);
            packet.message(PACKET_TRACK_EVENT, |event| {
                event.number(EVENT_TYPE, kind);
                event.number(EVENT_TRACK, uuid);
                if kind == END {
                    return;
                }
                event.number(EVENT_NAME_IID, u64::from(slice.label) + 1);
                for (name, value) in annotations.into_iter().flatten() {
                    event.message(EVENT_ANNOTATION, |annotation| {
                        annotation.text(ANNOTATION_NAME, name);
                        annotation.number(ANNOTATION_UINT, value.into());
                    });
                }
            });
        })
    }

    fn events(&mut self, uuid: u64, track: &Track, depths: &[usize]) -> io::Result<()> {
        let mut open: Vec<&Slice> = Vec::new();
        for slice in &track.slices {
            let depth = depths[slice.label as usize];
            while let Some(ended) = open.pop_if(|last| depths[last.label as usize] >= depth || last.end < slice.start) {
                self.event(uuid, END, ended)?;
            }
            let is_point = self.group.labels[slice.label as usize].is_point;
            self.event(uuid, if is_point { INSTANT } else { BEGIN }, slice)?;
            open.extend((!is_point).then_some(slice));
        }
        open.iter().rev().try_for_each(|slice| self.event(uuid, END, slice))
    }
}

pub fn write(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let remarks = [(profile.synthetic, "SYNTHETIC "), (!profile.is_complete(), "INCOMPLETE ")];
    let remarks: String = remarks.iter().filter(|remark| remark.0).map(|remark| remark.1).collect();
    let (mut uuid, host_origin) = (0, profile.timeline.host_origin());
    for (sequence, group) in (1..).zip(&profile.timeline.groups) {
        // Perfetto has only nanoseconds, and rounding cycles to them would lose up to half of a short scope.
        let (origin, unit) =
            if group.clock == Clock::Nanoseconds { (host_origin, "") } else { (0, " (1 ns = 1 cycle)") };
        let mut writer = GroupWriter { out, encoder: Encoder::default(), group, sequence, origin };
        uuid += 1;
        let (parent, depths) = (uuid, group.label_depths());
        writer.names()?;
        writer.descriptor(parent, None, &format!("{remarks}{}{unit}", group.name))?;
        for track in &group.tracks {
            uuid += 1;
            writer.descriptor(uuid, Some(parent), format!("{} {}", track.lane, track.name).trim_end())?;
            writer.events(uuid, track, &depths)?;
        }
        writer.flush()?;
    }
    Ok(())
}
