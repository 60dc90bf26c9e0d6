//! The methods of `bound`, against true means, closed forms and one another.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::common::{assert_encloses, ends, json};

/// Two irreducible chains with the same edges. An edge is (from, to, rate, the alternative's rate), in hundredths.
#[derive(Clone, Debug)]
struct Pair {
    is_discrete: bool,
    f: Vec<i32>,
    edges: Vec<(usize, usize, u32, u32)>,
}

fn any_pair() -> impl Strategy<Value = Pair> {
    (2usize..7, any::<bool>(), any::<bool>()).prop_flat_map(|(n, is_discrete, is_reversible)| {
        let chords = prop::collection::vec((0..n, 0..n), 0..n);
        let numbers = prop::collection::vec((1u32..12, 6u32..16, 6u32..16), 2 * n);
        (prop::collection::vec(-3..6, n), prop::collection::vec(1u32..9, n), chords, numbers).prop_map(
            move |(f, weights, chords, numbers)| {
                let links = (0..n).map(|x| (x, (x + 1) % n)).chain(chords).filter(|(x, y)| x != y);
                let mut edges = Vec::new();
                for ((x, y), (size, there, back)) in links.zip(numbers) {
                    // Rates in proportion to the weight of the target balance every edge.
                    edges.push((x, y, 10 * size * weights[y], there * size * weights[y]));
                    edges.extend(is_reversible.then_some((y, x, 10 * size * weights[x], back * size * weights[x])));
                }
                Pair { is_discrete, f, edges }
            },
        )
    })
}

impl Pair {
    fn script(&self) -> String {
        let exit = |x: usize| self.edges.iter().filter(|e| e.0 == x).map(|e| e.2.max(e.3)).sum::<u32>();
        let unit = if self.is_discrete { 1 + (0..self.f.len()).map(exit).max().unwrap() } else { 100 };
        let jump = |&(x, y, own, other): &(_, _, u32, u32)| {
            format!("jump x -> {y} at (if changed then {other} else {own}) / {unit} when x == {x}\n")
        };
        let (kind, stay) = if self.is_discrete { ("chain", "stay") } else { ("generator", "") };
        let (jumps, last) = (self.edges.iter().map(jump).collect::<String>(), self.f.len() - 1);
        format!(
            "{kind} m {{ param changed = false; state x: 0..{last} = 0\n{jumps}observable f = {:?}[x + 1]\n{stay} }}\n",
            self.f
        )
    }

    /// By folding the states away one by one, which subtracts nothing.
    fn true_mean(&self) -> f64 {
        let n = self.f.len();
        let mut q = vec![vec![0.0; n]; n];
        self.edges.iter().for_each(|&(x, y, _, rate)| q[x][y] += f64::from(rate));
        for k in (1..n).rev() {
            let (row, exit) = (q[k].clone(), q[k][..k].iter().sum::<f64>());
            for other in &mut q[..k] {
                other[k] /= exit;
                (0..k).for_each(|j| other[j] += other[k] * row[j]);
            }
        }
        let mut law = vec![1.0];
        (1..n).for_each(|k| law.push((0..k).map(|i| law[i] * q[i][k]).sum()));
        law.iter().zip(&self.f).map(|(p, &f)| p * f64::from(f)).sum::<f64>() / law.iter().sum::<f64>()
    }
}

/// The range of each method that applies.
fn ranges(table: &Value) -> Vec<(&str, (f64, f64))> {
    let rows = table.as_array().unwrap().iter().filter(|row| !row["note"].as_str().unwrap().contains("does not apply"));
    rows.map(|row| (row["method"].as_str().unwrap(), ends(&row["range"]))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_method_covers_the_truth_and_they_come_in_order(pair in any_pair()) {
        let output = json(&format!(
            "{}
            let beta = log_sobolev(m).hi
            fn F(t) = log(t) / beta
            assume f_sobolev(m, F)
            show liapunov(m, U = 1 + x, phi = x / 100)
            show rows = compare(m, f, against = m(changed = true))
            let eta = entropy_rate(m(changed = true), m)
            let alpha = poincare(m)
            let centre = mean(m, f)
            fn printed(reach) = bernstein(2 * alpha * variance(m, f), alpha * max(reach, 0), eta)
            show printed_ends = [centre - printed(centre - {}), centre + printed({} - centre)]",
            pair.script(), pair.f.iter().min().unwrap(), pair.f.iter().max().unwrap()
        ));
        let (mut found, truth) = (ranges(&output["results"]["rows"]), pair.true_mean());
        prop_assert!(found.len() >= 6, "{found:?}");
        for (method, (lo, hi)) in &found {
            prop_assert!(lo - 1e-12 <= truth && truth <= hi + 1e-12, "{method} misses {truth}: {found:?}");
        }
        let printed = &output["results"]["printed_ends"];
        found.push(("bernstein", (ends(&printed[0]).0, ends(&printed[1]).1)));
        let range = |name: &str| found.iter().find(|(method, _)| *method == name).map(|(_, range)| *range);
        for (inner, outer, slack) in [
            ("sharp", "kappa", 1e-7),
            ("kappa", "poincare", 1e-7),
            ("poincare", "bernstein", 1e-7),
            ("kappa", "asymptotic_variance", 1e-7),
            ("asymptotic_variance", "bernstein", 1e-7),
            ("kappa", "liapunov", 1e-7),
            ("liapunov", "asymptotic_variance", 1e-7),
            ("kappa", "log_sobolev", 1e-7),
            // With F = log/β the two are one theorem, worked out in different ways.
            ("log_sobolev", "f_sobolev", 1e-7),
            ("f_sobolev", "log_sobolev", 2e-3),
        ] {
            if let Some((a, b)) = range(inner).zip(range(outer)) {
                prop_assert!(b.0 - slack <= a.0 && a.1 <= b.1 + slack, "{inner} is not inside {outer}: {found:?}");
            }
        }
    }

    #[test]
    fn over_a_horizon_every_method_covers_the_alternative(pair in any_pair(), length in 1..30, is_settled in any::<bool>()) {
        prop_assume!(!pair.is_discrete);
        let start = if is_settled { ", start = \"stationary\"" } else { "" };
        let arguments = format!("m, f, against = m(changed = true), horizon = {length} / 10{start}");
        let output = json(&format!("{}show rows = compare({arguments})\nshow truth = bound({arguments}).actual", pair.script()));
        let (found, truth) = (ranges(&output["results"]["rows"]), ends(&output["results"]["truth"]));
        prop_assert!(found.len() >= 5, "{found:?}");
        prop_assert!(found.iter().all(|(_, (lo, hi))| *lo <= truth.1 && truth.0 <= *hi), "{truth:?} {found:?}");
    }
}

#[test]
fn the_gap_of_a_grid_is_proved_past_the_size_of_a_dense_proof() {
    // Two independent walks, of which the one on 60 sites is the slower.
    let output = json(
        "generator grid {
          state a: 1..60 = 1; state b: 1..40 = 1
          jump a -> a + 1 at 1 when a < 60; jump a -> a - 1 at 1 when a > 1
          jump b -> b + 1 at 2 when b < 40; jump b -> b - 1 at 3 when b > 1
        }
        show alpha = poincare(grid)",
    );
    assert_encloses(&output["results"]["alpha"], 0.25 / (std::f64::consts::PI / 120.0).sin().powi(2), 1e-4);
}

#[test]
fn a_phase_type_law_costs_what_the_same_gamma_law_does() {
    let output = json(
        "generator coin { state x: bool = true; jump x -> not x at 1 }
        fn cost(law) = entropy_rate(semi_markov(coin, wait = law), coin)
        show phases = cost(phase_type([1, 0, 0], [[-3, 3, 0], [0, -3, 3], [0, 0, -3]]))
        show shape = cost(gamma(3))
        show stiff = cost(phase_type([1, 0], [[-1e7, 1e7], [0, -1]]))
        show half = cost(gamma(1 / 2))",
    );
    // ψ(3) = 3/2 - γ, and ψ(1/2) = -γ - 2 log 2.
    let (results, euler) = (&output["results"], 0.577_215_664_901_532_9);
    assert_encloses(&results["shape"], 1.0 + 1.5f64.ln() - 2.0 * euler, 1e-9);
    assert_encloses(&results["phases"], 1.0 + 1.5f64.ln() - 2.0 * euler, 1e-5);
    assert_encloses(&results["half"], 0.5 - 0.5 * std::f64::consts::PI.ln() + 0.5 * euler, 1e-9);
    assert!(ends(&results["stiff"]).1 < 1e-4, "{}", results["stiff"]);
}

#[test]
fn a_semi_markov_mean_weighs_each_state_by_its_mean_wait() {
    let output = json(
        "generator coin { state x: bool = true; jump toss: x -> not x at 1 }
        let slow = semi_markov(coin, wait = lognormal(2, mean = if x then 3 else 1))
        show share = mean(slow, x); show tosses = mean(slow, count(toss)); show first = time_to(slow, not x)",
    );
    for (name, expected) in [("share", 0.75), ("tosses", 0.5), ("first", 3.0)] {
        assert_encloses(&output["results"][name], expected, 1e-9);
    }
}

#[test]
fn an_infinite_queue_has_certified_means_at_a_time() {
    let output = json(
        "generator queue { state n: nat = 7; jump n -> n + 1 at 2; jump leave: n -> n - 1 at n }
        show later = mean(queue, n, time = 1); show served = mean(queue, count(leave), horizon = 2)",
    );
    assert_encloses(&output["results"]["later"], 2.0 + 5.0 * (-1f64).exp(), 1e-8);
    assert_encloses(&output["results"]["served"], 2.0 - 2.5 * (-2f64).exp_m1(), 1e-8);
}

#[test]
fn a_function_that_is_not_convex_still_gives_an_f_sobolev_bound() {
    // This F is below (t - 1) / 2, which holds for the coin and gives the bias √(2η).
    let output = json(
        "generator coin { state x: {-1, 1} = 1; jump x -> -x at 1 }
        fn F(t) = min((t - 1) / 2, 2 + sqrt(t))
        assume f_sobolev(coin, F)
        show bias = bound(coin, x, eta = 0.02, method = \"f_sobolev\").bias",
    );
    let (_, hi) = ends(&output["results"]["bias"]);
    assert!((0.2..0.21).contains(&hi), "{hi}");
}

#[test]
fn a_stationary_start_takes_the_alternative_where_its_own_start_does_not() {
    // From n = 4, which has the chance 0.09, it runs up to 1000 at once.
    let output = json(
        "generator q { state n: nat = 0; jump n -> n + 1 at 2; jump n -> n - 1 at n }
        generator alt { state n: nat = 0; jump n -> n + 1 at (if n < 3 then 2 else if n == 3 then 0 else 1000); jump n -> n - 1 at n }
        show range = bound(q, n, against = alt, horizon = 10, start = \"stationary\").range",
    );
    assert!(ends(&output["results"]["range"]).1 > 80.0, "{output}");
}

#[test]
fn waits_that_a_path_does_not_show_need_not_be_paid_for() {
    // The second process has the same paths, with the idle jumps folded into its waits.
    let output = json(
        "generator idle { state s: bool = false; jump s -> not s at 1; jump s -> s at 9 }
        generator plain { state s: bool = false; jump s -> not s at 1 }
        show bounded = entropy_rate(semi_markov(idle, wait = gamma(2)), plain)
        show exact = entropy_rate(semi_markov(plain, wait = phase_type([1, 0], [[-20, 20], [18, -20]])), plain)",
    );
    let [bounded, exact] = ["bounded", "exact"].map(|name| ends(&output["results"][name]));
    assert!(bounded.0 <= exact.0 && exact.1 <= bounded.1, "{output}");
}

const LOOP: &str = "generator loop { state s: 0..2 = 0; jump tick: s -> mod(s + 1, 3) at 1 + s }\n";
const CUBE: &str = "generator cube {
  state x[60]: bool = false
  state fresh: bool = true
  for i in 1..60 { jump x[i] -> not x[i] at 1 }
  jump fresh -> false at 1
}\n";

told! {
    ergodic_allows_transient_states: "generator leaky {
  state x[50]: bool = false; state t: 0..2 = 0
  jump t -> 1 - t at 1 when t < 2; jump t -> 2 at 0.01 when t == 1
  for i in 1..50 { jump x[i] -> not x[i] at 1 }
}\n", "assume ergodic(leaky)\nassume poincare(leaky) <= 0.5\nshow bound(leaky, t < 2, eta = 0.005).bias";
    not_reversible: LOOP, "show bound(loop, s, eta = 0.1, method = \"asymptotic_variance\")";
    alpha_too_small: LOOP, "show bound(loop, s, eta = 0.1, method = \"poincare\", alpha = 0.01)";
    beta_not_proved: LOOP, "show bound(loop, s, eta = 0.1, method = \"log_sobolev\", beta = 0.95)";
    alpha_without_its_method: LOOP, "show bound(loop, s, eta = 0.1, alpha = 2)";
    no_drift_condition: LOOP, "show bound(loop, s, eta = 0.1, method = \"liapunov\")";
    no_f_sobolev: LOOP, "show bound(loop, s, eta = 0.1, method = \"f_sobolev\")";
    counts_need_the_sharp_bound: LOOP, "show compare(loop, count(tick), eta = 0.1)";
    refuted_f_sobolev: LOOP, "fn F(t) = 100 * log(t)\nfn G(t) = t\nassume f_sobolev(loop, F)\nassume f_sobolev(loop, G)";
    refuted_decay: "generator coin { state x: bool = true; jump x -> not x at 1 }\n", "assume decay(coin, functions = 3, measures = 3)";
    too_many_states_to_list: CUBE, "show bound(cube, x[1], eta = 0.1, method = \"sharp\")";
    unlisted_with_a_transient_start: CUBE, "assume ergodic(cube)\nassume poincare(cube) <= 1\nshow bound(cube, fresh, eta = 0.1)";
    waits_have_no_gap: LOOP, "show gap(semi_markov(loop, wait = gamma(2)))";
    wait_that_is_no_law: LOOP, "show semi_markov(loop, wait = 2)";
    wait_that_is_negative_somewhere: LOOP, "show entropy_rate(semi_markov(loop, wait = gamma(1 - s)), loop)";
    phases_that_never_end: LOOP, "show semi_markov(loop, wait = phase_type([1, 0], [[-1, 1], [1, -1]]))";
    phases_that_are_no_law: LOOP, "show semi_markov(loop, wait = phase_type([0.5, 0.4], [[-1, 0], [0, -1]]))";
    gibbs_of_a_number: "", "show gibbs(3, 0.1)";
    gibbs_with_no_domain: "fn bad(c) = log(-c)\n", "show gibbs(bad, 0.1)";
}
