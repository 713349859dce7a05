//! Every public item of release 0.1.0, with its signature. The test is that this file compiles.
//!
//! It stands for the programs written against that release, so it is never edited to follow the
//! library. If it stops compiling, mend the library.
#![allow(deprecated, clippy::type_complexity)]

use std::{
    collections::BTreeMap,
    error::Error,
    fmt::{Debug, Display},
    hash::Hash,
    ops::Deref,
    panic::{RefUnwindSafe, UnwindSafe},
    path::{Path, PathBuf},
    str::FromStr,
    time::SystemTime,
};

use jiff::Timestamp;
use mcpvouch::{
    Digest, InvalidDigest,
    attest::{
        AttestedItem, AttestedScore, AttestedTarget, Believed, CheckVerdict, InvalidTrust,
        NotAttestable, NotBelieved, Signer, Statement, Subject, Trust, TrustedSigner, Verifier,
    },
    catalog::{Catalog, Tool, ToolKind},
    checks::judge,
    client::{self, Client, Connections, Credentials, OAuth, Secret, Server, TokenAuthMethod},
    drift::{Drift, Incomparable, InvalidSnapshot, Options, Snapshot, compare},
    model::{
        Blocked, CheckId, Counts, Evidence, Finding, InvalidEvidence, InvalidPhase, InvalidReport,
        InvalidTarget, Item, Layer, Phase, Plan, Report, Score, Severity, Status, Target,
        Transport, Verdict,
    },
    policy::{Context, Decision, InvalidPolicy, Line, Policy, Row, UnreadableBom},
    probe::Run,
    sbom::{self, Bom, Scope},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

/// The traits that a type loses silently when a private field changes.
trait AutoTraits: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> AutoTraits for T {}

trait FromAnyStr: for<'a> From<&'a str> {}
impl<T: for<'a> From<&'a str>> FromAnyStr for T {}

trait EqualsAnyStr: for<'a> PartialEq<&'a str> {}
impl<T: for<'a> PartialEq<&'a str>> EqualsAnyStr for T {}

macro_rules! implements {
    ($type:ty: $($trait:path),+) => {
        $({
            const fn holds<T: $trait>() {}
            holds::<$type>();
        })+
    };
}

/// Each field is public, and has exactly this type.
macro_rules! fields {
    ($struct:ty { $($field:ident: $type:ty),+ }) => {
        $(let _ = |it: &mut $struct, value: $type| it.$field = value;)+
    };
}

/// A `#[non_exhaustive]` variant, whose fields can be matched although it cannot be built.
macro_rules! matched {
    ($enum:ty, $variant:path { $($field:tt: $type:ty),+ }) => {
        $(let _ = |it: $enum| -> Option<$type> {
            let $variant { $field: value, .. } = it else { return None };
            Some(value)
        };)+
    };
}

const _: () = {
    implements!(Believed: Clone, Debug, Deref<Target = Statement>, AutoTraits);
    let _: fn(&Believed) -> &Signer = Believed::signer;
};

const _: () = {
    implements!(Verifier: Clone, Debug, Default, AutoTraits);
    let _: fn() -> Verifier = Verifier::new;
    let _: fn(Verifier, Trust) -> Verifier = Verifier::trusting;
    let _: fn(Verifier, &[u8]) -> Result<Verifier, InvalidTrust> = Verifier::with_trusted_root;
    let _: fn(Verifier) -> Verifier = Verifier::ignoring_signature;
    let _: fn(&Verifier, &[u8]) -> Result<Believed, NotBelieved> = Verifier::believe;
    let _: fn(&Verifier, &[u8], &[u8]) -> Result<Believed, NotBelieved> =
        Verifier::believe_detached;
};

const _: () = {
    implements!(InvalidTrust: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(NotAttestable: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(NotBelieved: Debug, Error, Display, AutoTraits);
    let _: fn(String) -> NotBelieved = NotBelieved::Malformed;
    let _: fn(String) -> NotBelieved = NotBelieved::Inconsistent;
    let _: fn(String) -> NotBelieved = NotBelieved::Untrusted;
    let _ = || [NotBelieved::NoTrust, NotBelieved::TrustIgnored];
};

const _: () = {
    implements!(AttestedItem: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        AttestedItem { kind: String, name: String, status: Status, severity: Option<Severity> }
    }
};

const _: () = {
    implements!(AttestedScore: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        AttestedScore { total: f64, grade: String, categories_assessed: usize,
        categories_total: usize, by_category: BTreeMap<String, f64> }
    }
};

const _: () = {
    implements! {
        AttestedTarget: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned, AutoTraits
    }
    fields!(AttestedTarget { transport: Transport, endpoint: String });
};

const _: () = {
    implements!(CheckVerdict: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        CheckVerdict { id: CheckId, phase: Phase, status: Status, severity: Option<Severity>,
        evidence: Vec<String>, items: Vec<AttestedItem> }
    }
};

const _: () = {
    implements!(Statement: Clone, Debug, PartialEq, Serialize, AutoTraits);
    let _: fn(&Report) -> Result<Statement, NotAttestable> = Statement::of_report;
    let _: fn(&Statement) -> String = Statement::to_json;
    let _: fn(&Statement) -> &str = Statement::predicate_type;
    let _: fn(&Statement) -> &AttestedTarget = Statement::target;
    let _: fn(&Statement) -> &[Subject] = Statement::artifacts;
    let _: fn(&Statement) -> &[CheckVerdict] = Statement::verdicts;
    let _: for<'a> fn(&'a Statement, &str) -> Option<&'a CheckVerdict> = Statement::verdict;
    let _: fn(&Statement) -> Counts = Statement::counts;
    let _: fn(&Statement) -> Option<&AttestedScore> = Statement::score;
    let _: fn(&Statement) -> Option<&str> = Statement::blocked;
    let _: fn(&Statement) -> Timestamp = Statement::ran_at;
    let _: fn(&Statement) -> Option<&Plan> = Statement::plan;
    let _: fn(&Statement) -> Option<&Catalog> = Statement::catalog;
    let _: fn(&Statement) -> Option<&Catalog> = Statement::legacy_catalog;
    fn _catalogs(it: &Statement) -> impl Iterator<Item = &Catalog> + Send + Sync {
        Statement::catalogs(it)
    }
    let _: fn(&Statement) -> Option<Digest> = Statement::sbom_digest;
    let _: fn(&Statement) -> Option<Digest> = Statement::evidence_digest;
};

const _: () = {
    implements!(Subject: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned, AutoTraits);
    let _: fn(&Subject) -> &str = Subject::name;
    let _: fn(&Subject) -> Digest = Subject::digest;
};

const _: () = {
    implements!(Signer: Clone, Debug, PartialEq, Eq, Serialize, Display, AutoTraits);
    matched!(Signer, Signer::Key { name: String, fingerprint: Digest });
    matched!(Signer, Signer::Identity { identity: String, issuer: String });
    let _ = || [Signer::Unsigned, Signer::Unchecked];
    let _: fn(&Signer) -> bool = Signer::is_verified;
};

const _: () = {
    implements!(Trust: Clone, Debug, From<TrustedSigner>, Display, AutoTraits);
    fn _any_of(signers: impl IntoIterator<Item = TrustedSigner>) -> Result<Trust, InvalidTrust> {
        Trust::any_of(signers)
    }
};

const _: () = {
    implements!(TrustedSigner: Clone, Debug, Display, AutoTraits);
    let _: fn(&str, &[u8]) -> Result<TrustedSigner, InvalidTrust> = TrustedSigner::key;
    let _: fn(&str, &str) -> Result<TrustedSigner, InvalidTrust> = TrustedSigner::identity;
    let _: fn(&str, &str) -> Result<TrustedSigner, InvalidTrust> = TrustedSigner::identity_pattern;
};

const _: () = {
    implements!(Catalog: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    let _: fn(&Catalog) -> Digest = Catalog::digest;
    let _: fn(&Catalog) -> Option<&str> = Catalog::instructions;
    fn _tools(it: &Catalog) -> impl ExactSizeIterator<Item = Tool<'_>> + Clone + Send + Sync {
        Catalog::tools(it)
    }
    let _: fn(&Catalog) -> &[Value] = Catalog::prompts;
    let _: fn(&Catalog) -> &[Value] = Catalog::resource_templates;
};

const _: () = {
    implements!(Tool<'static>: Clone, Copy, Debug, PartialEq, AutoTraits);
    let _: fn(Tool<'_>) -> &Value = |it| Tool::definition(it);
    let _: fn(Tool<'_>) -> &str = |it| Tool::name(it);
    let _: fn(Tool<'_>) -> Option<&str> = |it| Tool::description(it);
    let _: fn(Tool<'_>) -> Option<&Value> = |it| Tool::input_schema(it);
    let _: fn(Tool<'_>) -> Option<&Value> = |it| Tool::output_schema(it);
    let _: fn(Tool<'_>) -> ToolKind = |it| Tool::kind(it);
};

const _: () = {
    implements! {
        ToolKind: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize,
        DeserializeOwned, Display, AutoTraits
    }
    let _ =
        || [ToolKind::ReadOnly, ToolKind::Mutating, ToolKind::Unannotated, ToolKind::Destructive];
};

const _: () = {
    let _: fn(&Evidence) -> Report = judge;
};

const _: () = {
    implements!(InvalidSnapshot: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(Snapshot: Clone, Debug, From<Believed>, AutoTraits);
    let _: fn(&[u8]) -> Result<Snapshot, InvalidSnapshot> = Snapshot::parse;
    let _: fn(&Report) -> Result<Snapshot, InvalidSnapshot> = Snapshot::of_report;
};

const _: () = {
    implements!(Options: Clone, Copy, Debug, Default, AutoTraits);
    fields!(Options { strict: bool, allow_target_change: bool });
};

const _: () = {
    implements!(Incomparable: Debug, Error, Display, AutoTraits);
    matched!(Incomparable, Incomparable::Targets { 0: String, 1: String });
    matched!(Incomparable, Incomparable::Incomplete { 0: &'static str, 1: String });
    let _ = || [Incomparable::NothingShared, Incomparable::CatalogNotListed];
};

const _: () = {
    implements!(Drift: Clone, Debug, Serialize, AutoTraits);
    let _: fn(&Drift) -> bool = Drift::drifted;
    let _: fn(&Drift) -> bool = Drift::is_empty;
    let _: fn(&Drift) -> String = Drift::summary;
};

const _: () = {
    let _: fn(&Snapshot, &Snapshot, Options) -> Result<Drift, Incomparable> = compare;
};

const _: () = {
    implements! {
        Blocked: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned, Error, Display,
        AutoTraits
    }
    fields!(Blocked { layer: Layer, reason: String, hint: String });
};

const _: () = {
    implements!(Evidence: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    let _: fn(&[u8]) -> Result<Evidence, InvalidEvidence> = Evidence::parse;
    let _: fn(&Evidence) -> Vec<u8> = Evidence::to_bytes;
};

const _: () = {
    implements!(InvalidEvidence: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements! {
        Layer: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned, Display,
        AutoTraits
    }
    let _ = || {
        [
            Layer::Process,
            Layer::Dns,
            Layer::Tcp,
            Layer::Tls,
            Layer::Http,
            Layer::Authentication,
            Layer::Initialize,
            Layer::Readiness,
            Layer::Run,
        ]
    };
};

const _: () = {
    implements! {
        CheckId: Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeOwned,
        From<&'static str>, From<String>, EqualsAnyStr, Display, AutoTraits
    }
    let _: fn(&CheckId) -> &str = CheckId::as_str;
};

const _: () = {
    implements!(Finding: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        Finding { id: CheckId, phase: Phase, title: String, status: Status,
        severity: Option<Severity>, detail: String, advice: Option<String>,
        evidence: Vec<String>, doc_url: String, items: Vec<Item> }
    }
};

const _: () = {
    implements!(Item: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        Item { kind: String, name: String, status: Status, severity: Option<Severity>,
        detail: String }
    }
};

const _: () = {
    implements! {
        Severity: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize,
        DeserializeOwned, Display, AutoTraits
    }
    let _ = || [Severity::Minor, Severity::Major, Severity::Critical];
};

const _: () = {
    implements! {
        Status: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize,
        DeserializeOwned, Display, AutoTraits
    }
    let _ = || [Status::Skip, Status::Info, Status::Pass, Status::Warn, Status::Fail];
    let _: fn(Status) -> bool = Status::is_problem;
};

const _: () = {
    implements!(InvalidPhase: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements! {
        Phase: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize,
        DeserializeOwned, Display, FromStr<Err = InvalidPhase>, AutoTraits
    }
    let _ = || {
        [
            Phase::Net,
            Phase::Discovery,
            Phase::Auth,
            Phase::Handshake,
            Phase::Protocol,
            Phase::Catalog,
            Phase::Execution,
            Phase::Performance,
            Phase::Resilience,
        ]
    };
    let _: &'static [Phase] = Phase::ALL;
    let _: fn(Phase) -> &'static str = Phase::name;
};

const _: () = {
    implements!(Plan: Clone, Debug, PartialEq, Serialize, DeserializeOwned, Default, AutoTraits);
    let _: fn(&Plan) -> &[Phase] = Plan::phases;
};

const _: () = {
    implements! {
        Counts: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned,
        FromIterator<Status>, AutoTraits
    }
    fields!(Counts { pass: usize, warn: usize, fail: usize, skip: usize, info: usize });
};

const _: () = {
    implements!(InvalidReport: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(Report: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        Report { trace_id: String, started_at: Timestamp, duration_ms: u64, target: Target,
        verdict: Verdict, blocked: Option<Blocked>, counts: Counts, score: Option<Score>,
        findings: Vec<Finding>, catalog: Option<Catalog>, legacy_catalog: Option<Catalog>,
        plan: Plan }
    }
    let _: fn(&[u8]) -> Result<Report, InvalidReport> = Report::parse;
    let _: for<'a> fn(&'a Report, &str) -> Option<&'a Finding> = Report::finding;
    let _: fn(&Report) -> Vec<&Finding> = Report::problems;
};

const _: () = {
    implements!(Score: Clone, Debug, PartialEq, Serialize, DeserializeOwned, AutoTraits);
    fields!(Score { total: f64, grade: String, assessed: usize });
};

const _: () = {
    implements! {
        Verdict: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned, Display,
        AutoTraits
    }
    let _ = || [Verdict::Ready, Verdict::ReadyWithWarnings, Verdict::NotReady, Verdict::Incomplete];
};

const _: () = {
    implements!(InvalidTarget: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(Target: Clone, Debug, PartialEq, Eq, Serialize, DeserializeOwned, AutoTraits);
    fields! {
        Target { transport: Transport, endpoint: String, host: Option<String>,
        scheme: Option<String>, command: Option<Vec<String>> }
    }
    let _: fn(&str) -> Result<Target, InvalidTarget> = Target::http;
    fn _stdio<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> Target {
        Target::stdio(words)
    }
    let _: fn(&Target) -> Digest = Target::digest;
};

const _: () = {
    implements! {
        Transport: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned, Display,
        AutoTraits
    }
    let _ = || [Transport::Http, Transport::Stdio, Transport::File];
};

const _: () = {
    implements!(Decision: Clone, Debug, Serialize, AutoTraits);
    let _: fn(&Decision) -> bool = Decision::passed;
    let _: fn(&Decision) -> &[Row] = Decision::gates;
};

const _: () = {
    implements!(Row: Clone, Debug, Serialize, AutoTraits);
    fields! {
        Row { gate: &'static str, asked: String, found: String, met: Option<bool>,
        source: Option<Line> }
    }
    let _: fn(&Row) -> bool = Row::refuses;
};

const _: () = {
    implements!(Context: Clone, Debug, AutoTraits);
    let _: fn() -> Context = Context::now;
    let _: fn(Timestamp) -> Context = Context::at;
    let _: fn(Context, &[u8]) -> Result<Context, UnreadableBom> = Context::with_sbom;
};

const _: () = {
    implements!(UnreadableBom: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(InvalidPolicy: Clone, Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(Line: Clone, Debug, PartialEq, Eq, Serialize, Display, AutoTraits);
    fields!(Line { file: String, line: usize, text: String });
};

const _: () = {
    implements!(Policy: Clone, Debug, Default, AutoTraits);
    let _: fn(&Policy, &Believed, &Context) -> Result<Decision, InvalidPolicy> = Policy::gate;
    let _: fn(&Policy, &Report, &Context) -> Result<Decision, InvalidPolicy> = Policy::gate_report;
    fn _load(path: impl AsRef<Path>) -> Result<Policy, InvalidPolicy> {
        Policy::load(path)
    }
    fn _parse(bytes: &[u8], path: impl AsRef<Path>) -> Result<Policy, InvalidPolicy> {
        Policy::parse(bytes, path)
    }
    let _: fn(Policy, &Target) -> Policy = Policy::about;
    let _: fn(&Policy) -> Result<Option<Trust>, InvalidPolicy> = Policy::trust;
    let _: fn(&Policy) -> Result<Verifier, InvalidPolicy> = Policy::verifier;
};

const _: () = {
    implements!(Bom: Debug, AutoTraits);
    let _: fn(&Path, Scope) -> Result<Bom, sbom::Error> = Bom::of_path;
    let _: fn(&Bom) -> bool = Bom::is_complete;
    fn _warnings(it: &Bom) -> impl Iterator<Item = &str> + Send + Sync {
        Bom::warnings(it)
    }
    fn _purls(it: &Bom) -> impl ExactSizeIterator<Item = &str> + Send + Sync {
        Bom::purls(it)
    }
    let _: fn(&Bom, SystemTime) -> String = Bom::to_cyclonedx;
};

const _: () = {
    implements!(Scope: Clone, Copy, Debug, Default, PartialEq, Eq, AutoTraits);
    let _ = || [Scope::All, Scope::WithoutDev];
};

const _: () = {
    implements!(sbom::Error: Debug, Error, Display, AutoTraits);
};

const _: () = {
    implements!(Client: Send, Sync, Unpin);
    fn _connect(server: Server) -> impl Future<Output = Result<Client, client::Error>> + Send {
        Client::connect(server)
    }
    let _: fn(&Client) -> String = Client::protocol_version;
    fn _catalog(it: &Client) -> impl Future<Output = Result<Catalog, client::Error>> + Send {
        Client::catalog(it)
    }
    fn _call_tool<'a>(
        it: &'a Client,
        name: &'a str,
        arguments: Value,
    ) -> impl Future<Output = Result<Value, client::Error>> + Send {
        Client::call_tool(it, name, arguments)
    }
    fn _close(it: Client) -> impl Future<Output = ()> + Send {
        Client::close(it)
    }
};

const _: () = {
    implements!(client::Error: Debug, Error, Display, AutoTraits);
    let _: fn(String) -> client::Error = client::Error::Settings;
    let _: fn(String) -> client::Error = client::Error::Name;
    let _: fn(Blocked) -> client::Error = client::Error::Unreachable;
    matched!(client::Error, client::Error::Refused { code: i64, message: String });
    let _: fn(String) -> client::Error = client::Error::Misbehaved;
};

const _: () = {
    implements!(Connections: Default, Send, Sync, Unpin);
    fn _insert(
        it: &mut Connections,
        name: impl Into<String>,
        client: Client,
    ) -> Result<(), client::Error> {
        Connections::insert(it, name, client)
    }
    fn _catalogs(
        it: &Connections,
    ) -> impl Future<Output = BTreeMap<&str, Result<Catalog, client::Error>>> + Send {
        Connections::catalogs(it)
    }
    fn _tool_names(
        it: &Connections,
    ) -> impl Future<Output = Result<Vec<String>, client::Error>> + Send {
        Connections::tool_names(it)
    }
    fn _call_tool<'a>(
        it: &'a Connections,
        name: &'a str,
        arguments: Value,
    ) -> impl Future<Output = Result<Value, client::Error>> + Send {
        Connections::call_tool(it, name, arguments)
    }
    fn _close(it: Connections) -> impl Future<Output = ()> + Send {
        Connections::close(it)
    }
};

const _: () = {
    implements!(Credentials: Clone, Debug, Default, Send, Sync, Unpin);
    fn _bearer(token: impl Into<Secret>) -> Credentials {
        Credentials::bearer(token)
    }
    fn _basic(user: impl Into<Secret>, password: impl Into<Secret>) -> Credentials {
        Credentials::basic(user, password)
    }
    let _: fn(OAuth) -> Credentials = Credentials::oauth;
    fn _header(
        it: Credentials,
        name: &str,
        value: impl Into<Secret>,
    ) -> Result<Credentials, client::Error> {
        Credentials::header(it, name, value)
    }
};

const _: () = {
    implements!(OAuth: Clone, Debug, Send, Sync, Unpin);
    fn _client_credentials(id: impl Into<String>, secret: impl Into<Secret>) -> OAuth {
        OAuth::client_credentials(id, secret)
    }
    fn _browser(show: impl Fn(&Url) + Send + Sync + 'static) -> OAuth {
        OAuth::browser(show)
    }
    fn _stored(file: impl Into<PathBuf>) -> OAuth {
        OAuth::stored(file)
    }
    fn _keep_in(it: OAuth, file: impl Into<PathBuf>) -> OAuth {
        OAuth::keep_in(it, file)
    }
    fn _client_id(it: OAuth, id: impl Into<String>) -> OAuth {
        OAuth::client_id(it, id)
    }
    fn _client_secret(it: OAuth, secret: impl Into<Secret>) -> OAuth {
        OAuth::client_secret(it, secret)
    }
    let _: fn(OAuth, Url) -> OAuth = OAuth::client_metadata_url;
    let _: fn(OAuth, &str) -> OAuth = OAuth::scope;
    fn _param(it: OAuth, name: impl Into<String>, value: impl Into<Secret>) -> OAuth {
        OAuth::param(it, name, value)
    }
    fn _issuer(it: OAuth, issuer: impl Into<String>) -> OAuth {
        OAuth::issuer(it, issuer)
    }
    let _: fn(OAuth, Url) -> OAuth = OAuth::token_url;
    let _: fn(OAuth, Url) -> OAuth = OAuth::auth_url;
    fn _resource(it: OAuth, resource: impl Into<String>) -> OAuth {
        OAuth::resource(it, resource)
    }
    let _: fn(OAuth, u16) -> OAuth = OAuth::redirect_port;
    let _: fn(OAuth, TokenAuthMethod) -> OAuth = OAuth::token_auth_method;
};

const _: () = {
    implements! {
        TokenAuthMethod: Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned,
        AutoTraits
    }
    let _ = || {
        [
            TokenAuthMethod::ClientSecretBasic,
            TokenAuthMethod::ClientSecretPost,
            TokenAuthMethod::None,
        ]
    };
};

const _: () = {
    implements!(Secret: Clone, From<String>, FromAnyStr, Debug, AutoTraits);
};

const _: () = {
    implements!(Server: Clone, Debug, Send, Sync, Unpin);
    let _: fn(&str) -> Result<Server, InvalidTarget> = Server::http;
    fn _stdio<W: Into<String>>(words: impl IntoIterator<Item = W>) -> Server {
        Server::stdio(words)
    }
    let _: fn(Server, Credentials) -> Server = Server::credentials;
    fn _variable(it: Server, name: impl Into<String>, value: impl Into<Secret>) -> Server {
        Server::variable(it, name, value)
    }
    let _: fn(Server, &str) -> Result<Server, client::Error> = Server::trust_pem;
    let _: fn(&Server) -> Target = Server::target;
};

const _: () = {
    implements!(Run: Send, Sync, Unpin);
    let _: fn(Server) -> Run = Run::new;
    let _: fn(Run, &[Phase]) -> Run = Run::phases;
    fn _observe(it: Run) -> impl Future<Output = Evidence> + Send {
        Run::observe(it)
    }
};

const _: () = {
    implements! {
        Digest: Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeOwned,
        FromStr<Err = InvalidDigest>, TryFrom<String, Error = InvalidDigest>, Display, Debug,
        AutoTraits
    }
    implements!(String: From<Digest>);
    fn _of(bytes: impl AsRef<[u8]>) -> Digest {
        Digest::of(bytes)
    }
};

const _: () = {
    implements!(InvalidDigest: Debug, Error, Display, AutoTraits);
};
