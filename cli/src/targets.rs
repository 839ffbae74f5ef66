//! The `--target` argument of the commands that read programs.

use sqtt_trace::program::TargetFilter;

#[derive(Default, clap::Args)]
pub struct TargetArgs {
    /// Only these targets, such as gfx942 or gfx90a:xnack-
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<String>,
}

impl TargetArgs {
    pub fn filter(&self) -> TargetFilter {
        TargetFilter::new(&self.targets)
    }
}
