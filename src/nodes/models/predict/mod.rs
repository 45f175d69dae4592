mod local;
mod remote;

use crate::nodes::Reach;
use crate::nodes::prelude::*;
use crate::nodes::support::modelling::Endpoint;

/// Adds what a trained model predicts for each row. The model is an ONNX file, or answers at an HTTP endpoint.
#[derive(Deserialize, JsonSchema)]
struct Predict {
    /// Where the model is.
    #[serde(default)]
    #[schemars(title = "The model is")]
    source: Source,
    /// The ONNX file, as skl2onnx or PyTorch exports it.
    #[schemars(extend("vendor" = ["ModelName"], "placeholder" = "Such as churn.onnx", "when" = ["source", "file"]))]
    model: Option<FileToRead>,
    /// The columns that the model takes, in the order in which it was trained. With none, each input of an ONNX file
    /// takes the column of its name.
    #[serde(default)]
    #[schemars(title = "Features, in order", extend("vendor" = ["Request Mapping"]))]
    columns: Vec<ColumnName>,
    /// The name of the new column. A classifier in a file also adds a `probability_` or `score_` for each class.
    #[serde(default = "prediction")]
    #[schemars(title = "Result goes to")]
    name: String,
    /// A value that stands in for a NULL feature. Without one, such a row gets NULL as its result.
    #[schemars(title = "Fill NULL with", extend("placeholder" = "Nothing: the result is NULL"))]
    fill: Option<Literal>,
    /// The model deals with gaps itself, as one with an imputer does. It is given NaN, empty text, or JSON's null.
    #[serde(default)]
    #[schemars(title = "Give NULL to the model", extend("when" = ["fill", null]))]
    pass_nulls: bool,
    #[serde(flatten)]
    endpoint: Endpoint,
    #[serde(flatten)]
    exchange: remote::Exchange,
    #[serde(flatten)]
    on_error: OnError,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Source {
    /// It runs here, and no data leaves this machine.
    #[default]
    #[schemars(title = "An ONNX file")]
    File,
    /// The rows are posted to it in batches, and its answers are matched by their position.
    #[schemars(title = "At an HTTP endpoint")]
    Endpoint,
}

default_texts!(prediction: String = "prediction");

inventory::submit!(Declaration {
    name: "predict",
    title: "Predict",
    group: Group::Models,
    icon: "BRAIN",
    aliases: &["Data Mining Query", "Machine Learning"],
    search_words: "model onnx score classify regression inference scikit-learn sklearn ml ai endpoint",
    inputs: Input::ONE,
    settings: Settings::of::<Predict>(),
    not_needed: &[
        (
            &["ASConnectionId", "ASConnectionString", "CatalogName", "ModelStructureName", "ObjectRef"],
            "There is no Analysis Services server. The model is a file or an endpoint, and must be trained again for that.",
        ),
        (&["QueryText"], "There is no DMX. The features are named in columns, and every result becomes a column."),
    ],
    examples: &[Example {
        about: "This model gives 2 × rooms + 3 × floor + 1. The other nodes only save its file.",
        given: &["rooms,floor\n3,1\n2,"],
        settings: "model = \"models/rent.onnx\"\ncolumns = [\"rooms\", \"floor\"]\nafter = [\"saved\"]\n\n\
                   [nodes.bytes]\nkind = \"table\"\ntypes = { content = \"binary\" }\ndata = '''\nfile,content\nrent.onnx,\
                   080e3a760a560a0178120179220f4c696e656172526567726573736f722a1b0a0c636f656666696369656e74733d0000\
                   00403d00004040a001062a140a0a696e74657263657074733d0000803fa001063a0a61692e6f6e6e782e6d6c12046c69\
                   6e655a110a0178120c0a0a080112060a000a02080262030a017942040a001011420e0a0a61692e6f6e6e782e6d6c1003\n'''\n\n\
                   [nodes.saved]\nkind = \"export_column\"\ninput = \"bytes\"\nfolder = \"models\"\n\
                   columns = [{ data = \"content\", path = \"file\" }]",
        gives: &[(MAIN, "rooms,floor,prediction\n3,1,10\n2,,")],
    }],
});

impl Predict {
    /// Counts the rows that get no result for lack of a feature.
    fn gaps(&self, context: &mut Context) -> crate::nodes::Counter {
        context.tally(|rows| {
            let message = format!("{} had a NULL feature, and got NULL. Set fill or pass_nulls.", counted(rows, "row"));
            Diagnostic::warning(message).at("fill")
        })
    }

    fn step(&self, features: &[Field], gives: Vec<(PlSmallStr, Type)>) -> RowStep {
        let property = if self.source == Source::File { "model" } else { "url" };
        RowStep {
            reads: features.iter().map(|field| field.name.clone()).collect(),
            gives,
            blames: vec![Blame::row(property, Some(self.on_error.handling()))],
            ..RowStep::default()
        }
    }

    fn features(&self, context: &mut Context, schema: &Schema) -> Vec<Field> {
        self.columns
            .iter()
            .enumerate()
            .map(|(at, name)| context.column(schema, name, &format!("columns[{at}]")))
            .collect()
    }
}

impl Step for Predict {
    fn summary(&self) -> String {
        match self.source {
            Source::File => file_name(self.model.as_deref().unwrap_or_default()),
            Source::Endpoint => self.endpoint.summary(),
        }
    }

    fn outputs(&self) -> Vec<Output> {
        vec![Output::new(MAIN), self.on_error.output()]
    }

    fn gap(&self) -> Option<Diagnostic> {
        let is_remote = self.source == Source::Endpoint;
        first_gap([
            (!is_remote && self.model.is_none(), "model", "Fill in \"Model\": the ONNX file."),
            (is_remote && self.columns.is_empty(), "columns", "Fill in \"Features\": the columns to send."),
        ])
        .or_else(|| self.endpoint.gap().filter(|_| is_remote))
    }

    fn secrets(&self) -> Vec<&str> {
        self.reach().map(|_| self.endpoint.service.secrets()).unwrap_or_default()
    }

    fn reach(&self) -> Option<Reach> {
        (self.source == Source::Endpoint).then_some(Reach::Service)
    }

    fn use_of_name(&self, column: &str) -> NameUse {
        match self.source {
            Source::File if self.columns.is_empty() => NameUse::Sought,
            Source::Endpoint if self.exchange.sends_names() && self.columns.iter().any(|own| **own == *column) => {
                NameUse::AsValue
            }
            _ => NameUse::Plain,
        }
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        match self.source {
            Source::File => local::lower(self, context),
            Source::Endpoint => remote::lower(self, context),
        }
    }
}
