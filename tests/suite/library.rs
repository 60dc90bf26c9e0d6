//! The interface for Rust programs.

use uq::{Script, Status, Value, Verdict};

use crate::common::{QUEUE, ends, folder, json};

#[test]
fn runs_on_many_threads_agree_with_the_command_line() {
    let script = Script::compile(&format!("{QUEUE}show m = mean(queue, n)")).unwrap();
    assert_eq!(script.params(), ["arrival"]);
    std::thread::scope(|scope| {
        for (arrival, script) in (1..=4).map(|arrival| (arrival, script.set("arrival", 9).set("arrival", arrival))) {
            scope.spawn(move || {
                let report = script.run().unwrap();
                let mean = report.get("m").and_then(Value::number).unwrap();
                let printed = json(&format!("{QUEUE}show m = mean(queue(arrival = {arrival}), n)"));
                assert_eq!((mean.lo, mean.hi), ends(&printed["results"]["m"]));
            });
        }
    });
}

#[test]
fn a_result_names_its_assumptions_and_a_refutation_its_witness() {
    let script = "diffusion d { state x: real = 0; state y: real = 0; potential (x^2 + y^2 - 1)^2 + x * y / 9 }
assume poincare(d) <= 5
show alpha = poincare(d)
check always(queue, n < 3)";
    let report = Script::compile(&format!("{QUEUE}{script}")).unwrap().threads(1).run().unwrap();
    assert_eq!(report.get("alpha").unwrap().number().unwrap().status, Status::Assumed(vec!["poincare(d) <= 5".into()]));
    assert!(!report.all_hold() && report.checks[1].verdict == Verdict::Fails);
    assert_eq!(report.checks[1].witness.as_ref().unwrap().field("n").unwrap().number().unwrap().value, 3.0);
}

#[test]
fn the_seed_and_the_limit_are_obeyed() {
    let script =
        Script::compile(&format!("{QUEUE}show simulate(queue, n, time = 9, paths = 9)\nshow states(queue)")).unwrap();
    assert_eq!(script.seed(1).run(), script.seed(1).threads(1).run());
    assert_ne!(script.seed(1).run(), script.seed(2).run());
    insta::assert_snapshot!(script.max_states(2).run().unwrap_err());
    assert!(script.set("arival", 1).run().unwrap_err().to_string().contains("did you mean `arrival`?"));
}

#[test]
fn a_file_is_written_only_with_leave() {
    let file = format!("{}/a.json", folder("leave"));
    let script = Script::compile(&format!("save(1, \"{file}\")")).unwrap();
    assert!(script.run().is_err() && !std::fs::exists(&file).unwrap());
    assert!(script.allow_saving().run().is_ok() && std::fs::exists(&file).unwrap());
}

#[test]
fn a_long_expression_needs_none_of_the_callers_stack() {
    let run = || Script::compile(&format!("show x = 0{}", " + 1".repeat(9000))).unwrap().run().unwrap();
    let report = std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap();
    assert_eq!(report.get("x").unwrap().number().unwrap().value, 9000.0);
}
