//! The dialects of the agents that hostler drives.
