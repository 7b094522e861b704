//! What belongs to a folder rather than a thread: grants, and an agent's own sessions.

use std::path::Path;

use hostler_protocol::{PastSession, Thread};

use super::Gateway;
use crate::error::{Result, mistake};
use crate::grants::Grant;

impl Gateway {
    pub fn grants(&self, folder: Option<&Path>) -> Result<Vec<Grant>> {
        let real = folder.map(|it| it.canonicalize().unwrap_or_else(|_| it.to_owned()));
        let (is_in_reach, mut grants) = (self.reach()?, self.client.grants()?);
        grants.retain(|it| real.as_ref().is_none_or(|real| it.folder == *real));
        grants.retain(|it| is_in_reach(&it.folder));
        Ok(grants)
    }

    pub fn remove_grant(&self, folder: &Path, rule: &str) -> Result<()> {
        self.check_folder(folder)?;
        match self.grants(Some(folder))?.iter().find(|grant| grant.rule == rule) {
            Some(grant) => self.client.remove_grant(grant).map(drop),
            None => Err(mistake(
                "grant_not_found",
                "the folder has no such grant",
                "give the `folder` and `rule` of one that is listed",
            )),
        }
    }

    pub async fn past_sessions(&self, provider: &str, cwd: &Path) -> Result<Vec<PastSession>> {
        self.check_folder(cwd)?;
        let mut sessions = self.client.past_sessions(provider, cwd).await?;
        let is_in_reach = self.reach()?;
        sessions.retain(|session| is_in_reach(session.cwd.as_ref()));
        Ok(sessions)
    }

    /// Only a session that is listed: by its id alone, an agent may find one of any folder.
    pub async fn import(&self, provider: &str, cwd: &Path, session: &str) -> Result<Thread> {
        if self.past_sessions(provider, cwd).await?.iter().all(|known| known.id != session) {
            let message = format!("`{provider}` has no such session in {}", cwd.display());
            return Err(mistake(
                "session_not_found",
                message,
                "give the `id` of one that is listed",
            ));
        }
        self.client.import(provider, cwd, session).await
    }
}
