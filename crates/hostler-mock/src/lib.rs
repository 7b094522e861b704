//! A scripted model and a scripted agent, for testing without an account.
