//! Makes up kernels with nested scopes, branches, loops, jumps and calls, and knows where each store belongs.

use fastrand::Rng;
use sqtt_tests::Launch;

use crate::support::THREADS;

const MOST_DEPTH: usize = 4;

/// A statement that writes its own row of `out`.
#[derive(Clone, Debug)]
pub struct Store {
    /// The scopes round it, outermost first.
    pub scopes: Vec<String>,
    /// The point or data marker just before it.
    pub point: Option<String>,
}

/// The kernel `k<seed>(out, in, n)` and its functions. Every scope holds a store, first of all.
pub struct Program {
    pub kernel: String,
    pub source: String,
    /// By row.
    pub stores: Vec<Store>,
}

struct Callee {
    name: String,
    stores: Vec<Store>,
}

struct Body<'a> {
    random: &'a mut Rng,
    prefix: String,
    callees: &'a [Callee],
    /// Whether scopes are `SQTT_SCOPE`, or an enter and an exit on each way out.
    uses_guards: bool,
    returns: &'static str,
    budget: usize,
    names: usize,
    open: Vec<String>,
    /// How many scopes were open at the start of the innermost loop or switch, and of the innermost loop.
    breaks_to: Option<usize>,
    continues_to: Option<usize>,
    counters: Vec<String>,
    stores: Vec<Store>,
}

impl Program {
    /// Kernels share a compile, whose start costs more than a kernel does.
    pub const A_FILE: usize = 8;

    /// The programs of some seeds, unless `FIRST_SEED`, `SEEDS` or `STATEMENTS` asks for others.
    pub fn series(first_seed: u64, seeds: u64) -> Vec<Self> {
        let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect("a number"));
        let (first, size) = (setting("FIRST_SEED", 0) + first_seed, setting("STATEMENTS", 18) as usize);
        (first..first + setting("SEEDS", seeds)).map(|seed| Self::generate(seed, size)).collect()
    }

    pub fn launch(&self, n: u32) -> Launch {
        let words = self.stores.len() as u64 * THREADS;
        Launch::new(&self.kernel, &format!("--block 64 buf:i32:{words} buf:i32:64:rand=1000 i32:{n}"))
    }

    /// `size` is about the number of statements in the kernel.
    fn generate(seed: u64, size: usize) -> Self {
        let (mut random, mut source, mut callees) = (Rng::with_seed(seed), String::new(), vec![]);
        for number in 0..random.usize(0..3) {
            let name = format!("f{seed}_{number}");
            let linkage = random.choice(["__device__", "NOINLINE", "static __device__ __forceinline__"]).unwrap();
            let (text, stores) = Body::generate(&mut random, &name, &callees, "return v;", size / 3 + 1);
            source += &format!(
                "{linkage} unsigned {name}(int* out, const int* in, int n, unsigned v) {{\n{text}return v;\n}}\n"
            );
            callees.push(Callee { name, stores });
        }
        let kernel = format!("k{seed}");
        let (text, stores) = Body::generate(&mut random, &kernel, &callees, "return;", size);
        source += &format!("KERNEL {kernel}(int* out, const int* in, int n) {{\nunsigned v = in[t];\n{text}}}\n");
        Self { kernel, source, stores }
    }
}

impl<'a> Body<'a> {
    fn generate(
        random: &'a mut Rng,
        name: &str,
        callees: &'a [Callee],
        returns: &'static str,
        budget: usize,
    ) -> (String, Vec<Store>) {
        let mut body = Self {
            uses_guards: random.bool(),
            random,
            prefix: format!("s_{name}"),
            callees,
            returns,
            budget,
            names: 0,
            open: vec![],
            breaks_to: None,
            continues_to: None,
            counters: vec![],
            stores: vec![],
        };
        let mut text = String::new();
        while body.budget > 0 {
            text += &body.statement(0);
        }
        (text + &body.store(None), body.stores)
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("{}_{}", self.prefix, self.names)
    }

    fn store(&mut self, point: Option<String>) -> String {
        self.stores.push(Store { scopes: self.open.clone(), point });
        let (factor, shift) = (self.random.u32(1..50) * 2 + 1, self.random.u32(..64));
        let term = match self.random.u8(..3) {
            0 => format!("in[(t + {shift}) % 64]"),
            1 => format!("unsigned(float(v & 255) * 1.5f + {shift}.25f)"),
            _ => shift.to_string(),
        };
        format!("row({}) = v = v * {factor} + {term};\n", self.stores.len() - 1)
    }

    fn condition(&mut self) -> String {
        let bit = self.random.u32(..4);
        match (self.random.u8(..8), self.counters.last()) {
            (0, _) => format!("n >> {bit} & 1"),
            (1, Some(counter)) => format!("{counter} == {}", bit % 3),
            (2, Some(counter)) => format!("{counter} == t % 3"),
            (3, _) => format!("t < {}", self.random.u32(1..64)),
            (4, _) => "in[t] < 0".to_owned(),
            (5, _) => format!("v % 16 == {bit}"),
            _ => format!("v >> {bit} & 1"),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        (0..self.random.usize(1..4)).map(|_| self.statement(depth + 1)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        if self.budget == 0 {
            return self.store(None);
        }
        self.budget -= 1;
        match self.random.u8(if depth < MOST_DEPTH { 0..16 } else { 10..16 }) {
            0..4 => self.scope(depth),
            4 => format!("if ({}) {{\n{}}}\n", self.condition(), self.block(depth)),
            5 | 6 => {
                format!("if ({}) {{\n{}}} else {{\n{}}}\n", self.condition(), self.block(depth), self.block(depth))
            }
            7 | 8 => self.repeat(depth),
            9 => self.switch(depth),
            10..13 if depth > 0 => self.jump(),
            13 | 14 if !self.callees.is_empty() => self.call(),
            _ => {
                let name = self.name();
                let marker =
                    if self.random.bool() { format!("point(\"{name}\");") } else { format!("data(\"{name}\", v);") };
                format!("{marker} {}", self.store(Some(name)))
            }
        }
    }

    fn scope(&mut self, depth: usize) -> String {
        let name = self.name();
        self.open.push(name.clone());
        let inside = self.store(None) + &self.block(depth);
        self.open.pop();
        if self.uses_guards {
            format!("{{ SQTT_SCOPE(\"{name}\");\n{inside}}}\n")
        } else {
            format!("enter(\"{name}\");\n{inside}leave(\"{name}\");\n")
        }
    }

    fn repeat(&mut self, depth: usize) -> String {
        let counter = format!("i{depth}");
        let trips = self.random.choice(["2", "n % 4", "v % 4", "t % 3 + 1"]).unwrap();
        let outer = (self.breaks_to.replace(self.open.len()), self.continues_to.replace(self.open.len()));
        self.counters.push(counter.clone());
        let inside = self.block(depth);
        self.counters.pop();
        (self.breaks_to, self.continues_to) = outer;
        format!("for (unsigned {counter} = 0, trips = {trips}; {counter} < trips; {counter}++) {{\n{inside}}}\n")
    }

    fn switch(&mut self, depth: usize) -> String {
        let outer = self.breaks_to.replace(self.open.len());
        let mut text = format!("switch ({} % 4) {{\n", self.random.choice(["v", "v", "n"]).unwrap());
        for label in ["case 0", "case 3", "default"] {
            let end = if self.random.u8(..4) == 0 { "" } else { "break;" };
            text += &format!("{label}: {{\n{}{end} }}\n", self.statement(depth + 1));
        }
        self.breaks_to = outer;
        text + "}\n"
    }

    fn jump(&mut self) -> String {
        let ways = [
            self.breaks_to.map(|to| ("break;", to)),
            self.continues_to.map(|to| ("continue;", to)),
            Some((self.returns, 0)),
        ];
        let (jump, keeps) = self.random.choice(ways.into_iter().flatten().collect::<Vec<_>>()).unwrap();
        let mut text = format!("if ({}) {{\n", self.condition());
        let left_to_the_pass = jump == self.returns && self.random.u8(..3) == 0;
        let open = self.open.clone();
        loop {
            if self.random.bool() {
                text += &self.store(None);
            }
            if self.uses_guards || left_to_the_pass || self.open.len() == keeps {
                break;
            }
            text += &format!("leave(\"{}\");\n", self.open.pop().unwrap());
        }
        self.open = open;
        text + jump + "\n}\n"
    }

    fn call(&mut self) -> String {
        let (callee, first_row) = (self.random.choice(self.callees).unwrap(), self.stores.len());
        let inside = |store: &Store| Store { scopes: [&self.open[..], &store.scopes].concat(), ..store.clone() };
        self.stores.extend(callee.stores.iter().map(inside));
        format!("v = {}(out + {first_row} * 64, in, n, v);\n", callee.name)
    }
}
