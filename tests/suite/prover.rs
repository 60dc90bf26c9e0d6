//! Claims about whole state spaces: true ones are proved, and false ones never are.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::common::{ends, json, transcript};

const MODELS: &str = "
diffusion plane { state x: real = 0; state y: real = 0; potential (x^2 + y^2) / 2 }
generator lattice { state x: int = 0; state y: int = 0
  jump x -> x + 1 at 1; jump x -> x - 1 at 1; jump y -> y + 1 at 1; jump y -> y - 1 at 1 }
generator line { state n: nat = 0; jump n -> n + 1 at 3; jump n -> n - 1 at n }
chain lag { state x: real = 0; step x ~ normal(x / 2, 3) }
";

fn verdicts(script: &str) -> Vec<String> {
    let output = json(&format!("{MODELS}{script}"));
    output["checks"].as_array().unwrap().iter().map(|check| check["verdict"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn all_are(verdict: &str, definitions: &str, claims: &[&str]) {
    let found =
        verdicts(&claims.iter().fold(definitions.to_owned(), |script, claim| format!("{script}\ncheck {claim}")));
    assert_eq!(found.len(), claims.len());
    claims.iter().zip(found).for_each(|(claim, found)| assert_eq!(found, verdict, "{claim}"));
}

#[test]
fn claims_that_hold_with_equality_are_proved() {
    let claims = [
        "always(plane, x^2 + y^2 >= 2 * x * y)",
        "always(plane, x^4 - 4 * x + 3 >= 0)",
        "always(plane, 81 * x^4 - 12 * x + 3 >= 0)",
        "always(plane, x / (1 + x^2) <= 1 / 2)",
        "always(plane, drift(x * y) == -2 * x * y and drift(x^2) == 2 - 2 * x^2)",
        "always(lattice, x^2 >= x)",
        "always(line, drift(3^n) == (6 - 2 * n / 3) * 3^n)",
        "always(lag, drift(x^4) == x^4 / 16 + 13.5 * x^2 + 243 - x^4)",
    ];
    all_are("holds", "", &claims);
}

#[test]
fn tails_of_many_kinds_are_proved() {
    let claims = [
        "always(plane, x^4 + y^4 + 2 > 1.9 * x^2 * y^2 + x * sin(y))",
        "always(plane, x^4 - 3 * x^2 + y^2 + x * y > -4)",
        "always(plane, exp(x) > x)",
        "always(plane, x^2 * exp(-x) < 0.55 or x < 0)",
        "always(line, n^10 <= 1e17 * 1.1^n)",
        "always(lattice, abs(x) + abs(y) <= 1 + x^2 + y^2)",
    ];
    all_are("holds", "", &claims);
}

#[test]
fn what_has_no_value_somewhere_cannot_hold() {
    let claims = [
        "always(plane, 0 * (1 / x) == 0)",
        "always(plane, drift(abs(x)) <= 1e9)",
        "always(plane, drift(log(x)) <= 1e9, on = [-2, -1])",
        "always(line, (n - 7) / (n - 7) == 1)",
        "always(line, [1, 2, 3][n + 1] > 0)",
    ];
    all_are("fails", "", &claims);
}

#[test]
fn a_corner_or_a_step_is_not_convex() {
    let script = "diffusion a { state x: real = 0; potential x^2 - abs(x) }
    diffusion b { state x: real = 0; state y: real = 0; potential x^2 + y^2 + (if x > y then 1 else 0) }
    diffusion c { state x: real = 0; potential x^2 + floor(x) }
    diffusion d { state x: real = 0; potential x^2 + 0 * log(x) }
    diffusion f { state x: real = 0; state y: real = 0; potential x^2 + y^2 + min(x, y * y) }";
    all_are(
        "undecided",
        script,
        &["a", "b", "c", "d", "f"].map(|name| format!("hessian({name}) >= -100")).each_ref().map(String::as_str),
    );
}

#[test]
fn a_missing_first_derivative_leaves_no_second() {
    let script = "diffusion saw { state x: real = 0; potential x^2 + mod(-100 * x^2, 1000) }
    diffusion walk { state x: real = 0; noise 1 }";
    all_are("undecided", script, &["hessian(saw) >= 2", "poincare(saw) <= 0.5"]);
    let claims =
        ["always(walk, drift(mod(x^2, 1000)) == 0, on = [1, 2])", "always(walk, diff(floor(1 / 2 + (x > 0)), x) == 0)"];
    all_are("fails", script, &claims);
    let refused = transcript(&["-"], &format!("{MODELS}check always(lag, drift(mod(x, 9)) < 9)"));
    assert!(refused.contains("must be a polynomial"), "{refused}");
}

#[test]
fn a_box_may_reach_past_the_floats() {
    all_are(
        "fails",
        "",
        &["always(plane, x^3 < 1000, on = [0, 1e400])", "always(plane, sin(x) < 0.5, on = [-1e400, 0])"],
    );
    all_are("holds", "", &["always(plane, x^3 > 9 * x - 11, on = [0, 1e400])"]);
    // It is true, and the states at which it is false lie before the box.
    assert_ne!(verdicts("check always(line, n > 5 and sin(n)^2 + cos(n)^2 >= 1, on = [exp(1000), inf])"), ["fails"]);
}

#[test]
fn only_starts_that_surely_differ_cost_infinite_entropy() {
    let entropy = |models: &str| transcript(&["-"], &format!("{models}\nshow cost = entropy_rate(b, a, horizon = 1)"));
    let walks = |start: &str| {
        format!(
            "diffusion a {{ state x: real = sqrt(6); drift x = -x; noise 1 }}
            diffusion b {{ state x: real = {start}; drift x = 1 - x; noise 1 }}"
        )
    };
    assert!(entropy(&walks("2")).contains("inf"));
    assert!(entropy(&walks("sqrt(2) * sqrt(3)")).contains("could not be told"));
    let queues = "generator a { state n: nat = 0; state s: {on, off} = on; jump n -> n + 1 at 3; jump n -> n - 1 at n }
    generator b { state n: nat = 0; state s: {off, on} = on; jump n -> n + 1 at 2; jump n -> n - 1 at n }";
    assert!(entropy(queues).contains("needs like variables"));
}

#[test]
fn shared_parts_are_not_multiplied_out() {
    let script = "fn twice(u) = u + u
    fn six(u) = twice(twice(twice(twice(twice(twice(u))))))
    diffusion steep { state x: real = 0; potential six(six(six(six(six(six(x^2)))))) }
    fn either(c, u) = (c and u > 0) or (c and u < 1)
    fn deep(c, u) = either(either(either(either(either(either(c, u), u), u), u), u), u)
    fn deeper(c, u) = deep(deep(deep(deep(deep(deep(c, u), u), u), u), u), u)";
    let claims = ["hessian(steep) >= 2^37", "always(plane, deeper(sin(x) < cos(x) + 1.5, x^3), on = [-3, 3])"];
    all_are("holds", script, &claims);
}

#[test]
fn a_tower_of_exponentials_is_not_multiplied_out() {
    // The map contracts towards its fixed point, near 0.9986.
    let script = "fn f(u) = exp(-u^2) + u / 2 + sinh(u) / 9
    fn four(u) = f(f(f(f(u))))";
    all_are("holds", script, &["always(plane, four(four(four(x))) - x < 0.99, on = [0.1, 1])"]);
}

#[test]
fn the_hessian_is_enclosed() {
    let script =
        "diffusion tilted { state x[3]: real = 0; potential x[1]^2 + x[2]^2 + x[3]^2 + x[1] * x[2] + x[2] * x[3] }
    diffusion bump { state x: real = 0; state y: real = 0; potential x^2 + y^2 + exp(-x^2 - y^2) / 2 }
    show constant = hessian(tilted); show boxed = hessian(bump, on = [-3, 3])";
    let results = &json(script)["results"];
    for (name, exact, width) in [("constant", 2.0 - 2f64.sqrt(), 1e-9), ("boxed", 1.0, 1e-2)] {
        let (lo, hi) = ends(&results[name]);
        assert!(lo <= exact + 1e-15 && exact - 1e-15 <= hi && hi - lo <= width, "{name}: {lo} to {hi}");
    }
}

#[test]
fn verdicts_explain_themselves_and_name_their_assumptions() {
    let script = "diffusion well { param a = 1; state x: real = 1; potential (x^2 - a)^2 }
check hessian(well) >= 0
check always(line, drift(n^2) <= 9)
check always(line, n != 123456789)
check always(plane, sqrt(x) >= 0, on = [-1, 1])
check always(plane, sin(x)^2 + cos(x)^2 <= 1, on = [0, 1])
check liapunov(line, U = 2^n - 1, phi = n) <= 5
check poincare(well) <= 1.2
assume log_sobolev(well) <= 2.4
assume hessian(well) >= -5
check poincare(well) <= 1.2
check poincare(well(a = 2)) <= 4
show 2 * log_sobolev(well).hi
show formula(plane, drift(x^2 * y))";
    insta::assert_snapshot!(transcript(&["-"], &format!("{MODELS}{script}")));
    assert_eq!(json(&format!("{MODELS}{script}"))["checks"][9]["assumes"][0], "log_sobolev(well) <= 2.4");
}

/// Each is never negative, and is 0 at u = v = 0.
const BOWLS: &[&str] = &[
    "u^2 + v^2",
    "u^4 + u * v / 2 + v^2 + u^2",
    "abs(u) + max(v, -2 * v)",
    "u^2 / (1 + u^2) + v^2 * (2 + sin(u))",
    "log(1 + u^2) + (1 - cos(v))",
    "1 - exp(-u^2 - v^2)",
    "(u - v)^2 + v^6",
    "sqrt(1 + u^2 + v^2) - 1",
    "tanh(u)^2 + choose(v, 2)^2",
];

/// A place, far out or near by; a sharpness; and a margin, perhaps tiny.
fn any_plant() -> impl Strategy<Value = (i64, i64, i32, i32)> {
    (-999i64..999, -9i64..9, select(&[0, 0, 1, 4, 9][..]), select(&[0, 0, 3, 6][..]), select(&[1, 6, 12, 30][..]))
        .prop_map(|(a, b, far, sharpness, margin)| (a * 10i64.pow(far), b, sharpness, margin))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10, rng_seed: RngSeed::Fixed(5), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn a_claim_that_is_false_at_a_planted_point_never_holds(bowl in select(BOWLS), (a, b, sharpness, margin) in any_plant(), is_real: bool) {
        let (model, unit) = if is_real { ("plane", 7) } else { ("lattice", 1) };
        let definitions = format!("fn bowl(u, v) = {bowl}\nfn f(x, y) = bowl(1e{sharpness} * (x - {a} / {unit}), y - {b} / {unit})");
        let claims = [format!("always({model}, f(x, y) >= 1e-{margin})"), format!("always({model}, f(x, y) > 0, on = [-1e13, 1e13])")];
        for verdict in verdicts(&format!("{definitions}\ncheck {}\ncheck {}", claims[0], claims[1])) {
            prop_assert_ne!(verdict, "holds");
        }
    }

    /// At the planted point the curvature along x is exactly 0.
    #[test]
    fn a_hessian_with_a_planted_dent_is_never_proved_too_high((a, b, sharpness, margin) in any_plant(), is_round: bool) {
        let dent = format!("(1e{sharpness} * (x - {a} / 7))^2 + {} * (y - {b})^2", u8::from(is_round));
        let script = format!("diffusion d {{ state x: real = 0; state y: real = 0; potential x^2 + 2 * y^2 + exp(-({dent})) / 1e{sharpness}^2 }}
            check hessian(d) >= 1e-{margin}; check hessian(d, on = [-1e13, 1e13]) >= 1e-{margin}; check poincare(d) <= 1e{margin}");
        prop_assert!(verdicts(&script).iter().all(|verdict| verdict != "holds"));
    }

    /// Arrivals win from the planted state on, so the queue is transient.
    #[test]
    fn a_queue_that_turns_unstable_far_out_gets_no_finite_mean((a, _, _, margin) in any_plant()) {
        let script = format!("generator g {{ state n: nat = 0; jump n -> n + 1 at if n > {} then 2 + 1e-{margin} else 1; jump n -> n - 1 at 2 when n > 0 }}
            check ergodic(g); check mean(g, n) < 1e100; check poincare(g) < 1e100", a.abs());
        prop_assert!(verdicts(&script).iter().all(|verdict| verdict != "holds"));
    }
}

#[test]
fn a_bare_bool_is_a_step_and_not_a_slope() {
    let model = "generator g { state n: nat = 0; state b[10]: bool = false
      jump n -> n + 1 at 1; jump n -> n - 1 at n
      for i in 1..10 { jump b[i] -> not b[i] at 1 } }";
    let claims = ["always(g, (if b[1] then -5 else 1) > 0)", "liapunov(g, U = 1, phi = if b[1] then 7 else 1) <= 2"];
    all_are("fails", model, &claims);
}

#[test]
fn a_narrow_spelling_of_a_term_does_not_narrow_the_others() {
    all_are("fails", "", &["always(plane, (x < 1 or log(sqrt(x)^2 + 5) <= x + 5) and log(x + 5) > 1, on = [-4, 9])"]);
}

#[test]
fn a_state_that_is_too_close_to_call_decides_nothing() {
    let model = "generator few { state n: 0..5 = 0; jump n -> n + 1 at 1 when n < 5; jump n -> n - 1 at n }";
    let claims = [
        "liapunov(few, U = if log(n + 1) >= log(2) + log(3) then 100 else 1, phi = 0, on = [0, 4]) < 1",
        "always(few, n < 3, on = [0, 3 - exp(-100)])",
    ];
    all_are("undecided", model, &claims);
}

#[test]
fn a_model_that_breaks_its_own_rules_proves_nothing() {
    let models = "generator spills { state n: nat = 0; state k: 0..5000 = 0
      jump n -> n + 1, k -> k + 1 at 1; jump n -> n + 1 at 1 }
    chain negative { state x: real = 0; step x ~ normal(x / 2, -1 - x^2 / (1 + x^2)) }";
    all_are("undecided", models, &["ergodic(negative)"]);
    let output = transcript(&["run", "-"], &format!("{models}\ncheck always(spills, k <= 5000)"));
    assert!(output.contains("stay in their domains") && !output.contains("holds"), "{output}");
}

#[test]
fn a_tail_of_unlike_degrees_that_turns_negative_is_not_proved() {
    for claim in ["x^4 + y^2 + 1e6 > 2.001 * x^2 * y", "x^6 + y^2 + 1e9 > x^4 * y / 1e6", "x^4 + 1e9 > y^2 / 1e9"] {
        assert_ne!(verdicts(&format!("check always(plane, {claim})")), ["holds"], "{claim}");
    }
}

#[test]
fn a_tower_of_powers_is_not_multiplied_out() {
    assert_ne!(verdicts("check always(plane, (((((3 * exp(x))^64)^64)^64)^64)^64 >= x)"), ["fails"]);
}
