//! Which defined function calls which.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Function, Module, Value};
use crate::source::sentinel::is_sentinel;

/// The defined function that an instruction calls directly.
pub(crate) fn defined_callee(instruction: Value) -> Option<Function> {
    instruction.callee().filter(|callee| callee.is_defined() && !callee.is_replaceable())
}

/// Whether it calls code in another file or behind a pointer.
pub(crate) fn leaves_module(call: Value) -> bool {
    match call.callee() {
        Some(callee) => !callee.is_defined() && !call.calls("llvm.") && !is_sentinel(callee),
        None => call.is_indirect_call(),
    }
}

pub(crate) struct CallGraph {
    /// Every defined function, callees before their callers where there is no recursion.
    pub(crate) bottom_up: Vec<Function>,
    callees: HashMap<Function, Vec<Function>>,
    callers: HashMap<Function, Vec<Function>>,
    recursive: HashSet<Function>,
}

fn closure(edges: &HashMap<Function, Vec<Function>>, from: impl IntoIterator<Item = Function>) -> HashSet<Function> {
    let mut pending: Vec<Function> = from.into_iter().collect();
    let mut reached = HashSet::new();
    while let Some(function) = pending.pop() {
        if reached.insert(function) {
            pending.extend(edges.get(&function).into_iter().flatten());
        }
    }
    reached
}

impl CallGraph {
    pub(crate) fn of(module: &Module) -> Self {
        let functions = module.definitions();
        let number: HashMap<Function, usize> = functions.iter().copied().zip(0..).collect();
        let mut callees: HashMap<Function, Vec<Function>> = HashMap::new();
        let mut callers: HashMap<Function, Vec<Function>> = HashMap::new();
        let mut edges = Vec::new();
        for (from, &caller) in functions.iter().enumerate() {
            let mut seen = HashSet::new();
            for callee in caller
                .instructions()
                .filter_map(Value::callee)
                .filter(|callee| callee.is_defined() && seen.insert(*callee))
            {
                callees.entry(caller).or_default().push(callee);
                callers.entry(callee).or_default().push(caller);
                edges.push((from, number[&callee]));
            }
        }
        let mut recursive: HashSet<Function> =
            edges.iter().filter(|(from, to)| from == to).map(|&(at, _)| functions[at]).collect();
        let mut bottom_up = Vec::new();
        for cycle in petgraph::algo::kosaraju_scc(&crate::cfg::graph(functions.len(), edges)) {
            let members = cycle.iter().map(|node| functions[node.index()]);
            if cycle.len() > 1 {
                recursive.extend(members.clone());
            }
            bottom_up.extend(members);
        }
        Self { bottom_up, callees, callers, recursive }
    }

    pub(crate) fn is_recursive(&self, function: Function) -> bool {
        self.recursive.contains(&function)
    }

    /// These functions and all that they call, however indirectly.
    pub(crate) fn with_callees(&self, functions: impl IntoIterator<Item = Function>) -> HashSet<Function> {
        closure(&self.callees, functions)
    }

    /// The functions for which `test` holds, and all that call them, however indirectly.
    pub(crate) fn leading_to(&self, test: impl Fn(Function) -> bool) -> HashSet<Function> {
        closure(&self.callers, self.bottom_up.iter().copied().filter(|&function| test(function)))
    }
}
