//! Models with infinitely many states, against closed forms.

use crate::common::{assert_encloses, ends, json, scratch};

const SERVERS: &str = "generator servers { param inflow = 6; state n: nat = 0
  jump arrive: n -> n + 1 at inflow; jump n -> n - 1 at 2 * n }\n";

#[test]
fn infinitely_many_servers_have_a_poisson_law() {
    let queries = "show size = states(servers); show empty = mean(servers, n == 0); show spread = variance(servers, n)
    show power = mean(servers, 2^n); show growth = cgf(servers, n, 1); show alpha = poincare(servers)
    show entropy = entropy_rate(servers(inflow = 9), servers); show stay = mean(servers, n / count(arrive))
    show noise = asymptotic_variance(servers, n); show arrivals = asymptotic_variance(servers, count(arrive))";
    let results = &json(&format!("{SERVERS}{queries}"))["results"];
    assert_eq!(results["size"]["lo"], "inf");
    let expected = [
        ("empty", (-3f64).exp()),
        ("spread", 3.0),
        ("power", 3f64.exp()),
        ("growth", 6.0),
        ("stay", 0.5),
        ("noise", 3.0),
        ("arrivals", 6.0),
    ];
    expected.into_iter().for_each(|(name, value)| assert_encloses(&results[name], value, 1e-7));
    assert_encloses(&results["entropy"], 9.0 * 1.5f64.ln() - 3.0, 1e-8);
    assert_eq!(ends(&results["alpha"]).1, 0.5);
}

#[test]
fn their_sharp_range_is_known_exactly() {
    let (lo, hi) = ends(&json(&format!("{SERVERS}show b = bound(servers, n, eta = 0.3).range"))["results"]["b"]);
    let [lower, upper] = [-1.0, 1.0].map(|sign: f64| 3.0 + (sign * 2.0 * 1.8f64.sqrt() + 0.3) / 2.0);
    assert!((0.0..1e-6).contains(&(lower - lo)) && (0.0..1e-6).contains(&(hi - upper)), "{lo} to {hi}");
}

#[test]
fn a_single_server_has_no_upper_bound() {
    let script = "generator q { state n: nat = 0; jump n -> n + 1 at 1; jump n -> n - 1 at 3 when n > 0 }
    show b = bound(q, n, eta = 1e-6); show alpha = poincare(q)";
    let results = &json(script)["results"];
    assert_encloses(&results["b"]["mean"], 0.5, 1e-9);
    assert_eq!(results["b"]["range"]["hi"], "inf");
    assert!((1.0..1.001).contains(&(ends(&results["alpha"]).1 * (3f64.sqrt() - 1.0).powi(2))));
}

#[test]
fn networks_phases_resets_and_steps_have_their_means() {
    let script = "generator network { state a: nat = 0; state b: nat = 0
      jump a -> a + 1 at 1; jump a -> a - 1, b -> b + 1 at 6 when a > 0
      jump b -> b - 1 at 4 when b > 0; jump b -> b - 1, a -> a + 1 at 1 when b > 0 }
    generator setup { state n: nat = 0; state s: {idle, busy} = idle
      jump n -> n + 1 at 1; jump s -> busy at 5 when s == idle and n > 0; jump n -> n - 1, s -> idle at 4 when s == busy }
    generator flush { state n: nat = 0; jump n -> n + 1 at 3; jump n -> 0 at 2 }
    chain walk { state n: nat = 0; jump n -> n + 1 at 0.3; jump n -> n - 1 at 0.5 when n > 0; stay }
    show means = [mean(network, a + b), mean(setup, n), mean(flush, n), mean(walk, n)]";
    // The second is the formula of Pollaczek and Khinchine, for a service of two phases.
    let expected = [1.25 / 4.75 + 1.25 / 3.75, 0.45 + (0.04 + 0.0625 + 0.45 * 0.45) / (2.0 * 0.55), 1.5, 1.5];
    let results = &json(script)["results"];
    expected.into_iter().enumerate().for_each(|(k, value)| assert_encloses(&results["means"][k], value, 1e-8));
}

/// Jumps that double the state rule out every geometric function.
#[test]
fn a_choice_among_commands_halves_the_probabilities_of_an_endless_chain() {
    let path = scratch(
        "two_commands.pm",
        "dtmc module walk n: int init 0;
        [] n >= 0 -> 0.4: (n' = n + 1) + 0.6: (n' = n); [] n > 0 -> (n' = n - 1); [] n = 0 -> (n' = n); endmodule",
    );
    let free = scratch(
        "free_walk.pm",
        "dtmc module walk n: int init 0;
        [] true -> 0.4: (n' = n + 1) + 0.6: (n' = n); [] true -> (n' = n - 1); endmodule",
    );
    let script = format!(
        "let walk = load({path:?}); show growth = kappa(walk, n == 0)
        show held = mean(truncate(load({free:?}), n >= 0), n)"
    );
    let results = &json(&script)["results"];
    // Both step up with 0.2 and down with 0.5. The eigenvector is 3^-n, and the law falls as 0.4^n.
    assert_encloses(&results["growth"], 13.0 / 15.0, 1e-7);
    assert_encloses(&results["held"], 2.0 / 3.0, 1e-7);
}

#[test]
fn a_liapunov_function_that_was_checked_is_used() {
    let model =
        "generator g { state n: nat = 0; jump n -> n + 1 at 1; jump n -> 2 * n at 1e-6; jump n -> n - 1 at n }\n";
    assert_eq!(json(&format!("{model}check ergodic(g)"))["checks"][0]["verdict"], "undecided");
    let output = json(&format!("{model}check always(g, drift(n^8) <= 1e9 - n^8); show m = mean(g, n)"));
    assert_eq!(output["checks"][0]["verdict"], "holds");
    assert_encloses(&output["results"]["m"], 1.0 / (1.0 - 1e-6), 1e-6);
}
