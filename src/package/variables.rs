//! The variables that make a process load code which no lock names.

use std::collections::BTreeMap;

use crate::base::digest::Digest;

const NAMES: &str = "NODE_OPTIONS NODE_PATH NODE_COMPILE_CACHE NODE_REPL_EXTERNAL_MODULE \
    NAPI_RS_NATIVE_LIBRARY_PATH ESBUILD_BINARY_PATH BUN_OPTIONS \
    PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONPLATLIBDIR PYTHONPYCACHEPREFIX \
    PYTHONBREAKPOINT PYTHONINSPECT PYTHONWARNINGS PYTHONEXECUTABLE PYTHON_PRESITE __PYVENV_LAUNCHER__ \
    LD_PRELOAD LD_AUDIT LD_LIBRARY_PATH LD_ORIGIN_PATH GCONV_PATH \
    OPENSSL_CONF OPENSSL_CONF_INCLUDE OPENSSL_ENGINES OPENSSL_MODULES \
    BASH_ENV PERL5OPT PERL5LIB PERLLIB RUBYOPT RUBYLIB \
    JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS CLASSPATH DOTNET_STARTUP_HOOKS";

/// Not `LD_`, with which LaunchDarkly's keys begin too.
const PREFIXES: [&str; 2] = ["DYLD_", "BASH_FUNC_"];

/// In any letter case, which Windows ignores.
pub(crate) fn loads_code(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    NAMES.split(' ').any(|it| it == name) || PREFIXES.iter().any(|it| name.starts_with(it))
}

/// The digest of each such variable's value. An empty one loads nothing.
pub(crate) fn loading_code<'v>(
    variables: impl IntoIterator<Item = (&'v str, &'v str)>,
) -> BTreeMap<String, Digest> {
    let last: BTreeMap<&str, &str> = variables.into_iter().collect();
    let loading = last.into_iter().filter(|(name, value)| loads_code(name) && !value.is_empty());
    loading.map(|(name, value)| (name.to_owned(), Digest::of(value))).collect()
}
