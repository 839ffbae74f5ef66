//! The scopes that one lane can have open at each place in a function, and what each marker does to them.

use super::names;
use super::sentinel::{Sentinel, Sentinels, Subject};
use crate::cfg::{Cfg, Fact, Solution};
use crate::error::{Error, Result};
use crate::llvm::{Function, Module, Opcode, Value};

/// How deeply one function's scopes may nest.
const MAX_DEPTH: usize = 256;

/// One marker call.
pub(crate) struct Site {
    pub(crate) call: Value,
    pub(crate) sentinel: Sentinel,
    /// The literals that its name can be, or the value that hides them. Empty without a name.
    pub(crate) names: std::result::Result<Vec<String>, Value>,
}

impl Site {
    /// Whether it can pair with a scope of any name.
    fn is_wildcard(&self) -> bool {
        match (&self.names, self.sentinel) {
            (Err(_), _) => true,
            (Ok(names), Sentinel::Exit(_)) => names.is_empty() || names.iter().any(String::is_empty),
            _ => false,
        }
    }

    pub(super) fn pairs_with(&self, exit: &Self) -> bool {
        let common = || self.names.iter().flatten().any(|name| exit.names.iter().flatten().any(|other| other == name));
        self.is_wildcard() || exit.is_wildcard() || common()
    }

    /// The scope as an error message calls it.
    pub(crate) fn describe(&self) -> String {
        match (&self.names, self.sentinel) {
            (Ok(names), _) if !names.is_empty() => {
                names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" or ")
            }
            (_, Sentinel::Enter(Subject::Number(number))) if number.is_integer() => {
                number.as_integer().unwrap_or(0).to_string()
            }
            _ => "a scope".to_owned(),
        }
    }
}

/// One level of the stack.
#[derive(Clone, PartialEq)]
pub(crate) struct Level {
    /// The sites, by ascending number, that can have opened it.
    pub(crate) openers: Vec<usize>,
    /// Whether it is open on every path.
    pub(crate) certain: bool,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Stack(pub(crate) Vec<Level>);

impl Fact for Stack {
    fn join(&mut self, other: &Self) {
        let common = self.0.len().min(other.0.len());
        for (own, theirs) in self.0.iter_mut().zip(&other.0) {
            own.certain &= theirs.certain;
            if own.openers != theirs.openers {
                own.openers.extend(&theirs.openers);
                own.openers.sort();
                own.openers.dedup();
            }
        }
        self.0.extend_from_slice(&other.0[common..]);
        self.0[common..].iter_mut().for_each(|level| level.certain = false);
    }
}

/// A stack on its way through the function.
#[derive(Clone, Default, PartialEq)]
struct Flow {
    stack: Stack,
    /// A top level that is open in one successor only, with that block.
    set_aside: Option<(usize, Level)>,
}

impl Fact for Flow {
    fn join(&mut self, other: &Self) {
        self.stack.join(&other.stack);
        self.set_aside = None;
    }
}

/// What a marker does to the stack.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Effect {
    None,
    /// Closes this level and all above it, then opens it.
    Open(usize),
    /// Closes the first of these levels, highest first, that the lane has open, and all above it.
    Close(Vec<usize>),
    /// An exit that matches nothing that this function opened, while `inside` is certainly open.
    /// It is `crossed` if it would match further out.
    Unmatched {
        inside: Option<usize>,
        crossed: bool,
    },
}

/// The markers of one function and the stacks between them.
pub(crate) struct Scopes {
    pub(crate) function: Function,
    pub(crate) cfg: Cfg,
    /// In the order of the blocks.
    pub(crate) sites: Vec<Site>,
    /// For each block, and one past the last, the number of its first site.
    first_site: Vec<usize>,
    pub(crate) stacks: Solution<Stack>,
}

impl Scopes {
    pub(crate) fn of(module: &Module, sentinels: &Sentinels, function: Function) -> Result<Self> {
        let cfg = Cfg::of(function);
        let (mut sites, mut first_site) = (Vec::new(), vec![0]);
        for &block in &cfg.blocks {
            sites.extend(Value::all_of(block).filter_map(|call| {
                let sentinel = sentinels.read(call)?;
                let names = sentinel.name().map_or(Ok(Vec::new()), |name| names::resolve(module, name));
                Some(Site { call, sentinel, names })
            }));
            first_site.push(sites.len());
        }
        let mut scopes =
            Self { function, cfg, sites, first_site, stacks: Solution { starts: Vec::new(), ends: Vec::new() } };
        let flow = scopes.cfg.solve(|block, Flow { stack, set_aside }: &mut Flow| {
            stack.0.extend(set_aside.take().filter(|(only_in, _)| *only_in == block).map(|(_, level)| level));
            for site in scopes.sites_of(block) {
                scopes.step(stack, site);
                if stack.0.len() > MAX_DEPTH {
                    let message =
                        format!("scopes nest more than {MAX_DEPTH} deep in one function; is an exit missing?");
                    return Err(Error::at(function, scopes.sites[site].call, &message));
                }
            }
            *set_aside = scopes.side_that_closes_top(block, stack).and_then(|side| Some((side, stack.0.pop()?)));
            Ok(())
        })?;
        let whole = |(block, flow): (usize, Flow), is_end: bool| {
            let Flow { mut stack, set_aside } = flow;
            stack.0.extend(set_aside.filter(|(only_in, _)| is_end || *only_in == block).map(|(_, level)| level));
            stack
        };
        scopes.stacks.starts = flow.starts.into_iter().enumerate().map(|start| whole(start, false)).collect();
        scopes.stacks.ends = flow.ends.into_iter().enumerate().map(|end| whole(end, true)).collect();
        Ok(scopes)
    }

    /// The condition and the value of it on which a block runs, if one branch alone leads there.
    fn guard(&self, block: usize) -> Option<(Value, bool)> {
        let [from] = self.cfg.predecessors[block][..] else { return None };
        let branch = Value::end_of(self.cfg.blocks[from]);
        Some((branch.branch_condition()?, branch.successors().next() == Some(self.cfg.blocks[block])))
    }

    /// In `if (c) enter; ...; if (c) exit;` the scope is open only on the side of the second branch that closes it.
    fn side_that_closes_top(&self, block: usize, stack: &Stack) -> Option<usize> {
        let [opener] = stack.0.last().filter(|top| !top.certain)?.openers[..] else { return None };
        let guard = self.guard(self.first_site.partition_point(|&first| first <= opener) - 1)?;
        let closes = |site: usize| {
            matches!(self.sites[site].sentinel, Sentinel::Exit(_)) && self.sites[opener].pairs_with(&self.sites[site])
        };
        self.cfg.successors[block]
            .iter()
            .copied()
            .find(|&side| self.guard(side) == Some(guard) && self.sites_of(side).any(closes))
    }

    pub(crate) fn sites_of(&self, block: usize) -> std::ops::Range<usize> {
        self.first_site[block]..self.first_site[block + 1]
    }

    fn is_frame(&self, level: &Level) -> bool {
        level.openers.iter().any(|&site| matches!(self.sites[site].sentinel, Sentinel::FrameStart(_)))
    }

    /// Takes a stack past one site.
    pub(crate) fn step(&self, stack: &mut Stack, site: usize) -> Effect {
        let levels = &mut stack.0;
        match self.sites[site].sentinel {
            Sentinel::Point(_) | Sentinel::Data { .. } => Effect::None,
            Sentinel::Enter(_) | Sentinel::FrameStart(_) => {
                // An enter that a loop reaches while its scope is still open starts that scope anew.
                let level =
                    levels.iter().position(|level| level.openers.binary_search(&site).is_ok()).unwrap_or(levels.len());
                levels.truncate(level);
                levels.push(Level { openers: vec![site], certain: true });
                Effect::Open(level)
            }
            Sentinel::FrameEnd => {
                let level = levels.iter().rposition(|level| self.is_frame(level)).unwrap_or(levels.len());
                levels.truncate(level);
                Effect::Close(vec![level])
            }
            Sentinel::Exit(_) => self.exit(levels, &self.sites[site]),
        }
    }

    fn exit(&self, levels: &mut Vec<Level>, exit: &Site) -> Effect {
        let matches = |level: &Level| level.openers.iter().any(|&opener| self.sites[opener].pairs_with(exit));
        let own = levels.iter().rposition(|level| self.is_frame(level)).map_or(0, |frame| frame + 1);
        let innermost_certain = (own..levels.len()).rfind(|&at| levels[at].certain);
        let in_reach = innermost_certain.unwrap_or(own)..levels.len();
        let candidates: Vec<usize> = in_reach.rev().filter(|&at| matches(&levels[at])).collect();
        let (Some(&highest), Some(&lowest)) = (candidates.first(), candidates.last()) else {
            let inside = innermost_certain.map(|at| levels[at].openers[0]);
            return Effect::Unmatched { inside, crossed: levels[own..].iter().any(matches) };
        };
        levels.truncate(highest);
        levels[lowest..].iter_mut().for_each(|level| level.certain = false);
        Effect::Close(candidates)
    }

    /// The effect of each site.
    pub(crate) fn effects(&self) -> Vec<Effect> {
        let mut effects = Vec::with_capacity(self.sites.len());
        for (block, start) in self.stacks.starts.iter().enumerate() {
            let mut stack = start.clone();
            effects.extend(self.sites_of(block).map(|site| self.step(&mut stack, site)));
        }
        effects
    }

    /// What can be open when the function returns.
    pub(crate) fn at_return(&self) -> Stack {
        let returns = (0..self.cfg.len()).filter(|&block| Value::end_of(self.cfg.blocks[block]).is(Opcode::Return));
        let stacks = returns.map(|block| self.stacks.ends[block].clone());
        let join = |mut all: Stack, one: Stack| {
            all.join(&one);
            all
        };
        stacks.reduce(join).unwrap_or_default()
    }
}
