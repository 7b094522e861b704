//! `hostler threads`, `show` and `log`.

use hostler::ThreadFilter;
use hostler_protocol::{EventBody, Thread, TurnId};
use serde::Deserialize;

use super::args::{LogArgs, ThreadsArgs};
use super::exit::Result;
use super::{Context, resolve_folder};
use crate::view::{Detail, Line, Stream, TurnView, figures, reports, request};

/// In a long log, a closed stdout is noticed after this many events.
const EVENTS_PER_FLUSH: u64 = 4096;

pub(super) async fn threads(context: &mut Context, args: ThreadsArgs) -> Result<()> {
    let folder = args.folder.map(|folder| resolve_folder(Some(&folder))).transpose()?;
    let limit = args.limit as usize;
    let filter = ThreadFilter::default()
        .with_cwd(folder)
        .with_archived(args.archived)
        .with_limit(limit.saturating_add(1));
    let mut threads = context.client.threads(&filter).await?;
    let has_more = threads.len() > limit;
    threads.truncate(limit);
    let lines = reports::threads(&threads, figures::now(), context.screen.width());
    context.print(&threads, if threads.is_empty() { &[] } else { &lines })?;
    if has_more {
        context.screen.say(&Line::remark("There are older threads; --limit shows more."));
    } else if threads.is_empty() && !context.json {
        context.screen.say(&Line::remark("No threads yet; `hostler run` starts one."));
    }
    Ok(())
}

pub(super) async fn show(context: &mut Context, id: &str) -> Result<()> {
    let thread = context.client.thread(&context.client.find_thread(id).await?).await?;
    context.print(&thread, &reports::thread(&thread, figures::now()))?;
    if context.json { Ok(()) } else { conversation(context, &thread).await }
}

async fn conversation(context: &mut Context, thread: &Thread) -> Result<()> {
    let Context { client, screen, .. } = context;
    let width = screen.width();
    let mut view = TurnView::new(Detail::Full, &thread.settings.cwd, width).with_prompt();
    let mut events = client.events(&thread.id, 0).await?;
    let mut queued: Vec<(Option<TurnId>, String)> = Vec::new();
    screen.line(Stream::Out, &Line::default());
    while let Some(logged) = events.next_logged()?.filter(|it| it.event.seq <= thread.last_seq) {
        let event = logged.event;
        match &event.body {
            EventBody::TurnQueued(turn) => {
                queued.push((event.turn.clone(), turn.input.clone().unwrap_or_default()));
            }
            EventBody::TurnStarted(_) | EventBody::TurnEnded(_) => {
                queued.retain(|(turn, _)| *turn != event.turn);
            }
            _ => {}
        }
        view.handle(&event);
        view.take_rows().iter().for_each(|(_, row)| screen.line(Stream::Out, row));
    }
    view.settle();
    view.take_rows().iter().for_each(|(_, row)| screen.line(Stream::Out, row));
    screen.lines(Stream::Out, &view.running_tools());
    for open in &thread.requests {
        let item = view.review(open);
        let blob_path = |blob: &_| client.blob_path(&thread.id, blob);
        screen.line(Stream::Out, &Line::default());
        let rows = request::describe(open, item.as_ref(), &thread.settings.cwd, blob_path, width);
        screen.lines(Stream::Out, &rows);
        screen.lines(Stream::Out, &request::how_to_answer(&thread.id, open));
    }
    for (_, prompt) in &queued {
        screen.line(Stream::Out, &reports::queued(prompt, width));
    }
    Ok(())
}

pub(super) async fn log(context: &mut Context, args: LogArgs) -> Result<()> {
    #[derive(Default, Deserialize)]
    struct Named {
        r#type: String,
    }

    let thread = context.client.find_thread(&args.id).await?;
    let mut events = context.client.events(&thread, args.after).await?;
    let width = context.screen.width();
    for count in 1_u64.. {
        let logged = events.next_logged()?;
        if logged.is_none() || count % EVENTS_PER_FLUSH == 0 {
            context.flush()?;
        }
        let logged = match logged {
            Some(logged) => logged,
            None if args.follow => events.next().await?,
            None => break,
        };
        if context.json {
            context.screen.json(&logged.json);
        } else {
            let name = serde_json::from_str::<Named>(&logged.json).unwrap_or_default().r#type;
            context.screen.line(Stream::Out, &reports::event(&logged.event, &name, width));
        }
    }
    Ok(())
}
