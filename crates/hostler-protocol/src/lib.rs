//! The events, items, requests and errors of hostler's contract. This crate does no IO.
//!
//! | Subject | Types |
//! |---|---|
//! | A conversation in a folder | [`Thread`], [`ThreadSettings`] |
//! | Its history | [`Event`], whose [`EventBody`] says what happened, such as [`SessionStarted`] or [`TurnEnded`] |
//! | The rows of a turn | [`Item`], with its [`FileChange`]s or [`Todo`]s |
//! | What waits for a person | [`Request`], with its [`Action`] or [`Question`]s |
//! | How that ended | [`RequestClosed`], with the [`Answer`] and the [`Decider`] who gave it |
//! | What went wrong | [`Failure`] |
//! | What was used | [`Usage`], [`Cost`] |
//! | Providers | [`ProviderInfo`], [`Capabilities`], [`ModelList`], and a [`Diagnosis`] of [`Check`]s |
//! | Plugins | [`PluginInfo`], with its [`PluginSetting`]s, [`PluginProgram`]s and [`PluginProblem`]s |
//! | The other bodies of the HTTP API | [`api`] |
//!
//! # Later versions
//!
//! They add fields and variants, so build values with their constructors. Every enum that hostler sends is open: a
//! name or event type from a newer hostler is kept as `Other`, and written back the same. Hidden items are
//! hostler's own, and may change in any version.

#[macro_use]
mod macros;

pub mod api;
mod capabilities;
mod error;
mod event;
mod extension;
mod id;
mod item;
mod limits;
mod model;
mod persona;
mod plugin;
mod provider;
mod request;
mod session;
mod spending;
mod thread;
mod time;
mod tool;
mod turn;
mod usage;

pub use capabilities::{Capabilities, Control, Gate, Lack, Mode, Support};
pub use error::{ErrorCategory, Failure, Recovery};
pub use event::{
    Event, EventBody, ItemDelta, ItemEvent, Notice, NoticeCode, RequestClosed, RequestOpened,
    SessionOrigin, SessionStarted, ThreadRewound, Unhandled,
};
pub use extension::{ActionResult, ProviderAction, ThreadNote, ThreadNotes};
pub use id::{ItemId, RequestId, ThreadId, TurnId};
pub use item::{
    Attachment, Blob, ChangeKind, FileChange, Item, ItemFields, ItemKind, ItemStatus, TextField,
    Todo, TodoStatus,
};
pub use limits::{LimitStatus, LimitWindow, ProviderLimits};
pub use model::{
    ModelInfo, ModelList, ModelSource, OptionChoice, OptionInfo, OptionKind, Placement, Thinking,
    Tone,
};
pub use persona::PersonaInfo;
pub use plugin::{
    PluginInfo, PluginProblem, PluginProgram, PluginProvider, PluginSetting, SettingType,
};
pub use provider::{
    Check, CheckOutcome, CheckSubject, Diagnosis, ProviderConfig, ProviderInfo, ProviderStatus,
};
pub use request::{
    Action, ActionKind, Answer, Choice, Decider, DeciderKind, Decision, Question, QuestionOption,
    Request, RequestKind, RequestOutcome, Scope, UnansweredReason,
};
pub use session::PastSession;
pub use spending::{Budget, UsageGroup, UsageTotal};
pub use thread::{
    Delegator, Parent, Thread, ThreadOptions, ThreadSettings, ThreadStatus, Worktree,
};
pub use time::Timestamp;
pub use tool::ToolSpec;
pub use turn::{Attempt, AttemptStarted, Outcome, Purpose, TurnEnded, TurnOrigin, TurnStarted};
pub use usage::{Cost, CostSource, Usage, UsageUpdate};
