//! Whether Codex has credentials, judged from its files.

use std::io::ErrorKind;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hostler_provider::{Environment, SignIn};
use serde::Deserialize;

use super::ACCESS_TOKEN_VARIABLE;
use super::settings::{self, Settings};

/// `auth.json`. An API key, and the other kinds of credential, do not run out.
#[derive(Deserialize)]
struct Stored {
    auth_mode: Option<String>,
    tokens: Option<Tokens>,
}

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    #[serde(default)]
    refresh_token: String,
}

#[derive(Deserialize)]
struct Claims {
    /// In Unix seconds.
    exp: i64,
}

pub(super) fn judge(env: &Environment) -> SignIn {
    if env.get(ACCESS_TOKEN_VARIABLE).is_some() {
        return SignIn::SignedIn;
    }
    let Some(home) = settings::home(env) else { return SignIn::SignedOut };
    let settings = Settings::read(&home);
    match settings.cli_auth_credentials_store.as_deref() {
        _ if !settings.needs_openai_sign_in() => SignIn::SignedIn,
        Some("keyring" | "auto") => SignIn::Unknown,
        Some("ephemeral") => SignIn::SignedOut,
        _ => of_file(&home.join("auth.json")),
    }
}

fn of_file(path: &Path) -> SignIn {
    match std::fs::read(path).map(|bytes| serde_json::from_slice::<Stored>(&bytes)) {
        Ok(Ok(stored)) if stored.has_run_out() => SignIn::Expired,
        Ok(Ok(_)) => SignIn::SignedIn,
        Err(error) if error.kind() == ErrorKind::NotFound => SignIn::SignedOut,
        // Codex may be writing it, and a stray key must not displace a subscription.
        _ => SignIn::Unknown,
    }
}

impl Stored {
    /// Only OpenAI can tell whether a refresh token still works.
    fn has_run_out(&self) -> bool {
        let tokens = self.tokens.as_ref().filter(|_| self.auth_mode.as_deref() != Some("apikey"));
        let last = tokens.filter(|tokens| tokens.refresh_token.is_empty());
        let end = last.and_then(|tokens| expiry(&tokens.access_token));
        end.is_some_and(|end| end <= jiff::Timestamp::now().as_second())
    }
}

fn expiry(jwt: &str) -> Option<i64> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?).ok()?;
    Some(serde_json::from_slice::<Claims>(&claims).ok()?.exp)
}
