//! The storage behind a function table.
//!
//! Every name is looked up once, when the table is made, so that a call costs one load and one
//! test for null. An absent name stays null and becomes a [`MissingSymbol`] when it is called.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

/// A function was called that the loaded library does not export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MissingSymbol {
    /// The function's name.
    pub name: &'static str,
}

impl fmt::Display for MissingSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name;
        write!(
            f,
            "the loaded library has no function `{name}`; a newer version may have it"
        )
    }
}

impl std::error::Error for MissingSymbol {}

/// The addresses of a fixed list of functions, with whatever keeps them valid.
#[derive(Clone)]
pub struct Symbols {
    addresses: Arc<[*const c_void]>,
    names: &'static [&'static str],
    origin: Arc<str>,
    _owner: Arc<dyn Send + Sync>,
}

// SAFETY: the pointers are addresses of code, which belong to no thread, and are never changed.
unsafe impl Send for Symbols {}
// SAFETY: as for `Send`.
unsafe impl Sync for Symbols {}

impl Symbols {
    /// Asks `lookup` for each of `names`, and keeps it, with all that it owns.
    pub fn new(
        names: &'static [&'static str],
        origin: &str,
        mut lookup: impl FnMut(&str) -> *const c_void + Send + Sync + 'static,
    ) -> Self {
        Self {
            addresses: names.iter().map(|name| lookup(name)).collect(),
            names,
            origin: origin.into(),
            _owner: Arc::new(lookup),
        }
    }

    /// The address of the function at `index` in the list of names.
    ///
    /// # Errors
    /// The function is absent.
    #[inline]
    pub fn get(&self, index: usize) -> Result<*const c_void, MissingSymbol> {
        match self.addresses[index] {
            address if address.is_null() => Err(MissingSymbol {
                name: self.names[index],
            }),
            address => Ok(address),
        }
    }

    /// The address of the function called `name`; null if it is absent or not in the list.
    pub fn address(&self, name: &str) -> *const c_void {
        let index = self.names.iter().position(|known| *known == name);
        index.map_or(std::ptr::null(), |index| self.addresses[index])
    }

    /// Where the functions came from.
    pub fn origin(&self) -> &str {
        &self.origin
    }
}

impl fmt::Debug for Symbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = self.addresses.iter().filter(|a| !a.is_null()).count();
        write!(
            f,
            "{found} of {} functions from {}",
            self.names.len(),
            self.origin
        )
    }
}
