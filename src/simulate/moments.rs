//! The mean and the spread of a sample, each with its standard error.

use crate::quantity::NORMAL_95;

/// Sums of powers of the distance from the first value, which keeps them from cancelling.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    origin: f64,
    /// From the power 0, which counts the values.
    sums: [f64; 5],
}

impl Moments {
    #[inline]
    pub fn add(&mut self, value: f64) {
        if self.sums[0] == 0.0 {
            self.origin = value;
        }
        let distance = value - self.origin;
        let square = distance * distance;
        let powers = [1.0, distance, square, square * distance, square * square];
        self.sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power);
    }

    /// Both have some values, or neither has.
    pub fn merge(&mut self, other: &Moments) {
        self.sums.iter_mut().zip(other.shifted(other.origin - self.origin)).for_each(|(sum, more)| *sum += more);
    }

    /// The sums, had `shift` been added to each distance. The binomial coefficients come by Pascal's rule.
    fn shifted(&self, shift: f64) -> [f64; 5] {
        let mut sums = self.sums;
        for done in 1..sums.len() {
            (done..sums.len()).rev().for_each(|power| sums[power] += shift * sums[power - 1]);
        }
        sums
    }

    pub fn count(&self) -> f64 {
        self.sums[0]
    }

    pub fn mean(&self) -> f64 {
        self.origin + self.sums[1] / self.count()
    }

    fn central(&self) -> [f64; 5] {
        self.shifted(-self.sums[1] / self.count())
    }

    pub fn sd(&self) -> f64 {
        (self.central()[2].max(0.0) / (self.count() - 1.0)).sqrt()
    }

    pub fn is_finite(&self) -> bool {
        self.mean().is_finite() && self.central()[2].is_finite()
    }

    /// Whether the values differ by more than the rounding of a long sum would explain.
    pub fn has_varied(&self) -> bool {
        self.sd() > 1e-12 * self.mean().abs()
    }

    pub fn error_of_mean(&self) -> f64 {
        self.widening() * self.sd() / self.count().sqrt()
    }

    pub fn error_of_sd(&self) -> f64 {
        let (n, [_, _, second, _, fourth]) = (self.count(), self.central());
        let kurtosis = Some(n * fourth / (second * second)).filter(|kurtosis| kurtosis.is_normal()).unwrap_or(3.0);
        self.widening() * self.sd() * ((kurtosis - (n - 3.0) / (n - 1.0)) / (4.0 * n)).sqrt()
    }

    /// Student's quantile over the normal one, so that the interval from a few paths keeps its 95%.
    fn widening(&self) -> f64 {
        const FEW: [f64; 4] = [12.7063, 4.3027, 3.1825, 2.7765];
        let (freedom, z2) = (self.count() - 1.0, NORMAL_95 * NORMAL_95);
        // Fisher's expansion in the reciprocal of the degrees of freedom.
        let terms = [
            (z2 + 1.0) / 4.0,
            ((5.0 * z2 + 16.0) * z2 + 3.0) / 96.0,
            (((3.0 * z2 + 19.0) * z2 + 17.0) * z2 - 15.0) / 384.0,
        ];
        let expansion = 1.0 + terms.iter().rev().fold(0.0, |rest, term| (term + rest) / freedom);
        FEW.get((freedom as usize).wrapping_sub(1)).map_or(expansion, |quantile| quantile / NORMAL_95)
    }
}
