//! `hostler usage`.

use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostler_protocol::{Timestamp, UsageGroup};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Context;
use super::exit::Result;
use crate::view::usage;

#[derive(Args)]
pub(super) struct UsageArgs {
    /// What to add up by
    #[arg(long, default_value = "day", value_parser = PossibleValuesParser::new(UsageGroup::NAMES).map(UsageGroup::from))]
    by: UsageGroup,
    /// Count from this date, as in 2026-01-31, or from this long ago, as in 7d
    #[arg(long, value_name = "WHEN", value_parser = past_time)]
    since: Option<Timestamp>,
}

pub(super) async fn usage(context: &mut Context, UsageArgs { by, since }: UsageArgs) -> Result<()> {
    let totals = context.client.usage(by.clone(), since).await?;
    context.print(&totals, &usage::totals(&by, &totals, context.screen.width()))
}

pub(super) fn past_time(text: &str) -> Result<Timestamp, &'static str> {
    let midnight = |date: Date| Some(date.to_zoned_datetime(TimeZone::system()).ok()?.timestamp());
    let ago = |length: Duration| jiff::Timestamp::now().checked_sub(length).ok();
    let time =
        text.parse().ok().and_then(midnight).or_else(|| ago(humantime::parse_duration(text).ok()?));
    time.map(Timestamp::from).ok_or("write a date, as in 2026-01-31, or a length of time, as in 7d")
}
