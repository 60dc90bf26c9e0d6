//! All the derivatives of a node in one backward sweep, whatever the number of variables.

use super::graph::{Float, Op};
use crate::jit::kernels::Function;

impl<'g> Float<'g> {
    /// At a corner, the slope of one side.
    pub fn gradient(self, variables: &[Float<'g>]) -> Vec<Float<'g>> {
        let graph = self.graph;
        let mut is_variable = vec![false; graph.len()];
        variables.iter().for_each(|variable| is_variable[variable.id] = true);
        // For each node: the slope of `self` in it, and whether it lies in a branch that a lane may not take.
        let mut slopes = vec![(graph.constant(0.0), false); graph.len()];
        slopes[self.id].0 = graph.constant(1.0);
        for id in (0..=self.id).rev().filter(|&id| !is_variable[id]) {
            let (node, (slope, is_in_branch)) = (graph.at(id), slopes[id]);
            if slope.is_zero() {
                continue;
            }
            let is_branching = matches!(node.op(), Op::Select | Op::Min | Op::Max);
            for (k, part) in node.pulled_back(slope) {
                // In a branch that is not taken, a factor may have no value.
                let is_at_risk = is_in_branch && !is_branching && node.op() != Op::Add;
                let part = if is_at_risk { slope.equals(0.0).select(0.0, part) } else { part };
                let (total, flag) = &mut slopes[node.arg(k).id];
                (*total, *flag) = (*total + part, *flag || is_in_branch || is_branching);
            }
        }
        variables.iter().map(|variable| slopes[variable.id].0).collect()
    }

    /// What a slope in this node adds to those in its arguments.
    fn pulled_back(self, slope: Float<'g>) -> Vec<(usize, Float<'g>)> {
        let arg = |k: usize| self.arg(k);
        let either = |mask: Float<'g>, k: usize| vec![(k, mask.select(slope, 0.0)), (k + 1, mask.select(0.0, slope))];
        let only = |part: Float<'g>| vec![(0, part)];
        match self.op() {
            Op::Add => vec![(0, slope), (1, slope)],
            Op::Mul if arg(0).id == arg(1).id => only(slope * arg(0) * 2.0),
            Op::Mul => vec![(0, slope * arg(1)), (1, slope * arg(0))],
            Op::Div => vec![(0, slope / arg(1)), (1, -(slope / arg(1)) * self)],
            Op::Min => either(arg(0).below(arg(1)), 0),
            Op::Max => either(arg(0).above(arg(1)), 0),
            Op::Select => either(arg(0), 1),
            Op::Abs => only(arg(0).below(0.0).select(-slope, arg(0).above(0.0).select(slope, 0.0))),
            // The floor gives a norm the slope 0 at the origin, where this would be 0 / 0.
            Op::Sqrt => only(slope / self.max(1e-150) * 0.5),
            Op::Function(Function::Exp) => only(slope * self),
            Op::Function(Function::Expm1) => only(slope * (self + 1.0)),
            Op::Function(Function::Log) => only(slope / arg(0)),
            Op::Function(Function::Log1p) => only(slope / (arg(0) + 1.0)),
            Op::Function(Function::Sin) => only(slope * arg(0).apply(Function::Cos)),
            Op::Function(Function::Cos) => only(-slope * arg(0).apply(Function::Sin)),
            Op::Function(Function::Tanh) => only(slope * (-self * self + 1.0)),
            Op::Function(Function::Atan) => only(slope / (arg(0) * arg(0) + 1.0)),
            Op::Function(Function::Softplus) => only(slope * arg(0).apply(Function::Logistic)),
            Op::Function(Function::Logistic) => only(slope * self * (-self + 1.0)),
            // No derivative is known, and this makes a path that needs one fail.
            Op::Custom(_) => vec![(2, slope * f64::NAN)],
            _ => Vec::new(),
        }
    }
}
