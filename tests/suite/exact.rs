//! Random small chains, stiff and reducible ones among them, against linear algebra in exact rationals.

use num_rational::BigRational as Q;
use num_traits::{One, Signed, Zero};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::common::{ends, json};

type Matrix = Vec<Vec<Q>>;

/// Edges are (from, to, rate, weight).
#[derive(Clone, Debug)]
struct Case {
    is_discrete: bool,
    f: Vec<i64>,
    edges: Vec<(usize, usize, Q, i64)>,
}

fn whole(n: i64) -> Q {
    Q::from_integer(n.into())
}

fn any_case(is_connected: bool) -> impl Strategy<Value = Case> {
    (2usize..7, any::<bool>(), prop_oneof![Just(0), Just(2), Just(9)]).prop_flat_map(move |(n, is_discrete, span)| {
        let rate = (1i64..30, -span..=span / 3).prop_map(|(digits, exponent)| whole(digits) * whole(10).pow(exponent));
        let weight = prop_oneof![3 => Just(0i64), 1 => -2i64..4];
        let edges = prop::collection::vec((0..n, 0..n, rate.clone(), weight), 1..3 * n);
        let ring = prop::collection::vec(rate, if is_connected { n } else { 0 });
        (prop::collection::vec(-3i64..6, n), edges, ring).prop_map(move |(f, mut edges, ring)| {
            edges.extend(ring.into_iter().enumerate().map(|(x, rate)| (x, (x + 1) % n, rate, 0)));
            let exit = |x: usize| edges.iter().filter(|edge| edge.0 == x).map(|edge| &edge.2).sum::<Q>();
            let scale = if is_discrete { (0..n).map(exit).max().unwrap() } else { Q::one() };
            edges.iter_mut().for_each(|edge| edge.2 /= &scale);
            Case { is_discrete, f, edges }
        })
    })
}

/// Rates from 1e-12 to 1e12. A third of the cases are periodic, as they only move between odd and even states.
fn extreme_case() -> impl Strategy<Value = Case> {
    (2usize..6, any::<bool>(), prop::bool::weighted(0.33)).prop_flat_map(|(n, is_discrete, is_periodic)| {
        let rate = (1i64..10, -12..=12).prop_map(|(digit, exponent)| whole(digit) * whole(10).pow(exponent));
        let edges = prop::collection::vec((0..n, 0..n, rate, prop_oneof![Just(0i64), -2i64..4]), n..4 * n);
        (prop::collection::vec(-3i64..6, n), edges).prop_map(move |(f, mut edges)| {
            edges.retain(|edge| !is_periodic || (edge.0 + edge.1) % 2 == 1);
            let exits: Vec<Q> = (0..n).map(|x| edges.iter().filter(|e| e.0 == x).map(|e| &e.2).sum()).collect();
            edges.iter_mut().filter(|_| is_discrete).for_each(|edge| edge.2 /= &exits[edge.0]);
            Case { is_discrete, f, edges }
        })
    })
}

/// Gauss–Jordan elimination. `None` for a singular matrix.
fn solve(mut a: Matrix, b: Vec<Q>) -> Option<Vec<Q>> {
    a.iter_mut().zip(b).for_each(|(row, b)| row.push(b));
    for k in 0..a.len() {
        let pivot = (k..a.len()).find(|&i| !a[i][k].is_zero())?;
        a.swap(k, pivot);
        let row: Vec<Q> = a[k].iter().map(|entry| entry / &a[k][k]).collect();
        for other in &mut a {
            let factor = other[k].clone();
            other.iter_mut().zip(&row).for_each(|(entry, own)| *entry -= own * &factor);
        }
        a[k] = row;
    }
    Some(a.into_iter().map(|mut row| row.pop().unwrap()).collect())
}

/// The pivots of elimination without exchanges, up to the first that is 0.
fn pivots(mut a: Matrix) -> Vec<Q> {
    let mut found = Vec::new();
    while let Some(row) = (!a.is_empty()).then(|| a.remove(0)) {
        found.push(row[0].clone());
        if row[0].is_zero() {
            break;
        }
        a = a.iter().map(|other| (1..row.len()).map(|j| &other[j] - &other[0] * &row[j] / &row[0]).collect()).collect();
    }
    found
}

fn dot(a: &[Q], b: &[Q]) -> Q {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Case {
    fn n(&self) -> usize {
        self.f.len()
    }

    fn script(&self, name: &str) -> String {
        let jump = |(k, (from, to, rate, _)): (usize, &(usize, usize, Q, i64))| {
            format!("jump j{k}: x -> {to} at {rate} when x == {from}\n")
        };
        let counts: String = self
            .edges
            .iter()
            .enumerate()
            .filter(|(_, e)| e.3 != 0)
            .map(|(k, e)| format!(" + {} * count(j{k})", e.3))
            .collect();
        let (kind, stay) = if self.is_discrete { ("chain", "stay") } else { ("generator", "") };
        let (jumps, last, f) = (self.edges.iter().enumerate().map(jump).collect::<String>(), self.n() - 1, &self.f);
        format!(
            "{kind} {name} {{ state x: 0..{last} = 0\n{jumps}observable f = {f:?}[x + 1]; observable g = f{counts}\n{stay} }}\n"
        )
    }

    fn matrix(&self, entry: impl Fn(usize, usize) -> Q) -> Matrix {
        (0..self.n()).map(|x| (0..self.n()).map(|y| entry(x, y)).collect()).collect()
    }

    fn generator(&self) -> Matrix {
        let rate =
            |x: usize, y: usize| self.edges.iter().filter(|e| (e.0, e.1) == (x, y) && x != y).map(|e| &e.2).sum::<Q>();
        self.matrix(|x, y| if x == y { -(0..self.n()).map(|y| rate(x, y)).sum::<Q>() } else { rate(x, y) })
    }

    fn state_part(&self) -> Vec<Q> {
        self.f.iter().map(|&value| whole(value)).collect()
    }

    fn earnings(&self) -> Vec<Q> {
        let mut earnings = self.state_part();
        self.edges.iter().for_each(|(from, _, rate, weight)| earnings[*from] += rate * whole(*weight));
        earnings
    }

    fn reachable(&self, start: usize, stops: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut found = vec![start];
        while let Some(edge) = self.edges.iter().find(|e| found.contains(&e.0) && !stops(e.0) && !found.contains(&e.1))
        {
            found.push(edge.1);
        }
        found.sort_unstable();
        found
    }

    /// The long-run law from state 0.
    fn law(&self) -> Vec<Q> {
        let (a, reach) = (self.generator(), |x: usize| self.reachable(x, |_| false));
        let is_recurrent = |x: usize| reach(x).iter().all(|&y| reach(y).contains(&x));
        let mut law = vec![Q::zero(); self.n()];
        for class in (0..self.n()).filter(|&x| is_recurrent(x) && reach(x)[0] == x).map(reach) {
            let unit = |x: usize, y: usize| whole((x == y).into());
            let absorption = self.matrix(|x, y| if is_recurrent(x) { unit(x, y) } else { a[x][y].clone() });
            let chance = solve(absorption, (0..self.n()).map(|x| whole(class.contains(&x).into())).collect()).unwrap();
            let balance = class
                .iter()
                .map(|&y| class.iter().map(|&x| if y == class[0] { Q::one() } else { a[x][y].clone() }).collect());
            let within = solve(balance.collect(), class.iter().map(|&y| unit(y, class[0])).collect()).unwrap();
            class.iter().zip(within).for_each(|(&x, probability)| law[x] = probability * &chance[0]);
        }
        law
    }

    fn time_to(&self, target: usize) -> Option<Q> {
        let (a, before) = (self.generator(), self.reachable(0, |x| x == target));
        let is_free = |x: usize| x != target && before.contains(&x);
        let matrix = self.matrix(|x, y| if is_free(x) { -&a[x][y] } else { whole((x == y).into()) });
        solve(matrix, (0..self.n()).map(|x| whole(is_free(x).into())).collect()).map(|times| times[0].clone())
    }

    /// For an irreducible chain.
    fn asymptotic_variance(&self) -> Q {
        let (a, law, earnings) = (self.generator(), self.law(), self.earnings());
        let mean = dot(&law, &earnings);
        let u = solve(self.matrix(|x, y| &law[y] - &a[x][y]), earnings.iter().map(|value| value - &mean).collect())
            .unwrap();
        let noise: Q = self
            .edges
            .iter()
            .map(|(x, y, rate, weight)| &law[*x] * rate * (whole(*weight) + &u[*y] - &u[*x]).pow(2))
            .sum();
        let squares: Vec<Q> = self.state_part().iter().map(|value| (value - &mean).pow(2)).collect();
        if self.is_discrete { noise - dot(&law, &squares) } else { noise }
    }
}

fn exact_ends(number: &Value) -> (Option<Q>, Option<Q>) {
    assert_eq!(number["status"], "certified");
    let (lo, hi) = ends(number);
    (Q::from_float(lo), Q::from_float(hi))
}

#[track_caller]
fn assert_holds(number: &Value, exact: &Q) {
    let (lo, hi) = exact_ends(number);
    assert!(lo.is_none_or(|lo| lo <= *exact) && hi.is_none_or(|hi| *exact <= hi), "{number} misses {exact}");
}

/// It must also be narrow, unless the answer is the 0 of a cancellation.
#[track_caller]
fn assert_pins(number: &Value, exact: &Q) {
    assert_holds(number, exact);
    let (lo, hi) = ends(number);
    assert!(hi - lo <= if exact.is_zero() { 1e-9 } else { 1e-8 * hi.abs() }, "{number} is wide for {exact}");
}

fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn long_run_answers_hold_the_exact_ones(case in any_case(false), target in 0usize..2) {
        let queries = format!("show [mean(M, g), variance(M, f), time_to(M, x == {target})]; show law = stationary(M)");
        let results = &json(&(case.script("M") + &queries))["results"];
        let (answers, law, f) = (results.as_object().unwrap().values().next().unwrap(), case.law(), case.state_part());
        assert_pins(&answers[0], &dot(&law, &case.earnings()));
        assert_pins(&answers[1], &(dot(&law, &f.iter().map(|f| f * f).collect::<Vec<_>>()) - dot(&law, &f).pow(2)));
        match case.time_to(target) {
            Some(time) => assert_pins(&answers[2], &time),
            None => assert_eq!(answers[2]["lo"], "inf"),
        }
        let rows = results["law"].as_array().unwrap();
        assert_eq!(rows.len(), case.reachable(0, |_| false).len());
        rows.iter().for_each(|row| assert_pins(&row["probability"], &law[row["x"]["value"].as_u64().unwrap() as usize]));
    }

    /// Here an answer may be wide. The alternative has each rate at one end of its range.
    #[test]
    fn no_answer_on_an_extreme_chain_is_wrong(case in extreme_case(), is_high in prop::collection::vec(any::<bool>(), 20)) {
        let mut alt = case.clone();
        alt.edges.iter_mut().zip(is_high).for_each(|(edge, is_high)| edge.2 *= whole(if is_high { 5 } else { 3 }) / whole(4));
        let time = case.time_to(1);
        let mut script = case.script("M") + "show average = mean(M, g); show wait = time_to(M, x == 1)\n";
        if !case.is_discrete {
            script += "show averages = bound(M, g, rates = 25%).range\n";
            script += if time.is_some() { "show waits = bound(M, time_to(M, x == 1), rates = 25%).range" } else { "" };
        }
        let results = &json(&script)["results"];
        assert_holds(&results["average"], &dot(&case.law(), &case.earnings()));
        match &time {
            Some(time) => assert_holds(&results["wait"], time),
            None => assert_eq!(results["wait"]["lo"], "inf"),
        }
        if !case.is_discrete {
            assert_holds(&results["averages"], &dot(&alt.law(), &alt.earnings()));
            alt.time_to(1).iter().for_each(|time| assert_holds(&results["waits"], time));
        }
    }

    #[test]
    fn the_asymptotic_variance_holds_the_exact_one(case in any_case(true)) {
        let answer = &json(&(case.script("M") + "show s = asymptotic_variance(M, g)"))["results"]["s"];
        assert_pins(answer, &case.asymptotic_variance());
    }

    /// By Sylvester's law, the form E - γ·Var has one negative pivot for each eigenvalue below γ.
    #[test]
    fn the_gap_separates_the_first_two_eigenvalues(case in any_case(true)) {
        let gap = &json(&(case.script("M") + "show gap = gap(M)"))["results"]["gap"];
        let (a, law, (lo, hi)) = (case.generator(), case.law(), exact_ends(gap));
        let pivots_at = |shift: &Q| {
            pivots(case.matrix(|x, y| -(&law[x] * &a[x][y] + &law[y] * &a[y][x]) / whole(2) - if x == y { shift * &law[x] } else { Q::zero() }))
        };
        assert!(pivots_at(&lo.unwrap()).iter().filter(|pivot| pivot.is_negative()).count() <= 1, "{gap} starts too high");
        assert!(pivots_at(&hi.unwrap()).iter().filter(|pivot| !pivot.is_positive()).count() >= 2, "{gap} ends too low");
        assert!(ends(gap).1 - ends(gap).0 <= 1e-8 * ends(gap).1, "{gap} is wide");
    }

    /// λ is above the Perron root of M exactly when every pivot of λ - M is positive.
    #[test]
    fn the_generating_function_holds_the_perron_root(case in any_case(false), c in -30i64..30) {
        let case = Case { is_discrete: false, ..case };
        let root = &json(&format!("{}show root = cgf(M, f, {c} / 10)", case.script("M")))["results"]["root"];
        let (a, states, (lo, hi)) = (case.generator(), case.reachable(0, |_| false), exact_ends(root));
        let is_above = |shift: Q| {
            let entry = |x: usize, y: usize| if x == y { &shift - whole(c * case.f[x]) / whole(10) - &a[x][y] } else { -&a[x][y] };
            pivots(states.iter().map(|&x| states.iter().map(|&y| entry(x, y)).collect()).collect()).iter().all(Q::is_positive)
        };
        assert!(!is_above(lo.unwrap()) && is_above(hi.unwrap() + whole(10).pow(-200)), "{root}");
        assert!(ends(root).1 - ends(root).0 <= 1e-9 * ends(root).1.abs().max(1e-3), "{root} is wide");
    }

    #[test]
    fn a_chain_at_a_finite_time_holds_the_exact_power(case in any_case(false), steps in 1usize..12) {
        prop_assume!(case.is_discrete);
        let queries = format!("show last = mean(M, g, time = {steps}); show until = mean(M, g, horizon = {steps})");
        let (results, a) = (&json(&(case.script("M") + &queries))["results"], case.generator());
        let next = |v: &Vec<Q>| Some(a.iter().zip(v).map(|(row, own)| own + dot(row, v)).collect());
        let values: Vec<Q> = std::iter::successors(Some(case.earnings()), next).take(steps + 1).map(|v| v[0].clone()).collect();
        assert_holds(&results["last"], &values[steps]);
        assert_holds(&results["until"], &(values[..steps].iter().sum::<Q>() / whole(steps as i64)));
        assert!(ends(&results["last"]).1 - ends(&results["last"]).0 < 1e-9);
    }

    #[test]
    fn every_range_holds_the_mean_of_the_alternative(case in any_case(false), factors in prop::collection::vec(0i64..=10, 18)) {
        let mut alt = case.clone();
        alt.edges.iter_mut().zip(&factors).for_each(|(edge, &factor)| edge.2 *= whole(10 + factor) / whole(if case.is_discrete { 20 } else { 15 }));
        let mut script = case.script("M") + &alt.script("N");
        for method in ["sharp", "local"] {
            script += &format!("show {method} = bound(M, g, against = N, method = \"{method}\")\n");
            script += &format!("show {method}_early = bound(M, g, against = N, method = \"{method}\", horizon = 3)\n");
        }
        let output = json(&script);
        for (name, bound) in output["results"].as_object().unwrap() {
            let ((lo, hi), (actual_lo, actual_hi)) = (ends(&bound["range"]), ends(&bound["actual"]));
            assert!(lo <= actual_hi && actual_lo <= hi, "{name} = {bound}");
            if !name.ends_with("early") {
                assert_holds(&bound["range"], &dot(&alt.law(), &alt.earnings()));
            }
        }
    }

    #[test]
    fn a_param_from_a_mean_is_sound_and_one_from_its_value_is_numerical(case in any_case(true)) {
        let lamp = "generator lamp { param on = 1; state lit: bool = false; jump lit -> not lit at if lit then 1 else on }\n";
        let queries = "let p = mean(M, x == 1) + 1 / 3; show sound = mean(lamp(on = p), lit); show rough = mean(lamp(on = p.value), lit)";
        let results = &json(&(case.script("M") + lamp + queries))["results"];
        let rate = &case.law()[1] + Q::one() / whole(3);
        assert_pins(&results["sound"], &(&rate / (&rate + Q::one())));
        assert_eq!(results["rough"]["status"], "numerical");
    }
}
