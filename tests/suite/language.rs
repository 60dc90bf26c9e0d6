//! What scripts mean. Each test is a list of claims, all of which must hold.

use crate::common::{json, transcript};

#[track_caller]
fn holds(script: &str) {
    let output = json(script);
    let checks = output["checks"].as_array().unwrap();
    assert!(!checks.is_empty());
    checks.iter().for_each(|check| assert_eq!(check["verdict"], "holds", "{check}"));
}

const NEAR: &str = "fn near(a, b) = abs(a - b) < 1e-12\n";

#[test]
fn arithmetic_is_exact() {
    holds(
        "check 0.1 * 3 == 0.3 and 12.5% == 1 / 8 and 1_0e-1 == 1 and 2^70 + 1 > 2^70
        check [2^2^3, -3^2, 4^-1 * 2, 8^(2 / 3), 7 - 2 - 1] == [256, -9, 0.5, 4, 4]
        check [div(-9, 4), mod(-9, 4), choose(6, 2), true + true] == [-3, 3, 15, 2]
        check 10^10^10 > 1e300",
    );
}

#[test]
fn only_what_is_needed_is_evaluated() {
    holds(
        "check (if 1 > 0 then 1 else 1 / 0) == 1; check not (false and log(0) > 0); check any(1 / (2 - k) > 0 for k in 1..2)",
    );
}

#[test]
fn lists_and_tables() {
    holds(
        "let t = [{k = k, v = [k, 2 * k]} for k in 1..4 if k != 2]
        check t.k == [1, 3, 4] and t[2].v[2] == 6 and sum(t.v) == [8, 16] and 3 in t.k
        check dot([[0, 1], [2, 0]], [[1, 2], [3, 4]]) == [[3, 4], [2, 4]] and logspace(1, 8, 4) == [1, 2, 4, 8]
        check sum(k for k in 1..10000) == 50005000 and not 1.5 in 1..2",
    );
}

#[test]
fn a_statement_carries_on_where_it_cannot_have_ended() {
    holds("\u{feff}let a = [1,\r\n 2\r\n] # two\r\nlet b = if a[1] == 1\r\n then 3 *\r\n 2\r\n else 0\r\ncheck b == 6");
}

#[test]
fn a_replaced_param_reaches_lets_functions_and_derived_models() {
    holds(&format!(
        "{NEAR}param k = 1; let twice = 2 * k; fn speed() = twice
        generator lamp {{ param off = 1; state lit: bool = false; jump lit -> not lit at if lit then off else speed() }}
        let other = lamp(off = k)
        check near(mean(lamp(k = 2), lit), 4 / 5) and near(mean(lamp, lit), 2 / 3)
        check near(mean(lamp(k = 2), twice * lit), 16 / 5)
        check near(mean(other(k = 5), lit), 2 / 3) and near(mean(other(k = 5)(off = 10), lit), 1 / 2)"
    ));
}

#[test]
fn a_setting_replaces_a_param_of_the_script_or_of_a_model() {
    let script = "param a = 1; param mode = \"slow\"; generator g { param K = 1; state n: 0..K = 0; jump n -> min(n + 1, K) at a }
    show [a, states(g)]; show mode";
    let text = transcript(&["-", "--set", "a=1/4", "--set", "K=2^3", "--set", "mode=fast"], script);
    assert_eq!(text, "[a, states(g)] = [0.25, 9]\nmode = fast\n");
}

#[test]
fn the_state_may_pick_an_element_a_label_or_a_jump() {
    holds(&format!(
        "{NEAR}generator g {{
          state k: 1..3 = 1; state on[3]: bool = false; state colour: {{red, blue}} = red; state level: {{0, 0.5, 2}} = 0.5
          jump k -> mod(k, 3) + 1 at [1, 2, 4][k]
          jump on[k] -> not on[k], colour -> [red, blue, red][k] at 1
          for v in [0, 0.5, 2] if v != level {{ jump level -> v at 1 }}
        }}
        check abs(mean(g, k == 1) - 4 / 7) < 1e-9 and abs(mean(g, sum(1 for i in 1..3 if on[i])) - 1.5) < 1e-8
        check abs(mean(g, colour == blue) - 2 / 7) < 1e-9 and abs(mean(g, level) - 2.5 / 3) < 1e-9"
    ));
}

#[test]
fn a_guard_is_decided_exactly() {
    holds("generator g { state n: 0..9 = 0; jump n -> n + 1 at 1 when 0.1 * n < 0.3 }\ncheck states(g) == 4");
}

#[test]
fn an_unbounded_variable_may_outgrow_its_bits() {
    holds(
        "generator g { state n: int = -1; jump n -> -1000 * n at 1 when abs(n) < 1e15 }\ncheck states(g) == 6 and mean(g, n) == 1e15",
    );
}

#[test]
fn a_chain_stays_where_truncation_stops_it() {
    holds(&format!(
        "{NEAR}chain walk {{ state n: int = 0; jump up: n -> n + 1 at 2 / 3; jump n -> n - 1 at 1 / 3 }}
        let short = truncate(walk, 0 <= n <= 1)
        check near(mean(short, n), 2 / 3) and near(mean(short, count(up)), 2 / 9)"
    ));
}

#[test]
fn an_alternative_with_a_new_jump_gets_the_range_of_f() {
    holds(
        "generator g { param leak = 0; state n: 0..5 = 0; jump n -> 1 - min(n, 1) at 1; jump n -> 5 at leak }
        let risk = bound(g, n, against = g(leak = 1))
        check risk.eta == inf and risk.range.lo == 0 and risk.range.hi == 5",
    );
}

#[test]
fn a_range_is_not_one_number_even_beside_itself() {
    let output = json(
        "generator g { state s: bool = false; jump s -> not s at 1 }
        let r = bound(g, s, rates = 10%).range; check r == r; check r - r == 0",
    );
    output["checks"].as_array().unwrap().iter().for_each(|check| assert_eq!(check["verdict"], "undecided"));
}

#[test]
fn an_update_of_an_empty_array_is_an_error() {
    let output = transcript(&["-"], "generator g { state s[0]: bool = false; jump s[1] -> true at 1 }; show states(g)");
    assert!(output.ends_with("exit status 2"), "{output}");
}

#[test]
fn what_rests_on_an_estimate_is_numerical() {
    let output = json(
        "let rough = pi.value; show branch = if rough > 3 then 1 else 2; show mixed = [rough, pi.hi]; check rough > 3 or 1 < 2",
    );
    let results = &output["results"];
    assert_eq!(
        [&results["branch"], &results["mixed"][0], &results["mixed"][1]].map(|x| &x["status"]),
        ["numerical", "numerical", "certified"]
    );
    assert_eq!([&output["checks"][0]["verdict"], &output["checks"][0]["status"]], ["holds", "certified"]);
}

#[test]
fn printed_digits_enclose_the_number() {
    let script = "show 2 / 3; show -1e-7 / 3; show 1e40 / 3; show 2^80; show sin(pi); show exp(1e-20) - 1; show 10^400; show -inf; show {a = 1, b = \"x\"}";
    insta::assert_snapshot!(transcript(&["-"], script));
}
