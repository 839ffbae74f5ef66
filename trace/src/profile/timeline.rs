//! When things happened: groups of tracks of nested slices. Waves and host threads take the same form.

/// Every track of a profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// The groups, in the order in which they are shown.
    pub groups: Vec<TrackGroup>,
    /// At least so many slices were left out, from the end of each group, to stay within the limit. The scope tree
    /// has them all.
    pub omitted_slices: u64,
}

impl Timeline {
    /// The earliest host time, from which outputs count those of all processes.
    pub fn host_origin(&self) -> u64 {
        let tracks = self.groups.iter().filter(|group| group.clock == Clock::Nanoseconds).flat_map(|it| &it.tracks);
        tracks.filter_map(|track| track.slices.first()).map(|slice| slice.start).min().unwrap_or(0)
    }
}

/// Tracks on one clock: the waves of one shader engine in one file, or the threads of one process.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackGroup {
    /// What the user sees it as.
    pub name: String,
    /// What its times count.
    pub clock: Clock,
    /// What its slices stand for. A label comes after its parent.
    pub labels: Vec<Label>,
    /// The tracks. Those of one lane follow each other, in order of time.
    pub tracks: Vec<Track>,
}

impl TrackGroup {
    /// For each label, how many lie above it.
    pub fn label_depths(&self) -> Vec<usize> {
        let mut depths = Vec::with_capacity(self.labels.len());
        for label in &self.labels {
            depths.push(label.parent.map_or(0, |parent| depths[parent as usize] + 1));
        }
        depths
    }
}

/// What the times of a group count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clock {
    /// Shader cycles from the start of one file.
    Cycles {
        /// The cycles in a second, if the trace has a real-time clock.
        hertz: Option<f64>,
    },
    /// Host time.
    Nanoseconds,
}

/// A place in a tree of names. A slice lies as deep in its track as its label in this tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The name of a kernel, scope, point or range.
    pub name: String,
    /// The index of the enclosing label. The label of a wave has none, and is the kernel's name.
    pub parent: Option<u32>,
    /// Whether its slices are events without duration.
    pub is_point: bool,
    /// What [`Slice::value`] is, if its slices have one.
    pub value_name: Option<&'static str>,
}

/// One wave, or one host thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Track {
    /// The place that it ran in, such as a wave slot. Tracks of one lane can share a row.
    pub lane: String,
    /// What tells it from the others of its lane; may be empty.
    pub name: String,
    /// In order of start, each before those inside it. Slices nest, and never overlap otherwise.
    pub slices: Vec<Slice>,
}

/// One run of a scope, or one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// An index into [`TrackGroup::labels`].
    pub label: u32,
    /// See [`Label::value_name`].
    pub value: u32,
    /// Whether `end` is only the last that is known of it.
    pub unfinished: bool,
}
