//! Which of the server's messages reach the client.

use jiff::Timestamp;
use serde_json::value::RawValue;

use super::{
    CallEnd, Event, Guard, Id, Step, error_response,
    message::{Ambiguous, Message, Object},
    pending::{Asked, Request},
};
use crate::{
    base::{json, limits},
    model::exchange::code,
};

const NO_MESSAGE: &str = "it is no JSON-RPC message";
const UNASKED: &str = "it answers no request that is waiting";
pub(super) const UNCLEAR: &str = "two parsers could read it differently";

/// What a message is to JSON-RPC.
enum Role<'t> {
    /// A request or a notification.
    Asks,
    Result(&'t RawValue),
    Error,
    None,
}

fn role<'t>(members: &Object<'t>) -> Result<Role<'t>, Ambiguous> {
    Ok(match (members.get("method")?, members.get("result")?, members.get("error")?) {
        (Some(method), None, None) if method.get().starts_with('"') => Role::Asks,
        (None, Some(result), _) => Role::Result(result),
        (None, None, Some(_)) => Role::Error,
        (Some(_), Some(_), _) | (Some(_), _, Some(_)) => return Err(Ambiguous),
        _ => Role::None,
    })
}

impl Guard {
    pub(super) fn vet_response(
        &mut self,
        message: Option<Message<'_>>,
        now: Timestamp,
        step: &mut Step,
    ) {
        let mut drop = |why| step.events.push(Event::Dropped { why });
        let Some(message) = message else { return drop(NO_MESSAGE) };
        let Ok(id) = message.members.get("id").map(|id| id.map_or("null", RawValue::get)) else {
            return drop(UNCLEAR);
        };
        let role = role(&message.members);
        let is_json_rpc = matches!(message.members.get("jsonrpc"), Ok(Some(_)));
        let request = match role {
            Ok(Role::Asks) if is_json_rpc => return step.to_client.push(message.line()),
            Ok(Role::Error) if is_json_rpc && id == "null" => {
                return step.to_client.push(message.line());
            }
            Ok(Role::Asks | Role::None) => return drop(NO_MESSAGE),
            _ => Id::new(id).and_then(|id| self.pending.take(&id)),
        };
        let Some(request) = request else { return drop(UNASKED) };
        let (vetted, end) = match role {
            Ok(Role::Result(result)) => {
                (self.vet(&request, result, now, step), call_end(&request, result))
            }
            Ok(_) => (Ok(None), CallEnd::Error),
            Err(Ambiguous) => (Err(unusable(UNCLEAR, step)), CallEnd::Error),
        };
        step.events.extend(request.ended(end, now));
        // The id goes back as the client wrote it, so that it cannot be taken for another.
        step.to_client.push(match vetted {
            Ok(None) if id == request.id => message.line(),
            Ok(None) => message.line_with(&[("id", &request.id)]),
            Ok(Some(result)) => message.line_with(&[("id", &request.id), ("result", &result)]),
            Err(why) => error_response(&request.id, code::INTERNAL_ERROR, &why),
        });
    }

    /// The JSON that takes the result's place, if any does. An `Err` is told to the client, and so
    /// holds no word of the server's.
    fn vet(
        &mut self,
        request: &Request,
        result: &RawValue,
        now: Timestamp,
        step: &mut Step,
    ) -> Result<Option<String>, String> {
        if matches!(request.asked, Asked::Call(_) | Asked::Subscription | Asked::Other) {
            return Ok(None);
        }
        let text = result.get();
        json::fits(text, limits::MESSAGE_VALUES).map_err(|_| unusable("it is too large", step))?;
        // With a repeated key, the client gets only the reading that was vetted.
        let strict = json::parse_strict(text).ok();
        let read = strict.clone().or_else(|| json::parse_as_clients_do(text.as_bytes()).ok());
        let mut vetted = read.filter(|it| it.is_object()).ok_or_else(|| unusable(UNCLEAR, step))?;
        self.vet_result(&request.asked, &mut vetted, now, step)?;
        Ok((strict.as_ref() != Some(&vetted)).then(|| vetted.to_string()))
    }
}

pub(super) fn unusable(why: &'static str, step: &mut Step) -> String {
    step.events.push(Event::Dropped { why });
    format!("the server's answer was not passed on, since {why}")
}

fn call_end(request: &Request, result: &RawValue) -> CallEnd {
    let members = matches!(request.asked, Asked::Call(_)).then(|| Object::parse(result)).flatten();
    let member = |name| members.as_ref()?.get(name).ok()?.map(RawValue::get);
    match member("resultType") {
        _ if member("isError") == Some("true") => CallEnd::ToolError,
        Some(r#""input_required""#) => CallEnd::InputRequired,
        kind if kind == Some(r#""task""#) || member("task").is_some() => CallEnd::Task,
        _ => CallEnd::Ok,
    }
}
