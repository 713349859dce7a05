//! Calling the tools that the plan allows.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{Patience, is_worth_varying, send, send_resuming};
use crate::{
    base::{escape, secrets::MASK},
    catalog::Tool,
    client::{request::Request, session::Session},
    model::{Blocked, CallOutcome, Label, Layer, Listing, Plan, Transport, execution::SLOW_MS},
    probe::{arguments, arguments::Arguments},
    selection::{ToolChoice, UserArguments, Withheld, choose, unmatched_names},
};

/// The only source of `tools/call` requests for listed tools, so that none escapes the plan.
pub(crate) struct ToolCaller<'r> {
    plan: &'r Plan,
    transport: Transport,
    pub(super) given: UserArguments<'r>,
    allowed: HashMap<&'r str, ToolChoice<'r>>,
    /// Tools that another era must not call: they changed something, hung or crashed.
    not_again: HashSet<&'r str>,
}

impl<'r> ToolCaller<'r> {
    /// Refuses a plan that names what the server does not list, before anything is called.
    pub(crate) fn new(
        plan: &'r Plan,
        transport: Transport,
        listings: &'r [Listing],
    ) -> Result<Self, Blocked> {
        let choices = choose(plan, listings);
        let mistakes = unmatched_names(plan, listings, &choices);
        // A list that broke off is the server's fault, and its own check fails.
        let broke_off = listings.iter().any(|listing| !listing.tools.is_whole());
        let allowed = choices.iter().filter(|choice| choice.withheld.is_none());
        let allowed: HashMap<_, _> = allowed.map(|choice| (choice.tool.name(), *choice)).collect();
        let could_do_harm = allowed.values().any(|choice| choice.changes_something());
        if !mistakes.is_empty() && (!broke_off || could_do_harm) {
            let hint = "Correct the name in --only, --deny or --arg; `mcpvouch tools` lists them. No listed tool was called.";
            return Err(Blocked::new(Layer::Run, mistakes.join("; "), hint));
        }
        let given = UserArguments::new(&plan.tools.arguments, listings);
        Ok(Self { plan, transport, given, allowed, not_again: HashSet::new() })
    }

    /// Tells the user of each tool that they named and that will not be called after all.
    pub(super) fn warn_of_withheld(&self, listings: &[Listing]) {
        for choice in choose(self.plan, listings) {
            let name = choice.tool.name();
            if self.is_named(name)
                && let Some(why) = choice.withheld
                && !matches!(why, Withheld::Denied | Withheld::NotChosen)
            {
                tracing::warn!("{} is not called: {why}", escape::quote(name));
            }
        }
    }

    /// The allowed tools of one era that do, or do not, change something. Each name comes once.
    fn tools_in_era(&self, listing: &'r Listing, changing: bool) -> Vec<Tool<'r>> {
        let mut seen = HashSet::new();
        let is_due = |tool: &Tool<'r>| {
            let name = tool.name();
            let fits =
                self.allowed.get(name).is_some_and(|choice| choice.changes_something() == changing);
            // The server would not know a name that was masked.
            fits && !name.contains(MASK)
                && !self.not_again.contains(name)
                && !listing.must_drop(*tool, self.transport)
                && seen.insert(name)
        };
        listing.named_tools().filter(is_due).collect()
    }

    pub(crate) fn read_only(&self, listing: &'r Listing) -> Vec<Tool<'r>> {
        self.tools_in_era(listing, false)
    }

    pub(crate) async fn arguments(&self, tool: Tool<'_>) -> Option<Arguments> {
        // Thousands of hopeless schemas in a row must not keep the deadline from firing.
        tokio::task::yield_now().await;
        let given = self.given.for_tool(tool.name());
        arguments::for_tool(tool.input_schema().unwrap_or(&json!({})), given, &self.plan.tools)
    }

    /// Whether the user asked for this very tool, which is then called however the others fare.
    fn is_named(&self, name: &str) -> bool {
        let Plan { tools, permissions, .. } = self.plan;
        tools.only.iter().chain(&permissions.picked_tools).any(|named| named == name)
            || !self.given.for_tool(name).is_empty()
    }

    /// The arguments for a tool's first call. With `None` it is not called, and `patience` has why.
    pub(crate) async fn first_arguments(
        &self,
        session: &Session,
        label: Label,
        tool: Tool<'_>,
        patience: &mut Patience,
    ) -> Option<Arguments> {
        let (name, arguments) = (tool.name(), self.arguments(tool).await);
        if arguments.is_none() {
            patience.record.without_arguments.push(name.to_owned());
        }
        arguments.filter(|_| self.is_named(name) || patience.allows(session, label, name))
    }

    pub(super) async fn call_read_only(
        &mut self,
        session: &Session,
        listing: &'r Listing,
        patience: &mut Patience,
    ) {
        for tool in self.read_only(listing) {
            let arguments = self.first_arguments(session, Label::Call, tool, patience).await;
            let Some(mut arguments) = arguments else { continue };
            let request = Request::call(Label::Call, tool, arguments.clone().into());
            let call = patience.watch(session, send_resuming(session, request)).await;
            match CallOutcome::new(&call) {
                CallOutcome::TimedOut | CallOutcome::Crashed | CallOutcome::TooLarge => {
                    _ = self.not_again.insert(tool.name())
                }
                _ if is_worth_varying(&call)
                    && call.timing.total_ms <= SLOW_MS
                    && self.given.for_tool(tool.name()).is_empty() =>
                {
                    let needed =
                        arguments::indispensable(tool.input_schema().unwrap_or(&Value::Null));
                    if needed.and_then(|name| arguments.shift_remove(name)).is_some() {
                        let request = Request::call(Label::IncompleteCall, tool, arguments.into());
                        patience.watch(session, send(session, request)).await;
                    }
                }
                _ => {}
            }
        }
    }

    /// Each is sent once in a run, whatever comes back, and the most dangerous last.
    pub(super) async fn call_changing(
        &mut self,
        session: &Session,
        listing: &'r Listing,
        patience: &mut Patience,
    ) {
        let mut tools = self.tools_in_era(listing, true);
        tools.sort_by_key(|tool| self.allowed[tool.name()].kind);
        for tool in tools {
            self.not_again.insert(tool.name());
            let arguments = self.first_arguments(session, Label::Call, tool, patience).await;
            let Some(arguments) = arguments else { continue };
            let request = Request::call(Label::Call, tool, arguments.into()).once();
            patience.watch(session, send(session, request)).await;
        }
    }
}
