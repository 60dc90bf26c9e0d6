//! Times each query from the text of a script to its printed answer, on a small chain and on one ten times its size.

const LINE: &str = "generator line {
  param inflow = 1
  state a: 0..K = 0; state b: 0..K = 0; state c: 0..K = 0
  jump enter: a -> a + 1 at inflow when a < K
  jump a -> a - 1, b -> b + 1 at 1.6 when a > 0 and b < K
  jump b -> b - 1, c -> c + 1 at 1.1 when b > 0 and c < K
  jump leave: c -> c - 1 at 1.5 when c > 0
}";

/// 2,197 and 21,952 states.
const SIZES: [usize; 2] = [12, 27];

fn run(size: usize, query: &str) {
    let script = format!("let K = {size}\n{LINE}\nshow {query}");
    assert_eq!(uq::cli::capture(["uq", "-"].map(Into::into), script.as_bytes()).0, 0);
}

macro_rules! queries {
    ($($name:ident: $query:literal;)*) => {$(
        #[divan::bench(args = SIZES, sample_count = 3)]
        fn $name(size: usize) {
            run(size, $query);
        }
    )*};
}

queries! {
    states: "states(line)";
    mean: "mean(line, a + b)";
    mean_at_a_time: "mean(line, a + b, time = 100)";
    time_to: "time_to(line, c == K)";
    variance: "variance(line, a + b)";
    asymptotic_variance: "asymptotic_variance(line, count(leave))";
    stationary: "len(stationary(line))";
    gap: "gap(line)";
    spectrum: "spectrum(line, 3)";
    cgf: "cgf(line, a + b, 0.002)";
    entropy_rate: "entropy_rate(line(inflow = 1.05), line)";
    bound: "bound(line, a + b, eta = 0.001)";
    bound_against: "bound(line, a + b, against = line(inflow = 1.05))";
    bound_of_a_ratio: "bound(line, (a + b + c) / count(leave), eta = 0.001)";
    bound_over_a_horizon: "bound(line, a + b, eta = 0.001, horizon = 20)";
    kappa: "kappa(line, (a + b) / 500)";
    compare: "compare(line, a + b, eta = 0.001)";
    bound_by_rates: "bound(line, a + b, rates = 10%)";
    bound_by_rates_at_a_time: "bound(line, a + b, rates = 10%, time = 20)";
    bound_by_params: "bound(line, a + b, params = {inflow = 5%})";
    worst_case: "worst_case(line, a + b, rates = 10%)";
    tolerance: "tolerance(line, a + b, below = 20)";
    sensitivity: "sensitivity(line, a + b)";
    sweep: "[mean(line(inflow = x), a + b) for x in linspace(0.5, 1, 10)]";
    semi_markov: "entropy_rate(semi_markov(line, wait = gamma(2)), line)";
    simulate: "simulate(line, a + b, time = 1000, paths = 256)";
}

fn main() {
    divan::main();
}
