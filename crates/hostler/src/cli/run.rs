//! `hostler run` and `hostler attach`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hostler::{Accepted, Client, CurrentTurn, OnRequest, ThreadFilter, TurnOptions};
use hostler_protocol::{Budget, OptionInfo, Thread, ThreadSettings};
use serde_json::json;

use super::args::{RequestPolicy, RunArgs};
use super::exit::{Exit, Result, Stop};
use super::follow::{Follow, Role};
use super::signals::Interrupt;
use super::terminal::Terminal;
use super::{Context, ask, input, resolve_folder};
use crate::view::Line;

const DELIVERY_LIMIT: Duration = Duration::from_secs(2);

pub(super) async fn run(context: &mut Context, args: RunArgs) -> Result<Exit> {
    let interrupt = Interrupt::listen()?;
    let terminal = Terminal::open();
    let default_policy = if args.detach { RequestPolicy::Wait } else { RequestPolicy::Ask };
    let policy = args.on_request.unwrap_or(default_policy);
    let options = turn_options(&args, policy, terminal.is_some())?;

    let prepared = interrupt.or(prepare(context, &args, &options, terminal.as_ref())).await;
    let (thread, settings, prompt) = prepared.ok_or(Stop::Interrupted)??;
    let mut folder = settings.cwd.clone();
    let sending = async {
        match thread {
            Some(thread) => context.client.prompt(&thread.id, &prompt, &options).await,
            None => context.client.start(settings, &prompt, &options).await,
        }
    };
    let accepted = unless_interrupted(sending, &interrupt, &context.client).await?;
    if args.worktree || args.thread_key.is_some() {
        // The folder was settled only now.
        let settings = context.client.thread(&accepted.thread).await?.settings;
        if let Some(worktree) = settings.worktree.filter(|_| settings.cwd != folder) {
            let text = format!("Working on the branch {}, in {}", worktree.branch, settings.cwd);
            context.screen.say(&Line::remark(&text));
        }
        folder = settings.cwd;
    }
    if args.detach {
        let ids = json!({"thread": accepted.thread, "turn": accepted.turn});
        context.print(&ids, &[Line::plain(accepted.thread.as_str())])?;
        return Ok(Exit::Success);
    }
    let follow = Follow {
        role: Role::Owner,
        thread: accepted.thread.clone(),
        turn: accepted.turn.clone(),
        after: accepted.after,
        folder,
        policy,
        terminal,
        interrupt,
    };
    follow.until_end(context).await
}

/// A key command may be slow, and is simply dropped. A prompt that is already on its way must be cancelled.
pub(super) async fn unless_interrupted(
    sending: impl Future<Output = hostler::Result<Accepted>>,
    interrupt: &Interrupt,
    client: &Client,
) -> Result<Accepted> {
    let mut sending = std::pin::pin!(sending);
    if let Some(accepted) = interrupt.or(&mut sending).await {
        return Ok(accepted?);
    }
    if let Ok(Ok(accepted)) = tokio::time::timeout(DELIVERY_LIMIT, sending).await {
        client.cancel(&accepted.thread, Some(&accepted.turn)).await?;
    }
    Err(Stop::Interrupted)
}

pub(super) async fn attach(context: &mut Context, id: &str) -> Result<Exit> {
    let id = context.client.find_thread(id).await?;
    let folder = context.client.thread(&id).await?.settings.cwd;
    let Some(CurrentTurn { id: turn, after, .. }) = context.client.current_turn(&id).await? else {
        let hint = format!("start one with `hostler run --thread {id}`");
        return Err(Stop::usage(format!("thread {id} has no turn"), &hint));
    };
    let follow = Follow {
        role: Role::Guest,
        thread: id,
        turn,
        after,
        folder,
        policy: RequestPolicy::Ask,
        terminal: Terminal::open(),
        interrupt: Interrupt::listen()?,
    };
    follow.until_end(context).await
}

pub(super) fn turn_options(
    args: &RunArgs,
    policy: RequestPolicy,
    has_terminal: bool,
) -> Result<TurnOptions> {
    let on_request = match policy {
        RequestPolicy::Deny => OnRequest::Deny,
        RequestPolicy::Ask if !has_terminal && !args.detach => OnRequest::NobodyThere,
        _ => OnRequest::Wait,
    };
    let thinking = args.thinking.clone().map(|value| (OptionInfo::THINKING.to_owned(), value));
    let model_options: BTreeMap<_, _> = args.options.iter().cloned().chain(thinking).collect();
    Ok(TurnOptions::default()
        .with_model_options(model_options)
        .with_files(args.files.clone())
        .with_instructions(args.instructions.clone())
        .with_output_schema(args.output_schema.as_deref().map(input::schema).transpose()?)
        .with_persona(args.persona.clone())
        .with_provider(args.provider.clone())
        .with_model(args.model.clone())
        .with_mode(args.mode.clone())
        .with_base_url(args.base_url.clone())
        .with_key_env(args.key_env.clone())
        .with_allow(args.allow.clone())
        .with_deny(args.deny.clone())
        .with_pass_env(args.pass_env.clone())
        .with_fallback(args.fallback.clone())
        .with_wait_for_quota(args.wait_for_quota)
        .with_budget(Budget::default().with_usd(args.budget_usd).with_tokens(args.budget_tokens))
        .with_delegation((args.delegation || args.no_delegation).then_some(args.delegation))
        .with_thread_key(args.thread_key.clone())
        .with_worktree(args.worktree)
        .with_trust(args.trust)
        .with_timeout(args.timeout)
        .with_on_request(on_request)
        .with_detach(args.detach))
}

/// All that comes before the turn. Mistakes are found before anything is waited for.
async fn prepare(
    context: &mut Context,
    args: &RunArgs,
    options: &TurnOptions,
    terminal: Option<&Terminal>,
) -> Result<(Option<Thread>, ThreadSettings, String)> {
    let client = &context.client;
    let (thread, folder) = locate(client, args).await?;
    let settings = client.settings(&folder, thread.as_ref(), options)?;
    let prompt = input::prompt(args.prompt.as_deref(), args.no_stdin, &mut context.screen).await?;
    if thread.as_ref().is_none_or(|it| it.settings.provider.is_empty()) && args.provider.is_none() {
        context.screen.say(&Line::remark(&format!(
            "Using {}; -p chooses another provider.",
            settings.provider
        )));
    }
    if let Some(terminal) = terminal.filter(|_| !args.trust) {
        decide_trust(client, terminal, &settings).await?;
    }
    Ok((thread, settings, prompt))
}

/// Asks about the folder's own agent settings, if it has any and the user has not yet decided.
pub(super) async fn decide_trust(
    client: &Client,
    terminal: &Terminal,
    settings: &ThreadSettings,
) -> Result<()> {
    let undecided = client.undecided_settings(settings)?;
    if !undecided.is_empty() {
        let answer = ask::trust(terminal, settings.origin(), &undecided).await;
        if let Some(trusted) = answer.map_err(|error| Stop::could_not("ask", &error))? {
            client.set_trust(settings.origin().as_ref(), trusted)?;
        }
    }
    Ok(())
}

/// The thread to go on with, if any, and the turn's folder.
pub(super) async fn locate(client: &Client, args: &RunArgs) -> Result<(Option<Thread>, PathBuf)> {
    let named = match (&args.thread, &args.thread_key) {
        (Some(id), _) => Some(client.thread(&client.find_thread(id).await?).await?),
        (_, Some(key)) => {
            let filter = ThreadFilter::default().with_thread_key(key.clone()).with_archived(None);
            client.threads(&filter).await?.pop()
        }
        _ => None,
    };
    if let Some(thread) = named {
        let folder = PathBuf::from(&thread.settings.cwd);
        let given = args.folder.as_deref().map(|it| resolve_folder(Some(it))).transpose()?;
        if given.is_some_and(|it| it != folder && it != Path::new(thread.settings.origin())) {
            let message = format!("thread {} works in {}", thread.id, folder.display());
            return Err(Stop::usage(message, "leave out -C, or start a new thread"));
        }
        return Ok((Some(thread), folder));
    }
    let folder = resolve_folder(args.folder.as_deref())?;
    if !args.latest {
        return Ok((None, folder));
    }
    let latest =
        ThreadFilter::default().with_cwd(folder.clone()).with_delegates(false).with_limit(1_usize);
    let Some(thread) = client.threads(&latest).await?.pop() else {
        let message = format!("there is no thread in {} to continue", folder.display());
        return Err(Stop::usage(message, "leave out --continue to start one"));
    };
    Ok((Some(thread), folder))
}
