//! The dialects of the agents that hostler drives. They use only the public SDK, mint no ids and start no process.

mod acp;
pub use acp::Acp;

mod base_url;

mod bridge;
pub use bridge::Bridge;

mod claude;
pub use claude::Claude;

mod codex;
pub use codex::Codex;

mod host_text;
mod import;

mod lines;
pub use lines::Lines;

mod pi;
pub use pi::Pi;

mod remote;
pub use remote::Remote;
mod row;
mod shell;
