//! Function, barrier and memory markers: instructions added to a traced wave for each word that it sends.

use rayon::prelude::*;
use sqtt_tests::Launch;

use crate::measure::{Counts, cell, mean, workload};
use crate::{Selection, amd};

const MODES: [(&str, &str); 3] = [
    ("functions", "SQTT_INSTRUMENT_FUNCTIONS=10"),
    ("barriers", "SQTT_INSTRUMENT_BARRIERS=1"),
    ("memory", "SQTT_INSTRUMENT_MEMORY=2:5"),
];

/// Instructions added, and words sent.
type Cost = (f64, f64);

fn each(&(added, words): &Cost) -> f64 {
    added.max(0.0) / words
}

fn summary(costs: &[Cost]) -> String {
    let total = costs.iter().fold((0.0, 0.0), |total, cost| (total.0 + cost.0.max(0.0), total.1 + cost.1));
    format!("{:.2} over all words, {:.2} as the mean of the rows", each(&total), mean(costs.iter().map(each)))
}

pub fn report(selection: &Selection) {
    println!("\nAutomatic markers on a traced wave, with the source's markers off and kernel scopes on.");
    let rows: Vec<_> = selection.rows().into_iter().filter(|(name, _)| amd::measured(name)).collect();
    let measure = |&(name, target): &(&str, &str)| {
        let (launch, build) = (Launch::workload(name), workload(name, target));
        let plain = launch.run(&build.code_object());
        MODES.map(|(mode, option)| {
            let peer = amd::mode(mode, name, target).filter(|peer| peer.added_marker > 0.0)?;
            let marked = build.clone().plugin().options(option).options(&selection.options).code_object();
            Some((Counts::of(&launch, &plain, &marked), (peer.added_per_wave, peer.added_marker)))
        })
    };
    let measured: Vec<_> = rows.par_iter().map(measure).collect();

    for (index, (_, option)) in MODES.iter().enumerate() {
        println!("{option:<29}  added  words   each |  AMD: added  words   each | idle added");
        let (mut ours, mut theirs) = (vec![], vec![]);
        for ((name, target), modes) in rows.iter().zip(&measured) {
            let Some((counts, peer)) = &modes[index] else { continue };
            let cost = (counts.traced_added, counts.words);
            let cells =
                |cost: &Cost| cell(Some(cost.0), 7, 0) + &cell(Some(cost.1), 7, 0) + &cell(Some(each(cost)), 7, 2);
            let (idle, fault) = (counts.idle_added, counts.fault.unwrap_or_default());
            println!("  {name:<15}{target:<12}{} |     {} | {idle:>10.0} {fault}", cells(&cost), cells(peer));
            ours.push(cost);
            theirs.push(*peer);
        }
        if !ours.is_empty() {
            println!("  sqtt-markers: {}\n  AMD:          {}", summary(&ours), summary(&theirs));
        }
    }
}
