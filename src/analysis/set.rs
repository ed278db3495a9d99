//! A small ordered set. Most sets of storage have one or two members.

use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Set<T>(SmallVec<[T; 2]>);

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T: Copy + Ord> Set<T> {
    pub fn one(member: T) -> Self {
        Self(SmallVec::from_slice(&[member]))
    }

    pub fn contains(&self, member: T) -> bool {
        self.0.binary_search(&member).is_ok()
    }

    pub fn insert(&mut self, member: T) -> bool {
        self.0.binary_search(&member).map_err(|at| self.0.insert(at, member)).is_err()
    }

    /// Adds the members of `other`, and returns those that were new.
    pub fn absorb(&mut self, other: &Self) -> Self {
        let new: SmallVec<[T; 2]> = other.iter().filter(|&member| !self.contains(member)).collect();
        if !new.is_empty() {
            self.0.extend_from_slice(&new);
            self.0.sort();
        }
        Self(new)
    }

    pub fn intersects(&self, other: &Self) -> bool {
        let (small, large) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        small.iter().any(|member| large.contains(member))
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.iter().all(|member| other.contains(member))
    }

    pub fn iter(&self) -> impl Iterator<Item = T> + '_ {
        self.0.iter().copied()
    }

    pub fn as_slice(&self) -> &[T] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> IntoIterator for Set<T> {
    type Item = T;
    type IntoIter = smallvec::IntoIter<[T; 2]>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<T: Copy + Ord> FromIterator<T> for Set<T> {
    fn from_iter<Members: IntoIterator<Item = T>>(members: Members) -> Self {
        let mut all: SmallVec<[T; 2]> = members.into_iter().collect();
        all.sort();
        all.dedup();
        Self(all)
    }
}
