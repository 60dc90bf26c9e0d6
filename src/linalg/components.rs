//! Communicating classes: the strongly connected components of a graph.

use super::Graph;

#[derive(Debug)]
pub struct Components {
    of_state: Vec<u32>,
    /// Row k lists the states of component k, in increasing order.
    members: Graph,
    closed: Vec<usize>,
}

impl Components {
    /// Every state must be reachable from state 0.
    pub fn new(graph: &Graph) -> Components {
        Components::numbered(graph, if all_return(graph) { (vec![0; graph.n_states()], 1) } else { tarjan(graph) })
    }

    /// For a graph that may be in several pieces.
    pub fn of_any(graph: &Graph) -> Components {
        Components::numbered(graph, tarjan(graph))
    }

    fn numbered(graph: &Graph, (of_state, count): (Vec<u32>, usize)) -> Components {
        let n = graph.n_states();
        let mut is_closed = vec![true; count];
        if count > 1 {
            let leaving = graph.pairs().filter(|&(x, y)| of_state[x] != of_state[y]);
            leaving.for_each(|(x, _)| is_closed[of_state[x] as usize] = false);
        }
        let members = Graph::from_pairs(count, (0..n).map(|x| (of_state[x] as usize, x)));
        Components { of_state, members, closed: (0..count).filter(|&k| is_closed[k]).collect() }
    }

    pub fn count(&self) -> usize {
        self.members.n_states()
    }

    #[inline]
    pub fn of(&self, x: usize) -> usize {
        self.of_state[x] as usize
    }

    pub fn members(&self, component: usize) -> &[u32] {
        self.members.targets(component)
    }

    /// The components that no edge leaves.
    pub fn closed(&self) -> &[usize] {
        &self.closed
    }
}

/// Whether a few sweeps show that every state leads back to state 0. That is usual, and far cheaper than a search.
fn all_return(graph: &Graph) -> bool {
    let mut returns = vec![false; graph.n_states()];
    returns[0] = true;
    let mut pending: Vec<u32> = (1..graph.n_states() as u32).collect();
    for _ in 0..12 {
        pending.retain(|&x| {
            returns[x as usize] = graph.targets(x as usize).iter().any(|&y| returns[y as usize]);
            !returns[x as usize]
        });
        pending.reverse();
    }
    pending.is_empty()
}

/// Tarjan's search, without recursion. Gives each state's component, and their number.
fn tarjan(graph: &Graph) -> (Vec<u32>, usize) {
    const NONE: u32 = u32::MAX;
    let n = graph.n_states();
    let (mut component, mut low) = (vec![NONE; n], vec![NONE; n]);
    let (mut open, mut count) = (Vec::new(), 0);
    // Each frame is a state, its place in `open`, and its next edge.
    let mut frames: Vec<(u32, u32, u32)> = Vec::new();
    let mut roots = 0..n;
    loop {
        let Some((x, place, edge)) = frames.pop() else {
            let Some(root) = roots.find(|&x| low[x] == NONE) else { return (component, count as usize) };
            low[root] = 0;
            frames.push((root as u32, 0, graph.row(root).start as u32));
            open.push(root as u32);
            continue;
        };
        let state = x as usize;
        let mut unseen = None;
        for edge in edge as usize..graph.row(state).end {
            let y = graph.target(edge);
            if low[y] == NONE {
                unseen = Some((edge, y));
                break;
            }
            if component[y] == NONE {
                low[state] = low[state].min(low[y]);
            }
        }
        if let Some((edge, y)) = unseen {
            low[y] = open.len() as u32;
            frames.extend([(x, place, edge as u32), (y as u32, low[y], graph.row(y).start as u32)]);
            open.push(y as u32);
        } else if low[state] == place {
            open.drain(place as usize..).for_each(|member| component[member as usize] = count);
            count += 1;
        }
    }
}
