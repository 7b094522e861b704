//! hostler's config, policy, runner, store and client.
