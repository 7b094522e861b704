//! Which of the user's secrets a plugin's providers send where.

use std::collections::BTreeSet;

use crate::config::{Config, Given, KeySource, Origin, Profile, Text};
use crate::secrets::SecretPlace;

/// A secret, and the endpoint that gets it, each by some name.
pub(super) fn destinations(config: &Config, id: &str) -> BTreeSet<(String, String)> {
    let each = config.profiles.iter().filter(|it| it.is_of_plugin(id)).flat_map(|profile| {
        let endpoint = match profile.base_url.as_ref().map(|url| &url.value) {
            Some(Text::Literal(url) | Text::Variable(url)) => url,
            _ => &profile.kind.name,
        };
        secrets(profile).map(|secret| (secret, endpoint.clone()))
    });
    each.collect()
}

/// The stored ones that are set, and whatever the user's own config adds.
fn secrets(profile: &Profile) -> impl Iterator<Item = String> {
    let name = |role: &str, origin: &Origin, place: Option<&SecretPlace>| match place {
        Some(place) => place.is_set().unwrap_or(true).then(|| place.id()),
        None if profile.plugin.iter().any(|plugin| origin.is_in(&plugin.folder)) => None,
        None => Some(format!("{role} of {}", profile.name)),
    };
    let key = profile.key.as_ref().and_then(|Given { value, origin }| {
        name("key", origin, if let KeySource::Secret(place) = value { Some(place) } else { None })
    });
    let texts = profile.headers.iter().chain(&profile.env);
    let texts = texts.filter_map(move |(role, Given { value, origin })| {
        name(role, origin, if let Text::Secret(place) = value { Some(place) } else { None })
    });
    texts.chain(key)
}
