//! Draws paths of a model.
