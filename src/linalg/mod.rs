//! Sparse graphs, and the fast inexact solvers that propose vectors for a certificate to judge.
//!
//! [`Poisson`] is the one linear solver. It picks among elimination, a Krylov method and multilevel aggregation.
//!
//! Not everything here only proposes. Certificates trust the graphs and their [`Components`], [`Balls`], the rounding
//! bounds of [`Factors`] on a [`Pattern`], of [`Levels`] and of [`dot`], and [`dense::least_eigenvalue`].

mod arnoldi;
mod balls;
mod components;
pub mod dense;
mod elimination;
mod graph;
mod inertia;
mod krylov;
mod lanczos;
mod multilevel;
mod ordering;
mod perron;
mod poisson;
mod sweeps;
mod vector;

pub use arnoldi::rightmost_eigenvalues;
pub use balls::Balls;
pub use components::Components;
pub use elimination::{Factors, pairwise_sum};
pub use graph::{Graph, GraphBuilder, Rates, map_rows};
pub use inertia::Levels;
pub use lanczos::least_eigenpair;
pub use ordering::Pattern;
pub use perron::{Perron, Tilted};
pub use poisson::Poisson;
pub use vector::{dot, dot_error};
