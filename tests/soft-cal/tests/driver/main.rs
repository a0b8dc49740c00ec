//! Tests soft-cal as a program sees it: a shared library, opened through `cal-sys`.

/// Calls a function of a table.
macro_rules! call {
    ($call:expr) => {
        // SAFETY: the tests pass only null, or pointers to live values of the sizes that they
        // state.
        unsafe { $call }.expect("soft-cal has every function")
    };
}

/// The same for a call that must succeed.
macro_rules! ok {
    ($call:expr) => {
        assert_eq!(call!($call), cal_sys::CALresult::CAL_RESULT_OK)
    };
}

mod api;
mod arithmetic;
mod flow;
mod harness;
mod memory;
mod reader;
mod textures;
