//! Makes each function's markers complete in themselves, callees first.
//!
//! A *helper* is a function whose markers only make sense in its caller: it passes a name on, leaves
//! a scope open, or closes its caller's. Helpers are inlined at every `-O` level. Any other function
//! that may return with a scope open gets a *frame*, whose end closes it.

use std::collections::{HashMap, HashSet};

use sqtt_format::{Kind, Marker, Options};

use super::sentinel::{self, Sentinel, Sentinels};
use super::stack::{Effect, Scopes, Site};
use super::{numeric, select};
use crate::calls::{CallGraph, defined_callee};
use crate::error::Result;
use crate::llvm::{Emit, Function, Module, Opcode, Value};
use crate::placeholder::ends_wave;

/// How many functions deep a name may be returned.
const MAX_NAME_ROUNDS: usize = 8;

pub(super) struct Normalised {
    pub(super) sentinels: Sentinels,
    pub(super) frames: Vec<Option<Marker>>,
    pub(super) locations: HashMap<(Kind, String), String>,
    /// The names that some frame may close before the source does.
    pub(super) closed_by_frames: HashSet<String>,
}

struct Normaliser<'a> {
    module: &'a Module,
    options: &'a Options,
    graph: CallGraph,
    helpers: HashSet<Function>,
    may_recur_by_pointer: HashSet<Function>,
    found: Normalised,
}

pub(super) fn module(module: &Module, options: &Options) -> Result<Normalised> {
    let with_own_scope = select::with_own_scope(module, options);
    let sentinels = Sentinels::declare(module);
    let found =
        Normalised { sentinels, frames: Vec::new(), locations: HashMap::new(), closed_by_frames: HashSet::new() };
    let graph = CallGraph::of(module);
    let by_pointer = graph.with_callees(
        graph.bottom_up.iter().copied().filter(|function| !function.is_kernel() && function.is_address_taken()),
    );
    let may_recur_by_pointer =
        &by_pointer & &graph.leading_to(|function| function.instructions().any(Value::is_indirect_call));
    let mut normaliser = Normaliser { module, options, graph, may_recur_by_pointer, helpers: HashSet::new(), found };
    let order = normaliser.graph.bottom_up.clone();
    for &function in &order {
        normaliser.function(function, with_own_scope.contains(&function))?;
    }
    for &function in order.iter().rev().filter(|function| normaliser.helpers.contains(function)) {
        if function.is_discardable() && !function.value().is_used() {
            module.erase_function(function);
        } else {
            numeric::to_sentinels(module, function, options.raw_numerics, |_| false);
        }
    }
    Ok(normaliser.found)
}

/// Whether an enter is meant to outlast its function, on however few paths: the function never
/// closes that scope, and other code can name it.
fn opens_for_caller(scopes: &Scopes, opener: usize) -> bool {
    let enter = &scopes.sites[opener];
    let is_elsewhere = |user: Value| user.is_instruction() && user.function() != enter.call.function();
    let is_closed_here =
        scopes.sites.iter().any(|exit| matches!(exit.sentinel, Sentinel::Exit(_)) && enter.pairs_with(exit));
    let is_known_here_only =
        |name: Value| name.is_constant() && name.users().all(|user| !is_elsewhere(user) && !user.is(Opcode::Store));
    !is_closed_here && !enter.sentinel.name().is_some_and(is_known_here_only)
}

/// The calls that may hide a name: one that returns it, or those that are given the variable that holds it.
fn calls_hiding(function: Function, obstacles: &[Value]) -> Vec<Value> {
    let variables: HashSet<Value> = obstacles
        .iter()
        .filter(|at| at.is(Opcode::Load))
        .map(|load| load.operand(0).underlying_object())
        .filter(|at| at.is(Opcode::Alloca))
        .collect();
    let obstacles: HashSet<&Value> = obstacles.iter().collect();
    function.find(|at| {
        at.is_call()
            && (obstacles.contains(&at)
                || at.operands().any(|operand| variables.contains(&operand.underlying_object())))
    })
}

impl Normaliser<'_> {
    fn function(&mut self, function: Function, own_scope: bool) -> Result<()> {
        for call in function.find(|call| defined_callee(call).is_some_and(|callee| self.helpers.contains(&callee))) {
            call.inline();
        }
        let can_be_inlined = !function.is_kernel() && !self.graph.is_recursive(function);
        // Ending the wave closes the callers' scopes too.
        let mut is_helper = function.instructions().any(ends_wave);
        let (mut needs_frame, mut pairs_up) = (own_scope, true);

        let is_marker =
            |instruction| self.found.sentinels.read(instruction).is_some() || numeric::sent_word(instruction).is_some();
        if function.instructions().any(is_marker) {
            let scopes = self.resolve_names(function, can_be_inlined)?;
            super::check::refuse_crossed(&scopes)?;
            load_structs_in_place(self.module, function);
            is_helper |= function.instructions().any(numeric::sends_an_argument);
            self.note_locations(&scopes);
            let forwards = |site: &Site| {
                let forced = function.has_attribute("alwaysinline");
                site.names.is_err() || forced && site.sentinel.number().is_some_and(Value::is_argument)
            };
            let forwards_a_name = scopes.sites.iter().any(forwards);
            let closes_callers = scopes.effects().iter().any(|effect| matches!(effect, Effect::Unmatched { .. }));
            let left_open = scopes.at_return().0;
            let paths_agree = left_open.iter().all(|level| level.certain)
                || left_open.iter().flat_map(|level| &level.openers).any(|&opener| opens_for_caller(&scopes, opener));
            pairs_up = !can_be_inlined || !closes_callers && (left_open.is_empty() || !paths_agree);
            is_helper |= forwards_a_name || !pairs_up;
            needs_frame = pairs_up && (own_scope || !left_open.is_empty());
            if needs_frame && !function.is_kernel() {
                let openers = left_open.iter().flat_map(|level| &level.openers);
                self.found
                    .closed_by_frames
                    .extend(openers.flat_map(|&site| scopes.sites[site].names.iter().flatten().cloned()));
            }
        } else if !own_scope && !is_helper {
            return Ok(());
        }

        if function.find(|instruction| instruction.is(Opcode::Return)).len() > 1 {
            self.module.run_passes(function, "mergereturn");
        }
        if needs_frame && pairs_up {
            self.add_frame(function, own_scope);
        }
        if is_helper && can_be_inlined {
            self.helpers.insert(function);
        } else if self.graph.is_recursive(function) || self.may_recur_by_pointer.contains(&function) {
            // A scope's slot must not end up nested in itself.
            function.set_attribute("alwaysinline", false);
            function.set_attribute("noinline", true);
        }
        Ok(())
    }

    /// Simplifies the function until its names are literals, or nothing more can be done.
    fn resolve_names(&self, function: Function, can_be_inlined: bool) -> Result<Scopes> {
        let (module, sentinels) = (self.module, &self.found.sentinels);
        module.run_passes(function, "sroa");
        numeric::to_sentinels(module, function, self.options.raw_numerics, |send| {
            can_be_inlined && numeric::sends_an_argument(send)
        });
        // Many conditional scopes in a row look nested until their conditions are seen to be the same.
        let mut scopes = Scopes::of(module, sentinels, function).or_else(|_| {
            module.run_passes(function, "early-cse");
            Scopes::of(module, sentinels, function)
        })?;
        for round in 0..MAX_NAME_ROUNDS {
            let hidden = |site: &Site| {
                site.names.as_ref().err().copied().or(site.sentinel.number().filter(|number| is_foldable(*number)))
            };
            // An exit needs no name, so nothing is inlined for its sake.
            let obstacles: Vec<Value> = scopes
                .sites
                .iter()
                .filter(|site| site.sentinel.row_kind().is_some())
                .filter_map(hidden)
                .filter(|at| at.is_instruction())
                .collect();
            let can_inline =
                |call: &Value| defined_callee(*call).is_some_and(|callee| !self.graph.is_recursive(callee));
            let inlined =
                calls_hiding(function, &obstacles).into_iter().filter(can_inline).filter(|call| call.inline()).count();
            if inlined == 0 && (round > 0 || obstacles.is_empty() && !depends_on_conditions(&scopes)) {
                break;
            }
            module.run_passes(function, "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,sroa");
            scopes = Scopes::of(module, sentinels, function)?;
        }
        Ok(scopes)
    }

    fn note_locations(&mut self, scopes: &Scopes) {
        for site in &scopes.sites {
            site.call.drop_inlined_locations();
            let (Some(kind), Some(line)) = (site.sentinel.row_kind(), site.call.source_lines().pop()) else { continue };
            let number = site.sentinel.number().and_then(Value::as_integer).map(|number| number.to_string());
            for name in site.names.iter().flatten().cloned().chain(number) {
                self.found.locations.entry((kind, name)).or_insert_with(|| line.clone());
            }
        }
    }

    fn add_frame(&mut self, function: Function, own_scope: bool) {
        let module = self.module;
        let kind = if function.is_kernel() { Kind::Kernel } else { Kind::Function };
        let row = own_scope
            .then(|| Marker { location: function.source_line(), ..Marker::for_symbol(None, kind, &function.name()) });
        let number = module.word(self.found.frames.len() as u32);
        self.found.frames.push(row);
        Sentinels::insert(&Emit::before(module, function.top()), sentinel::Kind::FrameStart, number);
        for end in function.find(|instruction| instruction.is(Opcode::Return)) {
            let last = end.previous().filter(|call| call.is_must_tail_call()).unwrap_or(end);
            Sentinels::insert(&Emit::before(module, last), sentinel::Kind::FrameEnd, number);
        }
    }
}

/// Whether a number is arithmetic on constants, as a local variable such as `base + 1` leaves it.
fn is_foldable(number: Value) -> bool {
    number.is_instruction() && !number.is_call() && !number.is(Opcode::Phi) && number.operands().all(Value::is_integer)
}

/// Whether the markers pair up only if some conditions are constant, or the same.
fn depends_on_conditions(scopes: &Scopes) -> bool {
    let is_uncertain = scopes.stacks.starts.iter().any(|stack| stack.0.iter().any(|level| !level.certain));
    is_uncertain
        || scopes.cfg.len() > 1 && scopes.effects().iter().any(|effect| matches!(effect, Effect::Unmatched { .. }))
}

/// Turns the copy of a small struct into a variable into a load. Left a copy, it would be joined
/// with a later copy out of the variable, and so run in that one's scope.
fn load_structs_in_place(module: &Module, function: Function) {
    const MAX_BYTES: u64 = 64;
    let copies = function.find(|call| call.calls("llvm.memcpy."));
    let ends = |copy: Value| [0, 1].map(|index| copy.operand(index).underlying_object());
    let stored_whole: HashSet<Value> =
        copies.iter().map(|&copy| ends(copy)).filter(|[to, _]| !to.is(Opcode::Alloca)).map(|[_, from]| from).collect();
    for copy in copies {
        let [to, from] = ends(copy);
        let is_a_load = to.is(Opcode::Alloca)
            && stored_whole.contains(&to)
            && !from.is(Opcode::Alloca)
            && (!from.is_global() || from.is_writable_global());
        let bytes =
            copy.operand(2).as_integer().filter(|bytes| (4..=MAX_BYTES).contains(bytes) && bytes.is_multiple_of(4));
        if let (true, Some(bytes), Some(0)) = (is_a_load, bytes, copy.operand(3).as_integer()) {
            Emit::before(module, copy).copy_words(copy, bytes as u32 / 4);
            copy.erase();
        }
    }
}
