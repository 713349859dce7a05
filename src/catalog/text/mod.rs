//! Rules for the text that reaches a model.
