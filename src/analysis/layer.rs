//! How each folder's result reaches those below it.

/// Lets a result answer all that the one in its field `below` does, and so all down to the program.
macro_rules! builds_on {
    ($upper:ident, $lower:ident) => {
        impl<'a> std::ops::Deref for $upper<'a> {
            type Target = $lower<'a>;

            // Debug builds would make a call for each layer.
            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &self.below
            }
        }
    };
}
pub(super) use builds_on;
