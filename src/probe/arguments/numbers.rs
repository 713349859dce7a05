//! A number within a schema's bounds.

use serde_json::{Number, Value};

use super::shape::Constraints;

/// The allowed number that is nearest to `wanted`, or near enough.
pub(super) fn near(wanted: f64, shape: &Constraints<'_>, whole: bool) -> Option<Value> {
    let stated = |keyword| shape.all(keyword).filter_map(Value::as_f64);
    // Draft 4 marks a bound as exclusive with a boolean beside it.
    let exclusive = |keyword, inclusive| {
        let marked = shape.0.iter().filter(move |schema| schema[keyword] == true);
        stated(keyword).chain(marked.filter_map(move |schema| schema[inclusive].as_f64()))
    };
    let above = exclusive("exclusiveMinimum", "minimum").fold(f64::NEG_INFINITY, f64::max);
    let below = exclusive("exclusiveMaximum", "maximum").fold(f64::INFINITY, f64::min);
    let low = stated("minimum").fold(above, f64::max);
    let high = stated("maximum").fold(below, f64::min);
    let steps = || stated("multipleOf").filter(|step| *step > 0.0);
    let step = steps().reduce(f64::max).filter(|step| !whole || *step > 1.0).unwrap_or(1.0);

    let start = (wanted.max(low).min(high) / step).round();
    let around = (0..32).flat_map(|n| [start + f64::from(n), start - f64::from(n)]);
    let is_whole = |n: f64| (n - n.round()).abs() < 1e-9;
    let found = around.map(|n| n * step).chain([low.midpoint(high)]).find(|&n| {
        (low..=high).contains(&n)
            && above < n
            && n < below
            && (!whole || n.fract() == 0.0)
            && steps().all(|step| is_whole(n / step))
    })?;
    if found.fract() == 0.0 && found.abs() < 9e18 {
        return Some((found as i64).into());
    }
    // Three times 0.1 is 0.30000000000000004, which no validator takes for a multiple of 0.1.
    Number::from_f64(format!("{found:.14e}").parse().ok()?).map(Value::Number)
}
