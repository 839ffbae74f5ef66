//! The user's HIP compiler, and the LLVM behind it.

use std::env;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, quote};

const LLVM_MAJORS: RangeInclusive<u32> = 19..=23;
const NAME_ANOTHER: &str = "Install ROCm 6.4 or later, or name a hipcc or clang++ of LLVM 19 to 23 with --compiler.";

/// A hipcc or a clang that the plugin can be built for.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// How it is started.
    pub command: PathBuf,
    /// Its line of `--version`, such as `AMD clang version 20.0.0git (...)`.
    pub banner: String,
    /// LLVM's version, such as `22.1.8` or `20.0.0git`.
    pub version: String,
    /// The folder of the real clang.
    bin: PathBuf,
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// What a program prints for one argument, or why it printed nothing.
fn ask(program: &Path, argument: impl AsRef<OsStr>) -> Result<String, String> {
    let done = Command::new(program).arg(argument).output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    // Some hipcc print their version, and then fail to link nothing.
    if done.stdout.is_empty() { Err(text(&done.stderr)) } else { Ok(text(&done.stdout)) }
}

impl Compiler {
    /// The named compiler; otherwise `$HIPCXX`, the `hipcc` on `PATH`, or the one in `$ROCM_PATH` or `/opt/rocm`.
    pub fn find(named: Option<&Path>) -> Result<Self, Error> {
        let in_rocm = || variable("ROCM_PATH").unwrap_or("/opt/rocm".into()).join("bin/hipcc");
        let command = (named.map(Path::to_owned))
            .or_else(|| variable("HIPCXX"))
            .or_else(|| on_path("hipcc"))
            .or_else(|| Some(in_rocm()).filter(|hipcc| hipcc.is_file()))
            .ok_or_else(|| Error::fixable("no hipcc on PATH, in $ROCM_PATH or in /opt/rocm", NAME_ANOTHER))?;
        let refuse = |why: String| Error::fixable(format!("{} {why}", command.display()), NAME_ANOTHER);
        let text = ask(&command, "--version").map_err(|error| refuse(format!("does not run: {error}")))?;
        let compiler =
            Self::from_version_text(&command, &text).ok_or_else(|| refuse("is not based on clang".into()))?;
        if !LLVM_MAJORS.contains(&compiler.major()) {
            return Err(refuse(format!("uses LLVM {}, and the plugin builds for LLVM 19 to 23", compiler.version)));
        }
        Ok(compiler)
    }

    fn from_version_text(command: &Path, text: &str) -> Option<Self> {
        let (banner, (_, rest)) = text.lines().find_map(|line| Some((line, line.split_once("clang version ")?)))?;
        let version = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next()?;
        let bin = Path::new(text.lines().find_map(|line| line.strip_prefix("InstalledDir: "))?);
        let bin = bin.canonicalize().unwrap_or(bin.to_owned());
        Some(Self { command: command.to_owned(), banner: banner.to_owned(), version: version.to_owned(), bin })
    }

    /// LLVM's major version.
    pub fn major(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// A folder name for this build of LLVM. AMD's releases can share a version, but not a banner.
    pub(crate) fn key(&self) -> String {
        let identity = [self.banner.as_bytes(), self.bin.as_os_str().as_encoded_bytes()].concat();
        format!("llvm-{}-{:08x}", self.version, crc32fast::hash(&identity))
    }

    /// The command that builds the plugin for this compiler.
    pub(crate) fn setup_command(&self) -> String {
        format!("sqtt-markers setup --compiler {}", quote(&self.command.to_string_lossy()))
    }

    /// The folder of this compiler's LLVM, by the named `llvm-config` or else the one beside clang.
    pub(crate) fn llvm_prefix(&self, llvm_config: Option<&Path>) -> Result<PathBuf, Error> {
        let llvm_config = llvm_config.map_or_else(|| self.bin.join("llvm-config"), Path::to_owned);
        let refuse = |problem: String| {
            let fix = format!(
                "Install the development files of this compiler's LLVM (ROCm: rocm-llvm-dev; Debian: llvm-{}-dev; \
                 conda-forge: llvmdev), or name its llvm-config with --llvm-config.",
                self.major()
            );
            Error::fixable(format!("{}: {problem}", llvm_config.display()), fix)
        };
        let version = ask(&llvm_config, "--version").map_err(refuse)?;
        if !version.split('.').take(2).eq(self.version.split('.').take(2)) {
            return Err(refuse(format!("it is for LLVM {version}, and the compiler uses LLVM {}", self.version)));
        }
        let headers = ask(&llvm_config, "--includedir").map_err(refuse)?;
        if !Path::new(&headers).join("llvm/Passes/PassBuilder.h").is_file() {
            return Err(refuse(format!("LLVM's headers are not in {headers}")));
        }
        ask(&llvm_config, "--prefix").map(PathBuf::from).map_err(refuse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rocm(release: &str) -> Compiler {
        let text = format!(
            "HIP version: 7.0.1-0\nAMD clang version 20.0.0git (llvm-project roc-{release})\nInstalledDir: /none/bin\n"
        );
        Compiler::from_version_text("hipcc".as_ref(), &text).unwrap()
    }

    #[test]
    fn two_rocm_releases_of_one_llvm_version_are_told_apart() {
        assert_eq!((rocm("7.0.0").version.as_str(), rocm("7.0.0").major()), ("20.0.0git", 20));
        assert_ne!(rocm("7.0.0").key(), rocm("7.1.0").key());
    }
}
