//! `hostler demo`.

use std::io::{self, IsTerminal};
use std::path::Path;

use hostler::{Accepted, Client, OnRequest, TurnOptions};
use hostler_protocol::{Answer, Decision, EventBody, Mode};
use hostler_provider::Environment;

use super::Context;
use super::args::RequestPolicy;
use super::exit::{Exit, Result, Stop};
use super::present::{Presenter, new_view};
use super::signals::Interrupt;
use super::terminal::Terminal;
use crate::view::{Detail, Line, Stream};

const FILES: [(&str, &str); 2] = [
    ("sum.sh", "sum() {\n  echo $(($1 - $2))\n}\n"),
    (
        "test.sh",
        ". ./sum.sh\ngot=$(sum 2 3)\n[ \"$got\" = 5 ] || { echo \"FAILED: sum 2 3 gave $got\"; exit 1; }\necho \"ok: sum 2 3 gave $got\"\n",
    ),
];

const CONFIG: &str = "fallback = [\"spare\"]\n[providers.spare]\nextends = \"scripted\"\n";

const TASK: &str = "The test of sum.sh fails. Fix it.";
const SCRIPT: &str = r#"
[[say I will read the function first.]] [[read sum.sh]]
[[say It subtracts, where it should add.]] [[edit sum.sh "$1 - $2" $1 + $2]]
[[status 429]] [[handoff]]
[[say The edit is done, so only the test is left.]] [[shell sh test.sh]]
[[say I changed `-` to `+` in `sum.sh`.]]"#;

const OPENING: &str = "The model in this demo is scripted: it is no AI, and says the same each time. The runner, the \
    tools and the approval are real, and work in a temporary folder. Halfway, its quota runs out, and a second \
    provider finishes the same turn.";
const CLOSING: &str =
    "That was a scripted model. `hostler providers` shows the real ones that you can use.";

pub(super) async fn demo(context: &mut Context) -> Result<Exit> {
    let interrupt = Interrupt::listen()?;
    let failed = |error| Stop::could_not("set up the demo", &error);
    let root = tempfile::Builder::new().prefix("hostler-demo-").tempdir().map_err(failed)?;
    let folder = make_project(root.path()).map_err(failed)?;
    // A home of its own, so that the user's config and threads play no part.
    let (mut env, home) = (Environment::current(), root.path().join("home"));
    std::fs::create_dir(&home)
        .and_then(|()| std::fs::write(home.join("config.toml"), CONFIG))
        .map_err(failed)?;
    env.set("HOSTLER_HOME", home.to_string_lossy());
    let program = std::env::current_exe().map_err(failed)?;
    context.client = Client::in_environment(hostler::kinds()?, env)?.with_runner_program(program);
    let client = context.client.clone();

    context.screen.say(&Line::plain(OPENING));
    context.screen.say(&Line::remark(&format!("The task: {TASK}")));
    let options = TurnOptions::default()
        .with_provider("scripted".to_owned())
        .with_mode(Mode::AcceptEdits)
        .with_on_request(OnRequest::Wait);
    let settings = client.settings(folder.as_ref(), None, &options)?;
    let accepted = client.start(settings, &format!("{TASK}{SCRIPT}"), &options).await?;
    let exit = follow(context, &accepted, &folder, interrupt).await;
    client.remove(&accepted.thread, true).await?;
    context.screen.say(&Line::plain(CLOSING));
    exit
}

fn make_project(root: &Path) -> io::Result<String> {
    let folder = root.canonicalize()?.join("project");
    std::fs::create_dir(&folder)?;
    FILES.iter().try_for_each(|(name, content)| std::fs::write(folder.join(name), content))?;
    Ok(folder.to_string_lossy().into_owned())
}

/// Unlike `run`, it shows everything also in a pipe, and answers for a user who is not there.
async fn follow(
    context: &mut Context,
    Accepted { thread, after, .. }: &Accepted,
    folder: &str,
    interrupt: Interrupt,
) -> Result<Exit> {
    let client = context.client.clone();
    let view = new_view(
        context,
        if context.json { Detail::Nothing } else { Detail::Full },
        thread,
        folder,
    );
    let terminal = Terminal::open().filter(|_| io::stdin().is_terminal());
    let mut presenter = Presenter::new(context, view, RequestPolicy::Ask, terminal, interrupt);
    let mut events = client.events(thread, *after).await?;
    loop {
        let logged = match (events.next_logged()?, presenter.request_to_present()) {
            (Some(logged), _) => logged,
            (None, Some(request)) if presenter.terminal.is_some() => {
                presenter.present(thread, &request).await?;
                continue;
            }
            (None, request) => {
                if let Some(request) = request {
                    presenter.settle();
                    let asked = presenter.view.describe(&request, presenter.context.screen.width());
                    presenter.context.screen.lines(Stream::Err, &asked);
                    presenter.note("There is no terminal to ask on, so the demo allows it.");
                    let answer = Answer::new(Decision::Allow).with_actor("the demo".to_owned());
                    client.answer(thread, Some(&request.id), answer).await?;
                }
                presenter.context.flush()?;
                match presenter.interrupt.or(events.next()).await {
                    Some(logged) => logged?,
                    None => return Ok(Exit::Cancelled),
                }
            }
        };
        if presenter.context.json {
            presenter.context.screen.json(&logged.json);
        }
        presenter.handle(&logged.event);
        if let EventBody::TurnEnded(ended) = &logged.event.body {
            return Ok(Exit::of_turn(ended));
        }
    }
}
