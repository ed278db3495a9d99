//! The bytes that accesses cover, as lists of ranges.

use super::walk::Touch;

/// The most ranges that one access may have.
const MAX_RANGES: usize = 1 << 18;

/// Half-open ranges, in order, with gaps between them.
#[derive(Clone, Debug, Default)]
pub struct Footprint(Vec<(i64, i64)>);

impl Footprint {
    /// What an access covers in the first iteration of the loops down to `depth`.
    pub fn of(touch: &Touch, depth: usize) -> Option<Self> {
        let (mut start, mut length, mut steps) = (touch.address.constant, touch.size, Vec::new());
        for (&slope, &trips) in touch.address.slopes.iter().zip(&touch.trips).skip(depth + 1) {
            start = start.checked_add(slope.checked_mul(trips - 1)?.min(0))?;
            steps.extend((slope != 0).then_some((slope.checked_abs()?, trips)));
        }
        steps.sort_unstable();
        let (mut starts, mut end) = (vec![start], start.checked_add(length)?);
        for (stride, trips) in steps {
            end = end.checked_add(stride * (trips - 1))?;
            if stride <= length {
                length = length.checked_add(stride * (trips - 1))?;
                continue;
            }
            if starts.len().checked_mul(usize::try_from(trips).ok()?)? > MAX_RANGES {
                return None;
            }
            starts = (0..trips).flat_map(|at| starts.iter().map(move |start| start + at * stride)).collect();
        }
        Some(Self::merged(starts.into_iter().map(|start| (start, start + length)).collect()))
    }

    fn merged(mut ranges: Vec<(i64, i64)>) -> Self {
        ranges.sort();
        ranges.dedup_by(|next, last| {
            let joins = next.0 <= last.1;
            last.1 = if joins { last.1.max(next.1) } else { last.1 };
            joins
        });
        Self(ranges)
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::merged([&self.0[..], &other.0].concat())
    }

    pub fn ranges(&self) -> usize {
        self.0.len()
    }

    /// The bytes from its start to its end.
    pub fn span(&self) -> i64 {
        self.0.first().zip(self.0.last()).map_or(0, |(first, last)| last.1.saturating_sub(first.0))
    }

    /// The first of its ranges that ends after an offset.
    fn after(&self, offset: i64) -> Option<&(i64, i64)> {
        self.0.get(self.0.partition_point(|range| range.1 <= offset))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|&(start, end)| self.after(start).is_some_and(|own| own.0 <= start && end <= own.1))
    }

    /// Whether it shares a byte with another that is moved by `shift`.
    pub fn meets(&self, other: &Self, shift: i64) -> bool {
        let moved = |offset: i64| offset.saturating_add(shift);
        other.0.iter().any(|&(start, end)| self.after(moved(start)).is_some_and(|own| own.0 < moved(end)))
    }
}
