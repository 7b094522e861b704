//! The SDK for hostler's providers.
