//! Fourier transforms of tensors.

#![allow(dead_code)]

mod axis;
mod bluestein;
mod passes;
