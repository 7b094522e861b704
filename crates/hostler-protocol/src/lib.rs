//! The events, items, requests and errors of hostler's contract.
