//! Which folders a plugin may call its own credentials.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::config::{Config, Profile};
use crate::error::{Result, mistake};
use crate::plan::Context;

/// Under the user's home.
const THE_USERS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .gitconfig \
    .password-store .pki .cargo .gem .m2 .mozilla .terraform.d .vault-token .config/gcloud .config/gh .config/git \
    .config/op .config/google-chrome .config/chromium .config/hostler .local/state/hostler .local/share/keyrings \
    Library/Keychains";

/// Those of the manifest, and those of its programs' rows.
pub(super) fn claims(config: &Config, id: &str) -> BTreeSet<String> {
    let plugins = config.plugins.iter().filter(|loaded| loaded.plugin.id == id);
    let own = config.profiles.iter().filter(|it| it.is_of_plugin(id) && it.consent.is_some());
    let of_rows = own.flat_map(|profile| &profile.declaration.credential_paths);
    plugins.flat_map(|loaded| &loaded.plugin.credential_folders).chain(of_rows).cloned().collect()
}

impl Context {
    pub(super) fn check_claims(&self, config: &Config, id: &str) -> Result<()> {
        let home = self.user_home().unwrap_or(Path::new("/"));
        let mut taken: Vec<(PathBuf, String)> = THE_USERS
            .split(' ')
            .map(|path| (home.join(path), "your own credentials".into()))
            .collect();
        taken.extend(
            [&self.home.state, &self.home.config]
                .map(|it| (it.clone(), "hostler's own files".into())),
        );
        for profile in config.profiles.iter().filter(|it| !it.is_of_plugin(id)) {
            let owner = format!("the credentials of `{}`", profile.name);
            taken.extend(folders_of(profile, home).map(|path| (path, owner.clone())));
        }
        for claim in claims(config, id) {
            let refuse = |problem: &str| {
                let message = format!("the plugin `{id}` cannot claim `{claim}`: {problem}");
                mistake(
                    "bad_plugin",
                    message,
                    "a credential folder is the plugin's own, like `.my-agent`",
                )
            };
            let mut parts = Path::new(&claim).components();
            if claim.is_empty() || !parts.all(|part| matches!(part, Component::Normal(_))) {
                return Err(refuse("it must be a plain path under the user's home"));
            }
            let wanted = comparable(&home.join(&claim));
            let overlaps = |path: PathBuf| path.starts_with(&wanted) || wanted.starts_with(path);
            // hostler's home may be the user's, or above it.
            let mut others = taken.iter().filter(|(path, _)| !home.starts_with(path));
            if let Some((_, owner)) = others.find(|(path, _)| overlaps(comparable(path))) {
                return Err(refuse(&format!("it overlaps {owner}")));
            }
        }
        Ok(())
    }
}

/// All of a built-in agent's folder is its own, not only the files with credentials.
fn folders_of<'a>(profile: &'a Profile, home: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
    let paths = profile.declaration.credential_paths.iter().map(move |path| home.join(path));
    let widen = move |path: PathBuf| match path.parent() {
        Some(folder) if folder != home && profile.plugin.is_none() => folder.to_owned(),
        _ => path,
    };
    paths.map(widen).chain(profile.home.clone())
}

/// With the links resolved that exist, and in small letters, as some file systems see it.
fn comparable(path: &Path) -> PathBuf {
    let resolve =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    let real = path.ancestors().find_map(resolve).unwrap_or(path.to_owned());
    real.to_string_lossy().to_lowercase().into()
}
