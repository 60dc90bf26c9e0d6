use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn any_finite() -> impl Strategy<Value = f64> {
    use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    prop_oneof![POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO, -4.0..4.0, (-8..8).prop_map(f64::from)]
}

/// An interval, perhaps unbounded, with a point inside it.
fn around_a_point() -> impl Strategy<Value = (Interval, f64)> {
    let end = || prop_oneof![4 => Just(None), 4 => any_finite().prop_map(Some), 1 => Just(Some(f64::INFINITY))];
    (any_finite(), end(), end()).prop_map(|(x, a, b)| {
        let ends = [a, b.map(|b| -b)].into_iter().flatten();
        (ends.fold(Interval::point(x), |hull, end| hull.hull(end.into())), x)
    })
}

/// A ball, with a rational on its edge.
fn ball_and_member() -> impl Strategy<Value = (Ball, Rational)> {
    let tiny = || prop_oneof![Just(0.0), -1e-16..1e-16, -1e-200..1e-200];
    (any_finite(), tiny(), tiny()).prop_map(|(head, tail, offset): (f64, f64, f64)| {
        let (head, tail, offset) = (head / 2.0, head * tail, head * offset);
        (Ball::new(head, tail, offset.abs()), rational_of(head) + rational_of(tail) + rational_of(offset))
    })
}

fn holds(interval: Interval, x: &Rational) -> bool {
    let lo_holds = interval.lo == f64::NEG_INFINITY || rational_of(interval.lo) <= *x;
    lo_holds && (interval.hi == f64::INFINITY || *x <= rational_of(interval.hi))
}

fn ball_holds(ball: Ball, x: &Rational) -> bool {
    let [head, tail] = ball.centre();
    let overflowed = !(head + tail + ball.radius()).is_finite();
    holds(ball.interval(), x)
        && (overflowed || holds(Interval::within(ball.radius()), &(x - rational_of(head) - rational_of(tail))))
}

fn exactly(x: Wide) -> Rational {
    let step = Wide::power_of_two(512);
    match x.to_f64() {
        near if near.is_normal() || x.is_zero() => rational_of(near),
        near if near > 1.0 => exactly(x / step) * rational_of(step.to_f64()),
        _ => exactly(x * step) / rational_of(step.to_f64()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn interval_arithmetic_holds_the_exact_result((a, x) in around_a_point(), (b, y) in around_a_point()) {
        let (x, y) = (rational_of(x), rational_of(y));
        prop_assert!(holds(a + b, &(&x + &y)));
        prop_assert!(holds(a - b, &(&x - &y)));
        prop_assert!(holds(a * b, &(&x * &y)));
        prop_assert!(y.is_zero() || holds(a / b, &(&x / &y)));
        prop_assert!(holds(a.square(), &(&x * &x)));
        prop_assert!(holds(a.powi(3), &(&x * &x * &x)));
    }

    #[test]
    fn a_square_root_squares_to_either_side(x in any_finite()) {
        let root = Interval::point(x.abs()).sqrt();
        prop_assert!(rational_of(root.lo).sqr() <= rational_of(x.abs()));
        prop_assert!(rational_of(root.hi).sqr() >= rational_of(x.abs()));
    }

    #[test]
    fn ball_arithmetic_holds_the_exact_result((a, x) in ball_and_member(), (b, y) in ball_and_member()) {
        prop_assert!(ball_holds(a + b, &(&x + &y)));
        prop_assert!(ball_holds(a - b, &(&x - &y)));
        prop_assert!(ball_holds(a * b, &(&x * &y)));
        prop_assert!(y.is_zero() || ball_holds(a / b, &(&x / &y)));
    }

    #[test]
    fn conversions_hold_the_rational(x in any_finite(), y in any_finite()) {
        prop_assume!(y != 0.0);
        let ratio = rational_of(x) / rational_of(y);
        prop_assert!(holds(Interval::from(&ratio), &ratio));
        prop_assert!(ball_holds(Ball::from(&ratio), &ratio));
        let (wide, error) = Wide::of_rational(&ratio);
        let size = &ratio * ratio.signum();
        prop_assert!(x == 0.0 || holds(Interval::within(error), &(exactly(wide) / size - Rational::ONE)));
    }

    #[test]
    fn wide_floats_round_once(x in any_finite(), y in any_finite(), z in any_finite()) {
        prop_assume!(x != 0.0 && y != 0.0 && z != 0.0);
        let (a, b) = (Wide::new(x.abs()) * Wide::new(y.abs()), Wide::new(z.abs()));
        let is_close = |got: Wide, want: Rational| holds(Interval::within(ROUNDING), &(exactly(got) / want - Rational::ONE));
        prop_assert!(is_close(a + b, exactly(a) + exactly(b)));
        prop_assert!(is_close(a * b, exactly(a) * exactly(b)));
        prop_assert!(is_close(a / b, exactly(a) / exactly(b)));
        prop_assert!(holds(Interval::within(2.1 * ROUNDING), &(exactly(a.sqrt()).sqr() / exactly(a) - Rational::ONE)));
        prop_assert!(holds(a.interval(), &exactly(a)));
        prop_assert_eq!(a < b, exactly(a) < exactly(b));
    }

    /// The standard library is an independent implementation, good to a few units in the last place.
    #[test]
    fn elementary_functions_hold_the_standard_librarys_values((a, x) in around_a_point()) {
        let images = [
            (a.exp(), x.exp()), (a.expm1(), x.exp_m1()), (a.log(), x.ln()), (a.log1p(), x.ln_1p()),
            (a.sin(), x.sin()), (a.cos(), x.cos()), (a.tan().unwrap_or(Interval::ENTIRE), x.tan()),
            (a.atan(), x.atan()), (a.sinh(), x.sinh()), (a.cosh(), x.cosh()), (a.tanh(), x.tanh()),
        ];
        for (k, (image, value)) in images.into_iter().enumerate() {
            prop_assert!(!value.is_finite() || image.with_log_error(4.0 * ROUNDING).contains(value), "function {k}");
        }
    }
}

#[test]
fn exact_results_stay_exact() {
    assert_eq!((Interval::point(0.5) + 0.25) * 4.0 / 3.0, Interval::ONE);
    assert_eq!(Interval::point(9.0).sqrt(), Interval::point(3.0));
    assert_eq!(Interval::ZERO.exp().log(), Interval::ZERO);
}

#[test]
fn nan_encloses_everything() {
    assert_eq!(Interval::point(f64::NAN), Interval::ENTIRE);
    assert_eq!(Interval::INFINITY - Interval::INFINITY, Interval::ENTIRE);
    assert_eq!((Ball::point(f64::MAX) * Ball::point(2.0)).interval(), Interval::ENTIRE);
}

#[test]
fn decimals_are_read_exactly() {
    assert_eq!(parse_decimal("2.50e-1"), Some(Rational::ONE / Rational::from(4)));
    assert_eq!(parse_decimal("1e99999999999"), None);
    assert_eq!(parse_decimal(&format!("1e{}", i64::MIN)), None);
}
