//! Getting each prompt's body and each app's page twice, since only what is stable can be pinned.

use std::{collections::HashMap, time::Duration};

use serde_json::{Value, json};

use crate::{
    base::{limits, secrets::MASK},
    client::{request::Request, session::Session},
    model::{Label, Listing, Plan, contents::pinned_arguments},
};

const MOST_APPS: usize = 200;
/// Reading stops here in each era, so that large pages do not use up the limit on evidence.
const MOST_BYTES: usize = limits::EVIDENCE_BYTES / 6;
/// These are served from memory. One that is slower waits for something, and so does the next.
const PATIENCE: Duration = Duration::from_secs(10);

/// One era's requests for contents.
pub(super) struct Reader<'p> {
    plan: &'p Plan,
    times_asked: HashMap<(&'static str, String), usize>,
    bytes: usize,
    /// The methods that have timed out or lost their connection, and are not tried again.
    given_up: Vec<&'static str>,
}

impl<'p> Reader<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        Self { plan, times_asked: HashMap::new(), bytes: 0, given_up: Vec::new() }
    }

    /// Asks for each content of this listing that has been asked for fewer times than `times`.
    pub(super) async fn read(&mut self, session: &Session, listing: &Listing, times: usize) {
        let pacing = &self.plan.pacing;
        for (name, prompt) in listing.prompts_by_name().into_iter().take(pacing.max_prompts) {
            let arguments = pinned_arguments(prompt);
            if arguments.is_empty() || self.plan.tools.invent_args {
                let params = json!({"name": name, "arguments": arguments});
                self.ask(session, (Label::PromptBody, "prompts/get", params), name, times).await;
            }
        }
        let most_apps = if pacing.max_resources == 0 { 0 } else { MOST_APPS };
        for uri in listing.app_uris().into_iter().take(most_apps) {
            let asking = (Label::AppPage, "resources/read", json!({"uri": uri}));
            self.ask(session, asking, uri, times).await;
        }
    }

    async fn ask(
        &mut self,
        session: &Session,
        (label, method, params): (Label, &'static str, Value),
        subject: &str,
        times: usize,
    ) {
        let request = Request::new(label.clone(), method, params).about(subject);
        let request = request.timeout(session.connector.timeout().min(PATIENCE));
        let asked = self.times_asked.entry((method, subject.to_owned())).or_default();
        // The server would not know a masked name.
        while *asked < times && !subject.contains(MASK) {
            // Recorded, since a server could otherwise hide one content behind another that fails.
            if self.bytes >= MOST_BYTES || self.given_up.contains(&method) {
                *asked = usize::MAX;
                let why = "nothing: it was not sent, since earlier ones failed or were too large";
                return session.record_not_sent(label, Some(subject), why);
            }
            let exchange = crate::probe::execution::send(session, request.clone()).await.exchange;
            *asked += 1;
            self.bytes += exchange.bytes_received;
            if exchange.failure.is_some() {
                self.given_up.push(method);
            }
        }
    }
}
