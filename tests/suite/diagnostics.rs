//! What a user sees of each mistake.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::common::{QUEUE, transcript, uq};

/// A script that mentions `queue` is given one.
#[track_caller]
fn refusal(arguments: &[&str], script: &str) -> String {
    let script = if script.contains("queue") { format!("{QUEUE}{script}") } else { script.to_owned() };
    let text = transcript(arguments, &script);
    assert!(text.ends_with("exit status 2"), "{text}");
    text
}

macro_rules! refused {
    ($($name:ident $([$($argument:literal),*])?: $script:expr;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(refusal(&["-" $($(, $argument)*)?], &$script));
        }
    )*};
}

refused! {
    missing_operand: "let a = 1 + * 2";
    unclosed_bracket: "show (1 + 2\nshow 3";
    reserved_word: "param in = 2";
    bare_expression: "1 + 2";
    single_equals: "check 1 = 1";
    python_power: "show 2 ** 3";
    prism_and: "check true & false";
    unfinished_string: "show \"abc";
    jump_without_rate: "generator g { state n: 0..1 = 0\n jump n -> 1 - n }";
    deep_brackets: format!("show {}1{}", "(".repeat(5000), ")".repeat(5000));
    long_sum: format!("show 1{}", " + 1".repeat(30_000));
    huge_literal: "show 1e999999";
    several_names_at_once: "param service = 3\nshow servise + 1\nshow sqr(2)";
    defined_twice: "let a = 1\nshow a = 2";
    recursion: "fn f(n) = f(n - 1)";
    string_as_number: "show 1 + \"two\"";
    number_as_condition: "show if 1 then 2 else 3";
    record_as_number: "check bound(queue, n, eta = 0.1) < 2";
    unknown_field: "show bound(queue, n, eta = 0.1).rnage";
    unknown_argument: "show mean(queue, n, horizn = 2)";
    missing_argument: "show mean(queue)";
    function_arguments: "fn f(a, b) = a\nshow f(1)";
    unknown_jump: "show mean(queue, count(serv))";
    jump_as_state: "show mean(queue, serve)";
    count_outside_a_query: "show count(serve)";
    loop_variable_hides_a_state: "show [mean(queue, n) for n in 1..2]";
    param_replaced_twice_over: "param k = 1\nlet tied = queue(arrival = k^2)\nshow mean(tied(k = 3)(k = 5), n)";
    param_not_read: "param cost = 1\nshow states(queue(cost = 2))";
    unknown_setting["--set", "arival=3"]: "show states(queue)";
    update_of_a_param: "generator g { param a = 1; state n: 0..1 = 0; jump a -> 2 at 1 }";
    several_syntax_errors: "let a = 2 ** 3\nlet b = (1 +\n 2\nshow b\nshow 3 % 2\nshow 4";
    several_errors_in_a_model: "generator g {\n  state n: 0..3 = 0\n  jump n' = n + 1 at 1\n  jump n -> n - 1 at 1 when n > 0 & n < 3\n  jump n -> 0 at 1\n}\nshow states(g)";
    error_in_the_head_of_a_model: "generater g {\n  state n: 0..3 = 0\n}\nshow 1 | 2";
    unclosed_model: "generator g {\n  state n: 0..3 = 0\nshow states(g)";
    prism_model: "ctmc\nconst int N = 3;\nmodule m\n  x : [0..N] init 0;\nendmodule";
    prism_constant: "const double mu = 3;";
    prism_variable: "generator g {\n  x : [0..3] init 0;\n}";
    prism_command: "generator g {\n  state x: 0..3 = 0\n  [up] x < 3 -> 2 : (x'=x+1);\n}";
    prism_negation: "check !false";
    prism_conditional: "show true ? 1 : 2";
    prism_comment: "// a queue";
    prism_guard: "generator g { state n: 0..1 = 0; jump n -> 1 at 1 when n = 0 }";
    python_assignment: "rate = 3";
    python_function: "def f(x): return x";
    python_print: "print(3)";
    python_conditional: "show 1 if true else 2";
    python_slice: "show [1, 2, 3][1:2]";
    python_record: "show {a: 1}";
    python_names: "show [True, pow(2, 3)]\nshow [i for i in range(3)]";
    python_update: "generator g { state n: 0..1 = 0; jump n += 1 at 1 }";
    guard_with_if: "generator g { state n: 0..1 = 0; jump n -> 1 at 1 if n == 0 }";
    state_without_a_start: "generator g {\n  state n: 0..1\n}";
    state_outside_a_model: "state n: 0..1 = 0";
    state_outside_a_query: "show states(queue)\nshow n";
    misspelt_keyword: "generator g { state n: 0..1 = 0\n jumps n -> 1 at 1 }";
    plot_of_a_missing_column: "plot(stationary(queue), x = \"m\")";
    plot_of_nothing: "plot([])";
    plot_of_labels_among_numbers: "plot([[1, 2], [\"a\", \"b\"]])";
    plot_with_an_unknown_scale: "plot([1, 2], log = \"z\")";
    plot_with_no_logarithms: "plot([-1, -2], log = \"y\")";
    plot_of_unequal_lists: "plot([1, 2], [1, 2, 3])";
    results_so_far_are_kept: "show 1 + 1\nshow [1, 2][0]\nshow 3";
    division_by_zero: "show 1 / (2 - 2)";
    unequal_lengths: "show [1, 2] + [1, 2, 3]";
    undecided_comparison: "show exp(log(2)) == 2";
    endless_loop: "show sum(i for i in 1..10^12)";
    initial_value: "generator g { state n: 0..3 = 5 }";
    empty_domain: "generator g { state n: 3..2 = 3 }";
    updated_twice: "generator g { state n: 0..3 = 0; jump n -> 1, n -> 2 at 1 }";
    negative_rate: "generator g { state n: 0..9 = 0; jump up: n -> n + 3 at 5 - n }\nshow states(g)";
    undefined_rate: "generator g { state n: 0..9 = 0; jump up: n -> 1 at 1 / n }\nshow states(g)";
    rate_too_near_zero: "generator g { state n: 0..1 = 0; jump n -> 1 at sin(pi) }\nshow states(g)";
    update_out_of_range: "generator g { state n: 0..2 = 0; jump up: n -> n + 1 at 1 }\nshow states(g)";
    index_out_of_range_in_a_state: "generator g { state k: 1..3 = 1; state s[2]: bool = false\n jump k -> 3, s[k] -> true at 1 }\nshow states(g)";
    probabilities_fall_short: "chain c { state n: 0..1 = 0; jump n -> 1 - n at 0.9 }\nshow states(c)";
    misspelt_label: "chain c { state s: {up, down} = up; stay }\nshow mean(c, s == \"dowm\")";
    too_many_states["--max-states", "50"]: "generator g { state n: 0..99 = 0; jump n -> n + 1 at 1 when n < 99 }\nshow states(g)";
    undefined_observable: "show mean(queue, log(n))";
    product_of_counts: "show mean(queue, count(serve) * count(arrive))";
    ratio_at_a_time: "show mean(queue, n / count(serve), time = 1)";
    negative_time: "show mean(queue, n, time = -1)";
    fractional_steps: "chain c { state n: 0..1 = 0; stay }\nshow mean(c, n, time = 0.5)";
    bound_without_closeness: "show bound(queue, n)";
    bound_of_another_query: "show bound(queue, always(queue, n < 3), rates = 10%)";
    bound_of_a_named_answer: "let t = time_to(queue, n == 3)\nshow bound(queue, t, rates = 10%).range\nshow sensitivity(queue, time_to(queue, n == 3))";
    time_to_by_entropy: "show bound(queue, time_to(queue, n == 3), eta = 0.1)";
    time_to_that_never_comes: "show bound(queue, time_to(queue, n == 7), rates = 10%)";
    function_with_let: "let f(x) = x";
    name_that_a_matrix_lacks: "show mean(chain_from([[1]]), state == 1)";
    label_of_a_matrix: "show mean(chain_from([[1]]), s == \"up\")";
    negative_eta: "show bound(queue, n, eta = -1)";
    unknown_method: "show bound(queue, n, eta = 1, method = \"shrap\")";
    local_without_against: "show bound(queue, n, eta = 1, method = \"local\")";
    different_variables: "generator g { state m: 0..1 = 0 }\nshow entropy_rate(g, queue)";
    truncated_at_the_start: "show states(truncate(queue, n > 0))";
    diffusion_without_noise: "diffusion d { state x: real = 0; drift x = -x }";
    noise_matrix_of_the_wrong_size: "diffusion d { state x: real = 0; noise [[1], [2]] }";
    real_state_without_a_step: "chain c { state x: real = 0 }";
    hessian_without_a_potential: "show hessian(queue)";
    box_with_an_unknown_variable: "check always(queue, n >= 0, on = {m = [0, 1]})";
    transient_model: "generator g { state n: nat = 0; jump n -> n + 1 at 2; jump n -> n - 1 at 1 when n > 0 }\nshow mean(g, n)";
    table_of_infinitely_many_states: "generator g { state n: nat = 0; jump n -> n + 1 at 1 }\nshow stationary(g)";
    rate_that_turns_negative_far_out: "generator g { state n: nat = 0; jump n -> n + 1 at 1; jump n -> n - 1 at n * (1e6 - n) }\nshow mean(g, n)";
    missing_model_file: "show states(load(\"nowhere.sm\"))";
    terminal_escapes_stay_text: "show \"\u{1b}[31m\"\nshow [1][\"\u{1b}[2J\"]";
}

#[test]
fn a_missing_script() {
    insta::assert_snapshot!(refusal(&["run", "nowhere.uq"], ""));
}

#[test]
fn claims_say_why_they_do_not_hold() {
    let claims = "let risk = bound(queue, n, eta = 0.1)
check risk.range < 1
check risk.range < 1.2
check risk.mean.value < 2
check not reversible(queue) or mean(queue, n) > 2
check risk.range < 3 and ergodic(queue)";
    insta::assert_snapshot!(transcript(&["check", "-"], &format!("{QUEUE}show 1\n{claims}")));
}

#[test]
fn json_has_the_results_so_far_and_the_place_of_the_error() {
    insta::assert_snapshot!(uq(&["-", "--json"], "show a = [1 / 2, inf, \"x\"]\ncheck 1 > 2\nshow log(0)").out);
}

const TOKENS: &[&str] = &[
    "\nshow ",
    "\ncheck ",
    "\nlet a = ",
    "\nfn f(x) = ",
    "mean(queue, ",
    "bound(queue, ",
    "truncate(queue, ",
    "queue",
    "eta = ",
    "count(serve)",
    "n",
    "a",
    "f(",
    "x",
    "(",
    ")",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    "0",
    "1",
    "2.5",
    "inf",
    "+",
    "-",
    "*",
    "/",
    "^",
    "..",
    "==",
    "<",
    " in ",
    " for x in ",
    " if ",
    " then ",
    " else ",
    " and ",
    " not ",
    "true",
    "\"s\"",
    ".lo",
    "sum(",
    "log(",
    "max(",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_it_panic(tokens in prop::collection::vec(select(TOKENS), 0..9), noise in "\\PC{0,3}", is_noisy in prop::bool::weighted(0.1)) {
        let output = uq(&["-", "--threads", "1"], &format!("{QUEUE}show {}{}", tokens.concat(), if is_noisy { &noise } else { "" }));
        prop_assert_eq!(output.status == 2, output.err.starts_with("error:") || output.err.contains("\nerror:"));
        prop_assert!(!output.out.contains("NaN"));
    }
}
