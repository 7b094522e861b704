//! Ids. Their text is opaque, and all but a thread's are unique within their thread only.

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// Takes any text. Whether it names something shows when it is used.
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            /// Its text, as on the wire.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

id!(
    /// Names a thread.
    ThreadId
);
id!(
    /// Names a turn.
    TurnId
);
id!(
    /// Names an item.
    ItemId
);
id!(
    /// Names a request.
    RequestId
);
