//! Questions that are answered by drawing paths.
