//! Small chains with awkward numbers: wide enclosures, extreme rates, and moves that may not exist.

use serde_json::Value;

use crate::common::{assert_encloses, ends, json, scratch, transcript};

/// `blurred(k)` is exactly 1, but is known only to about 10^(k - 15).
const BLURRED: &str = "fn blurred(k) = (10^k * pi + 1) - 10^k * pi\n";
const DECAY: &str =
    "generator decay { param rate = 1; state alive: bool = true; jump alive -> false at rate when alive }\n";

#[track_caller]
fn assert_covers(range: &Value, [least, most]: [f64; 2], excess: f64) {
    let (lo, hi) = ends(range);
    assert_eq!(range["status"], "certified");
    assert!(lo <= least && most <= hi, "{range} misses {least} or {most}");
    assert!(least - excess <= lo && hi <= most + excess, "{range} is too wide for {least} to {most}");
}

#[test]
fn a_range_by_rates_allows_for_a_time_that_is_only_enclosed() {
    for (k, excess) in [(7, 1e-5), (14, 0.2)] {
        let queries = format!(
            "show at_end = bound(decay, alive, rates = 20%, time = blurred({k})).range
            show on_average = bound(decay, alive, rates = 20%, horizon = blurred({k})).range"
        );
        let results = &json(&format!("{BLURRED}{DECAY}{queries}"))["results"];
        assert_covers(&results["at_end"], [1.2f64, 0.8].map(|rate| (-rate).exp()), excess);
        assert_covers(&results["on_average"], [1.2f64, 0.8].map(|rate| -(-rate).exp_m1() / rate), excess);
    }
}

#[test]
fn a_range_by_rates_allows_for_flows_that_underflow() {
    let query = "show range = bound(decay(rate = 1e-300), 1e-30 * (not alive), rates = 20%, time = 1e300).range";
    let results = &json(&format!("{DECAY}{query}"))["results"];
    assert_covers(&results["range"], [0.8f64, 1.2].map(|rate| -1e-30 * (-rate).exp_m1()), 1e-30);
}

#[test]
fn a_mean_at_a_time_survives_very_wide_rates() {
    let script = "generator flip { state s: 0..1 = 0; jump s -> 1 - s at exp(20 * blurred(14) - 20) }
        show at_end = mean(flip, s, time = 1000); show on_average = mean(flip, s, horizon = 1000)";
    let results = &json(&format!("{BLURRED}{script}"))["results"];
    assert_covers(&results["at_end"], [0.5; 2], 0.5);
    assert_covers(&results["on_average"], [0.5 - 0.25 / 1000.0; 2], 0.5003);
}

#[test]
fn a_mean_at_a_time_survives_ticks_near_the_greatest_double() {
    let script =
        "generator flip { state s: 0..1 = 0; jump s -> 1 - s at 1e299 }; show late = mean(flip, s, time = 1e8)";
    assert_encloses(&json(script)["results"]["late"], 0.5, 1e-9);
}

#[test]
fn rates_that_may_vanish_can_trap_a_process_in_separate_places() {
    let script = "generator fork {
          state s: 0..3 = 0
          for k in 1..3 { jump s -> k at 1 when s == 0 }
          jump leave: s -> 3 at 1 when s == 1 or s == 2
        }
        show range = bound(fork, s == 2, rates = {leave = 100%}).range";
    assert_covers(&json(script)["results"]["range"], [0.0, 1.0 / 3.0], 0.67);
}

#[test]
fn a_tilted_rate_may_underflow() {
    let script = "generator ring {
          state s: 0..3 = 0
          jump s -> mod(s + 1, 4) at [6e231, 7e79, 3e-218, 7e127][s + 1] * sqrt(2)
          jump s -> 1 at 7e46 * blurred(14) when s == 3
        }
        show slow = mean(ring, s == 2); show rare = mean(ring, s == 1)";
    let results = &json(&format!("{BLURRED}{script}"))["results"];
    assert_covers(&results["slow"], [1f64.next_down(), 1.0], 0.5);
    assert_covers(&results["rare"], [3e-218 / 7e79; 2], 1e-9);
}

#[test]
fn a_product_of_synchronised_rates_is_limited_too() {
    let model = "ctmc
        module a x: [0..1]; [both] true -> 1e200 * pow(2, 0.5): (x' = 1 - x); endmodule
        module b y: [0..1]; [both] true -> 1e200: (y' = 1 - y); endmodule";
    let told = transcript(&["-"], &format!("show stationary(load({:?}))", scratch("too_fast.sm", model)));
    assert!(told.contains("above the limit of 1e300") && told.ends_with("exit status 2"), "{told}");
}

#[test]
fn a_remainder_that_may_be_zero_leaves_an_entropy_rate_open() {
    let script = "chain fair { state s: 0..2 = 0; for k in 1..2 { jump s -> mod(s + k, 3) at 1 / 2 } }
        chain biased { state s: 0..2 = 0; stay; jump s -> mod(s + 1, 3) at 1 / pi; jump s -> mod(s + 2, 3) at 1 - 1 / pi }
        chain prompt { state s: 0..1 = 0; jump s -> 1 at 1 when s == 0 }
        chain tardy { state s: 0..1 = 0; stay; jump s -> 1 at 1 - 1e-30 * pi when s == 0 }
        show finite = entropy_rate(biased, fair); show infinite = entropy_rate(tardy, prompt)";
    let (results, p) = (&json(script)["results"], std::f64::consts::FRAC_1_PI);
    assert_covers(&results["finite"], [p * (2.0 * p).ln() + (1.0 - p) * (2.0 - 2.0 * p).ln(); 2], f64::INFINITY);
    assert_eq!(ends(&results["infinite"]).1, f64::INFINITY);
}

#[test]
fn an_alternative_may_have_labels_that_the_base_lacks() {
    let script = "generator base { state s: {up, down} = up; jump s -> down at 1 when s == up; jump s -> up at 2 when s == down }
        generator other {
          param loss = 0
          state s: {lost, down, up} = up
          jump s -> down at 3 when s == up
          jump s -> up at 2 when s == down
          jump s -> lost at loss when s == down
        }
        show unused = bound(base, s == down, against = other)
        show used = bound(base, s == down, against = other(loss = 1))";
    let results = &json(script)["results"];
    assert_encloses(&results["unused"]["actual"], 0.6, 1e-9);
    assert_encloses(&results["unused"]["eta"], 0.4 * (3.0 * 3f64.ln() - 2.0), 1e-9);
    assert_covers(&results["unused"]["range"], [0.6; 2], 0.6);
    assert_eq!(ends(&results["used"]["eta"]).0, f64::INFINITY);
    assert_covers(&results["used"]["range"], [0.0; 2], f64::INFINITY);
}

#[test]
fn an_end_stays_the_number_that_was_shown_when_a_claim_takes_more_effort() {
    // Past 2,000 states only a claim pays for a lower bound. The gap is 1 - cos(2π/46), about 0.0093.
    let output = json(
        "generator torus { state x[2]: 0..45 = 0; for i in 1..2 { jump x[i] -> mod(x[i] + 1, 46) at 1 } }
        show least = gap(torus).lo
        check gap(torus) >= 0.009 and gap(torus).lo == 0 and least == 0
        check gap(torus) >= 0.009 and gap(torus).lo >= 0.009",
    );
    assert_eq!(ends(&output["results"]["least"]), (0.0, 0.0));
    assert_eq!([0, 1].map(|k| &output["checks"][k]["verdict"]), ["holds", "fails"]);
}

#[test]
fn numbers_with_the_same_ends_are_equal_only_if_they_were_made_alike() {
    let output = json("check exp(1e-40) == exp(1e-40); check exp(1e-40) == exp(2e-40); check pi - 1 == 1 - pi");
    assert_eq!([0, 1, 2].map(|k| &output["checks"][k]["verdict"]), ["holds", "undecided", "fails"]);
}
