//! Diffusions, schemes and kernels, against closed forms and plain quadrature.

use std::f64::consts::PI;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{assert_encloses, ends, json, transcript};

/// The mean of f under e^-V by the midpoint rule, which converges very fast on a smooth bump.
fn mean_under(v: impl Fn(f64) -> f64, f: impl Fn(f64) -> f64) -> f64 {
    let points = || (-12_000..12_000).map(|k| (f64::from(k) + 0.5) / 1000.0);
    points().map(|x| f(x) * (-v(x)).exp()).sum::<f64>() / points().map(|x| (-v(x)).exp()).sum::<f64>()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_method_covers_another_well(depth in -10..20, tilt in -10..10, wave in 0..10, change in -5..5, push in -4..4) {
        let potential = |depth: i32, tilt: i32| move |x: f64| {
            x.powi(4) / 4.0 - f64::from(depth) / 10.0 * x * x + f64::from(tilt) / 10.0 * x + f64::from(wave) / 10.0 * x.sin()
        };
        let output = json(&format!(
            "diffusion well {{
              param depth = {depth}; param tilt = {tilt}; state x: real = 0
              potential x^4 / 4 - depth / 10 * x^2 + tilt / 10 * x + {wave} / 10 * sin(x)
            }}
            show own = mean(well, tanh(x) + cos(2 * x))
            show rows = compare(well, tanh(x), against = well(depth = {}, tilt = {}))",
            depth + change, tilt + push
        ));
        let (own, (lo, hi)) = (mean_under(potential(depth, tilt), |x| x.tanh() + (2.0 * x).cos()), ends(&output["results"]["own"]));
        prop_assert!(lo - 1e-12 <= own && own <= hi + 1e-12 && hi - lo < 1e-9, "{own} {lo} {hi}");
        let truth = mean_under(potential(depth + change, tilt + push), f64::tanh);
        let rows = output["results"]["rows"].as_array().unwrap();
        let ranges: Vec<_> = rows.iter().map(|row| ends(&row["range"])).filter(|range| range.0.is_finite()).collect();
        prop_assert!(ranges.len() >= 7, "{rows:?}");
        prop_assert!(ranges.iter().all(|(lo, hi)| lo - 1e-12 <= truth && truth <= hi + 1e-12), "{truth} {rows:?}");
    }

    #[test]
    fn a_linear_covariance_solves_its_equation(a in -30..30, b in -30..30, fast in 1..1000, share in -9..9) {
        // The drift is [[-k, a], [b, -k]], which is stable if k² > ab.
        let (a, b, share) = (f64::from(a), f64::from(b), f64::from(share) / 10.0);
        let k = (a * b).max(0.0).sqrt().floor() + f64::from(fast);
        let output = json(&format!(
            "diffusion pair {{
              state x: real = 1; state y: real = 2
              drift x = {a} * y - {k} * x; drift y = {b} * x - {k} * y; noise [[1, 0], [{share}, 1]]
            }}
            show moments = [mean(pair, x^2), mean(pair, x * y), mean(pair, y^2)]
            show late = mean(pair, x^2, time = 2000)"
        ));
        let [xx, xy, yy] = [0, 1, 2].map(|place| ends(&output["results"]["moments"][place]).0);
        for residual in [2.0 * (a * xy - k * xx) + 1.0, a * yy + b * xx - 2.0 * k * xy + share, 2.0 * (b * xy - k * yy) + 1.0 + share * share] {
            prop_assert!(residual.abs() < 1e-11, "{residual}");
        }
        assert_encloses(&output["results"]["late"], xx, 1e-9);
    }
}

#[test]
fn integrals_hold_across_corners_steps_and_bent_valleys() {
    let output = json(
        "diffusion laplace { state x: real = 0; potential abs(x) }
        diffusion banana { state x: real = 0; state y: real = 0; potential (x - 1)^2 + 10 * (y - x^2)^2 }
        diffusion far { state x: real = 0; potential (x - 5000)^2 * 50; noise 1 }
        show [mean(laplace, x^4), mean(laplace, x > 1 / 3), mean(banana, y), variance(banana, y), mean(far, abs(x - 5000))]",
    );
    let found = output["results"].as_object().unwrap().values().next().unwrap();
    for (place, expected) in [24.0, 0.5 * (-1.0f64 / 3.0).exp(), 1.5, 2.55, 0.1 / PI.sqrt()].into_iter().enumerate() {
        assert_encloses(&found[place], expected, 1e-6);
    }
}

#[test]
fn the_line_gives_what_closed_forms_do() {
    // The wave is far below what is asserted, but it keeps the model from being linear.
    let output = json(
        "diffusion ou { state x: real = 0; potential x^2 / 2 + 1e-12 * cos(x) }
        diffusion laplace { state x: real = 0; potential abs(x) }
        show square = bound(ou, x^2, eta = 0.1, method = \"sharp\").range
        show by_beta = bound(ou, x^2, eta = 0.1, method = \"log_sobolev\").range
        show growth = cgf(ou, x^2, 0.2); show spread = asymptotic_variance(ou, x^3); show alpha = poincare(laplace)",
    );
    let results = &output["results"];
    let is_just_above =
        |name: &str, exact: f64, slack: f64| (exact - 1e-9..exact * (1.0 + slack)).contains(&ends(&results[name]).1);
    // Λ(c) = (1 - √(1 - 4c)) / 2, which the stiffer or softer spring attains.
    assert!(is_just_above("square", 1.2 + 2.0 * 0.11f64.sqrt(), 1e-4), "{results}");
    assert!(is_just_above("growth", (1.0 - 0.2f64.sqrt()) / 2.0, 1e-3), "{results}");
    let v = ends(&results["by_beta"]).1;
    assert!((0.4..0.4001).contains(&(v - 1.0 - v.ln())), "{results}");
    assert_encloses(&results["spread"], 22.0, 1e-4);
    assert!(is_just_above("alpha", 4.0, 0.1), "{results}");
}

#[test]
fn a_scheme_and_a_kernel_have_their_own_moments() {
    let output = json(
        "diffusion ou { state x: real = 3; drift x = -x; noise 1 }
        diffusion growth { state x: real = 2; drift x = x / 10; noise x / 2 }
        chain lagged { state x: real = 0; step x ~ normal(-x / 2, 1) }
        show mesh = mean(euler(ou, 0.5), x^2, time = 1)
        show path = mean(euler(ou, 0.5, path = \"interpolated\"), x, time = 0.75)
        show wealth = mean(growth, x^2, horizon = 2)
        show noise = asymptotic_variance(lagged, x); show alpha = poincare(lagged)
        show early = bound(ou, x, eta = 0.5, horizon = 1).bias",
    );
    let results = &output["results"];
    assert_encloses(&results["mesh"], 9.0 / 16.0 + 0.625, 1e-12);
    assert_encloses(&results["path"], 1.5 * 0.75, 1e-12);
    assert_encloses(&results["wealth"], 4.0 * 0.9f64.exp_m1() / 0.9, 1e-12);
    assert_encloses(&results["noise"], 1.0 / 2.25, 1e-12);
    assert_encloses(&results["alpha"], 4.0 / 3.0, 1e-9);
    let variance = 1.0 + 2.0 * (-1f64).exp_m1() - 0.5 * (-2f64).exp_m1();
    assert!((ends(&results["early"]).1 - variance.sqrt()).abs() < 1e-9, "{results}");
}

#[test]
fn a_regression_with_irrational_features_has_its_curvature_bounded() {
    let output = json(
        "diffusion posterior {
          state w[12]: real = 0
          potential dot(w, w) / 2 + sum(log1p(exp(sum(w) * sqrt(i / 12))) for i in 1..4)
        }
        show least = hessian(posterior)
        show cost = entropy_rate(euler(posterior, 0.1), posterior)",
    );
    assert_eq!(ends(&output["results"]["least"]).0, 1.0);
    // The greatest curvature is 1 + (1 + 2 + 3 + 4) / 4.
    let (k, h) = (3.5f64, 0.1);
    let expected = k * k * 12.0 * h / 4.0 + k.powi(3) * 12.0 * h * h / (6.0 * (2.0 - k * h));
    assert!((expected..1.0001 * expected).contains(&ends(&output["results"]["cost"]).1), "{output}");
}

#[test]
fn a_step_in_a_potential_is_not_taken_for_its_law() {
    let output = json(
        "diffusion ledge { state x: real = 0; potential x^2 / 2 + 5 * (x > 0) }\nassume poincare(ledge) <= 1\nshow b = bound(ledge, tanh(x), eta = 0)",
    );
    // The step exerts no force, so the mean is 0 and not that of e^-V.
    let (lo, hi) = ends(&output["results"]["b"]["mean"]);
    assert!(lo <= 0.0 && 0.0 <= hi, "{output}");
}

const OU: &str = "diffusion ou { param s = 1; state x: real = 0; potential x^2 / 2; noise s }\n";
const WELL: &str = "diffusion well { state x: real = 0; potential (x^2 - 1)^2 }\n";

told! {
    no_long_run: "diffusion free { state x: real = 0; drift x = 1; noise 1 }\n", "show mean(free, x)";
    another_noise: OU, "show bound(ou, x^2, against = ou(s = 2))";
    a_quartic_well_has_no_stable_scheme: WELL, "show entropy_rate(euler(well, 0.01), well)";
    mesh_points_need_another_theorem: OU, "show bound(ou, x, against = euler(ou, 0.1), method = \"sharp\")";
    not_lipschitz: OU, "show bound(ou, x > 0, eta = 0.1, method = \"lipschitz\")";
    a_scheme_is_no_base: OU, "show bound(euler(ou, 0.1), x, eta = 0.1)";
    a_step_of_zero: OU, "show euler(ou, 0)";
    an_unknown_path: OU, "show euler(ou, 0.1, path = \"interpolate\")";
    a_sampler_needs_a_potential: "diffusion pulled { state x: real = 0; drift x = -x; noise 1 }\n", "show metropolis(pulled, step = 1)";
    a_sampler_has_no_entropy_rate: OU, "show entropy_rate(metropolis(ou, step = 1), metropolis(ou, step = 2))";
    no_list_of_real_states: OU, "show stationary(ou)";
    no_value_somewhere: WELL, "show mean(well, log(x))";
}

#[test]
fn a_range_does_not_cancel_against_a_mean_that_is_as_vague() {
    // The drift 2 - x spends η = 1, and is above 1 for about 0.35 of the time, against the model's 0.09.
    let output = json(
        "diffusion ou { state x: real = 0; potential x^2 / 2 }
        diffusion swirl { state x: real = 0; state y: real = 0; drift x = sin(y) - x^3; drift y = x - y^3; noise 1 }
        show soon = bound(ou, x > 1, eta = 1, horizon = 1).bias
        show late = bound(swirl, x > 1, eta = 1).bias",
    );
    for name in ["soon", "late"] {
        assert!(ends(&output["results"][name]).1 > 0.25, "{output}");
    }
}

#[test]
fn one_step_is_not_blamed_for_states_that_it_cannot_reach() {
    let script = "chain lag { param k = 1; state x: real = 0; state y: real = 0
          step x ~ normal(x / 2, 1); step y ~ normal(k * x, 0) }
        show late = entropy_rate(lag(k = 0.5), lag)
        show first = entropy_rate(lag(k = 0.5), lag, horizon = 1)";
    let output = transcript(&["-"], script);
    assert!(output.starts_with("late = inf  (certified)\nerror: it could not be told"), "{output}");
}

#[test]
fn units_and_irrational_noise_do_not_stand_in_the_way() {
    let output = json(
        "diffusion resonator { state x: real = 0; state v: real = 0; drift x = v; drift v = -1e10 * x - 100 * v; noise v = 1 }
        diffusion ou { param k = 1; state x: real = 0; drift x = -k * x; noise sqrt(2 * pi) }
        diffusion runaway { param c = 0; state x: real = 0; drift x = x^3 + c; noise 1 }
        diffusion spring { state x: real = 0; potential x^2 / 2 }
        show spread = mean(resonator, x^2)
        show cost = entropy_rate(ou(k = 2), ou)
        show cut_short = entropy_rate(runaway(c = 1), runaway)
        show side = asymptotic_variance(spring, x > 0)
        show mesh = bound(spring, x^2, against = euler(spring, 0.1)).range",
    );
    let results = &output["results"];
    assert_encloses(&results["spread"], 5e-13, 1e-9);
    assert_encloses(&results["cost"], 1.0 / 8.0, 1e-9);
    assert_eq!(ends(&results["cut_short"]), (0.0, 0.5));
    // The covariance at a lag t is arcsin(e^-t) / 2π.
    assert_encloses(&results["side"], 2f64.ln() / 2.0, 1e-2);
    assert!((1.5267..1.5268).contains(&ends(&results["mesh"]).1));
}
