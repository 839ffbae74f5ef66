//! Fails the link where one file closes a scope that another also closes at a return.
//!
//! A function that never closes its scope has it closed at its return. If it calls another file's
//! function that closes the scope, the wave would send one exit too many, and neither compile can tell.

use std::collections::BTreeSet;

use sqtt_format::funcmap;

use super::Marked;
use super::sentinel::Sentinel;
use super::stack::Effect;
use crate::llvm::{Module, Value};

/// Defines one symbol for each such scope, in a different group for each role.
pub(super) fn claim(module: &Module, functions: &[Marked], calls_unknown_code: impl Fn(&Marked) -> bool) {
    let (mut closed_for_callers, mut left_to_return) = (BTreeSet::new(), BTreeSet::new());
    for marked in functions {
        let (sites, may_be_opened_by_callee) = (&marked.scopes.sites, calls_unknown_code(marked));
        let exits = || sites.iter().filter(|site| matches!(site.sentinel, Sentinel::Exit(_)));
        let has_frame = sites.iter().any(|site| matches!(site.sentinel, Sentinel::FrameEnd));
        for (site, effect) in sites.iter().zip(&marked.effects) {
            let names = site.names.iter().flatten();
            match effect {
                Effect::Unmatched { .. } if !may_be_opened_by_callee => closed_for_callers.extend(names),
                Effect::Open(_)
                    if may_be_opened_by_callee && has_frame && !exits().any(|exit| site.pairs_with(exit)) =>
                {
                    left_to_return.extend(names);
                }
                _ => {}
            }
        }
    }
    let define = |role: &str, name: &String| {
        let hash = crate::table::stable_hash(name.as_bytes()) as u32;
        let name = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let symbol = format!("sqtt_scope_{name}_must_be_closed_in_the_file_that_opens_it.{hash:x}");
        let global = module.add_bytes(&symbol, funcmap::SECTION, b"\0");
        module.share_with_linker(global, Some(&format!("{symbol}.{role}")));
        global
    };
    let closers = closed_for_callers.iter().map(|name| define("closes", name));
    let globals: Vec<Value> =
        closers.chain(left_to_return.difference(&closed_for_callers).map(|name| define("opens", name))).collect();
    if !globals.is_empty() {
        module.keep(&globals);
    }
}
