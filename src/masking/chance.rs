//! Where a masked value's choices come from: HMAC-SHA-256 of a secret, or a keyed permutation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hmac::{Hmac, KeyInit, Mac};
use num_bigint::BigUint;
use num_integer::Integer;
use sha2::Sha256;

use super::Unfit;
use super::cipher::Cipher;
use crate::flow::locked;

type Keyed = Hmac<Sha256>;

fn keyed(key: &[u8]) -> Keyed {
    Keyed::new_from_slice(key).expect("a key may have any length")
}

/// Each part goes in with its length, so that no two lists are the same bytes.
fn digest(key: &Keyed, parts: &[&[u8]]) -> [u8; 32] {
    let each = parts
        .iter()
        .fold(key.clone(), |mac, part| mac.chain_update((part.len() as u64).to_be_bytes()).chain_update(part));
    each.finalize().into_bytes().into()
}

/// A secret, for one domain of values.
pub struct Key {
    mac: Keyed,
    cipher: Cipher,
    /// For each size that is too small for the cipher, what follows each number in one cycle through them all.
    cycles: Mutex<HashMap<u32, Arc<[u32]>>>,
}

impl Key {
    pub fn new(secret: &[u8], domain: &str) -> Self {
        let derived = |purpose: &[u8]| digest(&keyed(secret), &[purpose, domain.as_bytes()]);
        Self { mac: keyed(&derived(b"draws")), cipher: Cipher::new(&derived(b"cipher")), cycles: Mutex::default() }
    }

    pub fn digest(&self, parts: &[&[u8]]) -> [u8; 32] {
        digest(&self.mac, parts)
    }

    /// The same parts give the same draws.
    pub fn draws(&self, parts: &[&[u8]]) -> Draws<'_> {
        Draws { key: self, seed: self.digest(parts), pool: Vec::new(), taken: 0 }
    }

    fn cycle(&self, size: u32) -> Arc<[u32]> {
        const MOST_KEPT: usize = 64;
        let mut cycles = locked(&self.cycles);
        if cycles.len() >= MOST_KEPT && !cycles.contains_key(&size) {
            cycles.retain(|size, _| *size < Cipher::LEAST / 10);
        }
        // Sattolo's shuffle, in which no number stays where it is.
        let shuffled = || {
            let (mut next, mut draws) = (Vec::from_iter(0..size), self.draws(&[b"cycle", &size.to_be_bytes()]));
            (1..size as usize).rev().for_each(|at| next.swap(at, draws.below(at as u128) as usize));
            next.into()
        };
        cycles.entry(size).or_insert_with(shuffled).clone()
    }

    fn permute(&self, digits: &mut [u32], radices: &[u32]) {
        let size: BigUint = radices.iter().copied().product();
        let number = digits.iter().zip(radices).fold(BigUint::ZERO, |number, (digit, radix)| number * *radix + *digit);
        let small = |number: &BigUint| number.iter_u32_digits().next().unwrap_or(0);
        let mut number = match size < Cipher::LEAST.into() {
            true => self.cycle(small(&size))[small(&number) as usize].into(),
            false => self.cipher.permuted(number, &size),
        };
        for (digit, radix) in digits.iter_mut().zip(radices).rev() {
            let (rest, own) = number.div_rem(&(*radix).into());
            (number, *digit) = (rest, small(&own));
        }
    }
}

pub struct Draws<'a> {
    key: &'a Key,
    seed: [u8; 32],
    pool: Vec<u128>,
    taken: u64,
}

impl Draws<'_> {
    /// From 0 to below `count`, which is not 0.
    pub fn below(&mut self, count: u128) -> u128 {
        if self.pool.is_empty() {
            self.taken += 1;
            let bytes = self.key.digest(&[&self.seed, &self.taken.to_be_bytes()]);
            self.pool.extend(bytes.as_chunks().0.iter().map(|half| u128::from_be_bytes(*half)));
        }
        self.pool.pop().unwrap_or_default() % count
    }

    pub fn letters(&mut self, count: usize) -> String {
        (0..count).map(|_| char::from(b'a' + self.below(26) as u8)).collect()
    }
}

/// How one value is to be masked.
pub struct Chance<'a> {
    pub draws: Draws<'a>,
    /// Different values must give different results, and the same value the same.
    pub is_one_to_one: bool,
}

impl Chance<'_> {
    /// Changes the digits, each below its radix, to others that are `accepted`. One to one, those that it starts from must be.
    pub fn scramble(
        &mut self,
        digits: &mut [u32],
        radices: &[u32],
        is_accepted: impl Fn(&[u32]) -> bool,
    ) -> Result<(), Unfit> {
        const MOST_TRIES: usize = 10_000;
        let own = digits.to_vec();
        for _ in 0..MOST_TRIES {
            match self.is_one_to_one {
                true => self.draws.key.permute(digits, radices),
                false => digits
                    .iter_mut()
                    .zip(radices)
                    .for_each(|(digit, radix)| *digit = self.draws.below((*radix).into()) as u32),
            }
            // The cipher leaves a value as it is at most once in a million, and no other value could take its place.
            let may_stay = || {
                self.is_one_to_one
                    && radices.iter().fold(1_u32, |size, radix| size.saturating_mul(*radix)) >= Cipher::LEAST
            };
            if is_accepted(digits) && (*digits != own || may_stay()) {
                return Ok(());
            }
        }
        Err("no other value has its shape")
    }
}
