//! Recognises a model whose drift is affine, and whose noise is constant.

use crate::expr::{Expr, sum};
use crate::interval::Ball;
use crate::linalg::Balls;
use crate::model::{Diffusion, Dynamics, Model};
use crate::prove::Algebra;

const MAX_DIMENSION: usize = 500;

/// In a step of length h, x moves by h(Ax + c) and a normal noise of covariance hΣ. A diffusion is the limit h = 0.
pub struct Linear {
    pub a: Balls,
    pub c: Vec<Ball>,
    pub sigma: Balls,
    pub h: Ball,
}

impl Linear {
    pub fn of(model: &Model) -> Option<Linear> {
        let n = Some(model.variables.len()).filter(|&n| n <= MAX_DIMENSION)?;
        match &model.dynamics {
            Dynamics::Diffusion(diffusion) => Linear::of_diffusion(diffusion, Ball::ZERO),
            Dynamics::Euler(scheme) => Linear::of_diffusion(&scheme.frozen, scheme.dt.ball()),
            Dynamics::Kernel(laws) => {
                let covariance =
                    |i: usize, j: usize| if i == j { laws[i][1].clone().square() } else { Expr::constant(0) };
                Linear::new(n, |i| laws[i][0].clone() - model.variable(i), covariance, Ball::ONE)
            }
            _ => None,
        }
    }

    fn of_diffusion(diffusion: &Diffusion, h: Ball) -> Option<Linear> {
        diffusion.potential.iter().all(Expr::is_total).then_some(())?;
        Linear::new(diffusion.drift.len(), |i| diffusion.whole_drift(i), |i, j| diffusion.covariance(i, j), h)
    }

    fn new(
        n: usize,
        drift: impl Fn(usize) -> Expr,
        covariance: impl Fn(usize, usize) -> Expr,
        h: Ball,
    ) -> Option<Linear> {
        let (mut algebra, zeros) = (Algebra::default(), Balls::from_fn(n, |_, _| Ball::ZERO));
        let mut linear = Linear { a: zeros.clone(), c: vec![Ball::ZERO; n], sigma: zeros, h };
        for i in 0..n {
            for (factors, coefficient) in algebra.expansion(&drift(i))? {
                match factors[..] {
                    [] => linear.c[i] = coefficient.ball(),
                    [j] => linear.a[(i, j)] = coefficient.ball(),
                    _ => return None,
                }
            }
            for j in 0..=i {
                let entry = covariance(i, j).as_constant()?.ball();
                (linear.sigma[(i, j)], linear.sigma[(j, i)]) = (entry, entry);
            }
        }
        Some(linear)
    }

    /// The model of the variables divided by their `units`.
    pub fn in_units(&self, units: &[Ball]) -> Linear {
        let inverses: Vec<Ball> = units.iter().map(|&unit| Ball::ONE / unit).collect();
        Linear {
            a: Balls::from_fn(units.len(), |i, j| self.a[(i, j)] * inverses[i] * units[j]),
            c: self.c.iter().zip(&inverses).map(|(&c, &inverse)| c * inverse).collect(),
            sigma: Balls::from_fn(units.len(), |i, j| self.sigma[(i, j)] * inverses[i] * inverses[j]),
            h: self.h,
        }
    }

    /// AX + XAᵀ + h AXAᵀ, the rate at which the drift changes a covariance X.
    pub fn change(&self, x: &Balls) -> Balls {
        let product = self.a.times(x);
        let change = product.plus(Ball::ONE, &product.transposed());
        if self.h.is_zero() { change } else { change.plus(self.h, &self.a.times(&product.transposed())) }
    }
}

/// On the line, a polynomial drift with constant noise is the slope of a potential.
pub fn energy_on_a_line(model: &Model) -> Option<Expr> {
    let (Dynamics::Diffusion(diffusion), 1) = (&model.dynamics, model.variables.len()) else { return None };
    let terms = Algebra::default().expansion(&diffusion.drift[0])?.into_iter().map(|(factors, coefficient)| {
        let power = Expr::constant(factors.len() as i64 + 1);
        Expr::constant(coefficient) / power.clone() * model.variable(0).pow(power)
    });
    let potential = diffusion.potential.clone().unwrap_or_else(|| Expr::constant(0)) - sum(terms);
    Some(potential * (Expr::constant(2) / Expr::constant(diffusion.even_noise()?).square()))
}
