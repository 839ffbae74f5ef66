//! `man` and `completions`: both are made from the arguments' definitions.

use std::io;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use sqtt_setup::install::DataFile;

use crate::{Cli, output};

const NAME: &str = "sqtt-markers";

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell to print the script for
    shell: Shell,
}

pub fn completions(args: &CompletionsArgs) -> anyhow::Result<ExitCode> {
    output::emit(None, |out| out.write_all(&completion_script(args.shell)))?;
    Ok(ExitCode::SUCCESS)
}

pub fn man() -> anyhow::Result<ExitCode> {
    output::emit(None, |out| Man::new(Cli::command().disable_help_subcommand(true)).render(out))?;
    Ok(ExitCode::SUCCESS)
}

fn completion_script(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), NAME, &mut script);
    // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and then completes no command's options.
    String::from_utf8_lossy(&script).replace("sqtt__subcmd__markers", "sqtt__markers").into_bytes()
}

/// A manual page for the program and for each command, and completions where each shell looks for them.
pub fn data_files() -> io::Result<Vec<DataFile>> {
    let mut files = vec![
        (format!("bash-completion/completions/{NAME}"), completion_script(Shell::Bash)),
        (format!("fish/vendor_completions.d/{NAME}.fish"), completion_script(Shell::Fish)),
        (format!("zsh/site-functions/_{NAME}"), completion_script(Shell::Zsh)),
    ];
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    for command in [&program].into_iter().chain(program.get_subcommands().filter(|command| !command.is_hide_set())) {
        let (page, mut text) = (Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        files.push((format!("man/man1/{}", page.get_filename()), text));
    }
    Ok(files)
}
