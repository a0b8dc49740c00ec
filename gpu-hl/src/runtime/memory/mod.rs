//! Device memory, from the driver's blocks up to typed arrays.

mod array;
mod block;
mod buffer;
mod foreign;
mod global;
mod host;
mod mapping;
mod pool;
mod restricted;
mod shape;
mod view;

pub use array::{AnyArray, Array};
pub(super) use block::OwnedSpan;
pub(crate) use block::Span;
pub use buffer::Buffer;
pub use global::Global;
pub use host::HostBuffer;
use mapping::Mapping;
pub use mapping::{HostView, HostViewMut};
pub use pool::{Pool, PoolStats};
pub use restricted::{ReadOnly, WriteOnly};
pub use shape::Order;
pub(super) use shape::Orders;
pub(crate) use shape::Shape;
pub(crate) use view::sealed::Sealed as ViewSealed;
pub use view::{AsView, AsViewMut, View, ViewMut};
