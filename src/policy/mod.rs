//! Policy files and gate flags, as one set of rules.
