//! Making secrets, and the hashes under which they are stored.

use anyhow::{Result, anyhow};
use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use sha2::{Digest, Sha256};
use std::sync::Mutex;

/// Argon2 takes 19 MB a run, so a burst of sign-ins takes turns.
static HASHING: Mutex<()> = Mutex::new(());

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no randomness: {error}")).map(|()| bytes)
}

/// 160 random bits, in hex.
pub fn token() -> Result<String> {
    Ok(random::<20>()?.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Eight letters that are easy to read out, as RFC 8628 suggests.
pub fn user_code() -> Result<String> {
    const LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";
    let number = u128::from_le_bytes(random()?);
    Ok((0..8).map(|place| char::from(LETTERS[(number / 20u128.pow(place) % 20) as usize])).collect())
}

/// Tokens are random, so a fast hash is enough for them.
pub fn hash(token: &str) -> String {
    format!("{:x}", Sha256::digest(token))
}

pub fn hash_password(password: &str) -> Result<String> {
    let (salt, _turn) = (SaltString::encode_b64(&random::<16>()?).map_err(|error| anyhow!("{error}"))?, HASHING.lock());
    Ok(Argon2::default().hash_password(password.as_bytes(), &salt).map_err(|error| anyhow!("{error}"))?.to_string())
}

/// An unknown name takes as long as a wrong password.
pub fn is_password(password: &str, stored: Option<&str>) -> bool {
    let Some(stored) = stored.and_then(|stored| PasswordHash::new(stored).ok()) else {
        _ = hash_password(password);
        return false;
    };
    let _turn = HASHING.lock();
    Argon2::default().verify_password(password.as_bytes(), &stored).is_ok()
}
