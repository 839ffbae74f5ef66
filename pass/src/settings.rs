//! Gathers the options of one compile: from the environment, then the source, then `-mllvm`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sqtt_format::options::{EMBEDDED_SYMBOL, SPECS, Settings};

use crate::llvm::{self, Module};

const IDS_FILE: &str = "SQTT_IDS_FILE";

/// What the user asked for, before any checks.
#[derive(Serialize, Deserialize)]
pub(crate) struct Given {
    pub(crate) settings: Settings,
    pub(crate) ids_file: Option<PathBuf>,
}

/// AMD's spelling: `SQTT_SCOPE_CU` is `-sqtt-marker-scope-cu`.
fn command_line_name(variable: &str) -> String {
    variable.replacen("SQTT_", "sqtt-marker-", 1).replace('_', "-").to_lowercase()
}

pub(crate) fn command_line_options() -> impl Iterator<Item = String> {
    SPECS.iter().map(|spec| command_line_name(spec.name))
}

/// Reads the options, and removes from the module those that the source carries.
pub(crate) fn take(module: &Module) -> Given {
    let from_environment = |name: &str| Some((name.to_owned(), std::env::var_os(name)?.to_string_lossy().into_owned()));
    let mut settings: Settings = SPECS.iter().filter_map(|spec| from_environment(spec.name)).collect();
    // Taking one replaces another global, the list of those that are kept, so all are found first.
    for global in Vec::from_iter(module.globals().into_iter().filter(|global| global.name().contains(EMBEDDED_SYMBOL)))
    {
        let text = module.take_text_global(global).unwrap_or_default();
        let pairs = text.split(['\n', '\0']).filter_map(|line| line.split_once('='));
        settings.extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    for spec in SPECS {
        if let Some(text) = llvm::option_text(&command_line_name(spec.name)) {
            // A switch on the command line needs no value.
            settings.insert(spec.name.to_owned(), if text.is_empty() { "on".to_owned() } else { text });
        }
    }
    let ids_file = settings.remove(IDS_FILE).map(Into::into).or_else(|| std::env::var_os(IDS_FILE));
    Given { settings, ids_file: ids_file.filter(|path| !path.is_empty()).map(PathBuf::from) }
}

/// Whether the module is known to be a whole device program. clang gives this option unless it
/// makes relocatable device code.
pub(crate) fn is_whole_program() -> bool {
    llvm::option_is_given("amdgpu-internalize-symbols")
}

/// Whether the module is known to be one of several that are linked. Other hosts than clang do not say.
pub(crate) fn is_part_of_program() -> bool {
    let is_clang = |program: PathBuf| program.file_name().is_some_and(|name| name.to_string_lossy().contains("clang"));
    !is_whole_program() && std::env::current_exe().is_ok_and(is_clang)
}
