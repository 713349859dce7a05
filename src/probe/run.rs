//! A whole run: the phases in order, and a clean end on every way out.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::{
    Observer, RunState, catalog, execution, net, performance, protocol, resilience, shown_paths,
    sign_in, supply,
};
use crate::{
    client::{
        Server, arguments,
        connector::Connector,
        egress, negotiate,
        recorder::{Recorder, new_trace_id},
        redact::Redactor,
        stdio::Shutdown,
        throttle::Throttle,
    },
    drift::{InvalidSnapshot, Snapshot},
    model::{
        Blocked, Era, Evidence, Layer, ListKind, Locality, Phase, Plan,
        auth::REFLECTED,
        baseline::Baseline,
        evidence::PhaseRecord,
        plan::{Containment, Machine, Pacing},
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
    /// The lists are wanted for a person to read, and nothing is to be approved: no second client
    /// is started, and no prompt or app is read.
    pub(crate) only_shows_lists: bool,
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
        if server.url().is_some_and(|url| Locality::from_url(url) != Some(Locality::Loopback)) {
            plan.pacing.rps = REMOTE_RPS;
        }
        let (throttle, interrupt) = Default::default();
        Self {
            server,
            plan,
            baseline: None,
            only_shows_lists: false,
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
    pub fn baseline(self, approved: &Snapshot) -> Result<Self, InvalidSnapshot> {
        Ok(Self { baseline: Some(approved.require_catalogs()?.clone()), ..self })
    }

    /// Probes the server. A run that cannot finish is evidence too, and says why.
    pub async fn observe(self) -> Evidence {
        let Self {
            server,
            mut plan,
            baseline,
            only_shows_lists,
            trace_id,
            observer,
            throttle,
            interrupt,
        } = self;
        plan.add_implied();
        plan.credentials = server.credentials.plan();
        plan.environment = server.variables.iter().map(|(name, _)| name.clone()).collect();
        plan.machine = machine();
        let now = jiff::Timestamp::now();
        let mut evidence = Evidence::new(server.target(), Plan::default(), trace_id.clone(), now);
        if let Some(mistake) = plan_mistake(&plan, &server) {
            evidence.blocked =
                Some(Blocked::new(Layer::Run, mistake, "Correct it, and run again."));
            return evidence;
        }
        evidence.baseline = baseline;
        evidence.package = server.attested_package.clone().zip(server.package.as_ref()).map(
            |(mut package, installed)| {
                package.lock = installed.lock().clone();
                package.variables =
                    crate::package::variables::loading_code(server.exposed_variables());
                package
            },
        );
        evidence.image = server.attested_image();
        let listener = Arc::clone(&observer);
        let recorder =
            Recorder::with_history(trace_id, move |exchange| listener.exchange(exchange));
        let connector = Connector::new(server, plan.clone(), recorder, throttle);
        evidence.plan = masked(&plan, &connector.recorder.redactor);
        for argument in evidence.image.iter_mut().flat_map(|image| &mut image.arguments) {
            *argument = connector.recorder.redactor.text(argument);
        }
        connector.server.warn_of_secrets_in_name();
        // Masking it there would make the target's name depend on the environment.
        if connector.recorder.redactor.url(&evidence.target.endpoint).contains(REFLECTED) {
            tracing::warn!(
                "The target's name holds a credential of this run, and so will every report and statement. Take it out of the URL or the command."
            );
        }
        let (sessions, egress) = Default::default();
        let mut state = RunState {
            connector: connector.clone(),
            plan,
            only_shows_lists,
            sessions,
            egress,
            evidence,
        };

        let deadline = Duration::from_millis(state.plan.pacing.deadline_ms);
        let past_deadline = match state.plan.pacing.rps > 0.0 {
            true => "Raise --deadline or --rps, or leave slow tools out with --deny.",
            false => "Raise --deadline, or leave slow tools out with --deny.",
        };
        let outcome = tokio::select! {
            biased;
            () = interrupt.cancelled() => Err(Blocked::new(Layer::Run, "it was interrupted", "Run it again, to the end.")),
            reason = connector.kill_switch.tripped() => Err(reason),
            () = tokio::time::sleep(deadline) => {
                let reason = format!("it passed its deadline of {}", humantime::format_duration(deadline));
                Err(Blocked::new(Layer::Run, reason, past_deadline))
            }
            outcome = Box::pin(run_phases(&mut state, &observer)) => outcome,
        };
        state.evidence.blocked = connector.kill_switch.reason().or(outcome.err());
        finish(state, observer.as_ref()).await
    }
}

/// A plan is attested, so it must not claim what the run could not do.
fn plan_mistake(plan: &Plan, server: &Server) -> Option<&'static str> {
    let Plan { pacing, containment, protocol_version, .. } = plan;
    let mistakes = [
        (
            server.url().is_some() && *containment != Containment::default(),
            "the plan has containment, which is only for a server that the run starts",
        ),
        (
            !containment.sandbox
                && server.image.is_none()
                && !containment.writable_paths.is_empty(),
            "the plan has folders for a sandbox to write in, and no sandbox",
        ),
        (
            protocol_version.as_ref().is_some_and(|it| Era::from_revision(it).is_none()),
            "the plan offers a protocol revision that this version does not speak",
        ),
        (!Pacing::is_rate(pacing.rps), "the plan's rps must be 0, or a number from 0.001"),
        (!(1..=1000).contains(&pacing.samples), "the plan's samples must be from 1 to 1000"),
        (pacing.concurrency > 256, "the plan's concurrency must be at most 256"),
    ];
    mistakes.into_iter().find_map(|(applies, mistake)| applies.then_some(mistake))
}

/// The last phase is left open, for `finish` to close once the server has shut down.
async fn run_phases(state: &mut RunState, observer: &Arc<dyn Observer>) -> Result<(), Blocked> {
    state.egress = egress::start(&state.connector).await?;
    for phase in needed_phases(state) {
        close_phase(state, observer.as_ref());
        if phase == Phase::Execution {
            choose_tools(state, observer).await?;
        }
        let recorder = &state.connector.recorder;
        recorder.enter(phase);
        let started_ms = recorder.elapsed_ms();
        state.evidence.phases.push(PhaseRecord { phase, started_ms, duration_ms: 0.0 });
        observer.phase_started(phase);
        run_phase(phase, state).await?;
        let last_with_calls =
            [Phase::Performance, Phase::Execution].into_iter().find(|it| state.plan.includes(*it));
        if last_with_calls == Some(phase) {
            catalog::list_after_calls(state).await;
        }
        require_reachable(state, phase)?;
    }
    Ok(())
}

async fn run_phase(phase: Phase, state: &mut RunState) -> Result<(), Blocked> {
    match phase {
        Phase::Net => {
            supply::run(state).await;
            net::run(state).await
        }
        Phase::Discovery => sign_in::discover(state).await,
        Phase::Auth => sign_in::authorize(state).await,
        Phase::Handshake => {
            let opened = negotiate::open_sessions(&state.connector).await?;
            state.evidence.sessions = opened.iter().map(negotiate::Opened::record).collect();
            state.sessions = opened.into_iter().map(|opened| opened.session).collect();
            Ok(())
        }
        Phase::Protocol => protocol::run(state).await,
        Phase::Catalog => catalog::run(state).await.and_then(|()| require_lists(state)),
        Phase::Execution => execution::run(state).await,
        Phase::Performance => performance::run(state).await,
        Phase::Resilience => {
            sign_in::renew(state).await;
            resilience::run(state).await
        }
    }
}

/// The planned phases, and those without which they cannot run.
fn needed_phases(state: &RunState) -> Vec<Phase> {
    let any_from = |first: Phase| state.plan.phases.iter().any(|phase| *phase >= first);
    let is_stdio = state.connector.server.url().is_none();
    let is_needed = |phase: &Phase| match phase {
        Phase::Discovery | Phase::Auth if !is_stdio => any_from(*phase),
        // Only an answer shows that a process started.
        Phase::Handshake => is_stdio || any_from(*phase),
        Phase::Catalog => any_from(*phase),
        _ => state.plan.includes(*phase),
    };
    Phase::ALL.iter().copied().filter(is_needed).collect()
}

async fn choose_tools(state: &mut RunState, observer: &Arc<dyn Observer>) -> Result<(), Blocked> {
    let (observer, listings, plan) =
        (Arc::clone(observer), state.evidence.listings(), state.plan.clone());
    let choosing = tokio::task::spawn_blocking(move || observer.choose_tools(&listings, plan));
    state.plan = choosing.await.map_err(|error| {
        Blocked::new(Layer::Run, error.to_string(), "Run it again without -i.")
    })??;
    state.evidence.plan = masked(&state.plan, &state.connector.recorder.redactor);
    Ok(())
}

/// A list that a rate limit cut off is no fault of the server's, and no catalog to attest either.
fn require_lists(state: &mut RunState) -> Result<(), Blocked> {
    let evidence = state.refresh();
    let mut pages = ListKind::ATTESTED.into_iter().flat_map(|kind| evidence.labelled(kind.label()));
    let Some(refused) = pages.find(|page| page.status() == Some(429)) else { return Ok(()) };
    let reason = format!("{} kept getting HTTP 429", refused.method().unwrap_or("a list"));
    Err(Blocked::new(Layer::Readiness, reason, "Run again later, with a lower --rps."))
}

/// A server that went away would otherwise turn the remaining checks into skips, and pass a gate.
fn require_reachable(state: &mut RunState, phase: Phase) -> Result<(), Blocked> {
    let last =
        state.refresh().all().rfind(|exchange| exchange.era.is_some() && exchange.phase == phase);
    let Some(last) = last.filter(|last| phase > Phase::Handshake && last.could_not_connect())
    else {
        return Ok(());
    };
    let (number, got) = (last.number, last.describe());
    let reason = format!("the server went away during the {phase} phase: {number} got {got}");
    let hint = "Read the server's log for the cause, then run again.";
    Err(Blocked::new(Layer::Readiness, reason, hint))
}

fn close_phase(state: &mut RunState, observer: &dyn Observer) {
    let Some(open) = state.evidence.phases.last_mut().filter(|record| record.duration_ms == 0.0)
    else {
        return;
    };
    open.duration_ms = state.connector.recorder.since(open.started_ms).max(0.001);
    let phase = open.phase;
    state.refresh();
    if phase == Phase::Catalog {
        note_shown_paths(&mut state.evidence, &state.connector.server);
    }
    observer.phase_finished(phase, &state.evidence);
}

fn note_shown_paths(evidence: &mut Evidence, server: &Server) {
    evidence.plan.varying.paths = shown_paths::shown(&server.start_paths(), evidence);
}

async fn finish(mut state: RunState, observer: &dyn Observer) -> Evidence {
    let connector = Arc::clone(&state.connector);
    let judges_shutdown =
        state.evidence.blocked.is_none() && state.plan.includes(Phase::Resilience);
    let how = if judges_shutdown { Shutdown::Observe } else { Shutdown::Discard };
    // The throttle may be paused for long, and closing a session is not worth that wait.
    let closing = join_all(state.sessions.iter().map(|session| session.close(how)));
    _ = tokio::join!(
        tokio::time::timeout(Duration::from_secs(3), closing),
        connector.stop_processes(how)
    );
    state.evidence.egress = state.egress.take().map(|proxy| proxy.seen());
    close_phase(&mut state, observer);
    state.refresh();

    let mut evidence = state.evidence;
    let recorder = &connector.recorder;
    // A secret may have been learned after it was first seen.
    evidence.exchanges = recorder.take_exchanges();
    for exchange in &mut evidence.exchanges {
        recorder.redactor.exchange(Arc::make_mut(exchange));
    }
    note_shown_paths(&mut evidence, &connector.server);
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
