//! `planlint check`.

use super::Status;
use super::inputs::Inputs;
use super::outputs::Outputs;
use super::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> Status {
    let outcome = args.inputs.check(&args.settings.checker()?);
    args.outputs.write(&outcome)
}
