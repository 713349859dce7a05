//! Ending a run from deep inside the client, where no error can be returned.

use tokio::sync::watch;

use crate::model::Blocked;

/// Its clones share one state.
#[derive(Clone, Default)]
pub(crate) struct KillSwitch(watch::Sender<Option<Blocked>>);

impl KillSwitch {
    /// Says that the run cannot go on. The first reason stands.
    pub(crate) fn trip(&self, reason: Blocked) {
        self.0.send_modify(|first| _ = first.get_or_insert(reason));
    }

    pub(crate) fn reason(&self) -> Option<Blocked> {
        self.0.borrow().clone()
    }

    pub(crate) async fn tripped(&self) -> Blocked {
        _ = self.0.subscribe().wait_for(Option::is_some).await;
        self.reason().expect("the channel stays open while its sender is borrowed")
    }
}
