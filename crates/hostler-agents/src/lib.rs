//! The dialects of the agents that hostler drives. They use only the public SDK, mint no ids and start no process.

mod acp;
pub use acp::Acp;

mod claude;
pub use claude::Claude;

mod codex;
pub use codex::Codex;
