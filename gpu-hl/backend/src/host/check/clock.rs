//! Vector clocks that share their structure.
//!
//! After a look-back a lane knows of every earlier group, and of nearly the same ones as its
//! neighbours. So a clock is a persistent Patricia tree (Okasaki and Gill, "Fast Mergeable Integer
//! Maps"), and joining two costs only their difference.

use std::cell::{Ref, RefCell};
use std::sync::Arc;

/// For each party, a time before which all its accesses are known to have happened.
#[derive(Clone, Default)]
pub(super) struct Clock(Option<Arc<Node>>);

/// The parties whose numbers differ from `party` only in their lowest `span` bits.
struct Node {
    party: u64,
    span: u32,
    content: Content,
}

enum Content {
    Time(u32),
    Halves([Arc<Node>; 2]),
}

impl Clock {
    /// The top bit of `party` is clear.
    pub(super) fn of(party: u64, time: u32) -> Self {
        Self((time > 0).then(|| {
            Arc::new(Node {
                party,
                span: 0,
                content: Content::Time(time),
            })
        }))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn time(&self, party: u64) -> u32 {
        let mut next = self.0.as_ref();
        while let Some(node) = next.filter(|node| node.holds(party)) {
            match &node.content {
                Content::Time(time) => return *time,
                Content::Halves(halves) => next = Some(&halves[node.half(party)]),
            }
        }
        0
    }

    /// Takes the later time for each party.
    pub(super) fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(
                self.0
                    .as_ref()
                    .map_or_else(|| other.clone(), |own| join(own, other)),
            );
        }
    }
}

/// Clocks that are joined only once the result is asked for. When each lane of a group has looked
/// back along a chain of its own, joining theirs takes as long as all the chains, and seldom does
/// anything after the barrier need it.
#[derive(Clone, Default)]
pub(super) struct Union {
    joined: RefCell<Clock>,
    waiting: RefCell<Vec<Clock>>,
}

impl Union {
    const MOST_WAITING: usize = 4096;

    pub(super) fn add(&mut self, clock: Clock) {
        if !clock.is_empty() {
            self.waiting.get_mut().push(clock);
        }
        if self.waiting.get_mut().len() > Self::MOST_WAITING {
            self.get();
        }
    }

    /// Moves all of `other` here.
    pub(super) fn absorb(&mut self, other: &mut Self) {
        other
            .waiting
            .get_mut()
            .drain(..)
            .chain([other.joined.take()])
            .for_each(|clock| self.add(clock));
    }

    pub(super) fn get(&self) -> Ref<'_, Clock> {
        self.waiting
            .borrow_mut()
            .drain(..)
            .for_each(|clock| self.joined.borrow_mut().join(&clock));
        self.joined.borrow()
    }
}

impl Node {
    fn holds(&self, party: u64) -> bool {
        (self.party ^ party) >> self.span == 0
    }

    fn half(&self, party: u64) -> usize {
        (party >> (self.span - 1) & 1) as usize
    }

    fn has(&self, halves: &[Arc<Self>; 2]) -> bool {
        matches!(&self.content, Content::Halves(own) if own.iter().zip(halves).all(|(x, y)| Arc::ptr_eq(x, y)))
    }
}

fn join(x: &Arc<Node>, y: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(x, y) {
        return x.clone();
    }
    // Of two equal nodes the same one is always kept, so that equal trees come to be shared.
    let (x, y) = if (x.span, Arc::as_ptr(x)) > (y.span, Arc::as_ptr(y)) {
        (x, y)
    } else {
        (y, x)
    };
    if !x.holds(y.party) {
        let halves = if x.party < y.party {
            [x.clone(), y.clone()]
        } else {
            [y.clone(), x.clone()]
        };
        let span = (x.party ^ y.party).ilog2() + 1;
        return Arc::new(Node {
            party: x.party,
            span,
            content: Content::Halves(halves),
        });
    }
    let halves = match (&x.content, &y.content) {
        (Content::Time(own), Content::Time(other)) if own < other => return y.clone(),
        (Content::Time(_), _) => return x.clone(),
        (Content::Halves(own), Content::Halves(other)) if x.span == y.span => {
            [0, 1].map(|n| join(&own[n], &other[n]))
        }
        (Content::Halves(own), _) => [0, 1].map(|n| {
            if n == x.half(y.party) {
                join(&own[n], y)
            } else {
                own[n].clone()
            }
        }),
    };
    match [x, y].into_iter().find(|node| node.has(&halves)) {
        Some(unchanged) => unchanged.clone(),
        None => Arc::new(Node {
            party: x.party,
            span: x.span,
            content: Content::Halves(halves),
        }),
    }
}

#[test]
fn joins_agree_with_plain_vector_clocks() {
    const PARTIES: usize = 40;
    let party = |n: usize| (n * n * n) as u64;
    let mut clocks = vec![(Clock::default(), [0; PARTIES]); 7];
    for step in 0..3000usize {
        let random = step.wrapping_mul(0x9e37_79b9) >> 7;
        let n = random % PARTIES;
        let time = (random % 101 + step / 10) as u32;
        let (other, times) = match step % 3 {
            0 => clocks[random / 7 % 7].clone(),
            _ => (
                Clock::of(party(n), time),
                std::array::from_fn(|at| if at == n { time } else { 0 }),
            ),
        };
        let (clock, plain) = &mut clocks[random % 7];
        clock.join(&other);
        *plain = std::array::from_fn(|at| plain[at].max(times[at]));
        assert_eq!(std::array::from_fn(|at| clock.time(party(at))), *plain);
        assert_eq!(clock.time(2), 0);
    }
}
