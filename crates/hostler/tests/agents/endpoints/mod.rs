//! Bare endpoints on a model's own terms: its reasoning, a real local server, and the hosted APIs.

mod continuity;
mod hosted;
mod llama;
