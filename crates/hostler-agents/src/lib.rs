//! The dialects of the agents that hostler drives. They use only the SDK, mint no ids and start no process.

mod acp;
mod base_url;
mod bridge;
mod claude;
mod codex;
mod host_text;
mod import;
mod lenient;
mod lines;
mod pi;
mod remote;
mod row;
mod shell;

pub use acp::Acp;
pub use bridge::Bridge;
pub use claude::Claude;
pub use codex::Codex;
pub use lines::Lines;
pub use pi::Pi;
pub use remote::Remote;
