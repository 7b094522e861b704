//! Scenarios on the real agents.
