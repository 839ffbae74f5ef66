//! The report as one HTML file that needs no network. The scripts under `page/` draw it from the embedded data.

use std::io::{self, BufWriter, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use sqtt_trace::profile::{Clock, Profile, TrackGroup};

use super::varint;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPTS: [&str; 8] = [
    include_str!("page/model.js"),
    include_str!("page/flame.js"),
    include_str!("page/table.js"),
    include_str!("page/details.js"),
    include_str!("page/host.js"),
    include_str!("page/slices.js"),
    include_str!("page/timeline.js"),
    include_str!("page/main.js"),
];

/// JSON in which no name can end the script element that holds it.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        if text.contains('<') {
            out.write_all(text.replace('<', "\\u003c").as_bytes())
        } else {
            out.write_all(text.as_bytes())
        }
    }
}

#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    report: &'a Profile,
    omitted_slices: u64,
    groups: Vec<GroupIndex<'a>>,
}

/// What the page needs to list a group. It decodes the rest when the group is first shown.
#[derive(Serialize)]
struct GroupIndex<'a> {
    name: &'a str,
    is_host: bool,
    hertz: Option<f64>,
    /// The name, the parent, whether it is a point, and the value's name.
    labels: Vec<(&'a str, Option<u32>, bool, Option<&'a str>)>,
    /// Each lane, with the name and the number of slices of each of its tracks.
    lanes: Vec<(&'a str, Vec<(&'a str, usize)>)>,
}

impl<'a> GroupIndex<'a> {
    fn new(group: &'a TrackGroup) -> Self {
        let lanes = group.tracks.chunk_by(|a, b| a.lane == b.lane);
        Self {
            name: &group.name,
            is_host: group.clock == Clock::Nanoseconds,
            hertz: if let Clock::Cycles { hertz } = group.clock { hertz } else { None },
            labels: group.labels.iter().map(|it| (it.name.as_str(), it.parent, it.is_point, it.value_name)).collect(),
            lanes: lanes
                .map(|lane| {
                    (lane[0].lane.as_str(), lane.iter().map(|it| (it.name.as_str(), it.slices.len())).collect())
                })
                .collect(),
        }
    }
}

/// For each slice: its start since the one before, its duration, its label and flag, and its value if it has one.
fn write_slices(out: &mut dyn Write, group: &TrackGroup, origin: u64) -> io::Result<()> {
    let (mut encoder, mut bytes) = (EncoderWriter::new(out, &STANDARD), Vec::new());
    for track in &group.tracks {
        let mut previous = origin;
        for slice in &track.slices {
            varint::push(&mut bytes, slice.start.saturating_sub(std::mem::replace(&mut previous, slice.start)));
            varint::push(&mut bytes, slice.end.saturating_sub(slice.start));
            varint::push(&mut bytes, u64::from(slice.label) << 1 | u64::from(slice.unfinished));
            if group.labels[slice.label as usize].value_name.is_some() {
                varint::push(&mut bytes, slice.value.into());
            }
        }
        encoder.write_all(&bytes)?;
        bytes.clear();
    }
    encoder.finish().map(drop)
}

pub fn write(out: &mut dyn Write, profile: &Profile, title: &str) -> io::Result<()> {
    let timeline = &profile.timeline;
    let groups = timeline.groups.iter().map(GroupIndex::new).collect();
    let data = Data { title, report: profile, omitted_slices: timeline.omitted_slices, groups };
    let out = &mut BufWriter::with_capacity(1 << 16, out);
    write!(out, "{}<script type=\"application/json\" id=\"data\">", PAGE.replacen("/* style */", STYLE, 1))?;
    data.serialize(&mut Serializer::with_formatter(&mut *out, InScript))?;
    let host_origin = timeline.host_origin();
    for (index, group) in timeline.groups.iter().enumerate() {
        write!(out, "</script>\n<script type=\"text/plain\" id=\"slices-{index}\">")?;
        write_slices(out, group, if group.clock == Clock::Nanoseconds { host_origin } else { 0 })?;
    }
    writeln!(out, "</script>\n<script>\n\"use strict\";\n{}</script>", SCRIPTS.join("\n"))?;
    out.flush()
}
