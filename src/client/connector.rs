//! All that the sessions with one server share.

use std::{
    ffi::OsString,
    io,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use futures_util::future::join_all;

use super::{
    Server,
    credentials::Authorizer,
    egress::handover::Handover,
    http::Http,
    kill_switch::KillSwitch,
    recorder::Recorder,
    sandbox,
    server::Address,
    stdio::{Launch, Process, Shutdown},
    throttle::Throttle,
};
use crate::{
    base::sync::lock,
    model::{Era, Plan, connection::LaunchRecord},
    package::variables::loads_code,
};

pub(crate) struct Connector {
    pub(crate) server: Server,
    pub(crate) plan: Plan,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) kill_switch: KillSwitch,
    pub(crate) throttle: Arc<Throttle>,
    pub(crate) authorizer: Authorizer,
    /// A sandbox's way to the proxy, once that has started.
    pub(super) handover: OnceLock<Handover>,
    /// Set on top of the user's variables, such as those that name the recording proxy.
    extra_variables: Mutex<Vec<(String, String)>>,
    processes: Mutex<Vec<Arc<Process>>>,
    start_error: Mutex<Option<String>>,
}

impl Connector {
    pub(crate) fn new(
        server: Server,
        plan: Plan,
        recorder: impl Into<Arc<Recorder>>,
        throttle: Arc<Throttle>,
    ) -> Arc<Self> {
        let recorder = recorder.into();
        server.register_secrets(&recorder.redactor);
        let authorizer = Authorizer::new(&server, &plan, &recorder);
        let (handover, extra_variables, processes, start_error) = Default::default();
        Arc::new(Self {
            kill_switch: recorder.kill_switch.clone(),
            server,
            plan,
            recorder,
            throttle,
            authorizer,
            handover,
            extra_variables,
            processes,
            start_error,
        })
    }

    /// The same run, to the same server named with other credentials or none.
    pub(crate) fn with_server(&self, server: Server) -> Arc<Self> {
        Self::new(server, self.plan.clone(), Arc::clone(&self.recorder), Arc::clone(&self.throttle))
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_millis(self.plan.pacing.timeout_ms)
    }

    pub(super) fn pinned_era(&self) -> Option<Era> {
        Era::from_revision(self.plan.protocol_version.as_deref()?)
    }

    pub(crate) fn startup_timeout(&self) -> Duration {
        Duration::from_millis(self.plan.pacing.startup_timeout_ms)
    }

    /// A new connection pool to the server's origin. `None` over stdio.
    pub(crate) fn http(&self) -> Option<Http> {
        Some(Http::new(&self.server.network, self.server.url()?, None, Arc::clone(&self.recorder)))
    }

    pub(crate) fn add_variables(&self, variables: impl IntoIterator<Item = (String, String)>) {
        lock(&self.extra_variables).extend(variables);
    }

    /// The user's command, before any sandbox. `None` over HTTP.
    pub(crate) fn launch(&self) -> Option<Launch> {
        let Address::Command(words) = &self.server.address else { return None };
        let (extra, start) =
            (lock(&self.extra_variables), self.server.package.as_ref().map(|it| &it.start));
        // A statement attests a variable that loads code, so one that is given has its effect.
        let is_given = |name: &str| loads_code(name) && self.server.variable_named(name).is_some();
        let needed = start.iter().flat_map(|it| &it.variables).filter(|(name, _)| !is_given(name));
        let ours = extra.iter().chain(needed).map(|(name, value)| (name.as_str(), value.as_str()));
        let variables = self.server.exposed_variables().chain(ours);
        let variables = variables.map(|(name, value)| (name.to_owned(), OsString::from(value)));
        let mut launch = Launch::new(words, variables, self.server.folder.clone());
        start.iter().for_each(|start| launch.search_first(&start.programs));
        Some(launch)
    }

    /// What to start now: a package's files were just hashed, and any sandbox is around it.
    pub(crate) fn confined_launch(&self) -> io::Result<Launch> {
        if let (Some(image), Address::Command(words)) = (&self.server.image, &self.server.address) {
            sandbox::writable_routes(self, image.engine())?;
            let variables = self.server.exposed_variables();
            return image.launch(&words[1..], variables, &self.plan.containment);
        }
        let launch = self.launch().ok_or_else(|| io::Error::other("the server has no command"))?;
        if let Some(package) = &self.server.package {
            package.verify().map_err(io::Error::other)?;
        }
        sandbox::confine(launch, self)
    }

    pub(super) fn start_process(&self) -> Result<Arc<Process>, String> {
        let start = || Process::start(&self.confined_launch()?);
        let process = start().map(Arc::new).map_err(|error| {
            lock(&self.start_error).insert(self.recorder.redactor.text(&error.to_string())).clone()
        })?;
        lock(&self.processes).push(Arc::clone(&process));
        Ok(process)
    }

    /// Ends every process that was started.
    pub(crate) async fn stop_processes(&self, how: Shutdown) {
        let processes = lock(&self.processes).clone();
        join_all(processes.iter().map(|process| process.stop(how))).await;
        join_all(processes.iter().map(|process| process.end_daemons(how))).await;
    }

    pub(crate) fn launch_record(&self) -> LaunchRecord {
        let mut environment = self.launch().map(|launch| launch.environment).unwrap_or_default();
        if self.server.image.is_some() {
            environment.retain(|name, _| self.server.variable_named(name).is_some());
        }
        let redactor = &self.recorder.redactor;
        LaunchRecord {
            environment: environment.into_keys().collect(),
            start_error: lock(&self.start_error).clone(),
            processes: lock(&self.processes).iter().map(|child| child.record(redactor)).collect(),
        }
    }
}
