//! A whole run: the phases in order, and a clean end on every way out.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::{
    Context, Observer, catalog, egress, execution, net, performance, protocol, resilience, sign_in,
    supply,
};
use crate::{
    client::{
        Server, arguments,
        connector::Connector,
        negotiate,
        recorder::{Recorder, new_trace_id},
        redact::Redactor,
        stdio::Stop,
        throttle::Throttle,
    },
    model::{
        Blocked, Evidence, Layer, Phase, Plan, auth::REFLECTED, baseline::Baseline,
        evidence::PhaseRecord, exchange::FailureKind, listing::ListKind, plan::Machine,
        reach::Reach,
    },
};

/// The pace for a server on another machine.
const REMOTE_RPS: f64 = 2.0;

/// A run against one server. By default it makes every phase and calls only read-only tools.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// use mcpvouch::{checks, client::Server, probe::Run};
///
/// let evidence = Run::new(Server::http("https://mcp.example/mcp")?).observe().await;
/// println!("{}", checks::judge(&evidence).verdict);
/// # Ok(()) }
/// ```
pub struct Run {
    pub(crate) server: Server,
    pub(crate) plan: Plan,
    pub(crate) baseline: Option<Baseline>,
    pub(crate) trace_id: String,
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) throttle: Arc<Throttle>,
    /// Cancelling it ends the run as incomplete, and ends its processes.
    pub(crate) interrupt: CancellationToken,
}

impl Run {
    /// Prepares a run. Nothing is started or contacted yet.
    pub fn new(server: Server) -> Self {
        let mut plan = Plan::default();
        if server.url().is_some_and(|url| Reach::from_url(url) != Some(Reach::Loopback)) {
            plan.pacing.rps = REMOTE_RPS;
        }
        let (throttle, interrupt) = Default::default();
        Self {
            server,
            plan,
            baseline: None,
            trace_id: new_trace_id(),
            observer: Arc::new(()),
            throttle,
            interrupt,
        }
    }

    /// Makes only these phases, and the steps that they cannot do without.
    #[must_use]
    pub fn phases(mut self, phases: &[Phase]) -> Self {
        self.plan.phases =
            Phase::ALL.iter().copied().filter(|phase| phases.contains(phase)).collect();
        self
    }

    /// How the run is made: its pace, the tools that it may call, and its containment.
    pub fn plan_mut(&mut self) -> &mut Plan {
        &mut self.plan
    }

    /// Has `catalog.baseline` compare what is listed with this approved catalog.
    #[must_use]
    pub fn baseline(self, approved: &crate::drift::Snapshot) -> Self {
        Self { baseline: approved.catalogs.clone(), ..self }
    }

    /// Probes the server. A run that cannot finish is evidence too, and says why.
    pub async fn observe(self) -> Evidence {
        let Self { server, mut plan, baseline, trace_id, observer, throttle, interrupt } = self;
        plan.add_implied();
        plan.credentials = server.credentials.plan();
        plan.environment = server.variables.iter().map(|(name, _)| name.clone()).collect();
        plan.machine = machine();
        let mut evidence = Evidence::new(
            server.target(),
            Plan::default(),
            trace_id.clone(),
            jiff::Timestamp::now(),
        );
        evidence.baseline = baseline;
        let listener = Arc::clone(&observer);
        let recorder = Recorder::keeping(trace_id, move |exchange| listener.exchange(exchange));
        let connector = Connector::new(server, plan.clone(), recorder, throttle);
        evidence.plan = masked(&plan, &connector.recorder.redactor);
        // Masking it there would make the target's name depend on the environment.
        if connector.recorder.redactor.url(&evidence.target.endpoint).contains(REFLECTED) {
            tracing::warn!(
                "The target's name holds a credential of this run, and so will every report and statement. Take it out of the URL or the command."
            );
        }
        let mut context = Context {
            connector: Arc::clone(&connector),
            plan,
            sessions: Vec::new(),
            egress: None,
            evidence,
        };

        let deadline = Duration::from_millis(context.plan.pacing.deadline_ms);
        let outcome = tokio::select! {
            biased;
            () = interrupt.cancelled() => Err(Blocked::new(Layer::Run, "it was interrupted", "Run it again, to the end.")),
            reason = connector.recorder.halted() => Err(reason),
            () = tokio::time::sleep(deadline) => {
                let reason = format!("it passed its deadline of {}", humantime::format_duration(deadline));
                Err(Blocked::new(Layer::Run, reason, "Raise --deadline or --rps, or leave slow tools out with --deny."))
            }
            outcome = Box::pin(run_phases(&mut context, &observer)) => outcome,
        };
        context.evidence.blocked = connector.recorder.halt_reason().or(outcome.err());
        finish(context, observer.as_ref()).await
    }
}

/// The last phase is left open, for `finish` to close once the server has shut down.
async fn run_phases(context: &mut Context, observer: &Arc<dyn Observer>) -> Result<(), Blocked> {
    context.egress = egress::start(context).await?;
    for phase in needed_phases(context) {
        close_phase(context, observer.as_ref());
        if phase == Phase::Execution {
            choose_tools(context, observer).await?;
        }
        let recorder = &context.connector.recorder;
        recorder.enter(phase);
        context.evidence.phases.push(PhaseRecord {
            phase,
            started_ms: recorder.elapsed_ms(),
            duration_ms: 0.0,
        });
        observer.phase_started(phase);
        run_phase(phase, context).await?;
        require_reachable(context, phase)?;
    }
    Ok(())
}

async fn run_phase(phase: Phase, context: &mut Context) -> Result<(), Blocked> {
    match phase {
        Phase::Net => {
            supply::run(context).await;
            net::run(context).await
        }
        Phase::Discovery => sign_in::discover(context).await,
        Phase::Auth => sign_in::authorize(context).await,
        Phase::Handshake => {
            let opened = negotiate::open_sessions(&context.connector).await?;
            context.evidence.sessions = opened.iter().map(negotiate::Opened::record).collect();
            context.sessions = opened.into_iter().map(|opened| opened.session).collect();
            Ok(())
        }
        Phase::Protocol => protocol::run(context).await,
        Phase::Catalog => catalog::run(context).await.and_then(|()| require_lists(context)),
        Phase::Execution => execution::run(context).await,
        Phase::Performance => performance::run(context).await,
        Phase::Resilience => {
            sign_in::renew(context).await?;
            resilience::run(context).await
        }
    }
}

/// The planned phases, and those without which they cannot run.
fn needed_phases(context: &Context) -> Vec<Phase> {
    let any_from = |first: Phase| context.plan.phases.iter().any(|phase| *phase >= first);
    let is_stdio = context.connector.server.url().is_none();
    let is_needed = |phase: &Phase| match phase {
        Phase::Discovery | Phase::Auth if !is_stdio => any_from(*phase),
        // Only an answer shows that a process started.
        Phase::Handshake => is_stdio || any_from(*phase),
        Phase::Catalog => any_from(*phase),
        _ => context.plan.includes(*phase),
    };
    Phase::ALL.iter().copied().filter(is_needed).collect()
}

async fn choose_tools(context: &mut Context, observer: &Arc<dyn Observer>) -> Result<(), Blocked> {
    let (observer, listings, plan) =
        (Arc::clone(observer), context.evidence.listings(), context.plan.clone());
    let choosing = tokio::task::spawn_blocking(move || observer.choose_tools(&listings, plan));
    context.plan = choosing.await.map_err(|error| {
        Blocked::new(Layer::Run, error.to_string(), "Run it again without -i.")
    })??;
    context.evidence.plan = masked(&context.plan, &context.connector.recorder.redactor);
    Ok(())
}

/// A list that a rate limit cut off is no fault of the server's, and no catalog to attest either.
fn require_lists(context: &mut Context) -> Result<(), Blocked> {
    let evidence = context.refresh();
    let mut pages = ListKind::ATTESTED.into_iter().flat_map(|kind| evidence.labelled(kind.label()));
    let Some(refused) = pages.find(|page| page.status() == Some(429)) else { return Ok(()) };
    Err(Blocked::new(
        Layer::Readiness,
        format!("{} kept getting HTTP 429", refused.method().unwrap_or("a list")),
        "Run again later, with a lower --rps.",
    ))
}

/// A server that went away would otherwise turn the remaining checks into skips, and pass a gate.
fn require_reachable(context: &mut Context, phase: Phase) -> Result<(), Blocked> {
    let last =
        context.refresh().all().rfind(|exchange| exchange.era.is_some() && exchange.phase == phase);
    match last.filter(|_| phase > Phase::Handshake) {
        Some(last)
            if matches!(
                last.failure_kind(),
                Some(FailureKind::Dns | FailureKind::Connect | FailureKind::Tls)
            ) =>
        {
            let reason = format!(
                "the server went away during the {phase} phase: {} got {}",
                last.number,
                last.describe()
            );
            Err(Blocked::new(
                Layer::Readiness,
                reason,
                "Read the server's log for the cause, then run again.",
            ))
        }
        _ => Ok(()),
    }
}

fn close_phase(context: &mut Context, observer: &dyn Observer) {
    let now = context.connector.recorder.elapsed_ms();
    let Some(open) = context.evidence.phases.last_mut().filter(|record| record.duration_ms == 0.0)
    else {
        return;
    };
    open.duration_ms = (((now - open.started_ms) * 1000.0).round() / 1000.0).max(0.001);
    let phase = open.phase;
    observer.phase_finished(phase, context.refresh());
}

async fn finish(mut context: Context, observer: &dyn Observer) -> Evidence {
    let connector = Arc::clone(&context.connector);
    let judges_shutdown =
        context.evidence.blocked.is_none() && context.plan.includes(Phase::Resilience);
    let how = if judges_shutdown { Stop::Observe } else { Stop::Discard };
    // The throttle may be paused for long, and a farewell is not worth the wait.
    let farewells = join_all(context.sessions.iter().map(|session| session.close(how)));
    _ = tokio::join!(
        tokio::time::timeout(Duration::from_secs(3), farewells),
        connector.stop_processes(how)
    );
    if let Some(watch) = context.egress.take() {
        context.evidence.egress = Some(watch.finish());
    }
    close_phase(&mut context, observer);
    context.refresh();

    let Context { mut evidence, .. } = context;
    let recorder = &connector.recorder;
    // A secret may have been learned after it was first seen.
    evidence.exchanges = recorder.take_exchanges();
    for exchange in &mut evidence.exchanges {
        recorder.redactor.exchange(Arc::make_mut(exchange));
    }
    if let Some(blocked) = &mut evidence.blocked {
        blocked.reason = recorder.redactor.text(&blocked.reason);
    }
    evidence.duration_ms = recorder.elapsed_ms().ceil() as u64;
    evidence
}

/// The plan as it is recorded: without the values of arguments that are secrets.
fn masked(plan: &Plan, redactor: &Redactor) -> Plan {
    let mut plan = plan.clone();
    for (name, value) in &mut plan.tools.arguments {
        arguments::mask(name, value, redactor);
    }
    plan
}

fn machine() -> Machine {
    #[cfg(unix)]
    let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
    #[cfg(not(unix))]
    let kernel = "unknown".to_owned();
    Machine { os: std::env::consts::OS.to_owned(), arch: std::env::consts::ARCH.to_owned(), kernel }
}
