//! PRISM files, against the same models worked out by hand.

use crate::common::{assert_encloses, json, scratch, transcript};

fn results(name: &str, model: impl AsRef<[u8]>, queries: &str) -> serde_json::Value {
    json(&format!("let m = load(\"{}\")\n{queries}", scratch(name, model)))["results"].take()
}

const PAIR: &str = "ctmc
const double speed = 2;
const double other_speed = 5;
formula pace = speed * (1 + a);
module first
  a : [0..1];
  [] a = 0 -> pace : (a' = 1);
  [reset] a = 1 -> pace : (a' = 0);
endmodule
module second = first [a = b, speed = other_speed] endmodule
label \"both\" = a = 1 & b = 1;
rewards \"cost\" [reset] true : 3 * a; a = 1 : 1; endrewards
";

/// From (0, 0) the chain needs both steps, then leaves (1, 1) at 4 × 10. One cycle takes 1/7 + 2/35 + 5/14 + 1/40.
#[test]
fn synchronised_rates_multiply_and_renaming_reaches_into_formulas() {
    let found = results("pair.sm", PAIR, "show both = mean(m, both); show cost = mean(m, reward(\"cost\"))");
    let cycle = 1.0 / 7.0 + 2.0 / 35.0 + 5.0 / 14.0 + 1.0 / 40.0;
    assert_encloses(&found["both"], 1.0 / 40.0 / cycle, 1e-12);
    assert_encloses(&found["cost"], (3.0 + 2.0 / 35.0 + 1.0 / 40.0) / cycle, 1e-12);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let query = "show both = mean(m, both)";
    let windows = format!("\u{feff}{}", PAIR.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin = [b"// caf\xe9\n", PAIR.as_bytes()].concat();
    for (name, bytes) in [("windows.SM", windows.into_bytes()), ("utf16.sm", utf16), ("latin.prism", latin)] {
        assert_eq!(results(name, bytes, query), results("plain.sm", PAIR, query));
    }
}

#[test]
fn a_dtmc_picks_uniformly_among_commands() {
    let model = "dtmc module m x : [0..2];
      [] x = 0 -> 0.25 : (x' = 1) + 0.75 : true;  [go] x = 0 -> (x' = 2);  [] x = 0 -> (x' = 2); endmodule";
    let found = results("choice.pm", model, "show one = mean(m, x == 1); show steps = time_to(m, x > 0)");
    assert_encloses(&found["one"], 1.0 / 9.0, 1e-12);
    assert_encloses(&found["steps"], 4.0 / 3.0, 1e-12);
}

#[test]
fn operators_have_the_precedence_of_the_manual() {
    let model = "ctmc const int a = round(-2.5) + ceil(log(8, 2)) + func(max, 1, mod(-1, 4)) - -2 * 3;
      const bool b = !1 = 2 & false | true => false <=> false; const double c = b ? 1 / 4 : pow(2, 3);
      module m x : bool; endmodule";
    let found = results("operators.sm", model, "show a = mean(m, a); show c = mean(m, c)");
    assert_encloses(&found["a"], 10.0, 0.0);
    assert_encloses(&found["c"], 0.25, 0.0);
}

fn summary(name: &str, model: &str, settings: &[&str]) -> String {
    let path = scratch(name, model);
    transcript(&[&["run", &path], settings].concat(), "").replace(&path, name)
}

#[test]
fn a_file_runs_with_no_script() {
    insta::assert_snapshot!(summary("alone.sm", PAIR, &["--set", "speed=5"]));
}

macro_rules! summarised {
    ($($name:ident: $model:expr;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(summary(concat!(stringify!($name), ".prism"), $model, &[]));
        }
    )*};
}

summarised! {
    several_initial_states: "dtmc module m x : [0..9]; y : [0..9]; endmodule\ninit x + y = 12 & y < 8 endinit";
    decision_process: "mdp\nmodule m x : bool; endmodule";
    no_kind_of_model: "module m x : bool; endmodule";
    system_block: "ctmc module m x : bool; endmodule\nsystem m endsystem";
    clock: "ctmc module m\nx : clock; endmodule";
    open_constant: "ctmc\nconst int N;\nmodule m x : [0..N]; endmodule";
    missing_semicolon: "ctmc module m x : bool;\n[] x -> 1 : (x' = false)\nendmodule";
    undeclared_name: "ctmc const rate speed = 1; module m x : bool;\n[] x -> sped : true; endmodule";
    circular_formula: "ctmc\nformula f = f + 1;\nmodule m x : bool; endmodule";
    double_in_an_update: "ctmc module m x : [0..4];\n[] true -> (x' = x / 2); endmodule";
    foreign_variable: "ctmc module m x : bool; endmodule module n y : bool;\n[] true -> (x' = true); endmodule";
    synchronised_global: "ctmc global g : bool; module m x : bool;\n[a] true -> (g' = true); endmodule";
    variable_not_renamed: "ctmc module m x : bool; endmodule\nmodule n = m [a = b] endmodule";
    probabilities_too_large: "dtmc module m x : bool;\n[] true -> 0.6 : true + 0.6 : (x' = true); endmodule";
}
