//! Trained models in ONNX files, and the chunks and vectors that text becomes. An error here is a reason, in lower case.

pub mod chunks;
mod cleaning;
mod embedder;
pub mod lexical;
mod network;
mod operators;
mod predictor;

pub use embedder::{Embedder, Pooling, read_tokenizer};
pub use network::Network;
pub use predictor::Predictor;

/// Scaled to length 1, so that the product of two is their cosine. One of all zeros stays as it is.
fn unit(vector: &[f64]) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    vector.iter().map(|value| if length == 0.0 { 0.0 } else { (value / length) as f32 }).collect()
}
