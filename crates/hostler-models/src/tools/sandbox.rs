//! The sandbox of `auto` mode: Landlock, where the kernel has it.

use std::io;
use std::path::PathBuf;

use hostler_provider::{Child, SessionSetup};

pub(super) use self::platform::is_available;

/// Landlock binds a thread and all that it starts, for good. So `start` gets a thread of its own.
pub(super) async fn spawn(
    setup: &SessionSetup,
    start: impl FnOnce() -> io::Result<Child> + Send + 'static,
) -> io::Result<Child> {
    let scratch = ["/tmp", "/dev/shm"].into_iter().chain(setup.env.get("TMPDIR"));
    let devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx"];
    let own = [&setup.cwd].into_iter().chain(&setup.writable_folders).cloned();
    let writable: Vec<_> = scratch.chain(devices).map(PathBuf::from).chain(own).collect();
    let (runtime, (sender, started)) =
        (tokio::runtime::Handle::current(), tokio::sync::oneshot::channel());
    std::thread::Builder::new().spawn(move || {
        let _runtime = runtime.enter();
        sender.send(platform::confine(&writable).and_then(|()| start())).ok();
    })?;
    started.await.map_err(io::Error::other)?
}

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::path::PathBuf;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
        RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
    };

    /// Linux 6.2. Before it, any file could still be emptied.
    const REQUIRED: ABI = ABI::V3;
    const NEWEST: ABI = ABI::V10;

    pub(crate) fn is_available() -> bool {
        ruleset().is_ok()
    }

    /// The network, signals and other programs' sockets are closed as far as the kernel can.
    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(REQUIRED))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_write(NEWEST))?
            .handle_access(AccessNet::from_all(NEWEST))?
            .scope(Scope::from_all(NEWEST))?
            .create()
    }

    pub(super) fn confine(writable: &[PathBuf]) -> io::Result<()> {
        let rights = AccessFs::from_write(NEWEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        let confined = ruleset()
            .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(writable, rights)))
            .and_then(RulesetCreated::restrict_self);
        confined.map(drop).map_err(io::Error::other)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub(crate) fn is_available() -> bool {
        false
    }

    pub(super) fn confine(_: &[std::path::PathBuf]) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
