//! One table gives both the router and the OpenAPI document, so neither can have what the other lacks.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::routing::{MethodFilter, on};
use hostler_protocol::api::Problem;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::problem::{self, Result};
use super::{App, State, guard};

/// A handler's argument or result, which adds its part to the operation.
pub(super) trait Describe {
    fn describe(_: &mut Operation) {}
}

impl Describe for State {}

/// A handler that takes `Arguments`.
pub(super) trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signature {
    ($($argument:ident),*) => {
        impl<F, Pending, Reply, $($argument),*> Signature<($($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> Pending,
            Pending: Future<Output = Result<Reply>>,
            Reply: Describe,
            $($argument: Describe,)*
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                Reply::describe(operation);
            }
        }
    };
}

signature!();
signature!(A);
signature!(A, B);
signature!(A, B, C);
signature!(A, B, C, D);

#[derive(Default)]
pub(super) struct Routes {
    router: Router<Arc<App>>,
    entries: Vec<Entry>,
}

struct Entry {
    method: &'static str,
    path: &'static str,
    id: &'static str,
    summary: &'static str,
    describe: fn(&mut Operation),
}

macro_rules! method {
    ($($name:ident $filter:ident),+) => {$(
        pub(super) fn $name<H, T: 'static, Arguments>(
            mut self,
            path: &'static str,
            id: &'static str,
            summary: &'static str,
            handler: H,
        ) -> Self
        where
            H: Handler<T, Arc<App>> + Signature<Arguments>,
        {
            self.entries.push(Entry { method: stringify!($name), path, id, summary, describe: H::describe });
            self.router = self.router.route(path, on(MethodFilter::$filter, handler));
            self
        }
    )+};
}

impl Routes {
    method!(get GET, post POST, patch PATCH, delete DELETE);

    pub(super) fn into_router(self) -> Router<Arc<App>> {
        self.router
    }

    pub(super) fn document(&self) -> Value {
        let settings = SchemaSettings::draft2020_12()
            .with(|it| it.definitions_path = "/components/schemas".into());
        let mut operation = Operation {
            inputs: settings.clone().for_deserialize().into_generator(),
            outputs: settings.for_serialize().into_generator(),
            json: Value::Null,
        };
        let mut paths = json!({});
        for entry in &self.entries {
            paths[entry.path][entry.method] = operation.describe(entry);
        }
        let problem = json!({problem::MEDIA_TYPE: {"schema": operation.output::<Problem>()}});
        // What goes both ways is described as it is read, which also fits how it is written.
        let mut schemas = operation.outputs.take_definitions(true);
        schemas.extend(operation.inputs.take_definitions(true));
        schemas.sort_keys();
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "hostler",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "Runs any coding agent or model endpoint behind one contract.",
            },
            "security": [{"token": []}],
            "paths": paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "responses": {"Problem": {"description": "The call was refused.", "content": problem}},
                "schemas": schemas,
            },
        })
    }
}

/// The operation that is being described.
pub(super) struct Operation {
    inputs: SchemaGenerator,
    outputs: SchemaGenerator,
    json: Value,
}

impl Operation {
    fn describe(&mut self, entry: &Entry) -> Value {
        self.json = json!({"operationId": entry.id, "summary": entry.summary, "parameters": []});
        for name in
            entry.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
        {
            self.parameter("path", name, json!({"type": "string"}), true);
        }
        (entry.describe)(self);
        let refusals: &[u16] = match (entry.path, entry.method) {
            (guard::OPEN_PATH, _) => {
                self.json["security"] = json!([]);
                &[403]
            }
            (_, "get" | "delete") => &[400, 401, 403, 404, 409, 422, 429, 500],
            _ => &[400, 401, 403, 404, 409, 413, 415, 422, 429, 500],
        };
        for status in refusals {
            self.json["responses"][status.to_string()] =
                json!({"$ref": "#/components/responses/Problem"});
        }
        self.json.take()
    }

    pub(super) fn input<T: JsonSchema>(&mut self) -> Value {
        self.inputs.subschema_for::<T>().into()
    }

    pub(super) fn output<T: JsonSchema>(&mut self) -> Value {
        self.outputs.subschema_for::<T>().into()
    }

    pub(super) fn parameter(
        &mut self,
        place: &str,
        name: &str,
        mut schema: Value,
        is_required: bool,
    ) {
        let mut parameter = json!({"name": name, "in": place, "required": is_required});
        if let Some(about) = schema.as_object_mut().and_then(|it| it.shift_remove("description")) {
            parameter["description"] = about;
        }
        parameter["schema"] = schema;
        self.json["parameters"]
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.push(parameter.take()));
    }

    /// Each field of `T` is a parameter.
    pub(super) fn query<T: JsonSchema>(&mut self) {
        let whole = T::json_schema(&mut self.inputs).to_value();
        for (name, schema) in whole["properties"].as_object().into_iter().flatten() {
            let is_required =
                whole["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
            let schema = schema.as_object().cloned().unwrap_or_default();
            self.parameter("query", name, without_null(schema).into(), is_required);
        }
    }

    pub(super) fn body(&mut self, media_type: &str, schema: Value, is_required: bool) {
        self.json["requestBody"] =
            json!({"required": is_required, "content": {media_type: {"schema": schema}}});
    }

    /// `content` goes by media type.
    pub(super) fn reply(&mut self, status: u16, content: Value) {
        let reason = StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason());
        let reply = &mut self.json["responses"][status.to_string()];
        reply["description"] = reason.into();
        if content != json!({}) {
            reply["content"] = content;
        }
    }
}

/// A query has no way to say null.
fn without_null(mut schema: Map<String, Value>) -> Map<String, Value> {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        let first = types.first().cloned().unwrap_or_default();
        schema.insert("type".to_owned(), first);
    }
    if let Some(Value::Array(choices)) = schema.shift_remove("anyOf") {
        schema.extend(choices.first().and_then(Value::as_object).cloned().unwrap_or_default());
    }
    schema.retain(|_, value| !value.is_null());
    schema
}
