//! A sentence model with its tokenizer.

use std::path::Path;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokenizers::{Tokenizer, TruncationParams};
use tract_onnx::tract_hir::internal::*;

use super::network::{Network, Plan, attempt};
use super::operators::{cells, tensor};
use crate::formats::{Reason, Source};
use crate::paths::explain;
use crate::values::format::{one_line, quoted};

const USUAL_TOKENS: usize = 512;
const MOST_TOKENIZER_MEGABYTES: u64 = 256;
/// No token is longer, so the rest of a long text need not be looked at.
const MOST_TOKEN_BYTES: usize = 512;
const INPUTS: [&str; 4] = ["input_ids", "attention_mask", "token_type_ids", "position_ids"];

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The average of all tokens' vectors, as for MiniLM, MPNet and E5.
    #[default]
    #[schemars(title = "Average of the tokens")]
    Mean,
    /// The first token's vector, as for BGE.
    #[schemars(title = "First token")]
    First,
}

/// One that neither pads nor cuts, and the number of tokens that its file would cut at.
pub fn read_tokenizer(file: &Path) -> Result<(Tokenizer, Option<usize>), Reason> {
    let source = Source::open(file).map_err(|error| explain(&error))?;
    if source.length() > MOST_TOKENIZER_MEGABYTES << 20 {
        return Err(format!("it is larger than {MOST_TOKENIZER_MEGABYTES} MB"));
    }
    let bytes = source.read(0, usize::MAX).map_err(|error| explain(&error))?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut tokenizer = attempt(|| Tokenizer::from_bytes(json).map_err(|error| anyhow!("{error}")))
        .map_err(|why| format!("it is not a tokenizer.json ({why})"))?;
    let limit = tokenizer.get_truncation().map(|own| own.max_length);
    tokenizer.with_padding(None).with_truncation(None).map_err(|error| error.to_string())?;
    Ok((tokenizer, limit))
}

pub struct Embedder {
    network: Arc<Network>,
    tokenizer: Tokenizer,
    pub most_tokens: usize,
    /// The number of tokens, if the model takes no other.
    fixed_length: Option<usize>,
    /// A check has no need of it.
    plan: OnceLock<Result<Plan, Reason>>,
}

impl Embedder {
    pub fn new(network: Arc<Network>, mut tokenizer: Tokenizer, most_tokens: Option<usize>) -> Result<Self, Reason> {
        if let Some(odd) = network.inlets.iter().find(|own| !INPUTS.contains(&&*own.name) || own.sizes.len() != 2) {
            return Err(format!("it is no sentence model, since it takes {} and not tokens", quoted(&odd.name)));
        }
        let fixed_length = network.inlets[0].sizes[1];
        let most_tokens = most_tokens.unwrap_or(USUAL_TOKENS).min(fixed_length.unwrap_or(usize::MAX));
        if most_tokens <= tokenizer.encode("", true).map_or(0, |marks| marks.len()) {
            return Err("max_tokens leaves no room beside the marks for the start and the end".to_owned());
        }
        let cut = TruncationParams { max_length: most_tokens, ..TruncationParams::default() };
        tokenizer.with_truncation(Some(cut)).map_err(|error| error.to_string())?;
        Ok(Self { network, tokenizer, most_tokens, fixed_length, plan: OnceLock::new() })
    }

    /// Does the slow part of loading, once.
    pub fn prepare(&self) -> Result<&Plan, Reason> {
        let length = |symbols: &SymbolScope| self.fixed_length.map_or(symbols.sym("tokens").into(), |own| own.to_dim());
        let plan = self.plan.get_or_init(|| self.network.plan(|_, symbols| vec![1.to_dim(), length(symbols)]));
        plan.as_ref().map_err(Clone::clone)
    }

    /// The vector, and whether the text was cut. Each text runs by itself, so no other has a bearing on it.
    pub fn embed(&self, whole: &str, pooling: Pooling) -> Result<(Vec<f32>, bool), Reason> {
        let text = &whole[..whole.floor_char_boundary(self.most_tokens.saturating_mul(MOST_TOKEN_BYTES))];
        let tokens = self.tokenizer.encode_fast(text, true).map_err(|error| one_line(&error.to_string(), 200))?;
        let (plan, count) = (self.prepare()?, tokens.len());
        let sum = attempt(|| {
            ensure!(count > 0, "the text has no token that the model knows");
            let length = self.fixed_length.unwrap_or(count);
            let inputs = self.network.inlets.iter().map(|inlet| {
                let value = |at: usize| match &*inlet.name {
                    "input_ids" => tokens.get_ids().get(at).map_or(0, |id| i64::from(*id)),
                    "attention_mask" => i64::from(at < count),
                    "position_ids" => at as i64,
                    _ => 0,
                };
                Ok(tensor(&[1, length], (0..length).map(value))?.cast_to_dt(inlet.datum)?.into_owned().into_tvalue())
            });
            let outputs = plan.run(inputs.collect::<TractResult<_>>()?)?;
            let output = &outputs[self.network.outlets.iter().position(|own| own == "sentence_embedding").unwrap_or(0)];
            let (values, width) = (cells::<f64>(output)?, output.shape().last().copied().unwrap_or(0));
            ensure!(width > 0 && values.iter().all(|value| value.is_finite()), "the model gave no vector");
            let mut sum = vec![0.0; width];
            for token in values.chunks(width).take(if pooling == Pooling::Mean { count } else { 1 }) {
                sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
            }
            Ok(sum)
        })?;
        Ok((super::unit(&sum), text.len() < whole.len() || !tokens.get_overflowing().is_empty()))
    }
}
