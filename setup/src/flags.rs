//! The flags of a build with markers.

use std::borrow::Cow;
use std::path;

use serde::Serialize;
use sqtt_format::Options;
use sqtt_format::options::{Mode, Settings};
use sqtt_trace::file::Bytes;

use crate::{Error, Installation};

/// The setting that names the ID file. It changes no code, so it is not among the options' specifications.
pub const IDS_FILE: &str = "SQTT_IDS_FILE";
/// Puts `SQTT_OPTIONS` and `SQTT_PLUGIN_CHECKSUM` into the preprocessed source.
const OPTIONS_HEADER: &str = "sqtt_options.h";

/// What a compile and a link need.
#[derive(Clone, Debug, Serialize)]
pub struct Flags {
    /// For each compile of HIP source.
    pub compile: Vec<String>,
    /// For the link.
    pub link: Vec<String>,
    /// For a link by the HIP compiler under `-fgpu-rdc`, which is where the machine code is then generated.
    pub device_link: Vec<String>,
}

impl Flags {
    /// The flags for these options. With `roctx`, the program gets its ROCTx from `libsqttroctx.so`.
    pub fn new(installation: &Installation, settings: &Settings, roctx: bool) -> Result<Self, Error> {
        let mode = Options::from_settings(settings)?.mode;
        let plugin = installation.plugin();
        let checksum = crc32fast::hash(&Bytes::map(&plugin).map_err(Error::at(&plugin))?);
        let mut compile = vec![
            format!("-fpass-plugin={}", plugin.display()),
            format!("-I{}", installation.headers.display()),
            "-include".to_owned(),
            OPTIONS_HEADER.to_owned(),
            "-DSQTT_ENABLED=1".to_owned(),
            format!("-DSQTT_PLUGIN_CHECKSUM={checksum:#010x}"),
        ];
        compile.extend(options_definition(settings)?);
        let load = format!("--load-pass-plugin={}", plugin.display());
        // A command that links no device code would warn of it.
        let device_link = ["--start-no-unused-arguments", "-Xoffload-linker", &load, "--end-no-unused-arguments"];
        let device_link = Vec::from(device_link.map(str::to_owned));
        if mode == Mode::Map {
            compile.push("-gline-tables-only".to_owned());
            // With clang's new offload driver even `-c` generates the machine code in the linker.
            compile.extend_from_slice(&device_link);
        }
        let mut link = Vec::new();
        if roctx {
            let libraries = installation.libraries.display();
            compile.push(format!("-I{}", installation.roctx_headers.display()));
            link.push(format!("-L{libraries}"));
            link.push(format!("-Wl,-rpath,{libraries}"));
            // The flags usually come before the objects, where a linker that drops unneeded libraries would lose it.
            link.extend(["-Wl,--push-state,--no-as-needed", "-lsqttroctx", "-Wl,--pop-state"].map(str::to_owned));
        }
        Ok(Self { compile, link, device_link })
    }
}

/// The `NAME=VALUE` lines as a list of bytes. Any value, a regular expression included, then passes
/// through shells, make, hipcc and the preprocessor unchanged.
fn options_definition(settings: &Settings) -> Result<Option<String>, Error> {
    let mut lines = String::new();
    for (name, value) in settings.iter().filter(|(_, value)| !value.is_empty()) {
        // A build system runs each compile in a folder of its own choosing.
        let file = (name == IDS_FILE).then(|| path::absolute(value).map_err(Error::at(value.as_ref()))).transpose()?;
        let value = file.as_ref().map_or(value.into(), |file| file.to_string_lossy());
        if value.contains(['\n', '\r']) {
            return Err(Error::fixable(format!("{name} holds a line break"), "Give the value on one line."));
        }
        lines += &format!("{name}={value}\n");
    }
    let bytes = Vec::from_iter(lines.bytes().map(|byte| byte.to_string()));
    Ok((!bytes.is_empty()).then(|| format!("-DSQTT_OPTIONS={}", bytes.join(","))))
}

/// A word as a POSIX shell must be given it.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=+,./:@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}
