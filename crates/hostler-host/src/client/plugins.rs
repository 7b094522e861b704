//! Plugins. A change holds from the next turn on.

use hostler_protocol::PluginInfo;

use super::Client;
use crate::error::Result;
use crate::plugin::PluginReview;

/// For hostler's own front ends, and not promised to others.
#[doc(hidden)]
impl Client {
    /// By id.
    pub fn plugins(&self) -> Result<Vec<PluginInfo>> {
        self.context.plugins()
    }

    /// Fetches and checks the plugin in a folder or at a git URL, and runs nothing of it.
    pub async fn review_plugin(&self, source: &str) -> Result<PluginReview> {
        self.context.review_plugin(source).await
    }

    /// The same for an installed plugin, from where it came. Its programs are looked up again.
    pub async fn review_plugin_update(&self, id: &str) -> Result<PluginReview> {
        self.context.review_plugin_update(id).await
    }

    /// Calling this is the user's yes to the programs in `review`. Nothing changes if one fails its identity check.
    pub async fn install_plugin(&self, review: PluginReview) -> Result<PluginInfo> {
        self.context.install_plugin(review).await
    }

    pub fn set_plugin_enabled(&self, id: &str, enabled: bool) -> Result<()> {
        self.context.set_plugin_enabled(id, enabled)
    }

    /// `None` gives a plain setting its default again, and removes a secret.
    pub fn set_plugin_setting(&self, id: &str, name: &str, value: Option<&str>) -> Result<()> {
        self.context.set_plugin_setting(id, name, value)
    }

    /// With its settings and secrets. It is refused while the config names one of its providers.
    pub fn remove_plugin(&self, id: &str) -> Result<()> {
        self.context.remove_plugin(id)
    }

    /// Plain SVG, with no script or outside reference.
    pub fn plugin_icon(&self, id: &str, name: &str) -> Result<String> {
        self.context.plugin_icon(id, name)
    }
}
