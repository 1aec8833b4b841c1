//! Graphs as lists of what each node waits for: their order, their cycles, and running them concurrently.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use futures::StreamExt;
use futures::stream::{self, FuturesUnordered};

use crate::{Fallible, Halt};

/// Steps that have begun hold memory, and the gate lets only a few of them call a provider anyway.
const MOST_BEGUN: usize = 1024;
/// The same for the instances of one block.
const MOST_INSTANCES_BEGUN: usize = 256;

/// Hands out the nodes whose waits are over, lowest first.
struct Frontier {
    followers: Vec<Vec<usize>>,
    unmet: Vec<usize>,
    ready: BinaryHeap<Reverse<usize>>,
}

impl Frontier {
    fn new(waits: &[Vec<usize>]) -> Self {
        let unmet: Vec<usize> = waits.iter().map(Vec::len).collect();
        let ready = (0..waits.len()).filter(|node| unmet[*node] == 0).map(Reverse).collect();
        Self { followers: reversed(waits), unmet, ready }
    }

    fn next(&mut self) -> Option<usize> {
        self.ready.pop().map(|Reverse(node)| node)
    }

    fn complete(&mut self, node: usize) {
        for follower in std::mem::take(&mut self.followers[node]) {
            self.unmet[follower] -= 1;
            if self.unmet[follower] == 0 {
                self.ready.push(Reverse(follower));
            }
        }
    }
}

pub(crate) fn reversed(waits: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut followers = vec![Vec::new(); waits.len()];
    for (node, awaited) in waits.iter().enumerate() {
        awaited.iter().for_each(|earlier| followers[*earlier].push(node));
    }
    followers
}

/// The nodes with each after those it waits for, or else a cycle in which each waits for the next.
pub(crate) fn sorted(waits: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut frontier = Frontier::new(waits);
    let mut order = Vec::with_capacity(waits.len());
    while let Some(node) = frontier.next() {
        frontier.complete(node);
        order.push(node);
    }
    let is_stuck = |node: &usize| frontier.unmet[*node] > 0;
    let mut position_in_trail = vec![None; waits.len()];
    let mut trail = Vec::new();
    let mut next = (0..waits.len()).find(is_stuck);
    while let Some(node) = next {
        if let Some(start) = position_in_trail[node].replace(trail.len()) {
            return Err(trail.split_off(start));
        }
        trail.push(node);
        next = waits[node].iter().copied().find(is_stuck);
    }
    Ok(order)
}

/// Marks the starting nodes and all that can be reached from them.
pub(crate) fn reachable(edges: &[Vec<usize>], from: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    let mut pending: Vec<usize> = from.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            pending.extend(&edges[node]);
        }
    }
    reached
}

/// Runs each step once all that it waits for have succeeded. Returns the halts of those that failed, in the order in
/// which they did. What waits for them has not run.
pub(crate) async fn run(waits: &[Vec<usize>], step: impl AsyncFn(usize) -> Fallible<()>) -> Vec<(usize, Halt)> {
    let (mut frontier, mut halts) = (Frontier::new(waits), Vec::new());
    let mut running = FuturesUnordered::new();
    let step = &step;
    loop {
        while running.len() < MOST_BEGUN
            && let Some(node) = frontier.next()
        {
            running.push(async move { (node, step(node).await) });
        }
        match running.next().await {
            Some((node, Ok(()))) => frontier.complete(node),
            Some((node, Err(halt))) => halts.push((node, halt)),
            None => return halts,
        }
    }
}

/// Like [`run`], for work that is of use only if all of it succeeds.
pub(crate) async fn run_all(waits: &[Vec<usize>], step: impl AsyncFn(usize) -> Fallible<()>) -> Fallible<()> {
    all(run(waits, step).await.into_iter().map(|(_, halt)| Err(halt)))
}

/// Runs `work` on every item.
pub(crate) async fn concurrently<'a, T: 'a>(
    items: impl IntoIterator<Item = &'a T>,
    work: impl AsyncFn(&'a T) -> Fallible<()>,
) -> Fallible<()> {
    let results = stream::iter(items).map(|item| work(item)).buffer_unordered(MOST_INSTANCES_BEGUN);
    results.fold(Ok(()), async |so_far, result| all([so_far, result])).await
}

/// Gathers the halts of all the results.
pub(crate) fn all(results: impl IntoIterator<Item = Fallible<()>>) -> Fallible<()> {
    results.into_iter().filter_map(Result::err).reduce(Halt::and).map_or(Ok(()), Err)
}
