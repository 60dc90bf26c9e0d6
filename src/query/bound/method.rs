//! The ways of bounding an average.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Best,
    Sharp,
    Local,
    Kappa,
    Poincare,
    AsymptoticVariance,
    Liapunov,
    LogSobolev,
    Lipschitz,
    FSobolev,
}

use Method::*;

impl Method {
    /// The first two use the exact generating function, and the others the invariant law.
    pub const NAMED: [Method; 9] =
        [Sharp, Local, Kappa, Poincare, AsymptoticVariance, Liapunov, LogSobolev, Lipschitz, FSobolev];

    pub fn name(self) -> &'static str {
        match self {
            Best => "best",
            Sharp => "sharp",
            Local => "local",
            Kappa => "kappa",
            Poincare => "poincare",
            AsymptoticVariance => "asymptotic_variance",
            Liapunov => "liapunov",
            LogSobolev => "log_sobolev",
            Lipschitz => "lipschitz",
            FSobolev => "f_sobolev",
        }
    }

    pub(super) fn takes_alpha(self) -> bool {
        matches!(self, Poincare | AsymptoticVariance | Liapunov)
    }

    pub(super) fn takes_beta(self) -> bool {
        matches!(self, LogSobolev | Lipschitz)
    }
}
