//! Orders the nodes that a routine needs into loops and calls of kernels, and gives rows to those that must be kept.

use super::graph::{Args, Graph, Id, Op};

/// Register allocation takes more than linear time, and a short loop stays in the processor's cache of decoded code.
const MAX_LOOP: usize = 192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Now(usize),
    Next(usize),
    Scratch(usize),
}

/// How a node is computed. A sum may absorb a product, which then needs no instruction of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain(Op),
    Sub,
    MulAdd,
}

pub enum Stage {
    /// Nodes in order, each with where to store it, if anywhere. One that is not computed here is only copied.
    Loop(Vec<(Id, Option<Place>)>),
    Call(Id),
}

impl Stage {
    pub fn as_loop(&self) -> Option<&[(Id, Option<Place>)]> {
        if let Stage::Loop(nodes) = self { Some(nodes) } else { None }
    }
}

pub struct Schedule {
    pub forms: Vec<(Form, Args)>,
    pub stages: Vec<Stage>,
    /// Where a node is, for any later stage. A call's row comes after those of its arguments.
    pub homes: Vec<Option<Place>>,
    pub n_scratch: usize,
}

fn is_call(form: Form) -> bool {
    matches!(form, Form::Plain(Op::Function(_) | Op::Draw(..) | Op::Pick { .. } | Op::Custom(_)))
}

/// For each node, how many of the roots and of the nodes that they need read it.
pub fn count_uses(graph: &Graph, roots: impl IntoIterator<Item = Id>) -> Vec<u32> {
    let nodes = graph.nodes.borrow();
    let mut uses = vec![0; nodes.len()];
    roots.into_iter().for_each(|root| uses[root] += 1);
    for (id, (_, args)) in nodes.iter().enumerate().rev() {
        if uses[id] > 0 {
            args.iter().for_each(|&arg| uses[arg] += 1);
        }
    }
    uses
}

fn form_of(graph: &Graph, id: Id, uses: &[u32], has_fma: bool) -> (Form, Args) {
    let (op, args) = graph.nodes.borrow()[id].clone();
    let absorbing = |k: usize| {
        let (term, other) = (graph.at(args[k]), args[1 - k]);
        match (term.op(), term.factored()) {
            (Op::Mul, (-1.0, negated)) => Some((Form::Sub, Args::from_slice(&[other, negated.id]))),
            (Op::Mul, (factor, _)) if has_fma && (factor != 1.0 || uses[term.id] == 1) => {
                Some((Form::MulAdd, Args::from_slice(&[term.arg(0).id, term.arg(1).id, other])))
            }
            _ => None,
        }
    };
    let fused = (op == Op::Add && uses[id] > 0).then(|| absorbing(1).or_else(|| absorbing(0))).flatten();
    fused.unwrap_or((Form::Plain(op), args))
}

impl Schedule {
    pub fn new(graph: &Graph, outputs: &[(usize, Id)], has_fma: bool) -> Schedule {
        let uses = count_uses(graph, outputs.iter().map(|&(_, id)| id));
        let forms: Vec<_> = (0..uses.len()).map(|id| form_of(graph, id, &uses, has_fma)).collect();
        // Calls that wait for equally many others are made together, so that there are few loops between them.
        let mut depths = vec![0; forms.len()];
        for (id, (form, args)) in forms.iter().enumerate() {
            depths[id] = args.iter().map(|&arg| depths[arg]).max().unwrap_or(0) + usize::from(is_call(*form));
        }
        let mut calls: Vec<Id> = (0..forms.len()).filter(|&id| uses[id] > 0 && is_call(forms[id].0)).collect();
        calls.sort_by_key(|&id| depths[id]);

        let home = |(form, _): &(Form, Args)| {
            if let Form::Plain(Op::Input(row)) = *form { Some(Place::Now(row)) } else { None }
        };
        let (homes, loops) = (forms.iter().map(home).collect(), vec![None; forms.len()]);
        let schedule = Schedule { forms, stages: Vec::new(), homes, n_scratch: 0 };
        let mut planner = Planner { schedule, uses, loops, is_open: false };
        for together in calls.chunk_by(|&a, &b| depths[a] == depths[b]) {
            for &call in together {
                planner.schedule.forms[call].1.clone().into_iter().for_each(|arg| planner.keep(arg));
            }
            together.iter().for_each(|&call| planner.call(call));
        }
        outputs.iter().for_each(|&(row, id)| planner.output(row, id));
        planner.schedule
    }

    /// Roughly the number of instructions for one lane.
    pub fn size(&self) -> usize {
        const CALL: usize = 8;
        let size = |stage: &Stage| match stage {
            Stage::Loop(nodes) => nodes.len(),
            Stage::Call(id) if matches!(self.forms[*id].0, Form::Plain(Op::Custom(_))) => CALL * CALL,
            Stage::Call(id) => CALL + self.forms[*id].1.len(),
        };
        self.stages.iter().map(size).sum()
    }
}

struct Planner {
    schedule: Schedule,
    uses: Vec<u32>,
    /// For a node of a loop: that stage, and its place there.
    loops: Vec<Option<(usize, usize)>>,
    /// Whether the last stage is a loop with room for more.
    is_open: bool,
}

impl Planner {
    fn scratch(&mut self) -> Place {
        self.schedule.n_scratch += 1;
        Place::Scratch(self.schedule.n_scratch - 1)
    }

    fn call(&mut self, id: Id) {
        self.schedule.homes[id] = Some(self.scratch());
        if matches!(self.schedule.forms[id].0, Form::Plain(Op::Pick { .. })) {
            self.scratch();
        }
        self.schedule.stages.push(Stage::Call(id));
        self.is_open = false;
    }

    fn output(&mut self, row: usize, id: Id) {
        self.compute(id);
        match self.schedule.homes[id] {
            None if self.loops[id].is_some() => self.store(id, Place::Next(row)),
            _ => _ = self.append(id, Some(Place::Next(row))),
        }
    }

    /// Sees that a node will be in some row.
    fn keep(&mut self, id: Id) {
        self.compute(id);
        if self.schedule.homes[id].is_none() {
            if self.loops[id].is_none() {
                self.loops[id] = Some(self.append(id, None));
            }
            let place = self.scratch();
            self.store(id, place);
        }
    }

    fn store(&mut self, id: Id, place: Place) {
        let (stage, position) = self.loops[id].expect("the node is in a loop");
        let Stage::Loop(nodes) = &mut self.schedule.stages[stage] else { unreachable!("that stage is a loop") };
        (nodes[position].1, self.schedule.homes[id]) = (Some(place), Some(place));
    }

    /// Puts a node in a loop as late as it can, just after its arguments, so that few values wait in registers.
    fn compute(&mut self, root: Id) {
        let mut pending = vec![(root, false)];
        while let Some((id, is_ready)) = pending.pop() {
            let (form, args) = self.schedule.forms[id].clone();
            match form {
                _ if self.schedule.homes[id].is_some() || self.loops[id].is_some() => {}
                Form::Plain(Op::Constant(_)) => {}
                Form::Plain(Op::Total) => {
                    let Some(Place::Scratch(row)) = self.schedule.homes[args[0]] else {
                        unreachable!("the pick has been made")
                    };
                    self.schedule.homes[id] = Some(Place::Scratch(row + 1));
                }
                _ if !is_ready => {
                    pending.push((id, true));
                    pending.extend(args.iter().rev().map(|&arg| (arg, false)));
                }
                _ => {
                    // In one loop, many lookups would wait for their index, and keep the next lanes from starting.
                    if matches!(form, Form::Plain(Op::Lookup(_)))
                        && self.uses[args[0]] > 4
                        && self.is_in_last_loop(args[0])
                    {
                        self.is_open = false;
                    }
                    let (stage, position) = self.append(id, None);
                    self.loops[id] = Some((stage, position));
                    for arg in args {
                        if self.schedule.homes[arg].is_none() && self.loops[arg].is_some_and(|(own, _)| own != stage) {
                            let place = self.scratch();
                            self.store(arg, place);
                        }
                    }
                }
            }
        }
    }

    fn is_in_last_loop(&self, id: Id) -> bool {
        self.loops[id].is_some_and(|(stage, _)| stage + 1 == self.schedule.stages.len())
    }

    fn append(&mut self, id: Id, place: Option<Place>) -> (usize, usize) {
        let stages = &mut self.schedule.stages;
        if !self.is_open {
            stages.push(Stage::Loop(Vec::new()));
        }
        let stage = stages.len() - 1;
        let Stage::Loop(nodes) = &mut stages[stage] else { unreachable!("an open stage is a loop") };
        nodes.push((id, place));
        self.is_open = nodes.len() < MAX_LOOP;
        (stage, nodes.len() - 1)
    }
}
