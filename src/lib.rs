pub mod algebra;
pub mod front;
pub mod ir;
pub mod source;
pub mod analysis;
