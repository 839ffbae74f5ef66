//! Markers as the source writes them: calls of functions that nothing defines.

use std::collections::HashMap;

use crate::llvm::{Emit, Function, Module, Value};

/// What an enter or a point is called by.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject {
    Name(Value),
    Number(Value),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Sentinel {
    Enter(Subject),
    /// Without a name it closes the innermost scope.
    Exit(Option<Value>),
    Point(Subject),
    Data {
        name: Value,
        value: Value,
    },
    /// The start of a function, by its number in the list of frames.
    FrameStart(usize),
    /// A return from it, which closes all that the function opened.
    FrameEnd,
}

impl Sentinel {
    /// The pointer to its name, if it has one.
    pub(crate) fn name(self) -> Option<Value> {
        match self {
            Self::Enter(Subject::Name(name)) | Self::Point(Subject::Name(name)) | Self::Data { name, .. } => Some(name),
            Self::Exit(name) => name,
            _ => None,
        }
    }

    /// The number of a numeric enter or point.
    pub(crate) fn number(self) -> Option<Value> {
        match self {
            Self::Enter(Subject::Number(number)) | Self::Point(Subject::Number(number)) => Some(number),
            _ => None,
        }
    }

    /// The kind of row that an enter, point or data marker gets.
    pub(crate) fn row_kind(self) -> Option<sqtt_format::Kind> {
        match self {
            Self::Enter(_) => Some(sqtt_format::Kind::Scope),
            Self::Point(_) => Some(sqtt_format::Kind::Point),
            Self::Data { .. } => Some(sqtt_format::Kind::Data),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Enter,
    Exit,
    Point,
    Data,
    NumberEnter,
    NumberExit,
    NumberPoint,
    FrameStart,
    FrameEnd,
}

/// What follows `__sqtt_named_marker_` or, in AMD's later header, `sqtt_marker_`.
const NAMED: [(Kind, &str); 4] =
    [(Kind::Enter, "enter"), (Kind::Exit, "exit"), (Kind::Point, "point"), (Kind::Data, "data")];

/// The sentinels that the pass itself inserts. Each takes one word.
const OWN: [(Kind, &str); 5] = [
    (Kind::NumberEnter, "sqtt.number.enter"),
    (Kind::NumberExit, "sqtt.number.exit"),
    (Kind::NumberPoint, "sqtt.number.point"),
    (Kind::FrameStart, "sqtt.frame.start"),
    (Kind::FrameEnd, "sqtt.frame.end"),
];

fn kind_of(function: Function) -> Option<Kind> {
    let name = (!function.is_defined()).then(|| function.name())?;
    let suffix = ["__sqtt_named_marker_", "sqtt_marker_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let (known, name) = suffix.map_or((&OWN[..], &*name), |suffix| (&NAMED[..], suffix));
    known.iter().find(|(_, own)| *own == name).map(|&(kind, _)| kind)
}

pub(crate) fn is_sentinel(function: Function) -> bool {
    kind_of(function).is_some()
}

/// The sentinel functions of one module.
pub(crate) struct Sentinels(HashMap<Function, Kind>);

impl Sentinels {
    pub(crate) fn declare(module: &Module) -> Self {
        OWN.iter().for_each(|(_, name)| _ = module.declare(name, 1));
        let known = HashMap::from_iter(
            module.functions().into_iter().filter_map(|function| Some((function, kind_of(function)?))),
        );
        // A name that a guard object stores can then be followed past the marker.
        for function in known.keys() {
            function.value().touch_only_hidden_memory();
            ["convergent", "nomerge"].into_iter().for_each(|name| function.set_attribute(name, true));
        }
        Self(known)
    }

    pub(crate) fn read(&self, call: Value) -> Option<Sentinel> {
        let kind = *self.0.get(&call.callee()?)?;
        let first = call.operand(0);
        Some(match kind {
            Kind::Enter => Sentinel::Enter(Subject::Name(first)),
            Kind::Exit => Sentinel::Exit(Some(first)),
            Kind::Point => Sentinel::Point(Subject::Name(first)),
            Kind::Data => Sentinel::Data { name: first, value: call.operand(1) },
            Kind::NumberEnter => Sentinel::Enter(Subject::Number(first)),
            Kind::NumberExit => Sentinel::Exit(None),
            Kind::NumberPoint => Sentinel::Point(Subject::Number(first)),
            Kind::FrameStart => Sentinel::FrameStart(first.as_integer()? as usize),
            Kind::FrameEnd => Sentinel::FrameEnd,
        })
    }

    pub(crate) fn calls_in(&self, function: Function) -> Vec<Value> {
        function.find(|instruction| self.read(instruction).is_some())
    }

    pub(super) fn insert(emit: &Emit, kind: Kind, word: Value) {
        let (_, name) = OWN.iter().find(|(own, _)| *own == kind).expect("one of the pass's own sentinels");
        emit.call(emit.module.declare(name, 1), &[word]);
    }

    /// Erases every call too, so that a failed compile reports nothing but its cause.
    pub(crate) fn discard(self, module: &Module) {
        module.definitions().into_iter().flat_map(|function| self.calls_in(function)).for_each(Value::erase);
        self.erase(module);
    }

    /// Erases the declarations. One that is still in use has had its address taken, and fails the link.
    pub(crate) fn erase(self, module: &Module) {
        self.0
            .into_keys()
            .filter(|function| !function.value().is_used())
            .for_each(|function| module.erase_function(function));
    }
}
