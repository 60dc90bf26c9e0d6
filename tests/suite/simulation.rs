//! Random paths against closed forms and the exact engines.
//!
//! An estimate must be within 4.5 of its own standard errors, and that error within a stated share of the answer. There
//! are about 100 estimates, so correct code fails less than once in 1,000 fresh seeds.

use serde_json::Value;

use crate::common::{ends, json, scratch, transcript, uq};

const QUEUE: &str = "generator queue {
  state n: 0..4 = 0
  jump arrive: n -> n + 1 at 3 when n < 4
  jump lost: n -> n at 3 when n == 4
  jump serve: n -> n - 1 at 2 when n > 0
}\n";
const SPRING: &str = "diffusion spring {\n  state x: real = 3\n  drift x = -2 * x\n  noise 1\n}\n";

/// A script that mentions `queue` or `spring` is given one.
fn completed(script: &str) -> String {
    let models = [("queue", QUEUE), ("spring", SPRING)].into_iter().filter(|(name, _)| script.contains(name));
    models.map(|(_, model)| model).chain([script]).collect()
}

fn value(number: &Value) -> f64 {
    number["value"].as_f64().unwrap_or_else(|| panic!("{number} is not a number"))
}

/// Each case is an estimate, and the same number found without sampling.
#[track_caller]
fn check(models: &str, precision: f64, cases: &[(&str, &str)]) {
    let shows: String =
        cases.iter().enumerate().map(|(k, (drawn, exact))| format!("\nshow c{k} = [{drawn}, {exact}]")).collect();
    let output = json(&completed(&format!("{models}{shows}")));
    for (k, (drawn, _)) in cases.iter().enumerate() {
        let pair = &output["results"][format!("c{k}")];
        let (estimate, exact, stderr) = (value(&pair[0]), value(&pair[1]), pair[0]["stderr"].as_f64().unwrap());
        assert!((estimate - exact).abs() <= 4.5 * stderr, "{drawn} is {estimate} ± {stderr}, and should be {exact}");
        assert!(stderr <= precision * exact.abs(), "{drawn} has the error {stderr}, beside {exact}");
    }
}

/// Averages up to a time, and means at a time, against the exact engine.
#[track_caller]
fn check_transient(models: &str, model: &str, time: u32, functions: &[&str]) {
    for f in functions {
        let (average, exact) = (
            format!("simulate({model}, {f}, time = {time}, paths = 20_000)"),
            format!("mean({model}, {f}, horizon = {time})"),
        );
        check(models, 0.02, &[(&average, &exact)]);
        if !f.contains("count") && !f.contains("reward") {
            let at = format!("ensemble({model}, {f}, times = [{time}, 1], paths = 20_000)[1].mean");
            check(models, 0.02, &[(&at, &format!("mean({model}, {f}, time = {time})"))]);
        }
    }
}

#[test]
fn a_generator_matches_the_exact_engine() {
    check_transient("", "queue", 3, &["n", "count(lost)", "10 * count(lost) - n * count(serve) + n^2"]);
    check_transient("", "truncate(queue, n != 3)", 3, &["n", "count(arrive)"]);
    let late = "(3 * mean(queue, n, horizon = 3) - mean(queue, n, horizon = 1)) / 2";
    check("", 0.005, &[("simulate(queue, n, time = 3, burn_in = 1, paths = 20_000)", late)]);
}

#[test]
fn updates_may_be_any_function_of_the_old_state() {
    let model = "generator g {
      state a: 0..6 = 5; state b: 0..6 = 1; state s: {-0.5, 0, 2} = 2; state mode: {on, off} = on
      jump swap: a -> b, b -> a at 1
      jump halve: a -> a / 2 at [1, 0, 2, 0, 0.5, 0, 3][a + 1]
      jump wrap: b -> mod(2^a + b, 7), s -> [-0.5, 0, 2][mod(a, 3) + 1] at sqrt(1 + b)
      jump toggle: mode -> if mode == on then off else on at 2 + s
    }";
    check_transient(model, "g", 2, &["a * b + s", "mode == on"]);
}

#[test]
fn a_rate_that_is_exactly_zero_is_neither_negative_nor_taken() {
    for rate in ["0.3 - 0.1 * n", "1 - 1.1 * n / (0.3 + n)", "-log((n + 46) / 49)", "0.1^n - 0.001"] {
        let model =
            format!("generator g {{ state n: 0..3 = 2\n jump up: n -> n + 1 at 100 * ({rate})\n jump n -> 2 at 1 }}");
        check(&model, 0.02, &[("simulate(g, n, time = 3, paths = 2000)", "mean(g, n, horizon = 3)")]);
    }
}

#[test]
fn a_chain_matches_the_exact_engine() {
    let model = "chain ladder {
      state n: 0..5 = 0
      jump rise: n -> n + 1 at 0.5 when n < 5
      jump reset: n -> 0 at n / 10
      stay
    }";
    check_transient(model, "ladder", 6, &["n", "count(reset)"]);
    check_transient(model, "truncate(ladder, n <= 1)", 6, &["n", "count(rise)"]);
}

#[test]
fn synchronised_modules_match_the_exact_engine() {
    let modules = "module a
        x : [0..3] init 0;
        [go] x < 3 -> 0.3 : (x' = x + 1) + 0.7 : (x' = 0);
        [go] x = 1 -> (x' = 3);
        [] x > 1 -> (x' = x - 1);
      endmodule
      module b
        y : [0..2] init 0;
        [go] y < 2 -> 0.6 : (y' = y + 1) + 0.4 : true;
        [] y > 0 -> (y' = 0);
      endmodule
      rewards [go] true : 1 + x; y = 1 : 2; endrewards";
    for (kind, name) in [("ctmc", "sync.sm"), ("dtmc", "sync.pm")] {
        let model = format!("let m = load({:?})", scratch(name, format!("{kind}\n{modules}")));
        check_transient(&model, "m", 5, &["x + 2 * y", "reward(1)"]);
        check_transient(&model, "truncate(m, x + y < 3)", 5, &["x + 2 * y"]);
    }
}

/// Each site's count is Poisson. With this many, only the rates that a jump changes are computed again.
#[test]
fn a_large_network_matches_its_closed_form() {
    let model = "generator net {
      state x[400]: nat = 0
      for i in 1..400 {
        jump make[i]: x[i] -> x[i] + 1 at 2
        jump lose[i]: x[i] -> x[i] - 1 at x[i]
        jump hop[i]: x[i] -> x[i] - 1, x[mod(i, 400) + 1] -> x[mod(i, 400) + 1] + 1 at 0.5 * x[i]
      }
    }
    let rows = ensemble(net, {all = sum(x), pairs = sum(x[i] * x[i + 1] for i in 1..399)}, times = [0.5, 1], paths = 200)";
    let cases = [
        ("rows.all[1].mean", "800 * (1 - exp(-0.5))"),
        ("rows.all[2].sd", "sqrt(800 * (1 - exp(-1)))"),
        ("rows.pairs[2].mean", "399 * (2 * (1 - exp(-1)))^2"),
        ("simulate(net, count(hop) + sum(x), time = 1, paths = 200)", "1.5 * 800 * exp(-1)"),
    ];
    check(model, 0.07, &cases);
}

#[test]
fn a_large_chain_matches_its_closed_form() {
    let model = "chain spins {
      state s[600]: {-1, 1} = 1
      for i in 1..600 { jump flip[i]: s[i] -> -s[i] at 1 / 1000 }
      stay
    }";
    check(model, 0.01, &[("ensemble(spins, sum(s), times = [300], paths = 500)[1].mean", "600 * 0.998^300")]);
}

#[test]
fn an_absorbed_path_ends_however_long_the_run() {
    let model = "generator g { state a: nat = 1; state b: nat = 1; react a -> 0 at 0.1; react b -> 0 at 0.2 }";
    check(model, 0.01, &[("simulate(g, a + b, time = 1e20, paths = 20_000)", "15e-20")]);
    let model = "chain c { state n: 0..1 = 1; jump n -> 0 at 0.25 when n == 1; stay }";
    check(model, 0.01, &[("simulate(c, n, time = 1e15, paths = 20_000)", "4e-15")]);
}

/// A stop in the middle of a wait must not restart it.
#[test]
fn semi_markov_waits_have_their_laws() {
    let part = "generator part { state k: 0..1 = 1; jump k -> 0 at 0.5 when k == 1 }";
    let laws = [
        ("gamma(2)", "exp(-2) * 3"),
        ("gamma(0.5, mean = 1 / k)", "0.3173105"),
        ("weibull(2 * k)", "exp(-pi / 4)"),
        ("lognormal(1)", "0.3085375"),
        ("phase_type([0.5, 0.5], [[-1, 1], [0, -2]])", "exp(-1)"),
    ];
    for (law, survival) in laws {
        let drawn =
            format!("ensemble(semi_markov(part, wait = {law}), k, times = [0.3, 1, 2], paths = 40_000)[3].mean");
        check(part, 0.01, &[(&drawn, survival)]);
    }
    let drawn = "simulate(semi_markov(queue, wait = gamma(3)), n + count(lost), time = 220, burn_in = 20, paths = 200)";
    check("", 0.01, &[(drawn, "mean(queue, n + count(lost))")]);
}

/// After k steps of 0.1 the mean is 3 (0.8)^k, and the variance is (1 - 0.64^k) / 3.6.
#[test]
fn euler_maruyama_matches_its_own_moments() {
    let moments =
        "fn second(k) = 9 * 0.64^k + (1 - 0.64^k) / 3.6\nlet scheme = euler(spring, 0.1, path = \"interpolated\")";
    let cases = [
        ("simulate(spring, x^2, time = 0.3, dt = 0.1, paths = 20_000)", "sum(second(k) for k in 0..2) / 3"),
        (
            "simulate(euler(spring, 0.1), x^2, time = 0.45, burn_in = 0.18, paths = 20_000)",
            "(0.2 * second(1) + second(2) + second(3) + 0.5 * second(4)) / 2.7",
        ),
        ("ensemble(spring, x, times = [1], dt = 0.1, paths = 20_000)[1].sd", "sqrt((1 - 0.64^10) / 3.6)"),
        ("ensemble(spring, x^2, times = [0.25], dt = 0.1, paths = 20_000)[1].mean", "0.81 * second(2) + 0.05"),
        ("ensemble(euler(spring, 0.1), x^2, times = [0.25], paths = 20_000)[1].mean", "second(2)"),
        ("simulate(scheme, x, time = 0.25, paths = 20_000)", "3 * (0.9 + 0.8 * 0.9 + 0.5 * 0.64 * 0.95) / 2.5"),
        ("ensemble(euler(spring, 0.1, drift = -x), x, times = [0.2], paths = 20_000)[1].mean", "3 * 0.81"),
    ];
    check(moments, 0.006, &cases);
}

#[test]
fn noise_may_mix_the_draws_and_read_the_state() {
    let models = "diffusion mixed { state x[2]: real = 0; drift x = 0; noise [[1, 2, 0], [0.5, -1, 3]] }
      diffusion asset { state s: real = 1; drift s = 0.4 * s; noise s = 0.3 * s }
      chain ar { state x: real = 2; step x ~ normal(x / 2, sqrt(1 + x^2 / 4)) }";
    let cases = [
        ("ensemble(mixed, x[1] * x[2], times = [1], dt = 0.5, paths = 100_000)[1].mean", "-1.5"),
        ("ensemble(asset, s^2, times = [1], dt = 0.25, paths = 20_000)[1].mean", "(1.21 + 0.0225)^4"),
        ("simulate(ar, x^2, time = 3, paths = 20_000)", "(4 + 3 + 2.5) / 3"),
    ];
    check(models, 0.02, &cases);
}

/// Even at a long step. The second potential has no value below 0, and the third has a corner where it starts.
#[test]
fn metropolis_keeps_the_invariant_law() {
    let models = "diffusion pair { state x[2]: real = 0; potential x[1]^2 + x[2]^2 - x[1] * x[2]; noise 1 }
      diffusion skewed { state x: real = 1; potential x - 2 * log(x) }
      diffusion peaked { state x: real = 0; potential abs(x) / 2 + norm([x, 0]) / 2 }";
    for proposal in ["random_walk", "langevin"] {
        for (model, f, mean) in [("pair", "x[1] * x[2]", "1 / 6"), ("skewed", "x", "3"), ("peaked", "x^2", "2")] {
            let sampler = format!("metropolis({model}, step = 0.9, proposal = \"{proposal}\")");
            check(
                models,
                0.02,
                &[(&format!("simulate({sampler}, {f}, time = 1200, burn_in = 200, paths = 500)"), mean)],
            );
        }
    }
}

#[test]
fn a_thousand_coupled_variables_take_their_gradient() {
    let model = "diffusion d { state x[1000]: real = 1; potential dot(x, x) / 2 + sum(x)^2 / 1000 }";
    check(model, 0.01, &[("ensemble(d, sum(x), times = [0.3], dt = 0.1, paths = 100)[1].mean", "1000 * 0.7^3")]);
}

/// Each potential has the slope 1 that far out, although e^x overflows there.
#[test]
fn a_logistic_likelihood_survives_a_far_start() {
    for potential in ["log1p(exp(x))", "log(1 + exp(x))", "x * (exp(x) / (exp(x) + 1))", "x - 1 / (1 + exp(x))"] {
        let model = format!("diffusion d {{ state x: real = 900; potential {potential} }}");
        check(&model, 0.01, &[("900 - ensemble(d, x, times = [10], dt = 1, paths = 4000)[1].mean", "10")]);
    }
}

#[test]
fn what_comes_before_the_burn_in_is_not_read() {
    let model = "chain c { state n: 0..2 = 0; jump n -> 1 at 0.5; jump n -> 2 at 0.5 }
      chain k { state x: real = 0; step x ~ normal(0, 1) }";
    let cases = [
        ("simulate(c, 1 / n, time = 9, burn_in = 1, paths = 2000)", "0.75"),
        ("simulate(k, log(x^2), time = 9, burn_in = 1, paths = 5000)", "-1.2703628"),
    ];
    check(model, 0.02, &cases);
}

#[test]
fn intervals_from_three_paths_hold_the_mean_95_times_in_100() {
    let script = "chain k { state x: real = 0; step x ~ normal(0, 1) }
      show all = [ensemble(k, x, times = [1], paths = 3, seed = s)[1].mean for s in 1..600]";
    let output = json(script);
    let all = output["results"]["all"].as_array().unwrap();
    // The count has the mean 30 and the deviation 5.3. Without Student's correction its mean would be 113.
    let misses = all.iter().map(ends).filter(|&(lo, hi)| lo > 0.0 || hi < 0.0).count();
    assert!((9..=54).contains(&misses), "{misses}");
}

#[test]
fn what_chance_does_not_reach_has_no_error_and_no_warning() {
    let output = json(
        "diffusion d { state x: real = 1; state y: real = 0; drift x = -x; drift y = x; noise y = 1 }
        generator g { state a: nat = 7; state b: nat = 0; react a -> a + b at 1 }
        show all = [simulate(d, x, time = 1, dt = 0.5, paths = 9), ensemble(g, a, times = [1], paths = 9)[1].mean]",
    );
    assert_eq!([0, 1].map(|k| ends(&output["results"]["all"][k])), [(0.75, 0.75), (7.0, 7.0)]);
    assert_eq!(output["warnings"], serde_json::json!([]));
}

#[test]
fn the_digits_depend_on_the_seed_and_not_on_the_threads() {
    let script = completed(
        "generator net { state x[600]: nat = 0; for i in 1..600 { jump x[i] -> x[i] + 1 at 1 + x[i] } }
        show a = simulate(queue, n, time = 5, paths = 20_001)
        show b = simulate(net, x[1], time = 0.2, paths = 300)
        show c = ensemble(spring, x, times = [0.5, 1], dt = 0.1, paths = 1001)",
    );
    let run =
        |seed: &str, threads: &str| uq(&["run", "-", "--json", "--seed", seed, "--threads", threads], &script).out;
    assert!(run("5", "1").contains("stderr"));
    assert_eq!(run("5", "1"), run("5", "3"));
    assert_ne!(run("5", "1"), run("6", "1"));
    assert_eq!(run("5", "1"), uq(&["run", "-", "--json"], &script.replace("paths", "seed = 5, paths")).out);
}

#[test]
fn a_trajectory_has_a_row_for_each_jump_or_step() {
    let script = "generator decay { state n: nat = 3; jump n -> n - 1 at n }
      chain turn { state s: {a, b} = a; state x[2]: 0..1 = 0; jump s -> b, x[2] -> 1 at 1 when s == a }
      diffusion fall { state x: real = 1; drift x = -x; noise 0 }
      show trajectory(decay, time = 100).n
      show trajectory(turn, time = 2)
      show trajectory(fall, time = 0.35, dt = 0.1)";
    insta::assert_snapshot!(transcript(&["-"], script));
}

macro_rules! messages {
    ($($name:ident: $script:expr;)*) => {$(
        #[test]
        fn $name() {
            let text = transcript(&["-"], &completed($script));
            assert!(text.ends_with("exit status 2") || text.contains("warning"), "{text}");
            insta::assert_snapshot!(text);
        }
    )*};
}

messages! {
    scheme_blows_up: "diffusion w { state x: real = 3; potential x^4 }\nshow simulate(w, x > 0, time = 50, dt = 0.25, paths = 10)";
    scheme_leaves_a_domain: "diffusion d { state x: real = 1; drift x = -9; noise sqrt(x) / 1e9 }\nshow simulate(d, x, time = 1, dt = 0.2, paths = 10)";
    variance_overflows: "show ensemble(spring, x, times = [900], dt = 1.5, paths = 10)";
    negative_deviation: "chain k { state x: real = -1; step x ~ normal(0, x) }\nshow simulate(k, x, time = 5, paths = 10)";
    sampler_starts_outside: "diffusion d { state x: real = 0; potential x - log(x) }\nshow simulate(metropolis(d, 1), x, time = 5, paths = 10)";
    undefined_observable: "show simulate(queue, 1 / n, time = 5, paths = 10)";
    undefined_at_a_stop: "show ensemble(queue, log(n), times = [0], paths = 10)";
    negative_rate: "generator g { state n: nat = 0; jump up: n -> n + 1 at 2.5 - n }\nshow simulate(g, n, time = 50, paths = 10)";
    undefined_guard: "generator g { state n: nat = 0; jump up: n -> n + 1 at 1 when 1 / (2 - n) > 0 }\nshow trajectory(g, time = 50)";
    update_leaves_its_domain: "generator g { state n: nat = 2; jump down: n -> n - 1 at 1 }\nshow simulate(g, n, time = 50, paths = 10)";
    update_leaves_a_set: "generator g { state n: {0, 1, 3} = 0; jump up: n -> n + 1 at 1 }\nshow simulate(g, n, time = 50, paths = 10)";
    update_is_not_whole: "generator g { state n: nat = 6; jump halve: n -> n / 2 at 1 }\nshow simulate(g, n, time = 50, paths = 10)";
    update_in_a_large_network: "generator g { state x[900]: 0..1 = 0\nfor i in 1..900 { jump up[i]: x[i] -> x[i] + 1 at i == 2 } }\nshow simulate(g, x[2], time = 50, paths = 10)";
    count_too_large: "generator g { state n: nat = 1; jump grow: n -> 1000 * n at 1 }\nshow simulate(g, n, time = 50, paths = 10)";
    start_too_large: "generator g { state n: nat = 1e16; jump n -> n + 1 at 1 }\nshow simulate(g, n, time = 1, paths = 10)";
    probabilities_fall_short: "chain c { state n: 0..1 = 0; jump n -> 1 - n at 1 - n / 4 }\nshow simulate(c, n, time = 5, paths = 10)";
    wait_without_a_law: "show simulate(semi_markov(queue, wait = gamma(2 - n)), n, time = 50, paths = 10)";
    wait_without_an_end: "show trajectory(semi_markov(queue, wait = phase_type([1, 0], [[-1 - n, 1 + n], [1, -1]])), time = 5)";
    explosion: "generator g { state n: nat = 1; jump n -> n + 1 at n^2 }\nshow simulate(g, n, time = 50, paths = 16)";
    rate_overflows: "generator g { state n: nat = 1; jump n -> n + 1 at 2^n }\nshow trajectory(g, time = 50)";
    observable_overflows: "show simulate(queue, exp(1000 * n), time = 5, paths = 10)";
    undefined_within_a_step: "show ensemble(spring, log(x - 2.5), times = [0.05], dt = 0.1, paths = 100)";
    endless_run: "show simulate(queue, n, time = 1e20, paths = 16)";
    too_many_steps: "show simulate(spring, x, time = 1e9, dt = 1e-9, paths = 10)";
    trajectory_too_long: "show trajectory(spring, time = 1e7, dt = 1)";
    missing_step: "show simulate(spring, x, time = 1, paths = 10)";
    needless_step: "show simulate(queue, n, time = 1, dt = 0.1, paths = 10)";
    second_step: "show simulate(euler(spring, 0.2), x, time = 1, dt = 0.1, paths = 10)";
    negative_step: "show trajectory(spring, time = 1, dt = -1)";
    one_path: "show simulate(queue, n, time = 1, paths = 1)";
    burn_in_past_the_end: "show simulate(queue, n, time = 1, burn_in = 1, paths = 10)";
    negative_time: "show ensemble(queue, n, times = [1, -1], paths = 10)";
    no_times: "show ensemble(queue, n, times = [], paths = 10)";
    ratio_of_counts: "show simulate(queue, count(lost) / count(arrive), time = 1, paths = 10)";
    count_at_a_time: "show ensemble(queue, count(lost), times = [1], paths = 10)";
    state_named_time: "chain c { state time: nat = 0; jump time -> time + 1 at 1 }\nshow trajectory(c, time = 2)";
    never_moved: "generator g { state s: 0..1 = 0; jump s -> 1 - s at 1e-9 }\nshow simulate(g, s, time = 10, paths = 10)";
    never_seen_at_a_time: "show ensemble(queue, n == 4, times = [0, 1e-6], paths = 1000)";
}
