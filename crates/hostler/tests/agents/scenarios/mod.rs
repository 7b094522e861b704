pub(crate) mod endings;
pub(crate) mod permissions;
pub(crate) mod turns;
