//! A search for the least value of a function of a positive number, with no slopes. Nothing here is trusted.

const STRIDE: f64 = 4.0;
/// Strides from 1 to near the ends of the range of doubles.
const MAX_STRIDES: i32 = 400;

/// The best point that was found in (0, `limit`], to about that relative `resolution`. The
/// function gives infinity where it has no value.
pub fn descend(start: f64, limit: f64, resolution: f64, mut function: impl FnMut(f64) -> f64) -> f64 {
    let start = if start > 0.0 { start } else { 1.0 }.min(limit);
    let mut at = |x: f64| (x, Some(function(x)).filter(|value| !value.is_nan()).unwrap_or(f64::INFINITY));
    // Outward on both sides, in ever longer strides.
    let powers = (0..20).flat_map(|k| [-k * k, k * k]).skip(1);
    let tried = powers.map(|power| start * STRIDE.powi(power)).filter(|&x| 0.0 < x && x <= limit.min(f64::MAX));
    let Some(mut best) = tried.map(&mut at).find(|&(_, value)| value < f64::INFINITY) else { return start };

    let mut ends = [best.0; 2];
    for (side, stride) in [(1, STRIDE), (0, 1.0 / STRIDE)] {
        for _ in 0..MAX_STRIDES {
            ends[side] = (best.0 * stride).clamp(f64::MIN_POSITIVE.min(best.0), limit.min(f64::MAX));
            let next = if ends[side] == best.0 { best } else { at(ends[side]) };
            if next.1 >= best.1 - 1e-14 * best.1.abs() || next.1.is_infinite() {
                break;
            }
            (ends[1 - side], best) = (best.0, next);
        }
        if ends[0] < best.0 {
            break;
        }
    }

    // Golden sections, in logarithms.
    while ends[1] > (ends[0] * (1.0 + resolution)).max(f64::MIN_POSITIVE) {
        let side = usize::from(ends[1] / best.0 > best.0 / ends[0]);
        let next = at(best.0 * (ends[side] / best.0).powf(0.382));
        if next.1 < best.1 {
            (ends[1 - side], best) = (best.0, next);
        } else if (next.1 - best.1).abs() <= 1e-15 * best.1.abs() && ends[1] < ends[0] * 1.001 {
            break;
        } else {
            ends[side] = next.0;
        }
    }
    best.0
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_may_be_below_the_normal_numbers() {
        for limit in [5e-324, 1e-320, 1e-310] {
            let best = super::descend(1.0, limit, 1e-9, |x| x);
            assert!(0.0 < best && best <= limit);
        }
    }
}
