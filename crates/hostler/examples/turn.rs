// cargo run --example turn -- PROMPT [PATH_OF_HOSTLER]
#![expect(clippy::print_stdout)]

use hostler::protocol::{Answer, Decision, EventBody, ItemKind};
use hostler::{Client, Step, TurnOptions};

#[tokio::main(flavor = "current_thread")]
async fn main() -> hostler::Result<()> {
    let prompt = std::env::args().nth(1).unwrap_or("What does this project do?".into());
    let mut client = Client::new(hostler::kinds()?)?;
    // Without this, the thread's runner is a task of this process.
    if let Some(program) = std::env::args_os().nth(2) {
        client = client.with_runner_program(program.into());
    }
    let options = TurnOptions::default();
    let settings = client.settings(".".as_ref(), None, &options)?;
    let mut turn = client.follow(client.start(settings, &prompt, &options).await?).await?;
    while let Some(step) = turn.next().await? {
        match step {
            Step::Asks(it) => _ = turn.answer(&it.id, Answer::new(Decision::Allow)).await?,
            Step::Event(event) => match event.body {
                EventBody::ItemDelta(it) if it.kind == ItemKind::Message => print!("{}", it.text),
                EventBody::TurnEnded(ended) => println!("\n{}", ended.outcome),
                _ => {}
            },
            _ => {}
        }
    }
    Ok(())
}
