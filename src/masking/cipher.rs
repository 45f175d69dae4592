//! FF1 (NIST SP 800-38G) on a number of any count of bits.

use fpe::ff1::{FF1, NumeralString, Operations};
use num_bigint::BigUint;

pub struct Cipher(FF1<aes::Aes256>);

/// The library's own strings of bits come only in whole bytes, which would make a walk up to 256 times as long.
struct Bits {
    number: BigUint,
    count: usize,
}

fn lowest(number: BigUint, count: usize) -> Bits {
    Bits { number: number & ((BigUint::from(1_u8) << count) - 1_u8), count }
}

impl NumeralString for Bits {
    type Ops = Self;

    fn is_valid(&self, radix: u32) -> bool {
        radix == 2
    }

    fn numeral_count(&self) -> usize {
        self.count
    }

    fn split(&self) -> (Self, Self) {
        let low = self.count.div_ceil(2);
        (Self { number: &self.number >> low, count: self.count - low }, lowest(self.number.clone(), low))
    }

    fn concat(high: Self, low: Self) -> Self {
        Self { number: high.number << low.count | low.number, count: high.count + low.count }
    }
}

impl Operations for Bits {
    type Bytes = Vec<u8>;

    fn numeral_count(&self) -> usize {
        self.count
    }

    fn to_be_bytes(&self, _: u32, length: usize) -> Vec<u8> {
        let mut bytes = self.number.to_bytes_le();
        bytes.resize(length, 0);
        bytes.reverse();
        bytes
    }

    fn add_mod_exp(self, other: impl Iterator<Item = u8>, _: u32, count: usize) -> Self {
        lowest(self.number + BigUint::from_bytes_be(&other.collect::<Vec<_>>()), count)
    }

    fn sub_mod_exp(self, other: impl Iterator<Item = u8>, _: u32, count: usize) -> Self {
        let other = lowest(BigUint::from_bytes_be(&other.collect::<Vec<_>>()), count).number;
        lowest(self.number + (BigUint::from(1_u8) << count) - other, count)
    }
}

impl Cipher {
    /// The fewest numbers that it is safe for.
    pub const LEAST: u32 = 1_000_000;

    pub fn new(key: &[u8; 32]) -> Self {
        Self(FF1::new(key, 2).expect("2 is a radix"))
    }

    /// Another number below `size`, which is at least [`Self::LEAST`]. No two numbers give the same.
    pub fn permuted(&self, number: BigUint, size: &BigUint) -> BigUint {
        let (mut bits, tweak) = (Bits { number, count: (size - 1_u8).bits() as usize }, size.to_bytes_be());
        loop {
            bits = self.0.encrypt(&tweak, &bits).expect("there are enough bits");
            if bits.number < *size {
                return bits.number;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fpe::ff1::FlexibleNumeralString;

    use super::*;

    #[test]
    fn bits_encrypt_as_the_librarys_own_numerals_do() {
        let cipher = Cipher::new(&[7; 32]).0;
        for count in [20, 21, 33, 64, 131] {
            let own = lowest(BigUint::from(3_u8).pow(99), count);
            let numerals =
                |own: &Bits| (0..count as u64).rev().map(|at| u16::from(own.number.bit(at))).collect::<Vec<_>>();
            let (theirs, ours) =
                (cipher.encrypt(b"t", &FlexibleNumeralString::from(numerals(&own))), cipher.encrypt(b"t", &own));
            assert_eq!(theirs.map(Vec::from).ok(), ours.as_ref().map(numerals).ok());
            assert_eq!(
                ours.and_then(|ours| cipher.decrypt(b"t", &ours)).map(|back| back.number).ok(),
                Some(own.number)
            );
        }
    }
}
