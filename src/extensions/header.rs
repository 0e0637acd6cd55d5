//! Writes `glasslox.h`, by filling in `header.h.in` from the registry.

use std::fmt::Debug;

use super::{Extension, Parameter, VERSION, abi, events, functions};
use crate::events::{EventKind, Refusal, ValueKind};

/// The C header that plug-ins are built with.
pub fn header() -> String {
    let errors = Refusal::ALL.iter().map(|&e| constant("ERROR", e, abi::code(e), e.description()));
    let kinds = ValueKind::ALL.iter().map(|&k| constant("KIND", k, k as u32, k.description()));
    let indices = EventKind::ALL.iter().map(|&e| constant("EVENT", e, e as u32, e.description()));
    let structs = abi::structs().into_iter();
    let structs = structs.map(|(name, about, fields)| structure(name, about, &fields));
    let events = events().into_iter().filter(|event| !event.parameters.is_empty()).map(|event| {
        let name = format!("glx_{}_event", snake_case(&event.id));
        structure(&name, event.description, &event.parameters)
    });
    include_str!("header.h.in")
        .replace("@VERSION@", &VERSION.to_string())
        .replace("@ERRORS@\n", &errors.collect::<String>())
        .replace("@KINDS@\n", &kinds.collect::<String>())
        .replace("@EVENTS@\n", &indices.collect::<String>())
        .replace("@STRUCTS@\n", &structs.chain(events).collect::<String>())
        .replace("@FUNCTIONS@\n", &functions().iter().map(function).collect::<String>())
}

fn constant(group: &str, variant: impl Debug, value: u32, about: &str) -> String {
    let name = snake_case(&format!("{variant:?}")).to_uppercase();
    format!("    /* {about} */\n    GLX_{group}_{name} = {value},\n")
}

fn structure(name: &str, about: &str, fields: &[Parameter]) -> String {
    let field = |field: &Parameter| {
        let note = if field.null_ok { " /* may be NULL */" } else { "" };
        format!("    {};{note}\n", field.declaration())
    };
    let fields: String = fields.iter().map(field).collect();
    format!("/* {about} */\ntypedef struct {name} {{\n{fields}}} {name};\n\n")
}

fn function(function: &Extension) -> String {
    let Extension { id, description, parameters, errors, .. } = function;
    let parameters: Vec<_> = parameters.iter().map(Parameter::declaration).collect();
    let errors: Vec<_> = errors.iter().map(|error| snake_case(&format!("{error:?}"))).collect();
    let (parameters, errors) = (parameters.join(", "), errors.join(", ").to_uppercase());
    let about = description.replace(". ", ".\n     * ");
    format!("    /* {about}\n     * Errors: {errors} */\n    glx_error (*{id})({parameters});\n")
}

fn snake_case(name: &str) -> String {
    let words = name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]));
    words.skip(1).collect::<String>().to_lowercase()
}
