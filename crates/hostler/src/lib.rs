//! Runs any coding agent behind one contract.
