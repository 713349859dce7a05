//! The bar that narrows a section's rows. Each row has its tags in `data-row`.

use maud::{Markup, html};

/// A tag, its label, and how many rows have it. The empty tag stands for every row.
pub(crate) type Choice = (&'static str, &'static str, usize);

/// `can_unfold` adds a button that opens every row on show.
pub(crate) fn bar(id: &str, prompt: &str, choices: &[Choice], can_unfold: bool) -> Markup {
    let mut choices = Vec::from_iter(choices.iter().filter(|choice| choice.2 > 0));
    if choices.len() == 1 {
        choices.clear();
    }
    html! {
        // The script reveals it, since it does nothing without one.
        div.filter id=(id) hidden {
            input type="search" placeholder=(prompt) aria-label=(prompt);
            @for (tag, label, count) in choices {
                label { input type="radio" name=(id) value=(tag) checked[tag.is_empty()]; span { (label) } " " b { (count) } }
            }
            @if can_unfold { button type="button" { "Unfold all" } }
        }
        p.filtered.muted.small role="status" {}
    }
}
