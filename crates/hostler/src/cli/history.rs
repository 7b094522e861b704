//! `hostler threads`, `show`, `diff` and `log`.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use hostler::ThreadFilter;
use hostler_protocol::{EventBody, Thread, ThreadStatus, TurnId};
use serde::Deserialize;
use serde_json::json;

use super::args::{LogArgs, ThreadsArgs};
use super::exit::{Result, Stop};
use super::present::new_view;
use super::{Context, resolve_folder};
use crate::view::{Detail, Line, Stream, figures, patch, reports, request};

/// In a long log, a closed stdout is noticed after this many events.
const EVENTS_PER_FLUSH: u64 = 4096;

pub(super) async fn threads(context: &mut Context, args: ThreadsArgs) -> Result<()> {
    // A folder that is gone may still have threads.
    let (folder, unusable) = match args.folder.map(|it| (resolve_folder(Some(&it)), it)) {
        None => (None, None),
        Some((Ok(folder), _)) => (Some(folder), None),
        Some((Err(stop), named)) => (Some(last_known_path(&named)), Some(stop)),
    };
    let limit = args.limit as usize;
    let filter = ThreadFilter::default()
        .with_cwd(folder)
        .with_thread_key(args.thread_key.clone())
        .with_archived(args.archived)
        .with_limit(limit.saturating_add(1));
    let mut threads = context.client.threads(&filter).await?;
    if let Some(stop) = unusable.filter(|_| threads.is_empty()) {
        return Err(stop);
    }
    let has_more = threads.len() > limit;
    threads.truncate(limit);
    let lines = reports::threads(&threads, figures::now(), context.screen.width());
    context.print(&threads, if threads.is_empty() { &[] } else { &lines })?;
    if has_more {
        context.screen.say(&Line::remark("There are older threads; --limit shows more."));
    } else if threads.is_empty() && !context.json {
        context.screen.say(&Line::remark(match args.thread_key {
            Some(_) => "No thread in this list has that key.",
            None => "No threads yet; `hostler run` starts one.",
        }));
    }
    Ok(())
}

/// Absolute, with links resolved in the part that still exists.
fn last_known_path(named: &Path) -> PathBuf {
    let path = std::path::absolute(named).unwrap_or(named.to_owned());
    let resolved = path.ancestors().find_map(|kept| {
        Some(kept.canonicalize().ok()?.join(path.strip_prefix(kept).ok()?).components().collect())
    });
    resolved.unwrap_or(path)
}

pub(super) async fn show(context: &mut Context, id: &str) -> Result<()> {
    let thread = context.client.thread(&context.client.find_thread(id).await?).await?;
    if context.json {
        return context.print(&thread, &[]);
    }
    // As `rewind` and `fork` count them, and then the one that runs.
    let mut turns = context.client.past_turns(&thread.id).await?;
    let current = context.client.current_turn(&thread.id).await?.map(|turn| turn.id);
    turns.extend(current.filter(|it| thread.status != ThreadStatus::Idle && !turns.contains(it)));
    context.print(&thread, &reports::thread(&thread, turns.len(), figures::now()))?;
    conversation(context, &thread, &turns).await
}

/// Turns that were rewound are left out.
async fn conversation(context: &mut Context, thread: &Thread, turns: &[TurnId]) -> Result<()> {
    let mut view = new_view(context, Detail::Full, &thread.id, &thread.settings.cwd);
    view.show_prompts();
    let Context { client, screen, .. } = context;
    let mut events = client.events(&thread.id, 0).await?;
    let numbers: HashMap<_, _> = turns.iter().zip(1..).collect();
    let mut rewound = HashSet::new();
    screen.line(Stream::Out, &Line::default());
    while let Some(logged) = events.next_logged()?.filter(|it| it.event.seq <= thread.last_seq) {
        let event = logged.event;
        if let (EventBody::TurnStarted(_), Some(turn)) = (&event.body, &event.turn) {
            match numbers.get(turn) {
                Some(number) => view.aside(vec![reports::turn_heading(*number)]),
                None => drop(rewound.insert(turn.clone())),
            }
        }
        view.handle(&event);
        let rows = view.take_rows();
        if !event.turn.is_some_and(|turn| rewound.contains(&turn)) {
            rows.iter().for_each(|(_, row)| screen.line(Stream::Out, row));
        }
    }
    view.settle();
    view.take_rows().iter().for_each(|(_, row)| screen.line(Stream::Out, row));
    screen.lines(Stream::Out, &view.running_tools());
    for open in &thread.requests {
        screen.line(Stream::Out, &Line::default());
        screen.lines(Stream::Out, &view.describe(open, screen.width()));
        screen.lines(Stream::Out, &request::how_to_answer(&thread.id, open));
    }
    screen.lines(Stream::Out, &view.waiting_input());
    Ok(())
}

pub(super) async fn diff(context: &mut Context, id: &str) -> Result<()> {
    let thread = context.client.thread(&context.client.find_thread(id).await?).await?;
    let diff = context.client.diff(&thread.id).await?;
    let (text, worktree) = (String::from_utf8_lossy(&diff), &thread.settings.worktree);
    if context.json {
        return context
            .print(&json!({"thread": thread.id, "worktree": worktree, "diff": text}), &[]);
    }
    if diff.is_empty() {
        context.screen.say(&Line::remark(match worktree {
            Some(_) => "Its worktree has no changes.",
            None => {
                "Its agents reported no edits. What commands change shows only with --worktree."
            }
        }));
    }
    if context.screen.is_terminal() {
        patch::lines(&text).for_each(|line| context.screen.line(Stream::Out, &line));
        return Ok(());
    }
    // Byte for byte, so that it applies.
    let mut stdout = std::io::stdout();
    stdout.write_all(&diff).and_then(|()| stdout.flush()).map_err(Stop::writing_stdout)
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
