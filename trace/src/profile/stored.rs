//! The JSON of a profile: what `report --format json` writes, and `report` and `diff` read back.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize, Serializer};

use super::{Basis, Kernel, Point, Problem, ProblemKind, Profile, Scope, ScopeKind};

/// The `format` key of a saved report.
pub const FORMAT: &str = "sqtt-markers-report";
const VERSION: u32 = 1;

/// Why a saved report could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoredError {
    /// The bytes are not the JSON of a report.
    #[error("not a valid saved report: {0}")]
    Json(#[from] serde_json::Error),
    /// The JSON belongs to something else.
    #[error("not a saved report: its format is {0:?}, not {FORMAT:?}")]
    Format(String),
    /// A later release wrote it.
    #[error("the report has version {0}, and this release reads version {VERSION}: update sqtt-markers")]
    Version(u32),
    /// Its rows contradict each other.
    #[error("not a valid saved report: {0}")]
    Inconsistent(String),
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Document<'a> {
    complete: bool,
    basis: Basis,
    synthetic: bool,
    problems: Cow<'a, [Problem]>,
    notes: Cow<'a, [String]>,
    kernels: Vec<KernelRow<'a>>,
    scopes: Vec<Placed<'a, Figures<'a>>>,
    points: Vec<Placed<'a, Cow<'a, Point>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<Cow<'a, crate::host::Host>>,
}

#[derive(Serialize, Deserialize)]
struct KernelRow<'a> {
    #[serde(flatten)]
    kernel: Cow<'a, Kernel>,
    root: Figures<'a>,
}

#[derive(Serialize, Deserialize)]
struct Placed<'a, T> {
    kernel: Cow<'a, str>,
    path: Vec<Cow<'a, str>>,
    #[serde(flatten)]
    row: T,
}

#[derive(Serialize, Deserialize)]
struct Figures<'a> {
    #[serde(flatten)]
    amounts: Amounts,
    #[serde(default)]
    share: f64,
    #[serde(flatten)]
    scope: Cow<'a, Scope>,
}

/// The keys carry the unit, so that no script takes samples for cycles.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a scope lacks whole numbers for total_cycles and self_cycles")]
enum Amounts {
    Cycles { total_cycles: u64, self_cycles: u64 },
    Samples { total_samples: u64, self_samples: u64 },
}

impl<'a> Figures<'a> {
    fn new(basis: Basis, kernel: &Kernel, scope: &'a Scope) -> Self {
        let amounts = match basis {
            Basis::Samples => Amounts::Samples { total_samples: scope.total, self_samples: scope.own },
            _ => Amounts::Cycles { total_cycles: scope.total, self_cycles: scope.own },
        };
        Self { amounts, share: kernel.share(scope.total), scope: Cow::Borrowed(scope) }
    }

    fn into_scope(self, name: &str, depth: usize) -> Scope {
        let (Amounts::Cycles { total_cycles: total, self_cycles: own }
        | Amounts::Samples { total_samples: total, self_samples: own }) = self.amounts;
        Scope { name: name.to_owned(), depth, total, own, ..self.scope.into_owned() }
    }
}

impl<'a, T> Placed<'a, T> {
    fn new(kernel: &'a Kernel, path: &[&'a str], row: T) -> Self {
        Self { kernel: Cow::Borrowed(&kernel.name), path: path.iter().copied().map(Cow::Borrowed).collect(), row }
    }
}

impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            header: Header,
            #[serde(flatten)]
            document: Document<'a>,
        }
        let mut document = Document {
            complete: self.is_complete(),
            basis: self.basis,
            synthetic: self.synthetic,
            problems: Cow::Borrowed(&self.problems),
            notes: Cow::Borrowed(&self.notes),
            kernels: Vec::new(),
            scopes: Vec::new(),
            points: Vec::new(),
            host: self.host.as_ref().map(Cow::Borrowed),
        };
        for kernel in &self.kernels {
            let figures = |scope| Figures::new(self.basis, kernel, scope);
            document.kernels.push(KernelRow { kernel: Cow::Borrowed(kernel), root: figures(kernel.root()) });
            for (path, scope) in kernel.paths() {
                if scope.kind != ScopeKind::Waves {
                    document.scopes.push(Placed::new(kernel, &path, figures(scope)));
                }
                let points = scope.points.iter().map(|point| Placed::new(kernel, &path, Cow::Borrowed(point)));
                document.points.extend(points);
            }
        }
        Whole { header: Header { format: FORMAT.to_owned(), version: VERSION }, document }.serialize(serializer)
    }
}

impl Profile {
    /// Reads a saved report, with or without a byte order mark. [`Serialize`] writes one.
    pub fn from_json(json: &[u8]) -> Result<Self, StoredError> {
        let json = crate::file::without_bom(json);
        match serde_json::from_slice(json)? {
            Header { format, .. } if format != FORMAT => return Err(StoredError::Format(format)),
            Header { version, .. } if version != VERSION => return Err(StoredError::Version(version)),
            _ => {}
        }
        let mut document: Document = serde_json::from_slice(json)?;
        if document.complete && !document.problems.is_empty() {
            return Err(StoredError::Inconsistent("`complete` contradicts `problems`".to_owned()));
        }
        if !document.complete && document.problems.is_empty() {
            let (file, message) = ("the saved report".to_owned(), "it is marked as incomplete".to_owned());
            document.problems.to_mut().push(Problem { file, kind: ProblemKind::Other, count: 1, message });
        }
        Ok(Self {
            basis: document.basis,
            synthetic: document.synthetic,
            problems: document.problems.into_owned(),
            notes: document.notes.into_owned(),
            host: document.host.map(Cow::into_owned),
            kernels: kernels(document.basis, document.kernels, document.scopes, document.points)
                .map_err(StoredError::Inconsistent)?,
            ..Self::default()
        })
    }
}

/// Puts the flat rows back into trees. The rows may be in any order.
fn kernels(
    basis: Basis,
    rows: Vec<KernelRow>,
    mut scopes: Vec<Placed<Figures>>,
    points: Vec<Placed<Cow<Point>>>,
) -> Result<Vec<Kernel>, String> {
    let mut tree = super::Tree::<String, Scope>::default();
    let mut places = HashMap::new();
    let mut kernels = Vec::new();
    for KernelRow { kernel, root } in rows {
        let id = tree.node(None, kernel.name.clone());
        if places.insert((Cow::Owned(kernel.name.clone()), Vec::new()), id).is_some() {
            return Err(format!("the kernel {:?} is listed twice", kernel.name));
        }
        tree[id].value = root.into_scope(&kernel.name, 0);
        kernels.push(kernel.into_owned());
    }
    scopes.sort_by_key(|scope| scope.path.len());
    for Placed { kernel, path, row } in scopes {
        let Some((name, above)) = path.split_last() else { continue };
        let described = || format!("the scope {path:?} of {kernel:?}");
        let parent = places.get(&(kernel.clone(), above.to_vec()));
        let id = tree.node(Some(*parent.ok_or_else(|| format!("{} has no parent", described()))?), name.to_string());
        tree[id].value = row.into_scope(name, path.len());
        if places.insert((kernel.clone(), path.clone()), id).is_some() {
            return Err(format!("{} is listed twice", described()));
        }
    }
    for Placed { kernel, path, row } in points {
        let id = places.get(&(kernel, path)).ok_or_else(|| format!("the point {:?} has no scope", row.name))?;
        tree[*id].value.points.push(row.into_owned());
    }
    let mut root = 0;
    for (id, depth) in tree.preorder() {
        // The roots were made first, in the kernels' order.
        root = if depth == 0 { id.0 as usize } else { root };
        let (kernel, scope) = (&mut kernels[root], std::mem::take(&mut tree[id].value));
        if scope.by_dispatch.iter().any(|part| part.dispatch >= kernel.dispatches.len()) {
            return Err(format!("the scope {:?} names a dispatch that {:?} lacks", scope.name, kernel.name));
        }
        // `report` shows the total and `diff` compares its parts. Samples can lack a dispatch, but no wave does.
        let parts = scope.by_dispatch.iter().fold(0, |sum: u64, part| sum.saturating_add(part.total));
        if basis == Basis::Markers && parts != scope.total {
            return Err(format!(
                "the total of {:?} in {:?} is not the sum of its by_dispatch",
                scope.name, kernel.name
            ));
        }
        kernel.scopes.push(scope);
    }
    Ok(kernels)
}
