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

mod import;
mod pi;
pub use pi::Pi;

mod remote;
pub use remote::Remote;
