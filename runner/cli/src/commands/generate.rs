//! `patchlock generate`: files that follow from the one definition of the flags and settings.

use std::{io::Write, process::ExitCode};

use clap::CommandFactory;
use patchlock_batch::{BatchFile, Summary};
use patchlock_launcher::Settings;
use patchlock_protocol::Failure;
use schemars::schema_for;

use crate::Cli;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    file: File,
}

#[derive(clap::Subcommand)]
enum File {
    /// Completions for a shell
    Completions { shell: clap_complete::Shell },
    /// The man page, with every command
    Man,
    /// A JSON Schema, for editors
    Schema { of: Schema },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Schema {
    /// .patchlock.yml
    Config,
    /// A batch file
    Batch,
    /// A batch's summary.json
    Summary,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut text = Vec::new();
    match args.file {
        File::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "patchlock", &mut text);
        }
        File::Man => manual(&mut text).map_err(Failure::internal)?,
        File::Schema { of } => {
            let schema = match of {
                Schema::Config => schema_for!(Settings),
                Schema::Batch => schema_for!(BatchFile),
                Schema::Summary => schema_for!(Summary),
            };
            text = format!("{:#}\n", schema.as_value()).into_bytes();
        }
    }
    std::io::stdout().write_all(&text).map_err(Failure::internal)?;
    Ok(ExitCode::SUCCESS)
}

fn manual(page: &mut Vec<u8>) -> std::io::Result<()> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let top = clap_mangen::Man::new(program.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;

    let mut commands: Vec<_> = program.get_subcommands().collect();
    commands.reverse();
    while let Some(command) = commands.pop() {
        if command.is_hide_set() {
            continue;
        }
        let (man, mut sections) = (clap_mangen::Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut sections)?;
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        // Each command is a section of the one page, and its own sections go a level down.
        writeln!(page, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
        page.extend(String::from_utf8_lossy(&sections).replace("\n.SH ", "\n.SS ").bytes());
        commands.extend(command.get_subcommands().collect::<Vec<_>>().into_iter().rev());
    }
    Ok(())
}
