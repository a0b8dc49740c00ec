//! Prices a European call option from random prices at its expiry, a year from now.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::Random;

const DRAWS: usize = 200_000;
const SPOT: f32 = 100.0;
const STRIKE: f32 = 100.0;
const RATE: f32 = 0.05;
const VOLATILITY: f32 = 0.2;
/// What the formula of Black and Scholes gives.
const EXACT_PRICE: f32 = 10.4506;

fn main() -> Result<()> {
    let stream = Device::best()?.stream()?;

    // The random numbers are drawn where they are used, so they take no memory.
    let noise = Random::new(&stream, 1).normal::<f32>([DRAWS]);
    let drift = RATE - VOLATILITY * VOLATILITY / 2.0;
    let prices = SPOT * (drift + VOLATILITY * noise).exp();
    let payoffs = (prices - STRIKE).maximum(0.0) * (-RATE).exp();

    let price = payoffs.mean(..).item()?;
    let error = payoffs.std(..).item()? / (DRAWS as f32).sqrt();
    ensure!(
        (price - EXACT_PRICE).abs() < 4.0 * error,
        "the price is {price}, not {EXACT_PRICE}"
    );
    println!("ok: the price is {price:.3} ± {error:.3}, and the formula gives {EXACT_PRICE}");
    Ok(())
}
