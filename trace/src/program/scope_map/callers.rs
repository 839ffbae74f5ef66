//! The scopes that a function which is out of line is called in.

use foldhash::HashMap;
use sqtt_format::map::{Call, Label};

use super::Function;

/// A kernel that can reach a function, or none for a pointer, and the scopes that all its calls have in common.
type Caller = (Option<String>, Vec<Label>);

#[derive(Debug)]
pub(super) struct Callers(HashMap<String, Vec<Caller>>);

impl Callers {
    pub fn new(functions: &[Function], calls: &[Call]) -> Self {
        let mut calls_of = HashMap::<Option<&str>, Vec<&Call>>::default();
        calls.iter().for_each(|call| calls_of.entry(call.caller.as_deref()).or_default().push(call));
        let kernels = functions.iter().filter(|function| function.is_kernel).map(|kernel| Some(&*kernel.symbol));
        let mut callers = HashMap::<String, Vec<Caller>>::default();
        for root in kernels.chain([None]) {
            let mut paths = HashMap::<&str, Vec<&Label>>::default();
            let mut pending = vec![(root, Vec::new())];
            while let Some((caller, outer)) = pending.pop() {
                for call in calls_of.get(&caller).into_iter().flatten() {
                    let mut path = Vec::from_iter(outer.iter().copied().chain(&call.path));
                    if let Some(known) = paths.get(&*call.callee) {
                        path.truncate(
                            known.iter().zip(&path).take_while(|(one, other)| one.name == other.name).count(),
                        );
                        if path.len() == known.len() {
                            continue;
                        }
                    }
                    paths.insert(&call.callee, path.clone());
                    pending.push((Some(&call.callee), path));
                }
            }
            for (function, path) in paths {
                let caller = (root.map(str::to_owned), path.into_iter().cloned().collect());
                callers.entry(function.to_owned()).or_default().push(caller);
            }
        }
        Self(callers)
    }

    /// The kernel that called a function and the scopes round the calls, if no other can have called it.
    pub fn only_kernel(&self, function: &str, has_run: &dyn Fn(&str) -> bool) -> Option<(&str, &[Label])> {
        let mut possible = self.0.get(function)?.iter().filter(|(kernel, _)| kernel.as_deref().is_none_or(has_run));
        let (kernel, path) = possible.next().filter(|_| possible.next().is_none())?;
        Some((kernel.as_deref()?, path))
    }
}
