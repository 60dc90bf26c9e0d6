//! Directed graphs in compressed rows, with and without rates.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::context::checkpoint;

/// Edges are numbered row by row. Parallel edges and self-loops are allowed.
#[derive(Debug)]
pub struct Graph {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

/// Makes a [`Graph`] one row at a time.
pub struct GraphBuilder(Graph);

impl Default for GraphBuilder {
    fn default() -> Self {
        GraphBuilder::with_capacity(0, 0)
    }
}

impl GraphBuilder {
    pub fn with_capacity(n_states: usize, n_edges: usize) -> Self {
        let mut starts = Vec::with_capacity(n_states + 1);
        starts.push(0);
        GraphBuilder(Graph { starts, targets: Vec::with_capacity(n_edges) })
    }

    #[inline]
    pub fn push(&mut self, target: usize) {
        self.0.targets.push(target as u32);
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.0.starts.push(u32::try_from(self.0.targets.len()).expect("the number of edges was limited"));
    }

    pub fn n_edges(&self) -> usize {
        self.0.targets.len()
    }

    pub fn finish(self) -> Graph {
        self.0
    }
}

impl Graph {
    /// Groups `(source, target)` pairs into rows, keeping their order.
    pub fn from_pairs(n_states: usize, pairs: impl Iterator<Item = (usize, usize)> + Clone) -> Graph {
        Graph::from_labelled_pairs(n_states, pairs, |_| ()).0
    }

    /// Also gives each edge the label of its place among the pairs.
    fn from_labelled_pairs<T: Copy + Default>(
        n_states: usize,
        pairs: impl Iterator<Item = (usize, usize)> + Clone,
        label: impl Fn(usize) -> T,
    ) -> (Graph, Vec<T>) {
        let mut starts = vec![0u32; n_states + 2];
        pairs.clone().for_each(|(source, _)| starts[source + 2] += 1);
        for x in 2..starts.len() {
            starts[x] += starts[x - 1];
        }
        let n_edges = starts[n_states + 1] as usize;
        let (mut targets, mut labels) = (vec![0; n_edges], vec![T::default(); n_edges]);
        pairs.enumerate().for_each(|(place, (source, target))| {
            let edge = starts[source + 1] as usize;
            (targets[edge], labels[edge]) = (target as u32, label(place));
            starts[source + 1] += 1;
        });
        starts.pop();
        (Graph { starts, targets }, labels)
    }

    #[inline]
    pub fn n_states(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn n_edges(&self) -> usize {
        self.targets.len()
    }

    /// The edges that leave `x`.
    #[inline(always)]
    pub fn row(&self, x: usize) -> Range<usize> {
        self.starts[x] as usize..self.starts[x + 1] as usize
    }

    /// The edges that leave a stretch of states.
    pub fn rows(&self, states: Range<usize>) -> Range<usize> {
        self.starts[states.start] as usize..self.starts[states.end] as usize
    }

    #[inline(always)]
    pub fn target(&self, edge: usize) -> usize {
        self.targets[edge] as usize
    }

    #[inline(always)]
    pub fn targets(&self, x: usize) -> &[u32] {
        &self.targets[self.row(x)]
    }

    /// The edges that leave `x`, each with its target.
    #[inline(always)]
    pub fn edges(&self, x: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.row(x).zip(self.targets(x).iter().map(|&y| y as usize))
    }

    /// The source and target of every edge, in order.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..self.n_states()).flat_map(|x| self.targets(x).iter().map(move |&y| (x, y as usize)))
    }

    /// The graph with its edges turned round.
    pub fn reversed(&self) -> Graph {
        Graph::from_pairs(self.n_states(), self.pairs().map(|(x, y)| (y, x)))
    }

    /// The same, with a label that each edge takes along.
    pub fn reversed_with(&self, labels: &[u32]) -> (Graph, Vec<u32>) {
        Graph::from_labelled_pairs(self.n_states(), self.pairs().map(|(x, y)| (y, x)), |edge| labels[edge])
    }

    /// The graph on `states`, numbered in that order, and the `label` of each edge that it keeps. `place` renumbers the
    /// target of an edge, or drops it.
    pub fn restricted<T>(
        &self,
        states: &[u32],
        place: impl Fn(usize, usize) -> Option<usize>,
        label: impl Fn(usize) -> T,
    ) -> (Graph, Vec<T>) {
        let (mut graph, mut labels) = (GraphBuilder::default(), Vec::new());
        for &x in states {
            for (edge, y) in self.edges(x as usize) {
                if let Some(target) = place(x as usize, y) {
                    graph.push(target);
                    labels.push(label(edge));
                }
            }
            graph.end_row();
        }
        (graph.finish(), labels)
    }

    /// The states that can be reached from `start`, nearest first.
    pub fn breadth_first(&self, start: usize) -> Vec<u32> {
        let (mut order, mut is_found) = (Vec::with_capacity(self.n_states()), vec![false; self.n_states()]);
        order.push(start as u32);
        is_found[start] = true;
        let mut next = 0;
        while let Some(&x) = order.get(next) {
            order.extend(
                self.targets(x as usize).iter().filter(|&&y| !std::mem::replace(&mut is_found[y as usize], true)),
            );
            next += 1;
        }
        order
    }

    /// Stretches of states with enough edges to be worth a task each. They do not depend on the number of threads.
    pub fn chunks(&self) -> Vec<Range<usize>> {
        const EDGES_PER_TASK: usize = 1 << 15;
        let n = self.n_states();
        let size = n.div_ceil((self.n_edges() + n) / EDGES_PER_TASK + 1);
        (0..n).step_by(size.max(1)).map(|start| start..n.min(start + size)).collect()
    }

    /// Sets `out[x]` to `value(x)` for every state, on all threads.
    #[inline]
    pub fn fill_rows<T: Send>(&self, out: &mut [T], value: impl Fn(usize) -> T + Sync) {
        checkpoint();
        let size = self.chunks()[0].len();
        let fill = |(k, chunk): (usize, &mut [T])| fill_chunk(k * size, chunk, &value);
        if size == out.len() { fill((0, out)) } else { out.par_chunks_mut(size).enumerate().for_each(fill) }
    }

    /// [`map_rows`], where each state also fills its own part of `edges`.
    #[inline]
    pub fn map_rows_and_edges<T: Send, E: Send>(
        &self,
        mut edges: &mut [E],
        value: impl Fn(usize, &mut [E]) -> T + Sync,
    ) -> Vec<T> {
        checkpoint();
        let part = |rows: Range<usize>| {
            (edges.split_off_mut(..self.rows(rows.clone()).len()).expect("there is a slot for each edge"), rows)
        };
        let parts: Vec<_> = self.chunks().into_iter().map(part).collect();
        let fill = |(edges, rows): (&mut [E], Range<usize>)| map_chunk(self, rows, edges, &value);
        let mut parts = parts.into_par_iter().map(fill).collect::<Vec<_>>().into_iter();
        let mut all = parts.next().unwrap_or_default();
        parts.for_each(|part| all.extend(part));
        all
    }

    /// The sum of `values[edge] * v[target]` over the edges that leave `x`.
    #[inline(always)]
    pub fn gather(&self, x: usize, values: &[f64], v: &[f64]) -> f64 {
        let ((targets, last_target), (values, last_value)) =
            (self.targets(x).as_chunks::<2>(), values[self.row(x)].as_chunks::<2>());
        let mut sums = [0.0; 2];
        for (y, value) in targets.iter().zip(values) {
            sums = [sums[0] + value[0] * v[y[0] as usize], sums[1] + value[1] * v[y[1] as usize]];
        }
        if let ([y], [value]) = (last_target, last_value) {
            sums[0] += value * v[*y as usize];
        }
        sums[0] + sums[1]
    }

    /// The most times that [`Graph::fold_rows`] combines one value with others.
    pub fn fold_depth(&self) -> usize {
        let chunks = self.chunks();
        chunks[0].len() + chunks.len()
    }

    /// Combines `value(x)` over all states, on all threads and in a fixed order.
    #[inline]
    pub fn fold_rows<T: Copy + Send + Sync>(
        &self,
        identity: T,
        value: impl Fn(usize) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        checkpoint();
        let parts: Vec<T> =
            self.chunks().into_par_iter().map(|rows| fold_chunk(rows, identity, &value, &combine)).collect();
        parts.into_iter().fold(identity, &combine)
    }
}

/// The vector of `value(x)` over the states of `graph`, computed on all threads.
#[inline]
pub fn map_rows<T: Clone + Default + Send>(graph: &Graph, value: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let mut out = vec![T::default(); graph.n_states()];
    graph.fill_rows(&mut out, value);
    out
}

// Double-double arithmetic needs a fused multiply-add, which baseline x86-64 lacks.
#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
fn fill_chunk<T, F: Fn(usize) -> T>(first: usize, out: &mut [T], value: &F) {
    for (k, slot) in out.iter_mut().enumerate() {
        *slot = value(first + k);
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
fn map_chunk<T, E, F: Fn(usize, &mut [E]) -> T>(
    graph: &Graph,
    rows: Range<usize>,
    mut edges: &mut [E],
    value: &F,
) -> Vec<T> {
    let mut out = Vec::with_capacity(rows.len());
    for x in rows {
        out.push(value(x, edges.split_off_mut(..graph.row(x).len()).expect("there is a slot for each edge")));
    }
    out
}

#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
fn fold_chunk<T, F: Fn(usize) -> T, C: Fn(T, T) -> T>(rows: Range<usize>, identity: T, value: &F, combine: &C) -> T {
    let mut total = identity;
    for x in rows {
        total = combine(total, value(x));
    }
    total
}

/// A graph with a positive rate, in floats, on each edge.
#[derive(Clone, Debug)]
pub struct Rates {
    pub graph: Arc<Graph>,
    /// Where edges share few rates, the place of each edge's rate in `values`.
    places: Option<Arc<Vec<u32>>>,
    values: Vec<f64>,
}

impl Rates {
    pub fn per_edge(graph: Arc<Graph>, values: Vec<f64>) -> Rates {
        Rates { graph, places: None, values }
    }

    pub fn shared(graph: Arc<Graph>, places: Arc<Vec<u32>>, values: Vec<f64>) -> Rates {
        Rates { graph, places: Some(places), values }
    }

    #[inline(always)]
    pub fn rate(&self, edge: usize) -> f64 {
        self.values[self.places.as_ref().map_or(edge, |places| places[edge] as usize)]
    }

    /// The target and rate of each edge from `x` to another state.
    #[inline(always)]
    pub fn moves(&self, x: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.graph.edges(x).filter(move |&(_, y)| y != x).map(|(edge, y)| (y, self.rate(edge)))
    }

    /// The total rate at which `x` is left.
    #[inline]
    pub fn exit(&self, x: usize) -> f64 {
        self.moves(x).map(|(_, rate)| rate).sum()
    }

    /// (Au)(x), from differences, so that nothing is lost to a large constant in `u`.
    #[inline(always)]
    pub fn drift(&self, u: &[f64], x: usize) -> f64 {
        self.graph.edges(x).map(|(edge, y)| self.rate(edge) * (u[y] - u[x])).sum()
    }
}

/// Other numbers for the states of a graph.
pub struct Numbering {
    /// The old number of each state, and the reverse.
    pub order: Vec<u32>,
    position: Vec<u32>,
}

impl Numbering {
    pub fn new(order: Vec<u32>) -> Numbering {
        let mut position = vec![0u32; order.len()];
        (0..).zip(&order).for_each(|(at, &x)| position[x as usize] = at);
        Numbering { order, position }
    }

    pub fn position(&self, x: usize) -> usize {
        self.position[x] as usize
    }

    /// [`Rates::moves`], in the new numbers.
    #[inline(always)]
    pub fn moves(&self, rates: &Rates, x: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        rates.moves(self.order[x] as usize).map(|(y, rate)| (self.position(y), rate))
    }

    pub fn apply(&self, rates: &Rates) -> Rates {
        let (mut graph, mut values) = (GraphBuilder::default(), Vec::with_capacity(rates.graph.n_edges()));
        for x in 0..self.order.len() {
            for (y, rate) in self.moves(rates, x) {
                graph.push(y);
                values.push(rate);
            }
            graph.end_row();
        }
        Rates::per_edge(Arc::new(graph.finish()), values)
    }
}
