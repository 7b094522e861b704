//! What a plugin may add to a thread under its own id: kinds of item, notes and icons.

mod icon;

pub(crate) use self::icon::check_icon;
