use std::path::Path;

use rayon::prelude::*;

use crate::flow::Done;
use crate::models::{Embedder, Network, Pooling, lexical, read_tokenizer};
use crate::nodes::Reach;
use crate::nodes::prelude::*;
use crate::nodes::support::modelling::{Endpoint, ModelFile, member};
use crate::nodes::support::multiplying::added;
use crate::values::compute;
use crate::values::nested::Nesting;

/// Adds a list of numbers for each text, such that like texts get like lists. Blank text gives NULL.
#[derive(Deserialize, JsonSchema)]
struct VectorEmbedding {
    /// The column of text.
    column: ColumnName,
    /// What makes the vectors.
    #[serde(default)]
    #[schemars(title = "Made by", extend("vendor" = ["Embedding Technique"]))]
    source: Source,
    /// The ONNX file of a sentence model, such as all-MiniLM-L6-v2.
    #[schemars(extend("when" = ["source", "file"], "placeholder" = "Such as minilm/model.onnx"))]
    model: Option<FileToRead>,
    /// The model's `tokenizer.json`. If this is not set, it is the one beside the model, or in the folder above.
    #[schemars(extend("when" = ["source", "file"], "advanced" = true))]
    tokenizer: Option<FileToRead>,
    /// How the vectors of a text's tokens become one. The model's description says which it was trained for.
    #[serde(default)]
    #[schemars(extend("when" = ["source", "file"], "advanced" = true))]
    pooling: Pooling,
    /// A longer text is cut, and such rows are counted. If this is not set, the tokenizer's limit counts, or else 512.
    #[schemars(title = "Most tokens", extend("when" = ["source", "file"], "advanced" = true))]
    max_tokens: Option<u32>,
    /// The name that the endpoint knows the model by.
    #[schemars(title = "Name of the model", extend("when" = ["source", "endpoint"], "placeholder" = "Such as nomic-embed-text"))]
    model_name: Option<String>,
    /// How many numbers a vector has. If this is not set, a lexical one has 384, and an endpoint decides for itself.
    #[schemars(extend("when" = ["source", "endpoint", "lexical"], "placeholder" = "Automatic"))]
    dimensions: Option<u32>,
    /// The name of the new column.
    #[serde(default = "vector")]
    #[schemars(title = "Vector goes to")]
    name: String,
    #[serde(flatten)]
    endpoint: Endpoint,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Source {
    /// A sentence model that runs here. The vectors have length 1.
    #[default]
    #[schemars(title = "An ONNX file")]
    File,
    /// A service that answers as OpenAI's `/embeddings` does.
    #[schemars(title = "An HTTP endpoint")]
    Endpoint,
    /// Hashed words and runs of letters. It needs no model, and finds like spelling, not like meaning.
    #[schemars(title = "Spelling only (lexical)")]
    Lexical,
}

default_texts!(vector: String = "vector");

const MOST_DIMENSIONS: u32 = 16_384;
const TOKENIZER: &str = "tokenizer.json";

inventory::submit!(Declaration {
    name: "vector_embedding",
    title: "Vector Embedding",
    group: Group::Models,
    icon: "VECTOR_THREE",
    aliases: &["Vector Embedding"],
    search_words: "embed sentence semantic search similarity bert minilm onnx openai rag",
    inputs: Input::ONE,
    settings: Settings::of::<VectorEmbedding>(),
    not_needed: &[],
    examples: &[Example {
        about: "Lexical vectors need no model. Letter case does not count.",
        given: &["text\ntea\nTEA\n\" \""],
        settings: "column = \"text\"\nsource = \"lexical\"\ndimensions = 4",
        gives: &[(
            MAIN,
            "text,vector\ntea,\"[-0.4082483,-0.8164966,-0.4082483,0.0]\"\n\
             TEA,\"[-0.4082483,-0.8164966,-0.4082483,0.0]\"\n ,"
        )],
    }],
});

/// Gives a vector for each text.
type Embed = Box<dyn Fn(&[&str]) -> Done<Vec<Result<Vec<f32>, Fault>>> + Send + Sync>;

impl VectorEmbedding {
    fn tokenizer_path(&self, context: &Context, model: &str) -> String {
        let beside = |name: &str| Path::new(model).with_file_name(name).to_string_lossy().into_owned();
        let places = [beside(TOKENIZER), beside(&format!("../{TOKENIZER}"))];
        let found = places.iter().find(|path| (context.around.locate)(path).exists());
        self.tokenizer.as_deref().unwrap_or(found.unwrap_or(&places[0])).to_owned()
    }

    fn by_file(&self, context: &mut Context) -> Done<Option<Embed>> {
        let (path, pooling) = (self.model.as_deref().unwrap_or_default(), self.pooling);
        let advice = "Download a sentence model's onnx/model.onnx and tokenizer.json, such as those of \
                      Xenova/all-MiniLM-L6-v2 at huggingface.co.";
        let Some(model) = ModelFile::find(context, path, "model", advice) else { return Ok(None) };
        let words = self.tokenizer_path(context, path);
        let advice = "It comes with the model. Save it beside that, or set tokenizer.";
        let Some(words) = ModelFile::find(context, &words, "tokenizer", advice) else { return Ok(None) };
        let (network, tokenizer) =
            (model.loaded(context, (), Network::read)?, words.loaded(context, (), read_tokenizer)?);
        let embedder = model.loaded(context, (words.print(), self.max_tokens), |_| {
            Embedder::new(network, tokenizer.0.clone(), self.max_tokens.map(|own| own as usize).or(tokenizer.1))
        })?;
        if !context.is_check() {
            embedder.prepare().map_err(|why| model.refusal(&why))?;
        }
        let (most, space) = (embedder.most_tokens, context.around.space.clone());
        let cut = context.tally(move |rows| {
            let message = format!(
                "In {}, only the first {most} tokens count. Put a Chunking before this node, or raise max_tokens.",
                counted(rows, "row")
            );
            Diagnostic::warning(message).at("max_tokens")
        });
        Ok(Some(Box::new(move |texts| {
            let one = |text: &&str| {
                space.check_stop()?;
                let embedded = embedder.embed(text, pooling).map_err(|why| Fault::new(code::FUNCTION_FAILED, why));
                Ok(embedded.inspect(|(_, is_cut)| cut.add(usize::from(*is_cut))).map(|(vector, _)| vector))
            };
            texts.par_iter().map(one).collect()
        })))
    }

    fn by_endpoint(&self, context: &mut Context) -> Done<Embed> {
        let asker = self.endpoint.asker(context, self.on_error.on_error == Disposition::Fail)?;
        let mut request = serde_json::Map::new();
        request.extend(self.model_name.iter().map(|name| ("model".to_owned(), name.clone().into())));
        request.extend(self.dimensions.map(|count| ("dimensions".to_owned(), count.into())));
        let length = self.dimensions.map_or_else(std::sync::OnceLock::new, |count| (count as usize).into());
        Ok(Box::new(move |texts| {
            let body = |rows: std::ops::Range<usize>| {
                let input = ("input".to_owned(), texts[rows].into());
                serde_json::Value::from_iter(request.clone().into_iter().chain([input])).to_string()
            };
            let read = |answer: Result<String, Fault>| {
                let vector = member(&answer?, "embedding").and_then(|list| serde_json::from_str::<Vec<f32>>(list).ok());
                let vector = vector.filter(|own| !own.is_empty() && own.iter().all(|value| value.is_finite()));
                let vector =
                    vector.ok_or_else(|| Fault::new(code::REJECTED, "the answer's embedding is no list of numbers"))?;
                match *length.get_or_init(|| vector.len()) {
                    wanted if wanted == vector.len() => Ok(vector),
                    wanted => Err(Fault::new(
                        code::REJECTED,
                        format!("the vector has {} numbers, not {wanted}", vector.len()),
                    )),
                }
            };
            Ok(asker.ask(texts.len(), body, ("data", Some("index")))?.into_iter().map(read).collect())
        }))
    }
}

impl Step for VectorEmbedding {
    fn summary(&self) -> String {
        let how = match self.source {
            Source::File => file_name(self.model.as_deref().unwrap_or_default()),
            Source::Endpoint => self.endpoint.summary(),
            Source::Lexical => "lexical".to_owned(),
        };
        listed([&*self.column, &*how].into_iter().filter(|part| !part.is_empty()))
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn gap(&self) -> Option<Diagnostic> {
        let is_odd = self.dimensions.is_some_and(|count| !(1..=MOST_DIMENSIONS).contains(&count));
        first_gap([
            (self.source == Source::File && self.model.is_none(), "model", "Fill in \"Model\": the ONNX file."),
            (is_odd, "dimensions", "This must be from 1 to 16,384."),
        ])
        .or_else(|| self.reach().and_then(|_| self.endpoint.gap()))
    }

    fn secrets(&self) -> Vec<&str> {
        self.reach().map(|_| self.endpoint.service.secrets()).unwrap_or_default()
    }

    fn reach(&self) -> Option<Reach> {
        (self.source == Source::Endpoint).then_some(Reach::Service)
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let (input, dimensions) = (context.input("input"), self.dimensions.unwrap_or(384) as usize);
        let (field, mut schema) = (context.column(&input.schema, &self.column, "column"), input.schema.clone());
        let embed: Embed = match self.source {
            Source::File if let Some(embed) = self.by_file(context)? => embed,
            Source::File => {
                context.explain_adding([&*self.name], How::Computed, &[&field.name]);
                return Ok(());
            }
            Source::Endpoint => self.by_endpoint(context)?,
            Source::Lexical => {
                Box::new(move |texts| Ok(texts.iter().map(|own| Ok(lexical::vector(own, dimensions))).collect()))
            }
        };
        let kind = Nesting::List(Type::Single).kind();
        let step = RowStep {
            reads: vec![field.name.clone()],
            gives: added(&mut schema, [(&*self.name, kind)]),
            blames: vec![Blame::column(&field.name, "column", Some(self.on_error.handling()))],
            pace: if self.source == Source::Endpoint { Pace::InOrder } else { Pace::AnyOrder },
            ..RowStep::default()
        };
        let frame = step.apply_or_fail(context, &input, move |batch| {
            let shown = Values::of(batch, &field)?.shown()?;
            let texts: Vec<_> = shown.texts()?.iter().map(|text| text.filter(|text| !text.trim().is_empty())).collect();
            let mut vectors = embed(&Vec::from_iter(texts.iter().flatten().copied()))?.into_iter();
            let each = texts.iter().map(|text| text.and_then(|_| vectors.next()));
            let json = compute(kind, each, |vector| Ok(serde_json::to_string(&vector?).unwrap_or_default()));
            Ok(RowFault::of_columns(std::iter::once(json))?)
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
