//! `setup`, which builds the plugin for the user's compiler, and `install`, which `make install` runs.

use std::path::PathBuf;
use std::process::ExitCode;

use sqtt_setup::{Build, Compiler, install, quote};

use crate::flags::CompilerArgs;
use crate::{manual, output};

const EXAMPLES: &str = "Examples:
  sqtt-markers setup
  sqtt-markers setup --compiler /opt/rocm-6.4.3/bin/hipcc

Each compiler gets its own folder under $XDG_DATA_HOME/sqtt-markers (by default ~/.local/share/sqtt-markers).
The build needs cargo, a C++ compiler, and the development files of the compiler's LLVM.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    compiler: CompilerArgs,
    /// The llvm-config of that compiler's LLVM [default: the one beside its clang]
    #[arg(long, value_name = "PROGRAM")]
    llvm_config: Option<PathBuf>,
    /// Build in this folder and keep it, which makes the next setup quicker
    #[arg(long, value_name = "FOLDER")]
    build_dir: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let compiler = Compiler::find(args.compiler.compiler.as_deref())?;
    output::note(format_args!("building for {}: {}", compiler.command.display(), compiler.banner));
    let build = Build::run(&compiler, args.llvm_config.as_deref(), args.build_dir.as_deref())?;
    let (installation, cmake) = install::for_compiler(&compiler, &build.libraries, &manual::data_files()?)?;
    let command = compiler.command.to_string_lossy();
    let command = quote(&command);
    let choice = args.compiler.compiler.as_ref().map(|_| format!(" --compiler {command}")).unwrap_or_default();
    output::emit(None, |out| {
        writeln!(out, "Plugin         {}", installation.plugin().display())?;
        writeln!(out, "ROCTx library  {}", installation.roctx_library().display())?;
        writeln!(out, "Headers        {}", installation.headers.display())?;
        writeln!(out, "CMake package  {}\n", cmake.display())?;
        writeln!(out, "Check it:    sqtt-markers doctor{choice}")?;
        writeln!(out, "Build with:  {command} $(sqtt-markers flags{choice}) app.cpp -o app")
    })?;
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct InstallArgs {
    /// The folder that gets bin, lib, include and share
    prefix: PathBuf,
}

pub fn install(args: &InstallArgs) -> anyhow::Result<ExitCode> {
    install::into_prefix(&args.prefix, &manual::data_files()?)?;
    Ok(ExitCode::SUCCESS)
}
