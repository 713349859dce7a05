//! The runs of the two gates that contact a server.
//!
//! A stranger may have written the statement, so the server, its credentials, its variables and
//! every permission come from the caller's [`Run`].

use super::Run;
use crate::{
    client::{Credentials, Server},
    drift::{self, Snapshot},
    model::{Evidence, Phase, Plan, Status},
    package::variables,
    policy::{Warning, evaluate::Unmet},
    verify::{LiveError, PlanMismatch, Verified, replan},
};

impl Verified {
    pub(crate) fn refuses_to_contact(&self, server: &Server) -> Option<Unmet> {
        let loading = variables::loading_code(server.exposed_variables());
        let (lock, image) = (server.package.as_ref(), server.image.as_ref());
        self.unmet_offline(&server.target(), lock.map(|it| it.lock()), image.map(|it| &it.image))
            .or_else(|| self.unattested(loading))
    }

    /// Adds a gate: the server lists exactly the attested catalog now. No tool is called, and a
    /// server that the statement is not about is not contacted.
    pub async fn live(self, mut run: Run) -> Result<Self, LiveError> {
        let unmet = self.refuses_to_contact(&run.server);
        self.believed.plan().iter().for_each(|recorded| sign_in_as(recorded, &mut run.server));
        self.list_unless(unmet, run).await
    }

    /// Like [`Self::live`], at a URL that the statement need not name, such as that of production
    /// for an image attested in staging. It takes a policy whose artifacts are all subjects, and
    /// sends the run's credentials. It proves the catalog, and not which code serves it.
    pub async fn live_elsewhere(mut self, run: Run) -> Result<Self, LiveError> {
        if self.refuses_to_contact(&run.server).is_none() {
            return self.live(run).await;
        }
        let unmet = self.unmet_elsewhere(&run.server.target());
        self.decision.warnings.extend(unmet.is_none().then_some(Warning::CatalogOnly));
        self.list_unless(unmet, run).await
    }

    async fn list_unless(mut self, unmet: Option<Unmet>, mut run: Run) -> Result<Self, LiveError> {
        match (unmet, self.believed.catalog().and(self.believed.plan())) {
            (None, Some(recorded)) => {
                replan::connect_as_recorded(&mut run.plan, recorded)?;
                let mut run = run.phases(&[Phase::Catalog]);
                let pacing = &mut run.plan.pacing;
                pacing.max_prompts = pacing.max_prompts.max(recorded.pacing.max_prompts);
                self.compare_listing(&observe(run).await?)?;
            }
            (unmet, _) => self.add_live(Err(unmet.unwrap_or(Unmet::NoCatalog)), None),
        }
        Ok(self)
    }

    /// Adds a gate: the recorded plan, run again, is no worse. The run must permit exactly what
    /// the attested one did.
    pub async fn reproduce(
        mut self,
        mut run: Run,
        options: drift::Options,
    ) -> Result<Self, LiveError> {
        let recorded = self.believed.plan().ok_or(PlanMismatch::NoPlan)?.clone();
        if let Some(unmet) = self.refuses_to_contact(&run.server) {
            self.refuse_reproduction(unmet);
            return Ok(self);
        }
        sign_in_as(&recorded, &mut run.server);
        replan::connect_as_recorded(&mut run.plan, &recorded)?;
        replan::probe_as_recorded(&mut run.plan, &recorded)?;
        // The attested catalog stands in for the baseline that the run had, so that check is made too.
        let baseline = self.believed.verdict("catalog.baseline");
        let had_baseline = baseline.is_some_and(|verdict| verdict.status != Status::Skip);
        run.baseline = Snapshot::from(self.believed.clone()).catalogs.filter(|_| had_baseline);
        self.compare_reproduction(&observe(run).await?, options).map(|()| self)
    }

    /// Warns where this run's credentials or variables differ from the attested run's.
    pub fn live_warnings(&self, run: &Run) -> Vec<Warning> {
        let recorded =
            self.believed.plan().filter(|_| self.refuses_to_contact(&run.server).is_none());
        let Some(recorded) = recorded else { return Vec::new() };
        let withholds =
            recorded.credentials.sends_nothing() && !run.server.credentials.plan().sends_nothing();
        let is_given = |name: &String| run.server.variables.iter().any(|(given, _)| given == name);
        let missing = recorded.environment.iter().filter(|name| !is_given(name)).take(10);
        let missing = missing.cloned().map(Warning::VariableNotGiven);
        missing.chain(withholds.then_some(Warning::CredentialsNotSent)).collect()
    }
}

fn sign_in_as(recorded: &Plan, server: &mut Server) {
    if recorded.credentials.sends_nothing() {
        server.credentials = Credentials::default();
        // A target's name is its URL without any password or secret parameter.
        if let Some(Ok(bare)) = server.url().map(|_| Server::http(&server.target().endpoint)) {
            server.address = bare.address;
        }
    }
}

/// An incomplete run is an error and not an unmet gate, since it shows nothing about drift.
async fn observe(run: Run) -> Result<Evidence, LiveError> {
    let mut evidence = run.observe().await;
    evidence.blocked.take().map_or(Ok(evidence), |blocked| Err(blocked.into()))
}
