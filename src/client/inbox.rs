//! Matching answers to requests, where all of them arrive on one stream.

use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
};

use serde_json::Value;
use tokio::sync::oneshot;

use super::message;
use crate::{
    base::sync::lock,
    model::{FailureKind, exchange::Failure},
};

/// A response and its size in bytes.
type Delivery = Result<(Value, usize), Failure>;

#[derive(Default)]
pub(super) struct Inbox(Mutex<State>);

#[derive(Default)]
struct State {
    waiting: HashMap<String, oneshot::Sender<Delivery>>,
    /// Requests that were given up. Their late answers belong to no one else.
    abandoned: HashSet<String>,
    /// Some servers answer a notification with an error that has no id.
    notification_outstanding: bool,
    closed: Option<Failure>,
}

/// A request's claim on its answer.
pub(super) struct Ticket<'i> {
    inbox: &'i Inbox,
    key: String,
    receiver: oneshot::Receiver<Delivery>,
}

impl Inbox {
    pub(super) fn expect(&self, id: &Value) -> Result<Ticket<'_>, Failure> {
        let mut state = lock(&self.0);
        if let Some(failure) = &state.closed {
            let message = format!("nothing, after {}", failure.message);
            return Err(Failure::new(FailureKind::NotSent, message));
        }
        let (sender, receiver) = oneshot::channel();
        let key = message::id_key(id);
        state.waiting.insert(key.clone(), sender);
        Ok(Ticket { inbox: self, key, receiver })
    }

    /// Notes a message that is about to be sent. A notification has no id, and gets no ticket.
    pub(super) fn sending(&self, id: Option<&Value>) -> Result<Option<Ticket<'_>>, Failure> {
        lock(&self.0).notification_outstanding |= id.is_none();
        id.map(|id| self.expect(id)).transpose()
    }

    /// A response with an id that no one waits for goes to the only request in flight, so that a
    /// wrong id is judged as that and not as silence.
    pub(super) fn deliver(&self, response: Value, bytes: usize) {
        let mut state = lock(&self.0);
        let key = message::id_key(&response["id"]);
        let answers_notification =
            std::mem::take(&mut state.notification_outstanding) && response["id"].is_null();
        let mut sender = state.waiting.remove(&key);
        if sender.is_none()
            && !answers_notification
            && !state.abandoned.contains(&key)
            && state.waiting.len() == 1
        {
            sender = state.waiting.drain().next().map(|(_, sender)| sender);
        }
        if let Some(sender) = sender {
            _ = sender.send(Ok((response, bytes)));
        }
    }

    /// Fails every request in flight, for a message too damaged to say whose it is.
    pub(super) fn fail_waiting(&self, failure: &Failure) {
        let state = &mut *lock(&self.0);
        for (key, sender) in state.waiting.drain() {
            state.abandoned.insert(key);
            _ = sender.send(Err(failure.clone()));
        }
    }

    pub(super) fn close(&self, failure: Failure) {
        let first = lock(&self.0).closed.get_or_insert(failure).clone();
        self.fail_waiting(&first);
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.0).closed.is_some()
    }
}

impl Ticket<'_> {
    pub(super) async fn answer(mut self) -> Delivery {
        (&mut self.receiver).await.unwrap_or_else(|_| {
            Err(Failure::new(FailureKind::Closed, "no answer before the connection ended"))
        })
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.inbox.0);
        if state.waiting.remove(&self.key).is_some() {
            state.abandoned.insert(std::mem::take(&mut self.key));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn answers_find_their_requests_in_any_order() {
        let inbox = Inbox::default();
        let (one, two) = (inbox.expect(&json!(1)).unwrap(), inbox.expect(&json!("2")).unwrap());
        inbox.deliver(json!({"id": 2, "result": "two"}), 0);
        inbox.deliver(json!({"id": 1, "result": "one"}), 0);
        assert_eq!(one.answer().await.unwrap().0["result"], "one");
        assert_eq!(two.answer().await.unwrap().0["result"], "two");
    }

    #[tokio::test]
    async fn a_late_answer_or_one_to_a_notification_is_not_taken_for_the_next() {
        let inbox = Inbox::default();
        drop(inbox.expect(&json!(1)).unwrap());
        inbox.sending(None).unwrap();
        let next = inbox.expect(&json!(2)).unwrap();
        inbox.deliver(json!({"id": null, "error": {}}), 0);
        inbox.deliver(json!({"id": 1, "result": "late"}), 0);
        inbox.deliver(json!({"id": 99, "result": "wrong id"}), 0);
        assert_eq!(next.answer().await.unwrap().0["result"], "wrong id");
    }
}
