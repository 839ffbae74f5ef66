//! Finds the scopes of a module's instructions by reading the markers of a copy.
//!
//! A numbered probe in the copy starts each stretch of instructions that no marker can divide. Reading inlines
//! the helpers, probes and all, so a helper's stretch shows up once for each call of it. The scopes that hold
//! all the work of such a call go to the call. Of the rest, a stretch keeps what all its calls agree on.

use std::collections::HashMap;

use super::Stretch;
use super::paths::{Labels, Path};
use crate::calls::{CallGraph, defined_callee};
use crate::llvm::{Emit, Module, Opcode, Value};
use crate::placeholder::{ends_wave, is_weightless};
use crate::source::Source;
use crate::source::numeric::sent_word;
use crate::source::sentinel::is_sentinel;
use crate::source::stack::Scopes;

/// By this name, the reading takes it neither for unknown code nor for part of a function's size.
const PROBE: &str = "llvm.sqtt_marker_probe";

/// What a probe's stretch is.
const PLAIN: u32 = 0;
const CALL: u32 = 1;
const AFTER_CALL: u32 = 2;

fn is_marker(instruction: Value) -> bool {
    instruction.callee().is_some_and(is_sentinel) || sent_word(instruction).is_some() || ends_wave(instruction)
}

fn may_be_inlined(call: Value) -> bool {
    defined_callee(call).is_some() && !call.is_must_tail_call()
}

/// Puts probes into `scratch`, and returns the stretches of `module` by their numbers.
pub(super) fn insert(module: &Module, scratch: &Module) -> Vec<Stretch> {
    let with_markers = CallGraph::of(module).leading_to(|function| function.instructions().any(is_marker));
    let twins = Vec::from_iter(module.definitions().into_iter().zip(scratch.definitions()));
    let probe = scratch.declare(PROBE, 2);
    probe.value().touch_only_hidden_memory();
    let mut stretches = Vec::<Stretch>::new();
    for (function, twin) in twins {
        let mut start = |before: Value, kind: u32, instructions: Vec<Value>| {
            Emit::before(scratch, before).call(probe, &[scratch.word(stretches.len() as u32), scratch.word(kind)]);
            stretches.push(Stretch { function, instructions, path: Path::new() });
        };
        if !with_markers.contains(&function) {
            start(twin.top(), PLAIN, function.instructions().collect());
            continue;
        }
        for (block, twin_block) in function.blocks().into_iter().zip(twin.blocks()) {
            let pairs = Vec::from_iter(Value::all_of(block).zip(Value::all_of(twin_block)));
            let mut follows_call = false;
            for part in
                pairs.chunk_by(|&(one, _), &(next, _)| !(is_marker(one) || may_be_inlined(one) || may_be_inlined(next)))
            {
                let is_leading = |at: &Value| at.is(Opcode::Phi) || at.is(Opcode::Alloca);
                let (last, end) = part[part.len() - 1];
                let before = part.iter().map(|pair| pair.1).find(|at| !is_leading(at)).unwrap_or(end);
                let is_call = may_be_inlined(last);
                if is_call && follows_call {
                    start(before, AFTER_CALL, Vec::new());
                }
                let kind = if is_call {
                    CALL
                } else if follows_call {
                    AFTER_CALL
                } else {
                    PLAIN
                };
                start(before, kind, part.iter().map(|pair| pair.0).collect());
                follows_call = is_call;
            }
        }
    }
    stretches
}

/// One call's body in the copy, or else a whole function.
struct Body {
    /// The body that holds the call.
    parent: Option<usize>,
    /// The scopes that hold all of its work, if it has any.
    round_work: Option<Path>,
}

/// One copy of a probe.
struct Sighting {
    stretch: usize,
    body: usize,
    path: Path,
    /// The body that follows, if the stretch is a call.
    callee: Option<usize>,
    has_work: bool,
}

/// Cuts a path down to what it has in common with another.
fn narrow(known: &mut Option<Path>, other: &[usize]) {
    let known = known.get_or_insert_with(|| other.to_vec());
    known.truncate(known.iter().zip(other).take_while(|(own, theirs)| own == theirs).count());
}

/// Whether it is likely to leave machine code, unlike what a guard object leaves behind.
fn is_work(source: &Source, instruction: Value) -> bool {
    let is_free = is_weightless(instruction) || instruction.is(Opcode::AddrSpaceCast) || instruction.next().is_none();
    !is_free && source.sentinels.read(instruction).is_none()
}

fn sight(source: &Source, scopes: &Scopes, labels: &mut Labels) -> (Vec<Body>, Vec<Sighting>) {
    let mut bodies = vec![Body { parent: None, round_work: Some(Path::new()) }];
    let mut sightings = Vec::<Sighting>::new();
    let (mut body_at_end, mut is_in_stretch) = (Vec::<usize>::new(), false);
    labels.walk(source, scopes, |block, instruction, path| {
        if block == body_at_end.len() {
            // Bodies nest, so all ways into a block agree, and the first comes from an earlier block.
            body_at_end.push(scopes.cfg.predecessors[block].first().map_or(0, |&from| body_at_end[from]));
            is_in_stretch = false;
        }
        let body = &mut body_at_end[block];
        if instruction.calls(PROBE) {
            let [stretch, kind] = [0, 1].map(|index| instruction.operand(index).as_integer().map(|it| it as u32));
            if kind == Some(AFTER_CALL) {
                *body = bodies[*body].parent.unwrap_or(0);
            }
            let callee = (kind == Some(CALL)).then(|| {
                bodies.push(Body { parent: Some(*body), round_work: None });
                bodies.len() - 1
            });
            let sighting = |stretch: u32| Sighting {
                stretch: stretch as usize,
                body: *body,
                path: path.clone(),
                callee,
                has_work: false,
            };
            sightings.extend(stretch.map(sighting));
            (*body, is_in_stretch) = (callee.unwrap_or(*body), stretch.is_some());
        } else if is_work(source, instruction) {
            narrow(&mut bodies[*body].round_work, path);
            if let Some(sighting) = sightings.last_mut().filter(|_| is_in_stretch) {
                sighting.has_work = true;
            }
        }
    });
    for body in (1..bodies.len()).rev() {
        if let (Some(parent), Some(path)) = (bodies[body].parent, bodies[body].round_work.clone()) {
            narrow(&mut bodies[parent].round_work, &path);
        }
    }
    (bodies, sightings)
}

/// Gives each stretch its path within its own function.
pub(super) fn settle(mut stretches: Vec<Stretch>, source: &Source, labels: &mut Labels) -> Vec<Stretch> {
    let mut agreed: Vec<Option<Path>> = vec![None; stretches.len()];
    let mut first_of_name = HashMap::new();
    for marked in &source.functions {
        let (bodies, sightings) = sight(source, &marked.scopes, labels);
        for sighting in &sightings {
            let inner = sighting.callee.and_then(|callee| bodies[callee].round_work.as_ref());
            let outer = bodies[sighting.body].round_work.as_ref();
            let counts = sighting.body == 0 || sighting.has_work || inner.is_some();
            let own = outer.and_then(|outer| inner.unwrap_or(&sighting.path).strip_prefix(&outer[..]));
            if let Some(own) = own.filter(|_| counts) {
                // A helper's scope has a label in each function that it was inlined into.
                let function = stretches[sighting.stretch].function;
                let same_name = |&label: &usize| {
                    *first_of_name
                        .entry((function, labels.all[label].kind, labels.all[label].name.clone()))
                        .or_insert(label)
                };
                narrow(&mut agreed[sighting.stretch], &Vec::from_iter(own.iter().map(same_name)));
            }
        }
    }
    stretches.iter_mut().zip(agreed).for_each(|(stretch, path)| stretch.path = path.unwrap_or_default());
    stretches
}
