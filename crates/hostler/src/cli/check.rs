//! `hostler check`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use hostler_check::{Bench, Recording, Results, Selection};
use hostler_host::specimen::Specimen;

use super::Context;
use super::exit::{Exit, Result, Stop};
use super::signals::Interrupt;
use crate::view::{self, Line};

const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Args)]
pub(super) struct CheckArgs {
    /// The provider, or PROVIDER:MODEL
    provider: String,
    /// Check only this rule or group of rules
    #[arg(long = "rule", value_name = "NAME", value_delimiter = ',')]
    rules: Vec<String>,
    /// Also write the verdicts to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Save all that passes to this file, without secrets
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Judge this recording, and start nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "own_model", "timeout"])]
    replay: Option<PathBuf>,
    /// Use the provider's own endpoint and key, which may cost money
    #[arg(long)]
    own_model: bool,
    /// How long to wait for any one step
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = timeout)]
    timeout: Duration,
}

fn timeout(text: &str) -> Result<Duration, String> {
    let timeout = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let is_sane = (Duration::from_secs(1)..=MAX_TIMEOUT).contains(&timeout);
    is_sane.then_some(timeout).ok_or_else(|| "give between 1s and 1h".to_owned())
}

pub(super) async fn check(context: &mut Context, args: CheckArgs) -> Result<Exit> {
    let rules = Selection::of(args.rules)?;
    let specimen = Specimen::find(&context.client, &args.provider)?;
    let recording = match &args.replay {
        Some(file) => Recording::read(file)?,
        None => {
            let (patience, own_model) = (args.timeout, args.own_model);
            let bench = Bench { specimen: &specimen, rules: &rules, patience, own_model };
            if !context.json {
                let start = view::check::start(&specimen.name, bench.is_scripted());
                context.screen.say(&Line::remark(&start));
            }
            match Interrupt::listen()?.or(bench.run()).await {
                Some(recording) => recording?,
                None => return Ok(Exit::Cancelled),
            }
        }
    };
    let results = Results::judge(&specimen, &recording, &rules);
    // The verdicts are shown even if a file cannot be written, and the reverse.
    let printed = context.print(&results, &view::check::results(&results));
    if let Some(file) = &args.record {
        recording.write(file)?;
    }
    if let Some(file) = &args.junit {
        let failed = |error| Stop::could_not(&format!("write {}", file.display()), &error);
        std::fs::write(file, results.to_junit()).map_err(failed)?;
    }
    match printed {
        Ok(()) | Err(Stop::OutputClosed) if results.failed > 0 || results.passed == 0 => {
            Ok(Exit::Failed)
        }
        printed => printed.map(|()| Exit::Success),
    }
}
