use std::borrow::Cow;
use std::sync::Arc;

use crate::models::chunks::{self, Method};
use crate::models::read_tokenizer;
use crate::nodes::prelude::*;
use crate::nodes::support::modelling::ModelFile;
use crate::nodes::support::multiplying::{added, multiplied};

/// Cuts long texts into pieces, such as for a Vector Embedding. Each is a row with the input's columns, the `chunk`,
/// its `chunk_index` from 0, and the characters before its `chunk_start` and its `chunk_end`. Blank text gives no row.
#[derive(Deserialize, JsonSchema)]
struct Chunking {
    /// The column of text.
    column: ColumnName,
    /// Where a text may be cut, and what `size` counts.
    #[serde(default)]
    #[schemars(title = "Cut by", extend("vendor" = ["Chunking Method"]))]
    by: By,
    /// The model's `tokenizer.json`.
    #[schemars(extend("when" = ["by", "tokens"], "placeholder" = "Such as minilm/tokenizer.json"))]
    tokenizer: Option<FileToRead>,
    /// The most that a chunk holds. If this is not set, it is 1,000 characters, 200 words, 1 sentence or 120 tokens.
    #[schemars(title = "Largest chunk", extend("vendor" = ["Chunk Size"], "placeholder" = "Automatic"))]
    size: Option<u32>,
    /// How much of the end of a chunk the next one may repeat. It is less than the size.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Overlap"]))]
    overlap: u32,
    #[serde(flatten)]
    cleaning: Cleaning,
    /// The name of the new column, and the start of the names of the three others.
    #[serde(default = "chunk")]
    #[schemars(title = "Chunk goes to", extend("advanced" = true))]
    name: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
struct Cleaning {
    /// Takes out tags, scripts and styles. After any cleaning, the offsets count in the cleaned text.
    #[serde(default)]
    #[schemars(title = "Remove HTML", extend("section" = "Clean first"))]
    remove_html: bool,
    /// Leaves one space between words, and one empty line between paragraphs.
    #[serde(default)]
    #[schemars(title = "Tidy white space", extend("section" = "Clean first"))]
    tidy_spaces: bool,
    /// Makes all letters small.
    #[serde(default)]
    #[schemars(title = "Lower case", extend("section" = "Clean first"))]
    lowercase: bool,
    /// Takes out the commonest English words, such as "the" and "of".
    #[serde(default)]
    #[schemars(extend("section" = "Clean first"))]
    remove_stop_words: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum By {
    /// As many whole words as fit so many characters. Only a word that is longer than that is cut.
    #[default]
    Characters,
    /// So many words, which white space parts.
    Words,
    /// So many sentences. An item that is numbered `1.` or `A)` is one, and a bullet is not.
    Sentences,
    /// So many characters, cut between paragraphs if it can be, or else between lines, sentences or words.
    Paragraphs,
    /// As paragraphs, but first at headings, and with lists and code kept whole where they fit.
    Markdown,
    /// As paragraphs, but the size counts a model's tokens.
    #[schemars(title = "A model's tokens")]
    Tokens,
}

default_texts!(chunk: String = "chunk");

inventory::submit!(Declaration {
    name: "chunking",
    title: "Chunking",
    group: Group::Models,
    icon: "PARAGRAPH",
    aliases: &["Chunking"],
    search_words: "split text passages sentences words paragraphs markdown tokens overlap rag",
    inputs: Input::ONE,
    settings: Settings::of::<Chunking>(),
    not_needed: &[],
    examples: &[Example {
        about: "Four words at a time, of which one is repeated.",
        given: &["text\na b c d e f g h"],
        settings: "column = \"text\"\nby = \"words\"\nsize = 4\noverlap = 1",
        gives: &[(
            MAIN,
            "text,chunk,chunk_index,chunk_start,chunk_end\na b c d e f g h,a b c d,0,0,7\n\
             a b c d e f g h,d e f g,1,6,13\na b c d e f g h,g h,2,12,15"
        )],
    }],
});

impl Cleaning {
    fn apply(self, text: &str) -> Cow<'_, str> {
        let steps = [
            (self.remove_html, chunks::without_html as fn(&str) -> String),
            (self.remove_stop_words, chunks::without_stop_words),
            (self.tidy_spaces, chunks::tidied),
            (self.lowercase, str::to_lowercase),
        ];
        steps.iter().filter(|(is_wanted, _)| *is_wanted).fold(text.into(), |text, (_, step)| step(&text).into())
    }
}

impl Chunking {
    fn size(&self) -> u32 {
        self.size.unwrap_or(match self.by {
            By::Words => 200,
            By::Sentences => 1,
            By::Tokens => 120,
            _ => 1000,
        })
    }

    fn method(&self, context: &mut Context) -> Result<Option<Method>, Diagnostic> {
        Ok(Some(match self.by {
            By::Characters => Method::Characters,
            By::Words => Method::Words,
            By::Sentences => Method::Sentences,
            By::Paragraphs => Method::Paragraphs,
            By::Markdown => Method::Markdown,
            By::Tokens => {
                let (path, advice) = (self.tokenizer.as_deref().unwrap_or_default(), "It comes with the model.");
                let Some(file) = ModelFile::find(context, path, "tokenizer", advice) else { return Ok(None) };
                let tokenizer: Arc<_> = file.loaded(context, (), |place| Ok(read_tokenizer(place)?.0))?;
                Method::Tokens(tokenizer)
            }
        }))
    }
}

impl Step for Chunking {
    fn summary(&self) -> String {
        let unit = match self.by {
            By::Words => "word",
            By::Sentences => "sentence",
            By::Tokens => "token",
            _ => "character",
        };
        format!("{}, {} each", &*self.column, counted(self.size().into(), unit))
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([
            (self.size() == 0, "size", "This must be at least 1."),
            (self.overlap >= self.size(), "overlap", "The overlap must be less than the size."),
            (
                self.by == By::Tokens && self.tokenizer.is_none(),
                "tokenizer",
                "Fill in \"Tokenizer\": the model's tokenizer.json.",
            ),
        ])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let input = context.input("input");
        let (field, mut schema) = (context.column(&input.schema, &self.column, "column"), input.schema.clone());
        let method = self.method(context)?.or(context.explains().then_some(Method::Words));
        let Some(method) = method else { return Ok(()) };
        let names = ["index", "start", "end"].map(|part| format!("{}_{part}", self.name));
        let numbers = names.iter().map(|name| (&**name, Type::INTEGER));
        let gives = added(&mut schema, std::iter::once((&*self.name, Type::TEXT)).chain(numbers));
        let blanks =
            context.tally(|rows| Diagnostic::note(format!("{} had no text, and gave no chunk.", counted(rows, "row"))));
        let (size, overlap, cleaning) = (self.size() as usize, self.overlap as usize, self.cleaning);
        let space = context.around.space.clone();
        let frame = multiplied(&input.frame, physical_name(&field.name), gives, move |batch, new| {
            for (row, text) in Values::of(batch, &field)?.shown()?.texts()?.iter().enumerate() {
                space.check_stop()?;
                let text = cleaning.apply(text.unwrap_or_default());
                let (spans, mut byte, mut start) = (method.cut(&text, size, overlap), 0, 0);
                blanks.add(usize::from(spans.is_empty()));
                for (index, span) in spans.into_iter().enumerate() {
                    start += text[std::mem::replace(&mut byte, span.start)..span.start].chars().count();
                    let chunk = &text[span];
                    new.push(row, [chunk.into(), index.into(), start.into(), (start + chunk.chars().count()).into()]);
                }
            }
            Ok(())
        });
        context.output(MAIN, Stream::new(frame, schema));
        Ok(())
    }
}
