//! Compiled and interpreted floats must agree with exact evaluation.

use fastrand::Rng;

use super::*;
use crate::diag::{Cause, Span};
use crate::expr::{Derivatives, Expr, SpaceId};
use crate::interval::{Interval, Rational, rational_of};
use crate::jit::kernels::{Isa, Random};
use crate::quantity::{Binary, Comparison, Real, Unary};

const LANES: usize = 23;

fn variable(index: usize) -> Expr {
    Expr::variable(SpaceId::SCRATCH, index)
}

fn fraction(top: i64, bottom: i64) -> Expr {
    Expr::constant(Rational::from(top) / Rational::from(bottom))
}

fn random_expr(rng: &mut Rng, depth: u32) -> Expr {
    use {Binary::*, Comparison::*, Unary::*};
    let (kind, nowhere) = (if depth == 0 { rng.u8(..2) } else { rng.u8(..12) }, Span::default());
    let (pick, leaf) = (rng.usize(..720), fraction(rng.i64(-6..=6), [1, 1, 2, 3, 10][rng.usize(..5)]));
    let mut arg = || random_expr(rng, depth.saturating_sub(1));
    let unary = [Neg, Abs, Floor, Ceil, Sqrt, Exp, Expm1, Log, Log1p, Sin, Cos, Tan, Atan, Sinh, Cosh, Tanh];
    match kind {
        0 => leaf,
        1 => variable(pick % 2),
        2 => arg().unary(unary[pick % 16], nowhere),
        3..=6 => arg().binary([Add, Sub, Mul, Div, Sub, Min, Max, FloorDiv, Mod][pick % 9], arg(), nowhere),
        7 => arg().binary([Pow, Choose][pick % 2], if pick % 3 == 0 { variable(1) } else { leaf }, nowhere),
        8 => arg().is([Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual][pick % 6], arg()),
        9 => [Expr::and, Expr::or][pick % 2](arg().is(Less, arg()), arg().is(GreaterOrEqual, arg())),
        10 => arg().is(LessOrEqual, arg()).then_else(arg(), arg()),
        _ if pick % 2 == 0 => arg().select([leaf, fraction(1, 7), fraction(5, 1)], nowhere),
        _ => variable(0).select([arg(), arg(), leaf], nowhere),
    }
}

/// For each instruction set and for the interpreter: each output in each state.
fn evaluated<'g>(graph: &'g Graph, outputs: &[Float<'g>], states: &[[f64; 2]]) -> Vec<Vec<Vec<f64>>> {
    let mut random = Random::new(Isa::widest(), 0, 0);
    let rows: Vec<_> = (2..).zip(outputs.iter().copied()).collect();
    let compiled = |isa| {
        let routine = Routine::compile(isa, graph, &rows, 2 + rows.len(), states.len());
        let mut block = Routine::block_for(&[&routine]);
        for (lane, state) in states.iter().enumerate() {
            (0..2).for_each(|row| block.set(row, lane, state[row]));
        }
        routine.run(&mut block, states.len(), &mut random);
        rows.iter().map(|&(row, _)| block.next(row)[..states.len()].to_vec()).collect()
    };
    let mut all: Vec<Vec<Vec<f64>>> = Isa::available().into_iter().map(compiled).collect();

    let mut interpreter = Incremental::new(graph, &[graph.input(0), graph.input(1)], outputs).unwrap();
    let (everything, changed) = (interpreter.program(0..interpreter.len()), interpreter.reached_from([0, 1]));
    let (changed, mut registers) = (interpreter.program(changed), interpreter.registers(&[0.0, 0.0]));
    interpreter.run(everything, &mut registers, &mut random);
    let mut interpreted = vec![Vec::new(); outputs.len()];
    for state in states {
        registers.values[..2].copy_from_slice(state);
        interpreter.run(changed.clone(), &mut registers, &mut random);
        outputs
            .iter()
            .zip(&mut interpreted)
            .for_each(|(&node, own)| own.push(registers.values[interpreter.register(node)]));
    }
    all.push(interpreted);
    all
}

fn exactly(expr: &Expr, state: [f64; 2]) -> Result<Real, Cause> {
    expr.substituted(&state.map(|x| Expr::constant(rational_of(x)))).fixed_value().map_err(|error| error.cause())
}

/// Gives the number of values that it could compare.
#[track_caller]
fn check_discrete(exprs: &[Expr], range: Interval, states: &[[f64; 2]]) -> usize {
    let graph = Graph::default();
    let mut numbers = Numbers::discrete(&graph, [0, 1].map(|row| (graph.input(row), range)));
    let lowered: Vec<Number> = exprs.iter().map(|expr| numbers.lower(expr)).collect();
    let outputs: Vec<Float> = lowered.iter().flat_map(|number| [number.float(), number.fault]).collect();
    let (results, mut compared) = (evaluated(&graph, &outputs, states), 0);
    for (k, (expr, number)) in exprs.iter().zip(&lowered).enumerate() {
        for (lane, &state) in states.iter().enumerate() {
            let exact = exactly(expr, state);
            for [value, fault] in results.iter().map(|rows| [rows[2 * k][lane], rows[2 * k + 1][lane]]) {
                let is_right = match &exact {
                    Err(Cause::Undefined) => fault.is_nan(),
                    Ok(x) if x.is_zero() => fault == 0.0 && value == 0.0 && number.range.contains(0.0),
                    Ok(x) if x.interval().relative_width() < 1e-12 && (1e-100..1e100).contains(&x.estimate().abs()) => {
                        let near = Interval::point(value) * Interval::new(1.0 - 1e-8, 1.0 + 1e-8);
                        let meets_range = near.lo() <= number.range.hi() && number.range.lo() <= near.hi();
                        fault == 0.0 && near.contains(x.estimate()) && meets_range
                    }
                    _ => continue,
                };
                let written = || expr.written(&|index| ["x", "y"][index].to_owned(), 1000).unwrap();
                assert!(is_right, "{} at {state:?} is {exact:?}, not {value} with the fault {fault}", written());
                compared += 1;
            }
        }
    }
    compared
}

#[test]
fn discrete_values_zeros_and_faults_match_exact_evaluation() {
    let (mut rng, mut compared) = (Rng::with_seed(1), 0);
    for round in 0..40 {
        let range = [Interval::new(0.0, 6.0), Interval::new(-MAX_COUNT, MAX_COUNT)][round % 2];
        let least = range.lo().max(-4.0) as i32;
        let states: Vec<_> = (0..LANES).map(|_| [(); 2].map(|()| f64::from(rng.i32(least..=6)))).collect();
        compared += check_discrete(&(0..100).map(|_| random_expr(&mut rng, 3)).collect::<Vec<_>>(), range, &states);
    }
    assert!(compared > 100_000);
}

#[test]
fn counts_whose_products_are_rounded_still_decide_exactly() {
    let (x, y, number) = (|| variable(0), || variable(1), |n: i64| Expr::constant(n));
    let exprs = [
        x() * x() - (y() + number(1)) * (y() - number(1)),
        (x() * x()).is(Comparison::Greater, (y() + number(1)) * (y() - number(1))),
        (number(1_103_515_245) * x() + number(12_345)).binary(Binary::Mod, number(1 << 31), Span::default()),
        fraction(3, 10) * x() - fraction(1, 10) * y(),
    ];
    let states = [[987_654_321_987.0; 2], [333_333_333_333_333.0, 999_999_999_999_999.0]];
    assert!(check_discrete(&exprs, Interval::new(0.0, MAX_COUNT), &states) >= 16);
}

#[test]
fn gradients_match_exact_derivatives() {
    let (mut rng, mut compared) = (Rng::with_seed(2), 0);
    for _ in 0..10 {
        let (graph, states) = (Graph::default(), [(); 5].map(|()| [(); 2].map(|()| 4.0 * rng.f64() - 2.0)));
        let (inputs, exprs) = ([0, 1].map(|row| graph.input(row)), [(); 200].map(|()| random_expr(&mut rng, 3)));
        let mut numbers = Numbers::real(&graph, &inputs);
        let outputs: Vec<Float> = exprs.iter().flat_map(|expr| numbers.lower(expr).float().gradient(&inputs)).collect();
        let results = evaluated(&graph, &outputs, &states);
        for (k, (lane, &state)) in (0..outputs.len()).flat_map(|k| states.iter().enumerate().map(move |at| (k, at))) {
            let slope = Derivatives::new(k % 2).of(&exprs[k / 2]);
            let (Ok(_), Ok(exact)) = (exactly(&exprs[k / 2], state), exactly(&slope, state)) else { continue };
            for found in results.iter().map(|rows| rows[k][lane]).filter(|_| !exact.is_zero()) {
                let written = exprs[k / 2].written(&|index| ["x", "y"][index].to_owned(), 1000).unwrap();
                assert!(
                    (found - exact.estimate()).abs() <= 1e-9 * (1.0 + found.abs()),
                    "{written} at {state:?}: {found}, not {exact}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 3000);
}
