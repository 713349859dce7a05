//! What the client may ask.

use jiff::Timestamp;

use super::{
    CallEnd, Guard, Id, OnDrift, Reason, Step, error_response,
    message::{Ambiguous, Message, Object},
    pending::{Asked, Request},
};
use crate::{
    base::{digest::Digest, escape},
    catalog::EntryKind,
    model::{ListKind, contents, exchange::code},
};

const UNCLEAR: &str = "the request repeats a key, or spells one in another way, so it was not sent";

impl Guard {
    pub(super) fn vet_request(
        &mut self,
        message: Option<Message<'_>>,
        now: Timestamp,
        step: &mut Step,
    ) {
        let Some(message) = message else {
            return step.to_client.push(error_response(
                "null",
                code::PARSE_ERROR,
                "the line is no JSON object",
            ));
        };
        let id = message.members.get("id").map(|id| id.map(|id| id.get()));
        let (Ok(id), Ok((asked, refusal))) = (&id, self.read_request(&message.members, now, step))
        else {
            let id = id.ok().flatten().unwrap_or("null");
            return step.to_client.push(error_response(id, code::INVALID_REQUEST, UNCLEAR));
        };
        let request =
            asked.map(|asked| Request { id: id.unwrap_or("null").to_owned(), asked, started: now });
        match (request, id.and_then(Id::new), refusal) {
            (Some(request), _, Some(refusal)) => {
                step.events.extend(request.ended(CallEnd::Refused, now));
                step.to_client
                    .extend(id.map(|id| error_response(id, code::INVALID_PARAMS, &refusal)));
            }
            // One answer could otherwise be vetted for one request, and taken for the other.
            (Some(request), Some(id), None) if self.pending.awaits(&id) => {
                step.events.extend(request.ended(CallEnd::Refused, now));
                let why = "another request with this id is not yet answered";
                step.to_client.push(error_response(&request.id, code::INVALID_REQUEST, why));
            }
            (Some(request), Some(id), None) => {
                self.pending.add(id, request);
                step.to_server.push(message.line());
            }
            (request, ..) => {
                step.events.extend(request.and_then(|it| it.ended(CallEnd::Unanswered, now)));
                step.to_server.push(message.line());
            }
        }
    }

    /// What is asked, unless it is a response, and why that is refused, if it is.
    fn read_request(
        &mut self,
        members: &Object<'_>,
        now: Timestamp,
        step: &mut Step,
    ) -> Result<(Option<Asked>, Option<String>), Ambiguous> {
        let Some(method) = members.get("method")? else { return Ok((None, None)) };
        let method: String = serde_json::from_str(method.get()).map_err(|_| Ambiguous)?;
        let raw_params = members.get("params")?;
        let param = |name| raw_params.and_then(Object::parse).map_or(Ok(None), |it| it.get(name));
        let text = |name| {
            let params = raw_params.and_then(Object::parse);
            params.map_or(Ok(None), |it| it.text(name)).map(Option::unwrap_or_default)
        };
        let mut refusal = None;
        let asked = match method.as_str() {
            "initialize" | "server/discover" => Asked::Opening,
            "skills/get" => Asked::Skill,
            "subscriptions/listen" => Asked::Subscription,
            "tools/call" => {
                let name = text("name")?;
                refusal = self.refusal(EntryKind::Tool, &name);
                Asked::Call(name)
            }
            "prompts/get" => {
                let name = text("name")?;
                refusal = self.refusal(EntryKind::Prompt, &name);
                let arguments =
                    param("arguments")?.and_then(|it| serde_json::from_str(it.get()).ok());
                let is_pinned = self.approved.pins_body(&name, &arguments.unwrap_or_default());
                if is_pinned { Asked::PromptBody(name) } else { Asked::Other }
            }
            "resources/read" => match text("uri")? {
                uri if contents::is_app(&uri) => Asked::App(uri),
                uri if self.approved.skill_files.contains_key(&uri) => Asked::SkillFile(uri),
                _ => Asked::Other,
            },
            "notifications/cancelled" => {
                let id = param("requestId")?.and_then(|it| Id::new(it.get()));
                step.events.extend(id.and_then(|id| self.pending.cancel(id, now)));
                Asked::Other
            }
            other => ListKind::from_method(other).map_or(Asked::Other, Asked::List),
        };
        Ok((Some(asked), refusal))
    }

    fn refusal(&self, kind: EntryKind, name: &str) -> Option<String> {
        let reason = match self.approved.bars(kind, name) {
            Some(Reason::New) if self.shown.contains(&(kind, Digest::of(name))) => None,
            None if self.on_drift != OnDrift::Log
                && self.altered.contains(&(kind, name.to_owned())) =>
            {
                Some(Reason::Differs)
            }
            barred => barred,
        }?;
        Some(format!(
            "the {} {} {reason}, so it cannot be used",
            kind.as_str(),
            escape::quote(name)
        ))
    }
}
