//! The source's own markers under default settings.

use rayon::prelude::*;
use sqtt_tests::{CodeObject, Footprint, Launch};

use crate::measure::{Counts, cell, mean, workload};
use crate::{STATIC_WORKLOAD, Selection, amd};

struct Row<'a> {
    name: &'a str,
    target: &'a str,
    plain: Footprint,
    marked: Footprint,
    counts: Option<Counts>,
}

fn builds(name: &str, target: &str, options: &str) -> [CodeObject; 2] {
    [workload(name, target), workload(name, target).marked().options(options)].map(|build| build.code_object())
}

impl<'a> Row<'a> {
    fn measure(name: &'a str, target: &'a str, options: &str) -> Self {
        let [plain, marked] = builds(name, target, options);
        let launch = (name != STATIC_WORKLOAD).then(|| Launch::workload(name));
        let counts = launch.map(|launch| Counts::of(&launch, &launch.run(&plain), &marked));
        Self { name, target, plain: Footprint::of(&plain), marked: Footprint::of(&marked), counts }
    }

    fn peer(&self, plugin: &str) -> Option<&'static amd::Executed> {
        amd::executed(plugin, self.name, self.target)
    }

    /// The goal: the lower of the plain build's occupancy and that with AMD's cheapest markers.
    fn fewest_waves(&self) -> u32 {
        self.peer(amd::NO_FILTER).map_or(self.plain.waves, |peer| peer.occupancy.min(self.plain.waves))
    }

    fn code_growth(&self) -> f64 {
        self.marked.code_bytes as f64 / self.plain.code_bytes as f64
    }

    fn print(&self) {
        let Self { name, target, plain, marked, counts } = self;
        let ours = |figure: fn(&Counts) -> f64, width, decimals| cell(counts.as_ref().map(figure), width, decimals);
        let theirs = |figure: fn(&amd::Executed) -> f64, width, decimals| {
            cell(self.peer(amd::DEFAULT).map(figure), width, decimals)
        };
        let notes = [
            (marked.waves < self.fewest_waves()).then_some("fewer waves"),
            marked.spills_more_than(plain).then_some("spills"),
            counts.as_ref().and_then(|counts| counts.fault),
        ];
        let columns = [
            format!("{name:<15}{target:<8}") + &ours(|counts| counts.plain, 6, 0),
            ours(|counts| counts.traced_added, 6, 0)
                + &ours(|counts| 100.0 * counts.traced_added / counts.plain, 6, 1)
                + &theirs(|peer| 100.0 * peer.traced_added / peer.plain, 6, 1),
            ours(|counts| counts.idle_added, 5, 0)
                + &ours(|counts| 100.0 * counts.idle_added / counts.plain, 6, 1)
                + &theirs(|peer| 100.0 * peer.idle_added / peer.plain, 6, 1),
            ours(|counts| counts.words_with_id, 5, 0) + &theirs(|peer| peer.traced_words, 4, 0),
            format!("{:>5}{:>5}", plain.vgprs, marked.vgprs),
            format!("{:>5}{:>5}", plain.waves, marked.waves) + &theirs(|peer| peer.occupancy.into(), 4, 0),
            format!("{:>5.2}", self.code_growth()) + &cell(amd::code_growth(name, target), 5, 2),
        ];
        println!("{} {}", columns.join(" |"), notes.into_iter().flatten().collect::<Vec<_>>().join(", "));
    }
}

/// `figures` has each row's plain count, and what is added to a traced and to an idle wave.
fn print_means(label: &str, figures: &[[f64; 3]], rest: &str) {
    let percent = |added: usize| 100.0 * mean(figures.iter().map(|row| row[added].max(0.0) / row[0]));
    println!("  {label:<13} traced +{:.1}%, idle +{:.2}%; {rest}", percent(1), percent(2));
}

fn summarise(title: &str, rows: &[&Row]) {
    let counts = || rows.iter().filter_map(|row| row.counts.as_ref());
    if counts().next().is_none() {
        return;
    }
    println!("{title}, {} rows:", rows.len());
    let count = |test: fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
    let rest = format!(
        "{} lose occupancy ({} below the goal), {} spill, {} are faulty; code size {:.2}x",
        count(|row| row.marked.waves < row.plain.waves),
        count(|row| row.marked.waves < row.fewest_waves()),
        count(|row| row.marked.spills_more_than(&row.plain)),
        counts().filter(|counts| counts.fault.is_some()).count(),
        mean(rows.iter().map(|row| row.code_growth())),
    );
    let figures: Vec<_> = counts().map(|counts| [counts.plain, counts.traced_added, counts.idle_added]).collect();
    print_means("sqtt-markers", &figures, &rest);
    for plugin in [amd::DEFAULT, amd::LATER, amd::NO_FILTER] {
        let Some(peers) = rows.iter().map(|row| row.peer(plugin)).collect::<Option<Vec<_>>>() else { continue };
        let figures: Vec<_> = peers.iter().map(|peer| [peer.plain, peer.traced_added, peer.idle_added]).collect();
        let lost = peers.iter().filter(|peer| peer.occupancy < peer.occupancy_plain).count();
        print_means(plugin, &figures, &format!("{lost} lose occupancy"));
    }
}

pub fn report(selection: &Selection) {
    println!("\nExecuted instructions a wave, with the source's markers and kernel scopes. AMD: its default settings.");
    println!("{:29} |    traced wave    |    idle wave     |  words   |   VGPRs   | waves a SIMD  | code size", "");
    println!(
        "{:23} plain | added     % AMD % |added     % AMD % | ours AMD |plain ours |plain ours AMD | ours  AMD",
        ""
    );
    let measure = |&(name, target)| Row::measure(name, target, &selection.options);
    let rows: Vec<_> = selection.rows().par_iter().map(measure).collect();
    rows.iter().for_each(Row::print);
    println!("Means of the rows' percentages, a negative one counted as 0.");
    let (shared, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| amd::measured(row.name));
    summarise("Workloads on which AMD's plugin was measured", &shared);
    summarise("Other workloads", &others);
}

/// A workload, the argument that sets its trip count, and that argument for fewer trips.
const FEWER_TRIPS: [(&str, &str, &str); 3] =
    [("gemm_tiled", "i32:256", "i32:64"), ("stencil3d", "i32:34", "i32:10"), ("convolve2d", "i32:8", "i32:2")];

pub fn report_trips(selection: &Selection) {
    println!("\nInstructions added to an idle wave, at a quarter of the trips and at all of them.");
    let measure = |&(name, target): &(&str, &str)| {
        let (_, all, fewer) = FEWER_TRIPS.iter().find(|entry| entry.0 == name)?;
        let [plain, marked] = builds(name, target, &selection.options);
        let description = &Launch::workloads()[name];
        let [few, many] = [&description.replace(all, fewer), description].map(|description| {
            let launch = Launch::new(name, description);
            Counts::of(&launch, &launch.run(&plain), &marked).idle_added
        });
        Some(format!("{name:<15}{target:<8}{few:>6.0}{many:>6.0}\n"))
    };
    print!("{}", selection.rows().par_iter().filter_map(measure).collect::<String>());
}
