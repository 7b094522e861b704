//! What a plugin may add to a thread under its own id: kinds of item, notes and icons.

#[allow(dead_code)]
mod icon;

#[allow(unused_imports)]
pub(crate) use self::icon::check_icon;
