pub(crate) mod catalog;
pub(crate) mod controls;
pub(crate) mod endings;
pub(crate) mod inputs;
pub(crate) mod permissions;
pub(crate) mod table;
pub(crate) mod tools;
pub(crate) mod turns;
