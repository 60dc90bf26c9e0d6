//! `rates`, `params`, `worst_case`, `tolerance`, `sensitivity` and sweeps, against enumeration and closed forms.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::{assert_encloses, ends, json, scratch, uq};

/// Edges are (from, to, rate, weight). The chain may have transient states and several closed classes.
#[derive(Clone, Debug)]
struct Case {
    f: Vec<i32>,
    edges: Vec<(usize, usize, u32, i32)>,
    percent: u32,
}

fn any_case() -> impl Strategy<Value = Case> {
    (2usize..5).prop_flat_map(|n| {
        let edge = (0..n, 0..n, 1u32..20, prop_oneof![3 => Just(0), 1 => -2..4]);
        (prop::collection::vec(-3..6, n), prop::collection::vec(edge, 2..9), 1u32..90)
            .prop_map(|(f, edges, percent)| Case { f, edges, percent })
    })
}

impl Case {
    /// Jump k has its rate multiplied by the param `pk`.
    fn script(&self) -> String {
        let jump = |(k, (x, y, rate, _)): (usize, &(usize, usize, u32, i32))| {
            format!("param p{k} = 1; jump j{k}: x -> {y} at {rate} * p{k} when x == {x}\n")
        };
        let counts: String =
            self.edges.iter().enumerate().map(|(k, edge)| format!(" + {} * count(j{k})", edge.3)).collect();
        let (jumps, last) = (self.edges.iter().enumerate().map(jump).collect::<String>(), self.f.len() - 1);
        format!("generator m {{ state x: 0..{last} = 0\n{jumps}observable f = {:?}[x + 1]{counts} }}\n", self.f)
    }

    /// From state 0, by squaring the matrix of a short time.
    fn expectation(&self, factor: impl Fn(usize) -> f64, doublings: u32) -> f64 {
        let (n, tick) = (self.f.len(), 2f64.powi(-26));
        let (mut change, mut f) =
            (vec![vec![0.0; n]; n], self.f.iter().map(|&value| f64::from(value)).collect::<Vec<_>>());
        for (k, &(x, y, rate, weight)) in self.edges.iter().enumerate() {
            let rate = f64::from(rate) * factor(k);
            f[x] += rate * f64::from(weight);
            change[x][y] += if x == y { 0.0 } else { rate * tick };
        }
        for _ in 0..doublings {
            // Only the entries off the diagonal are kept, so that each row sums to 1.
            let p = |x: usize, y: usize| if x == y { 1.0 - change[x].iter().sum::<f64>() } else { change[x][y] };
            change = (0..n)
                .map(|x| (0..n).map(|y| if x == y { 0.0 } else { (0..n).map(|z| p(x, z) * p(z, y)).sum() }).collect())
                .collect();
        }
        f[0] + (0..n).map(|y| change[0][y] * (f[y] - f[0])).sum::<f64>()
    }

    /// The least and the greatest, over every choice of an end for each rate.
    fn corners(&self, doublings: u32) -> (f64, f64) {
        let share = f64::from(self.percent) / 100.0;
        let at = |corner: usize| {
            self.expectation(|k| if corner >> k & 1 == 1 { 1.0 + share } else { 1.0 - share }, doublings)
        };
        (0..1 << self.edges.len())
            .map(at)
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(lo, hi), value| (lo.min(value), hi.max(value)))
    }
}

const LONG_RUN: u32 = 60;

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_range_is_that_of_the_corners_and_the_worst_case_attains_it(case in any_case()) {
        let output = json(&format!(
            "{}let share = {}%
            show range = bound(m, f, rates = share).range
            show worst = [mean(worst_case(m, f, rates = share, side = end), f) for end in [\"lower\", \"upper\"]]
            show anything = bound(m, f, rates = 100%).range",
            case.script(), case.percent
        ));
        let (results, (least, most)) = (&output["results"], case.corners(LONG_RUN));
        let ((lo, hi), slack) = (ends(&results["range"]), 1e-7 * (1.0 + least.abs() + most.abs()));
        prop_assert!(lo <= least + 1e-3 * slack && most - 1e-3 * slack <= hi && hi - lo <= most - least + slack, "{least} {most} {results}");
        prop_assert!((ends(&results["worst"][0]).0 - least).abs() <= slack && (ends(&results["worst"][1]).1 - most).abs() <= slack, "{results}");
        let (widest, (lo, hi)) = (Case { percent: 100, ..case }.corners(LONG_RUN), ends(&results["anything"]));
        prop_assert!(lo <= widest.0 + slack && widest.1 - slack <= hi, "{widest:?} {results}");
    }

    #[test]
    fn at_a_time_the_range_covers_the_corners(case in any_case()) {
        let output = json(&format!("{}show range = bound(m, f, rates = {}%, time = 1 / 4).range", case.script(), case.percent));
        let ((lo, hi), (least, most)) = (ends(&output["results"]["range"]), case.corners(24));
        prop_assert!(lo <= least + 1e-4 && most - 1e-4 <= hi, "{least} {most} {output}");
        prop_assert_eq!(output["warnings"].as_array().unwrap().len(), 0, "{}", output);
    }

    #[test]
    fn a_box_of_params_has_the_range_of_its_corners(case in any_case()) {
        // The mean is a ratio of functions that are linear in each rate, or nearly, so its ends are at corners.
        let output = json(&format!("{}show range = bound(m, f, params = {{p0 = {1}%, p1 = {1}%}}).range", case.script(), case.percent));
        let share = f64::from(case.percent) / 100.0;
        let at = |corner: usize| case.expectation(|k| [1.0 - share, 1.0 + share, 1.0][if k < 2 { corner >> k & 1 } else { 2 }], LONG_RUN);
        let (least, most) = (0..4).map(at).fold((f64::INFINITY, f64::NEG_INFINITY), |(lo, hi), value| (lo.min(value), hi.max(value)));
        let ((lo, hi), size) = (ends(&output["results"]["range"]), 1.0 + least.abs() + most.abs());
        prop_assert!(lo <= least + 1e-10 * size && most - 1e-10 * size <= hi && hi - lo <= most - least + 1e-3 * size, "{least} {most} {output}");
    }

    #[test]
    fn a_sensitivity_is_the_slope_of_the_mean(case in any_case()) {
        let output = uq(&["-", "--json"], &format!("{}show effect = sensitivity(m, f + 100)", case.script()));
        prop_assume!(!output.err.contains("one closed class"));
        let (output, mean): (serde_json::Value, _) = (serde_json::from_str(&output.out).unwrap(), case.expectation(|_| 1.0, LONG_RUN) + 100.0);
        for k in 0..case.edges.len() {
            let at = |factor: f64| case.expectation(|own| if own == k { factor } else { 1.0 }, LONG_RUN);
            let (slope, effect) = ((at(1.0001) - at(0.9999)) / 2e-4 / mean, &output["results"]["effect"]);
            for (lo, hi) in [ends(&effect["jumps"][format!("j{k}")]), ends(&effect["params"][format!("p{k}")])] {
                prop_assert!(lo - 1e-7 <= slope && slope <= hi + 1e-7 && hi - lo < 1e-6, "{slope} {effect}");
            }
        }
    }
}

#[test]
fn a_param_may_have_its_extreme_inside_the_box_or_move_a_guard() {
    let output = json(
        "chain coin { param p = 0.5; state heads: bool = true; jump heads -> true at 4 * p * (1 - p); jump heads -> false at (2 * p - 1)^2 }
        generator queue { param room = 2; state n: 0..9 = 0; jump n -> n + 1 at 1 when n < room; jump n -> n - 1 at 1 when n > 0 }
        show peak = bound(coin(p = 0.2), heads, params = {p = [0.1, 0.8]}).range
        show soon = bound(coin(p = 0.2), heads, params = {p = [0.1, 0.3]}, horizon = 2).range
        show length = bound(queue, n, params = {room = [1.5, 3.5]}).range",
    );
    for (name, least, most) in [("peak", 0.36, 1.0), ("soon", 0.68, 0.92), ("length", 1.0, 2.0)] {
        let (lo, hi) = ends(&output["results"][name]);
        assert!((least - 2e-3..=least).contains(&lo) && (most..most + 2e-3).contains(&hi), "{name}: {output}");
    }
}

#[test]
fn a_tolerance_is_where_the_range_meets_the_limit() {
    let output = json(
        "generator lamp { state lit: bool = true; jump fail: lit -> false at 1 when lit; jump fix: lit -> true at 9 when not lit }
        show room = tolerance(lamp, not lit, below = 0.25)
        let dim = worst_case(lamp, not lit, eta = room.eta.lo)
        show reached = mean(dim, not lit)",
    );
    // The cheapest way to be dark for a share s of the time costs (√(1 - s) - √(9s))².
    assert_encloses(&output["results"]["room"]["rates"], 0.5, 1e-6);
    assert_encloses(&output["results"]["room"]["eta"], (0.75f64.sqrt() - 1.5).powi(2), 1e-5);
    assert!((ends(&output["results"]["reached"]).0 - 0.25).abs() < 1e-6);
}

#[test]
fn files_queues_and_diffusions_have_sensitivities() {
    let file = scratch(
        "pair.sm",
        "ctmc\nconst double a = 2;\nconst double b = 3 * a * a;\nmodule one\n x : [0..1];\n [go] x = 0 -> a : (x' = 1);\n [back] x = 1 -> b : (x' = 0);\nendmodule\n",
    );
    let output = json(&format!(
        "generator queue {{ param load = 0.75; state n: nat = 0; jump n -> n + 1 at load; jump n -> n - 1 at 1 when n > 0 }}
        diffusion ou {{ param k = 2; param s = 3; state x: real = 0; drift x = -k * x; noise s }}
        diffusion well {{ param k = 2; state x: real = 0; potential k * x^4 }}
        show loaded = sensitivity(load({file:?}), x).params.a
        show unbounded = sensitivity(queue, n).params.load
        show linear = sensitivity(ou, x^2).params
        show quartic = sensitivity(well, x^2).params.k"
    ));
    let results = &output["results"];
    assert_encloses(&results["loaded"], -6.0 / 7.0, 1e-7);
    assert_encloses(&results["linear"]["k"], -1.0, 1e-9);
    assert_encloses(&results["linear"]["s"], 2.0, 1e-9);
    assert_encloses(&results["quartic"], -0.5, 1e-8);
    assert_eq!(results["unbounded"]["status"], "numerical");
    assert!((ends(&results["unbounded"]).0 - 4.0).abs() < 1e-5);
}

#[test]
fn the_sensitivities_of_a_large_chain_match_the_product_form() {
    // Independent queues with the load r have the mean r / (1 - r), whose elasticity is 1 / (1 - r).
    let output = json(
        "generator pool {
          state n[3]: 0..49 = 0
          jump fill: n[1] -> n[1] + 1 at 1 when n[1] < 49
          jump drain: n[1] -> n[1] - 1 at 2 when n[1] > 0
          for i in 2..3 { jump other: n[i] -> mod(n[i] + 1, 50) at i; jump other: n[i] -> 0 at 1 when n[i] > 0 }
        }
        show jumps = sensitivity(pool, n[1]).jumps",
    );
    let jumps = &output["results"]["jumps"];
    assert_encloses(&jumps["fill"], 2.0, 1e-6);
    assert_encloses(&jumps["drain"], -2.0, 1e-6);
    let (lo, hi) = ends(&jumps["other"]);
    assert!((lo..=hi).contains(&0.0) && hi - lo < 1e-6);
}

#[test]
fn a_rare_overflow_has_a_worst_case_and_a_long_horizon_ends_at_the_long_run() {
    let output = json(
        "generator q { state n: 0..30 = 0; jump n -> n + 1 at 0.5 when n < 30; jump n -> n - 1 at 1 when n > 0 }
        generator pump { state up: bool = true; jump up -> false at 0.001 when up; jump up -> true at 600 when not up }
        show reached = mean(worst_case(q, n == 30, eta = 1e-3), n == 30)
        show end = bound(q, n == 30, eta = 1e-3).range
        show decade = bound(pump, not up, rates = 20%, horizon = 87600).range
        show last_day = bound(pump, not up, rates = 20%, time = 87600).range",
    );
    let results = &output["results"];
    assert!((ends(&results["reached"]).0 / ends(&results["end"]).1 - 1.0).abs() < 1e-4, "{output}");
    let (least, most) = (0.0008 / 720.0008, 0.0012 / 480.0012);
    for name in ["decade", "last_day"] {
        let (lo, hi) = ends(&results[name]);
        assert!((lo / least - 1.0).abs() < 1e-5 && (hi / most - 1.0).abs() < 1e-5, "{output}");
        assert!(lo <= least && hi >= most * (1.0 - 3e-8), "{output}");
    }
}

#[test]
fn a_ratio_of_counts_is_never_negative() {
    let output = json(&format!("{DESK}show share = bound(desk, count(call) / count(serve), eta = 50).range"));
    assert!((0.0..=1.0).contains(&ends(&output["results"]["share"]).0), "{output}");
}

const DESK: &str = "generator desk {
  param calls = 2
  param room = 4
  state n: 0..room = 0
  jump call: n -> n + 1 at calls when n < room
  jump serve: n -> n - 1 at min(n, 2) * 1.5
}\n";

#[test]
fn a_sweep_gives_what_separate_runs_do_on_any_number_of_threads() {
    let points = [(1, 4), (2, 4), (0, 4), (3, 4), (3, 5), (7, 5)];
    let sweep = format!(
        "{DESK}show means = [mean(desk(calls = p[1], room = p[2]), n + count(call)) for p in {:?}]",
        points.map(<[i32; 2]>::from)
    );
    assert_eq!(uq(&["-", "--threads", "1"], &sweep).out, uq(&["-", "--threads", "3"], &sweep).out);
    for (point, found) in points.iter().zip(json(&sweep)["results"]["means"].as_array().unwrap()) {
        let alone =
            json(&format!("{DESK}show alone = mean(desk(calls = {}, room = {}), n + count(call))", point.0, point.1));
        assert_eq!(*found, alone["results"]["alone"]);
    }
}

/// The mean of s is on / (on + off).
const SWITCH: &str = "param on = 1; param off = 1
generator switch { state s: bool = false; jump s -> not s at if s then off else on }\n";

#[track_caller]
fn assert_spans(range: &serde_json::Value, [least, most]: [f64; 2]) {
    let (lo, hi) = ends(range);
    assert!((0.0..1e-3).contains(&(least + 1e-15 - lo)) && (0.0..1e-3).contains(&(hi + 1e-15 - most)), "{range}");
}

#[test]
fn a_variable_with_the_name_of_a_param_does_not_move_its_box() {
    let script = "fn risk(on) = bound(switch(on = 2 * on), s, params = {on = 50%}).range; show doubled = risk(1)
        show pulls = [sensitivity(switch(off = on^2 / 25), s).params.on for on in [5]]
        generator own { param on = 1; state s: bool = false; jump s -> not s at if s then 1 else on }
        show swept = [bound(own(on = on), s, params = {on = 50%}).range for on in [2]]";
    let results = &json(&format!("{SWITCH}{script}"))["results"];
    assert_spans(&results["doubled"], [0.5, 0.75]);
    assert_spans(&results["swept"][0], [0.5, 0.75]);
    assert_encloses(&results["pulls"][0], 0.5, 1e-8);
}

#[test]
fn a_param_that_was_replaced_is_varied_in_all_that_follows_from_it() {
    let script = "let tied = switch(off = on^2)
        show range = bound(tied(on = 3), s, params = {on = [2, 4]}).range; show pull = sensitivity(tied(on = 3), s).params.on";
    let results = &json(&format!("{SWITCH}{script}"))["results"];
    assert_spans(&results["range"], [0.2, 1.0 / 3.0]);
    assert_encloses(&results["pull"], -0.75, 1e-8);
}

#[test]
fn a_param_with_an_old_and_a_new_value_is_not_varied() {
    for model in ["switch(on = 3, off = on)", "switch(on = 3)(off = on)"] {
        let output = uq(&["-"], &format!("{SWITCH}show bound({model}, s, params = {{on = 1%}})"));
        assert!(output.err.contains("also reads its old value"), "{}{}", output.out, output.err);
    }
    let script = "show range = bound(switch(on = 2 * on, off = sqrt(4) + 0 * pi), s, params = {on = 50%}).range";
    assert_spans(&json(&format!("{SWITCH}{script}"))["results"]["range"], [1.0 / 3.0, 0.6]);
}

#[test]
fn a_function_or_another_model_cannot_pass_on_the_old_value_of_a_param() {
    for script in [
        "fn tied(x) = switch(off = x * on^2); fn risk(make) = bound(make(1), s, params = {on = 50%}); show risk(tied)",
        "generator outer { state z: bool = false; let tied = switch(off = on^2) }
        show mean(outer, bound(tied, s, params = {on = 50%}).range.hi)",
    ] {
        let output = uq(&["-"], &format!("{SWITCH}{script}"));
        assert!(output.err.contains("with the old value of `on`"), "{}{}", output.out, output.err);
    }
}

told! {
    a_model_that_holds_an_answer: DESK, "param k = 1\ngenerator coin { state s: bool = false; jump s -> not s at if s then 1 else k }
fn risk(m) = bound(m, s, params = {k = 50%}).range\nshow risk(coin)\nshow risk(truncate(coin, true))
fn load(m) = bound(m, n * k, params = {k = 50%}).range\nshow load(desk(calls = mean(coin, s)))";
    a_model_that_was_passed_on: DESK, "param k = 1\nfn risk(m) = bound(m, n * k, params = {k = 50%}).range\nshow risk(desk(calls = 2))\nshow risk(desk(calls = k^3))";
    a_model_in_a_loop: DESK, "param k = 1\nshow [bound(m, n * k, params = {k = 50%}).range for m in [desk(calls = k^3)]]";
    a_mean_that_lives_in_the_tail: DESK, "generator q { state n: nat = 0; jump n -> n + 1 at 1; jump n -> n - 1 at 2 when n > 0 }\nshow sensitivity(q, 3^n)";
    a_worst_case_shows_its_jumps: DESK, "show worst_case(desk, n == 2, rates = {call = 10%, serve = 5%})\nshow worst_case(desk, n, eta = 0.01)";
    a_share_without_its_sign: DESK, "show bound(desk, n, rates = 20)";
    an_unknown_jump: DESK, "show bound(desk, n, rates = {cal = 20%})";
    two_kinds_of_closeness: DESK, "show bound(desk, n, rates = 20%, eta = 1)";
    a_time_with_an_entropy: DESK, "show bound(desk, n, eta = 1, time = 2)";
    a_theorem_with_rates: DESK, "show bound(desk, n, rates = 1%, method = \"poincare\")";
    rates_of_a_chain: DESK, "chain c { state x: bool = true; jump x -> not x at 1 }\nshow bound(c, x, rates = 1%)";
    a_param_that_sets_a_size: DESK, "show bound(desk, n, params = {room = 50%})";
    a_param_that_nothing_reads: DESK, "param spare = 1\nshow bound(desk, n, params = {spare = 50%})";
    a_box_with_negative_rates: DESK, "show bound(desk, n, params = {calls = 150%})";
    a_box_back_to_front: DESK, "show bound(desk, n, params = {calls = [3, 1]})";
    confidence_without_data: DESK, "show bound(desk, n, confidence = 95%)";
    a_short_record: DESK, "show bound(fit([1, 2, 2, 1, 1, 2, 1]), s, confidence = 95%).range";
    a_tolerance_without_a_limit: DESK, "show tolerance(desk, n)";
    a_mean_of_zero: DESK, "show sensitivity(desk, count(call) - count(serve))";
    a_sweep_stops_at_its_first_fault: DESK, "show [mean(desk(calls = c), n) for c in [1, 2, -3, -4]]";
}
