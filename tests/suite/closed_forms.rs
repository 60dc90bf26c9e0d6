//! Chains that are large or awkward enough for each solver, against answers that are known in closed form.

use crate::common::{assert_encloses, ends, json};

/// The mean of `f` under weights `ratio`^n on 0..=`last`.
fn geometric_mean(ratio: f64, last: i32, f: impl Fn(i32) -> f64) -> f64 {
    (0..=last).map(|n| ratio.powi(n) * f(n)).sum::<f64>() / (0..=last).map(|n| ratio.powi(n)).sum::<f64>()
}

/// Three independent walks on 0..=K, one of them on a one-way ring, so that the whole is not reversible.
const WALKS: &str = "param K = 24; param down = 2; param turn = 1
generator walks {
  state a: 0..K = 0; state b: 0..K = 0; state c: 0..K = 0
  jump a -> a + 1 at 1 when a < K; jump a -> a - 1 at down when a > 0
  jump b -> b + 1 at 3 when b < K; jump b -> b - 1 at 2 when b > 0
  jump spin: c -> mod(c + 1, K + 1) at turn * (c + 1)
}\n";

fn ring_mean(last: i32, f: impl Fn(i32) -> f64) -> f64 {
    (0..=last).map(|c| f(c) / f64::from(c + 1)).sum::<f64>() / (0..=last).map(|c| 1.0 / f64::from(c + 1)).sum::<f64>()
}

#[test]
fn an_iterative_mean_matches_the_product_form() {
    let results = &json(&format!("{WALKS}show m = mean(walks, a * b + c); show v = variance(walks, a)"))["results"];
    let a = geometric_mean(0.5, 24, f64::from);
    assert_encloses(&results["m"], a * geometric_mean(1.5, 24, f64::from) + ring_mean(24, f64::from), 1e-9);
    assert_encloses(&results["v"], geometric_mean(0.5, 24, |n| (f64::from(n) - a).powi(2)), 2e-9);
}

#[test]
fn nearly_decoupled_blocks_keep_their_weights() {
    let results = &json(&format!("{WALKS}show m = mean(walks(turn = 1e-11), c + a)"))["results"];
    assert_encloses(&results["m"], ring_mean(24, f64::from) + geometric_mean(0.5, 24, f64::from), 1e-9);
}

#[test]
fn a_tiny_probability_of_a_large_chain_has_relative_accuracy() {
    let results = &json(&format!("{WALKS}show p = mean(walks(down = 1e5), a == K and c == 3)"))["results"];
    let expected = geometric_mean(1e-5, 24, |a| (a == 24).into()) * ring_mean(24, |c| (c == 3).into());
    assert_encloses(&results["p"], expected, 1e-7);
}

#[test]
fn slow_mixing_on_a_large_grid_converges() {
    let script = "generator grid { state x: 0..330 = 0; state y: 0..330 = 0
      jump x -> x + 1 at 1 when x < 330; jump x -> x - 1 at 1.001 when x > 0
      jump y -> y + 1 at 1 when y < 330; jump y -> y - 1 at 1 when y > 0 }
    show m = mean(grid, x * y)";
    assert_encloses(&json(script)["results"]["m"], geometric_mean(1.0 / 1.001, 330, f64::from) * 165.0, 1e-9);
}

#[test]
fn weights_beyond_the_range_of_doubles_do_no_harm() {
    let script =
        "generator climb { state n: 0..900 = 0; jump n -> n + 1 at 100 when n < 900; jump n -> n - 1 at 1 when n > 0 }
    show far = mean(climb, n == 760); show gap = gap(climb)";
    let results = &json(script)["results"];
    assert_encloses(&results["far"], 0.99e-280, 1e-9);
    assert_encloses(&results["gap"], 101.0 - 20.0 * (std::f64::consts::PI / 901.0).cos(), 1e-9);
}

const SWITCHES: &str = "param N = 4; param slow = 1
generator switches { state on[N]: bool = false
  for i in 1..N { jump flip[i]: on[i] -> not on[i] at (if on[i] then 2 else 1) * (if i == 1 then slow else i) } }\n";

#[test]
fn the_gap_of_independent_parts_is_that_of_the_slowest() {
    let queries = "show small = gap(switches); show stiff = gap(switches(N = 7, slow = 1e-15)); show middle = gap(switches(N = 9))
    show large = gap(switches(N = 12)); show values = spectrum(switches(N = 10), 3); check gap(switches(N = 11)) > 2.999";
    let output = json(&format!("{SWITCHES}{queries}"));
    let results = &output["results"];
    assert_encloses(&results["small"], 3.0, 1e-10);
    assert_encloses(&results["stiff"], 3e-15, 1e-8);
    assert_encloses(&results["middle"], 3.0, 1e-9);
    assert_encloses(&results["large"], 3.0, 1.001);
    assert!((results["large"]["value"].as_f64().unwrap() - 3.0).abs() < 1e-8);
    for (k, expected) in [0.0, -3.0, -6.0].into_iter().enumerate() {
        assert!((results["values"][k]["re"]["value"].as_f64().unwrap() - expected).abs() < 1e-7);
    }
    assert_eq!(output["checks"][0]["verdict"], "holds");
}

#[test]
fn a_mean_at_a_time_relaxes_exponentially() {
    let queries = "show early = mean(switches(N = 9), on[1], time = 0.3); show average = mean(switches(N = 9), on[1], horizon = 2)
    show stiff = mean(switches(slow = 1e-12), on[1], time = 1e12); show late = mean(switches(N = 9), on[1], time = 1e30)
    show stiff_average = mean(switches(slow = 1e-12), on[1], horizon = 2e12)";
    let results = &json(&format!("{SWITCHES}{queries}"))["results"];
    let (at, until) = (|t: f64| -(-3.0 * t).exp_m1() / 3.0, (1.0 + (-6f64).exp_m1() / 6.0) / 3.0);
    assert_encloses(&results["early"], at(0.3), 1e-10);
    assert_encloses(&results["average"], until, 1e-10);
    assert_encloses(&results["stiff"], at(1.0), 1e-10);
    assert_encloses(&results["stiff_average"], until, 1e-10);
    assert_encloses(&results["late"], 1.0 / 3.0, 1e-9);
}

/// The least of a function that falls and then rises.
fn minimum(f: impl Fn(f64) -> f64) -> f64 {
    let (mut lo, mut hi) = (1e-6, 30.0);
    for _ in 0..200 {
        let (left, right) = (lo + (hi - lo) / 3.0, hi - (hi - lo) / 3.0);
        if f(left) < f(right) { hi = right } else { lo = left }
    }
    f(lo)
}

#[track_caller]
fn assert_sharp(range: &serde_json::Value, cgf: impl Fn(f64) -> f64, eta: f64) {
    let (upper, lower) = (minimum(|c| (cgf(c) + eta) / c), -minimum(|c| (cgf(-c) + eta) / c));
    let (lo, hi) = ends(range);
    assert!(
        (-1e-13..1e-8).contains(&(hi / upper - 1.0)) && (-1e-13..1e-8).contains(&(1.0 - lo / lower)),
        "{range}: {lower} to {upper}"
    );
}

#[test]
fn the_sharp_range_of_independent_parts_comes_from_the_sum_of_their_roots() {
    let results = &json(&format!("{SWITCHES}show b = bound(switches(N = 11), sum(on), eta = 0.5)"))["results"];
    let root = |c: f64, speed: f64| 0.5 * (c - 3.0 * speed + ((c - speed).powi(2) + 8.0 * speed * speed).sqrt());
    assert_sharp(&results["b"]["range"], |c| (1..=11).map(|i| root(c, i.into())).sum(), 0.5);
}

#[test]
fn a_poisson_count_has_the_same_range_at_every_horizon() {
    let script = "generator clock { state s: 0..2 = 0; jump tick: s -> mod(s + 1, 3) at 4 }
    show for_ever = bound(clock, count(tick), eta = 0.2).range
    show ranges = [bound(clock, count(tick), eta = 0.2, horizon = T).range for T in [0.5, 300, 1e9]]";
    let results = &json(script)["results"];
    for range in results["ranges"].as_array().unwrap().iter().chain([&results["for_ever"]]) {
        assert_sharp(range, |c| 4.0 * c.exp_m1(), 0.2);
    }
}

#[test]
fn independent_draws_have_the_gibbs_range() {
    let script = "chain die { state face: 1..3 = 1; for k in 1..3 { jump face -> k at k / 6 } }
    show range = bound(die, face, eta = 0.05).range; show early = cgf(die, face, 0.5, horizon = 100)";
    let (results, cgf) = (&json(script)["results"], |c: f64| {
        (1..=3).map(|k| f64::from(k) / 6.0 * (c * f64::from(k)).exp()).sum::<f64>().ln()
    });
    assert_sharp(&results["range"], cgf, 0.05);
    assert_encloses(&results["early"], (0.5 + 99.0 * cgf(0.5)) / 100.0, 1e-10);
}

#[test]
fn the_entropy_rate_of_a_faster_clock_is_that_of_poisson_processes() {
    let script = "generator clock { param r = 4; state s: 0..2 = 0; jump s -> mod(s + 1, 3) at r }
    show far = entropy_rate(clock(r = 6), clock); show near = entropy_rate(clock(r = 4 + 1e-20), clock, horizon = 2)";
    let results = &json(script)["results"];
    assert_encloses(&results["far"], 6.0 * 1.5f64.ln() - 2.0, 1e-12);
    assert_encloses(&results["near"], 1e-40 / 8.0, 1e-12);
}

/// Λ has all but a corner at c = 5, where lingering in the rare state begins to pay.
#[test]
fn a_rare_state_has_a_sharp_range() {
    let script = "generator spare { state bad: bool = false; jump bad -> not bad at if bad then 5 else 1e-13 }
    show range = bound(spare, bad, eta = 1e-6).range";
    let root = |c: f64| {
        let (trace, product) = (c - 5.0 - 1e-13, 1e-13 * c);
        let distance = (trace * trace + 4.0 * product).sqrt();
        if trace < 0.0 { 2.0 * product / (distance - trace) } else { 0.5 * (trace + distance) }
    };
    let (upper, (lo, hi)) = (minimum(|c| (root(c) + 1e-6) / c), ends(&json(script)["results"]["range"]));
    assert!(lo == 0.0 && (-1e-12..1e-7).contains(&(hi / upper - 1.0)), "{hi} for {upper}");
}

#[test]
fn a_counted_self_loop_has_the_range_of_a_poisson_process_over_a_horizon() {
    let script = "generator g { state s: 0..1 = 0; jump tick: s -> s at 2; jump s -> 1 - s at 1 }
      show b = bound(g, count(tick), eta = 3 * log(3 / 2) - 1, horizon = 3).range.hi";
    // That is the entropy rate of a Poisson process of rate 3 with respect to one of rate 2.
    let (lo, hi) = ends(&json(script)["results"]["b"]);
    assert!(3.0 <= lo && hi < 3.0 + 1e-5, "{lo} to {hi}");
}

#[test]
fn a_stopped_model_gives_the_chance_of_reaching_a_state() {
    let script = "generator g { state n: 0..9 = 0; jump n -> mod(n + 1, 10) at 2 }
chain c { state n: 0..9 = 3; jump n -> min(n + 1, 9) at 1 / 3; jump n -> max(n - 1, 0) at 2 / 3 }
show erlang = mean(until(g, n == 2), n == 2, time = 1)
show ruin = mean(until(c, n == 0 or n == 5), n == 5)";
    let results = &json(script)["results"];
    assert_encloses(&results["erlang"], 1.0 - 3.0 * (-2f64).exp(), 1e-9);
    assert_encloses(&results["ruin"], 7.0 / 31.0, 1e-9);
}

#[test]
fn the_range_of_a_time_to_failure_is_that_of_the_extreme_rates() {
    let script = "generator two_of_three {
  state failed: 0..3 = 0
  jump fail: failed -> failed + 1 at (3 - failed) / 1000
  jump fix: failed -> failed - 1 at 1 / 8 when failed > 0
}
show all = bound(two_of_three, time_to(two_of_three, failed >= 2), rates = 20%).range
show one = bound(two_of_three, time_to(two_of_three, failed >= 2), rates = {fix = 20%}).range";
    let results = &json(script)["results"];
    let time = |fail: f64, fix: f64| (5.0 * fail + fix) / (6.0 * fail * fail);
    for (name, least, most) in
        [("all", time(0.0012, 0.1), time(0.0008, 0.15)), ("one", time(0.001, 0.1), time(0.001, 0.15))]
    {
        let (lo, hi) = ends(&results[name]);
        assert!(
            (-1e-14..1e-6).contains(&(1.0 - lo / least)) && (-1e-14..1e-6).contains(&(hi / most - 1.0)),
            "{results}"
        );
    }
}
