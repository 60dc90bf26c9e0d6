//! Each test runs on every instruction set that this processor has.
//!
//! A statistic must be within 5 standard errors. There are under 500, so a fresh seed fails less than 3 times in 10,000.

use super::ziggurat::{EXPONENTIAL, NORMAL};
use super::*;

const SAMPLE: usize = 1 << 22;
const LAWS: [Law; 3] = [Law::Uniform, Law::Exponential, Law::Normal];

fn sample(isa: Isa, law: Law, stream: u64, size: usize) -> Vec<f64> {
    let mut numbers = vec![0.0; size];
    Random::new(isa, 7, stream).fill(law, &mut numbers);
    numbers
}

#[track_caller]
fn assert_mean(what: &str, values: impl Iterator<Item = f64>, mean: f64, variance: f64) {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    let errors = (sum / count - mean) / (variance / count).sqrt();
    assert!(errors.abs() < 5.0, "{what} is {} and should be {mean}: off by {errors} errors", sum / count);
}

fn moment(law: Law, power: i32) -> f64 {
    match law {
        Law::Uniform => 1.0 / f64::from(power + 1),
        Law::Exponential => (1..=power).map(f64::from).product(),
        Law::Normal if power % 2 == 1 => 0.0,
        Law::Normal => (1..power).step_by(2).map(f64::from).product(),
    }
}

#[test]
fn every_instruction_set_draws_the_same_numbers() {
    for isa in Isa::available() {
        LAWS.into_iter()
            .for_each(|law| assert_eq!(sample(isa, law, 0, 100_000), sample(Isa::widest(), law, 0, 100_000)));
    }
}

#[test]
fn draws_have_the_right_moments() {
    for (isa, law) in Isa::available().into_iter().flat_map(|isa| LAWS.map(|law| (isa, law))) {
        let numbers = sample(isa, law, 1, SAMPLE);
        for power in 1..=4 {
            let (mean, powers) = (moment(law, power), numbers.iter().map(|x| x.powi(power)));
            assert_mean(
                &format!("moment {power} of {law:?} on {isa:?}"),
                powers,
                mean,
                moment(law, 2 * power) - mean * mean,
            );
        }
    }
}

#[test]
fn draws_have_the_right_tails() {
    // The last two of each lie beyond the ziggurat's layers, which end at 4.04 and 9.26.
    let normal = [
        (0.1, 0.460172163),
        (1.0, 0.158655254),
        (2.5, 6.209665e-3),
        (3.5, 2.32629e-4),
        (4.1, 2.06575e-5),
        (4.4, 5.4125e-6),
    ];
    let exponential = [0.01, 1.0, 4.0, 8.0, 9.5, 11.0].map(|x: f64| (x, (-x).exp()));
    for isa in Isa::available() {
        for (law, sign, tails) in
            [(Law::Normal, 1.0, normal), (Law::Normal, -1.0, normal), (Law::Exponential, 1.0, exponential)]
        {
            let numbers = sample(isa, law, 2, 2 * SAMPLE);
            for (level, chance) in tails {
                let beyond = numbers.iter().map(|x| f64::from(sign * x > level));
                assert_mean(
                    &format!("the tail of {law:?} past {}", sign * level),
                    beyond,
                    chance,
                    chance * (1.0 - chance),
                );
            }
        }
    }
}

#[test]
fn lanes_and_streams_are_uncorrelated() {
    for (isa, law) in Isa::available().into_iter().flat_map(|isa| [(isa, Law::Normal), (isa, Law::Exponential)]) {
        // Squares show a dependence of sizes, which the numbers of a symmetric law would hide.
        for power in [1, 2] {
            let (mean, square) = (moment(law, power), moment(law, 2 * power));
            let standard = |x: f64| (x.powi(power) - mean) / (square - mean * mean).sqrt();
            let [own, other] =
                [3, 4].map(|stream| sample(isa, law, stream, SAMPLE / 8).into_iter().map(standard).collect::<Vec<_>>());
            for (lag, later) in [1, 2, 3, 4, 8, 16, 32, 63, 64, 128, 256]
                .map(|lag| (lag, &own[lag..]))
                .into_iter()
                .chain([(0, &other[..])])
            {
                assert_mean(
                    &format!("{law:?}^{power} at lag {lag}"),
                    own.iter().zip(later).map(|(a, b)| a * b),
                    0.0,
                    1.0,
                );
            }
        }
    }
}

#[test]
fn the_ziggurats_reach_the_top_of_their_densities() {
    for heights in [NORMAL.heights, EXPONENTIAL.heights] {
        assert!((heights[heights.len() - 1] - 1.0).abs() < 1e-12);
    }
}

fn applied(isa: Isa, function: Function, arguments: &[f64]) -> Vec<f64> {
    let mut out = vec![0.0; arguments.len()];
    isa.run(Apply { function, arguments, out: &mut out });
    out
}

type Reference = fn(f64) -> f64;

/// With references that are correctly rounded, or made of such.
const FUNCTIONS: [(Function, Reference); 10] = [
    (Function::Exp, pxfm::f_exp),
    (Function::Expm1, pxfm::f_expm1),
    (Function::Log, pxfm::f_log),
    (Function::Log1p, pxfm::f_log1p),
    (Function::Sin, pxfm::f_sin),
    (Function::Cos, pxfm::f_cos),
    (Function::Tanh, pxfm::f_tanh),
    (Function::Atan, pxfm::f_atan),
    (Function::Softplus, |x| if x > 40.0 { x } else { pxfm::f_log1p(pxfm::f_exp(x)) }),
    (Function::Logistic, |x| 1.0 / (1.0 + pxfm::f_exp(-x))),
];

#[test]
fn functions_have_a_relative_error_below_1e_15() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut arguments = vec![
        0.0,
        1.0,
        -1.0,
        5e-324,
        708.9,
        709.5,
        710.0,
        -708.0,
        -800.0,
        f64::MAX,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    for scale in [1e-300, 1e-9, 1e-3, 0.5, 1.0, 3.0, 30.0, 700.0, 1e6, 1e12, 1e300] {
        arguments.extend((0..20_000).map(|k| f64::from(k % 2) + scale * (2.0 * random.f64() - 1.0)));
    }
    for (isa, (function, exact)) in Isa::available().into_iter().flat_map(|isa| FUNCTIONS.map(|pair| (isa, pair))) {
        for (&x, found) in arguments.iter().zip(applied(isa, function, &arguments)) {
            let (wanted, floor) = (
                exact(x),
                if matches!(function, Function::Exp | Function::Softplus | Function::Logistic) {
                    f64::MIN_POSITIVE
                } else {
                    0.0
                },
            );
            let is_close = found == wanted || (found - wanted).abs() <= 1e-15 * wanted.abs() + floor;
            assert!(
                is_close || (found.is_nan() && wanted.is_nan()),
                "{function:?}({x:e}) is {found:e}, not {wanted:e}, on {isa:?}"
            );
        }
    }
}

#[test]
fn functions_are_exact_where_a_rate_would_be_zero() {
    for (isa, (function, exact)) in
        Isa::available().into_iter().flat_map(|isa| FUNCTIONS[..8].iter().map(move |&pair| (isa, pair)))
    {
        let x = f64::from(function == Function::Log);
        assert_eq!(applied(isa, function, &[x; GROUP]), [exact(x); GROUP]);
    }
}

#[test]
fn an_event_of_weight_zero_is_never_picked() {
    let (tiny, memory) = (f64::EPSILON / 2.0, [[0.0; GROUP], [0.25; GROUP]].concat());
    let events = [(1.0, 0), (1.0, GROUP), (1.0, 0), (2.0, GROUP), (1.0, 0)];
    let uniforms = [tiny, 0.25, 0.34, 1.0 - tiny].repeat(GROUP / 4);
    for isa in Isa::available() {
        for (is_relative, places) in [(true, [1.0, 1.0, 3.0, 3.0]), (false, [1.0, 3.0, 3.0, 5.0])] {
            let (mut place, mut total) = ([0.0; GROUP], [0.0; GROUP]);
            isa.run(Pick {
                memory: &memory,
                events: &events,
                uniforms: &uniforms,
                is_relative,
                place: &mut place,
                total: &mut total,
            });
            assert_eq!((place.to_vec(), total), (places.repeat(GROUP / 4), [0.75; GROUP]));
        }
    }
}
